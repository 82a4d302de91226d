"""Does the order of risk that the subtypes had in training hold in new cohorts?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypedDict

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from omistrat.cohort import Cohort, Survival
from omistrat.errors import InputError
from omistrat.findings import Findings
from omistrat.limits import ALPHA
from omistrat.stats.concordance import concordance
from omistrat.stats.cox import fit_cox
from omistrat.stats.logrank import LogRank, logrank
from omistrat.subtypes import Subtype, ordered_subtypes

FEWEST_EVENTS = 10
_Z = float(ndtri(0.975))


class HazardRatio(TypedDict):
    """Of the subtype of highest risk in training against that of lowest, with 95% limits."""

    hazard_ratio: float
    lower: float
    upper: float
    p_value: float
    replicates: bool


class Replication(HazardRatio):
    """In one cohort. The p-value is one-sided."""

    concordance: float
    events: int


class PooledReplication(HazardRatio):
    """Over several cohorts. `i_squared` is the share of their differences beyond chance."""

    cohorts: int
    i_squared: float


class ReplicationSummary(TypedDict, total=False):
    """The keys that `assess_replication` and `pool_replications` give."""

    replication: Replication
    pooled_replication: PooledReplication


def readable_survival(cohort: Cohort) -> tuple[Survival | None, str | None]:
    """The cohort's survival, or why it cannot be read. Assigning patients never needs it."""
    try:
        return cohort.survival, None
    except InputError as fault:
        return None, str(fault)


def relative_risks(survival: pd.DataFrame, subtypes: pd.Series) -> pd.DataFrame:
    """Each subtype's patients, events, and observed over expected events."""
    return _table(_logrank(survival, subtypes))


def assess_replication(
    survival: pd.DataFrame, subtypes: pd.Series, training_risks: Mapping[Subtype, float]
) -> Findings[ReplicationSummary]:
    """The one-sided log-rank test for trend, with the training risks as scores.

    The hazard ratio is that of a Cox model of the same scores, from their lowest to their highest.

    Returns
    -------
    ``summary.replication`` and the table ``replication`` (subtype, patients, events,
    relative_risk, training_relative_risk). Nothing, if there are too few events or subtypes.
    """
    survival = survival[survival.index.isin(subtypes.index)]
    risks = subtypes[survival.index].map(training_risks).to_numpy(float)
    if len(set(risks)) < 2 or survival["event"].sum() < FEWEST_EVENTS:
        return Findings()
    test = _logrank(survival, subtypes)
    scores = np.array([training_risks[subtype] for subtype in test.groups])
    spread = np.sqrt(max(scores @ test.covariance @ scores, 1e-12))
    p_value = float(ndtr(-scores @ (test.observed - test.expected) / spread))
    time, event = survival["time"].to_numpy(), survival["event"].to_numpy()
    span = max(training_risks.values()) - min(training_risks.values())
    ratio, lower, upper = np.ravel(fit_cox(time, event, risks / span).hazard_ratios()).tolist()
    summary: Replication = {
        "concordance": concordance(time, event, risks).value,
        "events": int(event.sum()),
        "hazard_ratio": ratio,
        "lower": lower,
        "upper": upper,
        "p_value": p_value,
        "replicates": p_value < ALPHA,
    }
    table = _table(test).assign(training_relative_risk=scores)
    return Findings({"replication": summary}, {"replication": table})


def pool_replications(replications: list[Replication]) -> PooledReplication | None:
    """The random-effects mean of the hazard ratios; None unless two cohorts have one.

    References
    ----------
    DerSimonian and Laird, Control. Clin. Trials 7, 177-188 (1986).
    """
    logs = np.log([[r["hazard_ratio"], r["upper"]] for r in replications]).reshape(-1, 2)
    effects, uppers = logs[np.isfinite(logs).all(axis=1)].T
    if len(effects) < 2:
        return None
    variances = ((uppers - effects) / _Z) ** 2
    weights = 1 / variances
    q = float(weights @ (effects - np.average(effects, weights=weights)) ** 2)
    excess = max(q - (len(effects) - 1), 0)
    between = excess / (weights.sum() - weights @ weights / weights.sum())
    weights = 1 / (variances + between)
    mean, error = np.average(effects, weights=weights), weights.sum() ** -0.5
    p_value = float(ndtr(-mean / error))
    return {
        "cohorts": len(effects),
        "hazard_ratio": float(np.exp(mean)),
        "lower": float(np.exp(mean - _Z * error)),
        "upper": float(np.exp(mean + _Z * error)),
        "i_squared": excess / q if excess else 0.0,
        "p_value": p_value,
        "replicates": p_value < ALPHA,
    }


def _logrank(survival: pd.DataFrame, subtypes: pd.Series) -> LogRank:
    time, event = survival["time"].to_numpy(), survival["event"].to_numpy()
    own = subtypes[survival.index]
    names = pd.Index(ordered_subtypes(own))
    test = logrank(time, event, names.get_indexer(pd.Index(own)), permutations=0)
    return replace(test, groups=names[test.groups].to_numpy())


def _table(test: LogRank) -> pd.DataFrame:
    expected = test.expected > 0
    return pd.DataFrame(
        {
            "subtype": test.groups,
            "patients": test.patients,
            "events": test.observed.astype(int),
            "relative_risk": np.where(expected, test.observed, 1)
            / np.where(expected, test.expected, 1),
        }
    )
