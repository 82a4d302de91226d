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
from omistrat.limits import check_dense
from omistrat.linalg import Array, outer_operator, top_eigenpairs
from omistrat.prepare.views import Views
from omistrat.progress import stage

_TOLERANCE = 1e-6
_PLACING_NEIGHBOURS = 5
_WEAKEST_DIRECTION = 0.3


class ECMC(Kernels):
    """Split each kernel into what it shares with the others and what it does not.

    The consensus C_v and the disagreement D_v have trace 1, and maximise Σ⟨G_v, C_v + D_v⟩ +
    a Σ_u≠v ⟨C_u, C_v⟩ − b Σ⟨C_u, D_v⟩. Each is yy' for a leading eigenvector y, so the result has
    only as many dimensions as there are kernels. It reports
    ``kernel_consensus(kernel, view, consensus)``: ⟨G, C⟩ / ⟨G, C + D⟩.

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
    """

    depends_on_k = True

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

    def represent_each(
        self, views: Views, ks: Sequence[int], seed: int
    ) -> dict[int, Representation]:
        check_between(0, np.inf, agreement=self.agreement, separation=self.separation)
        check_choice("combination", self.combination, ("mkkm-mr", "mean"))
        check_at_least(1, max_iter=self.max_iter)
        check_dense(views.n_patients, "ECMC", len(views) + 3)
        bank = self.bank(views)
        parts = split_kernels(bank, self.agreement, self.separation, self.max_iter)
        consensus = _consensus_bank(bank, parts)
        found = self._combined(consensus, ks)
        return {k: with_findings(found[k], _too_few_directions(parts, k)) for k in ks}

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
    """The vectors y of each kernel's C and D, in columns."""

    consensus: Array
    disagreement: Array
    iterations: int
    converged: bool


def split_kernels(bank: Bank, agreement: float, separation: float, max_iter: int) -> Parts:
    """Update every C in turn and then every D, from C = G/‖G‖, until they hold."""
    n_patients, varying = len(bank.factors), np.flatnonzero(bank.equal_weights).tolist()
    consensus, disagreement = np.zeros((2, n_patients, len(bank)))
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
                shared, apart = outer_operator(consensus), outer_operator(disagreement)
                kernel += 2 * agreement * shared - separation * apart
                consensus[:, v] = _leading(kernel, before)
                change += _change(before, consensus[:, v])
            shared = outer_operator(consensus)
            for v in varying:
                before = disagreement[:, v].copy()
                kernel = bank.operator(v) - separation * shared
                disagreement[:, v] = _leading(kernel, before)
                change += _change(before, disagreement[:, v])
            advance(1)
            if change < _TOLERANCE:
                break
    return Parts(consensus, disagreement, iteration, bool(change < _TOLERANCE))


def _unit(gram: Array) -> Array:
    return gram / np.linalg.norm(gram)


def _leading(symmetric: LinearOperator, before: Array) -> Array:
    return top_eigenpairs(symmetric, 1, near=before[:, None])[1][:, 0]


def _change(before: Array, after: Array) -> float:
    """A bound on the mean absolute change of yy', the symmetric part of (y − z)(y + z)'."""
    return float(np.abs(after - before).mean() * np.abs(after + before).mean())


def _too_few_directions(parts: Parts, k: int) -> Findings:
    count = np.linalg.matrix_rank(parts.consensus, rtol=_WEAKEST_DIRECTION)
    note = (
        f"ECMC keeps one direction of each kernel, and these amount to {count}, where {k} subtypes "
        f"may need {k - 1}. Subtypes that differ in other ways are mixed; mkkm-mr keeps them apart."
    )
    return Findings(notes={"method": [note]} if count < k - 1 else {})


def _consensus_bank(bank: Bank, parts: Parts) -> Bank:
    """The kernels C, with their scores."""
    shared, apart = (
        np.einsum("ij,ij->j", bank.apply(vectors), vectors)
        for vectors in (parts.consensus, parts.disagreement)
    )
    scores = np.divide(shared, shared + apart, out=np.zeros(len(bank)), where=shared > 0)
    findings = Findings(
        {"fit": {"converged": parts.converged, "iterations": parts.iterations}},
        {"kernel_consensus": bank.names.assign(consensus=scores)},
    )
    place = _Place(bank, parts.consensus)
    widths = np.ones(len(bank), dtype=int)
    # Every C has trace 1, however few patients have its view.
    coverage = np.ones(len(bank))
    return Bank(bank.names, [], parts.consensus, widths, coverage, place, bank.findings | findings)


@dataclass(frozen=True)
class _Place:
    """A new patient's y is the mean of their neighbours' in the mean of the input kernels.

    Projecting on y instead would shrink them towards 0, and so into the middle subtype.
    """

    bank: Bank
    vectors: Array

    @cached_property
    def _mean_kernel(self) -> Embedding:
        return self.bank.mean().as_embedding(2)

    def __call__(self, views: Views) -> tuple[list[Array], Array]:
        return [], self._mean_kernel.link(views, _PLACING_NEIGHBOURS) @ self.vectors
