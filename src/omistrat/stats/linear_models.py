"""Least squares of many features on one design, with weights, missing values and pairing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse

from omistrat.linalg import Array

_BLOCK_VALUES = 60_000
_ALIASED = 1e-10


def column_blocks(values: Array) -> list[slice]:
    """Runs of columns that are small enough to stay in the processor's cache."""
    width = max(32, _BLOCK_VALUES // len(values))
    return [slice(start, start + width) for start in range(0, values.shape[1], width)]


@dataclass(frozen=True)
class LinearFit:
    """Estimates and their unscaled variances (contrasts × features), and each feature's noise.

    A contrast that a feature's missing values leave undetermined is NaN.
    """

    estimates: Array
    unscaled: Array
    variance: Array
    df: Array
    mean: Array


class Design:
    """A design matrix, and an intercept for each stratum: one in all, or one for each pair.

    The intercepts are absorbed by centring within strata, so a thousand pairs cost no more than
    one. `columns` (samples × terms) therefore holds no intercept.
    """

    def __init__(self, columns: Array, strata: Array | None = None) -> None:
        count = len(columns)
        self.strata = (
            np.zeros(count, dtype=int)
            if strata is None
            else np.unique(strata, return_inverse=True)[1]
        )
        self._sizes = np.bincount(self.strata)
        self._members = scipy.sparse.csr_array((np.ones(count), (self.strata, np.arange(count))))
        raw = np.asarray(columns, dtype=float).reshape(count, -1)
        centred = self._centred(raw)
        lengths = np.linalg.norm(centred, axis=0)
        absorbed = lengths <= _ALIASED * np.linalg.norm(raw, axis=0)
        self._lengths = np.where(absorbed, 1, lengths)
        scaled = np.where(absorbed, 0, centred) / self._lengths
        left, singular, right = np.linalg.svd(scaled, full_matrices=False)
        kept = singular > np.sqrt(_ALIASED)
        self._basis, self._singular, self._right = left[:, kept], singular[kept], right[kept]
        self.df = count - len(self._sizes) - int(kept.sum())

    def estimable(self, contrasts: Array) -> Array:
        """Which contrasts (rows) the design determines."""
        scaled = contrasts / self._lengths
        lost = scaled - scaled @ self._right.T @ self._right
        return np.asarray(np.linalg.norm(lost, axis=1) <= 1e-6 * np.linalg.norm(scaled, axis=1))

    def residuals(self, values: Array) -> Array:
        """Unweighted residuals of complete values."""
        return self._project(values)[1]

    def sample_weights(self, contrasts: Array) -> Array:
        """Samples × contrasts: what each sample counts for in an unweighted estimate."""
        return np.asarray(self._basis @ self._on_basis(contrasts).T)

    def fit(self, values: Array, contrasts: Array, weights: Array | None = None) -> LinearFit:
        """Fit each column of `values`, less its NaN, and estimate `contrasts` of the terms."""
        on_basis = self._on_basis(contrasts)
        parts = []
        for columns in column_blocks(values):
            block = values[:, columns]
            mean = block.mean(axis=0)
            if weights is None and not np.isnan(mean).any():
                parts.append((*self._fit_unweighted(block, on_basis), mean))
                continue
            present = ~np.isnan(block)
            block = np.where(present, block, 0)
            mean = block.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
            weight = present * (1.0 if weights is None else weights[:, columns])
            parts.append((*self._fit_weighted(block, weight, on_basis), mean))
        return LinearFit(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))

    def _on_basis(self, contrasts: Array) -> Array:
        return np.asarray(np.atleast_2d(contrasts) / self._lengths @ self._right.T / self._singular)

    def _totals(self, values: Array) -> Array:
        return np.asarray(
            values.sum(axis=0)[None] if len(self._sizes) == 1 else self._members @ values
        )

    def _spread(self, by_stratum: Array) -> Array:
        return by_stratum if len(self._sizes) == 1 else by_stratum[self.strata]

    def _centred(self, values: Array) -> Array:
        return values - self._spread(self._totals(values) / self._sizes[:, None])

    def _project(self, values: Array) -> tuple[Array, Array]:
        residuals = self._centred(values)
        coefficients = self._basis.T @ residuals
        residuals -= np.matmul(self._basis, coefficients, out=np.empty_like(residuals))
        return coefficients, residuals

    def _fit_unweighted(self, values: Array, contrasts: Array) -> tuple[Array, ...]:
        coefficients, residuals = self._project(values)
        estimates = contrasts @ coefficients
        unscaled = np.broadcast_to((contrasts**2).sum(axis=1)[:, None], estimates.shape)
        df = np.full(values.shape[1], self.df)
        return estimates, unscaled, _per_df(np.einsum("ij,ij->j", residuals, residuals), df), df

    @cached_property
    def _products(self) -> Array:
        return np.asarray(
            (self._basis[:, :, None] * self._basis[:, None, :]).reshape(len(self._basis), -1).T
        )

    def _fit_weighted(self, values: Array, weights: Array, contrasts: Array) -> tuple[Array, ...]:
        basis, terms = self._basis, self._basis.shape[1]
        totals = self._totals(weights)
        shares = np.divide(1, totals, out=np.zeros(totals.shape), where=totals > 0)
        centred = values - self._spread(self._totals(weights * values) * shares)
        weighted = weights * centred
        moments = (self._products @ weights).T.reshape(-1, terms, terms)
        sums = np.stack([self._totals(weights * term[:, None]) for term in basis.T]).transpose(
            2, 0, 1
        )
        gram = moments - (sums * shares.T[:, None, :]) @ sums.transpose(0, 2, 1)
        eigenvalues, vectors = np.linalg.eigh(gram)
        kept = eigenvalues > _ALIASED * np.trace(moments, axis1=1, axis2=2)[:, None]
        inverse = np.divide(1, eigenvalues, out=np.zeros(kept.shape), where=kept)
        scores = np.einsum("tg,gte->ge", basis.T @ weighted, vectors)
        rotated = np.einsum("ct,gte->cge", contrasts, vectors)
        lost = (rotated**2 * ~kept).sum(axis=2) > 1e-8 * (contrasts**2).sum(axis=1)[:, None]
        estimates = np.where(lost, np.nan, (rotated * scores * inverse).sum(axis=2))
        unscaled = np.where(lost, np.nan, (rotated**2 * inverse).sum(axis=2))
        left = np.einsum("ij,ij->j", weighted, centred) - (scores**2 * inverse).sum(axis=1)
        df = (weights > 0).sum(axis=0) - (totals > 0).sum(axis=0) - kept.sum(axis=1)
        return estimates, unscaled, _per_df(np.maximum(left, 0), df), df


def _per_df(squares: Array, df: Array) -> Array:
    return np.asarray(np.divide(squares, df, out=np.full(len(df), np.nan), where=df > 0))
