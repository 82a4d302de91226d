"""Whether 0/1 traits are more common in one group, given covariates and pairs of samples.

It is the score test of a conditional logistic regression of the group on the trait, so one fit
without the traits serves them all. With pairs alone it is McNemar's exact test, and with one factor
alone it has the statistic of Cochran, Mantel and Haenszel.
"""

import numpy as np
import scipy.sparse
from scipy.special import betainc, expit

from omistrat.linalg import Array

# Keeps the fit finite where a batch holds only one group. Such samples then count for nothing.
_RIDGE = 1e-8
_MOST_STEPS = 50


def excess_test(traits: Array, inside: Array, patients: Array, terms: Array) -> tuple[Array, Array]:
    """For each trait: its carriers in the group less those expected, and the one-sided p-value.

    Parameters
    ----------
    traits
        Samples × traits: 0, 1, or NaN where it was not assayed.
    inside, patients
        Whether each sample is in the group, and whose it is. A patient's first sample on each
        side counts. Patients on both sides are compared with themselves, others with each other.
    terms
        Samples × covariates, without an intercept.

    Examples
    --------
    >>> gained = np.tile([[0.0], [1.0]], (5, 1))
    >>> excess_test(gained, gained[:, 0] > 0, np.arange(10) // 2, np.empty((10, 0)))
    (array([2.5]), array([0.03125]))
    """
    excess, p_values = np.zeros(traits.shape[1]), np.ones(traits.shape[1])
    known, sides = ~np.isnan(traits), 2 * patients + inside
    panels: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(np.packbits(known, axis=0).T):
        panels.setdefault(pattern.tobytes(), []).append(column)
    for columns in panels.values():
        rows = np.flatnonzero(known[:, columns[0]])
        rows = rows[np.unique(sides[rows], return_index=True)[1]]
        if inside[rows].any() and not inside[rows].all():
            excess[columns], p_values[columns] = _score_test(
                traits[rows[:, None], columns], inside[rows], patients[rows], terms[rows]
            )
    return excess, p_values


def _score_test(traits: Array, inside: Array, patients: Array, terms: Array) -> tuple[Array, Array]:
    """A pair becomes one row, its sample in the group less the other, and has no intercept."""
    _, codes, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    alone = sizes[codes] == 1
    signs = np.where(alone | inside, 1.0, -1.0)
    joined = scipy.sparse.csr_array((signs, (codes, np.arange(len(codes)))))
    spread = np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), np.inf)
    design = joined @ np.column_stack([alone, (terms - terms.mean(axis=0)) / spread])
    response = np.bincount(codes, inside)
    chance = _fitted_chances(design, response)

    weight = chance * (1 - chance)
    solved = np.linalg.solve(_information(design, weight), design.T * weight)
    residuals = joined @ traits.astype(float)
    residuals -= design @ (solved @ residuals)
    # A fitted term uses up variance: in a batch of n, this is the hypergeometric's n/(n − 1).
    weight = weight / np.maximum(1 - np.einsum("ij,ji->i", design, solved), 0.5)
    excess, squares = (response - chance) @ residuals, residuals**2
    third = (weight * (1 - 2 * chance)) @ (squares * residuals)
    return excess, _upper_tail(excess, weight @ squares, third)


def _information(design: Array, weight: Array) -> Array:
    return np.asarray(design.T * weight @ design + _RIDGE * np.eye(design.shape[1]))


def _fitted_chances(design: Array, response: Array) -> Array:
    slopes, chance = np.zeros(design.shape[1]), np.full(len(design), 0.5)
    for _ in range(_MOST_STEPS):
        score = design.T @ (response - chance) - _RIDGE * slopes
        step = np.linalg.solve(_information(design, chance * (1 - chance)), score)
        if step @ score < 1e-12:
            break
        slopes += step
        chance = expit(design @ slopes)
    return chance


def _upper_tail(excess: Array, variance: Array, third: Array) -> Array:
    """From the binomial with this variance and skew. The normal's is too thin for rare traits."""
    variance = np.maximum(variance, 1e-12)
    chance = np.clip((1 - third / variance) / 2, 1e-3, 1 - 1e-3)
    expected = variance / (1 - chance)
    hits = np.maximum(expected + excess, 1e-12)
    trials = np.maximum(expected / chance, hits)
    return np.asarray(betainc(hits, trials - hits + 1, expected / trials))
