"""Where results go must never cost a user their files."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

import omistrat
from omistrat import InputError, OmistratWarning
from omistrat.report import write

QUICK = {"method": "kmeans", "k": 3, "quick": True, "jobs": 1}


@pytest.fixture(scope="module")
def earlier(planted_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("earlier") / "results"
    omistrat.analyse(planted_folder, out=out, **QUICK)
    return out


@pytest.fixture
def results(earlier, tmp_path):
    return shutil.copytree(earlier, tmp_path / "results")


def test_the_working_directory_and_the_data_in_it_stay_where_they_are(
    results, planted_folder, monkeypatch
):
    data = shutil.copytree(planted_folder, results / "data")
    inodes = [path.stat().st_ino for path in (results, data / "mrna.tsv")]
    monkeypatch.chdir(results)
    omistrat.analyse("data", out=".", overwrite=True, **QUICK | {"k": 2})
    assert [path.stat().st_ino for path in (results, data / "mrna.tsv")] == inodes
    assert "k = 2" in Path("run.toml").read_text()


def test_overwrite_never_deletes_an_input(results, planted_folder):
    attempts = [
        (omistrat.assign, (results, planted_folder), {}),
        (omistrat.assign, (results / "model.omistrat", planted_folder), {}),
        (omistrat.diff, (planted_folder,), {"clinical": results / "subtypes.tsv", "by": "subtype"}),
    ]
    before = set(results.rglob("*"))
    for workflow, arguments, options in attempts:
        with pytest.raises(InputError, match="is an input"):
            workflow(*arguments, out=results, overwrite=True, **options)
    assert set(results.rglob("*")) == before


def test_results_inside_the_data_folder_are_not_read_as_data(planted_folder, tmp_path):
    data = shutil.copytree(planted_folder, tmp_path / "data")
    first = omistrat.analyse(data, out=data / "results", **QUICK)
    again = omistrat.analyse(config=data / "results" / "run.toml", jobs=1)
    assert again.checksums == first.checksums
    assert again.summary == first.summary


def test_a_home_path_is_refused_before_any_work(results, monkeypatch):
    monkeypatch.setenv("HOME", str(results.parent))
    with pytest.raises(InputError, match="already exists"):
        omistrat.analyse("absent", out="~/results")


def test_data_kept_among_the_tables_outlives_overwrite(results, planted_folder):
    data = shutil.copytree(planted_folder, results / "tables" / "in")
    omistrat.analyse(data, out=results, overwrite=True, **QUICK)
    assert (data / "mrna.tsv").read_bytes() == (planted_folder / "mrna.tsv").read_bytes()


def test_a_folder_that_is_taken_meanwhile_costs_no_work(planted, tmp_path, monkeypatch):
    out = tmp_path / "out"
    monkeypatch.setattr(
        write, "write_report", lambda *_: (out / "theirs").mkdir(parents=True, exist_ok=True)
    )
    with pytest.warns(OmistratWarning, match="out-2"):
        result = omistrat.analyse(planted, out=out, **QUICK)
    assert (result.settings.out / "subtypes.tsv").is_file()
    assert [path.name for path in out.iterdir()] == ["theirs"]


def test_a_full_disk_is_named_and_costs_no_work(planted, tmp_path, monkeypatch):
    def write_report(*arguments):
        if not any("elsewhere" in str(each) for each in arguments if isinstance(each, Path)):
            raise OSError(28, "No space left on device")

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "elsewhere"))
    monkeypatch.setattr(write, "write_report", write_report)
    with pytest.raises(InputError, match=r"out: No space left.*elsewhere"):
        omistrat.analyse(planted, out=tmp_path / "out", **QUICK)
    assert len(list(tmp_path.glob("elsewhere/*/subtypes.tsv"))) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["elsewhere"]


def test_a_file_whose_name_is_not_text_is_refused_before_the_work(planted_folder, tmp_path):
    data = shutil.copytree(planted_folder, tmp_path / "study")
    garbled = (data / "mrna.tsv").rename(data / os.fsdecode(b"g\xe8nes.tsv"))
    for given in (data, garbled):
        with pytest.raises(omistrat.InputError, match=r"Rename 'g\?nes.tsv'"):
            omistrat.read_cohort(given)


def test_a_folder_whose_name_is_not_text_is_read_and_saved_to(planted_folder, tmp_path):
    data = shutil.copytree(planted_folder, tmp_path / os.fsdecode(b"\xe9tude"))
    omistrat.analyse(data, out=data / "out", **QUICK)
    assert '"?tude"' in (data / "out" / "summary.json").read_text()
