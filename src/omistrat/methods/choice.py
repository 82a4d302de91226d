"""Choosing the number of subtypes from the scores of each."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omistrat.partition.base import Partition, least_size


def without_outlier_splits(scores: pd.Series, partitions: Mapping[int, Partition]) -> pd.Series:
    """Withhold the score of a k that leaves one subtype and some outliers: criteria favour it."""
    splits = [k for k, each in partitions.items() if k > 1 and _sheds_outliers(each)]
    return scores if len(splits) == len(partitions) else scores.mask(scores.index.isin(splits))


def best_k(scores: pd.Series) -> int:
    """The k with the highest score; the smallest of those that tie."""
    ordered = scores.fillna(-np.inf).sort_index()
    return int(ordered.index.to_numpy()[ordered.argmax()])


def _sheds_outliers(partition: Partition) -> bool:
    least = least_size(len(partition.labels))
    return bool(np.count_nonzero(np.bincount(partition.labels) >= least) < 2)
