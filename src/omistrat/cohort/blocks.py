"""A view's values a block of features at a time, so that no step copies a large matrix whole."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.linalg import Array

Labels: TypeAlias = "pd.Index | range | list[str]"

_BLOCK_VALUES = 500_000


def is_sparse(frame: pd.DataFrame) -> bool:
    """Whether a view is held sparsely, as single-cell counts are."""
    return frame.shape[1] > 0 and isinstance(frame.iloc[:, 0].dtype, pd.SparseDtype)


def sparse_frame(matrix: scipy.sparse.spmatrix, index: Labels, columns: Labels) -> pd.DataFrame:
    """A view around a SciPy sparse matrix whose absent entries are zeros."""
    by_column = scipy.sparse.csc_matrix(matrix, dtype=np.result_type(matrix.dtype, np.float32))
    by_column.sum_duplicates()
    runs = (slice(*ends) for ends in pairwise(by_column.indptr))
    entries = ((by_column.data[run], by_column.indices[run]) for run in runs)
    return _from_entries(entries, pd.Index(index), pd.Index(columns))


def _from_entries(
    entries: Iterable[tuple[Array, Array]], index: pd.Index, columns: pd.Index
) -> pd.DataFrame:
    """From each column's values and rows. pandas 3 would read a whole matrix's zeros as gaps."""
    sparse_array: Any = pd.arrays.SparseArray  # pandas' stubs lack its methods.
    arrays = (
        sparse_array.from_spmatrix(
            scipy.sparse.csc_matrix((values, rows, [0, len(rows)]), shape=(len(index), 1))
        )
        for values, rows in entries
    )
    frame = pd.DataFrame(dict(enumerate(arrays)), index=index, copy=False)
    frame.columns = columns
    return frame


def sparse_matrix(frame: pd.DataFrame) -> scipy.sparse.csc_matrix:
    """The SciPy matrix of a sparse view."""
    accessor: Any = frame.sparse  # pandas' stubs lack its methods.
    return accessor.to_coo().tocsc()


def sparse_rows(frame: pd.DataFrame, patients: pd.Index) -> pd.DataFrame:
    """``frame.loc[patients]`` of a sparse view, which pandas does by a search for every cell."""
    if any(dtype.fill_value != 0 for dtype in set(frame.dtypes)):
        return frame.loc[patients]
    new_row = patients.get_indexer(frame.index).astype(np.int32)

    def entries(column: pd.Series) -> tuple[Array, Array]:
        rows = new_row[column.array.sp_index.to_int_index().indices]
        order = np.argsort(rows)[np.count_nonzero(rows < 0) :]
        return column.array.sp_values[order], rows[order]

    return _from_entries((entries(column) for _, column in frame.items()), patients, frame.columns)


def dense_values(
    frame: pd.DataFrame, columns: Array | slice = slice(None), precision: type = float
) -> Array:
    """A copy of some columns, in one memory layout so that sums always round alike."""
    if is_sparse(frame):
        return np.asfortranarray(frame.iloc[:, columns].to_numpy(dtype=precision))
    # Columns that are picked by position are a copy already.
    return frame.to_numpy()[:, columns].astype(precision, "F", copy=isinstance(columns, slice))


def feature_blocks(frame: pd.DataFrame) -> Iterator[tuple[slice, Array]]:
    """Yield each block's columns and its `dense_values`."""
    width = max(1, _BLOCK_VALUES // max(1, len(frame)))
    for start in range(0, frame.shape[1], width):
        columns = slice(start, start + width)
        yield columns, dense_values(frame, columns)
