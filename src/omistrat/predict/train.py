"""Training the portable classifier on any subtypes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError, check_at_least, examples
from omistrat.findings import Findings
from omistrat.parallel import one_blas_thread, random_stream
from omistrat.predict.crossval import FEWEST_TO_AVERAGE, FOLDS, CrossValidation, Design
from omistrat.predict.discriminant import Discriminant
from omistrat.predict.model import ModelSummary, SubtypeModel
from omistrat.predict.panel import Feature, choose_panel
from omistrat.predict.replication import readable_survival, relative_risks
from omistrat.prepare.step import Prepare
from omistrat.prepare.views import Views
from omistrat.stats.folds import stratified_folds
from omistrat.stats.thinning import stratified_sample
from omistrat.subtypes import UNASSIGNED, Subtype, ordered_subtypes

_FEATURES = 2500
_SAMPLE_STREAM = 105
_PANEL_SIZES = (1, 2, 3, 5, 10, 15, 20, 30, 50, 100, 200, 500)


class TrainedSummary(ModelSummary):
    """What the model is and, by cross-validation, how well it does. A panel's size is `panel`."""

    accuracy: NotRequired[float]
    balanced_accuracy: NotRequired[float]
    mean_confidence: NotRequired[float]
    unassigned: NotRequired[float]
    calibration_error: NotRequired[float]
    panel: NotRequired[int]
    accuracy_of_all_features: NotRequired[float]


class TrainingSummary(TypedDict):
    """The classifier's keys of ``summary.json``."""

    model: TrainedSummary


@dataclass(frozen=True)
class HeldOutCalls:
    """What the classifier of the other folds made of each training patient; indexed by patient.

    Attributes
    ----------
    call, probability
        The likeliest subtype, and its calibrated probability.
    probability_of_label
        The probability of the subtype that the patient was given.
    """

    call: pd.Series
    probability: pd.Series
    probability_of_label: pd.Series


@dataclass(frozen=True)
class Training:
    """A trained classifier, and what training showed.

    Attributes
    ----------
    findings
        ``summary.model``. With `assess`, the tables ``model_accuracy`` (a row for each subset of
        views, on the patients who have them) and ``model_calibration``. With `panel`, the tables
        ``panel``, ``panel_accuracy`` and ``centroids``.
    """

    model: SubtypeModel
    findings: Findings[TrainingSummary]
    held_out: HeldOutCalls


@one_blas_thread()
def train_model(
    cohort: Cohort,
    subtypes: pd.Series,
    *,
    seed: int = 0,
    assess: bool = True,
    panel: int | None = None,
    sample: int | None = None,
) -> Training:
    """Train a classifier, and calibrate it by five-fold cross-validation.

    Only the choice of the most variable features, which looks at no label, is shared between folds.

    Parameters
    ----------
    subtypes
        Whole numbers or names, indexed by patient. Patients without one take no part.
    assess
        Whether the findings give the accuracy. It never changes the model.
    panel
        The number of features, over all views, that the model may use. Each fold chooses its own.
    sample
        Of more patients, learn from about this many, drawn at random from each subtype.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> cohort = simulate_cohort(views={"mrna": "continuous"})
    >>> training = train_model(cohort, cohort.clinical["subtype"], panel=10)
    >>> len(training.model.features["mrna"])
    10
    """
    if panel is not None:
        check_at_least(1, panel=panel)
    subtypes = _checked(subtypes)
    sizes = subtypes.value_counts()
    names = ordered_subtypes(sizes.index[sizes >= FEWEST_TO_AVERAGE].tolist())
    notes = []
    if small := ordered_subtypes(sizes.index[sizes < FEWEST_TO_AVERAGE]):
        notes.append(
            f"The model leaves out subtype {examples(small, 10)}: a subtype of fewer than "
            f"{FEWEST_TO_AVERAGE} patients cannot be learned without publishing their values."
        )
    if not names:
        return _nothing_learned(notes)
    training = drawn = cohort.subset(subtypes.index[subtypes.isin(names)].sort_values())
    if sample is not None and len(training) > sample:
        groups = subtypes[training.patients].to_numpy()
        rows = stratified_sample(groups, sample, random_stream(seed, _SAMPLE_STREAM))
        drawn = training.subset(training.patients[rows])
        notes.append(
            f"The model learned from {len(drawn):,} of the {len(training):,} patients, drawn at "
            "random from each subtype."
        )
    design = _design(drawn.canonical(), subtypes, names, seed)
    fitted = design.fit_all()
    if not fitted[-1].views:
        return _nothing_learned(notes)
    validation = CrossValidation(design, fitted)
    if absent := [name for name in cohort.views if name not in validation.model.columns]:
        notes.append(f"The model leaves out {examples(absent, 10)}: too little to learn from.")

    summary: dict[str, Any] = {}
    tables, panels = {}, None
    if panel is not None and len(names) < 2:
        notes.append("No panel was chosen, since there are no subtypes to tell apart.")
    elif panel is not None:
        if validation.everyone:
            summary["accuracy_of_all_features"] = validation.accuracy(validation.everyone)[
                "accuracy"
            ]
        panels = _panels(design, fitted, panel)
        validation, tables["panel_accuracy"] = _shrink(design, validation, panels)
    risks = _relative_risks(training, subtypes, names)
    model = SubtypeModel(tuple(names), validation.model, risks)
    if panels:
        tables |= {"panel": _panel_table(model, panels), "centroids": model.centroids}
        summary["panel"] = len(tables["panel"])
    if assess and validation.everyone:
        tables["model_accuracy"] = validation.accuracy_by_views()
        bins = tables["model_calibration"] = validation.calibration(validation.everyone)
        gaps = (bins["confidence"] - bins["accuracy"]).abs()
        summary |= validation.accuracy(validation.everyone)
        summary["calibration_error"] = float(np.average(gaps, weights=bins["patients"]))
    elif assess:
        notes.append("The cohort is too small to cross-validate the model.")
    findings: Findings = Findings(
        {"model": dict(model.summary) | summary}, tables, {"model": notes} if notes else {}
    )
    return Training(model, findings, _held_out_calls(validation, design.views.patients, names))


