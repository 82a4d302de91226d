"""Which axis of each matrix holds the samples. Ids tell; the shape proves nothing."""

import re
from collections.abc import Callable, Collection, Mapping

import pandas as pd

from omistrat.errors import InputError, examples, keyword
from omistrat.knowledge.genes import to_symbols
from omistrat.names import find_name, squash
from omistrat.read import vocabulary
from omistrat.read.intake import ClinicalTable, Intake, Matrix
from omistrat.read.plausibility import describes_features, is_unwanted
from omistrat.read.spellings import id_key

_PATIENT_CORNER = re.compile(r"(?:patient|case|subject|participant|donor|cell|bcrpatient).*")
_FEATURE_CORNER = re.compile(
    r".*(?:gene|feature|probe|protein|mirna|symbol|metabolite|cpg|ensembl|entrez|transcript).*"
    r"|idref|compositeelementref|entitystableid"
)
# Xena writes this corner above its features, and everyone else above their samples.
_SAMPLE_CORNER = re.compile(r"sample.*|barcode")
_MOST_IDS_COMPARED = 30_000
_FEW_COLUMNS = 2
# Features have these as well as patients.
_OF_ANYTHING = {"class", "group", "label", "cluster", "tissue", "plate", "batch"}

# Whether the samples are in the rows, or None where this evidence does not tell.
Verdict = bool | None


def orient(intake: Intake) -> None:
    """Turn every matrix so that its rows are samples, by the surest evidence that it offers."""
    given = {
        name and find_name("view", name, intake.offered_views): axis
        for name, axis in intake.options.orientations.items()
    }
    keys = {table: _id_keys(table) for table in intake.tables}
    known = {id_key(str(name)) for name in intake.options.known_features}
    matrices = list(intake.matrices.values())

    def by_samples_elsewhere(matrix: Matrix) -> Verdict:
        settled = {id_key(i) for m in matrices if m.oriented for i in _compared(m.rows)}
        by_views = _by_overlap(matrix, settled)
        return _by_tables(matrix, keys) if by_views is None else by_views

    def as_given(matrix: Matrix) -> Verdict:
        own = intake.options.of_file(matrix.source).patients_in
        return _by_option(given.get(matrix.name) or own or given.get(""))

    evidence: list[tuple[str, Callable[[Matrix], Verdict]]] = [
        ("as given", as_given),
        ("by their barcodes", lambda m: _by_test(m, vocabulary.are_sample_ids)),
        ("by the ids in other files", by_samples_elsewhere),
        ("by the names of the features", lambda m: _opposite(_by_overlap(m, known))),
        (
            "by the ids of the features",
            lambda m: _opposite(_by_test(m, vocabulary.are_feature_ids)),
        ),
        ("by the gene symbols", lambda m: _opposite(_by_test(m, _are_symbols))),
        ("by the header", _by_header),
        ("by the ids in other files", lambda m: _by_shared_axis(m, matrices)),
        ("by the ids of the features", lambda m: _by_accessions(m, matrices)),
        ("by the clinical names", lambda m: _opposite(_by_test(m, _has_clinical_names))),
        ("by the rows of words", lambda m: False if m.sheet and m.sheet.rows else None),
        ("by the header", lambda m: _by_sample_corner(m, intake)),
    ]
    while unsettled := [matrix for matrix in matrices if not matrix.oriented]:
        verdicts = ((m, why, judge(m)) for why, judge in evidence for m in unsettled)
        found = next((each for each in verdicts if each[2] is not None), None)
        if found is None:
            _give_up(unsettled, intake)
            return
        matrix, why, in_rows = found
        intake.taken_for[matrix.source] += (
            f"; patients in {'rows' if in_rows else 'columns'}, {why}"
        )
        _turn(matrix, bool(in_rows), intake)


def clinical_id_keys(table: ClinicalTable) -> set[str]:
    """The values of every column that could be the ids of a table about patients."""
    return _id_keys(table) if table.looks_clinical else set()


def _id_keys(table: ClinicalTable) -> set[str]:
    frame = table.frame
    names = [table.id_column] if table.id_column else list(frame.columns[:1])
    names += [
        c
        for c in frame.columns
        if squash(c) in vocabulary.PATIENT_COLUMNS + vocabulary.SAMPLE_COLUMNS
    ]
    if len(frame) > 1:
        names += [c for c in frame.columns[:50] if re.search(r"(?i)id$|barcode|accession", c)]
    return {id_key(str(value)) for name in names for value in frame[name].unique()}


