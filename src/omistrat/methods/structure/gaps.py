"""The test of a gap between subtypes, against clouds without one that are clustered in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import linkage

from omistrat.limits import MIN_SUBTYPE_SIZE
from omistrat.linalg import Array
from omistrat.methods.structure.axes import Cloud
from omistrat.parallel import random_stream
from omistrat.stats.separation import TwoGaussians, log_linear_quantiles
from omistrat.stats.sequential import PermutationTest, sequential_test

# The draws stop at 30 that reach the data, or at 99 of which none does.
_MOST_DRAWS, _ENOUGH, _CLEAR_AFTER = 990, 30, 99
_AT_ONCE = 33
# Chance separates a smaller cloud more widely, so simulating fewer patients errs on the safe side.
_NULL_PATIENTS = 200
_K_MEANS_STEPS = 10
_STREAM = 107


@dataclass(frozen=True)
class Gap:
    """The widest separation of some subtypes from the others.

    Attributes
    ----------
    side
        A mask over the subtypes.
    beyond
        A mask over the patients: those who lie on that side of the gap, whatever their subtype.
    test
        None where the patients do not thin out between any two sides, so that p is 1.
    """

    side: Array
    beyond: Array
    separation: float
    test: PermutationTest | None

    @property
    def p_value(self) -> float:
        """The chance of so wide a separation in one cloud without a gap."""
        return self.test.p_value if self.test else 1.0


def widest_gap(
    points: Array, labels: Array, draws: int | None = None, besides: Sequence[Array] = ()
) -> Gap:
    """Test whether patients with these `labels`, which count from 0, are a single cloud.

    The statistic is the largest separation of two Gaussians along the axis of any split of the
    subtypes' trees. The null clouds have the data's exact covariance and the hardest shapes that
    have no gap: flat or exponential along the observed axis, and flat across it. Each is divided
    by k-means into as many subtypes and searched in the same way, so the p-value allows for the
    clustering and for the choice among boundaries. The draws are the same whatever the seed.

    With `draws`, it only asks whether any of that many reaches the data. The sides of gaps in
    `besides` are passed over.
    """
    cloud, k = Cloud.of(points), int(labels.max()) + 1
    if not len(cloud.variances):
        return Gap(np.arange(k) == 0, labels == 0, 0.0, None)
    splits, separations, mixtures = _splits(
        Cloud(cloud.basis[None], cloud.variances), labels[None], k
    )
    dipping = separations[0] * mixtures.dips
    for side in besides:
        dipping[(splits[0] == side).all(axis=1)] = 0
    best = int(dipping.argmax() if dipping.any() else separations[0].argmax())
    side, observed = splits[0, best] > 0, float(separations[0, best])
    beyond = mixtures.upper[best] > 0.5
    if not dipping.any():
        return Gap(side, beyond, observed, None)

    quantiles = log_linear_quantiles(mixtures.values[best])
    direction = cloud.directions(side[labels].astype(float))
    rotation = np.linalg.qr(np.column_stack([direction, np.eye(len(direction))]))[0]
    shape = min(len(labels), max(_NULL_PATIENTS, 2 * MIN_SUBTYPE_SIZE * k)), len(direction)

    def simulate(numbers: range) -> Array:
        sources = random_stream(0, _STREAM, numbers.start).random((len(numbers), *shape))
        sources[..., 0] = quantiles[(sources[..., 0] * len(quantiles)).astype(int)]
        bases = _orthonormal(sources - sources.mean(axis=1, keepdims=True)) @ rotation.T
        clouds = Cloud(bases.astype(np.float32), cloud.variances.astype(np.float32))
        divided = _k_means(clouds.points, k)
        return np.asarray(_splits(clouds, divided, k)[1].max(axis=1))

    most, enough, clear = (draws, 1, draws) if draws else (_MOST_DRAWS, _ENOUGH, _CLEAR_AFTER)
    test = sequential_test(
        observed, simulate, most, enough=enough, clear_after=clear, at_once=_AT_ONCE
    )
    return Gap(side, beyond, observed, test)


def _splits(clouds: Cloud, labels: Array, k: int) -> tuple[Array, Array, TwoGaussians]:
    """Clouds × splits × subtypes; each split's separation; and the mixtures, flattened."""
    members = _members(labels, k, clouds.basis.dtype)
    splits = _candidate_splits(members, clouds.points)
    sides = splits @ members
    mixtures = clouds.mixtures(sides)
    above = mixtures.upper.reshape(sides.shape) @ np.swapaxes(members, 1, 2)
    sizes = members.sum(axis=2)[:, None]
    # A gap belongs to a split only if most of every subtype lies on its own side.
    follows = (2 * np.where(splits, above, sizes - above) >= sizes).all(axis=2)
    smallest = np.rint(mixtures.sizes.min(axis=0)).reshape(follows.shape)
    separations = mixtures.separation.reshape(follows.shape)
    return splits, np.where(follows & (smallest >= MIN_SUBTYPE_SIZE), separations, 0), mixtures


