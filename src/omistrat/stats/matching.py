"""Whether rows of two matrices belong to the same individual, from their canonical correlations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression, minimize_scalar
from scipy.special import expit

from omistrat.linalg import Array

# The share of rows that are expected to be wrong, before the data are seen.
PRIOR = 0.01
_ONE_WAY = 0.1
_FOLDS = 5
_RIDGE = 3.0
_STRANGERS = 20
_LEARNED_FROM = 1000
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
        rows = _evenly(np.flatnonzero(trusted & ~np.isnan(left[:, 0] + right[:, 0])))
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

    def evidence(self, rows: Array, others: Array) -> Array:
        """The log likelihood ratio that a left row and a right row are one individual's.

        `others` has a line of right rows for each of `rows`, or one line for them all. A lacking
        row gives 0.
        """
        r = self.correlations
        shared, own, constant = r / (1 - r**2), r**2 / (1 - r**2) / 2, -np.log1p(-(r**2)).sum() / 2
        total = np.zeros((len(rows), others.shape[-1]))
        for fold in range(_FOLDS):
            held = rows % _FOLDS == fold
            needed, at = np.unique(others[held] if others.ndim > 1 else others, return_inverse=True)
            u = self.left[rows[held]] @ self.left_axes[fold]
            v = self.right[needed] @ self.right_axes[fold]
            if others.ndim > 1:
                at = at.reshape(-1, others.shape[1])
                products = np.einsum("ij,ilj->il", u * shared, v[at])
            else:
                products = (u * shared) @ v[at].T
            total[held] = products - (u**2 @ own)[:, None] - (v**2 @ own)[at]
        return np.asarray(np.nan_to_num(total + constant))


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

    def evidence(left: Array, right: Array) -> Array:
        return np.asarray(
            np.sum([each.evidence(rows[left], rows[right]) for each in links], axis=0)
        )

    def strangers(some: Array) -> Array:
        # Neighbours in the order of ids are often alike, so these come from all along it.
        shifts = np.unique(np.linspace(0, len(rows), _STRANGERS + 2).astype(int))[1:-1]
        return np.asarray((some[:, None] + shifts) % len(rows))

    everyone = np.arange(len(rows))
    matched = evidence(everyone, everyone[:, None])[:, 0]
    sample = _evenly(everyone)
    unmatched = evidence(sample, strangers(sample))
    weight = _calibration(matched[sample], unmatched)

    count = np.clip(2 * (weight * matched < np.log(PRIOR)).sum(), *_SUSPECTS)
    suspects = np.argsort(matched, kind="stable")[:count]
    own, fit = weight * matched[suspects], weight * evidence(suspects, suspects)
    chances = _pairing(_exchange_odds(own[:, None], own, fit, fit.T, len(rows)))
    typical = weight * _typical(evidence(suspects, strangers(suspects)))
    probability, partner = np.zeros(len(rows)), np.full(len(rows), -1)
    probability[suspects] = _wrong(chances.sum(axis=1), own, typical)
    first, second = np.nonzero((chances > 0.5) & (np.minimum(fit, fit.T) > np.log(_ONE_WAY)))
    partner[suspects[first]] = rows[suspects[second]]

    # The same judgement, had each row of the sample been exchanged with one of its strangers.
    middle = unmatched.shape[1] // 2
    others = strangers(sample)[:, middle]
    ours, theirs = unmatched[:, middle], evidence(others, sample[:, None])[:, 0]
    ours, theirs, *legs = weight * np.array([ours, theirs, matched[sample], matched[others]])
    odds = _exchange_odds(ours, theirs, legs[0], legs[1], len(rows))
    planted = _wrong(odds / (1 + odds), ours, weight * _typical(unmatched))
    return Mismatches(matched, probability, partner, float((planted > 0.5).mean()))


def _exchange_odds(first: Array, second: Array, forth: Array, back: Array, count: int) -> Array:
    """From how well two rows fit where they are, and how well each fits the other's place."""
    # Where rows moved along a chain or a circle, only one leg of an exchange fits.
    legs = np.logaddexp(forth + back, np.log(_ONE_WAY) + np.logaddexp(forth, back))
    staying = np.logaddexp(first, np.log(PRIOR)) + np.logaddexp(second, np.log(PRIOR))
    return np.asarray(np.exp(np.minimum(np.log(PRIOR / count) + legs - staying, 300)))


def _wrong(exchanged: Array, own: Array, typical: Array) -> Array:
    """A poor sample of the right individual also fits badly, but better than a stranger's."""
    return np.asarray(exchanged + (1 - exchanged) * (own < typical) * expit(np.log(PRIOR) - own))


def _typical(unmatched: Array) -> Array:
    """Each row's median evidence with strangers who share a matrix with it."""
    medians = pd.DataFrame(np.where(unmatched == 0, np.nan, unmatched)).median(axis=1)
    return medians.fillna(0).to_numpy()


def _evenly(rows: Array) -> Array:
    """A stride of one more than a multiple of the folds keeps them even."""
    return rows[:: 1 + _FOLDS * (len(rows) // (_FOLDS * _LEARNED_FROM))]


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
