"""What the page's search knows of each patient and feature, packed to keep the file small."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.cohort.blocks import dense_values, feature_blocks
from omistrat.findings import Findings
from omistrat.linalg import Array
from omistrat.plot.palette import subtype_colours
from omistrat.prepare.transform import ValueTransform
from omistrat.report.tables import heading
from omistrat.report.topic import gene_view
from omistrat.stats.thinning import evenly
from omistrat.subtypes import subtype_name

MOST_PATIENTS = 3000
MOST_FEATURES = 60_000
# Each patient's level of a feature takes under half a byte of the page.
MOST_LEVELS = 21_000_000
# A smaller group's quantiles would give its patients' own values away.
FEWEST_TO_PUBLISH = 10

_MOST_CLINICAL_CELLS = 150_000
_MOST_CATEGORIES = 30
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_FIFTHS = np.array([0.2, 0.4, 0.6, 0.8])
_NO_LEVEL, _NO_VALUE = 5, 255
_SCORES = {
    "pathway_scores": "hallmark",
    "signature_scores": "signature",
    "microenvironment": "microenvironment",
}


def card_data(
    findings: Findings, cohort: Cohort, groups: pd.Series, *, patients: bool
) -> dict[str, Any]:
    """The cards of every feature and clinical column by `groups`, and optionally of the patients.

    Past `MOST_PATIENTS`, an even sample of each group stands for it.
    """
    colours, groups = subtype_colours(groups), groups[groups.index.isin(cohort.patients)]
    codes = groups.map({group: code for code, group in enumerate(colours)}).sort_values(
        kind="stable"
    )
    codes = codes.iloc[evenly(len(codes), MOST_PATIENTS)].sort_index()
    clinical = cohort.clinical.reindex(codes.index)
    numeric = [name for name in clinical if _is_measurement(clinical[name])]
    genes = _genes(findings)
    share = min(1.0, MOST_FEATURES / cohort.shape[1])
    levels = MOST_LEVELS * patients / max(1, len(codes) * cohort.shape[1] * share)
    pack = _Packer(codes, len(colours), least=1 if patients else FEWEST_TO_PUBLISH)
    views = [
        pack.view(name, *_shown_values(cohort, name, codes.index, share), levels, genes.get(name))
        for name in cohort.views
    ]
    scores = {
        label: findings.tables[name]
        .set_index("patient")
        .select_dtypes("number")
        .rename(columns=heading)
        for name, label in _SCORES.items()
        if name in findings.tables
    }
    views += [
        pack.view(name, frame, Kind.CONTINUOUS, patients)
        for name, frame in (scores | {"clinical": clinical[numeric]}).items()
        if frame.shape[1]
    ]
    return {
        "groups": [{"name": subtype_name(each), "colour": colours[each]} for each in colours],
        "views": views,
        "omics": len(cohort.views),
        "geneView": gene_view(findings),
        "outcomes": cohort.outcome_columns,
        "everyFeature": share == 1,
        "sampled": len(codes) < len(groups) and len(codes),
        "categories": _categories(clinical.drop(columns=numeric), codes, len(colours), pack.least),
        "patients": _patients(cohort, clinical, codes) if patients else None,
    }


def _is_measurement(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and column.nunique() > 6


def _genes(findings: Findings) -> dict[str, pd.Series]:
    """The gene of each feature that goes by another name, by view."""
    for name in ("markers", "differential"):
        if name in findings.tables and "gene" in (table := findings.tables[name]):
            named = table[table["gene"].notna() & (table["gene"] != table["feature"])]
            named = named.drop_duplicates(["view", "feature"]).set_index("feature")
            return {str(view): own["gene"] for view, own in named.groupby("view")}
    return {}


def _shown_values(
    cohort: Cohort, name: str, patients: pd.Index, share: float
) -> tuple[pd.DataFrame, Kind]:
    """A view's values, abundances on a log scale. Of too many features, the most variable."""
    frame, kind = cohort.views[name], cohort.kinds[name]
    frame = frame if frame.index.isin(patients).all() else frame[frame.index.isin(patients)]
    transform = (
        ValueTransform.learn(frame, kind) if kind.is_abundance else ValueTransform(Kind.CONTINUOUS)
    )
    depths, columns = transform.depths(frame), np.arange(frame.shape[1])
    if share < 1:
        blocks = (pd.DataFrame(transform.apply(b, depths)) for _, b in feature_blocks(frame))
        spread = np.concatenate([block.var().fillna(0) for block in blocks])
        columns = np.sort(np.argsort(-spread, kind="stable")[: int(np.ceil(share * len(spread)))])
    values = transform.apply(dense_values(frame, columns), depths)
    return pd.DataFrame(values, frame.index, frame.columns[columns], copy=False), kind


