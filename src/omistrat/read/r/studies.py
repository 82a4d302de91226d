"""R's matrices, data frames and Bioconductor's containers as views and clinical tables."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.cohort import Kind
from omistrat.errors import InputError, examples
from omistrat.knowledge.genes import to_symbols
from omistrat.read import vocabulary
from omistrat.read.arrays import check_shape
from omistrat.read.fields import as_field
from omistrat.read.header import is_corner
from omistrat.read.intake import ClinicalTable, Intake, Matrix, text_index
from omistrat.read.portals.files import DataFile
from omistrat.read.r.objects import RValue, load, refusing_faults
from omistrat.read.sheets import FrameSheet, Sheet
from omistrat.read.tables import read_table

_DEEPEST_LIST = 4


@dataclass(frozen=True)
class Experiment:
    """Matrices of the same features (rows) and samples (columns), the default first.

    Attributes
    ----------
    samples, features
        Data frames that describe them, or empty values.
    feature_names
        Where the container holds them apart from its matrices.
    """

    measures: dict[str, RValue]
    samples: RValue
    features: RValue
    feature_names: RValue


def _expression_set(value: RValue) -> Experiment | None:
    if not value.slot("assayData") or not value.slot("phenoData"):
        return None
    measures = sorted(value.slot("assayData").items(), key=lambda m: (m[0] != "exprs", m[0]))
    samples, features = (value.slot(name, "data") for name in ("phenoData", "featureData"))
    return Experiment(dict(measures), samples, features, RValue())


def _summarized_experiment(value: RValue) -> Experiment | None:
    assays, ranges = value.slot("assays"), value.slot("rowRanges")
    if not assays or not value.slot("colData"):
        return None
    # Before Bioconductor 3.10, the assays were a field of a reference class.
    fields = assays.slot(".xData")
    measures = assays.slot("data") or fields[".->data"] or fields["data"] or assays
    if not ranges:
        features, names = value.slot("elementMetadata"), value.slot("NAMES")
    else:
        features = ranges.slot("elementMetadata")
        names = ranges.slot("ranges", "NAMES") or ranges.slot("partitioning", "NAMES")
    return Experiment(dict(measures.items()), value.slot("colData"), features, names)


def _list_of_measures(value: RValue) -> Experiment | None:
    """The lists that edgeR (DGEList), limma (EList) and tximport return."""
    if value.is_a("DGEList") or value.is_a("EList"):
        measures = {name: value[name] for name in ("counts", "E") if value[name]}
        return Experiment(measures, value["samples"] or value["targets"], value["genes"], RValue())
    if value.is_list and value["countsFromAbundance"]:
        measures = {name: value[name] for name in ("counts", "abundance")}
        return Experiment(measures, RValue(), RValue(), RValue())
    return None


_CONTAINERS: tuple[Callable[[RValue], Experiment | None], ...] = (
    _expression_set,
    _summarized_experiment,
    _list_of_measures,
)


def _experiment(value: RValue) -> Experiment | None:
    return next(filter(None, (container(value) for container in _CONTAINERS)), None)


def read_file(file: DataFile, intake: Intake) -> dict[str, Sheet]:
    """Read the containers in a file. Its bare tables are returned, to be read as any others."""
    sheets: dict[str, Sheet] = {}
    with refusing_faults(file.path):
        objects = [each for each in _objects(file) if not intake.skips(each[1], each[0])]
        described = _read_vectors(objects, file.path.name, intake)
        for name, source, value in objects:
            if name in described:
                continue
            if value.slot("ExperimentList"):
                _read_multi_assay(value, source, intake)
            elif experiment := _experiment(value):
                _read_experiment(experiment, name, source, value.class_name, intake)
            elif value.is_a("dgCMatrix"):
                intake.add_view(name, source, "R matrix", functools.partial(_matrix, value, source))
            elif value.is_frame or (len(value.shape) == 2 and _has_names(value)):
                sheets[name] = FrameSheet(source, _with_ids(value.frame()), intake.options)
            elif len(value.shape) == 2:
                reason = "A matrix without any names. In R, name its patients and features."
                intake.skip(source, reason, warn=True)
            else:
                reason = f"An object of class {value.class_name}, which is no matrix or table."
                intake.skip(source, reason, warn=bool(value.slot("class", "package")))
    intake.sources.append(file.path)
    return sheets


def _has_names(matrix: RValue) -> bool:
    return bool(matrix.axis_names(0) or matrix.axis_names(1))


def _with_ids(frame: pd.DataFrame) -> pd.DataFrame:
    """A table of numbers with neither row names nor ids has its rows numbered, as R prints it."""
    is_numeric = all(dtype.kind == "f" for dtype in frame.dtypes)
    if (
        isinstance(frame.index, pd.RangeIndex)
        and is_numeric
        and not any(map(is_corner, frame.columns[:1]))
    ):
        return frame.set_axis(pd.Index([str(at + 1) for at in range(len(frame))]))
    return frame


def _read_vectors(objects: list[tuple[str, str, RValue]], source: str, intake: Intake) -> list[str]:
    """Take vectors with a value for each patient as a clinical table, and return their names.

    R matches ``list(x = matrix, y = factor)`` by position. That is followed only where the patients
    are beyond doubt: the shorter side of a matrix, in one order in all matrices that have it.
    """
    vectors = {name: value for name, _, value in objects if value.is_vector}
    orders = {tuple(side) for _, _, value in objects if (side := _patient_side(value))}
    columns: dict[str, pd.Series] = {}
    for name, vector in vectors.items():
        cells, own = vector.column(), vector.slot("names").labels()
        fitting = [order for order in orders if len(order) == len(cells)]
        if any(set(own) & set(order) for order in orders) and len(set(own)) == len(own):
            columns[name] = pd.Series(cells, own)
        elif len(fitting) == 1 and len(set(fitting[0])) == len(cells):
            columns[name] = pd.Series(cells, list(fitting[0]))
    by_position = [name for name in columns if not vectors[name].slot("names")]
    reason = (
        f"{examples(by_position, 6)} name no patients, so they are matched by position, as in R."
    )
    intake.ledger.record(source, "assumed", "columns", reason, by_position)
    _add_table(pd.DataFrame(columns), f"{source} [vectors]", intake)
    return list(columns)


def _patient_side(value: RValue) -> list[str]:
    if value.is_frame:
        rows = value.slot("row.names").labels()
        side = rows if len(rows) < len(value.slot("names").labels()) else []
    elif len(set(value.shape)) == len(value.shape) == 2:
        side = value.axis_names(int(np.argmin(value.shape)))
    else:
        return []
    named_genes = sum(
        name.upper() == gene for name, gene in zip(side, to_symbols(side), strict=True)
    )
    return [] if named_genes > len(side) / 2 or vocabulary.are_feature_ids(side) else side


def clinical_sheets(file: DataFile) -> list[Sheet]:
    """The data frames in a file that the user has called clinical, and those of its containers."""
    sheets: list[Sheet] = []
    with refusing_faults(file.path):
        for _, source, value in _objects(file):
            experiment = _experiment(value)
            table = experiment.samples if experiment else value.slot("colData") or value
            if table.is_frame or (len(table.shape) == 2 and not sheets and "[" not in source):
                sheets.append(FrameSheet(source, table.frame(), file.options))
    if not sheets:
        raise InputError(f"{file.path.name} holds no data frame to take as the clinical table.")
    return sheets


def _objects(file: DataFile) -> list[tuple[str, str, RValue]]:
    """Each object's name as a view, its name in the ledger, and itself. Lists are opened."""
    found = list(_members((), load(file.path)))
    if len(found) == 1:
        (path, value), name = found[0], file.path.name
        # save(x, file = "mrna.RData") says more in the file's name, and list(mrna = x) in its own.
        return [(path[-1] if path and file.suffix == ".rds" else file.view, name, value)]
    counts = Counter(path[-1] for path, _ in found)
    return [
        (
            path[-1]
            if counts[path[-1]] == 1 and not path[-1].isdecimal()
            else "_".join(path if len(path) > 1 else (file.view, *path)),
            f"{file.path.name} [{'$'.join(path)}]",
            value,
        )
        for path, value in found
    ]


