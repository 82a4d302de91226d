"""Heatmaps with patients along an axis, ordered by subtype."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from omistrat.knowledge.labels import feature_labels
from omistrat.linalg import Array, is_binary
from omistrat.plot.canvas import bare_axes, dots, label_rows, require, shifted, write
from omistrat.plot.cells import colour_scale, colour_strip, coloured, paint
from omistrat.plot.hover import name_cells
from omistrat.plot.palette import (
    DIVERGING,
    GREY,
    NOT_MEASURED,
    SEQUENTIAL,
    legible_on,
    level_colours,
    subtype_colours,
)
from omistrat.plot.text import shorten, text_width
from omistrat.subtypes import subtype_names

# The marker heatmap's vertical axis counts points.
_WIDTH, _TRACK, _FEATURE, _GAP = 540, 10, 7.2, 5
_Z_LIMIT = 2.5
_KEYS = ("view", "feature", "gene", "subtype")


def marker_heatmap(table: pd.DataFrame, ax: Axes | None = None, *, patients: pd.DataFrame) -> Axes:
    """Features of every view × patients, under tracks of subtype and clinical columns.

    Parameters
    ----------
    table
        `heatmap`: view, feature, gene, subtype, then a column for each patient: z-scores, 0 and
        1 for mutations, or calls of copy number.
    patients
        `heatmap_patients`: patient, subtype, then the clinical columns to show.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "view": "mrna", "feature": ["ESR1"], "gene": "ESR1", "subtype": 1, "A": 1.2,
    ...     "B": -0.7,
    ... })
    >>> patients = pd.DataFrame({"patient": ["A", "B"], "subtype": [1, 2]})
    >>> ax = marker_heatmap(table, patients=patients)
    """
    require(table, *_KEYS)
    require(patients, "patient", "subtype")
    views = split_heatmap(table)[0]["view"].to_numpy()
    tracks = [patients.iloc[:, position] for position in range(2, patients.shape[1])]
    top: float = (_TRACK + 2) * (len(tracks) + 1)
    height = top + _FEATURE * len(table) + _GAP * len(set(views))
    ax = bare_axes(ax, (_WIDTH, height))
    ax.set(xlim=(0, len(patients)), ylim=(height, 0))
    subtypes, ids = patients.iloc[:, 1].to_numpy(), patients.iloc[:, 0]
    draw_subtype_track(ax, subtypes, 0, _TRACK, _WIDTH)
    key_row = 0
    for position, track in enumerate(tracks, 1):
        start = position * (_TRACK + 2)
        key = _draw_clinical_track(ax, track, start)
        key_row = _draw_key(ax, str(track.name), key, key_row)
        values = track.astype(object).where(track.notna(), "not known")
        names = [f"{patient}: {value}" for patient, value in zip(ids, values, strict=True)]
        name_cells(ax, [(0, start), (len(ids), start + _TRACK)], [track.name], names)
    names = ["Subtype", *(str(track.name) for track in tracks)]
    label_rows(ax, names, np.arange(len(names)) * (_TRACK + 2) + _TRACK / 2, right=True, limit=26)
    for view in dict.fromkeys(views):
        top = _draw_view(ax, table[views == view], top + _GAP, subtype_colours(subtypes))
    draw_borders(ax, subtypes)
    colour_scale(ax, DIVERGING, "z-score", (f"−{_Z_LIMIT}", f"+{_Z_LIMIT}"))
    return ax


def affinity_matrix(
    table: pd.DataFrame, ax: Axes | None = None, *, title: str = "Similarity"
) -> Axes:
    """Patients × patients by subtype, from `affinity` or `consensus`.

    The table has patients (the name of a row) and subtype, then a column for each row. A
    `title` of "Consensus" fixes the scale at 0 to 1.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "patients": ["A", "B"], "subtype": [1, 2], "A": [1, 0.2], "B": [0.2, 1],
    ... })
    >>> ax = affinity_matrix(table)
    """
    require(table, "patients", "subtype")
    values, count, side = table.iloc[:, 2:].to_numpy(dtype=float), len(table), 225
    ax = bare_axes(ax, (side, side))
    track = count * _TRACK / side
    ax.set(xlim=(-1.3 * track, count), ylim=(count, -1.3 * track))
    if title == "Consensus":
        (least, most), ends = (0, 1), ("0", "1")
    else:
        (least, most), ends = np.nanquantile(values, [0.1, 0.98]), ("low", "high")
        most = most if most > least else np.nanmax(values)
    values = np.where(np.eye(count, dtype=bool) & np.isnan(values), most, values)
    # By position, since a patient may be named like a column.
    names, subtypes = table.iloc[:, 0], table.iloc[:, 1].to_numpy()
    paint(ax, coloured(values, SEQUENTIAL, least, most), (0, count, count, 0))
    draw_subtype_track(ax, subtypes, -1.3 * track, -0.3 * track, side)
    colours = subtype_colours(subtypes)
    strip = colour_strip([colours[each] for each in subtypes]).transpose(1, 0, 2)
    paint(ax, strip, (-1.3 * track, -0.3 * track, count, 0))
    name_cells(ax, [(0, 0), (count, count)], names, names)
    colour_scale(ax, SEQUENTIAL, title, ends)
    return ax


def split_heatmap(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns of `heatmap` that name a row, and those of patients, who may have any name."""
    is_key = table.columns.isin(_KEYS) & ~table.columns.duplicated()
    return table.loc[:, is_key], table.loc[:, ~is_key]


