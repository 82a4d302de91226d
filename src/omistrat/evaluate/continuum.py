"""Where each patient lies along a boundary, and what follows that position where it has no gap."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import minimum_spanning_tree

from omistrat.evaluate.follow_up import FollowUp
from omistrat.findings import Findings
from omistrat.limits import ALPHA, MIN_SUBTYPE_SIZE
from omistrat.linalg import Array
from omistrat.methods.structure.axes import Axis
from omistrat.methods.structure.boundaries import Boundaries, subtype_codes
from omistrat.methods.structure.scores import Scores
from omistrat.methods.structure.support import correlations
from omistrat.prepare.views import Views
from omistrat.stats.cox import likelihood_ratio

_FEATURES_EACH_WAY = 10
_LEAST_EVENTS = 10
_MOST_PATIENTS = 2000

Follows = Literal["position", "cut", "both", "either", "neither"]


def assess_continua(
    views: Views,
    subtypes: pd.Series,
    boundaries: Boundaries,
    *,
    follow_up: FollowUp | None = None,
    purity: pd.Series | None = None,
) -> Findings:
    """Describe the k − 1 boundaries that link each subtype to its nearest neighbours.

    Give `follow_up` only if survival had no part in the subtypes.

    Returns
    -------
    The tables ``positions`` for all of these boundaries, and ``continua`` and
    ``continuum_features`` for the overlapping ones; see docs/verdict.md.
    """
    labels, names = subtype_codes(subtypes.reindex(views.patients))
    positions, continua, features = [], [], []
    for a, b, grade in _neighbours(boundaries.table, len(names)):
        pair = {"subtype_a": names[a], "subtype_b": names[b]}
        rows, along = _positions(Scores.of(views), labels, a, b)
        patients, second = views.patients[rows], labels[rows] == b
        own = [names[each] for each in labels[rows]]
        columns = {"grade": grade, "patient": patients, "subtype": own, "position": along.round(4)}
        positions.append(pd.DataFrame(pair | columns))
        if grade != "overlapping":
            continue
        position = pd.Series(along, patients)
        row = pair | {"patients": len(rows), "near_boundary": np.mean(np.abs(along - 0.5) < 0.25)}
        if purity is not None and purity.reindex(patients).nunique() > 2:
            row["purity_correlation"] = position.corr(purity)
        if follow_up is not None:
            row |= _survival(position, pd.Series(second, patients), follow_up)
        continua.append(row)
        features.append(_features(views, rows, along).assign(**pair))
    tables = {}
    if positions:
        tables["positions"] = pd.concat(positions, ignore_index=True)
    if continua:
        order = ["subtype_a", "subtype_b", "view", "feature", "correlation"]
        tables["continua"] = pd.DataFrame(continua)
        tables["continuum_features"] = pd.concat(features, ignore_index=True)[order]
    return Findings(tables=tables)


def _neighbours(table: pd.DataFrame, k: int) -> list[tuple[int, int, str]]:
    """The spanning tree of least separation, which crosses a gap only where it must."""
    first, second = np.triu_indices(k, 1)
    ranks = table["separation"].rank(method="first") + len(table) * (table["grade"] == "distinct")
    lengths = np.zeros((k, k))
    lengths[first, second] = ranks.where(table["separation"] > 0, 0)
    linked = minimum_spanning_tree(lengths).toarray()[first, second] > 0
    return list(zip(first[linked], second[linked], table["grade"][linked], strict=True))


def _positions(scores: Scores, labels: Array, a: int, b: int) -> tuple[Array, Array]:
    """The rows of both subtypes and their positions, each from the views that the patient has."""
    rows = np.flatnonzero(np.isin(labels, (a, b)) & scores.counted)
    positions = np.full(len(labels), np.nan)
    for names, own in scores.patterns(rows):
        peers = rows[scores.having(names)[rows]]
        second = labels[peers] == b
        if min(second.sum(), (~second).sum()) >= MIN_SUBTYPE_SIZE:
            axis = Axis.between(scores.points(peers, names), second)
            positions[own] = axis.positions[np.searchsorted(peers, own)]
    placed = rows[~np.isnan(positions[rows])]
    return placed, positions[placed]


def _features(views: Views, rows: Array, positions: Array) -> pd.DataFrame:
    """Those that rise and fall most. They made the axis, so they get no p-value."""
    step = -(-len(rows) // _MOST_PATIENTS)
    rows, positions, parts = rows[::step], positions[::step], []
    for name, view in views.items():
        if 2 * (held := np.isin(rows, view.rows)).sum() >= len(rows):
            values = view.values[np.searchsorted(view.rows, rows[held])]
            found = correlations(values, positions[held]).round(4)
            parts.append(
                pd.DataFrame({"view": name, "feature": view.features, "correlation": found})
            )
    table = pd.concat(parts).sort_values("correlation", ascending=False, kind="stable")
    rising, falling = table[table["correlation"] > 0], table[table["correlation"] < 0]
    return pd.concat([rising.head(_FEATURES_EACH_WAY), falling.tail(_FEATURES_EACH_WAY)])


def _survival(position: pd.Series, second: pd.Series, follow_up: FollowUp) -> dict[str, Any]:
    """Cox tests of the position beyond the cut and of the cut beyond it, over any covariates."""
    known = follow_up.with_all_covariates().among(position.index)
    if known.event.sum() < _LEAST_EVENTS:
        return {}
    along, cut = (known.labels(each).astype(float)[:, None] for each in (position, second))

    def p_value(terms: Array, *given: Array) -> float:
        covariates = np.hstack([known.covariates, *given])
        return likelihood_ratio(known.time, known.event, terms, covariates).p_value

    together, beyond_cut, beyond_position = (
        p_value(np.hstack([along, cut])),
        p_value(along, cut),
        p_value(cut, along),
    )
    follows: Follows = "neither"
    if together < ALPHA and beyond_cut < ALPHA:
        follows = "both" if beyond_position < ALPHA else "position"
    elif together < ALPHA:
        follows = "cut" if beyond_position < ALPHA else "either"
    return {
        "events": int(known.event.sum()),
        "survival_follows": follows,
        "p_value": together,
        "p_position_beyond_cut": beyond_cut,
        "p_cut_beyond_position": beyond_position,
    }
