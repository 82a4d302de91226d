"""Names that a figure shows under the pointer."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike


class _Names(Artist):
    def __init__(self, places: ArrayLike, names: dict[str, list[str]]) -> None:
        super().__init__()
        self.places, self.names = np.asarray(places, dtype=float), names
        self.set_in_layout(False)


def names_in(figure: Figure) -> list[dict[str, Any]]:
    """Every name in a figure, with its place counted from the top-left corner."""
    found = []
    for each in (a for ax in figure.axes for a in ax.artists if isinstance(a, _Names)):
        x, y = each.get_transform().transform(each.places).T
        x, y = np.round([x, figure.bbox.height - y], 1).tolist()
        found.append({"x": x, "y": y, **each.names})
    return found


def name_points(ax: Axes, x: ArrayLike, y: ArrayLike, names: Iterable[object]) -> None:
    """Name the point at each (x, y)."""
    ax.add_artist(_Names(np.column_stack([x, y]), {"points": list(map(str, names))}))


def name_cells(
    ax: Axes, corners: ArrayLike, rows: Iterable[object], columns: Iterable[object]
) -> None:
    """Name the cells of an even grid, given its top-left and bottom-right corners."""
    names = {"rows": list(map(str, rows)), "columns": list(map(str, columns))}
    ax.add_artist(_Names(corners, names))
