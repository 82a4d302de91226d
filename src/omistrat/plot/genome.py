"""The genome by subtype: an oncoprint, gains and losses along it, and links to expression."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from omistrat.knowledge.labels import feature_labels
from omistrat.knowledge.loci import chromosomes
from omistrat.plot.canvas import (
    bare_axes,
    bars,
    dots,
    label_rows,
    legend,
    require,
    require_one,
    row_axes,
    shifted,
    swatch,
    write,
)
from omistrat.plot.cells import colour_strip, paint
from omistrat.plot.heatmaps import draw_borders, draw_subtype_track
from omistrat.plot.hover import name_cells
from omistrat.plot.palette import DOWN, FAINT, INK, MUTED, UP, subtype_colours, view_colours
from omistrat.subtypes import subtype_names

_WIDTH, _ROW, _TRACK = 460, 11, 11
_SHARE_COLUMN, _MOST_SHARE_COLUMNS = 19, 8
_STATES = {
    "mutated": "#1d3b53",
    "missense": "#2a9d5c",
    "nonsense": "#1a1a1a",
    "frameshift": "#7b3fa0",
    "in-frame": "#a6761d",
    "splice site": "#f08c00",
    "start or stop lost": "#17a2b8",
    "other": "#7d8790",
    "several": "#d4318c",
    "gain": "#ee9477",
    "amplification": UP,
    "loss": "#86b6da",
    "deep deletion": DOWN,
    "none": "#e9ebee",
    "not assayed": "#ffffff",
}
_PROFILE_HEIGHT = 56
_MOST_LINKS = 12


def oncoprint(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Lesions × patients by subtype, with each subtype's percentage, from `oncoprint`.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "view": "mutation", "feature": "TP53", "alteration": "mutated",
    ...     "patient": ["A", "B"], "subtype": [1, 2], "state": ["mutated", ""],
    ... })
    >>> ax = oncoprint(table)
    """
    require(table, "view", "feature", "alteration", "patient", "subtype", "state")
    lesions = table.drop_duplicates(["view", "feature", "alteration"])
    patients = table.drop_duplicates("patient")
    by_lesion = table.set_index(["view", "feature", "alteration", "patient"])["state"].unstack()
    rows = pd.MultiIndex.from_frame(lesions[["view", "feature", "alteration"]])
    states = by_lesion.reindex(rows, columns=patients["patient"]).fillna("not assayed").to_numpy()
    count, top, subtypes = len(patients), _TRACK + 3, patients["subtype"].to_numpy()
    bottom = top + _ROW * len(lesions)
    ax = bare_axes(ax, (_WIDTH, bottom))
    ax.set(xlim=(0, count), ylim=(bottom, 0))
    draw_subtype_track(ax, subtypes, 0, _TRACK, _WIDTH)
    pixels = colour_strip([_STATES.get(each, _STATES["other"]) for each in states.ravel()])
    paint(ax, pixels.reshape(*states.shape, 4), (0, count, bottom, top))
    edges = top + _ROW * np.arange(len(lesions) + 1)
    ax.hlines(edges[1:-1], 0, count, color="white", linewidth=1.6)
    draw_borders(ax, subtypes)
    names = [
        feature if alteration == "mutated" else f"{feature} {alteration}"
        for feature, alteration in zip(lesions["feature"], lesions["alteration"], strict=True)
    ]
    middles = edges[:-1] + _ROW / 2
    label_rows(ax, names, middles, limit=30)
    name_cells(ax, [(0, top), (count, bottom)], names, patients["patient"])

    colours = subtype_colours(subtypes)
    assayed = states != "not assayed"
    altered = assayed & (states != "none")
    for place, subtype in enumerate(colours if len(colours) <= _MOST_SHARE_COLUMNS else ()):
        beside = shifted(ax, ax.get_yaxis_transform(), _SHARE_COLUMN * (place + 1))
        marker = {"marker": "s", "clip_on": False, "transform": shifted(ax, beside, -4)}
        dots(ax, [1], [_TRACK / 2], colours[subtype], 8, **marker)
        own = subtypes == subtype
        for y, hits, size in zip(middles, altered @ (1 * own), assayed @ (1 * own), strict=True):
            if size:
                write(ax, 1, y, f"{100 * hits / size:.0f}", transform=beside, ha="right")
        if place == len(colours) - 1:
            write(ax, 1, _TRACK / 2, "%", transform=shifted(ax, beside, 4))
    present = set(states.ravel()) - {"none", "not assayed"}
    key = {name.capitalize(): swatch(each) for name, each in _STATES.items() if name in present}
    if key:
        legend(ax, key, _WIDTH)
    return ax


