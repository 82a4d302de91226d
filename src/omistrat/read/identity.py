"""Whose each sample is, and which of a patient's samples stands for them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omistrat.errors import examples, unknown_name
from omistrat.read.arrays import combine_rows, dense_rows
from omistrat.read.barcodes import REPLICATE_RULE, parse_barcode
from omistrat.read.body import naming
from omistrat.read.clinical import patient_column
from omistrat.read.doubts import (
    warn_of_groups_without_patients,
    warn_of_related_samples,
    warn_of_shared_patients,
    warn_of_strangers_alike,
    warn_of_undescribed_groups,
)
from omistrat.read.fields import as_field
from omistrat.read.intake import ClinicalTable, Intake, Matrix, text_index
from omistrat.read.repeats import merge_repeats
from omistrat.read.spellings import common_spellings
from omistrat.read.tissue import (
    doubtful_ids,
    find_controls,
    is_normal,
    is_primary,
    labelled_pairs,
    normals_by_id,
    personal_columns,
    tissue_column,
)

# More than this are cells or a time course, which are to be clustered themselves.
_MOST_REPLICATES = 10


@dataclass(frozen=True)
class Sample:
    """What is known of an id. `tissue` is tumour, normal, control, or None if nothing says."""

    patient: str
    tissue: str | None
    preference: tuple[Any, ...]
    is_primary: bool | None = None

    @property
    def is_tumour(self) -> bool:
        """Whether it is clustered by default."""
        return self.tissue in ("tumour", None)


def identify(intake: Intake) -> dict[str, Sample]:
    """Give the ids in every file one spelling, and find each one's patient and tissue."""
    _respell(intake)
    owners: dict[str, str] = {}
    tissues: dict[str, str] = {}
    primary: dict[str, bool] = {}
    named = intake.options.tissue
    for table in intake.tables:
        table.frame = frame = merge_repeats(table, intake)
        if owner := patient_column(table):
            owners = _by_id(frame[owner].dropna()) | owners
        if column := tissue_column(table, intake.options.tissue, intake.ledger):
            named, normal = None, is_normal(frame[column].dropna())
            if normal.any():
                tissues = _by_id(normal.map({True: "normal", False: "tumour"})) | tissues
        primary = _by_id(is_primary(frame)) | primary
    if named:
        raise unknown_name(
            "clinical column", named, [c for t in intake.tables for c in t.frame.columns]
        )
    ids = {text for matrix in intake.matrices.values() for text in matrix.rows}
    owners |= _owners_of_owners(ids, owners, intake.tables)
    normals = [text for text, tissue in tissues.items() if tissue == "normal"]
    found = find_controls(intake.matrices.values(), intake.tables, normals)
    controls = sorted(found - set(intake.options.keep))
    reason = (
        f"{examples(controls, 6)} are taken as pooled QC, blanks or references, and not as "
        f"patients. If they are patients, pass {naming('keep', controls)}."
    )
    intake.ledger.record("samples", "assumed", "samples", reason, count=len(controls))
    if not tissues and intake.options.tissue is None:
        pairs = normals_by_id(sorted(ids.difference(controls)))
        pairs = {} if _are_other_patients(pairs, intake) else pairs
        pairs = {normal: t for normal, t in pairs.items() if normal not in intake.options.keep}
        tissues = dict.fromkeys(pairs, "normal") | {
            t: "tumour" for t in pairs.values() if t not in pairs
        }
        owners = {normal: owners.get(tumour, tumour) for normal, tumour in pairs.items()} | owners
        reason = (
            f"{examples(sorted(pairs))} are taken as normal tissue, by their ids. If they are not, "
            "pass `samples='all'`."
        )
        count = len(pairs) if intake.options.samples != "all" else 0
        intake.ledger.record("samples", "assumed", "samples", reason, count=count)
    tissues |= dict.fromkeys(controls, "control")
    if intake.options.samples != "all" and not intake.options.only:
        _warn_of_doubtful_patients(ids, tissues, owners, intake)

    def sample(text: str) -> Sample:
        if barcode := parse_barcode(text):
            tissue = barcode.tissue or tissues.get(text)
            return Sample(barcode.patient, tissue, (True, *barcode.preference))
        return Sample(
            owners.get(text, text),
            tissues.get(text),
            (False, primary.get(text, True), text),
            primary.get(text),
        )

    axes = [m.rows for m in intake.matrices.values()] + [t.frame.index for t in intake.tables]
    return {text: sample(text) for text in {text for ids in axes for text in ids}}


