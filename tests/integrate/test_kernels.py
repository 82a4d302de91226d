"""Kernels and their combination against direct formulas."""

import itertools
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import adjusted_rand_score

from omistrat import Cohort, InputError, get_method, simulate_cohort
from omistrat.integrate.base import Kernel
from omistrat.integrate.kernels import bank as bank_module
from omistrat.integrate.kernels.build import Kernels
from omistrat.integrate.kernels.ecmc import split_kernels
from omistrat.integrate.kernels.mkkm import simplex_minimum, weigh_each
from omistrat.integrate.kernels.pathways import betweenness
from omistrat.prepare.step import Prepare

RAW = {"centre": False, "normalise": False}
KINDS = {"mrna": "continuous", "mutation": "binary"}
MIXED = {"mrna": "pamogk", "mutation": "jaccard"}


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(90, views=KINDS, n_features=60, informative=0.5, effect=2)


@pytest.fixture(scope="module")
def views(cohort):
    return Prepare().fit_transform(cohort)


@pytest.fixture(scope="module")
def adjacency():
    """A ring of 12 with chords. The last node is not measured."""
    upper = np.eye(12, k=1) + np.eye(12, k=11) + np.eye(12, k=5) * (np.arange(12) % 3 == 0)
    return upper + upper.T


@pytest.fixture(scope="module")
def pathways(adjacency, tmp_path_factory):
    """Five such rings. The first two lie on informative genes, and the last two do not."""
    edges = []
    for number in range(5):
        genes = [f"mrna_{12 * number + node:05d}" for node in range(11)] + ["unmeasured"]
        edges += [(f"p{number}", genes[a], genes[b]) for a, b in np.argwhere(adjacency)]
    path = tmp_path_factory.mktemp("pathways") / "edges.tsv"
    pd.DataFrame(edges, columns=["pathway", "source", "target"]).to_csv(path, sep="\t", index=False)
    return path


def processed(gram):
    centring = np.eye(len(gram)) - 1 / len(gram)
    gram = centring @ gram @ centring
    gram = gram / np.sqrt(np.outer(np.diag(gram), np.diag(gram)))
    return gram / np.linalg.norm(gram)


def slow_betweenness(adjacency):
    steps = shortest_path(adjacency)
    walks = [np.linalg.matrix_power(adjacency, power) for power in range(len(adjacency))]
    shares = np.zeros(len(adjacency))
    for s, t in itertools.combinations(range(len(adjacency)), 2):
        for v in np.flatnonzero(np.isfinite(steps[s, t]) & (steps[s] + steps[t] == steps[s, t])):
            through = walks[int(steps[s, v])][s, v] * walks[int(steps[v, t])][v, t]
            shares[v] += through / walks[int(steps[s, t])][s, t]
    return shares


@given(st.integers(0, 1000), st.floats(0.05, 0.6))
def test_betweenness_counts_shortest_paths(seed, density):
    upper = np.triu(np.random.default_rng(seed).random((10, 10)) < density, 1).astype(float)
    np.testing.assert_allclose(betweenness(upper + upper.T), slow_betweenness(upper + upper.T))


def expected_kernel(kernel, views, adjacency):
    z, weights = views["mrna"].values, slow_betweenness(adjacency)
    genes = np.column_stack([z[:, :11], np.zeros(len(z))])
    if kernel == "linear":
        return z @ z.T
    if kernel == "rbf":
        return np.exp(-cdist(z, z, "sqeuclidean") / np.median(pdist(z, "sqeuclidean")))
    if kernel == "bwk":
        return genes * weights @ genes.T
    if kernel == "pik":
        among = adjacency[:11, :11]
        laplacian = np.eye(11) - among / np.sqrt(np.outer(among.sum(0), among.sum(0)))
        return z[:, :11] @ laplacian @ z[:, :11].T
    step = adjacency / np.sqrt(np.outer(adjacency.sum(0), adjacency.sum(0)))
    walked = marks = (genes > 1.96) * 1.0
    for _ in range(60):
        walked = 0.3 * walked @ step + 0.7 * marks
    walked /= np.maximum(walked.sum(axis=1, keepdims=True), 1e-300)
    return walked * weights @ walked.T


@pytest.mark.parametrize("kernel", ["linear", "rbf", "bwk", "pik", "pamogk"])
def test_kernels_follow_their_formulas(kernel, views, adjacency, pathways):
    expected = expected_kernel(kernel, views, adjacency)
    for parameters, gram in (
        (RAW, expected),
        ({"centre": True, "frobenius": True}, processed(expected)),
    ):
        bank = Kernels({"mrna": kernel}, pathways, **parameters).bank(views)
        first = np.argmax(bank.names["view"] == "mrna")
        np.testing.assert_allclose(bank.gram(first), gram, atol=1e-9)


