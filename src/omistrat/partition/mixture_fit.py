"""EM and EM* for Gaussian mixtures, with all starts stepped together.

A Gaussian's log density is linear in 1, x and the products x_i x_j, whose weighted sums are its
sufficient statistics. So each E step and each M step of all starts is one matrix product.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from omistrat.limits import check_memory
from omistrat.linalg import Array, one_hot

Covariance = Literal["full", "tied", "diagonal", "spherical"]
COVARIANCES = get_args(Covariance)
# Keeps a covariance invertible without shrinkage, as a share of each variance.
_RIDGE = 1e-9
_MOST_RESTARTS = 4
_SETTLED_SHARE = 0.01
_PATIENCE = 10


@dataclass(frozen=True)
class Gaussians:
    """A family of mixtures, whose covariances are (scatter + ν Σ₀) / (size + ν).

    Σ₀ is diagonal and holds `variances`, and ν is `shrinkage`.
    """

    covariance: Covariance
    variances: Array
    shrinkage: float

    def expand(self, points: Array) -> Array:
        """The terms 1, x and the products that this form needs, as terms × patients."""
        x = points.T
        if self._has_correlations:
            rows, columns = self._pairs
            cure = "Keep fewer with `param={'n_components': 10}`, or take covariance=diagonal."
            check_memory(24 * len(rows) * len(points), f"A mixture in {len(x)} dimensions", cure)
            products = x[rows] * x[columns]
        else:
            products = x * x
        return np.vstack([np.ones(len(points)), x, products])

    def maximise(self, sums: Array) -> Array:
        """The M step: coefficients of each log π N(x) from sums of terms (starts × k × terms)."""
        width = len(self.variances)
        sizes = np.maximum(sums[..., :1], 1e-100)
        totals, products = sums[..., 1 : width + 1], sums[..., width + 1 :]
        means = totals / sizes
        prior = (self.shrinkage + _RIDGE * sizes) * self.variances
        if self._has_correlations:
            rows, columns = self._pairs
            scatter, weight = products - totals[..., rows] * means[..., columns], sizes
            if self.covariance == "tied":
                scatter, weight = scatter.sum(1, keepdims=True), sizes.sum(1, keepdims=True)
                prior = (self.shrinkage + _RIDGE * weight) * self.variances
            scatter[..., :width] += prior
            covariances = (scatter / (weight + self.shrinkage))[..., self._position_of_pair]
            roots = np.linalg.cholesky(covariances).diagonal(axis1=-2, axis2=-1)
            precisions = np.linalg.inv(covariances)
            # Rounding leaves the inverse of a nearly singular matrix far from symmetric.
            precisions = (precisions + precisions.swapaxes(-1, -2)) / 2
            linear = (precisions @ means[..., None])[..., 0]
            quadratic = -precisions[..., rows, columns]
            quadratic[..., :width] /= 2
        else:
            variances = (products - totals * means + prior) / (sizes + self.shrinkage)
            if self.covariance == "spherical":
                variances[:] = variances.mean(axis=-1, keepdims=True)
            roots, linear, quadratic = np.sqrt(variances), means / variances, -0.5 / variances
        coefficients = np.empty_like(sums)
        coefficients[..., :1] = np.log(sizes / sizes.sum(axis=1, keepdims=True))
        coefficients[..., 0] -= (np.log(roots) + (linear * means + np.log(2 * np.pi)) / 2).sum(-1)
        coefficients[..., 1 : width + 1] = linear
        coefficients[..., width + 1 :] = quadratic
        return coefficients

    def bic(self, points: Array, labels: Array) -> float:
        """−2 log L + parameters · log n, for the mixture that one M step makes of `labels`."""
        terms, members = self.expand(points), one_hot(labels)
        _, fit = expect(self.maximise((terms @ members).T[None].copy()), terms)
        return float(self._count_parameters(members.shape[1]) * np.log(len(points)) - 2 * fit.sum())

    def _count_parameters(self, k: int) -> int:
        width = len(self.variances)
        pairs = width * (width + 1) // 2
        spread = {"full": k * pairs, "tied": pairs, "diagonal": k * width, "spherical": k}
        return k - 1 + k * width + spread[self.covariance]

    @property
    def _has_correlations(self) -> bool:
        return self.covariance in ("full", "tied")

    @cached_property
    def _pairs(self) -> tuple[Array, Array]:
        """The two dimensions of each product, the squares first."""
        each = np.arange(len(self.variances))
        rows, columns = np.nonzero(each[:, None] < each)
        return np.concatenate([each, rows]), np.concatenate([each, columns])

    @cached_property
    def _position_of_pair(self) -> Array:
        rows, columns = self._pairs
        positions = np.empty((len(self.variances),) * 2, dtype=np.intp)
        positions[rows, columns] = positions[columns, rows] = np.arange(len(rows))
        return positions


@dataclass(frozen=True)
class MixtureFits:
    """Where each start ended. `shares` (starts × k × patients) is from a last, full E step.

    A start that was given up has a `log_likelihood` of −∞.
    """

    coefficients: Array
    shares: Array
    log_likelihood: Array
    iterations: Array
    converged: Array


def expect(coefficients: Array, terms: Array) -> tuple[Array, Array]:
    """The E step: each cluster's share of each patient, and each patient's log-likelihood."""
    n_starts, k, width = coefficients.shape
    shares = (coefficients.reshape(-1, width) @ terms).reshape(n_starts, k, -1)
    top = shares.max(axis=1, keepdims=True)
    shares -= top
    # The floor avoids subnormal numbers, which are very slow.
    np.exp(np.maximum(shares, -300, out=shares), out=shares)
    total = shares.sum(axis=1, keepdims=True)
    shares /= total
    return shares, (top + np.log(total))[:, 0]


def fit_mixtures(
    points: Array, family: Gaussians, shares: Array, *, star: bool, max_iter: int, tol: float
) -> MixtureFits:
    """Run EM, or EM* if `star`, from each start's `shares` (starts × k × patients).

    EM stops when the mean log-likelihood moves by under `tol`. EM* renews only the shares of the
    more doubtful half of each cluster, and stops when that set changes by at most 1%. A start is
    given up once ten more steps like its last would not reach the leading start. With shrinkage
    the likelihood can fall, so only starts that have settled set a lasting record.
    """
    terms = family.expand(points)
    n_starts, k, n_patients = shares.shape
    ended = np.empty((n_starts, k, len(terms)))
    iterations, restarts = np.full(n_starts, max_iter), np.zeros(n_starts, dtype=int)
    converged = np.zeros(n_starts, dtype=bool)
    running, before, record = np.arange(n_starts), np.full(n_starts, -np.inf), -np.inf
    shares, doubtful = shares.copy(), np.ones((n_starts, n_patients), dtype=bool)
    for iteration in range(1, max_iter + 1):
        sums = (shares.reshape(-1, n_patients) @ terms.T).reshape(len(running), k, -1)
        ended[running] = coefficients = family.maximise(sums)
        fresh, fit = expect(coefficients, terms)
        now = fit.sum(axis=1)
        gain, before = np.abs(now - before), now
        if star:
            np.copyto(shares, fresh, where=doubtful[:, None])
            was_doubtful, doubtful = doubtful, _doubtful_halves(shares)
            settled = (was_doubtful > doubtful).sum(axis=1) <= _SETTLED_SHARE * n_patients / 2
        else:
            shares, settled = fresh, gain < tol * n_patients
        ending = settled
        if n_starts > 1:
            ending = settled | (now + _PATIENCE * gain < max(record, now.max()))
        if sums[..., 0].min() < 1:
            emptied = (sums[..., 0].min(axis=1) < 1) & (restarts[running] < _MOST_RESTARTS)
            for start in np.flatnonzero(emptied):
                _restart(shares[start], points, fit[start])
            restarts[running] += emptied
            ending, doubtful[emptied] = ending & ~emptied, True
        if ending.any():
            iterations[running[ending]], converged[running[ending]] = iteration, settled[ending]
            record = now.max(where=ending & settled, initial=record)
            if ending.all():
                break
            running, shares, before, doubtful = (
                each[~ending] for each in (running, shares, before, doubtful)
            )
    shares, fit = expect(ended, terms)
    finished = converged | (iterations == max_iter)
    likelihoods = np.where(finished, fit.sum(axis=1), -np.inf)
    return MixtureFits(ended, shares, likelihoods, iterations, converged)


def _doubtful_halves(shares: Array) -> Array:
    """The half of each cluster whose best share leads the second best by the least."""
    n_starts, k, _ = shares.shape
    best = shares.max(axis=1)
    is_best = shares == best[:, None]
    second = np.where(is_best, 1e-130, shares).max(axis=1)
    labels = (is_best * np.arange(n_starts * k).reshape(n_starts, k, 1)).max(axis=1)
    # Leads lie between 0 and 300, so one sort orders by cluster and then by lead.
    keys = 512 * labels + np.log(best / second)
    sizes = np.bincount(labels.ravel(), minlength=n_starts * k)
    middles = np.sort(keys, axis=1).ravel()[sizes.cumsum() - sizes // 2 - 1]
    return np.asarray(keys <= middles[labels])


def _restart(shares: Array, points: Array, fit: Array) -> None:
    """Give the emptiest cluster the worst-fitted patient and their neighbours."""
    k = len(shares)
    distances = ((points - points[fit.argmin()]) ** 2).sum(axis=1)
    taken = np.argsort(distances, kind="stable")[: max(2, len(points) // (2 * k))]
    shares[:, taken] = one_hot(shares.sum(axis=1).argmin(keepdims=True), k).T
