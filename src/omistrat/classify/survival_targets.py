"""Survival as a thing to predict."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from omistrat.classify.targets import ENOUGH_EVENTS, Target
from omistrat.cohort import Cohort, Ledger
from omistrat.cohort.endpoints import endpoint_of, find_endpoints
from omistrat.cohort.survival import Survival
from omistrat.errors import InputError, keyword
from omistrat.evaluate.follow_up import with_endpoint
from omistrat.evaluate.survival_curves import DAYS_IN_YEAR, rounded_down
from omistrat.linalg import Array
from omistrat.names import match_name
from omistrat.stats.kaplan_meier import kaplan_meier

SURVIVAL = "survival"
_YEARS = np.array([1, 2, 3, 5, 10]) * DAYS_IN_YEAR
_PER_RISK_GROUP, _MOST_RISK_GROUPS = 40, 5
_LEAST_FOLLOWED = 0.1


@dataclass(frozen=True)
class SurvivalTarget(Target):
    """Follow-up, and as classes whether the event came by the `horizon`.

    A patient who was censored before it has no class, and still counts in all else.

    Attributes
    ----------
    time
        NaN for a patient without follow-up.
    """

    time: Array
    event: Array
    horizon: float
    endpoint: str
    unit: str | None

    def among(self, rows: Array) -> Self:
        """The target of some samples."""
        return replace(super().among(rows), time=self.time[rows], event=self.event[rows])

    def at(self, horizon: float) -> Self:
        """The same follow-up, with the classes of another horizon."""
        had_event = self.event & (self.time <= horizon)
        codes = np.where(had_event, 1, np.where(self.time >= horizon, 0, -1))
        return replace(self, codes=codes, horizon=horizon)

    @property
    def usable(self) -> Array:
        """The patients who have follow-up."""
        return ~np.isnan(self.time)

    @property
    def strata(self) -> Array:
        """Censored, an event after the horizon, or one by then."""
        return np.where(self.usable, self.event.astype(int) + (self.codes == 1), -1)

    @property
    def n_events(self) -> int:
        """The number of patients with an event."""
        return len(set(self.owners[self.event]))

    @property
    def landmarks(self) -> list[float]:
        """Other times at which there are enough patients of both classes."""
        times = _YEARS if self.unit == "days" else self.horizon * np.array([0.5, 2])
        last = np.nanquantile(self.time, 1 - _LEAST_FOLLOWED)
        enough = [t for t in times[times <= last] if self.at(t).patients.min() >= ENOUGH_EVENTS]
        return sorted({self.horizon, *map(float, enough)})

    def weights(self, scores: Array) -> Array:
        """One over the chance of being followed long enough to have a class.

        It is estimated among patients of like score, since a score may tell how long a patient was
        followed. Where hardly any of those reach the horizon, they have no weight.
        """
        time, event, risk = (each[self.usable] for each in (self.time, self.event, scores[:, 1]))
        count = int(np.clip(len(time) // _PER_RISK_GROUP, 1, _MOST_RISK_GROUPS))
        groups = np.searchsorted(np.sort(risk), risk) * count // len(risk)
        just_before = np.nextafter(np.minimum(time, self.horizon), -np.inf)
        weights = np.full(len(time), 1e-9)
        for group in np.unique(groups):
            own = groups == group
            followed = kaplan_meier(time[own], ~event[own]).at(just_before[own])[0]
            if followed.min() > _LEAST_FOLLOWED and (
                time[own].max() >= self.horizon or event[own][time[own].argmax()]
            ):
                weights[own] = 1 / followed
        return weights[self.known[self.usable]]


def survival_named(cohort: Cohort, name: str) -> Cohort | None:
    """The cohort with the survival that `name` stands for, or None if it stands for none.

    That is "survival", an endpoint such as PFI, or a column that an endpoint is read from.
    """
    column = match_name(name, cohort.clinical.columns)
    given = cohort.survival_columns
    told = [match_name(each, cohort.clinical.columns) for each in (given.time, given.event) if each]
    if (column is None and name.lower() == SURVIVAL) or (column is not None and column in told):
        if cohort.survival is None:
            raise InputError(
                f"The clinical table shows no survival to predict. Name its columns with "
                f"{keyword('time')} and {keyword('event')}."
            )
        return cohort
    if (given.endpoint or "").lower() == "none":
        return None
    endpoints = find_endpoints(cohort.clinical.columns)
    own = [e for e in endpoints if column in e.columns and column != e.start]
    if not own:
        wanted = name.upper() if column is None else endpoint_of(column)
        own = [each for each in endpoints if each.name == wanted and each.name.isupper()]
    if not own:
        return None
    if own[0].name == (given.endpoint or endpoints[0].name).upper() and not told:
        return cohort
    if own[0].name.isupper():
        return with_endpoint(cohort, own[0].name)
    # A bare `status` beside a `time` may just as well be case or control.
    try:
        return cohort if cohort.survival and column in cohort.survival.columns else None
    except InputError:
        return None


def survival_target(
    name: str,
    survival: Survival,
    patients: pd.Index,
    owners: Array,
    horizon: float | None,
    ledger: Ledger,
) -> SurvivalTarget:
    """By default, the horizon is a round time that half of the patients are followed to."""
    table = survival.table.reindex(patients)
    ledger.record(name, "dropped", "samples", "No follow-up.", patients[table["time"].isna()])
    time, event = table["time"].to_numpy(float), table["event"].eq(True).to_numpy(bool)
    if event.sum() < 2:
        raise InputError(f"{name} has {event.sum()} events: too few events to learn from.")
    target = SurvivalTarget(
        name, ("no event", "event"), event.astype(int), owners, time, event, np.inf,
        survival.endpoint, survival.unit,
    ).at(horizon or _default_horizon(survival))  # fmt: skip
    if not target.counts.all():
        lacking = "followed without the event to" if target.counts[1] else "known to have it by"
        raise InputError(
            f"No patient of {name} is {lacking} time {target.horizon:g}. Choose another "
            f"{keyword('horizon')}."
        )
    return target


def _default_horizon(survival: Survival) -> float:
    time, event = survival.table["time"].to_numpy(), survival.table["event"].to_numpy()
    medians = [kaplan_meier(time, ended).median()[0] for ended in (event, ~event)]
    limit = float(np.fmin.reduce([*medians, time.max()]))
    in_years = survival.unit == "days" and limit >= _YEARS[0]
    horizon = float(_YEARS[limit >= _YEARS][-1]) if in_years else rounded_down(limit)
    deaths = np.sort(time[event])
    return max(horizon, float(deaths[min(ENOUGH_EVENTS, len(deaths) // 2) - 1]))
