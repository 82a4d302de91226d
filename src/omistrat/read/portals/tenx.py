"""Cell Ranger's sparse matrix, with its lists of barcodes and features."""

import functools
import itertools
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from omistrat.errors import InputError, import_extra
from omistrat.limits import check_memory
from omistrat.read.arrays import check_shape
from omistrat.read.header import NoTableError
from omistrat.read.intake import Intake, Matrix
from omistrat.read.streams import damaged, open_text

_BYTES_AN_ENTRY = 32
_EXPRESSION = "Gene Expression"
_SPARSE_PARTS = ("data", "indices", "indptr")
_H5_NAME = re.compile(r"(?:sample_)?(?:filtered|raw)_(?:feature|gene)_bc_matri(?:x|ces)(?:_h5)?")


def is_matrix_folder(folder: Path) -> bool:
    """Whether a folder is a matrix as Cell Ranger writes it."""
    return any((folder / name).is_file() for name in ("matrix.mtx", "matrix.mtx.gz"))


def read_matrix_file(path: Path, intake: Intake) -> None:
    """Read a matrix, and the lists beside it. GEO puts the same prefix before all three names."""
    prefix = re.sub(r"(?:matrix)?\.mtx(?:\.gz)?$", "", path.name)
    barcodes, features = (_beside(path, prefix, *n) for n in (["barcodes"], ["features", "genes"]))
    intake.sources += [path, barcodes, features]
    name = prefix.strip("_.-") or "rna"
    intake.add_view(name, path.name, "10x matrix", lambda: _read(path, barcodes, features, intake))


def _beside(path: Path, prefix: str, *names: str) -> Path:
    for start in (prefix, f"{prefix}_", f"{prefix}.", ""):
        for file in (f"{start}{name}.tsv{ending}" for name in names for ending in (".gz", "")):
            if (path.parent / file).is_file():
                return path.parent / file
    raise InputError(f"{path.name} needs {prefix}{names[0]}.tsv beside it, to name its values.")


def _read(path: Path, barcodes: Path, features: Path, intake: Intake) -> Matrix:
    from scipy.io import mminfo, mmread

    read = functools.partial(mmread, spmatrix=False)
    height, width, entries = _checked(path, mminfo)[:3]
    _check_size(path, height, width, entries)
    cells, genes = _lines(barcodes, width, path, intake), _lines(features, height, path, intake)
    values = scipy.sparse.csr_array(_checked(path, read).T, dtype=np.float32)
    ids, symbols = ([row[min(at, len(row) - 1)] for row in genes] for at in (0, 1))
    types = [row[2] if len(row) > 2 else _EXPRESSION for row in genes]
    return _one_type(path, values, [row[0] for row in cells], ids, symbols, types, intake)


def read_h5(path: Path, intake: Intake) -> None:
    """Read a matrix in HDF5, as Cell Ranger 2 or any later version writes it."""
    h5py = import_extra("h5py", extra="anndata", needed_for=f"Reading {path.name}")
    try:
        with h5py.File(path) as file:
            groups = [g for g in file.values() if isinstance(g, h5py.Group) and "indptr" in g]
            if len(groups) != 1 or "barcodes" not in groups[0]:
                raise NoTableError(
                    f"{path.name} is not one Cell Ranger matrix, the only kind of .h5 that is "
                    "read. Save it as TSV, Parquet or h5ad."
                )
            name = _H5_NAME.sub("", path.stem).strip("_.-") or "rna"
            intake.add_view(
                name, path.name, "10x matrix", lambda: _read_h5(path, groups[0], intake)
            )
    except InputError:
        raise
    except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
        raise damaged(path, error) from error
    intake.sources.append(path)


def _read_h5(path: Path, group: Any, intake: Intake) -> Matrix:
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
    matrix = Matrix(values, cells, ids, annotation={"symbol": np.array(symbols, dtype=object)})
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
