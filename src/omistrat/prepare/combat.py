"""Batch correction as a step ahead of the per-view preparation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.cohort.blocks import feature_blocks
from omistrat.errors import InputError, check_choice
from omistrat.limits import check_memory
from omistrat.linalg import Array, one_hot
from omistrat.prepare.cohort_step import CohortStep
from omistrat.prepare.transform import ValueTransform, record_transform
from omistrat.stats.combat import Moments, batch_effects, covariate_slopes, new_batch_effects
from omistrat.stats.design import design_matrix, independent_columns, level_codes

_DISCRETE = (Kind.BINARY, Kind.CALLS)
_FEWEST_IN_NEW_BATCH = 10


@dataclass(frozen=True)
class _Correction:
    """What was learned about one view. `effects` has each batch's shifts and stretches."""

    transform: ValueTransform
    features: pd.Index
    slopes: Array
    centre: Array
    spread: Array
    effects: dict[str, tuple[Array, Array]]


class ComBat(CohortStep):
    """Remove batch effects from the transformed values of each view, as R's ``sva::ComBat`` does.

    Patients with no batch, or alone in theirs, are left as they are, since nothing tells their
    batch from their biology. So are views of mutations or copy-number calls, and features that are
    constant within a batch. A batch that was not seen in training is estimated against the training
    patients if it has at least ten patients.

    Parameters
    ----------
    column
        The clinical column of the batch.
    covariates
        Clinical columns whose effects are to be kept.
    mean_only
        Shift the batches without stretching them.
    reference
        A batch to leave as it is and move the others to.

    References
    ----------
    Johnson, Li and Rabinovic, Biostatistics 8, 118-127 (2007).

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> list(ComBat("sex").fit(simulate_cohort()).corrections_)
    ['mrna', 'methylation', 'mirna']
    """

    def __init__(
        self,
        column: str,
        covariates: Sequence[str] = (),
        mean_only: bool = False,
        reference: str | None = None,
    ) -> None:
        self.column = column
        self.covariates = covariates
        self.mean_only = mean_only
        self.reference = reference

    def clinical_columns(self) -> list[str]:
        return [self.column, *self.covariates]

    def fit(self, cohort: Cohort) -> Self:
        self.check_columns(cohort)
        sizes = self._batches(cohort).value_counts()
        if not (sizes > 1).any():
            raise InputError(
                f"No two patients share a value of {self.column!r}, so it holds no batches. "
                "Name another column with `batch=`."
            )
        if self.reference is not None:
            check_choice("batch", str(self.reference), sizes.index[sizes > 1])
        self.covariates_ = cohort.clinical[list(self.covariates)].reset_index(drop=True)
        learned = {name: self._learn(cohort, name) for name in cohort.views}
        self.corrections_ = {name: found for name, found in learned.items() if found}
        return self

    def transform(self, cohort: Cohort) -> Cohort:
        cohort = cohort.subset(cohort.patients)  # A copy, with a ledger of its own.
        for name, frame in list(cohort.views.items()):
            if name in self.corrections_:
                corrected = self._correct(cohort, name)
                cohort = cohort.with_view(name, corrected, Kind.CONTINUOUS)
            else:
                why = "its values are discrete" if cohort.kinds[name] in _DISCRETE else "one batch"
                reason = f"Kept without correction for the batch {self.column}: {why}."
                cohort.ledger.record(name, "assumed", "features", reason, count=frame.shape[1])
        return cohort

    def _batches(self, cohort: Cohort) -> pd.Series:
        if self.column not in cohort.clinical:
            return pd.Series(None, cohort.patients, dtype=object)
        codes, levels = level_codes(cohort.clinical[self.column])
        return pd.Series(np.array([*levels, None], dtype=object)[codes], cohort.patients, object)

    def _terms(self, cohort: Cohort, patients: pd.Index) -> Array:
        """The covariates less their training means. What is missing counts as the mean."""
        clinical = cohort.clinical.reindex(index=patients, columns=list(self.covariates))
        terms = design_matrix(clinical, like=self.covariates_)
        return (terms - design_matrix(self.covariates_).mean()).fillna(0).to_numpy(float)

    def _learn(self, cohort: Cohort, name: str) -> _Correction | None:
        frame = cohort.views[name]
        batch_of = self._batches(cohort).loc[frame.index]
        batches = _batches_of_at_least(batch_of, 2)
        if len(batches) < 2 or cohort.kinds[name] in _DISCRETE:
            return None
        members, terms = _members(batch_of, batches), self._terms(cohort, frame.index)
        design = np.column_stack([members, terms])[members.any(axis=1)]
        if (independent_columns(terms) > independent_columns(design)[len(batches) :]).any():
            raise InputError(
                f"{name}: the covariates follow from the batch {self.column!r}, so their effects "
                "cannot be told from it. Leave them out of ComBat."
            )
        transform = ValueTransform.learn(frame, cohort.kinds[name])
        slopes = np.empty((terms.shape[1], frame.shape[1]))
        counts, means, squares = np.empty((3, len(batches), frame.shape[1]))
        for columns, values in _transformed_blocks(frame, transform):
            slopes[:, columns] = covariate_slopes(values, members, terms)
            block = Moments.of(values - terms @ slopes[:, columns], members)
            counts[:, columns], means[:, columns], squares[:, columns] = vars(block).values()

        is_reference = np.array([batch == str(self.reference) for batch in batches])
        is_reference &= self.reference is not None
        moments = Moments(counts, means, squares)
        anchors = is_reference if is_reference.any() else ~is_reference
        centre, spread = moments.pooled(members.sum(axis=0), anchors)
        usable = moments.vary_in_each() & (spread > 0)
        moments = Moments(counts[:, usable], means[:, usable], squares[:, usable])
        scale = centre[usable], spread[usable]
        shifts, stretches = batch_effects(moments, *scale, mean_only=self.mean_only)
        shifts[is_reference], stretches[is_reference] = 0, 1
        effects = dict(zip(batches, zip(shifts, stretches, strict=True), strict=True))
        return _Correction(transform, frame.columns[usable], slopes[:, usable], *scale, effects)

    def _correct(self, cohort: Cohort, name: str) -> pd.DataFrame:
        frame, learned = cohort.views[name], self.corrections_[name]
        batch_of = self._batches(cohort).loc[frame.index]
        terms = self._terms(cohort, frame.index)
        new = sorted({*_batches_of_at_least(batch_of, _FEWEST_IN_NEW_BATCH)} - {*learned.effects})
        check_memory(16 * frame.size, f"Correcting {name} for batches", "Filter its features.")
        values = np.empty(frame.shape, order="F")
        for columns, block in _transformed_blocks(frame, learned.transform):
            values[:, columns] = block
        position = frame.columns.get_indexer(learned.features)
        held = position >= 0
        centre, spread = learned.centre[held], learned.spread[held]
        for batch in [*learned.effects, *new]:
            rows = np.flatnonzero(batch_of == batch)
            cells, kept = np.ix_(rows, position[held]), terms[rows] @ learned.slopes[:, held]
            block = values[cells] - kept
            if batch in new:
                shift, stretch = new_batch_effects(block, centre, spread, mean_only=self.mean_only)
            else:
                shift, stretch = (each[held] for each in learned.effects[batch])
            values[cells] = (block - centre - spread * shift) / stretch + centre + kept
        self._record(cohort, name, batch_of, new)
        return pd.DataFrame(values, frame.index, frame.columns, copy=False)

    def _record(self, cohort: Cohort, name: str, batch_of: pd.Series, new: list[str]) -> None:
        features, learned = cohort.views[name].columns, self.corrections_[name]
        record = partial(cohort.ledger.record, name)
        record_transform(cohort.ledger, name, learned.transform.kind, len(features))
        done = f"Corrected by ComBat for {len(learned.effects)} batches of {self.column}."
        record("transformed", "features", done, count=features.isin(learned.features).sum())
        unseen = "A new batch, estimated against the training patients."
        record("transformed", "samples", unseen, batch_of.index[batch_of.isin(new)])
        left = f"Kept without correction for the batch {self.column}: "
        constant = features.difference(learned.features)
        record("assumed", "features", left + "constant within a batch.", constant)
        alone = batch_of.index[~batch_of.isin([*learned.effects, *new])]
        record("assumed", "samples", left + "no batch, or too small a one.", alone)


def _batches_of_at_least(batch_of: pd.Series, fewest: int) -> list[str]:
    sizes = batch_of.value_counts()
    return sorted(sizes.index[sizes >= fewest])


def _members(batch_of: pd.Series, batches: list[str]) -> Array:
    return one_hot(pd.Index(batches).get_indexer(pd.Index(batch_of)), len(batches))


def _transformed_blocks(
    frame: pd.DataFrame, transform: ValueTransform
) -> Iterator[tuple[slice, Array]]:
    depths = transform.depths(frame)
    for columns, block in feature_blocks(frame):
        yield columns, transform.apply(block, depths)
