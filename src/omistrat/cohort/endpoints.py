"""Which clinical columns hold an endpoint, judged by their names alone."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from omistrat.names import spaced, squash

# In order of preference, each with the ways in which it is spelled out.
_SPELLINGS = {
    "OS": "os|overallsurvival",
    "DSS": "dss|css|bcss|(?:disease|cancer)specificsurvival",
    "PFI": "pfi|progressionfreeinterval",
    "PFS": "pfs|progressionfree(?:survival)?",
    "DFI": "dfi|diseasefreeinterval",
    "DFS": "dfs|diseasefree(?:survival)?",
    "RFS": "rfs|(?:relapse|recurrence)free(?:survival)?",
    "EFS": "efs|eventfree(?:survival)?",
    "DMFS": "dmfs|drfs|mfs|(?:distant)?metastasisfree(?:survival)?",
}
UNNAMED = "survival"
DAYS_IN = {"day": 1.0, "week": 7.0, "month": 30.4375, "year": 365.25}
_ABBREVIATIONS = {
    short: word
    for word, shorts in (
        ("days", "d"),
        ("weeks", "w wk wks"),
        ("months", "m mo mos mon mth mths"),
        ("years", "y yr yrs"),
        ("time", "times"),
    )
    for short in shorts.split()
}
# Words that say nothing of what a column holds.
_FILLERS = {"donor", "patient", "subject", "participant", "observed", "characteristics", "ch1"}
# The coding, as in "status (1=dead, 0=alive)".
LEGEND = re.compile(r"[(\[]([^()\[\]]*=[^()\[\]]*)[)\]]")
_UNIT = "(?:in)?(?:days?|weeks?|months?|years?)"
_TIME = f"(?:(?:time|duration)(?:{_UNIT})?|{_UNIT})"
_SINCE = "(?:(?:from|since|after)(?:diagnosis|dx|surgery))?"
_CONTACT = "(?:followup|fu|contact|visit|seen|knownalive|seenalive|alive)"
_END = f"(?:last)?(?:{_CONTACT}|censoring)"
_EVENT = "(?:event|status|stat|ind|indicator)"
_CENSORED = "(?:is)?cens(?:or|ored|oring)?(?:status)?"

# The words for a patient's state, also in German, Dutch, French, Spanish, Portuguese, Italian,
# Chinese and Japanese. They serve as values, and as the names of flags.
DEAD = re.compile(
    r"(dead|died|deceased|expired|death)\b(?! free).*|dod|doc|dwd|dooc|non[ -]?survivor"
    "|(ver|ge)storben|tot|overleden|d[eé]c[eé]d[eé]e?|d[eé]c[eè]s|dcd|mort[eoa]?|muert[eoa]"
    "|fall?ecid[oa]|exitus|[oó]bito|decedut[oa]|死亡"
)
ALIVE = re.compile(
    r"(alive|living)\b(?!.*dead).*|ned|awd|surviv(ed|or)"
    "|lebt|lebend|(am|in) leben|levend|vivante?|viv[oa]|vivente|存活|生存"
)
_SURVIVAL = "surv|follow|berleb|overlev|suivi|s[ou](?:per|bre|prav)viv|seguim|生存|随访"

_VITAL = re.compile(
    f"(?:patients?)?vital(?:status)?|(?:is)?(?:dead|death|died|deceased){_EVENT}?"
    f"|(?:surv|survival|life|lastknown|lastknownvital){_EVENT}|{_EVENT}(?:death|dead)|fustat"
    f"|(?:vital)?statusat(?:last)?{_CONTACT}|mortality|alive(?:or)?dead|dead(?:or)?alive"
)
_ANY_TIME = re.compile(
    "(?!(day|week|month|year)$)"  # Alone, these are a date or a time point.
    f"(?:(?:surv|survival|tte|event)?{_TIME}|{_TIME}(?:of)?(?:surv|survival|event)|survival"
    f"|{_TIME}to(?:event|deathor{_END}|{_END}ordeath)(?:{_UNIT})?){_SINCE}"
)
_DEATH_TIME = re.compile(
    f"{_TIME}(?:to|until|till)(?:dateof)?death(?:{_UNIT})?|deathdaysto|death(?:days|months)"
)
_LAST_SEEN = re.compile(
    f"{_TIME}(?:to|of)?(?:dateof)?(?:last{_CONTACT}|followup|fu|contact|knownalive)(?:{_UNIT})?"
    f"|(?:last{_CONTACT}|followup|fu){_TIME}|followup|lastcontactdaysto"
)


def _dated(what: str) -> str:
    return f"(?:date|dt)(?:of|at)?(?:{what})|(?:{what})(?:date|dt)"


# In order of preference.
_START_DATES = (
    _dated("(?:initial|first|primary)?(?:pathologic)?(?:diagnosis|diag|dx)") + "|diagnosed(?:on)?",
    _dated("randomi[sz]ation|enroll?ment|inclusion|entry|baseline|index|start"),
    _dated("surgery|operation|resection|biopsy"),
)
_DEATH_DATE = _dated("death|died|deceased") + "|dod|diedon"
_LAST_DATE = (
    _dated(f"(?:deathor)?(?:last{_CONTACT}|followup|fu|censor(?:ing)?|end)(?:ordeath)?")
    + f"|last{_CONTACT}"
)
# The endpoints that end at this event or at death, whichever comes first.
_RELAPSES = {
    "PFS": "(?:first)?(?:disease)?progression",
    "RFS": "(?:first)?(?:relapse|recurrence)",
    "DMFS": "(?:first)?(?:distant)?metastasis|distant(?:relapse|recurrence)",
}
_OUTCOME = re.compile(
    "death|dead|died|deceased|vital|surviv|followup|lastcontact|lastknown|recur|relaps|progress"
    "|censor|newtumou?revent|outcome|response|cancerstatus|tumou?rstatus|timeto|daysto(?!birth)"
)
_OUTCOME_SUFFIX = re.compile(r"(?i)(?:^|[\W_])(?:time|event)$")


@dataclass(frozen=True)
class Endpoint:
    """The columns of one endpoint. Portals spread them over follow-up forms, hence the tuples.

    Attributes
    ----------
    times
        Follow-up times, of which the latest counts.
    events
        Who had the event; one column that says so is enough.
    event_times
        When, if that is kept apart from `times`.
    start
        The date from which follow-up counts, where the times are calendar dates.
    relapse_dates, relapsed
        An event that ends follow-up before the other columns do, and who is said to have had it.
    by_values
        Whether its columns were told by what they hold, since their names only hint.
    """

    name: str
    times: tuple[str, ...]
    events: tuple[str, ...]
    event_times: tuple[str, ...] = ()
    start: str | None = None
    relapse_dates: tuple[str, ...] = ()
    relapsed: tuple[str, ...] = ()
    by_values: bool = False

    @property
    def time_columns(self) -> tuple[str, ...]:
        """Every column that holds the end of some follow-up."""
        return self.event_times + self.times + self.relapse_dates

    @property
    def time_column(self) -> str:
        """The column whose name gives the unit, and that messages name."""
        return (self.event_times + self.times)[0]

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that it is read from."""
        start = (self.start,) if self.start else ()
        relapse = (*self.relapse_dates, *self.relapsed)
        return (*start, *self.event_times, *self.times, *self.events, *relapse)