def _owners_of_owners(
    ids: set[str], owners: dict[str, str], tables: list[ClinicalTable]
) -> dict[str, str]:
    """Where one table takes a run to its specimen, and another takes that to its patient."""
    return {
        text: owners[specimen]
        for table in tables
        if patient_column(table) and ids.isdisjoint(table.frame.index)
        for text in ids
        if (specimen := owners.get(text, "")) in table.frame.index and specimen in owners
    }


def _warn_of_doubtful_patients(
    ids: set[str], tissues: dict[str, str], owners: dict[str, str], intake: Intake
) -> None:
    """Samples that are clustered as patients of their own, though some sign speaks against it."""
    odd = {text for view in intake.matrices.values() for text in doubtful_ids(view, intake.tables)}
    listed = sorted(odd.difference(tissues, intake.options.keep))
    reason = (
        f"{examples(listed, 6)} are named unlike the other samples, and are clustered. If they are "
        f"no patients, pass {naming('ignore', listed)}."
    )
    intake.ledger.record("samples", "assumed", "samples", reason, listed)
    clustered = {text for text in ids if tissues.get(text, "tumour") == "tumour"}
    for table in intake.tables:
        warn_of_undescribed_groups(table, clustered, intake.ledger)
    unnamed = clustered.difference(listed, intake.options.keep)
    warn_of_strangers_alike(intake.matrices.values(), intake.tables, unnamed, intake.ledger)
    if "normal" in tissues.values():
        return
    for table in intake.tables:
        warn_of_groups_without_patients(table, intake.ledger)
    if not owners and not warn_of_shared_patients(intake.tables, intake.ledger):
        warn_of_related_samples(intake.matrices.values(), intake.tables, intake.ledger)
    pairs = labelled_pairs(ids.difference(owners, tissues))
    if pairs and not _are_other_patients(pairs, intake):
        reason = (
            f"{len(pairs):,} pairs of ids such as {examples(next(iter(pairs.items())))} are "
            "clustered as different patients. If they are not, give a table with the columns "
            "sample, patient and tissue. `samples='all'` says that each counts."
        )
        intake.ledger.record("samples", "assumed", "samples", reason, count=2 * len(pairs))


def _by_id(values: pd.Series) -> dict[str, Any]:
    return dict(zip(values.index, values, strict=True))


def _are_other_patients(pairs: dict[str, str], intake: Intake) -> bool:
    """Whether most of the ids that look like pairs differ in age or in follow-up."""
    normals, tumours = list(pairs), list(pairs.values())
    for table in intake.tables if pairs else ():
        personal = table.frame[personal_columns(table.frame)]
        one, other = (personal.reindex(ids).reset_index(drop=True) for ids in (normals, tumours))
        if (one.notna() & other.notna() & (one != other)).any(axis=1).mean() > 0.5:
            return True
    return False


def _respell(intake: Intake) -> None:
    files = defaultdict[str, list[str]](list)
    for matrix in intake.matrices.values():
        files[matrix.source].extend(matrix.rows)
    for table in intake.tables:
        files[table.source].extend(table.frame.index)
        if owner := patient_column(table):
            table.frame[owner] = table.frame[owner].map(as_field, na_action="ignore")
            files[f"{table.source} ({owner})"].extend(table.frame[owner].dropna())
    spelled = common_spellings(files)

    def respelled(source: str, ids: pd.Index) -> pd.Index:
        new = text_index([spelled[text] for text in ids])
        if len(changed := np.flatnonzero(new != ids)):
            reason = f"Spelled as elsewhere: {ids[changed[0]]!r} is {new[changed[0]]!r}."
            intake.ledger.record(source, "renamed", "samples", reason, ids[changed])
        return new

    for matrix in intake.matrices.values():
        matrix.rows = respelled(matrix.name, matrix.rows)
    for table in intake.tables:
        table.frame.index = respelled(table.source, table.frame.index)
        if owner := patient_column(table):
            table.frame[owner] = table.frame[owner].map(spelled, na_action="ignore")


