"""Subtypes that are given, named or merged."""

import pandas as pd
import pytest

import omistrat
from omistrat import InputError
from omistrat.plot import subtype_colour

BRIEF = {"folds": 3, "repeats": 1}


@pytest.fixture(scope="module")
def truth(planted):
    names = {"type 1": "Luminal", "type 2": "Basal", "type 3": "HER2"}
    return planted.clinical["subtype"].map(names).rename("pathology")


@pytest.fixture(scope="module")
def given(planted, truth, tmp_path_factory):
    """The first ten patients have no label, and the next has a wrong one."""
    labels = truth.iloc[10:].copy()
    labels.iloc[0] = "Basal" if labels.iloc[0] != "Basal" else "HER2"
    return omistrat.analyse(planted, labels=labels, out=tmp_path_factory.mktemp("given") / "out")


def test_labels_stay_as_given_and_the_others_are_predicted(given, truth):
    table = given.subtypes
    assert table["source"].tolist() == ["predicted"] * 10 + ["given"] * (len(truth) - 10)
    assert table.index[table["subtype"] != truth].tolist() == [truth.index[10]]
    assert given.summary["survival"]["n_patients"] == len(truth) - 10
    assert given.summary["structure"]["significant"]


def test_a_wrong_label_is_listed_with_what_the_patient_resembles(given, truth):
    doubts = given.tables["contradicted_labels"]
    assert doubts[["patient", "resembles"]].to_numpy().tolist() == [
        [truth.index[10], truth.iloc[10]]
    ]
    assert "1 label in doubt" in repr(given)


def test_labels_may_have_come_from_any_view_so_markers_get_no_p_value(given):
    assert given.tables["markers"].filter(like="p_value").isna().all(axis=None)
    with pytest.raises(InputError, match="labels were given"):
        given.method  # noqa: B018


def test_names_reach_the_figures_their_colours_and_the_model(given, planted, truth):
    folder = given.settings.out
    curves = (folder / "figures" / "kaplan_meier.svg").read_text("utf-8")
    assert all(each in curves for each in ("Basal", "HER2", *map(subtype_colour, (1, 2, 3))))
    assert "Subtype 1" not in (folder / "report.html").read_text("utf-8")
    assert omistrat.load_model(folder).predict(planted)["subtype"].tolist() == truth.tolist()


def test_a_column_and_a_file_give_the_same_and_the_run_repeats(
    command, planted_folder, truth, tmp_path
):
    (tmp_path / "mine.csv").write_text(truth.str.upper().rename_axis("Sample ID").to_csv(sep=";"))
    for name, labels in {"column": "SUBTYPE", "file": tmp_path / "mine.csv"}.items():
        done = command(
            "run", planted_folder, "--labels", labels, "--quick", "--out", tmp_path / name
        )
        assert done.status == 0, done.err
    omistrat.analyse(config=tmp_path / "file" / "run.toml", out=tmp_path / "again")
    column, file, again = (
        pd.read_csv(tmp_path / name / "subtypes.tsv", sep="\t")
        for name in ("column", "file", "again")
    )
    assert (pd.crosstab(column["subtype"], file["subtype"]) > 0).to_numpy().sum() == 3
    pd.testing.assert_frame_equal(file, again)


def test_labels_may_count_from_zero(planted, truth, tmp_path):
    codes = pd.Series(pd.factorize(truth)[0], truth.index)
    result = omistrat.analyse(planted, labels=codes, quick=True, out=tmp_path / "out")
    assert result.summary["subtypes"] == [0, 1, 2]
    assert result.model.predict(planted)["subtype"].tolist() == codes.tolist()
    assert "Subtype 0" in repr(result)


def test_the_same_name_merges_subtypes_everywhere(planted, tmp_path):
    numbered = omistrat.analyse(planted, k=3, quick=True).subtypes["subtype"]
    names = "1=Luminal, low grade,2=Luminal, low grade,3=Basal"
    result = omistrat.analyse(planted, k=3, names=names, out=tmp_path / "out", **BRIEF)
    expected = numbered.map({1: "Luminal, low grade", 2: "Luminal, low grade", 3: "Basal"})
    assert result.subtypes["subtype"].tolist() == expected.tolist()
    assert (result.summary["k"], len(result.tables["boundaries"])) == (2, 1)
    assert result.summary["stability"] > 0.95
    for name, table in result.tables.items():
        if "subtype" in table:
            assert set(table["subtype"].dropna()) <= set(expected), name
    again = omistrat.analyse(planted, config=tmp_path / "out" / "run.toml", quick=True)
    assert again.subtypes["subtype"].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "age"}, "from 2 to 50 subtypes"),
        ({"labels": "subtipe"}, "Did you mean 'subtype'"),
        ({"labels": pd.Series({"a": 1, "b": 2})}, "shares no patient id"),
        ({"labels": "subtype", "k": 3}, "Leave `k=` out"),
        ({"labels": "subtype", "select": "cox"}, "Leave `select=` out"),
        ({"k": 2, "names": {3: "Basal"}}, "no subtype '3'"),
        ({"k": 2, "names": {1: "A", 2: "A"}}, "merges every subtype"),
        ({"names": "Luminal,Basal"}, "1=Luminal"),
    ],
)
def test_what_cannot_be_meant_is_refused(planted, options, message):
    with pytest.raises(InputError, match=message):
        omistrat.analyse(planted, quick=True, **options)


def test_a_subtype_named_by_the_number_of_another_joins_it(planted):
    summary = omistrat.analyse(planted, method="kmeans", k=3, names={2: "1"}, quick=True).summary
    assert (summary["subtypes"], summary["sizes"]) == (["Subtype 1", "Subtype 3"], [80, 40])
