"""Sheets in no portal's layout: a matrix, a clinical table, or both in one."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from omistrat.errors import InputError, examples
from omistrat.names import find_name, squash
from omistrat.read import vocabulary
from omistrat.read.arrays import take
from omistrat.read.body import BodyFaults, naming
from omistrat.read.fields import is_missing, is_number_like, is_number_or_missing
from omistrat.read.header import NoTableError, is_corner
from omistrat.read.intake import Intake, Matrix, SheetText, text_index
from omistrat.read.sheets import Sheet, label_text
from omistrat.read.splitting import are_features
from omistrat.read.tables import by_distinct_names, holds_fields_in_rows, read_table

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
_FEWEST_FEATURES_BESIDE_CLINICAL = 10
_FEWEST_GENES_BESIDE_CLINICAL = 30
_FEWEST_BESIDE_CLASSES = 5
_END_COLUMNS = 100
_NEARBY = 4
_FEW_WORDS = 0.1


@dataclass(frozen=True)
class ColumnRoles:
    """The positions of a sheet's ids, its known annotation, its other text, and its numbers."""

    ids: int
    annotation: list[int]
    text: list[int]
    numbers: list[int]


def read_generic(sheet: Sheet, name: str, intake: Intake) -> None:
    """Take a sheet for what its name and its columns show."""
    intake.plain_tables.add(sheet.source)
    names = name, sheet.source.partition(" [")[0]
    named_clinical = sheet.role == "clinical" or any(map(_CLINICAL_FILE.search, names))
    if not sheet.preview and vocabulary.is_gdc_header(sheet.header):
        intake.skip(sheet.source, "An empty table from the GDC.")
        return
    if not sheet.preview:
        raise NoTableError(f"{sheet.source} has a header and no rows, so it holds no data.")
    roles = find_roles(sheet)
    kept = {name.lower(), sheet.source.lower()} & set(map(str.lower, intake.options.keep))
    role = sheet.role or ("view" if kept or not _is_table(sheet, roles, named_clinical) else None)
    if role == "view":
        intake.add_view(name, sheet.source, "matrix", lambda: read_matrix(sheet, intake, roles))
        return
    try:
        intake.add_table(read_table(sheet, intake.ledger, named_clinical=named_clinical))
    except InputError as error:
        is_prose = not named_clinical and not vocabulary.clinical_names(
            vocabulary.searched(sheet.header)
        )
        raise NoTableError(str(error)) if is_prose else error from None


def find_roles(sheet: Sheet) -> ColumnRoles:
    """Sort the columns by their names and their first rows."""
    ignore = sheet.options.ignore
    rows = [row for row in sheet.preview if row[0] not in ignore] or sheet.preview
    cells = list(zip(*rows, strict=True))
    used = [at for at, name in enumerate(sheet.header) if name or any(cells[at])]
    names = _column_names(sheet)
    ids, *others = [at for at in used if at == used[0] or names[at] not in ignore]
    if (named := _named_ids(sheet, cells, ids)) is not None:
        ids, others = (
            named,
            [at for at in (ids, *others) if at != named and names[at] not in ignore],
        )
        others = [at for at in others if at > ids or not _counts_rows(sheet.header[at], cells[at])]
    others = [at for at in others if sheet.header[at] or cells[at] != cells[ids]]
    # Each saving and reading with row numbers adds another column of them.
    while (
        named is None
        and len(others) > 1
        and cells[ids] == cells[others[0]]
        and _counts_rows(sheet.header[ids], cells[ids])
    ):
        ids = others.pop(0)
    text = [at for at in others if _is_text(cells[at], ignore)]
    if named is None and others and not _is_text(cells[ids]):
        counts_rows = _counts_rows(sheet.header[ids], cells[ids])
        id_names = (*vocabulary.ID_COLUMNS, *vocabulary.ENTREZ_COLUMNS)
        if counts_rows and (others[0] in text or squash(sheet.header[others[0]]) in id_names):
            ids = others.pop(0)
        elif text and not is_corner(sheet.header[ids]) and is_corner(sheet.header[text[0]]):
            ids, others = text[0], [at for at in (ids, *others) if at != text[0]]
    elif named is None and len(others) - len(text) >= _FEWEST_BESIDE_CLASSES:
        near = (at for at in others[:_NEARBY] if at < ids + _NEARBY and _are_distinct(cells[at]))
        # After a constant, only a name tells ids from the terms of a table of results.
        words = text if len(set(cells[ids])) > 1 else []
        distinct = (at for at in near if at in words or _names_ids(sheet.header[at], cells[at]))
        if _holds_classes(sheet.header[ids], cells[ids]) and (better := next(distinct, None)):
            others = [at for at in (ids, *others) if at != better]
            ids, text = better, [ids, *text]
    ends = vocabulary.at_ends(others)
    annotation = [at for at in ends if squash(sheet.header[at]) in vocabulary.ANNOTATION_COLUMNS]
    # An age of ">89" is no fault, so clinical columns are read as they are written.
    clinical = vocabulary.clinical_names(vocabulary.searched(sheet.header))
    clinical -= {*sheet.options.keep, *sheet.options.known_features}
    if sheet.given.clinical_columns is not None:
        clinical = set(sheet.given.clinical_columns)
    described = {*text, *(at for at in others if sheet.header[at] in clinical)}
    text = sorted(described - {ids, *annotation})
    labels = {*annotation, *text}
    return ColumnRoles(ids, annotation, text, [at for at in others if at not in labels])


