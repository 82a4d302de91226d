"""Genes and gene sets: volcano plots and enrichment."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from omistrat.knowledge.labels import feature_labels
from omistrat.limits import ALPHA
from omistrat.plot.callouts import call_out
from omistrat.plot.canvas import (
    GUIDE,
    axes,
    bare_axes,
    dots,
    label_columns,
    label_rows,
    legend,
    require,
    require_one,
    shifted,
    swatch,
    write,
)
from omistrat.plot.hover import name_points
from omistrat.plot.palette import ACCENT, DOWN, FAINT, GREY, UP, subtype_colours
from omistrat.plot.text import text_width
from omistrat.subtypes import ordered_subtypes, subtype_name

_GRID = 70
_MOST_TERMS = 26
_DIRECTIONS = {"up": ("^", UP), "down": ("v", DOWN), "either": ("o", ACCENT)}
_AREAS = {"0.05": ALPHA, "1e-5": 1e-5, "≤ 1e-10": 1e-10}


def volcano(table: pd.DataFrame, ax: Axes | None = None, *, labels: int = 7) -> Axes:
    """Fold change against p-value, from the rows of `differential` for one comparison and view.

    Where the view's scale gives no fold change, the standardised difference stands for it.
    Where the groups were chosen on the view, and it has no p-values, |t| stands for them.
    Each way, the `labels` called features whose interval lies farthest from zero are named. Of
    points that would hide one another, one is drawn; the legend counts them all.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "feature": ["ESR1"], "log2_fold_change": 2, "lower": 1.5, "upper": 2.5,
    ...     "p_value": 0.001, "call": "up",
    ... })
    >>> ax = volcano(table)
    """
    from omistrat.explain.differential import strongest_changes

    require(table, "feature", "log2_fold_change", "lower", "upper", "p_value", "call")
    require_one(table, "subtype", "contrast", "view")
    effect, title = "log2_fold_change", "log2 fold change"
    if table[effect].isna().all():
        effect, title = "standardised_difference", "Standardised difference"
        require(table, effect)
    height = "t" if table["p_value"].isna().all() and "t" in table else "p_value"
    rows = table[np.isfinite(table[effect])].dropna(subset=height, ignore_index=True)
    rows = rows.assign(call=rows["call"].astype(object).where(rows["call"].notna(), ""))
    require(rows)
    x = rows[effect].to_numpy(dtype=float)
    y = rows[height].to_numpy(dtype=float)
    y = np.abs(y) if height == "t" else -np.log10(np.maximum(y, 1e-300))
    calls = rows["call"].to_numpy()
    ax = axes(ax, (280, 225), title, "|t|" if height == "t" else "−log10 p")
    reach, top = 1.4 * np.abs(x).max() or 1.0, 1.08 * y.max() or 1.0
    ax.set(xlim=(-reach, reach), ylim=(-0.01 * top, top))
    cells = np.floor(x / reach * _GRID) * 4 * _GRID + np.floor(y / top * 1.5 * _GRID)
    surest = strongest_changes(rows).index.to_numpy()
    keys = {}
    named, drawn = np.zeros((2, 0), dtype=int)
    for call, colour in (("", GREY), ("down", DOWN), ("up", UP)):
        own = np.flatnonzero(calls == call)
        leading = surest[calls[surest] == call][:labels]
        shown = np.union1d(own[np.unique(cells[own], return_index=True)[1]], leading)
        dots(ax, x[shown], y[shown], colour, 2.8, alpha=0.6)
        name_points(ax, x[shown], y[shown], feature_labels(rows.iloc[shown]))
        keys[f"{call.capitalize() or 'Neither'} ({len(own):,})"] = swatch(colour, "o")
        named, drawn = np.r_[named, leading], np.r_[drawn, shown]
    ax.axvline(0, **GUIDE)
    names = feature_labels(rows.iloc[named])
    call_out(ax, x[named], y[named], names, np.column_stack([x, y])[drawn])
    legend(ax, dict(reversed(keys.items())), 260)
    return ax


def enrichment_dots(
    table: pd.DataFrame, ax: Axes | None = None, *, terms: int | None = None
) -> Axes:
    """The best `terms` of each subtype or contrast, across all, from `enrichment` or `gsea`.

    A mark grows as the adjusted p-value falls. Where the table tells which way a set's genes go,
    it is a triangle that points that way. A mark that is not significant is hollow.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "subtype": [1], "term": "GO:0007049", "name": "cell cycle", "p_adjusted": 0.001,
    ... })
    >>> ax = enrichment_dots(table)
    """
    by = "subtype" if "subtype" in table else "contrast"
    require(table, by, "term", "name", "p_adjusted")
    require_one(table, "comparison")
    if "nes" in table:
        table = table.assign(direction=np.where(table["nes"] > 0, "up", "down"))
    directed = "direction" in table
    rows = table if directed else table.assign(direction="either")
    rows = rows.sort_values("p_adjusted", kind="stable")
    rows = rows.drop_duplicates([by, "term"])
    groups = ordered_subtypes(rows[by])
    count = terms or int(np.clip(_MOST_TERMS // len(groups), 1, 16))
    # A third of the places are kept for the weaker direction.
    each_way = max(1, count * 2 // 3) if directed else count
    best = rows.groupby([by, "direction"]).head(each_way).groupby(by).head(count)
    best = best.sort_values([by, "direction"], ascending=[True, False], kind="stable")
    best = best.drop_duplicates("term")
    rows = rows[rows["term"].isin(best["term"])]
    headings = [subtype_name(each) for each in groups]
    widest = max(text_width(each) for each in headings) + 8
    pitch = max(widest, 130 / len(groups)) if widest * len(groups) < 400 else 22
    ax = bare_axes(ax, (pitch * len(groups), 13.5 * len(best)))
    ax.set(xlim=(-0.5, len(groups) - 0.5), ylim=(len(best) - 0.5, -0.5))
    ax.hlines(range(len(best)), -0.5, len(groups) - 0.5, color=FAINT, linewidth=0.5, zorder=0)
    label_rows(ax, best["name"], limit=64)
    label_columns(ax, headings, pitch)
    for direction, own in rows.groupby("direction"):
        shape, colour = _DIRECTIONS[str(direction)]
        x, y = (
            pd.Index(groups).get_indexer(own[by]),
            pd.Index(best["term"]).get_indexer(own["term"]),
        )
        colours = (
            list(own[by].map(subtype_colours(groups))) if by == "subtype" else [colour] * len(own)
        )
        fills = list(np.where(own["p_adjusted"] < ALPHA, colours, "none"))
        areas = _area(own["p_adjusted"])
        marks = ax.scatter(x, y, areas, marker=shape, linewidths=0.5, clip_on=False)
        marks.set(facecolor=fills, edgecolor=colours)
        tips = [f"{row.name}\nadjusted p = {row.p_adjusted:.2g}" for row in own.itertuples()]
        name_points(ax, x, y, tips)
    _draw_key(ax, directed)
    return ax


def _area(p_values: pd.Series) -> pd.Series:
    return pd.Series(12 - 10 * np.log10(p_values.clip(lower=1e-10)))


def _draw_key(ax: Axes, directed: bool) -> None:
    entries = [("Up", "^", 7.0), ("Down", "v", 7.0)] if directed else []
    entries.append(("Adjusted p", "", 0))
    sizes = np.sqrt(_area(pd.Series(_AREAS)))
    entries += [(label, "^" if directed else "o", size) for label, size in sizes.items()]
    for row, (label, shape, size) in enumerate(entries):
        place = shifted(ax, ax.transAxes, 22, -7 - 13 * row - 6 * (directed and row > 1))
        dots(ax, [1], [1], GREY, size, marker=shape, transform=place, clip_on=False)
        write(ax, 1, 1, label, transform=shifted(ax, place, 9 if shape else -5))
