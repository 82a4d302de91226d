"""How much heavier than Student's the tail of a contrast's t statistics is, by permutation.

The mean of a few samples keeps the skew and the outliers of its feature, so against a large group
it reaches a large t far more often than normal values would. One feature has too few permutations
to show a p-value of 1e-5, but the false discovery rate depends only on the mean tail of all
features, and that their pooled permutations show.
"""

import numpy as np
from scipy.special import fdtri, stdtr, stdtridf

from omistrat.limits import ALPHA
from omistrat.linalg import Array
from omistrat.stats.linear_models import Design, column_blocks
from omistrat.stats.moderated import moderated_t

# A million statistics, of which 50 pass the level that the first discovery must reach.
_PERMUTATIONS = _FEATURES = 1000
_MOST_PRIOR_DF = 1e6
# Passed on by 20 samples against 40, or by 100 against any number. Up to there, t holds its level.
_HARMLESS_SKEW = 0.1


def lopsided(design: Design, contrasts: Array) -> Array:
    """Which contrasts pass much of a feature's skewness on to their estimate.

    With sample weights a, that share is Σa³/(Σa²)^1.5. It is 0 for equal groups and for pairs.
    """
    weights = design.sample_weights(contrasts)
    skew = (weights**3).sum(axis=0) / (weights**2).sum(axis=0) ** 1.5
    return np.asarray(np.abs(skew) > _HARMLESS_SKEW)


def excess_tails(
    values: Array,
    design: Design,
    contrasts: Array,
    rng: np.random.Generator,
    weights: Array | None = None,
    *,
    moderate: bool = True,
) -> Array:
    """For each contrast, what to add to 1/df for t to have the tail of its permutations.

    It is 0 unless the contrast is `lopsided` and that tail is heavier beyond chance.
    """
    excess, uneven = np.zeros(len(contrasts)), np.flatnonzero(lopsided(design, contrasts))
    if not len(uneven) or design.df < 1:
        return excess
    of_samples = design.sample_weights(contrasts)
    axes, lengths, _ = np.linalg.svd(of_samples, full_matrices=False)
    axes = axes[:, lengths > 1e-8 * lengths[0]]
    null, df = _without_differences(values, weights, design, contrasts, axes, moderate)
    orders = _permutations(design.strata, rng)
    for row in uneven:
        permuted = _less_covariates(of_samples[orders, row], design, axes)
        excess[row] = _excess(_shares(permuted, null), df, null.shape[1])
    return excess


def _less_covariates(values: Array, design: Design, axes: Array) -> Array:
    """Residuals, with what lies along the contrasts' `axes` left in."""
    return np.asarray(design.residuals(values) + axes @ (axes.T @ values))


def _without_differences(
    values: Array,
    weights: Array | None,
    design: Design,
    contrasts: Array,
    axes: Array,
    moderate: bool,
) -> tuple[Array, float]:
    """The values as they might be if nothing differed, and the degrees of freedom of their t.

    A feature's differences are cut to what chance gives the feature of its rank. Removing them
    whole would take a small group's outliers along. Features are scaled by their sum of squares,
    the prior's included.
    """
    gaps = np.isnan(values).sum(axis=0)
    null = values[:, (fullest := gaps <= np.median(gaps))]
    for columns in column_blocks(null):
        block = _less_covariates(_filled(null[:, columns], design), design, axes)
        if weights is not None:
            own = weights[:, np.flatnonzero(fullest)[columns]]
            block = _less_covariates(np.sqrt(own) * block, design, axes)
        null[:, columns] = block
    fit = design.fit(null, contrasts)
    test = moderated_t(fit, moderate=moderate)
    prior_df, count = min(test.prior_df, _MOST_PRIOR_DF), axes.shape[1]
    df = prior_df + design.df
    within = prior_df * test.prior_variance + design.df * fit.variance + 1e-300
    along = axes.T @ null
    between = (along**2).sum(axis=0) + 1e-300
    order = np.argsort(between / within, kind="stable")
    by_chance = fdtri(count, df, (order.argsort() + 1) / (len(order) + 1)) * within * count / df
    kept = np.minimum(between, by_chance)
    null -= axes @ (along * (1 - np.sqrt(kept / between)))
    null /= np.sqrt(within + kept)
    return null.astype(np.float32)[:, order], df + count - 1


def _filled(values: Array, design: Design) -> Array:
    """Gaps get about their fitted values, so that they are no outliers of their group."""
    if (missing := np.isnan(values)).any():
        values = np.where(missing, np.nanmean(values, axis=0), values)
        values -= missing * design.residuals(values)
    return values


def _permutations(strata: Array, rng: np.random.Generator) -> Array:
    """Samples × permutations: the sample of its own stratum that takes each one's place."""
    shuffled = (strata + rng.random((_PERMUTATIONS, len(strata)))).argsort(axis=1)
    return np.asarray(shuffled.T[strata.argsort(kind="stable").argsort()])


def _shares(permuted: Array, null: Array) -> Array:
    """The share of a feature's sum of squares along a permuted contrast, which is t²/(t² + df).

    Beyond a thousand features, each thousand gets its own part of the permutations.
    """
    lengths = np.linalg.norm(permuted, axis=0)
    kept = lengths > 1e-6 * lengths.max()
    units = (permuted[:, kept] / lengths[kept]).T.astype(np.float32)
    parts = -(-null.shape[1] // _FEATURES)
    products = [units[part::parts] @ null[:, part::parts].copy() for part in range(parts)]
    return np.asarray(np.square(np.concatenate(products, axis=None)))


def _excess(shares: Array, df: float, features: int) -> float:
    count = int(np.ceil(len(shares) * ALPHA / min(features, _FEATURES)))
    share = min(float(np.partition(shares, -count)[-count]), 1 - 1e-6)
    t = np.sqrt(df * share / (1 - share))
    expected = 2 * stdtr(df, -t) * len(shares)
    if count - 3 * np.sqrt(count) <= expected:
        return 0.0
    return float(1 / stdtridf(count / len(shares) / 2, -t) - 1 / df)
