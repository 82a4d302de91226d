"""Permutation p-values that stay valid when the drawing stops early."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from omistrat.errors import InputError
from omistrat.linalg import Array

_ROUNDING = 1e-9


@dataclass(frozen=True)
class PermutationTest:
    """A p-value from `permutations` draws, of which `exceedances` reached the observed statistic.

    With no exceedance, the p-value is the least that this many draws can give.
    """

    p_value: float
    permutations: int
    exceedances: int


def sequential_test(
    observed: float,
    draw: Callable[[range], Array],
    most: int,
    *,
    enough: int = 20,
    clear_after: int | None = None,
    at_once: int = 1,
) -> PermutationTest:
    """Draw null statistics, larger being more extreme, until the answer is clear.

    The p-value is the chance under the null of a course of draws at least as extreme as the one
    seen: `enough` / n if the n-th draw ends it, else (exceedances + 1) / (`most` + 1).

    Parameters
    ----------
    draw
        The statistics of the permutations with these numbers.
    enough
        Stop at this many exceedances. The p-value's relative error is about 1 / √enough.
    clear_after
        Also stop if this many draws bring no exceedance, at p = 1 / (clear_after + 1). Any other
        course then ranks below that one, and its p-value rises to match.
    at_once
        How many draws to ask for in a call. It has no effect on the result.

    References
    ----------
    Besag and Clifford, Biometrika 78, 301-304 (1991).
    """
    if not isinstance(most, int | np.integer) or most < 1:
        raise InputError(f"`permutations=` must be a whole number above 0, not {most!r}.")
    clear_after = min(clear_after or most, most)
    bar = observed - _ROUNDING * abs(observed)
    drawn, found = 0, 0
    while drawn < (limit := most if found else clear_after):
        numbers = range(drawn, min(limit, drawn + at_once))
        hits = np.flatnonzero(~(draw(numbers) < bar))
        if found + len(hits) >= enough:
            drawn += int(hits[enough - found - 1]) + 1
            return PermutationTest(_tail(enough - 1, drawn - 1, clear_after), drawn, enough)
        drawn, found = numbers.stop, found + len(hits)
    return PermutationTest(_tail(found, drawn, clear_after), drawn, found)


def _tail(found: int, drawn: int, clear_after: int) -> float:
    """The chance of at most `found` exceedances in `drawn`, or of none in the first draws."""
    later = max(0, drawn - clear_after)
    all_later = math.comb(later, found + 1) / math.comb(drawn + 1, found + 1)
    return (found + 1) / (drawn + 1) + all_later / (clear_after + 1)
