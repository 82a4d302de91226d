"""Each patient's time and event, from an endpoint's columns and the others that bear on them."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from omistrat.cohort.dates import are_placeholder_dates, find_date_order, read_dates
from omistrat.cohort.deaths import (
    DeathRecord,
    codes_of_death,
    death_records,
    is_reversed,
    marks_of_death,
    relapse_records,
)
from omistrat.cohort.endpoints import (
    DAYS_IN,
    UNNAMED,
    Endpoint,
    days_per_unit,
    death_time_columns,
    find_endpoints,
    follow_up_columns,
    last_seen_columns,
    names_relapse,
)
from omistrat.cohort.events import as_word, check_coding, read_events, read_vital_words
from omistrat.cohort.faults import Faults
from omistrat.cohort.ledger import Ledger
from omistrat.cohort.options import SurvivalColumns
from omistrat.cohort.times import are_lower_bounds, read_times, without_placeholders
from omistrat.errors import InputError, examples, keyword
from omistrat.linalg import Array

_OF_DEATH = ("OS", "survival")
_LONGEST_LIFE_DAYS = 125 * DAYS_IN["year"]
# Two columns give one time if they are this close, since months and years are rounded.
_SAME_TIME = 0.1
_SAME_DAYS = 31
# A few deaths that the event lacks are a later update. More mean that it is the wrong column.
_MOST_UNCOUNTED_DEATHS = 0.25
_FEWEST_TO_REFUSE = 3
_FEWEST_SHARING = 5
_FEW_BLANKS = 0.1
_GOES_WITH = 0.5

# For each column, its times and whether they are in days.
OtherTimes = dict[str, tuple[Array, bool]]


def _are_marked(table: pd.DataFrame) -> pd.DataFrame:
    return table.notna() & ~table.isin([0, "no", "No", "NO"])


@dataclass
class EndpointReader:
    """An endpoint of one clinical table, read and checked.

    Attributes
    ----------
    time, event
        For each row; the event is 1, 0 or NaN.
    written
        Each column of times, in the unit of `time`.
    event_values
        For each column of events, the values that mark the event where the column does not say.
    """

    clinical: pd.DataFrame
    endpoint: Endpoint
    given: SurvivalColumns
    ledger: Ledger
    time: Array = field(init=False)
    event: Array = field(init=False)
    written: dict[str, Array] = field(default_factory=dict)
    event_values: dict[str, str | None] = field(default_factory=dict)

    def read(self, faults: Faults) -> None:
        """Fill in `time` and `event`, or refuse with every fault, those in `faults` first."""
        endpoint = self.endpoint
        records = death_records(self.clinical, without=endpoint.events + endpoint.relapsed)
        for column in endpoint.time_columns:
            with faults.gathered():
                self.written[column] = self._times(column)
        events = []
        for column in endpoint.events:
            with faults.gathered():
                events.append(self._events(column, records))
        faults.refuse()
        latest = self._latest(endpoint.times)
        event = np.fmax.reduce(events) if events else None
        if endpoint.event_times:
            self.time, self.event = self._until_death(latest, event)
        else:
            self.time, self.event = latest, np.zeros(len(latest)) if event is None else event
        if endpoint.name == "OS" or (endpoint.name == UNNAMED and self._is_told_in_words()):
            self._complete_and_check(records)
            self._check_unnamed_columns(records)
        if endpoint.name in _OF_DEATH and len(endpoint.events) == 1 and not self.given.event_value:
            self._check_direction(endpoint.events[0], records)
        self._censor_blanks()
        self._censor_at_bounds()
        if endpoint.relapse_dates:
            self._end_at_relapse()

    def _is_told_in_words(self) -> bool:
        """Whether the events are all deaths, and all the deaths, by what their column says."""
        said = [read_vital_words(self.clinical[column]) for column in self.endpoint.events]
        return any(dead is not None and np.array_equal(dead == 1, self.event == 1) for dead in said)

    def _warn(self, who: Array, reason: str) -> None:
        patients = self.clinical.index[who]
        text = reason.replace("{who}", examples(patients, 10))
        self.ledger.record("survival", "assumed", "values", text, patients)

    def _note(self, who: Array, reason: str) -> None:
        self.ledger.record("survival", "transformed", "values", reason, self.clinical.index[who])

    def _latest(self, columns: tuple[str, ...]) -> Array:
        nothing = np.full(len(self.clinical), np.nan)
        latest: Array = np.fmax.reduce([nothing, *(self.written[column] for column in columns)])
        return latest

    def _times(self, column: str) -> Array:
        values, start = self.clinical[column], self.endpoint.start
        if start:
            dates = read_dates(values, self.given.date_order)
            self._note(are_placeholder_dates(values), f"In {column!r}, a placeholder for no date.")
            return self._without_shared_death(column, dates) - read_dates(
                self.clinical[start], self.given.date_order
            )
        written = read_times(values)
        times = without_placeholders(written, written)
        self._note(np.isnan(times) & ~np.isnan(written), f"In {column!r}, a code for no time.")
        times, unit = self._without_shared_death(column, times), self.given.time_unit
        days = DAYS_IN[unit.removesuffix("s")] if unit else days_per_unit(column)
        if days and not unit and (times * days > _LONGEST_LIFE_DAYS).any():
            raise InputError(
                f"Column {column!r} reaches {np.nanmax(times):,.6g}, which in the unit of its name "
                f"is {np.nanmax(times) * days / DAYS_IN['year']:,.0f} years. Correct it, or give "
                f"its true unit, as in {keyword('time_unit', 'days')}."
            )
        return times * (days or 1)

    def _without_shared_death(self, column: str, times: Array) -> Array:
        """A quarter of all deaths do not fall on the last day: that stands for not yet."""
        last = times == np.fmax.reduce(times)
        is_shared = last.sum() >= max(_FEWEST_SHARING, np.isfinite(times).sum() / 4)
        if column not in self.endpoint.event_times or self.endpoint.events or not is_shared:
            return times
        self._warn(
            last,
            f"{{who}} share the latest value of {column!r}, which is taken to mean that they live. "
            "If they died, name a column of vital status with `event=`.",
        )
        return np.where(last, np.nan, times)

    def _events(self, column: str, records: list[DeathRecord]) -> Array:
        """One column of events. Words and dates of death outrank a code, unless it is given."""
        values, endpoint = self.clinical[column], self.endpoint
        name = "OS" if endpoint.relapse_dates else endpoint.name
        marks = self.given.event_value
        asked = marks is not None or read_vital_words(values) is not None
        if not asked and name in _OF_DEATH:
            marks = self._marks_by_records(values, name, records)
        self.event_values[column] = marks
        event = read_events(values, name, marks)
        if len(endpoint.events) == 1:
            check_coding(values, marks)
        for record in () if asked or marks else records:
            if is_reversed(event, record):
                said, other = (as_word(values[event == state].iloc[0]) for state in (1, 0))
                raise InputError(
                    f"Column {column!r} is {said!r} for most of the living and {other!r} for most "
                    f"of the dead, as {record.column!r} tells them: "
                    f"{examples(values.index[(event == 0) & (record.dead == 1)])} died. If "
                    f"{other!r} marks the event, pass {keyword('event_value', other)}; if "
                    f"{record.column!r} is wrong, pass {keyword('event_value', said)}."
                )
        return event

    def _check_direction(self, column: str, records: list[DeathRecord]) -> None:
        """Refuse a code that nothing confirms, if its events behave as censoring does."""
        values, had, living = self.clinical[column], self.event == 1, self.event == 0
        is_confirmed = any(codes_of_death(values, record) for record in records)
        if is_confirmed or read_vital_words(values) is not None or not (had.any() and living.any()):
            return
        said, other = (as_word(values[who].iloc[0]) for who in (had, living))
        cure = (
            f"If {other!r} marks a death, pass {keyword('event_value', other)}; if {said!r} does, "
            f"pass {keyword('event_value', said)}."
        )
        at_end = self.time == np.fmax.reduce(self.time)
        if at_end.sum() >= max(_FEWEST_SHARING, had.sum() / 4) and had[at_end].mean() > 0.9:
            raise InputError(
                f"Column {column!r} is {said!r} for {examples(values.index[at_end & had])}, who "
                f"all share the longest time, as those do who outlive a study. {cure}"
            )
        for record in relapse_records(self.clinical) if self.endpoint.name == "OS" else ():
            if is_reversed(self.event, record):
                raise InputError(
                    f"Column {column!r} is {said!r} for most who have no event in "
                    f"{record.column!r}, and for few who have one, so one is reversed. {cure}"
                )
        others = self.clinical.drop(columns=[column, *follow_up_columns(self.clinical.columns)])
        for name, cells in others.items():
            died = marks_of_death(cells)
            if died[living].sum() >= _FEWEST_SHARING and not died[had].any():
                raise InputError(
                    f"Column {column!r} is {other!r} for all who died by {name!r}: "
                    f"{examples(values.index[died])}. {cure}"
                )
        marked = _are_marked(others)
        only = marked.columns[(marked[living].mean() > 0.9) & ~marked[had].any()]
        if len(only) and min(had.sum(), living.sum()) >= _FEWEST_SHARING:
            reason = (
                f"Only those with {other!r} in {column!r}, who are taken as alive, have "
                f"{examples(only)}. If that tells of a death, pass {keyword('event_value', other)}."
            )
            self.ledger.record("survival", "assumed", "columns", reason, only)

    def _marks_by_records(
        self, values: pd.Series, name: str, records: list[DeathRecord]
    ) -> str | None:
        """The codes for death, where another column shows that they are not the usual ones."""
        sure = ((r, codes_of_death(values, r)) for r in records if not r.is_code)
        record, codes = next(((r, codes) for r, codes in sure if codes), (None, None))
        if record is None or codes is None:
            return None
        marks = ",".join(codes)
        try:
            usual = read_events(values, name, None)
            if np.array_equal(usual, read_events(values, name, marks), equal_nan=True):
                return None
        except InputError:
            pass  # A coding that is in doubt by itself is what the record settles.
        reason = (
            f"In {values.name!r}, {examples(codes)} marks a death, since {record.column!r} shows "
            f"those patients dead and the others alive. To overrule that, pass "
            f"{keyword('event_value')}."
        )
        self.ledger.record("survival", "assumed", "columns", reason, [values.name, record.column])
        return marks

    def _until_death(self, latest: Array, event: Array | None) -> tuple[Array, Array]:
        """Death and last contact in columns of their own. A dated death outranks the status."""
        died, column = self._latest(self.endpoint.event_times), self.endpoint.event_times[0]
        dated = ~np.isnan(died)
        seen_later = latest > died + self._tolerance(died)
        if event is None:
            if (zeros := self.clinical.index[(died == 0) & (latest > 0)]).size:
                raise InputError(
                    f"Column {column!r} is 0 for {examples(zeros)}, who were seen later. Leave it "
                    f"empty for the living, or name a column of vital status with `event=`."
                )
            event = dated * 1.0
        # Where most of the living have one too, the column is only the end of follow-up.
        elif not (event == 0).any() or dated[event == 0].mean() <= 0.5:
            status = examples(self.endpoint.events)
            overruled = dated & (died > 0) & ~seen_later & (event != 1)
            self._warn(
                overruled & (event == 0),
                f"{{who}} are alive by {status}, but have a {column!r} that no later contact "
                "contradicts, so they are counted as dead. If they live, empty those cells.",
            )
            self._warn(
                dated & (died > 0) & seen_later & (event == 0),
                f"{{who}} have a {column!r}, but were seen later and are alive by {status}, so "
                "they are censored at that contact. If they died, correct the status.",
            )
            event = np.where(overruled, 1.0, event)
        self._warn(
            seen_later & (event == 1),
            f"{{who}} have a contact in {examples(self.endpoint.times)} after their death in "
            f"{column!r}. Their follow-up ends at death; correct whichever is wrong.",
        )
        return np.where(event == 1, died, np.fmax(latest, died)), event

    def _tolerance(self, times: Array) -> Array:
        in_days = self.endpoint.start or days_per_unit(self.endpoint.time_column)
        return np.fmax(_SAME_TIME * times, _SAME_DAYS if in_days else 0)

    def _complete_and_check(self, records: list[DeathRecord]) -> None:
        """Fill the gaps of overall survival from the other columns, and hold it against them."""
        for record in records:
            if not record.is_implied and not record.is_code:
                gaps = np.isnan(self.event) & ~np.isnan(record.dead)
                self._note(gaps, f"With no event given, that of {record.column!r}.")
                self.event = np.where(gaps, record.dead, self.event)
        deaths, contacts = self._other_times()
        died = self._comparable(deaths, self.event == 1, must_agree=True)
        seen = self._comparable(contacts, self.event == 0, must_agree=False)
        for state, others in ((1, died), (0, seen)):
            if others:
                other = np.fmax.reduce(list(others.values()))
                gaps = np.isnan(self.time) & (self.event == state) & ~np.isnan(other)
                self._note(gaps, f"With no time given, that of {examples(others)}.")
                self.time = np.where(gaps, other, self.time)
        for column, times in died.items():
            self._warn(
                (self.event == 1) & (np.abs(times - self.time) > self._tolerance(times)),
                f"{{who}} die at another time in {column!r} than in "
                f"{self.endpoint.time_column!r}, which is used. Correct whichever is wrong.",
            )
        for column, times in seen.items():
            self._warn(
                (times > self.time + self._tolerance(times)) & ~self._are_cut_off(),
                f"{{who}} have a contact in {column!r} after the end of "
                f"{self.endpoint.time_column!r}, which is used. If it is out of date, correct it.",
            )
        named = np.zeros(len(self.time), dtype=bool)
        for record in records:
            if record.column not in self.endpoint.columns:
                named |= self._check_against(record, died.get(record.column), named)

    def _check_unnamed_columns(self, records: list[DeathRecord]) -> None:
        """A column that is filled for the dead tells of their death, whatever it is called."""
        had, living = self.event == 1, self.event == 0
        if min(had.sum(), living.sum()) < _FEWEST_SHARING or self.endpoint.start:
            return
        columns = tuple(self.clinical.columns)
        own = {*self.endpoint.columns, *death_time_columns(columns)}
        others = self.clinical[[c for c in columns if c not in own and not names_relapse(c)]]
        filled = _are_marked(others)
        for name in filled.columns[filled[had].all() & (filled[living].mean() <= _FEW_BLANKS)]:
            cells = others[name]
            if cells.nunique() > 2 and name not in {record.column for record in records}:
                self._warn(
                    filled[name].to_numpy() & living & ~self._are_cut_off(),
                    f"{name!r} is filled for all the dead, and of the living only for {{who}}. If "
                    f"it tells of a death, correct {examples(self.endpoint.events)}.",
                )
            if cells.dtype.kind not in "iuf" or self.endpoint.event_times:
                continue
            times = read_times(cells.replace(np.inf, np.nan)) * (days_per_unit(name) or 1)
            later = had & (times > self.time + self._tolerance(self.time))
            # An age or a calendar year is larger too, but does not go with the follow-up.
            goes_with = pd.Series(times[had]).corr(pd.Series(self.time[had])) if later.any() else 0
            is_length = np.nanmin(times) < np.nanmax(times) / 4 and goes_with > _GOES_WITH
            if is_length and self.endpoint.time_column in last_seen_columns(columns):
                self._warn(
                    later,
                    f"Only the dead have {name!r}, and for {{who}} it is later than "
                    f"{self.endpoint.time_column!r}, which is used. If it is the time of death, "
                    f"pass {keyword('death_time', name)} and "
                    f"{keyword('last_seen', self.endpoint.time_column)}.",
                )

    def _other_times(self) -> tuple[OtherTimes, OtherTimes]:
        """The times of death, and of contact, that the endpoint's own columns leave out."""
        clinical, columns = self.clinical, tuple(sorted(self.clinical.columns))
        deaths: OtherTimes = {}
        contacts: OtherTimes = {}
        if self.endpoint.start:
            return deaths, contacts
        named = (deaths, death_time_columns(columns)), (contacts, last_seen_columns(columns))
        for found, names in named:
            for name in names:
                if name not in self.endpoint.columns and clinical[name].dtype.kind in "iuf":
                    times, days = (
                        read_times(clinical[name].replace(np.inf, np.nan)),
                        days_per_unit(name),
                    )
                    found[name] = without_placeholders(times, times) * (days or 1), bool(days)
        for dated in [each for each in find_endpoints(columns) if each.start and each.name == "OS"][
            :1
        ]:
            # Faulty dates are no reason to refuse survival that does not rest on them.
            with suppress(InputError):
                dates = clinical[[str(dated.start), *dated.time_columns]]
                order = find_date_order(dates, self.given.date_order)
                start = read_dates(dates.iloc[:, 0], order)
                for name in dated.time_columns:
                    found = deaths if name in dated.event_times else contacts
                    found[name] = read_dates(dates[name], order) - start, True
        return deaths, contacts

    def _comparable(self, others: OtherTimes, who: Array, *, must_agree: bool) -> dict[str, Array]:
        """Those that are in the endpoint's unit, as the patients who have both times show."""
        found = {}
        own_in_days = bool(self.given.time_unit or days_per_unit(self.endpoint.time_column))
        for column, (times, in_days) in others.items():
            both = who & (times > 0) & (self.time > 0)
            ratio = np.median(self.time[both] / times[both]) if both.any() else None
            if in_days == own_in_days if ratio is None else abs(ratio - 1) <= _SAME_TIME:
                found[column] = times
            elif ratio and must_agree and in_days and own_in_days and not self.given.time_unit:
                self._check_unit(column, ratio, int(both.sum()))
        return found

    def _are_cut_off(self) -> Array:
        """Who is censored at a last time that several share, as at five years."""
        at_end: Array = (self.time == np.fmax.reduce(self.time)) & (self.event == 0)
        return at_end if at_end.sum() > 1 else np.zeros_like(at_end)

    def _check_unit(self, column: str, ratio: float, count: int) -> None:
        own = self.endpoint.time_column
        true_days = (days_per_unit(own) or 1) / ratio
        for unit, days in DAYS_IN.items() if count >= _FEWEST_TO_REFUSE else ():
            if abs(true_days / days - 1) <= _SAME_TIME:
                raise InputError(
                    f"Column {own!r} is not in the unit of its name: for {count:,} deaths it "
                    f"agrees with {column!r} only if it is in {unit}s. Say so with "
                    f"{keyword('time_unit', f'{unit}s')}, or give the unit that it has."
                )

    def _check_against(self, record: DeathRecord, died: Array | None, named: Array) -> Array:
        """Warn of the patients in whom a column contradicts the event, and return them."""
        own = examples(self.endpoint.events or self.endpoint.event_times)
        alive = self.event == 0
        if record.is_implied and alive.any() and record.dead[alive].mean() > 0.5:
            return named
        if record.is_code and is_reversed(self.event, record):
            return named  # It marks the living; were the event in doubt, it had been refused.
        uncounted = alive & (record.dead == 1) & (self.time >= 0)
        # Follow-up that was cut off before a death is censored, and rightly so.
        if died is not None:
            uncounted &= ~(died > self.time + self._tolerance(self.time))
        uncounted &= ~self._are_cut_off()
        deaths = (record.dead == 1).sum()
        asked = self.given.event or self.given.event_value
        if not asked and uncounted.sum() >= max(_FEWEST_TO_REFUSE, _MOST_UNCOUNTED_DEATHS * deaths):
            cures = [keyword("event", record.column)] if self._could_be_event(record) else []
            for column in self.endpoint.events[:1]:
                cures.append(keyword("event", column))
                code = as_word(self.clinical[column][uncounted].iloc[0])
                if uncounted.sum() > deaths / 2 and read_vital_words(self.clinical[column]) is None:
                    cures.append(f"{keyword('event_value', code)} if {code!r} marks a death")
            raise InputError(
                f"{uncounted.sum():,} of the {deaths:,} deaths in {record.column!r} are no event "
                f"in {own}: {examples(self.clinical.index[uncounted], 10)}. Correct them, or say "
                f"which is right with {', or '.join(cures) or '`event=`'}."
            )
        living = (self.event == 1) & (record.dead == 0) & (not record.is_implied)
        for who, state in ((uncounted, "dead"), (living, "alive")):
            self._warn(
                who & ~named,
                f"{{who}} are {state} by {record.column!r} but not by {own}, which goes with the "
                "time and is used. Correct whichever is wrong, or name the other with `event=`.",
            )
        return np.where(uncounted | living, True, named)

    @staticmethod
    def _could_be_event(record: DeathRecord) -> bool:
        return not record.is_implied and bool((record.dead == 0).any())

    def _censor_blanks(self) -> None:
        """A column that marks only the events is empty for everyone else."""
        blank = np.isnan(self.event) & (self.time >= 0)
        if not (self.event == 0).any() and blank.sum() > _FEW_BLANKS * (self.time >= 0).sum():
            self._warn(
                blank,
                f"{examples(self.endpoint.events)} marks only events, so those with a time and an "
                "empty cell are censored: {who}. If their fate is unknown, empty their time.",
            )
            self.event = np.where(blank, 0.0, self.event)

    def _censor_at_bounds(self) -> None:
        for column in () if self.endpoint.start else self.endpoint.time_columns:
            bound = are_lower_bounds(self.clinical[column]) & (self.written[column] == self.time)
            if bound.any():
                self._warn(
                    bound,
                    f"In {column!r}, {{who}} have only a least time, such as "
                    f"{self.clinical[column][bound].iloc[0]!r}, and are censored there. Write the "
                    "time itself if it is known.",
                )
                self.event = np.where(bound, 0.0, self.event)

    def _end_at_relapse(self) -> None:
        relapse = np.fmin.reduce([self.written[column] for column in self.endpoint.relapse_dates])
        relapsed = ~np.isnan(relapse)
        for column in self.endpoint.relapsed:
            relapsed |= read_events(self.clinical[column], self.endpoint.name, None) == 1
        self.time = np.where(relapsed, relapse, self.time)
        self.event = np.where(relapsed, 1.0, self.event)
