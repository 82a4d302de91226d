import numpy as np
import pytest
from scipy import stats

from omistrat.stats.agreement import contingency
from omistrat.stats.association import anova, chi_squared, information_shared, kruskal_wallis


def test_numeric_tests_match_scipy(rng):
    groups = np.arange(60) % 3
    values = np.round(rng.standard_normal(60) + groups / 3, 1)
    samples = [values[groups == group] for group in range(3)]
    assert anova(values, groups).p_value == pytest.approx(stats.f_oneway(*samples).pvalue)
    assert kruskal_wallis(values, groups).p_value == pytest.approx(stats.kruskal(*samples).pvalue)


def test_chi_squared_is_permuted_only_for_sparse_tables(rng):
    full = np.array([[20, 10, 12], [9, 18, 14]])
    assert chi_squared(full, rng).p_value == pytest.approx(stats.chi2_contingency(full).pvalue)
    sparse = np.array([[5, 1], [1, 5]])
    exact = stats.fisher_exact(sparse).pvalue
    assert chi_squared(sparse, rng).p_value == pytest.approx(exact, rel=0.3)
    assert chi_squared(np.diag([30, 30, 30]), rng).effect == pytest.approx(1)


@pytest.mark.parametrize("levels", [2, 10, 45])
def test_many_levels_share_nothing_by_chance(rng, levels):
    tables = [
        contingency(rng.integers(3, size=100), rng.integers(levels, size=100)) for _ in range(20)
    ]
    assert np.mean([information_shared(table, rng)[0][0] for table in tables]) < 0.06


@pytest.mark.parametrize("transposed", [False, True])
def test_nesting_either_way_shares_everything(rng, transposed):
    table = contingency(np.arange(120) % 2, np.arange(120) % 6)
    shares, p_value = information_shared(table.T if transposed else table, rng)
    assert shares[0] == pytest.approx(1)
    assert p_value == 0.005


def test_a_rare_level_inside_one_group_is_not_enough(rng):
    shares, _ = information_shared(np.array([[300, 0], [200, 0], [60, 6]]), rng)
    assert shares.max() < 0.1
