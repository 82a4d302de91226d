"""A matrix parted from all else in its file: clinical columns, annotation and placeholders."""

import itertools
import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.cohort import Kind
from omistrat.cohort.placeholders import find_detached, find_placeholders, is_zero_a_code
from omistrat.errors import examples, keyword
from omistrat.knowledge.genes import to_symbols
from omistrat.linalg import Array
from omistrat.names import squash
from omistrat.read import vocabulary
from omistrat.read.arrays import dense_rows, whole_as_integers
from omistrat.read.body import naming
from omistrat.read.intake import ClinicalTable, Intake, Matrix, SheetText
from omistrat.read.likeness import Names, odd_at_ends, unlike_columns
from omistrat.read.measures import keep_one_measure
from omistrat.read.orientation import clinical_id_keys
from omistrat.read.spellings import id_key
from omistrat.read.tables import by_distinct_names

# Beside another view, fewer columns than the first are about patients, and so are fewer than the
# second if they mix flags or scores with measures.
_FEWEST_FEATURES, _FEWEST_MIXED_FEATURES = 10, 40
_MOST_LEVELS = 5
_MOST_RUNS_OF_TEXT, _MOST_QUESTIONS = 3, 1_000
_ROWS_A_PATIENT_IN_A_LIST = 3
_ROWS_TRIED = 50
_MOSTLY_GENES, _FREQUENT = 0.75, 0.05
_NAMES_AN_ID = re.compile(r"(?i).*[\W_]id")


def split_matrices(intake: Intake) -> None:
    """Leave in each matrix only measurements, and only of samples."""
    for matrix in list(intake.matrices.values()):
        if scipy.sparse.issparse(matrix.values):
            continue
        _blank_placeholders(matrix, intake)
        if matrix.sheet is None:
            continue
        shape = matrix.values.shape
        if not matrix.sheet.patients_in_rows:
            keep_one_measure(matrix, intake)
            _drop_annotation(matrix, intake)
        if matrix.rows.empty:
            intake.skip_view(matrix, "All its columns describe features.", warn=True)
            continue
        _take_out_clinical(matrix, intake)
        # A column of large numbers, such as ids, hides a code for as long as it is there.
        if matrix.values.shape != shape:
            _blank_placeholders(matrix, intake)
        if matrix.name in intake.matrices:
            _blank_undetected(matrix, intake)
            _fill_unmarked(matrix, intake)


def are_features(names: Sequence[str]) -> Array:
    """Which names are those of genes, transcripts, proteins or probes."""
    found = np.array([vocabulary.is_feature_id(name) for name in names], dtype=bool)
    others = list(itertools.compress(names, ~found))
    # Short aliases are other things too: ER, T, PSA, and the All of All_TMB.
    found[~found] = [
        isinstance(symbol, str) and (symbol.upper() == name.upper() or len(name) > 4)
        for name, symbol in zip(map(_without_words, others), to_symbols(others), strict=True)
    ]
    return found


def _without_words(name: str) -> str:
    """A name without an ending of mere words. A probe's or a site's has a number: Akt_pS473."""
    return name if any(map(str.isdigit, name)) else name.partition("_")[0]


def _blank_placeholders(matrix: Matrix, intake: Intake) -> None:
    values = matrix.values
    if values.dtype.kind != "f" or matrix.name in intake.options.keep:
        return
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if high == np.inf:
        _refuse_infinite(matrix, intake)
    if low == -np.inf:
        _blank(matrix, -np.inf, "is the log of zero", intake)
    ends = (float(low), float(high)) if np.isfinite([low, high]).all() else None
    codes = find_placeholders(matrix.values, ends)
    for code in codes or (find_detached(matrix.values, ends) if ends else ()):
        _blank(matrix, code, "lies far outside the other values", intake)


def _blank_undetected(matrix: Matrix, intake: Intake) -> None:
    """Mass spectrometry writes 0 for what it did not see, which is no measure of it."""
    declared = {name.lower(): kind for name, kind in intake.options.kind.items()}
    is_open = declared.get(matrix.name.lower(), matrix.kind) in (None, Kind.LINEAR)
    if is_open and matrix.name not in intake.options.keep and is_zero_a_code(matrix.values):
        _blank(matrix, 0, "lies far below the other values, like an undetected intensity", intake)