def find_endpoints(columns: Iterable[str]) -> tuple[Endpoint, ...]:
    """Every endpoint that these columns may hold, the likeliest first."""
    return _find_endpoints(tuple(columns))


@lru_cache(maxsize=64)
def _find_endpoints(columns: tuple[str, ...]) -> tuple[Endpoint, ...]:
    found: list[Endpoint] = []
    for name in _SPELLINGS:
        times, events = time_columns(columns, name), event_columns(columns, name)
        found += [Endpoint(name, (t,), (e,)) for t in times for e in events[:1] if t != e]
        if name == "OS":
            found += _portal_survival(columns, events) + _loose_survival(columns, times, events)
            found += _dated_survival(columns, events)
    return (*found, *_dated_relapses(columns, found))


def time_columns(columns: tuple[str, ...], endpoint: str) -> list[str]:
    """The columns named as the time of `endpoint`."""
    spelled = f"(?:{_SPELLINGS[endpoint]})"
    times = _matching(columns, f"(?:{spelled}{_TIME}|{_TIME}{spelled}){_SINCE}")
    if not times and _matching(columns, f"{spelled}{_EVENT}|{_EVENT}{spelled}|{_VITAL.pattern}"):
        # A bare `_OS` beside `_OS_IND` is the time; beside `OS.time` it is the event.
        times = _matching(columns, spelled)
    # Ending with the time of death from any cause is what makes it disease-specific survival.
    return times or (time_columns(columns, "OS") if endpoint == "DSS" else [])


