"""Patients who are in the cohort more than once, under different ids."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from omistrat.cohort import Kind
from omistrat.knowledge.loci import regions
from omistrat.linalg import Array, gram_distances, principal_components
from omistrat.prepare.views import View, Views

DISCRETE_KINDS = (Kind.BINARY, Kind.CALLS, Kind.COPIES)
_COPY_NUMBER = re.compile(r"(?<![a-z])s?cn[av]|copy|gistic", re.IGNORECASE)

# With fewer measurements than this, or only events, two patients can be alike by chance.
_LEAST_FEATURES = 30
FEATURES_COMPARED = 300
# Of the squared distance to ordinary neighbours.
_CLOSENESS = 0.2
_ORDINARY_NEIGHBOUR = 5
_ALL_PAIRS_UP_TO, _WINDOW = 3000, 1000


def holds_events(name: str, features: pd.Index, kind: Kind) -> bool:
    """Whether a view holds mutations or copy number, in which quiet genomes are all alike."""
    some = features[:: -(-len(features) // 20)]
    return bool(
        kind in DISCRETE_KINDS
        or _COPY_NUMBER.search(name)
        or regions(some)["start"].notna().mean() > 0.5
    )


def first_copies(views: Views) -> Array:
    """For each patient, the position of the copy of them that counts; mostly their own.

    Two are copies if, over the views that they share, their squared distance is under a fifth of
    that to the fifth nearest neighbour: of each of them, and of the typical patient. The copy that
    counts is the first of those with the most views.
    """
    size = views.n_patients
    measured = [
        (_profiles(view), view.rows)
        for view in views.values()
        if len(view.features) >= _LEAST_FEATURES
        and not holds_events(view.name, view.features, view.kind)
    ]
    if not measured:
        return np.arange(size)
    pairs = np.hstack([rows[_close_pairs(measured, rows)] for rows in _windows(measured, size)])
    links = scipy.sparse.coo_matrix((np.ones(pairs.shape[1]), tuple(pairs)), (size, size))
    person = connected_components(links, directed=False)[1]
    best_first = np.argsort(-views.presence.sum(axis=1), kind="stable")
    first: Array = best_first[np.unique(person[best_first], return_index=True)[1]][person]
    # So many alike are a kind of patient, as in data without noise, and not one person.
    too_many = np.bincount(person)[person] > max(size / 4, _ORDINARY_NEIGHBOUR)
    return np.where(too_many, np.arange(size), first)


def _profiles(view: View) -> Array:
    """Z-scores of some features, less each patient's level, which a second run may shift."""
    values = view.values[:, :: -(-len(view.features) // FEATURES_COMPARED)].astype(np.float32)
    values -= values.mean(axis=0)
    values /= np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    values /= values.shape[1] ** 0.5
    values -= values.mean(axis=1, keepdims=True)
    return values


def _windows(measured: list[tuple[Array, Array]], size: int) -> Iterator[Array]:
    """Everyone; in a large cohort, overlapping runs along the widest view's first component."""
    if size <= _ALL_PAIRS_UP_TO:
        yield np.arange(size)
        return
    profiles, rows = max(measured, key=lambda view: len(view[1]))
    axis = principal_components(profiles[:: len(rows) // _WINDOW + 1], 1).loadings[:, 0]
    order = np.r_[rows[np.argsort(profiles @ axis)], np.setdiff1d(np.arange(size), rows)]
    for start in range(0, size - _WINDOW // 2, _WINDOW // 2):
        yield np.sort(order[start : start + _WINDOW])


def _close_pairs(measured: list[tuple[Array, Array]], patients: Array) -> Array:
    """2 × pairs, as positions among `patients`."""
    size = len(patients)
    total, shared = np.zeros((2, size, size), dtype=np.float32)
    for profiles, rows in measured:
        held = np.isin(patients, rows)
        pairs = np.s_[:] if held.all() else np.ix_(held, held)
        own = profiles[np.searchsorted(rows, patients[held])]
        total[pairs] += gram_distances(own @ own.T)
        shared[pairs] += 1
    distances = np.divide(total, shared, out=np.full_like(total, np.inf), where=shared > 0)
    # In a handful of patients, the fifth neighbour would be of another subtype.
    rank = min(_ORDINARY_NEIGHBOUR, 2 + size // 20, size - 1)
    ordinary = np.partition(distances, rank, axis=1)[:, rank]
    known = np.isfinite(ordinary)
    if not known.any():
        return np.zeros((2, 0), dtype=int)
    reach = _CLOSENESS * np.minimum(ordinary, np.median(ordinary[known]))
    # However many they are, exact copies differ by rounding alone.
    reach = np.maximum(reach, 1e-5)
    return np.array(np.nonzero(np.triu(distances < np.minimum.outer(reach, reach), 1)))
