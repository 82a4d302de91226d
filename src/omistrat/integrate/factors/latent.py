"""What iCluster and MOFA share around their inference: the start, and the result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.errors import check_at_least
from omistrat.findings import Findings
from omistrat.integrate.base import Embedding
from omistrat.integrate.complete import Completion
from omistrat.integrate.factors.ascent import Ascent, ascend
from omistrat.integrate.factors.base import Axes, check_share
from omistrat.integrate.factors.inference import Data, Fit, Placement, ViewFit
from omistrat.integrate.factors.likelihoods import (
    Gaussian,
    Likelihood,
    LikelihoodChoice,
    choose_likelihoods,
    observe,
)
from omistrat.integrate.factors.pca import Chain, Rotation
from omistrat.integrate.factors.priors import Lasso, Prior
from omistrat.integrate.factors.tables import factor_findings, stacked
from omistrat.integrate.summary import ModelFit, fit_findings
from omistrat.limits import check_memory
from omistrat.linalg import Array
from omistrat.prepare.views import Views

_VARIMAX_ITERATIONS = 50
_LEAST_EXPLAINED = 1e-6
_LEAST_ACTIVE = 1e-3
_NO_FACTOR = (
    "No factor stands out from the noise, so the model keeps none. The patients are shown, and "
    "clustered, on the leading principal components instead."
)


@dataclass(frozen=True)
class LatentModel:
    """One cohort's views, ready for any prior and any number of factors."""

    views: Views
    choice: LikelihoodChoice
    max_iter: int
    tol: float
    independent: bool = False

    def __post_init__(self) -> None:
        check_at_least(1, max_iter=self.max_iter)
        check_share(tol=self.tol)
        copies = {name: 2 if family is Gaussian else 9 for name, family in self.likelihoods.items()}
        needed = 8 * sum(view.values.size * copies[name] for name, view in self.views.items())
        cure = "Keep fewer n_features, or use `param={'likelihoods': 'gaussian'}`."
        check_memory(needed, "This factor model", cure)

    @cached_property
    def likelihoods(self) -> dict[str, Likelihood]:
        """Each view's likelihood."""
        return choose_likelihoods(self.views, self.choice)

    @cached_property
    def data(self) -> Data:
        """The views under those likelihoods."""
        return Data(observe(self.views, self.likelihoods), self.views.n_patients, self.independent)

    def start(self, count: int, priors: Mapping[str, Prior], varimax: bool = False) -> Fit:
        """From principal components, which `varimax` rotates towards sparse loadings."""
        components = self._axes.leading(count)
        deviations = components.scores.std(axis=0)
        factors = components.scores / deviations
        if varimax:
            factors = factors @ _varimax(components.loadings * deviations)
        return self.data.start(np.ascontiguousarray(factors.T), priors)

    def climb(
        self,
        fit: Fit,
        priors: Mapping[str, Prior],
        max_iter: int | None = None,
        revise: Callable[[Fit], Fit] | None = None,
    ) -> Ascent[Fit]:
        """Iterate until the objective gains less than `tol` for each measured value."""
        n_values = sum(data.counts.sum() for data in self.data.views.values())
        step = partial(self.data.step, priors)
        return ascend(step, fit, max_iter or self.max_iter, self.tol * n_values, revise)

    def embed(self, fit: Fit, findings: Findings) -> Embedding:
        """The factors, those that explain most first, with their tables.

        Besides the tables of `factor_findings` there is

        selected_features
            view, feature, weight (the length of its loadings), selected, and under a spike-and-slab
            prior inclusion_probability (for MOFA, the highest over the active factors).
            The strongest features of each view come first.
        """
        r2 = {name: explained_by_factor(view) for name, view in fit.views.items()}
        strength = factor_strengths(fit)
        order = np.argsort(-strength, kind="stable")
        findings |= self._findings(fit, order, {name: each[order] for name, each in r2.items()})
        if strength.max() < _LEAST_EXPLAINED:
            fit = self.start(len(order), dict.fromkeys(self.views, Lasso(0)))
            findings |= Findings(notes={"method": [_NO_FACTOR]})
        sort = Rotation(np.zeros(len(order)), np.eye(len(order))[:, order])
        # Copies, which leave cached moments behind.
        models = {n: replace(m, loadings=replace(m.loadings)) for n, m in fit.models.items()}
        place = Chain(Placement(self.likelihoods, models, self.independent), sort)
        return Embedding(sort(self.data.place(fit.models)), place, findings)

    def _findings(self, fit: Fit, order: Array, r2: dict[str, Array]) -> Findings:
        loadings = {name: model.loadings.mean[order] for name, model in fit.models.items()}
        total = {name: explained(view) for name, view in fit.views.items()}
        selected = stacked([self._selection(name, view) for name, view in fit.views.items()])
        names = {name: data.name for name, data in self.data.views.items()}
        summary: ModelFit = {"n_factors": len(order), "likelihoods": names}
        notes = [
            f"{name} holds counts, so its Gaussian likelihood is for their logs, scaled for depth."
            for name, view in self.views.items()
            if view.kind == Kind.COUNTS and names[name] == "gaussian"
        ]
        own = fit_findings(
            summary, {"selected_features": selected}, {"method": notes} if notes else {}
        )
        return factor_findings(self.views, loadings, r2, total) | own

    def _selection(self, name: str, view: ViewFit) -> pd.DataFrame:
        loadings = view.model.loadings
        weights = np.linalg.norm(loadings.mean, axis=0)
        order = np.argsort(-weights, kind="stable")
        columns = {
            "view": name,
            "feature": self.views[name].features[order],
            "weight": weights[order],
        }
        included = loadings.inclusion
        if included.ndim == 2 and included.dtype != bool:
            # Where ARD has switched a factor off, spike and slab are alike and say nothing.
            included = included * (explained_by_factor(view) > _LEAST_ACTIVE)[:, None]
        included = np.atleast_2d(included).max(axis=0)[order]
        if included.dtype != bool:
            columns["inclusion_probability"] = included
        return pd.DataFrame(columns | {"selected": included > 0.5})

    @cached_property
    def _axes(self) -> Axes:
        joined = np.hstack(list(Completion(self.views)(self.views).values()))
        joined -= joined.mean(axis=0)
        return Axes(joined)


def explained(view: ViewFit) -> float:
    """The share of a view's variance, on its likelihood's working scale, that the fit explains."""
    return max(0.0, float(1 - view.residual_squares.sum() / view.working.centred_squares.sum()))


def explained_by_factor(view: ViewFit) -> Array:
    """1 − RSS/TSS, with each factor alone."""
    mean, regression = view.model.loadings.mean, view.regression
    gain = mean * (2 * regression.products - mean * np.einsum("llp->lp", regression.grams))
    return np.asarray(np.maximum(gain.sum(axis=1), 0) / view.working.centred_squares.sum())


def factor_strengths(fit: Fit) -> Array:
    """What each factor explains alone, summed over the views."""
    strengths: Array = np.sum([explained_by_factor(view) for view in fit.views.values()], axis=0)
    return strengths


def _varimax(loadings: Array) -> Array:
    """The rotation that maximises the variance of the squared loadings (Kaiser, 1958)."""
    rotation, reached = np.eye(loadings.shape[1]), 0.0
    for _ in range(_VARIMAX_ITERATIONS):
        rotated = loadings @ rotation
        squares = rotated * rotated
        left, values, right = np.linalg.svd(
            loadings.T @ (rotated * (squares - squares.mean(axis=0)))
        )
        rotation = left @ right
        if values.sum() < reached * (1 + 1e-4):
            break
        reached = values.sum()
    return rotation
