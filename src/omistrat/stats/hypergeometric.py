"""Tail probabilities of the overlap of two sets.

SciPy's ``hypergeom.sf`` takes 25 times as long, which over GO would add seconds to a run.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from omistrat.linalg import Array

_TERMS_AT_ONCE = 16


def overlap_p_value(
    overlap: ArrayLike, set_size: ArrayLike, list_size: ArrayLike, universe: ArrayLike
) -> Array:
    """P(X ≥ overlap), X the overlap of a set with a random list from the same universe.

    This is the upper tail of the hypergeometric distribution: Fisher's exact test, one-sided.
    """
    arrays = np.broadcast_arrays(*map(np.asarray, (overlap, set_size, list_size, universe)))
    x, m, q, n = (array.astype(float).ravel() for array in arrays)
    p_values = (x <= np.minimum(m, q)).astype(float)
    open_ = (x > np.maximum(0, m + q - n)) & (x <= np.minimum(m, q))
    x, m, q, n = x[open_], m[open_], q[open_], n[open_]
    # The series is summed away from the mode. Below it, that is the tail of the non-members.
    low = x * n <= m * q
    tail = _falling_tail(np.where(low, q - x + 1, x), np.where(low, n - m, m), q, n)
    p_values[open_] = np.where(low, 1 - tail, tail)
    return np.asarray(p_values.reshape(arrays[0].shape))


def ease_score(
    overlap: ArrayLike, set_size: ArrayLike, list_size: ArrayLike, universe: ArrayLike
) -> Array:
    """DAVID's cautious `overlap_p_value`, with one gene of the overlap taken away.

    References
    ----------
    Hosack et al., Genome Biol. 4, R70 (2003).
    """
    return overlap_p_value(*(np.asarray(n) - 1 for n in (overlap, set_size, list_size, universe)))


def _falling_tail(x: Array, m: Array, q: Array, n: Array) -> Array:
    first = np.exp(_log_choose(m, x) + _log_choose(n - m, q - x) - _log_choose(n, q))
    total, term = np.ones(len(x)), np.ones(len(x))
    active, steps = np.arange(len(x)), np.arange(_TERMS_AT_ONCE)[:, None]
    while len(active):
        k, members, drawn = x[active] + steps, m[active], q[active]
        ratios = (members - k) * (drawn - k) / ((k + 1) * (n[active] - members - drawn + k + 1))
        terms = term[active] * np.cumprod(ratios, axis=0)
        total[active] += terms.sum(axis=0)
        term[active] = terms[-1]
        active, steps = active[terms[-1] > 1e-17 * total[active]], steps + _TERMS_AT_ONCE
    return np.asarray(first * total)


def _log_choose(n: Array, k: Array) -> Array:
    return np.asarray(gammaln(n + 1) - gammaln(n - k + 1) - gammaln(k + 1))
