"""Follow-up and covariates as arrays, and the tests of a labelling against them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError, check_choice, keyword
from omistrat.linalg import Array
from omistrat.stats.concordance import concordance
from omistrat.stats.cox import CoxFit, LikelihoodRatio, fit_cox, likelihood_ratio
from omistrat.stats.design import design_matrix

_STRATUM_SIZE = 10


@dataclass(frozen=True)
class FollowUp:
    """The patients who have follow-up, sorted by id.

    Attributes
    ----------
    covariates
        Patients × `terms`, NaN where missing. It has no column if there are no covariates.
    """

    patients: pd.Index
    time: Array
    event: Array
    covariates: Array
    terms: tuple[str, ...] = ()

    @classmethod
    def of(cls, cohort: Cohort, covariates: Sequence[str] = ()) -> "FollowUp | None":
        """A cohort's outcome; None if it has no deaths and no covariates were asked for."""
        covariates = list(
            dict.fromkeys([covariates] if isinstance(covariates, str) else covariates)
        )
        survival = cohort.survival
        if survival is None or not survival.table["event"].any():
            if covariates:
                lacking = "no survival" if survival is None else "no deaths"
                raise InputError(
                    f"{keyword('covariates')} adjusts survival, and the clinical table shows "
                    f"{lacking}. Name its columns with {keyword('time')} and {keyword('event')}, "
                    f"or leave {keyword('covariates')} out."
                )
            return None
        for name in covariates:
            check_choice("clinical column", name, cohort.clinical)
            if name in cohort.outcome_columns:
                raise InputError(
                    f"{name!r} is itself an outcome. Leave it out of {keyword('covariates')}."
                )
        table = survival.table.sort_index()
        clinical = cohort.clinical.loc[table.index, covariates]
        if not (clinical.notna().all(axis=1) & table["event"]).any():
            counts = ", ".join(f"{name} for {n:,}" for name, n in clinical.count().items())
            raise InputError(
                f"No patient who died has every covariate (known: {counts}). "
                f"Name fewer in {keyword('covariates')}."
            )
        design = design_matrix(clinical)
        time, event = table["time"].to_numpy(float), table["event"].to_numpy(bool)
        return cls(table.index, time, event, design.to_numpy(float), tuple(design.columns))

    def among(self, patients: pd.Index) -> "FollowUp":
        """Those of `patients` who have follow-up."""
        return self._rows(self.patients.isin(patients))

    def with_all_covariates(self) -> "FollowUp":
        """The patients whose covariates are all known."""
        return self._rows(self._complete)

    def unadjusted(self) -> "FollowUp":
        """The same patients, without covariates."""
        return replace(self, covariates=self.covariates[:, :0], terms=())

    def labels(self, subtypes: pd.Series) -> Array:
        """These patients' subtypes."""
        return subtypes.reindex(self.patients).to_numpy()

    def likelihood_ratio(self, subtypes: pd.Series, groups: Array | None = None) -> LikelihoodRatio:
        """Cox models with and without the subtypes. The first of `groups` is the reference."""
        labels = self.labels(subtypes)
        indicators = labels[:, None] == (np.unique(labels) if groups is None else groups)[1:]
        return likelihood_ratio(self.time, self.event, indicators, self.covariates)

    def concordance(self, fit: CoxFit, indicators: Array | None = None) -> float:
        """Harrell's C of a model of the covariates, followed by any `indicators`."""
        terms = self.covariates if indicators is None else np.hstack([self.covariates, indicators])
        return concordance(self.time, self.event, fit.risk(terms)).value

    def shuffle(self, rng: np.random.Generator, count: int = 1) -> Array:
        """`count` × patients: permutations within `strata`."""
        keys = self.strata + rng.random((count, len(self.time))) / 2
        return np.argsort(keys, axis=1)[:, np.argsort(self.strata, kind="stable").argsort()]

    @cached_property
    def strata(self) -> Array:
        """Groups of about ten patients whom the covariates give a like risk.

        Equal risks stay together, and those who lack a covariate form a group of their own.
        """
        strata = np.zeros(len(self.time), dtype=int)
        if self.terms and self._complete.any():
            known = self.with_all_covariates()
            risk = fit_cox(known.time, known.event, known.covariates).risk(known.covariates)
            _, level, counts = np.unique(risk, return_inverse=True, return_counts=True)
            strata[self._complete] = 1 + _runs(counts)[level]
        return strata

    def within_strata(self, values: Array) -> Array:
        """`values` less the mean of each patient's stratum."""
        sizes = np.maximum(np.bincount(self.strata), 1)
        return values - (np.bincount(self.strata, values) / sizes)[self.strata]

    @property
    def _complete(self) -> Array:
        return np.asarray(~np.isnan(self.covariates.sum(axis=1)))

    def _rows(self, kept: Array) -> "FollowUp":
        parts = self.time[kept], self.event[kept], self.covariates[kept]
        return FollowUp(self.patients[kept], *parts, self.terms)


def with_endpoint(cohort: Cohort, name: str) -> Cohort:
    """The cohort under another endpoint, without what the user said of the main one's columns.

    Their unit still serves where this endpoint's columns name none.
    """
    other = cohort.with_survival(
        endpoint=name, time=None, event=None, event_value=None, death_time=[], last_seen=[],
        time_unit=None,
    )  # fmt: skip
    if (unit := cohort.survival_columns.time_unit) and other.survival and not other.survival.unit:
        return other.with_survival(time_unit=unit)
    return other


def _runs(counts: Array) -> Array:
    """Join neighbouring levels until they hold enough patients; a large level stands alone."""
    runs, run, held = np.empty(len(counts), dtype=int), 0, 0
    for level, count in enumerate(counts):
        if max(held, count) >= _STRATUM_SIZE:
            run, held = run + 1, 0
        runs[level], held = run, held + count
    return runs
