import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans

import omistrat
from omistrat import InputError, simulate_cohort
from omistrat.datasets.gradients import simulate_gradients
from omistrat.integrate.stack import Stack
from omistrat.prepare.step import Prepare
from omistrat.workflows.comparison.tasks import Job

OPTIONS = {"method": ["kmeans", "snf"], "k": "2-4", "folds": 3, "repeats": 1}


@pytest.fixture(scope="module")
def serial(planted):
    return omistrat.compare(planted, jobs=1, compare_to="subtype", **OPTIONS)


def assert_same(first, second):
    assert first.summary == second.summary
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name], check_exact=True)


def fragile(marker, *, always=False):
    """A clusterer that kills the worker process it runs in: once, or every time."""
    parent = os.getpid()

    # Defined in a function, so that it travels to workers by value.
    class Fragile(ClusterMixin, BaseEstimator):
        def __init__(self, n_clusters=2):
            self.n_clusters = n_clusters

        def fit(self, points, y=None):
            if os.getpid() != parent and (always or not Path(marker).exists()):
                Path(marker).touch()
                os.kill(os.getpid(), signal.SIGKILL)
            self.labels_ = KMeans(self.n_clusters, random_state=0).fit(points).labels_
            return self

    return Fragile()


def test_the_planted_k_wins(serial):
    table = serial.tables["comparison"]
    assert len(table) == 6
    assert table.iloc[0][["k", "stability", "ari_subtype", "pareto"]].tolist() == [3, 1, 1, True]
    total = 8 * table["modularity"] + 2 * table["stability"] + table["boundaries"]
    np.testing.assert_allclose(table["score"], total / 11)
    assert table.iloc[0][["boundaries", "distinct_groups"]].tolist() == [1, 3]
    assert serial.summary["survival"]["test"] == "log-rank"


def test_a_row_agrees_with_a_run_of_that_method(serial, planted):
    run = omistrat.analyse(planted, method="snf", k=4, folds=3, repeats=1)
    row = serial.tables["comparison"].set_index(["method", "k"]).loc["snf", 4]
    assert row["stability"] == pytest.approx(run.summary["stability"])
    labels = serial.tables["comparison_subtypes"]["snf, k=4"]
    assert labels.tolist() == run.subtypes["subtype"].tolist()


def test_preparation_and_integration_are_shared(planted, monkeypatch):
    calls = []
    for owner, name in ((Prepare, "fit_transform"), (Stack, "represent")):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, o=original, n=name: calls.append(n) or o(*a))
    options = OPTIONS | {"method": ["em", "em-star", "snf"], "grid": {"n_starts": [1, 5]}}
    table = omistrat.compare(planted, jobs=1, **options).tables["comparison"]
    assert {"em (n_starts=1)", "em (n_starts=5)"} < set(table["method"])
    # The search for copies, three folds, everyone, and at most the winner again.
    assert calls.count("fit_transform") == 6
    assert calls.count("represent") <= 5


def test_a_failing_method_becomes_a_row(planted, tmp_path):
    class Broken(KMeans):
        def fit(self, points, y=None, sample_weight=None):
            if self.n_clusters == 3:
                raise ZeroDivisionError("<b>no</b>")
            return super().fit(points)

    options = OPTIONS | {"method": [Broken(random_state=0), "kmeans"], "out": tmp_path / "out"}
    table = omistrat.compare(planted, jobs=1, **options).tables["comparison"]
    assert table["error"].notna().tolist() == [False] * 5 + [True]
    assert "ZeroDivisionError" in table["error"].iloc[-1]
    assert "<b>no</b>" not in (tmp_path / "out" / "report.html").read_text()


def test_ranking_on_survival_keeps_its_p_value_valid():
    options = {"method": "kmeans", "k": "2-8", "quick": True, "jobs": 1, "weight": {"survival": 1}}
    naive, valid = [], []
    for seed in range(30):
        noise = simulate_cohort(
            150, views={"x": "continuous"}, n_features=10, effect=0, hazard_ratio=1, seed=seed
        )
        result = omistrat.compare(noise, param={"n_starts": 1}, **options)
        naive.append(result.tables["comparison"]["logrank_p"].iloc[0])
        valid.append(result.summary["survival"]["p_value"])
    assert np.mean(naive) < 0.3
    assert 0.35 < np.mean(valid) < 0.7


