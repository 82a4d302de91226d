"""Kernels that are held whole. Each gives any patients' similarities to the training patients."""

from dataclasses import dataclass

import numpy as np

from omistrat.cohort import Kind
from omistrat.errors import InputError, examples
from omistrat.linalg import Array, squared_distances
from omistrat.prepare.views import View, Views


@dataclass(frozen=True)
class Linear:
    """x·y."""

    training: View

    def __call__(self, view: View) -> tuple[Array, Array]:
        """Similarities to the training patients, and each patient's to itself."""
        if view is self.training:
            return view.gram.astype(float), np.diag(view.gram).astype(float)
        values = view.values
        return values @ self.training.values.T, np.einsum("ij,ij->i", values, values)


class Gaussian:
    """exp(−γ d²). By default γ is 1 over the median d² between different patients."""

    def __init__(self, training: View, gamma: float | None) -> None:
        self.training = training
        if gamma is None:
            squared = training.squared_distances()
            apart = squared[np.tril(squared > 1e-12 * squared.max(), -1)]
            gamma = 1 / float(np.median(apart)) if len(apart) else 1.0
        self.gamma = gamma

    def __call__(self, view: View) -> tuple[Array, Array]:
        """Similarities to the training patients, and each patient's to itself."""
        if view is self.training:
            squared = view.squared_distances().astype(float, copy=False)
        else:
            squared = squared_distances(view.values, self.training.values)
        squared *= -self.gamma
        return np.exp(squared, out=squared), np.ones(len(squared))


class Jaccard:
    """|a ∩ b| / |a ∪ b| of 0/1 values as measured. Two empty rows give 0, and the diagonal is 1."""

    def __init__(self, training: View) -> None:
        if training.kind != Kind.BINARY:
            raise InputError(
                f"The Jaccard kernel needs 0/1 values, and {training.name} holds "
                f"{training.kind.description}. Name the views that it is for, as in "
                "`param={'kernel': 'mutation=jaccard'}`; the others are then linear."
            )
        self.training = training

    def __call__(self, view: View) -> tuple[Array, Array]:
        """Similarities to the training patients, and each patient's to itself."""
        rows, others = ((each.raw > 0).astype(np.float32) for each in (view, self.training))
        shared = (rows @ others.T).astype(float)
        shared /= np.maximum(np.add.outer(rows.sum(axis=1), others.sum(axis=1)) - shared, 1)
        if view is self.training:
            np.fill_diagonal(shared, 1)
        return shared, np.ones(len(shared))


class Precomputed:
    """A view that is itself a kernel: its features are named after the patients."""

    def __init__(self, training: View, views: Views) -> None:
        patients = views.patients[training.rows]
        self.name, self.columns = training.name, training.features.get_indexer(patients)
        if (self.columns < 0).any():
            raise InputError(
                f"{self.name}: a precomputed kernel has a column for each patient, named by id, "
                f"and there is none for {examples(patients[self.columns < 0])}. "
                "If the file has them, keep them all with `select='none'`."
            )
        gram = self._similarities(training)
        slack = 0.01 * np.abs(np.diag(gram)).mean()
        if not np.allclose(gram, gram.T, rtol=0, atol=slack):
            raise InputError(f"{self.name}: a kernel is symmetric, and this matrix is not.")
        try:
            np.linalg.cholesky(gram + slack * np.eye(len(gram)))
        except np.linalg.LinAlgError:
            raise InputError(
                f"{self.name} is not positive semidefinite, so it is no kernel. "
                "If it holds distances d, give exp(-d²/median d²) instead."
            ) from None
        self.training, self.diagonal = training, np.diag(gram).copy()

    def __call__(self, view: View) -> tuple[Array, Array]:
        """Similarities to the training patients. A new patient's own is taken as the typical."""
        similarities = self._similarities(view)
        if view is self.training:
            return (similarities + similarities.T) / 2, self.diagonal
        return similarities, np.full(len(similarities), self.diagonal.mean())

    def _similarities(self, view: View) -> Array:
        similarities = view.raw[:, self.columns].astype(float)
        if np.isnan(similarities).any():
            raise InputError(
                f"{self.name}: a precomputed kernel needs every patient's similarity to every "
                "training patient, and some are missing."
            )
        return similarities
