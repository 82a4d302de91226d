"""Enhanced consensus multi-view clustering (ECMC)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from omistrat.errors import check_at_least, check_between, check_choice
from omistrat.findings import Findings
from omistrat.integrate.base import Embedding, Representation, with_findings
from omistrat.integrate.kernels.bank import Bank
from omistrat.integrate.kernels.build import KernelChoice, Kernels
from omistrat.integrate.kernels.mkkm import weigh_each
from omistrat.integrate.summary import fit_findings
from omistrat.limits import check_dense
from omistrat.linalg import Array, outer_operator, positive_eigenpairs, top_eigenpairs
from omistrat.prepare.views import Views
from omistrat.progress import stage

_TOLERANCE = 1e-6
_PLACING_NEIGHBOURS = 5
_WEAKEST_DIRECTION = 0.3


class ECMC(Kernels):
    """Split each kernel into what it shares with the others and what it does not.

    The consensus C_v and the disagreement D_v have trace 1, and maximise Σ⟨G_v, C_v + D_v⟩ +
    a Σ_u≠v ⟨C_u, C_v⟩ − b Σ⟨C_u, D_v⟩. Each is YY' / r for the r leading eigenvectors Y of a
    matrix. It reports ``kernel_consensus(kernel, view, consensus)``: ⟨G, C⟩ / ⟨G, C + D⟩.

    Parameters
    ----------
    agreement
        a, the reward for consensus parts that resemble each other.
    separation
        b, the cost of disagreement parts that resemble the consensus.
    combination
        How the consensus parts are combined: mkkm-mr or mean.
    penalty
        λ of mkkm-mr.
    max_iter
        The most rounds of splitting the kernels, and of weighing their parts.
    rank
        r, the directions that each part keeps; by default k. As published it is 1, which loses
        whatever is not the strongest signal of a view.

    References
    ----------
    Cai and Li, BMC Med. Genomics 10, 75 (2017).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=ECMC(rank=2), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        kernel: KernelChoice = "linear",
        pathways: str | Path = "pathway-networks",
        gamma: float | Mapping[str, float] | None = None,
        centre: bool | Mapping[str, bool] | None = True,
        normalise: bool | Mapping[str, bool] = True,
        frobenius: bool | Mapping[str, bool] = False,
        threshold: float = 1.96,
        weighted_marks: bool = False,
        restart: float = 0.7,
        agreement: float = 1.0,
        separation: float = 1.0,
        combination: Literal["mkkm-mr", "mean"] = "mkkm-mr",
        penalty: float = 1.0,
        max_iter: int = 100,
        rank: int | None = None,
    ) -> None:
        super().__init__(
            kernel,
            pathways,
            gamma,
            centre,
            normalise,
            frobenius,
            threshold,
            weighted_marks,
            restart,
        )
        self.agreement = agreement
        self.separation = separation
        self.combination = combination
        self.penalty = penalty
        self.max_iter = max_iter
        self.rank = rank

    def represent_each(
        self, views: Views, ks: Sequence[int], seed: int
    ) -> dict[int, Representation]:
        check_between(0, np.inf, agreement=self.agreement, separation=self.separation)
        check_choice("combination", self.combination, ("mkkm-mr", "mean"))
        check_at_least(1, max_iter=self.max_iter)
        check_dense(views.n_patients, "ECMC", len(views) + 3)
        if self.rank is not None:
            check_at_least(1, rank=self.rank)
        bank = self.bank(views)
        found = {}
        for same in [ks] if self.rank else [[k] for k in ks]:
            rank = self.rank or same[0]
            parts = split_kernels(bank, self.agreement, self.separation, self.max_iter, rank)
            for k, each in self._combined(_consensus_bank(bank, parts), same).items():
                found[k] = with_findings(each, _too_few_directions(parts, k))
        return found

    def _combined(self, consensus: Bank, ks: Sequence[int]) -> dict[int, Representation]:
        if self.combination == "mean":
            return dict.fromkeys(ks, consensus.mean())
        weighted = weigh_each(consensus, ks, self.penalty, self.max_iter)
        # Both stages report `converged`, and the split's stands unless the weighing failed.
        split = Findings(consensus.findings.summary)
        return {
            k: with_findings(each, split) if each.findings.summary["fit"]["converged"] else each
            for k, each in weighted.items()
        }


@dataclass(frozen=True)
class Parts:
    """The factors Y / √r of each kernel's C and D, as patients × kernels × rank."""

    consensus: Array
    disagreement: Array
    iterations: int
    converged: bool


