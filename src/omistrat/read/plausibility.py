"""Checks of a whole reading, for results that no study would have."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.cohort.blocks import dense_values
from omistrat.errors import InputError, examples, keyword
from omistrat.read.body import naming
from omistrat.read.intake import Intake, Matrix
from omistrat.read.vocabulary import spread

# More views than this, and than patients, are the files of single samples.
_MOST_VIEWS = 8
_COMPARED = 50
_SAME_RANKS, _FEWEST_RANKS = 0.995, 10


def check_number_of_views(matrices: list[Matrix]) -> None:
    """Refuse files of one sample each, in a layout that is not known: each would be a view."""
    narrow = [matrix for matrix in matrices if min(matrix.values.shape) < len(matrices)]
    alike = Counter((tuple(matrix.rows[:20]), len(matrix.columns)) for matrix in narrow)
    if len(narrow) > _MOST_VIEWS or max(alike.values(), default=0) > _MOST_VIEWS / 2:
        width = max(min(matrix.values.shape) for matrix in narrow)
        raise InputError(
            f"These files would make {len(narrow):,} views of at most {width:,} patient"
            f"{'s' * (width > 1)} each, which cannot be meant: "
            f"{examples(matrix.source for matrix in narrow)}. If each holds one sample, its layout "
            "is not a known one. Join them into one table, with a column for each sample."
        )


def skip_empty_views(intake: Intake) -> None:
    """Pass over a table whose columns of numbers are all empty, if there is another view."""
    for matrix in list(intake.matrices.values()):
        is_dense = isinstance(matrix.values, np.ndarray) and matrix.values.dtype.kind == "f"
        if (
            len(intake.matrices) > 1
            and is_dense
            and all(np.isnan(row).all() for row in matrix.values)
        ):
            del intake.matrices[matrix.name]
            intake.skip(matrix.source, "It holds no number.", warn=True)


def skip_annotation_tables(intake: Intake) -> None:
    """Pass over a table whose "patients" are the features of a view: it describes those."""
    for matrix in list(intake.matrices.values()):
        for other in [each for each in intake.matrices.values() if each is not matrix]:
            is_smaller = len(matrix.columns) < len(other.rows)
            is_apart = is_smaller and not matrix.rows.isin(other.rows).any()
            if is_apart and matrix.rows.isin(other.columns).mean() > 0.5:
                del intake.matrices[matrix.name]
                reason = f"It describes the features of {other.name}, and names no patient."
                intake.skip(matrix.source, reason, warn=True)
                break


def check_overlap(matrices: list[Matrix]) -> None:
    """Refuse the views that share no patient with any other."""
    apart = [
        matrix
        for matrix in (matrices if len(matrices) > 1 else ())
        if not any(matrix.rows.isin(other.rows).any() for other in matrices if other is not matrix)
    ]
    if apart:
        matrix = apart[0]
        other = next(each for each in matrices if each is not matrix)
        # Where none shares any, one of them may stay.
        sources = [each.source for each in apart[len(apart) == len(matrices) :]]
        raise InputError(
            f"{matrix.source} shares no patient id with the other views: it has "
            f"{examples(matrix.rows)}, and {other.source} has {examples(other.rows)}. Use the same "
            f"ids in every file, or pass {naming('ignore', sources)}."
        )


def record_copies(cohort: Cohort) -> None:
    """Warn of a second copy of a view, on any scale, which would count twice in every method."""
    for (first, one), (second, other) in combinations(cohort.views.items(), 2):
        features = one.columns.intersection(other.columns).sort_values()
        patients = one.index.intersection(other.index)
        if len(features) < min(one.shape[1], other.shape[1]) / 2 or patients.empty:
            continue
        ours, theirs = (_sample(frame, patients, features) for frame in (one, other))
        if ours.equals(theirs):
            what = f"a copy of {first}"
        elif _rank_alike(ours, theirs) or _rank_alike(ours.T, theirs.T):
            what = f"the same assay as {first}, on another scale"
        else:
            continue
        reason = f"It seems to be {what}, and counts twice. Pass {keyword('ignore', second)}."
        cohort.ledger.record(second, "assumed", "files", reason, [second])


def _sample(frame: pd.DataFrame, patients: pd.Index, features: pd.Index) -> pd.DataFrame:
    columns = frame.columns.get_indexer(pd.Index(spread(features, _COMPARED)))
    return pd.DataFrame(dense_values(frame, columns), frame.index).loc[spread(patients, _COMPARED)]


def _rank_alike(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether the columns of two tables order their values alike, as any rescaling leaves them."""
    varied = (one.nunique() > _FEWEST_RANKS) & (other.nunique() > _FEWEST_RANKS)
    ours, theirs = (frame.loc[:, varied].rank() for frame in (one, other))
    return bool(varied.any() and ours.corrwith(theirs).median() > _SAME_RANKS)
