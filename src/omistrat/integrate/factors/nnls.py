"""Many small non-negative least-squares problems at once, solved exactly."""

import numpy as np

from omistrat.linalg import Array

_RIDGE = 1e-11
_BLOCK_VALUES = 2_000_000
# With more unknowns than this, few problems share a set of free ones.
_MOST_GROUPED = 12
_FULL_EXCHANGES = 3


def nnls(grams: Array, owner: Array, linear: Array, guess: Array | None = None) -> Array:
    """Minimise ½x'Gx − b'x over x ≥ 0, by block principal pivoting.

    Parameters
    ----------
    grams
        Starts × distinct matrices × k × k.
    owner
        Which of the matrices each problem has.
    linear
        b: starts × problems × k.
    guess
        An earlier solution. It saves time and does not change the answer.

    References
    ----------
    Kim and Park, SIAM J. Sci. Comput. 33, 3261 (2011).
    """
    n_starts, n_grams, k, _ = grams.shape
    size = np.trace(grams, axis1=2, axis2=3)[..., None, None]
    size = np.where(size > 0, size, 1)
    grams = grams + _RIDGE * size * np.eye(k)
    if n_grams == 1:
        solution = (linear @ np.linalg.inv(grams[:, 0])).reshape(-1, k)
        pending = np.flatnonzero(_count(solution < 0))
    else:
        solution = np.ones((n_starts * len(owner), k))
        pending = np.arange(len(solution))
    free = (solution if guess is None else guess.reshape(-1, k)) > 0
    owners = (np.arange(n_starts)[:, None] * n_grams + owner).ravel()
    grams, size = (grams / size).reshape(-1, k, k), size.reshape(-1, 1)
    height = max(1, _BLOCK_VALUES // k**2)
    for start in range(0, len(pending), height):
        block = pending[start : start + height]
        targets = linear.reshape(-1, k)[block] / size[owners[block]]
        solution[block] = _pivot(grams, owners[block], targets, free[block])
    return solution.reshape(linear.shape)


def _pivot(grams: Array, owners: Array, linear: Array, free: Array) -> Array:
    k = linear.shape[1]
    solution = np.empty_like(linear)
    pending = np.arange(len(linear))
    slack = -1e-12 * (np.abs(linear) @ np.ones((k, 1)))
    fewest, stalled = np.full(len(linear), k + 1), np.zeros(len(linear), dtype=int)
    for _ in range(20 + 10 * k):
        values = _solve(grams, owners[pending], linear[pending], free)
        solution[pending] = np.maximum(values, 0) * free
        wrong = values < slack[pending]
        counts = _count(wrong)
        left = np.flatnonzero(counts)
        if not len(left):
            break
        pending, free, wrong, counts = pending[left], free[left], wrong[left], counts[left]
        stalled = np.where(counts < fewest[left], 0, stalled[left] + 1)
        fewest = np.minimum(fewest[left], counts)
        # Exchanging every wrong unknown can cycle; exchanging only the first cannot.
        cautious = stalled >= _FULL_EXCHANGES
        wrong[cautious] &= wrong[cautious].cumsum(axis=1) == 1
        free ^= wrong
    return solution


def _solve(grams: Array, owners: Array, linear: Array, free: Array) -> Array:
    """The free unknowns, and in the other places the gradient. Both should be non-negative."""
    k = linear.shape[1]
    if k > _MOST_GROUPED:
        systems = np.where(free[:, None], grams[owners], -np.eye(k))
        return np.linalg.solve(systems, linear[..., None])[..., 0]
    codes, group = np.unique((owners << k) + free @ (1 << np.arange(k)), return_inverse=True)
    patterns = codes[:, None, None] >> np.arange(k) & 1
    inverses = np.linalg.inv(np.where(patterns, grams[codes >> k], -np.eye(k)))
    return np.asarray(np.einsum("mij,mj->mi", inverses.take(group, axis=0), linear))


def _count(flags: Array) -> Array:
    # Far quicker than summing along a short last axis.
    return flags @ np.ones(flags.shape[1], dtype=np.float32)
