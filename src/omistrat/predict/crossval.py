"""Fitting the classifier with each fold held out, and what that says of its answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TypedDict

import numpy as np
import pandas as pd

from omistrat.linalg import Array, one_hot
from omistrat.parallel import random_stream, run_tasks
from omistrat.predict.discriminant import Comparison, Discriminant, SamplesByView
from omistrat.predict.factors import fit_view
from omistrat.predict.panel import Feature
from omistrat.predict.samples import Fault, Fit, read_samples, with_limits, with_limits_of
from omistrat.predict.view_model import ViewModel
from omistrat.prepare.views import Views

FOLDS = 5
# The average of fewer patients, or the means, spreads and factors of fewer, come close to listing
# their values.
FEWEST_TO_AVERAGE, _FEWEST_IN_VIEW = 3, 10
_ALL_SUBSETS_UP_TO = 5
_SHARPNESSES = 2.0 ** np.arange(-6, 2.1, 0.25)
_MOST_CELLS_AT_ONCE = 2**18
_CONFIDENCE_BINS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)

Subset = tuple[str, ...]


class Accuracy(TypedDict):
    """How held-out patients fared. The unassigned count by their nearest subtype."""

    accuracy: float
    balanced_accuracy: float
    mean_confidence: float
    unassigned: float


@dataclass(frozen=True)
class Design:
    """Patients' views, their subtypes counted from 0, and their folds."""

    views: Views
    labels: Array
    folds: Array
    seed: int

    def fit(self, fold: int, panel: Sequence[Feature] | None = None) -> Discriminant:
        """The classifier of the patients of other folds. None is in the fold `FOLDS`."""
        rng, fitted = random_stream(self.seed, fold), []
        n_subtypes = self.labels.max() + 1
        for name, view in self.views.items():
            rows = np.flatnonzero(self.folds[view.rows] != fold)
            # Factors sum to zero, so the others' means would give away one or two patients'.
            own = self.labels[view.rows[rows]]
            rows = rows[np.bincount(own, minlength=n_subtypes)[own] >= FEWEST_TO_AVERAGE]
            if panel is not None:
                view = view.with_features(view.features.isin([f for v, f in panel if v == name]))
            # Only the model of everyone is published.
            if len(rows) < (_FEWEST_IN_VIEW if fold == FOLDS else 1) or view.features.empty:
                continue
            members = one_hot(self.labels[view.rows[rows]], n_subtypes)
            model, factors = fit_view(name, view.kind, view.features, view.raw[rows], members, rng)
            if model.n_factors:
                fitted.append((model, view.rows[rows], factors))
        return Discriminant.fit(fitted, np.where(self.folds == fold, -1, self.labels), n_subtypes)

    def values(self, learned: ViewModel, fold: int | None = None) -> Array:
        """A view's values of the `learned` features, for the patients of a fold or all."""
        view = self.views[learned.name]
        raw = view.raw if fold is None else view.raw[self.folds[view.rows] == fold]
        return raw.take(view.features.get_indexer(learned.features), axis=1).astype(
            float, copy=False
        )

    def fit_all(self, panels: Sequence[Sequence[Feature]] | None = None) -> list[Discriminant]:
        """The classifier without each fold, and last that of everyone; each on its own panel."""
        return run_tasks(
            lambda fold: self.fit(fold, panels[fold] if panels else None),
            range(FOLDS + 1),
            "Training the classifier",
        )


@dataclass(frozen=True)
class Trial:
    """Held-out answers from some views, for the `patients` who have `n_views` of them, above 0."""

    patients: Array
    labels: Array
    n_views: Array
    comparison: Comparison


