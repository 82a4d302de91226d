import pandas as pd
import pytest

from omistrat import InputError, analyse, read_cohort


@pytest.fixture
def study(write, view):
    write("study/mrna.tsv", view)
    columns = {"stage": ["I", "II", "III", "II, III"] * 2, "subtype": [1.0] * 7 + [None]}
    return write("study/clinical.tsv", pd.DataFrame(columns, view.index)).parent


@pytest.mark.parametrize(
    ("only", "kept"),
    [
        ("Stage=ii", [1, 5]),
        ("stage=I,II", [0, 1, 4, 5]),
        ("stage=II, III", [3, 7]),
        (["stage=I", "stage=II, III", "subtype=1"], [0, 3, 4]),
        ({"stage": ["III"], "subtype": 1}, [2, 6]),
    ],
)
def test_values_of_one_column_are_alternatives_and_columns_must_all_hold(study, only, kept):
    cohort = read_cohort(study, only=only)
    assert list(cohort.patients) == list(cohort.views["mrna"].index) == [f"P-{n}" for n in kept]
    assert cohort.ledger.entries[-1].count == 8 - len(kept)


@pytest.mark.parametrize(
    ("only", "message"),
    [
        ("stage", "COLUMN=VALUE"),
        ("stag=I", "Did you mean 'stage'"),
        ("stage=IV", "no stage of 'IV'.*'I', 'II'"),
        ("nowhere:subtype=1", "nowhere does not exist"),
        (["stage=I", "mine:subtype=1"], "does not exist"),
    ],
)
def test_a_faulty_condition_is_refused(study, only, message):
    with pytest.raises(InputError, match=message):
        read_cohort(study, only=only)


def test_an_earlier_result_outranks_a_clinical_column_of_its_name(study, write):
    path = write("earlier/subtypes.tsv", "patient|subtype", "P-0|1", "P-1|2", "P-2|2")
    for data, column in (([study, path], "subtype"), (study, f"{path.parent}:subtype")):
        cohort = read_cohort(data, only=f"{column}=2")
        assert (list(cohort.patients), path in cohort.sources) == (["P-1", "P-2"], True)


def test_a_subtype_is_divided_with_one_call(planted, tmp_path):
    first = analyse(planted, method="kmeans", k=3, quick=True, out=tmp_path / "first")
    members = first.subtypes.index[first.subtypes["subtype"].astype(int) == 1]
    second = analyse(planted, only=f"{tmp_path / 'first'}:subtype=1", k=2, quick=True)
    assert list(second.subtypes.index) == list(members)
