"""Follow-up times and events from a clinical table."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from omistrat.cohort.dates import find_date_order, read_dates
from omistrat.cohort.endpoints import (
    Endpoint,
    days_per_unit,
    endpoint_of,
    find_endpoints,
    names_relapse,
    outcome_names,
)
from omistrat.cohort.events import check_coding, read_events
from omistrat.cohort.ledger import Action, Ledger
from omistrat.cohort.missing import MISSING_NUMBER
from omistrat.cohort.options import SurvivalColumns
from omistrat.errors import InputError, examples
from omistrat.names import find_name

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
    """

    table: pd.DataFrame
    unit: str | None
    endpoint: str
    columns: tuple[str, ...]
    ledger: Ledger = field(default_factory=Ledger)


def find_survival(
    clinical: pd.DataFrame, given: SurvivalColumns, whole: pd.DataFrame | None = None
) -> Survival | None:
    """Survival from a clinical table, or None where it has none.

    If `clinical` is some rows of `whole`, the endpoint and its coding are judged on `whole`, so
    that a fold in which everyone died reads as the cohort does.
    """
    judged = whole if whole is not None and whole.columns.equals(clinical.columns) else clinical
    endpoint = _choose_endpoint(judged, given)
    if endpoint is None:
        return None
    if endpoint.start:
        marks = endpoint.events + endpoint.relapsed
        dates = judged[[c for c in endpoint.columns if c not in marks]]
        given = given.resolved(date_order=find_date_order(dates, given.date_order))
    time, event = _follow_up(judged, endpoint, given)
    for column in endpoint.events if len(endpoint.events) == 1 else ():
        check_coding(judged[column], given.event_value)
    _check_negative_times(pd.Series(time, judged.index), endpoint)
    if judged is not clinical:
        time, event = _follow_up(clinical, endpoint, given)
    ledger = _describe_reading(endpoint, judged, given)
    return _usable(clinical.index, time, event, endpoint, given.cutoff, ledger)


def outcome_columns(clinical: pd.DataFrame, given: SurvivalColumns) -> list[str]:
    """Every column that tells of an outcome, whichever endpoint is in use."""
    known = outcome_names(tuple(clinical.columns))
    named = {name.lower() for name in (given.time, given.event) if name}
    return [column for column in clinical if column in known or column.lower() in named]


def _choose_endpoint(clinical: pd.DataFrame, given: SurvivalColumns) -> Endpoint | None:
    wanted = (given.endpoint or "").upper()
    if wanted == "NONE":
        return None
    found = find_endpoints(clinical.columns)
    if given.time or given.event:
        return _named_endpoint(clinical.columns, found, given)
    filled = [endpoint for endpoint in found if _has_values(clinical, endpoint)]
    matching = [endpoint for endpoint in filled if wanted in ("", endpoint.name.upper())]
    if matching:
        return matching[0]
    if wanted or given.event_value is not None or given.cutoff is not None:
        names = dict.fromkeys(endpoint.name for endpoint in filled)
        others = (
            f"It has {examples(names, 10)}; choose one with `endpoint=`, or name"
            if names
            else "Name"
        )
        raise InputError(
            f"The clinical table shows no {given.endpoint or 'survival'} times and events. "
            f"{others} the columns with `time=` and `event=`."
        )
    return None


def _has_values(clinical: pd.DataFrame, endpoint: Endpoint) -> bool:
    if endpoint.start and clinical[endpoint.start].isna().all():
        return False
    if endpoint.relapse_dates and clinical[list(endpoint.relapse_dates)].isna().all(axis=None):
        return False
    return all(
        any(clinical[column].notna().any() for column in group)
        for group in (endpoint.times + endpoint.event_times, endpoint.events or endpoint.times)
    )


