"""Codes that stand where a value is missing, such as -999. They are known by lying far out."""

import re

import numpy as np

from omistrat.linalg import Array

_CODE = re.compile(
    r"-?(?:9{2,}(?:\.9+)?|9{2,}[78]|8{3,}|7{3,})|-(?:1|9|88|77|10{2,})|-?[\d.]+e\+[23]\d"
)
# How many times the most extreme true value a code must be. 99 is often a true value.
_FAR_BELOW, _FAR_ABOVE, _FAR_ABOVE_IF_SHORT = 3, 1.25, 10
_LARGEST_LOG, _LARGEST_LOGGED_INTENSITY = 30, 40
_LEAST_GAP = 4
_FEWEST_REPEATS = 3
_SMALLEST_UNUSUAL, _VARIED = 100, 15
_SMALL, _FAR_FROM_ZERO = 100, 1000
_ZEROS_A_SMALL_VALUE, _SMALL_SHARE = 20, 0.002


def find_placeholders(values: Array, ends: tuple[float, float] | None = None) -> list[float]:
    """The codes at either end of some numbers that no true value comes near.

    `ends` are their least and greatest, if those are known.

    Examples
    --------
    >>> find_placeholders(np.array([54, 999, 61, -9, 88]))
    [-9.0, 999.0]
    >>> find_placeholders(np.array([54, 99, 61]))
    []
    """
    least, greatest = ends or (_extreme(values, np.fmin), _extreme(values, np.fmax))
    below, low = _outermost_codes(values, np.fmin, least)
    above, high = _outermost_codes(values, np.fmax, greatest)
    if -1 in below and not _is_minus_one_a_code(values, low, high):
        below, low = below[: below.index(-1)], -1
    return [code for code in below if code < 0 and code < _FAR_BELOW * low] + [
        code
        for code in above
        if code > 0 and code > high * (_FAR_ABOVE_IF_SHORT if code < 100 else _FAR_ABOVE)
    ]


def find_detached(values: Array, ends: tuple[float, float]) -> list[float]:
    """The whole numbers that recur at either end of a matrix of logged or bounded values.

    No list of codes is needed there: a gap of half the values' range shows one.

    Examples
    --------
    >>> find_detached(np.array([[0, 21.3, 27.9], [24.2, 0, 22.6], [19.8, 30.1, 0]]), (0, 30.1))
    [0.0]
    """
    some = values[:: 1 + len(values) // 50, :: 1 + values.shape[1] // 200]
    inner = some[(some > ends[0]) & (some < ends[1])]
    found = []
    for code, extreme in zip(ends, (np.fmin, np.fmax), strict=True):
        # A sample spares most matrices the passes below.
        if not inner.size or code % 1 or abs(code - _extreme(inner, extreme)) < _LEAST_GAP:
            continue
        rest = values != code
        low, high = _extreme(values, np.fmin, rest), _extreme(values, np.fmax, rest)
        gap, count = max(low - code, code - high), rest.size - np.count_nonzero(rest)
        # Among scores and copy numbers, only calls have a known bound.
        is_bounded = max(-low, high) <= (_LARGEST_LOGGED_INTENSITY if (inner % 1).any() else 2)
        # A gene may be off in some patients, but a code stands all over.
        is_spread = min((~rest.all(axis=axis)).sum() for axis in (0, 1)) >= _FEWEST_REPEATS
        is_apart = gap >= max(_LEAST_GAP, (high - low) / 2)
        if is_bounded and is_apart and is_spread and count < rest.size / 2:
            found.append(float(code))
    return found


def is_zero_a_code(values: Array) -> bool:
    """Whether 0 stands for "not detected" in a matrix: its other values hardly ever come near it.

    Examples
    --------
    >>> is_zero_a_code(np.array([[0, 2.1e6, 8.4e9], [5.2e5, 0, 7.7e8]]))
    True
    >>> is_zero_a_code(np.array([[0, 2, 8400], [51, 0, 7700]]))
    False
    """
    # A sample spares most matrices the passes below.
    some = values[:: 1 + len(values) // 20, :: 1 + values.shape[1] // 1000]
    if ((some < _SMALL) & (some != 0)).mean() > 10 * _SMALL_SHARE:
        return False
    zeros, above = np.count_nonzero(values == 0), values > 0
    if not zeros or (values < 0).any():
        return False
    least = values.min(where=above, initial=np.inf)
    if not values.max(where=above, initial=0) > _FAR_ABOVE_IF_SHORT * least:
        return False
    small = np.count_nonzero(above & (values < _SMALL))
    is_gap = _ZEROS_A_SMALL_VALUE * (small + 1) <= zeros and small < _SMALL_SHARE * above.sum()
    return bool(is_gap or least >= _FAR_FROM_ZERO)


def _is_minus_one_a_code(values: Array, low: float, high: float) -> bool:
    """It is a true logarithm or copy-number call, but no fraction, count, age or time."""
    is_fraction = high <= 1 and ((values > 0) & (values < 1)).any()
    is_unlogged = is_fraction or high > _LARGEST_LOG
    is_apart = low > 2 * _LEAST_GAP or (values == -1).sum() >= _FEWEST_REPEATS
    return bool(low >= 0 and is_unlogged and is_apart)


def _extreme(values: Array, extreme: np.ufunc, where: Array | bool = True) -> float:
    return float(extreme.reduce(values, axis=None, initial=np.nan, dtype=float, where=where))


def _outermost_codes(values: Array, extreme: np.ufunc, value: float) -> tuple[list[float], float]:
    """The codes at one end, and the first value after them that is none; NaN if there is none."""
    codes = []
    while (is_usual := _CODE.fullmatch(f"{value:.7g}")) or _recurs(values, value):
        inner = values > value if extreme is np.fmin else values < value
        following = _extreme(values, extreme, inner)
        # A scanner's ceiling recurs too, but the true values come up to it.
        if not is_usual and not value * following < value**2 / _FAR_ABOVE_IF_SHORT:
            break
        codes.append(float(value))
        value = following
    return codes, float(value)


def _recurs(values: Array, value: float) -> bool:
    """Whether a large whole number stands again and again among measurements that vary."""
    if not abs(value) >= _SMALLEST_UNUSUAL or not float(value).is_integer():
        return False
    some = values.flat[:: 1 + values.size // 1000]
    if len(np.unique(some)) <= _VARIED:
        return False
    pieces = np.nditer(values, ["external_loop", "buffered"], buffersize=2**16)
    return sum(int(np.count_nonzero(np.equal(each, value))) for each in pieces) >= _FEWEST_REPEATS
