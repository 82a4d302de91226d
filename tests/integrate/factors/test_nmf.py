import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from omistrat import Cohort, get_method, simulate_cohort
from omistrat.errors import InputError
from omistrat.integrate.factors.nmf_solver import Problem
from omistrat.integrate.factors.nnls import nnls
from omistrat.integrate.factors.nonnegative import Block, NonNegative
from omistrat.prepare.step import Prepare


@given(st.integers(0, 999), st.integers(1, 16), st.integers(1, 3), st.booleans())
def test_nnls_matches_scipy(seed, k, n_designs, guessing):
    rng = np.random.default_rng(seed)
    designs = rng.random((2, n_designs, 30, k)) + rng.random()
    owner = rng.integers(n_designs, size=12)
    targets = rng.normal(1, 1, (2, 12, 30))
    linear = np.einsum("smr,smrk->smk", targets, designs[:, owner])
    guess = rng.normal(size=linear.shape) if guessing else None
    found = nnls(designs.transpose(0, 1, 3, 2) @ designs, owner, linear, guess)
    for start, item in np.ndindex(2, 12):
        expected = scipy.optimize.nnls(designs[start, owner[item]], targets[start, item])[0]
        assert found[start, item] == pytest.approx(expected, abs=1e-6)


def planted_blocks(gaps, noise=0.1):
    rng = np.random.default_rng(1)
    shared = rng.exponential(size=(40, 3))
    blocks = {}
    for name, rows in {"a": np.arange(40), "b": np.arange(40)[8 if gaps else 0 :]}.items():
        values = shared[rows] @ rng.exponential(size=(3, 25)) + noise * rng.random((len(rows), 25))
        observed = (rng.random(values.shape) > 0.2) * 1.0 if gaps else None
        blocks[name] = Block(values, rows, observed)
    return blocks


def error_by_definition(blocks, state, penalty):
    total = 0
    for name, block in blocks.items():
        own, loadings = state.specific.get(name, [0])[0], state.loadings[name][0]
        mask = 1 if block.observed is None else block.observed
        total += (
            mask * (block.values - (state.shared[0][block.rows] + own) @ loadings.T) ** 2
        ).sum()
        total += penalty * (mask * (own @ loadings.T) ** 2).sum() if penalty else 0
    return total


def solve(blocks, penalty=None, n_starts=4, tol=1e-7):
    return Problem(blocks, 40, penalty).solve(3, np.random.default_rng(0), n_starts, 500, tol)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("penalty", [None, 0.5])
def test_the_reported_error_is_the_models(gaps, penalty):
    blocks = planted_blocks(gaps)
    ascent = solve(blocks, penalty)
    expected = error_by_definition(blocks, ascent.state, penalty)
    assert -ascent.state.objective == pytest.approx(expected, rel=1e-6)
    assert ascent.converged
    assert min(part.min() for part in [ascent.state.shared, *ascent.state.loadings.values()]) >= 0


def test_inmf_is_as_good_as_the_published_multiplicative_updates():
    blocks, rng, penalty = planted_blocks(False, noise=2), np.random.default_rng(0), 1.0
    xs = [block.values for block in blocks.values()]
    w, us, hs = rng.random((40, 3)), rng.random((2, 40, 3)), rng.random((2, 3, 25))
    for _ in range(2000):
        w *= sum(x @ h.T for x, h in zip(xs, hs, strict=True)) / (
            ((w + us) @ hs @ hs.transpose(0, 2, 1)).sum(axis=0) + 1e-12
        )
        for x, u, h in zip(xs, us, hs, strict=True):
            h *= (w + u).T @ x / (((w + u).T @ (w + u) + penalty * u.T @ u) @ h + 1e-12)
            u *= x @ h.T / ((w + (1 + penalty) * u) @ h @ h.T + 1e-12)
    published = ((xs - (w + us) @ hs) ** 2).sum() + penalty * ((us @ hs) ** 2).sum()
    assert -solve(blocks, penalty, n_starts=10).state.objective <= published * 1.001


def test_missing_entries_are_predicted_not_fitted():
    truth = planted_blocks(True, noise=0)
    spoilt = {
        name: Block(np.where(block.observed, block.values, 3.0), block.rows, block.observed)
        for name, block in truth.items()
    }
    state = solve(spoilt, tol=1e-9).state
    assert state.shared[0] @ state.loadings["a"][0].T == pytest.approx(truth["a"].values, abs=0.05)


