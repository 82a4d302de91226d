"""The distances on which trees are built, and membership by mean distance to a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy.special import softmax

from omistrat.errors import InputError, check_choice
from omistrat.findings import Findings
from omistrat.integrate.base import Embedding
from omistrat.integrate.stack import Stacked
from omistrat.limits import check_dense
from omistrat.linalg import Array, gram_distances, one_hot, squared_distances, unit_rows
from omistrat.partition.base import Partition
from omistrat.prepare.views import Views

Distance = Literal["euclidean", "pearson", "spearman"]
DISTANCES = get_args(Distance)


@dataclass(frozen=True)
class Ruler:
    """Euclidean distance, or (1 − ρ) / 2 between profiles, from any patients to the training ones.

    Profiles are centred and scaled to length 1, where (1 − ρ) / 2 is a quarter of d².
    """

    distance: Distance
    points: Array
    place: Callable[[Views], Array]
    unknown: Array | None = None

    @classmethod
    def of(cls, embedding: Embedding, distance: Distance) -> "Ruler":
        """Correlations are taken over the features where the embedding has them."""
        check_choice("distance", distance, DISTANCES)
        if distance == "euclidean":
            return cls(distance, embedding.values, embedding.place, embedding.unknown)
        points, place = embedding.values, embedding.place
        if isinstance(embedding, Stacked):
            points, place = embedding.join(embedding.join.completion.training), embedding.join
        if points.shape[1] < 3:
            raise InputError(
                f"A correlation between patients needs at least 3 features, and there are "
                f"{points.shape[1]}. Use distance=euclidean."
            )
        return cls(distance, _profiles(points, distance), place)

    def within(self) -> Array:
        """A new matrix of the distances between the training patients."""
        check_dense(len(self.points), "A tree", 2)
        squared = gram_distances(self.points @ self.points.T).astype(float, copy=False)
        if self.unknown is not None:
            squared += self.unknown
            squared += self.unknown[:, None]
            np.fill_diagonal(squared, 0)
        return self._finish(squared)

    def __call__(self, views: Views) -> Array:
        squared = squared_distances(
            _profiles(views.placed_by(self.place), self.distance), self.points
        )
        return self._finish(squared if self.unknown is None else squared + self.unknown)

    def _finish(self, squared: Array) -> Array:
        if self.distance == "euclidean":
            return np.sqrt(squared, out=squared)
        return np.divide(squared, 4, out=squared)


def _profiles(points: Array, distance: Distance) -> Array:
    if distance == "euclidean":
        return points
    if distance == "spearman":
        from scipy.stats import rankdata

        points = rankdata(points, axis=1)
    return unit_rows(points - points.mean(axis=1, keepdims=True))


@dataclass(frozen=True)
class _MeanDistance:
    ruler: Ruler
    averaging: Array
    temperature: float

    def __call__(self, views: Views) -> Array:
        return np.asarray(softmax(self.ruler(views) @ self.averaging / -self.temperature, axis=1))


def by_mean_distance(
    ruler: Ruler, distances: Array, labels: Array, findings: Findings
) -> Partition:
    """The partition that gives new patients to the cluster whose members are nearest on average.

    Shares soften over the spread of these mean distances within a cluster.
    """
    members = one_hot(labels)
    averaging = members / members.sum(axis=0)
    means = distances @ averaging
    relative = means - means.mean(axis=1, keepdims=True)
    spread = (relative - (averaging.T @ relative)[labels]).std()
    temperature = max(float(spread), 1e-9 * float(means.mean()), 1e-100)
    assign = _MeanDistance(ruler, averaging, temperature)
    return Partition(labels, softmax(means / -temperature, axis=1), assign, findings=findings)
