"""Checks of a whole reading, for results that no study would have."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from omistrat.errors import InputError, examples, keyword
from omistrat.names import match_name
from omistrat.read.body import naming
from omistrat.read.intake import Intake, Matrix
from omistrat.read.likeness import Names, are_sample_accessions
from omistrat.read.profiles import on_log_scale, values_of
from omistrat.read.vocabulary import spread

# More views than this, and than patients, are the files of single samples.
_MOST_VIEWS = 8
_MOST_STATISTICS = 10
_COMPARED = 50
_SAME_RANKS, _SAME_ORDER, _SAME_RESIDUALS = 0.995, 0.9999, 0.97
_FEWEST_RANKS = 10
_MOST_BATCHES, _PATIENTS_A_BATCH = 3, 10
_NUMBERED = re.compile(r"(\D*)(0|[1-9]\d*)")
# What R and pandas put before the numbers of rows and columns that have no names.
_MADE_UP = ("", "V", "X", "...", "Unnamed: ")
_SAME_LEVELS, _SAME_PATIENTS = 0.9, 0.1


def check_number_of_views(matrices: list[Matrix]) -> None:
    """Refuse files of one sample each, in a layout that is not known: each would be a view."""
    narrow = [matrix for matrix in matrices if min(matrix.values.shape) < len(matrices)]
    alike = Counter((tuple(matrix.rows[:20]), len(matrix.columns)) for matrix in narrow)
    most = max(alike.values(), default=0)
    is_tall = all(len(matrix.rows) > 10 * len(matrix.columns) for matrix in narrow)
    if len(narrow) > _MOST_VIEWS or most > (2 if is_tall else _MOST_VIEWS / 2):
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
            intake.skip_view(matrix, "It holds no number.", warn=True)


def skip_square_tables(intake: Intake) -> None:
    """Pass over correlations or distances beside a view: they have the same names on both axes."""
    for matrix in list(intake.matrices.values()):
        if len(intake.matrices) > 1 and len(matrix.rows) > 2 and matrix.rows.equals(matrix.columns):
            is_named = counting_prefix(matrix.rows) not in _MADE_UP
            if is_named and matrix.name not in intake.options.keep:
                reason = "Its rows and its columns have the same names, as correlations do."
                intake.skip_view(matrix, reason, warn=True)


def skip_annotation_tables(intake: Intake) -> None:
    """Pass over a table whose "patients" are a view's features, or statistics of those."""
    for matrix in list(intake.matrices.values()):
        for other in [each for each in intake.matrices.values() if each is not matrix]:
            if describes_features(matrix, other) or _summarises(matrix, other):
                reason = f"It describes the features of {other.name}, and names no patient."
                intake.skip_view(matrix, reason, warn=True)
                break


def describes_features(matrix: Matrix, view: Matrix) -> bool:
    """Whether a table of few columns has a row for each feature of a view, and no patient."""
    is_apart = len(matrix.columns) < len(view.rows) and not matrix.rows.isin(view.rows).any()
    return is_apart and bool(matrix.rows.isin(view.columns).mean() > 0.5)


def _summarises(matrix: Matrix, view: Matrix) -> bool:
    """Whether a view's features have a few more values here, under names that are no ids."""
    if len(matrix.rows) > min(_MOST_STATISTICS, len(view.rows) / 2):
        return False
    ids = Names.of(list(view.rows), are_sample_accessions)
    is_apart = ids.tell and not ids.are_alike(list(matrix.rows)).any()
    return bool(is_apart and matrix.columns.isin(view.columns).mean() > 0.5)


def is_unwanted(matrix: Matrix, intake: Intake) -> bool:
    """Whether `views` names some views, and not this one."""
    wanted = [match_name(name, intake.offered_views) for name in intake.options.views]
    return bool(wanted) and None not in wanted and matrix.name not in wanted


def skip_other_cohorts(intake: Intake) -> None:
    """Pass over the views that were not asked for and that are of other patients."""
    wanted = [matrix for matrix in intake.matrices.values() if not is_unwanted(matrix, intake)]
    for matrix in list(intake.matrices.values()) if wanted else ():
        if is_unwanted(matrix, intake) and all(_are_apart(matrix, each) for each in wanted):
            intake.skip_view(matrix, "It has none of the patients of those in `views=`.")


