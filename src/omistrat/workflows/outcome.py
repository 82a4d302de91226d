"""`omistrat outcome`: cross-validated prediction of clinical columns."""

from typing import Any, NotRequired

import numpy as np
import pandas as pd

from omistrat.classify.ablation import SequenceGain, compare_sequence_features
from omistrat.classify.baselines import validate_with_baselines
from omistrat.classify.crossval import AnyLearner, Design
from omistrat.classify.features import OmicsFeatures
from omistrat.classify.leaks import Giveaway
from omistrat.classify.learners import LEARNERS, Learner, learner_name
from omistrat.classify.performance import describe_performance
from omistrat.classify.summary import DesignSummary, OutcomeKeys
from omistrat.classify.survival_learners import SURVIVAL_LEARNERS, SurvivalLearner
from omistrat.classify.survival_targets import SurvivalTarget
from omistrat.classify.targets import Target
from omistrat.cohort import Cohort, Ledger
from omistrat.cohort.endpoints import endpoint_of, names_relapse
from omistrat.errors import InputError, examples, import_extra, keyword
from omistrat.findings import Findings
from omistrat.methods.estimator import Method
from omistrat.methods.parameters import by_short_name
from omistrat.options import takes
from omistrat.parallel import using_jobs
from omistrat.prepare.step import Prepare
from omistrat.progress import stage
from omistrat.report.keys import MapAxes, RecordSummary
from omistrat.workflows.display import map_coordinates
from omistrat.workflows.inputs import CohortSource, build_settings, clinical_columns, load_cohort
from omistrat.workflows.methods import as_method, configure, own_method
from omistrat.workflows.record import without_folders
from omistrat.workflows.result import Result, conclude
from omistrat.workflows.settings.base import k_bounds
from omistrat.workflows.settings.outcome import OutcomeSettings
from omistrat.workflows.targets import read_targets, without_leaks

_NO_INTEGRATION = "none"
_DEFAULT_K = 8
_MOST_REPEATS = 10
# Repeats only average out the choice of folds, which matters less the more patients there are.
_PREDICTIONS = 2000


class OutcomeSummary(RecordSummary, OutcomeKeys):
    """The keys of ``summary.json``."""

    parameters: dict[str, Any]
    map: NotRequired[MapAxes]
    sequences: NotRequired[dict[str, SequenceGain]]


class OutcomeResult(Result[OutcomeSummary]):
    """The result of `outcome`."""


@takes(OutcomeSettings)
def outcome(cohort: CohortSource = None, **options: Any) -> OutcomeResult:
    """Predict clinical columns or survival from omics, by nested, repeated cross-validation.

    Parameters
    ----------
    cohort
        A `Cohort`, or the folder or files to read.
    **options
        Those of ``omistrat outcome``, with underscores for hyphens: `target`, `learner`,
        `imbalance`, `method`, `folds`, `repeats`... `method` may also be a `Method`.

    Returns
    -------
    OutcomeResult
        ``summary["targets"]`` has each target's held-out figures, beside those of the baselines.

    References
    ----------
    Varma and Simon, BMC Bioinformatics 7, 91 (2006).

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> result = outcome(simulate_cohort(), target="subtype", quick=True)
    >>> result.summary["targets"]["subtype"]["auroc"]
    1.0
    """
    method, options = own_method(options)
    settings = build_settings(OutcomeSettings, cohort, options)
    integrates = str(settings.method).lower() != _NO_INTEGRATION
    if settings.k and not integrates:
        raise InputError(
            f"{keyword('k')} is for an integration. Choose a {keyword('method')}, or leave it out."
        )
    if settings.k == 1:
        raise InputError(
            f"An integration needs room for two subtypes. Give a larger {keyword('k')}."
        )
    if settings.protein_shuffles and not settings.uses_proteins:
        raise InputError(
            f"{keyword('protein_shuffles')} needs {keyword('protein_sequences')} or "
            f"{keyword('protein_embeddings')}."
        )
    if settings.map == "umap":
        import_extra("umap", extra="umap", needed_for="A UMAP")
    method = method or (as_method(settings.method) if integrates else Method(name=_NO_INTEGRATION))
    with using_jobs(settings.jobs):
        return _outcome(load_cohort(cohort, settings, check_survival=False), method, settings)


