"""k-means, with all starts in one matrix product."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from omistrat.errors import check_at_least
from omistrat.integrate.base import Embedding, Representation
from omistrat.linalg import Array, one_hot, squared_distances
from omistrat.parallel import random_stream
from omistrat.partition.base import Partition, Partitioner
from omistrat.partition.lloyd import Points, best_start, cheapest_space, draw_centres, polish
from omistrat.prepare.views import Views


def plus_plus_starts(points: Array, k: int, n_starts: int, rng: np.random.Generator) -> Array:
    """Positions of k-means++ centres, starts × k."""
    return draw_centres(Points(points), k, n_starts, rng)


def kmeans(
    points: Array, k: int, rng: np.random.Generator, n_starts: int = 100, max_iter: int = 100
) -> tuple[Array, Array, float]:
    """Labels, centres and within-cluster sum of squares of the best start.

    The starts run in single precision, and the best one is finished in double.
    """
    rough = best_start(cheapest_space(points), k, n_starts, rng, max_iter)
    labels, inertia = polish(Points(points, np.float64), rough, max_iter)
    return labels, cluster_means(points, labels), inertia


def cluster_means(points: Array, labels: Array) -> Array:
    """The mean of each cluster's rows."""
    members = one_hot(labels).T
    return np.asarray(members @ points / members.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class NearestCentre:
    """Membership as in a mixture of equal spheres, whose spread is that along the centres' span."""

    place: Callable[[Views], Array]
    centres: Array
    variance: float

    @classmethod
    def learn(
        cls, place: Callable[[Views], Array], points: Array, labels: Array, centres: Array
    ) -> "NearestCentre":
        """Take the spread from the training patients."""
        span = np.linalg.qr((centres[1:] - centres[0]).T)[0]
        residuals = points @ span - (centres @ span)[labels]
        variance = float(np.mean(residuals**2)) if residuals.size else 1.0
        return cls(place, centres, max(variance, 1e-12 * float(np.mean(centres**2)), 1e-100))

    def membership(self, points: Array) -> Array:
        """Patients × k."""
        return np.asarray(
            softmax(squared_distances(points, self.centres) / (-2 * self.variance), axis=1)
        )

    def __call__(self, views: Views) -> Array:
        return self.membership(views.placed_by(self.place))


def by_nearest_centre(embedding: Embedding, labels: Array, score: float = np.nan) -> Partition:
    """The partition with these labels, which gives new patients to the nearest mean."""
    points = embedding.values
    assign = NearestCentre.learn(embedding.place, points, labels, cluster_means(points, labels))
    return Partition(labels, assign.membership(points), assign, score)


class KMeans(Partitioner):
    """k-means from greedy k-means++ starts.

    Parameters
    ----------
    n_starts
        The start with the lowest within-cluster sum of squares wins.
    max_iter
        The most iterations of one start.

    References
    ----------
    Arthur and Vassilvitskii, SODA 2007, 1027-1035.

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(partition=KMeans(n_starts=10), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(self, n_starts: int = 100, max_iter: int = 100) -> None:
        self.n_starts = n_starts
        self.max_iter = max_iter

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        check_at_least(1, n_starts=self.n_starts, max_iter=self.max_iter)
        embedding, rng = representation.as_embedding(n_clusters), random_stream(seed, n_clusters)
        labels, _, inertia = kmeans(embedding.values, n_clusters, rng, self.n_starts, self.max_iter)
        return by_nearest_centre(embedding, labels, inertia)
