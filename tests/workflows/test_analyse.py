import json
import shutil
import tomllib

import pandas as pd
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

import omistrat
from omistrat import Cohort, InputError, simulate_cohort

RESULT_FILES = {"subtypes.tsv", "summary.json", "report.html", "model.omistrat", "run.toml"}


@pytest.fixture(scope="module")
def saved(planted_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("run") / "results"
    options = {"covariates": "age", "compare_to": "Subtype", "seed": 7, "jobs": 1}
    return omistrat.analyse(planted_folder, out=out, **options), out


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_the_planted_subtypes_are_found_and_hold_up(saved, planted):
    result, _ = saved
    assert adjusted_rand_score(planted.clinical["subtype"], result.subtypes["subtype"]) == 1
    assert (result.summary["method"], result.summary["k"]) == ("auto", 3)
    assert result.summary["stability"] > 0.95
    assert result.summary["structure"]["p_value"] < 0.05
    assert result.summary["survival"]["p_value"] < 0.01


def test_the_folder_holds_what_the_result_does(saved):
    result, out = saved
    assert {path.name for path in out.iterdir()} == RESULT_FILES | {"tables", "figures"}
    assert json.loads((out / "summary.json").read_text()) == result.summary
    written = pd.read_csv(out / "subtypes.tsv", sep="\t", index_col="patient")
    pd.testing.assert_frame_equal(written, result.subtypes, check_index_type=False)
    assert {path.stem for path in (out / "tables").iterdir()} == result.tables.keys() - {"subtypes"}


def test_run_toml_repeats_every_byte_on_other_jobs(saved, tmp_path):
    _, out = saved
    omistrat.analyse(config=out / "run.toml", out=tmp_path / "again", jobs=2)
    first, again = contents(out), contents(tmp_path / "again")
    assert [str(name) for name in first if first[name] != again.get(name)] == []


def test_a_repeat_tells_changed_files_from_moved_ones(saved, planted_folder, tmp_path):
    options = {"config": saved[1] / "run.toml", "quick": True}
    moved = shutil.copytree(planted_folder, tmp_path / "moved")
    assert "changed" not in str(omistrat.analyse(moved, **options).summary["notes"])
    lines = (moved / "mrna.tsv").read_text().splitlines()
    (moved / "mrna.tsv").write_text("\n".join(lines[:-1]))
    assert "'mrna.tsv'" in omistrat.analyse(moved, **options).summary["notes"]["input"][0]


def test_a_cohort_in_memory_in_another_order_gives_the_same(saved, planted):
    views = {name: frame.iloc[::-1, ::-1] for name, frame in reversed(planted.views.items())}
    result = omistrat.analyse(Cohort(views, planted.clinical), seed=7, covariates="age")
    pd.testing.assert_frame_equal(result.subtypes, saved[0].subtypes)


@pytest.mark.parametrize("method", ["auto", "kmeans", "snf"])
def test_noise_has_no_subtypes_unless_a_k_is_given(method, tmp_path):
    noise = simulate_cohort(80, effect=0, n_features=50)
    result = omistrat.analyse(noise, method=method, out=tmp_path / "none")
    assert result.summary["k"] == 1
    assert set(result.subtypes["subtype"]) == {1}
    forced = omistrat.analyse(noise, method=method, k=3, quick=True).summary
    assert forced["k"] == 3
    assert forced["structure"]["p_value"] > 0.05


def test_the_outcome_chooses_nothing(planted):
    shuffled = planted.clinical.sample(frac=1, random_state=0).set_axis(planted.patients)
    first, second = (
        omistrat.analyse(cohort, quick=True).subtypes
        for cohort in (planted, planted.with_clinical(shuffled))
    )
    pd.testing.assert_frame_equal(first, second)


def test_any_scikit_learn_clusterer_gets_the_whole_analysis(planted, tmp_path):
    result = omistrat.analyse(planted, method=AgglomerativeClustering(3), out=tmp_path / "own")
    assert (result.summary["method"], result.summary["k"]) == ("AgglomerativeClustering", 3)
    assert result.summary["stability"] > 0.95


def test_a_users_method_keeps_its_k_and_is_left_unfitted(planted):
    method = omistrat.get_method("kmeans", n_clusters=2, random_state=5)
    summary = omistrat.analyse(planted, method=method, quick=True).summary
    assert (summary["k"], summary["settings"]["seed"]) == (2, 5)
    assert not hasattr(method, "labels_")


def test_options_beat_the_config_and_parameters_merge(planted, tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text('method = "kmeans"\nk = 2\nquick = true\n[param]\nn_starts = 3\n')
    result = omistrat.analyse(
        planted, config=config, k=4, param={"max_iter": 9}, out=tmp_path / "o"
    )
    recorded = tomllib.loads((tmp_path / "o" / "run.toml").read_text())
    assert result.summary["k"] == recorded["k"] == 4
    assert recorded["param"] == {"n_starts": 3, "max_iter": 9}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k = [", "not valid TOML"),
        ("metod = 'snf'", "Did you mean 'method'"),
        ("folds = 1", r"settings\.toml: `folds=`"),
        ("[record]\nformat = 99", "newer omistrat"),
        ("[record]\ncommand = 'diff'", "omistrat diff"),
    ],
)
def test_a_bad_config_is_refused(planted, tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        omistrat.analyse(planted, config=tmp_path / "settings.toml")
