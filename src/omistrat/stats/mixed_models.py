"""Linear models with a random intercept for each patient, for many features at once.

The covariance of a feature is σ²(W⁻¹ + γZZ'), where Z marks each sample's patient. Two samples of
one patient then have the correlation ρ = γ/(1 + γ). Each feature gets its own ρ by REML: one value
for all would make the features in which patients differ most look significant.

References
----------
Smyth, Michaud and Scott, Bioinformatics 21, 2067 (2005).
Kenward and Roger, Biometrics 53, 983 (1997).
Hoffman and Roussos, Bioinformatics 37, 192 (2021).
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from omistrat.linalg import Array
from omistrat.stats.linear_models import LinearFit, column_blocks

_MOST_CORRELATION = 0.99
_HALVINGS = 7
_STEP = 0.02
# Keeps a feature whose gaps leave a term undetermined from stopping the others.
_RIDGE = 1e-10


@dataclass(frozen=True)
class MixedFit:
    """A fit for each contrast, on Satterthwaite's degrees of freedom, and each feature's ρ."""

    contrasts: list[LinearFit]
    correlations: Array

    @property
    def consensus(self) -> float:
        """The 15% trimmed mean of atanh ρ, as a correlation: limma's ``duplicateCorrelation``."""
        ordered = np.sort(np.arctanh(self.correlations))
        trimmed = int(0.15 * len(ordered))
        return float(np.tanh(ordered[trimmed : len(ordered) - trimmed].mean()))


def fit_mixed(
    values: Array,
    terms: Array,
    patients: Array,
    contrasts: Array,
    weights: Array | None = None,
    *,
    adjust: bool = True,
) -> MixedFit:
    """Fit each column of `values`, less its NaN, on an intercept and `terms` (samples × terms).

    `contrasts` are rows over the terms, and must be estimable. A negative ρ is tested as 0.
    `adjust` adds to an estimate's variance twice what the error of ρ passes on to it, after Kenward
    and Roger. It matters where only some patients are in several groups.
    """
    terms = np.column_stack([np.ones(len(terms)), terms - terms.mean(axis=0)])
    lengths = np.maximum(np.linalg.norm(terms, axis=0), 1e-300)
    left, singular, right = np.linalg.svd(terms / lengths, full_matrices=False)
    kept = singular > 1e-5
    on_basis = np.pad(contrasts, ((0, 0), (1, 0))) / lengths @ right[kept].T / singular[kept]
    codes = np.unique(patients, return_inverse=True)[1]
    members = scipy.sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    parts = [
        _Features(
            values[:, columns],
            left[:, kept],
            members,
            None if weights is None else weights[:, columns],
        ).fit(on_basis, adjust)
        for columns in column_blocks(values)
    ]
    estimates, unscaled, variance, df, mean, correlations = (
        np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)
    )
    fits = [
        LinearFit(estimates[[row]], unscaled[[row]], variance[row], df[row], mean)
        for row in range(len(contrasts))
    ]
    return MixedFit(fits, correlations)