def _members(path: tuple[str, ...], value: RValue) -> Iterator[tuple[tuple[str, ...], RValue]]:
    is_bare = value.is_list and not value.is_frame and not _experiment(value)
    # A list with a class of its own, such as a fitted model, holds results rather than data.
    is_data = value.class_name in ("list", "SimpleList", "ExperimentList")
    if is_bare and is_data and len(path) < _DEEPEST_LIST:
        for name, member in value.items():
            if not name.startswith("."):
                yield from _members((*path, name), member)
    else:
        yield path, value


def _read_experiment(
    experiment: Experiment, view: str, source: str, form: str, intake: Intake
) -> None:
    intake.add_view(view, source, form, lambda: _measure(experiment, source, intake))
    if view in intake.matrices and experiment.samples.is_frame:
        frame = experiment.samples.frame()
        _add_table(frame.set_axis(intake.matrices[view].rows), source, intake)


def _measure(experiment: Experiment, source: str, intake: Intake) -> Matrix:
    measures = experiment.measures
    chosen = intake.measure(source, measures, next(iter(measures), None))
    samples = experiment.samples.slot("rownames") or experiment.samples.slot("row.names")
    matrix = _matrix(measures[chosen], source, experiment.feature_names, samples).transposed()
    if chosen == "counts" and matrix.values.size and matrix.values.min() >= 0:
        matrix.kind = Kind.COUNTS
    if experiment.features.is_frame:
        described = experiment.features.frame()
        wanted = vocabulary.first_named(described.columns, vocabulary.SYMBOL_COLUMNS)
        for _, symbols in described.loc[:, described.columns == wanted].items():
            matrix.annotation["symbol"] = symbols.map(as_field).to_numpy(object)
    return matrix


