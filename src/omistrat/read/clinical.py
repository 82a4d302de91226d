"""Clinical tables: which column holds the views' ids, and which holds their patients."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from omistrat.cohort.endpoints import survival_names
from omistrat.errors import InputError, examples, keyword
from omistrat.names import find_name, squash
from omistrat.read import vocabulary
from omistrat.read.fields import as_field, is_missing
from omistrat.read.intake import ClinicalTable, Intake, text_index
from omistrat.read.legends import apply_legends
from omistrat.read.linking import link, turn_on_side
from omistrat.read.plausibility import counting_prefix, warn_if_counts_differ
from omistrat.read.spellings import id_key
from omistrat.read.tables import text_frame, typed, unpack_fields

_FIRST_COLUMNS = 5
# What `text_frame` makes of an empty name and of a repeated one.
_ADDED_TO_NAME = re.compile(r"^column \d+$| \(\d+\)$")


def index_tables(intake: Intake) -> None:
    """Index each table by the column that holds the views' ids; drop a table that has none."""
    keys = {id_key(sample) for matrix in intake.matrices.values() for sample in matrix.rows}
    given = intake.options.id_column
    if given:
        given = find_name(
            "clinical column", given, [c for t in intake.tables for c in t.frame.columns]
        )
    for table in intake.tables:
        if table.id_column is None and (own := intake.options.of_file(table.source).id_column):
            table.id_column = find_name(f"column in {table.source}", own, table.frame.columns)
    apply_legends(intake)
    waiting: list[ClinicalTable] = []
    indexed: list[ClinicalTable] = []
    for table in intake.tables:
        if view := _view_described_by(table, intake):
            reason = f"It describes the features of {view}, and is not about patients."
            intake.skip(table.source, reason, warn=True)
        else:
            waiting.append(table)
    # A table of patients may match only the patients that a table of samples names.
    while matched := _matched(waiting, keys, given) or _linked(
        waiting, indexed, keys, given, intake
    ):
        for table, column in matched:
            waiting.remove(table)
            indexed.append(table)
            _index(table, _restore_first_row(table, column, keys, intake), intake)
            if keys and (owner := patient_column(table)):
                owners = table.frame.loc[_among(table.frame.index, keys), owner].dropna()
                keys |= {id_key(_as_id(value)) for value in owners.unique()} - {""}
    for table in waiting:
        if table.looks_clinical and not any(other.looks_clinical for other in indexed):
            intake.faults.add(str(_no_shared_ids(table, intake)))
            continue
        reason = "Not a matrix of numbers, and it has none of the views' ids."
        intake.skip(table.source, reason, warn=True)
    for table in [each for each in indexed if keys and _is_list(each)]:
        indexed.remove(table)
        reason = (
            "It has many lines for each patient, and is neither a matrix nor a list of follow-ups. "
            "Give it one row for each patient, or a row for each feature."
        )
        intake.skip(table.source, reason, warn=True)
    for table in indexed:
        if keys:
            _drop_strangers(table, keys, intake)
        unpack_fields(table, intake)
        table.frame = typed(table, intake)
    # Where two tables have a column of one name, the one made for survival knows best; but an
    # earlier result that is given along with `only` is there for its subtypes.
    divides = bool(intake.options.only)
    intake.tables = sorted(
        indexed,
        key=lambda table: (
            not (divides and table.source == vocabulary.SUBTYPES_FILE),
            "surv" not in table.source.lower(),
            table.source,
        ),
    )


def _matched(
    waiting: list[ClinicalTable], keys: Collection[str], given: str | None
) -> list[tuple[ClinicalTable, str]]:
    return [(t, c) for t in waiting if (c := _id_column(t, keys, given)) is not None]


def _linked(
    waiting: list[ClinicalTable],
    indexed: list[ClinicalTable],
    keys: Collection[str],
    given: str | None,
    intake: Intake,
) -> list[tuple[ClinicalTable, str]]:
    """The first table that matches on its side or by other names, when none does as it stands."""
    for table in waiting:
        if turn_on_side(table, keys, intake):
            return [(table, table.frame.columns[0])]
        if linked := link(table, list(_possible_ids(table, given)), indexed, intake):
            if linked is not table:
                waiting.append(linked)
            return [(linked, str(linked.id_column))]
    return []


