"""How many subtypes there are."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from omistrat.plot.canvas import axes, dots, legend, require
from omistrat.plot.cells import colour_strip, paint
from omistrat.plot.palette import ACCENT, category_colours, subtype_colour

_SIZE = (240, 130)
_MOST_MERGES = 300


def k_scores(
    table: pd.DataFrame,
    ax: Axes | None = None,
    *,
    column: str = "score",
    title: str = "Score",
    chosen: int | None = None,
) -> Axes:
    """A score for each k, from `k_scores`; or another `column` of `pac` or `eigengaps`.

    Parameters
    ----------
    title
        Of the vertical axis.
    chosen
        The k to ring.

    Examples
    --------
    >>> table = pd.DataFrame({"k": [2, 3, 4], "score": [0.3, 0.5, 0.4]})
    >>> ax = k_scores(table)
    """
    require(table, "k", column)
    ax = _k_axes(ax, table, title)
    line = _line(ax, table["k"], table[column])
    best = table[table["k"] == chosen]
    ring = {"markerfacecolor": "none", "markeredgewidth": 1.1, "clip_on": False}
    keys = {"Each k": line}
    if len(best):
        keys["Chosen"] = dots(ax, best["k"], best[column], ACCENT, 10, **ring)
    legend(ax, keys)
    return ax


def consensus_cdf(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The distribution of consensus over pairs of patients for each k, from `consensus_cdf`.

    Examples
    --------
    >>> table = pd.DataFrame({"k": 2, "consensus": [0, 1], "cdf": [0.5, 1]})
    >>> ax = consensus_cdf(table)
    """
    require(table, "k", "consensus", "cdf")
    ax = axes(ax, _SIZE, "Consensus", "Share of pairs")
    colours = category_colours(table["k"])
    lines = {
        f"k={k}": ax.plot(curve["consensus"], curve["cdf"], color=colours[k], linewidth=1.2)[0]
        for k, curve in table.groupby("k")
    }
    ax.set(xlim=(0, 1), ylim=(0, 1.02))
    legend(ax, lines)
    return ax


def dendrogram(
    table: pd.DataFrame, ax: Axes | None = None, *, subtypes: pd.Series | None = None
) -> Axes:
    """The last 300 merges of `dendrogram`, over a strip of `subtypes` sorted by patient id.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "left": [0, 2], "right": [1, 3], "height": [1.0, 2.0], "size": [2, 3],
    ... })
    >>> ax = dendrogram(table)
    """
    require(table, "left", "right", "height", "size")
    count = len(table) + 1
    children = table[["left", "right"]].to_numpy(dtype=int)
    sizes, heights = np.r_[np.ones(count), table["size"]], np.r_[np.zeros(count), table["height"]]
    # From the root down, each branch takes its own stretch of the leaves.
    starts = np.zeros(len(sizes))
    for node, (left, right) in reversed(list(enumerate(children, count))):
        starts[left], starts[right] = starts[node], starts[node] + sizes[left]
    middles = starts + sizes / 2
    for node, pair in enumerate(children, count):
        middles[node] = middles[pair].mean()
    first = max(0, len(table) - _MOST_MERGES)
    heights[: count + first] = 0
    forks = [
        np.column_stack([middles[[a, a, b, b]], heights[[a, node, node, b]]])
        for node, (a, b) in enumerate(children[first:], count + first)
    ]
    ax = axes(ax, (250, 170), y="Height")
    ax.add_collection(LineCollection(forks, colors=ACCENT, linewidths=0.5), autolim=False)
    top = heights.max() or 1.0
    ax.set(xlim=(-0.01 * count, count), ylim=(0, 1.03 * top), xticks=[])
    ax.spines["bottom"].set_visible(False)
    if subtypes is not None:
        colours = [subtype_colour(each) for each in subtypes.iloc[starts[:count].argsort()]]
        paint(ax, colour_strip(colours), (0, count, -0.06 * top, 0))
        ax.set_ylim(-0.06 * top, 1.03 * top)
    return ax


def _k_axes(ax: Axes | None, table: pd.DataFrame, title: str) -> Axes:
    ax = axes(ax, _SIZE, "Number of subtypes, k", title)
    ax.set_xticks(table["k"].iloc[:: -(-len(table) // 12)])
    ax.set_xlim(table["k"].min() - 0.5, table["k"].max() + 0.5)
    ax.margins(y=0.12)
    return ax


def _line(ax: Axes, k: pd.Series, values: pd.Series) -> object:
    return dots(ax, k, values, ACCENT, linestyle="-", linewidth=1.1)
