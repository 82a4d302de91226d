"""Smoothed distribution functions of many features, as GSVA needs them."""

import functools

import numpy as np
from scipy.special import eval_hermitenorm, factorial, ndtr, pdtr

from omistrat.linalg import Array
from omistrat.stats.linear_models import column_blocks

_CELL = 0.5  # In bandwidths.
_TERMS = 6
_REACH = 12  # Cells beyond which the normal distribution function is 0 or 1, to 1e-9.


def gaussian_cdf(values: Array, training: Array) -> Array:
    """The mean over training samples u of Φ((x − x_u)/h), with h a quarter of the feature's sd.

    Both are samples × features, and every feature must vary in `training`. Points are pooled in
    cells, and Φ is expanded about the cells' centres (a fast Gauss transform). That is right to
    1e-6, and takes time in proportion to the samples, where the plain sum takes their square.
    """
    low, width = training.min(axis=0), _CELL * training.std(axis=0, ddof=1) / 4
    spans = np.ceil((training.max(axis=0) - low) / width).astype(int) + 1
    narrowest_first = np.argsort(spans, kind="stable")
    smoothed = np.empty(values.shape[::-1])
    # The work on a block grows as the square of its widest feature, so the few wide ones go apart.
    cuts = {block.start for block in column_blocks(training)}
    cuts.update(np.flatnonzero(np.diff(np.log2(spans[narrowest_first]) // 0.5)) + 1)
    for columns in np.split(narrowest_first, sorted(cuts)[1:]):
        cells = int(spans[columns].max())
        origin, unit = low[columns, None], width[columns, None]
        index, offsets = _place((training.T[columns] - origin) / unit, cells)
        moments, power = np.empty((len(columns), _TERMS, cells)), np.ones(offsets.shape)
        for term in range(_TERMS):
            sums = np.bincount(index.ravel(), power.ravel(), len(columns) * cells)
            moments[:, term] = sums.reshape(-1, cells)
            power *= offsets
        places = (values.T[columns] - origin) / unit
        margin = 0 if places.min() >= 0 and places.max() <= cells - 1 else _REACH
        targets = cells + 2 * margin
        index, offsets = _place(np.clip(places + margin, 0, targets - 1), targets)
        series = moments.reshape(len(columns), -1) @ _translation(cells, margin)
        total = series[-1].take(index)
        for coefficients in series[-2::-1]:
            total *= offsets
            total += coefficients.take(index)
        smoothed[columns] = total
    # Rounded, so that equal features stay tied wherever they stood in a matrix product.
    return np.round(smoothed.T / len(training), 10)


def _place(places: Array, cells: int) -> tuple[Array, Array]:
    """Each point's cell, numbered through all features, and its offset from the centre."""
    nearest = np.rint(places)
    return nearest.astype(np.intp) + cells * np.arange(len(places))[:, None], places - nearest


@functools.lru_cache(maxsize=2)
def _translation(cells: int, margin: int) -> Array:
    """For each power of a target's offset, the map from the sources' moments to its coefficient."""
    reach = cells + margin
    gaps = _CELL * np.arange(-reach, reach + 1)
    orders = np.arange(2 * _TERMS - 2)[:, None]
    density = np.exp(-(gaps**2) / 2) / np.sqrt(2 * np.pi)
    derivatives = np.vstack(
        [ndtr(gaps), (-1.0) ** orders * eval_hermitenorm(orders, gaps) * density]
    )
    derivatives[np.abs(derivatives) < 1e-30] = 0  # Subnormal numbers slow BLAS down.
    target, source = np.ogrid[:_TERMS, :_TERMS]
    scales = _CELL ** (target + source) * (-1.0) ** source / (factorial(target) * factorial(source))
    by_gap = derivatives[target + source] * scales[:, :, None]
    gap = np.arange(-margin, cells + margin) - np.arange(cells)[:, None] + reach
    return np.asarray(by_gap.take(gap, axis=2).reshape(_TERMS, _TERMS * cells, -1))


def poisson_cdf(counts: Array, training: Array) -> Array:
    """The mean over training samples u of P(Poisson(x_u + 0.5) ≤ x), for each count x."""
    smoothed = np.empty(counts.shape)
    for feature in range(counts.shape[1]):  # Each has few distinct counts, and its own.
        levels, which = np.unique(counts[:, feature], return_inverse=True)
        means, repeats = np.unique(training[:, feature], return_counts=True)
        smoothed[:, feature] = (pdtr(levels[:, None], means + 0.5) @ repeats)[which]
    return smoothed / len(training)
