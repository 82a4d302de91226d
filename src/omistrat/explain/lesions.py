"""Mutations, gains and losses as 0/1 matrices of patients × lesions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.cohort.blocks import feature_blocks
from omistrat.explain.copy_number import CopyNumber, has_calls
from omistrat.knowledge.assays import assay_of
from omistrat.linalg import Array

Alteration = Literal["mutated", "gain", "loss", "amplification", "deep deletion"]

DISCRETE_KINDS = (Kind.BINARY, Kind.CALLS)
# In a shorter list the drivers are most of the count, so it tells the subtype and not the burden.
FEWEST_GENES_FOR_BURDEN = 50
_FOCAL: dict[Alteration, int] = {"amplification": 1, "deep deletion": -1}
_BROAD: dict[Alteration, int] = {"gain": 1, "loss": -1}


@dataclass(frozen=True)
class Lesions:
    """Who has one sort of alteration in some features: 1, 0, or NaN where it was not assayed.

    Focal changes name their `arm`, of which only the most telling feature is reported.
    """

    alteration: Alteration
    features: pd.Index
    values: Array
    arm: str | None = None


def genome_views(cohort: Cohort) -> list[str]:
    """The views that hold lesions."""
    return [
        view
        for view in sorted(cohort.views)
        if (cohort.kinds[view] in DISCRETE_KINDS and assay_of(cohort, view) != "drug response")
        or (assay_of(cohort, view) == "copy number" and has_calls(cohort, view))
    ]


def feature_lesions(cohort: Cohort, view: str) -> Iterator[Lesions]:
    """Each feature of a view of 0 and 1, or of calls, by itself."""
    frame, is_binary = cohort.views[view], cohort.kinds[view] == Kind.BINARY
    signs: dict[Alteration, int] = _BROAD
    if is_binary or assay_of(cohort, view) == "mutation":
        signs = {"mutated": 1}
    for columns, block in feature_blocks(frame):
        for alteration, sign in signs.items():
            yield Lesions(alteration, frame.columns[columns], _at_least(sign * block, 1))


def lesions(cohort: Cohort, view: str) -> Iterator[Lesions]:
    """The lesions of one of the `genome_views`, with copy number by arm where it can be placed."""
    if cohort.kinds[view] == Kind.BINARY or assay_of(cohort, view) != "copy number":
        yield from feature_lesions(cohort, view)
        return
    genome = CopyNumber.of(cohort, view)
    if len(unplaced := genome.unplaced):
        calls = genome.calls(unplaced)
        for alteration, sign in _BROAD.items():
            yield Lesions(alteration, unplaced, _at_least(sign * calls, 1))
    if genome.places.empty:
        return
    for alteration, shares in zip(_BROAD, genome.shares(genome.places["arm"]), strict=True):
        yield Lesions(alteration, shares.columns, _at_least(shares.to_numpy(), 0.5))
    for arm, places in genome.places.groupby("arm"):
        calls = genome.calls(places.index)
        for alteration, sign in _FOCAL.items():
            yield Lesions(alteration, places.index, _at_least(sign * calls, 2), str(arm))


def mutation_burden(cohort: Cohort, view: str) -> pd.Series | None:
    """Each patient's non-silent mutations, or else mutated genes; None for a short list."""
    frame = cohort.views[view]
    if assay_of(cohort, view) != "mutation" or frame.shape[1] < FEWEST_GENES_FOR_BURDEN:
        return None
    if view in cohort.mutations:
        return cohort.mutations[view]["patient"].value_counts().reindex(frame.index, fill_value=0)
    counts = np.sum([(block > 0).sum(axis=1) for _, block in feature_blocks(frame)], axis=0)
    return pd.Series(counts, frame.index)


def _at_least(values: Array, least: float) -> Array:
    return np.where(np.isnan(values), np.nan, values >= least)
