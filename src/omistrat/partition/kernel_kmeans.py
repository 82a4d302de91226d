"""k-means in a kernel's feature space."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import scipy.linalg
from scipy.special import softmax

from omistrat.errors import check_at_least, check_choice
from omistrat.integrate.base import Embedding, Kernel, Representation
from omistrat.integrate.kernels.mkkm import leading_vectors
from omistrat.linalg import Array, one_hot, unit_rows
from omistrat.parallel import random_stream
from omistrat.partition import lloyd
from omistrat.partition.base import Partition, Partitioner
from omistrat.partition.kmeans import by_nearest_centre
from omistrat.prepare.views import Views

Start = Literal["k-means++", "global", "spectral", "spectral-qr"]
STARTS = get_args(Start)
_GLOBAL_CANDIDATES = 10
_BLOCK_ROWS = 500


class KernelKMeans(Partitioner):
    """k-means on a kernel G, where d² to a cluster is G_ii − 2 mean G_ij + mean G_jl.

    On an embedding it is plain k-means, which is the same with G = ΦΦ'.

    Parameters
    ----------
    start
        k-means++; global, which adds one cluster at a time; spectral, which is k-means on the k
        leading eigenvectors; or spectral-qr, which labels them by a pivoted QR.
    n_starts
        The random starts of k-means++ and spectral.
    refine
        Reassign patients after a spectral start until the labels hold.

    References
    ----------
    Dhillon, Guan and Kulis, KDD 2004, 551-556.

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(partition=KernelKMeans(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self, start: Start = "k-means++", n_starts: int = 100, refine: bool = True
    ) -> None:
        self.start = start
        self.n_starts = n_starts
        self.refine = refine

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        check_choice("start", self.start, STARTS)
        check_at_least(1, n_starts=self.n_starts)
        kernel: Kernel | Embedding
        space: lloyd.Space
        if isinstance(representation, Kernel):
            kernel, space = representation, lloyd.Products(representation.gram, np.float64)
        else:
            kernel = representation.as_embedding(n_clusters)
            space = lloyd.Points(kernel.values, np.float64)
        labels = self._start(kernel, space, n_clusters, random_stream(seed, n_clusters))
        if self.refine or not self.start.startswith("spectral"):
            labels = lloyd.polish(space, labels)[0]
        costs = lloyd.costs_of(space, labels)
        inertia = float(np.sum(costs[labels, np.arange(len(labels))] + space.lengths))
        if isinstance(kernel, Embedding):
            return by_nearest_centre(kernel, labels, inertia)
        assign = _NearestMean.learn(kernel, labels)
        return Partition(labels, assign.membership(kernel.gram), assign, inertia)

    def _start(
        self, kernel: Kernel | Embedding, space: lloyd.Space, k: int, rng: np.random.Generator
    ) -> Array:
        if self.start == "global":
            return _grow(space, k)
        if self.start != "k-means++":
            vectors = leading_vectors(kernel, k)
            if self.start == "spectral-qr" and vectors.shape[1] == k:
                return _by_pivots(vectors)
            rough = lloyd.cheapest_space(unit_rows(vectors))
        elif isinstance(kernel, Kernel):
            rough = lloyd.Products(kernel.gram)
        else:
            rough = lloyd.cheapest_space(kernel.values)
        return lloyd.best_start(rough, k, self.n_starts, rng)


def _by_pivots(vectors: Array) -> Array:
    """Label each patient by the pivot that it loads on most (Zha et al., NIPS 2001)."""
    triangle, order = scipy.linalg.qr(vectors.T, mode="r", pivoting=True)
    loads = scipy.linalg.solve_triangular(triangle[:, : len(triangle)], triangle)
    return np.asarray(np.abs(loads).argmax(axis=0)[np.argsort(order)])


def _grow(space: lloyd.Space, k: int) -> Array:
    """Add one centre at a time, trying the patients who promise the largest gain.

    Tzortzis and Likas, IEEE Trans. Neural Netw. 20, 1181-1194 (2009).
    """
    labels = np.zeros(len(space.lengths), dtype=int)
    blocks = np.split(np.arange(len(labels)), range(_BLOCK_ROWS, len(labels), _BLOCK_ROWS))
    for _ in range(1, k):
        costs = lloyd.costs_of(space, labels)
        now = costs.min(axis=0)
        gains = [np.maximum(now - lloyd.costs_to(space, rows), 0).sum(axis=1) for rows in blocks]
        tried = np.argsort(-np.concatenate(gains), kind="stable")[:_GLOBAL_CANDIDATES]
        starts = np.array([np.vstack([costs, added]) for added in lloyd.costs_to(space, tried)])
        settled, inertia = lloyd.settle(space, starts, 100, hartigan=True)
        labels = settled[inertia.argmin()]
    return labels


@dataclass(frozen=True)
class _NearestMean:
    """`kmeans.NearestCentre`, from inner products alone."""

    place: Callable[[Views], Array]
    averaging: Array
    lengths: Array
    variance: float

    @classmethod
    def learn(cls, kernel: Kernel, labels: Array) -> "_NearestMean":
        members = one_hot(labels)
        averaging = members / members.sum(axis=0)
        towards = kernel.gram @ averaging
        between = averaging.T @ towards
        contrasts = scipy.linalg.helmert(len(between))
        residuals = (towards - between[labels]) @ contrasts.T
        whitening = np.linalg.pinv(contrasts @ between @ contrasts.T, hermitian=True)
        variance = float(np.mean(residuals @ whitening * residuals))
        lengths = np.diag(between)
        return cls(kernel.place, averaging, lengths, max(variance, 1e-12 * lengths.mean(), 1e-100))

    def membership(self, rows: Array) -> Array:
        return np.asarray(
            softmax((rows @ self.averaging - self.lengths / 2) / self.variance, axis=1)
        )

    def __call__(self, views: Views) -> Array:
        return self.membership(self.place(views))
