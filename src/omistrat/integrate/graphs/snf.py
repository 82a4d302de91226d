"""Similarity network fusion, with SNF's affinity or with local scaling."""

from functools import partial
from typing import Any

import numpy as np

from omistrat.errors import check_at_least, check_between
from omistrat.integrate.base import Graph, Integrator
from omistrat.integrate.graphs.affinity import (
    Affinity,
    LocalScaling,
    ScaledExponential,
    to_affinities,
)
from omistrat.integrate.graphs.diffusion import self_diffuse
from omistrat.integrate.graphs.distances import completed_distances
from omistrat.integrate.graphs.placement import Placement
from omistrat.integrate.neighbours import largest, links, neighbours_for, strongest_links
from omistrat.limits import check_dense
from omistrat.linalg import Array
from omistrat.parallel import run_tasks
from omistrat.prepare.views import Views
from omistrat.progress import stage

_DOUBLE_PRECISION_UP_TO = 300
_BLOCK_VALUES = 130_000


class SNF(Integrator):
    """Fuse the views' graphs by diffusing each along the nearest neighbours of the others.

    Each round sets P_v ← N(S_v · mean of the other P · S_v'), where S_v holds each patient's
    strongest links in view v, and N makes a symmetric matrix with ½ on the diagonal and ½ off it.

    Parameters
    ----------
    n_neighbours
        The neighbours that set a patient's scale and carry the diffusion.
        By default 20, or a third of a cohort of under 60.
    width
        The affinity's width, in units of the local distances (SNFtool's sigma).
    n_rounds
        The rounds of diffusion.
    squared
        Use squared distances in the affinity, as CancerSubtypes does.

    References
    ----------
    Wang et al., Nat. Methods 11, 333-337 (2014).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=SNF(n_neighbours=10), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    compares_pairs = True

    def __init__(
        self,
        n_neighbours: int | None = None,
        width: float = 0.5,
        n_rounds: int = 20,
        squared: bool = False,
    ) -> None:
        self.n_neighbours = n_neighbours
        self.width = width
        self.n_rounds = n_rounds
        self.squared = squared

    def represent(self, views: Views, seed: int) -> Graph:
        check_between(0, np.inf, width=self.width)
        count = neighbours_for(views.n_patients, self.n_neighbours)
        affinity = ScaledExponential(count, self.width, self.squared)
        return Graph(*_fuse_views(views, affinity, count, self.n_rounds))


class LocalScalingSNF(Integrator):
    """Similarity network fusion on locally scaled affinities, which need no width.

    Parameters
    ----------
    n_neighbours
        The neighbours that carry the diffusion.
        By default 20, or a third of a cohort of under 60.
    scale_rank
        A patient's scale is the distance to this nearest neighbour.
    n_rounds
        The rounds of diffusion.
    self_diffusion
        Diffuse the fused graph along itself afterwards.
    alpha
        How far self-diffusion reaches, between 0 and 1.

    References
    ----------
    Duan et al., J. Comput. Biol., doi:10.1089/cmb.2019.0252 (2020).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=LocalScalingSNF(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    compares_pairs = True

    def __init__(
        self,
        n_neighbours: int | None = None,
        scale_rank: int = 2,
        n_rounds: int = 20,
        self_diffusion: bool = False,
        alpha: float = 0.8,
    ) -> None:
        self.n_neighbours = n_neighbours
        self.scale_rank = scale_rank
        self.n_rounds = n_rounds
        self.self_diffusion = self_diffusion
        self.alpha = alpha

    def represent(self, views: Views, seed: int) -> Graph:
        check_at_least(1, scale_rank=self.scale_rank)
        check_between(0, 1, alpha=self.alpha)
        count = neighbours_for(views.n_patients, self.n_neighbours)
        fused, place = _fuse_views(views, LocalScaling(self.scale_rank), count, self.n_rounds)
        if not self.self_diffusion:
            return Graph(fused, place)
        np.fill_diagonal(fused, 0)
        return Graph(self_diffuse(links(*largest(fused, count), len(fused)), self.alpha), place)


def _fuse_views(
    views: Views, affinity: Affinity, count: int, n_rounds: int
) -> tuple[Array, Placement]:
    check_at_least(0, n_rounds=n_rounds)
    check_dense(views.n_patients, "Similarity network fusion", 2 * len(views) + 2)
    precision = np.float64 if views.n_patients <= _DOUBLE_PRECISION_UP_TO else np.float32
    place, graphs = Placement(views.n_patients), []
    for view, matrix in zip(views.values(), completed_distances(views), strict=True):
        place.learn(view, affinity, to_affinities(matrix, affinity)[view.rows], count)
        graphs.append(_normalise(matrix).astype(precision, copy=False))
    if len(graphs) == 1:
        # Without diffusion the subtypes stand out less than an outlier's link to itself.
        np.fill_diagonal(graphs[0], 0)
        return graphs[0].astype(float, copy=False), place
    # Scratch is allocated once: at 10,000 patients, fresh pages cost as much as the products.
    local = [(strongest_links(graph, count), graph, np.empty_like(graph)) for graph in graphs]
    total = np.empty_like(graphs[0])
    with stage("Fusing graphs", n_rounds) as advance:
        for _ in range(n_rounds):
            run_tasks(partial(_diffuse, _add(graphs, total)), local)
            advance(1)
    del local
    return _normalise(_add(graphs, total)).astype(float, copy=False), place


def _add(graphs: list[Array], total: Array) -> Array:
    np.add(graphs[0], graphs[1], out=total)
    for graph in graphs[2:]:
        total += graph
    return total


def _diffuse(total: Array, view: tuple[Any, Array, Array]) -> None:
    """One view's round, in place. N ignores scale, so the others' sum serves as their mean."""
    local, graph, halfway = view
    np.subtract(total, graph, out=graph)
    # A few columns at a time, so that the rows which the product gathers stay in the cache.
    width = max(64, _BLOCK_VALUES // len(graph))
    for source, target in ((graph, halfway), (halfway, graph)):
        for start in range(0, len(graph), width):
            target[start : start + width] = (local @ source[:, start : start + width]).T
    _normalise(graph)


def _normalise(symmetric: Array) -> Array:
    """N, in place: each row's other entries sum to ½, averaged with the transpose."""
    np.fill_diagonal(symmetric, 0)
    shares = 0.25 / np.maximum(symmetric.sum(axis=1), np.finfo(symmetric.dtype).tiny)
    height = max(1, _BLOCK_VALUES // len(symmetric))
    for start in range(0, len(symmetric), height):
        symmetric[start : start + height] *= shares[start : start + height, None] + shares
    np.fill_diagonal(symmetric, 0.5)
    return symmetric