def test_selection_by_survival_shows_no_circular_p_value(planted):
    result = omistrat.compare(planted, jobs=1, select="cox", permutations=19, **OPTIONS)
    assert "logrank_p" not in result.tables["comparison"]
    assert result.summary["survival"]["p_value"] >= 6 / 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": {"stabilty": 1}}, "Did you mean 'stability'"),
        ({"weight": {"stability": -1}}, "positive"),
        ({"weight": {"stability": 1}, "quick": True}, "quick=True` skips"),
        ({"grid": {"no_such": [1]}}, "no parameter"),
        ({"k": 1}, "between 2"),
    ],
)
def test_wrong_options_are_refused(planted, options, message):
    with pytest.raises(InputError, match=message):
        omistrat.compare(planted, **(OPTIONS | options))


def test_two_jobs_give_the_same(serial, planted):
    assert_same(serial, omistrat.compare(planted, jobs=2, compare_to="subtype", **OPTIONS))


def test_a_killed_worker_changes_nothing(planted, tmp_path):
    options = OPTIONS | {"method": [fragile(tmp_path / "killed"), "snf"]}
    result = omistrat.compare(planted, jobs=2, **options)
    assert (tmp_path / "killed").exists()
    assert_same(result, omistrat.compare(planted, jobs=1, **options))


def test_workers_that_die_while_starting_do_not_hang_the_comparison(planted, tmp_path, monkeypatch):
    dying = "import os, sys\nif '--process-name' in sys.orig_argv:\n    os._exit(1)\n"
    (tmp_path / "sitecustomize.py").write_text(dying)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(InputError, match="killed"):
        omistrat.compare(planted, method=["kmeans", "snf"], k=3, jobs=2, quick=True)


def test_successive_comparisons_do_not_share_a_job(planted):
    for k in (2, 3):
        result = omistrat.compare(planted, method=["kmeans", "snf"], k=k, jobs=2, quick=True)
        assert result.tables["comparison"]["k"].tolist() == [k, k]


def test_a_task_that_always_kills_its_worker_becomes_a_row(planted, tmp_path):
    methods = [fragile(tmp_path / "killed", always=True), "snf"]
    result = omistrat.compare(planted, method=methods, k=3, jobs=2, quick=True)
    assert result.tables["comparison"]["error"].str.contains("killed", na=False).tolist() == [
        False,
        True,
    ]


def test_a_dask_cluster_gives_the_same_even_if_a_worker_dies(serial, planted, tmp_path):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        address = cluster.scheduler_address
        assert_same(
            serial, omistrat.compare(planted, scheduler=address, compare_to="subtype", **OPTIONS)
        )
        options = OPTIONS | {"method": [fragile(tmp_path / "killed"), "snf"]}
        result = omistrat.compare(planted, scheduler=client, **options)
    assert (tmp_path / "killed").exists()
    assert_same(result, omistrat.compare(planted, jobs=1, **options))


def test_a_killed_command_resumes(planted_folder, tmp_path, monkeypatch, command):
    monkeypatch.setenv("OMISTRAT_CACHE", str(tmp_path / "cache"))
    arguments = ["compare", planted_folder, "--method", "kmeans,snf", "--jobs", "1", "--out"]
    with subprocess.Popen(
        [sys.executable, "-m", "omistrat", *arguments, tmp_path / "resumed"]
    ) as running:
        while len(list(tmp_path.glob("cache/**/*.task"))) < 3 and running.poll() is None:
            time.sleep(0.005)
        running.kill()
    kept = len(list(tmp_path.glob("cache/**/*.task")))
    assert 3 <= kept < 22
    assert not (tmp_path / "resumed").exists()

    ran, run = [], Job.run
    monkeypatch.setattr(Job, "run", lambda job, task: ran.append(task) or run(job, task))
    assert command(*arguments, tmp_path / "resumed").status == 0
    assert len(ran) == 22 - kept
    assert not list(tmp_path.glob("cache/**/*.task"))
    assert command(*arguments, tmp_path / "whole").status == 0
    for name in ("subtypes.tsv", "summary.json", "tables/comparison.tsv"):
        assert (tmp_path / "resumed" / name).read_text() == (tmp_path / "whole" / name).read_text()
    assert json.loads((tmp_path / "whole" / "summary.json").read_text())["k"] == 3


