import os
import socket
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import omistrat
from omistrat.cli.process import tune_process

tune_process()
# The test processes fill the cores already. A test of parallel work asks for its jobs.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real cohorts and portal files, which is not redistributed."""
    folder = os.environ.get("OMISTRAT_TEST_DATA")
    if not folder:
        pytest.skip("OMISTRAT_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def planted():
    """120 patients in three clear subtypes, with three views and survival. Do not change it."""
    return omistrat.simulate_cohort()


@pytest.fixture(scope="session")
def planted_folder(planted, tmp_path_factory):
    """The `planted` cohort as files, with features in rows. Do not write in it."""
    folder = tmp_path_factory.mktemp("planted")
    for name, frame in planted.views.items():
        frame.T.to_csv(folder / f"{name}.tsv", sep="\t")
    planted.clinical.to_csv(folder / "clinical.tsv", sep="\t")
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def log_view(rng):
    """Makes patients × features of logged values, whose features' levels are normal."""

    def make(patients, features, level=9, spread=1.5):
        levels = rng.normal(level, spread, len(features))
        values = rng.normal(levels, 0.5, (len(patients), len(features)))
        return pd.DataFrame(values.round(3), pd.Index(patients, name="patient"), features)

    return make


@pytest.fixture
def command(capsys):
    """Runs the command line in this process: command("run", folder) gives status, out and err."""
    from omistrat.cli.app import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code, out=printed.out, err=printed.err)

    return run


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """What a user has downloaded must not reach the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMISTRAT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _offline(request, monkeypatch):
    """Only a test marked `downloads_model` may look up a host other than this machine."""
    if request.node.get_closest_marker("downloads_model"):
        return
    look_up = socket.getaddrinfo

    def local_only(host, *arguments, **options):
        if host not in (None, "localhost", "127.0.0.1", "::1", socket.gethostname()):
            pytest.fail(f"This test tried to reach {host}.")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", local_only)
