"""Selecting features by their association with survival."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from omistrat.cohort import Cohort
from omistrat.errors import InputError
from omistrat.linalg import Array
from omistrat.prepare.views import View
from omistrat.stats.cox_screen import univariate_cox
from omistrat.stats.design import varying_columns
from omistrat.stats.risk_sets import RiskSets

CoxTest = Literal["score", "wald"]
FEWEST_FEATURES = 2


def survival_table(cohort: Cohort) -> pd.DataFrame:
    """The `time` and `event` of each of the cohort's patients; NaN for no follow-up."""
    if cohort.survival is None:
        raise InputError(
            "Selecting by the outcome needs survival, and the clinical table shows none. "
            "Name its columns with `time=` and `event=`, or choose another `select=`."
        )
    table = cohort.survival.table
    if not table["event"].any():
        raise InputError(
            f"Selecting by the outcome needs deaths, and {cohort.survival.columns[-1]!r} shows "
            "none. Check `event=` and `event_value=`, or choose another `select=`."
        )
    return table[["time", "event"]].astype(float).reindex(cohort.patients)


class CoxScreen:
    """Tests each feature of a view against survival, as observed or under many permutations.

    The score test is z = x'm / √(var(x) Σm²), with m the centred martingale residuals of the null
    model, so all features and permutations take one product. The Wald test fits a Cox model with
    Efron ties to each feature.

    Parameters
    ----------
    survival
        From `survival_table`, for the patients that the view's rows refer to.
    """

    def __init__(self, view: View, survival: pd.DataFrame, test: CoxTest, alpha: float) -> None:
        followed = survival["time"].notna().to_numpy()
        self._risk = RiskSets(*survival[followed].to_numpy().T)
        usable = followed[view.rows]
        self._own_outcomes = (np.cumsum(followed) - 1)[view.rows[usable]]
        self._values = view.values if usable.all() else view.values[usable]
        self._test, self._bar = test, -ndtri(alpha / 2)
        self._spread = np.full(view.values.shape[1], np.inf)
        if usable.sum() > 2:
            varying = varying_columns(self._values)
            self._spread[varying] = self._values.std(axis=0, ddof=1)[varying]

    def select(self, orders: Array | None = None) -> tuple[Array, Array]:
        """Which features to keep under each order, and how many of them passed the test.

        In a row of `orders`, the i-th followed patient takes the outcome of the one named there.
        If under two features pass, the two strongest are kept, so that no patient loses a view.
        """
        sources = self._own_outcomes[None] if orders is None else orders[:, self._own_outcomes]
        strength = np.abs(self._z(sources))
        kept = strength > self._bar
        passed = kept.sum(axis=1)
        for row in np.flatnonzero(passed < FEWEST_FEATURES):
            kept[row, np.argsort(-strength[row], kind="stable")[:FEWEST_FEATURES]] = True
        return kept, passed

    def _z(self, sources: Array) -> Array:
        if np.isinf(self._spread).all():
            return np.zeros((len(sources), len(self._spread)))
        if self._test == "wald":
            time, event = self._risk.time, self._risk.event
            fits = (univariate_cox(time[row], event[row], self._values) for row in sources)
            return np.nan_to_num([fit.beta / fit.se for fit in fits])
        residuals = self._risk.residuals[sources]
        residuals -= residuals.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(residuals, axis=1, keepdims=True)
        return np.asarray(
            residuals / np.where(lengths > 1e-9, lengths, np.inf) @ self._values / self._spread
        )