def _named_endpoint(
    columns: pd.Index, found: tuple[Endpoint, ...], given: SurvivalColumns
) -> Endpoint:
    time, event = (
        n and find_name("clinical column", n, columns) for n in (given.time, given.event)
    )
    if time == event:
        raise InputError(f"`time=` and `event=` both name {time!r}. They take a column each.")
    partners = [each for each in found if (time or event) in each.columns]
    if time and event:
        name = endpoint_of(event) if endpoint_of(event).isupper() else endpoint_of(time)
        start = partners[0].start if partners else None
        # Days to death alone would lose every survivor, and the last follow-up every death.
        is_part = partners and (time == start or partners[0].event_times)
        if not is_part or (names_relapse(event) and time != start):
            return Endpoint(given.endpoint or name, (time,), (event,), start=start)
    if not partners:
        known, needed = ("`time=`", "`event=`") if time else ("`event=`", "`time=`")
        raise InputError(f"{known} {time or event} needs its partner. Name it with {needed}.")
    chosen = replace(partners[0], name=given.endpoint or partners[0].name)
    return replace(chosen, events=(event,)) if time and event else chosen


def _follow_up(
    clinical: pd.DataFrame, endpoint: Endpoint, given: SurvivalColumns
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's time, and 1, 0 or NaN for its event."""
    time, event = _last_follow_up(clinical, endpoint, given)
    if not (endpoint.relapse_dates and endpoint.start):
        return time, event
    start, *dates = (
        read_dates(clinical[c], given.date_order) for c in (endpoint.start, *endpoint.relapse_dates)
    )
    relapse = np.fmin.reduce(dates) - start
    relapsed = ~np.isnan(np.fmin.reduce(dates))
    for column in endpoint.relapsed:
        relapsed |= read_events(clinical[column], endpoint.name, None) == 1
    return np.where(relapsed, relapse, time), np.where(relapsed, 1.0, event)


def _last_follow_up(
    clinical: pd.DataFrame, endpoint: Endpoint, given: SurvivalColumns
) -> tuple[np.ndarray, np.ndarray]:

    def latest_of(columns: tuple[str, ...]) -> np.ndarray:
        if endpoint.start is None:
            return np.fmax.reduce([_times(clinical[column]) for column in columns])
        start, *ends = (
            read_dates(clinical[c], given.date_order) for c in (endpoint.start, *columns)
        )
        return np.fmax.reduce(ends) - start

    latest = latest_of(endpoint.times)
    name = "OS" if endpoint.relapse_dates else endpoint.name
    events = [read_events(clinical[c], name, given.event_value) for c in endpoint.events]
    if not endpoint.event_times:
        return latest, np.fmax.reduce(events) if events else np.zeros(len(latest))
    died = latest_of(endpoint.event_times)
    if not events and (zeros := clinical.index[(died == 0) & (latest > 0)]).size:
        raise InputError(
            f"Column {endpoint.event_times[0]!r} is 0 for {examples(zeros)}, who were seen later. "
            "Leave it empty for the living, or name a column of vital status with `event=`."
        )
    event = np.fmax.reduce(events) if events else 1.0 - np.isnan(died)
    last_seen: np.ndarray = np.fmax(latest, died)
    return np.where(event == 1, died, last_seen), event


def _times(values: pd.Series) -> np.ndarray:
    if values.dtype.kind == "m":
        values = values.dt.total_seconds() / 86_400
    if values.dtype.kind in "iuf":
        times = values.to_numpy(dtype=float, na_value=np.nan)
        wrong = np.isinf(times)
    else:
        text = values.astype(str).str.strip().where(values.notna(), "")
        times = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        wrong = ~np.isfinite(times) & ~text.str.lower().isin(MISSING_NUMBER).to_numpy()
    if wrong.any():
        value = str(values[wrong].iloc[0])
        cure = "Say what the comma means with `decimal=`" if "," in value else "Correct it"
        raise InputError(
            f"Column {values.name!r} should hold lengths of follow-up, but "
            f"{values.index[wrong][0]!r} has {value!r}. {cure}, or name another column with `time=`."
        )
    return times * (days_per_unit(str(values.name)) or 1)


def _check_negative_times(time: pd.Series, endpoint: Endpoint) -> None:
    negative = time[time < 0]
    if len(negative) > max(1, _MOST_NEGATIVE_TIMES * time.count()):
        raise InputError(
            f"Column {examples(endpoint.event_times + endpoint.times)} holds negative times for "
            f"{len(negative):,} of {time.count():,} patients: {examples(negative.index)}. Correct "
            "them, name another with `time=`, or leave survival out with `endpoint='none'`."
        )


def _unit(endpoint: Endpoint) -> str | None:
    in_days = endpoint.start or days_per_unit(endpoint.time_column)
    return "days" if in_days else None


def _describe_reading(endpoint: Endpoint, clinical: pd.DataFrame, given: SurvivalColumns) -> Ledger:
    """How the columns became times, and what their names left open."""
    ledger = Ledger()
    column = endpoint.time_column
    if endpoint.start:
        starts = list(dict.fromkeys(each.start for each in find_endpoints(clinical) if each.start))
        others = [] if given.time else [start for start in starts if start != endpoint.start]
        reason = f"Follow-up is the days since {endpoint.start!r}."
        if endpoint.relapse_dates:
            death = " or at death" if endpoint.events or endpoint.event_times else ""
            reason += f" It ends at {examples(endpoint.relapse_dates)}{death}."
        if others:
            reason += f" To count from {examples(others)}, name it with `time=`."
        action: Action = "assumed" if others else "transformed"
        ledger.record("survival", action, "columns", reason, [endpoint.start])
    elif (factor := days_per_unit(column) or 1) != 1:
        reason = f"{column} × {factor:g} gives days."
        ledger.record("survival", "transformed", "columns", reason, [column])
    elif column.lower() == "time":
        reason = (
            f"Column {column!r} names no unit, so figures show none and `cutoff=` is in its own. "
            "To give one, rename it time_days or time_months."
        )
        ledger.record("survival", "assumed", "columns", reason, [column])
    if not endpoint.name.isupper() and not given.event:
        deaths = [c for c in clinical if endpoint_of(c) == "OS" and c not in endpoint.columns]
        reason = (
            f"{endpoint.events[0]!r} is taken as the event at the end of {column!r}. If that is "
            f"{examples(deaths)}, name both columns with `time=` and `event=`."
        )
        ledger.record("survival", "assumed", "columns", reason, deaths)
    return ledger


def _usable(
    patients: pd.Index,
    time: np.ndarray,
    event: np.ndarray,
    endpoint: Endpoint,
    cutoff: float | None,
    ledger: Ledger,
) -> Survival:
    column, unit = endpoint.time_column, _unit(endpoint)
    undated = (event == 1) & np.isnan(time)
    for left_out, what in ((time < 0, "a negative time"), (undated, "an event without a time")):
        reason = (
            f"Left out of survival only, for {what} in {column!r}: "
            f"{examples(patients[left_out])}. Correct it, or name another column with `time=`."
        )
        ledger.record("survival", "assumed", "samples", reason, patients[left_out])
    kept = (time >= 0) & ~np.isnan(event)
    unknown = patients[~kept & ~undated & ~(time < 0)]
    ledger.record("survival", "dropped", "samples", "No follow-up; still clustered.", unknown)

    had_event = event == 1
    if cutoff is not None:
        late = kept & (time > cutoff)
        reason = f"Censored at {cutoff:g}{' days' if unit else ''}."
        ledger.record("survival", "transformed", "samples", reason, patients[late])
        time, had_event = np.minimum(time, cutoff), had_event & ~late
    table = pd.DataFrame({"time": time[kept], "event": had_event[kept]}, patients[kept])
    return Survival(table, unit, endpoint.name, endpoint.columns, ledger)
