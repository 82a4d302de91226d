"""A bar or an interval for each of a few named things."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from omistrat.knowledge.labels import feature_labels
from omistrat.plot.canvas import (
    GUIDE,
    bars,
    dots,
    label_rows,
    legend,
    require,
    require_one,
    row_axes,
    swatch,
)
from omistrat.plot.palette import ACCENT, GREY, MUTED, subtype_colour, view_colours
from omistrat.subtypes import subtype_name

_MOST_ROWS = 15


def subtype_stability(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How well each subtype comes back in refits, from `subtype_stability`.

    Examples
    --------
    >>> table = pd.DataFrame({"subtype": [1, 2], "jaccard": [0.9, 0.7]})
    >>> ax = subtype_stability(table)
    """
    require(table, "subtype", "jaccard")
    names, colours = table["subtype"].map(subtype_name), table["subtype"].map(subtype_colour)
    return _bar_chart(ax, names, table["jaccard"], "Jaccard index", list(colours), 1, pitch=22)


def view_contributions(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each view's part in the subtypes, from `view_contributions`.

    Where the method was refitted, that is the ARI from the view alone and without it; otherwise
    the share of the view's variance that the subtypes explain.

    Examples
    --------
    >>> table = pd.DataFrame({"view": ["mrna", "mirna"], "variance_explained": [0.3, 0.1]})
    >>> ax = view_contributions(table)
    """
    require(table, "view", "variance_explained")
    if "ari_alone" not in table or table["ari_alone"].isna().all():
        shares = table["variance_explained"]
        return _bar_chart(ax, table["view"], shares, "Share of variance explained", pitch=22)
    pairs = {"This view alone": table["ari_alone"], "Without this view": table["ari_without"]}
    return _paired_bars(
        ax, table["view"], pairs, "Agreement with the subtypes (ARI)", (ACCENT, GREY), 1
    )


def kernel_weights(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The 15 heaviest kernels or pathways, from `kernel_weights`.

    Examples
    --------
    >>> table = pd.DataFrame({"kernel": ["p53", "Wnt"], "view": "mrna", "weight": [0.7, 0.3]})
    >>> ax = kernel_weights(table)
    """
    require(table, "kernel", "view", "weight")
    return _by_view(ax, table, "kernel", "weight", "Weight")


def view_weights(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The weight that the method gave each view, from `view_weights`.

    Examples
    --------
    >>> table = pd.DataFrame({"view": ["mrna", "mirna"], "weight": [0.7, 0.3]})
    >>> ax = view_weights(table)
    """
    require(table, "view", "weight")
    return _bar_chart(ax, table["view"], table["weight"], "Weight", pitch=22)


def loadings(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The 15 largest loadings, from one factor's rows of `loadings`.

    Examples
    --------
    >>> table = pd.DataFrame({"view": "mrna", "feature": ["ESR1", "KRT5"], "loading": [0.6, -0.4]})
    >>> ax = loadings(table)
    """
    require(table, "view", "feature", "loading")
    require_one(table, "factor")
    return _by_view(ax, table, "feature", "loading", "Loading")


def importances(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The 15 most important features, from the rows of `importances` for one target and model.

    Examples
    --------
    >>> table = pd.DataFrame({"view": "mrna", "feature": ["ESR1", "PGR"], "importance": [0.6, 0.2]})
    >>> ax = importances(table)
    """
    require(table, "view", "feature", "importance")
    require_one(table, "target", "model")
    return _by_view(ax, table, "feature", "importance", "Importance")


def markers(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The largest effects up and down in each view, from one subtype's rows of `markers`.

    Examples
    --------
    >>> table = pd.DataFrame({"view": "mrna", "feature": ["ESR1", "KRT5"], "effect": [1.4, -0.9]})
    >>> ax = markers(table)
    """
    require(table, "view", "feature", "effect")
    require_one(table, "subtype")
    ranked = table.sort_values("effect", key=abs, ascending=False, kind="stable", ignore_index=True)
    each = max(1, 9 // table["view"].nunique())
    top = ranked.groupby([ranked["view"], ranked["effect"] > 0]).head(each)
    colour = subtype_colour(table["subtype"].iloc[0]) if "subtype" in table else ACCENT
    return _by_view(ax, top, "feature", "effect", "Signal-to-noise", len(top), colour)


def model_accuracy(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The classifier's accuracy from each subset of views, from `model_accuracy`.

    Examples
    --------
    >>> table = pd.DataFrame({"views": ["mrna + mirna", "mrna"], "accuracy": [0.95, 0.9]})
    >>> ax = model_accuracy(table)
    """
    require(table, "views", "accuracy")
    # The table ends with the single views, which are what a clinic is likeliest to have.
    cut = len(table) > _MOST_ROWS
    shown = pd.concat([table.head(_MOST_ROWS // 2), table.tail(_MOST_ROWS // 2)]) if cut else table
    return _bar_chart(ax, shown["views"], shown["accuracy"], "Cross-validated accuracy", most=1)


def subtype_shares(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each subtype's share of the new and of the training patients, from `shares`.

    Examples
    --------
    >>> table = pd.DataFrame({"subtype": [1, 2], "share": [0.6, 0.4], "training_share": 0.5})
    >>> ax = subtype_shares(table)
    """
    require(table, "subtype", "share", "training_share")
    colours = list(table["subtype"].map(subtype_colour))
    pairs = {"New patients, in colour": table["share"], "Training": table["training_share"]}
    names = table["subtype"].map(subtype_name)
    return _paired_bars(ax, names, pairs, "Share of patients", (colours, "#cfd3d7"))


def performance(table: pd.DataFrame, ax: Axes | None = None, *, metric: str = "auroc") -> Axes:
    """A metric of each model with its interval, from one target's rows of `performance`.

    Parameters
    ----------
    metric
        The one to draw, as the column of that name has it.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "model": ["logistic"], "metric": "auroc", "value": 0.7, "lower": 0.6, "upper": 0.8,
    ...     "baseline": False,
    ... })
    >>> ax = performance(table)
    """
    require(table, "model", "metric", "value", "lower", "upper", "baseline")
    require_one(table, "target")
    rows = table[table["metric"] == metric].sort_values("baseline", kind="stable")
    require(rows)
    title = metric.upper() if metric.startswith("au") else metric.replace("_", " ").capitalize()
    ax = row_axes(ax, list(rows["model"]), f"{title} (95% interval)", 150, 20)
    colours = np.where(rows["baseline"], GREY, ACCENT)
    ax.hlines(range(len(rows)), rows["lower"], rows["upper"], colors=list(colours), linewidth=1.3)
    for colour in (ACCENT, GREY):
        own = colours == colour
        dots(ax, rows["value"][own], np.flatnonzero(own), colour, 6, marker="s", clip_on=False)
    if metric == "auroc":
        ax.axvline(0.5, **GUIDE)
    ax.set_xlim(np.nanmin([0.45, rows["lower"].min() - 0.05]), 1)
    texts = [f"{row.value:.2f} ({row.lower:.2f}–{row.upper:.2f})" for row in rows.itertuples()]
    label_rows(ax, texts, right=True)
    return ax


def _by_view(
    ax: Axes | None,
    table: pd.DataFrame,
    name: str,
    value: str,
    title: str,
    most: int = _MOST_ROWS,
    colour: str = ACCENT,
) -> Axes:
    """Bars in the colour of their view, or in `colour` if there is one view."""
    top = table.sort_values(value, key=abs, ascending=False, kind="stable").head(most)
    top = top.sort_values(value, ascending=False, kind="stable")
    names = pd.Series(feature_labels(top)) if name == "feature" else top[name]
    colours = view_colours(table["view"].unique())
    if len(colours) == 1:
        return _bar_chart(ax, names, top[value], title, colour, pitch=12.5)
    views = list(top["view"].astype(str))
    ax = _bar_chart(ax, names, top[value], title, [colours[view] for view in views], pitch=12.5)
    legend(ax, {view: swatch(colours[view]) for view in sorted(set(views))}, 180)
    return ax


def _bar_chart(
    ax: Axes | None,
    names: pd.Series,
    values: pd.Series,
    title: str,
    colours: Any = ACCENT,
    most: float | None = None,
    pitch: float = 15,
) -> Axes:
    ax = row_axes(ax, list(names), title, 150, pitch)
    bars(ax, 0, values.fillna(0), range(len(values)), colours)
    _set_limits(ax, [values], most)
    decimals = int(np.clip(np.nan_to_num(1 - np.floor(np.log10(values.abs().max() or 1))), 2, 8))
    form = f"{{:z.{decimals}f}}"
    texts = [form.format(value).replace("-", "−") if pd.notna(value) else "" for value in values]
    label_rows(ax, texts, right=True, color=MUTED)
    return ax


def _paired_bars(
    ax: Axes | None,
    names: pd.Series,
    pairs: dict[str, pd.Series],
    title: str,
    colours: tuple[Any, Any],
    most: float | None = None,
) -> Axes:
    ax = row_axes(ax, list(names), title, 190, 28)
    keys = {}
    for (name, values), colour, shift in zip(pairs.items(), colours, (-0.18, 0.18), strict=True):
        bars(ax, 0, values.fillna(0), np.arange(len(values)) + shift, colour, 0.33)
        keys[name] = swatch(colour if isinstance(colour, str) else colour[0])
    _set_limits(ax, list(pairs.values()), most)
    legend(ax, keys)
    return ax


def _set_limits(ax: Axes, columns: Sequence[pd.Series], most: float | None) -> None:
    values = np.r_[0, pd.concat(columns).dropna().to_numpy(dtype=float)]
    least, largest = 1.03 * values.min(), most or 1.03 * values.max()
    ax.set_xlim(least, largest if largest > least else 1)
