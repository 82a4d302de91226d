"""A figure as SVG for the report, and as files for a journal. Text stays editable in each."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes

from omistrat.plot.hover import names_in
from omistrat.plot.sheet import Sheet
from omistrat.plot.style import saving, text_scale

_PNG_DPI = 600
# Without dates, the same figure gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
    "png": {},
}


@dataclass(frozen=True)
class Drawing:
    """An ``<svg>`` element, and the same figure in other formats.

    Attributes
    ----------
    width, height, title_height, smallest_text
        In points, at the standard size of text.
    names
        What to show under the pointer, in the SVG's coordinates.
    """

    svg: str
    files: dict[str, bytes]
    width: float
    height: float
    title_height: float
    smallest_text: float
    names: list[dict[str, Any]]


def render(
    draw: Callable[[Axes], object],
    name: str = "figure",
    *,
    title: str = "",
    formats: Sequence[str] = (),
    widest: float | None = None,
) -> Drawing:
    """Draw on new axes, at the size that the figure asks for and at most `widest` points.

    `name` keeps the ids inside this figure apart from those of others on the same page.
    """
    with saving(name):
        sheet = Sheet()
        draw(sheet.panel())
        title_height = sheet.crop(title, widest)
        files = {each: _saved(sheet, each) for each in dict.fromkeys(["svg", *formats])}
        document = files.pop("svg").decode()
        sizes = re.findall(r'<text style="font[^"]*?([\d.]+)px', document)
        points = (*sheet.bbox.size, title_height, min(map(float, sizes), default=10))
        width, height, band, smallest = (round(each / text_scale(), 1) for each in points)
    # Groups have the same ids in every figure, and a page holds many.
    svg = re.sub(r'\n +|(?<=<g) id="\w[\w.]*"', " ", document[document.index("<svg") :])
    return Drawing(svg, files, width, height, band, smallest, names_in(sheet))


def _saved(sheet: Sheet, kind: str) -> bytes:
    file = io.BytesIO()
    sheet.savefig(
        file, format=kind, dpi=_PNG_DPI if kind == "png" else 72, metadata=_METADATA[kind]
    )
    return file.getvalue()
