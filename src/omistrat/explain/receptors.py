"""How clinical markers, such as ER, PR and HER2, go together within each subtype."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from omistrat.errors import InputError, check_choice, examples, keyword
from omistrat.explain.labels import aligned, memberships

_RECEPTORS = ("er|o?estrogen", "pr|pgr|progesterone", "her.?2|erbb2")
_POSITIVE = "positive pos + yes true 1 1.0 present mutant mutated amplified high"
_NEGATIVE = "negative neg - no false 0 0.0 absent wt wildtype wild-type low"
_STATES = dict.fromkeys(_POSITIVE.split(), 1.0) | dict.fromkeys(_NEGATIVE.split(), 0.0)


def receptor_columns(clinical: pd.DataFrame) -> list[str]:
    """The fullest positive-or-negative column for each of ER, PR and HER2 that has one."""
    found = []
    for receptor in _RECEPTORS:
        named = re.compile(rf"(?<![a-z])({receptor})(?![a-z])", re.IGNORECASE)
        known = {
            name: _states(clinical[name]).count()
            for name in map(str, clinical)
            if named.search(name)
        }
        if any(known.values()):
            found.append(max(known, key=known.__getitem__))
    return list(dict.fromkeys(found))


def cooccurrence(
    clinical: pd.DataFrame, subtypes: Any, columns: Sequence[str] | None = None
) -> pd.DataFrame:
    """For each subtype and each pair of positive-or-negative `columns`; by default the receptors.

    Any other value, such as equivocal, counts as missing.

    Parameters
    ----------
    clinical, subtypes
        A table indexed by patient, and a label for each.
    columns
        The markers; by default the fullest column for each of ER, PR and HER2.

    Returns
    -------
    subtype, marker, other
    patients
        Those in whom both are known.
    agreement
        The share of them in whom both are positive or both negative.
    both_positive
    phi
        The correlation of the two; NaN if either is constant.

    Examples
    --------
    >>> clinical = pd.DataFrame({"ER": ["+", "+", "-"], "PR": ["+", "-", "-"]})
    >>> cooccurrence(clinical, [1, 1, 2])["agreement"].tolist()
    [0.5, 1.0]
    """
    labels = aligned(subtypes, clinical.index.map(str))
    states = marker_states(clinical, receptor_columns(clinical) if columns is None else columns)
    rows = []
    for group, members in zip(*memberships(labels), strict=True):
        for pair in itertools.combinations(states, 2):
            first, second = states.loc[members > 0, list(pair)].dropna().to_numpy().T
            if not len(first):
                continue
            spread = first.std() * second.std()
            phi = ((first * second).mean() - first.mean() * second.mean()) / (spread or np.nan)
            rows.append(
                (group, *pair, len(first), (first == second).mean(), int(first @ second), phi)
            )
    names = ["subtype", "marker", "other", "patients", "agreement", "both_positive", "phi"]
    return pd.DataFrame(rows, columns=names)


def marker_states(clinical: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """1, 0 or NaN for each patient and column."""
    states = {}
    for name in columns:
        check_choice("clinical column", name, clinical.columns)
        states[name] = _states(clinical[name])
        if states[name].isna().all():
            raise InputError(
                f"The marker {name!r} should hold positive and negative, yes and no, or 1 and 0, "
                f"but holds {examples(clinical[name].dropna().unique())}. Recode it, or leave it "
                f"out of {keyword('clinical_markers')}."
            )
    return pd.DataFrame(states, index=clinical.index)


def _states(column: pd.Series) -> pd.Series:
    states = column.astype(str).str.strip().str.lower().map(_STATES).astype(float)
    # A score of 0 to 3 is not a status, though two of its values look like one.
    is_score = pd.to_numeric(column.astype(object), errors="coerce").astype(float).max() > 1
    return states * np.nan if is_score else states
