"""Gaussian, Bernoulli and Poisson views, each reduced to weighted least squares.

A view's `Working` form bounds its log-likelihood from below by a quadratic in the predictor
η = a + w'z, so that one set of Gaussian updates serves every likelihood.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import gammaln
from sklearn.utils import gen_batches

from omistrat.cohort import Kind
from omistrat.errors import InputError, check_choice, keyword
from omistrat.integrate.factors.base import observed_entries
from omistrat.integrate.factors.moments import Predictor
from omistrat.integrate.per_view import by_view
from omistrat.linalg import Array
from omistrat.prepare.views import View, Views

LikelihoodChoice = str | list[str] | dict[str, str] | None

_BY_KIND = {Kind.BINARY: "bernoulli", Kind.COUNTS: "poisson"}
_BLOCK_VALUES = 12_000
_GAMMA_PREFERENCE = 1.5
# As a share of the Poisson variance. With less, the logistic bound is loose.
_LEAST_EXTRA_VARIANCE = 0.25


@dataclass(frozen=True)
class Working:
    """log p(x) ≥ constant − ½ Σ_ij τ_j t_ij (y_ij − η_ij)², apart from τ's normalising term.

    Attributes
    ----------
    weighted
        t × y, patients × features.
    weights
        t, or None where it is 1 throughout.
    squares
        Each feature's Σ_i t_ij E[y_ij²].
    """

    weighted: Array
    weights: Array | None
    squares: Array
    constant: float = 0.0

    @cached_property
    def sums(self) -> Array:
        """Each feature's Σ_i t_ij y_ij."""
        return np.asarray(self.weighted.sum(axis=0))

    @cached_property
    def totals(self) -> Array:
        """Each feature's Σ_i t_ij, kept above zero."""
        if self.weights is None:
            return np.full(self.weighted.shape[1], float(len(self.weighted)))
        return np.asarray(np.maximum(self.weights.sum(axis=0), 1e-12))

    @cached_property
    def centred_squares(self) -> Array:
        """Each feature's weighted sum of squares about its mean."""
        return np.asarray(np.maximum(self.squares - self.sums**2 / self.totals, 1e-12))


class Gaussian:
    """The prepared values are η plus normal noise, whose precision τ each feature learns."""

    name = "gaussian"
    has_noise = True

    def __init__(self, view: View) -> None:
        self.view = view
        self.observed = observed_entries(view)
        n_patients, n_features = view.values.shape
        self.counts, self.coverage = np.full(n_features, n_patients), np.ones(n_patients)
        if self.observed is not None:
            self.counts, self.coverage = self.observed.sum(axis=0), self.observed.mean(axis=1)

    def start(self) -> Working:
        """The working form before any factor is known."""
        values = self._masked(np.asarray(self.view.values, dtype=float))
        return Working(values, self.observed, np.einsum("ij,ij->j", values, values))

    def refresh(self, working: Working, predictor: Predictor, precision: Array) -> Working:
        """A bound that is at least as tight at this predictor."""
        return working

    def deviations(self, start: Working) -> Array:
        """Each feature's standard deviation, in which the lasso penalty is stated."""
        return np.sqrt(start.centred_squares / start.totals)

    def _masked(self, values: Array) -> Array:
        return values if self.observed is None else values * self.observed


