"""Does the order of risk that the subtypes had in training hold in a new cohort?"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from omistrat.cohort import Cohort, Survival
from omistrat.errors import InputError
from omistrat.findings import Findings
from omistrat.stats.concordance import concordance
from omistrat.stats.logrank import LogRank, logrank
from omistrat.subtypes import Subtype, ordered_subtypes

_FEWEST_EVENTS = 10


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
) -> Findings:
    """The one-sided log-rank test for trend, with the training risks as scores.

    Returns
    -------
    ``summary.replication`` (concordance, p_value, replicates) and the table ``replication``
    (subtype, patients, events, relative_risk, training_relative_risk).
    """
    survival = survival[survival.index.isin(subtypes.index)]
    risks = subtypes[survival.index].map(training_risks)
    if risks.nunique() < 2 or survival["event"].sum() < _FEWEST_EVENTS:
        note = "There are too few events, or subtypes, to test the training order of risk."
        return Findings(notes={"predict": [note]})
    test = _logrank(survival, subtypes)
    scores = np.array([training_risks[subtype] for subtype in test.groups])
    spread = np.sqrt(max(scores @ test.covariance @ scores, 1e-12))
    p_value = float(ndtr(-scores @ (test.observed - test.expected) / spread))
    time, event = survival["time"].to_numpy(), survival["event"].to_numpy()
    summary = {
        "concordance": concordance(time, event, risks.to_numpy(float)).value,
        "p_value": p_value,
        "replicates": p_value < 0.05,
    }
    table = _table(test).assign(training_relative_risk=scores)
    return Findings({"replication": summary}, {"replication": table})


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