def _column_names(sheet: Sheet) -> list[str]:
    """The header, in which a column without a name is called by its place."""
    return [name or f"column {place}" for place, name in enumerate(sheet.header, 1)]


def _named_ids(sheet: Sheet, cells: list[tuple[str, ...]], first: int) -> int | None:
    """The column of ids, if the user names it or it is plainly another than the first."""
    if given := sheet.given.id_column:
        names = _column_names(sheet)
        return names.index(find_name(f"column in {sheet.source}", given, names))
    name = vocabulary.first_named(vocabulary.searched(sheet.header), vocabulary.ID_COLUMNS)
    # A study's id, as cBioPortal's tables begin with, is the same in every row.
    is_constant = len(set(cells[first])) == 1 < len(cells[first])
    if (
        name is None
        or (is_corner(sheet.header[first]) and not is_constant)
        or _counts_rows(sheet.header[first], cells[first])
    ):
        return None
    at = sheet.header.index(name)
    could_be_ids = _is_text(cells[first]) and len(set(cells[first])) == len(cells[first])
    return at if len(set(cells[at])) > len(cells[at]) / 2 and not could_be_ids else None


def _holds_classes(name: str, cells: tuple[str, ...]) -> bool:
    """Whether a first column groups the rows, as a lipid's family does, and does not name them."""
    return not is_corner(name) and len(set(cells)) < len(cells) / 3


def _names_ids(name: str, cells: tuple[str, ...]) -> bool:
    return squash(name).endswith("id") and (_is_text(cells) or _is_counter(cells))


def _are_distinct(cells: tuple[str, ...]) -> bool:
    return len(set(cells)) > 0.9 * len(cells)


def _is_text(cells: tuple[str, ...], ignore: Collection[str] = ()) -> bool:
    if is_number_like(cells[0]) and is_number_like(cells[-1]):
        return False
    present = [cell for cell in cells if not is_missing(cell) and cell not in ignore]
    return 2 * sum(map(is_number_like, present)) < len(present)


def _counts_rows(name: str, cells: tuple[str, ...]) -> bool:
    return squash(name) in _COUNTER_NAMES and _is_counter(cells)


def _is_counter(cells: tuple[str, ...]) -> bool:
    return all(cell.isdecimal() for cell in cells) and len(set(cells)) == len(cells)


def _is_table(sheet: Sheet, roles: ColumnRoles, named_clinical: bool) -> bool:
    clinical = vocabulary.clinical_names(vocabulary.searched(sheet.header))
    measures = sum(sheet.header[at] not in clinical for at in roles.numbers)
    described = len(roles.text) + len(roles.numbers) - measures
    if not measures:
        return True
    if vocabulary.is_gdc_header(sheet.header[:_END_COLUMNS]):
        return not _has_genes(sheet, roles)
    if holds_fields_in_rows(sheet, named_clinical=named_clinical):
        return True
    if vocabulary.are_feature_ids([row[roles.ids] for row in sheet.preview]):
        return False
    fewest = _END_COLUMNS if named_clinical else _FEWEST_GENES_BESIDE_CLINICAL
    if described and measures >= fewest and _has_genes(sheet, roles):
        return False
    if named_clinical:
        return bool(described) or measures < _END_COLUMNS
    if vocabulary.are_sample_ids([sheet.header[at] for at in roles.numbers]):
        return False
    if clinical:
        return measures < max(_FEWEST_FEATURES_BESIDE_CLINICAL, 2 * described)
    return described > measures


def _has_genes(sheet: Sheet, roles: ColumnRoles) -> bool:
    names = vocabulary.spread([sheet.header[at] for at in roles.numbers])
    return bool(are_features(names).sum() >= max(_FEWEST_GENES_BESIDE_CLINICAL, len(names) / 2))


