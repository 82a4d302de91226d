import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, InputError
from omistrat.cohort import SurvivalColumns

NA = np.nan


def cohort_of(columns, **given):
    table = pd.DataFrame(columns).rename(index="p{}".format)
    view = pd.DataFrame({"x": np.arange(len(table)) - 0.5}, table.index)
    return Cohort({"v": view}, table, survival_columns=SurvivalColumns.build(given))


@pytest.mark.parametrize(
    ("columns", "endpoint", "unit"),
    [
        ({"os_time": [487, 974], "os_event": [1, 0]}, "OS", None),
        ({"OS.time": [487, 974], "OS": [1.0, 0.0], "PFI.time": 1, "PFI": 1}, "OS", "days"),
        ({"_OS": [487, 974], "_OS_IND": [1, 0]}, "OS", "days"),
        ({"OS_MONTHS": [16, 32], "OS_STATUS": ["1:DECEASED", "0:LIVING"]}, "OS", "days"),
        (
            {"Overall Survival (Months)": ["16", "32"], "Vital Status": ["Dead", "alive"]},
            "OS",
            "days",
        ),
        (
            {"DSS_DAYS": [487, 974], "DSS_STATUS": ["1:X", "0:ALIVE OR DEAD TUMOR FREE"]},
            "DSS",
            "days",
        ),
        (
            {"os_time": NA, "os_event": NA, "dmfs_time": [487, 974], "dmfs_event": [1, 0]},
            "DMFS",
            None,
        ),
        ({"MONTHS_TO_LAST_CONTACT_OR_DEATH": [16, 32], "dead": [1, 0]}, "OS", "days"),
        ({"t.event": [487, 974], "event": [1, 0]}, "survival", None),
        ({"time": [487, 974], "status": [True, False]}, "survival", None),
        (
            {"days_to_death.demographic": [487, NA], "days_to_last_follow_up.diagnoses": 974},
            "OS",
            "days",
        ),
        ({"futime": [487, 974], "fustat": ["yes", "no"]}, "OS", None),
        ({"days_to_death": [487, "--"], "days_to_last_followup": [3, 974]}, "OS", "days"),
        (
            {
                "patient.vital_status": ["alive", "alive"],
                "patient.follow_up.vital_status": ["dead", NA],
                "patient.follow_up.days_to_death": [487, NA],
                "patient.days_to_last_followup": [5, 5],
                "patient.follow_up.days_to_last_followup": [NA, 974],
            },
            "OS",
            "days",
        ),
    ],
)
def test_conventions(columns, endpoint, unit):
    survival = cohort_of(columns).survival
    assert survival.table.to_dict("list") == {"time": [487, 974], "event": [True, False]}
    assert (survival.endpoint, survival.unit) == (endpoint, unit)


@pytest.mark.parametrize(
    ("name", "values", "event_value", "expected"),
    [
        ("status", [1, 2, 2], "2", [False, True, True]),
        ("status", [1.0, 2.0, 2.0], 1, [True, False, False]),
        ("event", [1, 1, 1], "1", [True, True, True]),
        ("event", [0, 1, 2], "1,2", [False, True, True]),
        ("censored", [0, 1, 1], "0", [True, False, False]),
        ("censor", ["no", "yes", "yes"], "No", [True, False, False]),
        ("event", ["D", "A", "A"], "d", [True, False, False]),
    ],
)
def test_a_doubtful_coding_is_refused_until_settled(name, values, event_value, expected):
    cohort = cohort_of({"time": [1, 2, 3], name: values})
    with pytest.raises(InputError, match=f"{name!r}.*event_value="):
        _ = cohort.survival
    assert (
        cohort.with_survival(event_value=event_value).survival.table["event"].tolist() == expected
    )


def test_a_subset_reads_as_the_whole():
    cohort = cohort_of(
        {"os_time": [1, 2, NA, -1], "os_event": [1, 0, NA, 1], "pfi_time": 5, "pfi_event": 0}
    )
    assert cohort[[0]].survival.table["event"].tolist() == [True]
    assert cohort[[0, 1]][[0]].survival.table["event"].tolist() == [True]
    assert (cohort[[2]].survival.endpoint, len(cohort[[2, 3]].survival.table)) == ("OS", 0)
    coded = cohort_of({"time": [1, 2], "status": [1, 2]}, event_value="2")
    assert coded[[0]].survival.table["event"].tolist() == [False]


def test_a_cutoff_censors_and_never_deletes():
    survival = cohort_of({"os_years": [1, 2, 9], "os_event": [1, 0, 1]}, cutoff=365.25).survival
    assert survival.table.to_dict("list") == {"time": [365.25] * 3, "event": [True, False, False]}


