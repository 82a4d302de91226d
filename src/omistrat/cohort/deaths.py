"""All that a clinical table says of who died, so that no column of events is taken on trust."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.cohort.dates import are_placeholder_dates
from omistrat.cohort.endpoints import (
    UNNAMED,
    endpoint_of,
    find_endpoints,
    names_death,
    names_death_detail,
    names_relative,
)
from omistrat.cohort.events import as_word, read_events, read_vital_words
from omistrat.cohort.missing import MISSING_NUMBER
from omistrat.cohort.times import without_placeholders
from omistrat.errors import InputError
from omistrat.linalg import Array
from omistrat.names import spaced

_NO_DEATH = re.compile(r"0+|no|not .*|.*alive.*|living|censored")
_LIVING = {"alive", "living", "survived", "survivor"}
# Real tables have slips, so a code means death, or life, if this share of its patients agree.
_AGREEMENT = 0.9
_FEWEST_A_CODE = 2


@dataclass(frozen=True)
class DeathRecord:
    """What one column says: 1 for dead, 0 for alive and NaN for nothing.

    Attributes
    ----------
    is_code
        Whether it says so by numbers or by yes and no, which could be the wrong way round.
    is_implied
        Whether it only tells when or why a patient died, so that a gap says little.
    """

    column: str
    dead: Array
    is_code: bool = False
    is_implied: bool = False


def death_records(clinical: pd.DataFrame, without: Collection[str] = ()) -> list[DeathRecord]:
    """Each column that tells of some deaths, by its values or by its name; words first."""
    found = [
        record
        for name in sorted(set(clinical.columns) - set(without))
        if not names_relative(name) and (record := _record(clinical[name])) is not None
        if (record.dead == 1).any()
    ]
    return sorted(found, key=lambda record: (record.is_code, record.is_implied))


def relapse_records(clinical: pd.DataFrame) -> list[DeathRecord]:
    """The events of PFS and the like. They tell no deaths, but deaths go with them, not against."""
    found = []
    for endpoint in find_endpoints(clinical.columns):
        if endpoint.name not in ("OS", "DSS", UNNAMED) and not endpoint.start:
            with suppress(InputError):
                events = read_events(clinical[endpoint.events[0]], endpoint.name, None)
                found.append(DeathRecord(endpoint.events[0], events, is_code=True))
    return found


def _record(values: pd.Series) -> DeathRecord | None:
    name = str(values.name)
    endpoint = endpoint_of(name)
    if (dead := read_vital_words(values)) is not None:
        # Under another endpoint, a patient who died of something else may be called alive.
        is_other = endpoint.isupper() and endpoint != "OS"
        return DeathRecord(name, np.where(dead == 0, np.nan, dead) if is_other else dead)
    if names_death_detail(name):
        filled = _are_filled(values)
        return None if filled.all() else DeathRecord(name, filled * 1.0, is_implied=True)
    words = set(re.findall("[a-z]+|[0-9]", spaced(name)))
    of_living = bool(words & _LIVING) and words <= _LIVING | {"is", "still", "status", "patient"}
    of_some_deaths = {"of", "from"} & words and {"died", "dead"} & words
    if not (endpoint in ("OS", "DSS") or of_living or of_some_deaths) or values.nunique() != 2:
        return None
    try:
        if of_living:
            return DeathRecord(name, 1 - read_events(values.rename(""), "", None), is_code=True)
        dead = read_events(values, "OS", None)
        dead = dead if endpoint == "OS" else np.where(dead == 0, np.nan, dead)
        return DeathRecord(name, dead, is_code=True)
    except InputError:
        return None


def marks_of_death(values: pd.Series) -> Array:
    """Whom a flag may mark as dead: one of A and D, or one with a word for death in its name."""
    levels = {as_word(level): level for level in values.dropna().unique()[:3]}
    if set(levels) == {"a", "d"}:
        return values.isin([levels["d"]]).to_numpy()
    with suppress(InputError):
        if len(levels) == 2 and names_death(str(values.name)):
            return np.equal(read_events(values, "OS", None), 1)
    return np.zeros(len(values), dtype=bool)


def _are_filled(values: pd.Series) -> Array:
    if values.dtype.kind in "iuf":
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        return np.greater(without_placeholders(numbers, numbers), 0)
    codes, uniques = pd.factorize(values)
    words = map(as_word, uniques)
    filled = [word not in MISSING_NUMBER and not _NO_DEATH.fullmatch(word) for word in words]
    return np.where(are_placeholder_dates(values), False, np.array([*filled, False])[codes])


def codes_of_death(values: pd.Series, record: DeathRecord) -> list[str] | None:
    """The values of a column that go with the deaths in `record`, if each goes clearly one way."""
    known = values.notna().to_numpy() & ~np.isnan(record.dead)
    codes = values[known].map(as_word)
    groups = pd.Series(record.dead[known], codes.to_numpy()).groupby(level=0)
    shares, sizes = groups.mean(), groups.size()
    shares = shares[~shares.index.isin(MISSING_NUMBER)]
    # Many a death has no date or cause.
    dead = shares >= (0.5 if record.is_implied else _AGREEMENT)
    alive = shares <= 1 - _AGREEMENT
    unseen = set(map(as_word, values.dropna().unique())) - set(shares.index) - MISSING_NUMBER
    enough = min(sizes[dead.index[dead]].sum(), sizes[alive.index[alive]].sum()) >= _FEWEST_A_CODE
    return list(dead.index[dead]) if enough and (dead | alive).all() and not unseen else None


def is_reversed(event: Array, record: DeathRecord) -> bool:
    """Whether most of the living have the event, and hardly any of the dead."""
    dead, alive = (event[(record.dead == state) & ~np.isnan(event)] for state in (1, 0))
    if min(len(dead), len(alive)) < _FEWEST_A_CODE:
        return False
    return bool(dead.mean() < 0.25 and alive.mean() > 0.5)
