"""Each kind of values brought to a scale on which differences mean the same everywhere."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind, Ledger
from omistrat.cohort.blocks import dense_values, feature_blocks
from omistrat.linalg import Array

_BETA_OFFSET = 0.01
_SAME_TOTALS = 1.02
# The median ratio of fewer features would follow their biology rather than the sample's amount.
_FEWEST_TO_SCALE = 20
_REFERENCE_FEATURES = 1000

DESCRIPTIONS = {
    Kind.COUNTS: "Scaled to the mean sequencing depth, then log2(x + 1).",
    Kind.LINEAR: "Scaled by the median ratio to a typical sample if totals differ; log2(x + 1).",
    Kind.BETA: f"M-values: log2((beta + {_BETA_OFFSET}) / (1 - beta + {_BETA_OFFSET})).",
    Kind.COPIES: "log2((copies + 1) / 3), so that two copies give 0.",
}


def record_transform(ledger: Ledger, view: str, kind: Kind, n_features: int) -> None:
    """Enter the transform of a view in the ledger, if its kind of values has one."""
    if kind in DESCRIPTIONS:
        reason = DESCRIPTIONS[kind]
        ledger.record(view, "transformed", "features", reason, count=n_features, logged=kind.value)


@dataclass(frozen=True)
class ValueTransform:
    """The transform of one view.

    Attributes
    ----------
    typical
        The training means of the features from which a sample's depth is read: of all counts, or
        the geometric means of the best-measured abundances. None if the view is not scaled.
    """

    kind: Kind
    typical: pd.Series | None = None

    @classmethod
    def learn(cls, frame: pd.DataFrame, kind: Kind) -> "ValueTransform":
        """Learn the transform on training patients."""
        if not kind.is_abundance:
            return cls(kind)
        means, detected = np.zeros((2, frame.shape[1]))
        totals = np.zeros(len(frame))
        for columns, block in feature_blocks(frame):
            measured = np.maximum(1, (~np.isnan(block)).sum(axis=0))
            means[columns] = np.nansum(block, axis=0) / measured
            if kind == Kind.LINEAR:
                detected[columns] = (block > 0).sum(axis=0)
                totals += np.nansum(block, axis=1)
        typical = pd.Series(means, frame.columns)
        if kind == Kind.COUNTS:
            return cls(kind, typical)
        if totals.max() <= _SAME_TOTALS * totals.min() or frame.shape[1] < _FEWEST_TO_SCALE:
            return cls(kind)
        by_name: Array = frame.columns.argsort().argsort()
        steadiest = np.lexsort((by_name, -means.astype(np.float32), -detected))
        count = min(_REFERENCE_FEATURES, max(_FEWEST_TO_SCALE, int((detected == len(frame)).sum())))
        chosen = steadiest[:count][detected[steadiest[:count]] > 0]
        values = dense_values(frame, chosen)
        logs = np.log(np.where(values > 0, values, np.nan))
        return cls(kind, pd.Series(np.exp(np.nanmean(logs, axis=0)), frame.columns[chosen]))

    def depths(self, frame: pd.DataFrame) -> Array:
        """Each patient's depth over the typical one, on the features that both have."""
        if self.typical is None:
            return np.ones(len(frame))
        typical = self.typical.reindex(frame.columns).to_numpy()
        if self.kind == Kind.COUNTS:
            ratio = _ratio_of_totals(frame, typical)
        else:
            shared = np.flatnonzero(typical > 0)
            ratio = median_ratio(dense_values(frame, shared), typical[shared])
        # Rounded, so that the order in which features were summed leaves no trace.
        return ratio.astype(np.float32).astype(float)

    def apply(self, values: Array, depths: Array) -> Array:
        """Transform a block of features."""
        match self.kind:
            case Kind.COUNTS | Kind.LINEAR:
                return np.log2(np.maximum(values, 0) / depths[:, None] + 1)
            case Kind.BETA:
                beta = np.clip(values, 0, 1)
                return np.asarray(np.log2((beta + _BETA_OFFSET) / (1 - beta + _BETA_OFFSET)))
            case Kind.COPIES:
                return np.asarray(np.log2((np.maximum(values, 0) + 1) / 3))
            case _:
                return values

    def apply_to_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Transform a whole view. Missing values stay missing."""
        values = self.apply(dense_values(frame), self.depths(frame))
        return pd.DataFrame(values, frame.index, frame.columns, copy=False)


def median_ratio(values: Array, typical: Array) -> Array:
    """Each row's median ratio to `typical`, over its values above zero; 1 if it has none.

    A few features, such as albumin, can make most of a total, so totals would pass their changes
    on to all the others.
    """
    ratios = np.where((values > 0) & (typical > 0), values, np.nan) / np.maximum(typical, 1e-300)
    depths, measured = np.ones(len(values)), ~np.isnan(ratios).all(axis=1)
    if measured.any():
        depths[measured] = np.nanmedian(ratios[measured], axis=1)
    return depths


def _ratio_of_totals(frame: pd.DataFrame, typical: Array) -> Array:
    total, expected = np.zeros(len(frame)), np.zeros(len(frame))
    for columns, block in feature_blocks(frame):
        shared = ~np.isnan(block + typical[columns])
        total += block.sum(axis=1, where=shared)
        expected += shared @ np.nan_to_num(typical[columns])
    return np.divide(total, expected, out=np.ones(len(frame)), where=total * expected > 0)


def transformed_view(cohort: Cohort, name: str) -> pd.DataFrame:
    """All features of a view on the scale of the analysis: logged if need be, not scaled.

    Parameters
    ----------
    cohort, name
        The cohort, and the view's name.

    Examples
    --------
    >>> counts = Cohort({"mrna": np.array([[3, 255], [3, 255]])}, kinds={"mrna": "counts"})
    >>> transformed_view(counts, "mrna").iloc[0].tolist()
    [2.0, 8.0]
    """
    frame = cohort.views[name]
    return ValueTransform.learn(frame, cohort.kinds[name]).apply_to_frame(frame)
