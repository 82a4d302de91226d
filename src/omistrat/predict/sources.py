"""A new cohort's values, gathered into the views and features of a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.cohort.blocks import is_sparse, sparse_matrix
from omistrat.linalg import Array
from omistrat.predict.matching import AnyView, Match
from omistrat.predict.view_model import DISCRETE
from omistrat.prepare.transform import ValueTransform

_LARGEST_CALL = 2


@dataclass(frozen=True)
class Gathered:
    """The patients at `rows`: their `values` of a model's view, and which view each came from."""

    rows: Array
    values: Array
    sources: Array


class Sources:
    """For each patient, each view of the model takes the first of the `matches` that fits."""

    def __init__(self, cohort: Cohort, matches: Sequence[Match[AnyView]]) -> None:
        self.patients, self._matches = cohort.patients, matches
        self._sources = {match.source: _Source(cohort, match.source) for match in matches}

    def gather(self, chunk: slice) -> dict[str, Gathered]:
        """Some of the patients, by the name of the model's view. Rows count within the chunk."""
        spare = {name: source.rows[chunk] >= 0 for name, source in self._sources.items()}
        wanted = {
            match.view.name: np.ones(len(self.patients[chunk]), bool) for match in self._matches
        }
        gathered: dict[str, Gathered] = {}
        for match in self._matches:
            name, source = match.view.name, self._sources[match.source]
            if not len(rows := np.flatnonzero(spare[match.source] & wanted[name])):
                continue
            values = source.take(source.rows[chunk][rows], match.columns)
            if not (fits := _fitting_rows(match, values)).all():
                rows, values = rows[fits], values[fits]
            if not len(rows):
                continue
            spare[match.source][rows] = wanted[name][rows] = False
            new = Gathered(rows, match.gather(values), np.full(len(rows), match.source, object))
            if old := gathered.get(name):
                pairs = zip(vars(old).values(), vars(new).values(), strict=True)
                new = Gathered(*map(np.concatenate, pairs))
            gathered[name] = new
        return gathered


def transformed_features(
    cohort: Cohort,
    patients: pd.Index,
    features: Mapping[str, pd.Index],
    matches: Sequence[Match[AnyView]],
) -> Array:
    """Some patients × the `features` of each view in turn, logged by the cohort's own kinds."""
    cohort = cohort.subset(patients)
    gathered = Sources(cohort, [m for m in matches if m.source in cohort.views]).gather(slice(None))
    parts = {name: np.full((len(cohort), len(listed)), np.nan) for name, listed in features.items()}
    for name, taken in gathered.items():
        for source in set(taken.sources):
            own = taken.sources == source
            frame = pd.DataFrame(taken.values[own])
            transform = ValueTransform.learn(frame, cohort.kinds[source])
            parts[name][taken.rows[own]] = transform.apply_to_frame(frame)
    return np.hstack(list(parts.values()))[cohort.patients.get_indexer(patients)]


class _Source:
    """One view of the new cohort, from which a few patients are taken at a time."""

    def __init__(self, cohort: Cohort, name: str) -> None:
        frame = cohort.views[name]
        self.rows = frame.index.get_indexer(cohort.patients)
        self._values = sparse_matrix(frame).tocsr() if is_sparse(frame) else frame.to_numpy()

    def take(self, rows: Array, columns: Array) -> Array:
        if not isinstance(self._values, np.ndarray):
            return np.asarray(self._values[rows][:, columns].toarray(), dtype=float)
        block = self._values[rows[0] : rows[-1] + 1] if _is_run(rows) else self._values[rows]
        # Indexing along the axis that is contiguous in memory is several times faster.
        by_feature = block.strides[0] < block.strides[1]
        taken = block.T[columns].T if by_feature else block.take(columns, axis=1)
        return taken.astype(float, copy=False)


def _is_run(rows: Array) -> bool:
    return bool((np.diff(rows) == 1).all())


def _fitting_rows(match: Match[AnyView], values: Array) -> Array:
    """Rows with a value and, unless the view is named, of the sort that the model's view holds."""
    measured: Array = np.asarray(~np.isnan(values).all(axis=1))
    if match.by_name:
        return measured | (match.view.kind == Kind.BINARY)
    low: Array = np.fmin.reduce(values, axis=1)
    high: Array = np.fmax.reduce(values, axis=1)
    whole: Array = np.asarray(((values == np.rint(values)) | np.isnan(values)).all(axis=1))
    if match.view.kind == Kind.BINARY:
        return whole & (low >= 0) & (high <= 1)
    if match.view.kind in DISCRETE:
        return measured & whole & (match.view.kind == Kind.COPIES or high <= _LARGEST_CALL)
    return measured & ~(whole & (high <= _LARGEST_CALL))
