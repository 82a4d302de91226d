"""The clinical baseline, and the confounders that could predict a target in the omics' place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from omistrat.classify.crossval import CLINICAL, CONFOUNDERS, Design, HeldOut, cross_validate
from omistrat.classify.leaks import Giveaway
from omistrat.classify.survival_targets import SurvivalTarget
from omistrat.classify.targets import Target
from omistrat.cohort import Cohort
from omistrat.evaluate.confounders import (
    LARGELY,
    Candidate,
    Overlap,
    as_levels,
    assess_confounders,
    recorded_candidates,
)
from omistrat.findings import Findings
from omistrat.limits import ALPHA, MIN_SUBTYPE_SIZE
from omistrat.linalg import Array
from omistrat.stats.logrank import logrank

_MOST_LEVELS = 40
_SCORE_BINS = 4


def validate_with_baselines(
    cohort: Cohort,
    targets: Sequence[Target],
    design: Design,
    clinical: Sequence[str],
    excluded: Sequence[Giveaway],
    batch: str | None,
) -> tuple[HeldOut, Findings]:
    """Cross-validate the omics beside a model of the `clinical` columns and of the confounders.

    A confounder goes with the target, and is technical, or is what the omics' scores really follow.
    The findings name them for each target, with those that the check of `run` calls out.
    """
    patients, kept_out = cohort.patients, {each.column for each in excluded}
    restating = {each.column for each in excluded if not each.by_values}
    candidates = [
        each
        for each in recorded_candidates(cohort, batch, restating)
        if each.cause == "technical" or each.name not in {*kept_out, *clinical}
    ]
    related = {t.name: _going_with(t, candidates, patients) for t in targets}
    joined = {name: [c for c in own if c.cause == "technical"] for name, own in related.items()}

    def with_baselines() -> Design:
        tables = {}
        for name, own in joined.items():
            factors = tables[name, CONFOUNDERS] = _as_factors(own, patients)
            others = [column for column in clinical if column not in factors]
            tables[name, CLINICAL] = cohort.clinical[others].join(factors)
        return replace(design, baselines={key: t for key, t in tables.items() if t.shape[1]})

    held_out, widened = cross_validate(cohort, targets, with_baselines()), False
    for target in targets:
        scores = held_out.scores[target.name, design.learners_of(target)[0].name]
        unnamed = [each for each in related[target.name] if each.cause != "technical"]
        joined[target.name] += (read := _read_by_omics(target, scores, unnamed, patients))
        widened |= bool(read)
    if widened:
        held_out.scores.update(
            cross_validate(cohort, targets, with_baselines(), omics=False).scores
        )

    for name, own in joined.items():
        if own:
            factors = _as_factors(own, patients)
            alike = factors.groupby(list(factors.columns), dropna=False).ngroup()
            held_out.strata[name] = alike.to_numpy()
    summary: dict[str, dict[str, object]] = {}
    tables = []
    for target in targets:
        own = joined[target.name]
        summary[target.name] = {
            "baseline_confounders": [each.name for each in own],
            "technical_confounders": [each.name for each in own if each.cause == "technical"],
        }
        if isinstance(target, SurvivalTarget):
            continue
        labels = _codes(target, patients).map(dict(enumerate(target.classes)))
        checked = assess_confounders(labels, cohort, batch=batch, ignore=restating)
        summary[target.name]["confounders"] = checked.summary["confounders"]
        for table in checked.tables.values():
            classes = table["subtype"].astype("string")
            tables.append(table.assign(target=target.name, subtype=classes))
    found = (
        {"target_confounders": pd.concat(tables).set_index("target").reset_index()}
        if tables
        else {}
    )
    return held_out, Findings({"targets": summary}, found)


def _going_with(
    target: Target, candidates: Sequence[Candidate], patients: pd.Index
) -> list[Candidate]:
    """The candidates that tell something of the target. Others would only weaken a baseline."""
    return [each for each in candidates if _p_value(target, each, patients) <= ALPHA]


def _read_by_omics(
    target: Target, scores: Array, candidates: Sequence[Candidate], patients: pd.Index
) -> list[Candidate]:
    """The candidates that held-out `scores` follow more closely than they follow the target.

    A column need not be named for a batch to be one.
    """
    mean = scores.mean(axis=0)[target.usable]
    ranks = np.searchsorted(np.sort(mean[:, 1]), mean[:, 1]) * _SCORE_BINS // len(mean)
    called = pd.Series(ranks if target.is_binary else mean.argmax(axis=1), patients[target.usable])
    bar = LARGELY
    if not isinstance(target, SurvivalTarget):
        labels = Candidate(target.name, _codes(target, patients), "column", True)
        bar = own.overall if (own := Overlap.of(called, labels)) else 0
    overlaps = [(each, Overlap.of(called, each)) for each in candidates]
    return [each for each, o in overlaps if o and o.overall >= bar and o.by_chance <= ALPHA]


def _as_factors(candidates: Sequence[Candidate], patients: pd.Index) -> pd.DataFrame:
    """Each candidate as a column of text, even where batches are numbered or dated."""
    return pd.DataFrame({each.name: _levels(each, patients) for each in candidates}, patients)


def _levels(candidate: Candidate, patients: pd.Index) -> pd.Series:
    levels = as_levels(candidate.values.reindex(patients).dropna())
    sizes = levels.value_counts().sort_index().nlargest(_MOST_LEVELS)
    common = levels.isin(sizes.index[sizes >= MIN_SUBTYPE_SIZE])
    return levels.map("level {}".format).where(common, "other").reindex(patients)


def _codes(target: Target, patients: pd.Index) -> pd.Series:
    return pd.Series(target.codes, patients)[target.known]


def _p_value(target: Target, candidate: Candidate, patients: pd.Index) -> float:
    if not isinstance(target, SurvivalTarget):
        overlap = Overlap.of(_codes(target, patients), candidate)
        return overlap.by_chance if overlap else 1.0
    levels = pd.factorize(_levels(candidate, patients), sort=True)[0]
    own = target.usable & (levels >= 0)
    if not target.event[own].any():
        return 1.0
    return logrank(target.time[own], target.event[own], levels[own], permutations=0).p_value
