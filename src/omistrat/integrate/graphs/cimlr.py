"""Cancer integration by multikernel learning (CIMLR)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import scipy.linalg
import scipy.sparse
from scipy.optimize import brentq
from scipy.special import entr, softmax

from omistrat.errors import check_at_least
from omistrat.findings import Findings
from omistrat.integrate.base import Graph, Integrator, Representation
from omistrat.integrate.graphs.affinity import ScaledExponential
from omistrat.integrate.graphs.distances import completed_distances
from omistrat.integrate.graphs.placement import Placement
from omistrat.integrate.neighbours import largest, links
from omistrat.limits import check_dense
from omistrat.linalg import Array, squared_distances
from omistrat.parallel import run_tasks
from omistrat.prepare.views import Views

# The ends and the middle of the published grid of 11 neighbourhoods by 5 widths.
_SCALE_NEIGHBOURS = (10, 20, 30)
_WIDTHS = (1.0, 1.5, 2.0)
_KERNELS_PER_VIEW = len(_SCALE_NEIGHBOURS) * len(_WIDTHS)
# The other constants are the published ones. The weights spread over 150 kernels, at 55 a view.
_PERPLEXITY = 150 / 55 * _KERNELS_PER_VIEW
_MEMORY = 0.8
_REACH = 0.8
_GROWING_ROUNDS = 9
_GROWTH = 1.5
_SLACK = 1.01


@dataclass(frozen=True)
class _Learned(Graph):
    """The graph for one k, and that from which every k started."""

    start: Graph = field(kw_only=True)


class CIMLR(Integrator):
    """Learn a sparse graph of k blocks together with the weights of many Gaussian kernels.

    Each round links patients who are near both in the weighted kernels and in the graph's k
    leading eigenvectors, diffuses the links, and moves weight to the kernels that agree with them.
    It reports ``view_weights(view, weight)``.

    Parameters
    ----------
    n_neighbours
        The neighbours that a patient is linked to; at most a third of the cohort.
    n_rounds
        The most rounds. It stops earlier once the blocks no longer grow more distinct.

    References
    ----------
    Ramazzotti et al., Nat. Commun. 9, 4453 (2018).

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> fit = get_method("cimlr", n_clusters=3).fit(simulate_cohort(60))
    >>> fit.findings_.tables["view_weights"]["view"].tolist()
    ['methylation', 'mirna', 'mrna']
    """

    compares_pairs = True

    def __init__(self, n_neighbours: int = 10, n_rounds: int = 30) -> None:
        self.n_neighbours = n_neighbours
        self.n_rounds = n_rounds

    def represent_each(
        self, views: Views, ks: Sequence[int], seed: int
    ) -> dict[int, Representation]:
        check_at_least(2, n_neighbours=self.n_neighbours)
        check_at_least(1, n_rounds=self.n_rounds)
        size = views.n_patients
        check_dense(size, "CIMLR", 5 * len(views) + len(ks) + 8)
        count = min(self.n_neighbours, max(1, size // 3))
        place, affinity = Placement(size), ScaledExponential(count, squared=True)
        kernels = np.empty((len(views), _KERNELS_PER_VIEW, size, size), dtype=np.float32)
        for own, view, squared in zip(
            kernels, views.values(), completed_distances(views), strict=True
        ):
            apart = squared + np.diag(np.full(size, np.inf))
            place.learn(view, affinity, affinity.scales(apart)[view.rows], count)
            for kernel, distances in zip(own, _kernel_distances(squared, apart), strict=True):
                kernel[:] = distances
        start = _Start.of(kernels.reshape(-1, size, size), count)
        learn, first = partial(self._learn, start), Graph(start.graph.astype(float), place)
        graphs: dict[int, Representation] = {}
        for k, (graph, weights) in zip(ks, run_tasks(learn, ks, "Learning graphs"), strict=True):
            by_view = {"view": list(views), "weight": weights.reshape(len(views), -1).sum(axis=1)}
            findings = Findings(tables={"view_weights": pd.DataFrame(by_view)})
            graphs[k] = _Learned(graph.astype(float), place, findings, start=first)
        return graphs

    def rate(
        self, views: Views, representations: dict[int, Representation], seed: int
    ) -> pd.Series:
        """The eigengap of the starting graph, since each learned one favours its own k."""
        start = next(r.start for r in representations.values() if isinstance(r, _Learned))
        last_two = {k: start.spectrum.leading(k + 1)[0][-2:] for k in representations}
        return pd.Series({k: a - b for k, (a, b) in last_two.items()}, name="eigengap")

    def _learn(self, start: "_Start", k: int) -> tuple[Array, Array]:
        """The graph for k subtypes, and the kernels' weights."""
        kernels, graph = start.kernels, start.graph
        weights = np.full(len(kernels), 1 / len(kernels), dtype=np.float32)
        pull = spread = start.spread
        gap, points = _blocks(graph, k)
        for number in range(self.n_rounds):
            costs = np.tensordot(weights, kernels, 1) + pull * squared_distances(points, points)
            nearest = _onto_simplex(costs / (-2 * spread))
            learned = _diffuse((1 - _MEMORY) * nearest + _MEMORY * graph, start.count)
            next_gap, moved = _blocks(learned, k)
            agreeing = _kernel_weights(np.tensordot(kernels, learned, 2))
            weights = (1 - _MEMORY) * weights + _MEMORY * agreeing.astype(np.float32)
            if number < _GROWING_ROUNDS:
                pull, spread = pull * _GROWTH, spread / _SLACK
            elif next_gap > _SLACK * gap:
                break
            graph, gap = learned, next_gap
            points = (1 - _MEMORY) * points @ _turn(points, moved) + _MEMORY * moved
        return graph, weights


