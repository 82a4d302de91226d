"""Hierarchical clustering, from the leaves up and from the root down."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
import pandas as pd

from omistrat.errors import InputError, check_choice
from omistrat.findings import Findings
from omistrat.integrate.base import Embedding, Representation
from omistrat.linalg import Array
from omistrat.partition.base import Partition, Partitioner, shared_embeddings
from omistrat.partition.distances import Distance, Ruler, by_mean_distance
from omistrat.partition.kmeans import by_nearest_centre

Linkage = Literal["ward", "ward.D", "average", "complete", "single", "weighted"]
LINKAGES = get_args(Linkage)


def agglomerate(distances: Array, linkage: Linkage) -> Array:
    """SciPy's linkage matrix for a square matrix of distances."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    pairs = squareform(distances, checks=False)
    if linkage != "ward.D":
        return np.asarray(hierarchy.linkage(pairs, linkage))
    merges: Array = hierarchy.linkage(np.sqrt(pairs), "ward")
    merges[:, 2] **= 2
    return merges


def cut(merges: Array, k: int) -> Array:
    """The labels before the last k − 1 merges: exactly k clusters, even where heights tie."""
    n_leaves = len(merges) + 1
    parent = np.arange(2 * n_leaves - k)
    parent[merges[: n_leaves - k, :2].astype(int)] = parent[n_leaves:, None]
    for _ in range(n_leaves.bit_length()):
        parent = parent[parent]
    return np.unique(parent[:n_leaves], return_inverse=True)[1]


def dendrogram(merges: Array) -> Findings:
    """The table ``dendrogram(left, right, height, size)``, a row for each merge as in SciPy.

    Leaves are numbered from 0 in the order of the patients' ids, and merges after them.
    """
    left, right, _, size = merges.T.astype(int)
    table = pd.DataFrame({"left": left, "right": right, "height": merges[:, 2], "size": size})
    return Findings(tables={"dendrogram": table})


class _Tree(Partitioner):
    """One tree serves every k that shares an embedding."""

    compares_pairs = True

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        return self.split_each({n_clusters: representation}, seed)[n_clusters]

    def split_each(
        self, representations: dict[int, Representation], seed: int
    ) -> dict[int, Partition]:
        partitions: dict[int, Partition] = {}
        for embedding, ks in shared_embeddings(representations):
            partitions.update(self._cut_each(embedding, ks))
        return partitions

    def _cut_each(self, embedding: Embedding, ks: list[int]) -> Iterator[tuple[int, Partition]]:
        raise NotImplementedError


class Hierarchical(_Tree):
    """Merge the two closest clusters until k are left.

    Parameters
    ----------
    linkage
        The distance between clusters: ward, average, complete, single or weighted. R calls this
        ward ward.D2; its ward.D, which treats the distances as already squared, is here too.
    distance
        The distance between patients: euclidean, or (1 − correlation) / 2 by pearson or spearman.
        The linkage ward takes only the first.

    References
    ----------
    Ward, J. Am. Stat. Assoc. 58, 236-244 (1963).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(partition=Hierarchical(linkage="average"), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(self, linkage: Linkage = "ward", distance: Distance = "euclidean") -> None:
        self.linkage = linkage
        self.distance = distance

    def _cut_each(self, embedding: Embedding, ks: list[int]) -> Iterator[tuple[int, Partition]]:
        check_choice("linkage", self.linkage, LINKAGES)
        ruler = Ruler.of(embedding, self.distance)
        if self.linkage == "ward" and self.distance != "euclidean":
            raise InputError(
                f"Ward's linkage needs Euclidean distances. With distance={self.distance}, "
                "add `param={'linkage': 'average'}` or `param={'linkage': 'complete'}`."
            )
        distances = ruler.within()
        merges = agglomerate(distances, self.linkage)
        tree = dendrogram(merges)
        for k in ks:
            if self.linkage == "ward":
                yield k, replace(by_nearest_centre(embedding, cut(merges, k)), findings=tree)
            else:
                yield k, by_mean_distance(ruler, distances, cut(merges, k), tree)


class Diana(_Tree):
    """Split the widest cluster until there are k (divisive analysis).

    The member farthest from the rest starts a splinter group, which then takes, one at a time,
    whoever is on average closer to it than to the remainder.

    Parameters
    ----------
    distance
        The distance between patients: euclidean, or (1 − correlation) / 2 by pearson or spearman.

    References
    ----------
    Kaufman and Rousseeuw, Finding Groups in Data (Wiley, 1990), chapter 6.

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(partition=Diana(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(self, distance: Distance = "euclidean") -> None:
        self.distance = distance

    def _cut_each(self, embedding: Embedding, ks: list[int]) -> Iterator[tuple[int, Partition]]:
        ruler = Ruler.of(embedding, self.distance)
        distances = ruler.within()
        labels = np.zeros(len(distances), dtype=int)
        diameters = [distances.max()]
        for k in range(2, max(ks) + 1):
            widest = int(np.argmax(diameters))
            labels[_splinter(distances, labels == widest)] = k - 1
            diameters[widest] = _diameter(distances, labels == widest)
            diameters.append(_diameter(distances, labels == k - 1))
            if k in ks:
                yield k, by_mean_distance(ruler, distances, labels.copy(), Findings())


def _diameter(distances: Array, members: Array) -> float:
    """The largest distance within a cluster; below 0 for one patient, who cannot be split."""
    if members.sum() == 1:
        return -1.0
    return float(
        max(distances[row].max(where=members, initial=0) for row in np.flatnonzero(members))
    )


def _splinter(distances: Array, members: Array) -> list[int]:
    rows = np.flatnonzero(members)
    to_all = (distances @ members.astype(float))[rows]
    to_splinter = np.zeros(len(rows))
    moved = [int(to_all.argmax())]
    while len(moved) < len(rows) - 1:
        to_splinter += distances[rows[moved[-1]], rows]
        to_all[moved[-1]] = -np.inf
        gains = (to_all - to_splinter) / (len(rows) - len(moved) - 1) - to_splinter / len(moved)
        if gains.max() <= 0:
            break
        moved.append(int(gains.argmax()))
    return list(rows[moved])