def split_kernels(
    bank: Bank, agreement: float, separation: float, max_iter: int, rank: int
) -> Parts:
    """Update every C in turn and then every D, from C = G/‖G‖, until they hold."""
    n_patients, varying = len(bank.factors), np.flatnonzero(bank.equal_weights).tolist()
    consensus, disagreement = np.zeros((2, n_patients, len(bank), rank))
    # A part has no more directions than its kernel.
    ranks = {v: len(positive_eigenpairs(bank.operator(v), rank)[0]) for v in varying}

    def update(parts: Array, v: int, symmetric: LinearOperator, before: Array) -> float:
        near = before[:, : ranks[v]]
        parts[:, v, : ranks[v]] = top_eigenpairs(symmetric, ranks[v], near)[1] / np.sqrt(ranks[v])
        return _change(before, parts[:, v])

    # The start D = I/√n shifts all eigenvalues alike, so it can be left out of the sum.
    starts = np.zeros((n_patients, n_patients))
    for v in varying:
        starts += _unit(bank.gram(v))
    with stage("Splitting kernels", max_iter) as advance:
        for iteration in range(1, max_iter + 1):
            change = 0.0
            for v in varying:
                kernel, before = bank.operator(v), consensus[:, v].copy()
                consensus[:, v] = 0
                if iteration == 1:
                    starts -= _unit(bank.gram(v))
                    kernel += 2 * agreement * aslinearoperator(starts)
                kernel += 2 * agreement * _sum(consensus) - separation * _sum(disagreement)
                change += update(consensus, v, kernel, before)
            for v in varying:
                kernel = bank.operator(v) - separation * _sum(consensus)
                change += update(disagreement, v, kernel, disagreement[:, v].copy())
            advance(1)
            if change < _TOLERANCE:
                break
    return Parts(consensus, disagreement, iteration, bool(change < _TOLERANCE))


def _unit(gram: Array) -> Array:
    return gram / float(np.linalg.norm(gram))


def _side_by_side(parts: Array) -> Array:
    return parts.reshape(len(parts), -1)


def _sum(parts: Array) -> LinearOperator:
    return outer_operator(_side_by_side(parts))


def _change(before: Array, after: Array) -> float:
    """The root mean square of the change in YY'."""
    same = np.square(before.T @ before).sum() + np.square(after.T @ after).sum()
    return float(np.sqrt(max(same - 2 * np.square(before.T @ after).sum(), 0))) / len(after)


def _too_few_directions(parts: Parts, k: int) -> Findings:
    count = np.linalg.matrix_rank(_side_by_side(parts.consensus), rtol=_WEAKEST_DIRECTION)
    note = (
        f"The directions that ECMC kept amount to {count}, where {k} subtypes may need {k - 1}. "
        "Subtypes that differ in other ways are mixed."
    )
    return Findings(notes={"method": [note]} if count < k - 1 else {})


def _consensus_bank(bank: Bank, parts: Parts) -> Bank:
    """The kernels C, with their scores."""
    shared, apart = (
        np.sum([(bank.apply(each) * each).sum(axis=0) for each in part.transpose(2, 0, 1)], axis=0)
        for part in (parts.consensus, parts.disagreement)
    )
    scores = np.divide(shared, shared + apart, out=np.zeros(len(bank)), where=shared > 0)
    findings = fit_findings(
        {"converged": parts.converged, "iterations": parts.iterations},
        {"kernel_consensus": bank.names.assign(consensus=scores)},
    )
    factors = _side_by_side(parts.consensus)
    place, widths = _Place(bank, factors), np.full(len(bank), parts.consensus.shape[2])
    # Every C has trace 1, however few patients have its view.
    coverage = np.ones(len(bank))
    return Bank(bank.names, [], factors, widths, coverage, place, bank.findings | findings)


@dataclass(frozen=True)
class _Place:
    """A new patient's row of Y is the mean of their neighbours' in the mean of the input kernels.

    Projecting on Y instead would shrink them towards 0, and so into the middle subtype.
    """

    bank: Bank
    vectors: Array

    @cached_property
    def _mean_kernel(self) -> Embedding:
        return self.bank.mean().as_embedding(2)

    def __call__(self, views: Views) -> tuple[list[Array], Array]:
        return [], self._mean_kernel.link(views, _PLACING_NEIGHBOURS) @ self.vectors
