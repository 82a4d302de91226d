"""Growing and rearranging a large matrix without ever holding it twice."""

from typing import Any

import numpy as np
import scipy.sparse

from omistrat import limits
from omistrat.errors import InputError
from omistrat.linalg import Array
from omistrat.machine import usable_memory

# Past this many values (1.2 GB of doubles), a matrix is held in single precision.
MOST_DOUBLES = 150_000_000
_STRIP_VALUES = 2**17
_NARROWEST_STRIP = 16


def precision_for(n_values: float) -> type[np.floating]:
    """The float type in which a matrix of this size is held, whatever its file format."""
    return np.float32 if n_values > MOST_DOUBLES else np.float64


def check_shape(source: str, rows: float, columns: float, *, dense: bool = True) -> None:
    """Refuse a matrix past the stated limits, or too large for this machine."""
    if max(rows, columns) > limits.MAX_FEATURES:
        raise InputError(
            f"{source} has over {limits.MAX_FEATURES:,} {'rows' if rows > columns else 'columns'}, "
            "the most that a view takes. Filter or summarise its features first."
        )
    if dense:
        size = np.dtype(precision_for(rows * columns)).itemsize
        would_fit = usable_memory() // (4 * columns) if rows * columns > 2**25 else 0
        cure = (
            f"About {would_fit:,.0f} rows of {columns:,.0f} would fit; filter its features first."
        )
        limits.check_memory(rows * columns * size, source, cure)


class GrowingMatrix:
    """Rows that are appended in blocks, for files that do not tell their length."""

    def __init__(self, width: int) -> None:
        self.width, self.height = width, 0
        # A bytearray grows by remapping its pages, where concatenating arrays would copy them.
        self._bytes = bytearray()
        self._precision = precision_for(0)

    def append(self, block: np.ndarray) -> None:
        """Add rows."""
        self.height += len(block)
        precision = precision_for(self.height * self.width)
        if precision is not self._precision:
            self._bytes = bytearray(np.frombuffer(self._bytes).astype(precision).data)
            self._precision = precision
        self._bytes += np.ascontiguousarray(block, precision).ravel().data

    def finish(self) -> np.ndarray:
        """The matrix, which shares this object's memory."""
        return np.frombuffer(self._bytes, self._precision).reshape(self.height, self.width)


def take(values: Any, positions: np.ndarray, axis: int) -> Any:
    """The rows or columns at distinct `positions`. A dense `values` is overwritten."""
    if np.array_equal(positions, np.arange(values.shape[axis])):
        return values
    if scipy.sparse.issparse(values):
        return values[positions] if axis == 0 else values[:, positions]
    lines = values.T if axis == 0 else values
    step = max(_NARROWEST_STRIP, _STRIP_VALUES // lines.shape[1])
    for start in range(0, len(lines), step):
        strip = lines[start : start + step]
        taken = (
            strip.take(positions, 1) if strip.strides[0] > strip.strides[1] else strip[:, positions]
        )
        strip[:, : len(positions)] = taken
    kept = lines[:, : len(positions)]
    return kept.T if axis == 0 else kept


def whole_as_integers(column: Array) -> Array:
    """A column as integers if all of it is, so that batch 1 is not shown as 1.0."""
    is_whole = (np.abs(column) < 2**53).all() and (column == np.rint(column)).all()
    return column.astype(int) if is_whole else column


def dense_rows(values: Any, positions: Any) -> np.ndarray:
    """A dense copy of some rows."""
    rows = values[positions]
    return np.asarray(rows.toarray() if scipy.sparse.issparse(rows) else rows)


def combine_rows(values: Any, groups: list[np.ndarray], how: str) -> Any:
    """Put the mean or sum of each group of rows in the first of them, skipping missing values."""
    if scipy.sparse.issparse(values):
        weights = scipy.sparse.eye_array(values.shape[0], format="lil")
        for group in groups:
            weights[[group[0]], group] = 1 / len(group) if how == "mean" else 1
        return weights.tocsr() @ values
    for group in groups:
        # Sorted, so that the order of the rows in the file leaves no trace in the rounding.
        rows = np.sort(values[group].astype(float), axis=0)
        measured = (~np.isnan(rows)).sum(axis=0)
        total = np.where(measured > 0, np.nansum(rows, axis=0), np.nan)
        values[group[0]] = total / np.maximum(measured, 1) if how == "mean" else total
    return values