def _view_described_by(table: ClinicalTable, intake: Intake) -> str | None:
    """The view whose features a table lists. Its row numbers may match numbered patients."""
    if table.looks_clinical:
        return None
    for matrix in intake.matrices.values():
        listed = (table.frame[name] for name in table.frame.columns[:_FIRST_COLUMNS])
        is_longer = len(table.frame) > 2 * len(matrix.rows)
        is_as_long = len(table.frame) == len(matrix.columns)
        if is_longer and (is_as_long or any(matrix.columns.isin(i).mean() > 0.5 for i in listed)):
            return matrix.name
    return None


def _is_list(table: ClinicalTable) -> bool:
    """Whether a table lists segments, drugs or the like, so that no one row describes a patient."""
    frame = table.frame
    if table.named_clinical or table.from_gdc or survival_names(frame.columns):
        return False
    differ = (frame.groupby(level=0).nunique() > 1).any(axis=1)
    return bool(differ.mean() > 0.5)


def patient_column(table: ClinicalTable) -> str | None:
    """The column that says whose each sample is, in an indexed table of samples."""
    if squash(table.id_column or "") in vocabulary.PATIENT_COLUMNS or table.from_gdc:
        return None
    column = vocabulary.first_named(table.frame.columns, vocabulary.PATIENT_COLUMNS)
    # Ids that were withheld are one word, such as "deidentified", in every row.
    owners = table.frame[column].dropna().unique() if column else []
    is_withheld = len(owners) == 1 and len(table.frame) > 3 and not re.search(r"\d", str(owners[0]))
    return None if is_withheld else column


def _possible_ids(table: ClinicalTable, given: str | None) -> dict[str, set[str]]:
    """The columns that could hold the ids, the likeliest first, with their distinct values."""
    frame, named = table.frame, _named_as_ids(table)
    if settled := table.id_column is not None or given in frame:
        candidates = [str(given) if table.id_column is None else table.id_column]
    else:
        candidates = list(dict.fromkeys([*named, *frame.columns]))
    ids = {column: {_as_id(v) for v in frame[column].dropna().unique()} for column in candidates}
    # Ages and stages match numbered patients by chance, but they repeat, and ids do not.
    return {
        column: own
        for column, own in ids.items()
        if settled or column in (*named, frame.columns[0]) or len(own) >= 0.9 * len(frame)
    }


def _named_as_ids(table: ClinicalTable) -> list[str]:
    keys = {column: squash(column) for column in table.frame.columns}
    return [c for name in vocabulary.ID_COLUMNS for c, key in keys.items() if key == name]


def _id_column(table: ClinicalTable, keys: Collection[str], given: str | None) -> str | None:
    frame, ids = table.frame, _possible_ids(table, given)
    if not keys:
        barcodes = (column for column, own in ids.items() if vocabulary.are_sample_ids(list(own)))
        return next(barcodes, next(iter(ids)))
    matches = {column: len(set(map(id_key, own)).intersection(keys)) for column, own in ids.items()}
    most = max(matches.values())
    rivals = [column for column, count in matches.items() if count and count >= 0.9 * most]
    if not rivals:
        return None
    # A table that has a row for each sample is indexed by those, and not by their patients.
    of_samples = [column for column in rivals if len(ids[column]) == len(frame)]
    repeats = len(ids[rivals[0]]) < frame[rivals[0]].count()
    if repeats and of_samples and vocabulary.are_sample_ids(list(ids[of_samples[0]])):
        return of_samples[0]
    if rivals[0] in _named_as_ids(table):
        return rivals[0]
    best = max(rivals, key=matches.__getitem__)
    spelled = frame[rivals].map(_as_id).map(id_key)
    # A column that only spells a few of the ids in a way that no view knows is no rival.
    if (spelled.isin(list(keys)) & spelled.ne(spelled[best], axis=0)).any(axis=None):
        raise InputError(
            f"{table.source}: the columns {examples(rivals)} all hold the views' ids, on different "
            "rows. Say which is meant with `id_column=`."
        )
    return best


def _as_id(value: object) -> str:
    return as_field(value).strip()


