"""One pass over a view, for the sample checks: each sample's components, and how odd it is."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.linalg import Array, principal_components, squared_distances, unit_rows
from omistrat.prepare.scores import StandardView

_FEATURES = 1000
_COMPONENTS = 50
_REFERENCE_SAMPLES = 1000
_NEIGHBOUR = 3
_LARGEST_Z = 3


@dataclass(frozen=True)
class SampleProfiles:
    """What the checks need to know of each sample of a view.

    Attributes
    ----------
    components
        Principal components of the most variable features, as directions: their length is mostly
        tumour content.
    isolation
        The distance to the third-nearest sample, so that a rare subtype is not isolated.
    missing, at_floor
        The shares of its values that are missing, and that equal its lowest value.
    """

    components: pd.DataFrame
    isolation: pd.Series
    missing: pd.Series
    at_floor: pd.Series

    @classmethod
    def of(cls, cohort: Cohort, name: str) -> Self | None:
        """The profiles of a view's samples, or None if nothing in it varies."""
        view = StandardView.of(cohort, name)
        samples = view.frame.index
        reference = np.unique(np.linspace(0, len(samples) - 1, _REFERENCE_SAMPLES).astype(int))
        few = StandardView.of(cohort.subset(samples[reference]), name)
        spreads = pd.concat([pd.Series(each.spread, each.features) for each in few.blocks()])
        if spreads.empty:
            return None
        features = spreads.astype(np.float32).nlargest(_FEATURES).index.sort_values()
        z = np.empty((len(samples), len(features)), np.float32)
        for part in view.slices(len(features)):
            z[:, part] = view.values(features[part])
        missing = np.isnan(z).mean(axis=1)
        at_floor = (z == np.fmin.reduce(z, axis=1)[:, None]).mean(axis=1)
        z -= np.nanmean(z[reference], axis=0)
        z /= spreads[features].to_numpy(np.float32)
        np.nan_to_num(z, copy=False)
        isolation = _isolation(z, reference)
        np.clip(z, -_LARGEST_Z, _LARGEST_Z, out=z)
        z -= z[reference].mean(axis=0)
        axes = principal_components(z[reference], min(_COMPONENTS, len(samples) // 2)).loadings
        components = unit_rows((z @ axes.astype(np.float32)).astype(float))
        others = (pd.Series(each, samples) for each in (isolation, missing, at_floor))
        return cls(pd.DataFrame(components, samples), *others)


def _isolation(z: Array, reference: Array) -> Array:
    squares = squared_distances(z, z[reference])
    squares[reference, np.arange(len(reference))] = np.inf
    squares.partition(_NEIGHBOUR - 1, axis=1)
    return np.sqrt(np.maximum(squares[:, _NEIGHBOUR - 1], 0), dtype=float)
