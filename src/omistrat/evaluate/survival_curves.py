"""What the subtypes' Kaplan-Meier curves show, with no model of their hazards."""

from itertools import combinations
from typing import TypedDict

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from omistrat.cohort.endpoints import DAYS_IN
from omistrat.evaluate.follow_up import FollowUp
from omistrat.limits import MIN_SUBTYPE_SIZE
from omistrat.linalg import Array
from omistrat.stats.kaplan_meier import Curve, kaplan_meier
from omistrat.subtypes import Subtype

DAYS_IN_YEAR = DAYS_IN["year"]
_YEARS = np.array([1, 3, 5])
_Z = float(ndtri(0.975))
_LAST_TENTH = 0.9


class Gap(TypedDict):
    """Survival at one time in a subtype that does clearly worse there than another."""

    time: float
    worse: Subtype
    better: Subtype
    worse_survival: float
    better_survival: float


class CurveSummary(TypedDict, total=False):
    """What the curves say of risk.

    A subtype has the highest or lowest risk by its restricted mean up to `horizon`, and only if
    its curve is never clearly on the other side of another's. `crossing` holds an early and a
    late gap between two curves that change places, or is empty.
    """

    horizon: float
    highest_risk: Subtype | None
    lowest_risk: Subtype | None
    crossing: list[Gap]


class SubtypeCurves:
    """A curve for each subtype, and the time up to which they can all be compared."""

    def __init__(self, labels: Array, follow_up: FollowUp, unit: str | None) -> None:
        time, event = follow_up.time, follow_up.event
        self.curves: dict[Subtype, Curve] = {
            each: kaplan_meier(time[labels == each], event[labels == each])
            for each in np.unique(labels).tolist()
        }
        self._in_days, self._deaths = unit == "days", time[event]
        ends = [c.end for c in self.curves.values() if c.at_risk[0] >= MIN_SUBTYPE_SIZE]
        # Past the last tenth of follow-up the curves rest on a few patients.
        horizon = min([float(np.quantile(time, _LAST_TENTH)), *ends])
        whole_years = self._in_days and horizon >= 2 * DAYS_IN_YEAR
        self.horizon = (
            horizon // DAYS_IN_YEAR * DAYS_IN_YEAR if whole_years else rounded_down(horizon)
        )

    def tables(self, reference: Subtype, *, inference: bool) -> dict[str, pd.DataFrame]:
        """The curves, medians, landmarks and restricted means; limits only with `inference`."""
        curves = [pd.DataFrame({"subtype": each, **vars(c)}) for each, c in self.curves.items()]
        medians = [(s, c.at_risk[0], c.events.sum(), *c.median()) for s, c in self.curves.items()]
        columns = ["subtype", "patients", "events", "median", "lower", "upper"]
        tables = {
            "kaplan_meier": pd.concat(curves, ignore_index=True),
            "median_survival": pd.DataFrame(medians, columns=columns),
            "landmark_survival": self._landmarks(),
            "restricted_mean_survival": self._restricted_means(reference, inference),
        }
        if self._in_days:
            tables = {name: table.assign(unit="days") for name, table in tables.items()}
        if inference:
            return tables
        return {name: table.assign(lower=np.nan, upper=np.nan) for name, table in tables.items()}

    def summary(self) -> CurveSummary:
        """Which subtypes do best and worst, if the curves say so throughout."""
        means = pd.Series({s: c.restricted_mean(self.horizon)[0] for s, c in self.curves.items()})
        subtypes, deaths = list(self.curves), self._deaths[self._deaths <= self.horizon]
        if means.count() < 2 or not len(deaths):
            return {
                "horizon": self.horizon,
                "highest_risk": None,
                "lowest_risk": None,
                "crossing": [],
            }
        times = np.quantile(deaths, np.linspace(0.1, 1, 10), method="lower")
        if self._in_days:
            years = _YEARS * DAYS_IN_YEAR
            times = np.union1d(times, years[years <= self.horizon])
        survival = np.array([c.at(times)[0] for c in self.curves.values()])
        variance = np.array([c.variance_at(times) for c in self.curves.values()])
        errors = np.sqrt(variance[:, None] + variance)
        # How far the first subtype's curve lies above the second's, at each time.
        z = np.nan_to_num((survival[:, None] - survival) / np.where(errors > 0, errors, np.nan))

        def gap(worse: int, better: int) -> Gap:
            at = z[better, worse].argmax()
            return {
                "time": float(times[at]),
                "worse": subtypes[worse],
                "better": subtypes[better],
                "worse_survival": float(survival[worse, at]),
                "better_survival": float(survival[better, at]),
            }

        above = z.max(axis=2)
        pairs = combinations(range(len(subtypes)), 2)
        a, b = max(pairs, key=lambda pair: min(above[pair], above[pair[::-1]]))
        gaps = [gap(a, b), gap(b, a)] if min(above[a, b], above[b, a]) > _Z else []
        worst, best = (int(pick(means.to_numpy())) for pick in (np.nanargmin, np.nanargmax))
        return {
            "horizon": self.horizon,
            "highest_risk": subtypes[worst] if above[worst].max() < _Z else None,
            "lowest_risk": subtypes[best] if above[:, best].max() < _Z else None,
            "crossing": sorted(gaps, key=lambda each: each["time"]),
        }

    def _landmarks(self) -> pd.DataFrame:
        """At 1, 3 and 5 years or, if the unit is unknown, at three round times."""
        times = _YEARS * (DAYS_IN_YEAR if self._in_days else rounded_down(self.horizon / 5, 1))
        parts = []
        for subtype, curve in self.curves.items():
            survival, lower, upper = curve.at(times)
            part = {
                "subtype": subtype,
                "years": _YEARS if self._in_days else np.nan,
                "time": times,
                "at_risk": np.r_[curve.at_risk, 0][np.searchsorted(curve.time, times)],
            }
            parts.append(
                pd.DataFrame(part | {"survival": survival, "lower": lower, "upper": upper})
            )
        return pd.concat(parts, ignore_index=True).dropna(subset="survival", ignore_index=True)

    def _restricted_means(self, reference: Subtype, inference: bool) -> pd.DataFrame:
        mean, error = np.array([c.restricted_mean(self.horizon) for c in self.curves.values()]).T
        own = list(self.curves).index(reference)
        difference = np.where(np.arange(len(mean)) == own, np.nan, mean - mean[own])
        table = pd.DataFrame(
            {
                "subtype": list(self.curves),
                "horizon": self.horizon,
                "restricted_mean": mean,
                "lower": np.maximum(mean - _Z * error, 0),
                "upper": np.minimum(mean + _Z * error, self.horizon),
                "difference": difference,
            }
        )
        if not inference:
            return table
        # A curve without an event has no estimate of its error.
        spread = np.where(error * error[own] > 0, np.hypot(error, error[own]), np.nan)
        return table.assign(
            difference_lower=difference - _Z * spread,
            difference_upper=difference + _Z * spread,
            p_value=2 * ndtr(-np.abs(difference / spread)),
        )


def rounded_down(time: float, digits: int = 2) -> float:
    """Rounded down to so many significant digits."""
    if time <= 0:
        return 0.0
    step = 10.0 ** (np.floor(np.log10(time)) + 1 - digits)
    return min(time, float(np.floor(time / step + 1e-9) * step))
