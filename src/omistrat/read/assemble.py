"""From files to a cohort: read them, orient them, match their ids, and join them."""

import os
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse

from omistrat.cohort import Cohort, Ledger
from omistrat.cohort.blocks import sparse_frame
from omistrat.cohort.deaths import death_records
from omistrat.cohort.endpoints import may_name_event, may_name_time, outcome_names, survival_names
from omistrat.cohort.survival import find_survival
from omistrat.errors import InputError, examples, warn
from omistrat.names import find_name
from omistrat.options import takes
from omistrat.read.arrays import precision_for
from omistrat.read.clinical import index_tables
from omistrat.read.features import drop_non_data, name_features
from omistrat.read.identity import (
    identify,
    join_samples,
    keep_all_samples,
    keep_tumours,
    keeps_every_sample,
    record_mixed_samples,
)
from omistrat.read.intake import Intake, Matrix, text_index
from omistrat.read.joining import clinical_of_patients, clinical_of_samples
from omistrat.read.linking import restore_zeros, trim_to_other_views
from omistrat.read.measures import check_measures
from omistrat.read.options import ReadOptions, Tables
from omistrat.read.orientation import orient
from omistrat.read.plausibility import (
    check_number_of_views,
    check_numbered_ids,
    check_overlap,
    drop_copies,
    skip_annotation_tables,
    skip_empty_views,
    skip_other_cohorts,
    skip_square_tables,
    warn_of_cohorts,
)
from omistrat.read.sources import gather
from omistrat.read.splitting import split_matrices
from omistrat.read.subset import keep_only


class AnnotatedData(Protocol):
    """An AnnData or a MuData."""

    @property
    def obs_names(self) -> Any: ...


Source: TypeAlias = str | os.PathLike[str] | AnnotatedData


@takes(ReadOptions)
def read_cohort(data: Source | Sequence[Source], **options: Any) -> Cohort:
    """Read omics files and their clinical table, with the patients sorted by id.

    Parameters
    ----------
    data
        A folder, a file, an AnnData or a MuData, or a list of them. Each matrix is a view named
        after its file. A folder may be a download from the GDC, cBioPortal, Xena or Firehose.
    **options
        Those of `ReadOptions`, which are the options of ``omistrat inspect``.

    Raises
    ------
    InputError
        If a file is faulty or could be read in two ways. It names the option that settles it.

    Warns
    -----
    OmistratWarning
        For each default that was taken where a file was ambiguous.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "mrna.csv")
    >>> _ = path.write_text("gene,P1,P2\\nTP53,1.5,2.5\\nESR1,7.1,3.2\\n")
    >>> read_cohort(path).views["mrna"].shape
    (2, 2)
    """
    given = ReadOptions.build(options)
    cohort = read_silently(data, given)
    survival = cohort.survival if given.check_survival else None
    _warn_of(cohort.ledger + (survival.ledger if survival else Ledger()))
    return cohort.only_views(given.views) if given.views else cohort


def read_silently(data: Source | Sequence[Source], options: ReadOptions) -> Cohort:
    """Every view that `read_cohort` finds, for a caller that reports the ledger itself."""
    cohort = assemble(gather(data, options))
    # The parser's scratch would otherwise stay with Arrow, where NumPy cannot use it.
    pa.default_memory_pool().release_unused()
    return cohort


@takes(ReadOptions)
def read_clinical(data: Tables, **options: Any) -> pd.DataFrame:
    """Read clinical tables by themselves, as one table with a row for each patient.

    Parameters
    ----------
    data
        A file or a DataFrame, or a list of them.
    **options
        Those of `ReadOptions`.

    Examples
    --------
    >>> read_clinical(pd.DataFrame({"patient": ["b", "a"], "age": [61, 54]}))["age"].to_dict()
    {'a': 54, 'b': 61}
    """
    intake = gather([], ReadOptions.build(options | {"clinical": data}))
    clinical = assemble_clinical(intake)
    _warn_of(intake.ledger)
    return clinical


def _warn_of(ledger: Ledger) -> None:
    for entry in ledger:
        if entry.action == "assumed":
            warn(f"{entry.source}: {entry.reason}")


def assemble(intake: Intake) -> Cohort:
    """The cohort that some matrices and tables make up, or one refusal of all that is wrong."""
    with intake.faults.refusing():
        cohort = _assemble(intake)
    return keep_only(cohort, intake.options.only)


