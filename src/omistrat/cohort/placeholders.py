"""Codes that stand where a value is missing, such as -999. They are known by lying far out."""

import re

import numpy as np

from omistrat.linalg import Array

_CODE = re.compile(r"-?(?:9{2,}(?:\.9+)?|9{2,}[78]|8{3,}|7{3,})|-(?:9|88|77|10{2,})")
# How many times the most extreme true value a code must be. 99 is often a true value.
_FAR_BELOW, _FAR_ABOVE, _FAR_ABOVE_IF_SHORT = 3, 1.25, 10


def find_placeholders(values: Array) -> list[float]:
    """The codes at either end of some numbers that no true value comes near.

    Examples
    --------
    >>> find_placeholders(np.array([54, 999, 61, -9, 88]))
    [-9.0, 999.0]
    >>> find_placeholders(np.array([54, 99, 61]))
    []
    """
    below, low = _outermost_codes(values, np.fmin)
    above, high = _outermost_codes(values, np.fmax)
    return [code for code in below if code < 0 and code < _FAR_BELOW * low] + [
        code
        for code in above
        if code > 0 and code > high * (_FAR_ABOVE_IF_SHORT if code < 100 else _FAR_ABOVE)
    ]


def _outermost_codes(values: Array, extreme: np.ufunc) -> tuple[list[float], float]:
    """The codes at one end, and the first value after them that is none; NaN if there is none."""
    codes = []
    value = extreme.reduce(values, axis=None, initial=np.nan, dtype=float)
    while _CODE.fullmatch(f"{value:.7g}"):
        codes.append(float(value))
        inner = values > value if extreme is np.fmin else values < value
        value = extreme.reduce(values, axis=None, initial=np.nan, dtype=float, where=inner)
    return codes, float(value)
