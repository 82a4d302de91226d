"""Kaplan-Meier curves, with Greenwood's bands on the log scale."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from omistrat.linalg import Array
from omistrat.stats.risk_sets import check_follow_up

_ROUNDING = 1e-8


@dataclass(frozen=True)
class Curve:
    """Survival just after each distinct time of death or censoring.

    The 95% band, `lower` to `upper`, is NaN where survival is 0.
    """

    time: Array
    at_risk: Array
    events: Array
    censored: Array
    survival: Array
    lower: Array
    upper: Array

    def median(self) -> tuple[float, float, float]:
        """Median survival and its 95% limits; NaN where the curve or band stays above a half."""
        return self._halved(self.survival), self._halved(self.lower), self._halved(self.upper)

    @property
    def end(self) -> float:
        """How far the curve is known: to its last time, or for ever once it is at zero."""
        return float(self.time[-1] if self.survival[-1] > 0 else np.inf)

    def at(self, times: Array) -> tuple[Array, Array, Array]:
        """Survival at these times and its 95% limits; NaN past the `end`."""
        steps = np.searchsorted(self.time, times, side="right")
        survival, lower, upper = (
            np.where(times <= self.end, np.r_[1, each][steps], np.nan)
            for each in (self.survival, self.lower, self.upper)
        )
        return survival, lower, upper

    def variance_at(self, times: Array) -> Array:
        """Greenwood's variance of survival at these times."""
        variances = self.survival**2 * np.cumsum(self._greenwood)
        return np.asarray(np.r_[0, variances][np.searchsorted(self.time, times, side="right")])

    def restricted_mean(self, horizon: float) -> tuple[float, float]:
        """The area under the curve up to `horizon`, and its standard error; NaN past the `end`.

        References
        ----------
        Royston and Parmar, BMC Med. Res. Methodol. 13, 152 (2013).
        """
        if horizon > self.end:
            return np.nan, np.nan
        edges = np.minimum(np.r_[self.time, horizon], horizon)
        from_here_on = np.cumsum((self.survival * np.diff(edges))[::-1])[::-1]
        return float(edges[0] + from_here_on[0]), float(np.sqrt(from_here_on**2 @ self._greenwood))

    @property
    def _greenwood(self) -> Array:
        left = self.at_risk - self.events
        return np.where(left > 0, self.events / (self.at_risk * np.maximum(left, 1.0)), 0)

    def _halved(self, curve: Array) -> float:
        reached, passed = self.time[curve < 0.5 + _ROUNDING], self.time[curve < 0.5 - _ROUNDING]
        if not len(reached):
            return float("nan")
        # A curve that rests at exactly a half has its median in the middle of that stretch.
        return float((reached[0] + passed[0]) / 2 if len(passed) else reached[0])


def kaplan_meier(time: Array, event: Array) -> Curve:
    """S(t) = Π (1 − e/n) over the times up to t, with e deaths among n at risk.

    The variance of log S is Σ e / (n (n − e)).

    Parameters
    ----------
    time, event
        Each patient's follow-up, and whether it ended in the event.

    References
    ----------
    Kaplan and Meier, J. Am. Stat. Assoc. 53, 457-481 (1958).

    Examples
    --------
    >>> kaplan_meier(np.array([1, 2, 3, 4]), np.array([1, 0, 1, 0])).survival.tolist()
    [0.75, 0.75, 0.375, 0.375]
    """
    time, event = check_follow_up(time, event)
    times, position, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events = np.bincount(position[event], minlength=len(times))
    at_risk = len(time) - np.cumsum(leaving) + leaving
    survival = np.cumprod(1 - events / at_risk)
    survivors = np.where(at_risk > events, at_risk - events, np.nan)
    spread = np.exp(ndtri(0.975) * np.sqrt(np.cumsum(events / (at_risk * survivors))))
    lower, upper = survival / spread, np.minimum(survival * spread, 1)
    return Curve(times, at_risk, events, leaving - events, survival, lower, upper)
