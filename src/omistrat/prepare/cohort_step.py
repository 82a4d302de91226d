"""Steps that change a whole cohort, and the rule that keeps the outcome from them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from sklearn.base import BaseEstimator

from omistrat.cohort import Cohort
from omistrat.cohort.options import SurvivalColumns
from omistrat.errors import InputError, check_choice, examples


class CohortStep(BaseEstimator, ABC):  # type: ignore[misc]
    """A learned change to a whole cohort, ahead of the per-view preparation.

    Attributes
    ----------
    uses_outcome
        Set it to True to see survival, and the other columns that tell of an outcome, while
        fitting. The survival p-value then comes from repeating the whole fit on permuted outcomes.
        Other steps get a cohort without those columns, and no step sees a new patient's.
    scaled_views
        The views that it scales itself, which preparation then only centres.

    Examples
    --------
    >>> from omistrat import get_method
    >>> class Supervised(CohortStep):
    ...     uses_outcome = True
    ...
    ...     def fit(self, cohort):
    ...         link = cohort.views["mrna"].corrwith(cohort.survival.table["time"]).abs()
    ...         self.kept_ = link.nlargest(20).index
    ...         return self
    ...
    ...     def transform(self, cohort):
    ...         return cohort.with_view("mrna", cohort.views["mrna"][self.kept_])
    >>> get_method("kmeans", before=[Supervised()]).uses_outcome
    True
    """

    uses_outcome: bool = False
    scaled_views: tuple[str, ...] = ()

    @abstractmethod
    def fit(self, cohort: Cohort) -> Self:
        """Learn from training patients."""

    @abstractmethod
    def transform(self, cohort: Cohort) -> Cohort:
        """The same patients, with views added or replaced. Changes go in its ledger."""

    def fit_transform(self, cohort: Cohort) -> Cohort:
        """Learn from training patients, and transform them."""
        return self.fit(cohort).transform(cohort)

    def clinical_columns(self) -> Sequence[str]:
        """The clinical columns that it was told to read."""
        return ()

    def check_columns(self, cohort: Cohort) -> None:
        """Refuse `clinical_columns` that the cohort lacks, or that the step may not see."""
        for column in self.clinical_columns():
            check_choice("clinical column", column, cohort.clinical.columns)
        outcomes = [name for name in self.clinical_columns() if name in cohort.outcome_columns]
        if outcomes and not self.uses_outcome:
            raise InputError(
                f"{examples(outcomes)} tells of the outcome, and subtypes built with it would "
                f"differ in survival by construction. Leave it out of {type(self).__name__}."
            )


def fit_steps(steps: Sequence[CohortStep], cohort: Cohort) -> Cohort:
    """Fit and apply each step in turn. Only those that declare it see the outcome."""
    if not steps:
        return cohort
    changed = _without_outcome(cohort)
    for step in steps:
        if step.uses_outcome:
            changed = _without_outcome(step.fit_transform(_with_outcome(changed, cohort)))
            continue
        if set(step.clinical_columns()) & set(cohort.outcome_columns):
            step.check_columns(cohort)
        with _explaining_blindness(step):
            changed = step.fit_transform(changed)
    return changed


def replay_steps(steps: Sequence[CohortStep], cohort: Cohort) -> Cohort:
    """Apply fitted steps to new patients, whose outcome must stay free to test them."""
    changed = _without_outcome(cohort) if steps else cohort
    for step in steps:
        with _explaining_blindness(step):
            changed = step.transform(changed)
    return changed


def _without_outcome(cohort: Cohort) -> Cohort:
    blind = cohort.with_clinical(cohort.clinical.drop(columns=cohort.outcome_columns))
    return blind.with_survival(**dict(SurvivalColumns(endpoint="none")))


def _with_outcome(blind: Cohort, original: Cohort) -> Cohort:
    outcomes = original.clinical[original.outcome_columns]
    restored = blind.with_clinical(blind.clinical.join(outcomes))
    return restored.with_survival(**dict(original.survival_columns))


@contextmanager
def _explaining_blindness(step: CohortStep) -> Iterator[None]:
    """Looking for the outcome fails with a missing column, or with an attribute of None."""
    try:
        yield
    except (KeyError, AttributeError) as error:
        error.add_note(
            f"If {type(step).__name__} looked for survival: a step sees the outcome only in `fit`, "
            "and only if it declares `uses_outcome = True`."
        )
        raise
