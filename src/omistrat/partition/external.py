"""Any scikit-learn clusterer as the third step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from omistrat.errors import InputError
from omistrat.findings import Findings
from omistrat.integrate.base import Representation
from omistrat.integrate.neighbours import local_links
from omistrat.linalg import Array, one_hot
from omistrat.partition.base import Partition, Partitioner
from omistrat.partition.graph import NeighbourVote
from omistrat.prepare.views import Views


class SklearnClusterer(Partitioner):
    """Cluster the embedding with a scikit-learn estimator.

    k goes to its ``n_clusters`` or ``n_components``; one that has neither, such as HDBSCAN, finds
    its own number. Patients that it calls noise join the cluster of their nearest neighbours. New
    patients go by its ``predict_proba`` or ``predict``, or else by their nearest neighbours.

    Parameters
    ----------
    estimator
        Anything with ``fit_predict``. It is cloned, and seeded unless it has a seed of its own.

    Examples
    --------
    >>> from sklearn.cluster import Birch
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(partition=SklearnClusterer(Birch()), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        embedding = representation.as_embedding(n_clusters)
        points, estimator = embedding.values, self._configured(n_clusters, seed)
        found = np.asarray(estimator.fit_predict(points))
        name, noise = type(estimator).__name__, found < 0
        if noise.all():
            raise InputError(f"{name} calls every patient noise. Loosen its parameters.")
        classes = np.unique(found[~noise])
        labels = np.searchsorted(classes, found)
        votes = local_links(points, points[~noise]) @ one_hot(labels[~noise])
        labels[noise] = votes[noise].argmax(axis=1)
        notes = []
        if noise.any():
            notes.append(
                f"{name} called {noise.sum():,} patients noise; each was given the subtype of "
                "their nearest neighbours."
            )
        if len(classes) != n_clusters:
            notes.append(f"{name} found {len(classes)} clusters of its own accord.")
        findings = Findings(notes={"method": notes} if notes else {})
        if hasattr(estimator, "predict") and not noise.any():
            predict = _Predict(embedding.place, estimator, classes)
            return Partition(labels, predict.membership(points), predict, findings=findings)
        own = one_hot(labels)
        vote = NeighbourVote(embedding.link, own)
        return Partition(labels, (own + votes) / 2, vote, findings=findings)

    def _configured(self, n_clusters: int, seed: int) -> Any:
        if not hasattr(self.estimator, "fit_predict"):
            raise InputError(
                f"{self.estimator!r} is not a scikit-learn clusterer: it has no fit_predict."
            )
        estimator = clone(self.estimator)
        known = estimator.get_params()
        # In a pipeline, the last step is the clusterer.
        last = f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""
        counts = [name for name in (f"{last}n_clusters", f"{last}n_components") if name in known]
        # A count of None means that a threshold decides instead.
        settings = {name: n_clusters for name in counts[:1] if known[name] is not None}
        seeds = [name for name in known if name.endswith("random_state") and known[name] is None]
        return estimator.set_params(**settings, **dict.fromkeys(seeds, seed))


@dataclass(frozen=True)
class _Predict:
    place: Callable[[Views], Array]
    estimator: Any
    classes: Array

    def membership(self, points: Array) -> Array:
        if hasattr(self.estimator, "predict_proba"):
            shares = self.estimator.predict_proba(points)[:, self.classes]
        else:
            shares = self.estimator.predict(points)[:, None] == self.classes
        shares = shares + np.finfo(float).tiny
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def __call__(self, views: Views) -> Array:
        return self.membership(views.placed_by(self.place))