def copy_number_profile(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each subtype's share of gains and losses, from one view's rows of `copy_number_profile`.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "subtype": [1], "chromosome": "8", "start": 0, "end": 5000000, "gain": 0.5,
    ...     "loss": 0.1,
    ... })
    >>> ax = copy_number_profile(table)
    """
    require(table, "subtype", "chromosome", "start", "end", "gain", "loss")
    require_one(table, "view")
    lengths = chromosomes()["length"].drop(["X", "Y"]).to_numpy()
    edges = np.append(0, np.cumsum(lengths))
    names, colours = subtype_names(table["subtype"]), subtype_colours(table["subtype"])
    pitch = 2.35
    ax = bare_axes(ax, (_WIDTH + 40, _PROFILE_HEIGHT * len(names)))
    ax.set(xlim=(0, edges[-1]), ylim=(-pitch * (len(names) - 1) - 1.1, 1.1))
    beside = shifted(ax, ax.get_yaxis_transform(), 3)
    for place, subtype in enumerate(names):
        own, zero = table[table["subtype"] == subtype], -pitch * place
        bars(ax, edges[:-1:2], lengths[::2], zero, "#f2f4f6", height=2)
        number = own["chromosome"].to_numpy(int) - 1
        left = edges[number] + own["start"].to_numpy()
        right = np.minimum(edges[number] + own["end"].to_numpy(), edges[number + 1])
        for heights, colour in ((own["gain"].to_numpy(), UP), (-own["loss"].to_numpy(), DOWN)):
            xs = np.column_stack([left, right, right, left])
            ys = zero + np.outer(heights, [0, 0, 1, 1])
            shapes = list(np.stack([xs, ys], axis=2)[heights != 0])
            ax.add_collection(PolyCollection(shapes, color=colour, linewidths=0.25), autolim=False)
        ax.hlines(zero, 0, edges[-1], color=MUTED, linewidth=0.4)
        stripe = shifted(ax, ax.get_yaxis_transform(), -3)
        style: dict[str, Any] = {
            "linewidth": 3,
            "solid_capstyle": "butt",
            "clip_on": False,
            "transform": stripe,
        }
        ax.plot([0, 0], [zero - 1, zero + 1], color=colours[subtype], **style)
        for y, text in ((0.88, "100%"), (0, "0"), (-0.88, "100%")):
            write(ax, 1, zero + y, text, transform=beside, color=MUTED, fontsize=6.5)
    label_rows(ax, [f"{name}  " for name in names.values()], -pitch * np.arange(len(names)))
    below = shifted(ax, ax.get_xaxis_transform(), up=-6)
    for number, middle in enumerate(edges[:-1] + lengths / 2, 1):
        if number < 18 or number % 2:
            write(ax, middle, 0, number, transform=below, ha="center", fontsize=6.8)
    write(ax, edges[-1] / 2, 0, "Chromosome", transform=shifted(ax, below, up=-11), ha="center")
    legend(ax, {"Gain": swatch(UP), "Loss": swatch(DOWN)})
    return ax


def links(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The strongest links of markers to other views, from one subtype's rows of `links`.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "feature": ["ERBB2"], "direction": "up", "view": "cnv", "partner": "ERBB2",
    ...     "correlation": 0.8, "correlation_within": 0.6,
    ... })
    >>> ax = links(table)
    """
    require(table, "feature", "direction", "view", "partner", "correlation", "correlation_within")
    require_one(table, "subtype")
    colours = view_colours(table["view"])
    ranked = table.sort_values("correlation", key=abs, ascending=False, kind="stable")
    top = (
        ranked.drop_duplicates(["view", "partner"])
        .groupby("view")
        .head(max(1, _MOST_LINKS // len(colours)))
    )
    top = top.sort_values("view", kind="stable")
    names = [
        f"{gene} {'↑' if direction == 'up' else '↓'}" + ("" if partner == gene else f"  {partner}")
        for gene, direction, partner in zip(
            feature_labels(top), top["direction"], top["partner"], strict=True
        )
    ]
    ax = row_axes(ax, names, "Correlation with expression", 130, 12.5)
    rows = np.arange(len(top))
    bars(ax, 0, top["correlation"], rows, [colours[view] for view in top["view"]])
    within = dots(
        ax, top["correlation_within"], rows, "white", 4, markeredgewidth=0.7, markeredgecolor=INK
    )
    ax.axvline(0, color=FAINT, linewidth=0.6)
    ax.set_xlim(-float(top["correlation"].min() < 0), float(top["correlation"].max() > 0))
    key = {view: swatch(colour) for view, colour in colours.items()}
    legend(ax, key | {"within subtypes": within}, 160)
    return ax
