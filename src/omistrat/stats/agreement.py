"""Agreement between two labellings of the same patients. Labels may be numbers or text."""

import numpy as np
from scipy.special import entr

from omistrat.errors import InputError
from omistrat.linalg import Array


def contingency(first: Array, second: Array) -> Array:
    """Counts of each pair of labels, with rows and columns in the labels' sorted order."""
    if len(first) != len(second):
        raise InputError(f"Labellings of {len(first)} and {len(second)} patients do not compare.")
    row_labels, rows = np.unique(first, return_inverse=True)
    column_labels, columns = np.unique(second, return_inverse=True)
    height, width = len(row_labels), len(column_labels)
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def adjusted_rand(first: Array, second: Array) -> float:
    """(P − E) / ((A + B)/2 − E), where E = AB / C(n, 2).

    A and B count the pairs of patients that each labelling puts together, and P those that both do.

    References
    ----------
    Hubert and Arabie, J. Classif. 2, 193-218 (1985).
    """
    both, in_first, in_second = _pairs_together(contingency(first, second))
    if both == in_first == in_second:
        return 1.0
    expected = in_first * in_second / _pairs(np.array(len(first)))
    return (both - expected) / ((in_first + in_second) / 2 - expected)


def pair_jaccard(first: Array, second: Array) -> float:
    """Of the pairs that either labelling puts together, the share that both do."""
    both, in_first, in_second = _pairs_together(contingency(first, second))
    either = in_first + in_second - both
    return both / either if either else 1.0


def normalised_mutual_information(first: Array, second: Array) -> float:
    """Mutual information over the mean of the two entropies."""
    table = contingency(first, second)
    total = entropy(table.sum(axis=0)) + entropy(table.sum(axis=1))
    return float(np.clip(2 * mutual_information(table) / total, 0, 1)) if total > 0 else 1.0


def cluster_jaccard(reference: Array, other: Array) -> Array:
    """For each cluster of `reference`, in sorted order, its largest |A ∩ B| / |A ∪ B| in `other`.

    References
    ----------
    Hennig, Comput. Stat. Data Anal. 52, 258-271 (2007).
    """
    table = contingency(reference, other)
    return np.asarray(
        (table / (table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table)).max(axis=1)
    )


def match_labels(reference: Array, other: Array) -> Array:
    """The one-to-one renaming of `other` that agrees most with `reference`; both count from 0.

    ``match_labels(reference, other)[other]`` is in the labels of `reference`, with -1 for a
    cluster that has no partner.
    """
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(contingency(reference, other), maximize=True)
    renamed = np.full(np.max(other) + 1, -1)
    renamed[np.unique(other)[columns]] = np.unique(reference)[rows]
    return renamed


def entropy(counts: Array) -> Array:
    """Entropy in nats of the counts along the last axis."""
    return np.asarray(entr(counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1))


def mutual_information(tables: Array) -> Array:
    """Mutual information in nats of each table of counts in the last two axes."""
    joint = entropy(tables.reshape(*tables.shape[:-2], -1))
    return np.asarray(entropy(tables.sum(axis=-1)) + entropy(tables.sum(axis=-2)) - joint)


def _pairs(counts: Array) -> float:
    return float((counts * (counts - 1) // 2).sum())


def _pairs_together(table: Array) -> tuple[float, float, float]:
    return _pairs(table), _pairs(table.sum(axis=1)), _pairs(table.sum(axis=0))
