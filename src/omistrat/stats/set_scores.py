"""A score for each sample and gene set, from samples × genes and a 0/1 matrix of sets × genes."""

from typing import Literal, TypeAlias

import numpy as np
import scipy.sparse

from omistrat.linalg import Array
from omistrat.stats.gsea import preranked_gsea, sets_by_size, walk
from omistrat.stats.ranks import average_ranks, descending_positions

Sets: TypeAlias = scipy.sparse.csr_array
# "order" breaks ties by the order of the genes, as GSVA and COPS do in R.
Ties = Literal["average", "order"]

_BLOCK_VALUES = 60_000
_SSGSEA_POWER = 0.25
_RESTART = 0.75
_WALK_STEPS = 15  # Each leaves a quarter of the error of the one before.


def gsva_scores(smoothed: Array, sets: Sets) -> Array:
    """GSVA, given each gene's smoothed distribution function at each sample.

    Genes are ranked within a sample and weighted by |rank − genes/2|. The score is the highest
    point of the running sum plus its lowest.

    References
    ----------
    Hänzelmann, Castelo and Guinney, BMC Bioinformatics 14, 7 (2013).
    """
    samples, genes = smoothed.shape
    positions = descending_positions(np.ascontiguousarray(smoothed))
    weights = np.abs(genes / 2 - np.arange(genes))
    scores = np.empty((samples, sets.shape[0]))
    for rows, members in sets_by_size(sets):
        height = max(1, _BLOCK_VALUES // members.size)
        for start in range(0, samples, height):
            places = positions[start : start + height].take(members, axis=1)
            places.sort(axis=2)
            after, before = walk(places.reshape(-1, members.shape[1]), weights)
            block = after.max(axis=0) + before.min(axis=0)
            scores[start : start + height, rows] = block.reshape(-1, len(rows))
    return scores


def ssgsea_scores(values: Array, sets: Sets, ties: Ties = "average") -> Array:
    """The area under the running sum with weights r^¼, r a gene's rank in its sample.

    That is Σ_in r^1¼ / Σ_in r^¼ − the mean r outside the set.

    Parameters
    ----------
    values, sets
        Samples × genes, and a sparse 0/1 matrix of sets × genes.
    ties
        "average" gives tied genes their mean rank; "order" ranks them by position, as in R.

    References
    ----------
    Barbie et al., Nature 462, 108 (2009).

    Examples
    --------
    >>> sets = scipy.sparse.csr_array([[0.0, 0, 1, 1]])
    >>> ssgsea_scores(np.array([[1.0, 2, 3, 4]]), sets).round(2).tolist()
    [[2.02]]
    """
    ranks = levels = average_ranks(values)
    if ties == "order":
        levels = np.floor(ranks)
        ranks = values.shape[1] - descending_positions(levels)
    weights = levels**_SSGSEA_POWER
    return np.asarray((weights * ranks) @ sets.T / (weights @ sets.T) - _mean_ranks(ranks, sets)[1])


def diffrank_scores(values: Array, sets: Sets, ties: Ties = "average") -> Array:
    """The mean rank of a set's genes in a sample, less that of the other genes.

    Parameters
    ----------
    values, sets
        Samples × genes, and a sparse 0/1 matrix of sets × genes.
    ties
        "average" gives tied genes their mean rank; "order" ranks them by position, as in R.

    Examples
    --------
    >>> sets = scipy.sparse.csr_array([[0.0, 0, 1, 1]])
    >>> diffrank_scores(np.array([[1.0, 2, 3, 4]]), sets).round(2).tolist()
    [[2.0]]
    """
    ranks = average_ranks(values) if ties == "average" else descending_positions(-values) + 1.0
    inside, outside = _mean_ranks(ranks, sets)
    return inside - outside


def combined_z_scores(z_scores: Array, sets: Sets) -> Array:
    """The sum of a set's z-scores over the square root of its size."""
    return np.asarray(z_scores @ sets.T / np.sqrt(np.diff(sets.indptr)))


def _mean_ranks(ranks: Array, sets: Sets) -> tuple[Array, Array]:
    genes, sizes, sums = ranks.shape[1], np.diff(sets.indptr), ranks @ sets.T
    return sums / sizes, (genes * (genes + 1) / 2 - sums) / (genes - sizes)


def propagated_extremes(z_scores: Array, nodes: Array, adjacency: Sets) -> Array:
    """Samples × nodes: a walk from each sample's top sixth of genes, less one from its bottom.

    The walk with restart is f = r(I − (1 − r)D^−½ A D^−½)⁻¹ f₀ with r = 0.75, scaled to sum 1.
    `nodes` gives each gene's row of `adjacency`.
    """
    scale = scipy.sparse.diags_array(np.maximum(adjacency.sum(axis=1), 1e-300) ** -0.5)
    step = (1 - _RESTART) * (scale @ adjacency @ scale)
    seeds = np.zeros((adjacency.shape[0], 2 * len(z_scores)))
    seeds[nodes] = (
        max(1, len(nodes) // 6) > descending_positions(np.vstack([z_scores, -z_scores])).T
    )
    reached = seeds
    for _ in range(_WALK_STEPS):
        reached = seeds + step @ reached
    up, down = np.split((reached / reached.sum(axis=0)).T, 2)
    return np.asarray(up - down)


def gsea_scores(statistic: Array, sets: Sets, draws: int, seed: int) -> Array:
    """NES · −log₁₀ p of each set on one sample's non-zero statistics; 0 where undefined."""
    order = np.argsort(-statistic, kind="stable")
    order = order[statistic[order] != 0]
    if not len(order):
        return np.zeros(sets.shape[0])
    tested = preranked_gsea(statistic[order], sets[:, order], draws=draws, seed=seed)
    return np.asarray(np.nan_to_num(-tested.nes * np.log10(tested.p_value)))
