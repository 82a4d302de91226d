"""Who had the event, from the many ways in which that is written."""

import re

import numpy as np
import pandas as pd

from omistrat.cohort.endpoints import ALIVE, DEAD, LEGEND, UNNAMED, endpoint_of, names_censoring
from omistrat.cohort.missing import MISSING_NUMBER
from omistrat.errors import InputError, examples
from omistrat.linalg import Array

_FLAGS = dict.fromkeys(("1", "true", "t", "yes", "y", "ja", "oui", "si", "sí", "sim"), 1.0)
_FLAGS |= dict.fromkeys(("0", "false", "f", "no", "n", "nein", "nee", "non", "não"), 0.0)
_HAD_EVENT = re.compile(
    "dead|death|died|deceased|expired|dod|(dead|died) (of|from|with) (disease|cancer|tumou?r)|event"
    "|recurred(/progressed)?|recurrence|progress(ed|ion)|relapsed?"
)
_HAD_NONE = re.compile(
    "(alive|living).*|censor(ed)?|(no|not) (event|recurred|recurrence|progression|relapse)"
    "|(disease|event|progression|relapse|recurrence)[ -]?free|ned|awd|lost to follow[ -]?up"
)
_CODE_BEFORE_WORD = re.compile(r"^\d\W+([a-z][a-z -]*)\)?$")
_MOST_STATES = 12
_OTHER_DEATH = re.compile("doc|(dead|died) (of|from) other causes?")


def read_events(values: pd.Series, endpoint: str, event_value: str | None) -> Array:
    """1 for the event, 0 for censoring and NaN where unknown. A doubtful coding is refused."""
    codes, uniques = pd.factorize(values)
    words = [as_word(value) for value in uniques]
    if event_value is not None:
        marks = _marks(event_value)
        meanings = [np.nan if word in MISSING_NUMBER else float(word in marks) for word in words]
    else:
        legend = _legend(str(values.name))
        meanings = [_meaning(legend.get(word, word), endpoint, values) for word in words]
    return np.array([*meanings, np.nan])[codes]


def read_vital_words(values: pd.Series) -> Array | None:
    """1 for dead, 0 for alive and NaN for any other word; None unless a column says so in words."""
    if values.dtype.kind in "biufmM":
        return None
    codes, uniques = pd.factorize(values)
    if len(uniques) > _MOST_STATES:
        return None
    words = [re.sub(r"^\d\W+", "", as_word(value)).replace("_", " ") for value in uniques]
    states = [1.0 if DEAD.fullmatch(w) else 0.0 if ALIVE.fullmatch(w) else np.nan for w in words]
    return None if np.isnan(states).all() else np.array([*states, np.nan])[codes]


def check_coding(values: pd.Series, event_value: str | None) -> None:
    """Refuse what only a whole column can show: all 1s, or an `event_value` that never occurs."""
    words = _words(values)
    if event_value is not None and words and not _marks(event_value) & words:
        raise InputError(
            f"Column {values.name!r} never holds {event_value!r}. Give `event_value=` one of "
            f"{examples(sorted(words), 10)}."
        )
    if event_value is None and words == {"1"} and "1" not in _legend(str(values.name)):
        raise InputError(
            f"Column {values.name!r} holds only 1, which is the event in a 0/1 coding and "
            "censoring in a 1/2 coding. If every patient had the event, pass `event_value='1'`."
        )


def _legend(column: str) -> dict[str, str]:
    """What each code stands for, in a name such as ``status (1=dead, 0=alive)``."""
    written = "".join(LEGEND.findall(column)).lower()
    pairs = [[side.strip() for side in part.split("=", 1)] for part in re.split("[,;/]", written)]
    legend = dict(pair[::-1] if pair[1].isdecimal() else pair for pair in pairs if len(pair) == 2)
    # Where one of two flags is explained, the other means the opposite.
    for code, other in (("0", "1"), ("1", "0")):
        for meaning, opposite in ((_HAD_EVENT, "censored"), (_HAD_NONE, "event")):
            if list(legend) == [code] and meaning.fullmatch(legend[code]):
                legend[other] = opposite
    return legend


def _meaning(word: str, endpoint: str, values: pd.Series) -> float:
    if word in MISSING_NUMBER:
        return np.nan
    # cBioPortal's prefix decides, since "0:ALIVE OR DEAD TUMOR FREE" exists.
    if word[:2] in ("0:", "1:"):
        return float(word[0])
    word = _CODE_BEFORE_WORD.sub(r"\1", word)
    if _HAD_EVENT.fullmatch(word) or _HAD_NONE.fullmatch(word):
        return float(bool(_HAD_EVENT.fullmatch(word)))
    if _OTHER_DEATH.fullmatch(word) and endpoint in ("OS", "DSS"):
        return float(endpoint == "OS")
    # Without an endpoint's name, one word for death is the event; several may tell causes apart.
    is_overall = endpoint == "OS" or (
        endpoint == UNNAMED and sum(bool(DEAD.fullmatch(each)) for each in _words(values)) == 1
    )
    if is_overall and (DEAD.fullmatch(word) or ALIVE.fullmatch(word)):
        return float(bool(DEAD.fullmatch(word)))
    name = str(values.name)
    if endpoint_of(name) == "OS" and _words(values) == {"a", "d"}:
        return float(word == "d")
    is_explained = not (legend := _legend(name)) or word in legend.values()
    if word in _FLAGS and is_explained and not names_censoring(name):
        return _FLAGS[word]
    words = _words(values)
    if word in _FLAGS:
        doubt = "under that name, either can mark the event"
    elif words <= {"1", "2"}:
        doubt = "R takes 2 for the event, and some registries take 1"
    else:
        doubt = f"{word!r} could be the event or not"
    raise InputError(
        f"Column {values.name!r} holds {examples(sorted(words), 6)}: {doubt}. Say which value "
        "marks the event with `event_value=`, name another column with `event=`, or leave survival "
        "out with `endpoint='none'`."
    )


def as_word(value: object) -> str:
    """A value of a column of events in lower case, with 1.0 as ``1``."""
    return str(value).strip().lower().removesuffix(".0")


def _words(values: pd.Series) -> set[str]:
    return {as_word(value) for value in values.dropna().unique()} - MISSING_NUMBER


def _marks(event_value: str) -> set[str]:
    return {as_word(event_value), *map(as_word, str(event_value).split(","))}
