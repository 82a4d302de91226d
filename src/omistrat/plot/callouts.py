"""Labels beside points, none on top of another."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from omistrat.plot.canvas import write
from omistrat.plot.palette import MUTED
from omistrat.plot.text import shorten, text_width

_SIZE = 7
_ANGLES = np.radians([0, 180, 90, 270, 35, 145, 325, 215, 60, 120, 300, 240])
_DISTANCES = (5, 12, 20, 30, 42, 56)


def call_out(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    names: Iterable[object],
    avoid: ArrayLike,
    reach: float = 60,
) -> None:
    """Give each name, in order, a near place that hides few of the points (n × 2) to `avoid`.

    No name goes over `reach` points from its own. Set the axes' limits first.
    """
    per_point = ax.figure.dpi / 72
    places = ax.transData.transform(np.column_stack([x, y])) / per_point
    others = ax.transData.transform(np.reshape(avoid, (-1, 2))) / per_point
    low, high = ax.bbox.get_points() / per_point
    to_data = ax.transData.inverted().transform
    directions = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_DISTANCES), 1))
    distances = np.repeat(_DISTANCES, len(_ANGLES))
    centres, halves, leaders = places, np.full(places.shape, 3.0), []
    for place, name in zip(places, names, strict=True):
        text = shorten(name, 24)
        half = np.array([text_width(text, _SIZE) / 2 + 1, _SIZE / 2 + 0.5])
        ends = place + directions * distances[:, None]
        options = ends + np.sign(directions.round(3)) * half
        overlaps = (np.abs(options[:, None] - centres) < half + halves).all(axis=2).any(axis=1)
        inside = ((options - half >= low) & (options + half <= high + 6)).all(axis=1)
        hidden = (np.abs(options[:, None] - others) < half + 1).all(axis=2).sum(axis=1)
        costs = np.where(inside & ~overlaps & (distances <= reach), distances + 25 * hidden, np.inf)
        if np.isinf(costs[best := costs.argmin()]):
            continue
        chosen = options[best]
        centres, halves = np.vstack([centres, chosen]), np.vstack([halves, half])
        across, up = to_data(chosen * per_point)
        write(ax, across, up, text, ha="center", fontsize=_SIZE, zorder=5)
        if distances[best] > _DISTANCES[0]:
            leaders.append(to_data(np.array([place, ends[best]]) * per_point))
    ax.add_collection(
        LineCollection(leaders, colors=MUTED, linewidths=0.6, linestyles=":"), autolim=False
    )
