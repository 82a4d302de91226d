"""Tables that are about the views' patients, though no column holds the ids as the views do."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence

import pandas as pd

from omistrat.errors import examples, keyword
from omistrat.names import squash
from omistrat.read import vocabulary
from omistrat.read.barcodes import parse_barcode
from omistrat.read.fields import as_field
from omistrat.read.intake import ClinicalTable, Intake, text_index
from omistrat.read.spellings import id_key
from omistrat.read.tables import text_frame
from omistrat.read.tissue import normals_by_id

_MOST_WORDS = 12
_MOST_ROWS = 30_000
_FEWEST_LINKED = 5
_MOST_SAMPLES_A_PATIENT = 4
_SHORT_NUMBER = r"\d{0,3}"
_SHORT_KEY = r"x?\d{0,3}"
_PADDED = re.compile(r"0\d{1,17}")
_ZEROS_OF_LONG_NUMBER = re.compile(r"^0+(?=[1-9]\d{3,}$)")
_LETTER_AFTER_NUMBER = re.compile(r"(?<=\d)[A-Za-z]$")


def parts_of(names: Sequence[str]) -> Iterator[list[str]]:
    """Each run of words that has one place in all names, counted from the start or the end."""
    # Words at even places, and what separates them at odd ones.
    pieces = [re.split(r"([\W_]+)", name) for name in names]
    places = range(0, min(2 * _MOST_WORDS, *map(len, pieces)), 2)
    spans = list(itertools.combinations_with_replacement(places, 2))
    cuts = [slice(first, last + 1) for first, last in spans]
    cuts += [slice(-last - 1, -first or None) for first, last in spans]
    return (["".join(own[cut]) for own in pieces] for cut in cuts)


def restore_zeros(intake: Intake) -> None:
    """Give back the leading zeros that a spreadsheet took from the ids in some of the files."""
    views = list(intake.matrices.values())
    columns = [(t, name) for t in intake.tables for name in _id_columns(t, intake)]
    axes = [set(matrix.rows) for matrix in views]
    axes += [set(table.frame[name].map(as_field)) for table, name in columns]
    ids = set[str]().union(*axes)
    padded = {text: str(int(text)) for text in ids if _PADDED.fullmatch(text)}
    full = {bare: text for text, bare in padded.items() if bare in ids}
    if not full:
        return
    sources = [matrix.source for matrix in views] + [table.source for table, _ in columns]
    lost = {source for source, own in zip(sources, axes, strict=True) if own & full.keys()}
    kept = {source for source, own in zip(sources, axes, strict=True) if own & padded.keys()}
    # A file with both spellings keeps them apart, or numbers other things too.
    if lost & kept or len(set(padded.values())) < len(padded):
        return
    for matrix in views:
        matrix.rows = text_index([full.get(text, text) for text in matrix.rows])
    for table, name in columns:
        cells = [full.get(as_field(cell), cell) for cell in table.frame[name]]
        table.frame[name] = pd.Series(cells, table.frame.index, dtype=object)
    bare = min(full)
    reason = (
        f"Ids in {examples(sorted(lost))} seem to have lost their leading zeros, so {bare!r} is "
        f"taken as {full[bare]!r} of {examples(sorted(kept))}. If they are other samples, rename "
        "them."
    )
    intake.ledger.record("samples", "assumed", "samples", reason, count=len(full))


def _id_columns(table: ClinicalTable, intake: Intake) -> list[str]:
    """The columns that are named as ids, or else the first, unless that only numbers the rows."""
    given = table.id_column, intake.options.of_file(table.source).id_column
    names = list(table.frame.columns)
    if told := [name for name in (*given, intake.options.id_column) if name in names]:
        return told[:1]
    named = [name for name in names if squash(name) in vocabulary.ID_COLUMNS]
    return named or [name for name in names[:1] if name != "column 1"]


def trim_to_other_views(intake: Intake) -> None:
    """Name a view's samples by a part of their ids, if that alone is how the others know them."""
    views = sorted(intake.matrices.values(), key=lambda matrix: matrix.name)
    for matrix in views:
        if len(views) == 1 or not _FEWEST_LINKED <= len(matrix.rows) <= _MOST_ROWS:
            continue
        known = {id_key(text): text for m in views if m is not matrix for text in m.rows}
        own = set(map(id_key, matrix.rows))
        if own & known.keys() or vocabulary.are_sample_ids(matrix.rows):
            continue
        # A table that has these ids says whose they are, and normal tissue is not another view.
        cells = (cell for t in intake.tables for _, c in t.frame.items() for cell in c.unique())
        is_listed = any(id_key(as_field(cell)) in own for cell in cells)
        if is_listed or normals_by_id([*matrix.rows, *known.values()]):
            continue
        for parts in parts_of(list(matrix.rows)):
            keys = [id_key(part) for part in parts]
            found = [key for key in keys if key in known and not re.fullmatch(_SHORT_KEY, key)]
            if len(set(keys)) == len(keys) and len(found) > max(len(keys), len(known)) / 2:
                at = keys.index(found[0])
                reason = (
                    "It has none of the other views' ids, so it is matched by a part of its own: "
                    f"{matrix.rows[at]!r} is {known[found[0]]!r}. If that is wrong, pass "
                    f"{keyword('ignore', matrix.source)}."
                )
                intake.ledger.record(matrix.name, "assumed", "samples", reason, count=len(found))
                matrix.rows = text_index(parts)
                break


