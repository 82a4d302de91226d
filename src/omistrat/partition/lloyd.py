"""Lloyd's iteration for many starts at once, on points or on a kernel."""

from collections.abc import Iterator

import numpy as np

from omistrat.linalg import Array

# Starts are run in batches whose costs stay in the processor's cache.
_BATCH_COSTS = 400_000
_FEW_CENTRES = 16
_ROUGH_TOLERANCE = 1e-6


class Points:
    """Patients by their coordinates. A centre is a point."""

    def __init__(self, points: Array, precision: type = np.float32) -> None:
        self.rows = (points - points.mean(axis=0)).astype(precision, copy=False)
        self.lengths = np.einsum("ij,ij->i", self.rows, self.rows)
        # With a row of ones, the product that gives −2 x·c adds |c|² too.
        self._columns = np.ones((points.shape[1] + 1, len(points)), dtype=precision)
        np.multiply(self.rows.T, -2, out=self._columns[:-1])

    def means(self, members: Array, sizes: Array) -> tuple[Array, Array]:
        """The centre of each row of 0/1 `members`, and its squared length."""
        centres = members @ self.rows / sizes[:, None]
        return centres, np.einsum("ij,ij->i", centres, centres)

    def costs(self, centres: Array, lengths: Array) -> Array:
        """|c|² − 2 x·c for every centre and patient."""
        return np.asarray(np.column_stack([centres, lengths]) @ self._columns)


class Products:
    """Patients by their inner products. A centre is its product with every patient."""

    def __init__(self, gram: Array, precision: type = np.float32) -> None:
        self.rows: Array = gram.astype(precision, copy=False)
        self.lengths = np.diag(self.rows).copy()

    def means(self, members: Array, sizes: Array) -> tuple[Array, Array]:
        """The centre of each row of 0/1 `members`, and its squared length."""
        # For a few centres, BLAS is quicker with the large matrix on the left.
        few = len(members) <= _FEW_CENTRES
        centres = np.ascontiguousarray((self.rows @ members.T).T if few else members @ self.rows)
        centres /= sizes[:, None]
        return centres, np.einsum("ij,ij->i", centres, members) / sizes

    def costs(self, centres: Array, lengths: Array) -> Array:
        """|c|² − 2 x·c for every centre and patient."""
        costs = centres * -2
        costs += lengths[:, None]
        return costs


Space = Points | Products


def cheapest_space(points: Array) -> Space:
    """An iteration takes two products with the points, or one with their Gram matrix."""
    if 2 * points.shape[1] <= len(points):
        return Points(points)
    centred = (points - points.mean(axis=0)).astype(np.float32)
    return Products(centred @ centred.T)


def costs_to(space: Space, positions: Array) -> Array:
    """The costs with the patients at `positions` as centres, along a new last axis."""
    flat = positions.ravel()
    return space.costs(space.rows[flat], space.lengths[flat]).reshape(*positions.shape, -1)


def draw_centres(
    space: Space, k: int, n_starts: int, rng: np.random.Generator, drawn: Array | None = None
) -> Array:
    """Greedy k-means++: each centre is the best of a few drawn by squared distance to the rest."""
    n_patients, starts = len(space.lengths), np.arange(n_starts)
    chosen = np.empty((n_starts, k), dtype=np.intp)
    if drawn is None:
        chosen[:, 0] = rng.integers(n_patients, size=n_starts)
    else:
        chosen[:, :1] = _draw(drawn, 1, rng)
    nearest = costs_to(space, chosen[:, 0])
    if drawn is not None:
        nearest = np.where(drawn, nearest, -space.lengths)
    for step in range(1, k):
        candidates = _draw(np.maximum(nearest + space.lengths, 0), 2 + int(np.log(k)), rng)
        costs = costs_to(space, candidates)
        np.minimum(costs, nearest[:, None], out=costs)
        best = np.einsum("ijk->ij", costs).argmin(axis=1)
        chosen[:, step], nearest = candidates[starts, best], costs[starts, best]
    return chosen