def _matrix(
    value: RValue, source: str, rows: RValue | None = None, columns: RValue | None = None
) -> Matrix:
    """A matrix as it lies in R. An axis without names is numbered, as R prints it."""
    if value.is_frame:
        frame = value.frame().apply(pd.to_numeric, errors="raise")
        values, own = frame.to_numpy(float), [list(map(str, axis)) for axis in frame.axes]
    elif len(value.shape) == 2 and not value.is_text:
        check_shape(source, *value.shape, dense=not value.is_a("dgCMatrix"))
        values, own = value.matrix(), [value.axis_names(0), value.axis_names(1)]
    elif value.is_text:
        raise InputError(
            f"{source} holds its values as text. In R, make them numbers with "
            "storage.mode(x) <- 'double' and save again, or leave it out with `ignore=`."
        )
    else:
        raise InputError(
            f"{source} holds its values as a {value.class_name}, which only R can read. In R, "
            "replace them by as.matrix() of them and save again, or leave it out with `ignore=`."
        )
    names = [
        (given.labels() if given else []) or inner or [str(at + 1) for at in range(size)]
        for given, inner, size in zip((rows, columns), own, values.shape, strict=True)
    ]
    if scipy.sparse.issparse(values):
        values = values.astype(np.float32)
    return Matrix(values, text_index(names[0]), text_index(names[1]), oriented=False)


def _read_multi_assay(value: RValue, source: str, intake: Intake) -> None:
    """Each experiment is a view, and the sample map says whose each of its columns is."""
    sample_map = value.slot("sampleMap").frame().astype(str)
    owners = sample_map[["colname", "primary"]].drop_duplicates()
    # Experiments may each number their own columns, which then name no sample by themselves.
    is_ambiguous = owners["colname"].duplicated().any()
    for view, member in value.slot("ExperimentList").items():
        part, bare = f"{source} [{view}]", Experiment({"1": member}, RValue(), RValue(), RValue())
        if not (experiment := _experiment(member)) and not member.is_frame and not member.shape:
            reason = f"A {member.class_name}, which is no matrix. In R, make one of it."
            intake.skip(part, reason, warn=True)
            continue
        if not is_ambiguous:
            _read_experiment(experiment or bare, view, part, member.class_name, intake)
            continue
        load_view = functools.partial(_measure, experiment or bare, part, intake)
        intake.add_view(view, part, member.class_name, load_view)
        if matrix := intake.matrices.get(view):
            own = sample_map[sample_map["assay"] == view]
            patients = dict(zip(own["colname"], own["primary"], strict=True))
            matrix.rows = text_index([patients.get(name, name) for name in matrix.rows])
    if not is_ambiguous and (owners["colname"] != owners["primary"]).any():
        patients_of_samples = owners.set_index("colname").set_axis(["patient"], axis=1)
        _add_table(patients_of_samples, f"{source} [sampleMap]", intake)
    _add_table(value.slot("colData").frame(), f"{source} [colData]", intake)


def _add_table(frame: pd.DataFrame, source: str, intake: Intake) -> None:
    if frame.shape[1]:
        sheet = FrameSheet(source, frame.rename_axis("row name"), intake.options)
        table = read_table(sheet, intake.ledger)
        intake.add_table(ClinicalTable(source, table.frame, id_column="row name"))
