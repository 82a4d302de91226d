"""Tables that exist to be drawn. Their size is bounded, whatever the cohort's."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.cohort import Cohort
from omistrat.errors import import_extra
from omistrat.explain.heatmap import heatmap_rows
from omistrat.findings import Findings
from omistrat.integrate.base import Graph
from omistrat.linalg import Array, one_hot, principal_components, unit_rows
from omistrat.report.keys import MapKind, MapSummary

_HEATMAP_PATIENTS = 1000
_CLINICAL_TRACKS = 5
_MATRIX_ROWS = 200


def figure_tables(
    cohort: Cohort,
    subtypes: pd.Series,
    embedding: pd.DataFrame,
    *,
    graph: Graph | None = None,
    resampled: pd.DataFrame | None = None,
    tracks: Sequence[str] = (),
    associated: Sequence[str] = (),
    map: MapKind = "pca",
    seed: int = 0,
) -> Findings[MapSummary]:
    """The tables behind the patient map and the heatmaps.

    `embedding` has a row for each patient to draw, in the order of the `graph` if there is one.
    The heatmap shows the clinical columns in `tracks`, and the first of those `associated`.

    ``patient_map``
        patient, subtype, x, y.
    ``heatmap``
        view, feature, gene, subtype (that it marks), then z-scores for up to 1,000 patients.
        Mutations and calls stay as they are.
    ``heatmap_patients``
        patient, subtype and the clinical columns, in the heatmap's order.
    ``affinity``, ``consensus``
        patients, subtype, then a column for each row. Past 200 patients, a row is the mean of
        neighbours in that order. Consensus needs the subtypes of the refits, `resampled`.
    """
    patients, points = embedding.index, embedding.to_numpy()
    labels = subtypes.loc[patients].to_numpy()
    codes = pd.factorize(labels, sort=True)[0]
    places, titles = map_coordinates(points, map, seed)
    patient_map = pd.DataFrame(
        {"patient": patients, "subtype": labels, "x": places[:, 0], "y": places[:, 1]}
    )
    order = patient_map.iloc[np.lexsort([_depth(points, codes), codes])]
    columns = _track_columns(cohort, tracks, associated)
    tables = {"patient_map": patient_map, **_heatmap(cohort, order, columns)}
    blocks = _Blocks(order)
    tables["affinity"] = blocks.table(_affinity(graph, points, blocks))
    if resampled is not None:
        refits = resampled.set_index("patient").reindex(patients)
        tables["consensus"] = blocks.table(_consensus(refits, blocks))
    return Findings({"map": {"method": map, "axes": titles}}, tables)


def map_coordinates(points: Array, kind: MapKind, seed: int) -> tuple[Array, list[str]]:
    """Two coordinates for each point, by "pca" or "umap", and the titles of the axes."""
    if kind == "umap" and len(points) > 4:
        umap = import_extra("umap", extra="umap", needed_for="A UMAP")
        neighbours = min(15, len(points) - 1)
        reducer = umap.UMAP(n_neighbors=neighbours, random_state=seed, n_jobs=1)
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            places = reducer.fit_transform(points)
        return places.astype(float).round(4), ["UMAP 1", "UMAP 2"]
    places = np.zeros((len(points), 2))
    scores = principal_components(points - points.mean(axis=0), 2).scores
    places[:, : scores.shape[1]] = scores
    return places.round(5), ["Component 1", "Component 2"]


def _depth(embedding: Array, subtypes: Array) -> Array:
    """Each patient's place on the main axis of their subtype, so that neighbours are alike."""
    depth = np.zeros(len(subtypes))
    for subtype in np.unique(subtypes):
        rows = subtypes == subtype
        if rows.sum() > 2:
            depth[rows] = map_coordinates(embedding[rows], "pca", 0)[0][:, 0]
    return depth