def event_columns(columns: tuple[str, ...], endpoint: str) -> list[str]:
    """The columns named as the event of `endpoint`."""
    spelled = f"(?:{_SPELLINGS[endpoint]})"
    bare = [c for c in _matching(columns, spelled) if c not in time_columns(columns, endpoint)]
    named = _matching(columns, f"{spelled}{_EVENT}|{_EVENT}{spelled}")
    return named + bare + _matching(columns, spelled + _CENSORED)


def _portal_survival(columns: tuple[str, ...], events: list[str]) -> list[Endpoint]:
    """Death and last follow-up in columns of their own, as the GDC and Firehose keep them."""
    deaths, last_seen, vital = (
        tuple(find(columns)) for find in (death_time_columns, last_seen_columns, vital_columns)
    )
    # A time without a unit cannot be set against one in days.
    with_unit = any(map(days_per_unit, deaths))
    deaths, last_seen = (
        tuple(c for c in group if bool(days_per_unit(c)) == with_unit)
        for group in (deaths, last_seen)
    )
    marks = vital or tuple(events[:1])
    return [Endpoint("OS", last_seen, marks, deaths)] if deaths and last_seen else []


def _dated_survival(columns: tuple[str, ...], events: list[str]) -> list[Endpoint]:
    """Calendar dates, once for each column that follow-up could start from."""
    deaths, last_seen = (tuple(_matching(columns, each)) for each in (_DEATH_DATE, _LAST_DATE))
    marks = events + _matching(columns, _VITAL.pattern) if last_seen else []
    if last_seen and not deaths:
        marks += _matching(columns, "event|status")
    if not last_seen or not (deaths or marks):
        return []
    name = "OS" if deaths or endpoint_of(marks[0]) == "OS" else UNNAMED
    starts = [column for pattern in _START_DATES for column in _matching(columns, pattern)]
    return [Endpoint(name, last_seen, tuple(marks[:1]), deaths, start) for start in starts]


def _dated_relapses(columns: tuple[str, ...], found: list[Endpoint]) -> list[Endpoint]:
    """Survival free of relapse, progression or metastasis, from the date of that event."""
    last_seen = tuple(_matching(columns, _LAST_DATE))
    starts = [column for pattern in _START_DATES for column in _matching(columns, pattern)]
    survival = [each for each in found if each.start and each.name == "OS"]
    survival = survival or [Endpoint("OS", last_seen, (), (), s) for s in starts if last_seen]
    return [
        replace(
            each,
            name=name,
            relapse_dates=tuple(dates),
            relapsed=tuple(_matching(columns, f"(?:{relapse}){_EVENT}?")[:1]),
        )
        for name, relapse in _RELAPSES.items()
        if (dates := _matching(columns, _dated(relapse)))
        for each in survival
    ]


