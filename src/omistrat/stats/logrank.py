"""The log-rank test of k groups."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from omistrat.linalg import Array
from omistrat.parallel import random_stream
from omistrat.stats.risk_sets import RiskSets
from omistrat.stats.sequential import PermutationTest, sequential_test

_FEWEST_PATIENTS = 10
_FEWEST_EXPECTED_DEATHS = 5
_EXCEEDANCES = 100
_BLOCK_LABELS = 200_000


@dataclass(frozen=True)
class LogRank:
    """The test, and each group's counts in the groups' sorted order.

    `permutation` is set where the p-value comes from permuting the groups.
    """

    statistic: float
    df: int
    groups: Array
    patients: Array
    observed: Array
    expected: Array
    covariance: Array
    permutation: PermutationTest | None = None

    @property
    def p_chi_squared(self) -> float:
        """The large-sample p-value, which R's ``survdiff`` gives."""
        return chi_squared_p(self.statistic, self.df)

    @property
    def p_value(self) -> float:
        """The p-value to quote."""
        return self.permutation.p_value if self.permutation else self.p_chi_squared

    @property
    def small(self) -> bool:
        """Whether a group has too few patients or expected deaths for the chi-squared p-value."""
        few_patients = self.patients.min() < _FEWEST_PATIENTS
        return bool(few_patients or self.expected.min() < _FEWEST_EXPECTED_DEATHS)


def logrank(
    time: Array, event: Array, groups: Array, *, permutations: int = 9999, seed: int = 0
) -> LogRank:
    """Test that all groups have the same survival: u'C⁺u ~ χ²(k − 1).

    u is observed less expected deaths and C its hypergeometric covariance. Where a group has
    under 10 patients or under 5 expected deaths, the chi-squared p-value is too small, and up to
    `permutations` of the groups give the p-value instead; 0 never permutes.

    Parameters
    ----------
    time, event, groups
        Each patient's follow-up, whether it ended in the event, and their group.
    permutations, seed
        For small groups.

    References
    ----------
    Peto and Peto, J. R. Stat. Soc. A 135, 185-207 (1972).

    Examples
    --------
    >>> time = np.arange(1, 41)
    >>> logrank(time, np.ones(40), time > 20).p_value < 1e-6
    True
    """
    risk = RiskSets(time, event, groups)
    names, codes, patients = np.unique(groups, return_inverse=True, return_counts=True)
    observed, expected, covariance = _moments(risk, codes[None], len(names))
    statistics, ranks = _quadratic_forms(observed - expected, covariance)
    statistic, df = float(statistics[0]), int(ranks[0])
    test = LogRank(statistic, df, names, patients, observed[0], expected[0], covariance[0])
    if not (permutations and df and test.small):
        return test
    rng = random_stream(seed)
    # Ordered by outcome, so that the draws do not depend on the order of the patients.
    order = np.lexsort([codes, risk.event, risk.time])
    risk, codes = RiskSets(risk.time[order], risk.event[order]), codes[order]

    def draw(numbers: range) -> Array:
        shuffled = rng.permuted(np.tile(codes, (len(numbers), 1)), axis=1)
        observed, expected, covariance = _moments(risk, shuffled, len(names))
        return _quadratic_forms(observed - expected, covariance)[0]

    at_once = min(1 + _BLOCK_LABELS // len(codes), 3 * _EXCEEDANCES)
    permuted = sequential_test(statistic, draw, permutations, enough=_EXCEEDANCES, at_once=at_once)
    return replace(test, permutation=permuted)


def chi_squared_p(statistic: float, df: int) -> float:
    """The upper tail of χ²(df); 1 where there is nothing to test."""
    return float(chdtrc(df, max(statistic, 0))) if df else 1.0


def chi_squared_z(statistic: Array | float, df: int) -> Array:
    """χ² statistics as normal deviates (Wilson-Hilferty), which compare across df."""
    if df < 1:
        return np.full(np.shape(statistic), -np.inf)
    variance = 2 / (9 * df)
    return np.asarray((np.cbrt(statistic / df) - 1 + variance) / np.sqrt(variance))


def _moments(risk: RiskSets, labellings: Array, k: int) -> tuple[Array, Array, Array]:
    """Observed and expected deaths of each group, and their covariance, for each labelling."""
    count, steps = len(labellings), len(risk.times) + 1
    cells = labellings + k * np.arange(count)[:, None]
    observed = np.bincount(cells[:, risk.event].ravel(), minlength=count * k).reshape(count, k)
    leaving = np.bincount((cells * steps + risk.reached).ravel(), minlength=count * k * steps)
    at_risk = np.cumsum(leaving.reshape(count, k, steps)[..., :0:-1], axis=2)[..., ::-1]
    shares = at_risk / risk.at_risk
    weights = risk.deaths * (risk.at_risk - risk.deaths) / np.maximum(risk.at_risk - 1, 1)
    covariance = -(shares * weights) @ shares.transpose(0, 2, 1)
    covariance[:, np.arange(k), np.arange(k)] += shares @ weights
    return observed, shares @ risk.deaths, covariance


def _quadratic_forms(differences: Array, covariances: Array) -> tuple[Array, Array]:
    """u'C⁺u and the rank of C, for each row."""
    values, vectors = np.linalg.eigh(covariances)
    kept = values > 1e-10 * np.maximum(values[:, -1:], 1)
    along = np.einsum("bg,bgh->bh", differences, vectors)
    return (along**2 / np.where(kept, values, np.inf)).sum(axis=1), kept.sum(axis=1)
