"""Who is at risk at each death: the bookkeeping that every survival statistic shares."""

from functools import cached_property

import numpy as np
import scipy.sparse

from omistrat.errors import InputError, examples
from omistrat.linalg import Array


def check_follow_up(time: Array, event: Array, *columns: Array) -> tuple[Array, Array]:
    """Times as floats and events as booleans; each of `columns` must have a row for each."""
    time, event = np.asarray(time, dtype=float), np.asarray(event)
    lengths = [len(each) for each in (time, event, *columns)]
    if len(set(lengths)) > 1 or not lengths[0]:
        raise InputError(f"Survival needs one row for each patient, but the lengths are {lengths}.")
    unusable = ~np.isfinite(time) | (time < 0)
    if unusable.any():
        raise InputError(
            f"Survival times must be known and not negative, but hold {examples(time[unusable])}. "
            "Leave those patients out."
        )
    unusable = (event != 0) & (event != 1)
    if unusable.any():
        raise InputError(f"Events must be 0 or 1, but hold {examples(event[unusable])}.")
    return time, event.astype(bool)


class RiskSets:
    """The distinct times of death. A patient who is censored at such a time is at risk at it.

    Attributes
    ----------
    times, deaths, at_risk
        Each time of death, ascending, and how many die and are at risk at it.
    reached
        For each patient, at how many of `times` they are at risk.
    """

    def __init__(self, time: Array, event: Array, *columns: Array) -> None:
        self.time, self.event = check_follow_up(time, event, *columns)
        self.times, self.deaths = np.unique(self.time[self.event], return_counts=True)
        self.reached = np.searchsorted(self.times, self.time, side="right")
        self.at_risk = _from_here_on(np.bincount(self.reached, minlength=len(self.times) + 1))[1:]

    @cached_property
    def residuals(self) -> Array:
        """Each patient's event less the Nelson-Aalen cumulative hazard at their time."""
        return np.asarray(
            self.event - np.r_[0, np.cumsum(self.deaths / self.at_risk)][self.reached]
        )

    def efron_sums(self, values: Array) -> Array:
        """For each death, the sums of `values` (patients × columns) over those at risk.

        The r-th of e tied deaths, from r = 0, leaves out r/e of the values of those e patients.
        """
        sums = _from_here_on(self._leaving @ values)[1:]
        if self.deaths.max(initial=0) <= 1:
            return sums
        own_time, share = self._ties
        return np.asarray(sums[own_time] - share[:, None] * (self._dying @ values)[own_time])

    def efron_spread(self, by_death: Array) -> Array:
        """The transpose of `efron_sums`: for each patient, a sum over the deaths they outlive."""
        own_time, share = self._ties
        total = np.bincount(own_time, by_death, len(self.times))
        left_out = np.bincount(own_time, share * by_death, len(self.times))
        return np.asarray(np.r_[0, np.cumsum(total)][self.reached] - self._dying.T @ left_out)

    @cached_property
    def _ties(self) -> tuple[Array, Array]:
        own_time = np.repeat(np.arange(len(self.times)), self.deaths)
        earlier = np.cumsum(self.deaths) - self.deaths
        return own_time, (np.arange(len(own_time)) - earlier[own_time]) / self.deaths[own_time]

    @cached_property
    def _leaving(self) -> scipy.sparse.csc_array:
        size = len(self.time)
        entries = np.ones(size), self.reached, np.arange(size + 1)
        return scipy.sparse.csc_array(entries, shape=(len(self.times) + 1, size))

    @cached_property
    def _dying(self) -> scipy.sparse.csc_array:
        rows = self.reached[self.event] - 1
        entries = np.ones(len(rows)), rows, np.r_[0, np.cumsum(self.event)]
        return scipy.sparse.csc_array(entries, shape=(len(self.times), len(self.time)))


def _from_here_on(values: Array) -> Array:
    return np.cumsum(values[::-1], axis=0)[::-1]