def are_calls(values: Array) -> bool:
    """Whether these are copy-number calls, and no z-scores."""
    return bool(np.isin(values[~np.isnan(values)], (-2, -1, 0, 1, 2)).all())


def track_column(name: object) -> str:
    """The clinical column behind a track, which is renamed if it is called patient or subtype."""
    return str(name).removesuffix(" (clinical)")


def _draw_view(ax: Axes, block: pd.DataFrame, top: float, colours: dict[Any, str]) -> float:
    """Draw the features of one view from `top` down, and return where they end."""
    keys, values = split_heatmap(block)
    features = feature_labels(keys)
    count, bottom = values.shape[1], top + _FEATURE * len(block)
    cells = values.to_numpy(dtype=float)
    if is_binary(cells):
        pixels = coloured(cells, SEQUENTIAL.with_extremes(bad=NOT_MEASURED), 0, 1)
    elif are_calls(cells):
        pixels = coloured(cells, DIVERGING, -2, 2)
    else:
        pixels = coloured(cells, DIVERGING, -_Z_LIMIT, _Z_LIMIT)
    paint(ax, pixels, (0, count, bottom, top))
    marked = colour_strip([colours.get(each, GREY) for each in keys["subtype"]]).transpose(1, 0, 2)
    paint(ax, marked, (-0.014 * count, -0.005 * count, bottom, top))
    middles = top + _FEATURE * (np.arange(len(block)) + 0.5)
    label_rows(ax, features, middles, right=True, limit=22, fontsize=6.2)
    view, style = str(keys["view"].iloc[0]), {"rotation_mode": "anchor", "weight": "bold"}
    fits = 1.07 * text_width(view) < bottom - top + _GAP
    style |= {"rotation": "vertical", "ha": "center"} if fits else {"ha": "right"}
    beside = shifted(ax, ax.get_yaxis_transform(), -16 if fits else -11)
    write(ax, 0, (top + bottom) / 2, view, 32 if fits else 12, transform=beside, **style)
    name_cells(ax, [(0, top), (count, bottom)], features, values.columns)
    return bottom


def draw_subtype_track(ax: Axes, subtypes: Array, top: float, bottom: float, width: float) -> None:
    """A strip of the patients' subtypes, named where there is room in `width` points."""
    colours = subtype_colours(subtypes)
    paint(ax, colour_strip([colours[each] for each in subtypes]), (0, len(subtypes), bottom, top))
    for subtype, name in subtype_names(subtypes).items():
        places = np.flatnonzero(subtypes == subtype)
        room = width * len(places) / len(subtypes)
        fitting = [n for n in (name, str(subtype)) if text_width(n) + 3 < room]
        if fitting:
            colour = legible_on(colours[subtype])
            write(
                ax, places.mean() + 0.5, (top + bottom) / 2, fitting[0], ha="center", color=colour
            )


def _draw_clinical_track(ax: Axes, track: pd.Series, top: float) -> dict[str, str]:
    """Draw one clinical column, and return its key."""
    known = track.dropna()
    if pd.api.types.is_numeric_dtype(track) and known.nunique() > 6:
        least, most = known.min(), known.max()
        values = track.to_numpy(dtype=float, na_value=np.nan)[None]
        shades = SEQUENTIAL.with_extremes(bad="white")
        pixels = coloured(values, shades, least - 0.2 * (most - least), most)
        steps = {least + share * (most - least): (1 + 5 * share) / 6 for share in (0, 0.5, 1)}
        key = {f"{value:.4g}": to_hex(shades(share)) for value, share in steps.items()}
    else:
        colours = level_colours(known)
        pixels = colour_strip(["white" if pd.isna(each) else colours[each] for each in track])
        key = {f"{k:g}" if isinstance(k, float) else str(k): v for k, v in colours.items()}
    paint(ax, pixels, (0, len(track), top + _TRACK, top))
    return key


def _draw_key(ax: Axes, name: str, key: dict[str, str], key_row: int) -> int:
    """Write a track's key under the axes, and return the next free row."""
    heading = shorten(name, 26)
    indent = x = text_width(heading) * 1.07 + 10
    place = shifted(ax, ax.transAxes, up=-12 - 11 * key_row)
    write(ax, 0, 0, heading, transform=place, weight="bold")
    for level, colour in key.items():
        width = text_width(shorten(level, 34)) + 17
        if x + width > _WIDTH + 40:
            key_row, x, place = key_row + 1, indent, shifted(ax, place, up=-11)
        dots(ax, [0], [0], colour, 6, marker="s", transform=shifted(ax, place, x), clip_on=False)
        write(ax, 0, 0, level, 34, transform=shifted(ax, place, x + 6))
        x += width
    return key_row + 1


def draw_borders(ax: Axes, subtypes: Array) -> None:
    """White lines between the subtypes."""
    borders = np.flatnonzero(subtypes[1:] != subtypes[:-1]) + 1
    ax.vlines(borders, 0, 1, transform=ax.get_xaxis_transform(), color="white", linewidth=1.5)
