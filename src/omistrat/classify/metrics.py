"""Scores of held-out predictions under any weights of the patients, many weightings at once."""

import numpy as np
from scipy.special import stdtrit

from omistrat.linalg import Array, one_hot
from omistrat.stats.concordance import patient_pairs

CURVE_POINTS = np.linspace(0, 1, 101)
# Each patient also trains the models that score the others, which makes the folds' errors move
# together. Without signal, that at most doubles the variance that resampling patients shows.
_CROSS_VALIDATION_VARIANCE = 2
_SIGNED = ("mcc",)


def measure(labels: Array, scores: Array, folds: Array, weights: Array) -> dict[str, Array]:
    """Each metric of one repeat, for each row of `weights` (weightings × patients).

    With two classes, precision, recall, F1 and AUPRC are those of class 1; with more, the mean
    over classes, as AUROC is. AUROC compares patients of the same fold only, since pooling the
    scores of different models biases it downwards.
    """
    n_classes = scores.shape[1]
    shown = [1] if n_classes == 2 else list(range(n_classes))
    counts = confusion(labels, scores, weights)
    precision, recall, f1 = class_scores(counts)
    actual, called = counts.sum(axis=2), counts.sum(axis=1)
    total, right = actual.sum(axis=1), np.trace(counts, axis1=1, axis2=2)
    spread = (total**2 - (called**2).sum(axis=1)) * (total**2 - (actual**2).sum(axis=1))
    spread[np.count_nonzero(called, axis=1) == 1] = 0
    return {
        "auroc": np.mean([auroc(labels == c, scores[:, c], folds, weights) for c in shown], 0),
        "auprc": np.mean([_auprc(labels == c, scores[:, c], weights) for c in shown], 0),
        "precision": precision[:, shown].mean(axis=1),
        "recall": recall[:, shown].mean(axis=1),
        "f1": f1[:, shown].mean(axis=1),
        "weighted_f1": (f1 * actual).sum(axis=1) / total,
        "balanced_accuracy": recall.mean(axis=1),
        "mcc": _ratio(right * total - (actual * called).sum(axis=1), np.sqrt(np.abs(spread))),
        "hamming_loss": 1 - right / total,
    }


def concordance(time: Array, event: Array, risk: Array, folds: Array, weights: Array) -> Array:
    """Harrell's C over the pairs within each fold, to first order in each row of `weights`."""
    ordered, pairs = np.zeros((2, len(time)))
    for fold in np.unique(folds):
        own = folds == fold
        concordant, tied, pairs[own] = patient_pairs(time[own], event[own], risk[own])
        ordered[own] = concordant + tied / 2
    if not pairs.any():
        return np.full(len(weights), 0.5)
    value = ordered.sum() / pairs.sum()
    return np.asarray(value + 2 * (weights - 1) @ (ordered - value * pairs) / pairs.sum())


def confusion(labels: Array, scores: Array, weights: Array) -> Array:
    """Weightings × true class × predicted class."""
    n_classes = scores.shape[1]
    cells = one_hot(labels * n_classes + scores.argmax(axis=1), n_classes**2)
    return (weights @ cells).reshape(-1, n_classes, n_classes)


def class_scores(counts: Array) -> tuple[Array, Array, Array]:
    """Precision, recall and F1 of each class, with 0/0 = 0."""
    hits, actual, called = np.diagonal(counts, 0, 1, 2), counts.sum(axis=2), counts.sum(axis=1)
    return _ratio(hits, called), _ratio(hits, actual), _ratio(2 * hits, actual + called)


def margin(draws: Array, n_events: int) -> float:
    """Half the width of a 95% interval, from repeats × resamplings of a figure."""
    variance = _CROSS_VALIDATION_VARIANCE * draws.var(axis=1, ddof=1).mean()
    return float(stdtrit(max(n_events - 1, 1), 0.975) * np.sqrt(variance))


def interval(metric: str, value: float, half_width: float, n_patients: int) -> tuple[float, float]:
    """Wilson's interval of that half-width, so that a perfect score keeps some doubt."""
    if metric in _SIGNED:
        lower, upper = interval("", (value + 1) / 2, half_width / 2, n_patients)
        return 2 * lower - 1, 2 * upper - 1
    value = min(max(value, 0), 1)
    variance = value * (1 - value)
    # z² over the effective number of patients, which is no more than there are.
    doubt = max(half_width**2 / variance if variance > 1e-12 else 0, 1.96**2 / n_patients)
    centre = (value + doubt / 2) / (1 + doubt)
    reach = np.sqrt(doubt * variance + doubt**2 / 4) / (1 + doubt)
    return float(min(max(centre - reach, 0), value)), float(max(min(centre + reach, 1), value))


def roc_curve(positive: Array, scores: Array, folds: Array, weights: Array) -> Array:
    """The true-positive rate at each of `CURVE_POINTS`, averaged over the folds."""
    curves = []
    for fold in np.unique(folds):
        own = folds == fold
        hits, misses = _running_counts(positive[own], scores[own], weights[None, own])
        if hits[0, -1] and misses[0, -1]:
            rates = (np.r_[0, counts[0]] / counts[0, -1] for counts in (misses, hits))
            curves.append(np.interp(CURVE_POINTS, *rates))
    return np.mean(curves, axis=0) if curves else CURVE_POINTS


def precision_curve(positive: Array, scores: Array, weights: Array) -> Array:
    """The precision at which each recall of `CURVE_POINTS` is first reached."""
    hits, misses = (c[0] for c in _running_counts(positive, scores, weights[None]))
    reached = np.searchsorted(hits / hits[-1], np.maximum(CURVE_POINTS, 1e-9))
    return np.asarray((hits / (hits + misses))[reached])


def _running_counts(positive: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
    """The weight of positives and of negatives at or above each distinct score, highest first."""
    order = np.argsort(-scores, kind="stable")
    last = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    ordered = weights[:, order]
    hits, misses = (np.cumsum(ordered * side[order], axis=1) for side in (positive, ~positive))
    return hits[:, last], misses[:, last]


def auroc(positive: Array, scores: Array, folds: Array, weights: Array) -> Array:
    ordered, pairs = np.zeros((2, len(weights)))
    for fold in np.unique(folds):
        own = folds == fold
        hits, misses = _running_counts(positive[own], scores[own], weights[:, own])
        above = hits - np.diff(hits, axis=1, prepend=0) / 2
        ordered += (np.diff(misses, axis=1, prepend=0) * above).sum(axis=1)
        pairs += hits[:, -1] * misses[:, -1]
    return np.asarray(np.divide(ordered, pairs, out=np.full(len(pairs), 0.5), where=pairs > 0))


def _auprc(positive: Array, scores: Array, weights: Array) -> Array:
    hits, misses = _running_counts(positive, scores, weights)
    return np.asarray(
        (np.diff(hits, axis=1, prepend=0) * hits / (hits + misses)).sum(axis=1) / hits[:, -1]
    )


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros(top.shape), where=bottom > 0)
