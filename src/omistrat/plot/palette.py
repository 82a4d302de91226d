"""Colours. A subtype has the same one in every figure, table and report."""

import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb

from omistrat.plot.style import chosen_colours
from omistrat.subtypes import UNASSIGNED, ordered_subtypes, subtype_number

INK = "#1f2933"
MUTED = "#5f6b76"
GREY = "#a3a9af"
FAINT = "#e4e7ea"
NOT_MEASURED = "#cfd3d7"
ACCENT = "#34506b"
UP, DOWN = "#b2182b", "#2166ac"

# Six colours of Okabe and Ito, then others that stay apart from them under colour blindness.
_SUBTYPES = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#e3d534",
    "#661100", "#553355", "#99dd77", "#995533", "#33eeaa", "#225544", "#885577", "#77aa66",
)  # fmt: skip
# Paul Tol's muted scheme, for whatever is not a subtype.
_CATEGORIES = (
    "#44aa99", "#882255", "#ddcc77", "#4b4099", "#88ccee", "#cc6677", "#117733", "#999933",
    "#aa4499", "#333333",
)  # fmt: skip
_GRADE = re.compile(r"(stage ?|grade ?|[gtnm])?([0-4]|i{1,3}|iv)[a-c]?", re.IGNORECASE)
_GRADES = LinearSegmentedColormap.from_list("grades", ["#dcd3e8", "#8f6bb3", "#35134f"])

DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", [DOWN, "#8ebddb", "#fafafa", "#f0a283", UP]
).with_extremes(bad=NOT_MEASURED)
SEQUENTIAL = LinearSegmentedColormap.from_list(
    "sequential", ["#f7f9fb", "#b9c9d9", "#5f83a6", "#12283f"]
).with_extremes(bad=FAINT)


_named: ContextVar[tuple[str, ...]] = ContextVar("named", default=())
_views: ContextVar[tuple[str, ...]] = ContextVar("views", default=())


@contextmanager
def named_subtypes(subtypes: Iterable[Any]) -> Iterator[None]:
    """Colour names by their place among these, also in a figure that shows only some of them."""
    token = _named.set(tuple(map(str, ordered_subtypes(subtypes))))
    try:
        yield
    finally:
        _named.reset(token)


def subtype_colour(subtype: Any) -> str:
    """The colour that every figure gives to a subtype.

    Parameters
    ----------
    subtype
        Its number, or within a report its name. Any other is grey.

    Examples
    --------
    >>> subtype_colour(2)
    '#e69f00'
    """
    names, number = _named.get(), subtype_number(subtype)
    if number is None and subtype != UNASSIGNED and str(subtype) in names:
        number = names.index(str(subtype)) + 1
    if number is None:
        return GREY
    colours = tuple(chosen_colours()) or _SUBTYPES
    return _cycled(colours, number - 1) if number else colours[-1]


def subtype_colours(subtypes: Iterable[Any]) -> dict[Any, str]:
    """The colour of each distinct subtype, numbered or named, in order."""
    ordered = ordered_subtypes(subtypes)
    with named_subtypes(_named.get() or ordered):
        return {each: subtype_colour(each) for each in ordered}


def category_colours(levels: Iterable[Any], skip: int = 0) -> dict[Any, str]:
    """Colours for levels that are not subtypes, in order of first appearance, `skip` colours in."""
    turned = _CATEGORIES[skip:] + _CATEGORIES[:skip]
    return {level: _cycled(turned, i) for i, level in enumerate(dict.fromkeys(levels))}


@contextmanager
def named_views(views: Iterable[str]) -> Iterator[None]:
    """Colour views by their place among these, also in a figure that shows only some of them."""
    token = _views.set(tuple(sorted(views)))
    try:
        yield
    finally:
        _views.reset(token)


def view_colours(views: Iterable[Any]) -> dict[str, str]:
    """The colour of each distinct view, in the order of their names."""
    shown = sorted(set(map(str, views)))
    colours = category_colours([*_views.get(), *shown])
    return {view: colours[view] for view in shown}


def level_colours(levels: Iterable[Any]) -> dict[Any, str]:
    """Colours for a clinical column's levels, in order. Stages and grades darken as they rise.

    The first of other levels picks the first colour, so that columns differ from one another, but
    "negative" and "positive" look the same in each.
    """
    ordered = ordered_subtypes(levels)
    if len(ordered) > 2 and all(_GRADE.fullmatch(str(each).removesuffix(".0")) for each in ordered):
        return {each: to_hex(_GRADES(i / (len(ordered) - 1))) for i, each in enumerate(ordered)}
    first = "".join(map(str, ordered[:1]))
    return category_colours(ordered, zlib.crc32(first.encode(errors="replace")) % 4)


def legible_on(background: Any) -> str:
    """White or ink, whichever reads better on this colour."""
    red, green, blue = (channel**2.2 for channel in to_rgb(background))
    return "#ffffff" if 0.213 * red + 0.715 * green + 0.072 * blue < 0.27 else INK


def _cycled(colours: tuple[str, ...], position: int) -> str:
    """Past the last colour they come round again, darker each time."""
    lap, place = divmod(position, len(colours))
    red, green, blue = (channel * 0.72**lap for channel in to_rgb(colours[place]))
    return to_hex((red, green, blue))
