"""Two Gaussians on a line, and the log-linear null, against closed forms."""

import numpy as np
import pytest
from scipy import stats

from omistrat.stats.separation import TwoGaussians, log_linear_quantiles

LEVELS = (np.arange(1000) + 0.5) / 1000


def mixture(values, n_upper):
    return TwoGaussians.fit(np.asarray(values)[None], np.array([n_upper]))


def test_the_separation_of_planted_gaussians_is_their_distance_over_the_mean_deviation():
    fit = mixture(np.r_[stats.norm.ppf(LEVELS), stats.norm.ppf(LEVELS[1::2], 12, 2)], 480)
    assert fit.separation[0] == pytest.approx(8, rel=0.01)
    assert fit.sizes.ravel() == pytest.approx([1000, 500], abs=0.5)
    assert fit.dips[0]


@pytest.mark.parametrize("shape", [stats.norm, stats.t(3), stats.expon, stats.lognorm(1)])
@pytest.mark.parametrize("n_upper", [30, 200, 500])
def test_no_cut_of_a_density_with_one_peak_dips(shape, n_upper):
    assert not mixture(shape.ppf(LEVELS), n_upper).dips[0]


@pytest.mark.parametrize("shape", [stats.uniform, stats.truncexpon(4, scale=0.25)])
def test_a_log_linear_density_is_recovered(shape):
    values = shape.ppf(LEVELS)
    assert log_linear_quantiles(3 + 7 * values) == pytest.approx(values, abs=0.01)
