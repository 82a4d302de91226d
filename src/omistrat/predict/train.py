"""Training the portable classifier on any method's subtypes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from omistrat.cohort import Cohort
from omistrat.errors import InputError, examples
from omistrat.findings import Findings
from omistrat.linalg import Array, one_hot
from omistrat.parallel import random_stream, run_tasks
from omistrat.predict.discriminant import Discriminant, Readings
from omistrat.predict.factors import fit_view
from omistrat.predict.model import SubtypeModel
from omistrat.predict.replication import readable_survival, relative_risks
from omistrat.prepare.step import Prepare
from omistrat.prepare.views import Views
from omistrat.stats.folds import stratified_folds

_FEWEST_IN_SUBTYPE = 3
_FEATURES = 2500
_FACTORS = 25
_FOLDS = 5
# The means, spreads and factors of fewer patients than this come close to listing them.
_FEWEST_IN_VIEW = 10
_ALL_SUBSETS_UP_TO = 5
_SHARPNESSES = 2.0 ** np.arange(-6, 2.1, 0.25)
_CONFIDENCE_BINS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)

Subset = tuple[str, ...]


def train_model(
    cohort: Cohort, subtypes: pd.Series, *, seed: int = 0, assess: bool = True
) -> tuple[SubtypeModel, Findings]:
    """Train a classifier of `subtypes`, whole numbers indexed by patient.

    Its confidence is calibrated by five-fold cross-validation. Only the choice of features, which
    looks at no label, is shared between folds. `assess` changes the findings, never the model.

    Returns
    -------
    model, findings
        ``summary.model``: `subtypes`, `views`, `features`, and with `assess` the cross-validated
        `accuracy`, `balanced_accuracy`, `unassigned` and `calibration_error`. With `assess`, the
        tables ``model_accuracy`` (views, n_views, patients, accuracy, balanced_accuracy,
        mean_confidence, unassigned), a row for each subset of views on the patients who have
        them, and ``model_calibration`` (confidence, accuracy, patients).
    """
    if not pd.api.types.is_integer_dtype(subtypes) or subtypes.isna().any():
        raise InputError("The subtypes must be whole numbers, indexed by patient, with no gap.")
    sizes = subtypes.value_counts().sort_index()
    names, small = sizes.index[sizes >= _FEWEST_IN_SUBTYPE], sizes.index[sizes < _FEWEST_IN_SUBTYPE]
    notes = []
    if len(small):
        notes.append(
            f"The model leaves out subtype {examples(small, 10)}: a subtype of fewer than "
            f"{_FEWEST_IN_SUBTYPE} patients cannot be learned without publishing their values."
        )
    if not len(names):
        return _empty_model(notes)
    training = cohort.subset(subtypes.index[subtypes.isin(names)]).canonical()
    views = Prepare(n_features=_FEATURES, scale="none").fit_transform(training)
    # The classifier starts from the values as measured, so the prepared ones can be freed.
    views = Views(views.patients, {name: replace(v, values=v.raw) for name, v in views.items()})
    labels = names.get_indexer(subtypes[views.patients])
    folds = stratified_folds([labels], _FOLDS, random_stream(seed))

    def fit(fold: int) -> tuple[Discriminant, Readings]:
        return _fit(views, labels, folds == fold, len(names), random_stream(seed, fold))

    # No patient is in the last fold, so it gives the model of them all.
    *held_out, (discriminant, _) = run_tasks(fit, range(_FOLDS + 1), "Training the classifier")
    if not discriminant.views:
        return _empty_model(notes)
    learned = tuple(view.name for view in discriminant.views)
    if absent := [name for name in cohort.views if name not in learned]:
        notes.append(f"The model leaves out {examples(absent, 10)}: too little to learn from.")
    subsets = list(_subsets(learned))
    trials = {subset: _Trial(subset, held_out, folds) for subset in subsets}
    discriminant = replace(discriminant, sharpness=_calibrate(list(trials.values()), labels))
    model = SubtypeModel(tuple(map(int, names)), discriminant, _relative_risks(training, subtypes))
    findings = Findings({"model": model.summary}, notes={"model": notes} if notes else {})
    if assess:
        findings |= _assess(trials, labels, discriminant.sharpness)
    return model, findings


def _empty_model(notes: list[str]) -> tuple[SubtypeModel, Findings]:
    model = SubtypeModel((), Discriminant((), np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0))))
    note = "The cohort is too small to train a classifier, so the model assigns no patient."
    return model, Findings({"model": model.summary}, notes={"model": [*notes, note]})


def _relative_risks(cohort: Cohort, subtypes: pd.Series) -> tuple[float, ...]:
    """Observed over expected events of each subtype, if several patients of each are followed."""
    survival, _ = readable_survival(cohort)
    if survival is None:
        return ()
    table = survival.table
    followed = subtypes[table.index].value_counts().reindex(subtypes[cohort.patients].unique())
    if len(followed) < 2 or not (followed >= _FEWEST_IN_SUBTYPE).all() or not table["event"].any():
        return ()
    return tuple(relative_risks(table, subtypes)["relative_risk"].round(4))


def _fit(
    views: Views, labels: Array, held_out: Array, n_subtypes: int, rng: np.random.Generator
) -> tuple[Discriminant, Readings]:
    """The discriminant of the other patients, and its readings of those held out."""
    fitted, columns = [], {}
    for name, view in views.items():
        rows = np.flatnonzero(~held_out[view.rows])
        # Factors sum to zero, so the other subtypes' means would give away one or two patients'.
        own = labels[view.rows[rows]]
        rows = rows[np.bincount(own, minlength=n_subtypes)[own] >= _FEWEST_IN_SUBTYPE]
        # Only the model of everyone is published.
        if len(rows) < (1 if held_out.any() else _FEWEST_IN_VIEW):
            continue
        most = max(_FACTORS, 2 * n_subtypes)
        model, factors, columns[name] = fit_view(view, rows, least=n_subtypes, most=most, rng=rng)
        if model.n_factors:
            fitted.append((model, view.rows[rows], factors))
    discriminant = Discriminant.fit(fitted, np.where(held_out, -1, labels), n_subtypes)
    position = np.cumsum(held_out) - 1
    readings = {}
    for model in discriminant.views:
        view = views[model.name]
        rows = held_out[view.rows]
        raw = view.raw[rows][:, columns[model.name]]
        if (measured := ~np.isnan(raw).all(axis=1)).any():
            reading = discriminant.read(model, raw[measured])
            readings[model.name] = position[view.rows[rows][measured]], reading
    return discriminant, readings


def _subsets(names: Subset) -> Iterator[Subset]:
    """Every subset of a few views; of many, all together, all but one, and each alone."""
    count = len(names)
    for size in range(count, 0, -1) if count <= _ALL_SUBSETS_UP_TO else (count, count - 1, 1):
        yield from combinations(names, size)


class _Trial:
    """Held-out answers from a subset of the views, for every patient who has one of them."""

    def __init__(
        self, subset: Subset, held_out: list[tuple[Discriminant, Readings]], folds: Array
    ) -> None:
        shape = len(folds), len(held_out[0][0].sizes)
        self.log_likelihoods, self.log_priors = np.zeros((2, *shape))
        self.unassigned = np.zeros(len(folds), dtype=bool)
        self.n_views = np.zeros(len(folds), dtype=int)
        for fold, (discriminant, readings) in enumerate(held_out):
            patients = np.flatnonzero(folds == fold)
            chosen = {name: readings[name] for name in subset if name in readings}
            if not chosen:
                continue
            compared = discriminant.compare(chosen, len(patients))
            self.log_likelihoods[patients], self.unassigned[patients] = compared
            self.log_priors[patients] = discriminant.log_priors
            for rows, _ in chosen.values():
                self.n_views[patients[rows]] += 1

    def log_probabilities(self, sharpness: float) -> Array:
        return log_softmax(sharpness * self.log_likelihoods + self.log_priors, axis=1)


def _calibrate(trials: list[_Trial], labels: Array) -> float:
    """The sharpness of least held-out log loss. As in Platt scaling, no label counts as certain."""
    n_subtypes = trials[0].log_priors.shape[1]
    targets = (one_hot(labels, n_subtypes) * len(labels) + 0.1) / (len(labels) + 0.1 * n_subtypes)
    losses = [
        -sum((trial.log_probabilities(s) * targets)[trial.n_views > 0].sum() for trial in trials)
        for s in _SHARPNESSES
    ]
    return float(_SHARPNESSES[np.argmin(losses)])


def _assess(trials: dict[Subset, _Trial], labels: Array, sharpness: float) -> Findings:
    answers = {}
    for subset, trial in trials.items():
        probabilities = np.exp(trial.log_probabilities(sharpness))
        answers[subset] = pd.DataFrame(
            {
                "label": labels,
                "right": probabilities.argmax(axis=1) == labels,
                "confidence": probabilities.max(axis=1),
                "unassigned": trial.unassigned,
                "n_views": trial.n_views,
            }
        )
    rows = [
        {"views": " + ".join(subset), "n_views": len(subset), "patients": len(complete)}
        | _accuracy(complete)
        for subset, table in answers.items()
        if len(complete := table[table.n_views == len(subset)])
    ]
    everyone = next(iter(answers.values())).query("n_views > 0")
    if everyone.empty:
        return Findings(notes={"model": ["The cohort is too small to cross-validate the model."]})
    calibration = (
        everyone.groupby(pd.cut(everyone.confidence, _CONFIDENCE_BINS), observed=True)
        .agg(confidence=("confidence", "mean"), accuracy=("right", "mean"), patients=("right", len))
        .reset_index(drop=True)
    )
    gaps = (calibration.confidence - calibration.accuracy).abs()
    error = float(np.average(gaps, weights=calibration.patients))
    return Findings(
        {"model": _accuracy(everyone) | {"calibration_error": error}},
        {"model_accuracy": pd.DataFrame(rows), "model_calibration": calibration},
    )


def _accuracy(answers: pd.DataFrame) -> dict[str, float]:
    return {
        "accuracy": float(answers.right.mean()),
        "balanced_accuracy": float(answers.groupby("label").right.mean().mean()),
        "mean_confidence": float(answers.confidence.mean()),
        "unassigned": float(answers.unassigned.mean()),
    }