def interrupt(planted, monkeypatch, **options):
    """Run every task of a comparison, and stop before its checkpoints are cleared."""
    with monkeypatch.context() as patch:
        patch.setattr("omistrat.workflows.compare._judge", lambda *_, **__: sys.exit(130))
        with pytest.raises(SystemExit):
            omistrat.compare(planted, **options)


def test_a_resumed_comparison_tries_failures_again(planted, monkeypatch):
    options = {"method": "kmeans", "k": 3, "quick": True, "jobs": 1}
    with monkeypatch.context() as patch:
        patch.setattr(Job, "run", lambda job, task: job.failed(task, "Out of memory."))
        interrupt(planted, monkeypatch, **options)
    assert omistrat.compare(planted, **options).summary["compare"]["failed"] == 0


def test_an_edited_clusterer_does_not_resume_from_its_old_results(planted, monkeypatch):
    class Mine(ClusterMixin, BaseEstimator):
        def __init__(self, n_clusters=2):
            self.n_clusters = n_clusters

        def fit(self, points, y=None):
            self.labels_ = np.arange(len(points)) % self.n_clusters
            return self

    def fit(self, points, y=None):
        self.labels_ = KMeans(self.n_clusters, n_init=10, random_state=0).fit(points).labels_
        return self

    options = {"method": [Mine()], "k": 3, "quick": True, "jobs": 1, "compare_to": "subtype"}
    interrupt(planted, monkeypatch, **options)
    Mine.fit = fit
    assert omistrat.compare(planted, **options).tables["comparison"]["ari_subtype"][0] == 1


def test_a_winner_that_follows_a_batch_is_called_out(planted):
    cohort = planted.with_clinical(planted.clinical.rename(columns={"subtype": "plate"}))
    result = omistrat.compare(cohort, method="kmeans", k=3, quick=True, jobs=1)
    assert [each["name"] for each in result.summary["confounders"]] == ["plate"]


def test_an_empty_column_of_labels_is_no_perfect_match(planted):
    cohort = planted.with_clinical(planted.clinical.assign(empty=np.nan))
    with pytest.raises(InputError, match="holds no label"):
        omistrat.compare(cohort, compare_to="empty", **OPTIONS)


def test_splitting_off_an_outlier_does_not_win(planted):
    mrna = planted.views["mrna"].copy()
    mrna.iloc[0] += np.random.default_rng(0).choice([-100, 100], mrna.shape[1])
    options = {
        "method": ["hierarchical", "snf"],
        "param": {"linkage": "average", "scale": "centre"},
    }
    table = omistrat.compare(mrna, k=2, quick=True, jobs=1, **options).tables["comparison"]
    assert table["modularity"][1] < 0.01 < table["modularity"][0]
    assert table[["method", "lopsided", "pareto_front"]].to_numpy().tolist() == [
        ["snf", False, 1],
        ["hierarchical", True, 2],
    ]


def test_labels_that_picked_the_winner_get_no_p_value(planted):
    options = {"method": "kmeans", "k": "2-3", "compare_to": "sex", "quick": True, "jobs": 1}
    for weight, shown in (({"ari_sex": 1}, False), ({}, True)):
        summary = omistrat.compare(planted, weight=weight, **options).summary
        assert (summary["agreement"]["sex"]["p_value"] is not None) == shown