def keeps_every_sample(intake: Intake, samples: dict[str, Sample]) -> bool:
    """Whether samples stay apart under their own ids, rather than standing for their patients."""
    if intake.options.samples == "all":
        return True
    ids = {text for matrix in intake.matrices.values() for text in matrix.rows}
    tumours = [samples[text].patient for text in ids if samples[text].is_tumour]
    if not tumours:
        reason = "No sample is a tumour, so all are clustered. `samples='all'` says so."
    elif len(tumours) > _MOST_REPLICATES * len(intake.matrices) * len(set(tumours)):
        reason = (
            f"{len(tumours):,} samples come from {len(set(tumours)):,} patients, so they are taken "
            "as cells or repeated measures, and all are clustered. `samples='all'` says so."
        )
    else:
        return False
    intake.ledger.record("samples", "assumed", "samples", reason, count=len(ids))
    return True


def keep_all_samples(matrix: Matrix, samples: dict[str, Sample], intake: Intake) -> None:
    """Sort a matrix by sample id, with one row for each that is someone's."""
    # A barcode's control may be a cell line, which is a sample like any other here.
    owners = [
        None if samples[text].tissue == "control" and not parse_barcode(text) else text
        for text in matrix.rows
    ]
    controls = matrix.rows[pd.isna(np.array(owners, dtype=object))]
    intake.ledger.record(matrix.name, "dropped", "samples", "A control.", controls)
    _arrange(matrix, _one_row_each(matrix, owners, {}, intake))


def join_samples(intake: Intake, samples: dict[str, Sample]) -> None:
    """Give one id to what the views hold of one tumour or normal tissue, under ids of their own.

    Each assay has its own aliquot, so the views of one sample may share no barcode.
    """
    matrices = list(intake.matrices.values())
    seen = Counter(text for matrix in matrices for text in set(matrix.rows))
    shares_ids = any(count > 1 for count in seen.values())
    best = [_best_of_each_tissue(matrix.rows, samples) for matrix in matrices]
    for matrix, own in zip(matrices, best, strict=True):
        renamed = {}
        for key, text in own.items():
            kind = _sample_type(text)
            alike = [each[key] for each in best if key in each]
            alike = [t for t in alike if kind is None or _sample_type(t) == kind]
            name = min(alike, key=lambda t: (_sample_type(t) is None, _sample_type(t), len(t), t))
            if name not in matrix.rows and (parse_barcode(text) or not shares_ids):
                renamed[text] = name
        if renamed:
            old, new = next(iter(renamed.items()))
            reason = f"Named as the same sample is in another view: {old!r} is {new!r}."
            intake.ledger.record(matrix.name, "renamed", "samples", reason, count=len(renamed))
            matrix.rows = text_index([renamed.get(text, text) for text in matrix.rows])


def _best_of_each_tissue(ids: pd.Index, samples: dict[str, Sample]) -> dict[tuple[str, bool], str]:
    ranked = sorted(set(ids), key=lambda text: samples[text].preference)
    return {(samples[text].patient, samples[text].is_tumour): text for text in ranked}


def _sample_type(text: str) -> int | None:
    barcode = parse_barcode(text)
    return barcode.sample_type if barcode else None


def record_mixed_samples(chosen: set[str], samples: dict[str, Sample], intake: Intake) -> None:
    """Warn where one view has a patient's primary tumour, and another a metastasis or a relapse."""
    kinds = defaultdict[str, dict[object, str]](dict)
    for text in sorted(chosen):
        if (kind := _sample_type(text) or samples[text].is_primary) is not None:
            kinds[samples[text].patient][kind] = text
    mixed = {patient: list(ids.values()) for patient, ids in kinds.items() if len(ids) > 1}
    if mixed:
        reason = (
            f"The sample types of {examples(mixed, 10)} differ between views, as in "
            f"{examples(next(iter(mixed.values())))}; they are joined all the same. To leave a "
            "sample out, name it with `ignore=`."
        )
        intake.ledger.record("samples", "assumed", "values", reason, mixed)