def test_jaccard_uses_the_values_as_measured(cohort, views):
    calls = cohort.views["mutation"].to_numpy() > 0
    gram = Kernels({"mutation": "jaccard"}, **RAW).bank(views).gram(1)
    np.testing.assert_allclose(gram, 1 - cdist(calls, calls, "jaccard"))


@pytest.mark.parametrize("kernel", ["linear", "rbf", "bwk", "pik", MIXED])
def test_training_patients_are_placed_on_their_own_rows(cohort, pathways, kernel):
    lacking = Cohort({"mrna": cohort.views["mrna"][10:], "mutation": cohort.views["mutation"][:80]})
    kernel = {"mrna": kernel} if isinstance(kernel, str) else kernel
    method = get_method("kernel-kmeans", n_clusters=3, kernel=kernel, pathways=pathways)
    fit = pickle.loads(pickle.dumps(method.set_params(integrate__frobenius=True).fit(lacking)))
    gram = fit.representation_.gram
    np.testing.assert_allclose(fit.transform(lacking), fit.embedding_, atol=1e-7)
    np.testing.assert_allclose(fit.predict_proba(lacking), fit.membership_, atol=1e-7)
    assert np.linalg.eigvalsh(gram).min() > -1e-10


def test_the_algebra_of_factors_is_that_of_their_matrices(views, pathways, monkeypatch):
    monkeypatch.setattr(bank_module, "_BLOCK_COLUMNS", 7)
    bank = Kernels(MIXED, pathways).bank(views)
    grams = np.array([bank.gram(index) for index in range(len(bank))])
    vectors = np.random.default_rng(0).random((90, len(bank)))
    assert len(bank.whole) == 1 < len(bank)
    np.testing.assert_allclose(bank.products, np.einsum("aij,bij->ab", grams, grams))
    np.testing.assert_allclose(bank.traces, np.einsum("aii->a", grams))
    np.testing.assert_allclose(
        bank.along(vectors), np.einsum("aij,ik,jk->a", grams, *[vectors] * 2)
    )
    combined = bank.combine(vectors[0], bank.findings).gram
    np.testing.assert_allclose(combined, np.tensordot(vectors[0], grams, 1), atol=1e-12)


@given(st.integers(0, 1000))
def test_the_weights_meet_the_conditions_of_a_minimum_on_the_simplex(seed):
    root = np.random.default_rng(seed).random((12, 8))
    weights = simplex_minimum(root.T @ root)
    slopes = root.T @ root @ weights
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    np.testing.assert_allclose(slopes[weights > 0], slopes.min(), rtol=1e-8)


@pytest.mark.parametrize("kernel", ["linear", {"mrna": "bwk"}])
def test_mkkm_lowers_its_objective(views, pathways, kernel):
    bank = Kernels(kernel, pathways).bank(views)
    findings = weigh_each(bank, [3], penalty=0.1, max_iter=30)[3].findings
    fit, weights = findings.summary["fit"], findings.tables["kernel_weights"].sort_index()["weight"]
    grams = np.array([bank.gram(index) for index in range(len(bank))])
    left_out = np.linalg.eigvalsh(np.tensordot(weights**2, grams, 1))[:-3].sum()
    redundancy = np.square(np.tensordot(weights, grams, 1)).sum()
    assert fit["converged"]
    assert fit["objectives"][-1] == pytest.approx(left_out + 0.05 * redundancy)
    assert (np.diff(fit["objectives"]) <= 1e-9).all()


def test_warm_lanczos_finds_the_eigenvectors_of_the_reweighted_kernel():
    bank = Kernels().bank(Prepare().fit_transform(simulate_cohort(300, effect=0.4)))
    kernel = weigh_each(bank, [3], penalty=0.01, max_iter=2)[3]
    exact = np.linalg.eigh(kernel.gram)[1][:, :-4:-1]
    np.testing.assert_allclose(np.abs(kernel.leading), np.abs(exact), atol=1e-6)