def _are_apart(one: Matrix, other: Matrix) -> bool:
    if not one.rows.isin(other.rows).any():
        return True
    prefixes = counting_prefix(one.rows), counting_prefix(other.rows)
    return None not in prefixes and _are_other_patients(other, one, prefixes[0] in _MADE_UP)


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
        # Where none shares any, the largest may stay.
        apart.sort(key=lambda each: -len(each.rows))
        sources = [each.source for each in apart[len(apart) == len(matrices) :]]
        raise InputError(
            f"{matrix.source} shares no patient id with the other views: it has "
            f"{examples(matrix.rows)}, and {other.source} has {examples(other.rows)}. Use the same "
            f"ids in every file, or pass {naming('ignore', sources)}."
        )


def warn_of_cohorts(intake: Intake) -> None:
    """Views with one list of features and no patient in common are cohorts, and not assays."""
    for first, second in combinations(() if intake.options.views else intake.matrices.values(), 2):
        if not first.rows.isin(second.rows).any() and set(first.columns) == set(second.columns):
            reason = (
                f"It has the same features as {first.name} and none of its patients, as another "
                "cohort would, but they are clustered as two views. Join such cohorts into one "
                "table, or name the views to use with `views=`."
            )
            intake.ledger.record(second.name, "assumed", "files", reason, [second.name])
            return


def counting_prefix(ids: Iterable[str]) -> str | None:
    """What stands before the numbers of ids that only count, as V1, V2 and V3 do; else None."""
    parts = [_NUMBERED.fullmatch(text) for text in set(ids)]
    prefixes = {part[1] if part else None for part in parts}
    numbers = sorted(int(part[2]) for part in parts if part)
    if len(prefixes) > 1 or len(numbers) < _FEWEST_RANKS or numbers[0] > 2:
        return None
    return prefixes.pop() if numbers == list(range(numbers[0], numbers[-1] + 1)) else None


def check_numbered_ids(intake: Intake) -> None:
    """Ids that only count match in any two files, so they need more to show the same patients."""
    kept = {name.lower() for name in intake.options.keep}
    prefixes = {name: counting_prefix(matrix.rows) for name, matrix in intake.matrices.items()}
    numbered = [matrix for name, matrix in intake.matrices.items() if prefixes[name] is not None]
    for first, second in combinations(sorted(numbered, key=lambda m: -len(m.rows)), 2):
        if {first.name.lower(), second.name.lower()} & kept:
            continue
        is_made_up = prefixes[second.name] in _MADE_UP
        if _are_other_patients(first, second, is_made_up):
            intake.faults.add(
                f"{first.source} and {second.source} have the same features, and ids that only "
                f"count ({examples(second.rows)}), but the two samples of an id are no more alike "
                "than any others, as with a training and a test set. Join them into one table "
                f"with distinct ids, or pass {keyword('ignore', second.name)}. If they are the "
                f"same patients, pass {keyword('keep', second.name)}."
            )
        elif is_made_up:
            warn_if_counts_differ(second.source, len(second.rows), first, intake)


def warn_if_counts_differ(source: str, count: int, view: Matrix, intake: Intake) -> None:
    """Where a file with made-up ids lacks a patient, all who follow have another's number."""
    if count != len(view.rows) and counting_prefix(view.rows) in _MADE_UP:
        reason = (
            f"Its ids only count its {count:,} samples, as those of {view.source} count "
            f"{len(view.rows):,}, and they are joined by number. If one number may stand for two "
            "patients, write the true ids in both."
        )
        intake.ledger.record(source, "assumed", "samples", reason, count=count)


def _are_other_patients(one: Matrix, other: Matrix, is_made_up: bool) -> bool:
    """Whether two views seem one assay, and yet an id's two samples have nothing in common."""
    if (compared := _shared_part(one, other)) is None or min(compared[0].shape) < _FEWEST_RANKS:
        return False
    ours, theirs = map(on_log_scale, compared)
    levels = pd.DataFrame({"ours": ours.mean(), "theirs": theirs.mean()})
    # Scaled features have no levels to compare, but one list of them is a sign too.
    narrow, wide = sorted(frame.std().median() for frame in (ours, theirs))
    has_same_list = (
        is_made_up
        and set(one.columns) == set(other.columns)
        and (len(one.rows) != len(other.rows) or counting_prefix(one.columns) is None)
        and max(abs(levels.mean().diff().iloc[-1]), wide / 2) < narrow
    )
    if not (has_same_list or levels.corr().to_numpy()[0, 1] > _SAME_LEVELS):
        return False
    return abs(_agreement(_centred(ours), _centred(theirs))) < _SAME_PATIENTS


