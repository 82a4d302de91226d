"""The estimator that joins the three steps."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from omistrat.cohort import Cohort, Ledger
from omistrat.errors import InputError, check_at_least
from omistrat.findings import Findings
from omistrat.integrate.base import Embedding, Integrator, Representation, SharedFactors
from omistrat.integrate.stack import Stack
from omistrat.integrate.summary import ModelFitSummary, fit_findings
from omistrat.linalg import Array
from omistrat.methods.choice import best_k, without_outlier_splits
from omistrat.methods.inputs import new_cohort, training_cohort
from omistrat.methods.landmarks import LANDMARKS, Landmarked, draw_landmarks, extend
from omistrat.methods.parameters import full_name
from omistrat.parallel import one_blas_thread
from omistrat.partition.base import Partition, Partitioner, undivided
from omistrat.partition.kmeans import KMeans
from omistrat.prepare.step import Prepare
from omistrat.prepare.views import Views


@dataclass(frozen=True)
class Division:
    """What the last two steps made at the k that was given or chosen.

    Attributes
    ----------
    k_scores
        The score of each k that was tried; None if k was given.
    """

    representation: Representation
    partition: Partition
    k_scores: pd.Series | None = None


@dataclass(frozen=True)
class Prepared:
    """A fitted preparation and its views, with the patients and widths of its input."""

    step: Prepare
    views: Views
    patients: pd.Index
    widths: dict[str, int]


class Method(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Prepare each view, integrate them, and partition the patients.

    Parameters
    ----------
    prepare, integrate, partition
        The three steps. By default z-scores, stacked, and k-means.
    n_clusters
        The number of subtypes. Without it, the method chooses within `k_range`.
    k_range
        The least and the most subtypes to choose between.
    random_state
        The seed. The result does not depend on the order of patients, features or views.
    name
        What reports call it.
    n_landmarks
        Past this many patients, a method that compares every pair clusters a random sample of this
        size and places the others as it does new patients. None clusters all.

    Attributes
    ----------
    labels_
        One integer for each of `patients_`, from 0; the largest subtype comes first.
    membership_, confidence_
        Each patient's share in each subtype, and in their own.
    n_clusters_
        The number of subtypes found.
    k_scores_
        The score of each k, named for its criterion; None if k was given.
    findings_
        What the steps report: weights, loadings, convergence.
    prepare_, views_, representation_, partition_
        What each step made. Their rows follow ``views_.patients``, which is sorted by id.
    n_features_in_
        The number of features over all views.

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> from omistrat.integrate import SNF
    >>> from omistrat.partition import Spectral
    >>> method = Method(integrate=SNF(), partition=Spectral()).set_params(n_neighbours=15)
    >>> method.fit(simulate_cohort()).n_clusters_
    3
    """

    def __init__(
        self,
        prepare: Prepare | None = None,
        integrate: Integrator | None = None,
        partition: Partitioner | None = None,
        *,
        n_clusters: int | None = None,
        k_range: tuple[int, int] = (2, 8),
        random_state: int | None = 0,
        name: str = "custom",
        n_landmarks: int | None = LANDMARKS,
    ) -> None:
        self.prepare = prepare
        self.integrate = integrate
        self.partition = partition
        self.n_clusters = n_clusters
        self.k_range = k_range
        self.random_state = random_state
        self.name = name
        self.n_landmarks = n_landmarks

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters, of the steps too: ``n_starts`` stands for ``partition__n_starts``."""
        own = self.get_params(deep=False)
        super().set_params(**{name: value for name, value in parameters.items() if name in own})
        for name, value in parameters.items():
            if name not in own:
                self.prepare, self.integrate, self.partition = self.steps
                super().set_params(**{full_name(self, name): value})
        return self

    @one_blas_thread()
    def fit(self, cohort: Any, y: object = None) -> Self:
        """Find subtypes in a cohort, or in one matrix with patients in rows. `y` is not used."""
        cohort = training_cohort(cohort)
        _check_ks(self.candidate_ks(len(cohort)), len(cohort))
        prepared, seed = self.prepare_cohort(cohort), _draw_seed(self.random_state)
        return self._adopt(prepared, seed, self.divide(prepared.views, seed))

    @one_blas_thread()
    def fit_each(
        self,
        cohort: Cohort | Prepared,
        ks: Sequence[int],
        integrated: dict[int, Representation] | None = None,
    ) -> dict[int, Self]:
        """A fitted copy for each of `ks`, sharing all the work that does not depend on k.

        Methods with the same preparation can share the result of `prepare_cohort` too. Those that
        also share their integration pass the same `integrated`, which the first fills.
        """
        _check_ks(ks, len(cohort.patients))
        prepared = cohort if isinstance(cohort, Prepared) else self.prepare_cohort(cohort)
        seed = _draw_seed(self.random_state)
        representations, partitions = self.cluster(prepared.views, ks, seed, integrated)
        return {
            k: copy.copy(self)
            .set_params(n_clusters=k)
            ._adopt(prepared, seed, Division(representations[k], partitions[k]))
            for k in ks
        }

    def prepare_cohort(self, cohort: Cohort) -> Prepared:
        """The first step alone."""
        step: Prepare = clone(self.steps[0])
        widths = {name: frame.shape[1] for name, frame in cohort.views.items()}
        return Prepared(step, step.fit_transform(cohort.canonical()), cohort.patients, widths)

    def divide(self, views: Views, seed: int) -> Division:
        """The last two steps, at `n_clusters` or else at the best k of `k_range`.

        This is the one rule for choosing k. Where a step's criterion also scores k = 1 and that
        wins, the patients stay undivided.
        """
        ks = self.candidate_ks(views.n_patients)
        representations, partitions = self.cluster(views, ks, seed)
        if self.n_clusters is not None:
            return Division(representations[ks[0]], partitions[ks[0]])
        scores = self.rate(views, representations, partitions, seed)
        if (k := best_k(scores)) == 1:
            return Division(representations[ks[0]], undivided(views.n_patients), scores)
        return Division(representations[k], partitions[k], scores)

    def cluster(
        self,
        views: Views,
        ks: Sequence[int],
        seed: int,
        integrated: dict[int, Representation] | None = None,
    ) -> tuple[dict[int, Representation], dict[int, Partition]]:
        """The last two steps at each of `ks`, on views that are already prepared."""
        if self.n_landmarks is not None and any(step.compares_pairs for step in self.steps[1:]):
            check_at_least(max(ks) + 1, n_landmarks=self.n_landmarks)
            if views.n_patients > self.n_landmarks:
                rows = draw_landmarks(views, self.n_landmarks)
                if len(rows) < views.n_patients:
                    landmarks = views.subset(rows)
                    return extend(views, rows, landmarks, *self._cluster_all(landmarks, ks, seed))
        return self._cluster_all(views, ks, seed, integrated)

    def _cluster_all(
        self,
        views: Views,
        ks: Sequence[int],
        seed: int,
        integrated: dict[int, Representation] | None = None,
    ) -> tuple[dict[int, Representation], dict[int, Partition]]:
        _, integrator, partitioner = self.steps
        found = {} if integrated is None else integrated
        # One cluster needs no fit; its patients are shown in the space of two.
        if needed := sorted({max(k, 2) for k in ks} - found.keys()):
            found |= integrator.represent_each(views, needed, seed)
        to_split = {k: found[k] for k in ks if k > 1}
        split = partitioner.split_each(to_split, seed) if to_split else {}
        partitions = {k: split[k] if k > 1 else undivided(views.n_patients) for k in ks}
        return {k: found[max(k, 2)] for k in ks}, partitions

    def merged(self) -> Self:
        """A copy of this fit with everyone in one cluster: the answer "no subtypes"."""
        one = copy.copy(self)
        one._number(undivided(self.views_.n_patients))
        return one

    def rate(
        self,
        views: Views,
        representations: dict[int, Representation],
        partitions: dict[int, Partition],
        seed: int,
    ) -> pd.Series:
        """A score for each k from the omics alone; higher is better."""
        _, integrator, partitioner = self.steps
        if sampled := {k: r for k, r in representations.items() if isinstance(r, Landmarked)}:
            views = next(iter(sampled.values())).landmarks
            representations = {k: each.representation for k, each in sampled.items()}
            partitions = {k: each.partition for k, each in sampled.items()}
        scores = integrator.rate(views, representations, seed)
        if scores is None:
            scores = partitioner.rate(representations, partitions)
        return without_outlier_splits(scores, partitions).rename_axis("k")

    def candidate_ks(self, n_patients: int) -> list[int]:
        """The numbers of subtypes that `fit` tries on this many patients."""
        if self.n_clusters is not None:
            return [self.n_clusters]
        least, most = self.k_range
        if not 2 <= least <= most:
            raise InputError(f"A range of k runs upwards from at least 2, not {least}-{most}.")
        return list(range(least, max(least, min(most, n_patients // 3)) + 1))

    def predict(self, cohort: Any) -> Array:
        """The subtype of each new patient, from whichever views they have."""
        return np.asarray(self.predict_proba(cohort).argmax(axis=1))

    @one_blas_thread()
    def predict_proba(self, cohort: Any) -> Array:
        """Each new patient's share in each subtype."""
        views = self._prepare_new(cohort)
        shares = np.asarray(self.partition_.assign(views))[:, self._clusters_by_size]
        shares += np.finfo(float).tiny
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    @one_blas_thread()
    def transform(self, cohort: Any) -> Array:
        """New patients in the space of `embedding_`."""
        views = self._prepare_new(cohort)
        return self._space.place(views)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Names for the columns of `transform`, which scikit-learn's ``set_output`` needs."""
        check_is_fitted(self, "representation_")
        numbers = range(1, self.embedding_.shape[1] + 1)
        return np.array([f"{self.name}_{number}" for number in numbers], dtype=object)

    @property
    def embedding_(self) -> Array:
        """The training patients as points; for a graph, its leading eigenvectors."""
        return self._space.values[self._rows]

    @property
    def subtypes_(self) -> pd.Series:
        """The subtype of each patient as results show it: numbered from 1, indexed by id."""
        return pd.Series(self.labels_ + 1, self.patients_, name="subtype")

    @property
    def uses_outcome(self) -> bool:
        """Whether survival helps to find the subtypes, which invalidates a plain log-rank test."""
        return self.steps[0].uses_outcome

    @property
    def steps(self) -> tuple[Prepare, Integrator, Partitioner]:
        """The three steps, with the default for any that was left out."""
        return self.prepare or Prepare(), self.integrate or Stack(), self.partition or KMeans()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @property
    def _space(self) -> Embedding:
        if isinstance(self.representation_, SharedFactors):
            return self.representation_.whole
        return self.representation_.as_embedding(max(2, self.n_clusters_))

    def _adopt(self, prepared: Prepared, seed: int, division: Division) -> Self:
        self.patients_, self.seed_ = prepared.patients, seed
        self.prepare_, self.views_ = prepared.step, prepared.views
        self.ledger_: Ledger = self.prepare_.ledger_
        self._widths = prepared.widths
        self.n_features_in_ = sum(self._widths.values())
        self._rows = self.views_.patients.get_indexer(self.patients_)
        self.representation_, self.k_scores_ = division.representation, division.k_scores
        self._number(division.partition)
        return self

    def _number(self, partition: Partition) -> None:
        """Number the clusters by size, and put the patients in the order that they were given."""
        self.partition_ = partition
        clusters, first, inverse, sizes = np.unique(
            partition.labels, return_index=True, return_inverse=True, return_counts=True
        )
        order = np.lexsort([first, -sizes])
        self._clusters_by_size = clusters[order]
        self.n_clusters_ = len(clusters)
        self.labels_ = order.argsort()[inverse][self._rows]
        self.membership_ = partition.membership[np.ix_(self._rows, self._clusters_by_size)]
        self.confidence_ = self.membership_[np.arange(len(self.labels_)), self.labels_]
        self.findings_ = _joined(self.representation_.findings, partition.findings)

    def _prepare_new(self, cohort: Any) -> Views:
        check_is_fitted(self, "representation_")
        if isinstance(cohort, Views):
            return cohort
        return self.prepare_.transform(new_cohort(cohort, self._widths))


def _joined(
    integration: Findings[ModelFitSummary], partition: Findings[ModelFitSummary]
) -> Findings[ModelFitSummary]:
    """Both steps' findings. Where each is a model's fit, both must have converged."""
    findings = integration.revised(partition)
    fits = (each.summary["fit"] for each in (integration, partition) if "fit" in each.summary)
    if all(fit.get("converged", True) for fit in fits):
        return findings
    note = (
        "The fit had not converged when its iterations ran out, so the subtypes may still change. "
        "Allow more, as with `param={'max_iter': 5000}`."
    )
    unfinished = findings.revised(fit_findings({"converged": False}))
    return Findings(notes={"method": [note]}) | unfinished


def _check_ks(ks: Sequence[int], n_patients: int) -> None:
    for k in ks:
        if not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"k must be a whole number of at least 1, not {k!r}.")
        if k >= n_patients:
            raise InputError(
                f"k = {k} needs more patients than subtypes, and the cohort has {n_patients}. "
                "Choose a smaller k."
            )


def _draw_seed(random_state: int | None) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    check_at_least(0, random_state=random_state)
    return random_state
