"""The methods and parameter values that a comparison tries."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sklearn.base import clone

from omistrat.cohort import Cohort
from omistrat.errors import unknown_name
from omistrat.methods.catalogue import CATALOGUE
from omistrat.methods.estimator import Method
from omistrat.methods.parameters import by_short_name, has_parameter
from omistrat.workflows.fingerprint import fingerprint
from omistrat.workflows.methods import as_method, configure
from omistrat.workflows.settings.compare import CompareSettings


@dataclass(frozen=True)
class Candidate:
    """A method with the parameters that were `given`; `parameters` spells out those of the grid."""

    method: Method
    parameters: str
    given: dict[str, Any]

    @property
    def label(self) -> str:
        """Its name in tables."""
        return f"{self.method.name} ({self.parameters})" if self.parameters else self.method.name


def as_methods(wanted: Sequence[Any]) -> list[Method]:
    """Fresh methods, each with a name of its own. ``"all"`` stands for the whole catalogue."""
    items = [name for item in wanted for name in (CATALOGUE if item == "all" else [item])]
    distinct = {fingerprint(method): method for method in map(as_method, items)}
    seen: Counter[str] = Counter()
    for method in distinct.values():
        seen[method.name] += 1
        if seen[method.name] > 1:
            method.name += f"-{seen[method.name]}"
    return list(distinct.values())


def make_candidates(
    methods: list[Method], settings: CompareSettings, cohort: Cohort
) -> list[Candidate]:
    """Each method with every combination of the grid's values that applies to it."""
    for name in settings.param | settings.grid:
        if not any(has_parameter(method, name) for method in methods):
            known = {plain: None for method in methods for plain in by_short_name(method)}
            raise unknown_name("parameter of these methods", name, known)
    candidates = {}
    for method in methods:
        fixed = {name: v for name, v in settings.param.items() if has_parameter(method, name)}
        grid = {
            name: values if isinstance(values, list | tuple | range) else [values]
            for name, values in settings.grid.items()
            if has_parameter(method, name)
        }
        for values in itertools.product(*grid.values()):
            varied = dict(zip(grid, values, strict=True))
            configured = configure(clone(method), settings, cohort, fixed | varied)
            configured.set_params(random_state=settings.seed)
            spelled = ", ".join(f"{n}={_shown(v, grid[n])}" for n, v in varied.items())
            candidate = Candidate(configured, spelled, fixed | varied)
            candidates[candidate.label] = candidate
    return list(candidates.values())


def _shown(value: Any, tried: Sequence[Any]) -> Any:
    """A file by its name alone, if that tells it from the others."""
    if not isinstance(value, Path):
        return value
    namesakes = {each for each in tried if isinstance(each, Path) and each.name == value.name}
    return value.name if len(namesakes) == 1 else value
