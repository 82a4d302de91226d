"""Scores of patients that are weighted sums of a view's standardised features."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.cohort.blocks import dense_values
from omistrat.linalg import Array
from omistrat.prepare.transform import ValueTransform

_BLOCK_VALUES = 2_000_000
# So that one wild value cannot carry a score.
_LARGEST_Z = 3.0


@dataclass(frozen=True)
class Block:
    """Some features of a view: their z-scores, 0 where missing, and what made those."""

    features: pd.Index
    z: Array
    centre: Array
    spread: Array


class StandardView:
    """A view on the scale of the analysis, read a block of features at a time."""

    def __init__(self, frame: pd.DataFrame, transform: ValueTransform) -> None:
        self.frame, self.transform = frame, transform
        self._depths = transform.depths(frame)

    @classmethod
    def of(cls, cohort: Cohort, view: str) -> "StandardView":
        """A view of a cohort, with the transform that its kind of values asks for."""
        frame = cohort.views[view]
        return cls(frame, ValueTransform.learn(frame, cohort.kinds[view]))

    def values(self, features: pd.Index) -> Array:
        """Patients × these features; missing for a feature that the view lacks."""
        columns = self.frame.columns.get_indexer(features)
        values = self.transform.apply(dense_values(self.frame, columns), self._depths)
        values[:, columns < 0] = np.nan
        return values

    def block(self, features: pd.Index) -> Block:
        """Those of these features that vary, standardised."""
        values = self.values(features)
        missing = np.isnan(values)
        counts = np.maximum(len(values) - missing.sum(axis=0), 1)
        values[missing] = 0
        centre = values.sum(axis=0) / counts
        values -= centre
        values[missing] = 0
        spread = np.sqrt(np.einsum("ij,ij->j", values, values) / counts)
        varies = spread > 1e-9 * np.maximum(np.abs(centre), 1e-20)
        z = values[:, varies] / spread[varies]
        np.clip(z, -_LARGEST_Z, _LARGEST_Z, out=z)
        return Block(features[varies], z, centre[varies], spread[varies])

    def slices(self, count: int) -> Iterator[slice]:
        """Cuts of `count` features into blocks that are cheap to hold."""
        width = max(1, _BLOCK_VALUES // len(self.frame))
        return (slice(start, start + width) for start in range(0, count, width))

    def blocks(self, features: pd.Index | None = None) -> Iterator[Block]:
        """These features, or all, in the order of their names, so that sums round alike."""
        names = (self.frame.columns if features is None else features).sort_values()
        return (self.block(names[part]) for part in self.slices(len(names)))


@dataclass(frozen=True)
class WeightedScore:
    """A weighted sum of z-scores, learned on some patients and computable for others."""

    transform: ValueTransform
    features: pd.Index
    centre: Array
    spread: Array
    weights: Array

    def of(self, frame: pd.DataFrame) -> Array:
        """The score of each row. A missing value counts as its feature's mean."""
        view, total = StandardView(frame, self.transform), np.zeros(len(frame))
        for part in view.slices(len(self.features)):
            z = (view.values(self.features[part]) - self.centre[part]) / self.spread[part]
            total += np.nan_to_num(np.clip(z, -_LARGEST_Z, _LARGEST_Z)) @ self.weights[part]
        return total


def standardised(values: Array) -> Array:
    """Each column with mean 0 and standard deviation 1; a constant one is all 0."""
    centred = values - values.mean(axis=0)
    spread = centred.std(axis=0)
    return np.asarray(centred / np.where(spread > 0, spread, 1))
