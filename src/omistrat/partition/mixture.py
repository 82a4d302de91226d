"""Gaussian mixtures as a partition step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from omistrat.errors import InputError, check_at_least, check_choice
from omistrat.integrate.base import Representation
from omistrat.integrate.summary import ModelFit, fit_findings
from omistrat.linalg import Array, one_hot, squared_distances
from omistrat.parallel import random_stream
from omistrat.partition.base import Partition, Partitioner
from omistrat.partition.kmeans import plus_plus_starts
from omistrat.partition.mixture_fit import COVARIANCES, Covariance, Gaussians, expect, fit_mixtures
from omistrat.prepare.views import Views

Start = Literal["k-means++", "random"]
_STARTS = get_args(Start)
_PATIENTS_PER_DIMENSION = 5


class GaussianMixture(Partitioner):
    """A mixture of Gaussians. Without a given k, the lowest BIC chooses it.

    Covariances are shrunk towards the variances of all patients, and one with correlations is
    fitted on at most one dimension, the most variable, for every five patients behind it. That
    keeps the fit stable where features outnumber patients.

    Parameters
    ----------
    algorithm
        em, or em-star, which revisits only the more doubtful half of each cluster.
    covariance
        full, tied (one for all clusters), diagonal or spherical.
    init
        How the first means are drawn from the patients: k-means++ or random.
    n_starts
        The start with the highest likelihood wins.
    shrinkage
        The weight of the overall variances, in patients. By default the number of dimensions plus
        two, or three without correlations; 0 gives plain maximum likelihood.
    max_iter, tol
        The most iterations of a start, and the change in mean log-likelihood that ends em.

    References
    ----------
    Dempster, Laird and Rubin, J. R. Stat. Soc. B 39, 1-38 (1977).
    Kurban, Jenne and Dalkilic, Int. J. Data Sci. Anal. 4, 83-97 (2017).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(partition=GaussianMixture(covariance="tied"), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        algorithm: Literal["em", "em-star"] = "em",
        covariance: Covariance = "full",
        init: Start = "k-means++",
        n_starts: int = 10,
        shrinkage: float | None = None,
        max_iter: int = 200,
        tol: float = 1e-5,
    ) -> None:
        self.algorithm = algorithm
        self.covariance = covariance
        self.init = init
        self.n_starts = n_starts
        self.shrinkage = shrinkage
        self.max_iter = max_iter
        self.tol = tol

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        self._check_parameters()
        embedding = representation.as_embedding(n_clusters)
        kept, centre, points = self._leading(embedding.values, n_clusters)
        family = Gaussians(self.covariance, points.var(axis=0), self._shrinkage(len(kept)))
        starts = self._starts(points, n_clusters, random_stream(seed, n_clusters))
        star = self.algorithm == "em-star"
        fits = fit_mixtures(points, family, starts, star=star, max_iter=self.max_iter, tol=self.tol)
        best = fits.log_likelihood.argmax()
        score, membership = float(fits.log_likelihood[best]), fits.shares[best].T
        summary: ModelFit = {
            "converged": bool(fits.converged[best]),
            "iterations": int(fits.iterations[best]),
            "log_likelihood": score,
            "dimensions": len(kept),
        }
        assign = _Posterior(embedding.place, kept, centre, family, fits.coefficients[best])
        return Partition(_labels(membership), membership, assign, score, fit_findings(summary))

    def rate(
        self, representations: dict[int, Representation], partitions: dict[int, Partition]
    ) -> pd.Series:
        """Minus the BIC of Gaussians laid on each k's clusters, in the same dimensions for all k.

        They are hardly shrunk, since shrinkage hides tight clusters, and full covariances count
        only where they beat a tied one, since their many parameters would always favour k = 2.
        """
        embedding, *others = (each.as_embedding(k) for k, each in representations.items())
        if any(other is not embedding for other in others):
            # Likelihoods of different embeddings do not compare.
            return super().rate(representations, partitions)
        _, _, points = self._leading(embedding.values, 1)
        forms: tuple[Covariance, ...] = (
            ("tied", "full") if self.covariance == "full" else (self.covariance,)
        )
        families = [Gaussians(form, points.var(axis=0), 1) for form in forms]
        scores = {
            k: -min(family.bic(points, partition.labels) for family in families)
            for k, partition in partitions.items()
        }
        return pd.Series(scores, name="negative BIC")

    def _check_parameters(self) -> None:
        check_choice("mixture algorithm", self.algorithm, ("em", "em-star"))
        check_choice("covariance", self.covariance, COVARIANCES)
        check_choice("kind of start", self.init, _STARTS)
        check_at_least(1, n_starts=self.n_starts, max_iter=self.max_iter)
        for name, value in {"shrinkage": self.shrinkage or 0, "tol": self.tol}.items():
            if not isinstance(value, int | float) or not 0 <= value < np.inf:
                raise InputError(f"{name} must be a number of at least 0, not {value!r}.")

    def _leading(self, values: Array, k: int) -> tuple[Array, Array, Array]:
        """The most variable dimensions that `k` clusters can bear, their means, and the points."""
        variances = values.var(axis=0, dtype=float)
        kept = np.argsort(-variances, kind="stable")
        kept = kept[variances[kept] > 1e-12 * variances.max(initial=0)]
        if not len(kept):
            raise InputError("A mixture needs patients who differ, and these are all alike.")
        if covariances := {"full": k, "tied": 1}.get(self.covariance):
            kept = kept[: max(2, len(values) // (_PATIENTS_PER_DIMENSION * covariances))]
        centre = values[:, kept].mean(axis=0, dtype=float)
        return kept, centre, values[:, kept] - centre

    def _shrinkage(self, dimensions: int) -> float:
        if self.shrinkage is not None:
            return self.shrinkage
        return 2 + (dimensions if self.covariance in ("full", "tied") else 1)

    def _starts(self, points: Array, k: int, rng: np.random.Generator) -> Array:
        """Starts × k × patients: everyone belongs to the nearest of k drawn patients."""
        if self.init == "random":
            drawn = np.array([rng.choice(len(points), k, False) for _ in range(self.n_starts)])
        else:
            drawn = plus_plus_starts(points, k, self.n_starts, rng)
        distances = squared_distances(points, points[drawn.ravel()]).reshape(len(points), -1, k)
        return np.ascontiguousarray(one_hot(distances.argmin(axis=2), k).transpose(1, 2, 0))


def _labels(membership: Array) -> Array:
    """The likeliest cluster, but one that is nobody's likeliest takes its likeliest patient."""
    labels, k = membership.argmax(axis=1), membership.shape[1]
    for cluster in np.flatnonzero(np.bincount(labels, minlength=k) == 0):
        spare = np.bincount(labels)[labels] > 1
        labels[np.where(spare, membership[:, cluster], -1).argmax()] = cluster
    return np.asarray(labels)


@dataclass(frozen=True)
class _Posterior:
    place: Callable[[Views], Array]
    kept: Array
    centre: Array
    family: Gaussians
    coefficients: Array

    def __call__(self, views: Views) -> Array:
        terms = self.family.expand(views.placed_by(self.place)[:, self.kept] - self.centre)
        return np.asarray(expect(self.coefficients[None], terms)[0][0].T)
