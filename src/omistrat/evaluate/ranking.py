"""Ranking rows of metrics: a weighted score, and Pareto fronts."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omistrat.linalg import Array


def weighted_scores(metrics: pd.DataFrame, weights: Mapping[str, float]) -> pd.Series:
    """The weighted mean of metrics in which higher is better; NaN where one of them is missing."""
    shares = np.array(list(weights.values())) / sum(weights.values())
    return pd.Series(metrics[list(weights)].to_numpy(float) @ shares, metrics.index)


def pareto_fronts(values: Array) -> Array:
    """Each row's front, from 1, where higher is better and a missing value is the worst.

    A row dominates another if it is no worse in every column and better in one. Front 1 holds the
    rows that none dominates, front 2 those that only front 1 dominates, and so on.
    """
    values = np.where(np.isnan(values), -np.inf, values)
    no_worse = (values[:, None] >= values).all(axis=2)
    dominates: Array = np.asarray(no_worse & ~no_worse.T)
    fronts = np.zeros(len(values), dtype=int)
    while (left := fronts == 0).any():
        fronts[left & ~dominates[left].any(axis=0)] = fronts.max() + 1
    return fronts
