"""Survival curves and hazard ratios."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from omistrat.cohort.endpoints import DAYS_IN
from omistrat.errors import check_choice
from omistrat.plot.canvas import (
    GUIDE,
    axes,
    dots,
    label_rows,
    legend,
    require,
    row_axes,
    shifted,
    swatch,
    write,
)
from omistrat.plot.palette import ACCENT, MUTED, subtype_colours
from omistrat.stats.thinning import evenly
from omistrat.subtypes import subtype_name, subtype_names

_DAYS_IN = {f"{unit}s": days for unit, days in DAYS_IN.items()}
_MOST_STEPS = 400
MOST_BANDS = 5
LEAST_AT_RISK = 0.02


def kaplan_meier(
    table: pd.DataFrame,
    ax: Axes | None = None,
    *,
    unit: str | None = None,
    bands: bool | None = None,
    breaks: Sequence[float] | None = None,
    colours: Mapping[Any, str] | None = None,
    title: str = "Survival probability",
    note: str = "",
) -> Axes:
    """Curves, censoring marks, bands and numbers at risk, from the table `kaplan_meier`.

    Parameters
    ----------
    unit
        Of the time axis: days, weeks, months or years. Times are converted from the table's column
        ``unit``; a table without it is taken to be in this unit already. Unless days are asked
        for in this way, over two years of them are shown as years.
    bands
        Whether to draw the 95% bands; by default, for up to five curves.
    breaks
        The times of the ticks and of the numbers at risk. The last ends the axis, which otherwise
        ends where under 2% of the patients remain at risk.
    colours
        A colour for each curve, in the order of the legend.
    title, note
        Of the vertical axis, and inside the axes: the place for the valid p-value.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "subtype": 1, "time": [10, 40], "at_risk": [9, 6], "survival": [0.9, 0.6],
    ... })
    >>> ax = kaplan_meier(table)
    """
    require(table, "subtype", "time", "survival", "at_risk")
    colours = dict(colours or subtype_colours(table["subtype"]))
    subtypes = list(colours)
    table, unit = in_unit(table, unit)
    breaks = None if breaks is None else list(breaks)
    ax = axes(ax, (250, 170), unit.capitalize() if unit else "Follow-up time", title)
    curves = {each: table[table["subtype"] == each].sort_values("time") for each in subtypes}
    times = np.unique(table["time"])
    remaining = np.sum([_at_risk(curve, times) for curve in curves.values()], axis=0)
    end = float(times[remaining >= LEAST_AT_RISK * remaining[0]][-1]) or 1.0
    end = max(breaks) if breaks else end
    ticks = [t for t in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, end) if 0 <= t <= end]
    ticks = list(breaks or ticks)
    banded = len(curves) <= MOST_BANDS if bands is None else bands
    ax.set(xticks=ticks, yticks=np.linspace(0, 1, 6))
    ax.set(xlim=(-0.04 * end, 1.02 * end), ylim=(-0.01, 1.02))
    entries = {
        subtype_name(each): _draw_curve(ax, curve, colours[each], banded)
        for each, curve in curves.items()
    }
    _write_numbers_at_risk(ax, curves, colours, ticks)
    if len(curves) > 1:
        legend(ax, entries, 250)
    if note:
        # Of two corners, the one that the curves leave more room in.
        below = table["survival"][table["time"] < 0.6 * end].min()
        above = 1 - max(_survival_at(curve, 0.45 * end) for curve in curves.values())
        x, y, align = (0.99, 0.97, "right") if below < min(0.12, above) else (0.03, 0.05, "left")
        write(ax, x, y, note, 60, transform=ax.transAxes, ha=align)
    return ax


def in_unit(table: pd.DataFrame, wanted: str | None) -> tuple[pd.DataFrame, str | None]:
    """A table with its times in the unit of the axis, and that unit; see `kaplan_meier`."""
    own = next(iter(table["unit"].dropna()), None) if "unit" in table else None
    if own is None:
        own, wanted = wanted, None
    if wanted is None and own == "days" and table["time"].max() > 2 * _DAYS_IN["years"]:
        wanted = "years"
    if wanted is None or own is None:
        return table, own
    check_choice("unit of time", wanted, _DAYS_IN)
    return table.assign(time=table["time"] * _DAYS_IN[own] / _DAYS_IN[wanted]), wanted


def _at_risk(curve: pd.DataFrame, times: Any) -> np.ndarray:
    return np.asarray(np.r_[curve["at_risk"], 0][np.searchsorted(curve["time"], times)])


def _survival_at(curve: pd.DataFrame, time: float) -> float:
    return float(np.r_[1, curve["survival"]][np.searchsorted(curve["time"], time, "right")])


def _draw_curve(ax: Axes, curve: pd.DataFrame, colour: str, band: bool) -> Line2D:
    if "censored" in curve:
        marks = curve[curve["censored"] > 0]
        marks = marks.iloc[evenly(len(marks), 120)]
        dots(ax, marks["time"], marks["survival"], colour, 3.5, marker="|", markeredgewidth=0.5)
    drops = curve["survival"].diff().ne(0).to_numpy() | (np.arange(len(curve)) == len(curve) - 1)
    steps = curve[drops].iloc[evenly(int(drops.sum()), _MOST_STEPS)]
    time = np.r_[0, steps["time"]]
    if band and "lower" in steps:
        lower, upper = (np.r_[1, steps[side].astype(float)] for side in ("lower", "upper"))
        ax.fill_between(time, lower, upper, step="post", color=colour, alpha=0.11, linewidth=0)
    return ax.step(time, np.r_[1, steps["survival"]], where="post", color=colour, lw=1.3)[0]


def _write_numbers_at_risk(
    ax: Axes, curves: dict[Any, pd.DataFrame], colours: dict[Any, str], times: list[float]
) -> None:
    heading = shifted(ax, ax.transAxes, -8, -37)
    write(ax, 0, 0, "At risk", transform=heading, ha="right", weight="bold")
    for row, (subtype, curve) in enumerate(curves.items()):
        down = -48 - 10.5 * row
        below = shifted(ax, ax.get_xaxis_transform(), up=down)
        for time, count in zip(times, _at_risk(curve, times), strict=True):
            write(ax, time, 0, f"{count:,.0f}", transform=below, ha="center")
        beside = shifted(ax, ax.transAxes, -16, down)
        write(ax, 0, 0, subtype_names(curves)[subtype], transform=beside, ha="right")
        key = shifted(ax, beside, 6)
        dots(ax, [0], [0], colours[subtype], marker="s", transform=key, clip_on=False)


def hazard_ratios(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A forest plot, from `hazard_ratios` (term, subtype, hazard_ratio, lower, upper).

    An interval that runs off the axis ends in an arrow. Unadjusted ratios, if the table has them,
    are hollow marks.

    Examples
    --------
    >>> table = pd.DataFrame({"term": ["age"], "hazard_ratio": 1.5, "lower": 1.1, "upper": 2})
    >>> ax = hazard_ratios(table)
    """
    require(table, "term", "hazard_ratio", "lower", "upper")
    subtypes = list(table["subtype"]) if "subtype" in table else [None] * len(table)
    subtypes = [None if pd.isna(each) else each for each in subtypes]
    colours = subtype_colours(each for each in subtypes if each is not None)
    names = [
        term if subtype is None else subtype_name(subtype)
        for subtype, term in zip(subtypes, table["term"], strict=True)
    ]
    ax = row_axes(ax, names, "Hazard ratio (95% interval)", 150, 20)
    values = table[["hazard_ratio", "lower", "upper"]].to_numpy(dtype=float, na_value=np.nan)
    marked = np.r_[values.ravel(), table.get("unadjusted_hazard_ratio", 1.0)]
    shown = np.r_[0.7, 1.4, marked[(marked > 1 / 100) & (marked < 100)]]
    least, most = shown.min() / 1.15, shown.max() * 1.15
    steps = (1, 1.4, 2, 5, 7) if most / least < 5 else (1, 2, 5) if most / least < 150 else (1,)
    ladder = [step * 10.0**power for power in range(-2, 3) for step in steps]
    ticks = [tick for tick in ladder if least <= tick <= most]
    ax.set(xscale="log", xlim=(least, most))
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.axvline(1, **GUIDE)
    texts = []
    for row, (ratio, lower, upper) in enumerate(values):
        colour = colours.get(subtypes[row], ACCENT)
        if ratio == 1 and not lower < upper:
            texts.append("reference")
        elif np.isfinite([ratio, lower, upper]).all() and lower > 0 and upper < 1e6:
            texts.append(f"{_ratio(ratio)} ({_ratio(lower)}–{_ratio(upper)})")
            ax.plot(np.clip([lower, upper], least, most), [row, row], color=colour, linewidth=1.3)
            for cut, edge, arrow in ((lower < least, least, "<"), (upper > most, most, ">")):
                if cut:
                    dots(ax, [edge], [row], colour, marker=arrow, clip_on=False)
        else:
            texts.append("not estimable")
            continue
        dots(ax, [ratio], [row], colour, 6, marker="s")
    if "unadjusted_hazard_ratio" in table:
        alone = table["unadjusted_hazard_ratio"].where(table["lower"].notna()).clip(least, most)
        hollow = {"markerfacecolor": "none", "markeredgewidth": 0.7}
        marks = dots(ax, alone, np.arange(len(table)) + 0.28, MUTED, 4, **hollow)
        legend(ax, {"Adjusted": swatch(MUTED), "Unadjusted": marks}, 200)
    label_rows(ax, texts, right=True)
    return ax


def _ratio(value: float) -> str:
    return "<0.01" if value < 0.005 else f"{value:,.{2 if value < 10 else int(value < 100)}f}"
