"""What sets each subtype apart in each view, ranked by the size of the effect."""

from collections.abc import Collection, Iterator
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind, as_cohort
from omistrat.cohort.blocks import feature_blocks
from omistrat.errors import check_choice
from omistrat.explain.effects import on_log2_scale
from omistrat.explain.labels import aligned, circular_views, memberships
from omistrat.explain.lesions import DISCRETE_KINDS
from omistrat.explain.tables import labelled, stacked
from omistrat.knowledge.genes import human_symbols
from omistrat.linalg import Array
from omistrat.parallel import one_blas_thread
from omistrat.prepare.features import ranges_and_magnitudes, varies
from omistrat.prepare.transform import ValueTransform
from omistrat.stats.effect_sizes import against_the_rest
from omistrat.stats.multiple_testing import benjamini_hochberg

RankBy = Literal["effect", "log2_fold_change", "auc"]


@one_blas_thread()
def find_markers(
    cohort: Any,
    subtypes: Any,
    *,
    built_from: Collection[str] | None = None,
    rank_by: RankBy = "effect",
    top: int | None = 50,
) -> pd.DataFrame:
    """Each subtype against the other patients, in every view but mutations and calls.

    Parameters
    ----------
    cohort
        A `Cohort`, named views, or one matrix with patients in rows.
    subtypes
        A label for each patient: a Series by id, or a sequence in their order.
    built_from
        The views that the subtypes came from; by default all. They get no p-values, since
        clustering makes groups differ even in noise.
    rank_by
        effect, auc, or log2_fold_change, which ranks by the difference of the means.
    top
        How many features to keep in each direction; None keeps all.

    Returns
    -------
    subtype, view, feature, gene
    direction, rank
        Features that are up come first, strongest first, and those that are down follow.
    effect
        Signal-to-noise: (mean in − mean out) / (sd in + sd out).
    auc
        The chance that a member's value is above another patient's.
    log2_fold_change
        The difference of the means, where their scale is known to be log₂; else missing.
    mean_in, mean_out
        On the scale of the analysis: log₂ for amounts, M-values for methylation.
    p_value, p_adjusted
        Wilcoxon's test; Benjamini-Hochberg over the view's features and subtypes.

    References
    ----------
    Golub et al., Science 286, 531 (1999).

    Examples
    --------
    >>> values = pd.DataFrame({"ESR1": [9.1, 8.7, 2.2, 2.9], "KRT5": [1.5, 2.0, 7.7, 8.1]})
    >>> markers = find_markers(values, ["luminal", "luminal", "basal", "basal"])
    >>> markers.query("direction == 'up'")["feature"].tolist()
    ['KRT5', 'ESR1']
    """
    check_choice("ranking of markers", rank_by, get_args(RankBy))
    cohort = as_cohort(cohort)
    circular, tables = circular_views(cohort, built_from), []
    for name, frame, groups, members in _grouped_views(cohort, subtypes):
        found = _statistics(frame, cohort.kinds[name], members)
        if name in circular:
            found["p_value"][:] = np.nan
        found["p_adjusted"] = benjamini_hochberg(found["p_value"])
        scores = found[rank_by] - (0.5 if rank_by == "auc" else 0)
        if not on_log2_scale(name, frame, cohort.kinds[name]):
            found["log2_fold_change"][:] = np.nan
        scores[np.isnan(found["effect"])] = np.nan
        genes, by_name = human_symbols(frame.columns), frame.columns.argsort()
        for row, group in enumerate(groups):
            up, down = (_largest(sign * scores[row], by_name)[:top] for sign in (1, -1))
            kept = np.concatenate([up, down])
            table = {
                "feature": frame.columns[kept],
                "gene": genes[kept],
                "direction": np.repeat(["up", "down"], [len(up), len(down)]),
                "rank": np.arange(len(kept)) + 1,
            } | {column: values[row, kept] for column, values in found.items()}
            tables.append(labelled(pd.DataFrame(table), subtype=group, view=name))
    return stacked(tables)


def _grouped_views(
    cohort: Cohort, subtypes: Any
) -> Iterator[tuple[str, pd.DataFrame, list[Any], Array]]:
    """Each view of numbers that has several subtypes: its labelled rows, and `memberships`."""
    labels = aligned(subtypes, cohort.patients)
    for name, frame in sorted(cohort.views.items()):
        known = labels[frame.index].dropna()
        if cohort.kinds[name] not in DISCRETE_KINDS and known.nunique() > 1:
            rows = frame if len(known) == len(frame) else frame.loc[known.index]
            yield name, rows, *memberships(known)


def _statistics(frame: pd.DataFrame, kind: Kind, members: Array) -> dict[str, Array]:
    transform = ValueTransform.learn(frame, kind)
    depths = transform.depths(frame)
    parts, spreads = [], []
    for _, block in feature_blocks(frame):
        values = transform.apply(block, depths)
        parts.append(against_the_rest(values, members))
        spreads.append(ranges_and_magnitudes(values))
    varying = varies(*np.hstack(spreads))
    found = {
        name: np.where(varying, np.hstack([p[name] for p in parts]), np.nan) for name in parts[0]
    }
    change = {"log2_fold_change": found["mean_in"] - found["mean_out"]}
    return {"effect": found["effect"], "auc": found["auc"]} | change | found


def _largest(scores: Array, by_name: Array) -> Array:
    """Where the scores are positive, largest first. Names settle ties, to single precision."""
    order = by_name[np.argsort(-scores[by_name].astype(np.float32), kind="stable")]
    return order[scores[order] > 0]
