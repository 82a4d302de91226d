"""Follow-up times and events from a clinical table."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from omistrat.cohort.choice import choose_endpoint
from omistrat.cohort.dates import find_date_order
from omistrat.cohort.deaths import death_records
from omistrat.cohort.endpoint_reader import EndpointReader
from omistrat.cohort.endpoints import (
    DAYS_IN,
    UNNAMED,
    Endpoint,
    days_per_unit,
    endpoint_of,
    find_endpoints,
    outcome_names,
)
from omistrat.cohort.faults import Faults
from omistrat.cohort.ledger import Action, Ledger
from omistrat.cohort.options import SurvivalColumns
from omistrat.errors import InputError, examples, keyword
from omistrat.linalg import Array

# A few negative times are slips of data entry, which TCGA has. More mean a wrong column.
_MOST_NEGATIVE_TIMES = 0.05


@dataclass(frozen=True)
class Survival:
    """Follow-up of the patients who have a usable one.

    Attributes
    ----------
    table
        Indexed by patient, with a float column ``time`` and a boolean column ``event``.
    unit
        ``"days"``, or None where the file does not say.
    endpoint
        Such as ``"OS"``.
    columns
        The clinical columns that it was read from.
    options
        The options that would name all that was recognised.
    """

    table: pd.DataFrame
    unit: str | None
    endpoint: str
    columns: tuple[str, ...]
    ledger: Ledger = field(default_factory=Ledger)
    options: SurvivalColumns = field(default_factory=SurvivalColumns)


def find_survival(
    clinical: pd.DataFrame, given: SurvivalColumns, whole: pd.DataFrame | None = None
) -> Survival | None:
    """Survival from a clinical table, or None where it has none.

    If `clinical` is some rows of `whole`, survival is read and checked on `whole`, so that a fold
    in which everyone died reads as the cohort does.
    """
    judged = whole if whole is not None and whole.columns.equals(clinical.columns) else clinical
    endpoint = choose_endpoint(judged, given)
    if endpoint is None:
        return None
    faults = Faults()
    if endpoint.start:
        with faults.gathered():
            dates = judged[[endpoint.start, *endpoint.time_columns]]
            given = given.resolved(date_order=find_date_order(dates, given.date_order))
    reader = EndpointReader(judged, endpoint, given, _describe(endpoint, judged, given))
    reader.read(faults)
    _check_negative_times(reader)
    return _usable(reader, clinical.index)


def outcome_columns(clinical: pd.DataFrame, given: SurvivalColumns) -> list[str]:
    """Every column that tells of an outcome, by name or by value, whichever endpoint is in use."""
    known = {*outcome_names(tuple(clinical.columns)), *(r.column for r in death_records(clinical))}
    if (default := choose_endpoint(clinical, SurvivalColumns())) is not None:
        known |= {*default.time_columns, *default.events}
    named = {n.lower() for n in (given.time, given.event, *given.death_time, *given.last_seen) if n}
    return [column for column in clinical.columns if column in known or column.lower() in named]


def _check_negative_times(reader: EndpointReader) -> None:
    negative, known = reader.time < 0, (~np.isnan(reader.time)).sum()
    if negative.sum() > max(1, _MOST_NEGATIVE_TIMES * known):
        columns = [c for c, times in reader.written.items() if (times[negative] < 0).any()]
        raise InputError(
            f"Column {examples(columns)} holds negative times for {negative.sum():,} of "
            f"{known:,} patients: {examples(reader.clinical.index[negative], 10)}. Correct them, "
            "name another column with `time=`, or leave survival out with `endpoint='none'`."
        )


def _describe(endpoint: Endpoint, clinical: pd.DataFrame, given: SurvivalColumns) -> Ledger:
    """How the columns become times, and what their names leave open."""
    ledger = Ledger()
    column, unit = endpoint.time_column, given.time_unit
    factor = DAYS_IN[unit.removesuffix("s")] if unit else days_per_unit(column)
    if endpoint.start:
        starts = list(
            dict.fromkeys(each.start for each in find_endpoints(clinical.columns) if each.start)
        )
        others = [] if given.time else [start for start in starts if start != endpoint.start]
        reason = f"Follow-up is the days since {endpoint.start!r}."
        if endpoint.relapse_dates:
            death = " or at death" if endpoint.events or endpoint.event_times else ""
            reason += f" It ends at {examples(endpoint.relapse_dates)}{death}."
        if others:
            reason += f" To count from {examples(others)}, name it with `time=`."
        action: Action = "assumed" if others else "transformed"
        ledger.record("survival", action, "columns", reason, [endpoint.start])
    elif factor and factor != 1:
        reason = f"{column} × {factor:g} gives days."
        ledger.record("survival", "transformed", "columns", reason, [column])
    elif not factor and column.lower() == "time":
        reason = (
            f"Column {column!r} names no unit, so figures show none and `cutoff=` is in its own. "
            f"Give it as in {keyword('time_unit', 'months')}."
        )
        ledger.record("survival", "assumed", "columns", reason, [column])
    if endpoint.by_values:
        reason = (
            f"{column!r} and {endpoint.events[0]!r} are taken as the time and the event, by their "
            "values. If they are not, name others with `time=` and `event=`"
        )
        is_settled = given.event_value is not None
        reason += "." if is_settled else "; if a 1 there means censored, pass `event_value='0'`."
        ledger.record("survival", "assumed", "columns", reason, endpoint.columns)
    elif not endpoint.name.isupper() and not given.event:
        deaths = [
            c for c in clinical.columns if endpoint_of(c) == "OS" and c not in endpoint.columns
        ]
        reason = (
            f"{endpoint.events[0]!r} is taken as the event at the end of {column!r}. If that is "
            f"{examples(deaths)}, name both columns with `time=` and `event=`."
        )
        ledger.record("survival", "assumed", "columns", reason, deaths)
    return ledger


def _usable(reader: EndpointReader, patients: pd.Index) -> Survival:
    """The survival of those of `patients` who have one."""
    endpoint, given, ledger = reader.endpoint, reader.given, reader.ledger
    rows = slice(None) if patients is reader.clinical.index else _rows(reader, patients)
    time, event = reader.time[rows], reader.event[rows]
    undated = (event == 1) & np.isnan(time)
    faulty = [(times[rows] == time, c) for c, times in reader.written.items()]
    left_out = [(is_own & (time < 0), f"a negative time in {c!r}") for is_own, c in faulty]
    left_out += [(undated, f"an event without a time in {endpoint.time_column!r}")]
    # If it is mostly the living who have no time, those who remain die too often.
    unseen = (event == 0) & np.isnan(time)
    unseen &= unseen.sum() > (event == 0).sum() / 4 and unseen.sum() > undated.sum()
    left_out += [(unseen, f"being alive without a time in {examples(endpoint.times)}")]
    untold = np.isnan(event) & (time >= 0)
    untold &= untold.sum() > max(2, (time >= 0).sum() / 4)
    left_out += [(untold, f"a time without an event in {examples(endpoint.events)}")]
    for who, what in left_out:
        reason = (
            f"Left out of survival only, for {what}: {examples(patients[who])}. Correct it, or "
            "name another column with `time=`."
        )
        ledger.record("survival", "assumed", "samples", reason, patients[who])
    kept = (time >= 0) & ~np.isnan(event)
    unknown = patients[~kept & ~undated & ~unseen & ~untold & ~(time < 0)]
    ledger.record("survival", "dropped", "samples", "No follow-up; still clustered.", unknown)

    in_days = endpoint.start or given.time_unit or days_per_unit(endpoint.time_column)
    had_event = event == 1
    if given.cutoff is not None:
        late = kept & (time > given.cutoff)
        reason = f"Censored at {given.cutoff:g}{' days' if in_days else ''}."
        ledger.record("survival", "transformed", "samples", reason, patients[late])
        time, had_event = np.minimum(time, given.cutoff), had_event & ~late
    table = pd.DataFrame({"time": time[kept], "event": had_event[kept]}, patients[kept])
    unit = "days" if in_days else None
    return Survival(table, unit, endpoint.name, endpoint.columns, ledger, _as_options(reader))


def _rows(reader: EndpointReader, patients: pd.Index) -> Array:
    return reader.clinical.index.get_indexer(patients)


def _as_options(reader: EndpointReader) -> SurvivalColumns:
    endpoint, given = reader.endpoint, reader.given
    named = given.resolved(endpoint=endpoint.name if endpoint.name != UNNAMED else None)
    if endpoint.relapse_dates:
        return named
    if len(endpoint.events) == 1:
        (event,) = endpoint.events
        named = named.resolved(event=event, event_value=reader.event_values[event])
    units = {days_per_unit(column) for column in endpoint.time_columns}
    for unit, days in DAYS_IN.items():
        if units == {days} and not endpoint.start and not given.time_unit:
            named = named.resolved(time_unit=f"{unit}s")
    if endpoint.start or endpoint.event_times or len(endpoint.times) > 1:
        deaths, last_seen = list(endpoint.event_times), list(endpoint.times)
        return named.resolved(time=endpoint.start, death_time=deaths, last_seen=last_seen)
    return named.resolved(time=endpoint.time_column)