def _fill_unmarked(matrix: Matrix, intake: Intake) -> None:
    """A table of mutations that was filled in by hand has ones, and nothing else."""
    values = matrix.values
    if any(end.reduce(values[:_ROWS_TRIED], axis=None) != 1 for end in (np.fmin, np.fmax)):
        return
    blank = np.isnan(values)
    if (blank | (values == 1)).all():
        matrix.values = np.where(blank, 0, values)
        reason = "It holds only 1 and empty cells, which are taken as 0. If not all are, write 0."
        intake.ledger.record(matrix.name, "assumed", "values", reason, count=blank.sum())


def _blank(matrix: Matrix, code: float, why: str, intake: Intake) -> None:
    found = matrix.values == code
    row, column = np.unravel_index(found.argmax(), found.shape)
    matrix.values = np.require(matrix.values, requirements="W")
    matrix.values[found] = np.nan
    cure = f"pass {keyword('keep', matrix.name)}" if np.isfinite(code) else "add a pseudo-count"
    reason = (
        f"{code:g} {why}, so it is taken as missing in {found.sum():,} cells, such as "
        f"{matrix.columns[column]!r} of {matrix.rows[row]!r}. If it is a value, {cure}."
    )
    intake.ledger.record(matrix.name, "assumed", "values", reason, count=found.sum())


def _refuse_infinite(matrix: Matrix, intake: Intake) -> None:
    found = matrix.values == np.inf
    row, column = np.unravel_index(found.argmax(), found.shape)
    more = f", and so are {found.sum() - 1:,} more values" if found.sum() > 1 else ""
    features = list(matrix.columns[found.any(axis=0)])
    intake.faults.add(
        f"{matrix.source}: feature {matrix.columns[column]!r} of {matrix.rows[row]!r} is infinite"
        f"{more}. Empty each such cell, or drop the feature with {naming('ignore', features)}."
    )
    matrix.values = np.where(found, np.nan, matrix.values)


def _drop_annotation(matrix: Matrix, intake: Intake) -> None:
    """Where samples are columns, drop those that describe the features, such as a q-value."""
    if (sheet := matrix.sheet) is None:
        return
    given = intake.options.of_file(matrix.source).annotation_columns
    elsewhere = {key for table in intake.tables for key in clinical_id_keys(table)}
    # A sheet from the same template has the same columns of annotation, and vouches for none.
    others = (m for m in intake.matrices.values() if m is not matrix and not _are_alike(m, sheet))
    elsewhere |= {id_key(name) for other in others for name in other.rows}

    def are_samples(names: Sequence[str]) -> Array:
        known = [vocabulary.is_sample_id(name) or id_key(name) in elsewhere for name in names]
        return np.array(known, dtype=bool)

    unlike = matrix.rows.isin(given or [])
    doubtful = [name for name in sheet.unknown_text if name not in (given or [])]
    if given is None:
        unlike = unlike_columns(
            matrix.values.T,
            matrix.rows,
            judged=np.array(vocabulary.at_ends(range(len(matrix.rows)))),
            marked=unlike,
            after_text=sheet.after_text,
            recognise=are_samples,
            are_samples=True,
        ) & ~matrix.rows.isin(intake.options.keep)
        unknown = list(sheet.unknown_text)
        families = Names.of(list(matrix.rows), are_samples) if unknown else None
        alike = families.are_alike(unknown) if families else np.zeros(0, dtype=bool)
        # A column of text may be a sample whose values are mangled, unless its name is no sample's.
        doubtful = [
            name
            for name, is_alike in zip(unknown, alike, strict=True)
            if is_alike or (name in sheet.among_numbers and not (families and families.tell))
        ]
        if aside := [name for name in unknown if name not in doubtful]:
            reason = (
                f"Text, so taken as annotation: {examples(aside, 10)}. Leaving that out with "
                "`ignore=` says so."
            )
            intake.ledger.record(matrix.name, "assumed", "columns", reason, aside)
        dropped = list(matrix.rows[unlike])
        reason = (
            f"Unlike the samples, so taken as annotation: {examples(dropped, 10)}. To cluster "
            f"that, pass {naming('keep', dropped)}."
        )
        intake.ledger.record(matrix.name, "assumed", "columns", reason, dropped)
    else:
        intake.ledger.record(matrix.name, "dropped", "columns", "Annotation.", matrix.rows[unlike])
    _refuse_text(matrix, doubtful, intake)
    text = [name for name in matrix.annotation if name not in doubtful]
    intake.note(matrix.source, annotation_columns=[*text, *matrix.rows[unlike]])
    matrix.keep_rows(np.flatnonzero(~unlike))


