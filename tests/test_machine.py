import subprocess
import sys

import pytest

from omistrat import machine

MB = 2**20


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    def join(line, files):
        for name, text in {"own": line, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(machine.joblib, "cpu_count", lambda: 64)
    return join


def test_a_limit_above_a_nested_cgroup_counts(cgroup):
    files = {"job/memory.max": 300 * MB, "job/step/memory.max": "max"}
    cgroup(
        "0::/job/step", files | {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}
    )
    assert (machine.usable_memory(), machine.usable_cores()) == (300 * MB, 3)


def test_cgroups_of_version_1_count(cgroup):
    files = {
        "memory/memory.limit_in_bytes": 200 * MB,
        "cpu,cpuacct/a/cpu.cfs_quota_us": 200000,
        "cpu,cpuacct/a/cpu.cfs_period_us": 100000,
        "cpu,cpuacct/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/cpu.cfs_period_us": 100000,
    }
    cgroup("5:memory:/docker/abc\n3:cpu,cpuacct:/a", files)
    assert (machine.usable_memory(), machine.usable_cores()) == (200 * MB, 2)


@pytest.mark.parametrize(("name", "megabytes"), [("MEM_PER_NODE", 400), ("MEM_PER_CPU", 100)])
def test_slurm_counts(cgroup, monkeypatch, name, megabytes):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    monkeypatch.setenv(f"SLURM_{name}", str(megabytes))
    assert (machine.usable_memory(), machine.usable_cores()) == (400 * MB, 4)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_ulimit_counts():
    script = (
        "import resource; from omistrat.machine import usable_memory;"
        "resource.setrlimit(resource.RLIMIT_AS, (2**30, -1)); print(usable_memory())"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script])) == 2**30
