"""The iCluster family: k − 1 normal factors with sparse loadings."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from omistrat.errors import InputError, check_between
from omistrat.findings import Findings
from omistrat.integrate.base import Embedding, Representation
from omistrat.integrate.factors.ascent import Ascent
from omistrat.integrate.factors.base import FactorsByK, check_share
from omistrat.integrate.factors.inference import Fit, ViewFit
from omistrat.integrate.factors.latent import LatentModel
from omistrat.integrate.factors.likelihoods import Gaussian, LikelihoodChoice
from omistrat.integrate.factors.moments import times
from omistrat.integrate.factors.priors import FeatureSpikeSlab, Lasso
from omistrat.integrate.per_view import by_view
from omistrat.integrate.summary import ModelFit, fit_findings
from omistrat.linalg import Array
from omistrat.prepare.views import Views

PenaltyChoice = float | str | list[float | str] | dict[str, float | str]

_STARTING_PENALTY = 0.03
_PENALTY_GRID = [round(0.03 * 2 ** (step / 2), 4) for step in range(-4, 8)]
_TUNING_ITERATIONS = 10
_LASSO_UPDATES = 2


class _Family(FactorsByK):
    likelihoods: LikelihoodChoice = "gaussian"
    max_iter: int
    tol: float

    def factors_for(self, k: int) -> int:
        return k - 1

    def fitter(self, views: Views, seed: int) -> Callable[[int], Embedding]:
        model = LatentModel(views, self.likelihoods, self.max_iter, self.tol)
        return lambda count: self._embed(model, count)

    def rate(
        self, views: Views, representations: dict[int, Representation], seed: int
    ) -> pd.Series | None:
        """Where the variance explained levels off: what the last factor adds, over the next."""
        if self.n_factors is not None:
            return None
        ks = list(representations)
        neighbours = {k + step for k in ks for step in (-1, 1)} - {1, *ks}
        fits = representations | self.represent_each(views, sorted(neighbours), seed)
        explained = {1: 0.0} | {
            k: np.mean(list(fit.findings.summary["fit"]["variance_explained"].values()))
            for k, fit in fits.items()
        }
        # What a factor of pure noise would add keeps the ratio of two tiny gains near 1.
        noise = 1 / views.n_patients + 1 / sum(len(view.features) for view in views.values())
        gains = {
            k: max(explained[k] - explained[k - 1], 0) + noise for k in {*ks, *(k + 1 for k in ks)}
        }
        return pd.Series({k: gains[k] / gains[k + 1] for k in ks}, name="levelling of the fit")

    def _embed(self, model: LatentModel, count: int) -> Embedding:
        raise NotImplementedError


class ICluster(_Family):
    """Gaussian factors of the prepared views, with a lasso on each view's loadings.

    Parameters
    ----------
    n_factors
        The number of factors. By default k − 1.
    penalty
        λ, as a correlation under which a loading is zero; or bic, to tune it. Give one for all
        views, or mrna=0.1,mirna=bic.
    max_iter
        The most iterations.
    tol
        It has converged when an iteration gains less log-likelihood than this per measured value.

    References
    ----------
    Shen, Olshen and Ladanyi, Bioinformatics 25, 2906-2912 (2009).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=ICluster(penalty=0.1), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        n_factors: int | None = None,
        penalty: PenaltyChoice = 0.03,
        max_iter: int = 1000,
        tol: float = 2e-6,
    ) -> None:
        self.n_factors = n_factors
        self.penalty = penalty
        self.max_iter = max_iter
        self.tol = tol

    def _embed(self, model: LatentModel, count: int) -> Embedding:
        """Adds the table ``penalties``: view, likelihood, penalty, selected (features), bic."""
        given = self._penalties(model.views)
        priors = {name: Lasso(given.get(name, _STARTING_PENALTY)) for name in model.views}
        fit = model.start(count, priors, varimax=True)
        tuned = [name for name in priors if name not in given]
        if not tuned:
            ascent = model.climb(fit, priors)
            return model.embed(ascent.state, self._findings(model, priors, ascent))

        fit = model.climb(fit, priors, min(_TUNING_ITERATIONS, self.max_iter)).state
        steps = {name: _best_step(model.data.views[name], fit.views[name]) for name in tuned}
        # On weak data BIC would empty a factor that k subtypes need, so relax until none is empty.
        for relaxed in range(max(steps.values()) + 1):
            priors |= {name: Lasso(_PENALTY_GRID[max(0, steps[name] - relaxed)]) for name in tuned}
            ascent = model.climb(model.data.step(priors, fit, 0), priors)
            loadings = np.hstack([each.loadings.mean for each in ascent.state.models.values()])
            if loadings.any(axis=1).all():
                break
        return model.embed(ascent.state, self._findings(model, priors, ascent))

    def _penalties(self, views: Views) -> dict[str, float]:
        """The penalties that are not to be tuned."""
        penalties = {}
        for name, value in by_view("penalty", self.penalty, views, "bic").items():
            if str(value).lower() != "bic":
                penalties[name] = _number(value)
                check_share(penalty=penalties[name])
        return penalties

    def _findings(
        self, model: LatentModel, priors: Mapping[str, Lasso], ascent: Ascent[Fit]
    ) -> Findings:
        rows = []
        for name, view in ascent.state.views.items():
            data, mean = model.data.views[name], view.model.loadings.mean
            selected = int(mean.any(axis=0).sum())
            rows.append((name, data.name, priors[name].penalty, selected, _bic(data, view, mean)))
        table = pd.DataFrame(rows, columns=["view", "likelihood", "penalty", "selected", "bic"])
        summary: ModelFit = {"objective": ascent.state.objective, "bic": float(table["bic"].sum())}
        return ascent.findings | fit_findings(summary, {"penalties": table})


