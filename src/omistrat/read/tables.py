"""A sheet as a clinical table, with numbers as numbers and one spelling of missing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from omistrat.cohort import Ledger
from omistrat.cohort.endpoints import find_endpoints, follow_up_columns
from omistrat.cohort.missing import MISSING
from omistrat.cohort.placeholders import find_placeholders
from omistrat.errors import examples, keyword
from omistrat.linalg import Array
from omistrat.names import squash
from omistrat.read import vocabulary
from omistrat.read.arrays import whole_as_integers
from omistrat.read.body import naming
from omistrat.read.fields import decimal_mark, is_missing, is_number_like, to_number
from omistrat.read.header import unmerged
from omistrat.read.intake import ClinicalTable, Intake
from omistrat.read.sheets import Sheet

_CODE = re.compile(r"(?i)0\d+|true|false|[+-]?inf(?:inity)?")
_FIELD = re.compile(r"([^\W\d][^:=]*)[:=](.*)")
_MOST_LEVELS = 30
_QUALIFIER = re.compile(r"(?i)[(\[].*[)\]]|.*\d ?=.*|(?:day|week|month|year)s")
# One number among signs and words: ">89", "90+", "over 89", "54y" and "<0.1 ng/ml", but not "12b".
_NEARLY_A_NUMBER = re.compile(
    r"(?i)(?:\D* )?[<>≤≥~]?=? ?(\d[\d.,]*)(?:[+%]|y|yrs?|years?)?(?: \D*)?"
)
# A column is one of numbers in spite of a few odd cells, if it has too many values for a category.
_MOST_ODD_CELLS, _MOST_BOUNDS = 0.2, 0.5
_FEWEST_NUMBERS = 6

Cells = TypeVar("Cells", tuple[str, ...], Array)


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
    axis = sheet.given.patients_in
    on_side = axis == "columns" or (
        axis is None and holds_fields_in_rows(sheet, named_clinical=named_clinical)
    )
    if on_side:
        grid = [row for row in grid if row[0] != "Composite Element REF"]
        grid = [list(column) for column in zip(*grid, strict=True)]
        # Row numbers stand before the names of the fields.
        if len(grid) > 1 and not grid[0][0] and all(map(str.isdecimal, grid[0][1:])):
            del grid[0]
    header, *rows = grid
    if rows and _continues_header(header, rows):
        header = _joined_header(header, rows.pop(0))
        reason = f"Its header has two rows, which are joined: {examples(header, 6)}."
        ledger.record(sheet.source, "renamed", "columns", reason, count=len(header))
    reason = f"Skipped as remarks, having one cell: {examples(sheet.remarks)}."
    ledger.record(sheet.source, "dropped", "rows", reason, sheet.remarks)
    frame = text_frame(header, [row for row in rows if row != header])
    return ClinicalTable(
        sheet.source, frame, named_clinical, delimiter=sheet.head.delimiter, on_side=on_side,
        notes=[*sheet.head.preamble, *sheet.remarks],
    )  # fmt: skip


def _continues_header(header: list[str], rows: list[list[str]]) -> bool:
    """Whether a first row without an id holds units and codings, or the parts of merged cells."""
    first = rows[0]
    cells = [cell for cell in first if cell]
    if first[0] or not cells or any(map(is_number_like, cells)) or not rows[-1][0]:
        return False
    is_merged = any(below and not above for above, below in zip(header, first, strict=True))
    return is_merged or all(_QUALIFIER.fullmatch(cell) for cell in cells)


def _joined_header(header: list[str], below: list[str]) -> list[str]:
    parts = (f"({part})" if "=" in part and part[0] not in "([" else part for part in below)
    return [
        f"{span} {part}".strip() if part else name
        for name, span, part in zip(header, unmerged(header), parts, strict=True)
    ]


def text_frame(header: Sequence[str], rows: Sequence[Sequence[str]]) -> pd.DataFrame:
    """Text cells under distinct names."""
    cells_by_column = zip(*rows, strict=True) if rows else [()] * len(header)
    columns = (
        (name or f"column {place}", cells)
        for place, (name, cells) in enumerate(zip(header, cells_by_column, strict=True), 1)
        if name or any(cells)
    )
    return pd.DataFrame(by_distinct_names(columns), dtype=object)


def by_distinct_names(columns: Iterable[tuple[str, Cells]]) -> dict[str, Cells]:
    """Columns by name. A repeat of a name is numbered, unless its cells repeat."""
    named: dict[str, Cells] = {}
    for first, cells in columns:
        name, copies = first, 1
        while name in named and not pd.Series(named[name]).equals(pd.Series(cells)):
            copies += 1
            name = f"{first} ({copies})"
        named[name] = cells
    return named


def unpack_fields(table: ClinicalTable, intake: Intake) -> None:
    """Spread out each column whose cells all list the same fields: ``Sex:F | Stage:II``."""
    for name in [c for c in table.frame.columns if c not in intake.options.keep]:
        cells = table.frame[name]
        if not (len(cells) and isinstance(cells.iloc[0], str) and _fields_in(cells.iloc[0])):
            continue
        fields = [_fields_in(cell) if isinstance(cell, str) else {} for cell in cells]
        names = list(fields[0])
        is_regular = all(
            list(own) == names or pd.isna(cell) or is_missing(str(cell))
            for own, cell in zip(fields, cells, strict=True)
        )
        if is_regular and not table.frame.columns.isin(names).any():
            spread = {key: [own.get(key, "") for own in fields] for key in names}
            unpacked = pd.DataFrame(spread, cells.index, dtype=object)
            table.frame = pd.concat([table.frame.drop(columns=name), unpacked], axis=1)
            reason = f"The fields in {name!r}, as columns: {examples(names, 6)}."
            intake.ledger.record(table.source, "transformed", "columns", reason, [name])


def _fields_in(cell: str) -> dict[str, str]:
    found = [_FIELD.fullmatch(part.strip()) for part in re.split("[|;]", cell)]
    fields = {each[1].strip(): each[2].strip() for each in found if each}
    return fields if len(fields) == len(found) > 1 else {}


def typed(table: ClinicalTable, intake: Intake) -> pd.DataFrame:
    """Text columns as numbers where they are numbers, with NaN for every missing value."""
    frame, options = table.frame, intake.options
    endpoints = find_endpoints(frame.columns)
    dates = {column for each in endpoints if each.start for column in each.columns}
    times = {
        *follow_up_columns(frame.columns),
        *options.named_columns(list(frame.columns), times_only=True),
    } - dates
    columns: dict[str, Any] = {}
    codes_found: dict[str, list[float]] = {}
    for name in frame.columns:
        is_id = squash(name) in vocabulary.ID_COLUMNS
        columns[name] = column = _typed_column(table, name, intake, is_id, name in times)
        if column.dtype.kind in "iuf" and not is_id and name not in options.keep:
            numbers = pd.Series(column).to_numpy(dtype=float, na_value=np.nan)
            if codes := find_placeholders(numbers):
                codes_found[name] = codes
                columns[name] = np.where(np.isin(numbers, codes), np.nan, numbers)
    listed = "; ".join(f"{codes[0]:g} in {name!r}" for name, codes in list(codes_found.items())[:6])
    reason = (
        f"Far outside the other values, so taken as missing: {listed}. If that is a value, pass "
        f"{naming('keep', list(codes_found))}."
    )
    intake.ledger.record(table.source, "assumed", "columns", reason, codes_found)
    return pd.DataFrame(columns, frame.index)


def _typed_column(
    table: ClinicalTable, name: str, intake: Intake, is_id: bool, is_time: bool
) -> Array | pd.Series:
    values = table.frame[name]
    if values.dtype != object:
        return values
    codes, uniques = pd.factorize(values)
    if not all(isinstance(word, str) for word in uniques):
        return values
    words = [str(word) for word in uniques]
    kept: list[Any] = [np.nan if word.lower() in MISSING else word for word in words]
    if is_id:
        return np.array([*kept, np.nan], dtype=object)[codes]
    declared = intake.options.of_file(table.source).decimal or intake.options.decimal
    mark = declared or decimal_mark(words, table.delimiter)
    numbers = [
        None if _CODE.fullmatch(word) else to_number(word, mark, declared=bool(declared))
        for word in words
    ]
    if None in numbers and is_time:
        kept = _as_times(table.source, name, words, numbers, intake)
    elif None in numbers and name not in intake.options.keep:
        numbers = _despite_odd_cells(table.source, values, words, numbers, mark, intake)
    # A column of "-" and "none" alone is words, not missing numbers.
    if None not in numbers and not (pd.isna(numbers).all() and pd.notna(kept).any()):
        return whole_as_integers(np.array([*numbers, np.nan])[codes])
    if len(words) <= _MOST_LEVELS:
        kept = _in_one_case(kept, values, table.source, intake.ledger)
    return np.array([*kept, np.nan], dtype=object)[codes]


def _as_times(
    source: str, name: str, words: list[str], numbers: list[float | None], intake: Intake
) -> list[Any]:
    """A column of times with some text, such as ``>60``, which survival will read or refuse."""
    pairs = list(zip(words, numbers, strict=True))
    doubtful = [
        w for w, n in pairs if n is None and re.fullmatch(r"\d+(?:[.,]\d{3})+|\d*[.,]\d+", w)
    ]
    if doubtful:
        intake.faults.add(
            f"{source}: in column {name!r}, the marks in {examples(doubtful)} could be decimal "
            "marks or group thousands. Pass `decimal='.'` or `decimal=','`."
        )
    return [
        np.nan
        if word in doubtful or is_missing(word)
        else word
        if number is None
        else f"{number:.17g}"
        for word, number in pairs
    ]


def _despite_odd_cells(
    source: str,
    values: pd.Series,
    words: list[str],
    numbers: list[float | None],
    mark: str,
    intake: Intake,
) -> list[float | None]:
    """Numbers in which a bound counts as its number and a word as missing, if those are few."""
    odd = [word for word, number in zip(words, numbers, strict=True) if number is None]
    distinct = {number for number in numbers if number is not None and not np.isnan(number)}
    count = values.isin(odd).sum()
    most = _MOST_BOUNDS if all(map(_NEARLY_A_NUMBER.fullmatch, odd)) else _MOST_ODD_CELLS
    if len(distinct) < _FEWEST_NUMBERS or count > most * values.count():
        return numbers
    meanings: dict[str, float | None] = {}
    for word in odd:
        if (bound := _NEARLY_A_NUMBER.fullmatch(word)) and not _CODE.fullmatch(word):
            meanings[word] = to_number(bound[1], mark, declared=False)
        else:
            # Among many with digits, it is a column of codes: 7, 12, 12b.
            is_code = re.search(r"\d", word) and (len(odd) > 1 or _CODE.fullmatch(word))
            meanings[word] = None if is_code else np.nan
    if None in meanings.values():
        return numbers
    shown = ", ".join(
        f"{word!r} as {'missing' if pd.isna(number) else f'{number:g}'}"
        for word, number in list(meanings.items())[:5]
    )
    reason = (
        f"Column {values.name!r} is read as numbers, with {shown}. For categories, pass "
        f"{keyword('keep', values.name)}."
    )
    intake.ledger.record(source, "assumed", "values", reason, count=count)
    return [meanings.get(word, number) for word, number in zip(words, numbers, strict=True)]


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