@dataclass(frozen=True)
class _Start:
    """What every k shares. `spread` is the penalty that leaves a patient about `count` links."""

    kernels: Array
    count: int
    graph: Array
    spread: float

    @classmethod
    def of(cls, kernels: Array, count: int) -> "_Start":
        mean = kernels.mean(axis=0)
        near = np.sort(mean, axis=1)[:, 1 : count + 2]
        spread = (near[:, -1:] - near).sum(axis=1).mean() / 2
        graph = _diffuse(mean.max() - mean + np.finfo(np.float32).eps * mean.max(), count)
        graph /= graph.sum(axis=1, keepdims=True)
        return cls(kernels, count, (graph + graph.T) / 2, float(max(spread, 1e-6 * mean.max())))


def _kernel_distances(squared: Array, apart: Array) -> Iterator[Array]:
    """1 − K for each of a view's kernels, scaled to 1 on the diagonal so that views compare."""
    for neighbours in _SCALE_NEIGHBOURS:
        scales = ScaledExponential(neighbours, squared=True).scales(apart).astype(np.float32)
        local = np.add.outer(scales, scales) / 2
        exponents = np.square(squared.astype(np.float32) / local) / -2
        height = np.sqrt(np.outer(scales, scales)) / local
        for width in _WIDTHS:
            yield 1 - height * np.exp(np.maximum(exponents / width**2, -30))


def _onto_simplex(scores: Array) -> Array:
    """The nearest rows that are non-negative, sum to 1, and are 0 on the diagonal."""
    np.fill_diagonal(scores, -np.inf)
    scores -= scores.max(axis=1, keepdims=True)
    ordered = np.sort(scores, axis=1)[:, :0:-1]
    levels = (ordered.cumsum(axis=1) - 1) / np.arange(1, len(scores), dtype=scores.dtype)
    projected: Array = np.maximum(scores - levels.max(axis=1, keepdims=True), 0)
    return projected


def _diffuse(weights: Array, count: int) -> Array:
    """Keep each patient's strongest links, and add the paths of every length along them."""
    np.fill_diagonal(weights, 0)
    strongest = links(*largest(weights, count), len(weights))
    strongest = (strongest + strongest.T) / 2
    degrees = strongest.sum(axis=1).astype(weights.dtype)
    diagonal = scipy.sparse.diags_array
    walk = diagonal(1 / (2 * degrees + 1)) @ (strongest + diagonal(degrees + 1))
    step = walk @ diagonal(1 / walk.sum(axis=0)) @ walk.T
    identity = np.eye(len(weights), dtype=weights.dtype)
    dense = step.astype(weights.dtype).toarray()
    paths = scipy.linalg.cho_solve(
        scipy.linalg.cho_factor(identity - _REACH * dense @ dense), dense
    )
    paths *= 1 - _REACH
    paths *= (degrees / np.maximum(1 - np.diag(paths), 1e-6))[:, None]
    np.fill_diagonal(paths, 0)
    diffused: Array = np.maximum(paths + paths.T, 0) / 2
    return diffused


def _blocks(graph: Array, k: int) -> tuple[float, Array]:
    """The Laplacian's (k + 1)-th eigenvalue, and its first k vectors with rows that sum to ±1."""
    laplacian = np.diag(graph.sum(axis=1)) - graph
    values, vectors = scipy.linalg.eigh(laplacian, subset_by_index=(0, min(k, len(graph) - 1)))
    lengths = np.abs(vectors[:, :k]).sum(axis=1, keepdims=True)
    return float(values[-1]), vectors[:, :k] / np.maximum(lengths, 1e-12)


def _turn(points: Array, target: Array) -> Array:
    """The rotation that brings `points` nearest `target`, since an eigenvector's sign is free."""
    rotation: Array = scipy.linalg.orthogonal_procrustes(points, target)[0]
    return rotation


def _kernel_weights(costs: Array) -> Array:
    """softmax(−β · costs), with the β at which the weights have the set perplexity."""
    scaled = (costs - costs.min()).astype(float) / (np.ptp(costs) or 1)

    def excess(sharpness: float) -> float:
        return float(entr(softmax(-sharpness * scaled)).sum() - np.log(_PERPLEXITY))

    sharpness = brentq(excess, 0, 1e4) if excess(0) > 0 > excess(1e4) else 0
    weights: Array = softmax(-sharpness * scaled)
    return weights
