"""The cores and memory that this process may use, under SLURM, ulimit and any cgroup."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import joblib
import psutil

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def usable_memory() -> int:
    """Bytes: the least that the machine or any limit allows."""
    limits = [psutil.virtual_memory().total]
    for folder in _cgroups("memory"):
        limits += _numbers(folder / "memory.max") + _numbers(folder / "memory.limit_in_bytes")
    on_node = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * (
        _slurm("CPUS_ON_NODE") or _slurm("CPUS_PER_TASK") or 1
    )
    limits.append(on_node * 2**20)
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        limits += [process.rlimit(each)[0] for each in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
    return int(min(limit for limit in limits if limit > 0))


def usable_cores() -> int:
    """The fewest that the machine or any limit allows."""
    limits = [joblib.cpu_count(), _slurm("CPUS_PER_TASK")]
    for folder in _cgroups("cpu"):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        # Without a quota there is only a period.
        match [number for name in files for number in _numbers(folder / name)]:
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return int(min(limit for limit in limits if limit > 0))


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of those above it, in either version."""
    for line in _text(_OWN_CGROUPS).splitlines():
        _, controllers, own = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(own.lstrip("/"))
            yield from (_CGROUP_ROOT / controllers / each for each in (group, *group.parents))


def _numbers(path: Path) -> list[int]:
    return [int(word) for word in _text(path).split() if word.isdecimal()]


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
