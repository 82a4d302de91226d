import json
import os
import signal
import subprocess
import sys

import pytest

from omistrat.datasets.demo import DEMO_FOLDER
from omistrat.methods.catalogue import CATALOGUE

COMMANDS = [
    "demo",
    "inspect",
    "run",
    "compare",
    "predict",
    "outcome",
    "diff",
    "download",
    "methods",
]


def test_help_lists_every_command_without_loading_numerical_libraries():
    arguments = [sys.executable, "-X", "importtime", "-m", "omistrat", "--help"]
    finished = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert all(f" {name} " in finished.stdout for name in COMMANDS)
    assert not [name for name in ("numpy", "pandas", "matplotlib") if name in finished.stderr]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(command, name):
    finished = command(name, "--help")
    assert finished.status == 0
    assert f"omistrat {name}" in finished.out


def test_the_shell_completes_commands_options_and_methods():
    def complete(*words):
        asked = {
            "_OMISTRAT_COMPLETE": "complete_bash",
            "COMP_WORDS": " ".join(["omistrat", *words]),
        }
        environment = os.environ | asked | {"COMP_CWORD": str(len(words))}
        arguments = [sys.executable, "-m", "omistrat"]
        return subprocess.run(
            arguments, env=environment, capture_output=True, text=True
        ).stdout.split()

    assert complete("ins") == ["inspect"]
    assert complete("run", "--sel") == ["--select"]
    assert complete("run", "--method", "em") == ["em", "em-star"]


def test_the_catalogue_is_listed_and_every_parameter_explained(command, monkeypatch):
    shown = []
    assert all(name in command("methods").out for name in ("auto", "icluster-bayes"))
    monkeypatch.setattr("omistrat.cli.methods.show_table", shown.append)
    for name in CATALOGUE:
        assert "Reference" in command("methods", name).out
        assert shown[-1].query("meaning == ''")["parameter"].tolist() == [], name


def test_run_prints_a_verdict_and_never_overwrites(command, planted_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = "--quick", "--method", "kmeans", "--k", "3", "--param", "n_starts=5"
    finished = command("run", planted_folder, *options)
    assert finished.status == 0
    assert "report.html" in finished.out
    summary = json.loads((tmp_path / "omistrat-results" / "summary.json").read_text())
    assert summary["parameters"]["n_starts"] == 5
    assert command("run", planted_folder, *options, "--out", "omistrat-results").status == 2
    assert command("run", planted_folder, *options).status == 0
    assert {path.name for path in tmp_path.iterdir()} == {"omistrat-results", "omistrat-results-2"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--k", "500"], "smaller k"),
        (["--k", "three"], "such as 4"),
        (["--k", "5-3"], "upwards"),
        (["-k", "2,4"], "no gaps"),
        (["--encoding", "hex"], "no such encoding"),
        (["--covariates", "age", "sex"], "with commas"),
        (["--method", "snff"], "Did you mean 'snf'"),
        (["--select", "best"], "--select cannot be 'best'"),
        (["--seed", "-1"], "--seed"),
        (["--jobs", "0"], "--jobs"),
        (["--param", "n_starts"], "NAME=VALUE"),
        (["--method", "kmeans", "--param", "n_starts=many"], "n_starts"),
        (["--method", "kmeans", "--param", "n_starts=0"], "n_starts"),
        (["--param", "n_features=1.5"], "n_features"),
        (["--covariates", "agee"], "Did you mean 'age'"),
        (["--views", "[b]x[/b]"], "'[b]x[/b]'"),
        (["--clinical-view", "os_time"], "os_time"),
        (["--config", "absent.toml"], "absent.toml"),
        (["absent.tsv"], "absent.tsv"),
    ],
)
def test_wrong_input_gives_one_message_and_no_folder(
    command, planted_folder, tmp_path, options, message
):
    finished = command("run", planted_folder, "--out", tmp_path / "out", *options)
    assert finished.status == 2
    assert finished.err.count("Error:") == 1
    assert message in finished.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_leaves_no_folder(planted_folder, tmp_path, stop):
    arguments = [sys.executable, "-m", "omistrat", "run", planted_folder, "--out", tmp_path / "out"]
    with subprocess.Popen(
        arguments,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as running:
        next(line for line in running.stderr if line.startswith("Writing"))
        running.send_signal(stop)
        assert "Traceback" not in running.stderr.read()
    assert running.returncode == 128 + stop
    assert not list(tmp_path.iterdir())


def test_the_demo_runs_and_warns_that_pam50_is_flattered(command, tmp_path):
    finished = command("demo", "--quick", "--out", tmp_path / "demo")
    assert finished.status == 0
    summary = json.loads((tmp_path / "demo" / "summary.json").read_text())
    assert summary["n_patients"] == 769
    assert summary["k"] > 1
    assert "flattered" in finished.out
    assert "flattered" in (tmp_path / "demo" / "report.html").read_text()
    assert sum(path.stat().st_size for path in DEMO_FOLDER.iterdir()) <= 8_000_000


def test_commands_options_and_choices_take_any_spelling(command, planted_folder):
    options = "--ID_COLUMN", "Patient", "--samples", "Tumor", "--absent-from-maf", "WILD_TYPE"
    assert command("Inspect", planted_folder, *options).status == 0


def test_a_config_file_names_the_folder(command, planted_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "notes.txt").touch()
    (tmp_path / "a.toml").write_text('out = "taken"')
    assert "taken already exists" in command("run", planted_folder, "--config", "a.toml").err


def test_any_code_page_will_do_and_no_escape_reaches_the_terminal():
    script = (
        "from omistrat.cli.app import main, app; from omistrat.cli.console import say_warning;"
        "app.command('say')(lambda: say_warning('p \\u2264 \\x1b[2J0.01')); main(['say'])"
    )
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment)
    assert (done.returncode, done.stderr.strip()) == (0, b"Warning: p ? [2J0.01")
