"""What one view of each new patient says about the factors, and whether it is a tumour like any.

Every row is read on its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from omistrat.cohort import Kind
from omistrat.linalg import Array
from omistrat.predict.likelihood import Likelihood
from omistrat.predict.platforms import (
    STRONG_EVIDENCE,
    WORTH_WITH_REFERENCE,
    on_training_platform,
    rescale,
)
from omistrat.predict.view_model import DISCRETE, LARGEST_Z, Usual, ViewModel

FEWEST_FEATURES = 10
# In standard deviations of held-out tumours, for the distance and for its shared part.
LIMITS = np.array([2.0, 2.3])
# A sample is on a narrower scale if it is this many deviations too close, and within this distance.
_TOO_CLOSE, _NARROW = -5, float(np.log(0.25))
# A shift of all values together is put down to the units if it makes a third of the distance.
_MOSTLY_LEVEL = float(np.log(1.5))
# Without held-out tumours to go by, it takes twice the model's own distance to be far.
_UNMEASURED = Usual(0.0, 0.4)
_FEWEST_TO_MEASURE, _MOST_OWN = 5, 1000


class Platform(IntEnum):
    """How a patient's values relate to those of training."""

    SAME = 0
    REFERENCED = 1
    RESCALED = 2


class Fault(IntEnum):
    """Why a view is set aside, or a patient unassigned."""

    NONE = 0
    TOO_FEW_FEATURES = 1
    NO_PATTERN = 2
    UNLIKE_TRAINING = 3
    BETWEEN_SUBTYPES = 4


@dataclass(frozen=True)
class Samples:
    """Some patients' rows of one view, as the model reads them.

    Attributes
    ----------
    evidence
        The log of the odds that the features vary together as in training, not independently.
    excess
        Rows × 2: the z-scores of the `Fit` among held-out tumours. NaN where they cannot be told.
    """

    likelihood: Likelihood
    n_measured: Array
    platforms: Array
    faults: Array
    evidence: Array
    excess: Array


class Fit:
    """Rows read as from the view's own platform.

    Attributes
    ----------
    distance
        The log of the squared Mahalanobis distance from the training mean, per feature. Another
        organ's is large.
    shared
        The log of how far the factors reach, relative to that. Normal tissue lies far along what
        tumours share, such as their purity, and lacks the changes that each has alone.
    """

    def __init__(self, view: ViewModel, raw: Array, *, levelled: bool = False) -> None:
        self.missing = np.isnan(raw)
        self.n_measured = raw.shape[1] - np.count_nonzero(self.missing, axis=1)
        y = view.transformed(raw) - view.centre
        if levelled:
            y -= np.nanmean(y, axis=1, keepdims=True)
        y /= view.scale
        np.clip(y, -LARGEST_Z, LARGEST_Z, out=y)
        y /= np.sqrt(view.noise)
        if (self.n_measured < raw.shape[1]).any():
            np.copyto(y, 0, where=self.missing)
        self._y, self._loadings = y, view.loadings / np.sqrt(view.noise)[:, None]
        self.likelihood = Likelihood.of(y, self.missing, self._loadings)
        self._factors, log_determinants = self.likelihood.posterior()
        explained = np.einsum("ij,ij->i", self._factors, self.likelihood.scores)
        self.evidence = (explained - log_determinants) / 2
        left = np.maximum(np.einsum("ij,ij->i", y, y) - explained, 0.01 * self.n_measured)
        self.distance = np.log(left / self.n_measured)
        self.shared = np.log((explained + view.n_factors) / left)

    def residuals(self, rows: Array) -> Array:
        """What the factors leave of some rows, in units of each feature's noise."""
        residuals = self._y[rows] - self._factors[rows] @ self._loadings.T
        return np.where(self.missing[rows], 0, residuals)


def with_usual(view: ViewModel, fits: Sequence[Fit], own: Array) -> ViewModel:
    """The view, knowing what is usual from the `fits` of tumours that it was not fitted to.

    Its `own` tumours, given as rows of its features, lie closer to the factors. They are usual too.
    """
    if view.kind in DISCRETE or sum(len(fit.distance) for fit in fits) < _FEWEST_TO_MEASURE:
        return view
    own = own[:: -(-len(own) // _MOST_OWN)]
    shared = [fit.shared for fit in [*fits, Fit(view, own[~np.isnan(own).all(axis=1)])]]
    # The factors fit another platform less evenly, and so its tumours' statistics have long tails.
    leeway = 1.5 if view.referenced else 1
    return replace(
        view,
        distance=Usual.among(np.concatenate([fit.distance for fit in fits]), leeway),
        shared=Usual.among(np.concatenate(shared), leeway),
    )


def read_samples(view: ViewModel, raw: Array, fit: Fit | None = None) -> Samples:
    """Read rows of the view's features, NaN where missing, each with at least one value."""
    fit = fit or Fit(view, raw)
    n_measured, n_features = fit.n_measured, raw.shape[1]
    likelihood, evidence = fit.likelihood, fit.evidence.copy()
    platforms, faults = np.full(len(raw), Platform.SAME), np.full(len(raw), Fault.NONE)
    if view.referenced:
        likelihood = likelihood.as_if_from(WORTH_WITH_REFERENCE, n_measured)
        platforms[:] = Platform.REFERENCED
    distance = (view.distance or _UNMEASURED).z_scores(fit.distance, n_measured, n_features)
    excess = np.full((len(raw), 2), np.nan)
    if view.shared:
        excess[:] = np.c_[distance, view.shared.z_scores(fit.shared, n_measured, n_features)]
        faults[(excess[:, 1] < -LIMITS[1]) & (evidence < STRONG_EVIDENCE)] = Fault.NO_PATTERN
    if view.kind in DISCRETE:
        far = ~((raw == np.rint(raw)) | fit.missing).all(axis=1)
    else:
        far = (distance > LIMITS[0]) | ((distance < _TOO_CLOSE) & (fit.distance < _NARROW))

    if len(rows := np.flatnonzero(far)):
        other = rescale(view, raw[rows])
        moved = ~on_training_platform(view, raw[rows], fit.residuals(rows))
        if len(staying := rows[~moved]):
            levelled = Fit(view, raw[staying], levelled=True)
            moved[~moved] = fit.distance[staying] - levelled.distance > _MOSTLY_LEVEL
        moved = (moved & (not view.referenced)) | (view.kind in DISCRETE)
        likelihood = likelihood.with_rows(rows[moved], other.likelihood, moved)
        platforms[rows[moved]], evidence[rows] = Platform.RESCALED, other.evidence
        excess[rows[moved]] = np.where(other.other_profile[moved], np.inf, np.nan)[:, None]
        faults[rows[moved & (other.evidence > STRONG_EVIDENCE)]] = Fault.NONE
        faults[rows[other.no_pattern]] = Fault.NO_PATTERN
    if view.kind != Kind.BINARY:
        faults[n_measured < min(FEWEST_FEATURES, n_features / 2)] = Fault.TOO_FEW_FEATURES
    excess[faults != Fault.NONE] = np.nan
    return Samples(likelihood, n_measured, platforms, faults, evidence, excess)
