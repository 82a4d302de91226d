"""Silhouette widths."""

from itertools import combinations_with_replacement

import numpy as np

from omistrat.linalg import Array, one_hot

_TILE = 256


def silhouettes(points: Array, labellings: Array) -> Array:
    """Each point's (b − a) / max(a, b) under each row of `labellings`, from one pass of distances.

    a is the mean distance to the point's own cluster and b the least mean distance to another.
    A point alone in its cluster, or in the only cluster, has width 0.
    """
    members = [one_hot(np.unique(labels, return_inverse=True)[1]) for labels in labellings]
    totals = _total_distances(points, np.hstack(members))
    ends = np.cumsum([member.shape[1] for member in members])[:-1]
    pairs = zip(np.split(totals, ends, axis=1), members, strict=True)
    return np.array([_widths(total, member) for total, member in pairs])


def silhouettes_from_distances(distances: Array, labels: Array) -> Array:
    """The same for one labelling, from a full matrix of distances."""
    members = one_hot(np.unique(labels, return_inverse=True)[1])
    return _widths(distances @ members, members)


def _total_distances(points: Array, members: Array) -> Array:
    """Distances × `members`, from tiles that fit the cache. Each pair is computed once."""
    centred = points - points.mean(axis=0, dtype=float)
    lengths, ones = np.einsum("ij,ij->i", centred, centred), np.ones(len(points))
    left = np.column_stack([centred, lengths, ones])
    right = np.column_stack([-2 * centred, ones, lengths])
    tiles = [slice(start, start + _TILE) for start in range(0, len(points), _TILE)]
    totals = np.zeros_like(members)
    for rows, columns in combinations_with_replacement(tiles, 2):
        distances = left[rows] @ right[columns].T
        np.sqrt(np.abs(distances, out=distances), out=distances)
        if rows == columns:
            np.fill_diagonal(distances, 0)
        else:
            totals[columns] += distances.T @ members[rows]
        totals[rows] += distances @ members[columns]
    return totals


def _widths(total_distances: Array, members: Array) -> Array:
    sizes = members.sum(axis=0)
    companions = members @ sizes - 1
    own = (total_distances * members).sum(axis=1) / np.maximum(companions, 1)
    other = np.where(members > 0, np.inf, total_distances / sizes).min(axis=1)
    larger = np.maximum(own, other)
    defined = (companions > 0) & (larger > 0) & np.isfinite(other)
    return np.asarray(np.divide(other - own, larger, out=np.zeros(len(own)), where=defined))