class _Features:
    """The sums that the likelihood of some features needs, as a function of z = atanh ρ."""

    def __init__(
        self, values: Array, basis: Array, members: scipy.sparse.csr_array, weights: Array | None
    ) -> None:
        present = ~np.isnan(values)
        count = np.maximum(present.sum(axis=0), 1)
        self.mean = np.where(present, values, 0).sum(axis=0) / count
        centred = np.where(present, values - self.mean, 0)
        self.scale = np.linalg.norm(centred, axis=0) + 1e-300
        weights = present * (1.0 if weights is None else weights)
        self.precision = np.maximum(weights.sum(axis=0) / count, 1e-300)
        weights /= self.precision
        # Samples × features × (terms, then the feature itself).
        columns = np.empty((*values.shape, basis.shape[1] + 1))
        columns[..., :-1], columns[..., -1] = basis[:, None], centred / self.scale
        weighted = columns * weights[..., None]
        self.moments = weighted.transpose(1, 2, 0) @ columns.transpose(1, 0, 2)
        sums = (members @ weighted.reshape(len(values), -1)).reshape(-1, *columns.shape[1:])
        self.sums = np.ascontiguousarray(sums.transpose(1, 2, 0))
        self.totals = (members @ weights).T
        rank = (np.linalg.eigvalsh(self.moments[:, :-1, :-1]) > 100 * _RIDGE).sum(axis=1)
        self.df = present.sum(axis=0) - rank

    def fit(self, contrasts: Array, adjust: bool) -> tuple[Array, ...]:
        best = self._maximise()
        z = np.maximum(best, 0)
        below, (estimates, variance), above = (
            self._estimate(z + step, contrasts)[:2] for step in (-_STEP, 0, _STEP)
        )
        # Var(log variance) = 2/df: its part at a known ρ, and the part that ρ's own error adds.
        slope = np.log(above[1] / below[1]) / (2 * _STEP)
        information = np.maximum(-self._derivatives(z, _STEP)[1], 1e-6)
        df = np.maximum(1 / (1 / np.maximum(self.df, 1) + slope**2 / (2 * information)), 1)
        if adjust:
            drift = (above[0] - below[0]) / (2 * _STEP)
            # ρ has a bounded range, so its error has one too, even where the likelihood is flat.
            variance = variance + 2 * drift**2 / np.maximum(information, 1)
        # Any one ρ puts the features' variances on a common footing, for their moderation.
        unscaled = self._estimate(np.full(len(z), 0.5), contrasts)[2]
        lost = (unscaled > 1e6 * (contrasts**2).sum(axis=1)[:, None]) | (self.df < 1)
        unscaled = np.where(lost, np.nan, unscaled / self.precision)
        return (
            np.where(lost, np.nan, estimates * self.scale),
            unscaled,
            variance * self.scale**2 / unscaled,
            np.where(lost, 0, df),
            self.mean,
            np.tanh(best),
        )

    def _maximise(self) -> Array:
        largest = np.maximum(self.totals.max(axis=1), 2)
        low, high = np.arctanh(1 / (1 - largest) + 0.01), np.arctanh(_MOST_CORRELATION)
        z, step = (low + high) / 2, (high - low) / 4
        best = self._likelihood(z)
        for _ in range(_HALVINGS):
            for candidate in (z - step, z + step):
                value = self._likelihood(candidate)
                z, best = np.where(value > best, candidate, z), np.maximum(value, best)
            step = step / 2
        slope, curvature = self._derivatives(z, step)
        return np.asarray(
            np.clip(
                z + np.clip(slope / np.maximum(-curvature, 1e-12), -2 * step, 2 * step), low, high
            )
        )

    def _derivatives(self, z: Array, step: Array | float) -> tuple[Array, Array]:
        below, at, above = (self._likelihood(z + side * step) for side in (-1, 0, 1))
        return (above - below) / (2 * step), (above - 2 * at + below) / step**2

    def _factor(self, z: Array) -> tuple[Array, Array]:
        """The Cholesky factor of the whitened moments, and 1 + γ·(each patient's weight)."""
        ratio = np.expm1(2 * z)[:, None] / 2
        inflation = np.maximum(1 + ratio * self.totals, 1e-6)
        shrunk = self.sums * (ratio / inflation)[:, None]
        gram = self.moments - shrunk @ self.sums.transpose(0, 2, 1)
        return np.linalg.cholesky(gram + _RIDGE * np.eye(gram.shape[1])), inflation

    def _likelihood(self, z: Array) -> Array:
        factor, inflation = self._factor(z)
        logs = np.log(np.diagonal(factor, axis1=1, axis2=2))
        return np.asarray(
            -self.df * logs[:, -1] - logs[:, :-1].sum(axis=1) - np.log(inflation).sum(axis=1) / 2
        )

    def _estimate(self, z: Array, contrasts: Array) -> tuple[Array, Array, Array]:
        """Estimates, their variances, and those over the residual variance."""
        factor = self._factor(z)[0]
        whitened = np.linalg.solve(factor[:, :-1, :-1], contrasts.T[None])
        unscaled = (whitened**2).sum(axis=1).T
        residual = factor[:, -1, -1] ** 2 / np.maximum(self.df, 1)
        return np.einsum("gtc,gt->cg", whitened, factor[:, -1, :-1]), unscaled * residual, unscaled
