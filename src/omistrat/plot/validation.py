"""How well something holds on patients that it has not seen."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from omistrat.limits import ALPHA
from omistrat.plot.callouts import call_out
from omistrat.plot.canvas import GUIDE, axes, dots, legend, require, require_one, swatch
from omistrat.plot.hover import name_points
from omistrat.plot.palette import ACCENT, GREY, INK, MUTED, category_colours, subtype_colour
from omistrat.stats.thinning import evenly
from omistrat.subtypes import ordered_subtypes, subtype_name

_SQUARE = (190, 190)
_TITLES = {"jaccard": "Stability (Jaccard index)", "silhouette": "Separation (silhouette)"}


def robustness(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Agreement with the all-patient fit as patients are removed, from `robustness`.

    Examples
    --------
    >>> table = pd.DataFrame({"removed": [0.1, 0.5], "ari": [0.9, 0.7]})
    >>> ax = robustness(table)
    """
    require(table, "removed", "ari")
    ax = axes(ax, (240, 120), "Patients removed", "Agreement (ARI)")
    means = table.groupby("removed")["ari"].mean()
    ax.plot(np.r_[0, means.index], np.r_[1, means], color=ACCENT, linewidth=1.1)
    dots(ax, table["removed"], table["ari"], ACCENT, 4.5, alpha=0.7, clip_on=False)
    ax.set(xlim=(0, None), ylim=(min(0, table["ari"].min()), 1.03))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def survival_robustness(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The survival p-value as patients are removed, from `robustness`.

    The line joins the medians. A p-value that is only a bound is an arrow, and stays off the line.

    Examples
    --------
    >>> table = pd.DataFrame({"removed": [0.1, 0.5], "p_value": [0.001, 0.04]})
    >>> ax = survival_robustness(table)
    """
    require(table, "removed", "p_value")
    ax = axes(ax, (240, 120), "Patients removed", "−log10 p")
    evidence = pd.Series(-np.log10(table["p_value"].astype(float).clip(lower=1e-300)))
    removed = table["removed"]
    bound = table["at_limit"].astype(bool) if "at_limit" in table else removed.isna()
    medians = evidence.groupby(removed).median().mask(bound.groupby(removed).any())
    ax.plot(medians.index, medians, color=ACCENT, linewidth=1.1)
    dots(ax, removed[~bound], evidence[~bound], ACCENT, 4.5, alpha=0.7, clip_on=False)
    if bound.any():
        arrows = dots(ax, removed[bound], evidence[bound], GREY, 6, marker="^", clip_on=False)
        legend(ax, {"At least this": arrows})
    ax.axhline(-np.log10(ALPHA), **GUIDE)
    ax.set(xlim=(0, None), ylim=(0, 1.1 * max(1.5, evidence.max())))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def calibration(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The classifier's accuracy against its confidence, from `model_calibration`.

    Examples
    --------
    >>> table = pd.DataFrame({"confidence": [0.6, 0.9], "accuracy": [0.5, 1], "patients": [8, 50]})
    >>> ax = calibration(table)
    """
    require(table, "confidence", "accuracy", "patients")
    ax = axes(ax, (150, 150), "Confidence", "Share correct")
    ax.plot([0, 1], [0, 1], **GUIDE)
    areas = 6 + 110 * np.sqrt(table["patients"] / table["patients"].max())
    x, y = table["confidence"], table["accuracy"]
    ax.scatter(x, y, areas, ACCENT, alpha=0.75, linewidths=0, clip_on=False)
    name_points(ax, x, y, table["patients"].map("{:,} patients".format))
    ax.set(xlim=(0, 1.05), ylim=(0, 1.05), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return ax


def confidence(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each assigned patient's confidence, by subtype and from the surest down, from `subtypes`.

    Examples
    --------
    >>> table = pd.DataFrame({"patient": ["A", "B"], "subtype": [1, 2], "confidence": [1, 0.7]})
    >>> ax = confidence(table)
    """
    require(table, "patient", "subtype", "confidence")
    ax = axes(ax, (250, 120), "Patients", "Confidence")
    start, keys = 0, {}
    for subtype in ordered_subtypes(table["subtype"]):
        own = table[table["subtype"] == subtype]
        own = own.sort_values(["confidence", "patient"], ascending=[False, True])
        shown = evenly(len(own), 150)
        x, y, colour = start + shown + 1, own["confidence"].iloc[shown], subtype_colour(subtype)
        dots(ax, x, y, colour, 3.2 if len(table) > 60 else 6, clip_on=False)
        name_points(ax, x, y, own["patient"].iloc[shown])
        start += len(own)
        keys[subtype_name(subtype)] = swatch(colour, "o")
    ax.set(xlim=(0.5 - 0.02 * start, 0.5 + 1.02 * start), ylim=(-0.03, 1.03), xticks=[])
    legend(ax, keys)
    return ax


def roc_curves(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A ROC curve for each model, from one target's rows of `roc`.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "model": "logistic", "false_positive_rate": [0, 0.2, 1],
    ...     "true_positive_rate": [0, 0.8, 1],
    ... })
    >>> ax = roc_curves(table)
    """
    ax = _curves(ax, table, "false_positive_rate", "true_positive_rate")
    ax.plot([0, 1], [0, 1], **GUIDE)
    return ax


def precision_recall(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A precision-recall curve for each model, from one target's rows of `precision_recall`.

    Examples
    --------
    >>> table = pd.DataFrame({"model": "logistic", "recall": [0, 1], "precision": [1, 0.5]})
    >>> ax = precision_recall(table)
    """
    return _curves(ax, table, "recall", "precision")


def pareto_front(
    table: pd.DataFrame,
    ax: Axes | None = None,
    *,
    x: str = "silhouette",
    y: str = "jaccard",
) -> Axes:
    """Two metrics of every method and k, from `comparison`, naming the Pareto front.

    The best other row at each k is named too.

    Parameters
    ----------
    x, y
        The columns of the two metrics.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "method": ["snf"], "k": 3, "pareto": True, "silhouette": 0.3, "jaccard": 0.9,
    ... })
    >>> ax = pareto_front(table)
    """
    require(table, "method", "k", "pareto", x, y)
    rows = table.dropna(subset=[x, y]).reset_index(drop=True)
    require(rows)
    ax = axes(ax, (260, 210), _title(x), _title(y))
    names = rows["method"] + ", k=" + rows["k"].astype(str)
    best = rows["pareto"].fillna(False).to_numpy(dtype=bool)
    front = rows[best].sort_values([x, y])
    keys = {"Others": dots(ax, rows[x][~best], rows[y][~best], GREY, 4.5)}
    keys = {"Pareto front": dots(ax, front[x], front[y], ACCENT, 6.5)} | keys
    # With further objectives, the front is no line in these two.
    if front[y].is_monotonic_decreasing:
        ax.plot(front[x], front[y], color=ACCENT, linewidth=0.7)
    ax.margins(0.14)
    ax.autoscale_view()
    named = pd.concat([rows[best], rows[~best].drop_duplicates("k")]).index[:14]
    corners = front[[x, y]].to_numpy()
    taken = np.vstack([rows[[x, y]], *np.linspace(corners[:-1], corners[1:], 10)])
    call_out(ax, rows[x][named], rows[y][named], names[named], taken)
    name_points(ax, rows[x], rows[y], names)
    legend(ax, keys)
    return ax


def _title(column: str) -> str:
    return _TITLES.get(column, column.replace("_", " ").capitalize())


def _curves(ax: Axes | None, table: pd.DataFrame, x: str, y: str) -> Axes:
    require(table, "model", x, y)
    require_one(table, "target")
    ax = axes(ax, _SQUARE, _title(x), _title(y))
    baselines = {"majority": GREY, "clinical": INK, "confounders": MUTED}
    colours = category_colours(each for each in table["model"] if each not in baselines)
    lines = {}
    for model, curve in table.groupby("model", sort=False):
        shown = curve.iloc[evenly(len(curve), 400)]
        style = "--" if model in baselines else "-"
        colour = (colours | baselines)[model]
        lines[model] = ax.plot(shown[x], shown[y], style, color=colour, linewidth=1.2)[0]
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    legend(ax, lines)
    return ax
