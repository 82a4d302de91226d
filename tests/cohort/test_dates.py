import pandas as pd
import pytest

from omistrat import InputError, read_cohort

DIAGNOSED = pd.to_datetime(["2010-03-04", "2011-01-31", "2012-05-06"])
DIED = pd.to_datetime(["2011-03-04", None, None])
LAST_SEEN = pd.to_datetime(["2010-12-01", "2011-02-10", "2012-06-07"])
EXPECTED = {"time": [365, 10, 32], "event": [True, False, False]}


@pytest.fixture
def survival_of(tmp_path):
    def read(columns, file="clinical.csv", **options):
        table = pd.DataFrame(columns, pd.Index(["a", "b", "c"], name="patient"))
        table.to_excel(tmp_path / file) if "xlsx" in file else table.to_csv(
            tmp_path / file, sep=";"
        )
        (tmp_path / "mrna.csv").write_text("gene,a,b,c\nTP53,1.5,2.5,3.5\n")
        return read_cohort(tmp_path, **options).survival

    return read


def dates(layout="%Y-%m-%d", names=("date_of_diagnosis", "date_of_death", "last_followup_date")):
    columns = (column.strftime(layout) for column in (DIAGNOSED, DIED, LAST_SEEN))
    return dict(zip(names, columns, strict=True))


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y%m%d",
        "%Y-%m-%dT%H:%M:%SZ",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d/%m/%Y %H:%M",
        "%d-%b-%y",
        "%d%b%Y",
        "%B %d, %Y",
    ],
)
def test_every_layout_gives_the_same_days(survival_of, layout):
    survival = survival_of(dates(layout))
    assert survival.table.to_dict("list") == EXPECTED
    assert (survival.endpoint, survival.unit) == ("OS", "days")


def test_the_dates_and_serial_numbers_of_a_workbook(survival_of):
    columns = {"Dx date": DIAGNOSED, "DOD": DIED, "Date last seen": LAST_SEEN}
    assert survival_of(columns, "clinical.xlsx").table.to_dict("list") == EXPECTED
    columns["DOD"] = (DIED - pd.Timestamp("1899-12-30")).days
    assert survival_of(columns, "clinical.xlsx").table.to_dict("list") == EXPECTED


def test_one_last_date_and_a_vital_status(survival_of):
    columns = {
        "surgery_date": DIAGNOSED,
        "date_of_death_or_last_contact": DIED.where(DIED.notna(), LAST_SEEN),
        "vital_status": ["dead", "alive", "alive"],
    }
    assert survival_of(columns).table.to_dict("list") == EXPECTED
    named = survival_of(columns, time="date_of_death_or_last_contact", event="vital_status")
    assert named.table.to_dict("list") == EXPECTED


def test_an_order_that_no_date_shows_is_refused_until_given(survival_of):
    columns = {
        "dx_date": "01/02/2020",
        "death_date": ["01/03/2020", "", ""],
        "last_visit": "01/04/2020",
    }
    with pytest.raises(
        InputError, match=r"clinical.csv.*'dx_date', '01/02/2020'.*date_order='dmy'"
    ):
        survival_of(columns)
    assert survival_of(columns, date_order="dmy").table["time"].tolist() == [29, 60, 60]
    assert survival_of(columns, date_order="mdy").table["time"].tolist() == [1, 2, 2]


def test_a_subset_keeps_the_order_that_the_whole_shows(survival_of, tmp_path):
    survival_of(dates("%m/%d/%Y"))
    assert read_cohort(tmp_path)[[2]].survival.table["time"].tolist() == [32]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["13/04/2012", "04/13/2012", ""], "Some dates have the day first"),
        (["2012-04-05", "13/04/2012", ""], "swapped some days and months"),
        (["2012-02-30", "", ""], "'a' has '2012-02-30'"),
        (["Mar 2012", "", ""], "whole date"),
        (["03/2012", "", ""], "whole date"),
        (["2012", "2013", "2014"], "whole date"),
    ],
)
def test_faulty_dates_are_refused_by_name(survival_of, written, message):
    with pytest.raises(InputError, match=message):
        survival_of(dates() | {"date_of_death": written})


def test_of_two_starts_the_diagnosis_is_announced_and_the_other_can_be_named(survival_of):
    columns = {"date_of_surgery": DIAGNOSED + pd.Timedelta(days=5)} | dates()
    survival = survival_of(columns)
    assert survival.table.to_dict("list") == EXPECTED
    assert "count from 'date_of_surgery'" in str(survival.ledger)
    assert survival_of(columns, time="date_of_surgery").table["time"].tolist() == [360, 5, 27]


def test_relapse_free_survival_ends_at_relapse_or_death(survival_of):
    columns = dates() | {"relapse_date": ["", "2011-02-05", ""]}
    assert survival_of(columns).table.to_dict("list") == EXPECTED
    survival = survival_of(columns, endpoint="RFS")
    assert survival.table.to_dict("list") == {"time": [365, 5, 32], "event": [True, True, False]}


def test_progression_needs_no_date_of_death_and_an_undated_one_is_left_out(survival_of):
    columns = dates() | {"date of progression": ["2010-03-14", "", ""], "progression": [1, 0, 1]}
    del columns["date_of_death"]
    survival = survival_of(columns)
    assert survival.endpoint == "PFS"
    assert survival.table.to_dict("list") == {"time": [10, 10], "event": [True, False]}
