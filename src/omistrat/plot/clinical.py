"""A clinical column across the subtypes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from omistrat.plot.canvas import bars, dots, legend, require, require_one, row_axes, swatch
from omistrat.plot.palette import level_colours, subtype_colour
from omistrat.subtypes import ordered_subtypes, subtype_name

_MOST_LEVELS = 9


def clinical_profile(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Shares of levels, or medians and quartiles, from one column's rows of `clinical_profile`.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "column": "sex", "level": ["F", "M"], "subtype": 1, "patients": [6, 4],
    ... })
    >>> ax = clinical_profile(table)
    """
    require(table, "column", "level", "subtype", "patients")
    require_one(table, "column")
    subtypes = ordered_subtypes(table["subtype"])
    names, rows = [subtype_name(each) for each in subtypes], np.arange(len(subtypes))
    if table["level"].isna().all():
        ax = row_axes(ax, names, f"{table['column'].iloc[0]} (median and quartiles)", 230, 22)
        own = table.set_index("subtype").loc[subtypes]
        colours = [subtype_colour(each) for each in subtypes]
        ax.hlines(rows, own["q1"], own["q3"], colors=colours, linewidth=2.5)
        for row, median, colour in zip(rows, own["median"], colours, strict=True):
            dots(ax, [median], [row], colour, 8)
        return ax

    counts = table.pivot_table("patients", "subtype", "level", "sum", fill_value=0).loc[subtypes]
    if counts.shape[1] > _MOST_LEVELS + 1:
        rare = counts.columns.difference(counts.sum().nlargest(_MOST_LEVELS).index)
        counts[f"{len(rare)} others"] = counts[rare].sum(axis=1)
        counts = counts.drop(columns=rare)
    levels = level_colours(counts.columns)
    counts = counts[list(levels)]
    shares = 100 * counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
    ax = row_axes(ax, names, "% of patients", 230, 22)
    lefts = shares.cumsum(axis=1) - shares
    places = np.repeat(rows, len(levels))
    bars(ax, lefts.ravel(), shares.ravel(), places, list(levels.values()) * len(rows))
    ax.set_xlim(0, 100)
    legend(ax, {level: swatch(colour) for level, colour in levels.items()}, 250)
    return ax
