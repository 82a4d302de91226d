"""Sheets in no portal's layout: a matrix, a clinical table, or a long list of values."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omistrat.errors import InputError, examples
from omistrat.names import squash
from omistrat.read import vocabulary
from omistrat.read.arrays import check_shape, precision_for
from omistrat.read.fields import is_missing, is_number_like
from omistrat.read.header import NoTableError, is_corner
from omistrat.read.intake import Intake, Matrix
from omistrat.read.sheets import Sheet, label_text
from omistrat.read.tables import holds_fields_in_rows, read_table

_CLINICAL_FILE = re.compile(
    r"(?i)(?:^|[\W_])(?:clin|clinical|clinicalmatrix|clinicaldata|phenotypes?|cdr)(?:[\W_]|$)"
    r"|^(?:survival|meta_?data|samples?|patients?|pheno|coldata|labels|covariates|follow_?up"
    r"|meta|pheno[\W_]?data|(?:sample|patient)[\W_]?(?:info|sheet|annotations?|meta_?data))$"
)
_COUNTER_NAMES = (
    "",
    "unnamed0",
    "unnamed01",
    "level0",
    "x",
    "1",
    "index",
    "no",
    "n",
    "row",
    "rownumber",
    "v1",
)
_VALUE_NAME = re.compile(
    r"(?:log2?|raw|norm|normali[sz]ed)?(?:values?|expr(?:ession)?|counts?|abundance|intensity|beta"
    r"|tpm|cpm|[fr]pkm)"
)
_FEWEST_FEATURES_BESIDE_CLINICAL = 10
# Clinical columns in a wide matrix stand at one end of it.
_END_COLUMNS = 100


@dataclass(frozen=True)
class ColumnRoles:
    """The positions of a sheet's ids, its known annotation, its other text, and its numbers."""

    ids: int
    annotation: list[int]
    text: list[int]
    numbers: list[int]


def read_generic(sheet: Sheet, name: str, intake: Intake) -> None:
    """Take a sheet for what its name and its columns show."""
    if columns := long_columns(sheet):
        intake.add_view(name, sheet.source, "long table", lambda: read_long(sheet, *columns))
        return
    named_clinical = any(map(_CLINICAL_FILE.search, (name, sheet.source.partition(" [")[0])))
    if not sheet.preview and vocabulary.is_gdc_header(sheet.header):
        intake.skip(sheet.source, "An empty table from the GDC.")
        return
    if not sheet.preview:
        raise NoTableError(f"{sheet.source} has a header and no rows, so it holds no data.")
    roles = find_roles(sheet)
    if not _is_table(sheet, roles, named_clinical):
        intake.add_view(name, sheet.source, "matrix", lambda: read_matrix(sheet, intake, roles))
        return
    try:
        intake.add_table(read_table(sheet, intake.ledger, named_clinical=named_clinical))
    except InputError as error:
        is_prose = not named_clinical and not vocabulary.clinical_names(at_ends(sheet.header))
        raise NoTableError(str(error)) if is_prose else error from None


def find_roles(sheet: Sheet) -> ColumnRoles:
    """Sort the columns by their names and their first rows."""
    ignore = sheet.options.ignore
    rows = [row for row in sheet.preview if row[0] not in ignore] or sheet.preview
    cells = list(zip(*rows, strict=True))
    used = [at for at, name in enumerate(sheet.header) if name or any(cells[at])]
    ids, *others = [at for at in used if at == used[0] or sheet.header[at] not in ignore]
    # Each saving and reading with row numbers adds another column of them.
    while (
        len(others) > 1
        and cells[ids] == cells[others[0]]
        and _counts_rows(sheet.header[ids], cells[ids])
    ):
        ids = others.pop(0)
    text = [at for at in others if _is_text(cells[at])]
    if others and not _is_text(cells[ids]):
        counts_rows = _counts_rows(sheet.header[ids], cells[ids])
        id_names = (*vocabulary.ID_COLUMNS, *vocabulary.ENTREZ_COLUMNS)
        if counts_rows and (others[0] in text or squash(sheet.header[others[0]]) in id_names):
            ids = others.pop(0)
        elif text and not is_corner(sheet.header[ids]) and is_corner(sheet.header[text[0]]):
            ids, others = text[0], [at for at in (ids, *others) if at != text[0]]
    ends = at_ends(others)
    annotation = [at for at in ends if squash(sheet.header[at]) in vocabulary.ANNOTATION_COLUMNS]
    text = [at for at in text if at != ids and at not in annotation]
    labels = {*annotation, *text}
    return ColumnRoles(ids, annotation, text, [at for at in others if at not in labels])


def _is_text(cells: tuple[str, ...]) -> bool:
    if is_number_like(cells[0]) and is_number_like(cells[-1]):
        return False
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_number_like, present)) < len(present)


def _counts_rows(name: str, cells: tuple[str, ...]) -> bool:
    return squash(name) in _COUNTER_NAMES and _is_counter(cells)


def _is_counter(cells: tuple[str, ...]) -> bool:
    return all(cell.isdecimal() for cell in cells) and len(set(cells)) == len(cells)


def at_ends(names: list[Any]) -> list[Any]:
    """The names at either end of a header."""
    return names[:_END_COLUMNS] + names[_END_COLUMNS:][-_END_COLUMNS:]


