"""Communities by modularity, steered to a given k."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.errors import check_at_least, check_between
from omistrat.integrate.base import Graph, Representation
from omistrat.integrate.neighbours import largest, links, nearest_others
from omistrat.integrate.summary import fit_findings
from omistrat.linalg import Array
from omistrat.parallel import random_stream
from omistrat.partition.base import Partition, Partitioner
from omistrat.partition.graph import by_neighbours

_RESOLUTION_STEP = 2**0.5
_MOST_STEPS = 30
_LEAST_GAIN = 1e-7
_BLOCK_ROWS = 1000


class Louvain(Partitioner):
    """Maximise modularity on the graph of shared neighbours.

    Two neighbours are linked by the Jaccard index of their neighbourhoods. Modularity is
    Σ_same cluster (W_ij − γ s_i s_j / Σs) / Σs, with s the row sums. To reach k, the resolution γ
    rises until there are enough communities, and those whose union costs least are merged.
    Without k, the one with the highest modularity wins.

    Parameters
    ----------
    n_neighbours
        The size of a neighbourhood.
    resolution
        γ, at which the search starts and modularity is reported. Higher gives more communities.

    References
    ----------
    Blondel et al., J. Stat. Mech. P10008 (2008).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(partition=Louvain(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(self, n_neighbours: int = 30, resolution: float = 1.0) -> None:
        self.n_neighbours = n_neighbours
        self.resolution = resolution

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        return self.split_each({n_clusters: representation}, seed)[n_clusters]

    def split_each(
        self, representations: dict[int, Representation], seed: int
    ) -> dict[int, Partition]:
        check_at_least(2, n_neighbours=self.n_neighbours)
        check_between(0, np.inf, resolution=self.resolution)
        by_identity = {id(each): each for each in representations.values()}

        @cache
        def graph_of(identity: int) -> Graph:
            return _shared_neighbours(by_identity[identity], self.n_neighbours)

        @cache
        def found(identity: int, step: int) -> Array:
            resolution = self.resolution * _RESOLUTION_STEP**step
            return communities(graph_of(identity).weights, resolution, random_stream(seed, step))

        partitions = {}
        for k, each in representations.items():
            graph = graph_of(id(each))
            step = next((s for s in range(_MOST_STEPS) if found(id(each), s).max() + 1 >= k), None)
            labels = np.arange(graph.weights.shape[0]) if step is None else found(id(each), step)
            labels = _merge_down(graph.weights, labels, k)
            score = modularity(graph.weights, labels, self.resolution)
            summary = fit_findings({"modularity": score})
            partitions[k] = by_neighbours(graph, labels, summary, score)
        return partitions

    def rate(
        self, representations: dict[int, Representation], partitions: dict[int, Partition]
    ) -> pd.Series:
        return pd.Series({k: each.score for k, each in partitions.items()}, name="modularity")


def _shared_neighbours(representation: Representation, n_neighbours: int) -> Graph:
    if isinstance(representation, Graph):
        positions, place = _strongest(representation.weights, n_neighbours), representation.place
    else:
        embedding = representation.as_embedding(2)
        count = _neighbourhood(len(embedding.values), n_neighbours)
        positions = nearest_others(embedding.values, count, embedding.unknown)[0]
        place = embedding.link
    n_patients, count = positions.shape
    chosen = links(positions, np.ones(positions.shape), n_patients)
    sets = chosen + scipy.sparse.eye_array(n_patients)
    columns = sets.T.tocsr()
    blocks = (slice(start, start + _BLOCK_ROWS) for start in range(0, n_patients, _BLOCK_ROWS))
    jaccard = scipy.sparse.vstack([(sets[rows] @ columns) * chosen[rows] for rows in blocks])
    jaccard.data /= 2 * (count + 1) - jaccard.data
    return Graph(scipy.sparse.csr_array(jaccard.maximum(jaccard.T)), place)


def _neighbourhood(n_patients: int, n_neighbours: int) -> int:
    return min(n_neighbours, n_patients // 4 + 1)


def _strongest(weights: Any, n_neighbours: int) -> Array:
    """Each node's most strongly linked others."""
    n_patients = weights.shape[0]
    count, found = _neighbourhood(n_patients, n_neighbours), []
    if sparse := scipy.sparse.issparse(weights):
        weights = scipy.sparse.csr_array(weights)
        count = min(count, max(2, np.diff(weights.indptr).min() - 1))
    for start in range(0, n_patients, _BLOCK_ROWS):
        block = weights[start : start + _BLOCK_ROWS]
        block = block.toarray() if sparse else block.copy()
        np.fill_diagonal(block[:, start:], -1)
        found.append(largest(block, count)[0])
    return np.vstack(found)


def modularity(weights: Any, labels: Array, resolution: float = 1.0) -> float:
    """The modularity of these labels on a symmetric sparse graph."""
    between = _collapse(weights, labels)
    shares = between.sum(axis=1) / between.sum()
    return float(between.trace() / between.sum() - resolution * shares @ shares)


def communities(weights: Any, resolution: float, rng: np.random.Generator) -> Array:
    """Louvain's method. As in Leiden's, a community is cut into its connected parts."""
    from scipy.sparse.csgraph import connected_components

    labels, level = np.arange(weights.shape[0]), weights
    while True:
        moved = _move_nodes(level, np.arange(level.shape[0]), resolution, rng)
        if len(np.unique(moved)) == level.shape[0]:
            break
        moved = np.unique(moved, return_inverse=True)[1]
        labels, level = moved[labels], _collapse(level, moved)
    labels = _move_nodes(weights, labels, resolution, rng)
    inside = weights.tocoo(copy=True)
    inside.data[labels[inside.row] != labels[inside.col]] = 0
    inside.eliminate_zeros()
    return np.asarray(connected_components(inside, directed=False)[1])


def _indicators(labels: Array) -> scipy.sparse.csr_array:
    return links(labels[:, None], np.ones((len(labels), 1)), labels.max() + 1)


def _collapse(weights: Any, labels: Array) -> scipy.sparse.csr_array:
    members = _indicators(labels)
    return scipy.sparse.csr_array(members.T @ (weights @ members))


def _move_nodes(weights: Any, labels: Array, resolution: float, rng: np.random.Generator) -> Array:
    """Move nodes to their best neighbouring community until modularity stops rising.

    A random share of the nodes moves at once. Where that does harm, it is undone and the share
    halves; the single best move always helps.
    """
    strengths, loops = weights.sum(axis=1), weights.diagonal()
    pull = strengths * resolution / strengths.sum()
    # The tiny loop lists every node's own community among its candidates.
    others = weights + scipy.sparse.diags_array(1e-12 * strengths.mean() - loops)
    best, share, tried = -np.inf, 0.7, labels
    while True:
        towards = scipy.sparse.csr_array(others @ _indicators(tried))
        rows = np.repeat(np.arange(len(tried)), np.diff(towards.indptr))
        own = towards.indices == tried[rows]
        totals = np.bincount(tried, strengths)
        gains = towards.data - pull[rows] * (totals[towards.indices] - own * strengths[rows])
        reached = gains[own].sum() / strengths.sum()
        if reached > best + _LEAST_GAIN:
            labels, best = tried, reached
            most = np.maximum.reduceat(gains, towards.indptr[:-1])
            wanted, is_most = labels.copy(), gains == most[rows]
            wanted[rows[is_most]] = towards.indices[is_most]
            benefit = most - gains[own]
            restless = np.flatnonzero(benefit > _LEAST_GAIN * strengths.sum())
        elif share * len(restless) < 2:
            return labels
        else:
            share /= 2
        if not len(restless):
            return labels
        count = int(share * len(restless))
        movers = rng.choice(restless, count, replace=False) if count > 1 else benefit.argmax()
        tried = labels.copy()
        tried[movers] = wanted[movers]


def _merge_down(weights: Any, labels: Array, k: int) -> Array:
    """Merge the pair that is most linked for its size, until k communities are left."""
    between = _collapse(weights, labels).toarray()
    merged = np.arange(len(between))
    while len(between) > k:
        strengths = between.sum(axis=1)
        gains = between - np.outer(strengths, strengths) / strengths.sum()
        np.fill_diagonal(gains, -np.inf)
        kept, gone = sorted(np.unravel_index(gains.argmax(), gains.shape))
        between[kept] += between[gone]
        between[:, kept] += between[:, gone]
        between = np.delete(np.delete(between, gone, axis=0), gone, axis=1)
        merged[merged == gone] = kept
        merged[merged > gone] -= 1
    return merged[labels]