class IClusterPlus(ICluster):
    """Factors of Gaussian, Bernoulli and Poisson views, with a lasso on each view's loadings.

    Parameters
    ----------
    n_factors
        The number of factors. By default k − 1.
    penalty
        bic tunes each view's λ. A number fixes it, as a correlation under which a loading is zero.
        Give one for all views, or mrna=0.1,mirna=bic.
    likelihoods
        gaussian, bernoulli or poisson, for all views or as mrna=poisson,mutation=bernoulli. By
        default 0/1 views are Bernoulli, counts Poisson and the others Gaussian.
    max_iter
        The most iterations.
    tol
        It has converged when an iteration gains less log-likelihood than this per measured value.

    References
    ----------
    Mo et al., PNAS 110, 4245-4250 (2013).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=IClusterPlus(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        n_factors: int | None = None,
        penalty: PenaltyChoice = "bic",
        likelihoods: LikelihoodChoice = None,
        max_iter: int = 1000,
        tol: float = 2e-6,
    ) -> None:
        super().__init__(n_factors, penalty, max_iter, tol)
        self.likelihoods = likelihoods


class IClusterBayes(_Family):
    """Factors on which each feature either loads or does not, with the probability that it does.

    Parameters
    ----------
    n_factors
        The number of factors. By default k − 1.
    prior_inclusion
        The prior probability that a feature loads on the factors.
    likelihoods
        gaussian, bernoulli or poisson, for all views or as mrna=poisson,mutation=bernoulli. By
        default 0/1 views are Bernoulli, counts Poisson and the others Gaussian.
    max_iter
        The most iterations.
    tol
        It has converged when an iteration raises the ELBO by less than this per measured value.

    References
    ----------
    Mo et al., Biostatistics 19, 71-86 (2018).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=IClusterBayes(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        n_factors: int | None = None,
        prior_inclusion: float = 0.1,
        likelihoods: LikelihoodChoice = None,
        max_iter: int = 1000,
        tol: float = 2e-6,
    ) -> None:
        self.n_factors = n_factors
        self.prior_inclusion = prior_inclusion
        self.likelihoods = likelihoods
        self.max_iter = max_iter
        self.tol = tol

    def _embed(self, model: LatentModel, count: int) -> Embedding:
        check_between(0, 1, prior_inclusion=self.prior_inclusion)
        priors = dict.fromkeys(model.views, FeatureSpikeSlab(self.prior_inclusion))
        ascent = model.climb(model.start(count, priors), priors)
        elbo = fit_findings({"elbo": ascent.state.objective})
        return model.embed(ascent.state, ascent.findings | elbo)


def _best_step(data: Gaussian, view: ViewFit) -> int:
    """Where on the grid BIC is lowest, at these factors. It needs no pass over the data."""
    loadings, scores = view.model.loadings, []
    for penalty in _PENALTY_GRID:
        for _ in range(_LASSO_UPDATES):
            loadings = Lasso(penalty).update(view.regression, loadings)
        scores.append(_bic(data, view, loadings.mean))
    return int(np.argmin(scores))


def _bic(data: Gaussian, view: ViewFit, mean: Array) -> float:
    """−2 log-likelihood given the factors, plus log n for each non-zero loading."""
    regression, fitted = view.regression, view.model.loadings.mean
    gains = [
        (each * (2 * regression.products - times(regression.grams, each))).sum(axis=0)
        for each in (fitted, mean)
    ]
    squares = np.maximum(view.residual_squares + gains[0] - gains[1], 1e-12)
    if data.has_noise:
        squares = data.counts * (np.log(2 * np.pi * squares / np.maximum(data.counts, 1)) + 1)
    deviance = squares.sum() - 2 * view.working.constant
    return float(deviance + np.count_nonzero(mean) * np.log(len(data.view.rows)))


def _number(value: float | str) -> float:
    try:
        return float(value)
    except ValueError:
        raise InputError(f"penalty must be a number or 'bic', not {value!r}.") from None
