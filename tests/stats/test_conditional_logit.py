import numpy as np
import pytest
from scipy.stats import binom, hypergeom

from omistrat.stats.conditional_logit import excess_test


def test_pairs_alone_give_mcnemars_exact_test():
    traits = 1.0 * (np.random.default_rng(0).random((60, 50)) < np.tile([[0.2], [0.5]], (30, 1)))
    traits[:9, ::2] = traits[9, ::2] = np.nan
    gained, lost = ((sign * (traits[1::2] - traits[::2]) > 0).sum(axis=0) for sign in (1, -1))
    excess, p = excess_test(traits, np.arange(60) % 2 > 0, np.arange(60) // 2, np.empty((60, 0)))
    assert excess == pytest.approx((gained - lost) / 2)
    assert p == pytest.approx(binom.sf(gained - 1, gained + lost, 0.5))


@pytest.mark.parametrize("hits", [3, 6, 9])
def test_a_batch_of_one_group_counts_for_nothing(hits):
    inside, batch = np.r_[np.arange(100) < 25, [True] * 40], 1.0 * (np.arange(140) >= 100)
    trait = np.r_[np.arange(25) < hits, np.arange(75) < 12 - hits, np.arange(40) < 30]
    excess, p = excess_test(1.0 * trait[:, None], inside, np.arange(140), batch[:, None])
    assert excess[0] == pytest.approx(hits - 3, abs=1e-4)
    assert np.log(p[0]) == pytest.approx(hypergeom.logsf(hits - 1, 100, 12, 25), rel=0.1)


@pytest.mark.parametrize("paired", [0, 60, 200])
def test_null_p_values_are_valid_beside_a_confounder(paired):
    rng = np.random.default_rng(0)
    patients = np.r_[np.arange(paired) // 2, np.arange(paired, 200)]
    inside = np.arange(200) % 2 > 0
    purity = inside + rng.normal(size=200)
    logits = purity[:, None] + rng.normal(size=(200, 5000))[patients] + rng.uniform(-4, 0, 5000)
    traits = 1.0 * (rng.logistic(size=logits.shape) < logits)
    p = excess_test(traits, inside, patients, purity[:, None])[1]
    assert 0.01 < (p < 0.05).mean() < 0.06
    assert (p < 0.002).mean() < 0.004
