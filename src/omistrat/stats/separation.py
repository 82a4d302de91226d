"""How far apart two groups lie on a line, and the least favourable line without a gap."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, softmax

from omistrat.linalg import Array

_EM_STEPS = 5
# Each variance is shrunk as if this many more patients had the pooled one.
_PRIOR_PATIENTS = 5
_LEAST_VARIANCE = 1e-6
_GRID = np.linspace(0, 1, 201)
_STEEPEST = 500.0


@dataclass(frozen=True)
class TwoGaussians:
    """A mixture of two Gaussians for each row of `values`. The other arrays are 2 × rows × 1."""

    values: Array
    sizes: Array
    means: Array
    variances: Array

    @classmethod
    def fit(cls, values: Array, n_upper: Array) -> "TwoGaussians":
        """A few steps of EM from a cut below each row's `n_upper` highest values."""
        size = values.shape[1]
        values = values - values.mean(axis=1, keepdims=True)
        values /= np.maximum(values.std(axis=1, keepdims=True), np.finfo(values.dtype).tiny)
        lowest = np.clip(size - n_upper, 1, size - 1).astype(int)[:, None]
        upper = (values >= np.take_along_axis(np.sort(values), lowest, axis=1)).astype(values.dtype)
        for _ in range(_EM_STEPS):
            shares = np.stack([1 - upper, upper])
            sizes = shares.sum(axis=2, keepdims=True) + _LEAST_VARIANCE
            means = np.vecdot(shares, values)[..., None] / sizes
            squares = np.vecdot(shares, (values - means) ** 2)[..., None]
            prior = _PRIOR_PATIENTS * squares.sum(axis=0) / size
            variances = (squares + prior) / (sizes + _PRIOR_PATIENTS) + _LEAST_VARIANCE
            mixture = cls(values, sizes, means, variances)
            upper = mixture.upper
        return mixture

    @property
    def upper(self) -> Array:
        """Each value's chance of belonging to the upper component."""
        lower, upper = self._log_densities(self.values)
        chances: Array = expit(upper - lower)
        return chances

    @property
    def separation(self) -> Array:
        """The distance between the means over the mean of the standard deviations."""
        distances: Array = (self.means[1] - self.means[0]) / np.sqrt(self.variances).mean(axis=0)
        return distances[:, 0]

    @property
    def dips(self) -> Array:
        """Whether the density has a valley that fits the values better than filling it does.

        A long tail or a shoulder can lie far from the bulk, but has no such valley. A flat density
        can, so this is a condition for a gap and not a test of one.
        """
        width = self.means[1] - self.means[0]
        logs = np.logaddexp(*self._log_densities(self.means[0] + width * _GRID))
        rising, falling = (np.maximum.accumulate(each, axis=1) for each in (logs, logs[:, ::-1]))
        filled = np.minimum(rising, falling[:, ::-1])
        added = (np.exp(filled) - np.exp(logs)).mean(axis=1) * np.abs(width[:, 0])
        along = np.clip((self.values - self.means[0]) / np.where(width, width, 1), 0, 1)
        cells = np.rint(along * (len(_GRID) - 1)).astype(int)
        gained = np.take_along_axis(filled - logs, cells, axis=1).mean(axis=1)
        better: Array = np.log1p(added) > gained
        return better

    def _log_densities(self, at: Array) -> Array:
        heights = self.sizes / self.values.shape[1] / np.sqrt(2 * np.pi * self.variances)
        logs: Array = np.log(heights) - (at - self.means) ** 2 / (2 * self.variances)
        return logs


def log_linear_quantiles(values: Array) -> Array:
    """Quantiles, at equal steps, of the density ∝ exp(θx) on [0, 1] that is skewed like `values`.

    It runs from uniform to exponential. These are the edge of the log-concave densities: any less
    curvature makes a dip. θ matches the mean's place in the range, which a sample falls short of.
    """
    size = len(values)
    place = ((values.mean() - values.min()) / np.ptp(values) * (size - 1) + 1) / (size + 1)
    middles = (_GRID[1:] + _GRID[:-1]) / 2

    def excess(slope: float) -> float:
        return float(softmax(slope * middles) @ middles - np.clip(place, 0.01, 0.99))

    masses = softmax(brentq(excess, -_STEEPEST, _STEEPEST) * middles)
    quantiles: Array = np.interp((np.arange(1000) + 0.5) / 1000, np.r_[0, masses.cumsum()], _GRID)
    return quantiles