class CrossValidation:
    """Each patient as read by the classifier of the other folds, exactly as a new one would be.

    Attributes
    ----------
    model
        The classifier of everyone, with its confidence calibrated and its limits set.
    trials
        For all its views first, and then for fewer.
    """

    def __init__(self, design: Design, fitted: Sequence[Discriminant]) -> None:
        *partial, whole = fitted
        held_out = [_held_out(design, fold, model) for fold, model in enumerate(partial)]
        views = {}
        for view in whole.views:
            fits = [fold[view.name][2] for fold in held_out if view.name in fold]
            views[view.name] = with_limits(view, fits, design.values(view))
        read = []
        for model, rows_by_view in zip(partial, held_out, strict=True):
            samples = {}
            for view in model.views:
                if view.name in views and view.name in rows_by_view:
                    rows, raw, fit = rows_by_view[view.name]
                    view = with_limits_of(view, views[view.name])
                    samples[view.name] = rows, read_samples(view, raw, fit)
            read.append((model, samples))
        trials = {subset: _trial(design, subset, read) for subset in _subsets(tuple(views))}
        self.trials = {subset: trial for subset, trial in trials.items() if trial}
        sharpness = _calibrate(list(self.trials.values())) if self.trials else 1.0
        self.model = replace(whole, views=tuple(views.values()), sharpness=sharpness)

    @property
    def everyone(self) -> Trial | None:
        """The trial of whichever views each patient has; None if the cohort is too small."""
        return next(iter(self.trials.values()), None)

    def accuracy(self, trial: Trial, least_views: int = 1) -> Accuracy:
        """Of the patients who have at least so many of the trial's views."""
        answers = self._answers(trial)[trial.n_views >= least_views]
        return {
            "accuracy": float(answers["right"].mean()),
            "balanced_accuracy": float(answers.groupby("label")["right"].mean().mean()),
            "mean_confidence": float(answers["confidence"].mean()),
            "unassigned": float(answers["unassigned"].mean()),
        }

    def accuracy_by_views(self) -> pd.DataFrame:
        """A row for each subset of the views, on the patients who have them all."""
        return pd.DataFrame(
            {"views": " + ".join(subset), "n_views": len(subset), "patients": complete}
            | dict(self.accuracy(trial, len(subset)))
            for subset, trial in self.trials.items()
            if (complete := int((trial.n_views == len(subset)).sum()))
        )

    def calibration(self, trial: Trial) -> pd.DataFrame:
        """Confidence, accuracy and patients, in bins of confidence."""
        answers = self._answers(trial)
        bins = answers.groupby(pd.cut(answers["confidence"], _CONFIDENCE_BINS), observed=True)
        return bins.agg(
            confidence=("confidence", "mean"), accuracy=("right", "mean"), patients=("right", len)
        ).reset_index(drop=True)

    def _answers(self, trial: Trial) -> pd.DataFrame:
        probabilities = np.exp(trial.comparison.log_probabilities(self.model.sharpness))
        return pd.DataFrame(
            {
                "label": trial.labels,
                "right": probabilities.argmax(axis=1) == trial.labels,
                "confidence": probabilities.max(axis=1),
                "unassigned": trial.comparison.faults != Fault.NONE,
            }
        )


def _held_out(
    design: Design, fold: int, model: Discriminant
) -> Mapping[str, tuple[Array, Array, Fit]]:
    """For each view, its patients' positions within the fold, their values, and their fit."""
    inside = design.folds == fold
    position, found = np.cumsum(inside) - 1, {}
    for learned in model.views:
        view = design.views[learned.name]
        rows = np.flatnonzero(inside[view.rows])
        raw = design.values(learned, fold)
        if (measured := ~np.isnan(raw).all(axis=1)).any():
            raw = raw[measured]
            found[view.name] = position[view.rows[rows[measured]]], raw, Fit(learned, raw)
    return found


def _subsets(names: Subset) -> Iterator[Subset]:
    """Every subset of a few views; of many, all together, all but one, and each alone."""
    count = len(names)
    for size in range(count, 0, -1) if count <= _ALL_SUBSETS_UP_TO else (count, count - 1, 1):
        yield from combinations(names, size)


def _trial(
    design: Design, subset: Subset, read: Sequence[tuple[Discriminant, SamplesByView]]
) -> Trial | None:
    shape = len(design.labels), design.labels.max() + 1
    log_likelihoods, log_priors = np.zeros((2, *shape))
    platforms, faults, n_views = np.zeros((3, shape[0]), dtype=int)
    for fold, (model, samples) in enumerate(read):
        if chosen := {name: samples[name] for name in subset if name in samples}:
            patients = np.flatnonzero(design.folds == fold)
            part = model.compare(chosen, len(patients))
            log_likelihoods[patients], log_priors[patients] = part.log_likelihoods, part.log_priors
            platforms[patients], faults[patients] = part.platforms, part.faults
            for rows, _ in chosen.values():
                n_views[patients[rows]] += 1
    if not len(seen := np.flatnonzero(n_views)):
        return None
    comparison = Comparison(log_likelihoods[seen], log_priors[seen], platforms[seen], faults[seen])
    return Trial(seen, design.labels[seen], n_views[seen], comparison)


def _calibrate(trials: Sequence[Trial]) -> float:
    """The sharpness of least held-out log loss. As in Platt scaling, no label counts as certain."""
    losses = np.zeros(len(_SHARPNESSES))
    for trial in trials:
        n_patients, n_subtypes = trial.comparison.log_priors.shape
        targets = (one_hot(trial.labels, n_subtypes) + 0.1 / n_patients) / (
            1 + 0.1 * n_subtypes / n_patients
        )
        step = max(_MOST_CELLS_AT_ONCE // targets.size, 1)
        for start in range(0, len(losses), step):
            tried = trial.comparison.log_probabilities(_SHARPNESSES[start : start + step])
            losses[start : start + step] -= np.tensordot(tried, targets)
    return float(_SHARPNESSES[losses.argmin()])
