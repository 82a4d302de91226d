"""Nearest-neighbour graphs and their spectra."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from omistrat.errors import check_at_least
from omistrat.linalg import Array, top_eigenpairs

NEIGHBOURS = 20
_BLOCK_DISTANCES = 2_000_000
_BLOCK_ROWS = 128
_LEAST_USEFUL_GROUP = 4
_EIGENVECTORS_AT_ONCE = 10
# A normalised link below this is lost in the rounding of an eigenvalue.
_NO_LINK = 1e-12


def neighbours_for(n_patients: int, n_neighbours: int | None) -> int:
    """By default 20, or a third of a small cohort, whose subtypes more would average away."""
    if n_neighbours is None:
        return min(NEIGHBOURS, max(2, n_patients // 3))
    check_at_least(2, n_neighbours=n_neighbours)
    return min(n_neighbours, n_patients - 1)


def nearest(
    rows: Array, others: Array, count: int, unknown: Array | None = None
) -> tuple[Array, Array]:
    """Positions and squared distances of each row's `count` nearest `others`, nearest first.

    `unknown` is added to the squared distance to each of `others`.
    """
    count = min(count, len(others))
    positions = np.empty((len(rows), count), dtype=np.intp)
    distances = np.empty((len(rows), count), dtype=rows.dtype)
    lengths = np.einsum("ij,ij->i", others, others)
    lengths = lengths if unknown is None else lengths + unknown
    if len(rows) * len(others) <= _BLOCK_DISTANCES:
        # Among themselves, BLAS computes only half of the products.
        group, blocks = 1, iter([(slice(None), lengths - 2 * (rows @ others.T))])
    else:
        group = max(1, math.isqrt(len(others) // (8 * count)))
        blocks = _cost_blocks(rows, others, lengths, group)
    for block, costs in blocks:
        chosen = _smallest(costs, count, group)
        found = np.take_along_axis(costs, chosen, axis=1)
        order = np.argsort(found, axis=1, kind="stable")
        positions[block] = np.take_along_axis(chosen, order, axis=1)
        distances[block] = np.take_along_axis(found, order, axis=1)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    return positions, np.maximum(distances, 0, out=distances)


def _cost_blocks(
    rows: Array, others: Array, lengths: Array, group: int
) -> Iterator[tuple[slice, Array]]:
    """|y|² − 2 x·y in one product. The columns that fill up the last group are never near."""
    shape = (len(others) + -len(others) % group, others.shape[1] + 1)
    extended = np.zeros(shape, dtype=np.result_type(rows, others))
    extended[: len(others), :-1] = -2 * others
    extended[: len(others), -1] = lengths
    extended[len(others) :, -1] = np.finfo(extended.dtype).max
    height = max(_BLOCK_ROWS, _BLOCK_DISTANCES // len(others))
    for start in range(0, len(rows), height):
        block = slice(start, start + height)
        yield block, np.pad(rows[block], [(0, 0), (0, 1)], constant_values=1) @ extended.T


def _smallest(costs: Array, count: int, group: int) -> Array:
    """Positions of each row's `count` least costs. They lie in the groups of least minimum."""
    if group < _LEAST_USEFUL_GROUP:
        return np.argpartition(costs, count - 1, axis=1)[:, :count]
    minima = costs.reshape(len(costs), group, -1).min(axis=1)
    within = _smallest(minima, count, 1)[:, None] + minima.shape[1] * np.arange(group)[:, None]
    within = within.reshape(len(costs), -1)
    chosen = _smallest(np.take_along_axis(costs, within, axis=1), count, 1)
    return np.take_along_axis(within, chosen, axis=1)


def nearest_others(points: Array, count: int, unknown: Array | None = None) -> tuple[Array, Array]:
    """`nearest` among the points themselves, leaving each out of its own row."""
    positions, squared = nearest(points, points, count + 1, unknown)
    own = positions == np.arange(len(points))[:, None]
    own[~own.any(axis=1), -1] = True
    positions, squared = (each[~own].reshape(len(points), -1) for each in (positions, squared))
    return positions, squared if unknown is None else squared + unknown[:, None]


def links(positions: Array, weights: Array, n_columns: int) -> scipy.sparse.csr_array:
    """The sparse matrix with these weights at these positions of each row."""
    starts = np.arange(0, positions.size + 1, positions.shape[1])
    shape = (len(positions), n_columns)
    return scipy.sparse.csr_array((weights.ravel(), positions.ravel(), starts), shape=shape)