def read_matrix(sheet: Sheet, intake: Intake, roles: ColumnRoles | None = None) -> Matrix:
    """A matrix as it lies in the sheet, with its text columns as annotation."""
    roles = roles or find_roles(sheet)
    names, ignore = _column_names(sheet), sheet.options.ignore
    _check_names(sheet, roles, intake)
    labels = [roles.ids, *roles.annotation, *roles.text]
    body = BodyFaults(sheet.source, names, is_matrix=True, takes_text_rows=True, ignore=ignore)
    texts, values = sheet.read_leniently(labels, roles.numbers, ignore, body)
    # A column that is empty in the first rows shows only now that it is one of text.
    # Among so few columns, it may be one of codes, such as depths of 10, 20 and "surface".
    most = _FEW_WORDS if len(roles.numbers) < _FEWEST_FEATURES_BESIDE_CLINICAL else 1
    late = [
        at
        for place, at in enumerate(roles.numbers)
        if (words := body.text_in(names[at]))
        and (words > 1 or np.isnan(values[:, place]).all())
        and words > most * np.isfinite(values[:, place]).sum()
    ]
    if 0 < len(late) < len(roles.numbers):
        sheet.skipped, sheet.remarks = [], []
        numbers = [at for at in roles.numbers if at not in late]
        text = sorted([*roles.text, *late])
        return read_matrix(sheet, intake, replace(roles, text=text, numbers=numbers))
    with intake.faults.gathered():
        body.refuse()
    ids, *annotation = map(label_text, texts)
    if body.text_rows:
        numeric = np.flatnonzero(~text_index(ids).isin(list(body.text_rows)))
        values, ids = take(values, numeric, 0), ids[numeric]
        annotation = [text[numeric] for text in annotation]
    intake.record_ignored(sheet.source, "columns", [name for name in ignore if name in names])
    intake.record_ignored(sheet.source, "rows", sheet.skipped)
    intake.record_ignored(sheet.source, "values", body.ignored_words)
    reason = f"Skipped as remarks, having no values: {examples(sheet.remarks)}."
    intake.ledger.record(sheet.source, "assumed", "rows", reason, sheet.remarks)
    intake.note(sheet.source, id_column=names[roles.ids])
    return Matrix(
        values,
        text_index(ids),
        text_index([names[at] for at in roles.numbers]),
        oriented=False,
        corner=sheet.header[roles.ids],
        annotation=by_distinct_names(
            zip((names[at] for at in labels[1:]), annotation, strict=True)
        ),
        sheet=_text_around(sheet, roles, body),
    )


def _text_around(sheet: Sheet, roles: ColumnRoles, body: BodyFaults) -> SheetText:
    names, text = _column_names(sheet), {*roles.annotation, *roles.text}
    unknown = {}
    for at in roles.text:
        words = (r for r in sheet.preview if not is_missing(r[at]) and not is_number_like(r[at]))
        row = next(words, None)
        unknown[names[at]] = (
            f"{row[at][:60]!r} in row {row[roles.ids]!r}" if row else "further down"
        )
    used = sorted({*text, *roles.numbers})
    before = dict(zip([*used[1:], -1], used, strict=True))
    after_text = {names[at] for at in roles.numbers if before.get(at) in text}
    # Annotation leads, or stands together; a lone column among the samples may be a sample.
    first = roles.numbers[min(_NEARBY, len(roles.numbers) // 2)] if roles.numbers else len(names)
    lone = [
        at for at in roles.text if at > first and not any(0 < abs(at - o) <= _NEARBY for o in text)
    ]
    if used and used[-1] in text:
        after_text.add("")
    rows = {
        name: np.array([fields.get(at, "") for at in roles.numbers], dtype=object)
        for name, fields in body.text_rows.items()
    }
    above = {
        name: np.array(labels, dtype=object)[roles.numbers]
        for name, labels in sheet.head.groupings().items()
    }
    return SheetText(unknown, {names[at] for at in lone}, after_text, rows, above)


def _letters(name: str) -> str:
    return re.sub(r"\d", "", name)


def _check_names(sheet: Sheet, roles: ColumnRoles, intake: Intake) -> None:
    """Refuse a matrix whose first row or column is data, and values without a name."""
    names = [sheet.header[at] for at in roles.numbers]
    corner = sheet.header[roles.ids]
    if unnamed := [f"column {at + 1}" for at in roles.numbers if not sheet.header[at]]:
        intake.faults.add(
            f"{sheet.source}: {' and '.join(unnamed[:10])} has values and no name. Name it in the "
            f"header, or drop it with {naming('ignore', unnamed)}."
        )
    if sheet.given.id_column and sheet.given.header_row:
        return
    if not is_corner(corner) and all(map(is_number_or_missing, names)):
        measured = len(set(names)) < len(names) or not all(map(str.isdecimal, names))
        if measured or vocabulary.are_feature_ids([corner]):
            raise InputError(
                f"{sheet.source} has no header: its first row holds {examples([corner, *names])}. "
                "Add a first line that names the columns."
            )
    ids = [row[roles.ids] for row in sheet.preview]
    numeric = all(map(is_number_or_missing, ids))
    # GENE1, before GENE2 and GENE3, is one of them.
    is_of_series = corner[-1:].isdecimal() and _letters(corner) in map(_letters, names[:2])
    names_ids = (is_corner(corner) or squash(corner).endswith("id")) and not is_of_series
    if numeric and not names_ids and not (_is_counter(tuple(ids)) and len(ids) > 1):
        raise InputError(
            f"{sheet.source}: its first column, {corner!r}, holds values ({examples(ids)}) where "
            "ids belong. Add a first column that names the rows."
        )
