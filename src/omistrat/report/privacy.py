"""A report that is to be published holds nothing about any one patient."""

import re
from dataclasses import replace
from typing import Any

import pandas as pd

from omistrat.cohort import Cohort
from omistrat.findings import Findings

_WITHHELD = "[id withheld]"
_ID_COLUMNS = ("patient", "sample", "copy_of")
# A row for each patient's time or score, though without their id.
_UNNAMED_PATIENTS = (
    "kaplan_meier", "endpoint_curves", "risk_groups", "roc", "precision_recall", "dendrogram",
)  # fmt: skip


class Redaction:
    """Finds the ids of a cohort's patients, and of the samples that were left out of it."""

    def __init__(self, findings: Findings, cohort: Cohort) -> None:
        ledger = findings.tables["ledger"]
        left_out = ledger["items"][ledger["unit"] == "samples"].dropna().str.split(", ")
        self._ids = {*map(str, cohort.patients), *(each for ids in left_out for each in ids)} - {""}
        # A number in a sentence is an id only where it is quoted.
        spelt = sorted((f"'{i}'" if i.isdecimal() else i for i in self._ids), key=len, reverse=True)
        self._pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, spelt))})(?!\w)")

    def undrawn(self, findings: Findings) -> set[str]:
        """The tables whose rows or columns are patients."""
        return {name for name, table in findings.tables.items() if self._is_by_patient(table)}

    def unlisted(self, findings: Findings) -> set[str]:
        """Those, and the tables that may be drawn as a curve but not listed."""
        return self.undrawn(findings) | set(_UNNAMED_PATIENTS)

    def applied(self, findings: Findings) -> Findings:
        """The findings without an id in any note, summary or table."""
        tables = {name: self._table(table) for name, table in findings.tables.items()}
        tables["ledger"] = tables["ledger"].drop(columns="items")
        summary, notes = self._within(findings.summary), self._within(findings.notes)
        return replace(findings, summary=summary, tables=tables, notes=notes)

    def _is_by_patient(self, table: pd.DataFrame) -> bool:
        names = [*table.columns, *table.get("patients", pd.Series(dtype=object)).head(1)]
        texts = (each for each in names if isinstance(each, str))
        return any(
            each in _ID_COLUMNS or each in self._ids or self._pattern.match(each) for each in texts
        )

    def _table(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table.copy()
        for position, (name, column) in enumerate(table.items()):
            if name in _ID_COLUMNS:
                table.isetitem(position, column.where(column.isna(), _WITHHELD).to_numpy())
            elif not pd.api.types.is_numeric_dtype(column) and name not in ("feature", "gene"):
                table.isetitem(position, column.astype(object).map(self._within).to_numpy())
        return table

    def _within(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._within(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._within(item) for item in value]
        return self._pattern.sub(_WITHHELD, value) if isinstance(value, str) else value
