"""Clinical columns as a view of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind, Ledger
from omistrat.errors import InputError, examples
from omistrat.prepare.cohort_step import CohortStep

VIEW = "clinical"
_MOST_LEVELS = 30


@dataclass(frozen=True)
class _Encoding:
    """One column as a number, or as an indicator of each of `levels`, with variance 1 in all."""

    column: str
    levels: tuple[str, ...] | None
    mean: pd.Series
    scale: float

    @classmethod
    def learn(cls, values: pd.Series) -> "_Encoding":
        levels = None
        if not pd.api.types.is_numeric_dtype(values):
            levels = tuple(sorted(set(values.dropna().map(str))))
            if len(levels) > _MOST_LEVELS:
                raise InputError(
                    f"The clinical column {values.name!r} holds {len(levels):,} different texts, "
                    f"such as {examples(levels)}; a category has at most {_MOST_LEVELS}. Make it "
                    "numeric, group its values, or leave it out of `clinical_view=`."
                )
        columns = _as_numbers(values, levels)
        return cls(str(values.name), levels, columns.mean(), float(np.sqrt(columns.var().sum())))

    def apply(self, values: pd.Series) -> pd.DataFrame:
        return (_as_numbers(values, self.levels) - self.mean) / self.scale


def _as_numbers(values: pd.Series, levels: tuple[str, ...] | None) -> pd.DataFrame:
    """A level that training did not see counts as missing."""
    if levels is not None:
        text = values.astype(object).map(str, na_action="ignore")
        indicators = {f"{values.name}={level}": text == level for level in levels}
        return pd.DataFrame(indicators, values.index, dtype=float).where(text.isin(levels), axis=0)
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    wrong = values.notna() & ~np.isfinite(numbers)
    if wrong.any():
        raise InputError(
            f"The clinical column {values.name!r} should hold finite numbers, but has "
            f"{examples(values[wrong].unique())}. Correct those cells, or leave them empty."
        )
    return numbers.to_frame()


class ClinicalView(CohortStep):
    """Add clinical columns as the view ``clinical``, each with the same weight.

    Numbers become z-scores. Categories become indicators that share one unit of variance, so that
    neither many levels nor a rare one count for more. A missing value becomes the training mean.
    A patient with none of the columns, as in a new cohort without a table, lacks the view.

    Parameters
    ----------
    columns
        The clinical columns. Those that tell of an outcome are refused.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> ClinicalView(["age", "sex"]).fit_transform(simulate_cohort()).views["clinical"].shape
    (120, 3)
    """

    scaled_views = (VIEW,)

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns

    def clinical_columns(self) -> list[str]:
        return sorted({self.columns} if isinstance(self.columns, str) else set(self.columns))

    def fit(self, cohort: Cohort) -> Self:
        self.check_columns(cohort)
        columns = self.clinical_columns()
        if VIEW in cohort.views:
            raise InputError(f"A view is already called {VIEW!r}. Rename it to add clinical data.")
        varying = [column for column in columns if cohort.clinical[column].nunique() > 1]
        if not varying:
            raise InputError(
                f"No clinical column of [{examples(columns)}] differs between patients. "
                "Name others with `clinical_view=`."
            )
        self.constant_ = [column for column in columns if column not in varying]
        self.encodings_ = [_Encoding.learn(cohort.clinical[column]) for column in varying]
        return self

    def transform(self, cohort: Cohort) -> Cohort:
        table = cohort.clinical.reindex(columns=[each.column for each in self.encodings_])
        blocks = [each.apply(table[each.column]) for each in self.encodings_]
        missing = np.column_stack([block.isna().any(axis=1) for block in blocks])
        present = ~missing.all(axis=1)
        if not present.any():
            return cohort
        encoded = pd.concat(blocks, axis=1).iloc[np.flatnonzero(present)].fillna(0)
        changed = cohort.with_view(VIEW, encoded, Kind.CONTINUOUS)
        self._record(changed.ledger, table.columns, int(missing[present].sum()))
        return changed

    def _record(self, ledger: Ledger, columns: pd.Index, n_missing: int) -> None:
        encoded = "Made a view: z-scores, and indicators of categories, with variance 1 a column."
        ledger.record(VIEW, "dropped", "columns", "Constant.", self.constant_)
        ledger.record(VIEW, "transformed", "columns", encoded, columns)
        ledger.record(VIEW, "imputed", "values", "The column's mean.", count=n_missing)
