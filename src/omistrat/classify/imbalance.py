"""Making up for classes of unequal size, among training patients only."""

import numpy as np

from omistrat.linalg import Array, squared_distances

IMBALANCE = ("none", "undersample", "oversample", "smote", "class-weight")
_NEIGHBOURS = 5


def balance(
    values: Array, labels: Array, strategy: str, rng: np.random.Generator
) -> tuple[Array, Array, Array | None]:
    """Values, labels and weights in which every class counts the same.

    Undersampling draws without replacement and oversampling with. SMOTE (Chawla et al., JAIR
    16:321, 2002) adds x + u(x' − x), for uniform u and one of the five nearest x' of x's class.
    Class weights are n / (classes · n_c).
    """
    if strategy == "none":
        return values, labels, None
    classes, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if strategy == "class-weight":
        return values, labels, (len(labels) / (len(classes) * sizes))[codes]
    members = [np.flatnonzero(labels == label) for label in classes]
    if strategy == "undersample":
        kept = np.concatenate([rng.choice(rows, sizes.min(), replace=False) for rows in members])
        return values[kept], labels[kept], None
    added = [
        _more_like(values[rows], sizes.max() - len(rows), strategy == "smote", rng)
        for rows in members
    ]
    return np.vstack([values, *added]), np.r_[labels, classes.repeat(sizes.max() - sizes)], None


def _more_like(values: Array, count: int, interpolate: bool, rng: np.random.Generator) -> Array:
    starts = rng.integers(len(values), size=count)
    if not (interpolate and count and len(values) > 1):
        return values[starts]
    distances = squared_distances(values, values)
    np.fill_diagonal(distances, np.inf)
    near = min(_NEIGHBOURS, len(values) - 1)
    neighbours = np.sort(np.argpartition(distances, near - 1, axis=1)[:, :near], axis=1)
    ends = neighbours[starts, rng.integers(near, size=count)]
    steps = rng.random((count, 1)).astype(values.dtype)
    return np.asarray(values[starts] + steps * (values[ends] - values[starts]))
