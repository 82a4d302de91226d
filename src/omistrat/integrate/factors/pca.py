"""Hierarchical principal components: within each view, then across the views."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.errors import InputError, check_at_least
from omistrat.integrate.base import Embedding, Integrator
from omistrat.integrate.factors.base import check_factors
from omistrat.integrate.factors.tables import regression_findings
from omistrat.integrate.stack import Stack
from omistrat.linalg import Array, principal_components
from omistrat.prepare.views import View, Views


class Hpca(Integrator):
    """Principal components of each view, scaled to total variance 1, then of those together.

    Parameters
    ----------
    n_factors
        How many components the second stage keeps. By default it follows `variance`.
    variance
        The share of the variance that each stage keeps.
    max_components
        The most components that each stage keeps.

    References
    ----------
    Wold, Kettaneh and Tjessem, J. Chemometrics 10, 463-482 (1996).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=Hpca(n_factors=5), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self, n_factors: int | None = None, variance: float = 0.9, max_components: int = 50
    ) -> None:
        self.n_factors = n_factors
        self.variance = variance
        self.max_components = max_components

    def represent(self, views: Views, seed: int) -> Embedding:
        if self.n_factors is not None:
            check_factors(self.n_factors, views)
        first = ViewComponents.learn(views, self.variance, self.max_components)
        stacked = Stack(rotate=False).represent(first(views), seed)
        joined = Embedding(stacked.values, Chain(first, stacked.place))
        count = self.n_factors or self.max_components
        second = reduced(joined, 1 if self.n_factors else self.variance, count)
        return Embedding(second.values, second.place, regression_findings(views, second.values))


@dataclass(frozen=True)
class Rotation:
    """Centre, then project."""

    mean: Array
    axes: Array

    def __call__(self, values: Array) -> Array:
        return np.asarray(values @ self.axes - self.mean @ self.axes)


@dataclass(frozen=True)
class Chain:
    """One step of placing new patients after another; unlike a closure, it pickles."""

    first: Callable[[Views], Any]
    second: Callable[[Any], Any]

    def __call__(self, views: Views) -> Any:
        return self.second(self.first(views))


@dataclass(frozen=True)
class ViewComponents:
    """Replaces each view by its leading principal components, with total variance 1."""

    rotations: dict[str, Rotation]

    @classmethod
    def learn(cls, views: Views, variance: float, max_components: int) -> "ViewComponents":
        """Keep this share of each view's variance, in at most `max_components`."""
        check_at_least(1, max_components=max_components)
        if not isinstance(variance, int | float) or not 0 < variance <= 1:
            raise InputError(f"variance must be above 0 and at most 1, not {variance!r}.")
        rotations = {}
        for name, view in views.items():
            kept = view.components(max_components).explaining(variance)
            spread = np.sqrt(kept.scores.var(axis=0).sum())
            rotations[name] = Rotation(view.values.mean(axis=0), kept.loadings / spread)
        return cls(rotations)

    def __call__(self, views: Views) -> Views:
        rotated = {}
        for name, view in views.items():
            scores = self.rotations[name](view.values)
            names = pd.Index([f"PC{number + 1}" for number in range(scores.shape[1])])
            rotated[name] = View(name, scores, view.rows, names, Kind.CONTINUOUS, scores)
        return Views(views.patients, rotated)


def reduced(embedding: Embedding, variance: float, most: int | None = None) -> Embedding:
    """The principal components of an embedding that hold this share of its variance."""
    mean = embedding.values.mean(axis=0)
    kept = principal_components(embedding.values - mean, most).explaining(variance)
    return Embedding(kept.scores, Chain(embedding.place, Rotation(mean, kept.loadings)))