class _Packer:
    """Packs views for the patients of `codes`, which number their groups from 0."""

    def __init__(self, codes: pd.Series, n_groups: int, least: int) -> None:
        self.codes, self.n_groups, self.least = codes, n_groups, least

    def view(
        self,
        name: str,
        frame: pd.DataFrame,
        kind: Kind,
        levels: float,
        genes: pd.Series | None = None,
    ) -> dict[str, Any]:
        """Each feature's quantiles and mean in each group, as bytes between its two `ends`.

        The share `levels` of the features, the most variable, also get a level for each patient.
        """
        values = frame.reindex(self.codes.index).to_numpy(dtype=np.float32, na_value=np.nan).T
        members = [self.codes.to_numpy() == group for group in range(self.n_groups)]
        boxes = np.stack([self._box(values[:, each]) for each in members], axis=1)
        flat = boxes.reshape(len(boxes), -1)
        low, high = np.fmin.reduce(flat, axis=1), np.fmax.reduce(flat, axis=1)
        steps = (flat - low[:, None]) / np.where(high > low, high - low, 1)[:, None]
        count = int(min(1, levels) * len(values))
        levelled = np.sort(np.argsort(np.nan_to_num(low - high), kind="stable")[:count])
        return {
            "name": name,
            "kind": {Kind.BINARY: "binary", Kind.CALLS: "calls"}.get(kind, "values"),
            "logged": kind.is_abundance,
            "features": list(map(str, frame.columns)),
            "genes": {} if genes is None else genes[genes.index.isin(frame.columns)].to_dict(),
            "ends": _text(np.column_stack([low, high]).astype("<f4")),
            "boxes": _text(np.nan_to_num(np.round(steps * 254), nan=_NO_VALUE).astype(np.uint8)),
            "levelled": None if count == len(values) else levelled.tolist(),
            "levels": _text(_three_a_byte(_levels(values[levelled], kind))),
        }

    def _box(self, values: Array) -> Array:
        counts = (~np.isnan(values)).sum(axis=1)
        means = np.nansum(values, axis=1, dtype=float) / np.maximum(counts, 1)
        box = np.column_stack([_quantiles(values, _QUANTILES), means])
        return np.where(counts[:, None] >= self.least, box, np.nan)


def _quantiles(values: Array, shares: Array) -> Array:
    """Of each row's known values. NumPy's own takes rows with gaps one at a time."""
    if not values.shape[1]:
        return np.full((len(values), len(shares)), np.nan)
    places = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True) - 1, 0) * shares
    ordered = np.sort(values, axis=1)
    below, above = (
        np.take_along_axis(ordered, f(places).astype(int), 1) for f in (np.floor, np.ceil)
    )
    return np.asarray(below + (above - below) * (places % 1))


def _levels(values: Array, kind: Kind) -> Array:
    """From 0 to 4: a call, or else the fifth of the cohort that the value lies in."""
    levels = np.zeros(values.shape, np.uint8)
    if kind in (Kind.BINARY, Kind.CALLS):
        calls = 4 * values if kind == Kind.BINARY else values + 2
        levels[:] = np.clip(np.nan_to_num(calls), 0, 4)
    else:
        for edge in _quantiles(values, _FIFTHS).T:
            levels += values > edge[:, None]
    levels[np.isnan(values)] = _NO_LEVEL
    return levels


def _three_a_byte(levels: Array) -> Array:
    padded = np.pad(levels, ((0, 0), (0, -levels.shape[1] % 3)))
    return np.asarray(padded[:, 0::3] + 6 * padded[:, 1::3] + 36 * padded[:, 2::3])


def _text(numbers: Array) -> str:
    return base64.b64encode(numbers.tobytes()).decode()


def _categories(
    clinical: pd.DataFrame, codes: pd.Series, n_groups: int, least: int
) -> list[dict[str, Any]]:
    """The number of patients at each level of each column, in each group."""
    cards = []
    for name, column in clinical.items():
        places, levels = pd.factorize(column.map(_cell, na_action="ignore"), sort=True)
        counts = np.zeros((len(levels), n_groups), int)
        np.add.at(counts, (places[places >= 0], codes.to_numpy()[places >= 0]), 1)
        shown = (counts.sum(axis=1) >= least) & (len(levels) <= _MOST_CATEGORIES)
        cards.append(
            {"name": str(name), "levels": list(levels[shown]), "counts": counts[shown].tolist()}
        )
    return cards


def _patients(cohort: Cohort, clinical: pd.DataFrame, codes: pd.Series) -> dict[str, Any]:
    fullest = clinical.count().sort_values(ascending=False, kind="stable")
    kept = clinical.columns.isin(fullest.index[: _MOST_CLINICAL_CELLS // len(codes)])
    return {
        "ids": list(map(str, codes.index)),
        "groups": codes.tolist(),
        "lacking": {
            name: np.flatnonzero(~codes.index.isin(frame.index)).tolist()
            for name, frame in cohort.views.items()
        },
        "clinical": [
            {"name": str(name), "values": [_cell(each) for each in column]}
            for name, column in clinical.loc[:, kept].items()
        ],
    }


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.6g}" if isinstance(value, float) else str(value)
