"""Subtypes as Gaussians, of one covariance, in the factors of all views."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from omistrat.linalg import Array, one_hot
from omistrat.predict.likelihood import distinct_rows
from omistrat.predict.platforms import STRONG_EVIDENCE
from omistrat.predict.samples import LIMIT, N_STATISTICS, Fault, Platform, Samples
from omistrat.predict.view_model import DISCRETE, ViewModel, as_stored

_LEAST_VARIANCE = 0.02
# A sample is between the subtypes if it has come less than this share of the way from the average
# to any of them, and falls this many standard deviations short of each.
_LEAST_PROGRESS, _FALLING_SHORT = 0.35, 2.5

# For each view that some patients have: their positions among all, and their samples.
SamplesByView = Mapping[str, tuple[Array, Samples]]


@dataclass(frozen=True)
class Comparison:
    """Some patients set against the subtypes.

    Attributes
    ----------
    log_likelihoods, log_priors
        Patients × subtypes.
    platforms
        The `Platform` of each patient's view that is closest to training.
    faults
        Why each patient is unassigned, as a `Fault`.
    """

    log_likelihoods: Array
    log_priors: Array
    platforms: Array
    faults: Array

    def log_probabilities(self, sharpness: float | Array) -> Array:
        """Of each subtype, given the `sharpness` that calibrates them on the training platform.

        Elsewhere it counts only if the labels could hardly be learned. Without a reference the
        evidence is halved, which brought confidence down to accuracy on real pairs of platforms.
        The training shares are then no prior. A reference is said to be of the usual mix, so with
        one they count half. Several sharpnesses give a first axis.
        """
        trust = np.minimum(2 * sharpness, 1)
        evidence = np.stack([sharpness, trust, trust / 2], axis=-1)[..., self.platforms, None]
        prior = np.stack(np.broadcast_arrays(1, trust / 2, 0), axis=-1)[..., self.platforms, None]
        scores = evidence * self.log_likelihoods + prior * self.log_priors
        return np.asarray(log_softmax(scores, axis=-1))


@dataclass(frozen=True)
class Discriminant:
    """Linear discriminant analysis in which absent views and features are integrated out.

    Attributes
    ----------
    sizes
        The number of patients in each subtype.
    covariance
        Of the factors within subtypes.
    sharpness
        What the log-likelihoods are multiplied by, so that confidence is calibrated.
    """

    views: tuple[ViewModel, ...]
    sizes: Array
    covariance: Array
    sharpness: float = 1.0

    @classmethod
    def fit(
        cls, fitted: Sequence[tuple[ViewModel, Array, Array]], labels: Array, n_subtypes: int
    ) -> "Discriminant":
        """Fit to each view's model, rows and factors. Patients labelled -1 take no part."""
        members = one_hot(labels, n_subtypes)
        residuals = [np.zeros((len(labels), 0))]
        for view, rows, factors in fitted:
            residuals.append(np.zeros((len(labels), view.n_factors)))
            freedom = max(len(rows) - n_subtypes, 1)
            residuals[-1][rows] = (factors - view.means[labels[rows]]) / np.sqrt(freedom)
        stacked = np.hstack(residuals)
        covariance = stacked.T @ stacked
        width = len(covariance)
        shrinkage = width / (width + members.sum())
        diagonal = shrinkage * np.diag(covariance) + _LEAST_VARIANCE
        covariance = (1 - shrinkage) * covariance + np.diag(diagonal)
        return cls(tuple(view for view, _, _ in fitted), members.sum(axis=0), as_stored(covariance))

    @cached_property
    def means(self) -> Array:
        """Each subtype's mean factors, view after view."""
        return np.hstack([np.zeros((len(self.sizes), 0)), *(view.means for view in self.views)])

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Each view's place among the factors."""
        ends = np.cumsum([view.n_factors for view in self.views])
        return {v.name: slice(e - v.n_factors, e) for v, e in zip(self.views, ends, strict=True)}

    def centroids(self, view: ViewModel) -> Array:
        """Features × subtypes: the mean z-scores that the model expects."""
        return view.loadings @ view.means.T

    def compare(self, samples: SamplesByView, n_patients: int) -> Comparison:
        """Weigh the subtypes for each patient.

        Against the cohort's average, a subtype of mean m has the log-likelihood
        m'(I + AΣ)⁻¹(b − Am/2), for scores b and precision A.
        """
        width = len(self.covariance)
        scores, platforms = np.zeros((n_patients, width)), np.full(n_patients, Platform.RESCALED)
        groups = np.full((n_patients, len(self.views)), -1)
        for column, view in enumerate(self.views):
            if view.name in samples:
                rows, read = samples[view.name]
                used = read.faults == Fault.NONE
                scores[rows[used], self.columns[view.name]] = read.likelihood.scores[used]
                groups[rows[used], column] = read.likelihood.groups[used]
                platforms[rows[used]] = np.minimum(platforms[rows], read.platforms)[used]
        first, inverse = distinct_rows(groups)
        system = np.tile(np.eye(width), (len(first), 1, 1))
        pulled = np.zeros((len(first), width, len(self.sizes)))
        for view, group in zip(self.views, groups[first].T, strict=True):
            if (held := group >= 0).any():
                columns = self.columns[view.name]
                precisions = samples[view.name][1].likelihood.precisions[group[held]]
                system[held, columns] += precisions @ self.covariance[columns]
                pulled[held, columns] = precisions @ self.means.T[columns]
        weights = np.linalg.solve(system.mT, self.means.T[None])
        separations = np.maximum(np.einsum("gik,gik->gk", weights, pulled), 0)[inverse]
        progress = np.einsum("ni,nik->nk", scores, weights[inverse])
        # Under its own subtype, a patient's progress has `separations` as mean and as variance.
        far_short = separations - _FALLING_SHORT * np.sqrt(separations)
        between = (progress < np.minimum(_LEAST_PROGRESS * separations, far_short)).all(axis=1)
        faults = self._faults(samples, between & (platforms == Platform.SAME))
        log_priors = np.tile(np.log(self.sizes + 0.5), (n_patients, 1))
        return Comparison(progress - separations / 2, log_priors, platforms, faults)

    def _faults(self, samples: SamplesByView, between: Array) -> Array:
        """A faulty view costs a patient nothing while another clearly has the training pattern.

        Whether they are like the training tumours is judged on all their views together, whose
        z-scores are taken to have a correlation of a half. A patient `between` the subtypes who is
        otherwise an ordinary tumour, within half the limit, just gets a low confidence.
        """
        n_patients = len(between)
        faults = np.full(n_patients, Fault.NONE)
        sound, recognised, called = np.zeros((3, n_patients), dtype=bool)
        excess, counts = np.zeros((n_patients, N_STATISTICS)), np.zeros(n_patients)
        for view in self.views:
            if view.name in samples:
                rows, read = samples[view.name]
                faults[rows] = np.maximum(faults[rows], read.faults)
                (called if view.kind in DISCRETE else sound)[rows] |= read.faults == Fault.NONE
                recognised[rows] |= (read.faults == Fault.NONE) & (read.evidence > STRONG_EVIDENCE)
                judged = ~np.isnan(read.excess[:, 0])
                excess[rows[judged]] += read.excess[judged]
                counts[rows[judged]] += 1
        faults[(sound & recognised) | ((sound | called) & (faults == Fault.TOO_FEW_FEATURES))] = (
            Fault.NONE
        )
        faults[~sound & ~called & (faults == Fault.NONE)] = Fault.TOO_FEW_FEATURES
        limits = LIMIT * np.sqrt(counts * (counts + 1) / 2)
        ordinary = excess[:, 0] < limits / 2
        faults[between & ~ordinary & (faults == Fault.NONE)] = Fault.BETWEEN_SUBTYPES
        faults[excess.max(axis=1) > limits] = Fault.UNLIKE_TRAINING
        return faults
