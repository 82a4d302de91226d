"""Affinities from distances, with a width for each patient."""

from dataclasses import dataclass

import numpy as np

from omistrat.linalg import Array

_BLOCK_VALUES = 60_000
# Past this exponent affinities fall slowly, so that an outlier keeps its links and their order.
_SOFT_EXPONENT = 20.0


@dataclass(frozen=True)
class ScaledExponential:
    """SNF's affinity: the normal density of d_ij with σ = μ (m_i + m_j + d_ij) / 3.

    m is the mean distance to the `n_neighbours` nearest others, and μ is `width`. With `squared`,
    d² stands in for d throughout.
    """

    n_neighbours: int
    width: float = 0.5
    squared: bool = False

    def scales(self, squared: Array) -> Array:
        """Each row's m, from squared distances in which a patient's own is infinite."""
        count = max(1, min(self.n_neighbours, squared.shape[1] - 1))
        near = np.partition(squared, count - 1, axis=1)[:, :count]
        return np.asarray((near if self.squared else np.sqrt(near)).mean(axis=1))

    def weigh(self, squared: Array, row_scales: Array, column_scales: Array) -> Array:
        """The affinities for these squared distances."""
        distances = squared if self.squared else np.sqrt(squared)
        sigma = distances + column_scales
        sigma += row_scales[:, None]
        sigma *= self.width / 3
        sigma += np.finfo(float).eps
        exponent = np.square(distances / sigma)
        exponent *= -0.5
        sigma *= np.sqrt(2 * np.pi)
        return np.asarray(np.exp(np.maximum(exponent, -60, out=exponent), out=exponent) / sigma)


@dataclass(frozen=True)
class LocalScaling:
    """exp(−d_ij² / (s_i s_j)), where s is the distance to the `rank`-th nearest other patient.

    Duplicates do not count, so s is never 0 (Zelnik-Manor and Perona, NIPS 2004).
    """

    rank: int = 2

    def scales(self, squared: Array) -> Array:
        """Each row's s, from squared distances in which a patient's own is infinite."""
        apart = np.where(squared > 0, squared, np.inf)
        rank = min(self.rank, squared.shape[1]) - 1
        ranked = np.partition(apart, rank, axis=1)[:, rank]
        ranked = np.where(np.isfinite(ranked), ranked, apart.min(axis=1))
        return np.sqrt(np.where(np.isfinite(ranked), ranked, 1))

    def weigh(self, squared: Array, row_scales: Array, column_scales: Array) -> Array:
        """The affinities for these squared distances."""
        exponent = squared / column_scales
        exponent /= row_scales[:, None]
        far = exponent > _SOFT_EXPONENT
        exponent[far] = _SOFT_EXPONENT + np.log(exponent[far] / _SOFT_EXPONENT)
        return np.exp(-exponent)


Affinity = ScaledExponential | LocalScaling


def to_affinities(squared: Array, affinity: Affinity) -> Array:
    """Overwrite a square matrix of squared distances with affinities, and return the scales."""
    height = max(1, _BLOCK_VALUES // len(squared))
    blocks = [slice(start, start + height) for start in range(0, len(squared), height)]
    np.fill_diagonal(squared, np.inf if len(squared) > 1 else 1)
    scales = np.concatenate([affinity.scales(squared[block]) for block in blocks])
    np.fill_diagonal(squared, 0)
    for block in blocks:
        squared[block] = affinity.weigh(squared[block], scales[block], scales)
    return scales