def test_selection_by_survival_can_be_significant_among_many_rows():
    views = {"x": "continuous"}
    cohort = simulate_cohort(150, views=views, n_features=30, n_subtypes=2, hazard_ratio=20)
    options = {"method": "kmeans", "k": 2, "grid": {"max_iter": range(20, 32)}, "quick": True}
    result = omistrat.compare(cohort, select="cox", param={"n_starts": 1}, jobs=1, **options)
    assert 0.03 < result.summary["survival"]["p_value"] < 0.05


def test_a_cache_that_cannot_be_written_stops_nothing(planted, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("OMISTRAT_CACHE", str(tmp_path / "file"))
    assert omistrat.compare(planted, method="kmeans", k=3, quick=True, jobs=1).summary["k"] == 3


def test_the_split_of_one_outlying_class_from_the_rest_does_not_win():
    rng, truth = np.random.default_rng(0), np.arange(120) % 4
    centres = rng.normal(0, 0.6, (4, 80)) * [[4], [1], [1], [1]]
    values = centres[truth] + rng.standard_normal((120, 80))
    options = {"method": "kmeans", "k": "2-6", "folds": 3, "repeats": 1, "jobs": 1}
    table = omistrat.compare(values, **options).tables["comparison"]
    assert table["k"][table["silhouette"].idxmax()] == 2
    assert table["k"][0] == 4


def test_the_winner_gets_the_verdict_of_a_run():
    cohort, options = simulate_gradients(80), {"method": "kmeans", "k": 4, "repeats": 1, "jobs": 1}
    compared, run = omistrat.compare(cohort, **options), omistrat.analyse(cohort, **options)
    assert compared.summary["structure"] == run.summary["structure"]
    pd.testing.assert_frame_equal(compared.tables["boundaries"], run.tables["boundaries"])


def test_the_reported_command_runs_the_winner(planted_folder, tmp_path, monkeypatch, command):
    options = {"method": "snf", "k": 5, "grid": {"n_neighbours": [7]}, "select": "mad", "seed": 3}
    result = omistrat.compare(planted_folder, quick=True, jobs=1, **options)
    line = result.summary["compare"]["command"]
    assert str(planted_folder.parent) not in line
    monkeypatch.chdir(planted_folder.parent)
    assert command(*shlex.split(line)[1:], "--quick", "--out", tmp_path / "run").status == 0
    again = pd.read_csv(tmp_path / "run" / "subtypes.tsv", sep="\t")
    assert again["subtype"].tolist() == result.subtypes["subtype"].tolist()


def test_an_altered_checkpoint_is_computed_again(planted, tmp_path, monkeypatch):
    monkeypatch.setenv("OMISTRAT_CACHE", str(tmp_path))
    options = {"method": "kmeans", "k": 3, "quick": True, "jobs": 1}
    interrupt(planted, monkeypatch, **options)
    (kept,) = tmp_path.glob("**/*.task")
    kept.write_text(kept.read_text().replace('"train"', '"other"'))
    assert omistrat.compare(planted, **options).summary["k"] == 3


def test_workers_end_with_a_killed_command(planted_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("OMISTRAT_CACHE", str(tmp_path))
    arguments = ["compare", planted_folder, "--jobs", "2", "--out", tmp_path / "out"]
    with subprocess.Popen([sys.executable, "-m", "omistrat", *arguments]) as running:
        while not list(tmp_path.glob("**/*.task")) and running.poll() is None:
            time.sleep(0.05)
        children = psutil.Process(running.pid).children()
        running.kill()
    _, left = psutil.wait_procs(children, timeout=30)
    assert len(children) >= 2
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_cluster_without_workers_warns_and_a_lost_one_is_named(planted, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("omistrat.workflows.comparison.execute._QUIET_SECONDS", 0.2)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        said = []
        monkeypatch.setattr(
            "omistrat.workflows.comparison.execute.warn",
            lambda message: (said.append(message), cluster.close()),
        )
        with pytest.raises(InputError, match="scheduler has stopped"):
            omistrat.compare(planted, scheduler=cluster.scheduler_address, **OPTIONS)
    assert "no workers" in said[0]
