"""Clinical columns as things to predict."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from omistrat.cohort import Ledger
from omistrat.cohort.missing import MISSING
from omistrat.errors import InputError, examples, keyword
from omistrat.linalg import Array
from omistrat.stats.design import level_codes

ENOUGH_EVENTS = 10
_MOST_CLASSES = 30
_SMALLEST_CLASS = 3
_UNDECIDED = MISSING | {"equivocal", "indeterminate", "borderline", "unknown", "not performed", "?"}
_POSITIVE = re.compile(
    r"1(:.*)?|true|yes|y|pos(itive)?|.*\+|dead|deceased|died|event|recurred.*|progress(ed|ion)"
    r"|relapsed?|responder|mutant|mutated|amplified|high|tumou?r|case"
)


@dataclass(frozen=True)
class Target:
    """A column to predict.

    Attributes
    ----------
    codes
        Positions in `classes`, or -1 where unknown. Of two classes, 1 is positive.
    owners
        Each sample's patient, numbered from 0. A patient's samples are held out together, and
        count as one in every interval.
    """

    name: str
    classes: tuple[str, ...]
    codes: Array
    owners: Array

    def among(self, rows: Array) -> Self:
        """The target of some samples."""
        return replace(self, codes=self.codes[rows], owners=pd.factorize(self.owners[rows])[0])

    @property
    def is_binary(self) -> bool:
        """Whether it has two classes."""
        return len(self.classes) == 2

    @property
    def known(self) -> Array:
        """The patients who have a label."""
        return self.codes >= 0

    @property
    def usable(self) -> Array:
        """The patients who can train or test a model."""
        return self.known

    @property
    def strata(self) -> Array:
        """What the folds are made even over, or -1."""
        return self.codes

    def weights(self, scores: Array) -> Array:
        """How many patients each of the `known` stands for, given one repeat's scores."""
        return np.ones(self.known.sum())

    @property
    def counts(self) -> Array:
        """The number of samples in each class."""
        return np.bincount(self.codes[self.known], minlength=len(self.classes))

    @property
    def patients(self) -> Array:
        """The number of patients in each class."""
        return np.array([len(set(self.owners[self.codes == c])) for c in range(len(self.classes))])

    @property
    def n_events(self) -> int:
        """The size of the smallest class, which is what limits any conclusion."""
        return int(self.patients.min())


def read_target(
    column: pd.Series, positive: Sequence[str], ledger: Ledger, owners: Array | None = None
) -> Target:
    """A column's classes. Of two, the positive is in `positive`, worded so, or the rarer."""
    name = str(column.name)
    numeric = pd.api.types.is_numeric_dtype(column)
    codes, levels = level_codes(column if numeric else column.map(str, na_action="ignore"))
    if len(levels) > _MOST_CLASSES:
        raise InputError(
            f"The column {name!r} holds {len(levels):,} different values, such as "
            f"{examples(levels)}. {keyword('target')} takes a column of classes, or of survival: "
            "group the values first."
        )
    # "Positive" and "positive " are one class.
    spellings = {level.strip().lower(): level.strip() for level in reversed(levels)}
    merged = [spellings[level.strip().lower()] for level in levels]
    labels = pd.Series(np.array([*merged, None], dtype=object)[codes], column.index)
    labels = labels.mask(labels.isin([v for key, v in spellings.items() if key in _UNDECIDED]))
    ledger.record(name, "dropped", "samples", "No clear label.", labels.index[labels.isna()])
    owners = np.arange(len(column)) if owners is None else owners
    counts = pd.Series(owners, column.index).groupby(labels).nunique()
    if len(counts) > 2:
        rare = labels.isin(counts.index[counts < _SMALLEST_CLASS])
        reason = f"In a class of fewer than {_SMALLEST_CLASS} patients."
        ledger.record(name, "dropped", "samples", reason, labels.index[rare])
    kept = counts[counts >= (_SMALLEST_CLASS if len(counts) > 2 else 2)]
    if len(kept) < 2:
        held = examples((f"{label} ({count})" for label, count in counts.items()), 10)
        raise InputError(
            f"The column {name!r} holds {held or 'no label'}: too few events to learn from. "
            f"{keyword('target')} needs at least two classes of several patients each."
        )
    classes = list(kept.index)
    if len(classes) == 2 and _positive(kept, positive) == classes[0]:
        classes.reverse()
    return Target(name, tuple(classes), pd.Index(classes, dtype=object).get_indexer(labels), owners)


def _positive(counts: pd.Series, given: Sequence[str]) -> str:
    named = [label for label in counts.index if label.lower() in map(str.lower, given)]
    worded = [label for label in counts.index if _POSITIVE.fullmatch(label.lower())]
    return next((own[0] for own in (named, worded) if len(own) == 1), str(counts[::-1].idxmin()))