def _assemble(intake: Intake) -> Cohort:
    intake.matrices = dict(sorted(intake.matrices.items()))
    _check_file_names(intake)
    # One new patient rightly has as many views as the model.
    if not intake.options.known_features:
        check_number_of_views(list(intake.matrices.values()))
    skip_square_tables(intake)
    orient(intake)
    for matrix in intake.matrices.values():
        drop_non_data(matrix, intake)
    skip_empty_views(intake)
    skip_annotation_tables(intake)
    split_matrices(intake)
    check_measures(intake)
    if not intake.matrices:
        intake.faults.refuse()
        roles = "; ".join(f"{name}: {what}" for name, what in list(intake.taken_for.items())[:6])
        raise InputError(
            f"There is no omics matrix to read ({roles.rstrip('.') or 'no files'}). Give a folder "
            "that holds one file for each view, or the files themselves. If a table has one value "
            "a row, name its columns sample, feature and value."
        )
    restore_zeros(intake)
    trim_to_other_views(intake)
    index_tables(intake)
    samples = identify(intake)
    every_sample = keeps_every_sample(intake, samples)
    if every_sample and len(intake.matrices) > 1:
        join_samples(intake, samples)
    normals, chosen = {}, set[str]()
    for name, matrix in list(intake.matrices.items()):
        name_features(matrix, intake)
        if every_sample:
            keep_all_samples(matrix, samples, intake)
            continue
        normal, kept = keep_tumours(matrix, samples, intake)
        chosen |= kept
        if not kept:
            intake.skip(intake.matrices.pop(name).source, "It has no tumour.", warn=True)
        elif normal is not None:
            normals[name] = normal
    record_mixed_samples(chosen, samples, intake)
    skip_other_cohorts(intake)
    check_overlap(list(intake.matrices.values()))
    # A model needs every view that it was made from.
    if not intake.options.known_features:
        drop_copies(intake)
        check_numbered_ids(intake)
        warn_of_cohorts(intake)
    patients = sorted({text for matrix in intake.matrices.values() for text in matrix.rows})
    if every_sample:
        clinical = clinical_of_samples(intake.tables, samples, patients, intake.ledger)
    else:
        clinical = clinical_of_patients(intake.tables, samples, chosen, intake.ledger)
    _record_unmatched(intake, patients, clinical)
    cohort = _cohort(intake, patients, clinical, normals)
    _check_survival(cohort.clinical, intake, cohort.ledger)
    return cohort


def assemble_clinical(intake: Intake) -> pd.DataFrame:
    """The one table that some clinical tables make up, where there is no view to match."""
    with intake.faults.refusing():
        index_tables(intake)
        clinical = clinical_of_patients(intake.tables, identify(intake), set(), intake.ledger)
        if clinical is None:
            raise InputError("There is no clinical table to read.")
        _check_survival(clinical, intake, intake.ledger)
    return clinical.sort_index().rename_axis("patient")


def _check_file_names(intake: Intake) -> None:
    unknown = sorted(set(intake.options.per_file) - set(intake.taken_for))
    reason = (
        f"No file or sheet is named {examples(unknown)}, so what is said of it was not used. There "
        f"are {examples(intake.taken_for, 6)}."
    )
    intake.ledger.record("per_file", "assumed", "values", reason, unknown)


def _record_unmatched(intake: Intake, patients: list[str], clinical: pd.DataFrame | None) -> None:
    """Names that match nothing are more often a slip than a fact."""
    unused = sorted(set(intake.options.ignore) - intake.ignored)
    reason = f"Nothing is named {examples(unused)}, so it was not left out. Check the spelling."
    intake.ledger.record("`ignore=`", "assumed", "values", reason, unused)
    if clinical is None:
        return
    lacking = text_index(patients).difference(clinical.index)
    if len(lacking) > len(patients) / 4:
        reason = (
            f"{len(lacking):,} of {len(patients):,} patients have no row: {examples(lacking)}. If "
            "they should, compare the ids, or name their column with `id_column=`."
        )
        intake.ledger.record("clinical", "assumed", "samples", reason, count=len(lacking))


