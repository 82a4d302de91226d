"""Multi-omics factor analysis."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from omistrat.integrate.base import Embedding, Integrator, SharedFactors
from omistrat.integrate.factors.ascent import Ascent
from omistrat.integrate.factors.base import check_factors, check_share
from omistrat.integrate.factors.inference import Data, Fit
from omistrat.integrate.factors.latent import LatentModel, explained_by_factor, factor_strengths
from omistrat.integrate.factors.likelihoods import LikelihoodChoice
from omistrat.integrate.factors.moments import Loadings
from omistrat.integrate.factors.pca import Chain, Rotation
from omistrat.integrate.factors.priors import Prior, RelevanceSpikeSlab
from omistrat.integrate.summary import fit_findings
from omistrat.prepare.views import Views
from omistrat.progress import stage

_DEFAULT_FACTORS = 10


class Mofa(Integrator):
    """Variational group factor analysis, with ARD and spike-and-slab priors on the loadings.

    Parameters
    ----------
    n_factors
        How many factors it starts with. By default 10, or as many as a small cohort holds.
    likelihoods
        gaussian, bernoulli or poisson, for all views or as mrna=poisson,mutation=bernoulli. By
        default 0/1 views are Bernoulli, counts Poisson and the others Gaussian.
    prune_below
        A factor that explains less than this share of every view is dropped, unless that would
        lower the ELBO. 0 keeps every factor.
    max_iter
        The most iterations.
    tol
        It has converged when an iteration raises the ELBO by less than this per measured value.
    weigh_factors
        Cluster the factors in proportion to the variance that each explains. False clusters them at
        equal variance, as MOFA2 does, where a weak factor counts as much as the strongest.

    References
    ----------
    Argelaguet et al., Mol. Syst. Biol. 14, e8124 (2018).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=Mofa(n_factors=4), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        n_factors: int | None = None,
        likelihoods: LikelihoodChoice = None,
        prune_below: float = 0.005,
        max_iter: int = 1000,
        tol: float = 2e-6,
        weigh_factors: bool = True,
    ) -> None:
        self.n_factors = n_factors
        self.likelihoods = likelihoods
        self.prune_below = prune_below
        self.max_iter = max_iter
        self.tol = tol
        self.weigh_factors = weigh_factors

    def represent(self, views: Views, seed: int) -> Embedding:
        """The factors, with the tables of `LatentModel.embed` and ``elbo`` (iteration, elbo)."""
        check_share(prune_below=self.prune_below)
        if self.n_factors is not None:
            check_factors(self.n_factors, views)
        model = LatentModel(views, self.likelihoods, self.max_iter, self.tol, independent=True)
        with stage("Fitting factors"):
            ascent = self._fit(model)
        trace = pd.DataFrame({"iteration": np.arange(len(ascent.trace)) + 1, "elbo": ascent.trace})
        elbo = fit_findings({"elbo": ascent.state.objective}, {"elbo": trace})
        factors = model.embed(ascent.state, ascent.findings | elbo)
        strength = np.sort(factor_strengths(ascent.state))[::-1]
        if not self.weigh_factors or not strength.any():
            return factors
        weigh = Rotation(np.zeros(len(strength)), np.diag(np.sqrt(strength / strength[0])))
        place = Chain(factors.place, weigh)
        return SharedFactors(weigh(factors.values), place, factors.findings, whole=factors)

    def _fit(self, model: LatentModel) -> Ascent[Fit]:
        priors = dict.fromkeys(model.views, RelevanceSpikeSlab())
        fit = model.start(self.n_factors or _DEFAULT_FACTORS, priors)
        return model.climb(fit, priors, revise=lambda fit: self._pruned(model.data, priors, fit))

    def _pruned(self, data: Data, priors: Mapping[str, Prior], fit: Fit) -> Fit:
        """Without its inactive factors, or failing that the weakest, if the ELBO does not fall."""
        strength = np.max([explained_by_factor(view) for view in fit.views.values()], axis=0)
        order = np.argsort(strength, kind="stable")
        inactive = min(int((strength < self.prune_below).sum()), len(strength) - 1)
        for dropped in sorted({inactive, min(inactive, 1)} - {0}, reverse=True):
            kept = np.sort(order[dropped:])
            models = {}
            for name, model in fit.models.items():
                old = model.loadings
                loadings = Loadings(old.mean[kept], old.spread[kept], old.inclusion[kept])
                models[name] = replace(model, loadings=loadings)
            workings = {name: view.working for name, view in fit.views.items()}
            scores = fit.scores.mapped(np.eye(len(strength))[kept])
            smaller = data.maximise(scores, models, workings, priors)
            if smaller.objective >= fit.objective:
                return smaller
        return fit
