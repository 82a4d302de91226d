"""Penalised Cox regression along a path of penalties, with Breslow's rule for ties.

It minimises −ℓ(β)/n + λ·(α‖β‖₁ + (1 − α)‖β‖²/2), as glmnet does. With α > 0, Newton steps on the
few coefficients that are not zero replace glmnet's many passes over single coordinates.

References
----------
Simon, Friedman, Hastie and Tibshirani, J. Stat. Softw. 39(5), 1-13 (2011).
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from omistrat.linalg import Array
from omistrat.stats.risk_sets import RiskSets

_MOST_STEPS = 200
_HALVINGS = 30
_MOST_ENTERING = 50
# Keeps the Newton system definite where features repeat each other.
_DAMPING = 1e-5


class PartialLikelihood:
    """Breslow's partial likelihood, as a function of each patient's log hazard."""

    def __init__(self, time: Array, event: Array) -> None:
        self.risk = RiskSets(time, event)
        self._latest_first = np.argsort(-self.risk.time, kind="stable")

    def __call__(self, log_hazard: Array) -> tuple[float, Array]:
        """The log-likelihood, and its gradient: each patient's event less those expected."""
        risk, shifted = self.risk, log_hazard - log_hazard.max()
        hazard = np.exp(shifted)
        totals = self._at_risk(hazard) + 1e-300
        expected = hazard * np.concatenate([[0], np.cumsum(risk.deaths / totals)])[risk.reached]
        value = shifted[risk.event].sum() - risk.deaths @ np.log(totals)
        return float(value), risk.event - expected

    def information(self, x: Array, log_hazard: Array, residuals: Array) -> Array:
        """Minus the Hessian in the coefficients of x, in single precision: it only guides steps."""
        hazard, x = np.exp(log_hazard - log_hazard.max()), x.astype(np.float32)
        scale = np.sqrt(self.risk.deaths) / (self._at_risk(hazard) + 1e-30)
        means = self._at_risk(x * hazard[:, None].astype(np.float32))
        means *= scale[:, None]
        x *= np.sqrt(np.maximum(self.risk.event - residuals, 0))[:, None]
        return np.asarray((x.T @ x - means.T @ means).astype(float))

    def cumulative_hazard(self, log_hazard: Array, times: Array) -> Array:
        """Breslow's estimate at these times, for a patient whose log hazard is 0."""
        steps = np.cumsum(self.risk.deaths / self._at_risk(np.exp(log_hazard)))
        return np.concatenate([[0], steps])[np.searchsorted(self.risk.times, times, side="right")]

    def _at_risk(self, values: Array) -> Array:
        return np.asarray(np.cumsum(values[self._latest_first], axis=0)[self.risk.at_risk - 1])


def largest_penalty(
    x: Array, likelihood: PartialLikelihood, l1_ratio: float, offset: Array | float = 0
) -> float:
    """The least penalty at which every coefficient is zero. `l1_ratio` must be above 0."""
    return float(np.abs(likelihood(np.zeros(len(x)) + offset)[1] @ x).max()) / len(x) / l1_ratio


def cox_path(
    x: Array,
    likelihood: PartialLikelihood,
    penalties: Iterable[float],
    l1_ratio: float = 1,
    *,
    offset: Array | float = 0,
    tolerance: float = 1e-3,
) -> Iterator[Array]:
    """Yield the coefficients of patients × features under each penalty, which should fall.

    Features are not scaled. Each fit ends when no gradient is off by `tolerance`, relative to the
    penalty or, for ridge, to the coefficient's precision.
    """
    x = np.asfortranarray(x - x.mean(axis=0), dtype=float)
    if not l1_ratio:
        yield from _ridge_path(x, likelihood, penalties, offset, tolerance)
        return
    beta = np.zeros(x.shape[1])
    for penalty in penalties:
        lasso, ridge = penalty * l1_ratio * len(x), penalty * (1 - l1_ratio) * len(x)
        limit = tolerance * penalty * len(x)
        yield (beta := _elastic_net(x, likelihood, offset, beta, lasso, ridge, limit))