def test_projection_solves_for_shared_and_own_factors_together():
    blocks, penalty = planted_blocks(True), 0.7
    loadings = solve(blocks, penalty).state.unit_loadings()
    found = Problem(blocks, 40, penalty).project(loadings)
    a, b = (loadings[name][blocks[name].observed[-1] > 0] for name in "ab")
    root = penalty**0.5
    design = np.block(
        [[a, a, 0 * a], [0 * a, root * a, 0 * a], [b, 0 * b, b], [0 * b, 0 * b, root * b]]
    )
    x, y = (blocks[name].values[-1][blocks[name].observed[-1] > 0] for name in "ab")
    expected = scipy.optimize.nnls(design, np.concatenate([x, 0 * x, y, 0 * y]))[0]
    assert found[-1, :3] == pytest.approx(expected[:3], abs=1e-6)
    assert np.isnan(found[:8, 6:]).all()


@pytest.fixture(scope="module")
def views():
    return Prepare().fit_transform(simulate_cohort(40, views={"a": "calls", "b": "continuous"}))


def test_ranks_are_mid_ranks(views):
    ranks = NonNegative.learn(views, "rank", "none")(views)["a"].values
    assert ranks == pytest.approx(scipy.stats.rankdata(views["a"].values, axis=0) / 40)


@pytest.mark.parametrize("transform", ["offset", "logistic", "rank"])
def test_transforms_replay_on_any_patients_and_keep_the_subtypes(transform, views, planted):
    learned, rows = NonNegative.learn(views, transform, "equal-norm"), np.array([3, 7])
    whole = learned(views)
    assert learned(views.subset(rows))["b"].values == pytest.approx(whole["b"].values[rows])
    assert np.linalg.norm(whole["a"].values) == pytest.approx(np.linalg.norm(whole["b"].values))
    method = get_method("intnmf", n_clusters=3, nonnegative=transform, n_starts=3).fit(planted)
    assert (method.subtypes_.groupby(planted.clinical["subtype"]).nunique() == 1).all()


def test_intnmf_weights_views_by_their_inverse_norm(views):
    unit = NonNegative.learn(views, "offset", "max")(views)
    weighted = NonNegative.learn(views, "offset", "inverse-norm")(views)
    norms = {name: np.linalg.norm(block.values) for name, block in unit.items()}
    for name in views:
        assert unit[name].values.max() == pytest.approx(1)
        assert weighted[name].values.max() ** 2 == pytest.approx(max(norms.values()) / norms[name])


def test_negative_values_are_refused_by_name_when_no_transform_is_wanted(planted):
    with pytest.raises(InputError, match=r"methylation: .*negative.*'nonnegative': 'offset'"):
        get_method("jnmf", n_clusters=3, nonnegative="none").fit(planted)


def test_the_cluster_prediction_index_finds_k():
    cohort = simulate_cohort(100, 4, n_features=60, informative=0.5)
    method = get_method("intnmf", k_range=(2, 6), n_repeats=1, n_starts=3).fit(cohort)
    assert method.k_scores_.name == "cluster prediction index"
    assert method.n_clusters_ == 4
    assert method.k_scores_[4] > 0.95


def test_intnmf_with_other_than_k_factors_says_that_it_used_kmeans(planted):
    method = get_method("intnmf", n_clusters=3, n_factors=5, n_starts=2).fit(planted)
    assert method.n_clusters_ == 3
    assert "k-means" in method.findings_.notes["method"][0]


def test_inmf_gives_a_block_of_factors_for_each_view(planted):
    method = get_method("inmf", n_clusters=3, n_factors=4, n_starts=2).fit(planted)
    assert method.transform(planted[:5]).shape == (5, 4 * (1 + 3))
    assert method.representation_.values.shape == (120, 4)


@pytest.mark.parametrize("name", ["jnmf", "inmf", "pca-inmf", "pca-inmf-pca"])
def test_patients_with_only_an_uninformative_view_do_not_upset_the_others(name):
    signal = simulate_cohort(200, views={"a": "continuous"}, seed=6)
    noise = simulate_cohort(200, views={"b": "continuous"}, effect=0, seed=9)
    cohort = Cohort({"a": signal.views["a"].iloc[20:], "b": noise.views["b"]})
    found = get_method(name, n_clusters=3).fit(cohort).subtypes_
    by_truth = found[signal.patients[20:]].groupby(signal.clinical["subtype"])
    assert (by_truth.nunique() == 1).all()
    assert by_truth.first().nunique() == 3
