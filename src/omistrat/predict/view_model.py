"""One view of a classifier: each feature's mean and spread, and the factors that features share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from omistrat.cohort import Kind
from omistrat.linalg import Array
from omistrat.prepare.transform import ValueTransform

DISCRETE = (Kind.BINARY, Kind.CALLS, Kind.COPIES)
LARGEST_Z = 4.0
# The variance of a feature's squared residual. It would be 2 if residuals were normal.
_VARIANCE_OF_SQUARE = 4


@dataclass(frozen=True)
class Usual:
    """The mean and standard deviation, among held-out tumours, of a log statistic of a sample."""

    mean: float
    deviation: float

    @classmethod
    def among(cls, values: Array, leeway: float = 1) -> "Usual":
        """From a few tumours the deviation is widened, as a prediction interval's is."""
        count = len(values)
        values = np.clip(values, *np.quantile(values, [0.01, 0.99]))
        widening = leeway * stdtrit(count - 1, ndtr(2)) / 2 * np.sqrt(1 + 1 / count)
        deviation = max(float(values.std(ddof=1) * widening), 0.01)
        return cls(round(float(values.mean()), 4), round(deviation, 4))

    def z_scores(self, values: Array, n_measured: Array, n_features: int) -> Array:
        """How unusual some samples are, each measured on some of the features."""
        sampling = _VARIANCE_OF_SQUARE * (1 / n_measured - 1 / n_features)
        return np.asarray((values - self.mean) / np.sqrt(self.deviation**2 + sampling))


@dataclass(frozen=True)
class ViewModel:
    """``(x - centre) / scale = loadings @ f + e``, with factors f of variance 1 and independent e.

    Attributes
    ----------
    kind
        What the training values were, which decides the transform that gives x.
    typical
        Each feature's level as measured, from which abundances get their depth; 0 if it gives none.
    noise
        Each feature's variance of e.
    distance, shared
        What is usual for the two statistics of `samples.Fit`; None if that was never measured.
    referenced
        Whether `centre` and `scale` are those of a reference cohort, not of training.
    """

    name: str
    kind: Kind
    features: pd.Index
    typical: Array
    centre: Array
    scale: Array
    noise: Array
    loadings: Array
    distance: Usual | None = None
    shared: Usual | None = None
    referenced: bool = False

    @property
    def n_factors(self) -> int:
        """The number of factors."""
        return int(self.loadings.shape[1])

    def transformed(self, raw: Array) -> Array:
        """Values of the training kind, logged as they were in training."""
        return transformed(raw, self.kind, self.typical)


def transformed(raw: Array, kind: Kind, typical: Array) -> Array:
    """Rows on the scale of the analysis, each scaled for depth on its own."""
    transform = ValueTransform(kind, pd.Series(typical) if kind.is_abundance else None)
    return transform.apply(raw, transform.depths(pd.DataFrame(raw, copy=False)))


def as_stored(values: Array) -> Array:
    """Rounded as in the file, so that a loaded model answers exactly as the trained one does."""
    return np.ascontiguousarray(values, dtype=np.float32).astype(float)
