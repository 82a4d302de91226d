"""What all figures share: axes of a fitting size, their style, labels and legends."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation, Transform

from omistrat.errors import InputError, examples
from omistrat.plot.palette import FAINT, INK, MUTED
from omistrat.plot.sheet import Sheet
from omistrat.plot.style import setting, text_scale
from omistrat.plot.text import FONT_SIZE, SMALL, literal, shorten, text_width

Size = tuple[float, float]

# Sizes are of the axes alone, in points at the standard size of text.
# Labels and legends lie around them.
PANEL: Size = (240, 180)
ROW_HEIGHT = 15
GUIDE: dict[str, Any] = {"color": MUTED, "lw": 0.6, "linestyle": (0, (3, 2)), "zorder": 1}


class _Fresh(Figure):
    """A figure made for a caller who gave no axes. It may widen to hold its labels."""

    left = right = 0.0

    def make_room(self, side: str, points: float) -> None:
        """Have at least this much room on the left or the right of the axes."""
        lacking = max(0.0, points - getattr(self, side))
        setattr(self, side, getattr(self, side) + lacking)
        self.set_figwidth(self.get_figwidth() + lacking * text_scale() / 72)


def require(table: pd.DataFrame, *columns: str) -> None:
    """Refuse a table that a figure cannot be drawn from."""
    lacking = [column for column in columns if column not in table]
    if lacking:
        raise InputError(
            f"This figure needs the column {examples(lacking)}; the table has "
            f"{examples(table.columns, 12)}. Its docstring names the table to pass."
        )
    if table.empty:
        raise InputError("This figure needs a table with at least one row.")


def require_one(table: pd.DataFrame, *columns: str) -> None:
    """Refuse rows of several subtypes, views or targets where a figure shows one."""
    for column in columns:
        if column in table and table[column].nunique() > 1:
            first = table[column].tolist()[0]
            raise InputError(
                f"This figure shows one {column}, and the table has {table[column].nunique()}. "
                f"Pass table[table[{column!r}] == {first!r}]."
            )


def axes(ax: Axes | None, size: Size = PANEL, x: str = "", y: str = "") -> Axes:
    """`ax` in the house style with these axis titles, or new axes of about this size."""
    if ax is None:
        import matplotlib.pyplot as plt

        inches = (size[0] / 72 + 1.3) * text_scale(), (size[1] / 72 + 1.2) * text_scale()
        ax = plt.figure(figsize=inches, layout="constrained", FigureClass=_Fresh).subplots()
    elif isinstance(ax.figure, Sheet):
        ax.figure.fit(ax, size)
    for side, spine in ax.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=MUTED, linewidth=0.6)
    ax.tick_params(
        color=MUTED,
        labelcolor=INK,
        labelsize=_size("xtick.labelsize", SMALL),
        width=0.6,
        length=2.5,
        pad=2.5,
    )
    for axis, title in ((ax.xaxis, x), (ax.yaxis, y)):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_label_text(
            literal(title, 70), fontsize=_size("axes.labelsize", FONT_SIZE), color=INK
        )
    return ax


def _size(name: str, standard: float) -> Any:
    return setting(name) or standard * text_scale()


def bare_axes(ax: Axes | None, size: Size) -> Axes:
    """Axes with no lines or ticks."""
    ax = axes(ax, size)
    ax.set_axis_off()
    return ax


def row_axes(
    ax: Axes | None, labels: Sequence[object], x: str, width: float = 200, pitch: float = ROW_HEIGHT
) -> Axes:
    """Axes with a named row at y = 0, 1, 2..., from the top down."""
    ax = axes(ax, (width, pitch * len(labels) + 4), x)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.yaxis.set_visible(False)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x", color=FAINT, linewidth=0.5)
    ax.set_axisbelow(True)
    label_rows(ax, labels)
    return ax


def shifted(ax: Axes, transform: Transform, right: float = 0, up: float = 0) -> Transform:
    """`transform`, moved by some points."""
    inch = 72 / text_scale()
    return transform + ScaledTranslation(right / inch, up / inch, ax.figure.dpi_scale_trans)


def write(ax: Axes, x: float, y: float, text: object, limit: int = 32, **style: Any) -> None:
    """Write text as it is."""
    defaults: dict[str, Any] = {"color": INK, "va": "center_baseline"}
    size = style.pop("fontsize", SMALL) * text_scale()
    ax.text(x, y, literal(text, limit), fontsize=size, **defaults | style)


def label_rows(
    ax: Axes,
    labels: Iterable[object],
    at: Iterable[float] | None = None,
    *,
    right: bool = False,
    limit: int = 44,
    **style: Any,
) -> None:
    """Labels beside the axes, at y = 0, 1, 2... unless given. They cost far less than ticks."""
    labels = list(labels)
    if isinstance(ax.figure, _Fresh):
        widest = max(text_width(shorten(label, limit)) for label in labels)
        ax.figure.make_room("right" if right else "left", widest)
    beside = shifted(ax, ax.get_yaxis_transform(), 5 if right else -5)
    for y, label in zip(range(len(labels)) if at is None else at, labels, strict=True):
        align = "left" if right else "right"
        write(ax, int(right), y, label, limit, transform=beside, ha=align, **style)


def label_columns(ax: Axes, labels: Sequence[object], pitch: float, **style: Any) -> None:
    """Labels under the axes at x = 0, 1, 2..., slanted if they are wider than `pitch` points."""
    fit = all(text_width(str(label)) < pitch - 2 for label in labels)
    slant = {"rotation": 90 if pitch < 13 else 40, "ha": "right", "rotation_mode": "anchor"}
    below = shifted(ax, ax.get_xaxis_transform(), up=-9 if fit else -5)
    for x, label in enumerate(labels):
        write(ax, x, 0, label, 24, transform=below, **({"ha": "center"} if fit else slant), **style)


def dots(ax: Axes, x: Any, y: Any, colour: Any, size: float = 5, **style: Any) -> Line2D:
    """Points of one colour, which draw much faster than a scatter plot."""
    defaults: dict[str, Any] = {"marker": "o", "markeredgewidth": 0, "linestyle": "none"}
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    return ax.plot(x, y, color=colour, markersize=size, **defaults | style)[0]


def bars(ax: Axes, lefts: Any, widths: Any, rows: Any, colours: Any, height: float = 0.66) -> None:
    """Horizontal bars as one artist."""
    left, width, y = np.broadcast_arrays(
        *(np.asarray(v, dtype=float) for v in (lefts, widths, rows))
    )
    xs = np.stack([left, left + width, left + width, left], axis=1)
    ys = y[:, None] + np.array([-0.5, -0.5, 0.5, 0.5]) * height
    shapes = PolyCollection(list(np.stack([xs, ys], axis=2)), facecolors=colours, linewidths=0)
    ax.add_collection(shapes, autolim=False)


def swatch(colour: Any, marker: str = "s", size: float = 6) -> Line2D:
    """A legend's sample of a colour."""
    return Line2D([], [], color=colour, marker=marker, markersize=size, mew=0, linestyle="none")


def legend(ax: Axes, entries: Mapping[Any, Any], width: float = PANEL[0]) -> None:
    """A legend above the axes, in as many columns as fit in `width` points."""
    labels = [literal(label, 44) for label in entries]
    widest = max(text_width(label) for label in labels) + 22
    rows = int(np.ceil(len(labels) / max(1, (width + 20) // widest)))
    columns = int(np.ceil(len(labels) / rows))
    # Matplotlib fills columns first, and people read rows first.
    order = sorted(range(len(labels)), key=lambda position: position % columns)
    handles = list(entries.values())
    ax.legend(
        [handles[position] for position in order],
        [labels[position] for position in order],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize=_size("legend.fontsize", SMALL),
        labelcolor=INK,
        borderaxespad=0,
        borderpad=0.6,
        handlelength=1.1,
        handletextpad=0.4,
        columnspacing=1.2,
        labelspacing=0.35,
    )
