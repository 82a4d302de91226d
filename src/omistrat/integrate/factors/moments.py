"""Posterior moments of factors and loadings. Factors come first on every array's axes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from omistrat.linalg import Array


@dataclass(frozen=True)
class Scores:
    """q(Z): normal for each patient. Patients with the same views share a covariance.

    Attributes
    ----------
    mean
        Factors × patients.
    covariances, group
        Factors × factors × groups, and each patient's group.
    """

    mean: Array
    covariances: Array
    group: Array

    def of(self, rows: Array) -> "Scores":
        """These patients."""
        if len(rows) == len(self.group):
            return self
        return Scores(self.mean[:, rows], self.covariances, self.group[rows])

    def mapped(self, matrix: Array) -> "Scores":
        """The distribution of ``matrix @ z``."""
        covariances = matrix @ self.covariances.transpose(2, 0, 1) @ matrix.T
        return replace(self, mean=matrix @ self.mean, covariances=covariances.transpose(1, 2, 0))

    def total(self, weights: Array | None = None) -> Array:
        """Σ_i weight_i E[z_i z_i']."""
        sizes = np.bincount(self.group, weights, minlength=self.covariances.shape[2])
        weighted = self.mean if weights is None else self.mean * weights
        return np.asarray(weighted @ self.mean.T + self.covariances @ sizes)

    @cached_property
    def second(self) -> Array:
        """Each E[z_i z_i']."""
        return np.asarray(self.mean[:, None] * self.mean + self.covariances[..., self.group])

    def divergence(self) -> float:
        """KL(q(Z) ‖ N(0, I))."""
        log_volumes = np.linalg.slogdet(self.covariances.transpose(2, 0, 1))[1]
        return float(np.trace(self.total()) - self.mean.size - log_volumes[self.group].sum()) / 2


@dataclass(frozen=True)
class Loadings:
    """q(W) of one view, and what its prior adds to the objective.

    Attributes
    ----------
    mean, spread
        Factors × features, and either variances of that shape or whole covariances.
    inclusion
        The posterior probability of a non-zero loading, for each loading or each feature.
    bound
        −KL(q(W) ‖ prior), with that of any hyperparameters.
    cost
        A penalty for each feature, in units of its residual sum of squares.
    pull
        What a prior that depends on the factors' scale adds to each patient's precision.
    """

    mean: Array
    spread: Array
    inclusion: Array
    bound: float = 0.0
    cost: Array | float = 0.0
    pull: Array | float = 0.0

    def total(self, weights: Array) -> Array:
        """Σ_j weight_j E[w_j w_j']."""
        spread = self.spread @ weights
        return np.asarray(
            (self.mean * weights) @ self.mean.T + (np.diag(spread) if spread.ndim == 1 else spread)
        )

    def against(self, grams: Array) -> Array:
        """Each E[w_j' G_j w_j], for one G or one for each feature."""
        if self.spread.ndim == 3:
            return np.asarray(
                np.einsum("lmp,lmp->p", np.broadcast_to(grams, self.second.shape), self.second)
            )
        diagonal = np.einsum("llp->lp", grams)
        return np.asarray(
            (times(grams, self.mean) * self.mean + diagonal * self.spread).sum(axis=0)
        )

    @cached_property
    def second(self) -> Array:
        """Each E[w_j w_j']."""
        second = self.mean[:, None] * self.mean
        if self.spread.ndim == 3:
            return np.asarray(second + self.spread)
        np.einsum("llp->lp", second)[:] += self.spread
        return second


@dataclass(frozen=True)
class Predictor:
    """η = a + w'z for one view, patients × features."""

    scores: Scores
    loadings: Loadings
    intercepts: Array

    def mean(self) -> Array:
        """E[η]."""
        return np.asarray(self.scores.mean.T @ self.loadings.mean + self.intercepts)

    def second_moment(self, offsets: Array) -> Array:
        """E[(η + offset)²], for a column of offsets, in one matrix product."""
        scores, loadings, shifts = self.scores, self.loadings, offsets.T
        row, column = np.triu_indices(len(scores.mean))
        twice = np.where(row == column, 1, 2)[:, None]
        terms = [
            (scores.second[row, column] * twice, loadings.second[row, column]),
            (2 * scores.mean, self.intercepts * loadings.mean),
            (2 * scores.mean * shifts, loadings.mean),
            (np.ones_like(shifts), self.intercepts**2),
            (2 * shifts, self.intercepts),
            (shifts**2, np.ones_like(self.intercepts)),
        ]
        patients, features = map(np.vstack, zip(*terms, strict=True))
        return np.asarray(patients.T @ features)


def weighted_sums(symmetric: Array, weights: Array) -> Array:
    """``symmetric @ weights`` for a stack of symmetric matrices, at half the cost."""
    row, column = np.triu_indices(len(symmetric))
    sums = np.empty((*symmetric.shape[:2], weights.shape[1]))
    sums[row, column] = sums[column, row] = symmetric[row, column] @ weights
    return sums


def times(grams: Array, vectors: Array) -> Array:
    """G_j v_j for each column of `vectors`, with one G or one for each. G may be some rows."""
    if grams.shape[-1] == 1:
        return grams[..., 0] @ vectors
    return np.asarray(np.einsum("...mp,mp->...p", grams, vectors))
