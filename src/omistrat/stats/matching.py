"""Whether rows of two matrices belong to the same individual, from their canonical correlations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression, minimize_scalar
from scipy.special import expit

from omistrat.linalg import Array

# The share of rows that are expected to be wrong, before the data are seen.
PRIOR = 0.01
_ONE_WAY = 0.1
_FOLDS = 5
_RIDGE = 3.0
_SHIFTS = 20
_SUSPECTS = (200, 2000)
_ROUNDS = 10


@dataclass(frozen=True)
class Link:
    """Canonical axes of two matrices for each fold, and their correlations on held-out rows.

    Both matrices have a row for every individual, which is NaN for those who lack it.
    """

    left: Array
    right: Array
    left_axes: Array
    right_axes: Array
    correlations: Array

    @classmethod
    def fit(cls, left: Array, right: Array, trusted: Array) -> Self:
        """Learn from the `trusted` rows that both have."""
        rows = np.flatnonzero(trusted & ~np.isnan(left[:, 0] + right[:, 0]))
        left, right = (_scaled(each, rows) for each in (left, right))
        x, y, fold = left[rows], right[rows], rows % _FOLDS
        pairs = [_canonical_axes(x[fold != each], y[fold != each]) for each in range(_FOLDS)]
        a, b = (np.array(axes) for axes in zip(*pairs, strict=True))
        u, v = _held_out(x, a, fold), _held_out(y, b, fold)
        u_size, v_size = (np.sqrt((each**2).mean(axis=0)) + 1e-12 for each in (u, v))
        # Later axes cannot truly correlate more than earlier ones, which steadies the estimates.
        r = isotonic_regression((u * v).mean(axis=0) / u_size / v_size, increasing=False).x
        kept = r > 1 / np.sqrt(len(rows))
        a, b = (a / u_size)[..., kept], (b / v_size)[..., kept]
        return cls(left, right, a, b, np.minimum(r[kept], 0.99))

    def reversed(self) -> "Link":
        """The same link, seen from the right."""
        return Link(self.right, self.left, self.right_axes, self.left_axes, self.correlations)

    def evidence(self, rows: Array, others: Array, *, crossed: bool = False) -> Array:
        """The log likelihood ratio that a left row and a right row are one individual's.

        `rows` are paired off with each line of `others`, or `crossed` with all of them. A lacking
        row gives 0.
        """
        r = self.correlations
        shared, own, constant = r / (1 - r**2), r**2 / (1 - r**2) / 2, -np.log1p(-(r**2)).sum() / 2
        total = np.zeros((len(rows), len(others)) if crossed else others.shape)
        for fold in range(_FOLDS):
            held = rows % _FOLDS == fold
            u = self.left[rows[held]] @ self.left_axes[fold]
            v = (self.right[others] if crossed else self.right) @ self.right_axes[fold]
            if crossed:
                total[held] = (u * shared) @ v.T - (u**2 @ own)[:, None] - v**2 @ own
            else:
                paired = others[:, held]
                products = np.einsum("ij,lij->li", u * shared, v[paired])
                total[:, held] = products - u**2 @ own - (v**2 @ own)[paired]
        return np.nan_to_num(total + constant)


@dataclass(frozen=True)
class Mismatches:
    """For each row of one matrix, how it goes with the same individual's rows of the others.

    Attributes
    ----------
    evidence
        The log likelihood ratio that it is theirs, before calibration.
    probability
        The chance that it is not.
    partner
        The row that it was most likely exchanged with, or -1 if there is no such pair.
    power
        The share of exchanges between random individuals that would seem more likely than not.
    """

    evidence: Array
    probability: Array
    partner: Array
    power: float


def find_mismatches(links: Sequence[Link], rows: Array) -> Mismatches:
    """Judge these `rows` of the matrix that is on the left of all `links`."""

    def evidence(first: Array, second: Array, crossed: bool = False) -> Array:
        return np.sum([each.evidence(first, second, crossed=crossed) for each in links], axis=0)

    # Neighbours in the order of ids are often alike, so strangers come from far along it.
    shifts = np.unique(np.linspace(0, len(rows), _SHIFTS + 2).astype(int))[1:-1]
    middle = len(shifts) // 2
    found = evidence(rows, np.array([np.roll(rows, by) for by in (0, -shifts[middle], *shifts)]))
    matched, strangers = found[0], found[2:]
    weight = _calibration(matched, strangers)
    alone, pair_prior = _odds(np.log(PRIOR) - weight * matched), np.log(PRIOR / len(rows))

    suspects = np.argsort(matched, kind="stable")[: np.clip(2 * (alone > 1).sum(), *_SUSPECTS)]
    fit = weight * evidence(rows[suspects], rows[suspects], crossed=True)
    # Where rows moved along a chain or a circle, only one leg of an exchange fits.
    legs = np.logaddexp(fit + fit.T, np.log(_ONE_WAY) + np.logaddexp(fit, fit.T))
    exchange = _odds(
        legs - weight * np.add.outer(matched[suspects], matched[suspects]) + pair_prior
    )
    chances = _pairing(exchange / np.outer(1 + alone[suspects], 1 + alone[suspects]))
    exchanged, partner = np.zeros(len(rows)), np.full(len(rows), -1)
    exchanged[suspects] = chances.sum(axis=1)
    first, second = np.nonzero((chances > 0.5) & (np.minimum(fit, fit.T) > np.log(_ONE_WAY)))
    partner[suspects[first]] = rows[suspects[second]]
    # A poor sample of the right patient also fits badly, but still better than a stranger's.
    typical = np.ma.median(np.ma.masked_equal(strangers, 0), axis=0).filled(0)
    probability = exchanged + (1 - exchanged) * (matched < typical) * alone / (1 + alone)

    # The same judgement, of the exchange of each row with one of its strangers.
    theirs, ours = np.roll(found[1], shifts[middle]), strangers[middle]
    alone = _odds(np.log(PRIOR) - weight * ours)
    free = np.logaddexp(weight * theirs, np.log(PRIOR))
    exchanged = _odds(
        weight * (matched + np.roll(matched, shifts[middle]) - ours) - free + pair_prior
    )
    planted = (exchanged + alone * (ours < typical)) / (1 + exchanged + alone)
    return Mismatches(matched, probability, partner, float((planted > 0.5).mean()))


def _pairing(odds: Array) -> Array:
    """The chance of each pair, given its odds by itself, when a row can be in only one.

    This is belief propagation: `free` is how free each column's row is for each other row.
    """
    np.fill_diagonal(odds, 0)
    free = np.ones(odds.shape)
    for _ in range(_ROUNDS):
        offers = odds * free
        free = 1 / (1 + np.maximum(offers.sum(axis=1) - offers.T, 0))
    offers = odds * free
    return np.asarray(offers / (1 + offers.sum(axis=1, keepdims=True)))


def _calibration(matched: Array, strangers: Array) -> float:
    """The factor that makes the evidence a true log likelihood ratio, by logistic regression.

    The data are not Gaussian, and several matrices say the same thing twice. A few of the
    `matched` may be wrong, and must not flatten the fit.
    """

    def loss(weight: float) -> float:
        right = np.log(2 * PRIOR + (1 - 2 * PRIOR) * expit(weight * matched)).mean()
        return float(np.logaddexp(0, weight * strangers).mean() - right)

    return float(minimize_scalar(loss, bounds=(0, 1), method="bounded").x)


def _odds(logarithm: Array) -> Array:
    return np.asarray(np.exp(np.minimum(logarithm, 300)))


def _scaled(values: Array, rows: Array) -> Array:
    centred = values - values[rows].mean(axis=0)
    return np.asarray(centred / (np.sqrt((centred[rows] ** 2).mean()) or 1))


def _canonical_axes(x: Array, y: Array) -> tuple[Array, Array]:
    a, b = _whitening(x), _whitening(y)
    left, _, right = np.linalg.svd(a.T @ (x.T @ y) @ b, full_matrices=False)
    return a @ left, b @ right.T


def _whitening(values: Array) -> Array:
    """With a ridge that grows with the number of columns for each row."""
    rows, columns = values.shape
    variances, axes = np.linalg.eigh(values.T @ values / rows)
    return np.asarray(axes / np.sqrt(variances + _RIDGE * columns / rows))


def _held_out(values: Array, axes: Array, fold: Array) -> Array:
    scores = np.empty((len(values), axes.shape[2]))
    for each in range(_FOLDS):
        scores[fold == each] = values[fold == each] @ axes[each]
    return scores
