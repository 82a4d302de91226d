"""Affinity network fusion."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omistrat.errors import check_between, check_choice
from omistrat.findings import Findings
from omistrat.integrate.base import Graph, Integrator
from omistrat.integrate.graphs.affinity import ScaledExponential, to_affinities
from omistrat.integrate.graphs.distances import completed_distances
from omistrat.integrate.graphs.placement import Placement
from omistrat.integrate.neighbours import neighbours_for, strongest_links
from omistrat.integrate.per_view import by_view
from omistrat.limits import check_dense
from omistrat.linalg import Array
from omistrat.prepare.views import Views

# Two steps through 20 neighbours reach much of a cohort of this size, so dense is cheaper.
_DENSE_UP_TO = 8000


class ANF(Integrator):
    """Fuse the views' graphs by a short random walk that crosses from one view to the others.

    With S_v each patient's strongest links in view v, and S_−v their weighted mean over the other
    views, two steps give Σ w_v (S_v S_−v + S_−v S_v) / 2 and one step gives Σ w_v S_v.

    Parameters
    ----------
    n_neighbours
        The neighbours that set a patient's scale and carry the walk.
        By default 20, or a third of a cohort of under 60.
    width
        The affinity's width, in units of the local distances.
    n_steps
        The length of the walk: 1 or 2.
    view_weights
        A positive weight by view name, as in {mrna=2}. Views that are not named weigh 1.

    References
    ----------
    Ma and Zhang, Methods 145, 16-24 (2018).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=ANF(view_weights={"mrna": 2}), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    compares_pairs = True

    def __init__(
        self,
        n_neighbours: int | None = None,
        width: float = 0.5,
        n_steps: int = 2,
        view_weights: Mapping[str, float] | None = None,
    ) -> None:
        self.n_neighbours = n_neighbours
        self.width = width
        self.n_steps = n_steps
        self.view_weights = view_weights

    def represent(self, views: Views, seed: int) -> Graph:
        check_between(0, np.inf, width=self.width)
        check_choice("n_steps", self.n_steps, (1, 2))
        check_dense(views.n_patients, "Affinity network fusion", len(views) + 3)
        given = by_view("view_weights", self.view_weights, views, 1.0)
        check_between(0, np.inf, **{f"The weight of {name}": given[name] for name in views})
        weights = np.array(list(given.values())) / sum(given.values())
        count = neighbours_for(views.n_patients, self.n_neighbours)
        affinity = ScaledExponential(count, self.width)
        place, steps = Placement(views.n_patients), []
        for view, matrix in zip(views.values(), completed_distances(views), strict=True):
            place.learn(view, affinity, to_affinities(matrix, affinity)[view.rows], count + 1)
            steps.append(strongest_links(matrix, count + 1))
        fused = sum(weight * step for weight, step in zip(weights, steps, strict=True))
        if self.n_steps == 2:
            fused = _two_steps(steps, weights)
        table = pd.DataFrame({"view": list(views), "weight": weights})
        findings = Findings(tables={"view_weights": table} if self.view_weights else {})
        return Graph(fused, place, findings)


def _two_steps(steps: list[Any], weights: Array) -> Any:
    seconds = steps
    if len(steps) > 1:
        # Regrouped by first step: S_u S_v has the weight w_u w_v (1/(1−w_u) + 1/(1−w_v)) / 2.
        pairs = np.outer(weights, weights) * np.add.outer(1 / (1 - weights), 1 / (1 - weights)) / 2
        np.fill_diagonal(pairs, 0)
        seconds = [sum(w * step for w, step in zip(row, steps, strict=True)) for row in pairs]
    dense = steps[0].shape[0] <= _DENSE_UP_TO
    return sum(
        first @ (second.toarray() if dense else second)
        for first, second in zip(steps, seconds, strict=True)
    )
