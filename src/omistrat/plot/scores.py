"""Scores of patients by subtype: pathways, the microenvironment, burden and drug response."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator

from omistrat.linalg import Array
from omistrat.plot.canvas import (
    bare_axes,
    dots,
    label_columns,
    label_rows,
    legend,
    require,
    shifted,
    swatch,
    write,
)
from omistrat.plot.cells import colour_scale, colour_strip, coloured, paint
from omistrat.plot.hover import name_cells
from omistrat.plot.palette import DIVERGING, FAINT, INK, MUTED, legible_on, subtype_colours
from omistrat.stats.thinning import evenly
from omistrat.subtypes import ordered_subtypes, subtype_names, subtype_number

_ROW, _CELL = 11, 42
_LARGEST_EFFECT = 1.0
_PANEL_HEIGHT, _PANEL_GAP, _WIDTH = 130, 34, 520
_MOST_DOTS = 150


def effect_heatmap(
    table: pd.DataFrame, ax: Axes | None = None, *, by: str = "pathway", most: int | None = 30
) -> Axes:
    """Each subtype's effect against the other patients, for the scores where it is largest.

    Parameters
    ----------
    table
        `pathways`, `signatures`, `microenvironment_by_subtype` or `drug_response`.
    by
        Its column that names the scores: pathway, signature, score or drug.
    most
        How many to draw, grouped by the subtype that is highest; None draws all as they come.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "subtype": [1, 2], "pathway": "Hypoxia", "effect": [1, -1], "notable": True,
    ... })
    >>> ax = effect_heatmap(table)
    """
    require(table, "subtype", by, "effect")
    subtypes = ordered_subtypes(table["subtype"])
    effects = table.pivot_table("effect", by, "subtype", sort=False)[subtypes]
    if most is not None:
        # Each subtype gets its turn, so that one extreme subtype does not fill the figure.
        turns = effects.abs().rank(ascending=False, method="first").min(axis=1)
        effects = effects.loc[turns.sort_values(kind="stable").index[:most]]
        values = effects.fillna(-np.inf).to_numpy()
        effects = effects.iloc[np.lexsort([-values.max(axis=1), values.argmax(axis=1)])]
    height, width = effects.shape
    cell = min(_CELL, 400 / width)
    ax = bare_axes(ax, (cell * width, _ROW * (height + 1)))
    ax.set(xlim=(-0.5, width - 0.5), ylim=(height + 0.5, -0.5))
    pixels = coloured(effects.to_numpy(), DIVERGING, -_LARGEST_EFFECT, _LARGEST_EFFECT)
    paint(ax, pixels, (-0.5, width - 0.5, height - 0.5, -0.5))
    strip = colour_strip(list(subtype_colours(subtypes).values()))
    paint(ax, strip, (-0.5, width - 0.5, height + 0.5, height - 0.2))
    ax.vlines(np.arange(1, width) - 0.5, -0.5, height + 0.5, color="white", linewidth=1.2)
    notable = set()
    if "notable" in table:
        notable = set(table.loc[table["notable"], [by, "subtype"]].itertuples(False, None))
    for (row, column), effect in np.ndenumerate(effects.to_numpy()):
        if (effects.index[row], subtypes[column]) in notable and cell > 22:
            colour = legible_on(tuple(pixels[row, column, :3] / 255))
            text = f"{effect:.2f}".replace("-", "−")
            write(ax, column, row, text, ha="center", color=colour, fontsize=6.8)
    names = list(subtype_names(subtypes).values())
    label_rows(ax, effects.index, limit=36)
    label_columns(ax, names, cell)
    name_cells(ax, [(-0.5, -0.5), (width - 0.5, height - 0.5)], effects.index, names)
    colour_scale(ax, DIVERGING, "Effect", ("−1", "+1"), up=10)
    return ax


def score_boxes(
    table: pd.DataFrame,
    ax: Axes | None = None,
    *,
    columns: Mapping[str, str],
    logged: tuple[str, ...] = (),
) -> Axes:
    """Box plots by subtype, side by side, over a sample of the patients.

    Parameters
    ----------
    table
        A row for each patient, with a subtype: `genome`, or `microenvironment` joined to
        `subtypes`.
    columns
        The title of each column to draw.
    logged
        Those that are counts, drawn on a log scale.

    Examples
    --------
    >>> table = pd.DataFrame({"subtype": [1, 1, 2, 2], "purity": [0.8, 0.7, 0.4, 0.5]})
    >>> ax = score_boxes(table, columns={"purity": "Purity"})
    """
    require(table, "subtype", *columns)
    colours = subtype_colours(table["subtype"].dropna())
    count = len(colours)
    pitch = min(30, (_WIDTH - _PANEL_GAP * (len(columns) - 1)) / len(columns) / count)
    panel = max(pitch * count, 60)
    width = len(columns) * (panel + _PANEL_GAP) - _PANEL_GAP
    ax = bare_axes(ax, (width, _PANEL_HEIGHT))
    ax.set(xlim=(0, width), ylim=(0, 1))
    for position, (column, title) in enumerate(columns.items()):
        left = position * (panel + _PANEL_GAP)
        values = table[column].to_numpy(float)
        heights = _draw_scale(ax, values, left, panel, column in logged)
        write(
            ax, left + panel / 2, 1.06, title, max(12, int(panel / 3.4)), ha="center", weight="bold"
        )
        for place, (subtype, colour) in enumerate(colours.items()):
            own = heights[(table["subtype"] == subtype).to_numpy() & ~np.isnan(heights)]
            x = left + panel / count * (place + 0.5)
            if len(own):
                _draw_box(ax, own, x, 0.33 * pitch, colour)
            if count > 1 and subtype_number(subtype):
                write(ax, x, -0.06, subtype_number(subtype), ha="center")
    if count > 1:
        entries = {name: swatch(colours[each]) for each, name in subtype_names(colours).items()}
        legend(ax, entries, max(width, 200))
        if (key := ax.get_legend()) is not None:
            key.set_bbox_to_anchor((0, 1.12))
    return ax


def _draw_scale(ax: Axes, values: Array, left: float, width: float, is_logged: bool) -> Array:
    """Draw a panel's axis, and return the height of each value on it."""
    scale = np.log1p if is_logged else np.asarray
    least, most = np.nanmin(values), np.nanmax(values)
    ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(least, most))
    if is_logged:
        ticks = np.array([0, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000])
    low, span = scale(least), (scale(most) - scale(least)) or 1

    def height(numbers: Array) -> Array:
        return np.asarray(0.04 + 0.92 * (scale(numbers) - low) / span)

    ticks = ticks[(ticks >= least) & (ticks <= most)]
    beside = shifted(ax, ax.transData, -3)
    for tick, y in zip(ticks, height(ticks), strict=True):
        write(
            ax, left, y, f"{tick:z,g}".replace("-", "−"), transform=beside, ha="right", color=MUTED
        )
    ax.hlines(height(ticks), left, left + width, color=FAINT, linewidth=0.5, zorder=0)
    ax.plot([left, left, left + width], [1, 0, 0], color=MUTED, linewidth=0.6, clip_on=False)
    return height(values)


def _draw_box(ax: Axes, values: Array, x: float, half: float, colour: str) -> None:
    shown = np.sort(values)[evenly(len(values), _MOST_DOTS)]
    # Steps of the golden ratio spread the points evenly, and the same way every time.
    jitter = (np.arange(len(shown)) * 0.618 % 1 - 0.5) * 1.6 * half
    dots(ax, x + jitter, shown, colour, 2.2, alpha=0.55)
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    near = values[np.abs(values - (lower + upper) / 2) <= 2 * (upper - lower)]
    near = np.append(near, [lower, upper])
    box = [(x - half, lower), (x + half, lower), (x + half, upper), (x - half, upper)]
    shape = PolyCollection([box], facecolor=to_rgba(colour, 0.2), edgecolor=INK, lw=0.6, zorder=3)
    ax.add_collection(shape, autolim=False)
    lines = [
        [(x, near.min()), (x, lower)],
        [(x, upper), (x, near.max())],
        [(x - half, median), (x + half, median)],
    ]
    whiskers = LineCollection(lines, colors=INK, linewidths=[0.6, 0.6, 1.4], zorder=4)
    ax.add_collection(whiskers, autolim=False)
