"""The preparation step: learned on training patients, replayed on new ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from omistrat.cohort import Cohort, Kind, Ledger
from omistrat.cohort.blocks import dense_values, feature_blocks
from omistrat.errors import InputError, check_choice, examples
from omistrat.linalg import Array
from omistrat.parallel import one_blas_thread
from omistrat.prepare import features
from omistrat.prepare.choices import Selection
from omistrat.prepare.cohort_step import CohortStep as CohortStep
from omistrat.prepare.cohort_step import fit_steps, replay_steps
from omistrat.prepare.cox import FEWEST_FEATURES, CoxScreen, CoxTest, survival_table
from omistrat.prepare.recipe import Recipe
from omistrat.prepare.transform import ValueTransform, record_transform
from omistrat.prepare.views import View, Views

Scaling = Literal["z", "pareto", "centre", "none"]
SELECTIONS = get_args(Selection)
# A view with more values than this is held in single precision.
_SINGLE_PRECISION_FROM = 10_000_000
# The power of the standard deviation that each scaling divides by.
_SCALING_POWERS = {"z": 1.0, "pareto": 0.5, "centre": 0.0, "none": 0.0}
_SCALING_DESCRIPTIONS = {
    "z": "Centred, and divided by the standard deviation.",
    "pareto": "Centred, and divided by the square root of the standard deviation.",
    "centre": "Centred.",
}


class Prepare(BaseEstimator):  # type: ignore[misc]
    """Transform, filter, impute, select and scale each view.

    Parameters
    ----------
    select
        How features are chosen: variance, mad, pca, cox or none.
    n_features
        How many features of each view variance and mad keep.
    scale
        z, pareto (divide by the square root of the standard deviation), centre or none.
    max_missing
        A feature that is missing in more than this share of a view's patients is dropped.
        Mutations and calls are kept, since a rare driver may be assayed in only some patients.
    pca_variance
        The share of the variance that pca keeps.
    cox_alpha
        The p-value under which cox keeps a feature.
    cox_test
        Its test: score, which is fast to permute, or wald, as in CancerSubtypes' ``FSbyCox``.
    before
        Steps that change the whole cohort first, such as batch correction or pathway scores.
    keep_sex_chromosomes
        Let features on X and Y count. By default they are dropped, lest sex make the subtypes,
        except from 0/1 views such as mutations.

    Attributes
    ----------
    recipes_
        What was learned about each view.
    ledger_
        The cohort's ledger, followed by what preparation did.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> Prepare(select="mad", n_features=50).fit_transform(simulate_cohort())["mrna"].values.shape
    (120, 50)
    """

    def __init__(
        self,
        select: Selection = "variance",
        n_features: int = 2000,
        scale: Scaling = "z",
        max_missing: float = 0.3,
        pca_variance: float = 0.9,
        cox_alpha: float = 0.05,
        cox_test: CoxTest = "score",
        before: Sequence[CohortStep] = (),
        keep_sex_chromosomes: bool = False,
    ) -> None:
        self.select = select
        self.n_features = n_features
        self.scale = scale
        self.max_missing = max_missing
        self.pca_variance = pca_variance
        self.cox_alpha = cox_alpha
        self.cox_test = cox_test
        self.before = before
        self.keep_sex_chromosomes = keep_sex_chromosomes

    @property
    def uses_outcome(self) -> bool:
        """Whether the selection, or a step that comes before, sees survival."""
        return self.select == "cox" or any(step.uses_outcome for step in self.before)

    @one_blas_thread()
    def fit_transform(self, cohort: Cohort) -> Views:
        """Learn each view's recipe from these patients, and prepare them."""
        self._check_parameters()
        self.before_ = [clone(step) for step in self.before]
        survival = survival_table(cohort) if self.select == "cox" else None
        cohort = fit_steps(self.before_, cohort)
        self.ledger_ = Ledger(cohort.ledger)
        self.recipes_: dict[str, Recipe] = {}
        views = {}
        for name in cohort.views:
            if learned := self._learn(cohort, name, survival):
                self.recipes_[name], views[name] = learned
        usable = "has a feature that varies and is mostly measured"
        linked = (len(features.sex_linked(frame.columns)) for frame in cohort.views.values())
        if not self.keep_sex_chromosomes and any(linked):
            usable += ", off X and Y (see keep_sex_chromosomes)"
        return _covering(cohort.patients, views, usable)

    @one_blas_thread()
    def transform(self, cohort: Cohort) -> Views:
        """Prepare new patients exactly as the training patients were."""
        cohort = replay_steps(self.before_, cohort)
        views = {
            name: recipe.apply(cohort.views[name], cohort.patients)
            for name, recipe in self.recipes_.items()
            if name in cohort.views
        }
        known = f"is among those that the method was fitted on ({examples(self.recipes_, 10)})"
        return _covering(cohort.patients, views, known)

    def _check_parameters(self) -> None:
        check_choice("selection", self.select, SELECTIONS)
        check_choice("Cox test", self.cox_test, get_args(CoxTest))
        check_choice("scaling", self.scale, _SCALING_POWERS)
        if self.n_features < 1:
            raise InputError(f"n_features must be at least 1, not {self.n_features}.")
        for name in ("max_missing", "pca_variance", "cox_alpha"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must lie between 0 and 1, not {getattr(self, name)}.")

    def _learn(
        self, cohort: Cohort, name: str, survival: pd.DataFrame | None
    ) -> tuple[Recipe, View] | None:
        frame, kind = cohort.views[name], cohort.kinds[name]
        if len(frame) < 3:
            self.ledger_.record(name, "dropped", "samples", "Too few for a view.", frame.index)
            return None
        transform = ValueTransform.learn(frame, kind)
        record_transform(self.ledger_, name, kind, frame.shape[1])
        depths = transform.depths(frame)
        columns = self._choose_columns(name, frame, transform, depths)
        if not len(columns):
            return None

        huge = len(frame) * len(columns) > _SINGLE_PRECISION_FROM
        raw = dense_values(frame, columns, np.float32 if huge else np.float64)
        transformed = transform.apply(raw, depths.astype(raw.dtype))
        scale = self._scale_of(name)
        filled = features.impute_medians(transformed)
        recipe = Recipe(
            name,
            transform,
            frame.columns[columns],
            fill=features.medians(transformed),
            centre=filled.mean(axis=0) * (scale != "none"),
            scale=filled.std(axis=0, ddof=1) ** _SCALING_POWERS[scale],
        )
        view = recipe.finish(raw, transformed, cohort.patients.get_indexer(frame.index), depths)
        if survival is not None:
            recipe, view = self._select_by_cox(survival.reindex(cohort.patients), recipe, view)
        self._record_filling_and_scaling(view)
        if self.select == "pca":
            rotation = view.components().explaining(self.pca_variance).loadings
            recipe = replace(recipe, rotation=rotation)
            view = recipe.finish(raw, transformed, view.rows, depths)
            reason = f"Principal components that hold {self.pca_variance:.0%} of the variance."
            self.ledger_.record(name, "selected", "features", reason, count=rotation.shape[1])
        return recipe, view

    def _scale_of(self, name: str) -> str:
        scaled = any(name in step.scaled_views for step in self.before_)
        return "centre" if scaled else self.scale

    def _choose_columns(
        self, name: str, frame: pd.DataFrame, transform: ValueTransform, depths: Array
    ) -> Array:
        """Positions of the usable features that the outcome-free selection keeps, by name."""
        missing, deviation, magnitude, mad = np.zeros((4, frame.shape[1]))
        for columns, block in feature_blocks(frame):
            values = transform.apply(block, depths)
            if np.isnan(means := values.mean(axis=0)).any():
                missing[columns] = np.isnan(values).mean(axis=0)
                values = features.impute_medians(values)
                means = values.mean(axis=0)
            values -= means
            deviation[columns] = np.sqrt(np.einsum("ij,ij->j", values, values) / (len(values) - 1))
            magnitude[columns] = np.abs(means) + deviation[columns]
            if self.select == "mad":
                mad[columns] = features.median_absolute_deviations(values)

        gappy = (missing > self.max_missing) & (transform.kind not in (Kind.BINARY, Kind.CALLS))
        constant = ~gappy & ~features.varies(deviation, magnitude)
        too_gappy = f"Missing in over {self.max_missing:.0%} of the patients."
        self.ledger_.record(name, "dropped", "features", too_gappy, frame.columns[gappy])
        self.ledger_.record(name, "dropped", "features", "Constant.", frame.columns[constant])
        usable = np.flatnonzero(~gappy & ~constant)
        # A mutation in an X gene, such as ATRX or KDM6A, tells of the tumour and not of sex.
        if not self.keep_sex_chromosomes and transform.kind != Kind.BINARY:
            linked = np.intersect1d(usable, features.sex_linked(frame.columns))
            reason = "On a sex chromosome; the parameter keep_sex_chromosomes keeps them."
            self.ledger_.record(
                name, "dropped", "features", reason, frame.columns[linked].sort_values()
            )
            usable = np.setdiff1d(usable, linked)
        if self.select in ("variance", "mad") and len(usable) > self.n_features:
            reason = f"The most variable of {len(usable):,}, by {self.select}."
            spreads = mad[usable], deviation[usable]
            usable = usable[features.widest(spreads, frame.columns[usable], self.n_features)]
            self.ledger_.record(name, "selected", "features", reason, count=len(usable))
        return usable[frame.columns[usable].argsort()]

    def _select_by_cox(
        self, survival: pd.DataFrame, recipe: Recipe, view: View
    ) -> tuple[Recipe, View]:
        screen = CoxScreen(view, survival, self.cox_test, self.cox_alpha)
        (kept,), (passed,) = screen.select()
        test = f"Cox {self.cox_test} test, p < {self.cox_alpha}"
        reason = f"Associated with survival ({test}), of {len(kept):,}."
        if passed < FEWEST_FEATURES:
            reason = f"The strongest of {len(kept):,}, as only {passed} passed the {test}."
        self.ledger_.record(view.name, "selected", "features", reason, view.features[kept])
        return recipe.with_features(kept), view.with_features(kept)

    def _record_filling_and_scaling(self, view: View) -> None:
        gaps = int(np.isnan(view.raw).sum())
        self.ledger_.record(view.name, "imputed", "values", "The feature's median.", count=gaps)
        if scaling := _SCALING_DESCRIPTIONS.get(self._scale_of(view.name)):
            count = len(view.features)
            self.ledger_.record(view.name, "transformed", "features", scaling, count=count)


def _covering(patients: pd.Index, views: dict[str, View], condition: str) -> Views:
    prepared = Views(patients, views)
    uncovered = patients[np.flatnonzero(~prepared.presence.any(axis=1))]
    if len(uncovered):
        raise InputError(
            f"No view of the patients {examples(uncovered)} {condition}. "
            "Check those views with `omistrat inspect`."
        )
    return prepared
