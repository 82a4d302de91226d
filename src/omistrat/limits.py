"""The stated limits, and quick refusals past them."""

import math

from omistrat.errors import InputError
from omistrat.machine import usable_memory

# A group of fewer patients is a few outliers, not a subtype.
MIN_SUBTYPE_SIZE = 5
# A boundary comes back if this share of the patients keep their side.
# Two equal subtypes that swap a quarter of their patients have Hennig's Jaccard index of 0.6.
RECOVERED = 0.75
# The level of every test.
ALPHA = 0.05

MAX_FEATURES = 1_000_000
MAX_DECOMPRESSED_BYTES = 32 * 2**30


def check_memory(needed: float, what: str, cure: str) -> None:
    """Refuse work that needs more bytes than this process may use."""
    if needed > 2**28 and needed > usable_memory():
        raise InputError(
            f"{what} needs about {needed / 2**30:,.1f} GB of memory, and this process may use "
            f"{usable_memory() / 2**30:,.1f} GB. {cure}"
        )


def check_dense(n_patients: int, what: str, matrices: int = 1) -> None:
    """Refuse work that holds `matrices` patient × patient matrices that would not fit."""
    needed = 8 * matrices * n_patients**2
    if needed > 2**28:
        would_fit = math.isqrt(usable_memory() // (8 * matrices))
        cure = f"About {would_fit:,} patients would fit. Lower the parameter n_landmarks."
        check_memory(needed, f"{what} on {n_patients:,} patients", cure)
