"""Which columns survival is read from: those that the user names, or that names and values show."""

from dataclasses import replace

import numpy as np
import pandas as pd

from omistrat.cohort.endpoints import (
    UNNAMED,
    Endpoint,
    days_per_unit,
    endpoint_in,
    endpoint_of,
    find_endpoints,
    may_name_event,
    may_name_time,
    names_relapse,
    names_relative,
    vital_columns,
)
from omistrat.cohort.events import read_vital_words
from omistrat.cohort.options import SurvivalColumns
from omistrat.errors import InputError, examples, keyword
from omistrat.names import find_name

_SAME_TIMES_CORRELATION = 0.999


def choose_endpoint(clinical: pd.DataFrame, given: SurvivalColumns) -> Endpoint | None:
    """The endpoint that is asked for, or else the likeliest; None if the table has none."""
    wanted = (given.endpoint or "").upper()
    if wanted == "NONE":
        return None
    found = find_endpoints(clinical.columns)
    if given.death_time or given.last_seen:
        return _named_contacts(clinical, found, given)
    filled = [endpoint for endpoint in found if _has_values(clinical, endpoint)]
    if not any(endpoint.name in ("OS", UNNAMED) for endpoint in filled):
        shown = _shown_by_values(clinical, {c for each in filled for c in each.columns})
        filled = [*shown, *filled] if shown and shown[0].name == "OS" else [*filled, *shown]
    if given.time or given.event:
        return _named_pair(clinical.columns, (*found, *filled), given)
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
    # A bare name such as OS stands above times as often as above events.
    if any(_are_times(clinical[column]) for column in endpoint.events):
        return False
    return all(
        any(clinical[column].notna().any() for column in group)
        for group in (endpoint.times + endpoint.event_times, endpoint.events or endpoint.times)
    )


def _are_times(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf" and values.nunique() > 5 and values.median() > 0


def _shown_by_values(clinical: pd.DataFrame, taken: set[str]) -> list[Endpoint]:
    """The one column that holds events and the one that holds times, where names only hint."""
    free = [
        name for name in sorted(clinical.columns) if name not in taken and not names_relative(name)
    ]
    times = [name for name in free if may_name_time(name) and _are_times(clinical[name])]
    if not times:
        return []
    # A time that names overall survival outranks one that only hints, such as a duration.
    times = [name for name in times if endpoint_of(name) == "OS"] or times
    # One that mentions another endpoint is the last resort, and takes only that endpoint's events.
    times = [name for name in times if endpoint_in(name) in ("OS", UNNAMED)] or times
    # The same times in several units are one candidate; different times are for the user to name.
    if not np.all(clinical[times].corr().to_numpy() > _SAME_TIMES_CORRELATION):
        return []
    time = min(times, key=lambda c: (not days_per_unit(c), (clinical[c] % 1 > 0).any()))
    mentioned = "OS" if endpoint_in(time) == UNNAMED else endpoint_in(time)
    free = [name for name in free if endpoint_in(name) in (mentioned, UNNAMED)]
    worded = [
        name
        for name in free
        if (dead := read_vital_words(clinical[name])) is not None and {0, 1} <= set(dead)
    ]
    events = worded[:1] or [c for c in free if may_name_event(c) and clinical[c].nunique() == 2]
    if len(events) != 1:
        return []
    is_named = worded or {endpoint_in(time), endpoint_in(events[0])} != {UNNAMED}
    return [Endpoint(mentioned if is_named else UNNAMED, (time,), (events[0],), by_values=True)]


def _named_pair(columns: pd.Index, found: tuple[Endpoint, ...], given: SurvivalColumns) -> Endpoint:
    time, event = (
        n and find_name("clinical column", n, columns) for n in (given.time, given.event)
    )
    if time == event:
        raise InputError(f"`time=` and `event=` both name {time!r}. They take a column each.")
    partners = [each for each in found if (time or event) in each.columns]
    wanted = [each for each in partners if each.name.upper() == (given.endpoint or "").upper()]
    partners = wanted or partners
    if time and event:
        name = endpoint_of(event) if endpoint_of(event).isupper() else endpoint_of(time)
        start = partners[0].start if partners else None
        # Days to death alone would lose every survivor, and the last follow-up every death.
        is_part = partners and (time == start or partners[0].event_times)
        if not is_part or (names_relapse(event) and time != start):
            return _renamed(Endpoint(name, (time,), (event,), start=start), found, given)
    if not partners and event and endpoint_of(event) == "OS":
        # Another column of vital status may stand in for the one that would be taken.
        overall = [each for each in found if each.name == "OS"]
        partners = [replace(each, events=(event,)) for each in overall]
    elif not partners and event:
        partners = [
            replace(each, events=(event,)) for each in found[:1] if not names_relapse(event)
        ]
    if not partners:
        known, needed = ("time", "event") if time else ("event", "time")
        raise InputError(
            f"{keyword(known, time or event)} needs its partner. Name it with {keyword(needed)}."
        )
    chosen = _renamed(replace(partners[0], by_values=False), found, given)
    return replace(chosen, events=(event,)) if time and event else chosen


def _named_contacts(
    clinical: pd.DataFrame, found: tuple[Endpoint, ...], given: SurvivalColumns
) -> Endpoint:
    """Overall survival from the columns of death and of last contact that the user names."""
    deaths, last_seen, start, events = (
        tuple(find_name("clinical column", name, clinical.columns) for name in names if name)
        for names in (given.death_time, given.last_seen, [given.time], [given.event])
    )
    usual = next((each for each in found if {*deaths, *last_seen} & {*each.columns}), None)
    if not last_seen and usual is None:
        raise InputError("`death_time=` needs the follow-up of the living. Name it: `last_seen=`.")
    events = events or (usual.events if usual else tuple(vital_columns(tuple(clinical.columns))))
    deaths = deaths or (usual.event_times if usual else ())
    if not deaths and not events:
        raise InputError("`last_seen=` needs to know who died. Pass `death_time=` or `event=`.")
    last_seen = last_seen or (usual.times if usual else ())
    first = start[0] if start else usual.start if usual else None
    return _renamed(Endpoint("OS", last_seen, events, deaths, first), found, given)


def _renamed(endpoint: Endpoint, found: tuple[Endpoint, ...], given: SurvivalColumns) -> Endpoint:
    """Named columns under the name that was given, unless that is the name of other columns."""
    name = given.endpoint or endpoint.name
    is_another = endpoint.name.isupper() and name.upper() != endpoint.name
    if is_another and any(each.name == name.upper() for each in found):
        raise InputError(
            f"{keyword('endpoint', name)} has columns of its own, but those that are named, "
            f"{examples(endpoint.columns, 4)}, are of {endpoint.name}. Give one or the other; in a "
            "`config=` file, remove the lines that name columns of survival."
        )
    return replace(endpoint, name=name)
