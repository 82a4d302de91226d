"""Gram algebra: distances, eigenvectors and principal components."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
from numpy.typing import NDArray

Array = NDArray[Any]

# Past this many rows and columns, forming a Gram matrix costs more than iterating on the data.
_EXACT_PCA_SIZE = 2500
_RESTARTS = 300
_FILTER_ROUNDS = 15


def gram_distances(gram: Array) -> Array:
    """Squared Euclidean distances from a Gram matrix."""
    lengths = np.diag(gram)
    distances = np.add.outer(lengths, lengths)
    distances -= gram
    distances -= gram
    return np.asarray(np.maximum(distances, 0, out=distances))


def squared_distances(rows: Array, others: Array) -> Array:
    """Squared Euclidean distance from each of `rows` to each of `others`."""
    distances = rows @ others.T
    distances *= -2
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.asarray(np.maximum(distances, 0, out=distances))


def unit_rows(matrix: Array) -> Array:
    """Scale the last axis to length 1. Rows of zeros stay zero."""
    lengths = np.linalg.norm(matrix, axis=-1, keepdims=True)
    return matrix / np.where(lengths > 0, lengths, 1)


def median_length(points: Array) -> float:
    """The median length of the rows."""
    return float(np.median(np.linalg.norm(points, axis=1)))


def shortened(points: Array, radius: float) -> Array:
    """Each row cut to a length of at most `radius`; 0 leaves them alone."""
    if not radius:
        return points
    lengths: Array = np.linalg.norm(points, axis=1, keepdims=True)
    return points / np.maximum(lengths / radius, 1)


def one_hot(labels: Array, n_classes: int | None = None) -> Array:
    """Indicators of integer labels, along a new last axis. A negative label gives zeros."""
    classes = np.arange(labels.max() + 1 if n_classes is None else n_classes)
    return np.asarray((labels[..., None] == classes).astype(float))


def is_binary(values: Array) -> bool:
    """Whether every value is 0, 1 or missing."""
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def fix_signs(vectors: Array) -> Array:
    """Flip each column so that its largest entry is positive."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return vectors * np.where(largest < 0, -1, 1)


def outer_operator(factor: Array) -> scipy.sparse.linalg.LinearOperator:
    """ΦΦ' for the `factor` Φ, as something to multiply by, without forming it."""
    operator = scipy.sparse.linalg.aslinearoperator
    return operator(factor) @ operator(factor.T)


def top_eigenpairs(symmetric: Any, count: int, near: Array | None = None) -> tuple[Array, Array]:
    """The largest eigenvalues of a matrix or an operator, descending, and their vectors.

    Lanczos' method, used for a few of many, can miss copies of a repeated eigenvalue. Graphs in
    several pieces have those, and `integrate.neighbours.Spectrum` solves each piece apart.
    Given the vectors of a `near` matrix, it starts from them and stops at a residual of 1e-7.
    """
    size = symmetric.shape[0]
    count = min(count, size)
    few = size > 200 and count < size // (12 if size > 450 else 20)
    values, vectors = (
        _lanczos(symmetric, count, near) if few else _dense_eigenpairs(symmetric, count)
    )
    return values[::-1][:count], fix_signs(vectors[:, ::-1][:, :count])


def _dense_eigenpairs(symmetric: Any, count: int) -> tuple[Array, Array]:
    size = symmetric.shape[0]
    dense = symmetric if isinstance(symmetric, np.ndarray) else symmetric @ np.eye(size)
    if count >= size // 5:
        return np.linalg.eigh(dense)
    last = (size - count, size - 1)
    values, vectors = scipy.linalg.eigh(dense, subset_by_index=last, check_finite=False)
    return values, vectors


def _lanczos(symmetric: Any, count: int, near: Array | None) -> tuple[Array, Array]:
    size = symmetric.shape[0]
    start = np.random.default_rng(0).standard_normal(size).astype(symmetric.dtype)
    tolerance = 0.0
    if near is not None:
        start, tolerance = near.sum(axis=1) + 1e-3 * unit_rows(start), 1e-7
    try:
        values, vectors = scipy.sparse.linalg.eigsh(
            _by_one_half(symmetric), count, which="LA", v0=start, maxiter=_RESTARTS, tol=tolerance
        )
    except scipy.sparse.linalg.ArpackNoConvergence:
        # The leading eigenvalues crowd together, as in a graph that is barely connected.
        if scipy.sparse.issparse(symmetric) and size > _EXACT_PCA_SIZE:
            return _filtered_subspace(symmetric, 2 * count + 10)
        return _dense_eigenpairs(symmetric, count)
    return values, vectors


