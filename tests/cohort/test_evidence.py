"""Survival is held against every other column that tells of death or follow-up."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, InputError
from omistrat.cohort import SurvivalColumns
from omistrat.cohort.placeholders import find_placeholders

NA = np.nan
DEAD = np.arange(12) % 3 == 0
DAYS = 100.0 + 70 * np.arange(12)
WORDS = np.where(DEAD, "Dead", "Alive")
DIED_ON = np.where(DEAD, DAYS, NA)
SEEN_ON = np.where(DEAD, NA, DAYS)
ENDS = (pd.Timestamp("2010-01-01") + pd.to_timedelta(DAYS, "D")).astype(str)
DATES = {"dx_date": "2010-01-01", "dod": np.where(DEAD, ENDS, None), "last_visit": ENDS}


def cohort_of(columns, **given):
    table = pd.DataFrame(columns).rename(index="p{}".format)
    view = pd.DataFrame({"x": np.arange(len(table)) - 0.5}, table.index)
    return Cohort({"v": view}, table, survival_columns=SurvivalColumns.build(given))


def changed(values, **cells):
    values = np.array(values, dtype=object)
    for patient, value in cells.items():
        values[int(patient[1:])] = value
    return pd.Series(values).infer_objects()


def warnings_of(survival):
    return " ".join(entry.reason for entry in survival.ledger if entry.action == "assumed")


@pytest.mark.parametrize(
    ("columns", "given"),
    [
        ({"os_days": DAYS, "os_event": 1 - DEAD, "fate": WORDS}, {}),
        ({"os_days": DAYS, "censored": 1 - DEAD, "cause_of_death": np.where(DEAD, "x", None)}, {}),
        ({"os_days": DAYS, "status": 2 - DEAD, "days_to_death": DIED_ON}, {}),
        ({"os_days": DAYS, "status": DEAD * (1 + np.arange(12) % 2), "fate": WORDS}, {}),
        ({"vital_status": 1 - DEAD, "days_to_death": DIED_ON, "followup_days": SEEN_ON}, {}),
        (
            {"vital_status": "Alive", "days_to_death": changed(DIED_ON), "followup_days": SEEN_ON},
            {},
        ),
        ({"vital_status": WORDS, "days_to_death": DAYS, "followup_days": DAYS}, {}),
        ({"days_to_death": np.where(DEAD, DAYS, -999), "followup_days": SEEN_ON}, {}),
        ({"survival_time": DIED_ON, "interval_of_last_followup": SEEN_ON, "vital": WORDS}, {}),
        ({"os_days": DAYS, "os_event": changed(DEAD * 1, p0=NA, p1=NA), "fate": WORDS}, {}),
        ({"os_days": DAYS, "vital_status": np.where(DEAD, "Dead", None)}, {}),
        ({"os_days": DAYS, "dead": np.where(DEAD, 1, NA)}, {"event_value": 1}),
        ({"days_to_death": np.where(DEAD, DAYS, "alive"), "followup_days": SEEN_ON}, {}),
        ({"days_to_death": np.where(DEAD, DAYS, -1), "followup_days": SEEN_ON}, {}),
        ({"os_days": changed(DAYS, p0=NA, p1=NA), "os_event": DEAD} | DATES, {}),
        ({"overall_survival": DAYS, "status": DEAD * 1}, {}),
        ({"surv_total": DAYS, "fate": WORDS, "mother": np.where(DEAD, "alive", "dead")}, {}),
        ({"os_months": DAYS, "os_event": DEAD * 1}, {"time_unit": "days"}),
        ({"a": DIED_ON, "b": SEEN_ON, "c": 5}, {"death_time": "a", "last_seen": ["b", "c"]}),
    ],
)
def test_the_other_columns_settle_or_complete_survival(columns, given):
    cohort = cohort_of(columns, **given)
    assert cohort.survival.table.to_dict("list") == {"time": list(DAYS), "event": list(DEAD)}
    assert set(cohort.survival.columns) <= set(cohort.outcome_columns)
    assert cohort[[0, 3]].survival.table["event"].all()
    named = cohort_of(columns, **dict(cohort.survival.options))
    pd.testing.assert_frame_equal(named.survival.table, cohort.survival.table)


@pytest.mark.parametrize(
    ("columns", "message", "cure"),
    [
        (
            {"os_days": DAYS, "os_event": 1 - DEAD, "dead": DEAD * 1},
            "'os_event'.*'dead'.*'p0'",
            "0",
        ),
        ({"os_days": DAYS, "overall_survival": 1 - DEAD}, "either can mark", "0"),
        ({"os_days": DAYS, "os_event": 1 - DEAD, "dss_event": DEAD}, "'dss_event'", "0"),
        ({"os_days": DAYS, "survived": 1 - DEAD}, "either can mark", "0"),
        ({"pfs_days": DAYS, "pfs_event": 1 - DEAD, "fate": WORDS}, "most of the living", "0"),
    ],
)
def test_a_code_that_may_be_reversed_is_refused_until_it_is_named(columns, message, cure):
    with pytest.raises(InputError, match=f"{message}.*event_value="):
        _ = cohort_of(columns).survival
    assert cohort_of(columns, event_value=cure).survival.table["event"].tolist() == list(DEAD)


def test_many_deaths_that_the_event_lacks_are_refused_and_a_few_are_named():
    few = cohort_of({"os_days": DAYS, "os_event": changed(DEAD * 1, p3=0), "fate": WORDS}).survival
    assert "'p3' are dead by 'fate' but not by 'os_event'" in warnings_of(few)
    columns = {"os_days": DAYS, "os_event": changed(DEAD * 1, p3=0, p6=0, p9=0), "fate": WORDS}
    with pytest.raises(InputError, match=r"3 of the 4 deaths in 'fate'.*'p3'.*event='fate'"):
        _ = cohort_of(columns).survival
    assert cohort_of(columns, event="fate").survival.table["event"].tolist() == list(DEAD)
    assert cohort_of(columns, event="os_event").survival.table["event"].sum() == 1


def test_follow_up_that_was_cut_off_contradicts_no_later_death():
    columns = {"os_days": np.minimum(DAYS, 300), "os_event": DEAD & (DAYS < 300), "fate": WORDS}
    survival = cohort_of(columns | {"days_to_death": changed(DIED_ON, p3=NA)}).survival
    assert (survival.table["event"].sum(), "'p6'" in warnings_of(survival)) == (1, False)


def test_a_later_contact_outranks_a_death_only_with_the_status():
    columns = {
        "vital_status": WORDS,
        "days_to_death": changed(DIED_ON, p1=20),
        "followup_days": changed(SEEN_ON, p0=900),
    }
    survival = cohort_of(columns).survival
    assert survival.table.to_dict("list") == {"time": list(DAYS), "event": list(DEAD)}
    assert "'p1' have a 'days_to_death', but were seen later" in warnings_of(survival)
    assert "'p0' have a contact in 'followup_days' after their death" in warnings_of(survival)


@pytest.mark.parametrize(
    "columns",
    [
        {"os_years": DAYS},
        {"os_months": DAYS, "days_to_death": DIED_ON},
        {"os_months": DAYS} | DATES,
    ],
    ids=["longer than a life", "by another column", "by the dates"],
)
def test_a_wrong_unit_is_refused(columns):
    with pytest.raises(InputError, match="time_unit='days'"):
        _ = cohort_of(columns | {"os_event": DEAD}).survival
    survival = cohort_of(columns | {"os_event": DEAD}, time_unit="days").survival
    assert survival.table["time"].tolist() == list(DAYS)


def test_a_contact_after_the_end_of_follow_up_is_named():
    columns = {"os_days": DAYS, "os_event": DEAD, "followup_days": changed(DAYS, p1=800)}
    assert "'p1' have a contact in 'followup_days'" in warnings_of(cohort_of(columns).survival)


def test_a_least_time_is_censored():
    survival = cohort_of({"os_days": changed(DAYS, p0=">60"), "os_event": DEAD}).survival
    assert survival.table.loc["p0"].tolist() == [60, False]


def test_the_column_with_the_negative_time_is_named():
    columns = {"days_to_death": DIED_ON, "days_to_last_follow_up": changed(SEEN_ON, p1=-7)}
    assert "negative time in 'days_to_last_follow_up'" in warnings_of(cohort_of(columns).survival)


def test_losing_most_of_the_living_is_announced():
    survival = cohort_of({"os_days": changed(DIED_ON, p1=5), "os_event": DEAD}).survival
    assert "being alive without a time" in warnings_of(survival)


@pytest.mark.parametrize("blank", ["9999-12-31", "1900-01-01", "00/00/0000", "2050-01-01", 2958465])
def test_a_placeholder_is_no_date_of_death(blank):
    deaths = [end if dead else blank for end, dead in zip(ENDS, DEAD, strict=True)]
    survival = cohort_of(DATES | {"dod": deaths}).survival
    assert survival.table.to_dict("list") == {"time": list(DAYS), "event": list(DEAD)}


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1.5, 13.7, -999, -998], [-999, -998]),
        ([0.1, 0.9, -1, -1, -1], [-1]),
        ([0, 1, 2, -1, -1, -1, -999], [-999]),
        ([0, 1, -1, -1, -1], []),
        ([3.5, 1e30], [1e30]),
        ([0, 1, 99], [99]),
        ([10, 3000, 9999], [9999]),
        ([-8.5, 3, -9], []),
        ([0, 950, 999], []),
        ([-20_000, -9999, -999], []),
        ([999, 999], []),
        ([NA], []),
    ],
)
def test_a_code_is_a_placeholder_only_far_from_the_values(values, codes):
    assert find_placeholders(np.array(values)) == codes


@pytest.mark.parametrize(
    "columns",
    [
        {"is_alive": ~DEAD},
        {"died_of_disease": DEAD * 1},
        {"vital_status": np.where(DEAD, "D", "A")},
        {"pfs_days": DAYS, "pfs_event": DEAD * 1},
        {"os_days": np.where(DEAD, DAYS, 1826)},
    ],
)
def test_a_code_that_behaves_as_censoring_is_refused(columns):
    columns = {"os_days": DAYS, "os_event": 1 - DEAD} | columns
    with pytest.raises(InputError, match="event_value='0'"):
        _ = cohort_of(columns).survival
    assert list(cohort_of(columns, event_value="0").survival.table["event"]) == list(DEAD)
    assert list(cohort_of(columns | {"os_event": DEAD * 1}).survival.table["event"]) == list(DEAD)


@pytest.mark.parametrize(
    "words", [("verstorben", "lebt"), ("Décédée", "Vivante"), ("死亡", "存活")]
)
def test_words_of_other_languages_settle_a_code(words):
    columns = {"os_days": DAYS, "os_event": 1 - DEAD, "x": np.where(DEAD, *words)}
    assert list(cohort_of(columns).survival.table["event"]) == list(DEAD)


@pytest.mark.parametrize("filled", [("Tumor", None), ("yes", "no")])
def test_a_column_that_marks_only_the_censored_is_named(filled):
    dead = np.arange(12) % 2
    columns = {"os_days": DAYS, "os_event": 1 - dead, "Ursache": np.where(dead, *filled)}
    assert "'Ursache'" in warnings_of(cohort_of(columns).survival)


def test_a_last_date_that_most_deaths_share_is_no_death():
    survival = cohort_of(DATES | {"dod": np.where(DEAD, ENDS, "2015-12-31")}).survival
    assert list(survival.table["event"]) == list(DEAD)
    assert list(survival.table["time"]) == list(DAYS)
