"""Clinical columns as the terms of a regression."""

import re

import numpy as np
import pandas as pd

from omistrat.errors import InputError
from omistrat.linalg import Array

NORMAL = re.compile(r"(.*[ _-])?normal([ _-](tissue|adjacent|sample))?|nat", re.IGNORECASE)
_BASELINE = re.compile(
    r"control|ctrl|healthy|benign|baseline|untreated|vehicle|placebo|pre|before|wild.?type|wt"
    r"|negative|neg|no|none|false|observation",
    re.IGNORECASE,
)
_MOST_LEVELS = 50


def design_matrix(table: pd.DataFrame, like: pd.DataFrame | None = None) -> pd.DataFrame:
    """Numbers as they are, and an indicator ``column: level`` for each level but the first.

    It has no intercept. A missing value is NaN in all of its column's terms. With `like`, the terms
    are that table's, and a level that it lacks counts as missing.
    """
    terms: dict[str, Array] = {}
    for name, column in (table if like is None else like).items():
        if pd.api.types.is_numeric_dtype(column):
            numbers = pd.to_numeric(table[name], errors="coerce")
            values = numbers.to_numpy(dtype=float, na_value=np.nan)
            terms[str(name)] = np.where(np.isfinite(values), values, np.nan)
            continue
        codes, levels = level_codes(column)
        if len(levels) > min(_MOST_LEVELS, max(2, (codes >= 0).sum() // 2)):
            raise InputError(
                f"The covariate {name!r} holds {len(levels):,} different texts, too many "
                "to adjust for. Group them, or make the column numeric."
            )
        if like is not None:
            own_codes, own_levels = level_codes(table[name])
            codes = np.r_[pd.Index(levels).get_indexer(pd.Index(own_levels)), -1][own_codes]
        for code, level in list(enumerate(levels))[len(levels) > 1 :]:
            terms[f"{name}: {level}"] = np.where(codes < 0, np.nan, codes == code)
    return pd.DataFrame(terms, index=table.index)


def level_codes(column: pd.Series) -> tuple[Array, list[str]]:
    """Each value's position among the sorted levels, or -1 if missing, and the levels as text."""
    codes, levels = pd.factorize(column, sort=True)
    whole = [int(x) if isinstance(x, float) and x.is_integer() else x for x in levels]
    return codes, [str(level) for level in whole]


def baseline_level(levels: list[str]) -> str | None:
    """The one level that is called normal, control, untreated or the like, if there is one."""
    for pattern in (NORMAL, _BASELINE):
        if len(found := [level for level in levels if pattern.fullmatch(level)]) == 1:
            return found[0]
    return None


def varying_columns(values: Array) -> Array:
    """Which columns vary by more than the rounding of their values."""
    highest, lowest = values.max(axis=0), values.min(axis=0)
    return np.asarray(highest - lowest > 1e-12 * np.maximum(highest, -lowest))


def independent_columns(terms: Array) -> Array:
    """Which columns are neither constant nor a combination of earlier ones."""
    kept = np.zeros(terms.shape[1], dtype=bool)
    if not len(terms):
        return kept
    basis = np.empty((len(terms), 0))
    for column in np.flatnonzero(varying_columns(terms)):
        centred = terms[:, column] - terms[:, column].mean()
        residual = centred - basis @ (centred @ basis)
        length = np.linalg.norm(residual)
        if length > 1e-6 * np.linalg.norm(centred):
            kept[column], basis = True, np.column_stack([basis, residual / length])
    return kept
