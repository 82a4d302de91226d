"""Many kernels over the same patients, and the algebra that their combination needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.linalg.blas import daxpy
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from omistrat.errors import InputError
from omistrat.findings import Findings
from omistrat.integrate.base import Embedding, Kernel
from omistrat.limits import check_dense
from omistrat.linalg import Array, outer_operator
from omistrat.prepare.views import Views

_BLOCK_COLUMNS = 500


@dataclass(frozen=True)
class Bank:
    """Whole kernels, followed by thin ones: G = ΦΦ', with all the factors Φ side by side.

    Attributes
    ----------
    names
        The ``view`` and the ``kernel`` of each.
    widths
        The number of columns of each factor.
    coverage
        The share of the patients who have each kernel's view. The others' rows are estimates.
    place
        New patients' rows of `whole` and of `factors`.
    """

    names: pd.DataFrame
    whole: list[Array]
    factors: Array
    widths: Array
    coverage: Array
    place: Callable[[Views], tuple[list[Array], Array]]
    findings: Findings

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def traces(self) -> Array:
        """tr G of each kernel."""
        thin = self._by_kernel(np.einsum("ij,ij->j", self.factors, self.factors))
        return np.append([np.trace(gram) for gram in self.whole], thin)

    @cached_property
    def equal_weights(self) -> Array:
        """Weights that sum to 1, with none for a constant kernel, which tells no patients apart."""
        n_patients = len(self.factors)
        spread = self.traces - self.along(np.full((n_patients, 1), n_patients**-0.5))
        varying = spread > 1e-9 * self.traces
        if not varying.any():
            raise InputError(
                "Every kernel is constant, so none tells patients apart. "
                "Check the views, or choose another kernel or a larger gamma."
            )
        return np.asarray(varying / varying.sum())

    def mean(self) -> Embedding | Kernel:
        """The mean of the kernels, in which each counts by its coverage."""
        weights = (self.equal_weights > 0) * self.coverage
        return self.combine(weights / weights.sum(), self.findings)

    def apply(self, vectors: Array) -> Array:
        """Each kernel times its own column of `vectors`."""
        whole, factors = self.whole, self.factors
        own = np.repeat(vectors[:, len(whole) :], self.widths, axis=1)
        thin = self._by_kernel(factors * np.einsum("ij,ij->j", factors, own))
        return np.column_stack([*(gram @ vectors[:, v] for v, gram in enumerate(whole)), thin])

    def along(self, vectors: Array) -> Array:
        """tr H'GH of each kernel, for H the `vectors`."""
        whole = [np.vdot(gram @ vectors, vectors) for gram in self.whole]
        return np.append(whole, self._by_kernel(np.square(vectors.T @ self.factors).sum(axis=0)))

    @cached_property
    def products(self) -> Array:
        """⟨G_a, G_b⟩ of every pair, which for factors is ‖Φ_a'Φ_b‖²."""
        first_thin, products = len(self.whole), np.zeros((len(self), len(self)))
        for a, gram in enumerate(self.whole):
            products[a, a:first_thin] = [np.vdot(gram, other) for other in self.whole[a:]]
            by_column = np.einsum("ij,ij->j", gram @ self.factors, self.factors)
            products[a, first_thin:] = self._by_kernel(by_column)
        owners = first_thin + np.repeat(np.arange(len(self.widths)), self.widths)
        for start in range(0, len(owners), _BLOCK_COLUMNS):
            block = slice(start, start + _BLOCK_COLUMNS)
            first = owners[start] - first_thin
            onwards = self._starts[first:]
            squares = np.square(self.factors[:, block].T @ self.factors[:, onwards[0] :])
            sums = np.add.reduceat(squares, onwards - onwards[0], axis=1)
            np.add.at(products[:, first_thin + first :], owners[block], sums)
        return np.triu(products) + np.triu(products, 1).T

    def gram(self, index: int) -> Array:
        """One kernel as a matrix, not to be written to."""
        if index < len(self.whole):
            return self.whole[index]
        factor = self._factor(index)
        return factor @ factor.T

    def operator(self, index: int) -> LinearOperator:
        """One kernel as something to multiply by, which leaves a thin one thin."""
        if index < len(self.whole):
            return aslinearoperator(self.whole[index])
        return outer_operator(self._factor(index))

    def combine(self, weights: Array, findings: Findings) -> Embedding | Kernel:
        """Σ weight × G. A sum of thin kernels that is itself thin stays a factor."""
        factor = self._weighted(weights, self.factors)
        n_patients = len(factor)
        if not weights[: len(self.whole)].any() and factor.shape[1] < n_patients:
            return Embedding(factor, partial(self._place_factor, weights), findings)
        check_dense(n_patients, "A sum of kernels", len(self.whole) + 2)
        gram = self._sum(weights, self.whole, factor, factor)
        return Kernel(gram, partial(self._place_sum, weights), findings)

    def _factor(self, index: int) -> Array:
        thin = index - len(self.whole)
        return self.factors[:, self._starts[thin] :][:, : self.widths[thin]]

    def _place_factor(self, weights: Array, views: Views) -> Array:
        return self._weighted(weights, views.placed_by(self.place)[1])

    def _place_sum(self, weights: Array, views: Views) -> Array:
        whole, factors = views.placed_by(self.place)
        new, training = (self._weighted(weights, each) for each in (factors, self.factors))
        return self._sum(weights, whole, new, training)

    def _weighted(self, weights: Array, factors: Array) -> Array:
        roots = np.repeat(np.sqrt(weights[len(self.whole) :]), self.widths)
        return np.asarray(factors[:, roots > 0] * roots[roots > 0])

    @staticmethod
    def _sum(weights: Array, whole: list[Array], rows: Array, columns: Array) -> Array:
        total = np.ascontiguousarray(rows @ columns.T, dtype=float)
        for weight, gram in zip(weights, whole, strict=False):
            daxpy(gram.ravel(), total.ravel(), a=weight)
        return total

    @cached_property
    def _starts(self) -> Array:
        return np.asarray(np.cumsum(self.widths) - self.widths)

    def _by_kernel(self, by_column: Array) -> Array:
        return np.add.reduceat(by_column, self._starts, axis=-1)