def _is_table(sheet: Sheet, roles: ColumnRoles, named_clinical: bool) -> bool:
    clinical = vocabulary.clinical_names(at_ends(sheet.header))
    measures = sum(sheet.header[at] not in clinical for at in roles.numbers)
    described = len(roles.text) + len(roles.numbers) - measures
    if not measures or vocabulary.is_gdc_header(sheet.header[:_END_COLUMNS]):
        return True
    if holds_fields_in_rows(sheet, named_clinical=named_clinical):
        return True
    if vocabulary.are_feature_ids([row[roles.ids] for row in sheet.preview]):
        return False
    if named_clinical:
        return bool(described) or measures < _END_COLUMNS
    if vocabulary.are_sample_ids([sheet.header[at] for at in roles.numbers]):
        return False
    if clinical:
        return measures < max(_FEWEST_FEATURES_BESIDE_CLINICAL, 2 * described)
    return described > measures


def read_matrix(sheet: Sheet, intake: Intake, roles: ColumnRoles | None = None) -> Matrix:
    """A matrix as it lies in the sheet, with its text columns as annotation."""
    roles = roles or find_roles(sheet)
    header = sheet.header
    _check_names(sheet, roles)
    labels = [roles.ids, *roles.annotation, *roles.text]
    texts, values = sheet.read(labels, roles.numbers, skip=sheet.options.ignore)
    ids, *annotation = map(label_text, texts)
    ignored = [name for name in sheet.options.ignore if name in header]
    intake.record_ignored(sheet.source, "columns", ignored)
    intake.record_ignored(sheet.source, "rows", sheet.skipped)
    reason = f"Skipped as remarks, having no values: {examples(sheet.remarks)}."
    intake.ledger.record(sheet.source, "assumed", "rows", reason, sheet.remarks)
    return Matrix(
        values,
        ids,
        [header[at] for at in roles.numbers],
        oriented=False,
        corner=header[roles.ids],
        annotation={header[at]: text for at, text in zip(labels[1:], annotation, strict=True)},
    )


def _check_names(sheet: Sheet, roles: ColumnRoles) -> None:
    """Refuse a matrix whose first row or column is data, and text that nothing explains."""
    names = [sheet.header[at] for at in roles.numbers]
    corner = sheet.header[roles.ids]
    if "" in names:
        raise InputError(
            f"{sheet.source}: column {roles.numbers[names.index('')] + 1} has values and no name. "
            "Name it in the header, or remove it."
        )
    if not is_corner(corner) and all(is_number_like(name) or is_missing(name) for name in names):
        measured = len(set(names)) < len(names) or not all(map(str.isdecimal, names))
        if measured or vocabulary.are_feature_ids([corner]):
            raise InputError(
                f"{sheet.source} has no header: its first row holds {examples([corner, *names])}. "
                "Add a first line that names the columns."
            )
    ids = [row[roles.ids] for row in sheet.preview]
    numeric = all(is_number_like(cell) or is_missing(cell) for cell in ids)
    if numeric and not is_corner(corner) and not (_is_counter(tuple(ids)) and len(ids) > 1):
        raise InputError(
            f"{sheet.source}: its first column, {corner!r}, holds values ({examples(ids)}) where "
            "ids belong. Add a first column that names the rows."
        )
    clinical = vocabulary.clinical_names(at_ends(sheet.header))
    for at in roles.text:
        name = sheet.header[at]
        if name not in clinical and squash(name) not in vocabulary.PATIENT_COLUMNS:
            row = next(
                r for r in sheet.preview if not is_missing(r[at]) and not is_number_like(r[at])
            )
            raise InputError(
                f"{sheet.source}: column {name!r} holds text ({row[at][:60]!r} in row "
                f"{row[roles.ids]!r}), not numbers. If it is annotation, pass `ignore={name!r}`."
            )


def long_columns(sheet: Sheet) -> tuple[int, int, int] | None:
    """The sample, feature and value columns of a table with one value a row."""
    if len(sheet.header) > _END_COLUMNS:
        return None
    names = [
        vocabulary.first_named(sheet.header, wanted)
        for wanted in (
            (*vocabulary.SAMPLE_COLUMNS, *vocabulary.PATIENT_COLUMNS),
            (*vocabulary.SYMBOL_COLUMNS, "feature", "geneid", "probe", "protein", "variable"),
            filter(_VALUE_NAME.fullmatch, map(squash, sheet.header)),
        )
    ]
    if None in names:
        return None
    sample, feature, value = (sheet.header.index(str(name)) for name in names)
    return sample, feature, value


def read_long(sheet: Sheet, sample: int, feature: int, value: int) -> Matrix:
    """A table with one value a row as a matrix. A pair that it lacks is missing."""
    texts, values = sheet.read([sample, feature], [value], is_matrix=False)
    (rows, samples), (columns, features) = (pd.factorize(label_text(text)) for text in texts)
    check_shape(sheet.source, len(samples), len(features))
    shape = len(samples), len(features)
    matrix = np.full(shape, np.nan, precision_for(shape[0] * shape[1]))
    given = values[:, 0].astype(matrix.dtype)
    matrix[rows, columns] = given
    if len(clashes := np.flatnonzero((matrix[rows, columns] != given) & ~np.isnan(given))):
        raise InputError(
            f"{sheet.source} gives {samples[rows[clashes[0]]]!r} two different values of "
            f"{features[columns[clashes[0]]]!r}. Keep one row for each sample and feature."
        )
    return Matrix(matrix, samples, features)
