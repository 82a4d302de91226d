"""Columns and features that would give a target away."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.classify.targets import Target
from omistrat.cohort import Cohort
from omistrat.cohort.blocks import feature_blocks
from omistrat.linalg import one_hot

_ROUTINE = re.compile(
    r"(?<![a-z])(age|sex|gender|stage|grade|size|nodes?|histolog[a-z]*|menopaus[a-z]*|[tnm])"
    r"(?![a-z])"
)
_FILLER = {"status", "by", "of", "at", "is", "the", "type", "event", "score", "class", "group"}
_MOST_LEVELS = 30
_CERTAIN = 0.98
_FEWEST_TO_TELL = 20


class Giveaway(NamedTuple):
    """A column that gives a target away. If only `by_values`, it may be a confounder instead."""

    column: str
    target: str
    reason: str
    by_values: bool = False


def giveaways(cohort: Cohort, targets: Sequence[Target], columns: Sequence[str]) -> list[Giveaway]:
    """Those of `columns` that must stay out of the features."""
    outcomes = cohort.outcome_columns
    rows = []
    for column in columns:
        for target in targets:
            determines = False
            if column == target.name:
                reason = "It is a target."
            elif column in outcomes:
                reason = "It tells of an outcome."
            elif _words(target.name) and _words(target.name) <= _words(column):
                reason = "It is named after the target."
            elif determines := _determines(cohort.clinical[column], target):
                reason = "It all but determines the target."
            else:
                continue
            rows.append(Giveaway(column, target.name, reason, determines))
    return rows


def baseline_columns(clinical: pd.DataFrame, allowed: Sequence[str]) -> list[str]:
    """What a clinician knows without omics (age, stage, grade...), or else all usable columns."""
    usable = [name for name in allowed if _is_usable(clinical[name])]
    return [name for name in usable if _ROUTINE.search(name.lower())] or usable


def copied_features(cohort: Cohort, targets: Sequence[Target]) -> dict[str, list[Giveaway]]:
    """Each view's features that restate a target or an outcome."""
    found: dict[str, list[Giveaway]] = {}
    for name, frame in cohort.views.items():
        for target in targets:
            copies = frame.columns.isin(cohort.outcome_columns)
            codes = target.codes[cohort.patients.get_indexer(frame.index)]
            # A gene may share its name with a target, so only its values can tell.
            if (known := codes >= 0).sum() >= _FEWEST_TO_TELL and np.ptp(codes[known]):
                for columns, block in feature_blocks(frame):
                    copies[columns] |= _constant_within(block[known], codes[known])
            reason = f"A feature of {name} that restates the target or an outcome."
            for feature in frame.columns[copies]:
                found.setdefault(name, []).append(Giveaway(feature, target.name, reason))
    return found


def _constant_within(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    _, first, classes = np.unique(codes, return_index=True, return_inverse=True)
    differs = np.ptp(values[first], axis=0) > 0
    return np.asarray(differs & (values == values[first][classes]).all(axis=0))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower())) - _FILLER


def _is_usable(column: pd.Series) -> bool:
    levels = column.nunique()
    few = pd.api.types.is_numeric_dtype(column) or levels <= min(_MOST_LEVELS, column.count() // 2)
    return levels > 1 and few and column.notna().mean() >= 0.5


def _determines(column: pd.Series, target: Target) -> bool:
    """Whether its levels (missing is one), or one cut of its numbers, single out some class."""
    column, members = column[target.known], one_hot(target.codes[target.known])
    if len(column) < _FEWEST_TO_TELL:
        return False
    levels = pd.factorize(column)[0] + 1
    sides = levels if levels.max() <= min(_MOST_LEVELS, len(column) // 8) else np.sign(levels)
    measured = members[levels > 0]
    if pd.api.types.is_numeric_dtype(column) and len(measured) >= _FEWEST_TO_TELL:
        by_value = pd.DataFrame(measured).groupby(column.dropna().to_numpy(dtype=float)).sum()
        inside, outside = _shares(by_value.to_numpy())
        gap = np.abs(np.cumsum(inside - outside, axis=0)).max(axis=0)
        if _certain(gap, measured):
            return True
    inside, outside = _shares(one_hot(sides).T @ members)
    return _certain(np.abs(inside - outside).sum(axis=0) / 2, members)


def _shares(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How each class, and the patients outside it, spread over the rows of a table of counts."""
    others = table.sum(axis=1, keepdims=True) - table
    return table / np.maximum(table.sum(axis=0), 1), others / np.maximum(others.sum(axis=0), 1)


def _certain(gaps: np.ndarray, members: np.ndarray) -> bool:
    """A gap is sensitivity + specificity - 1. A handful of patients can be split off by chance."""
    sizes = members.sum(axis=0)
    return bool(((gaps >= 2 * _CERTAIN - 1) & (np.minimum(sizes, len(members) - sizes) >= 5)).any())
