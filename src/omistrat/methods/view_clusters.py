"""Late integration: cluster each view alone, then join the clusterings (COCA and PINS)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.errors import check_at_least
from omistrat.findings import Findings
from omistrat.integrate.base import Embedding, Integrator, Representation
from omistrat.integrate.factors.pca import Chain, Rotation
from omistrat.integrate.stack import Stack
from omistrat.linalg import Array, median_length, one_hot, shortened, squared_distances
from omistrat.methods.resampling import Resampling, consensus_findings
from omistrat.parallel import random_stream, run_tasks
from omistrat.partition.base import least_size
from omistrat.partition.kmeans import cluster_means, kmeans
from omistrat.partition.lloyd import best_start, cheapest_space
from omistrat.prepare.views import View, Views

_COMPONENTS = 200
_STARTS = 20
_PERTURBED_STARTS = 5
# Small beside the distance between two clusters, which is √2, so that it only breaks ties.
_TIE_BREAK = 0.1


@dataclass(frozen=True)
class _Clusters:
    """The k-means centres of one view, among its principal components.

    Patients are drawn in to the median distance first, lest a few extreme ones take a cluster.
    """

    rotation: Rotation
    radius: float
    centres: Array
    detail: float = 0.0

    @classmethod
    def learn(cls, view: View, k: int, seed: int) -> "_Clusters":
        components = view.components(_COMPONENTS)
        k = min(k, len(view.rows))
        radius = median_length(components.scores)
        points = shortened(components.scores, radius)
        labels = kmeans(points, k, random_stream(seed, k), _STARTS)[0]
        rotation = Rotation(view.values.mean(axis=0), components.loadings)
        return cls(rotation, radius, cluster_means(points, labels))

    def labels(self, scores: Array) -> Array:
        nearest: Array = squared_distances(scores, self.centres).argmin(axis=1)
        return nearest

    def __call__(self, view: View) -> View:
        """Indicators of the nearest centre, followed by the components times `detail`."""
        scores = shortened(self.rotation(view.values), self.radius)
        values = one_hot(self.labels(scores), len(self.centres))
        if self.detail:
            values = np.hstack([values, self.detail * scores])
        names = pd.RangeIndex(values.shape[1])
        return View(view.name, values, view.rows, names, Kind.CONTINUOUS, values)


@dataclass(frozen=True)
class _Indicators:
    """Replaces each view by the clusters that its patients fall in."""

    clusters: dict[str, _Clusters]

    def __call__(self, views: Views) -> Views:
        return Views(views.patients, {name: self.clusters[name](v) for name, v in views.items()})


class ClusterOfClusters(Integrator):
    """k-means in each view, then k-means on the indicators of those clusters, in many subsamples.

    Parameters
    ----------
    n_view_clusters
        The clusters of each view. By default as many as there are subtypes.
    n_resamples, fraction
        The number of runs, and the share of the patients in each.
    """

    compares_pairs = True

    def __init__(
        self, n_view_clusters: int | None = None, n_resamples: int = 100, fraction: float = 0.8
    ) -> None:
        self.n_view_clusters = n_view_clusters
        self.n_resamples = n_resamples
        self.fraction = fraction

    def represent_each(
        self, views: Views, ks: Sequence[int], seed: int
    ) -> dict[int, Representation]:
        if self.n_view_clusters is not None:
            check_at_least(2, n_view_clusters=self.n_view_clusters)
        resampling = Resampling(n_resamples=self.n_resamples, fraction=self.fraction)
        graphs = {}
        for k in ks:
            count = self.n_view_clusters or k
            indicate = _Indicators({n: _Clusters.learn(v, count, seed) for n, v in views.items()})
            graph = resampling.represent_each(indicate(views), [k], seed)[k].as_graph()
            graphs[k] = replace(graph, place=Chain(indicate, graph.place))
        findings = consensus_findings({k: graph.weights for k, graph in graphs.items()})
        return {k: replace(graph, findings=findings) for k, graph in graphs.items()}


class StableClusters(Integrator):
    """In each view, the k-means clusters that change least when noise is added.

    The squared distance between two patients then counts the views that part them. The views' own
    values break its ties, and so divide further where the stable clusters are fewer than k. It
    reports ``view_stability(view, k, stability, chosen)``, where stability is the mean share of
    pairs that a perturbed clustering treats as the original does.

    Parameters
    ----------
    max_view_clusters
        Each view is tried with 2 to this many clusters.
    n_perturbations
        How often noise is added. Its spread is the median of the features'.
    """

    def __init__(self, max_view_clusters: int = 5, n_perturbations: int = 20) -> None:
        self.max_view_clusters = max_view_clusters
        self.n_perturbations = n_perturbations

    def represent(self, views: Views, seed: int) -> Embedding:
        check_at_least(2, max_view_clusters=self.max_view_clusters)
        check_at_least(1, n_perturbations=self.n_perturbations)
        found = run_tasks(lambda v: self._most_stable(v, seed), list(views.values()), "Perturbing")
        clusters, tables = zip(*found, strict=True)
        indicate = _Indicators(dict(zip(views, clusters, strict=True)))
        stacked = Stack(rotate=False).represent(indicate(views), seed)
        findings = Findings(tables={"view_stability": pd.concat(tables, ignore_index=True)})
        return Embedding(stacked.values, Chain(indicate, stacked.place), findings)

    def rate(
        self, views: Views, representations: dict[int, Representation], seed: int
    ) -> pd.Series:
        """What the k-th cluster adds to the fit of k-means, over what the next adds.

        A silhouette would reward a cluster for every combination of the views' clusters.
        """
        ks = list(representations)
        points = representations[ks[0]].as_embedding(ks[0]).values
        around = {k + step for k in ks for step in (-1, 0, 1)}
        left = {k: kmeans(points, k, random_stream(seed, k), _STARTS)[2] for k in around}
        # What the smallest subtype would add keeps the ratio of two tiny gains near 1.
        floor = least_size(len(points)) * points.var(axis=0).sum()
        ratios = {k: (left[k - 1] - left[k] + floor) / (left[k] - left[k + 1] + floor) for k in ks}
        return pd.Series(ratios, name="levelling of the fit")

    def _most_stable(self, view: View, seed: int) -> tuple[_Clusters, pd.DataFrame]:
        scores = view.components(_COMPONENTS).scores
        scores = shortened(scores, median_length(scores))
        ks = range(2, min(self.max_view_clusters, len(scores) - 1) + 1) or range(2, 3)
        candidates = [_Clusters.learn(view, k, seed) for k in ks]
        originals = [each.labels(scores) for each in candidates]
        noise, rng = np.median(view.values.std(axis=0)), random_stream(seed, 0)
        agreements = []
        for _ in range(self.n_perturbations):
            space = cheapest_space(scores + noise * rng.standard_normal(scores.shape))
            perturbed = (best_start(space, k, _PERTURBED_STARTS, rng) for k in ks)
            agreements.append(list(map(_rand_index, originals, perturbed)))
        stability = np.mean(agreements, axis=0)
        best = int(stability.argmax())
        table = pd.DataFrame({"view": view.name, "k": ks, "stability": stability})
        detail = _TIE_BREAK / np.sqrt(scores.var(axis=0).sum())
        return replace(candidates[best], detail=detail), table.assign(chosen=table.index == best)


def _rand_index(first: Array, second: Array) -> float:
    """The share of pairs that two labellings both join or both part."""
    table = one_hot(first).T @ one_hot(second)
    joined = (table.sum(axis=0) ** 2).sum() + (table.sum(axis=1) ** 2).sum()
    return float(1 - (joined - 2 * (table**2).sum()) / max(len(first) * (len(first) - 1), 1))
