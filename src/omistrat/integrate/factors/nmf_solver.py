"""The one NMF solver: alternating non-negative least squares, all starts side by side.

It minimises Σ_v ‖X_v − (W + U_v) H_v'‖² + λ ‖U_v H_v'‖² over the measured entries. Without a
penalty λ there are no view-specific factors U_v. Every array has the starts on its first axis.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from omistrat.integrate.factors.ascent import Ascent, ascend
from omistrat.integrate.factors.base import Axes, gram_kinds, patient_kinds
from omistrat.integrate.factors.nnls import nnls
from omistrat.integrate.factors.nonnegative import Block
from omistrat.linalg import Array, unit_rows

_ITERATIONS_A_ROUND = 5
_STARTS_PER_SURVIVOR = 3
_LACKING_WEIGHT = 0.05


@dataclass(frozen=True)
class Factorisation:
    """W, each U_v and each H_v, with each start's error, and the W before the last iteration."""

    shared: Array
    specific: dict[str, Array]
    loadings: dict[str, Array]
    errors: Array
    earlier: Array

    @property
    def objective(self) -> float:
        """The lowest error, negated."""
        return -float(self.errors.min())

    def unit_loadings(self) -> dict[str, Array]:
        """The first start's H_v, scaled so that W has columns of length 1, heaviest first."""
        lengths = np.linalg.norm(self.shared[0], axis=0)
        scaled = {name: values[0] * lengths for name, values in self.loadings.items()}
        order = np.argsort(-np.linalg.norm(np.vstack(list(scaled.values())), axis=0), kind="stable")
        return {name: values[:, order] for name, values in scaled.items()}

    def best(self, count: int) -> "Factorisation":
        """The starts with the lowest errors."""
        kept = np.argsort(self.errors, kind="stable")[:count]
        return Factorisation(
            self.shared[kept],
            {name: values[kept] for name, values in self.specific.items()},
            {name: values[kept] for name, values in self.loadings.items()},
            self.errors[kept],
            self.earlier[kept],
        )


