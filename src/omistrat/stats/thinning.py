"""Fewer of many, for a page, a figure or a refit."""

import numpy as np

# Past this many patients, one round of folds measures stability closely enough.
LARGE_COHORT = 3000
# In `run`, a refit and the classifier learn from about this many patients at most.
ENOUGH_PATIENTS = 10_000
_LEAST_OF_A_GROUP = 100


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced positions among `count`, with the first and the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def stratified_sample(groups: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Ascending positions of about `size` of all, in proportion, but of 100 or all of each group.

    Examples
    --------
    >>> groups = np.repeat([0, 1], [9950, 50])
    >>> np.bincount(groups[stratified_sample(groups, 1000, np.random.default_rng(0))]).tolist()
    [995, 50]
    """
    order, drawn = rng.permutation(len(groups)), []
    for group in np.unique(groups):
        members = order[groups[order] == group]
        drawn.append(members[: max(_LEAST_OF_A_GROUP, len(members) * size // len(groups))])
    return np.sort(np.concatenate(drawn))
