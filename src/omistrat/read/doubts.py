"""Warnings of samples that are clustered as patients, though a clinical table casts doubt on it."""

import re
from collections.abc import Collection

import pandas as pd

from omistrat.cohort import Ledger
from omistrat.errors import examples, keyword
from omistrat.names import spaced
from omistrat.read import vocabulary
from omistrat.read.barcodes import parse_barcode
from omistrat.read.body import naming
from omistrat.read.fields import as_field
from omistrat.read.intake import ClinicalTable, Matrix
from omistrat.read.profiles import keep_together, share_of_nearest_in_group
from omistrat.read.tissue import MOST_LABELS, MOST_LEVELS, personal_columns, word_levels

_FEWEST_DESCRIPTIONS = 3
_WORDS_FOR_PATIENT = {name.removesuffix("id") for name in vocabulary.PATIENT_COLUMNS}
_AS_DIFFERENT_PATIENTS = (
    "and are clustered as different patients. If that column says whose each sample is, rename it "
    "patient. `samples='all'` says that each counts."
)


def warn_of_groups_without_patients(table: ClinicalTable, ledger: Ledger) -> None:
    """In any words, a column that parts the rows with an age or a follow-up from those without."""
    frame, personal = table.frame, personal_columns(table.frame)
    blank = frame[personal].isna().all(axis=1)
    if blank.sum() < 3 or blank.all():
        return
    for name, values in frame.drop(columns=personal).items():
        aside, rest = values[blank].unique(), values[~blank].unique()
        if len(aside) == len(rest) == 1 and aside[0] != rest[0] and values.notna().all():
            reason = (
                f"The {blank.sum():,} samples with {as_field(aside[0])!r} in {name!r} have no age "
                "or follow-up, and are clustered. If they are no tumours, pass "
                f"{keyword('only', f'{name}={as_field(rest[0])}')}."
            )
            ledger.record(table.source, "assumed", "samples", reason, frame.index[blank])
            return


def warn_of_undescribed_groups(
    table: ClinicalTable, clustered: Collection[str], ledger: Ledger
) -> None:
    """A class of samples of which nothing else is known, as is so of pools and references."""
    frame = table.frame[table.frame.index.isin(list(clustered))]
    # With an age or a follow-up to go by, `warn_of_groups_without_patients` knows better.
    if personal_columns(frame):
        return
    known = frame.notna()
    blank = known.sum(axis=1) == 1
    described = known[~blank]
    if not 3 <= blank.sum() < len(frame) / 2 or described.all().sum() < _FEWEST_DESCRIPTIONS:
        return
    name = str(known[blank].sum().idxmax())
    aside, rest = (frame.loc[rows, name].unique() for rows in (blank, ~blank))
    if len(aside) == 1 and len(rest) <= MOST_LEVELS and aside[0] not in rest and known[name].all():
        reason = (
            f"The {blank.sum():,} samples with {as_field(aside[0])!r} in {name!r} have no other "
            "clinical value, as pooled QC runs have none, and are clustered. If they are no "
            f"patients, pass {keyword('only', f'{name}=' + ','.join(map(as_field, rest)))}."
        )
        ledger.record(table.source, "assumed", "samples", reason, count=blank.sum())


def warn_of_strangers_alike(
    matrices: Collection[Matrix],
    tables: list[ClinicalTable],
    clustered: Collection[str],
    ledger: Ledger,
) -> None:
    """Samples of which next to nothing is known, and which resemble only each other.

    Patients lack clinical values too, but they lie among the others.
    """
    ids = sorted(text for text in clustered if not parse_barcode(text))
    known = pd.Series(0, ids)
    for table in tables:
        counts = table.frame.count(axis=1)
        known += counts[~counts.index.duplicated()].reindex(ids, fill_value=0)
    blank = list(known.index[known <= 1])
    # A batch of patients may keep together in one assay, but a material does so in every one.
    views = [matrix for matrix in matrices if matrix.rows.isin(blank).any()]
    is_described = views and known.median() >= _FEWEST_DESCRIPTIONS
    if is_described and all(keep_together(matrix, blank) for matrix in views):
        reason = (
            f"{examples(blank)} have hardly a clinical value and are most like each other, as "
            "pools and controls are, and are clustered. If they are no patients, pass "
            f"{naming('ignore', blank)}."
        )
        ledger.record("samples", "assumed", "samples", reason, blank)


def warn_of_related_samples(
    matrices: Collection[Matrix], tables: list[ClinicalTable], ledger: Ledger
) -> None:
    """A column that speaks of patients, and whose small groups are each other's nearest samples.

    Batches and subtypes are as alike, and a patient's age is shared as often, so it takes both.
    """
    for table, name in ((each, c) for each in tables for c in each.frame.columns):
        words = re.findall(r"[^\W_]+", spaced(name))
        if _WORDS_FOR_PATIENT.isdisjoint(words):
            continue
        owners = table.frame[name].dropna()
        shared = owners[owners.duplicated(keep=False)]
        if owners.nunique() <= MOST_LEVELS or not owners.index.is_unique:
            continue
        if any(share_of_nearest_in_group(matrix, shared) > 0.5 for matrix in matrices):
            reason = (
                f"{examples(shared.index)} share their {name!r} with the samples that are most "
                f"like them, {_AS_DIFFERENT_PATIENTS}"
            )
            ledger.record(table.source, "assumed", "samples", reason, count=len(shared))
            return


def warn_of_shared_patients(tables: list[ClinicalTable], ledger: Ledger) -> bool:
    """Under any name, a column that holds a part of each id, which only a few samples share."""
    for table, name in ((each, c) for each in tables for c in each.frame.columns):
        ids, values = table.frame.index, table.frame[name]
        levels = word_levels(values)
        if not MOST_LEVELS < len(ids) / MOST_LABELS <= len(levels) < values.count():
            continue
        is_part = all(as_field(part) in str(text) for text, part in values.items())
        if is_part and not parse_barcode(ids[0]):
            shared = ids[(values.duplicated(keep=False) & values.notna()).to_numpy()]
            reason = (
                f"{examples(shared)} share their {name!r} with another sample, "
                f"{_AS_DIFFERENT_PATIENTS}"
            )
            ledger.record(table.source, "assumed", "samples", reason, shared)
            return True
    return False
