"""From factors to subtypes: k-means, the largest factor, and the ELM's classifier."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from omistrat.errors import check_at_least, check_between
from omistrat.findings import Findings
from omistrat.integrate.base import Representation
from omistrat.linalg import Array, one_hot
from omistrat.partition.base import Partition, Partitioner
from omistrat.partition.kmeans import KMeans
from omistrat.prepare.views import Views


class FactorKMeans(Partitioner):
    """k-means on the factors. It leaves the names `n_starts` and `max_iter` to the model.

    Parameters
    ----------
    kmeans_starts
        The start with the lowest within-cluster sum of squares wins.
    """

    def __init__(self, kmeans_starts: int = 100) -> None:
        self.kmeans_starts = kmeans_starts

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        check_at_least(1, kmeans_starts=self.kmeans_starts)
        return KMeans(self.kmeans_starts).split(representation, n_clusters, seed)


class LargestFactor(Partitioner):
    """Each patient joins their largest factor; k-means where that does not give k subtypes."""

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        embedding = representation.as_embedding(n_clusters)
        factors = embedding.values
        labels = factors.argmax(axis=1)
        if factors.min() < 0 or not factors.shape[1] == len(np.unique(labels)) == n_clusters:
            note = f"The largest factors do not make {n_clusters} subtypes, so k-means found them."
            partition = KMeans().split(representation, n_clusters, seed)
            return replace(partition, findings=Findings(notes={"method": [note]}))
        assign = _LinearShares(embedding.place, np.eye(n_clusters), np.zeros(n_clusters))
        return Partition(labels, assign.membership(factors), assign)


class ElmClassifier(FactorKMeans):
    """k-means on the hidden features H, and for new patients the scores H_new H'(HH' + I/C)⁻¹ Y.

    Y holds the one-hot labels. H and Y are centred on their training means.

    Parameters
    ----------
    kmeans_starts
        The start with the lowest within-cluster sum of squares wins.
    classifier_penalty
        The classifier's ridge penalty, 1/C.
    """

    def __init__(self, kmeans_starts: int = 100, classifier_penalty: float = 1.0) -> None:
        super().__init__(kmeans_starts)
        self.classifier_penalty = classifier_penalty

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        check_between(0, np.inf, classifier_penalty=self.classifier_penalty)
        partition = super().split(representation, n_clusters, seed)
        embedding = representation.as_embedding(n_clusters)
        mean = embedding.values.mean(axis=0)
        centred, targets = embedding.values - mean, one_hot(partition.labels, n_clusters)
        gram = centred.T @ centred + self.classifier_penalty * np.eye(len(mean))
        slopes = scipy.linalg.solve(gram, centred.T @ targets, assume_a="pos")
        assign = _LinearShares(embedding.place, slopes, targets.mean(axis=0) - mean @ slopes)
        return replace(partition, assign=assign)


@dataclass(frozen=True)
class _LinearShares:
    """Membership in proportion to the positive part of linear scores."""

    place: Callable[[Views], Array]
    slopes: Array
    intercepts: Array

    def membership(self, points: Array) -> Array:
        scores = np.maximum(points @ self.slopes + self.intercepts, 1e-300)
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))

    def __call__(self, views: Views) -> Array:
        return self.membership(views.placed_by(self.place))
