"""Interactions among genes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.sparse.csgraph import connected_components, shortest_path

from omistrat.linalg import Array, squared_distances
from omistrat.plot.callouts import call_out
from omistrat.plot.canvas import bare_axes, require, require_one
from omistrat.plot.hover import name_points
from omistrat.plot.palette import ACCENT, subtype_colour

_MOST_GENES = 80
_WIDTH = 320
_PADDING = np.array([28.0, 20.0])


def network(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The 80 best-connected genes of one subtype's rows of `network`.

    An edge's width follows its score, and a gene's area its number of edges.

    Examples
    --------
    >>> table = pd.DataFrame({"gene": "ESR1", "other": ["FOXA1", "GATA3"], "score": [0.9, 0.8]})
    >>> ax = network(table)
    """
    require(table, "gene", "other", "score")
    require_one(table, "subtype", "contrast")
    ends = pd.concat([table["gene"], table["other"]])
    degrees = ends.groupby(ends.to_numpy()).size().nlargest(_MOST_GENES)
    edges = table[table["gene"].isin(degrees.index) & table["other"].isin(degrees.index)]
    first, second = (degrees.index.get_indexer(edges[end]) for end in ("gene", "other"))
    adjacency = np.zeros((len(degrees), len(degrees)))
    adjacency[first, second] = 1
    places = _packed(adjacency)
    width, height = places.max(axis=0) + _PADDING
    ax = bare_axes(ax, (width, height))
    ax.set(xlim=(0, width), ylim=(height, 0))
    widths = 0.3 + 1.3 * edges["score"].to_numpy(dtype=float) ** 2
    segments = list(np.stack([places[first], places[second]], axis=1))
    ax.add_collection(LineCollection(segments, colors="#c5cbd1", linewidths=widths, zorder=1))
    colour = subtype_colour(table["subtype"].iloc[0]) if "subtype" in table else ACCENT
    x, y = places.T
    ax.scatter(x, y, 25 + 45 * degrees / degrees.max(), colour, edgecolors="white", linewidths=0.6)
    along = np.linspace(places[first], places[second], 12)
    call_out(ax, x, y, degrees.index, along[:, :200], reach=12)
    name_points(ax, x, y, degrees.index)
    return ax


def _packed(adjacency: Array) -> Array:
    """Places in points: each connected piece laid out alone, and set in rows from the largest."""
    _, pieces = connected_components(adjacency, directed=False)
    places = np.zeros((len(adjacency), 2))
    left = top = bottom = 0.0
    for piece in np.argsort(-np.bincount(pieces), kind="stable"):
        members = np.flatnonzero(pieces == piece)
        own = _layout(adjacency[np.ix_(members, members)])
        own *= min(_WIDTH - 2 * _PADDING[0], 48 * np.sqrt(len(members) - 1)) / (own.max() or 1)
        width, height = own.max(axis=0) + 2 * _PADDING
        if left and left + width > _WIDTH + 1:
            left, top = 0.0, bottom
        places[members] = own + _PADDING + (left, top)
        left, bottom = left + width, max(bottom, top + height)
    return places


def _layout(adjacency: Array) -> Array:
    """Places from (0, 0) whose distances follow path lengths: stress majorisation from a circle."""
    lengths = shortest_path(adjacency, directed=False, unweighted=True)
    angles = np.linspace(0, 2 * np.pi, len(lengths), endpoint=False)
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    for _ in range(100):
        pulls = lengths / np.sqrt(squared_distances(places, places) + 1e-9)
        places = (pulls.sum(axis=1)[:, None] * places - pulls @ places) / len(places)
    return np.asarray(places - places.min(axis=0)).round(4)