class _Logistic(Gaussian):
    """p(x) ∝ exp(xψ) / (1 + exp ψ)^trials, where ψ = η + offset.

    It is bounded as by Jaakkola and Jordan, Stat. Comput. 10, 25 (2000).
    """

    has_noise = False

    def __init__(self, view: View, values: Array, trials: Array, offsets: Array) -> None:
        super().__init__(view)
        self._trials, self._offsets = self._masked(trials), offsets
        self._successes = values.sum(axis=0)
        self._excess = values - self._trials / 2
        self._constant = 0.0

    def start(self) -> Working:
        failures = self._trials.sum(axis=0) - self._successes
        log_odds = np.log((self._successes + 0.5) / (failures + 0.5))
        return self.at((log_odds + self._offsets) ** 2)

    def refresh(self, working: Working, predictor: Predictor, precision: Array) -> Working:
        return self.at(predictor.second_moment(self._offsets))

    def at(self, squared_contact: Array) -> Working:
        """The bound that is exact where ψ² takes these values. Their array is reused."""
        weights, weighted = squared_contact, np.empty_like(squared_contact)
        squares, constant = np.zeros(weights.shape[1]), self._constant
        for rows in _row_blocks(weights):
            trials, excess = self._trials[rows], self._excess[rows]
            half = np.sqrt(np.maximum(weights[rows], 1e-8)) / 2
            slope = np.tanh(half)
            weights[rows] = trials * slope / (4 * half)
            weighted[rows] = excess - weights[rows] * self._offsets[rows]
            inverse = 1 / np.maximum(weights[rows], 1e-100)
            squares += np.einsum("ij,ij->j", weighted[rows] * inverse, weighted[rows])
            constant += np.vdot(trials, np.log((1 + slope) / 2) + half * (slope / 2 - 1))
            constant += np.vdot(excess * inverse, excess) / 2
        return Working(weighted, weights, squares, float(constant))

    def deviations(self, start: Working) -> Array:
        share = self._successes / np.maximum(self._trials.sum(axis=0), 1e-12)
        return np.asarray(
            np.sqrt(self._successes * np.maximum(1 - share, 0) / np.maximum(self.counts, 1))
        )


class Bernoulli(_Logistic):
    """P(x = 1) = sigmoid(η)."""

    name = "bernoulli"

    def __init__(self, view: View) -> None:
        values = np.ascontiguousarray(np.nan_to_num(view.raw), dtype=float)
        _refuse_unless(view, (values == 0) | (values == 1), "Bernoulli likelihood needs 0 or 1")
        super().__init__(view, values, np.ones_like(values), np.zeros((len(values), 1)))


class PoissonGamma(_Logistic):
    """Poisson counts whose rate, depth × exp(η), has gamma noise: the negative binomial.

    Its bound is loose for high, overdispersed counts, and that of `PoissonLogNormal` for the
    others. `shapes` are those of each feature's gamma distribution.
    """

    name = "poisson"

    def __init__(self, view: View, shapes: Array) -> None:
        values, depths = _counts(view)
        super().__init__(view, values, values + shapes, np.log(depths))
        self._constant = float(
            (gammaln(values + shapes) - gammaln(shapes) - gammaln(values + 1)).sum()
        )


@dataclass(frozen=True, kw_only=True)
class _LogRates(Working):
    """With the posterior mean and variance of each entry's log rate, and its expected count."""

    means: Array
    variances: Array
    expected: Array


class PoissonLogNormal(Gaussian):
    """x ~ Poisson(depth × exp(η + e)), where e is normal noise of precision τ.

    The noise is the overdispersion of sequencing counts, without which the most expressed genes
    would outweigh every other view.
    """

    name = "poisson"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._values, depths = _counts(view)
        self._log_depths = np.log(depths)
        self._constant = float(
            (self._values * self._log_depths - gammaln(self._values + 1)).sum()
            + self.counts.sum() * (np.log(2 * np.pi) + 1) / 2
        )

    def start(self) -> Working:
        smoothed = self._values + 0.5
        return self._at(np.log(smoothed) - self._log_depths, 1 / (smoothed + 4))

    def refresh(self, working: Working, predictor: Predictor, precision: Array) -> Working:
        if not isinstance(working, _LogRates):
            raise TypeError("A Poisson view continues from its own working form.")
        means, variances = predictor.mean(), np.empty_like(working.variances)
        for rows in _row_blocks(means):
            mean, variance, rate = (
                working.means[rows],
                working.variances[rows],
                working.expected[rows],
            )
            step = (self._values[rows] - rate - precision * (mean - means[rows])) / (
                rate + precision
            )
            # Newton's step can overshoot upwards, where the rate is exponential; its log cannot.
            step = np.minimum(step, np.log1p(np.abs(step)))
            rate = rate * np.exp(step)
            means[rows] = mean + step
            damping = 1 + rate * variance**2 / 2
            variances[rows] = variance + (1 / (rate + precision) - variance) / damping
        return self._at(means, variances)

    def _at(self, means: Array, variances: Array) -> _LogRates:
        expected, weighted = np.empty_like(means), self._masked(means)
        constant = self._constant + float(np.vdot(self._values, means))
        for rows in _row_blocks(means):
            expected[rows] = np.exp(means[rows] + variances[rows] / 2 + self._log_depths[rows])
            each = np.log(variances[rows]) / 2 - expected[rows]
            constant += each.sum() if self.observed is None else np.vdot(each, self.observed[rows])
        squares = np.einsum("ij,ij->j", weighted, means) + self._masked(variances).sum(axis=0)
        return _LogRates(
            weighted, self.observed, squares, constant,
            means=means, variances=variances, expected=expected,
        )  # fmt: skip