def _loose_survival(
    columns: tuple[str, ...], times: list[str], events: list[str]
) -> list[Endpoint]:
    """Pairs in which a column, such as `time` or `status`, names no endpoint."""
    vital, event = _matching(columns, _VITAL.pattern), _matching(columns, "event")
    others = _matching(columns, "(?:patient)?status") + _matching(
        columns, f"{_CENSORED}|(?:is)?alive"
    )
    pairs = [(t, e) for t in times if not events for e in (vital + event + others)[:1]]
    any_time = _matching(columns, _ANY_TIME.pattern) + _matching(columns, _LAST_SEEN.pattern)
    pairs += [(t, e) for t in any_time for e in (events + event + vital + others)[:1]]
    return [
        Endpoint("OS" if t in times or e in events + vital else UNNAMED, (t,), (e,))
        for t, e in pairs
    ]


def death_time_columns(columns: tuple[str, ...]) -> list[str]:
    """The columns named as the time until death."""
    return _matching_field(columns, _DEATH_TIME)


def last_seen_columns(columns: tuple[str, ...]) -> list[str]:
    """The columns named as the time until some contact."""
    return _matching_field(columns, _LAST_SEEN)


def vital_columns(columns: tuple[str, ...]) -> list[str]:
    """The columns named as a vital status."""
    return _matching_field(columns, _VITAL)


def contact_date_columns(columns: tuple[str, ...]) -> list[str]:
    """The columns named as the date of a contact, or of death."""
    return _matching(columns, f"{_LAST_DATE}|{_DEATH_DATE}")


def follow_up_columns(columns: Iterable[str]) -> list[str]:
    """The columns of follow-up times and dates, even those whose events are in another table."""
    names = tuple(columns)
    paired = {column for endpoint in find_endpoints(names) for column in endpoint.times}
    named = {*last_seen_columns(names), *death_time_columns(names), *contact_date_columns(names)}
    return [column for column in names if column in paired or column in named]


@lru_cache(maxsize=4096)
def endpoint_of(column: str) -> str:
    """The endpoint that a column is named after."""
    name = _key(column)
    for endpoint, spelled in _SPELLINGS.items():
        role = f"(?:{_TIME}|{_EVENT}|{_CENSORED})?"
        if re.fullmatch(f"{role}(?:{spelled}){role}", name):
            return endpoint
    return "OS" if _VITAL.fullmatch(name) or _VITAL.fullmatch(_field(column)) else UNNAMED


def endpoint_in(column: str) -> str:
    """The endpoint that a column is named after, or that is one word of a longer name."""
    if (named := endpoint_of(column)) != UNNAMED:
        return named
    words = _words(column) if re.search(r"[\W_]", column) else []
    return next((name for name in _SPELLINGS if name.lower() in words), UNNAMED)


def days_per_unit(column: str) -> float | None:
    """The length in days of the unit that a time column is named after."""
    # TCGA-CDR and Xena count in days without saying so.
    in_days = re.fullmatch(r"(OS|DSS|PFI|DFI|RFS)\.time|_OS|_RFS|_TIME_TO_EVENT", column)
    named = (days for unit, days in DAYS_IN.items() if unit in _key(column))
    return 1.0 if in_days else next(named, None)


def names_censoring(column: str) -> bool:
    """Whether a 1 in this column may mean censored, or alive, rather than the event."""
    doubtful = (
        "cens(or|$)|cnsr|alive|living|surviv(ed|or|ing)|^(overall)?survival$"
        "|^(no[nt]?|without)(event|dea(d|th))|^(event|death)free$"
    )
    name = squash(LEGEND.sub("", column)) or column
    return bool(re.search(doubtful, name) or (len(name) > 3 and ALIVE.fullmatch(name)))


def names_death(column: str) -> bool:
    """Whether a name has a word for death, and nothing that would make it another's or its lack."""
    words = [word for word in _words(column) if len(word) > 3 or not word.isascii()]
    has_word = any(DEAD.fullmatch(word) or word == "mortality" for word in words)
    return has_word and not (names_censoring(column) or names_relative(column))


def names_death_detail(column: str) -> bool:
    """Whether a column is named for when or why a patient died, and so is empty for the living."""
    name = _field(column) or _key(column)
    is_detail = re.search("cause|date|time|day|week|month|year|age", name) and not re.search(
        "or(?!g|t)|last|follow|cens|event|status|free|within|[0-9]|specific", name
    )
    is_named = re.fullmatch(f"{_DEATH_DATE}|cod|(?:sterbe|todes)(?:datum|tag|ursache)", name)
    return bool(is_named or ("death" in name and is_detail))