def _among(ids: pd.Index | pd.Series, keys: Collection[str]) -> np.ndarray:
    return np.array([id_key(_as_id(value)) in keys for value in ids], dtype=bool)


def _no_shared_ids(table: ClinicalTable, intake: Intake) -> InputError:
    matrix = next(iter(intake.matrices.values()))
    column = intake.options.id_column or vocabulary.first_named(
        table.frame.columns, vocabulary.ID_COLUMNS
    )
    named = table.frame.drop(columns=_row_numbers(table.frame))
    ids = table.frame[column] if column in table.frame else named.iloc[:, 0]
    return InputError(
        f"{table.source} shares no patient id with the views: it has {examples(ids)}, and "
        f"{matrix.source} has {examples(matrix.rows)}. Use the same ids in both, name the column "
        f"of ids with `id_column=`, or leave the table out with {keyword('ignore', table.source)}."
    )


def _restore_first_row(
    table: ClinicalTable, column: str, keys: Collection[str], intake: Intake
) -> str:
    """Where a patient's id heads the ids, the table has no header. Returns the ids' column."""
    frame = table.frame
    if table.on_side is not False or id_key(column) not in keys:
        return column
    if id_key(column) in {id_key(_as_id(value)) for value in frame[column]}:
        return column
    first = [_ADDED_TO_NAME.sub("", name) for name in frame.columns]
    names = [f"column {place}" for place in range(1, len(first) + 1)]
    table.frame = text_frame(names, [first, *frame.to_numpy().tolist()])
    reason = (
        f"It has no header, since its first line is about {column!r}, so its columns are only "
        "numbered. Add a first line that names them."
    )
    intake.ledger.record(table.source, "assumed", "columns", reason, names)
    return names[list(frame.columns).index(column)]


def _index(table: ClinicalTable, column: str, intake: Intake) -> None:
    ids = text_index([_as_id(value) for value in table.frame[column]])
    has_id = np.array([not is_missing(text) for text in ids], dtype=bool)
    intake.ledger.record(table.source, "dropped", "rows", "No id.", count=(~has_id).sum())
    ignored = [name for name in intake.options.ignore if name in table.frame and name != column]
    intake.record_ignored(table.source, "columns", ignored)
    if not table.looks_clinical and column:
        reason = "Mostly text, so taken as clinical and not clustered. For a view, write numbers."
        intake.ledger.record(table.source, "assumed", "files", reason, [table.source])
    spare = _row_numbers(table.frame)
    if "column 1" in table.frame and table.frame["column 1"].equals(table.frame[column]):
        spare = ["column 1"]
    table.frame = table.frame.drop(columns=[column, *ignored, *spare]).set_axis(ids)[has_id]
    table.id_column = column
    if column == "column 1" and counting_prefix(ids) == "":
        for matrix in list(intake.matrices.values())[:1]:
            warn_if_counts_differ(table.source, len(ids), matrix, intake)
    is_view = any(matrix.source == table.source for matrix in intake.matrices.values())
    if table.source in intake.taken_for and not is_view:
        ids_in = f", with ids in {column!r}" if column else ""
        intake.taken_for[table.source] += f"; {has_id.sum():,} rows{ids_in}"
        if table.on_side is not None:
            intake.plain_tables.add(table.source)
            axis = "columns" if table.on_side else "rows"
            intake.note(table.source, role="clinical", id_column=column, patients_in=axis)


def _row_numbers(frame: pd.DataFrame) -> list[str]:
    """R and pandas write their row numbers in a first column without a name."""
    first = list(frame.columns[:1]) if frame.shape[1] > 1 else []
    return [name for name in first if name == "column 1" and all(map(str.isdecimal, frame[name]))]


def _drop_strangers(table: ClinicalTable, keys: Collection[str], intake: Intake) -> None:
    """Rows about no one in the views go first, so that a footnote cannot turn numbers to text."""
    known = _among(table.frame.index, keys)
    if owner := patient_column(table):
        known |= _among(table.frame[owner], keys)
    strangers = table.frame.index[~known].unique()
    intake.ledger.record(table.source, "dropped", "samples", "In no view.", strangers)
    table.frame = table.frame[known]
