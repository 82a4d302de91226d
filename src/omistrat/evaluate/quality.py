"""What each view's values say of the samples themselves: depth, gaps, level and spread."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.cohort.blocks import dense_values, feature_blocks
from omistrat.linalg import Array, one_hot
from omistrat.methods.structure.copies import DISCRETE_KINDS, holds_events
from omistrat.methods.structure.support import correlations
from omistrat.prepare.transform import ValueTransform

_LEAST_FEATURES = 30
# The level of a smaller panel is the biology that it was chosen for.
_PANEL = 100
_MOST_FEATURES, _MOST_VALUES = 1000, 10_000_000
_MOST_MISSING = 0.3
_EXPLAINS = 0.25
_SHARED_PROFILE = 0.5


@dataclass(frozen=True)
class Measure:
    """A number for each sample. It is `technical` if groups that follow it are suspect."""

    name: str
    values: pd.Series
    technical: bool


def sample_measures(cohort: Cohort, codes: pd.Series) -> list[Measure]:
    """Each view's depth, share of missing values, level and spread, where it has them.

    Biology moves the level and the spread too. They are technical only in the view that best
    separates the groups `codes`, and only if they make up a quarter of the difference there.
    """
    measures, shapes = [], []
    for name, frame in sorted(cohort.views.items()):
        kind = cohort.kinds[name]
        if kind in DISCRETE_KINDS or frame.shape[1] < _LEAST_FEATURES:
            continue
        depths = np.ones(len(frame))
        if kind == Kind.COUNTS:
            totals = sum(np.nansum(block, axis=1) for _, block in feature_blocks(frame))
            measures.append(Measure(f"depth of {name}", pd.Series(totals, frame.index), True))
            depths = np.maximum(totals, 1) / max(np.mean(totals), 1)
        count = min(_MOST_FEATURES, max(_PANEL, _MOST_VALUES // len(frame)))
        columns = frame.columns.argsort()[:: -(-frame.shape[1] // count)]
        values = ValueTransform(kind).apply(dense_values(frame, columns), depths)
        gaps = np.isnan(values)
        missing = pd.Series(gaps.mean(axis=1), frame.index)
        measures.append(Measure(f"missing values in {name}", missing, True))
        common = gaps.mean(axis=0) <= _MOST_MISSING
        if frame.shape[1] < _PANEL or not common.any() or holds_events(name, frame.columns, kind):
            continue
        values, gaps = values[:, common], gaps[:, common]
        means = np.nansum(values, axis=0) / np.maximum((~gaps).sum(axis=0), 1)
        values = np.where(gaps, means, values)
        groups = codes.reindex(frame.index, fill_value=-1).to_numpy()
        level = pd.DataFrame(values - means).mask(gaps).median(axis=1).fillna(0).to_numpy()
        spread = values.std(axis=1)
        shapes.append((name, frame.index, level, spread, _shares(values, groups)))
    best = max((shares[0] for *_, shares in shapes), default=0)
    for name, patients, level, spread, (separates, by_level, by_spread) in shapes:
        for what, each, share in (("level", level, by_level), ("spread", spread, by_spread)):
            # Rounded, since samples that were normalised alike differ by rounding alone.
            series = pd.Series((each / (spread.mean() or 1)).round(3), patients)
            measures.append(
                Measure(f"{what} of {name}", series, separates == best and share >= _EXPLAINS)
            )
    return measures


def _shares(values: Array, groups: Array) -> tuple[float, float, float]:
    """The variance between groups, and its shares in a shift and a stretch of the mean profile."""
    members = one_hot(groups, max(groups.max() + 1, 1))
    profile = values.mean(axis=0)
    sizes = np.maximum(members.sum(axis=0), 1)[:, None]
    differences = members.T @ (values - profile) / np.sqrt(sizes)
    if not (between := np.vdot(differences, differences)):
        return 0.0, 0.0, 0.0
    shape = profile - profile.mean()
    shift = np.sum(np.median(differences, axis=1) ** 2) * len(profile)
    stretch = np.sum((differences @ shape) ** 2) / (shape @ shape or 1)
    # Markers on a flat baseline also add spread, but only a profile that all share is stretched.
    own = (members.T @ values)[members.any(axis=0)]
    if correlations(own.T, profile).min() < _SHARED_PROFILE:
        stretch = 0
    return between / values.var(axis=0).sum() / len(values), shift / between, stretch / between