def _checked(subtypes: pd.Series) -> pd.Series:
    """The subtypes that are given, all as whole numbers or all as text."""
    given = subtypes.dropna().astype(object).infer_objects()
    if given.index.has_duplicates:
        twice = given.index[given.index.duplicated()]
        raise InputError(f"The subtypes list {examples(twice)} twice. Give each patient one.")
    if given.dtype.kind in "iuf":
        if (given % 1 != 0).any():
            raise InputError("The subtypes must be whole numbers or names, indexed by patient.")
        return given.astype(int)
    return given.astype(str)[lambda names: names != UNASSIGNED]


def _design(training: Cohort, subtypes: pd.Series, names: list[Subtype], seed: int) -> Design:
    prepare = Prepare(n_features=_FEATURES, scale="none", keep_sex_chromosomes=True)
    views = prepare.fit_transform(training)
    # The classifier starts from the values as measured, so the prepared ones can be freed.
    views = Views(views.patients, {name: replace(v, values=v.raw) for name, v in views.items()})
    labels = pd.Index(names).get_indexer(pd.Index(subtypes[views.patients]))
    return Design(views, labels, stratified_folds([labels], FOLDS, random_stream(seed)), seed)


def _nothing_learned(notes: list[str]) -> Training:
    model = SubtypeModel((), Discriminant((), np.zeros(0), np.zeros((0, 0))))
    note = "The cohort is too small to train a classifier, so the model assigns no patient."
    findings: Findings = Findings({"model": model.summary}, notes={"model": [*notes, note]})
    return Training(model, findings, _no_calls())


def _panels(design: Design, fitted: Sequence[Discriminant], size: int) -> list[list[Feature]]:
    coverage = {name: len(view.rows) / len(design.labels) for name, view in design.views.items()}
    return [choose_panel(model, size, coverage) if model.views else [] for model in fitted]


def _shrink(
    design: Design, whole: CrossValidation, panels: list[list[Feature]]
) -> tuple[CrossValidation, pd.DataFrame]:
    """The classifier on the panels, and the accuracy of their first few features and of all."""
    size = len(panels[-1])
    by_size = {
        count: CrossValidation(design, design.fit_all([panel[:count] for panel in panels]))
        for count in [*(count for count in _PANEL_SIZES if count < size), size]
    }
    everything = sum(len(view.features) for view in whole.model.views)
    rows = [
        {"features": count} | dict(validation.accuracy(validation.everyone))
        for count, validation in ({everything: whole} | by_size).items()
        if validation.everyone
    ]
    table = pd.DataFrame(rows, columns=["features", "accuracy", "balanced_accuracy"])
    return by_size[size], table.sort_values("features", ignore_index=True)


def _panel_table(model: SubtypeModel, panels: list[list[Feature]]) -> pd.DataFrame:
    """The features in order of choice: whose mean is highest and lowest, and in how many folds."""
    *of_folds, chosen = panels
    effects = model.effects
    chosen = [feature for feature in chosen if feature in effects.index]
    return pd.DataFrame(chosen, columns=["view", "feature"]).assign(
        rank=range(1, len(chosen) + 1),
        highest_in=effects.loc[chosen].idxmax(axis=1).to_numpy(),
        lowest_in=effects.loc[chosen].idxmin(axis=1).to_numpy(),
        share_of_folds=[np.mean([feature in panel for panel in of_folds]) for feature in chosen],
    )


def _held_out_calls(
    validation: CrossValidation, patients: pd.Index, names: list[Subtype]
) -> HeldOutCalls:
    if (trial := validation.everyone) is None:
        return _no_calls()
    probabilities = np.exp(trial.comparison.log_probabilities(validation.model.sharpness)).round(6)
    index = patients[trial.patients]
    return HeldOutCalls(
        pd.Series(pd.Index(names)[probabilities.argmax(axis=1)], index),
        pd.Series(probabilities.max(axis=1), index),
        pd.Series(probabilities[np.arange(len(index)), trial.labels], index),
    )


def _no_calls() -> HeldOutCalls:
    return HeldOutCalls(pd.Series(dtype=object), pd.Series(dtype=float), pd.Series(dtype=float))


def _relative_risks(cohort: Cohort, subtypes: pd.Series, names: list[Subtype]) -> tuple[float, ...]:
    """Observed over expected events of each subtype, if several patients of each are followed."""
    survival, _ = readable_survival(cohort)
    if survival is None:
        return ()
    table = survival.table
    followed = subtypes[table.index].value_counts().reindex(names)
    if len(names) < 2 or not (followed >= FEWEST_TO_AVERAGE).all() or not table["event"].any():
        return ()
    return tuple(relative_risks(table, subtypes)["relative_risk"].round(4))
