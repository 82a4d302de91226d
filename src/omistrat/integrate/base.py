"""The second step's interface: views in, one representation of all patients out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from omistrat.findings import Findings
from omistrat.integrate.neighbours import NEIGHBOURS, Spectrum, local_graph, local_links
from omistrat.linalg import Array, positive_eigenpairs, unit_rows
from omistrat.prepare.views import Views


@dataclass(frozen=True)
class Embedding:
    """Patients as points.

    Attributes
    ----------
    values
        Patients × dimensions.
    place
        New patients' rows in the same space. It must pickle, so it is no lambda or closure.
    findings
        What the integration has to report: weights, loadings, whether it converged.
    unknown
        Where rows are partly estimated, the variance that each estimate lacks. Adding it to
        squared distances keeps such patients from seeming alike because they are all smooth.

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> fit = get_method("icluster", n_clusters=3).fit(simulate_cohort(45))
    >>> fit.representation_.values.shape
    (45, 2)
    """

    values: Array
    place: Callable[[Views], Array]
    findings: Findings = field(default_factory=Findings)
    unknown: Array | None = None

    def as_embedding(self, n_clusters: int) -> "Embedding":
        """Itself."""
        return self

    def as_graph(self) -> "Graph":
        """The graph of each point's nearest neighbours."""
        return self._graph

    @cached_property
    def _graph(self) -> "Graph":
        return self.neighbour_graph(NEIGHBOURS)

    def neighbour_graph(self, count: int) -> "Graph":
        """The graph of each point's `count` nearest neighbours."""
        weights = local_graph(self.values, count, self.unknown)
        return Graph(weights, partial(self.link, count=count), self.findings)

    def link(self, views: Views, count: int = NEIGHBOURS) -> Any:
        """Weights from new patients to their nearest training patients."""
        return local_links(self.place(views), self.values, count, self.unknown)


@dataclass(frozen=True)
class SharedFactors(Embedding):
    """The factors as they are clustered. `whole` has all of them as fitted, for `transform`."""

    whole: Embedding = field(kw_only=True)


@dataclass(frozen=True)
class Graph:
    """Patients as nodes.

    Attributes
    ----------
    weights
        Patients × patients, non-negative, dense or sparse.
    place
        New × training patients, dense or sparse, each row summing to 1. It must pickle.
    findings
        As for `Embedding`.

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> fit = get_method("snf", n_clusters=3).fit(simulate_cohort(45))
    >>> fit.representation_.weights.shape
    (45, 45)
    """

    weights: Any
    place: Callable[[Views], Any]
    findings: Findings = field(default_factory=Findings)

    @cached_property
    def spectrum(self) -> Spectrum:
        """Eigenvectors of the normalised graph, computed once for all k."""
        return Spectrum(self.weights)

    def as_embedding(self, n_clusters: int) -> Embedding:
        """The leading eigenvectors, with rows of length 1."""
        points = unit_rows(self.spectrum.leading(n_clusters)[1])
        return Embedding(points, partial(self._among, points), self.findings)

    def as_graph(self) -> "Graph":
        """Itself."""
        return self

    def _among(self, points: Array, views: Views) -> Array:
        return unit_rows(np.asarray(views.placed_by(self.place) @ points))


@dataclass(frozen=True)
class Kernel:
    """Patients by their inner products.

    Attributes
    ----------
    gram
        Patients × patients, positive semidefinite.
    place
        New × training patients. It must pickle.
    leading
        Its leading eigenvectors, where the integration has found them already.
    findings
        As for `Embedding`.

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> fit = get_method("kernel-kmeans", n_clusters=3).fit(simulate_cohort(45))
    >>> fit.representation_.gram.shape
    (45, 45)
    """

    gram: Array
    place: Callable[[Views], Array]
    findings: Findings = field(default_factory=Findings)
    leading: Array | None = None

    def as_embedding(self, n_clusters: int) -> Embedding:
        """The kernel's principal components."""
        return self._embedding

    def as_graph(self) -> Graph:
        """The graph of each patient's nearest neighbours."""
        return self._embedding.as_graph()

    @cached_property
    def _embedding(self) -> Embedding:
        means = self.gram.mean(axis=0)
        centred = self.gram - means - (means - means.mean())[:, None]
        values, vectors = positive_eigenpairs(centred, components_to_keep(len(centred)))
        # A bound method here would make a cycle, which keeps the kernel in memory.
        project = partial(_project, self.place, means, vectors / np.sqrt(values))
        return Embedding(vectors * np.sqrt(values), project, self.findings)


def _project(place: Callable[[Views], Array], means: Array, axes: Array, views: Views) -> Array:
    return np.asarray((place(views) - means) @ axes)


Representation = Embedding | Graph | Kernel


def components_to_keep(rank: int) -> int:
    """All components up to 1,000, which keeps every distance; past that, the leading 100."""
    return rank if rank <= 1000 else 100


def with_findings(representation: Representation, findings: Findings) -> Representation:
    """The same representation, with more to report; a later stage's keys win."""
    return replace(representation, findings=representation.findings.revised(findings))


class Integrator(BaseEstimator):  # type: ignore[misc]
    """Settings of an integration. It keeps no state: what it learns is in the representation.

    Implement `represent` where one integration serves every k, and `represent_each` where the fit
    depends on k. Either way, the result for one k must not depend on which others are asked for.
    One whose work grows with the square of the patients sets `compares_pairs`, and then gets a
    sample of a large cohort.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> from omistrat.integrate import Stack
    >>> from omistrat.prepare import Prepare
    >>> views = Prepare().fit_transform(simulate_cohort(45))
    >>> Stack(n_components=2).represent(views, seed=0).values.shape
    (45, 2)
    """

    compares_pairs: ClassVar[bool] = False

    def represent(self, views: Views, seed: int) -> Representation:
        """One representation for every k."""
        raise NotImplementedError

    def represent_each(
        self, views: Views, ks: Sequence[int], seed: int
    ) -> dict[int, Representation]:
        """The representation for each of `ks`."""
        return dict.fromkeys(ks, self.represent(views, seed))

    def rate(
        self, views: Views, representations: dict[int, Representation], seed: int
    ) -> pd.Series | None:
        """A score for each k (higher is better, named for its criterion), if it has its own."""
        return None