def _by_one_half(symmetric: Any) -> Any:
    """A dense matrix as an operator that reads one triangle, since memory sets Lanczos' pace."""
    if not isinstance(symmetric, np.ndarray):
        return symmetric
    by_column = np.asfortranarray(symmetric.T if symmetric.flags.c_contiguous else symmetric)
    multiply = partial(scipy.linalg.get_blas_funcs("symv", [by_column]), 1, by_column)
    return scipy.sparse.linalg.LinearOperator(symmetric.shape, multiply, dtype=symmetric.dtype)


def _filtered_subspace(symmetric: Any, width: int) -> tuple[Array, Array]:
    """Subspace iteration with a Chebyshev filter (Zhou et al., J. Comput. Phys. 219, 172, 2006).

    Eigenvalues too close to tell apart give some basis of their common space.
    """
    floor = -abs(symmetric).sum(axis=1).max()
    vectors = np.random.default_rng(0).standard_normal((symmetric.shape[0], width))
    degree = 0
    for _ in range(_FILTER_ROUNDS):
        basis = np.linalg.qr(vectors)[0]
        values, rotation = np.linalg.eigh(basis.T @ (symmetric @ basis))
        vectors = found = basis @ rotation
        middle, half = (values[0] + floor) / 2, (values[0] - floor) / 2
        # A higher degree would grow the leading vectors until the others are lost in rounding.
        growth = np.arccosh(max((values[-1] - middle) / half, 1 + 1e-9))
        degree = min(int(10 / growth) + 1, degree + 5)
        earlier, vectors = vectors, (symmetric @ vectors - middle * vectors) / half
        for _ in range(degree):
            earlier, vectors = (
                vectors,
                2 * (symmetric @ vectors - middle * vectors) / half - earlier,
            )
    return values, found


@dataclass(frozen=True)
class Components:
    """Principal components of centred data: ``scores = data @ loadings``."""

    scores: Array
    loadings: Array
    variance_ratio: Array

    def leading(self, count: int) -> "Components":
        """The first `count` components."""
        return Components(
            self.scores[:, :count], self.loadings[:, :count], self.variance_ratio[:count]
        )

    def explaining(self, fraction: float) -> "Components":
        """The fewest components that hold this fraction of the variance."""
        return self.leading(int(np.searchsorted(np.cumsum(self.variance_ratio), fraction)) + 1)


def principal_components(centred: Array, count: int | None = None) -> Components:
    """Up to `count` components with non-zero variance, from the smaller of XX' and X'X."""
    n_rows, n_columns = centred.shape
    rank = min(n_rows, n_columns)
    count = rank if count is None else min(count, rank)
    if rank > _EXACT_PCA_SIZE and count < rank // 10:
        from sklearn.utils.extmath import randomized_svd

        _, singular, axes = randomized_svd(centred, count, n_iter=5, random_state=0)
        values, loadings = singular**2, fix_signs(axes.T)
    elif n_columns <= n_rows:
        values, loadings = positive_eigenpairs(centred.T @ centred, count)
    else:
        values, vectors = positive_eigenpairs(centred @ centred.T, count)
        loadings = centred.T @ (vectors / np.sqrt(values))
        return Components(vectors * np.sqrt(values), loadings, values / _total(centred))
    # In the data's own precision, which spares a double-precision copy of it.
    scores = centred @ loadings.astype(centred.dtype, copy=False)
    return Components(scores.astype(float, copy=False), loadings, values / _total(centred))


def positive_eigenpairs(gram: Any, count: int, near: Array | None = None) -> tuple[Array, Array]:
    """Those of `top_eigenpairs` whose eigenvalue is more than rounding."""
    values, vectors = top_eigenpairs(gram, count, near)
    kept = values > values[0] * len(vectors) * np.finfo(values.dtype).eps
    return values[kept], vectors[:, kept]


def _total(centred: Array) -> float:
    return float(np.einsum("ij,ij->", centred, centred))
