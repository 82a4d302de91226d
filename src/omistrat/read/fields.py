"""What the text of one field of a table means."""

import datetime
import math
import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from omistrat.cohort.missing import MISSING_NUMBER
from omistrat.storage import as_text

_PADDING = " \t\r\n\xa0\u202f\u200b\ufeff\0"
_PLAIN = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:[, '’]\d{3})+(?:\.\d*)?", re.ASCII)
_ONE_GROUP = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_NUMBER_LIKE = re.compile(r"(?i)[<>(+\-−]?\s?[.,]?\d[\d.,\s'’]*(?:e[+-]?\d+)?\s?[%)]?|[+-]?inf")
_DECIMAL_COMMA = re.compile(r"(?i)[+\-−]?[\d. \xa0\u202f]*,\d+(?:e[+-]?\d+)?")
_SWAP_MARKS = str.maketrans(",.", ".,")
_TRUTH = {"true": 1.0, "false": 0.0}


def clean(cell: str) -> str:
    """A cell without padding, or the marks that keep a spreadsheet from changing it."""
    cell = cell.strip(_PADDING)
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ")
    if cell.startswith("'") and as_text(cell[1:]) == cell:
        return cell[1:]
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def as_field(cell: object) -> str:
    """A typed cell as text: the id 1001 is not ``1001.0``."""
    if isinstance(cell, str):
        return " ".join(cell.splitlines())
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return str(cell)


def is_missing(cell: str) -> bool:
    """Whether a clean cell stands for a missing number."""
    return cell.lower() in MISSING_NUMBER


def is_number_like(cell: str) -> bool:
    """Whether a clean cell was meant as a number, even if it cannot be read as one."""
    return bool(_NUMBER_LIKE.fullmatch(cell)) or cell.lower() in _TRUTH


def is_number_or_missing(cell: str) -> bool:
    """Whether a clean cell could stand in a column of numbers."""
    return is_number_like(cell) or is_missing(cell)


def to_number(cell: str, decimal: str, *, declared: bool) -> float | None:
    """The number in a clean cell, NaN if it is missing, or None if it is text or in doubt.

    ``1,234`` is in doubt unless the `decimal` mark was `declared`.
    """
    text = unicodedata.normalize("NFKC", cell).lower().replace("−", "-")
    if text in MISSING_NUMBER:
        return math.nan
    if text in _TRUTH:
        return _TRUTH[text]
    if decimal == ",":
        text = text.translate(_SWAP_MARKS)
    if _GROUPED.fullmatch(text) and (declared or not _ONE_GROUP.fullmatch(text)):
        text = re.sub(r"[^\d.+-]", "", text)
    return float(text) if _PLAIN.fullmatch(text) else None


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """The decimal mark that a sample of a file's numbers shows."""
    distinct = set(cells)
    if delimiter != ";" and "," not in "".join(distinct):
        return "."
    marked = [cell for cell in distinct if ("," in cell or "." in cell) and is_number_like(cell)]
    commas = [cell for cell in marked if _DECIMAL_COMMA.fullmatch(cell)]
    if delimiter != ";":
        return "," if any(not _ONE_GROUP.fullmatch(cell) for cell in commas) else "."
    # 1.350 beside 91 may be grouped thousands; the comma then has it refused as doubtful.
    grouped = all(_ONE_GROUP.fullmatch(cell.translate(_SWAP_MARKS)) for cell in marked)
    beside_whole = any(cell.isdecimal() and len(cell) > 1 for cell in distinct)
    return "," if commas or not marked or (grouped and beside_whole) else "."
