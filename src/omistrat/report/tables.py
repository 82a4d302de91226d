"""A table as the page holds it: what is shown, and what a download saves."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omistrat.flags import with_flags
from omistrat.limits import ALPHA
from omistrat.plot.palette import subtype_colour
from omistrat.report.words import capitalised, number
from omistrat.storage import as_text
from omistrat.subtypes import subtype_number

_MOST_CELLS = 16_000
_MOST_SIGNIFICANT_CELLS = 250_000
# Paper, and a page without scripts, hold all of a table up to these numbers of rows.
_PRINTED, _PRINTED_IF_WHOLE = 60, 1000
_LETTERS_ACROSS = 150
_P_VALUE = re.compile(r"(^|_)p(_|$)")
_HEADINGS = {
    "ari": "ARI", "nmi": "NMI", "auc": "AUC", "auroc": "AUROC", "auprc": "AUPRC", "pac": "PAC",
    "f1": "F1", "es": "ES", "nes": "NES", "r2": "R²", "k": "k", "z": "z", "t": "t", "x": "x",
    "y": "y", "p_value": "p", "p_adjusted": "Adjusted p", "log2_fold_change": "log2 fold change",
    "sha256": "SHA-256", "q1": "Q1", "q3": "Q3", "bic": "BIC", "lrt": "LRT", "mcc": "MCC",
    "anova_p_value": "ANOVA p", "logrank": "log-rank", "nk": "NK", "b": "B", "pareto": "Pareto",
    "lrt_p": "Likelihood-ratio p", "logrank_p": "Log-rank p", "jaccard": "Jaccard",
}  # fmt: skip


@dataclass(frozen=True)
class Column:
    """`shown` is rounded for reading; `saved` is for sorting, and safe in a spreadsheet.

    A `grouped` column shows its value only where that of the table's first column changes.
    """

    name: str
    heading: str
    kind: str
    shown: list[str]
    saved: list[str]
    grouped: bool


@dataclass(frozen=True)
class Table:
    """Some rows of ``tables/<name>.tsv``, which has `total` in all."""

    name: str
    columns: list[Column]
    total: int
    whole: bool

    @property
    def count(self) -> int:
        """The number of rows in the page."""
        return len(self.columns[0].shown)

    @property
    def first(self) -> int:
        """The number of rows that show before the reader asks for more."""
        if self.columns[0].grouped:
            return min(self.count, 40)
        return self.count if self.count <= 20 else 10

    @property
    def printed(self) -> int:
        """The number of rows that show on paper and without scripts."""
        most = _PRINTED_IF_WHOLE if self.whole else _PRINTED
        return self.count if self.count <= most else self.first

    @property
    def across(self) -> int:
        """The number of columns that a long, narrow table is printed in."""
        if self.printed <= _PRINTED:
            return 1
        letters = sum(max(map(len, [*c.shown, *c.heading.split()])) + 2 for c in self.columns)
        return min(3, max(1, _LETTERS_ACROSS // (letters + 3)))

    def payload(self) -> list[dict[str, Any]]:
        """What the page's script needs to sort, search and save."""
        return [
            {
                "name": as_text(each.name),
                "heading": each.heading,
                "kind": each.kind,
                "shown": each.shown,
                "grouped": each.grouped,
            }
            | ({} if each.saved == each.shown else {"saved": each.saved})
            for each in self.columns
        ]


def page_table(
    name: str, frame: pd.DataFrame, *, whole: bool = False, grouped: Sequence[str] = ()
) -> Table:
    """Unless wanted `whole`, a long table keeps its significant rows and each group's first."""
    most = _MOST_CELLS // frame.shape[1]
    kept = frame if whole or len(frame) <= most else _first_rows(frame, most)
    columns = [_column(str(each), values, each in grouped) for each, values in kept.items()]
    return Table(name, columns, len(frame), whole)


def heading(name: str) -> str:
    """A column's or a table's name in words."""
    if name in _HEADINGS:
        return _HEADINGS[name]
    words = name.replace("held_out", "held-out").split("_")
    text = " ".join(_HEADINGS.get(word, word) for word in words)
    return text if words[0] == "log2" else capitalised(text)


def subtype_colours(tables: list[Table]) -> dict[str, str]:
    """The colour of every subtype that these tables name."""
    columns = [each for table in tables for each in table.columns if each.kind == "subtype"]
    return {value: subtype_colour(value) for each in columns for value in set(each.shown) if value}


def _first_rows(frame: pd.DataFrame, most: int) -> pd.DataFrame:
    keys = [key for key in ("subtype", "contrast", "target", "view", "factor") if key in frame]
    place: np.ndarray = np.arange(len(frame))
    if keys:
        place = frame.groupby(keys, dropna=False, observed=True).cumcount().to_numpy()
    adjusted = frame["p_adjusted"] if "p_adjusted" in frame else pd.Series(1.0, frame.index)
    significant = adjusted.to_numpy(dtype=float, na_value=np.nan) < ALPHA
    in_turn = np.argsort(place, kind="stable")
    more = in_turn[significant[in_turn]][: _MOST_SIGNIFICANT_CELLS // frame.shape[1]]
    return frame.iloc[np.union1d(in_turn[:most], more)]


def _column(name: str, values: pd.Series, grouped: bool) -> Column:
    cells = values.astype(object).where(values.notna(), None).tolist()
    show: Callable[[Any], str]
    save: Callable[[Any], str]
    if pd.api.types.is_bool_dtype(values):
        kind, show, save = "text", lambda cell: "yes" if cell else "no", str
    elif pd.api.types.is_integer_dtype(values):
        kind, show, save = "number", "{:,}".format, str
    elif pd.api.types.is_float_dtype(values):
        kind, show, save = "number", _formatter(values), "{:.6g}".format
    else:
        kind, show, save = "text", str, lambda cell: as_text(str(cell))
    if name == "subtype":
        kind, show = "subtype", lambda cell: str(subtype_number(cell) or cell)
        save = lambda cell: as_text(show(cell))  # noqa: E731
    elif name == "reason":
        show = lambda cell: with_flags(str(cell))  # noqa: E731
    shown = ["" if cell is None else show(cell) for cell in cells]
    saved = ["" if cell is None else save(cell) for cell in cells]
    return Column(name, heading(name), kind, shown, saved, grouped)


def _formatter(values: pd.Series) -> Callable[[Any], str]:
    """The same decimals down a column, so that they line up; p-values span too much for that."""
    sizes = np.abs(values.to_numpy(dtype=float, na_value=np.nan))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if _P_VALUE.search(str(values.name)):
        return lambda p_value: number(p_value) if p_value else "<1e-300"
    if (sizes % 1 == 0).all() or sizes.max() < 0.001 or sizes.max() > 1e7:
        return number
    # Ratios span orders of magnitude, and a few large ones must not round the others away.
    if (sizes.max() >= 100 and sizes.min() < 10) or "ratio" in str(values.name):
        return number
    decimals = int(np.clip(2 - np.floor(np.log10(min(sizes.max(), 10 * np.median(sizes)))), 0, 3))
    return f"{{:z,.{decimals}f}}".format