def _cohort(
    intake: Intake,
    patients: list[str],
    clinical: pd.DataFrame | None,
    normals: dict[str, pd.DataFrame],
) -> Cohort:
    options = intake.options
    declared = {find_name("view", n, intake.offered_views): k for n, k in options.kind.items()}
    views, kinds, mutations = {}, {}, {}
    for name, matrix in intake.matrices.items():
        if (listed := matrix.listed_mutations()) is not None:
            mutations[name] = listed
        if matrix.lists_only_mutated:
            _settle_absent(matrix, text_index(patients), intake)
        views[name] = _frame(matrix, intake)
        if kind := declared.get(name, matrix.kind):
            kinds[name] = kind
    cohort = Cohort(
        views,
        clinical,
        kinds=kinds,
        normals={name: frame for name, frame in normals.items() if name in views},
        mutations=mutations,
        survival_columns=options.survival_columns,
        ledger=intake.ledger,
        sources=dict.fromkeys(intake.sources),
    )
    # Every view is sorted already, so only the list of all patients changes.
    cohort.patients = cohort.patients.sort_values()
    cohort.clinical = cohort.clinical.loc[cohort.patients]
    return cohort


def _frame(matrix: Matrix, intake: Intake) -> pd.DataFrame:
    rows, columns = pd.Index(list(matrix.rows)), pd.Index(list(matrix.columns))
    if scipy.sparse.issparse(matrix.values):
        return sparse_frame(matrix.values, rows, columns)
    if precision_for(matrix.values.size) is np.float32:
        reason = "Held in single precision (seven digits), to halve the memory."
        intake.ledger.record(matrix.name, "transformed", "features", reason, count=len(columns))
    return pd.DataFrame(matrix.values, rows, columns, copy=False)


def _settle_absent(matrix: Matrix, patients: pd.Index, intake: Intake) -> None:
    """A MAF cannot tell a patient without mutations from one who was never sequenced."""
    absent, choice = patients.difference(matrix.rows), intake.options.absent_from_maf
    if choice == "wild-type":
        values = np.zeros((len(patients), len(matrix.columns)), matrix.values.dtype)
        values[patients.get_indexer(matrix.rows)] = matrix.values
        matrix.values, matrix.rows = values, patients
        intake.ledger.record(matrix.name, "imputed", "samples", "Absent, so wild type.", absent)
    elif choice is None:
        reason = (
            f"{len(absent):,} patients have no line in {matrix.source}, and are taken as not "
            "sequenced. If they were, pass `absent_from_maf='wild-type'`."
        )
        intake.ledger.record(matrix.name, "assumed", "samples", reason, absent)


def _check_survival(clinical: pd.DataFrame, intake: Intake, ledger: Ledger) -> None:
    """Refuse faulty survival now, while the message can still name the file."""
    if not intake.options.check_survival:
        return
    given = intake.options.survival_columns
    sources = " and ".join(table.source for table in intake.tables) or "No clinical table"
    try:
        survival = find_survival(clinical, given.resolved(cutoff=None))
    except InputError as error:
        raise InputError(f"{sources}: {error}") from None
    if survival is None and not given.endpoint:
        parts = [name for name in survival_names(clinical.columns) if clinical[name].notna().any()]
        outcomes = [c for c in clinical.columns if c in outcome_names(tuple(clinical.columns))]
        if len(outcomes) > 1 and any("time" in name.lower() for name in outcomes):
            parts += [c for c in outcomes if c not in parts and clinical[c].notna().any()]
        parts += [each.column for each in death_records(clinical) if each.column not in parts]
        times = [c for c in clinical.select_dtypes("number").columns if may_name_time(c)]
        hinted = (c for c in clinical.columns if may_name_event(c) or may_name_time(c))
        parts += [name for name in hinted if (parts or times) and name not in parts]
        reason = (
            f"No survival was read: no time and event could be paired among {examples(parts, 6)}. "
            "Name them with `time=` and `event=`, or pass `endpoint='none'`."
        )
        ledger.record(sources, "assumed", "columns", reason, parts)
    if survival is not None and not survival.table["event"].any():
        raise InputError(
            f"{sources}: {examples(survival.columns)} show no deaths or other events among "
            f"{len(survival.table):,} patients, so survival cannot be compared. Check the coding "
            "(`event_value=`), choose another `endpoint=`, or leave it out with `endpoint='none'`."
        )
