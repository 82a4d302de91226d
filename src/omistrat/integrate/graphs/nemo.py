"""Neighbourhood-based multi-omics clustering (NEMO)."""

import numpy as np

from omistrat.errors import check_at_least, check_between
from omistrat.integrate.base import Graph, Integrator
from omistrat.integrate.graphs.affinity import ScaledExponential, to_affinities
from omistrat.integrate.graphs.distances import view_distances
from omistrat.integrate.graphs.placement import Placement
from omistrat.integrate.neighbours import largest
from omistrat.limits import check_dense
from omistrat.prepare.views import Views


class NEMO(Integrator):
    """Average, for each pair, its relative similarity over the views that hold both patients.

    The relative similarity is S + S', where S holds each patient's strongest affinities, scaled
    to sum 1. A pair with no view in common gets the mean of the other pairs.

    Parameters
    ----------
    n_neighbours
        The neighbours of a patient. By default a sixth of each view's patients.
    width
        The affinity's width, in units of the local squared distances.

    References
    ----------
    Rappoport and Shamir, Bioinformatics 35, 3348-3356 (2019).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=NEMO(n_neighbours=10), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    compares_pairs = True

    def __init__(self, n_neighbours: int | None = None, width: float = 0.5) -> None:
        self.n_neighbours = n_neighbours
        self.width = width

    def represent(self, views: Views, seed: int) -> Graph:
        check_between(0, np.inf, width=self.width)
        if self.n_neighbours is not None:
            check_at_least(2, n_neighbours=self.n_neighbours)
        check_dense(views.n_patients, "NEMO", len(views) + 3)
        place = Placement(views.n_patients)
        directed = np.zeros((views.n_patients, views.n_patients))
        for view in views.values():
            count = self.n_neighbours or max(3, round(len(view.rows) / 6))
            affinity = ScaledExponential(count, self.width, squared=True)
            matrix = view_distances(view)
            place.learn(view, affinity, to_affinities(matrix, affinity), count)
            positions, kept = largest(matrix, count)
            kept /= kept.sum(axis=1, keepdims=True)
            directed[view.rows[:, None], view.rows[positions]] += kept
        graph = directed + directed.T
        if views.presence.all():
            graph /= len(views)
            return Graph(graph, place)
        presence = views.presence.astype(np.float32)
        shared = presence @ presence.T
        graph /= np.maximum(shared, 1)
        graph[shared == 0] = graph.mean(where=np.tril(shared > 0, -1))
        return Graph(graph, place)
