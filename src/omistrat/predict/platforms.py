"""Samples that lie far from the training tumours: another platform, another tissue, or neither.

Another platform adds an offset to each feature. One sample cannot show these offsets, and they do
not average out, since they follow the biology of the features. So its features, however many,
are weighed as a few hundred independent ones.
"""

from dataclasses import dataclass

import numpy as np

from omistrat.cohort import Kind
from omistrat.linalg import Array
from omistrat.predict.likelihood import Likelihood
from omistrat.predict.view_model import ViewModel
from omistrat.prepare.transform import ValueTransform

# How many independent features a view is worth on another platform, alone and with a reference.
# Both were set on the tuned pairs of benchmarks/quality/predict.py.
WORTH_ALONE, WORTH_WITH_REFERENCE = 300, 50

# Odds of 10 to 1.
STRONG_EVIDENCE = float(np.log(10))
_LARGEST_LOG = 50
_LARGEST_RESIDUAL = 3.0
# Features whose means differ by less than this many standard deviations were centred.
_LEAST_PROFILE = 0.5
# Other units: a level that is off by this many standard deviations, or a spread by this factor.
_OTHER_LEVEL, _OTHER_SPREAD = 1.5, 1.5
# Of a tumour's correlation with the means, another assay of the same tissue keeps at least the
# first share, and other probes at most the second.
_KEPT_BY_OTHER_ASSAY, _KEPT_BY_OTHER_PROBES = 0.6, 0.9
# The median of squared standard normal values, and its relative standard error times √n.
_MEDIAN_SQUARE, _MEDIAN_ERROR = 0.455, 2.33


@dataclass(frozen=True)
class Rescaled:
    """Rows read as ``a + b·centre + c·(scale·z + offset)``, with a, b and c fitted to each row.

    Attributes
    ----------
    evidence
        The log of the odds that the features vary together as in training, not independently.
    no_pattern
        Rows that are constant, or whose evidence says that they do not.
    other_profile
        Rows in which other features are abundant than in training, beyond what a platform does.
    """

    likelihood: Likelihood
    evidence: Array
    no_pattern: Array
    other_profile: Array


def rescale(view: ViewModel, raw: Array) -> Rescaled:
    """Read rows as from another platform, whose offsets are as large as a typical spread."""
    missing = np.isnan(raw)
    n_measured = raw.shape[1] - np.count_nonzero(missing, axis=1)
    values = _logged(raw)
    noise = np.sqrt(view.scale**2 + np.mean(view.scale**2))
    # What is left of centred means is sampling error, which points along the strongest factors.
    profile = [view.centre - view.centre.mean()] if has_profile(view) else []
    levels = np.column_stack([np.ones(len(noise)), *profile, view.scale]) / noise[:, None]
    y = np.where(missing, 0, values / noise)
    size = np.einsum("ij,ij->i", y, y)
    y -= Likelihood.of(y, missing, levels).without_leading(levels.shape[1])[1] @ levels.T
    np.copyto(y, 0, where=missing)
    left = np.einsum("ij,ij->i", y, y)
    flat = left <= 1e-9 * size
    freedom = np.maximum(n_measured - levels.shape[1], 1)
    y *= np.where(flat, 0, np.sqrt(freedom / np.where(flat, 1, left)))[:, None]
    np.clip(y, -_LARGEST_RESIDUAL, _LARGEST_RESIDUAL, out=y)

    design = np.hstack([levels, view.loadings * (view.scale / noise)[:, None]])
    likelihood, _ = Likelihood.of(y, missing, design).without_leading(levels.shape[1])
    factors, log_determinants = likelihood.posterior()
    explained = np.einsum("ij,ij->i", factors, likelihood.scores)
    share = explained / np.maximum(np.einsum("ij,ij->i", y, y), 1e-12)
    evidence = -(freedom * np.log(np.maximum(1 - share, 1e-12)) + log_determinants) / 2
    return Rescaled(
        likelihood.as_if_from(WORTH_ALONE, n_measured),
        evidence,
        flat | (evidence < -STRONG_EVIDENCE),
        _other_profile(view, values, ~missing),
    )


