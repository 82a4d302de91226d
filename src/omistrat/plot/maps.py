"""Patients as points."""

import pandas as pd
from matplotlib.axes import Axes

from omistrat.plot.canvas import axes, dots, legend, require, swatch
from omistrat.plot.hover import name_points
from omistrat.plot.palette import level_colours, subtype_colours
from omistrat.stats.thinning import evenly
from omistrat.subtypes import ordered_subtypes, subtype_name

_MOST_POINTS = 3000
_SHAPES = "os^Dv"


def patient_map(
    table: pd.DataFrame,
    ax: Axes | None = None,
    *,
    by: str = "subtype",
    titles: tuple[str, str] = ("Axis 1", "Axis 2"),
) -> Axes:
    """Each patient as a point, from `patient_map` (patient, x, y), coloured by the column `by`.

    Past 3,000 patients every group is thinned alike, and keeps at least 20.

    Parameters
    ----------
    titles
        Of the two axes.

    Examples
    --------
    >>> table = pd.DataFrame({"patient": ["A", "B"], "subtype": [1, 2], "x": [0, 1], "y": [1, 0]})
    >>> ax = patient_map(table)
    """
    require(table, "patient", "x", "y", by)
    ax = axes(ax, (250, 200), *titles)
    levels = ordered_subtypes(table[by].dropna())
    colours = subtype_colours(levels) if by == "subtype" else level_colours(levels)
    size = 5.5 if len(table) < 150 else 4.2 if len(table) < 1000 else 2.8
    entries = {}
    for position, level in enumerate(levels):
        group = table[table[by] == level]
        name = subtype_name(level) if by == "subtype" else str(level)
        colour = colours[level]
        shape = _SHAPES[position // 6 % len(_SHAPES)]
        entries[f"{name} ({len(group):,})"] = swatch(colour, shape)
        shown = group.iloc[evenly(len(group), max(20, _MOST_POINTS * len(group) // len(table)))]
        dots(ax, shown["x"], shown["y"], colour, size, marker=shape, alpha=0.8)
        name_points(ax, shown["x"], shown["y"], (f"{each}\n{name}" for each in shown["patient"]))
    ax.set(xticks=[], yticks=[])
    if len(levels) > 1:
        legend(ax, entries, 250)
    return ax
