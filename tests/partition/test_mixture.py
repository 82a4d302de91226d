import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture as SklearnMixture

from omistrat import InputError, get_method, simulate_cohort
from omistrat.integrate.base import Embedding
from omistrat.linalg import squared_distances
from omistrat.partition.mixture import GaussianMixture
from omistrat.partition.mixture_fit import COVARIANCES, Gaussians, fit_mixtures
from omistrat.stats.agreement import adjusted_rand

SKLEARN_NAMES = {"diagonal": "diag"}


def blobs(seed=0, apart=2.5):
    rng = np.random.default_rng(seed)
    truth = np.arange(150) % 3
    noise = rng.standard_normal((150, 3)) * (1 + truth[:, None] / 4)
    return (noise + apart * np.eye(3)[truth]) @ rng.normal(np.eye(3), 0.2), truth


def fit_from(points, means, *, covariance="full", shrinkage=0, star=False, max_iter=500, tol=1e-13):
    shares = softmax(-squared_distances(means, points) / 2, axis=0)[None]
    family = Gaussians(covariance, points.var(axis=0), shrinkage)
    return fit_mixtures(points, family, shares, star=star, max_iter=max_iter, tol=tol)


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_each_form_reaches_scikit_learns_fit_and_bic(covariance):
    points, _ = blobs(apart=5)
    form = SKLEARN_NAMES.get(covariance, covariance)
    expected = SklearnMixture(3, covariance_type=form, tol=1e-12, reg_covar=0, random_state=0)
    expected.fit(points)
    mixture = GaussianMixture(covariance=covariance, shrinkage=0, tol=1e-12)
    found = mixture.split(Embedding(points, None), 3, seed=0)
    assert found.score == pytest.approx(150 * expected.score(points))
    bic = Gaussians(covariance, points.var(axis=0), 0).bic(points, found.labels)
    assert bic == pytest.approx(expected.bic(points), abs=1)
    shares = np.sort(expected.predict_proba(points), axis=1)
    assert_allclose(np.sort(found.membership, axis=1), shares, atol=1e-4)


def slow_em_star(points, means, shrinkage):
    """EM* as it is defined, one cluster at a time."""
    shares = softmax(-squared_distances(points, means) / 2, axis=1)
    active = set(range(len(points)))
    for iteration in range(1, 200):
        densities = []
        for weights in shares.T:
            scatter = np.cov(points.T, aweights=weights, ddof=0) * weights.sum()
            covariance = scatter + shrinkage * np.diag(points.var(axis=0))
            mean = np.average(points, axis=0, weights=weights)
            normal = multivariate_normal(mean, covariance / (weights.sum() + shrinkage))
            densities.append(weights.mean() * normal.pdf(points))
        fresh = np.transpose(densities / np.sum(densities, axis=0))
        shares[list(active)] = fresh[list(active)]
        ordered, before, active = np.sort(shares, axis=1), active, set()
        for cluster in range(len(means)):
            members = np.flatnonzero(shares.argmax(axis=1) == cluster)
            leads = ordered[members, -1] / ordered[members, -2]
            active |= set(members[leads.argsort()][: (len(members) + 1) // 2])
        if len(before - active) <= 0.01 * len(active):
            return fresh, iteration
    raise AssertionError("EM* did not settle")


@pytest.mark.parametrize("seed", range(3))
def test_em_star_follows_its_definition(seed):
    points, _ = blobs(seed)
    shares, iterations = slow_em_star(points, points[:3], shrinkage=5)
    fits = fit_from(points, points[:3], shrinkage=5, star=True)
    assert fits.iterations[0] == iterations
    assert_allclose(fits.shares[0].T, shares, atol=1e-6)


@pytest.mark.parametrize("name", ["em", "em-star"])
@pytest.mark.parametrize("init", ["random", "k-means++"])
def test_stable_when_features_outnumber_patients(name, init):
    cohort = simulate_cohort(45, views={"mrna": "continuous"}, n_features=1500, informative=0.1)
    for seed in range(3):
        fit = get_method(name, n_clusters=3, init=init, random_state=seed).fit(cohort)
        assert adjusted_rand(fit.labels_, cohort.clinical["subtype"]) == 1


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_unrotated_features(covariance):
    cohort = simulate_cohort(60, n_features=40)
    fit = get_method("em", n_clusters=3, covariance=covariance, rotate=False).fit(cohort)
    dimensions = {"full": 4, "tied": 12}.get(covariance, 120)
    assert fit.findings_.summary["fit"]["dimensions"] == dimensions
    assert_allclose(fit.predict_proba(cohort), fit.membership_, atol=1e-9)
    if dimensions == 120:
        assert adjusted_rand(fit.labels_, cohort.clinical["subtype"]) > 0.9


@pytest.mark.parametrize("name", ["em", "em-star"])
@pytest.mark.parametrize("k", [2, 4])
def test_bic_finds_the_planted_k(name, k):
    assert get_method(name).fit(simulate_cohort(160, k, n_features=60)).n_clusters_ == k


@pytest.mark.parametrize("algorithm", ["em", "em-star"])
@pytest.mark.parametrize("shrinkage", [None, 0])
def test_k_is_honoured_with_repeated_patients_and_an_outlier(algorithm, shrinkage):
    points = np.vstack([np.repeat(blobs()[0][:4], 5, axis=0), [[1e4, 0, 0]]])
    found = GaussianMixture(algorithm, shrinkage=shrinkage).split(Embedding(points, None), 7, 0)
    assert set(found.labels) == set(range(7))
    assert_allclose(found.membership.sum(axis=1), 1)


def test_a_collapsed_cluster_cannot_inflate_the_likelihood():
    points = np.random.default_rng(0).standard_normal((200, 10))
    points[:3] += 40
    shares = np.array([[np.arange(200) >= 3, np.arange(200) < 3]], dtype=float)
    family = Gaussians("full", points.var(axis=0), 0)
    fits = fit_mixtures(points, family, shares, star=False, max_iter=5, tol=0)
    bulk = multivariate_normal(points[3:].mean(axis=0), np.cov(points[3:].T, ddof=0))
    assert 0 < fits.log_likelihood[0] - bulk.logpdf(points[3:]).sum() < 3 * 10 * 11


def test_an_emptied_cluster_starts_again():
    points, truth = blobs(apart=8)
    fits = fit_from(points, np.vstack([points[:2], [[500, 500, 500]]]), shrinkage=5)
    assert adjusted_rand(fits.shares[0].argmax(axis=0), truth) == 1


@pytest.mark.parametrize(
    "wrong", [{"covariance": "diag"}, {"init": "far"}, {"shrinkage": -1}, {"n_starts": 0}]
)
def test_bad_parameters_are_refused(wrong):
    with pytest.raises(InputError):
        GaussianMixture(**wrong).split(Embedding(blobs()[0], None), 2, 0)
