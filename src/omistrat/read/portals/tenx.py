"""Cell Ranger's sparse matrix, with its lists of barcodes and features."""

import functools
import itertools
import re
import zlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.errors import InputError, import_extra
from omistrat.limits import check_memory
from omistrat.read.arrays import check_shape
from omistrat.read.header import NoTableError
from omistrat.read.intake import ClinicalTable, Intake, Matrix, text_index
from omistrat.read.portals.files import DataFile, source_of
from omistrat.read.streams import damaged, open_text

_BYTES_AN_ENTRY = 32
_EXPRESSION = "Gene Expression"
_SPARSE_PARTS = ("data", "indices", "indptr")
_USUAL_NAME = re.compile(
    r"(?:sample_)?(?:filtered|raw)_(?:feature|gene)_bc_matri(?:x|ces)(?:_h5)?"
    r"|(?:matrix)?\.mtx$|\.h5$|^outs$"
)


def matrix_in(folder: Path) -> list[Path]:
    """The matrix in a folder that Cell Ranger wrote, if it is one."""
    return [path for name in ("matrix.mtx", "matrix.mtx.gz") if (path := folder / name).is_file()][
        :1
    ]


def lists_of(file: DataFile) -> list[Path]:
    """The barcodes and the features beside a matrix. GEO gives all three names one prefix."""
    if file.suffix != ".mtx":
        return []
    prefix = re.sub(r"(?:matrix)?\.mtx$", "", file.name)
    found = (_beside(file.path, prefix, *names) for names in (["barcodes"], ["features", "genes"]))
    return [path for path in found if path]


def _beside(path: Path, prefix: str, *names: str) -> Path | None:
    for start in (prefix, f"{prefix}_", f"{prefix}.", ""):
        for file in (f"{start}{name}.tsv{ending}" for name in names for ending in (".gz", "")):
            if (path.parent / file).is_file():
                return path.parent / file
    return None


def read_files(files: list[DataFile], intake: Intake) -> None:
    """Read matrices as views. Those of the same features are samples, and make one view."""
    by_features = defaultdict[tuple[str, ...], list[tuple[DataFile, Matrix]]](list)
    for file in files:
        if intake.skips(file.path.name, _own_name(file) or "rna"):
            continue
        try:
            matrix = _read(file, intake) if file.suffix == ".mtx" else _read_h5(file.path, intake)
        except NoTableError as error:
            if not file.in_folder:
                raise
            intake.skip(file.path.name, str(error), warn=True)
            continue
        by_features[tuple(matrix.columns)].append((file, matrix))
        intake.sources += [file.path, *lists_of(file)]
    for members in by_features.values():
        view = (_own_name(members[0][0]) if len(members) == 1 else "") or "rna"
        source = source_of([file for file, _ in members], "10x")
        load = functools.partial(_stacked, members, source, intake)
        intake.add_view(view, source, "10x matrix", load)


def _own_name(file: DataFile) -> str:
    """What a file's name has beyond Cell Ranger's words."""
    return _USUAL_NAME.sub("", file.name).strip("_.-")


def _stacked(members: list[tuple[DataFile, Matrix]], source: str, intake: Intake) -> Matrix:
    """Barcodes repeat between samples by chance, so each is prefixed with its sample's name."""
    first = members[0][1]
    if len(members) == 1:
        return first
    samples, cells = [], []
    for file, matrix in members:
        folders = (p.name for p in file.path.absolute().parents if not _USUAL_NAME.match(p.name))
        name = _own_name(file) or next(folders)
        samples += [name] * len(matrix.rows)
        cells += [f"{name}_{barcode}" for barcode in matrix.rows]
    frame = pd.DataFrame({"": cells, "library": samples}, dtype=object)
    intake.add_table(ClinicalTable(source, frame, id_column=""))
    values = scipy.sparse.vstack([matrix.values for _, matrix in members], format="csr")
    return Matrix(values, text_index(cells), first.columns, annotation=first.annotation)


