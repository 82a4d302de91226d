"""The classifier's panel, and its subtypes in a new cohort."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from omistrat.plot.canvas import GUIDE, axes, dots, legend, require, require_one
from omistrat.plot.hover import name_points
from omistrat.plot.palette import ACCENT, subtype_colour
from omistrat.stats.thinning import evenly

_MOST_POINTS = 400


def panel_accuracy(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Accuracy against the number of features, from `panel_accuracy`. Its last row is all.

    Examples
    --------
    >>> table = pd.DataFrame({"features": [5, 30, 400], "accuracy": [0.6, 0.8, 0.9]})
    >>> ax = panel_accuracy(table)
    """
    require(table, "features", "accuracy")
    ax = axes(ax, (240, 130), "Features in the panel", "Cross-validated accuracy")
    rows = table.sort_values("features")
    whole, panels = rows.iloc[-1], rows.iloc[: max(len(rows) - 1, 1)]
    x, y = panels["features"], panels["accuracy"]
    ax.plot(x, y, color=ACCENT, linewidth=1.1)
    dots(ax, x, y, ACCENT, 4.5, clip_on=False)
    name_points(ax, x, y, [f"{count}: {share:.0%}" for count, share in zip(x, y, strict=True)])
    legend(ax, {f"All {whole['features']:,.0f} features": ax.axhline(whole["accuracy"], **GUIDE)})
    ax.set(xscale="log", xlim=(0.85, 1.2 * x.max()), ylim=(0, 1.03))
    ticks = [tick for tick in (1, 2, 5, 10, 20, 50, 100, 200, 500) if 1.35 * tick < x.max()]
    ax.set_xticks([*ticks, x.max()], [f"{tick:,}" for tick in (*ticks, x.max())])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def recurring_effects(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each feature's effect in a new cohort against the model's, from one subtype's `effects`.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "subtype": 1, "feature": ["ESR1", "KRT5"], "expected": [1, -1],
    ...     "observed": [0.8, -0.6],
    ... })
    >>> ax = recurring_effects(table)
    """
    require(table, "subtype", "feature", "expected", "observed")
    require_one(table, "subtype")
    ax = axes(ax, (130, 130), "Expected", "Here (standard deviations)")
    shown = table.sort_values(["expected", "feature"]).iloc[evenly(len(table), _MOST_POINTS)]
    x, y = shown["expected"], shown["observed"]
    ax.axhline(0, **GUIDE)
    ax.axvline(0, **GUIDE)
    dots(ax, x, y, subtype_colour(table["subtype"].iloc[0]), 3.2, alpha=0.7)
    name_points(ax, x, y, shown["feature"])
    reach = 1.08 * np.maximum([x.abs().max(), y.abs().max()], 0.1)
    ax.set(xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]))
    return ax
