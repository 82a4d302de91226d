"""Result folders of format 1, cut to the files that scripts read. Never remake them."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import omistrat

STORED = Path(__file__).with_name("format-1")


def keys(summary, above=()):
    for name, value in summary.items():
        yield (*above, name)
        if isinstance(value, dict) and name not in ("notes", "weights"):
            yield from keys(value, (*above, name))


@pytest.mark.parametrize("name", ["run", "compare", "predict", "outcome", "diff"])
def test_a_folder_repeats_over_itself_and_loses_no_name(command, tmp_path, name):
    folder = shutil.copytree(STORED / name, tmp_path / name)
    inputs = [STORED / "run", STORED / "study"] if name == "predict" else [STORED / "study"]
    options = "--config", STORED / name / "run.toml", "--jobs", 1, "--out", folder, "--overwrite"
    done = command(name, *inputs, *options)
    assert (done.status, "has changed" in done.err) == (0, False)

    then, now = (json.loads((f / "summary.json").read_text()) for f in (STORED / name, folder))
    assert set(keys(then)) <= set(keys(now))
    for path in (STORED / name).rglob("*.tsv"):
        paths = path, folder / path.relative_to(STORED / name)
        old, new = (pd.read_csv(each, sep="\t") for each in paths)
        assert set(old) <= set(new)
        if path.name == "subtypes.tsv":
            pd.testing.assert_frame_equal(old[["patient", "subtype"]], new[["patient", "subtype"]])


def test_a_folder_keeps_assigning_patients():
    stored = pd.read_csv(STORED / "predict" / "subtypes.tsv", sep="\t", index_col="patient")
    answers = omistrat.load_model(STORED / "run").predict(omistrat.read_cohort(STORED / "study"))
    assert answers["subtype"].to_dict() == stored["subtype"].to_dict()
