"""A sheet as a clinical table, with numbers as numbers and one spelling of missing."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from omistrat.cohort import Ledger
from omistrat.cohort.endpoints import find_endpoints
from omistrat.cohort.missing import MISSING
from omistrat.errors import InputError, examples
from omistrat.names import squash
from omistrat.read import vocabulary
from omistrat.read.fields import decimal_mark, is_missing, is_number_like, to_number
from omistrat.read.intake import ClinicalTable
from omistrat.read.sheets import Sheet

_CODE = re.compile(r"(?i)0\d+|true|false|[+-]?inf(?:inity)?")
_MOST_LEVELS = 30


def holds_fields_in_rows(sheet: Sheet, *, named_clinical: bool) -> bool:
    """Whether a clinical table lies on its side, with a column for each patient."""
    firsts = [row[0] for row in sheet.preview]
    if firsts and firsts[0].startswith("admin."):
        return True
    down = len(vocabulary.clinical_names(firsts))
    if down < 2 or (down < len(firsts) / 5 and not named_clinical):
        return False
    return down > len(vocabulary.clinical_names(sheet.header[:1000]))


def read_table(sheet: Sheet, ledger: Ledger, *, named_clinical: bool = True) -> ClinicalTable:
    """The sheet as text, with a row for each patient or sample."""
    grid = [sheet.header, *sheet.rows()]
    if holds_fields_in_rows(sheet, named_clinical=named_clinical):
        grid = [row for row in grid if row[0] != "Composite Element REF"]
        grid = [list(column) for column in zip(*grid, strict=True)]
    header, *rows = grid
    reason = f"Skipped as remarks, having one cell: {examples(sheet.remarks)}."
    ledger.record(sheet.source, "dropped", "rows", reason, sheet.remarks)
    frame = text_frame(header, [row for row in rows if row != header])
    return ClinicalTable(sheet.source, frame, named_clinical, delimiter=sheet.head.delimiter)


def text_frame(header: Sequence[str], rows: Sequence[Sequence[str]]) -> pd.DataFrame:
    """Text cells under distinct names. A repeat of a name is numbered, unless its cells repeat."""
    columns: dict[str, tuple[str, ...]] = {}
    cells_by_column = zip(*rows, strict=True) if rows else [()] * len(header)
    for position, (name, cells) in enumerate(zip(header, cells_by_column, strict=True)):
        if not name and not any(cells):
            continue
        first = name = name or f"column {position + 1}"
        copies = 1
        while name in columns and columns[name] != cells:
            copies += 1
            name = f"{first} ({copies})"
        columns[name] = cells
    return pd.DataFrame(columns, dtype=object)


def typed(table: ClinicalTable, decimal: str | None, ledger: Ledger) -> pd.DataFrame:
    """Text columns as numbers where they are numbers, with NaN for every missing value."""
    lengths = [each for each in find_endpoints(table.frame) if not each.start]
    times = {c for each in lengths for c in each.times + each.event_times}
    columns = {}
    for name, values in table.frame.items():
        columns[name] = values
        codes, uniques = pd.factorize(values) if values.dtype == object else (None, [None])
        if not all(isinstance(word, str) for word in uniques):
            continue
        words = [str(word) for word in uniques]
        is_id = squash(name) in vocabulary.ID_COLUMNS
        if not is_id and (numbers := _numbers(words, decimal, table.delimiter)) is not None:
            column = np.array([*numbers, np.nan])[codes]
            whole = bool((np.abs(column) < 2**53).all() and (column == np.rint(column)).all())
            columns[name] = column.astype(int) if whole else column
            continue
        marked = [word for word in words if "," in word or "." in word[1:]]
        all_numbers = all(is_number_like(word) or is_missing(word) for word in words)
        is_infinite = any("inf" in word.lower() for word in words)
        if name in times and marked and all_numbers and not is_infinite and not decimal:
            raise InputError(
                f"{table.source}: in column {name!r}, the marks in {examples(marked)} could be "
                "decimal marks or group thousands. Pass `decimal='.'` or `decimal=','`."
            )
        kept = [np.nan if word.lower() in MISSING else word for word in words]
        if not is_id and len(words) <= _MOST_LEVELS:
            kept = _in_one_case(kept, values, table.source, ledger)
        columns[name] = np.array([*kept, np.nan], dtype=object)[codes]
    return pd.DataFrame(columns, table.frame.index)


def _in_one_case(words: list[Any], values: pd.Series, source: str, ledger: Ledger) -> list[Any]:
    """Female and FEMALE are one level, spelled as most rows spell it. AA and Aa are two."""
    keys = [
        unicodedata.normalize("NFKC", w).casefold().rstrip(".")
        if isinstance(w, str) and len(w) > 2
        else w
        for w in words
    ]
    if len(set(keys)) == len(set(words)):
        return words
    counts = values.value_counts()
    ranked = sorted(zip(keys, words, strict=True), key=lambda p: (counts.get(p[1], 0), str(p[1])))
    usual = dict(ranked)
    merged = [usual[key] for key in keys]
    others = [
        old for old, new in zip(words, merged, strict=True) if isinstance(old, str) and old != new
    ]
    reason = f"In {values.name!r}, another spelling of a level: {examples(others)}."
    ledger.record(source, "renamed", "values", reason, count=counts[others].sum())
    return merged


def _numbers(words: list[str], decimal: str | None, delimiter: str) -> list[float] | None:
    mark = decimal or decimal_mark(words, delimiter)
    numbers = []
    for word in words:
        number = to_number(word, mark, declared=decimal is not None)
        if number is None or _CODE.fullmatch(word):
            return None
        numbers.append(number)
    # A column of "-" and "none" alone is words, not missing numbers.
    only_words = np.isnan(numbers).all() and any(word.lower() not in MISSING for word in words)
    return None if only_words else numbers
