"""limma's moderated t: each feature's variance is shrunk towards what all features share.

References
----------
Smyth, Stat. Appl. Genet. Mol. Biol. 3, article 3 (2004).
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, polygamma, stdtr, stdtrit

from omistrat.linalg import Array
from omistrat.stats.linear_models import LinearFit

_VARIANCE_FLOOR = 1e-5


@dataclass(frozen=True)
class ModeratedTest:
    """Contrasts × features, with 95% limits and degrees of freedom, and the estimated prior."""

    t: Array
    p_value: Array
    lower: Array
    upper: Array
    prior_variance: Array
    prior_df: float
    df: Array


def moderated_t(
    fit: LinearFit, *, trend: bool = False, moderate: bool = True, tails: Array | None = None
) -> ModeratedTest:
    """t = β / √(v·(d₀s₀² + d·s²)/(d₀ + d)), on d₀ + d degrees of freedom.

    With `trend`, the prior variance s₀² is a smooth function of the features' means. Without
    `moderate`, d₀ = 0, which is the ordinary t. Each contrast's `tails`, from `excess_tails`, are
    added to the inverse of its degrees of freedom.
    """
    prior, prior_df = _variance_prior(fit, trend) if moderate else (np.zeros(len(fit.df)), 0.0)
    if np.isinf(prior_df):
        variance = prior
    else:
        total = np.where(prior_df + fit.df > 0, prior_df + fit.df, np.nan)
        variance = (prior_df * prior + fit.df * np.nan_to_num(fit.variance)) / total
    error = np.sqrt(fit.unscaled * np.where(variance > 0, variance, np.nan))
    t = fit.estimates / error
    distinct, which = np.unique(np.minimum(prior_df + fit.df, fit.df.sum()), return_inverse=True)
    distinct = distinct / (1 + np.outer(np.zeros(len(t)) if tails is None else tails, distinct))
    df, margin = distinct[:, which], stdtrit(distinct, 0.975)[:, which] * error
    p_value = 2 * stdtr(df, -np.abs(t))
    return ModeratedTest(
        t, p_value, fit.estimates - margin, fit.estimates + margin, prior, prior_df, df
    )


def _variance_prior(fit: LinearFit, trend: bool) -> tuple[Array, float]:
    """s₀² and d₀, by the moments of log s², which follows a shifted log F distribution."""
    usable = fit.df > 0
    if usable.sum() < 2:
        return np.zeros(len(usable)), 0.0
    variance = fit.variance[usable]
    variance = np.maximum(variance, _VARIANCE_FLOOR * (np.median(variance) or 1))
    half_df, which = np.unique(fit.df[usable] / 2, return_inverse=True)
    logs = np.log(variance) + (np.log(half_df) - digamma(half_df))[which]
    basis = _natural_spline(fit.mean, usable) if trend else np.ones((len(usable), 1))
    coefficients, _, rank, _ = np.linalg.lstsq(basis[usable], logs)
    expected = basis @ coefficients
    scatter = ((logs - expected[usable]) ** 2).sum() / (len(logs) - rank)
    excess = scatter - polygamma(1, half_df)[which].mean()
    if excess <= 1e-12:
        return np.exp(expected) if rank > 1 else np.full(len(usable), variance.mean()), np.inf
    # 1/x < trigamma(x) < 1/x + 1/x² brackets the root.
    half = brentq(lambda x: polygamma(1, x) - excess, 0.5 / excess, 2 / excess + 2, rtol=1e-14)
    return np.exp(expected + digamma(half) - np.log(half)), 2 * half


def _natural_spline(x: Array, usable: Array) -> Array:
    """A basis of natural cubic splines with up to four knots, at quantiles of the usable x."""
    count = 1 + sum(usable.sum() >= least for least in (3, 6, 30))
    count = min(count, len(np.unique(x[usable])))
    knots = np.unique(np.quantile(x[usable], np.linspace(0, 1, count)))
    if len(knots) < 2:
        return np.ones((len(x), 1))
    x, knots = ((each - knots[0]) / (knots[-1] - knots[0]) for each in (x, knots))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, slopes[:, :-1] - slopes[:, -1:]])
