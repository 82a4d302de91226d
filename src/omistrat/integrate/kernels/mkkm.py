"""Multiple-kernel k-means with matrix-induced regularisation (MKKM-MR)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy.linalg

from omistrat.errors import InputError, check_at_least
from omistrat.integrate.base import Embedding, Kernel, Representation, with_findings
from omistrat.integrate.kernels.bank import Bank
from omistrat.integrate.kernels.build import KernelChoice, Kernels
from omistrat.integrate.summary import ModelFit, fit_findings
from omistrat.linalg import Array, positive_eigenpairs, principal_components
from omistrat.parallel import run_tasks
from omistrat.prepare.views import Views

_TOLERANCE = 1e-8
_VECTORS_AT_ONCE = 8


class MKKM(Kernels):
    """Weigh the kernels so that their sum has k strong directions and little redundancy.

    It minimises tr G(I − HH') + (λ/2) μ'Mμ, where G = Σ μ² G_m, M_ab = ⟨G_a, G_b⟩, H is
    orthonormal and μ sums to 1. It reports ``kernel_weights(kernel, view, weight)`` and their sums
    in ``view_weights(view, weight)``.

    Parameters
    ----------
    penalty
        λ. Higher gives less weight to kernels that resemble the others.
    max_iter
        The most rounds of alternating between H and μ.

    References
    ----------
    Liu et al., AAAI 2016, 1888-1894.

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=MKKM(penalty=0.01), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        kernel: KernelChoice = "linear",
        pathways: str | Path = "pathway-networks",
        gamma: float | Mapping[str, float] | None = None,
        centre: bool | Mapping[str, bool] | None = None,
        normalise: bool | Mapping[str, bool] = True,
        frobenius: bool | Mapping[str, bool] = False,
        threshold: float = 1.96,
        weighted_marks: bool = False,
        restart: float = 0.7,
        penalty: float = 1.0,
        max_iter: int = 10,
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
        self.penalty = penalty
        self.max_iter = max_iter

    def represent_each(
        self, views: Views, ks: Sequence[int], seed: int
    ) -> dict[int, Representation]:
        return weigh_each(self.bank(views), ks, self.penalty, self.max_iter)


def weigh_each(
    bank: Bank, ks: Sequence[int], penalty: float, max_iter: int
) -> dict[int, Representation]:
    """The weighted sum of the kernels for each k, with its weights in the findings."""
    check_at_least(1, max_iter=max_iter)
    if penalty < 0:
        raise InputError(f"penalty must be at least 0, not {penalty}.")
    # The first round is shared, and solved in fixed steps so that no k depends on the others.
    equal = bank.combine(bank.equal_weights**2, bank.findings)
    steps = {k: -(-k // _VECTORS_AT_ONCE) * _VECTORS_AT_ONCE for k in ks}
    first = {count: leading_vectors(equal, count) for count in set(steps.values())}
    # Estimated rows are smooth and small, so a rare view would look clean and unlike the others,
    # and win. Each kernel is therefore charged as if it were larger by 1 / coverage.
    redundancy = penalty * bank.products / np.outer(bank.coverage, bank.coverage)

    def weighted(k: int) -> Representation:
        fit = weigh(bank, redundancy, equal, first[steps[k]][:, :k], max_iter)
        table = bank.names.assign(weight=fit.weights)
        tables = {
            "kernel_weights": table.sort_values("weight", ascending=False, kind="stable"),
            "view_weights": table.groupby("view")["weight"].sum().reset_index(),
        }
        summary: ModelFit = {
            "converged": fit.converged,
            "iterations": len(fit.objectives),
            "objectives": fit.objectives,
        }
        kernel = with_findings(fit.kernel, fit_findings(summary, tables))
        return replace(kernel, leading=fit.vectors) if isinstance(kernel, Kernel) else kernel

    return dict(zip(ks, run_tasks(weighted, ks, "Weighing kernels"), strict=True))


@dataclass(frozen=True)
class Weighing:
    """μ, G and H, and the objective before each update of μ."""

    weights: Array
    kernel: Embedding | Kernel
    vectors: Array
    objectives: list[float]
    converged: bool


def weigh(
    bank: Bank, redundancy: Array, kernel: Embedding | Kernel, vectors: Array, max_iter: int
) -> Weighing:
    """Alternate between μ and H, from the equally weighted `kernel` and its leading `vectors`."""
    weights = bank.equal_weights
    varying, objectives, k = weights > 0, [], vectors.shape[1]
    while True:
        unexplained = np.maximum(bank.traces - bank.along(vectors), 0)
        quadratic = redundancy + 2 * np.diag(unexplained / bank.coverage)
        objectives.append(float(weights @ quadratic @ weights / 2))
        gain = objectives[-2] - objectives[-1] if len(objectives) > 1 else np.inf
        converged = gain <= _TOLERANCE * objectives[-1] or varying.sum() == 1
        if converged or len(objectives) == max_iter:
            return Weighing(weights, kernel, vectors, objectives, bool(converged))
        weights = np.zeros(len(bank))
        weights[varying] = simplex_minimum(quadratic[np.ix_(varying, varying)])
        kernel = bank.combine(weights**2, bank.findings)
        vectors = leading_vectors(kernel, k, near=vectors)


def leading_vectors(kernel: Embedding | Kernel, k: int, near: Array | None = None) -> Array:
    """Up to k leading eigenvectors of a kernel, or of ΦΦ' for a factor; none of eigenvalue 0."""
    if isinstance(kernel, Embedding):
        scores = principal_components(kernel.values, k).scores
        return np.asarray(scores / np.linalg.norm(scores, axis=0))
    if kernel.leading is not None and kernel.leading.shape[1] == k:
        return kernel.leading
    return positive_eigenpairs(kernel.gram, k, near)[1]


def simplex_minimum(quadratic: Array) -> Array:
    """The μ ≥ 0 with Σμ = 1 that minimises μ'Qμ, by non-negative least squares.

    With Q = R'R, the u ≥ 0 that minimises ‖Ru − R'⁻¹1‖ meets the same conditions, up to scale.
    """
    ones = np.ones(len(quadratic))
    scaled = quadratic / (np.diag(quadratic).mean() or 1) + 1e-12 * np.diag(ones)
    root = scipy.linalg.cholesky(scaled)
    target = scipy.linalg.solve_triangular(root, ones, trans="T")
    solution = scipy.linalg.solve_triangular(root, target)
    if solution.min() < 0:
        from scipy.optimize import nnls

        solution = nnls(root, target, maxiter=30 * len(root))[0]
    return np.asarray(solution / solution.sum())
