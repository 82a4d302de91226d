import itertools
from collections import Counter

import numpy as np
import pytest

from omistrat import InputError
from omistrat.stats.sequential import sequential_test


@pytest.mark.parametrize("clear_after", [None, 2, 3])
def test_p_value_is_exact_over_every_ordering(clear_after):
    orderings = [np.array(order, dtype=float) for order in itertools.permutations(range(7))]
    found = Counter(
        sequential_test(order[0], order[1:].take, 6, enough=2, clear_after=clear_after).p_value
        for order in orderings
    )
    for level in found:
        share = sum(count for p, count in found.items() if p <= level + 1e-12) / len(orderings)
        assert share == pytest.approx(level)


def test_stops_early_either_way():
    null = np.random.default_rng(0).random(999)
    assert sequential_test(0.5, null.take, 999).permutations < 60
    clear = sequential_test(2, null.take, 999, clear_after=199)
    assert (clear.p_value, clear.permutations, clear.exceedances) == (1 / 200, 199, 0)
    assert sequential_test(2, null.take, 999).p_value == 1 / 1000


def test_batch_size_does_not_matter():
    null = np.random.default_rng(1).random(999)
    assert sequential_test(0.9, null.take, 999) == sequential_test(0.9, null.take, 999, at_once=300)


@pytest.mark.parametrize("value", [-np.inf, 0.0, 3.0, np.nan])
def test_ties_count_against_the_observed_value(value):
    assert sequential_test(value, np.full(99, value).take, 99).p_value == 1


def test_needs_a_permutation():
    with pytest.raises(InputError, match="`permutations=`"):
        sequential_test(1, np.zeros(1).take, 0)