def names_relative(column: str) -> bool:
    """Whether a column is about someone other than the patient."""
    return bool(re.search("mother|father|parent|sibling|relative|family|spouse", squash(column)))


def may_name_time(column: str) -> bool:
    """Whether a name hints at the length of overall survival."""
    words = set(_words(column))
    hinted = "os" in words or re.search(f"{_SURVIVAL}|^(?:{_LAST_SEEN.pattern})$", _key(column))
    hinted = hinted or "fu" in words or _ANY_TIME.fullmatch(_key(column))
    others = {"age", "date", "free", "score", "risk", "predicted", "probability", "specific"}
    return bool(hinted) and not words & others and not names_relapse(column)


def may_name_event(column: str) -> bool:
    """Whether a name hints at who died."""
    words = set(_words(column))
    hinted = words & {"os", "event", "death", "dead", "died", "deceased", "vital", "survival"}
    is_named = hinted or words == {"status"} or names_censoring(column) or names_death(column)
    return bool(is_named) and not names_relapse(column)


def names_relapse(column: str) -> bool:
    """Whether a column is named after an event other than death."""
    is_other = endpoint_of(column) not in ("OS", "DSS", UNNAMED)
    return is_other or bool(re.search("recur|relaps|progress|metasta", squash(column)))


def survival_names(columns: Iterable[str]) -> list[str]:
    """The columns named as a time, an event or a date of survival, even without a partner."""
    parts = "|".join((_ANY_TIME.pattern, _LAST_SEEN.pattern, _DEATH_TIME.pattern, _DEATH_DATE))
    names = tuple(columns)
    timed = _matching(names, f"{parts}|{_LAST_DATE}")
    return [column for column in names if column in timed or endpoint_of(column) != UNNAMED]


@lru_cache(maxsize=64)
def outcome_names(columns: tuple[str, ...]) -> frozenset[str]:
    """The columns whose names tell of what happened after diagnosis."""
    paired = {column for endpoint in find_endpoints(columns) for column in endpoint.columns}
    return frozenset(
        column
        for column in columns
        if column in paired
        or endpoint_in(column) != UNNAMED
        or _OUTCOME.search(squash(column))
        or _OUTCOME_SUFFIX.search(column)
    )


@lru_cache(maxsize=4096)
def _field(column: str) -> str:
    """A portal's field without its table: ``demographic.vital_status``, or the other way round."""
    return _key(re.sub(r"\.(?:demographic|diagnoses)$", "", column).rpartition(".")[2])


def _matching_field(columns: tuple[str, ...], pattern: re.Pattern[str]) -> list[str]:
    matches = pattern.fullmatch
    return [
        column
        for column, name in zip(columns, _keys(columns), strict=True)
        if matches(name) or ("." in column and matches(_field(column)))
    ]


def _matching(columns: tuple[str, ...], pattern: str) -> list[str]:
    names = _keys(columns)
    matches = re.compile(pattern).fullmatch
    return [column for column, name in zip(columns, names, strict=True) if matches(name)]


@lru_cache(maxsize=64)
def _keys(columns: tuple[str, ...]) -> list[str]:
    return [_key(column) for column in columns]


def _key(column: str) -> str:
    return "".join(_words(column))


def _words(column: str) -> list[str]:
    """A name's words, without its legend or its table, and with ``OS (m)`` spelled out."""
    name = spaced(LEGEND.sub("", column))
    words = re.findall(r"[^\W_]+", re.sub(r"\B(mos?|yrs?)$", r" \1", name))
    if len(words) < 2:
        return words
    words = [word for word in words if word not in _FILLERS] or words
    words[0] = {"t": "time", "e": "event", "interval": "time"}.get(words[0], words[0])
    return [_ABBREVIATIONS.get(word, word) for word in words]
