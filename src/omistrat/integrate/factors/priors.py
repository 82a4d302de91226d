"""Three sparse priors on a view's loadings, each updated for all features at once."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
from scipy.special import betaln, digamma, gammaln

from omistrat.integrate.factors.moments import Loadings, times
from omistrat.linalg import Array

_FLAT_GAMMA = 1e-14
_LASSO_SWEEPS = 2


@dataclass(frozen=True)
class Regression:
    """Feature j gains τ_j (w'c_j − ½ w'G_j w) from loadings w.

    Attributes
    ----------
    grams, products, precision
        G (one for all features, or one each), c and τ.
    score_moments
        The mean of E[zz'] over the view's `n_patients`, weighted by their share of its features.
    penalty_units
        Each feature's standard deviation times its number of measurements.
    """

    grams: Array
    products: Array
    precision: Array
    score_moments: Array
    n_patients: float
    penalty_units: Array

    def left_for(self, factor: int, loadings: Array) -> Array:
        """Each feature's product with one factor, after the other factors have had their part."""
        own = self.grams[factor, factor] * loadings[factor]
        return np.asarray(self.products[factor] - times(self.grams[factor], loadings) + own)


class Prior(Protocol):
    """A prior whose bound does not change when the factors are rescaled.

    Attributes
    ----------
    noise
        Both the shape and the rate of the gamma prior on each feature's precision.
    rotates
        Whether any linear map of the factors leaves it unchanged, not only scaling.
    """

    noise: ClassVar[float]
    rotates: ClassVar[bool]

    def update(self, regression: Regression, earlier: Loadings) -> Loadings:
        """Loadings that are at least as good as the `earlier` ones."""


@dataclass(frozen=True)
class Lasso:
    """The penalty n λ τ_j sd(x_j) Σ_l sd(z_l) |w_jl|, as in a lasso on standardised variables.

    A loading is zero where the factor's correlation with the feature's residual is under λ.
    """

    penalty: float
    noise: ClassVar[float] = 1e-3
    rotates: ClassVar[bool] = False

    def update(self, regression: Regression, earlier: Loadings) -> Loadings:
        deviations = np.sqrt(np.diag(regression.score_moments))
        limits = self.penalty * regression.penalty_units
        mean = earlier.mean.copy()
        for factor in list(range(len(mean))) * _LASSO_SWEEPS:
            left, limit = regression.left_for(factor, mean), limits * deviations[factor]
            shrunk = left - np.minimum(np.maximum(left, -limit), limit)
            mean[factor] = shrunk / regression.grams[factor, factor]
        sizes = np.abs(mean) * limits
        pull = np.diag(sizes @ regression.precision / (deviations * regression.n_patients))
        return Loadings(mean, np.zeros_like(mean), mean != 0, 0, 2 * deviations @ sizes, pull)


@dataclass(frozen=True)
class FeatureSpikeSlab:
    """With probability `inclusion`, a feature loads on the standardised factors as N(0, I).

    With Λ = S + τG, where S is the factors' second moment, and b = τc, the posterior log odds are
    logit(`inclusion`) + ½ log|S| − ½ log|Λ| + ½ b'Λ⁻¹b, and the slab is N(Λ⁻¹b, Λ⁻¹).
    """

    inclusion: float
    noise: ClassVar[float] = 1.0
    rotates: ClassVar[bool] = True

    def update(self, regression: Regression, earlier: Loadings) -> Loadings:
        moments, precision = regression.score_moments, regression.precision
        target = precision * regression.products
        if regression.grams.shape[2] == 1:
            # One decomposition serves every feature: V'SV = I and V'GV is diagonal.
            whiten = np.linalg.inv(np.linalg.cholesky(moments))
            values, vectors = np.linalg.eigh(whiten @ regression.grams[..., 0] @ whiten.T)
            axes, variances = whiten.T @ vectors, 1 / (1 + values[:, None] * precision)
            slab = axes @ (variances * (axes.T @ target))
            covariance = (axes[:, None] * axes) @ variances
            log_volume = np.log(variances).sum(axis=0)
        else:
            systems = moments + (regression.grams * precision).transpose(2, 0, 1)
            covariance = np.linalg.inv(systems).transpose(1, 2, 0)
            slab = times(covariance, target)
            log_volume = np.linalg.slogdet(moments)[1] - np.linalg.slogdet(systems)[1]
        prior_odds = np.log(self.inclusion / (1 - self.inclusion))
        odds = prior_odds + (log_volume + (slab * target).sum(axis=0)) / 2
        included = _sigmoid(odds)

        mean = included * slab
        spread = included * covariance + ((1 - included) * slab)[:, None] * mean
        total = mean @ mean.T + spread.sum(axis=2)
        slabs = (included @ (log_volume + len(mean)) - np.vdot(moments, total)) / 2
        choices = prior_odds * included.sum() + len(included) * np.log1p(-self.inclusion)
        pull = (total - included.sum() * np.linalg.inv(moments)) / regression.n_patients
        bound = float(slabs + choices + _entropy(included, odds))
        return Loadings(mean, spread, included, bound, 0, pull)


@dataclass(frozen=True)
class RelevanceSpikeSlab:
    """Loading jl is N(0, 1/α_l) with probability θ_l, and otherwise zero.

    α has a flat gamma prior and θ a uniform one. Their posteriors follow from the loadings', so
    they are solved for exactly before each sweep, and integrated out of the bound.
    """

    noise: ClassVar[float] = 1e-3
    rotates: ClassVar[bool] = False

    def update(self, regression: Regression, earlier: Loadings) -> Loadings:
        n_features = earlier.mean.shape[1]
        counts = earlier.inclusion.sum(axis=1)
        relevance = _relevance(counts, earlier.mean, earlier.spread)[:, None]
        prior_odds = digamma(1 + counts) - digamma(1 + n_features - counts)
        variances = 1 / (np.einsum("llp->lp", regression.grams) * regression.precision + relevance)
        log_variances = np.log(variances)
        odds = prior_odds[:, None] + (np.log(relevance) + log_variances) / 2
        mean, slab, included = earlier.mean.copy(), *np.empty((2, *variances.shape))
        for factor in range(len(mean)):
            target = regression.precision * regression.left_for(factor, mean)
            slab[factor] = target * variances[factor]
            odds[factor] += target * slab[factor] / 2
            included[factor] = _sigmoid(odds[factor])
            mean[factor] = included[factor] * slab[factor]

        spread = included * variances + mean * (slab - mean)
        counts = included.sum(axis=1)
        log_relevance = np.log(_relevance(counts, mean, spread))
        shape = _FLAT_GAMMA + n_features / 2
        gamma_terms = gammaln(shape) - gammaln(_FLAT_GAMMA) + shape * (1 - np.log(shape))
        each = (counts / 2 + _FLAT_GAMMA) * log_relevance + gamma_terms
        each += betaln(1 + counts, 1 + n_features - counts)
        bound = each.sum() + np.vdot(included, log_variances) / 2 + _entropy(included, odds)
        return Loadings(mean, spread, included, float(bound))


def _relevance(counts: Array, mean: Array, spread: Array) -> Array:
    """E[α] of each factor."""
    squares = np.einsum("lp,lp->l", mean, mean) + spread.sum(axis=1)
    return np.asarray((counts + 2 * _FLAT_GAMMA) / (squares + 2 * _FLAT_GAMMA))


def _sigmoid(log_odds: Array) -> Array:
    # Several times quicker than SciPy's. The log odds here are never low enough to overflow.
    return np.asarray(1 / (1 + np.exp(-np.minimum(log_odds, 50))))


def _entropy(probabilities: Array, log_odds: Array) -> float:
    return float(np.vdot(1 - probabilities, log_odds) - np.log(probabilities).sum())
