"""Do protein sequences add anything to expression?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np
import pandas as pd
from sklearn.base import clone

from omistrat.classify.crossval import Design, cross_validate
from omistrat.classify.performance import Estimate
from omistrat.classify.targets import ENOUGH_EVENTS, Target
from omistrat.cohort import Cohort
from omistrat.findings import Findings
from omistrat.limits import ALPHA
from omistrat.prepare.proteins.step import ProteinEmbedding, protein_view, read_embeddings
from omistrat.prepare.step import Prepare
from omistrat.progress import showing, stage

_EXPRESSION, _MEAN, _SHUFFLED = "expression alone", "mean-pooled form", "shuffled embeddings"


class SequenceGain(TypedDict):
    """Whether sequences help, their gain in AUROC, and the share of shuffles that reach it."""

    helps: bool
    gain: float
    p_shuffled: float


def compare_sequence_features(
    cohort: Cohort,
    targets: Sequence[Target],
    design: Design,
    mean: ProteinEmbedding,
    published: ProteinEmbedding,
    shuffles: int,
) -> Findings:
    """The first learner on expression alone, both forms, and embeddings dealt to wrong proteins.

    All use the same folds, and only the proteins that have an embedding. Sequences help if the
    mean-pooled form beats expression alone beyond its interval, and 95% of the shuffles.

    Returns
    -------
    ``summary.sequences.<target>`` (helps, gain, p_shuffled) and the table ``sequence_ablation``
    (target, features, auroc, lower, upper); the bounds of the shuffles are their range.
    """
    proteins = read_embeddings(mean.embeddings).index
    name = protein_view(cohort, proteins, mean.view)
    frame = cohort.views[name]
    cohort = cohort.with_view(name, frame.loc[:, frame.columns.isin(proteins)], cohort.kinds[name])
    steps = [None, published, mean, *(clone(mean).set_params(shuffle=s) for s in range(shuffles))]
    results = []
    with stage("Comparing sequence features", len(steps)) as advance, showing(None):
        for step in steps:
            results.append(_estimates(cohort, targets, design, step))
            advance(1)

    rows, summary, notes = [], {}, []
    for target, (alone, as_published, pooled, *shuffled) in zip(
        targets, zip(*results, strict=True), strict=True
    ):
        named = {_EXPRESSION: alone, "published form": as_published, _MEAN: pooled}
        rows += [(target.name, features, *e.figure("auroc")) for features, e in named.items()]
        controls = np.array([estimate.figure("auroc")[0] for estimate in shuffled])
        rows.append((target.name, _SHUFFLED, controls.mean(), controls.min(), controls.max()))
        own, expression = pooled.figure("auroc")[0], alone.figure("auroc")[0]
        p_value = float((1 + (controls >= own).sum()) / (1 + shuffles))
        helps = pooled.beats(alone) and p_value <= ALPHA and target.n_events >= ENOUGH_EVENTS
        summary[target.name] = {"helps": helps, "gain": own - expression, "p_shuffled": p_value}
        notes.append(
            f"For {target.name}, {'' if helps else 'nothing shows that '}sequences help: "
            f"AUROC is {own:.3f} with them, {expression:.3f} from expression alone, and "
            f"{controls.mean():.3f} with the embeddings shuffled among the proteins."
        )
    table = pd.DataFrame(rows, columns=["target", "features", "auroc", "lower", "upper"])
    return Findings({"sequences": summary}, {"sequence_ablation": table}, {"outcome": notes})


def _estimates(
    cohort: Cohort, targets: Sequence[Target], design: Design, step: ProteinEmbedding | None
) -> list[Estimate]:
    prepare = clone(design.method.prepare or Prepare())
    steps = [step if isinstance(own, ProteinEmbedding) else own for own in prepare.before]
    prepare.set_params(before=[own for own in steps if own is not None])
    variant = replace(
        design,
        method=clone(design.method).set_params(prepare=prepare),
        learners=design.learners[:1],
        survival_learners=design.survival_learners[:1],
        baselines={},
    )
    held_out = cross_validate(cohort, targets, variant, importances=False)
    scores = [held_out.scores[t.name, design.learners_of(t)[0].name] for t in targets]
    return [
        Estimate.of(target, own, held_out.folds, design.seed)
        for target, own in zip(targets, scores, strict=True)
    ]