@dataclass(frozen=True)
class Problem:
    """Non-negative views of `n_patients`, and λ."""

    blocks: Mapping[str, Block]
    n_patients: int
    penalty: float | None = None

    def solve(
        self, rank: int, rng: np.random.Generator, n_starts: int, max_iter: int, tol: float
    ) -> Ascent[Factorisation]:
        """Race one NNDSVD start against uniform ones, and run the winner to convergence.

        After each round the worse two thirds drop out. The race sees imputed values, so that all
        starts share each matrix product; the winner is fitted to the measured values alone.
        """
        starts = rng.random((n_starts, self.n_patients, rank))
        from_svd = self._nndsvd(rank)
        starts[0, :, : from_svd.shape[1]] = from_svd
        state = Factorisation(starts, {}, {}, np.zeros(n_starts), starts)
        imputed = {name: Block(block.values, block.rows) for name, block in self.blocks.items()}
        race = replace(self, blocks=imputed)
        while len(state.errors) > 1:
            for _ in range(_ITERATIONS_A_ROUND):
                state = race.step(state, 0)
            state = state.best(max(1, len(state.errors) // _STARTS_PER_SURVIVOR))
        state = self.step(state, 0)
        # Relative to the error, unless the fit is so close that rounding would decide.
        size = max(-state.objective, 1e-4 * sum(block.squares for block in self.blocks.values()))
        return ascend(self.step, state, max_iter, tol * size)

    def step(self, state: Factorisation, momentum: float) -> Factorisation:
        """Solve for each H_v, then W, then each U_v."""
        ahead = np.maximum(state.shared + momentum * (state.shared - state.earlier), 0)
        loadings = {name: self._loadings(name, ahead, state) for name in self.blocks}
        grams, products = self._patient_equations(loadings)
        kind, examples = self._patient_kinds
        linear = np.zeros_like(ahead)
        for name, block in self.blocks.items():
            linear[:, block.rows] += products[name]
            if name in state.specific:
                pull = _times(grams[name], kind[block.rows], state.specific[name])
                linear[:, block.rows] -= pull
        total = sum(grams.values(), np.zeros((1, len(examples), 1, 1)))
        shared = nnls(total, kind, linear, state.shared)

        specific, errors = {}, np.zeros(len(shared))
        for name, block in self.blocks.items():
            gram, owner, own = grams[name], kind[block.rows], shared[:, block.rows]
            left = products[name] - _times(gram, owner, own)
            errors += block.squares - _inner(own, products[name] + left)
            if self.penalty is not None:
                guess = state.specific.get(name)
                specific[name] = nnls((1 + self.penalty) * gram, owner, left, guess)
                errors -= _inner(specific[name], left)
        return Factorisation(shared, specific, loadings, errors, state.shared)

    def project(self, loadings: Mapping[str, Array], typical: Array | None = None) -> Array:
        """Each patient's best [W, U_1, ..., U_V] for one start's fixed `loadings`.

        U_v is NaN for those who lack the view. Each of its columns is scaled by the view's share
        of that factor's loadings, since it grows without limit as those shrink.

        A lacking view draws W slightly towards its `typical` row. Otherwise a factor that the
        patient's other views hardly load on would be fitted to their noise.
        """
        grams, products = self._patient_equations({name: h[None] for name, h in loadings.items()})
        kind, examples = self._patient_kinds
        rank = next(iter(loadings.values())).shape[1]
        parts = 1 if self.penalty is None else 1 + len(loadings)
        joint = np.zeros((1, len(examples), parts * rank, parts * rank))
        linear = np.zeros((1, self.n_patients, parts * rank))
        for name, block in self.blocks.items():
            own = np.arange(parts) == 1 + list(loadings).index(name)
            uses = own + np.eye(parts)[0]
            coupling = np.outer(uses, uses) + (self.penalty or 0) * np.diag(own)
            joint += np.kron(coupling, grams[name])
            linear[:, block.rows] += np.kron(uses, products[name])
        if typical is not None:
            for name, each in loadings.items():
                pull, lacking = _LACKING_WEIGHT * each.T @ each, self._lacking(name)
                joint[0, lacking[examples], :rank, :rank] += pull
                linear[0, lacking, :rank] += pull @ typical
        factors = nnls(joint, kind, linear)[0].reshape(self.n_patients, parts, rank)
        lengths = np.array([np.linalg.norm(each, axis=0) for each in loadings.values()])
        shares = unit_rows(lengths.T).T
        for part, name in zip(range(1, parts), loadings, strict=False):
            factors[:, part] *= np.where(self._lacking(name)[:, None], np.nan, shares[part - 1])
        return np.asarray(factors.reshape(self.n_patients, -1))

    def _lacking(self, name: str) -> Array:
        lacking = np.ones(self.n_patients, dtype=bool)
        if name in self.blocks:
            lacking[self.blocks[name].rows] = False
        return lacking

    def _loadings(self, name: str, shared: Array, state: Factorisation) -> Array:
        block = self.blocks[name]
        factors = shared[:, block.rows] + state.specific.get(name, 0)
        owner, weights = np.zeros(block.values.shape[1], dtype=np.intp), None
        if block.observed is not None:
            owner, examples = gram_kinds(owner, block.observed.min(axis=0) == 0)
            weights = block.observed.T[examples]
        grams = _grams(factors, weights)
        if self.penalty is not None and name in state.specific:
            grams += self.penalty * _grams(state.specific[name], weights)
        return nnls(grams, owner, _product(block.measured.T, factors), state.loadings.get(name))

    def _patient_equations(
        self, loadings: Mapping[str, Array]
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """For each view, H'H for each kind of patient (zero if they lack it), and XH."""
        grams, products = {}, {}
        _, examples = self._patient_kinds
        for name, block in self.blocks.items():
            position = np.searchsorted(block.rows, examples).clip(max=len(block.rows) - 1)
            weights = None if block.observed is None else block.observed[position]
            present = block.rows[position] == examples
            grams[name] = _grams(loadings[name], weights) * present[:, None, None]
            products[name] = _product(block.measured, loadings[name])
        return grams, products

    @cached_property
    def _patient_kinds(self) -> tuple[Array, Array]:
        views = [(block.rows, block.observed) for block in self.blocks.values()]
        return patient_kinds(self.n_patients, views)

    @cached_property
    def _axes(self) -> Axes:
        filled = []
        for block in self.blocks.values():
            filled.append(np.tile(block.values.mean(axis=0), (self.n_patients, 1)))
            filled[-1][block.rows] = block.values
        return Axes(np.hstack(filled))

    def _nndsvd(self, rank: int) -> Array:
        """The heavier sign of each singular pair (Boutsidis and Gallopoulos, 2008)."""
        axes = self._axes.leading(rank)
        up, down = (
            np.linalg.norm(np.maximum(sign * axes.scores, 0), axis=0)
            * np.linalg.norm(np.maximum(sign * axes.loadings, 0), axis=0)
            for sign in (1, -1)
        )
        return np.asarray(np.maximum(axes.scores * np.where(up >= down, 1, -1), 0))


def _grams(factors: Array, weights: Array | None) -> Array:
    """F' diag(w) F for each row of `weights`, or F'F once."""
    if weights is None:
        return (factors.transpose(0, 2, 1) @ factors)[:, None]
    n_starts, size, rank = factors.shape
    outer = (factors[..., None] * factors[..., None, :]).reshape(n_starts, size, -1)
    return np.asarray((weights @ outer).reshape(n_starts, -1, rank, rank))


def _product(matrix: Array, factors: Array) -> Array:
    """``matrix @ factors`` for all starts in one call of BLAS."""
    n_starts, size, rank = factors.shape
    product = matrix @ factors.transpose(1, 0, 2).reshape(size, -1)
    return np.ascontiguousarray(product.reshape(-1, n_starts, rank).transpose(1, 0, 2))


def _times(grams: Array, owner: Array, factors: Array) -> Array:
    if grams.shape[1] == 1:
        return factors @ grams[:, 0]
    return np.asarray(np.einsum("snij,snj->sni", grams[:, owner], factors))


def _inner(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("snk,snk->s", first, second))