@pytest.mark.parametrize("rank", [1, 3])
def test_ecmc_follows_its_formulas(planted, rank):
    bank = Kernels().bank(Prepare().fit_transform(planted[:40]))
    g = bank.whole

    def best(matrix):
        y = np.linalg.eigh(matrix)[1][:, -rank:]
        return y @ y.T / rank

    c, d = [each / np.linalg.norm(each) for each in g], [np.eye(40) / np.sqrt(40)] * 3
    for _ in range(4):
        for v in range(3):
            c[v] = best(g[v] + 2 * 0.7 * (sum(c) - c[v]) - 1.3 * sum(d))
        d = [best(each - 1.3 * sum(c)) for each in g]
    parts = split_kernels(bank, 0.7, 1.3, max_iter=4, rank=rank)
    for vectors, expected in ((parts.consensus, c), (parts.disagreement, d)):
        found = np.einsum("ivr,jvr->vij", vectors, vectors)
        np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize(("name", "extra"), [("kernel-kmeans", {}), ("mkkm-mr", {"penalty": 1e-3})])
def test_pathway_kernels_recover_subtypes_and_place_new_patients(name, extra, cohort, pathways):
    mrna = cohort.only_views(["mrna"])
    method = get_method(name, n_clusters=3, kernel="bwk", pathways=pathways, **extra)
    fit = method.fit(mrna[:75])
    labels = np.append(fit.labels_, fit.predict(mrna[75:]))
    assert adjusted_rand_score(cohort.clinical["subtype"], labels) > 0.9
    assert "5 bwk kernels from 5 pathways" in " ".join(fit.findings_.notes["method"])
    if name == "mkkm-mr":
        weights = fit.findings_.tables["kernel_weights"].set_index("kernel")["weight"]
        assert weights.sum() == pytest.approx(1)
        assert weights[["p0", "p1"]].min() > weights[["p3", "p4"]].max()


@pytest.mark.parametrize("combination", ["mkkm-mr", "mean"])
def test_ecmc_keeps_what_kernels_of_either_form_share(pathways, combination):
    cohort = simulate_cohort(90, 2, views=KINDS, n_features=60, informative=1, effect=2)
    method = get_method("ecmc", kernel={"mrna": "bwk"}, pathways=pathways, combination=combination)
    fit = method.set_params(rank=1).fit(cohort[:75])
    labels = np.append(fit.labels_, fit.predict(cohort[75:]))
    assert adjusted_rand_score(cohort.clinical["subtype"], labels) == 1
    np.testing.assert_allclose(fit.transform(cohort[:75]), fit.embedding_, atol=0.03)
    assert fit.findings_.tables["kernel_consensus"]["consensus"].between(0.4, 1).all()


def test_a_precomputed_kernel_acts_as_the_kernel_that_it_holds(cohort):
    values = cohort.views["mrna"]
    gram = values @ values.T
    options = {"n_clusters": 3, "scale": "none"}
    direct = get_method("kernel-kmeans", **options).fit(values[:70])
    given = get_method("kernel-kmeans", kernel="precomputed", **options).fit(gram.iloc[:70, :70])
    np.testing.assert_allclose(given.representation_.gram, direct.representation_.gram, atol=1e-10)
    assert list(given.predict(gram[70:])) == list(direct.predict(values[70:]))
    with pytest.raises(InputError, match="every training patient"):
        given.predict(gram.iloc[70:, :60])


def test_what_is_no_kernel_is_refused(cohort):
    values, method = cohort.views["mrna"], get_method("mkkm-mr", kernel="precomputed")
    distances = pd.DataFrame(cdist(values, values), values.index, values.index)
    for matrix, message in (
        (values, "a column for each patient"),
        (distances, "not positive semidefinite"),
        (np.exp(-distances) + np.triu(distances), "symmetric"),
    ):
        with pytest.raises(InputError, match=message):
            method.fit(matrix)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"kernel": "jaccard"}, "needs 0/1 values, and mrna holds"),
        ({"kernel": "bwk"}, "mutation: no pathway gives a bwk kernel"),
        ({"kernel": "rfb"}, "Did you mean 'rbf'"),
        ({"kernel": "rbf", "gamma": 1e-30}, "Every kernel is constant"),
        ({"kernel": {"protein": "rbf"}}, "no view"),
        ({"penalty": -1}, "at least 0"),
    ],
)
def test_data_that_a_kernel_cannot_use_is_named(cohort, pathways, parameters, message):
    with pytest.raises(InputError, match=message):
        get_method("mkkm-mr", pathways=pathways, **parameters).fit(cohort)


def test_a_kernel_that_was_embedded_is_freed_without_the_collector():
    kernel = Kernel(np.eye(5), place=len)
    kernel.as_embedding(2)
    gram = weakref.ref(kernel.gram)
    del kernel
    assert gram() is None
