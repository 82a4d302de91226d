"""The likelihood of a view's factors, from whichever features each patient has."""

from dataclasses import dataclass

import numpy as np

from omistrat.linalg import Array


@dataclass(frozen=True)
class Likelihood:
    """For each row, exp(score·f − f·precision·f / 2) for the factors f.

    Rows that lack the same features share one of the `precisions`; `groups` says which.
    """

    scores: Array
    precisions: Array
    groups: Array

    @classmethod
    def of(cls, y: Array, missing: Array, loadings: Array) -> "Likelihood":
        """For rows ``y = loadings @ f + e`` with standard normal e, and 0 where `missing`."""
        first, groups = distinct_rows(np.packbits(missing, axis=1))
        return cls(y @ loadings, _cross_products(loadings, missing[first]), groups)

    def without_leading(self, count: int) -> tuple["Likelihood", Array]:
        """With the first `count` factors free to take any value, and each row's best values."""
        inverses = np.linalg.pinv(self.precisions[:, :count, :count], rcond=1e-10, hermitian=True)
        fitted = np.einsum("nij,nj->ni", inverses[self.groups], self.scores[:, :count])
        overlap = self.precisions[:, count:, :count]
        scores = self.scores[:, count:] - np.einsum("nij,nj->ni", overlap[self.groups], fitted)
        precisions = self.precisions[:, count:, count:] - overlap @ inverses @ overlap.mT
        return Likelihood(scores, precisions, self.groups), fitted

    def as_if_from(self, n_features: int, n_measured: Array) -> "Likelihood":
        """Weakened so that its features are worth at most `n_features` independent ones."""
        weights = np.ones(len(self.precisions))
        weights[self.groups] = n_features / (n_features + n_measured)
        scores = self.scores * weights[self.groups, None]
        return Likelihood(scores, self.precisions * weights[:, None, None], self.groups)

    def posterior(self) -> tuple[Array, Array]:
        """Under standard normal factors, each row's mean factors and log det(I + precision)."""
        system = self.precisions + np.eye(self.scores.shape[1])
        if len(system) == 1:
            factors = np.linalg.solve(system[0], self.scores.T).T
        else:
            factors = np.linalg.solve(system[self.groups], self.scores[..., None])[..., 0]
        return factors, np.linalg.slogdet(system)[1][self.groups]

    def at(self, points: Array) -> Array:
        """Rows × points: the log-likelihood of those factors, against all zero."""
        lengths = ((points @ self.precisions) * points).sum(axis=2)
        return np.asarray(self.scores @ points.T - lengths[self.groups] / 2)

    def along(self, direction: Array) -> tuple[Array, Array]:
        """Under standard normal factors f, each row's mean and variance of f·direction."""
        system = self.precisions + np.eye(len(direction))
        solved = np.linalg.solve(system, direction[None, :, None])[self.groups, :, 0]
        return np.einsum("ij,ij->i", self.scores, solved), solved @ direction

    def with_rows(self, rows: Array, other: "Likelihood", chosen: Array) -> "Likelihood":
        """With some `rows` taken from the `chosen` rows of another."""
        scores, groups = self.scores.copy(), self.groups.copy()
        scores[rows] = other.scores[chosen]
        groups[rows] = other.groups[chosen] + len(self.precisions)
        return Likelihood(scores, np.concatenate([self.precisions, other.precisions]), groups)


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """The position of the first of each distinct row, and which of those each row equals."""
    packed = np.ascontiguousarray(rows)
    keys = packed.view(np.dtype((np.void, packed.shape[1] * packed.itemsize))).ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first, inverse


def _cross_products(design: Array, missing: Array) -> Array:
    """D'D over the measured features of each pattern, at the cost of the fewer of the two sorts."""
    whole = design.T @ design
    few_absent = np.count_nonzero(missing, axis=1) * 2 < missing.shape[1]
    products = np.empty((len(missing), *whole.shape))
    for product, fewer in zip(products, missing == few_absent[:, None], strict=True):
        part = design.compress(fewer, axis=0)
        np.dot(part.T, part, out=product)
    np.subtract(whole, products, out=products, where=few_absent[:, None, None])
    return products
