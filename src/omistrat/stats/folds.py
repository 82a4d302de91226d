"""Folds that are even over one or several sets of labels."""

from collections.abc import Sequence

import numpy as np

from omistrat.linalg import Array


def stratified_folds(labels: Sequence[Array], folds: int, rng: np.random.Generator) -> Array:
    """A fold for each patient: exactly even over the first labels, and then over the others."""
    return np.lexsort([rng.random(len(labels[0])), *labels[::-1]]).argsort() % folds