def _are_alike(other: Matrix, sheet: SheetText) -> bool:
    return bool(other.sheet and other.sheet.unknown_text.keys() & sheet.unknown_text.keys())


def _refuse_text(matrix: Matrix, columns: list[str], intake: Intake) -> None:
    if columns and matrix.sheet:
        held = "; ".join(
            f"column {c!r} holds text ({matrix.sheet.unknown_text[c]})" for c in columns
        )
        intake.faults.add(
            f"{matrix.source}: {held}, not numbers. If that is annotation, pass "
            f"{naming('ignore', columns)}. To leave out the whole table, pass "
            f"{keyword('ignore', matrix.source)}."
        )


def _take_out_clinical(matrix: Matrix, intake: Intake) -> None:
    """Move survival, age and the like out of a view: they are not measurements to cluster."""
    given = intake.options.of_file(matrix.source).clinical_columns
    named = matrix.columns.isin(_clinical_names(matrix, intake) if given is None else given)
    is_clinical = named if given is not None else _unlike_features(matrix, named, intake)
    if given is None and not _is_wanted(matrix, intake, by_role=False):
        is_clinical = is_clinical | _are_dummies(matrix, is_clinical, intake)
    is_table = given is None and _is_about_patients(matrix, is_clinical, intake)
    is_clinical = is_clinical | is_table
    numbers = dense_rows(matrix.values.T, np.flatnonzero(is_clinical))
    measured = zip(matrix.columns[is_clinical], map(whole_as_integers, numbers), strict=True)
    moved = by_distinct_names([*matrix.sample_text.items(), *measured])
    frame = pd.DataFrame({"": matrix.rows.to_numpy(), **moved})
    frame = frame.astype(dict.fromkeys(["", *matrix.sample_text], object))
    if is_clinical.all():
        _as_clinical_table(matrix, frame, intake)
        return
    intake.note(matrix.source, clinical_columns=list(moved))
    if moved:
        intake.add_table(ClinicalTable(matrix.source, frame, id_column=""))
    reason = f"Clinical, not measurements: {examples(moved, 10)}."
    intake.ledger.record(matrix.name, "set aside", "columns", reason, moved)
    guessed = list(matrix.columns[is_clinical & ~named])
    reason = (
        f"Unlike the features, so taken as clinical: {examples(guessed, 10)}. To cluster that, "
        f"pass {naming('keep', guessed if len(guessed) <= 10 else [matrix.name])}."
    )
    intake.ledger.record(matrix.name, "assumed", "columns", reason, guessed)
    matrix.keep_columns(np.flatnonzero(~is_clinical))
    if given is None and not _is_wanted(matrix, intake, by_role=True):
        _warn_if_few(matrix, intake, had_clinical=bool(moved))
        _warn_of_odd_names(matrix, intake)


def _are_dummies(matrix: Matrix, is_clinical: Array, intake: Intake) -> Array:
    """The runs of 0/1 columns that spell out a clinical column, with one for each of its classes.

    A class may be left out, as a model's reference is. Genes that define the classes stay.
    """
    found = np.zeros(len(matrix.columns), dtype=bool)
    if not (matrix.sheet and matrix.sheet.patients_in_rows):
        return found
    values = matrix.values
    flags = np.flatnonzero(np.isin(values[:_ROWS_TRIED], (0, 1)).all(axis=0) & ~is_clinical)
    for cells in [*matrix.sample_text.values(), *values.T[is_clinical]] if len(flags) else ():
        codes, classes = pd.factorize(cells)
        if not 1 < len(classes) <= min(len(cells) / _MOST_LEVELS, len(flags) + 1):
            continue
        is_set, is_mark = values[:, flags] == 1, np.zeros(len(flags), dtype=bool)
        for code, label in enumerate(classes):
            # Where patients may be in several classes, a flag has more of them, and the name tells.
            is_named = matrix.columns[flags].str.endswith(str(label))
            is_mark |= is_set[codes == code].all(axis=0) & (
                is_named | ~is_set[codes != code].any(axis=0)
            )
        marks = flags[is_mark]
        names = matrix.columns[marks]
        marks = marks[~are_features(list(names)) & ~names.isin(list(_measurements(intake)))]
        for run in np.split(marks, np.flatnonzero(np.diff(marks) > 1) + 1):
            found[run] |= len(run) >= max(2, len(classes) - 1)
    return found


