"""Empty gaps between large groups, which a neighbour graph misses under stronger gradients."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from omistrat.cohort import Kind
from omistrat.integrate.weighted.profiles import PATIENTS_PER_PREDICTOR, NormalisedView, Profile
from omistrat.limits import ALPHA, MIN_SUBTYPE_SIZE
from omistrat.linalg import Array, one_hot, unit_rows

_ROUNDS = 8
_STARTS = 40


@dataclass(frozen=True)
class Gaps:
    """The gaps of one view.

    Attributes
    ----------
    profile
        Has a coordinate across each gap, which is zero in its middle.
    rows, sides
        The view's patients, and patients × gaps: who lies above.
    """

    profile: Profile
    rows: Array
    sides: Array


def find_gaps(views: Iterable[NormalisedView], separation: float, least_share: float) -> list[Gaps]:
    """Cuts that leave `least_share` of the patients on each side, `separation` deviations apart.

    A lone gap is what sex or two batches give, so it takes a second to count, in any view.
    Discrete views are left out: there every genotype lies apart from the next.
    """
    found = [
        gaps
        for each in views
        if each.view.kind not in (Kind.BINARY, Kind.CALLS)
        and (gaps := _gaps_of(each, separation, least_share))
    ]
    return found if sum(gaps.sides.shape[1] for gaps in found) > 1 else []


def set_apart(graph: Array, found: list[Gaps]) -> Array:
    """The graph in which the groups between the gaps are unconnected: their eigenvalues are 1."""
    basis = _group_contrasts(found, len(graph)).astype(graph.dtype)
    rest = graph - basis @ (basis.T @ graph)
    apart: Array = rest + (basis - rest @ basis) @ basis.T
    return apart


def _group_contrasts(found: list[Gaps], n_patients: int) -> Array:
    """An orthonormal basis of the contrasts between the groups that the gaps leave.

    A patient who lacks one of their views, or is a stray between them, has zeros.
    """
    sides = []
    for gaps in found:
        sides.append(np.full((n_patients, gaps.sides.shape[1]), -1))
        sides[-1][gaps.rows] = gaps.sides
    patterns, groups = np.unique(np.hstack(sides), axis=0, return_inverse=True)
    members = one_hot(groups)
    members = members[:, (patterns >= 0).all(axis=1) & (members.sum(axis=0) >= MIN_SUBTYPE_SIZE)]
    if members.shape[1] < 2:
        return np.zeros((n_patients, 0))
    placed = members.sum(axis=1)
    contrasts = members - np.outer(placed, members.sum(axis=0) / placed.sum())
    return np.linalg.qr(contrasts[:, :-1])[0]


def _gaps_of(each: NormalisedView, separation: float, least_share: float) -> Gaps | None:
    size = len(each.values)
    components = each.components.leading(size // PATIENTS_PER_PREDICTOR)
    least = max(MIN_SUBTYPE_SIZE, int(least_share * size))
    if not components.scores.size or size < 2 * least:
        return None
    lengths = np.linalg.norm(components.scores, axis=0)
    basis, squares = components.scores / lengths, np.einsum("ij,ij->j", each.values, each.values)
    cuts, axes, middles, sides = np.zeros((size, 0)), [], [], []
    tried = _two_group_cuts(basis, least)
    for side in tried[_separations(tried, basis) > separation]:
        cut = unit_rows(side - side.mean())
        axis = basis.T @ cut
        above, below = basis[side] @ axis, basis[~side] @ axis
        fresh = cut - cuts @ (cuts.T @ cut)
        # Cuts that mostly repeat the earlier ones are the same gap.
        if fresh @ fresh > 0.5 and _moves_some_features(cut, each.values, squares):
            cuts = np.column_stack([cuts, unit_rows(fresh)])
            axes.append(axis / lengths / (above.mean() - below.mean()))
            middles.append((above.mean() + below.mean()) / 2 / (above.mean() - below.mean()))
            sides.append(side)
    if not sides:
        return None
    loadings = components.loadings @ np.column_stack(axes)
    profile = Profile(
        each.view.name, each.normalisation, loadings, each.mean @ loadings + middles, 0
    )
    return Gaps(profile, each.view.rows, np.column_stack(sides))


def _separations(sides: Array, basis: Array) -> Array:
    """How far apart each cut's sides lie along Fisher's direction, in their mean deviation."""
    scores = (sides - sides.mean(axis=1, keepdims=True)) @ basis @ basis.T
    distances = scores.mean(axis=1, where=sides) - scores.mean(axis=1, where=~sides)
    deviations = (scores.std(axis=1, where=sides) + scores.std(axis=1, where=~sides)) / 2
    return np.asarray(distances / np.maximum(deviations, np.finfo(float).eps))


def _moves_some_features(cut: Array, values: Array, squares: Array) -> bool:
    """Whether twice as many features differ as by chance, but not most, as between batches."""
    differ = len(cut) * (cut.astype(values.dtype) @ values) ** 2 > 1.96**2 * squares
    return bool(2 * ALPHA < differ.mean() < 0.5)


def _two_group_cuts(basis: Array, least: int) -> Array:
    """Cuts × patients, the likeliest under two Gaussians of one covariance first.

    From each column and some evenly spaced rows of the orthonormal `basis`, the search alternates
    the best threshold with Fisher's direction.
    """
    size, width = basis.shape
    axes = np.vstack([np.eye(width), basis[np.linspace(0, size - 1, _STARTS).astype(int)]])
    below = np.arange(least, size - least + 1)
    entropy = entr(below / size) + entr(1 - below / size)
    for _ in range(_ROUNDS):
        scores = unit_rows(axes) @ basis.T
        ordered = np.sort(scores, axis=1)
        explained = ordered.cumsum(axis=1)[:, below - 1] ** 2 * size / (below * (size - below))
        gains = -np.log(np.maximum(1 - explained, np.finfo(float).eps)) / 2 - entropy
        last_below = below[gains.argmax(axis=1), None] - 1
        sides: Array = scores > np.take_along_axis(ordered, last_below, axis=1)
        axes = sides @ basis
    sides = sides[np.argsort(-gains.max(axis=1), kind="stable")]
    # Ties can leave a side too small.
    return sides[np.flatnonzero(sides.sum(axis=1) >= least)]