def largest(weights: Array, count: int) -> tuple[Array, Array]:
    """Positions and values of the `count` largest entries of each row, in no order."""
    cut = max(0, weights.shape[1] - count)
    height = max(1, _BLOCK_DISTANCES // weights.shape[1])
    positions = np.empty((len(weights), weights.shape[1] - cut), dtype=np.intp)
    for start in range(0, len(weights), height):
        block = slice(start, start + height)
        positions[block] = np.argpartition(weights[block], cut, axis=1)[:, cut:]
    return positions, np.take_along_axis(weights, positions, axis=1)


def strongest_links(weights: Array, count: int) -> scipy.sparse.csr_array:
    """The `count` largest entries of each row, scaled to sum 1."""
    positions, kept = largest(weights, count)
    return links(positions, kept / kept.sum(axis=1, keepdims=True), weights.shape[1])


def local_links(
    rows: Array, others: Array, count: int = NEIGHBOURS, unknown: Array | None = None
) -> scipy.sparse.csr_array:
    """Gaussian weights, summing to 1, from each row to its nearest `others`."""
    positions, squared = nearest(rows, others, min(count, len(others) // 4 + 1) + 1, unknown)
    widths = squared.mean(axis=1, keepdims=True)
    weights = np.exp(-squared / np.where(widths > 0, widths, 1))
    return links(positions, weights / weights.sum(axis=1, keepdims=True), len(others))


def local_graph(
    points: Array, count: int = NEIGHBOURS, unknown: Array | None = None
) -> scipy.sparse.csr_array:
    """The symmetric graph of each point's nearest neighbours."""
    directed = local_links(points, points, count, unknown)
    return (directed + directed.T) / 2


class Spectrum:
    """Leading eigenpairs of D^-½ W D^-½, where W is the graph made symmetric.

    Each piece of a disconnected graph is solved apart, since all have the eigenvalue 1 and
    Lanczos' method would miss some. Larger pieces come first.
    """

    def __init__(self, weights: Any) -> None:
        symmetric = weights + weights.T
        degrees = np.asarray(symmetric.sum(axis=1)).ravel()
        scale = 1 / np.sqrt(np.where(degrees > 0, degrees, 1))
        if scipy.sparse.issparse(symmetric):
            scaling = scipy.sparse.diags_array(scale)
            symmetric = scipy.sparse.csr_array(scaling @ symmetric @ scaling)
        else:
            symmetric *= scale
            symmetric *= scale[:, None]
        self._normalised = symmetric
        self._solved: dict[int, tuple[Array, Array]] = {}

    @cached_property
    def pieces(self) -> list[Array]:
        """The nodes of each connected piece, the largest first."""
        piece_of = _pieces(self._normalised > _NO_LINK)
        ends = np.cumsum(np.bincount(piece_of))[:-1]
        return sorted(np.split(np.argsort(piece_of, kind="stable"), ends), key=len, reverse=True)

    def leading(self, count: int) -> tuple[Array, Array]:
        """The `count` largest eigenvalues and their vectors."""
        # Solved in fixed steps, so that the answer for one k never depends on the others.
        solved = -(-count // _EIGENVECTORS_AT_ONCE) * _EIGENVECTORS_AT_ONCE
        if solved not in self._solved:
            self._solved[solved] = self._solve(solved)
        values, vectors = self._solved[solved]
        return values[:count], vectors[:, :count]

    def _solve(self, count: int) -> tuple[Array, Array]:
        if len(self.pieces) == 1:
            return top_eigenpairs(self._normalised, count)
        pieces = self.pieces[:count]
        found = []
        for nodes in pieces:
            piece = self._normalised[nodes][:, nodes]
            values, vectors = top_eigenpairs(piece, count - len(pieces) + 1)
            values[0] = 1
            found += [(min(v, 1), nodes, x) for v, x in zip(values, vectors.T, strict=True)]
        found = sorted(found, key=lambda pair: -pair[0])[:count]
        vectors = np.zeros((self._normalised.shape[0], len(found)))
        for column, (_, nodes, vector) in enumerate(found):
            vectors[nodes, column] = vector
        return np.array([value for value, _, _ in found]), vectors


def _pieces(linked: Any) -> Array:
    if scipy.sparse.issparse(linked):
        from scipy.sparse.csgraph import connected_components

        return np.asarray(connected_components(linked, directed=False)[1])
    # Converting a dense graph for SciPy would cost more than this search.
    piece_of = np.full(len(linked), -1)
    while (piece_of < 0).any():
        frontier, piece = np.argmin(piece_of, keepdims=True), piece_of.max() + 1
        while len(frontier):
            piece_of[frontier] = piece
            frontier = np.flatnonzero(linked[frontier].any(axis=0) & (piece_of < 0))
    return piece_of