def _ridge_path(
    x: Array,
    likelihood: PartialLikelihood,
    penalties: Iterable[float],
    offset: Array | float,
    tolerance: float,
) -> Iterator[Array]:
    """L-BFGS, scaled by the curvature at zero, which is nearly exact on principal components."""
    curvature = likelihood.risk.event.mean() * np.einsum("ij,ij->j", x, x)
    beta = before = np.zeros(x.shape[1])

    def objective(scaled: Array, scale: Array, ridge: float) -> tuple[float, Array]:
        beta = scaled * scale
        value, residuals = likelihood(x @ beta + offset)
        return ridge * (beta @ beta) / 2 - value, (ridge * beta - residuals @ x) * scale

    limits = {"gtol": tolerance, "ftol": 0.0, "maxiter": _MOST_STEPS}
    for ridge in (penalty * len(x) for penalty in penalties):
        scale = 1 / np.sqrt(curvature + ridge)
        # Penalties usually fall in even steps, so the last change foretells the next.
        start = (2 * beta - before) / scale
        found = minimize(objective, start, (scale, ridge), "L-BFGS-B", jac=True, options=limits)
        before, beta = beta, found.x * scale
        yield beta


def _elastic_net(
    x: Array,
    likelihood: PartialLikelihood,
    offset: Array | float,
    start: Array,
    lasso: float,
    ridge: float,
    tolerance: float,
) -> Array:
    def evaluate(columns: Array, beta: Array) -> tuple[float, Array, Array]:
        log_hazard = columns @ beta + offset
        value, residuals = likelihood(log_hazard)
        return lasso * np.abs(beta).sum() + ridge * (beta @ beta) / 2 - value, log_hazard, residuals

    beta = start.copy()
    loss, log_hazard, residuals = evaluate(x[:, beta != 0], beta[beta != 0])
    for _ in range(_MOST_STEPS):
        pull = residuals @ x - ridge * beta
        excess = np.where(beta == 0, np.abs(pull) - lasso, 0)
        entering = np.argsort(-excess, kind="stable")[: min(_MOST_ENTERING, (excess > 0).sum())]
        own = np.union1d(np.flatnonzero(beta), entering)
        before, columns = beta[own], x[:, own]
        signs = np.sign(np.where(before != 0, before, pull[own]))
        downhill = pull[own] - lasso * signs
        if np.abs(downhill).max(initial=0) <= tolerance:
            break
        curvature = likelihood.information(columns, log_hazard, residuals)
        curvature[np.diag_indices(len(own))] += ridge + _DAMPING * curvature.trace() / len(own)
        step = _newton_point(before, signs, downhill, curvature) - before
        for halving in range(_HALVINGS):
            if (trial := evaluate(columns, after := before + step / 2**halving))[0] < loss:
                beta[own], (loss, log_hazard, residuals) = after, trial
                break
        else:
            break
    return beta


def _newton_point(beta: Array, signs: Array, downhill: Array, curvature: Array) -> Array:
    """Walk along Newton's step. Each coefficient that reaches zero stays there, and the rest of
    the step is bent around it by a rank-one change of the inverse curvature."""
    try:
        factor = cho_factor(curvature, check_finite=False)
    except np.linalg.LinAlgError:
        factor = cho_factor(np.diag(np.abs(curvature).sum(axis=1)), check_finite=False)
    point, rest = beta.copy(), cho_solve(factor, downhill, check_finite=False)
    held, bends = np.zeros(len(beta), dtype=bool), np.empty((0, len(beta)))
    while len(crossing := np.flatnonzero((point + rest) * signs < 0)):
        shares = -point[crossing] / rest[crossing]
        first, share = crossing[shares.argmin()], shares.min()
        point, rest = point + share * rest, (1 - share) * rest
        unit = np.arange(len(beta)) == first
        column = cho_solve(factor, unit, check_finite=False) - bends[:, first] @ bends
        rest -= column * rest[first] / column[first]
        bends = np.vstack([bends, column / np.sqrt(column[first])])
        held[first] = True
        point[held], rest[held] = 0, 0
    return np.asarray(point + rest)
