"""Codes of vital status that a comment, a footnote or a sheet of definitions explains."""

import re

import pandas as pd

from omistrat.cohort.endpoints import ALIVE, DEAD
from omistrat.read.intake import ClinicalTable, Intake

_PAIRS = (
    re.compile(r"(?<![\w.])(?P<code>\d) ?[=:,-] ?(?P<word>[^\W\d]+)"),
    re.compile(r"(?P<word>[^\W\d]+) ?= ?(?P<code>\d)\b"),
)
_MOST_ROWS_OF_A_CODEBOOK, _MOST_COLUMNS_OF_A_CODEBOOK = 2_000, 20


def apply_legends(intake: Intake) -> None:
    """Write the words in place of the codes, so that survival need not guess which is death."""
    lines = [line for table in intake.tables for line in _lines(table)]
    for line, legend in ((line, legend) for line in lines if (legend := _legend(line))):
        for table in intake.tables:
            named = [name for name in table.frame.columns if _mentions(line, name)]
            coded = [name for name in named if _codes(table.frame[name]) == set(legend)]
            # In "vital status", both that column and one named status are mentioned.
            for name in sorted(coded, key=len)[-1:]:
                table.frame[name] = table.frame[name].replace(legend)
                reason = f"In {name!r}, the words for the codes, as a note says: {line[:80]!r}."
                intake.ledger.record(table.source, "transformed", "columns", reason, [name])


def _lines(table: ClinicalTable) -> list[str]:
    """Its notes, and the rows that could be definitions: all of a codebook's, or its last."""
    # A codebook lists clinical names down its rows, and so may have been read on its side.
    frame = table.frame.T.reset_index() if table.on_side else table.frame
    height, width = frame.shape
    is_small = height <= _MOST_ROWS_OF_A_CODEBOOK and width <= _MOST_COLUMNS_OF_A_CODEBOOK
    rows = (frame if is_small else frame.tail(20)).to_numpy(dtype=object)
    return [*table.notes, *("\t".join(map(str, row)) for row in rows)]


def _legend(line: str) -> dict[str, str]:
    for pattern in _PAIRS:
        legend = {pair["code"]: pair["word"].lower() for pair in pattern.finditer(line)}
        dead = [word for word in legend.values() if DEAD.fullmatch(word)]
        alive = [word for word in legend.values() if ALIVE.fullmatch(word) or word == "censored"]
        if len(dead) == len(alive) == 1 and len(legend) == 2:
            return legend
    return {}


def _mentions(line: str, column: str) -> bool:
    """Whether a line names a column before it explains any code."""
    first = min(found.start() for pattern in _PAIRS if (found := pattern.search(line)))
    return bool(column and re.search(rf"(?i)(?<!\w){re.escape(column)}(?!\w)", line[:first]))


def _codes(values: pd.Series) -> set[str]:
    return {cell for cell in values.unique() if isinstance(cell, str) and cell.isdecimal()}