def on_training_platform(view: ViewModel, raw: Array, residuals: Array) -> Array:
    """Which rows have the training platform's units and probes, whatever their tissue.

    Another tissue moves some features far, and those that vary among tumours most. Other probes
    move all, and the steady ones by more of their standard deviations, which blurs the profile
    of means; another assay also lacks most features. Where training values were centred, so would
    another tissue's be, and a far sample is put down to the platform.
    """
    if not has_profile(view):
        return np.zeros(len(raw), dtype=bool)
    measured = ~np.isnan(raw)
    moments = _Moments(view, view.transformed(raw), measured)
    spread = np.sqrt(moments.variance / moments.usual_variance)
    other_units = (
        (np.abs(moments.mean - moments.profile_mean) > _OTHER_LEVEL * view.scale.mean())
        | (spread > _OTHER_SPREAD)
        | (spread < 1 / _OTHER_SPREAD)
    )
    if other_units.all():
        return np.zeros(len(raw), dtype=bool)
    noise = view.scale * np.sqrt(view.noise)
    steady = noise <= np.quantile(noise, 1 / 3)
    counts = np.maximum(measured[:, steady].sum(axis=1), 1)
    # NaN sorts last, so this is a median of what was measured, at a fraction of nanmedian's cost.
    ordered = np.sort(np.where(measured, residuals**2, np.nan)[:, steady], axis=1)
    medians = np.take_along_axis(ordered, np.c_[counts - 1, counts] // 2, axis=1).mean(axis=1)
    chance = 1 + 2 * _MEDIAN_ERROR / np.sqrt(counts)
    mean_squares = np.einsum("ij,ij->i", residuals, residuals) / measured.sum(axis=1)
    other_probes = medians / _MEDIAN_SQUARE > chance * mean_squares
    other_probes &= moments.kept_profile < _KEPT_BY_OTHER_PROBES
    lacks_most = measured.mean(axis=1) < 0.5
    other_assay = lacks_most & (moments.kept_profile > _KEPT_BY_OTHER_ASSAY)
    return np.asarray(~(other_units | other_probes | other_assay))


def _other_profile(view: ViewModel, values: Array, measured: Array) -> Array:
    """Rows with under half a tumour's correlation with the training means, by a standard error.

    Ratios to a reference lie around 0, and do not tell which features are abundant.
    """
    moments = _Moments(view, values, measured)
    abundances = (moments.mean**2 > moments.variance) & (view.centre.mean() > view.centre.std())
    at_most = moments.kept_profile + 1 / np.sqrt(measured.sum(axis=1))
    return np.asarray(abundances & has_profile(view) & (at_most < 0.5))


class _Moments:
    """Of each row's values, and of the training means, over the features that the row has."""

    def __init__(self, view: ViewModel, values: Array, measured: Array) -> None:
        counts, values = measured.sum(axis=1), np.where(measured, values, 0)
        training = np.array([view.centre, view.centre**2, view.scale**2]) @ measured.T / counts
        self.profile_mean, squares, self.biological_variance = training
        self.profile_variance = np.maximum(squares - self.profile_mean**2, 1e-12)
        self.mean = values.sum(axis=1) / counts
        squares = np.einsum("ij,ij->i", values, values) / counts
        self.variance = np.maximum(squares - self.mean**2, 1e-12)
        self.usual_variance = self.profile_variance + self.biological_variance
        covariance = values @ view.centre / counts - self.mean * self.profile_mean
        # The correlation with the training means, over that of a training tumour.
        slope = covariance / self.profile_variance
        self.kept_profile = slope * np.sqrt(self.usual_variance / self.variance)


def has_profile(view: ViewModel) -> bool:
    """Whether the features differ in level, as they do not once each is centred."""
    return bool(view.centre.std() > _LEAST_PROFILE * view.scale.mean())


def _logged(raw: Array) -> Array:
    """Each row on a log scale, judged by its own range."""
    low, high = np.fmin.reduce(raw, axis=1), np.fmax.reduce(raw, axis=1)
    values = np.array(raw)
    for kind, rows in (
        (Kind.LINEAR, (high > _LARGEST_LOG) & (low > -high / 10)),
        (Kind.BETA, (low >= 0) & (high <= 1)),
    ):
        values[rows] = ValueTransform(kind).apply(raw[rows], np.ones(rows.sum()))
    return values
