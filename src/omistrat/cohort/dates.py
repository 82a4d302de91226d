"""Calendar dates in clinical columns."""

import re
from datetime import date, datetime
from functools import lru_cache

import numpy as np
import pandas as pd

from omistrat.cohort.missing import NO_TIME
from omistrat.cohort.options import DateOrder
from omistrat.cohort.times import misfits
from omistrat.errors import InputError
from omistrat.linalg import Array

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")
_CLOCK = re.compile(r"[t ]\d\d?:\d\d.*")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d\d|\d{4})")
_SERIAL = re.compile(r"\d{5}(?:\.\d+)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30).toordinal()
_UNIX_EPOCH = date(1970, 1, 1).toordinal()
_LAYOUTS = {"ymd": "%Y %m %d", "dmy": "%d %m %Y", "mdy": "%m %d %Y"}
# What databases and spreadsheets write for no date: their first day, their last, zeros or nines.
_NO_DATE = re.compile(
    r".*(?<!\d)(?:1[0-8]\d\d|190[0-4]|209\d|2[1-9]\d\d|[3-9]\d{3}|000[01])(?!\d).*[-/.].*"
    r"|.*[-/. ](?:1[0-8]\d\d|190[0-4]|209\d|2[1-9]\d\d|[3-9]\d{3}|000[01])"
    r"|[0/.:-]*0|-?9[9/.-]*|9999\d{4}|19000101|2958465"
)
# One date of several patients, this far from every other date, is no date either.
_FAR_DAYS = 20 * 365
_FEWEST_SHARING = 3
_WITH_MONTH_NAME = ("%d %b %Y", "%b %d %Y", "%Y %b %d")


def find_date_order(table: pd.DataFrame, given: DateOrder | None) -> DateOrder | None:
    """Whether the day or the month comes first in these columns. One 31/01/2020 settles it."""
    dates = [
        (str(name), match)
        for name, values in table.items()
        for match in _year_last_dates(values)
        if int(match[1]) != int(match[2])
    ]
    if given or not dates:
        return given
    shown = {
        order: f"{name!r} has {match[0]!r}"
        for name, match in reversed(dates)
        for order, day in zip(_ORDERS, match.groups(), strict=False)
        if int(day) > 12
    }
    if len(shown) > 1:
        raise InputError(
            f"Some dates have the day first ({shown['dmy']}) and others the month "
            f"({shown['mdy']}). Write them all alike, best as 2020-01-31."
        )
    if not shown:
        name, match = dates[0]
        raise InputError(
            f"In column {name!r}, {match[0]!r} could have the day or the month first, and no "
            "other date tells. Pass `date_order='dmy'` or `date_order='mdy'`."
        )
    return next(iter(shown))


def read_dates(values: pd.Series, order: DateOrder | None) -> Array:
    """Each date as a count of days, with NaN where it is missing or a placeholder."""
    days, wrong, _ = _days(values, order)
    if wrong.any():
        raise InputError(
            f"Column {values.name!r} should hold dates, but {misfits(values[wrong])}. Write whole "
            "dates, best as 2020-01-31, leave the cells empty, or leave survival out with "
            "`endpoint='none'`."
        )
    return days


def are_placeholder_dates(values: pd.Series) -> Array:
    """Which values stand for no date, as ``9999-12-31`` does."""
    return _days(values, None)[2]


def _days(values: pd.Series, order: DateOrder | None) -> tuple[Array, Array, Array]:
    """The days, which values are not dates, and which are placeholders."""
    codes, uniques = pd.factorize(values)
    texts = [_text(value) for value in uniques]
    blank = np.array([*(bool(_NO_DATE.fullmatch(text)) for text in texts), False])[codes]
    found = [_day(text, order or _ORDERS[0]) for text in texts]
    wrong = np.array([*(day is None for day in found), False])[codes] & ~blank
    days = np.where(blank, np.nan, np.array([*found, np.nan], dtype=float)[codes])
    distinct, counts = np.unique(days[~np.isnan(days)], return_counts=True)
    for end, inner in ((0, 1), (-1, -2)) if len(distinct) > _FEWEST_SHARING else ():
        is_code = counts[end] >= _FEWEST_SHARING or distinct[end] == _UNIX_EPOCH
        if is_code and abs(distinct[end] - distinct[inner]) > _FAR_DAYS:
            blank |= days == distinct[end]
    return np.where(blank, np.nan, days), wrong, blank


def _text(value: object) -> str:
    text = _CLOCK.sub("", str(value).strip().lower())
    return text.removesuffix(".0") if isinstance(value, float) else text


def _year_last_dates(values: pd.Series) -> list[re.Match[str]]:
    texts = [_text(value) for value in values.dropna().unique()]
    texts = [text for text in texts if not _NO_DATE.fullmatch(text)]
    year_last = [match for text in texts if (match := _YEAR_LAST.fullmatch(text))]
    year_first = [match for text in texts if (match := _YEAR_FIRST.fullmatch(text))]
    # A spreadsheet that expects the other order converts what it can, and leaves the rest as text.
    if year_last and year_first and all(int(match[4]) <= 12 for match in year_first):
        raise InputError(
            f"Column {values.name!r} mixes dates such as {year_last[0][0]!r} and "
            f"{year_first[0][0]!r}, as when a spreadsheet has swapped some days and months. "
            "Check them, and write them all alike."
        )
    return year_last


@lru_cache(maxsize=2**16)
def _day(text: str, order: str) -> float | None:
    if text in NO_TIME:
        return np.nan
    if _SERIAL.fullmatch(text):
        return _SPREADSHEET_EPOCH + int(float(text))
    layouts: tuple[str, ...]
    if (match := _YEAR_FIRST.fullmatch(text)) and len(text) >= 8:
        parts, layouts = list(match.group(1, 3, 4)), (_LAYOUTS["ymd"],)
    elif match := _YEAR_LAST.fullmatch(text):
        parts, layouts = list(match.groups()), (_LAYOUTS[order],)
    else:
        words = re.findall(r"\d+|[a-z]{3,}", text)
        parts, layouts = [w[:3] if w.isalpha() else w for w in words], _WITH_MONTH_NAME
    for layout in (*layouts, *(each.replace("%Y", "%y") for each in layouts)):
        try:
            return datetime.strptime(" ".join(parts), layout).toordinal()
        except ValueError:
            continue
    return None
