import tomllib

import numpy as np
import pandas as pd
import pytest
import tomli_w

from omistrat import analyse, read_cohort
from omistrat.workflows.settings.base import read_config

GENES = [f"ENSG{number:011}" for number in range(900_000, 900_050)]


def test_inspect_tells_how_files_were_understood(command, tmp_path):
    a, b = "TCGA-AA-0001", "TCGA-AA-0002"
    (tmp_path / "mrna.csv").write_text(f"gene,{a}-01,{a}-11,{b}-01,{b}-06\nTP53,1,2,3,900\n")
    (tmp_path / "meth.csv").write_text(f"probe,{a}\ncg000001,0.5\n")
    (tmp_path / "clinical.csv").write_text(f"id,OS.time,OS\n{a},10,1\n{b},20,0\n")
    shown = command("inspect", tmp_path)
    assert shown.status == 0
    text = " ".join(shown.out.split())
    for words in (f"{a}-11", f"{b}-06", "Normal tissue", "beta", "1 have every view", "1 events"):
        assert words in text
    assert "--replicates" in shown.err

    alone = command("inspect", tmp_path / "clinical.csv")
    assert (alone.status, "2 patients, and no omics matrix" in alone.out) == (0, True)


def test_inspect_refuses_as_run_does(command, tmp_path):
    (tmp_path / "x.csv").write_text(",a,b\nc,1,2\n")
    refused = command("inspect", tmp_path)
    assert (refused.status, "--patients-in" in refused.err) == (2, True)
    assert command("inspect", tmp_path, "--patients-in", "rows").status == 0


def test_views_picks_one_of_two_cohorts(command, log_view, tmp_path):
    view = log_view([f"P{number:02}" for number in range(50)], GENES)
    view[:20].T.to_csv(tmp_path / "first.csv")
    view[20:].T.to_csv(tmp_path / "second.csv")
    assert command("inspect", tmp_path).status == 2
    assert "30 patients" in command("inspect", tmp_path, "--views", "second").out
    result = analyse(tmp_path, views="second", k=2, quick=True)
    assert list(result.subtypes.index) == list(view.index[20:])


def test_samples_that_are_clustered_are_not_listed_as_left_out(command, log_view, tmp_path):
    view = log_view([f"P{number:02}" for number in range(30)], GENES)
    view.T.to_csv(tmp_path / "mrna.csv")
    clinical = {"source": ["A"] * 25 + ["B"] * 5, "age": [*range(40, 65), *[None] * 5]}
    pd.DataFrame(clinical, view.index).to_csv(tmp_path / "clinical.csv")
    shown = command("inspect", tmp_path).out
    assert "To check in clinical.csv (5)" in shown
    assert "30 patients" in shown
    assert "Left out" not in shown


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    rng = np.random.default_rng(0)
    view = pd.DataFrame(rng.normal(size=(12, 20)).round(2)).add_prefix("M").add_prefix("P", axis=0)
    view.assign(nodes=np.arange(12) % 5).reset_index(names="patient").to_csv(folder / "a.csv")
    view.T.add_prefix("X", axis=0).rename_axis("gene").to_csv(folder / "b.tsv", sep="\t")
    dead = np.arange(12) % 3 == 0
    clinical = pd.DataFrame(
        {
            "days_to_death": np.where(dead, 300, np.nan),
            "followup_days": np.arange(12) + 10,
            "vital_status": 1 - dead,
            "weeks": np.arange(12) + 1,
        },
        view.index,
    )
    text = "Our patients\n\n" + clinical.rename_axis("id").to_csv(sep=";")
    (folder / "outcomes.csv").write_text(text, encoding="utf-16")
    return folder


def reading(path):
    options = read_config(path)
    return read_cohort(options.pop("data"), **options)


def test_a_saved_reading_gives_the_same_cohort_and_leaves_nothing_in_doubt(command, study):
    saved = study / "study.toml"
    assert "Warning" in command("inspect", study, "--save", saved).err
    again = command("inspect", "--config", saved)
    assert (again.status, "Warning" in again.err) == (0, False)
    plain, configured = read_cohort(study), reading(saved)
    for name, view in plain.views.items():
        pd.testing.assert_frame_equal(configured.views[name], view)
    pd.testing.assert_frame_equal(configured.clinical, plain.clinical, check_like=True)
    pd.testing.assert_frame_equal(configured.survival.table, plain.survival.table)


def test_each_guess_can_be_overruled_and_the_corrections_reach_a_run(command, study, tmp_path):
    saved = tmp_path / "study.toml"
    command("inspect", study, "--save", saved)
    options = tomllib.loads(saved.read_text())
    assert (
        options["per_file"]["outcomes.csv"].items() >= {"delimiter": ";", "header_row": 3}.items()
    )
    options["per_file"]["a.csv"]["clinical_columns"] = ["M0"]
    options["per_file"]["b.tsv"]["role"] = "ignore"
    options |= {"last_seen": ["weeks"], "time_unit": "weeks"}
    saved.write_text(tomli_w.dumps(options))
    cohort = reading(saved)
    assert list(cohort.views) == ["a"]
    assert ("nodes" in cohort.views["a"], "M0" in cohort.clinical) == (True, True)
    assert cohort.survival.table["time"]["P1"] == 14

    out = tmp_path / "out"
    ran = command("run", "--config", saved, "-k", 2, "--method", "kmeans", "--quick", "--out", out)
    assert ran.status == 0
    assert read_config(out / "run.toml")["per_file"] == options["per_file"]


def test_a_refused_reading_is_saved_too_and_no_file_is_lost(command, tmp_path):
    (tmp_path / "x.txt").write_text("a;b;c\nmade;by;hand\n:a:b\nc:1:2\n")
    saved = tmp_path / "study.toml"
    assert command("inspect", tmp_path / "x.txt", "--save", saved).status == 2
    options = tomllib.loads(saved.read_text())
    options["per_file"] = {"x.txt": {"delimiter": ":", "header_row": 3, "patients_in": "columns"}}
    saved.write_text(tomli_w.dumps(options))
    assert reading(saved).views["x"].to_dict() == {"c": {"a": 1, "b": 2}}
    refused = command("inspect", tmp_path, "--save", saved)
    assert (refused.status, "may hold corrections" in refused.err) == (2, True)