Likelihood = Callable[[View], Gaussian]


def choose_likelihoods(views: Views, given: LikelihoodChoice) -> dict[str, Likelihood]:
    """Each view's likelihood: by its kind of values, unless `given` names one."""
    named = by_view("likelihoods", given, views)
    chosen: dict[str, Likelihood] = {}
    for name, view in views.items():
        family = (named[name] or _BY_KIND.get(view.kind, "gaussian")).lower()
        check_choice("likelihood", family, ("gaussian", "bernoulli", "poisson"))
        if family == "poisson":
            chosen[name] = _for_counts(view)
        else:
            chosen[name] = Bernoulli if family == "bernoulli" else Gaussian
    return chosen


def observe(views: Views, likelihoods: Mapping[str, Likelihood]) -> dict[str, Gaussian]:
    """Each view under its likelihood."""
    return {name: likelihoods[name](view) for name, view in views.items()}


def _for_counts(view: View) -> Likelihood:
    """Gamma noise, with the median feature's dispersion, unless its bound is the looser."""
    values, depths = _counts(view)
    exposure = depths * ~np.isnan(view.raw)
    means = (values.sum(axis=0) + 0.5) / (exposure.sum(axis=0) + 0.5)
    expected = exposure * means
    excess = ((values - expected) ** 2 - values).sum(axis=0)
    dispersion = np.median(excess / np.maximum((expected**2).sum(axis=0), 1e-12))
    shapes = 1 / np.maximum(dispersion, _LEAST_EXTRA_VARIANCE / means)
    contact = np.maximum(np.abs(np.log(means / shapes)), 1e-4)
    bound_curvature = (means + shapes) @ (np.tanh(contact / 2) / (2 * contact))
    # Both bounds curve more than the likelihood; the log-normal one by about the shape.
    if bound_curvature > _GAMMA_PREFERENCE * shapes.sum():
        return PoissonLogNormal
    return partial(PoissonGamma, shapes=shapes)


def _counts(view: View) -> tuple[Array, Array]:
    """The counts, with zero where missing, and a column of the patients' depths."""
    values = np.ascontiguousarray(np.nan_to_num(view.raw), dtype=float)
    # Estimated counts, such as RSEM's, need not be whole.
    whole = view.kind == Kind.COUNTS or values == np.rint(values)
    _refuse_unless(view, whole & (values >= 0), "Poisson likelihood needs counts")
    return values, np.ones((len(values), 1)) if view.depths is None else view.depths[:, None]


def _row_blocks(matrix: Array) -> Iterator[slice]:
    """A few rows at a time, so that temporaries stay in the processor's cache."""
    yield from gen_batches(len(matrix), max(1, _BLOCK_VALUES // matrix.shape[1]))


def _refuse_unless(view: View, allowed: Array, need: str) -> None:
    wrong = ~allowed & ~np.isnan(view.raw)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(
            f"{view.name}: the {need}, but feature {view.features[column]!r} holds "
            f"{view.raw[row, column]:.4g}. "
            f"Choose {keyword('param', {'likelihoods': view.name + '=gaussian'})}."
        )
