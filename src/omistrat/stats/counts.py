"""Read counts (samples × genes) made fit for linear models: filtering, TMM and voom."""

import numpy as np

from omistrat.linalg import Array
from omistrat.stats.linear_models import Design, column_blocks
from omistrat.stats.lowess import lowess

_MILLION = 1e6
_RATIO_TRIM, _ABUNDANCE_TRIM = 0.3, 0.05


def expressed(counts: Array, smallest_group: int) -> Array:
    """Which genes have enough reads to test, by the rule of edgeR's `filterByExpr`.

    A gene needs 15 reads in all, and 10 reads at the median depth in as many samples as the
    smallest group has (beyond ten samples, in 70% of the further ones).
    """
    depths = counts.sum(axis=1)
    needed = min(smallest_group, 10 + 0.7 * (smallest_group - 10))
    enough = counts * np.median(depths) >= 10 * depths[:, None]
    return np.asarray((enough.sum(axis=0) >= needed - 1e-9) & (counts.sum(axis=0) >= 15))


def tmm_factors(counts: Array) -> Array:
    """Factors for the library sizes, by the trimmed mean of M-values. Their product is 1.

    Each sample is compared with the one whose upper quartile is most typical. The outer 30% of
    log ratios and 5% of abundances are trimmed, and the rest averaged by their precision.

    References
    ----------
    Robinson and Oshlack, Genome Biol. 11, R25 (2010).
    """
    counts = np.ascontiguousarray(np.compress(counts.any(axis=0), counts, axis=1))
    depths = counts.sum(axis=1)
    place = 0.75 * (counts.shape[1] - 1)
    around = np.sort(counts, axis=1)[:, [int(place), int(np.ceil(place))]]
    quartiles = around @ [1 - place % 1, place % 1] / depths
    if np.median(quartiles) > 0:
        reference = np.argmin(np.abs(quartiles - quartiles.mean()))
    else:
        reference = np.argmax(np.sqrt(counts).sum(axis=1))
    logs = np.array([_trimmed_log_ratio(sample, counts[reference]) for sample in counts])
    return np.asarray(np.exp2(logs - logs.mean()))


def _trimmed_log_ratio(sample: Array, reference: Array) -> float:
    depth, reference_depth = sample.sum(), reference.sum()
    both = (sample > 0) & (reference > 0)
    if not both.any():
        return 0.0
    sample, reference = sample[both], reference[both]
    share, reference_share = sample / depth, reference / reference_depth
    ratios = np.log2(share / reference_share)
    abundances = np.log2(share) + np.log2(reference_share)
    variances = (1 - share) / sample + (1 - reference_share) / reference
    kept = _central(ratios, _RATIO_TRIM) & _central(abundances, _ABUNDANCE_TRIM) & (variances > 0)
    precisions = kept / np.maximum(variances, 1e-300)
    return float(ratios @ precisions / precisions.sum()) if kept.any() else 0.0


def _central(values: Array, trim: float) -> Array:
    """Which values have a mean rank outside the `trim` share at either end."""
    ordered, cut = np.sort(values), int(len(values) * trim)
    low, high = ends = ordered[[cut, -1 - cut]]
    ranks = (np.searchsorted(ordered, ends) + np.searchsorted(ordered, ends, side="right") + 1) / 2
    above = values >= low if ranks[0] >= cut + 1 else values > low
    return np.asarray(above & (values <= high if ranks[1] <= len(values) - cut else values < high))


def voom(
    counts: Array, design: Design, library_sizes: Array, *, blind: bool = False
) -> tuple[Array, Array]:
    """Log₂ counts per million, and the precision weight of each.

    y = log₂(10⁶·(count + 0.5)/(library + 1)). A lowess curve of √(residual sd) on the mean log
    count is read at each fitted log count, and the weight is its value to the power −4.

    With `blind` it is read at the gene's mean, at each sample's depth. A small group's fitted value
    follows its outliers, which would thus raise their own weight.

    References
    ----------
    Law, Chen, Shi and Smyth, Genome Biol. 15, R29 (2014).
    """
    offsets = np.log2((library_sizes + 1) / _MILLION)[:, None]
    log_cpm, weights = np.empty(counts.shape, order="F"), np.empty(counts.shape, order="F")
    squares = np.empty(counts.shape[1])
    for columns in column_blocks(counts):
        block = np.subtract(np.log2(counts[:, columns] + 0.5), offsets, out=log_cpm[:, columns])
        residuals = design.residuals(block)
        squares[columns] = np.einsum("ij,ij->j", residuals, residuals)
        weights[:, columns] = (block.mean(axis=0) if blind else block - residuals) + offsets
    seen = counts.any(axis=0)
    log_counts = log_cpm.mean(axis=0) + offsets.mean()
    corners, curve = lowess(log_counts[seen], (squares[seen] / design.df) ** 0.25)
    for columns in column_blocks(counts):
        variances = np.square(np.square(np.interp(weights[:, columns].T, corners, curve)))
        weights[:, columns] = 1 / np.maximum(variances.T, 1e-12)
    return log_cpm, weights
