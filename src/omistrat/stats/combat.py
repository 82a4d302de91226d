"""ComBat: empirical-Bayes estimates of each batch's shift and stretch of each feature.

References
----------
Johnson, Li and Rabinovic, Biostatistics 8, 118-127 (2007).
"""

from dataclasses import dataclass

import numpy as np

from omistrat.linalg import Array

# The stopping rule of R's sva, whose values this reproduces.
_RELATIVE_CHANGE = 1e-4
_MAX_STEPS = 1000


@dataclass(frozen=True)
class Moments:
    """For each batch and feature: how many values, their mean, and their squared deviations."""

    counts: Array
    means: Array
    squares: Array

    @classmethod
    def of(cls, values: Array, members: Array) -> "Moments":
        """From patients × features, NaN where missing, and patients × batches indicators."""
        missing = np.isnan(values)
        counts = members.T @ ~missing
        values = np.where(missing, 0, values)
        means = members.T @ values / np.maximum(counts, 1)
        values -= members @ means
        values[missing] = 0
        return cls(counts, means, members.T @ np.square(values, out=values))

    def pooled(self, sizes: Array, batches: Array) -> tuple[Array, Array]:
        """Each feature's mean and within-batch standard deviation over some `batches`.

        As in sva, a batch weighs its size, and the divisor is n, or n − 1 if any value is missing.
        """
        weights = (sizes[:, None] * (self.counts > 0))[batches]
        centre = (weights * self.means[batches]).sum(axis=0) / np.maximum(weights.sum(axis=0), 1)
        divisor = self.counts[batches].sum(axis=0) - (self.counts < sizes[:, None]).any()
        return centre, np.sqrt(self.squares[batches].sum(axis=0) / np.maximum(divisor, 1))

    def vary_in_each(self) -> Array:
        """Which features vary within every batch that has two values of them."""
        flat = self.squares <= 1e-20 * self.counts * self.means**2
        return np.asarray((flat & (self.counts >= 2)).sum(axis=0) == 0)


def covariate_slopes(values: Array, members: Array, covariates: Array) -> Array:
    """Covariates × features: least squares beside the batches, on each feature's known values."""
    if not covariates.shape[1]:
        return np.zeros((0, values.shape[1]))
    known = ~np.isnan(values) & (members.sum(axis=1, keepdims=True) > 0)
    deviations = np.where(known, values - members @ Moments.of(values, members).means, 0)
    weights = known.astype(float)
    sums = np.stack([(members.T * column) @ weights for column in covariates.T])
    products = np.tensordot(weights, covariates[:, :, None] * covariates[:, None], axes=(0, 0))
    products -= np.einsum("cbf,dbf->fcd", sums / np.maximum(members.T @ weights, 1), sums)
    return np.asarray(
        np.einsum("fcd,df->cf", np.linalg.pinv(products, 1e-10), covariates.T @ deviations)
    )


def batch_effects(
    moments: Moments, centre: Array, spread: Array, *, mean_only: bool = False
) -> tuple[Array, Array]:
    """Batches × features: the shift γ and stretch δ of z = (x − centre) / spread.

    Within a batch, γ has a normal prior and δ² an inverse gamma one, both fitted over the features
    by moments. The corrected value is centre + spread · (z − γ) / δ.
    """
    shifts, stretches = np.zeros(moments.means.shape), np.ones(moments.means.shape)
    for batch, counts in enumerate(moments.counts):
        seen = counts >= 2
        means = ((moments.means[batch] - centre) / spread)[seen]
        squares = (moments.squares[batch] / spread**2)[seen]
        shifts[batch, seen], variances = _shrink(counts[seen], means, squares, mean_only)
        stretches[batch, seen] = np.sqrt(variances)
    return shifts, stretches


def new_batch_effects(
    values: Array, centre: Array, spread: Array, *, mean_only: bool = False
) -> tuple[Array, Array]:
    """The same for one further batch of patients × features, on a scale learned without it."""
    moments = Moments.of(values, np.ones((len(values), 1)))
    moments.counts[:, ~moments.vary_in_each()] = 0
    shifts, stretches = batch_effects(moments, centre, spread, mean_only=mean_only)
    return shifts[0], stretches[0]


def _shrink(counts: Array, means: Array, squares: Array, mean_only: bool) -> tuple[Array, Array]:
    variances = np.ones(len(means)) if mean_only else squares / (counts - 1)
    if len(means) < 2:
        return means, variances
    prior_mean, prior_variance = means.mean(), means.var(ddof=1)

    def shifts_given(weights: Array | float, variances: Array) -> Array:
        weights = weights * prior_variance
        return np.asarray((weights * means + variances * prior_mean) / (weights + variances))

    if mean_only:
        return shifts_given(1, variances), variances
    typical = variances.mean()
    shape = 2 + typical**2 / max(variances.var(ddof=1), 1e-12 * typical**2)
    shifts = means
    for _ in range(_MAX_STEPS):
        new_shifts = shifts_given(counts, variances)
        misfit = squares + counts * (means - new_shifts) ** 2
        new_variances = (misfit / 2 + typical * (shape - 1)) / (counts / 2 + shape - 1)
        change = max(
            (np.abs(new_shifts - shifts) / np.where(shifts == 0, np.inf, shifts)).max(),
            (np.abs(new_variances - variances) / variances).max(),
        )
        shifts, variances = new_shifts, new_variances
        if change <= _RELATIVE_CHANGE:
            break
    return shifts, variances
