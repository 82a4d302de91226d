"""One Cox model for each of many features, all stepped together."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from omistrat.errors import InputError
from omistrat.linalg import Array
from omistrat.stats.cox import DIVERGING_STEP, MAX_STEPS, RELATIVE_GAIN, Coefficients
from omistrat.stats.design import varying_columns
from omistrat.stats.risk_sets import RiskSets

# Small enough for a block's working arrays to stay in the processor's cache.
_BLOCK_VALUES = 50_000
_FEWEST_COLUMNS = 16


@dataclass(frozen=True)
class UnivariateCox(Coefficients):
    """A model for each feature, with the χ²(1) statistics of its two other tests."""

    score: Array
    likelihood_ratio: Array

    @property
    def score_p(self) -> Array:
        """p-values of the score test."""
        return np.asarray(chdtrc(1, self.score))

    @property
    def likelihood_ratio_p(self) -> Array:
        """p-values of the likelihood-ratio test."""
        return np.asarray(chdtrc(1, self.likelihood_ratio))


def univariate_cox(time: Array, event: Array, features: Array) -> UnivariateCox:
    """Fit each column of patients × features alone, with Efron ties, as R's ``coxph`` does.

    A feature with missing values is fitted on the patients who have it.

    Parameters
    ----------
    time, event
        Each patient's follow-up, and whether it ended in the event.
    features
        Patients × features.

    References
    ----------
    Cox, J. R. Stat. Soc. B 34, 187-220 (1972).
    Efron, J. Am. Stat. Assoc. 72, 557-565 (1977).

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> features = rng.standard_normal((100, 2))
    >>> time = rng.exponential(np.exp(-features[:, 0]))
    >>> (univariate_cox(time, np.ones(100, dtype=bool), features).score_p < 0.001).tolist()
    [True, False]
    """
    features = np.asarray(features, dtype=float)
    if features.ndim != 2:
        raise InputError(f"Features are a matrix of patients × features, not {features.shape}.")
    risk = RiskSets(time, event, features)
    results = np.zeros((5, features.shape[1]))
    results[:2] = np.nan
    missing = ~np.isfinite(features)
    gappy = missing.any(axis=0)
    _fit_columns(risk, features, np.flatnonzero(~gappy), results)
    patterns, pattern_of = np.unique(missing[:, gappy].T, axis=0, return_inverse=True)
    for number, absent in enumerate(patterns):
        if (risk.event & ~absent).any():
            columns = np.flatnonzero(gappy)[pattern_of.ravel() == number]
            part = results[:, columns]
            present = RiskSets(risk.time[~absent], risk.event[~absent])
            _fit_columns(present, features[np.ix_(~absent, columns)], np.arange(len(columns)), part)
            results[:, columns] = part
    beta, se, diverged, score, ratio = results
    return UnivariateCox(beta, se, diverged > 0, score, ratio)


def _fit_columns(risk: RiskSets, features: Array, columns: Array, results: Array) -> None:
    rows = np.flatnonzero(risk.reached > 0)
    if not len(rows):
        return
    risk = RiskSets(risk.time[rows], risk.event[rows])
    width = max(_FEWEST_COLUMNS, _BLOCK_VALUES // len(rows))
    for start in range(0, len(columns), width):
        block = columns[start : start + width]
        x = np.take(features, block, axis=1)[rows]
        varying = varying_columns(x)
        x = x if varying.all() else np.ascontiguousarray(x[:, varying])
        x -= x.mean(axis=0)
        scale = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
        x /= scale
        fitted = _newton(risk, x)
        fitted[:2] /= scale
        results[:, block[varying]] = fitted


def _newton(risk: RiskSets, x: Array) -> Array:
    """Rows of β, its error, whether it diverged, and the score and likelihood-ratio statistics."""
    among_deaths = risk.event @ x
    beta = np.zeros(x.shape[1])
    null, score, information = _derivatives(risk, x, among_deaths, beta)
    best, step, score_test = null.copy(), score / information, score**2 / information
    active = np.arange(len(beta))
    for _ in range(MAX_STEPS):
        trial = beta[active] + step[active]
        value, score, curvature = _derivatives(risk, x, among_deaths[active], trial)
        settled = np.abs(value - best[active]) <= RELATIVE_GAIN * np.maximum(-best[active], 1)
        taken = ((value > best[active]) | settled) & np.isfinite(value + curvature)
        moved = active[taken]
        beta[moved], best[moved], information[moved] = trial[taken], value[taken], curvature[taken]
        step[active] = np.where(taken, score / curvature, step[active] / 2)
        if settled.all():
            break
        if settled.any():
            active, x = active[~settled], np.compress(~settled, x, axis=1)
    diverged = np.abs(step) > DIVERGING_STEP
    return np.array([beta, information**-0.5, diverged, score_test, 2 * np.maximum(best - null, 0)])


def _derivatives(
    risk: RiskSets, x: Array, among_deaths: Array, beta: Array
) -> tuple[Array, Array, Array]:
    with np.errstate(all="ignore"):
        weighted = x * beta
        np.exp(weighted, out=weighted)
        totals = risk.efron_sums(weighted)
        weighted *= x
        means = risk.efron_sums(weighted) / totals
        weighted *= x
        information = (risk.efron_sums(weighted) / totals - means**2).sum(axis=0)
        value = beta * among_deaths - np.log(totals).sum(axis=0)
        return value, among_deaths - means.sum(axis=0), np.maximum(information, 1e-13)
