"""Lengths of follow-up in clinical columns."""

import re

import numpy as np
import pandas as pd

from omistrat.cohort.missing import NO_TIME
from omistrat.cohort.placeholders import find_placeholders
from omistrat.errors import InputError, keyword
from omistrat.linalg import Array

# ">60" and "60+": followed for this long, and no event was seen until then.
_AT_LEAST = re.compile(r"(?:>=?|≥)\s*([\d.]+)|([\d.]+)\s*\+")


def read_times(values: pd.Series) -> Array:
    """Each length in the column's own unit, with NaN where it is missing or a placeholder."""
    if values.dtype.kind == "m":
        values = values.dt.total_seconds() / 86_400
    if values.dtype.kind in "iuf":
        times = values.to_numpy(dtype=float, na_value=np.nan)
        wrong = np.isinf(times)
    else:
        text = _text(values).str.replace(_AT_LEAST, r"\1\2", regex=True)
        times = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        wrong = ~np.isfinite(times) & ~text.str.lower().isin(NO_TIME).to_numpy()
    if wrong.any():
        raise InputError(
            f"Column {values.name!r} should hold times, but {misfits(values[wrong])}. "
            + (f"Pass {keyword('decimal')}" if "," in str(values[wrong].iloc[0]) else "Correct it")
            + f", or name another column with {keyword('time')}."
        )
    return times


def without_placeholders(times: Array, whole: Array) -> Array:
    """Some of a `whole` column's times, with NaN for codes such as -999 and 9999."""
    return np.where(np.isin(times, find_placeholders(whole)), np.nan, times)


def are_lower_bounds(values: pd.Series) -> Array:
    """Which times are written as ``>60``."""
    if values.dtype.kind in "iufmM":
        return np.zeros(len(values), dtype=bool)
    return _text(values).str.fullmatch(_AT_LEAST.pattern).to_numpy(dtype=bool)


def misfits(values: pd.Series, limit: int = 10) -> str:
    """Patients and what they have, for a message: ``'P1' has 'soon', 'P4' has '?'``."""
    shown = ", ".join(f"{who!r} has {str(what)!r}" for who, what in values.head(limit).items())
    return f"{shown}, and {len(values) - limit:,} more" if len(values) > limit else shown


def _text(values: pd.Series) -> pd.Series:
    return values.astype(str).str.strip().where(values.notna(), "")
