"""Joint and integrative NMF, with and without principal components first."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from omistrat.errors import check_at_least, check_between
from omistrat.integrate.base import Embedding, SharedFactors
from omistrat.integrate.factors.base import FactorsByK, check_share
from omistrat.integrate.factors.nmf_solver import Problem
from omistrat.integrate.factors.nonnegative import NonNegative, Transform, ViewScaling
from omistrat.integrate.factors.pca import Chain, ViewComponents, reduced
from omistrat.integrate.factors.tables import regression_findings
from omistrat.integrate.summary import fit_findings
from omistrat.linalg import Array
from omistrat.parallel import random_stream
from omistrat.prepare.views import Views


@dataclass(frozen=True)
class NmfProjection:
    """Places patients by non-negative least squares on fixed loadings (features × factors)."""

    nonnegative: NonNegative
    loadings: dict[str, Array]
    penalty: float | None
    typical: Array

    @classmethod
    def learn(
        cls, nonnegative: NonNegative, loadings: dict[str, Array], problem: Problem
    ) -> tuple["NmfProjection", Array]:
        """The projection, and the training patients' factors; W's columns have mean square 1."""
        rank = next(iter(loadings.values())).shape[1]
        typical = np.nanmean(problem.project(loadings), axis=0)
        factors = _filled(problem.project(loadings, typical[:rank]), typical)
        lengths = np.sqrt((factors[:, :rank] ** 2).mean(axis=0))
        lengths = np.resize(np.where(lengths > 0, lengths, 1), len(typical))
        scaled = {name: each * lengths[:rank] for name, each in loadings.items()}
        typical, factors = typical / lengths, factors / lengths
        if sum(len(each) for each in scaled.values()) < rank:
            # Many rows then fit equally well, and which is found depends on the scale.
            factors = _filled(problem.project(scaled, typical[:rank]), typical)
        return cls(nonnegative, scaled, problem.penalty, typical), factors

    def __call__(self, views: Views) -> Array:
        problem = Problem(self.nonnegative(views), views.n_patients, self.penalty)
        rank = next(iter(self.loadings.values())).shape[1]
        return _filled(problem.project(self.loadings, self.typical[:rank]), self.typical)


def _filled(factors: Array, typical: Array) -> Array:
    # Zeros would tell a classifier, or a later PCA, who lacks the view.
    return np.where(np.isnan(factors), typical, factors)


class JointNmf(FactorsByK):
    """Non-negative factors that all views share: minimise Σ_v ‖X_v − W H_v‖².

    Parameters
    ----------
    n_factors
        The number of factors. By default k.
    nonnegative
        How values become non-negative: offset (less each feature's minimum), logistic, rank, or
        none, which refuses negative ones.
    view_scaling
        equal-norm (the same Frobenius norm), inverse-norm (to [0, 1], with squared errors weighted
        by the inverse of the norm), max (to [0, 1]) or none.
    n_starts
        The first start is NNDSVD, and the others are random.
    max_iter
        The most iterations of the best start.
    tol
        It has converged when an iteration gains less than this share of the error.

    References
    ----------
    Zhang et al., Nucleic Acids Res. 40, 9379-9391 (2012).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=JointNmf(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        n_factors: int | None = None,
        nonnegative: Transform = "offset",
        view_scaling: ViewScaling = "equal-norm",
        n_starts: int = 10,
        max_iter: int = 500,
        tol: float = 1e-6,
    ) -> None:
        self.n_factors = n_factors
        self.nonnegative = nonnegative
        self.view_scaling = view_scaling
        self.n_starts = n_starts
        self.max_iter = max_iter
        self.tol = tol

    def fitter(self, views: Views, seed: int) -> Callable[[int], Embedding]:
        factorise = self._factoriser(views, seed)

        def fit(rank: int) -> Embedding:
            whole, loadings = factorise(rank)
            return _reported(views, whole, loadings, rank)

        return fit

    def _factoriser(
        self, views: Views, seed: int
    ) -> Callable[[int], tuple[Embedding, dict[str, Array]]]:
        """From a rank to [W, U_1, ..., U_V] and the loadings, on the scale of `views`."""
        check_at_least(1, n_starts=self.n_starts)
        check_at_least(1, max_iter=self.max_iter)
        check_share(tol=self.tol)
        nonnegative = NonNegative.learn(views, self.nonnegative, self.view_scaling)
        problem = Problem(nonnegative(views), views.n_patients, self._penalty())

        def factorise(rank: int) -> tuple[Embedding, dict[str, Array]]:
            rng = random_stream(seed, rank)
            ascent = problem.solve(rank, rng, self.n_starts, self.max_iter, self.tol)
            loadings = ascent.state.unit_loadings()
            place, factors = NmfProjection.learn(nonnegative, loadings, problem)
            error = fit_findings({"reconstruction_error": max(0.0, -ascent.state.objective)})
            whole = Embedding(factors, place, ascent.findings | error)
            return whole, {
                name: h.T / nonnegative.scales[name] for name, h in place.loadings.items()
            }

        return factorise

    def _penalty(self) -> float | None:
        return None


class IntegrativeNmf(JointNmf):
    """Shared and view-specific factors: minimise Σ_v ‖X_v − (W + U_v) H_v‖² + λ ‖U_v H_v‖².

    Subtypes come from W, and `transform` gives [W, U_1, ..., U_V].

    Parameters
    ----------
    n_factors
        The number of shared factors, and of each view's own. By default k.
    penalty
        λ. The larger it is, the more the views must agree.
    nonnegative
        How values become non-negative: offset, logistic, rank or none.
    view_scaling
        equal-norm, inverse-norm, max or none.
    n_starts
        The first start is NNDSVD, and the others are random.
    max_iter
        The most iterations of the best start.
    tol
        It has converged when an iteration gains less than this share of the error.

    References
    ----------
    Yang and Michailidis, Bioinformatics 32, 1-8 (2016).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=IntegrativeNmf(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        n_factors: int | None = None,
        penalty: float = 1.0,
        nonnegative: Transform = "offset",
        view_scaling: ViewScaling = "equal-norm",
        n_starts: int = 10,
        max_iter: int = 500,
        tol: float = 1e-6,
    ) -> None:
        super().__init__(n_factors, nonnegative, view_scaling, n_starts, max_iter, tol)
        self.penalty = penalty

    def _penalty(self) -> float:
        check_between(0, np.inf, penalty=self.penalty)
        return self.penalty


class PcaNmf(IntegrativeNmf):
    """Integrative NMF on the principal components of each view.

    Parameters
    ----------
    n_factors
        The number of shared factors, and of each view's own. By default k and the spare ones.
    penalty
        λ. The larger it is, the more the views must agree.
    variance
        The share of the variance that each PCA keeps.
    max_components
        The most components of one view.
    final_pca
        Reduce the shared and view-specific factors together by another PCA, and cluster that.
    nonnegative
        How the components become non-negative: offset, logistic or rank.
    view_scaling
        equal-norm, inverse-norm, max or none.
    n_starts
        The first start is NNDSVD, and the others are random.
    max_iter
        The most iterations of the best start.
    tol
        It has converged when an iteration gains less than this share of the error.
    spare_factors
        Factors beyond k, for axes that are no subtypes, such as purity or quality.

    References
    ----------
    Yang and Michailidis, Bioinformatics 32, 1-8 (2016).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=PcaNmf(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        n_factors: int | None = None,
        penalty: float = 1.0,
        variance: float = 0.9,
        max_components: int = 50,
        final_pca: bool = False,
        nonnegative: Transform = "offset",
        view_scaling: ViewScaling = "equal-norm",
        n_starts: int = 10,
        max_iter: int = 500,
        tol: float = 1e-6,
        spare_factors: int = 2,
    ) -> None:
        super().__init__(n_factors, penalty, nonnegative, view_scaling, n_starts, max_iter, tol)
        self.variance = variance
        self.max_components = max_components
        self.final_pca = final_pca
        self.spare_factors = spare_factors

    def fitter(self, views: Views, seed: int) -> Callable[[int], Embedding]:
        components = ViewComponents.learn(views, self.variance, self.max_components)
        factorise = self._factoriser(components(views), seed)
        narrowest = min(each.axes.shape[1] for each in components.rotations.values())

        def fit(rank: int) -> Embedding:
            if self.n_factors is None:
                # Past a view's components, many places would fit a patient equally well.
                rank = max(rank - self.spare_factors, min(rank, narrowest))
            inner, loadings = factorise(rank)
            whole = Embedding(inner.values, Chain(components, inner.place), inner.findings)
            if self.final_pca:
                final = reduced(whole, self.variance)
                findings = whole.findings | regression_findings(views, final.values)
                return Embedding(final.values, final.place, findings)
            for name, rotation in components.rotations.items():
                loadings[name] = loadings[name] @ (rotation.axes / (rotation.axes**2).sum(axis=0)).T
            return _reported(views, whole, loadings, rank)

        return fit


def _reported(views: Views, whole: Embedding, loadings: dict[str, Array], rank: int) -> Embedding:
    shared = partial(np.take, indices=np.arange(rank), axis=1)
    values = shared(whole.values)
    findings = whole.findings | regression_findings(views, values, loadings)
    return SharedFactors(values, Chain(whole.place, shared), findings, whole=whole)
