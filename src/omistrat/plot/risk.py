"""A risk score on held-out patients: its groups, its AUC over time and its calibration."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from omistrat.plot.canvas import GUIDE, axes, dots, legend, require, require_one
from omistrat.plot.palette import DOWN, GREY, INK, UP, category_colours
from omistrat.plot.survival import in_unit, kaplan_meier

_COLOURS = {"low": DOWN, "intermediate": GREY, "high": UP}


def risk_groups(table: pd.DataFrame, ax: Axes | None = None, *, unit: str | None = None) -> Axes:
    """Survival of the held-out risk groups, from one target's and model's `risk_groups`.

    Parameters
    ----------
    unit
        That of the times in the table.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "risk_group": "low", "time": [10, 40], "at_risk": [9, 6], "survival": [0.9, 0.6],
    ... })
    >>> ax = risk_groups(table)
    """
    require(table, "risk_group")
    require_one(table, "target", "model")
    held = [group for group in _COLOURS if group in set(table["risk_group"])]
    return kaplan_meier(
        table.assign(subtype=table["risk_group"].str.capitalize()),
        ax,
        unit=unit,
        colours={group.capitalize(): _COLOURS[group] for group in held},
        title="Share without the event",
    )


def time_dependent_auc(
    table: pd.DataFrame, ax: Axes | None = None, *, unit: str | None = None
) -> Axes:
    """Each model's AUC at each time, from one target's rows of `time_dependent_auc`.

    Parameters
    ----------
    unit
        That of the times in the table.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "model": "cox", "time": [1, 3], "auc": 0.7, "lower": 0.6, "upper": 0.8,
    ... })
    >>> ax = time_dependent_auc(table)
    """
    require(table, "model", "time", "auc", "lower", "upper")
    table, unit = in_unit(table, unit)
    ax = axes(ax, (220, 150), unit.capitalize() if unit else "Follow-up time", "AUC (95% interval)")
    _draw_models(ax, table, "time", "auc", 0.012 * table["time"].max())
    ax.axhline(0.5, **GUIDE)
    ax.set(xlim=(0, 1.08 * table["time"].max()), ylim=(min(0.4, table["lower"].min()), 1))
    return ax


def risk_calibration(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Observed against predicted risk at the horizon, from one target's `risk_calibration`.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "model": ["cox"], "predicted": 0.2, "observed": 0.3, "lower": 0.1, "upper": 0.5,
    ... })
    >>> ax = risk_calibration(table)
    """
    require(table, "model", "predicted", "observed", "lower", "upper")
    ax = axes(ax, (180, 180), "Predicted risk", "Observed risk (95% interval)")
    _draw_models(ax, table, "predicted", "observed", 0)
    top = min(1.02, 1.05 * np.nanmax(table[["predicted", "observed", "upper"]].to_numpy(float)))
    ax.plot([0, top], [0, top], **GUIDE)
    ax.set(xlim=(-0.02 * top, top), ylim=(-0.02 * top, top))
    return ax


def _draw_models(ax: Axes, table: pd.DataFrame, x: str, y: str, dodge: float) -> None:
    require_one(table, "target")
    colours = category_colours(m for m in table["model"] if m != "clinical") | {"clinical": INK}
    keys = {}
    for place, (model, own) in enumerate(table.groupby("model", sort=False)):
        at, colour = own[x] + dodge * place, colours[model]
        ax.vlines(at, own["lower"], own["upper"], color=colour, linewidth=0.6, alpha=0.5)
        keys[model] = dots(ax, at, own[y], colour, 4, linestyle="-", linewidth=1)
    legend(ax, keys)
