"""The stated limits, and quick refusals past them."""

import math
from pathlib import Path

import psutil

from omistrat.errors import InputError

# A group of fewer patients is a few outliers, not a subtype.
MIN_SUBTYPE_SIZE = 5
# The level of every test.
ALPHA = 0.05

MAX_FEATURES = 1_000_000
MAX_DENSE_PATIENTS = 20_000
MAX_DECOMPRESSED_BYTES = 32 * 2**30

_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def machine_memory() -> int:
    """Bytes of memory that this machine, or the container that we run in, has."""
    total = int(psutil.virtual_memory().total)
    limit = _CGROUP_LIMIT.read_text().strip() if _CGROUP_LIMIT.exists() else ""
    return min(total, int(limit)) if limit.isdigit() else total


def check_memory(needed: float, what: str, cure: str) -> None:
    """Refuse work that needs more bytes than the machine has."""
    if needed > 2**28 and needed > machine_memory():
        raise InputError(
            f"{what} needs about {needed / 2**30:,.1f} GB of memory, and this machine has "
            f"{machine_memory() / 2**30:,.1f} GB. {cure}"
        )


def check_dense(n_patients: int, what: str, matrices: int = 1) -> None:
    """Refuse work that holds `matrices` patient × patient matrices that would not fit."""
    alternatives = "`auto`, `lssd` and `kmeans` take larger cohorts."
    if n_patients > MAX_DENSE_PATIENTS:
        raise InputError(
            f"{what} compares every pair of patients, so it takes at most "
            f"{MAX_DENSE_PATIENTS:,}; this cohort has {n_patients:,}. {alternatives}"
        )
    needed = 8 * matrices * n_patients**2
    if needed > 2**28:
        would_fit = math.isqrt(machine_memory() // (8 * matrices))
        cure = f"About {would_fit:,} patients would fit; {alternatives}"
        check_memory(needed, f"{what} on {n_patients:,} patients", cure)
