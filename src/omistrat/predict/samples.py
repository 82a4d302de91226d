"""What one view of each new patient says about the factors, and whether it is a tumour like any.

Every row is read on its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial

import numpy as np

from omistrat.cohort import Kind
from omistrat.linalg import Array
from omistrat.predict.likelihood import Likelihood
from omistrat.predict.limits import Limits, Usual, trend
from omistrat.predict.platforms import (
    STRONG_EVIDENCE,
    WORTH_WITH_REFERENCE,
    has_profile,
    on_training_platform,
    rescale,
)
from omistrat.predict.view_model import DISCRETE, LARGEST_Z, ViewModel

FEWEST_FEATURES = 10
# In standard deviations of held-out tumours. Under 5% of real ones pass it by any statistic.
LIMIT, N_STATISTICS = 2.4, 4
# From this distance on, a sample may be from another platform.
_FAR = 2.0
# A sample is on a narrower scale if it is this many deviations too close, and within this distance.
_TOO_CLOSE, _NARROW = -5, float(np.log(0.25))
# A shift of all values together is put down to the units if it makes a third of the distance.
_MOSTLY_LEVEL = float(np.log(1.5))
# Without held-out tumours to go by, it takes twice the model's own distance to be far.
_UNMEASURED = Usual(0.0, 0.4)
_FEWEST_TO_MEASURE, _MOST_OWN = 5, 1000
# The variance of a feature's squared residual. It would be 2 if residuals were normal.
_VARIANCE_OF_SQUARE = 4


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
        Each row's `Fit.z_scores`. NaN where they cannot be told.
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
    from_subtype
        The same from the nearest subtype's mean, with no allowance for the factors.
    shared
        The log of how far the factors reach, relative to `distance`. Normal tissue lies far along
        what tumours share, such as their purity, and lacks the changes that each has alone.
    """

    def __init__(self, view: ViewModel, raw: Array, *, levelled: bool = False) -> None:
        self.view, self.missing = view, np.isnan(raw)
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
        self.factors, log_determinants = self.likelihood.posterior()
        explained = np.einsum("ij,ij->i", self.factors, self.likelihood.scores)
        self.evidence = (explained - log_determinants) / 2
        total, least = np.einsum("ij,ij->i", y, y), 0.01 * self.n_measured
        left = np.maximum(total - explained, least)
        self.distance = np.log(left / self.n_measured)
        self.shared = np.log((explained + view.n_factors) / left)
        nearest = 2 * self.likelihood.at(view.means).max(axis=1, initial=0)
        self.from_subtype = np.log(np.maximum(total - nearest, least) / self.n_measured)
        # The variance that measuring only some of the features adds to each of these.
        self.doubt = _VARIANCE_OF_SQUARE * (1 / self.n_measured - 1 / raw.shape[1])

    def z_scores(self, limits: Limits) -> Array:
        """Rows × 4: `distance` and `shared` among all tumours, and both distances among like ones.

        Another organ's factors can lie anywhere, so the last two alone would excuse too much.
        """
        rise, unknown = self.likelihood.along(np.array(limits.slopes))
        return np.column_stack(
            [
                limits.distance.z_scores(self.distance, self.doubt),
                limits.shared.z_scores(self.shared, self.doubt),
                limits.adjusted_distance.z_scores(self.distance - rise, self.doubt + unknown),
                limits.adjusted_from_subtype.z_scores(
                    self.from_subtype - rise, self.doubt + unknown
                ),
            ]
        )

    def residuals(self, rows: Array) -> Array:
        """What the factors leave of some rows, in units of each feature's noise."""
        residuals = self._y[rows] - self.factors[rows] @ self._loadings.T
        return np.where(self.missing[rows], 0, residuals)


def with_limits(view: ViewModel, fits: Sequence[Fit], own: Array) -> ViewModel:
    """The view, knowing what is usual from the `fits` of tumours that it was not fitted to.

    Its `own` tumours, given as rows of its features, lie closer to the factors. They are usual too.
    """
    if view.kind in DISCRETE or sum(len(fit.distance) for fit in fits) < _FEWEST_TO_MEASURE:
        return view
    own = own[:: -(-len(own) // _MOST_OWN)]
    shared = [fit.shared for fit in [*fits, Fit(view, own[~np.isnan(own).all(axis=1)])]]
    distances = np.concatenate([fit.distance for fit in fits])
    from_subtype = np.concatenate([fit.from_subtype for fit in fits])
    factors = np.vstack([fit.factors @ _translation(fit.view, view) for fit in fits])
    slopes, rises = trend(factors, np.linalg.norm(view.loadings, axis=0), distances)
    # The factors fit another platform less evenly, and so its tumours' statistics have long tails.
    usual = partial(Usual.among, leeway=1.5 if view.referenced else 1)
    limits = Limits(
        usual(distances),
        usual(np.concatenate(shared)),
        usual(distances - rises),
        usual(from_subtype - rises),
        tuple(slopes.round(4).tolist()),
    )
    return replace(view, limits=limits)


def with_limits_of(view: ViewModel, other: ViewModel) -> ViewModel:
    """The view with the limits of another model of the same data."""
    if other.limits is None:
        return view
    slopes = _translation(view, other) @ np.array(other.limits.slopes)
    return replace(view, limits=replace(other.limits, slopes=tuple(slopes)))


def _translation(view: ViewModel, other: ViewModel) -> Array:
    """The matrix that takes rows of one model's factors to the other's."""
    positions = other.features.get_indexer(view.features)
    own, others = view.loadings[positions >= 0], other.loadings[positions[positions >= 0]]
    return np.asarray(own.T @ others @ np.linalg.pinv(others.T @ others, hermitian=True))


def read_samples(view: ViewModel, raw: Array, fit: Fit | None = None) -> Samples:
    """Read rows of the view's features, NaN where missing, each with at least one value."""
    fit = fit or Fit(view, raw)
    n_measured, n_features = fit.n_measured, raw.shape[1]
    likelihood, evidence = fit.likelihood, fit.evidence.copy()
    platforms, faults = np.full(len(raw), Platform.SAME), np.full(len(raw), Fault.NONE)
    if view.referenced:
        likelihood = likelihood.as_if_from(WORTH_WITH_REFERENCE, n_measured)
        platforms[:] = Platform.REFERENCED
    excess = np.full((len(raw), N_STATISTICS), np.nan)
    if view.limits:
        excess = fit.z_scores(view.limits)
        faults[(excess[:, 1] < -LIMIT) & (evidence < STRONG_EVIDENCE)] = Fault.NO_PATTERN
        # Once centred, another platform can pass for the same, and would break the finer limits.
        excess[:, 2:] *= has_profile(view)
    if view.kind in DISCRETE:
        far = ~((raw == np.rint(raw)) | fit.missing).all(axis=1)
    else:
        usual = view.limits.distance if view.limits else _UNMEASURED
        distance = usual.z_scores(fit.distance, fit.doubt)
        far = (distance > _FAR) | ((distance < _TOO_CLOSE) & (fit.distance < _NARROW))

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
