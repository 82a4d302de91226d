"""Held-out risk scores as risk groups, their survival, and their calibration."""

import numpy as np
import pandas as pd

from omistrat.classify.survival_targets import SurvivalTarget
from omistrat.linalg import Array
from omistrat.stats.kaplan_meier import kaplan_meier

RISK_GROUPS = ("low", "intermediate", "high")
_PER_CALIBRATION_BIN, _MOST_BINS = 40, 10


def risk_tables(
    target: SurvivalTarget, scores: Array, folds: Array, patients: pd.Index
) -> dict[str, pd.DataFrame]:
    """``risk_scores``, ``risk_groups`` and ``risk_calibration`` of one model.

    A patient's percentile is their rank among those held out with them, averaged over the repeats,
    and the groups are its thirds. No outcome of a patient helps to score them or to place a cut.
    """
    usable = target.usable
    time, event, risks = target.time[usable], target.event[usable], scores[:, usable, 1]
    ranks = []
    for risk, fold in zip(risks, folds[:, usable], strict=True):
        within = pd.Series(risk).groupby(fold)
        ranks.append((within.rank() - 0.5) / within.transform("size"))
    percentile, predicted = np.mean(ranks, axis=0), risks.mean(axis=0)
    groups = np.array(RISK_GROUPS)[_bins(percentile, len(RISK_GROUPS))]
    each = {
        "patient": patients[usable],
        "time": time,
        "event": event,
        "probability": predicted.round(4),
        "percentile": (100 * percentile).round(1),
        "risk_group": groups,
    }
    curves = [
        pd.DataFrame({"risk_group": group, **vars(kaplan_meier(time[own], event[own]))})
        for group in RISK_GROUPS
        if (own := groups == group).any()
    ]
    bins = _bins(predicted, int(np.clip(len(time) // _PER_CALIBRATION_BIN, 2, _MOST_BINS)))
    rows = []
    for own in (bins == number for number in np.unique(bins)):
        free, lower, upper = kaplan_meier(time[own], event[own]).at(np.array([target.horizon]))
        rows.append((own.sum(), predicted[own].mean(), 1 - free[0], 1 - upper[0], 1 - lower[0]))
    columns = ["patients", "predicted", "observed", "lower", "upper"]
    return {
        "risk_scores": pd.DataFrame(each),
        "risk_groups": pd.concat(curves, ignore_index=True),
        "risk_calibration": pd.DataFrame(rows, columns=columns),
    }


def _bins(values: Array, count: int) -> Array:
    """Bins of about equal size. Equal values share the bin of their middle."""
    ordered = np.sort(values.round(9))
    first, after = (np.searchsorted(ordered, values.round(9), side) for side in ("left", "right"))
    return (first + after) * count // (2 * len(values))
