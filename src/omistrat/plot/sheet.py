"""A figure that takes its size from what is drawn on it."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from omistrat.plot.palette import INK
from omistrat.plot.style import text_scale
from omistrat.plot.text import FONT_SIZE, literal

_MARGIN, _TITLE, _GAP = 5, 17, 16
_NARROWEST_AXES = 60


class Sheet(Figure):
    """A figure at 72 dpi whose axes take whatever size suits them, until it is cropped."""

    def __init__(self) -> None:
        super().__init__(figsize=(1, 1), dpi=72)
        FigureCanvasSVG(self)

    def panel(self) -> Axes:
        """New axes."""
        ax = self.add_axes((0, 0, 1, 1), facecolor="none")
        # A fixed height for the title spares a pass over every label.
        ax.set_title("", y=1)
        return ax

    def fit(self, ax: Axes, size: tuple[float, float]) -> None:
        """Give the axes this size, in points."""
        self._place(ax, Bbox.from_bounds(0, 0, *(each * text_scale() for each in size)))

    def arrange(self, rows: Sequence[Sequence[Axes]]) -> None:
        """Set panels side by side in rows, and letter them."""
        letters, top, gap = iter("abcdefghijklmnopqrstuvwxyz"), 0.0, _GAP * text_scale()
        for row in rows:
            left, boxes = 0.0, [self._extent([ax]) for ax in row]
            for ax, box in zip(row, boxes, strict=True):
                self._place(ax, ax.bbox.translated(left + gap - box.x0, top - box.y1))
                x, y = ax.transAxes.inverted().transform((left, top))
                ax.text(
                    x,
                    y,
                    next(letters),
                    transform=ax.transAxes,
                    va="top",
                    weight="bold",
                    fontsize=1.3 * FONT_SIZE * text_scale(),
                )
                left += box.width + 2 * gap
            top -= max(box.height for box in boxes) + gap

    def crop(self, title: str = "", widest: float | None = None) -> float:
        """Take the size of the content under its `title`, whose height is returned."""
        box = self._extent(self.axes).padded(_MARGIN)
        if widest and box.width > widest and len(self.axes) == 1:
            (ax,) = self.axes
            narrower = max(_NARROWEST_AXES, ax.bbox.width - (box.width - widest))
            self._place(ax, Bbox.from_bounds(0, 0, narrower, ax.bbox.height))
            box = self._extent(self.axes).padded(_MARGIN)
        band, size = _TITLE * text_scale() * bool(title), FONT_SIZE * text_scale()
        places = [ax.bbox.translated(-box.x0, -box.y0) for ax in self.axes]
        self.set_size_inches(box.width / 72, (box.height + band) / 72)
        for ax, place in zip(self.axes, places, strict=True):
            self._place(ax, place)
        if title:
            x, y = self.transFigure.inverted().transform((_MARGIN, box.height + band / 4))
            text = literal(title, int((box.width - 2 * _MARGIN) / (0.56 * size)))
            self.text(x, y, text, fontsize=size, weight="bold", color=INK)
        return band

    def _place(self, ax: Axes, points: Bbox) -> None:
        ax.set_position(points.transformed(self.transFigure.inverted()))

    def _extent(self, panels: Sequence[Axes]) -> Bbox:
        return Bbox.union([ax.get_tightbbox() or ax.bbox for ax in panels])
