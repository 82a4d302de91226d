"""What the factor models share: their number of factors, checks, starts and result."""

from collections.abc import Callable, Sequence
from numbers import Real

import numpy as np

from omistrat.errors import InputError, check_at_least
from omistrat.integrate.base import Embedding, Integrator, Representation
from omistrat.linalg import Array, Components, principal_components
from omistrat.parallel import run_tasks
from omistrat.prepare.views import View, Views

_COMPONENTS_AT_ONCE = 10


class FactorsByK(Integrator):
    """A model whose number of factors follows k, unless `n_factors` fixes it."""

    n_factors: int | None
    spare_factors = 0

    def represent_each(
        self, views: Views, ks: Sequence[int], seed: int
    ) -> dict[int, Representation]:
        if self.n_factors is not None:
            check_factors(self.n_factors, views)
        check_at_least(0, spare_factors=self.spare_factors)
        counts = {k: self.n_factors or self.factors_for(k) for k in ks}
        distinct = sorted(set(counts.values()))
        fitted = run_tasks(self.fitter(views, seed), distinct, "Fitting factors")
        return {k: fitted[distinct.index(count)] for k, count in counts.items()}

    def factors_for(self, k: int) -> int:
        """The number of factors that k subtypes need."""
        return k + self.spare_factors

    def fitter(self, views: Views, seed: int) -> Callable[[int], Embedding]:
        """Do the work that all numbers of factors share, and return the fit for one."""
        raise NotImplementedError


class Axes:
    """Leading singular vectors of a matrix, from which fits start."""

    def __init__(self, matrix: Array) -> None:
        self._matrix = matrix
        self._solved: dict[int, Components] = {}

    def leading(self, count: int) -> Components:
        """Up to `count` of them."""
        # Solved in fixed steps, so that the start for one k never depends on the others.
        solved = -(-count // _COMPONENTS_AT_ONCE) * _COMPONENTS_AT_ONCE
        if solved not in self._solved:
            self._solved[solved] = principal_components(self._matrix, solved)
        return self._solved[solved].leading(count)


def observed_entries(view: View) -> Array | None:
    """1 where a value was measured and 0 where it was imputed; None if all were measured."""
    missing = np.isnan(view.raw)
    return np.ascontiguousarray(~missing, dtype=float) if missing.any() else None


def patient_kinds(
    n_patients: int, views: Sequence[tuple[Array, Array | None]]
) -> tuple[Array, Array]:
    """`gram_kinds` of patients, from each view's rows and its entries' weights, if it has any."""
    presence = np.zeros((n_patients, len(views)), dtype=bool)
    uneven = np.zeros(n_patients, dtype=bool)
    for column, (rows, weights) in enumerate(views):
        presence[rows, column] = True
        if weights is not None:
            uneven[rows] |= (weights != 1).any(axis=1)
    return gram_kinds(np.unique(presence, axis=0, return_inverse=True)[1].ravel(), uneven)


def gram_kinds(pattern: Array, alone: Array) -> tuple[Array, Array]:
    """Number the rows so that those of one `pattern` share a Gram matrix, and give one of each."""
    keys = np.where(alone, -1 - np.arange(len(alone)), pattern)
    _, examples, kind = np.unique(keys, return_index=True, return_inverse=True)
    return kind, examples


def check_factors(n_factors: int, views: Views) -> None:
    """Refuse more factors than the cohort can hold."""
    check_at_least(1, n_factors=n_factors)
    n_features = sum(len(view.features) for view in views.values())
    if n_factors > (most := min(views.n_patients - 1, n_features)):
        raise InputError(
            f"n_factors = {n_factors} is more than {views.n_patients:,} patients and "
            f"{n_features:,} features can hold. Choose `param={{'n_factors': {most}}}` or fewer."
        )


def check_share(**shares: object) -> None:
    """Refuse any of these parameters that is not from 0 up to, but not including, 1."""
    for name, value in shares.items():
        if not isinstance(value, Real) or not 0 <= float(value) < 1:
            raise InputError(f"{name} must be at least 0 and below 1, not {value!r}.")
