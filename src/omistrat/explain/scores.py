"""Scores of patients, compared between subtypes."""

import numpy as np
import pandas as pd

from omistrat.explain.labels import memberships
from omistrat.stats.effect_sizes import against_the_rest
from omistrat.stats.multiple_testing import benjamini_hochberg

# Means half a standard deviation apart.
NOTABLE_EFFECT = 0.25
_NOTABLE_Z = 3.0


def compare_scores(
    scores: pd.DataFrame, labels: pd.Series, name: str, *, testable: bool
) -> pd.DataFrame:
    """Each subtype against the other patients, for each column of `scores`.

    The columns are subtype, `name`, patients, median, effect (signal-to-noise), auc, notable,
    p_value and p_adjusted. A difference is notable if it is both large and beyond what groups of
    this size show by chance. That picks what to mention, and is no test: p-values are given only
    if the scores are `testable`.
    """
    known = labels[scores.index].dropna().sort_index()
    if known.nunique() < 2 or scores.empty:
        return pd.DataFrame()
    scores = scores.loc[known.index]
    groups, members = memberships(known)
    values = scores.to_numpy(float)
    found = against_the_rest(values, members)
    inside = members @ ~np.isnan(values)
    outside = inside.sum(axis=0) - inside
    error = np.sqrt((inside + outside + 1) / np.maximum(12 * inside * outside, 1))
    sure = np.abs(found["auc"] - 0.5) >= _NOTABLE_Z * error
    p_values = found["p_value"].ravel() if testable else np.full(inside.size, np.nan)
    table = {
        "subtype": pd.Index(groups).repeat(scores.shape[1]),
        name: np.tile(scores.columns, len(groups)),
        "patients": inside.ravel().astype(int),
        "median": scores.groupby(known).median().loc[groups].to_numpy().ravel(),
        "effect": found["effect"].ravel(),
        "auc": found["auc"].ravel(),
        "notable": (sure & (np.abs(found["effect"]) >= NOTABLE_EFFECT)).ravel(),
        "p_value": p_values,
        "p_adjusted": benjamini_hochberg(p_values),
    }
    return pd.DataFrame(table).dropna(subset=["effect"]).reset_index(drop=True)
