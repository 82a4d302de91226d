"""The running sum of gene set enrichment, and its test on a ranked list."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from omistrat.linalg import Array

_FIRST_DRAWS = 1000
# A p-value that rests on this many random sets is known to within about a tenth of itself.
_ENOUGH_EXCEEDANCES = 100
_BLOCK_VALUES = 200_000
_STEPWISE_BATCH = 400


def sets_by_size(membership: scipy.sparse.csr_array) -> Iterator[tuple[Array, Array]]:
    """The rows of all sets of one size, and their members as sets × size."""
    sizes = np.diff(membership.indptr)
    for size in np.unique(sizes[sizes > 0]):
        rows = np.flatnonzero(sizes == size)
        yield rows, membership.indices[membership.indptr[rows, None] + np.arange(size)]


def walk(positions: Array, weights: Array) -> tuple[Array, Array]:
    """The running sum just after and just before each member, as size × sets.

    The walk goes down a ranked list with these `weights`. It rises by a member's share of its
    set's weight, and falls by 1/(number of non-members) elsewhere, so its extremes lie at members.
    `positions` (sets × size) are the members' places in the list, ascending.
    """
    places = np.ascontiguousarray(positions.T)
    size, batch = places.shape
    steps = weights.take(places)
    steps[:, ~steps.any(axis=0)] = 1
    if batch >= _STEPWISE_BATCH:  # np.cumsum is not vectorised, and whole rows are.
        for row in range(1, size):
            steps[row] += steps[row - 1]
    else:
        np.cumsum(steps, axis=0, out=steps)
    steps *= 1 / steps[-1]
    before = (np.arange(size, dtype=places.dtype)[:, None] - places).astype(weights.dtype)
    before *= 1 / max(1, len(weights) - size)
    after = before + steps
    before[1:] += steps[:-1]
    return after, before


@dataclass(frozen=True)
class RankedEnrichment:
    """For each set: its score, the normalised one, the p-value, and the place of the peak."""

    es: Array
    nes: Array
    p_value: Array
    peak: Array


def preranked_gsea(
    statistic: Array,
    membership: scipy.sparse.csr_array,
    *,
    draws: int = 10_000,
    seed: int = 0,
    upward: Array | None = None,
) -> RankedEnrichment:
    """Whether each set's genes gather at an end of a list that is sorted by falling `statistic`.

    ES is the largest deviation of the `walk` with weights |statistic|. It is compared with random
    sets of the same size whose ES has the same sign: NES = ES / |their mean|, and
    p = (1 + those as extreme)/(1 + all of them). Drawing stops early for a set that is plainly
    not extreme. A set without members gives NaN. `upward` says, for each set, on which side of
    zero the deviation is taken.

    References
    ----------
    Subramanian et al., PNAS 102, 15545 (2005).
    """
    weights = np.abs(statistic) / (np.abs(statistic).max() or 1)
    es, peak = np.full(membership.shape[0], np.nan), np.zeros(membership.shape[0], dtype=int)
    for rows, members in sets_by_size(membership):
        members = np.sort(members, axis=1)
        after, before = walk(members, weights)
        es[rows] = (
            _signed_extreme(after, before)
            if upward is None
            else np.where(upward[rows], after.max(axis=0), before.min(axis=0))
        )
        member = np.where(es[rows] > 0, after.argmax(axis=0), before.argmin(axis=0))
        peak[rows] = members[np.arange(len(rows)), member]

    sizes = np.diff(membership.indptr)
    alike, extreme, total = np.zeros((3, len(es)))
    rng, single = np.random.default_rng(seed), weights.astype(np.float32)
    for done in range(0, draws, _FIRST_DRAWS):
        open_ = (sizes > 0) & (extreme < _ENOUGH_EXCEEDANCES)
        if not open_.any():
            break
        drawn = _random_prefixes(
            rng, len(weights), sizes[open_].max(), min(_FIRST_DRAWS, draws - done)
        )
        for size in np.unique(sizes[open_]):
            rows = np.flatnonzero(open_ & (sizes == size))
            null = _null_scores(drawn[:, :size], single) * np.where(es[rows] > 0, 1, -1)[:, None]
            alike[rows] += (null >= 0).sum(axis=1)
            extreme[rows] += (null >= np.abs(es[rows, None]) - 1e-6).sum(axis=1)
            total[rows] += np.maximum(null, 0).sum(axis=1)
    nes = es * alike / np.where(total > 0, total, np.nan)
    return RankedEnrichment(es, nes, np.where(sizes > 0, (1 + extreme) / (1 + alike), np.nan), peak)


def _signed_extreme(after: Array, before: Array) -> Array:
    top, bottom = after.max(axis=0), before.min(axis=0)
    return np.asarray(np.where(top > -bottom, top, bottom))


def _random_prefixes(rng: np.random.Generator, genes: int, size: int, count: int) -> Array:
    """Rows of distinct places, every prefix of which is a random set.

    Each row is a run of one shuffle, so that a shuffle of many genes serves many rows.
    """
    runs = genes // size
    shuffles = [rng.permutation(genes)[: runs * size] for _ in range(-(-count // runs))]
    return np.reshape(shuffles, (-1, size))[:count].astype(np.int32)


def _null_scores(drawn: Array, weights: Array) -> Array:
    blocks = np.array_split(drawn, -(-drawn.size // _BLOCK_VALUES))
    return np.concatenate([_signed_extreme(*walk(np.sort(b, axis=1), weights)) for b in blocks])
