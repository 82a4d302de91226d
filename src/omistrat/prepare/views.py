"""Prepared views: what the first step hands to the second."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.limits import check_dense
from omistrat.linalg import Array, Components, gram_distances, principal_components


@dataclass(frozen=True)
class View:
    """One view of the patients who have it. Its arrays are shared, so never write to them.

    Attributes
    ----------
    values
        Transformed, imputed and scaled.
    rows
        Each row's position among all the patients, ascending.
    raw
        The same features as measured, with NaN where missing.
    depths
        For counts, each patient's sequencing depth over the typical one.
    name, kind
        As in the cohort.

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> fit = get_method("kmeans", n_clusters=3).fit(simulate_cohort(45))
    >>> fit.views_["mrna"].gram.shape
    (45, 45)
    """

    name: str
    values: Array
    rows: Array
    features: pd.Index
    kind: Kind
    raw: Array
    depths: Array | None = None
    _components: dict[int | None, Components] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def gram(self) -> Array:
        """XX', computed once for every method, k and resample."""
        check_dense(len(self.rows), "This method")
        return self.values @ self.values.T

    def squared_distances(self) -> Array:
        """A new matrix of squared Euclidean distances between this view's patients."""
        return gram_distances(self.gram)

    def components(self, count: int | None = None) -> Components:
        """Principal components of the centred values, computed once."""
        if count not in self._components:
            centred = self.values - self.values.mean(axis=0)
            self._components[count] = principal_components(centred, count)
        return self._components[count]

    def with_features(self, kept: Array) -> "View":
        """Some of the features, by position or mask."""
        return replace(
            self, values=self.values[:, kept], raw=self.raw[:, kept], features=self.features[kept]
        )


@dataclass(frozen=True, eq=False)
class Views(Mapping[str, View]):
    """Prepared views by name. Every patient is in at least one; any view may be absent.

    Attributes
    ----------
    patients
        Everyone, in the order that each view's `rows` refer to.
    by_name
        The views.

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> fit = get_method("kmeans", n_clusters=3).fit(simulate_cohort(45))
    >>> fit.views_.presence.shape
    (45, 3)
    """

    patients: pd.Index
    by_name: dict[str, View]
    _placed: dict[int, tuple[object, Any]] = field(default_factory=dict, init=False, repr=False)

    @property
    def n_patients(self) -> int:
        """The number of patients over all views."""
        return len(self.patients)

    @property
    def presence(self) -> Array:
        """Patients × views: who has which."""
        present = np.zeros((self.n_patients, len(self)), dtype=bool)
        for column, view in enumerate(self.values()):
            present[view.rows, column] = True
        return present

    def placed_by(self, place: Callable[["Views"], Any]) -> Any:
        """``place(self)``, computed once for all the values of k that ask."""
        if id(place) not in self._placed:
            # Holding on to `place` keeps its id from passing to another object.
            self._placed[id(place)] = place, place(self)
        return self._placed[id(place)][1]

    def subset(self, rows: Array) -> "Views":
        """Some patients, by ascending position, without preparing them again."""
        new_position = np.full(self.n_patients, -1)
        new_position[rows] = np.arange(len(rows))
        views = {}
        for name, view in self.items():
            kept = np.flatnonzero(new_position[view.rows] >= 0)
            if not len(kept):
                continue
            moved = new_position[view.rows[kept]]
            depths = None if view.depths is None else view.depths[kept]
            views[name] = replace(
                view, values=view.values[kept], raw=view.raw[kept], rows=moved, depths=depths
            )
            if "gram" in vars(view):
                vars(views[name])["gram"] = view.gram[np.ix_(kept, kept)]
        return Views(self.patients[rows], views)

    def __getitem__(self, name: str) -> View:
        return self.by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)
