"""Columns by name, however a program or a trip through R has punctuated them."""

import functools
import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.names import squash
from omistrat.read.intake import Intake, text_index
from omistrat.read.sheets import Sheet, label_text

# Named columns stand at one end of a wide table.
_AT_EACH_END = 150
_ABOVE_ANY_LOG = 50
RAW_FILE = re.compile(r"(?i)(?:.*[/\\])?(.+?)(?:\.(?:d|raw|mzml|wiff2?|dia|htrms|rcc))+[/\\]?")


def find(sheet: Sheet, *names: str) -> int | None:
    """The position of the first of these columns that the sheet has."""
    header = sheet.header
    positions = _positions(tuple(header[:_AT_EACH_END]), tuple(header[-_AT_EACH_END:]), len(header))
    return next((positions[key] for key in map(squash, names) if key in positions), None)


def has(sheet: Sheet, *names: str) -> bool:
    """Whether the sheet has all of these columns."""
    return all(find(sheet, name) is not None for name in names)


@functools.lru_cache(maxsize=4)
def _positions(first: tuple[str, ...], last: tuple[str, ...], width: int) -> dict[str, int]:
    named = [*enumerate(first), *enumerate(last, width - len(last))]
    return {squash(name): at for at, name in reversed(named)}


def read_records(
    sheet: Sheet, texts: Mapping[str, int | None], numbers: Mapping[str, int] | None = None
) -> pd.DataFrame:
    """Some columns of a list of records, under new names. Text without a position is empty."""
    present = {name: at for name, at in texts.items() if at is not None}
    labels, ascending = list(dict.fromkeys(present.values())), sorted((numbers or {}).values())
    written, values = sheet.read(labels, ascending, is_matrix=False)
    cells = dict(zip(labels, map(label_text, written), strict=True))
    records = pd.DataFrame({name: cells[at] for name, at in present.items()}, dtype=object)
    for name, at in (numbers or {}).items():
        records[name] = values[:, ascending.index(at)] if len(records) else np.empty(0)
    return records.assign(**dict.fromkeys(texts.keys() - present.keys(), ""))


def matching(cells: np.ndarray | pd.Series, pattern: str) -> np.ndarray:
    """Which cells start with a pattern, in any case. Each distinct cell is tried once."""
    codes, words = pd.factorize(cells)
    return np.array([bool(re.match(pattern, word, re.IGNORECASE)) for word in words], bool)[codes]


def zeros_as_missing(values: np.ndarray, source: str, intake: Intake) -> None:
    """Mass spectrometry writes 0 for what it did not see, which is no measure of it."""
    undetected = values == 0
    values[undetected] = np.nan
    reason = "An intensity of 0 is missing."
    intake.ledger.record(source, "transformed", "values", reason, count=int(undetected.sum()))


def kind_of_intensities(values: np.ndarray) -> Kind | None:
    """Whole intensities are no counts. An export that was logged or scaled keeps its columns."""
    return Kind.LINEAR if (values > _ABOVE_ANY_LOG).any() and not (values < 0).any() else None


def run_names(names: Iterable[str]) -> pd.Index:
    """Samples' names without the folder and the suffix of the instrument's file."""
    return text_index([match[1] if (match := RAW_FILE.fullmatch(n)) else n for n in names])


def first_of_groups(groups: np.ndarray | pd.Index) -> pd.Index:
    """The leading protein of each group, such as ``P04637`` of ``P04637;K7PPA8``."""
    return text_index([group.partition(";")[0] for group in groups])
