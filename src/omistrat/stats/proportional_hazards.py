"""Is a hazard ratio the same early and late? R's ``cox.zph``.

References
----------
Grambsch and Therneau, Biometrika 81, 515-526 (1994).
"""

from dataclasses import dataclass

import numpy as np

from omistrat.linalg import Array
from omistrat.stats.cox import CoxFit
from omistrat.stats.logrank import chi_squared_p
from omistrat.stats.risk_sets import RiskSets


@dataclass(frozen=True)
class ScoreTest:
    """A χ² statistic, on no degrees of freedom if there was nothing to test."""

    statistic: float
    df: int

    @property
    def p_value(self) -> float:
        """The large-sample p-value."""
        return chi_squared_p(self.statistic, self.df)


def proportional_hazards(
    time: Array, event: Array, terms: Array, fit: CoxFit, tested: Array | None = None
) -> ScoreTest:
    """The score test of adding x·g(t) to a fitted Cox model, for each x among the `tested` terms.

    g(t) is one less the Kaplan-Meier estimate just before t. `tested` is a mask, and by default
    all terms. Those that could not be estimated are left out.
    """
    used = np.isfinite(fit.beta) & ~fit.diverged
    own = np.flatnonzero((used if tested is None else tested)[used])
    if not len(own):
        return ScoreTest(0.0, 0)
    risk = RiskSets(time, event, terms)
    x = (terms[:, used] - terms[:, used].mean(axis=0)) / terms[:, used].std(axis=0)
    log_hazard = fit.risk(terms)
    hazard = np.exp(log_hazard - log_hazard.max())
    sums = risk.efron_sums(np.column_stack([hazard, hazard[:, None] * x]))
    means = sums[:, 1:] / sums[:, :1]
    at_time = 1 - np.r_[1, np.cumprod(1 - risk.deaths / risk.at_risk)[:-1]]
    at_time -= np.average(at_time, weights=risk.deaths)
    g = np.repeat(at_time, risk.deaths)

    def information(weights: Array) -> Array:
        expected = hazard * risk.efron_spread(weights / sums[:, 0])
        return np.asarray((x.T * expected) @ x - (means.T * weights) @ means)

    score = (at_time[risk.reached[risk.event] - 1] @ x[risk.event] - g @ means)[own]
    plain, cross = information(np.ones(len(g))), information(g)[own]
    variance = information(g**2)[np.ix_(own, own)] - cross @ np.linalg.pinv(plain) @ cross.T
    values, vectors = np.linalg.eigh(variance)
    kept = values > 1e-9 * len(g)
    return ScoreTest(float(((score @ vectors[:, kept]) ** 2 / values[kept]).sum()), int(kept.sum()))
