"""The third step's interface: a representation and k in, labels out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from omistrat.findings import Findings
from omistrat.integrate.base import Embedding, Representation
from omistrat.limits import MIN_SUBTYPE_SIZE
from omistrat.linalg import Array
from omistrat.prepare.views import Views
from omistrat.stats.silhouette import silhouettes


@dataclass(frozen=True)
class Partition:
    """Clusters of the training patients.

    Attributes
    ----------
    labels
        From 0 to k − 1, in any order.
    membership
        Patients × k, each row summing to 1.
    assign
        The membership of new patients. It must pickle, so it is no lambda or closure.
    score
        The value that the partition optimised, for `Partitioner.rate`.
    findings
        What the partition has to report, such as whether it converged.

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> fit = get_method("kmeans", n_clusters=3).fit(simulate_cohort(45))
    >>> fit.partition_.membership.shape
    (45, 3)
    """

    labels: Array
    membership: Array
    assign: Callable[[Views], Array]
    score: float = float("nan")
    findings: Findings = field(default_factory=Findings)


def least_size(n_patients: int) -> int:
    """The smallest group that is a subtype and not a few outliers; less in a very small cohort."""
    return min(MIN_SUBTYPE_SIZE, max(2, n_patients // 10 + 1))


def undivided(n_patients: int) -> Partition:
    """Everyone in one cluster."""
    return Partition(np.zeros(n_patients, dtype=int), np.ones((n_patients, 1)), _all_together)


def _all_together(views: Views) -> Array:
    return np.ones((views.n_patients, 1))


class Partitioner(BaseEstimator):  # type: ignore[misc]
    """Settings of a clustering. It keeps no state, and takes an embedding or a graph alike.

    Examples
    --------
    >>> from omistrat.partition import KMeans
    >>> points = Embedding(np.array([[0.0], [0.1], [5.0], [5.1]]), place=None)
    >>> np.bincount(KMeans().split(points, 2, seed=0).labels).tolist()
    [2, 2]
    """

    compares_pairs: ClassVar[bool] = False

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        """Cluster into `n_clusters`."""
        raise NotImplementedError

    def split_each(
        self, representations: dict[int, Representation], seed: int
    ) -> dict[int, Partition]:
        """Cluster for each k. Override it where the values of k can share work, such as a tree."""
        return {k: self.split(each, k, seed) for k, each in representations.items()}

    def rate(
        self, representations: dict[int, Representation], partitions: dict[int, Partition]
    ) -> pd.Series:
        """A score for each k, higher being better, named for its criterion.

        Where each k has an embedding of its own, every k is scored in all of them: widths shrink
        with each added dimension, which would otherwise favour the smallest k.
        """
        labels = np.array([partitions[k].labels for k in representations])
        widths = [
            silhouettes(embedding.values, labels).mean(axis=1)
            for embedding, _ in shared_embeddings(representations)
        ]
        return pd.Series(np.mean(widths, axis=0), list(representations), name="silhouette")


def shared_embeddings(
    representations: dict[int, Representation],
) -> list[tuple[Embedding, list[int]]]:
    """Each distinct embedding, with the values of k that it serves."""
    shared: dict[int, tuple[Embedding, list[int]]] = {}
    for k, representation in representations.items():
        embedding = representation.as_embedding(k)
        shared.setdefault(id(embedding), (embedding, []))[1].append(k)
    return list(shared.values())