def drop_copies(intake: Intake) -> None:
    """Of a view that is there twice, on any scale, keep the fuller: both would count twice."""
    options = intake.options
    wanted = {name.lower() for name in options.views}
    kept = wanted | {name.lower() for name in options.keep}
    ranked = sorted(
        intake.matrices.values(),
        key=lambda m: (m.name.lower() not in wanted, -len(m.rows), -len(m.columns), m.name),
    )
    for first, second in combinations(ranked, 2):
        if not {first.name, second.name} <= set(intake.matrices) or not _are_copies(first, second):
            continue
        what = f"It seems to be a copy of {first.name}, or the same assay on another scale"
        if second.name.lower() in kept:
            reason = f"{what}, and counts twice."
        elif first.name.lower() in wanted or second.rows.isin(first.rows).all():
            del intake.matrices[second.name]
            intake.taken_for[second.source] += f"; not used, being a copy of {first.name}"
            reason = (
                f"{what}, so it is left out. To use it instead, pass "
                f"{keyword('ignore', first.name)}; for both, {keyword('keep', second.name)}."
            )
        else:
            raise InputError(
                f"{second.source}: {what}, but each has patients that the other lacks. Join them "
                f"into one table, or pass {keyword('ignore', second.name)}."
            )
        intake.ledger.record(second.name, "assumed", "files", reason, [second.name])


def _shared_part(one: Matrix, other: Matrix) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """Each view's values for some common patients and features, if most features are common."""
    features = one.columns.intersection(other.columns).sort_values()
    patients = one.rows.intersection(other.rows)
    if (
        len(features) < min(len(one.columns), len(other.columns)) / 2
        or len(features) * len(patients) < _COMPARED
    ):
        return None
    some = spread(patients, _COMPARED), spread(features, 4 * _COMPARED)
    return values_of(one, *some), values_of(other, *some)


def _are_copies(one: Matrix, other: Matrix) -> bool:
    if (compared := _shared_part(one, other)) is None:
        return False
    ours, theirs = compared
    if ours.equals(theirs):
        return bool(ours.max().max() > ours.min().min())
    ours, theirs = ours.where(theirs.notna()), theirs.where(ours.notna())
    if _agreement(ours.rank(), theirs.rank()) > _SAME_RANKS:
        return True
    # Genes differ so much in level that any two assays order them nearly alike.
    if _agreement(ours.T.rank(), theirs.T.rank()) > _SAME_ORDER:
        return True
    # Counts, CPM and TPM differ by a factor for each gene and one for each sample.
    ours, theirs = on_log_scale(ours), on_log_scale(theirs)
    ours, theirs = (_centred(frame.where((ours + theirs).notna())) for frame in (ours, theirs))
    if ours.shape[1] <= _FEWEST_RANKS:
        return False
    return _agreement(ours, theirs) > _SAME_RESIDUALS or _differ_by_batches(ours, theirs)


def _differ_by_batches(ours: pd.DataFrame, theirs: pd.DataFrame) -> bool:
    """Whether two centred views agree but for a few patterns, as before and after a correction."""
    ours, theirs = (frame.dropna(axis=1) for frame in (ours, theirs))
    if len(ours) < _PATIENTS_A_BATCH * _MOST_BATCHES or ours.shape[1] <= _FEWEST_RANKS:
        return False
    patterns = np.linalg.svd(ours - theirs, full_matrices=False)[0][:, :_MOST_BATCHES]
    ours, theirs = (frame - patterns @ (patterns.T @ frame.to_numpy()) for frame in (ours, theirs))
    return _agreement(ours, theirs) > _SAME_RESIDUALS


def _agreement(one: pd.DataFrame, other: pd.DataFrame) -> float:
    """The median correlation of like columns, among those with enough values to tell."""
    varied = (one.nunique() >= _FEWEST_RANKS) & (other.nunique() >= _FEWEST_RANKS)
    one, other = one.loc[:, varied], other.loc[:, varied]
    one, other = one - one.mean(), other - other.mean()
    return float(((one * other).sum() / ((one**2).sum() * (other**2).sum()) ** 0.5).median())


def _centred(frame: pd.DataFrame) -> pd.DataFrame:
    frame = (frame - frame.mean()).loc[:, frame.count() > _FEWEST_RANKS]
    return frame.sub(frame.mean(axis=1), axis=0)