def _heatmap(cohort: Cohort, order: pd.DataFrame, columns: list[str]) -> dict[str, pd.DataFrame]:
    step = max(1.0, len(order) / _HEATMAP_PATIENTS)
    starts = order["subtype"].ne(order["subtype"].shift()).to_numpy()
    shown = order[starts | (np.diff(np.arange(len(order)) // step, prepend=-1) > 0)]
    by_patient = order.set_index("patient")
    rows = heatmap_rows(cohort, by_patient["subtype"], by_patient["x"], pd.Index(shown["patient"]))
    if rows.empty:
        return {}
    tracks = cohort.clinical.loc[shown["patient"], columns]
    tracks = tracks.rename(columns={name: f"{name} (clinical)" for name in ("patient", "subtype")})
    annotated = [
        shown[["patient", "subtype"]].reset_index(drop=True),
        tracks.reset_index(drop=True),
    ]
    return {"heatmap": rows, "heatmap_patients": pd.concat(annotated, axis=1)}


def _track_columns(cohort: Cohort, asked: Sequence[str], associated: Sequence[str]) -> list[str]:
    clinical = cohort.clinical.drop(columns=cohort.outcome_columns)
    drawable = [
        name
        for name in dict.fromkeys([*asked, *associated])
        if name in clinical
        and (pd.api.types.is_numeric_dtype(clinical[name]) or clinical[name].nunique() <= 10)
    ]
    return drawable[: max(_CLINICAL_TRACKS, len(set(asked)))]


class _Blocks:
    """Runs of consecutive patients within a subtype: the rows of a bounded patient matrix."""

    def __init__(self, order: pd.DataFrame) -> None:
        size = -(-len(order) // _MATRIX_ROWS)
        block = np.cumsum(order.groupby("subtype").cumcount().to_numpy() % size == 0) - 1
        self.members = scipy.sparse.csr_array((np.ones(len(order)), (block, order.index)))
        self.sizes = np.bincount(block)
        self._first = order.iloc[np.cumsum(self.sizes) - self.sizes]

    def pair_sums(self, factor: Array) -> Array:
        """The sum of ``factor @ factor.T`` over each pair of blocks, self-pairs left out."""
        totals = self.members @ factor
        return np.asarray(totals @ totals.T - np.diag(self.members @ (factor**2).sum(axis=1)))

    def table(self, matrix: Array) -> pd.DataFrame:
        names = [
            f"{patient} and {size - 1} more" if size > 1 else patient
            for patient, size in zip(self._first["patient"], self.sizes, strict=True)
        ]
        rows = pd.DataFrame({"patients": names, "subtype": self._first["subtype"].to_numpy()})
        return pd.concat([rows, pd.DataFrame(matrix.round(3), columns=names)], axis=1)


def _affinity(graph: Graph | None, embedding: Array, blocks: _Blocks) -> Array:
    """A graph's weights over the largest; for points, cosines about their mean."""
    pairs = np.outer(blocks.sizes, blocks.sizes) - np.diag(blocks.sizes)
    if graph is None:
        return _ratio(blocks.pair_sums(unit_rows(embedding - embedding.mean(axis=0))), pairs)
    weights = graph.weights
    sums = blocks.members @ (blocks.members @ weights).T
    sums = sums.toarray() if scipy.sparse.issparse(sums) else sums
    means = _ratio(sums - np.diag(blocks.members @ weights.diagonal()), pairs)
    return means / (np.nanmax(means) or 1)


def _consensus(labels: pd.DataFrame, blocks: _Blocks) -> Array:
    """Of the refits that placed both patients, the share that put them together."""
    codes = np.column_stack([pd.factorize(refit)[0] for _, refit in labels.items()])
    placed = codes >= 0
    clusters = one_hot(codes).reshape(len(codes), -1)
    return _ratio(blocks.pair_sums(clusters), blocks.pair_sums(placed.astype(float)))


def _ratio(sums: Array, counts: Array) -> Array:
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