def _candidate_splits(members: Array, points: Array) -> Array:
    """Clouds × splits × subtypes: each subtype alone, and the inner branches of two trees.

    The first joins the nearest subtypes. Those can lie across a gap that a stronger gradient runs
    along, so the second joins those that are least separated for their spread.
    """
    count, k = members.shape[:2]
    alone = np.eye(k, dtype=members.dtype)
    if k <= 3:
        # There is no inner branch, and two subtypes have only one split.
        return np.tile(alone[: 2 * k - 3], (count, 1, 1))
    centroids = _centroids(members, points)
    first, second = np.triu_indices(k, 1)
    lines, residuals = centroids[:, first] - centroids[:, second], points - members.mT @ centroids
    squares, spreads = np.vecdot(lines, lines), np.vecdot(lines @ (residuals.mT @ residuals), lines)
    separations = squares / np.sqrt(spreads.clip(np.finfo(spreads.dtype).tiny))
    splits = [
        [*alone, *_branches(near, k, "average"), *_branches(apart, k, "single")]
        for near, apart in zip(np.sqrt(squares), separations, strict=True)
    ]
    return np.array(splits, dtype=members.dtype)


def _branches(distances: Array, k: int, method: Literal["average", "single"]) -> list[Array]:
    """The subtypes under each of the k − 3 inner branches of their tree."""
    branches = list(np.eye(k))
    for first, second in linkage(distances, method)[: k - 3, :2].astype(int):
        branches.append(branches[first] + branches[second])
    return branches[k:]


def _k_means(points: Array, k: int) -> Array:
    """Divide each cloud of a batch as cleanly as a method with many starts would.

    In many dimensions each patient holds their own centroid close, and Lloyd's steps stall. So they
    run in the leading components only, and Hartigan's moves follow, half the patients in turn.
    """
    labels = lloyd(points[..., :k], points[:, :k, :k])
    lengths, turn = np.vecdot(points, points)[..., None], np.arange(points.shape[1]) % 2
    for step in range(_K_MEANS_STEPS):
        members = _members(labels, k, points.dtype)
        centres, sizes = _centroids(members, points), members.sum(axis=2)[:, None]
        squares = lengths - 2 * points @ np.swapaxes(centres, 1, 2)
        squares += np.vecdot(centres, centres)[:, None]
        others = np.where(np.swapaxes(members, 1, 2), np.maximum(sizes - 1, 0.01), sizes + 1)
        labels = np.where(turn == step % 2, (squares * sizes / others).argmin(axis=2), labels)
    return labels


def lloyd(points: Array, centres: Array) -> Array:
    """The labels of k-means in each cloud of a batch, from these starting centres."""
    k = centres.shape[1]
    for _ in range(_K_MEANS_STEPS):
        nearness = points @ np.swapaxes(centres, 1, 2) - np.vecdot(centres, centres)[:, None] / 2
        labels: Array = nearness.argmax(axis=2)
        centres = _centroids(_members(labels, k, points.dtype), points)
    return labels


def _members(labels: Array, k: int, precision: np.dtype) -> Array:
    return np.asarray(labels[:, None, :] == np.arange(k)[:, None], dtype=precision)


def _centroids(members: Array, points: Array) -> Array:
    return np.asarray(members @ points / np.maximum(members.sum(axis=2, keepdims=True), 1))


def _orthonormal(columns: Array) -> Array:
    """Gram-Schmidt for a batch, which leaves the first column's shape as it is."""
    factor = np.linalg.cholesky(np.swapaxes(columns, 1, 2) @ columns, upper=True)
    return np.asarray(columns @ np.linalg.inv(factor))
