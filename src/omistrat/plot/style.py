"""The look of figures: the house style, unless matplotlib's own settings say otherwise."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import matplotlib
from matplotlib.colors import is_color_like, to_hex
from matplotlib.rcsetup import cycler

from omistrat.errors import InputError, examples, keyword
from omistrat.plot.text import FONT_SIZE, FONTS

_USERS_CHOICES = ("font.size", "font.family", "font.sans-serif", "font.serif", "axes.prop_cycle")


def setting(name: Any) -> Any:
    """One of matplotlib's settings if the user has changed it, and otherwise None."""
    value = matplotlib.rcParams[name]
    return None if value == matplotlib.rcParamsDefault[name] else value


def text_scale() -> float:
    """How much larger than standard the user wants text. The layout grows with it."""
    return float(setting("font.size") or FONT_SIZE) / FONT_SIZE


def chosen_colours() -> list[str]:
    """The user's own cycle of colours, if there is one."""
    cycle = setting("axes.prop_cycle")
    return [to_hex(each) for each in cycle.by_key().get("color", [])] if cycle else []


def styled(
    palette: Sequence[str] = (), font_size: float | None = None
) -> AbstractContextManager[None]:
    """Set the subtypes' colours, as a list or a matplotlib palette's name, and the size of text."""
    settings: dict[Any, Any] = {}
    if palette:
        settings["axes.prop_cycle"] = cycler(color=colours_of(palette))
    if font_size:
        # A size that equals matplotlib's default must still count as a choice.
        settings["font.size"] = font_size + 1e-9
    return matplotlib.rc_context(settings)


def colours_of(palette: Sequence[str]) -> list[Any]:
    """The colours that a `palette` lists or names."""
    if len(palette) == 1 and palette[0] in matplotlib.color_sequences:
        return list(matplotlib.color_sequences[palette[0]])
    if unknown := [each for each in palette if not is_color_like(each)]:
        raise InputError(
            f"{keyword('palette')} takes colours such as '#1b9e77' and 'navy', or one of "
            f"{examples(matplotlib.color_sequences, 20)}. It cannot take {examples(unknown)}."
        )
    return list(palette)


@contextmanager
def saving(name: str) -> Iterator[None]:
    """Matplotlib's defaults, but for the user's fonts and colours, and with text kept as text."""
    defaults = matplotlib.rcParamsDefault
    changed = [key for key in defaults if key != "backend" and setting(key) is not None]
    settings: dict[Any, Any] = {"font.sans-serif": FONTS}
    settings |= {key: setting(key) if key in _USERS_CHOICES else defaults[key] for key in changed}
    settings |= {"svg.fonttype": "none", "svg.hashsalt": name, "pdf.fonttype": 42}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        # The viewer of an SVG finds a font for any script.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield
