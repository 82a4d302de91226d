"""Several rows for one id in a clinical table, brought down to one."""

from contextlib import suppress

import numpy as np
import pandas as pd

from omistrat.cohort.dates import find_date_order, read_dates
from omistrat.cohort.deaths import DeathRecord, death_records
from omistrat.cohort.endpoints import days_per_unit, find_endpoints, follow_up_columns
from omistrat.errors import InputError, examples, keyword
from omistrat.linalg import Array
from omistrat.read import vocabulary
from omistrat.read.body import naming
from omistrat.read.intake import ClinicalTable, Intake
from omistrat.read.options import ReadOptions

_FEWEST_ROWS_OF_A_LIST = 10
_PRIMARY_DIAGNOSIS = ("diagnosesdiagnosisisprimarydisease", "diagnosisisprimarydisease")


def merge_repeats(table: ClinicalTable, intake: Intake) -> pd.DataFrame:
    """One row for each id. Rows may agree, complete each other, or be successive follow-ups.

    The latest value of each column is kept, and a death in any row is the last word.
    """
    frame = table.frame
    repeated = frame.index.duplicated(keep=False)
    if not repeated.any():
        return frame
    rows = frame[repeated]
    times = follow_up_times(frame, intake.options)[repeated]
    records = [
        DeathRecord(each.column, each.dead[repeated], each.is_code, each.is_implied)
        for each in death_records(frame)
    ]
    dead = np.any([np.zeros(len(rows), dtype=bool), *(each.dead == 1 for each in records)], axis=0)
    order = np.lexsort([*times.fillna(-np.inf).to_numpy().T, _latest(times), dead])
    merged = rows.iloc[order].groupby(level=0).last()
    _keep_death_undated(merged, rows, dead)
    if table.from_gdc:
        of_survival = [*times.columns, *(each.column for each in records)]
        merged = _merge_gdc(rows).assign(**{name: merged[name] for name in of_survival})
        numbers = [name for name in times.columns if rows[name].dtype.kind in "iuf"]
        merged[numbers] = rows[numbers].groupby(level=0).max()
        reason = "An id's treatments and follow-ups: the latest time, and values that agree."
    else:
        _settle(table, merged, rows, _at_odds(rows, times, dead, records), intake)
        reason = "An id's rows: they agree, or the latest follow-up and any death are kept."
    intake.ledger.record(table.source, "merged", "rows", reason, merged.index)
    kept = frame[~frame.index.duplicated()].index
    single = frame[~repeated]
    columns = {
        name: np.concatenate([single[name].to_numpy(), merged[name].where(merged[name].notna())])
        for name in frame.columns
    }
    return pd.DataFrame(columns, single.index.append(merged.index)).loc[kept]


def follow_up_times(frame: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """The columns that say when a patient was seen or died, as numbers that grow with time."""
    named = options.named_columns(list(frame.columns), times_only=True)
    names = sorted({*follow_up_columns(frame.columns), *named})
    starts = {each.start for each in find_endpoints(frame.columns) if each.start}
    order, times = options.date_order, {}
    # Dates that are faulty or in doubt are refused later, with their own cure.
    with suppress(InputError):
        order = find_date_order(frame[sorted({*names, *starts})], order)
    for name in names:
        values = frame[name]
        if values.dtype.kind in "iuf":
            times[name] = values.to_numpy(float, na_value=np.nan) * (days_per_unit(name) or 1)
            continue
        with suppress(InputError):
            times[name] = read_dates(values, order)
    return pd.DataFrame(times, frame.index)


def _latest(times: pd.DataFrame) -> Array:
    return times.max(axis=1).to_numpy(dtype=float, na_value=-np.inf)


def _keep_death_undated(merged: pd.DataFrame, rows: pd.DataFrame, dead: Array) -> None:
    """The time of a visit while alive is not the time of a death that has none."""
    for endpoint in find_endpoints(rows.columns)[:1]:
        if endpoint.name == "OS" and not endpoint.event_times:
            dated = rows.loc[dead, endpoint.time_column].notna().groupby(level=0).any()
            undated = merged.index.isin(dated.index[~dated])
            merged[endpoint.time_column] = merged[endpoint.time_column].mask(undated)


def _merge_gdc(rows: pd.DataFrame) -> pd.DataFrame:
    """The GDC has a row for each diagnosis and treatment; a prior cancer's stage is not wanted."""
    if flag := vocabulary.first_named(rows.columns, _PRIMARY_DIAGNOSIS):
        primary = rows[flag].astype(str).str.lower() == "true"
        rows = rows[(primary | ~primary.groupby(level=0).transform("any")).to_numpy()]
    groups = rows.groupby(level=0)
    return groups.first().mask(groups.nunique() > 1)


def _at_odds(
    rows: pd.DataFrame, times: pd.DataFrame, dead: Array, records: list[DeathRecord]
) -> pd.DataFrame:
    """Ids × columns: where rows differ though no time passes, or the dead come back to life."""
    differs = rows.groupby(level=0).nunique() > 1
    counters = [
        name for name in differs.columns if differs[name].any() and _counts_rows(rows[name])
    ]
    differs[[name for name in counters if name not in {r.column for r in records}]] = False
    # Where rows only complete each other, a column that differs for every id names their forms.
    if len(names := differs.columns[differs.any()]) == 1 and _names_forms(rows, names[0]):
        differs[names[0]] = False
    by_id = times.groupby(level=0)
    # A form of death has other columns filled than a form of follow-up.
    time_passes = (by_id.nunique() > 1).any(axis=1) | (
        times.notna()[times.notna().any(axis=1)].groupby(level=0).nunique() > 1
    ).any(axis=1).reindex(differs.index, fill_value=False)
    latest = pd.Series(_latest(times), rows.index).replace(-np.inf, np.nan)
    revived = latest.where(dead).groupby(level=0).max() < latest.where(~dead).groupby(level=0).max()
    # With a column of its own for the time of death, survival is checked against it later.
    revived &= not any(each.is_implied for each in records)
    at_odds = differs.copy()
    at_odds.loc[time_passes] = False
    for record in records:
        at_odds[record.column] |= revived
    return at_odds


def _counts_rows(values: pd.Series) -> bool:
    """Whether a column numbers each id's rows from 1, as a database numbers its repeated forms."""
    given = values.dropna()
    if values.dtype.kind not in "iuf" or len(given) < 6:
        return False
    return bool((given == given.groupby(level=0).rank(method="dense")).all())


def _names_forms(rows: pd.DataFrame, column: str) -> bool:
    """Whether each value of a column has other columns filled, as REDCap's events have."""
    filled = rows.notna().groupby(rows[column].to_numpy()).any()
    is_once_each = (
        not rows[column].reset_index(name="form", allow_duplicates=True).duplicated().any()
    )
    return is_once_each and len(filled) < len(rows) / 3 and len(filled.drop_duplicates()) > 1


def _settle(
    table: ClinicalTable,
    merged: pd.DataFrame,
    rows: pd.DataFrame,
    at_odds: pd.DataFrame,
    intake: Intake,
) -> None:
    ids, columns = at_odds.index[at_odds.any(axis=1)], list(at_odds.columns[at_odds.any()])
    if not len(ids):
        return
    if (rule := intake.options.replicates) in ("first", "last"):
        groups = rows.loc[ids].groupby(level=0)
        merged.loc[ids] = groups.first() if rule == "first" else groups.last()
        reason = f"Where an id's rows disagree, the {rule} value of each column."
        intake.ledger.record(table.source, "selected", "rows", reason, ids)
        return
    shown = "; ".join(
        f"{column!r} is {examples(rows.loc[ids[0], column].dropna().unique())}"
        for column in at_odds.columns[at_odds.loc[ids[0]]][:3]
    )
    others = f" So do those of {examples(ids[1:], 10)}." if len(ids) > 1 else ""
    is_list = len(ids) > len(at_odds) / 2 and len(rows) > _FEWEST_ROWS_OF_A_LIST * len(merged)
    hint = " If each row is one measurement, name its columns sample, feature and value." * is_list
    intake.faults.add(
        f"{table.source} has several rows for {ids[0]!r} that disagree: {shown}.{others} Correct "
        f"them, keep one value with {keyword('replicates', 'first')} or "
        f"{keyword('replicates', 'last')}, or drop the columns with {naming('ignore', columns)}."
        + hint
    )
