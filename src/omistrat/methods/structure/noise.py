"""Whether the features have anything in common, without which no division can come back."""

import numpy as np
from scipy.special import ndtri

from omistrat.linalg import Array
from omistrat.methods.structure.copies import DISCRETE_KINDS
from omistrat.methods.structure.finer import divide
from omistrat.methods.structure.gaps import widest_gap
from omistrat.methods.structure.scores import Scores
from omistrat.prepare.views import Views

_PATIENTS = 400
# Independent noise should hardly ever be divided, and any real cohort is far beyond this.
_LEVEL = 0.001


def is_noise(views: Views) -> bool:
    """Whether the features are independent of one another, and leave no gap either.

    A few features can be independent and still hold groups. Independent calls always do.
    """
    if not _independent(views):
        return False
    scores = Scores.of(views)
    names = [name for name, view in views.items() if view.kind not in DISCRETE_KINDS]
    if not names:
        return True
    points = scores.points(scores.having(names) & scores.counted, names)
    labels = divide(points)
    return not (labels.any() and widest_gap(points, labels, round(1 / _LEVEL)).p_value < _LEVEL)


def _independent(views: Views) -> bool:
    """Whether patients who are alike in half of the features are no more alike in the others.

    The inner product of the two halves' Gram matrices, without their diagonals, is standardised
    as for independent halves. A single feature has no halves, and does not count as independent.
    """
    chosen = np.arange(0, views.n_patients, -(-views.n_patients // _PATIENTS))
    some = views if len(chosen) == views.n_patients else views.subset(chosen)
    size, seen = some.n_patients, 0
    grams = np.zeros((2, size, size))
    for view in some.values():
        values = (view.values - view.values.mean(axis=0)).astype(np.float32)
        values /= np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
        for half in range(2):
            part = values[:, (half + seen) % 2 :: 2]
            grams[half][np.ix_(view.rows, view.rows)] += (
                _off_diagonal(part) / values.shape[1] ** 0.5
            )
        seen += values.shape[1]
    first, second = grams
    deviation = np.linalg.norm(first) * np.linalg.norm(second) * np.sqrt(2) / max(size - 2, 1)
    return bool(deviation > 0 and np.vdot(first, second) < ndtri(1 - _LEVEL) * deviation)


def _off_diagonal(values: Array) -> Array:
    """The Gram matrix, U-centred (Székely and Rizzo, Ann. Stat. 42, 2382-2412, 2014)."""
    gram = (values @ values.T).astype(float)
    if (size := len(gram)) < 4:
        return np.zeros_like(gram)
    np.fill_diagonal(gram, 0)
    sums = gram.sum(axis=1)
    gram += sums.sum() / (size - 1) / (size - 2) - np.add.outer(sums, sums) / (size - 2)
    np.fill_diagonal(gram, 0)
    return gram
