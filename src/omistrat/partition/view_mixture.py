"""Spectral clusters, refined by a Gaussian mixture in which each view has its own covariance."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from omistrat.errors import check_at_least, check_between
from omistrat.integrate.base import Embedding, Representation
from omistrat.integrate.weighted.integrator import Block, FusedGraph
from omistrat.linalg import Array, one_hot
from omistrat.parallel import random_stream
from omistrat.partition.base import Partition, Partitioner
from omistrat.partition.kmeans import by_nearest_centre, kmeans
from omistrat.prepare.views import Views

_ROUNDING = 1e-9


@dataclass(frozen=True)
class _Mixture:
    """The log of each cluster's size, and a linear discriminant for each block."""

    blocks_of: Callable[[Views], list[Block]]
    log_sizes: Array
    slopes: list[Array]
    intercepts: list[Array]

    def membership(self, blocks: list[Block], n_patients: int) -> Array:
        """A view counts by the root of its weight, relative to the best that the patient has."""
        evidence, best = np.zeros((n_patients, len(self.log_sizes))), np.zeros(n_patients)
        for block, slopes, intercepts in zip(blocks, self.slopes, self.intercepts, strict=True):
            trust = np.sqrt(block.weight)
            evidence[block.rows] += trust * (block.directions @ slopes + intercepts)
            best[block.rows] = np.maximum(best[block.rows], trust)
        shares: Array = softmax(self.log_sizes + evidence / best[:, None], axis=1)
        return shares

    def __call__(self, views: Views) -> Array:
        return self.membership(views.placed_by(self.blocks_of), views.n_patients)


class ViewMixture(Partitioner):
    """k-means in the embedding, then a few steps of EM on the views themselves.

    The clusters share one covariance in each view, so that a gradient which runs through all of
    them counts little, and a patient is judged by the views that they have. It follows
    `WeightedGraphs`; any other representation counts as one view. No step depends on the seed.

    Parameters
    ----------
    shrinkage
        How far each covariance is drawn towards a sphere.
    em_steps
        The steps of EM. Run to the end, it lets overlapping clusters swallow each other.
    resolution
        Of the modularity that chooses k, with the eigengap; a higher one gives more subtypes.
    n_starts
        The starts of k-means.

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> from omistrat.integrate import WeightedGraphs
    >>> Method(None, WeightedGraphs(), ViewMixture()).fit(simulate_cohort()).n_clusters_
    3
    """

    def __init__(
        self, shrinkage: float = 0.5, em_steps: int = 5, resolution: float = 0.9, n_starts: int = 30
    ) -> None:
        self.shrinkage = shrinkage
        self.em_steps = em_steps
        self.resolution = resolution
        self.n_starts = n_starts

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        check_at_least(1, n_starts=self.n_starts)
        check_at_least(0, em_steps=self.em_steps)
        check_between(0, 1, shrinkage=self.shrinkage)
        check_between(0, np.inf, resolution=self.resolution)
        embedding = representation.as_embedding(n_clusters)
        blocks_of: Callable[[Views], list[Block]] = partial(_placed_block, embedding)
        blocks = _one_block(embedding.values)
        if isinstance(embedding, FusedGraph):
            blocks, blocks_of = embedding.blocks, embedding.blocks_of
        points = np.ascontiguousarray(embedding.values)
        start = kmeans(points, n_clusters, random_stream(0, n_clusters), self.n_starts)[0]
        shares, refined = one_hot(start, n_clusters), None
        for _ in range(self.em_steps):
            mixture = self._learn(blocks_of, blocks, shares)
            shares = mixture.membership(blocks, len(points))
            labels = shares.argmax(axis=1)
            # EM may starve a cluster, and the number asked for is a promise.
            if len(np.unique(labels)) < n_clusters:
                break
            refined = Partition(labels, shares, mixture)
        return refined or by_nearest_centre(embedding, start)

    def rate(
        self, representations: dict[int, Representation], partitions: dict[int, Partition]
    ) -> pd.Series:
        """Modularity plus 2 (1 − 1/k) times the eigengap; the first gaps are wide in any cohort."""
        graphs = {k: each for k, each in representations.items() if isinstance(each, FusedGraph)}
        if not graphs:
            return super().rate(representations, partitions)
        scores = {}
        for k, fused in graphs.items():
            members = one_hot(partitions[k].labels).astype(fused.graph.dtype)
            sizes = members.mean(axis=0)
            modularity = np.vdot(members, fused.graph @ members) / len(members)
            modularity += (1 - self.resolution) * sizes @ sizes
            eigengap = fused.eigenvalues[k - 2] - fused.eigenvalues[k - 1]
            scores[k] = modularity + 2 * (1 - 1 / k) * eigengap
        return pd.Series(scores, name="modularity and eigengap", dtype=float)

    def _learn(
        self, blocks_of: Callable[[Views], list[Block]], blocks: list[Block], shares: Array
    ) -> _Mixture:
        """The M step. Patients count by the fourth power of their views' total weight.

        Many who have only a weak view would otherwise pull the clusters towards its batches.
        """
        coverage = np.zeros(len(shares))
        for block in blocks:
            coverage[block.rows] += block.weight
        shares = shares * coverage[:, None] ** 4
        slopes, intercepts = [], []
        for block in blocks:
            own = shares[block.rows] / shares[block.rows].sum()
            mean = own.sum(axis=1) @ block.directions
            centred = block.directions - mean
            # A cluster that has nobody in this view lies at the view's mean.
            sizes = own.sum(axis=0) + _ROUNDING
            centres = own.T @ centred / sizes[:, None]
            within = (centred.T * own.sum(axis=1)) @ centred - (centres.T * sizes) @ centres
            # A full covariance of genotypes would make every boundary that of one gene.
            kept = (1 - self.shrinkage) / (2 if block.binary else 1)
            sphere = np.vdot(within, within) / max(np.trace(within), _ROUNDING)
            within = kept * within + ((1 - kept) * sphere + _ROUNDING) * np.eye(len(within))
            slopes.append(np.linalg.solve(within, centres.T))
            intercepts.append(-np.einsum("kd,dk->k", mean + centres / 2, slopes[-1]))
        return _Mixture(blocks_of, np.log(shares.sum(axis=0)), slopes, intercepts)


def _one_block(points: Array) -> list[Block]:
    return [Block(points, np.arange(len(points)), 1.0, binary=False)]


def _placed_block(embedding: Embedding, views: Views) -> list[Block]:
    return _one_block(views.placed_by(embedding.place))
