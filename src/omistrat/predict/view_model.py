"""One view of a classifier: each feature's mean and spread, and the factors that features share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.linalg import Array
from omistrat.predict.limits import Limits
from omistrat.prepare.transform import ValueTransform

DISCRETE = (Kind.BINARY, Kind.CALLS, Kind.COPIES)
LARGEST_Z = 4.0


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
    means
        Subtypes × factors: each subtype's mean of f.
    limits
        How far held-out tumours lie; None if that was never measured.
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
    means: Array
    limits: Limits | None = None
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
