"""Consensus over many clusterings (Monti et al., Mach. Learn. 52, 91-118, 2003)."""

import numpy as np

from omistrat.linalg import Array

_BLOCK_ROWS = 500


def consensus_matrix(runs: Array, precision: type = np.float64) -> Array:
    """Times that two patients were together over times that both were drawn; 0 if they never were.

    `runs` is runs × patients, with the label −1 for a patient who was not drawn.
    """
    members = (runs[:, None] == np.arange(runs.max() + 1)[:, None]).astype(np.float32)
    members, drawn = members.reshape(-1, runs.shape[1]), (runs >= 0).astype(np.float32)
    consensus = (members.T @ members).astype(precision, copy=False)
    both = drawn.T @ drawn
    consensus /= np.maximum(both, 1, out=both)
    np.fill_diagonal(consensus, 1)
    return np.asarray(consensus)


def consensus_cdf(consensus: Array, points: Array) -> Array:
    """The share of distinct pairs whose consensus is at most each of `points`."""
    points = points.astype(consensus.dtype)
    counts = -len(consensus) * (points >= 1)
    for start in range(0, len(consensus), _BLOCK_ROWS):
        ordered = np.sort(consensus[start : start + _BLOCK_ROWS], axis=None)
        counts += np.searchsorted(ordered, points, side="right")
    return counts / (consensus.size - len(consensus))


def cdf_area(consensus: Array) -> float:
    """The area under the CDF from 0 to 1, which is 1 less the mean consensus."""
    n_patients = len(consensus)
    return 1 - float(consensus.sum(dtype=float) - n_patients) / (consensus.size - n_patients)


def pac(consensus: Array, lower: float = 0.1, upper: float = 0.9) -> float:
    """The share of distinct pairs whose consensus lies strictly between the bounds.

    Smaller is more stable. Şenbabaoğlu et al., Sci. Rep. 4, 6207 (2014).
    """
    ambiguous = np.count_nonzero((consensus > lower) & (consensus < upper))
    return ambiguous / (consensus.size - len(consensus))