def _compared(ids: pd.Index) -> pd.Index:
    return ids[:: 1 + len(ids) // _MOST_IDS_COMPARED]


def _by_option(axis: str | None) -> Verdict:
    return None if axis is None else axis == "rows"


def _opposite(verdict: Verdict) -> Verdict:
    return None if verdict is None else not verdict


def _by_test(matrix: Matrix, test: Callable[[pd.Index], bool]) -> Verdict:
    in_rows, in_columns = test(matrix.rows), test(matrix.columns)
    return None if in_rows == in_columns else in_rows


def _by_overlap(matrix: Matrix, keys: Collection[str]) -> Verdict:
    if not keys:
        return None
    in_rows, in_columns = (
        sum(id_key(name) in keys for name in _compared(ids))
        for ids in (matrix.rows, matrix.columns)
    )
    # A few chance matches, such as between numbered patients and Entrez ids, settle nothing.
    if in_rows > 10 * in_columns and in_rows >= min(len(matrix.rows), len(keys)) / 10:
        return True
    if in_columns > 10 * in_rows and in_columns >= min(len(matrix.columns), len(keys)) / 10:
        return False
    return None


def _by_tables(matrix: Matrix, keys: Mapping[ClinicalTable, set[str]]) -> Verdict:
    """A table may describe the features. Where tables match both axes, clinical names decide."""
    votes = {t: vote for t, ids in keys.items() if (vote := _by_overlap(matrix, ids)) is not None}
    is_about_patients: list[Callable[[ClinicalTable], bool]] = [lambda t: t.looks_clinical]
    if len(set(votes.values())) > 1:
        is_about_patients = [_has_personal_columns, lambda t: t.named_clinical]
    for test in is_about_patients:
        if len(axes := {vote for table, vote in votes.items() if test(table)}) == 1:
            return axes.pop()
    return None


def _has_personal_columns(table: ClinicalTable) -> bool:
    names = vocabulary.clinical_names(list(table.frame.columns))
    return bool({squash(name) for name in names} - _OF_ANYTHING)


def _are_symbols(ids: pd.Index) -> bool:
    """Most are current symbols. Aliases do not count: P1, S100 and T2 are all aliases."""
    symbols = to_symbols(vocabulary.spread(ids))
    current = [
        str(name).upper() == str(symbol).upper() and len(str(name)) > 2
        for name, symbol in symbols.items()
    ]
    return sum(current) > len(current) / 2


def _has_clinical_names(ids: pd.Index) -> bool:
    names = vocabulary.clinical_names(vocabulary.at_ends(list(ids)))
    return len({squash(name) for name in names} - _OF_ANYTHING) > 1


def _by_header(matrix: Matrix) -> Verdict:
    corner = squash(matrix.corner)
    clinical = vocabulary.clinical_names(list(matrix.annotation))
    if _PATIENT_CORNER.fullmatch(corner) or len(clinical) > 1:
        return True
    described = vocabulary.ANNOTATION_COLUMNS & set(map(squash, matrix.annotation))
    return False if _FEATURE_CORNER.fullmatch(corner) or described - {"name"} else None


def _by_accessions(matrix: Matrix, matrices: list[Matrix]) -> Verdict:
    """Accessions stand beside features, but a table that only describes those has no patients."""
    texts = (pd.unique(text).tolist() for text in matrix.annotation.values())
    is_view = not any(describes_features(matrix, other) for other in matrices if other.oriented)
    return False if is_view and any(map(vocabulary.are_feature_ids, texts)) else None


def _by_sample_corner(matrix: Matrix, intake: Intake) -> Verdict:
    if not _SAMPLE_CORNER.fullmatch(squash(matrix.corner)):
        return None
    # Text beside each row describes samples, and settles it.
    reason = (
        f"Only its first cell, {matrix.corner!r}, says that the patients are its rows "
        f"({examples(matrix.rows)}). If they are its columns, pass "
        f"{keyword('patients_in', f'{matrix.name}=columns')}."
    )
    count = 0 if matrix.annotation else len(matrix.rows)
    intake.ledger.record(matrix.name, "assumed", "rows", reason, count=count)
    return True


def _by_shared_axis(matrix: Matrix, matrices: list[Matrix]) -> Verdict:
    """Views share their patients, so if only one axis is found in the others, it is that one."""
    others = [other for other in matrices if other is not matrix and not other.oriented]
    keys = {id_key(name) for m in others for ids in (m.rows, m.columns) for name in _compared(ids)}
    axes = (_compared(matrix.rows), _compared(matrix.columns))
    # Two assays of the same genes share both, and the longer axis is no likelier for that.
    if all(sum(id_key(name) in keys for name in ids) > len(ids) / 2 for ids in axes):
        return None
    return _by_overlap(matrix, keys)


def _give_up(unsettled: list[Matrix], intake: Intake) -> None:
    """Refuse what cannot be oriented, but pass over a few columns of numbers beside a view."""
    views = [matrix for matrix in intake.matrices.values() if matrix.oriented]
    aside = [
        matrix
        for matrix in unsettled
        if (views and len(matrix.columns) <= _FEW_COLUMNS)
        or any(describes_features(matrix, view) for view in views)
    ]
    for matrix in aside:
        reason = f"Its numbers are only {examples(matrix.columns)}, and it names no patient."
        intake.skip_view(matrix, reason, warn=True)
    for matrix in [m for m in unsettled if m.name in intake.matrices and is_unwanted(m, intake)]:
        intake.skip_view(matrix, "It is not in `views=`, and names no known patient.")
    if messages := [
        str(_cannot_tell(m, intake.tables)) for m in unsettled if m.name in intake.matrices
    ]:
        raise InputError("\n".join(messages))


def _cannot_tell(matrix: Matrix, tables: list[ClinicalTable]) -> InputError:
    unmatched = "".join(
        f" Neither matches the ids in {table.source} ({examples(table.frame.iloc[:, 0])})."
        for table in tables[:1]
        if _by_overlap(matrix, _id_keys(table)) is None
    )
    return InputError(
        f"{matrix.source}: cannot tell whether the patients are its rows "
        f"({examples(matrix.rows)}) or its columns ({examples(matrix.columns)}).{unmatched} "
        f"Pass `patients_in='rows'` or `patients_in='columns'`; for this view alone, "
        f"`patients_in='{matrix.name}=rows'`."
    )


def _turn(matrix: Matrix, in_rows: bool, intake: Intake) -> None:
    intake.note(matrix.source, patients_in="rows" if in_rows else "columns")
    if not in_rows:
        matrix.transposed()
        return
    matrix.oriented, matrix.sample_text, matrix.annotation = True, matrix.annotation, {}
    words = list(matrix.sheet.rows) if matrix.sheet else []
    reason = (
        f"Rows of words, not of measurements: {examples(words)}. If they are patients, write their "
        "values as numbers."
    )
    intake.ledger.record(matrix.name, "assumed", "rows", reason, words)
