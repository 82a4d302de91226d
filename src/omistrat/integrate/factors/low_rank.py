"""A low-rank matrix of natural parameters for all the views together (LRAcluster)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, logit

from omistrat.cohort import Kind
from omistrat.errors import check_at_least
from omistrat.integrate.base import Embedding
from omistrat.integrate.complete import Completion
from omistrat.integrate.factors.base import Axes, FactorsByK
from omistrat.integrate.factors.tables import regression_findings
from omistrat.integrate.summary import fit_findings
from omistrat.linalg import Array, principal_components
from omistrat.prepare.views import Views

# The Bernoulli likelihood's curvature is at most ¼, so this step never overshoots.
_STEP = 4
_SPARE_COMPONENTS = 30
_TOLERANCE = 1e-3
_PLACING_ITERATIONS = 100


class LowRank(FactorsByK):
    """Maximise the likelihood under a nuclear-norm penalty just large enough for the rank.

    0/1 views are Bernoulli, and the others Gaussian as prepared. Without 0/1 views the answer is
    the principal components, each shortened by the singular value of the first that is left out.

    Parameters
    ----------
    n_factors
        The rank. By default k and the spare ones.
    max_iter
        The most iterations, where there is a 0/1 view.
    spare_factors
        Factors beyond k, for axes that are no subtypes, such as purity or quality.

    References
    ----------
    Wu et al., BMC Genomics 16, 1022 (2015).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> Method(integrate=LowRank(), n_clusters=3).fit(simulate_cohort()).embedding_.shape
    (120, 5)
    """

    def __init__(
        self, n_factors: int | None = None, max_iter: int = 200, spare_factors: int = 2
    ) -> None:
        self.n_factors = n_factors
        self.max_iter = max_iter
        self.spare_factors = spare_factors

    def fitter(self, views: Views, seed: int) -> Callable[[int], Embedding]:
        check_at_least(1, max_iter=self.max_iter)
        data = _Data.learn(views)
        return partial(self._fit, views, data, Axes(data.gaussian(views)))

    def _fit(self, views: Views, data: "_Data", axes: Axes, rank: int) -> Embedding:
        events = data.events(views)
        scores, loadings = np.empty((views.n_patients, 0)), np.empty((0, 0))
        if len(data.means):
            components = axes.leading(rank + (_SPARE_COMPONENTS if events.size else 1))
            scores, loadings = components.scores, components.loadings
        log_odds, converged = np.zeros(events.shape), False
        for _ in range(self.max_iter):
            working = np.hstack([scores, data.working(events, log_odds)])
            found = principal_components(working, rank + 1)
            lengths = np.linalg.norm(found.scores, axis=0)
            # Singular values that tie with the first one left out must not all vanish.
            shrink = np.maximum(1 - lengths[rank:].sum() / lengths[:rank], _TOLERANCE)
            of_scores, of_events = np.vsplit(found.loadings[:, :rank], [scores.shape[1]])
            before, log_odds = log_odds, found.scores[:, :rank] * shrink @ of_events.T
            if converged := bool(
                np.linalg.norm(log_odds - before) <= _TOLERANCE * np.linalg.norm(log_odds)
            ):
                break
        place = _Place(data, loadings @ of_scores, of_events, shrink)
        factors = place(views)
        findings = regression_findings(views, factors) | fit_findings({"converged": converged})
        return Embedding(factors, place, findings)


@dataclass(frozen=True)
class _Data:
    """The Gaussian views side by side, and the 0/1 views side by side."""

    completion: Completion
    binary: list[str]
    means: Array
    base_log_odds: Array

    @classmethod
    def learn(cls, views: Views) -> "_Data":
        binary = [name for name, view in views.items() if view.kind == Kind.BINARY]
        means = [view.values.mean(axis=0) for name, view in views.items() if name not in binary]
        rates = [np.nanmean(views[name].raw, axis=0) for name in binary]
        log_odds = logit(np.clip(np.concatenate([[], *rates]), _TOLERANCE, 1 - _TOLERANCE))
        return cls(Completion(views), binary, np.concatenate([[], *means]), log_odds)

    def gaussian(self, views: Views) -> Array:
        """Centred, with estimates for the views that a patient lacks."""
        blocks = [
            block for name, block in self.completion(views).items() if name not in self.binary
        ]
        return np.asarray(np.hstack([np.empty((views.n_patients, 0)), *blocks]) - self.means)

    def events(self, views: Views) -> Array:
        """NaN where a value or the whole view is missing."""
        blocks = [np.empty((views.n_patients, 0))]
        for name in self.binary:
            width = len(self.completion.training[name].features)
            blocks.append(np.full((views.n_patients, width), np.nan))
            if name in views:
                blocks[-1][views[name].rows] = views[name].raw
        return np.hstack(blocks)

    def working(self, events: Array, log_odds: Array) -> Array:
        """The log odds after one step up the likelihood."""
        residuals: Array = np.nan_to_num(events - expit(self.base_log_odds + log_odds))
        return np.asarray(log_odds + _STEP * residuals)


@dataclass(frozen=True)
class _Place:
    """The same iteration for any patients, with the loadings held."""

    data: _Data
    of_gaussian: Array
    of_events: Array
    shrink: Array

    def __call__(self, views: Views) -> Array:
        fixed, events = self.data.gaussian(views) @ self.of_gaussian, self.data.events(views)
        factors: Array = fixed * self.shrink
        for _ in range(_PLACING_ITERATIONS if events.size else 0):
            working = self.data.working(events, factors @ self.of_events.T)
            factors = (fixed + working @ self.of_events) * self.shrink
        return factors