def _warn_of_odd_names(matrix: Matrix, intake: Intake) -> None:
    """Clinical columns are added at an end of a table of patients, and may have ordinary values."""
    names = _flags_among_genes(matrix)
    if matrix.sheet and matrix.sheet.patients_in_rows:
        names += odd_at_ends(list(matrix.columns), are_features)
    known = _measurements(intake)
    odd = [name for name in dict.fromkeys(names) if name not in known]
    reason = (
        f"Named unlike the features, but clustered with them: {examples(odd, 10)}. If that is "
        f"no measurement, pass {naming('ignore', odd)}."
    )
    intake.ledger.record(matrix.name, "assumed", "columns", reason, odd)


def _flags_among_genes(matrix: Matrix) -> list[str]:
    """In a 0/1 table of genes, the few frequent flags whose names hold no gene and no locus."""
    if not np.isin(np.nan_to_num(matrix.values[:_ROWS_TRIED]), (0, 1)).all():
        return []
    words = [re.findall(r"[^\W_]+", name) for name in matrix.columns]
    symbols = to_symbols(sorted({*matrix.columns, *itertools.chain(*words)})).dropna()
    genes = set(symbols.index)
    has_gene = np.array([not genes.isdisjoint(own) for own in words]) | matrix.columns.isin(genes)
    if has_gene.mean() < _MOSTLY_GENES:
        return []
    # Bands and the genes that have no symbol are numbered, and those are seldom mutated.
    odd = np.flatnonzero(~has_gene & ~matrix.columns.str.contains(r"\d"))
    is_frequent = (matrix.values[:, odd] == 1).mean(axis=0) > _FREQUENT
    return [matrix.columns[at] for at in odd[is_frequent] if not _joins_genes(matrix, at)]


def _joins_genes(matrix: Matrix, at: int) -> bool:
    """Whether a flag is set wherever a gene of its name is mutated, as RAS is for KRAS."""
    kin = np.flatnonzero(matrix.columns.str.contains(matrix.columns[at], regex=False))
    mutated, is_set = matrix.values[:, kin[kin != at]] == 1, matrix.values[:, at] == 1
    return bool(((mutated.sum(axis=0) > 2) & ~mutated[~is_set].any(axis=0)).any())


def _warn_if_few(matrix: Matrix, intake: Intake, *, had_clinical: bool) -> None:
    """A few dozen unknown names may be a small panel, or a table of traits."""
    rest = list(matrix.columns[:_FEWEST_MIXED_FEATURES])
    if len(rest) == _FEWEST_MIXED_FEATURES or _measurements(intake) & set(rest):
        return
    if had_clinical:
        where, is_doubtful = "Beside clinical columns", are_features(rest).mean() < 0.5
    else:
        where = "Beside a larger view"
        widest = max(len(other.columns) for other in intake.matrices.values())
        is_few = len(rest) < _FEWEST_FEATURES
        alike = are_features(rest).mean() if is_few else Names.of(rest, are_features).share
        is_doubtful = widest >= _FEWEST_MIXED_FEATURES and alike < 0.5
    if is_doubtful:
        reason = (
            f"{where} it has {examples(rest)}, which are clustered as a view. If they are "
            f"clinical{' too' * had_clinical}, pass {keyword('clinical', matrix.source)}."
        )
        intake.ledger.record(matrix.name, "assumed", "features", reason, rest)


