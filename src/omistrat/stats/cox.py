"""Cox's proportional-hazards model with Efron's rule for ties."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from omistrat.errors import InputError
from omistrat.linalg import Array
from omistrat.stats.design import independent_columns
from omistrat.stats.logrank import chi_squared_p
from omistrat.stats.risk_sets import RiskSets

MAX_STEPS = 30
RELATIVE_GAIN = 1e-9
# In standard deviations of the term. At a true maximum the next step is far smaller than this.
DIVERGING_STEP = 1e-3


@dataclass(frozen=True)
class Coefficients:
    """Log hazard ratios. A term that is constant, or follows from earlier ones, is NaN.

    `diverged` marks a term whose likelihood rises without end, such as a group with no deaths.
    Its coefficient, error and Wald p-value only show where the fit stopped.
    """

    beta: Array
    se: Array
    diverged: Array

    @property
    def wald_p(self) -> Array:
        """Two-sided p-values of β / se."""
        return np.asarray(2 * ndtr(-np.abs(self.beta / self.se)))

    def hazard_ratios(self) -> tuple[Array, Array, Array]:
        """exp(β) and its 95% limits; NaN where the fit diverged."""
        beta, margin = np.where(self.diverged, np.nan, self.beta), ndtri(0.975) * self.se
        with np.errstate(over="ignore"):
            return np.exp(beta), np.exp(beta - margin), np.exp(beta + margin)


@dataclass(frozen=True)
class CoxFit(Coefficients):
    """One model of several terms."""

    log_likelihood: float
    null_log_likelihood: float

    @property
    def df(self) -> int:
        """The number of terms that could be estimated."""
        return int(np.isfinite(self.beta).sum())

    def risk(self, terms: Array) -> Array:
        """The log hazard of each row, up to a constant. Equal rows get exactly equal values."""
        return np.asarray((terms * np.nan_to_num(self.beta)).sum(axis=1))


@dataclass(frozen=True)
class LikelihoodRatio:
    """Twice the gain in log-likelihood of `full` over `null`, which is χ²(df) if there is none."""

    null: CoxFit
    full: CoxFit

    @property
    def statistic(self) -> float:
        """The χ² statistic."""
        return max(0.0, 2 * (self.full.log_likelihood - self.null.log_likelihood))

    @property
    def df(self) -> int:
        """The number of terms added."""
        return self.full.df - self.null.df

    @property
    def p_value(self) -> float:
        """The large-sample p-value."""
        return chi_squared_p(self.statistic, self.df)


def likelihood_ratio(time: Array, event: Array, terms: Array, covariates: Array) -> LikelihoodRatio:
    """Test `terms` over `covariates`, of which there may be none. They come first in `full`.

    Parameters
    ----------
    time, event
        Each patient's follow-up, and whether it ended in the event.
    terms, covariates
        Patients × columns.

    References
    ----------
    Cox, J. R. Stat. Soc. B 34, 187-220 (1972).

    Examples
    --------
    >>> group, age = np.arange(40) % 2, np.arange(40) % 7
    >>> likelihood_ratio(np.arange(40) + 9 * group, np.ones(40), group, age).df
    1
    """
    both = np.column_stack([covariates, terms])
    return LikelihoodRatio(fit_cox(time, event, covariates), fit_cox(time, event, both))


def fit_cox(time: Array, event: Array, terms: Array) -> CoxFit:
    """Maximise the partial likelihood of patients × terms by Newton's method with step halving.

    Parameters
    ----------
    time, event
        Each patient's follow-up, and whether it ended in the event.
    terms
        Patients × columns, or one column.

    References
    ----------
    Cox, J. R. Stat. Soc. B 34, 187-220 (1972).
    Efron, J. Am. Stat. Assoc. 72, 557-565 (1977).

    Examples
    --------
    >>> treated = np.arange(40) % 2
    >>> bool(fit_cox(np.arange(40) + 9 * treated, np.ones(40), treated).beta[0] < 0)
    True
    """
    terms = np.asarray(terms, dtype=float)
    terms = terms[:, None] if terms.ndim == 1 else terms
    risk = RiskSets(time, event, terms)
    if not np.isfinite(terms).all():
        raise InputError("A Cox model takes no missing value. Leave those patients out.")
    # Those who leave before the first death carry no information.
    informative = terms[risk.reached > 0]
    used = independent_columns(informative)
    beta, se = np.full((2, terms.shape[1]), np.nan)
    diverged = np.zeros(terms.shape[1], dtype=bool)
    if not used.any():
        null = -float(np.log(risk.efron_sums(np.ones((len(terms), 1)))).sum())
        return CoxFit(beta, se, diverged, null, null)

    scale = informative[:, used].std(axis=0)
    x = (terms[:, used] - informative[:, used].mean(axis=0)) / scale
    found = np.zeros(x.shape[1])
    null, score, information = _derivatives(risk, x, found)
    best, covariance = null, _inverse(information)
    step = covariance @ score
    for _ in range(MAX_STEPS):
        value, score, information = _derivatives(risk, x, found + step)
        settled = abs(value - best) <= RELATIVE_GAIN * max(abs(best), 1)
        if (value > best or settled) and np.isfinite(information).all():
            found, best, covariance = found + step, value, _inverse(information)
            step = covariance @ score
            if settled:
                break
        else:
            step = step / 2
    beta[used], se[used] = found / scale, np.sqrt(np.diag(covariance)) / scale
    diverged[used] = np.abs(step) > DIVERGING_STEP
    return CoxFit(beta, se, diverged, best, null)


def _derivatives(risk: RiskSets, x: Array, beta: Array) -> tuple[float, Array, Array]:
    """The log-likelihood, its gradient and the information; not finite if a step overshoots."""
    log_hazard = x @ beta
    log_hazard -= log_hazard.max()
    hazard = np.exp(log_hazard)
    sums = risk.efron_sums(np.column_stack([hazard, hazard[:, None] * x]))
    with np.errstate(all="ignore"):
        means = sums[:, 1:] / sums[:, :1]
        expected = hazard * risk.efron_spread(1 / sums[:, 0])
        value = log_hazard[risk.event].sum() - np.log(sums[:, 0]).sum()
        return float(value), (risk.event - expected) @ x, (x.T * expected) @ x - means.T @ means


def _inverse(information: Array) -> Array:
    values, vectors = np.linalg.eigh(information)
    return np.asarray(vectors / np.maximum(values, 1e-13 * max(values[-1], 1)) @ vectors.T)
