"""Fewer of many, for a page or a figure."""

import numpy as np


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced positions among `count`, with the first and the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))
