from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, InputError, assign, simulate_cohort
from omistrat.predict.published import read_published
from omistrat.predict.train import train_model

STORED = Path(__file__).with_name("published")
CENTROIDS = STORED / "centroids.tsv"
MARKERS = {"A": ["AR", "EGFR", "ESR1"], "B": ["KRAS", "MYC"]}


def stored(name):
    return pd.read_csv(STORED / f"{name}.tsv", sep="\t")


def test_correlations_and_p_values_match_r():
    result, expected = assign(CENTROIDS, {"mrna": stored("values").T}), stored("expected")
    ours = result.tables["similarities"].set_index("patient").filter(like="similarity_")
    np.testing.assert_allclose(ours, expected[["A", "B", "C"]], atol=1e-4)
    np.testing.assert_allclose(result.subtypes["p_value"], expected["p_value"], rtol=1e-6)
    assert list(result.subtypes["subtype"]) == list(expected[["A", "B", "C"]].idxmax(axis=1))


def test_one_patient_needs_a_reference_to_centre_on(command, tmp_path):
    stored("values").iloc[:, :1].to_csv(tmp_path / "mrna.tsv", sep="\t")
    stored("values").to_csv(tmp_path / "rna.tsv", sep="\t")
    arguments = "predict", CENTROIDS, tmp_path / "mrna.tsv", "--out", tmp_path / "out"
    refused = command(*arguments)
    assert refused.status == 2
    assert "one patient cannot" in " ".join(refused.err.split())
    assert command(*arguments, "--reference", tmp_path / "rna.tsv").status == 0
    p_value = pd.read_csv(tmp_path / "out" / "subtypes.tsv", sep="\t")["p_value"].item()
    assert p_value == pytest.approx(stored("expected")["p_value"].iloc[0], rel=1e-4)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("long.tsv", "gene\tsubtype\nAR\tA\nEGFR\tA\nESR1\tA\nKRAS\tB\nMYC\tB\n"),
        ("ids.csv", "probe,class,symbol\n1,A,AR\n2,A,EGFR\n3,A,ESR1\n4,B,KRAS\n5,B,MYC\n"),
        ("columns.csv", "A,B\nAR,KRAS\nEGFR,MYC\nESR1,\n"),
        ("sets.gmt", "A\tna\tAR\tEGFR\tESR1\nB\tna\tKRAS\tMYC\n"),
    ],
)
def test_every_form_of_markers_reads_alike(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    table = read_published(tmp_path / name)
    values = table.values.loc["mrna"]
    assert table.kind == "markers"
    assert {subtype: list(values.index[values[subtype] == 1]) for subtype in values} == MARKERS


def test_centroids_from_a_european_spreadsheet_read_alike(tmp_path):
    table = stored("centroids").assign(EntrezGene=range(30))
    table.to_csv(tmp_path / "table.csv", sep=";", decimal=",", encoding="utf-8-sig")
    ours = read_published(tmp_path / "table.csv").values
    pd.testing.assert_frame_equal(ours, read_published(CENTROIDS).values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene\tA\ng0\t1\ng1\t2\n", "nor a table of 2 to 30"),
        ("gene\tA\tA\ng0\t1\t3\ng1\t2\t1\n", "nor a table of 2 to 30"),
        ("gene\tA\tB\ng0\t1\t\ng1\t2\t1\n", "'g0' needs a number"),
    ],
)
def test_a_faulty_table_gets_a_clear_message(tmp_path, text, message):
    (tmp_path / "table.tsv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_published(tmp_path / "table.tsv")


def test_templates_assign_those_who_show_them_and_few_others(tmp_path):
    rng = np.random.default_rng(0)
    owner, high = np.arange(90) % 3, np.arange(90) < 60
    truth = np.r_[np.arange(90) % 3, np.full(90, -1)]
    values = rng.normal(8, 1, (180, 90)) + 2 * (truth[:, None] == owner) * np.where(high, 1, -1)
    frame = pd.DataFrame(values).add_prefix("g").rename(index="P{:03}".format)
    table = {"gene": frame.columns, "class": owner + 1, "direction": np.where(high, "up", "down")}
    pd.DataFrame(table).to_csv(tmp_path / "markers.csv", index=False)
    called = assign(tmp_path / "markers.csv", {"mrna": frame}).subtypes["subtype"]
    assert list(called[:90]) == list(truth[:90] + 1)
    assert (called[90:] == "unassigned").mean() >= 0.9


def test_the_centroids_of_a_panel_stand_in_for_its_model(tmp_path):
    cohort = simulate_cohort(200, views={"mrna": "linear", "mirna": "continuous"}, informative=0.4)
    training = train_model(cohort[:120], cohort.clinical["subtype"][:120], panel=40)
    training.findings.tables["centroids"].to_csv(tmp_path / "centroids.tsv", sep="\t", index=False)
    called = assign(tmp_path / "centroids.tsv", Cohort(cohort[120:].views)).subtypes["subtype"]
    assert (called == cohort.clinical["subtype"][120:]).mean() > 0.95