def test_unusable_times_leave_survival_only():
    columns = {
        "vital_status": ["Dead", "Dead", "Alive", "Alive", "Not Reported"],
        "days_to_death": [0, NA, NA, NA, NA],
        "days_to_last_follow_up": [0, 50, -3, 8, 9],
    }
    for given in ({}, {"time": "days_to_death", "event": "VITAL_STATUS"}):
        survival = cohort_of(columns, **given).survival
        assert survival.table["time"].to_dict() == {"p0": 0, "p3": 8}
        assert [e.items for e in survival.ledger if e.action == "assumed"] == [("p2",), ("p1",)]


def test_a_time_without_a_unit_is_announced():
    assert "names no unit" in str(cohort_of({"time": [1, 2], "event": [0, 1]}).survival.ledger)
    assert cohort_of({"time_months": [1, 2], "event": [0, 1]}).survival.unit == "days"


def test_options_override():
    columns = {"os_time": [1, 2], "os_event": [1, 0], "dss_event": [0, 1], "a": [5, 6], "b": [1, 0]}
    assert cohort_of(columns, time="a", event="b").survival.table["time"].tolist() == [5, 6]
    for given in ({"endpoint": "dss"}, {"event": "dss_event"}):
        assert cohort_of(columns, **given).survival.columns == ("os_time", "dss_event")
    assert cohort_of(columns, endpoint="none").survival is None
    for given, message in [
        ({"endpoint": "PFI"}, "It has 'OS', 'DSS'"),
        ({"time": "a"}, "event="),
        ({"time": "os_tim", "event": "b"}, "Did you mean 'os_time'"),
        ({"event_value": "dead"}, "never holds"),
        ({"cutoff": 0}, "greater than 0"),
    ]:
        with pytest.raises(InputError, match=message):
            _ = cohort_of(columns, **given).survival


def test_outcomes_are_known_whatever_the_endpoint():
    outcomes = ["OS", "OS.time", "DFS_STATUS", "pfi_event", "days_to_death", "Vital Status", "mine"]
    others = ["age", "days_to_birth", "progesterone_status", "er_status", "year", "dose", "stage"]
    cohort = cohort_of(dict.fromkeys(outcomes + others, (0, 1)), endpoint="none", time="mine")
    assert cohort.outcome_columns == outcomes
    assert cohort_of({"year": [2001, 2002], "status": [0, 1]}).survival is None


@pytest.mark.parametrize(
    ("name", "days"),
    [
        ("OS (m)", 30.4375),
        ("OSmos", 30.4375),
        ("OS (y)", 365.25),
        ("Months of follow-up", 30.4375),
        ("os_months_from_diagnosis", 30.4375),
        ("Time to death or last follow-up (wks)", 7),
        ("last_followup_days", 1),
    ],
)
def test_times_as_people_name_them(name, days):
    survival = cohort_of(
        {name: [1, 2], "Status at last follow-up": ["1-Dead", "0 (alive)"]}
    ).survival
    assert survival.table.to_dict("list") == {"time": [days, 2 * days], "event": [True, False]}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Status (1=dead, 0=alive)", [1, 0]),
        ("Status (0=dead, 1=alive)", [0, 1]),
        ("status [dead=1; alive=2]", [1, 2]),
        ("OS event (0=death)", [0, 1]),
        ("censored (1=censored)", [0, 1]),
        ("Status (1=alive)", [0, 1]),
    ],
)
def test_a_legend_in_the_name_decides(name, values):
    assert cohort_of({"os_days": [1, 2], name: values}).survival.table["event"].tolist() == [1, 0]


@pytest.mark.parametrize("name", ["Status (0=gone)", "Alive (1=yes, 0=no)", "Status (1=no)"])
def test_a_legend_that_leaves_doubt_is_refused(name):
    with pytest.raises(InputError, match="event_value="):
        _ = cohort_of({"os_days": [1, 2], name: [0, 1]}).survival


def test_zero_days_to_death_for_the_living_is_refused():
    with pytest.raises(InputError, match="is 0 for 'p1'"):
        _ = cohort_of({"days_to_death": [5, 0], "days_to_last_followup": [0, 9]}).survival


def test_a_relapse_is_not_dated_by_a_death():
    columns = {"days_to_death": [9, NA], "followup_days": [3, 4], "relapse": [1, 1], "dead": [1, 0]}
    assert cohort_of(columns).survival.table["time"].tolist() == [9, 4]
    relapse = cohort_of(columns, time="followup_days", event="relapse", event_value="1").survival
    assert relapse.table["time"].tolist() == [3, 4]


def test_a_second_column_that_could_be_the_event_is_announced():
    survival = cohort_of({"followup_days": [1, 2], "event": [0, 1], "death": [1, 0]}).survival
    assert "If that is 'death'" in str(survival.ledger)


def test_a_named_column_with_one_word_for_death_needs_no_event_value():
    columns = {"span": [487, 974], "ende": ["verstorben", "lebt"]}
    cohort = cohort_of(columns, time="span", event="ende")
    assert cohort.survival.table["event"].tolist() == [True, False]
