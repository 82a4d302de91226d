"""The boundaries between subtypes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from omistrat.plot.canvas import (
    GUIDE,
    axes,
    bars,
    legend,
    require,
    require_one,
    row_axes,
    swatch,
    write,
)
from omistrat.plot.palette import ACCENT, FAINT, GREY, MUTED, subtype_colours
from omistrat.subtypes import subtype_name

_GRADE_COLOURS = {"distinct": ACCENT, "overlapping": GREY, "unsupported": FAINT}
_MOST_ROWS = 28
_FEATURES_EACH_WAY = 6


def boundaries(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The separation and the grade of each pair of subtypes, from `boundaries`; the closest 28.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "subtype_a": [1], "subtype_b": 2, "grade": "distinct", "separation": 5,
    ... })
    >>> ax = boundaries(table)
    """
    require(table, "subtype_a", "subtype_b", "grade", "separation")
    table = table.sort_values("separation", ascending=False, kind="stable").tail(_MOST_ROWS)
    pairs = [f"{a} and {b}" for a, b in zip(table["subtype_a"], table["subtype_b"], strict=True)]
    ax = row_axes(ax, pairs, "Separation (standard deviations)", 230, 18)
    lengths = table["separation"].fillna(0)
    bars(ax, 0, lengths, np.arange(len(table)), [_GRADE_COLOURS[each] for each in table["grade"]])
    ax.set_xlim(0, 1.05 * max(lengths.max(), 4))
    shown = (grade for grade in _GRADE_COLOURS if grade in set(table["grade"]))
    legend(ax, {grade.capitalize(): swatch(_GRADE_COLOURS[grade]) for grade in shown})
    return ax


def boundary_positions(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How the patients of two subtypes lie along their boundary, from its rows of `positions`.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "subtype_a": 1, "subtype_b": 2, "subtype": [1, 2], "position": [0, 1],
    ... })
    >>> ax = boundary_positions(table)
    """
    require(table, "subtype_a", "subtype_b", "subtype", "position")
    require_one(table, "subtype_a", "subtype_b")
    pair = [table["subtype_a"].iloc[0], table["subtype_b"].iloc[0]]
    ax = axes(ax, (220, 110), "Position along the boundary", "Patients")
    edges = np.histogram_bin_edges(table["position"], int(np.clip(2 * len(table) ** 0.5, 12, 40)))
    colours, below = subtype_colours(pair), np.zeros(len(edges) - 1)
    for each in pair:
        counts = np.histogram(table["position"][table["subtype"] == each], edges)[0]
        ax.stairs(below + counts, edges, baseline=below, fill=True, color=colours[each], lw=0)
        below = below + counts
    ax.set_ylim(0, 1.05 * below.max())
    ax.locator_params(axis="y", integer=True)
    legend(ax, {subtype_name(each): swatch(colours[each]) for each in pair})
    return ax


def continuum_features(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The features that follow one continuum most, from its rows of `continuum_features`.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "subtype_a": 1, "subtype_b": 2, "view": "mrna", "feature": ["ESR1"],
    ...     "correlation": 0.8,
    ... })
    >>> ax = continuum_features(table)
    """
    require(table, "subtype_a", "subtype_b", "view", "feature", "correlation")
    require_one(table, "subtype_a", "subtype_b")
    pair = [table["subtype_a"].iloc[0], table["subtype_b"].iloc[0]]
    ranked = table.sort_values("correlation", ascending=False, kind="stable")
    rising, falling = ranked[ranked["correlation"] > 0], ranked[ranked["correlation"] < 0]
    shown = pd.concat([rising.head(_FEATURES_EACH_WAY), falling.tail(_FEATURES_EACH_WAY)])
    ax = row_axes(ax, shown["feature"].tolist(), "Correlation with the position", 220, 13)
    colours, rises = subtype_colours(pair), (shown["correlation"] > 0).tolist()
    rows = np.arange(len(shown))
    bars(ax, 0, shown["correlation"], rows, [colours[pair[up]] for up in rises])
    for row, (view, up) in enumerate(zip(shown["view"], rises, strict=True)):
        write(ax, -0.04 if up else 0.04, row, view, 20, ha="right" if up else "left", color=MUTED)
    ax.axvline(0, **GUIDE)
    ax.set_xlim(-1, 1)
    legend(ax, {f"Rises to {subtype_name(each)}": swatch(colours[each]) for each in pair}, 260)
    return ax