def _draw(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` columns for each row, in proportion to its weights."""
    n_rows, width = weights.shape
    cumulative = np.cumsum(weights, dtype=float)
    ends = np.append(0, cumulative[width - 1 :: width])[:, None]
    found = np.searchsorted(cumulative, rng.uniform(ends[:-1], ends[1:], (n_rows, count)))
    return np.asarray(np.clip(found - width * np.arange(n_rows)[:, None], 0, width - 1))


def settle(
    space: Space, costs: Array, max_iter: int, drawn: Array | None = None, hartigan: bool = False
) -> tuple[Array, Array]:
    """Iterate each start from its first `costs` (starts × k × n): labels and sums of squares.

    A start clusters only the patients marked in its row of `drawn`; the others get the label −1.
    It stops when its sum of squares no longer falls. For `hartigan`, see `_transfer_costs`.
    """
    n_starts, k, n_patients = costs.shape
    tolerance = _ROUGH_TOLERANCE if costs.dtype == np.float32 else 1e-13
    labels = np.empty((n_starts, n_patients), dtype=costs.dtype)
    totals = np.sum(space.lengths * (1 if drawn is None else drawn), axis=-1, dtype=float)
    totals = np.broadcast_to(totals, n_starts)
    inertia = np.full(n_starts, np.inf)
    active, numbers = np.arange(n_starts), np.arange(1, k + 1, dtype=costs.dtype)
    for _ in range(max_iter):
        members, sizes = _assign(space, costs, None if drawn is None else drawn[active])
        centres, lengths = space.means(members.reshape(-1, n_patients), sizes.ravel())
        reached = totals[active] - (sizes * lengths.reshape(-1, k)).sum(axis=1, dtype=float)
        going = inertia[active] - reached > tolerance * np.abs(reached)
        if not going.any():
            break
        if not going.all():
            kept = going.repeat(k)
            centres, lengths, members = centres[kept], lengths[kept], members[going]
            active, sizes, reached = active[going], sizes[going], reached[going]
        labels[active], inertia[active] = numbers @ members, reached
        costs = space.costs(centres, lengths).reshape(members.shape)
        if hartigan:
            _transfer_costs(space, costs, members, sizes[..., None])
    return labels.astype(np.intp) - 1, np.maximum(inertia, 0)


def _transfer_costs(space: Space, costs: Array, members: Array, sizes: Array) -> None:
    """Turn distances into what leaving and joining change in the sum of squares (Hartigan).

    With more dimensions than members, each patient draws its own centre so close that Lloyd's
    rule would never move it. The factors n/(n−1) and n/(n+1) take that pull out.
    """
    joining, leaving = sizes / (sizes + 1), sizes / np.maximum(sizes - 1, 1)
    members *= leaving - joining
    members += joining
    costs += space.lengths
    costs *= members
    costs -= space.lengths


def _assign(space: Space, costs: Array, drawn: Array | None) -> tuple[Array, Array]:
    """Indicators of the nearest centres, and the clusters' sizes. None is left empty."""
    k, n_patients = costs.shape[1:]
    least = costs.min(axis=1)
    if drawn is not None:
        least = np.where(drawn, least, np.nan)
    # A comparison is several times faster than argmin; the rare ties are settled below.
    members = (costs == least[:, None]).astype(costs.dtype)
    sizes = np.einsum("ijk->ij", members)
    expected = n_patients if drawn is None else drawn.sum(axis=1)
    for start in np.flatnonzero((sizes.sum(axis=1) != expected) | (sizes.min(axis=1) == 0)):
        rows = np.flatnonzero(~np.isnan(least[start]))
        labels = costs[start].argmin(axis=0)[rows]
        refill(labels, (least[start] + space.lengths)[rows], k)
        members[start] = 0
        members[start, labels, rows] = 1
        sizes[start] = np.bincount(labels)
    return members, sizes


def refill(labels: Array, misfit: Array, k: int) -> None:
    """Give each empty cluster the worst-fitted patient that another can spare."""
    for cluster in np.flatnonzero(np.bincount(labels, minlength=k) == 0):
        spare = np.bincount(labels, minlength=k)[labels] > 1
        labels[np.where(spare, misfit, -np.inf).argmax()] = cluster


def run_starts(
    space: Space,
    k: int,
    n_starts: int,
    rng: np.random.Generator,
    max_iter: int = 100,
    drawn: Array | None = None,
) -> Iterator[tuple[Array, Array]]:
    """`settle` from k-means++ starts, a batch at a time."""
    height = max(4, _BATCH_COSTS // (k * len(space.lengths)))
    for first in range(0, n_starts, height):
        among = None if drawn is None else drawn[first : first + height]
        centres = draw_centres(space, k, min(height, n_starts - first), rng, among)
        yield settle(space, costs_to(space, centres), max_iter, among, isinstance(space, Products))


def best_start(
    space: Space, k: int, n_starts: int, rng: np.random.Generator, max_iter: int = 100
) -> Array:
    """The labels of the k-means++ start that ends with the least sum of squares."""
    batches = run_starts(space, k, n_starts, rng, max_iter)
    bests = ((labels[inertia.argmin()], inertia.min()) for labels, inertia in batches)
    return np.asarray(min(bests, key=lambda best: best[1])[0])


def costs_of(space: Space, labels: Array) -> Array:
    """The costs, k × n, with the means of these clusters as centres."""
    members = (labels == np.arange(labels.max() + 1)[:, None]).astype(space.rows.dtype)
    return space.costs(*space.means(members, members.sum(axis=1)))


def polish(space: Space, labels: Array, max_iter: int = 100) -> tuple[Array, float]:
    """Reassign from these labels until they hold: labels and sum of squares."""
    settled, inertia = settle(space, costs_of(space, labels)[None], max_iter)
    return settled[0], float(inertia[0])