def _outcome(whole: Cohort, method: Method, settings: OutcomeSettings) -> OutcomeResult:
    ledger = Ledger()
    cohort, targets = read_targets(whole, settings, ledger)
    learners, survival_learners = _learners(settings, targets)
    cohort, clinical, excluded = without_leaks(cohort, targets, settings, ledger)
    joined = clinical_columns(cohort, settings.clinical_view)
    kept_out = {each.column for each in excluded}
    settings = settings.resolved(clinical_view=[name for name in joined if name not in kept_out])
    k = k_bounds(settings.k)[1] if settings.k else None
    k = k or method.n_clusters or max(2, min(_DEFAULT_K, len(cohort) // 6))
    repeats = 1 if settings.quick else int(np.clip(_PREDICTIONS // len(cohort), 1, _MOST_REPEATS))
    # A given target may well depend on sex, which must only not define subtypes.
    method.set_params(prepare=(method.prepare or Prepare()).set_params(keep_sex_chromosomes=True))
    design = Design(
        configure(method, settings, cohort),
        None if method.name == _NO_INTEGRATION else k,
        learners,
        survival_learners,
        folds=min(settings.folds, *(target.n_events for target in targets)),
        repeats=settings.repeats or repeats,
        seed=settings.seed,
    )
    smallest_training = len(cohort) + len(cohort) // -design.folds
    if design.k and design.k >= smallest_training:
        raise InputError(
            f"{keyword('k')} must be below the {smallest_training} patients of a training fold."
        )

    batch = clinical_columns(cohort, [settings.batch])[0] if settings.batch else None
    held_out, confounders = validate_with_baselines(
        cohort, targets, design, clinical, excluded, batch
    )
    findings = describe_performance(held_out, targets, cohort.patients, settings.seed) | confounders
    if settings.protein_shuffles:
        from omistrat.workflows.proteins import protein_step

        mean, published = (protein_step(settings, cohort, form) for form in ("mean", "published"))
        findings |= compare_sequence_features(
            cohort, targets, design, mean, published, settings.protein_shuffles
        )
    with stage("Mapping the patients"):
        everyone = OmicsFeatures(design.method, design.k, cohort, cohort[:1], settings.seed)
        findings |= _map(everyone, cohort, targets, settings)
    findings |= _describe_design(design, cohort, targets, settings, clinical, excluded)
    return conclude(OutcomeResult, findings, settings, whole, ledger=ledger + everyone.ledger)


def _learners(
    settings: OutcomeSettings, targets: list[Target]
) -> tuple[list[Learner], list[AnyLearner]]:
    """The learners of classes, and those of survival, for the kinds of target that there are."""
    every = list(dict.fromkeys([*LEARNERS, *SURVIVAL_LEARNERS]))
    is_survival = [isinstance(target, SurvivalTarget) for target in targets]
    names = []
    for name in settings.learner:
        if name.lower() != "all":
            names.append(learner_name(name, every))
        else:
            names += every if any(is_survival) else list(LEARNERS)
    if not any(is_survival) and (cox := [name for name in names if name not in LEARNERS]):
        raise InputError(
            f"{examples(cox)} is for survival. Choose {keyword('target', 'survival')}, or another "
            f"{keyword('learner')}."
        )

    def classifier(name: str) -> Learner:
        return Learner(name, settings.imbalance, settings.learner_param)

    of_classes = [name for name in dict.fromkeys(names) if name in LEARNERS] or ["logistic"]
    of_survival = dict.fromkeys("cox" if name == "logistic" else name for name in names)
    learners = [classifier(name) for name in of_classes if not all(is_survival)]
    survival: list[AnyLearner] = [
        SurvivalLearner(n, settings.learner_param) if n in SURVIVAL_LEARNERS else classifier(n)
        for n in of_survival
        if any(is_survival)
    ]
    taken = {name for learner in [*survival, *learners] for name in learner.parameters}
    if unknown := sorted(settings.learner_param.keys() - taken):
        raise InputError(
            f"No chosen learner has the {keyword('learner_param')} {examples(unknown)}."
        )
    return learners, survival


def _map(
    features: OmicsFeatures, cohort: Cohort, targets: list[Target], settings: OutcomeSettings
) -> Findings:
    places, titles = map_coordinates(features.rotated[0], settings.map, settings.seed)
    points = pd.DataFrame({"patient": cohort.patients, "x": places[:, 0], "y": places[:, 1]})
    parts = [
        points.assign(target=t.name, label=np.array(t.classes)[t.codes])[t.known] for t in targets
    ]
    summary = {"map": {"method": settings.map, "axes": titles}}
    return Findings(summary, {"outcome_map": pd.concat(parts, ignore_index=True)})


def _describe_design(
    design: Design,
    cohort: Cohort,
    targets: list[Target],
    settings: OutcomeSettings,
    clinical: list[str],
    excluded: list[Giveaway],
) -> Findings:
    untimed = [
        f"{target.name} has no times, so a patient with a short follow-up counts as free of the "
        f"event. Name them with {keyword('time')} and {keyword('event', target.name)}."
        for target in targets
        if not isinstance(target, SurvivalTarget)
        and target.is_binary
        and (names_relapse(target.name) or endpoint_of(target.name).isupper())
    ]
    notes = []
    if not clinical:
        naming = f"Name some with {keyword('covariates')}."
        notes.append(f"No clinical column can serve as a baseline. {naming}")
    if design.folds < settings.folds:
        notes.append(f"The smallest class allows only {design.folds} folds.")
    used = [learner for target in targets for learner in design.learners_of(target)]
    summary: DesignSummary = {
        "method": design.method.name,
        "k": design.k,
        "learners": list(dict.fromkeys(learner.name for learner in used)),
        "imbalance": settings.imbalance if any(isinstance(x, Learner) for x in used) else "none",
        "folds": design.folds,
        "repeats": design.repeats,
        "clinical_columns": clinical,
        "map": settings.map,
    }
    facts = {
        "method": design.method.name,
        "n_patients": len(cohort),
        "parameters": without_folders(by_short_name(design.method)),
    }
    rows = [(each.column, each.target, each.reason) for each in excluded]
    return Findings(
        facts | {"outcome": summary},
        {"excluded_columns": pd.DataFrame(rows, columns=["column", "target", "reason"])},
        {"outcome": notes, "input": untimed},
    )
