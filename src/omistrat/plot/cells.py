"""What heatmaps share: a block of cells as one image, and a colour scale."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, to_rgba_array
from matplotlib.image import AxesImage
from matplotlib.transforms import Affine2D, BboxTransformTo, ScaledTranslation, Transform

from omistrat.linalg import Array
from omistrat.plot.canvas import bare_axes, label_columns, label_rows, shifted, write
from omistrat.plot.hover import name_cells
from omistrat.plot.palette import SEQUENTIAL, legible_on
from omistrat.plot.style import text_scale
from omistrat.plot.text import SMALL, text_width

Box = tuple[float, float, float, float]

_MOST_WRITTEN_CELLS = 250
_SHARP_PIXELS = 400


def coloured(values: Array, colours: Colormap, least: float, most: float) -> Array:
    """RGBA bytes. Sixty-four shades look continuous, and compress far better than 256."""
    shares = np.round((np.asarray(values, dtype=float) - least) / ((most - least) or 1) * 64) / 64
    return np.asarray(colours(np.ma.masked_invalid(np.clip(shares, 0, 1)), bytes=True))


def colour_strip(colours: list[str]) -> Array:
    """One row of RGBA bytes."""
    distinct, inverse = np.unique(colours, return_inverse=True)
    palette: Array = (to_rgba_array(list(distinct)) * 255).round().astype(np.uint8)
    return palette[inverse][None]


def paint(ax: Axes, pixels: Array, box: Box, transform: Transform | None = None) -> None:
    """Fill (left, right, bottom, top) with RGBA cells, leaving the axes' limits alone."""
    image = AxesImage(ax, interpolation="none", origin="upper", clip_on=False)
    # Some viewers smooth an image whatever it asks for. Repeated pixels keep the edges sharp there.
    down, across = (np.clip(_SHARP_PIXELS // each, 1, 40) for each in pixels.shape[:2])
    image.set_data(pixels.repeat(down, axis=0).repeat(across, axis=1))
    image.set_transform(transform or ax.transData)
    ax.set_autoscale_on(False)
    image.set_extent(box)
    ax.add_image(image)


def colour_scale(
    ax: Axes, colours: Colormap, title: str, ends: tuple[str, str], up: float = 12
) -> None:
    """A small scale, `up` points above the top-left corner: title, low end, shades, high end."""
    corner = shifted(ax, ax.transAxes, up=up)
    start = text_width(f"{title}   {ends[0]} ")
    write(ax, 0, 1, title, 60, transform=corner)
    write(ax, 0, 1, ends[0], transform=shifted(ax, corner, start - 1), ha="right")
    write(ax, 0, 1, ends[1], transform=shifted(ax, corner, start + 55))
    paint(
        ax,
        coloured(np.linspace(0, 1, 33)[None], colours, 0, 1),
        (0, 50, -3, 3),
        _points(ax, start + 2, up),
    )


def _points(ax: Axes, right: float, up: float) -> Transform:
    """Points, counted from a place near the top-left corner of the axes."""
    inches = Affine2D().translate(right, up).scale(text_scale() / 72)
    return inches + ax.figure.dpi_scale_trans + ScaledTranslation(0, 1, BboxTransformTo(ax.bbox))


def labelled_cells(
    ax: Axes | None,
    matrix: pd.DataFrame,
    title: str,
    limits: tuple[float, float],
    *,
    texts: pd.DataFrame | None = None,
    colours: Colormap = SEQUENTIAL,
    tallest: float = 19,
) -> Axes:
    """A matrix under its row and column names, with `texts` in the cells where there is room."""
    n_rows, n_columns = matrix.shape
    height = float(np.clip(250 / n_rows, 6.5, tallest))
    width = height if texts is None else float(np.clip(250 / n_columns, 20, 48))
    ax = bare_axes(ax, (width * n_columns, height * n_rows))
    box = (-0.5, n_columns - 0.5, n_rows - 0.5, -0.5)
    ax.set(xlim=box[:2], ylim=box[2:])
    pixels = coloured(matrix.to_numpy(dtype=float), colours, *limits)
    paint(ax, pixels, box)
    size = min(SMALL, height - 0.7)
    label_rows(ax, matrix.index, fontsize=size, limit=30)
    label_columns(ax, list(matrix.columns), width, fontsize=size)
    if texts is not None and matrix.size <= _MOST_WRITTEN_CELLS:
        for (row, column), text in np.ndenumerate(texts.to_numpy()):
            colour = legible_on(tuple(pixels[row, column, :3] / 255))
            write(ax, column, row, text, ha="center", color=colour, fontsize=size)
    name_cells(ax, [(box[0], box[3]), (box[1], box[2])], matrix.index, matrix.columns)
    colour_scale(ax, colours, title, (_short(limits[0]), _short(limits[1])), up=10)
    return ax


def _short(value: float) -> str:
    return f"{value:.3g}".replace("-", "−")