def _read(file: DataFile, intake: Intake) -> Matrix:
    from scipy.io import mminfo, mmread

    if len(lists := lists_of(file)) < 2:
        raise InputError(
            f"{file.name} needs barcodes.tsv and features.tsv beside it, to name its values."
        )
    path, (barcodes, features) = file.path, lists
    read = functools.partial(mmread, spmatrix=False)
    height, width, entries = _checked(path, mminfo)[:3]
    _check_size(path, height, width, entries)
    cells, genes = _lines(barcodes, width, path, intake), _lines(features, height, path, intake)
    values = scipy.sparse.csr_array(_checked(path, read).T, dtype=np.float32)
    ids, symbols = ([row[min(at, len(row) - 1)] for row in genes] for at in (0, 1))
    types = [row[2] if len(row) > 2 else _EXPRESSION for row in genes]
    return _one_type(path, values, [row[0] for row in cells], ids, symbols, types, intake)


def _read_h5(path: Path, intake: Intake) -> Matrix:
    """A matrix in HDF5, as Cell Ranger 2 or any later version writes it."""
    h5py = import_extra("h5py", extra="anndata", needed_for=f"Reading {path.name}")
    try:
        with h5py.File(path) as file:
            groups = [g for g in file.values() if isinstance(g, h5py.Group) and "indptr" in g]
            if len(groups) != 1 or "barcodes" not in groups[0]:
                raise NoTableError(
                    f"{path.name} is not one Cell Ranger matrix, the only kind of .h5 that is "
                    "read. Save it as TSV, Parquet or h5ad."
                )
            return _read_group(path, groups[0], intake)
    except InputError:
        raise
    except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
        raise damaged(path, error) from error


def _read_group(path: Path, group: Any, intake: Intake) -> Matrix:
    height, width = map(int, group["shape"])
    _check_size(path, height, width, max(group[part].size for part in _SPARSE_PARTS))
    # Stored by column of genes × cells, which is by row of cells × genes.
    arrays = tuple(group[part][:] for part in _SPARSE_PARTS)
    values = scipy.sparse.csr_array(arrays, shape=(width, height), dtype=np.float32)
    values.check_format()

    def names(key: str, count: int) -> list[str]:
        if group[key].shape != (count,):
            raise ValueError(f"{key} does not list {count:,} names")
        return list(group[key].asstr("utf-8")[:])

    if "features" in group:
        ids, symbols, types = (
            names(f"features/{k}", height) for k in ("id", "name", "feature_type")
        )
    else:
        ids, symbols = names("genes", height), names("gene_names", height)
        types = [_EXPRESSION] * height
    return _one_type(path, values, names("barcodes", width), ids, symbols, types, intake)


def _check_size(path: Path, features: int, cells: int, entries: int) -> None:
    check_shape(path.name, features, cells, dense=False)
    check_memory(_BYTES_AN_ENTRY * entries, path.name, "Use Cell Ranger's filtered matrix.")


def _one_type(
    path: Path,
    values: Any,
    cells: list[str],
    ids: list[str],
    symbols: list[str],
    types: list[str],
    intake: Intake,
) -> Matrix:
    """The features of one type: gene expression, unless another measure is asked for."""
    matrix = Matrix(values, text_index(cells), text_index(ids))
    matrix.annotation["symbol"] = np.array(symbols, dtype=object)
    default = _EXPRESSION if _EXPRESSION in types else None
    chosen = intake.measure(path.name, dict.fromkeys(types), default)
    matrix.keep_columns(np.flatnonzero(np.array(types) == chosen))
    return matrix


def _checked(path: Path, read: Callable[[Path], Any]) -> Any:
    try:
        return read(path)
    except (EOFError, OSError, ValueError, zlib.error) as error:
        raise damaged(path, error) from error


def _lines(path: Path, expected: int, matrix: Path, intake: Intake) -> list[list[str]]:
    with open_text(path, intake.options.encoding) as stream:
        lines = itertools.islice(stream, 2 * expected + 1)
        rows = [line.rstrip("\n").split("\t") for line in lines if line.strip()]
    if len(rows) != expected:
        raise InputError(
            f"{path.name} does not list the {expected:,} names that {matrix.name} needs. "
            "Take all three files from the same run."
        )
    return rows
