"""Assigning a cohort by a published table: nearest centroid, and nearest template."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr

from omistrat.cohort import Cohort, Kind
from omistrat.cohort.blocks import dense_values
from omistrat.errors import InputError, keyword
from omistrat.limits import ALPHA
from omistrat.linalg import Array, unit_rows
from omistrat.predict.matching import Match, match_views
from omistrat.predict.published import PublishedTable
from omistrat.predict.reference import FEWEST_REFERENCES
from omistrat.predict.samples import FEWEST_FEATURES
from omistrat.predict.view_model import DISCRETE
from omistrat.prepare.transform import ValueTransform
from omistrat.stats.multiple_testing import benjamini_hochberg
from omistrat.stats.ranks import average_ranks

Centring = Literal["median", "standard", "robust", "none"]
_ROBUST_QUANTILES = (0.025, 0.975)


@dataclass(frozen=True)
class Listed:
    """The features that a table lists for one view."""

    name: str
    features: pd.Index
    kind: Kind = Kind.CONTINUOUS


@dataclass(frozen=True)
class TableAssignment:
    """What a table made of a cohort.

    Attributes
    ----------
    patients
        Indexed by patient: ``subtype``, ``nearest``, its ``similarity``, ``p_value`` and ``fdr``,
        ``similarity_<subtype>`` for each, and the ``reason`` for a missing subtype.
    centred
        Patients × the table's features, with NaN where one is absent.
    """

    patients: pd.DataFrame
    centred: Array
    matches: list[Match[Listed]]
    centring: Centring


def assign_by_table(
    table: PublishedTable,
    cohort: Cohort,
    *,
    reference: Cohort | None = None,
    centring: Centring | None = None,
    views: Mapping[str, str] | None = None,
) -> TableAssignment:
    """Give each patient the subtype whose centroid or template they resemble most.

    Features are centred on the `reference`, or else on the cohort itself: by default on their
    medians for centroids, and as z-scores for markers. Centroids are compared by Spearman's
    correlation, and templates by the cosine. The p-value is that of the correlation with the
    nearest one, against shuffled features, times the number of subtypes.

    References
    ----------
    Parker et al., J. Clin. Oncol. 27, 1160-1167 (2009). Hoshida, PLoS ONE 5, e15543 (2010).
    """
    centring = centring or ("median" if table.kind == "centroids" else "standard")
    listed = [Listed(name, features) for name, features in table.features.items()]
    matches = _best_matches(cohort, listed, views or {})
    anchor = reference or cohort
    named = {new: old for new, old in (views or {}).items() if new in anchor.views}
    anchors = _best_matches(anchor, listed, named) if reference else matches
    parts = []
    for view in listed:
        parts.append(np.full((len(cohort), len(view.features)), np.nan))
        if view.name in matches and view.name in anchors:
            rows = cohort.patients.get_indexer(cohort.views[matches[view.name].source].index)
            parts[-1][rows] = _centred(
                cohort, matches[view.name], anchor, anchors[view.name], centring
            )
    centred = np.hstack(parts)
    return TableAssignment(
        _nearest(table, centred, cohort.patients), centred, [*matches.values()], centring
    )


def _best_matches(
    cohort: Cohort, listed: list[Listed], views: Mapping[str, str]
) -> dict[str, Match[Listed]]:
    best: dict[str, Match[Listed]] = {}
    for match in match_views(cohort, listed, views):
        taken = any(match.source == other.source for other in best.values())
        if not taken and (match.by_name or cohort.kinds[match.source] not in DISCRETE):
            best.setdefault(match.view.name, match)
    return best


def _centred(
    cohort: Cohort,
    match: Match[Listed],
    anchor: Cohort,
    anchored: Match[Listed],
    centring: Centring,
) -> Array:
    anchor_frame = anchor.views[anchored.source]
    if centring != "none" and len(anchor_frame) < FEWEST_REFERENCES:
        few = "one patient" if len(anchor_frame) == 1 else f"{len(anchor_frame)} patients"
        raise InputError(
            "A published table compares each gene with its level in a cohort, which "
            f"{few} cannot "
            f"show. Give {keyword('reference')} at least {FEWEST_REFERENCES} tumours of the usual "
            f"mix from the same platform, or {keyword('centring', 'none')} if the values are "
            "centred already."
        )
    transform = ValueTransform.learn(anchor_frame, anchor.kinds[anchored.source])

    def logged(frame: pd.DataFrame, own: Match[Listed]) -> Array:
        return own.gather(
            transform.apply(dense_values(frame, own.columns), transform.depths(frame))
        )

    values = logged(cohort.views[match.source], match)
    if centring == "none":
        return values
    anchors = pd.DataFrame(values if anchor is cohort else logged(anchor_frame, anchored))
    if centring == "median":
        return np.asarray(values - anchors.median().to_numpy())
    if centring == "standard":
        middle, spread = anchors.mean().to_numpy(), anchors.std().to_numpy()
    else:
        low, high = anchors.quantile(list(_ROBUST_QUANTILES)).to_numpy()
        middle, spread = (low + high) / 2, (high - low) / 2
    return np.asarray((values - middle) / np.where(spread > 0, spread, np.nan))


def _nearest(table: PublishedTable, centred: Array, patients: pd.Index) -> pd.DataFrame:
    measured = ~np.isnan(centred)
    n_measured = measured.sum(axis=1)
    ranked = average_ranks if table.kind == "centroids" else np.asarray
    own, raw = _directions(ranked(centred), measured), unit_rows(np.nan_to_num(centred))
    correlations, cosines = np.zeros((2, len(centred), len(table.subtypes)))
    for column, expected in enumerate(table.values.to_numpy().T):
        expected = np.where(measured, expected, np.nan)
        correlations[:, column] = (own * _directions(ranked(expected), measured)).sum(axis=1)
        cosines[:, column] = (raw * unit_rows(np.nan_to_num(expected))).sum(axis=1)
    similarities = (correlations if table.kind == "centroids" else cosines).round(10)
    best = similarities.argmax(axis=1)
    r, freedom = correlations[np.arange(len(best)), best], np.maximum(n_measured - 2, 1)
    tails = stdtr(freedom, -r * np.sqrt(freedom / np.maximum(1 - r**2, 1e-12)))
    too_few = n_measured < min(FEWEST_FEATURES, centred.shape[1] / 2)
    p_values = np.where(too_few, np.nan, np.minimum(len(table.subtypes) * tails, 1))
    fdr = benjamini_hochberg(p_values)
    reasons = np.select(
        [too_few, ~own.any(axis=1), (fdr >= ALPHA) & (table.kind == "markers")],
        ["too few features", "no pattern", "not significant"],
        "",
    )
    nearest = pd.Series(pd.array(list(table.subtypes))[best], patients)
    return pd.DataFrame(
        {
            "subtype": nearest.mask(reasons != ""),
            "nearest": nearest,
            "similarity": similarities.max(axis=1).round(4),
            "p_value": p_values,
            "fdr": fdr,
            **{
                f"similarity_{s}": similarities[:, i].round(4) for i, s in enumerate(table.subtypes)
            },
            "reason": reasons,
        }
    )


def _directions(values: Array, measured: Array) -> Array:
    """Rows of length 1 and of mean 0 over what was measured, so that products are correlations."""
    means = np.nansum(values, axis=1) / np.maximum(measured.sum(axis=1), 1)
    return unit_rows(np.where(measured, values - means[:, None], 0))