def turn_on_side(table: ClinicalTable, keys: Collection[str], intake: Intake) -> bool:
    """Turn a clinical table whose header holds the views' ids. Returns whether it did."""
    frame = table.frame
    is_sample = [id_key(name) in keys for name in frame.columns]
    if table.on_side is not False or intake.options.of_file(table.source).patients_in:
        return False
    if is_sample[0] or sum(is_sample) < max(_FEWEST_LINKED, min(len(is_sample), len(keys)) / 2):
        return False
    labels = list(frame.columns[: is_sample.index(True)])
    first = next((name for name in labels if not frame[name].str.isdecimal().all()), labels[0])
    if not table.named_clinical and not vocabulary.clinical_names(list(frame[first])):
        return False
    rows = [
        [name, *frame[name]]
        for name in frame.columns
        if name not in labels[: labels.index(first) + 1]
    ]
    table.frame, table.on_side = text_frame([first, *frame[first]], rows), True
    return True


def link(
    table: ClinicalTable, columns: Sequence[str], indexed: list[ClinicalTable], intake: Intake
) -> ClinicalTable | None:
    """Match one of a table's `columns` by a part of the views' ids, or through another table.

    Returns the table that can now be indexed: this one, with the views' ids in that column, or a
    new one that says whose each sample is, where patients have several.
    """
    if len(table.frame) > _MOST_ROWS:
        return None
    written = {name: table.frame[name].map(as_field).str.strip() for name in columns}
    # Rows, lanes and plates are numbered too, and would match by chance.
    keys = {
        name: _keys(cells)
        for name, cells in written.items()
        if cells.str.fullmatch(_SHORT_NUMBER).mean() < 0.5
    }
    known = {name: set(own) - {""} for name, own in keys.items()}
    ids = sorted({_patient(text) for matrix in intake.matrices.values() for text in matrix.rows})
    best, column, most = pd.Series(dtype=object), "", 0
    for names in _other_names(ids, indexed) if known and len(ids) <= _MOST_ROWS else ():
        own = _keys(names)
        distinct = set(own)
        for name in known:
            if len(distinct & known[name]) > most:
                best, column = own[own.isin(known[name])], name
                most = best.nunique()
    fewest = max(_FEWEST_LINKED, len(best) / _MOST_SAMPLES_A_PATIENT)
    if len(best) <= len(ids) / 2 or most < fewest:
        return None
    patients = best.map(dict(zip(keys[column], written[column], strict=True)))
    rest = sorted(set(ids).difference(best.index))
    unmatched = f" {len(rest):,} samples match no row: {examples(rest)}." if rest else ""
    reason = (
        f"It has none of the views' ids, so it is matched by {column!r}: {best.index[0]!r} is "
        f"{patients.iloc[0]!r}. If that is wrong, pass {keyword('ignore', table.source)}."
        f"{unmatched}"
    )
    intake.ledger.record(table.source, "assumed", "samples", reason, count=len(best))
    table.id_column = column
    if not best.is_unique:
        owners = pd.DataFrame({"": best.index, "patient": patients.to_numpy()}, dtype=object)
        return ClinicalTable(f"the ids of {table.source}", owners, id_column="")
    renamed = keys[column].map(dict(zip(best, best.index, strict=True)))
    table.frame[column] = renamed.where(renamed.notna(), written[column]).astype(object)
    return table


def _keys(ids: pd.Series) -> pd.Series:
    """What spellings share. Spreadsheets strip zeros, which count only if they tell ids apart."""
    bare = ids.str.replace(_ZEROS_OF_LONG_NUMBER, "", regex=True)
    return (bare if bare.nunique() == ids.nunique() else ids).map(id_key)


def _patient(text: str) -> str:
    barcode = parse_barcode(text)
    return barcode.patient if barcode else text


def _other_names(ids: list[str], indexed: list[ClinicalTable]) -> Iterator[pd.Series]:
    """What else the samples may be called, by their ids."""
    for table in indexed:
        for _, cells in table.frame.items():
            names = cells.set_axis(cells.index.map(_patient)).map(as_field)
            if names.is_unique and names.index.is_unique:
                yield names
    for parts in parts_of(ids):
        yield pd.Series(parts, ids, dtype=object)
    yield pd.Series([_LETTER_AFTER_NUMBER.sub("", text) for text in ids], ids, dtype=object)
