"""Alternating updates sped up by momentum, with an objective that never falls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from omistrat.findings import Findings
from omistrat.integrate.summary import fit_findings

_WINDOW = 3


class Scored(Protocol):
    """A point on the way, with the value that is being maximised."""

    @property
    def objective(self) -> float: ...


State = TypeVar("State", bound=Scored)


@dataclass(frozen=True)
class Ascent(Generic[State]):
    """Where an ascent ended, and the objective after each of its iterations."""

    state: State
    trace: list[float]
    converged: bool

    @property
    def findings(self) -> Findings:
        """Whether it converged, and after how many iterations."""
        return fit_findings({"converged": self.converged, "iterations": len(self.trace)})


def ascend(
    step: Callable[[State, float], State],
    state: State,
    max_iter: int,
    least_gain: float,
    revise: Callable[[State], State] | None = None,
) -> Ascent[State]:
    """Repeat ``step(state, momentum)`` until an iteration gains under `least_gain` on average.

    `state` counts as the first iteration. A step overshoots by `momentum` times its last move,
    which crosses the long flat valleys that rotations of the factors make. A step that loses is
    taken again without momentum (O'Donoghue and Candès, Found. Comput. Math. 15, 715 (2015)).
    Every few iterations, `revise` may replace the state with one that is no worse.
    """
    trace, streak = [state.objective], 0
    while len(trace) < max_iter:
        following = step(state, streak / (streak + 3))
        if following.objective >= state.objective:
            state, streak = following, streak + 1
        elif streak:
            streak = 0
            continue
        else:
            # A plain step can lose only by rounding.
            return Ascent(state, trace, state.objective - following.objective <= least_gain)
        if revise is not None and len(trace) % _WINDOW == 0:
            state = revise(state)
        trace.append(state.objective)
        if len(trace) > _WINDOW and trace[-1] - trace[-1 - _WINDOW] <= _WINDOW * least_gain:
            return Ascent(state, trace, True)
    return Ascent(state, trace, False)
