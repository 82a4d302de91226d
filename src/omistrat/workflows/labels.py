"""Subtypes that a user brings, and the names that a user gives to subtypes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.cohort.missing import MISSING
from omistrat.errors import InputError, examples, keyword
from omistrat.findings import Findings
from omistrat.limits import ALPHA, MIN_SUBTYPE_SIZE
from omistrat.names import find_name
from omistrat.predict.train import Training
from omistrat.read.named_column import by_patient, named_column
from omistrat.report.keys import Labels, LabelSummary
from omistrat.subtypes import UNASSIGNED, ordered_subtypes, subtype_name, subtype_number

_MOST_SUBTYPES = 50


@dataclass(frozen=True)
class GivenLabels:
    """The subtypes of the patients who have one, from a clinical `column` or a `file`."""

    subtypes: pd.Series
    source: str
    column: str | None = None
    file: Path | None = None


def read_labels(cohort: Cohort, given: str | Path | pd.Series) -> GivenLabels:
    """Labels from a clinical column, a table or a Series. Whole numbers stay numbers."""
    if isinstance(given, pd.Series):
        written, file, column = by_patient(cohort, given, "The Series of labels"), None, None
    else:
        written, file = named_column(cohort, str(given), "labels")
        column = None if file else str(written.name)
    source = file.name if file else str(written.name or "labels")
    labels = written.str.strip()
    labels = labels[~labels.str.lower().isin(MISSING | {"unknown", UNASSIGNED})]
    # Basal and basal are one subtype, under the commoner spelling.
    labels = labels.groupby(labels.str.lower()).transform(lambda alike: alike.mode().iloc[0])
    sizes = labels.value_counts()
    if not 2 <= len(sizes) <= _MOST_SUBTYPES or sizes.median() < MIN_SUBTYPE_SIZE:
        raise InputError(
            f"{keyword('labels')} needs from 2 to {_MOST_SUBTYPES} subtypes, most of them of "
            f"{MIN_SUBTYPE_SIZE} or more patients. "
            f"{source} has {labels.nunique():,} values among {len(labels):,} patients"
            f"{f': {examples(labels.unique())}' if len(labels) else ''}."
        )
    numbers = labels.map(subtype_number)
    subtypes = numbers.astype(int) if numbers.notna().all() else labels
    return GivenLabels(subtypes.rename("subtype"), source, column, file)


def renamed(subtypes: pd.Series, names: Mapping[str, str]) -> pd.Series:
    """Subtypes under their `names`. The same name merges them, and one without keeps its own."""
    if not names:
        return subtypes
    known = {str(each): each for each in ordered_subtypes(subtypes)}
    new = {each: subtype_name(each) for each in known.values()}
    for old, name in names.items():
        new[known[find_name("subtype", old, known)]] = subtype_name(name)
    if len(set(new.values())) < min(2, len(new)):
        raise InputError(f"{keyword('names')} merges every subtype. Leave at least two.")
    return subtypes.map(new)


def complete_labels(
    patients: pd.DataFrame, given: GivenLabels, training: Training, cohort: Cohort
) -> Findings[LabelSummary]:
    """The table ``subtypes`` with a prediction for each patient who has no label.

    The confidence of a given label is its probability under a classifier that has not seen the
    patient. Those under 5%, where another subtype is likelier, are in ``contradicted_labels``.
    """
    held_out, labelled = training.held_out, patients.set_index("patient")
    chances = held_out.probability_of_label.reindex(labelled.index).astype(float)
    table = labelled.assign(confidence=chances.round(4), source="given")
    doubts = pd.DataFrame(
        {
            "subtype": table["subtype"],
            "probability_of_label": chances,
            "resembles": held_out.call,
            "probability": held_out.probability,
        },
        table.index,
    )
    doubts = doubts[(chances < ALPHA) & (doubts["resembles"] != doubts["subtype"])]
    lacking, unassigned = cohort.patients.difference(table.index), 0
    if len(lacking):
        calls = training.model.predict(cohort.subset(lacking))[["subtype", "confidence"]]
        unassigned = int(calls["subtype"].isna().sum())
        groups = table.groupby("subtype")["distinct_group"].first()
        predicted = calls.assign(
            distinct_group=calls["subtype"].map(groups).astype("Int64"),
            subtype=np.where(calls["subtype"].isna(), UNASSIGNED, calls["subtype"].astype(object)),
            source="predicted",
        )
        table = pd.concat([table.astype({"distinct_group": "Int64"}), predicted]).sort_index()
    counts = Labels(
        source=given.source,
        n_given=len(labelled),
        n_predicted=len(lacking) - unassigned,
        n_unassigned=unassigned,
        n_contradicted=len(doubts),
    )
    tables = {"subtypes": table, "contradicted_labels": doubts.sort_values("probability_of_label")}
    return Findings(
        LabelSummary(labels=counts),
        {name: each.rename_axis("patient").reset_index() for name, each in tables.items()},
    )