def keep_tumours(
    matrix: Matrix, samples: dict[str, Sample], intake: Intake
) -> tuple[pd.DataFrame | None, set[str]]:
    """Leave one tumour for each patient, sorted by patient.

    Returns the normal tissue by patient, and the ids of the tumours that were kept.
    """
    ids, ledger = matrix.rows, intake.ledger
    known = [samples[text] for text in ids]
    tissue = np.array([sample.tissue for sample in known], dtype=object)
    reason = "Normal tissue: kept for comparison, never clustered. `samples='all'` clusters it."
    ledger.record(matrix.name, "set aside", "samples", reason, ids[tissue == "normal"])
    ledger.record(matrix.name, "dropped", "samples", "A control.", ids[tissue == "control"])

    owners = [sample.patient if sample.tissue == "normal" else None for sample in known]
    normals = _one_row_each(matrix, owners, samples, intake, quietly=True)
    rows = dense_rows(matrix.values, list(normals.values())) if normals else None
    frame = pd.DataFrame(rows, list(normals), matrix.columns) if normals else None

    owners = [sample.patient if sample.is_tumour else None for sample in known]
    tumours = _one_row_each(matrix, owners, samples, intake)
    if renamed := [patient for patient, row in tumours.items() if ids[row] != patient]:
        reason = f"Named after the patient: {ids[tumours[renamed[0]]]!r} is {renamed[0]!r}."
        ledger.record(matrix.name, "renamed", "samples", reason, count=len(renamed))
    _arrange(matrix, tumours)
    return frame, {ids[row] for row in tumours.values()}


def _arrange(matrix: Matrix, rows: dict[str, int]) -> None:
    matrix.keep_rows(np.array(list(rows.values()), dtype=int))
    matrix.rows = text_index(list(rows))


def _one_row_each(
    matrix: Matrix,
    owners: list[Any],
    samples: dict[str, Sample],
    intake: Intake,
    *,
    quietly: bool = False,
) -> dict[str, int]:
    """The row that stands for each owner, sorted by owner. Rows without one are passed over."""
    groups = defaultdict[str, list[int]](list)
    for row, owner in enumerate(owners):
        if owner is not None:
            groups[owner].append(row)
    chosen = {owner: groups[owner][0] for owner in sorted(groups)}
    ids, rule = matrix.rows, intake.options.replicates
    copies, passed_over, averaged, clashes = [], [], [], []
    for owner, rows in groups.items():
        if len(rows) == 1:
            continue
        distinct = _without_copies(matrix, rows)
        if rule is None and (twice := ids[distinct][ids[distinct].duplicated()]).size:
            clashes += list(twice.unique())
            continue
        copies += [owner] * (len(rows) - len(distinct))
        if rule == "mean" and len(distinct) > 1:
            averaged.append(np.array(distinct))
        elif len(distinct) > 1:
            by_rule = {"first": distinct[0], "last": distinct[-1]}.get(rule or "")
            best = (
                max(distinct, key=lambda row: samples[ids[row]].preference)
                if by_rule is None
                else by_rule
            )
            chosen[owner] = best
            passed_over += [ids[row] for row in distinct if row != best]

    if clashes:
        intake.faults.add(
            f"{matrix.source} has the sample {examples(clashes, 10)} twice, with different values. "
            "Rename one, or pass `replicates='first'`, `replicates='last'` or `replicates='mean'`."
        )
    ledger = intake.ledger
    ledger.record(matrix.name, "merged", "samples", "Listed twice with the same values.", copies)
    if averaged:
        matrix.values = combine_rows(matrix.values, averaged, "mean")
        names = ids[np.concatenate(averaged)]
        ledger.record(matrix.name, "merged", "samples", "The mean of a patient's samples.", names)
    if rule or quietly:
        reason = f"Another sample of the same patient is kept: the {rule or 'preferred one'}."
        ledger.record(matrix.name, "dropped", "samples", reason, passed_over)
    elif passed_over:
        order = (
            REPLICATE_RULE
            if parse_barcode(passed_over[0])
            else "primary, then the id that sorts last"
        )
        reason = (
            f"Left out {examples(passed_over)}, since their patients have another sample ({order})."
            " To choose otherwise, pass `replicates='first'`, last or mean, or `samples='all'`."
        )
        ledger.record(matrix.name, "assumed", "samples", reason, passed_over)
    return chosen


def _without_copies(matrix: Matrix, rows: list[int]) -> list[int]:
    """The rows that do not repeat an earlier one's id and values."""
    distinct: list[int] = []
    for row in rows:
        namesakes = [other for other in distinct if matrix.rows[other] == matrix.rows[row]]
        if not any(_same(matrix, row, other) for other in namesakes):
            distinct.append(row)
    return distinct


def _same(matrix: Matrix, row: int, other: int) -> bool:
    first, second = dense_rows(matrix.values, [row, other])
    return np.array_equal(first, second, equal_nan=True)
