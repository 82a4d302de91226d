"""Several rows for one id in a clinical table, brought down to one."""

import numpy as np
import pandas as pd

from omistrat.cohort import Ledger
from omistrat.cohort.endpoints import find_endpoints, follow_up_columns
from omistrat.cohort.events import read_events
from omistrat.errors import InputError, examples
from omistrat.read import vocabulary
from omistrat.read.intake import ClinicalTable
from omistrat.read.options import ReadOptions

_PRIMARY_DIAGNOSIS = ("diagnosesdiagnosisisprimarydisease", "diagnosisisprimarydisease")


def merge_repeats(table: ClinicalTable, options: ReadOptions, ledger: Ledger) -> pd.DataFrame:
    """One row for each id: rows may agree, or be successive follow-ups."""
    frame = table.frame
    repeated = frame.index.duplicated(keep=False)
    if not repeated.any():
        return frame
    rows = frame[repeated]
    times = [c for c in follow_up_columns(frame.columns) if frame[c].dtype.kind in "iuf"]
    differs = rows.groupby(level=0).nunique() > 1
    if options.replicates in ("first", "last"):
        merged = rows[~rows.index.duplicated(keep=options.replicates)]
        reason = f"The {options.replicates} of an id's rows."
    elif table.from_gdc:
        merged = _merge_gdc(rows, times)
        reason = "An id's treatments and follow-ups: the latest time, and values that agree."
    else:
        _check_successive(table, rows, differs, times)
        merged = rows.sort_values(times, na_position="first").groupby(level=0).last()
        reason = "An id's rows: they agree, or the latest follow-up is kept."
    ledger.record(table.source, "merged", "rows", reason, merged.index)
    kept = frame[~frame.index.duplicated()].index
    single = frame[~repeated]
    columns = {
        name: np.concatenate([single[name].to_numpy(), merged[name].where(merged[name].notna())])
        for name in frame
    }
    return pd.DataFrame(columns, single.index.append(merged.index)).loc[kept]


def _merge_gdc(rows: pd.DataFrame, times: list[str]) -> pd.DataFrame:
    """The GDC has a row for each diagnosis and treatment; a prior cancer's stage is not wanted."""
    latest = rows[times].groupby(level=0).max()
    if flag := vocabulary.first_named(rows.columns, _PRIMARY_DIAGNOSIS):
        primary = rows[flag].astype(str).str.lower() == "true"
        rows = rows[(primary | ~primary.groupby(level=0).transform("any")).to_numpy()]
    groups = rows.groupby(level=0)
    merged = groups.first().mask(groups.nunique() > 1)
    merged[times] = latest
    return merged


def _check_successive(
    table: ClinicalTable, rows: pd.DataFrame, differs: pd.DataFrame, times: list[str]
) -> None:
    """Refuse rows of one id that differ, unless time passes and the dead stay dead."""
    at_odds = differs.any(axis=1) & ~differs[times].any(axis=1)
    for endpoint in find_endpoints(rows.columns)[:1]:
        if not endpoint.event_times and endpoint.times[0] in times and endpoint.name == "OS":
            try:
                died = read_events(rows[endpoint.events[0]], endpoint.name, None) == 1
            except InputError:
                break  # The coding is refused later, with its own cure.
            time = rows[endpoint.times[0]]
            at_odds |= time.where(died).groupby(level=0).min() < time.groupby(level=0).max()
    if at_odds.any():
        patient = at_odds.idxmax()
        column = differs.loc[patient].idxmax()
        raise InputError(
            f"{table.source} has several rows for {patient!r} that disagree: {column!r} is "
            f"{examples(rows.loc[patient, column].dropna().unique())}. Correct them, or keep one "
            "with `replicates='first'` or `replicates='last'`."
        )
