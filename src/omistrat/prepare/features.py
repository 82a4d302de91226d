"""Statistics of single features, for filtering, imputing and ranking them."""

import functools

import numpy as np
import pandas as pd

from omistrat.knowledge.loci import sex_chromosomes
from omistrat.linalg import Array

_MAD_TO_SD = 1.4826
_ROUNDING_NOISE = 1e-10


def medians(values: Array) -> Array:
    """The median of each column's measured values; NaN where it has none."""
    ordered = np.sort(values, axis=0)
    measured = (~np.isnan(values)).sum(axis=0)
    columns = np.arange(values.shape[1])
    return np.asarray((ordered[(measured - 1) // 2, columns] + ordered[measured // 2, columns]) / 2)


def impute_medians(values: Array) -> Array:
    """Fill missing values with their column's median, or 0 where it has none."""
    missing = np.isnan(values)
    gaps = np.flatnonzero(missing.any(axis=0))
    if not len(gaps):
        return values
    fill = np.zeros(values.shape[1])
    fill[gaps] = np.nan_to_num(medians(values[:, gaps]))
    return np.asfortranarray(np.where(missing, fill, values))


def median_absolute_deviations(values: Array) -> Array:
    """1.4826 · median|x − median x| of each column."""
    return _MAD_TO_SD * medians(np.abs(values - medians(values)))


def widest(spreads: tuple[Array, Array], names: pd.Index, count: int) -> Array:
    """Positions of the `count` largest by the first spread, then by the second, then by name."""
    # Single precision makes near-ties true ties.
    first, second = (-spread.astype(np.float32) for spread in spreads)
    order = np.lexsort([second, first])
    last = order[count - 1]
    tied = ((first == first[last]) & (second == second[last]))[order]
    # Names are slow to sort, and matter only at the cut.
    order[tied] = order[tied][names[order[tied]].argsort()]
    return order[:count]


def ranges_and_magnitudes(values: Array) -> Array:
    """Two rows for `varies`: each column's range and largest absolute value; 0 if it is empty."""
    high, low = np.fmax.reduce(values), np.fmin.reduce(values)
    return np.nan_to_num([high - low, np.maximum(high, -low)])


def varies(deviations: Array, magnitudes: Array) -> Array:
    """Which features vary by more than the rounding of their own values or of the view's."""
    floor = np.finfo(float).eps * 10 * np.median(magnitudes)
    return np.asarray(deviations > np.maximum(_ROUNDING_NOISE * magnitudes, floor))


def sex_linked(names: pd.Index) -> Array:
    """Positions of the features that lie on X or Y."""
    return _sex_linked(tuple(names.tolist()))


@functools.lru_cache(maxsize=16)
def _sex_linked(names: tuple[str, ...]) -> Array:
    """Every fold asks about the same features."""
    return pd.Index(names, dtype=object).get_indexer(sex_chromosomes(names).index)
