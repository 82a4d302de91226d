"""mogsa, LRAcluster, PMA, DCEM, sva and survival."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from omistrat import Cohort, get_method
from omistrat.linalg import squared_distances
from omistrat.partition.mixture_fit import Gaussians, fit_mixtures
from omistrat.prepare import ComBat, Prepare


def assert_factors(found, expected, tolerance):
    expected = np.asarray(expected) * np.sign((found * np.asarray(expected)).sum(axis=0))
    assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize(("keep", "table"), [(1, "mocluster_all"), (0.4, "mocluster_0.4")])
def test_mocluster(z_scores, r_values, keep, table):
    fit = get_method("mocluster", n_clusters=3, keep=keep).fit(z_scores)
    assert_factors(fit.embedding_, r_values(table), 2e-3)
    assert_allclose(fit.transform(z_scores), fit.embedding_, atol=1e-10)


def test_lracluster(z_scores, r_values):
    """R stops when the likelihood gains little, a per cent or so short of the fixed point."""
    method = get_method("lracluster", n_clusters=3, spare_factors=0)
    assert_factors(method.fit(z_scores).embedding_, r_values("lracluster"), 0.01)
    mixed = Cohort({"c": z_scores.views["c"], "events": r_values("events")})
    assert_factors(method.fit(mixed).embedding_, r_values("lracluster_events"), 0.05)


def test_mcca(z_scores, r_values):
    """R stops when its objective gains under 0.1%."""
    fit = get_method("mcca", n_clusters=2, bound=2.5).fit(z_scores)
    expected, loadings = r_values("mcca"), fit.findings_.tables["loadings"]
    weights = loadings.pivot_table("loading", "feature", "factor").reindex(expected.index).fillna(0)
    assert_factors(weights.to_numpy(), expected, 0.05)
    assert_allclose(loadings.groupby(["view", "factor"]).loading.agg(lambda w: w.abs().sum()), 2.5)


def test_dcem(r_values):
    points, expected = r_values("points").to_numpy(), r_values("dcem").log_likelihood
    shares = softmax(-squared_distances(points[:3], points) / 2, axis=0)[None]
    family = Gaussians("full", points.var(axis=0), 0)
    for steps in (1, 10):
        fits = fit_mixtures(points, family, shares, star=False, max_iter=steps, tol=0)
        assert fits.log_likelihood[0] == pytest.approx(expected[str(steps)], abs=1e-5)
    star = fit_mixtures(points, family, shares, star=True, max_iter=200, tol=0)
    assert star.log_likelihood[0] > expected["star"] - 0.5


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("combat", {}),
        ("combat_covariate", {"covariates": ["subtype"]}),
        ("combat_mean_only", {"mean_only": True}),
        ("combat_reference", {"reference": "2"}),
    ],
)
def test_combat(r_values, table, options):
    cohort, expected = Cohort({"x": r_values("batched")}, r_values("clinical")), r_values(table)
    corrected = ComBat("batch", **options).fit_transform(cohort).views["x"]
    assert_allclose(corrected[expected.columns], expected, atol=1e-8, rtol=0)


@pytest.mark.parametrize("alpha", [0.05, 0.3])
def test_wald_selection_is_that_of_coxph(r_values, alpha):
    cohort = Cohort({"a": r_values("a")}, r_values("clinical"))
    views = Prepare("cox", cox_test="wald", cox_alpha=alpha).fit_transform(cohort)
    assert list(views["a"].features) == list(r_values("cox_wald").query("p < @alpha").index)