def _clinical_names(matrix: Matrix, intake: Intake) -> list[str]:
    names = [*matrix.sample_text, *matrix.columns[_judged(matrix)]]
    found = vocabulary.clinical_names(names) | intake.options.named_columns(names)
    found |= {name for name in names if squash(name) in vocabulary.ID_COLUMNS}
    # No id is a fraction, whatever a feature is called.
    found |= {
        name
        for name in filter(_NAMES_AN_ID.fullmatch, names)
        if not (matrix.values[:, matrix.columns == name] % 1 > 0).any()
    }
    return list(found - _measurements(intake))


def _judged(matrix: Matrix) -> Array:
    """In a table of patients a clinical column may stand anywhere; among rows, at either end."""
    positions = range(len(matrix.columns))
    in_rows = matrix.sheet and matrix.sheet.patients_in_rows
    return np.array(vocabulary.searched(positions) if in_rows else vocabulary.at_ends(positions))


def _measurements(intake: Intake) -> set[str]:
    return {*intake.options.keep, *intake.options.known_features}


def _unlike_features(matrix: Matrix, named: Array, intake: Intake) -> Array:
    sheet = matrix.sheet
    after_text: Collection[str] = sheet.after_text if sheet and sheet.patients_in_rows else ()
    unlike = unlike_columns(
        matrix.values,
        matrix.columns,
        judged=_judged(matrix),
        marked=named,
        after_text=after_text,
        recognise=are_features,
        are_samples=False,
        of_patients=bool(sheet and sheet.patients_in_rows),
    )
    if unlike.any():
        unlike &= ~matrix.columns.isin(list(_measurements(intake)))
    return named if _is_wanted(matrix, intake, by_role=False) else unlike


def _is_wanted(matrix: Matrix, intake: Intake, *, by_role: bool) -> bool:
    """Whether the user has said that this is a view."""
    options = intake.options
    names = [*options.keep, *((*options.views, *options.kind) if by_role else ())]
    is_view = by_role and options.of_file(matrix.source).role == "view"
    return is_view or bool(
        {matrix.name.lower(), matrix.source.lower()} & set(map(str.lower, names))
    )


def _is_about_patients(matrix: Matrix, is_clinical: Array, intake: Intake) -> bool:
    """Whether what would be left to cluster is a few columns that are no known features."""
    rest = list(matrix.columns[~is_clinical])
    # A questionnaire has answers in words all over it, where a view has them at its ends.
    sheet = matrix.sheet
    is_wordy = sheet and sheet.patients_in_rows and len(sheet.after_text) > _MOST_RUNS_OF_TEXT
    most = _MOST_QUESTIONS if is_wordy else _FEWEST_MIXED_FEATURES
    if not 0 < len(rest) < most or _is_wanted(matrix, intake, by_role=True):
        return False
    # A few names that only begin with the same word are no series, as M1 to M9 are.
    series = rest if len(rest) >= _FEWEST_FEATURES else [n for n in rest if re.search(r"\d", n)]
    alike = Names.of(rest, are_features).are_alike(series).sum() if series else 0
    if max(alike, are_features(rest).sum()) >= len(rest) / 2 or _measurements(intake) & set(rest):
        return False
    is_list = len(matrix.rows) >= _ROWS_A_PATIENT_IN_A_LIST * matrix.rows.nunique()
    has_view = any(len(other.columns) > len(matrix.columns) for other in intake.matrices.values())
    if len(rest) < _FEWEST_FEATURES:
        return is_list or has_view
    levels = pd.DataFrame(matrix.values[:, ~is_clinical]).nunique()
    is_mixed = 0.2 < (levels <= _MOST_LEVELS).mean() < 0.8 and levels.max() > 2 * _MOST_LEVELS
    return has_view and (bool(is_mixed) or is_clinical.sum() + len(matrix.sample_text) > len(rest))


def _as_clinical_table(matrix: Matrix, frame: pd.DataFrame, intake: Intake) -> None:
    del intake.matrices[matrix.name], intake.taken_for[matrix.source]
    reason = (
        f"{examples(matrix.columns, 6)} are columns about patients, so they are clinical and "
        f"not clustered. For a view, pass {keyword('keep', matrix.name)}."
    )
    intake.ledger.record(matrix.source, "assumed", "files", reason, [matrix.source])
    intake.add_table(ClinicalTable(matrix.source, frame, named_clinical=False, id_column=""))
    intake.taken_for[matrix.source] = "clinical table"
    intake.note(matrix.source, annotation_columns=None)
