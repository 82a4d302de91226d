"""Group labels, lined up with samples."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError, check_choice, examples
from omistrat.linalg import Array


def aligned(labels: Any, samples: pd.Index) -> pd.Series:
    """A label or NaN for each sample, from a Series by id or from a sequence in their order."""
    if isinstance(labels, pd.DataFrame) and "subtype" in labels:
        labels = labels["subtype"]
    if not isinstance(labels, pd.Series):
        if np.shape(labels) != (len(samples),):
            raise InputError(
                f"Give one label for each of the {len(samples):,} samples, or a Series by id; "
                f"these labels have the shape {np.shape(labels)}."
            )
        return pd.Series(list(labels), samples, dtype=object)
    by_id = labels.astype(object).set_axis(labels.index.map(str))
    if by_id.index.has_duplicates or not by_id.index.isin(samples).any():
        raise InputError(
            f"Labels must name each sample once. They name {examples(by_id.index)}, and the "
            f"samples are {examples(samples)}."
        )
    return by_id.reindex(samples)


def memberships(labels: pd.Series) -> tuple[list[Any], Array]:
    """The sorted groups, and a 0/1 matrix of groups × samples."""
    codes, groups = pd.factorize(labels, sort=True)
    return groups.tolist(), (codes == np.arange(len(groups))[:, None]).astype(float)


def contrasts(labels: pd.Series) -> tuple[list[Any], Array]:
    """The sorted groups, and weights of samples that give a group's mean less the others'."""
    groups, members = memberships(labels)
    inside, outside = (
        each / np.maximum(each.sum(axis=1, keepdims=True), 1)
        for each in (members, members.sum(axis=0) - members)
    )
    return groups, inside - outside


def circular_views(cohort: Cohort, built_from: Collection[str] | None) -> set[str]:
    """The views that made the subtypes, and so cannot test them; all, unless they are named."""
    if built_from is None:
        return set(cohort.views)
    names = {built_from} if isinstance(built_from, str) else set(built_from)
    for name in names:
        check_choice("view", name, cohort.views)
    return names
