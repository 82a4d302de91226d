"""A published table of centroids or of marker genes, read from its file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from omistrat.errors import InputError, examples
from omistrat.knowledge.gene_sets import read_gmt
from omistrat.names import squash
from omistrat.read.intake import Intake
from omistrat.read.opening import COMPRESSED, PARQUET, WORKBOOKS, open_sheets
from omistrat.read.options import ReadOptions
from omistrat.subtypes import UNASSIGNED, Subtype, ordered_subtypes, subtype_number

_SUFFIXES = (".tsv", ".csv", ".txt", ".tab", ".gmt", *WORKBOOKS, *PARQUET)
_MOST_SUBTYPES = 30
# The view of a table that names none.
_EXPRESSION = "mrna"
_SUBTYPE_COLUMNS = ("subtype", "class", "subgroup", "group", "cluster", "label", "signature")
_FEATURE_COLUMNS = ("feature", "symbol", "genesymbol", "gene", "genename", "marker", "probe")
_DIRECTION_COLUMNS = ("direction", "regulation", "dirct", "sign", "logfc", "log2fc", "effect")
_ID_COLUMNS = re.compile(r"entrez|geneid|^id$|^chr|^start$|^end$")
_DOWN = re.compile(r"(?i)\s*(-|−|down|low|neg)")
_FORMS = (
    "A table of centroids has a row for each gene and a column of numbers for each subtype. "
    "A table of markers has the columns gene and subtype, or a column of genes for each subtype."
)


@dataclass(frozen=True)
class PublishedTable:
    """Subtypes as a paper gives them.

    Attributes
    ----------
    values
        Indexed by view and feature, with a column for each subtype. For `markers`, 1 where the
        feature is high in the subtype, −1 where it is low, and otherwise 0.
    """

    kind: Literal["centroids", "markers"]
    values: pd.DataFrame

    @property
    def subtypes(self) -> tuple[Subtype, ...]:
        """Their names, or their numbers."""
        return tuple(self.values.columns.tolist())

    @property
    def features(self) -> dict[str, pd.Index]:
        """The features of each view."""
        by_view = self.values.groupby(level="view", sort=False)
        return {str(view): rows.index.get_level_values("feature") for view, rows in by_view}


def is_table(path: Path) -> bool:
    """Whether a file is named as a table, and so not as a model."""
    return Path(COMPRESSED.sub("", path.name)).suffix.lower() in _SUFFIXES


def read_published(path: Path) -> PublishedTable:
    """Read centroids, or markers as a long table, as a column for each subtype, or as GMT."""
    if not path.is_file():
        raise InputError(f"There is no table at {path}.")
    if ".gmt" in map(str.lower, path.suffixes):
        sets = read_gmt(path)
        return _markers(
            path, [(_EXPRESSION, g, term, 1) for term in sets.terms for g in sets[term]]
        )
    sheet, *others = open_sheets(path, "table", Intake(ReadOptions())).values()
    if others:
        raise InputError(
            f"{path.name} has several sheets. Save the one of the subtypes on its own."
        )
    if len(sheet.header) > _MOST_SUBTYPES + len(_FEATURE_COLUMNS):
        raise _neither(path, f"it has {len(sheet.header):,} columns")
    cells = pd.DataFrame(sheet.rows()).reindex(columns=range(len(sheet.header))).fillna("")
    return _from_cells(path, list(sheet.header), cells.map(str.strip))


def _from_cells(path: Path, header: list[str], cells: pd.DataFrame) -> PublishedTable:
    names = [squash(name) for name in header]

    def column(candidates: Sequence[str]) -> int | None:
        return next((names.index(name) for name in candidates if name in names), None)

    view, subtype = column(["view"]), column(_SUBTYPE_COLUMNS)
    feature = column(_FEATURE_COLUMNS)
    if feature is None:
        feature = next((c for c in range(len(names)) if c not in (view, subtype)), 0)
    views = [_EXPRESSION] * len(cells) if view is None else list(cells[view])
    numbers = cells.apply(lambda text: pd.to_numeric(text.str.replace(",", "."), errors="coerce"))
    numeric = [
        position
        for position, name in enumerate(names)
        if position != feature and name and not _ID_COLUMNS.search(name)
        if numbers[position].notna().any()
    ]
    if subtype is not None:
        direction = column(_DIRECTION_COLUMNS)
        words = [""] * len(cells) if direction is None else cells[direction]
        signs = [-1 if _DOWN.match(word) else 1 for word in words]
        return _markers(path, list(zip(views, cells[feature], cells[subtype], signs, strict=True)))
    if not numeric:
        listed = [(_EXPRESSION, g, name, 1) for c, name in enumerate(header) for g in cells[c]]
        return _markers(path, listed)
    values = numbers[numeric].set_axis([header[position] for position in numeric], axis=1)
    values.index = pd.MultiIndex.from_arrays([views, cells[feature]], names=["view", "feature"])
    values = values[(cells[feature] != "").to_numpy()].dropna(how="all")
    if len(faulty := values.index[~np.isfinite(values).all(axis=1)]):
        genes = examples(faulty.get_level_values("feature"))
        raise InputError(f"{path.name}: {genes} needs a number for every subtype.")
    return _checked(path, "centroids", values.groupby(level=["view", "feature"]).mean())


def _markers(path: Path, rows: Sequence[tuple[str, str, str, int]]) -> PublishedTable:
    long = pd.DataFrame(rows, columns=["view", "feature", "subtype", "sign"])
    long = long[(long["feature"] != "") & (long["subtype"] != "")]
    wide = long.pivot_table("sign", ["view", "feature"], "subtype", aggfunc="mean", fill_value=0)
    return _checked(path, "markers", wide.astype(float))


def _checked(
    path: Path, kind: Literal["centroids", "markers"], values: pd.DataFrame
) -> PublishedTable:
    names = [str(name) for name in values.columns]
    if not 2 <= len(names) <= _MOST_SUBTYPES or len(set(names) - {UNASSIGNED}) < len(names):
        raise _neither(path, f"it would have the subtypes {examples(names, 5) or 'none'}")
    numbered = all(name == str(subtype_number(name)) for name in names)
    values = values.set_axis([int(name) for name in names] if numbered else names, axis=1)
    return PublishedTable(kind, values[ordered_subtypes(values.columns)])


def _neither(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path.name} is not an omistrat model, nor a table of 2 to {_MOST_SUBTYPES} subtypes: "
        f"{reason}. Give the model first, then the data. {_FORMS}"
    )
