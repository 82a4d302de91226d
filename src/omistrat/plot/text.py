"""Users' text in figures: never mathematics, never hidden, never too long."""

import warnings
from functools import lru_cache

from matplotlib.font_manager import FontProperties, findfont
from matplotlib.textpath import text_to_path

FONT_SIZE = 8.5
SMALL = 7.5

# The first three have the same widths, and the last comes with matplotlib.
FONTS = ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"]


def text_width(text: str, size: float = SMALL) -> float:
    """The width in points, in the font that matplotlib would use now."""
    return size * _width_in(findfont(FontProperties()), text)


def shorten(value: object, limit: int = 32) -> str:
    """One printable line of at most `limit` characters. Both ends stay, as ids differ at either."""
    text = "".join(each if each.isprintable() else " " for each in str(value))
    if len(text) <= limit:
        return text
    tail = limit // 4
    return f"{text[: limit - tail - 1]}…{text[-tail:]}"


def literal(value: object, limit: int = 32) -> str:
    """Shortened, and escaped so that matplotlib shows it as it is."""
    text = shorten(value, limit).replace("$", r"\$")
    # A legend leaves out labels that start with an underscore.
    return f"\N{ZERO WIDTH SPACE}{text}" if text.startswith("_") else text


@lru_cache(maxsize=4096)
def _width_in(font: str, text: str) -> float:
    properties = FontProperties(fname=font, size=1)
    with warnings.catch_warnings(action="ignore"):
        return float(text_to_path.get_text_width_height_descent(text, properties, False)[0])
