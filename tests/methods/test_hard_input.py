"""Awkward cohorts and bare arrays: a right answer, or a refusal that names the cause."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from omistrat import Cohort, InputError, get_method, simulate_cohort
from omistrat.methods.catalogue import CATALOGUE

TWO_VIEWS = {"a": "continuous", "b": "continuous"}
CLEAR = {"n_features": 60, "informative": 0.5}


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(30, views=TWO_VIEWS, n_features=20, informative=0.6, effect=2)


@pytest.fixture(scope="module")
def matrix(cohort):
    return cohort.views["a"].to_numpy()


def quick(name, **parameters):
    fewer = {"n_resamples": 10} if name in ("consensus", "ensemble-kmeans") else {}
    return get_method(name, **fewer, **parameters)


@pytest.mark.parametrize("name", CATALOGUE)
def test_k_is_honoured_on_awkward_cohorts(name, cohort, matrix):
    a, b = cohort.views.values()
    mutations = (matrix > 2) * (np.arange(30) >= 10)[:, None]
    awkward = [
        (cohort[:8], 5),
        (matrix[:, :1], 3),
        (matrix[np.arange(30) % 3], 5),
        (mutations, 3),
        (Cohort({"a": a, "b": b[:3], "constant": 0 * b}), 3),
        (Cohort({"a": 1e30 * a[:20], "b": 1e-30 * b[10:]}), 3),
    ]
    for data, k in awkward:
        fit = quick(name, n_clusters=k).fit(data)
        assert set(fit.labels_) == set(range(k))
        assert np.isfinite([fit.membership_, fit.predict_proba(data)]).all()


@pytest.mark.parametrize("name", CATALOGUE)
def test_groups_of_identical_patients_are_the_subtypes(name, matrix):
    groups = np.arange(30) % 3
    assert adjusted_rand_score(groups, quick(name, n_clusters=3).fit(matrix[groups]).labels_) == 1


@pytest.mark.parametrize("name", ["spectral", "louvain", "consensus", "snf", "nemo", "lssd"])
def test_new_patients_can_join_a_subtype_of_six(name):
    whole = simulate_cohort(240, 4, **CLEAR)
    truth = whole.clinical["subtype"].to_numpy()
    rare, common = np.flatnonzero(truth == "type 4"), np.flatnonzero(truth != "type 4")
    known, new = np.r_[rare[:6], common[:114]], np.r_[rare[6:], common[114:]]
    fit = quick(name, n_clusters=4).fit(whole[known])
    labels = np.append(fit.labels_, fit.predict(whole[new]))
    assert adjusted_rand_score(truth[np.r_[known, new]], labels) > 0.95


@pytest.mark.parametrize("name", ["kernel-kmeans", "mkkm-mr"])
@pytest.mark.parametrize("holders", [3, 6, 15])
def test_a_view_that_few_patients_have_does_not_take_over(name, holders):
    whole = simulate_cohort(90, views=TWO_VIEWS, n_features=60, informative=0.4, effect=1.2, seed=1)
    rare = Cohort({"a": whole.views["a"], "b": whole.views["b"][:holders]})
    labels = get_method(name, n_clusters=3).fit(rare).labels_
    assert adjusted_rand_score(whole.clinical["subtype"], labels) > 0.95


@pytest.mark.parametrize("name", ["jnmf", "inmf", "pca-inmf", "pca-inmf-pca"])
def test_the_choice_of_k_does_not_favour_few_factors(name, cohort):
    assert get_method(name, k_range=(2, 6), n_starts=2).fit(cohort).n_clusters_ == 3


@pytest.mark.parametrize("name", ["jnmf", "pca-inmf"])
def test_with_more_factors_than_features_patients_are_placed_where_they_were(name, matrix):
    fit = get_method(name, n_clusters=3).fit(matrix[:, :1])
    np.testing.assert_allclose(fit.transform(matrix[:, :1]), fit.embedding_, atol=1e-3)


def test_ecmc_places_new_patients_as_widely_as_its_own():
    whole = simulate_cohort(108, 3, effect=0.7)
    fit = get_method("ecmc", n_clusters=3, rank=1).fit(whole[:48])
    assert fit.transform(whole[48:]).std() > 0.75 * fit.embedding_.std()


def test_ecmc_says_when_it_has_too_few_directions(matrix):
    fits = get_method("ecmc", rank=1).fit_each(Cohort({"x": matrix}), [2, 3])
    notes = {k: fit.findings_.notes for k, fit in fits.items()}
    assert not notes[2]
    assert "amount to 1" in notes[3]["method"][0]


@pytest.mark.parametrize("name", ["em", "em-star", "mkkm-mr", "ecmc", "jnmf", "icluster", "mofa"])
def test_a_fit_says_whether_it_converged(name, cohort):
    assert get_method(name, n_clusters=3).fit(cohort).findings_.summary["fit"]["converged"]
    stopped = get_method(name, n_clusters=3, max_iter=1).fit(cohort).findings_
    assert "had not converged" in stopped.notes["method"][0]


@pytest.mark.parametrize("name", ["kmeans", "hpca"])
def test_a_bare_matrix_must_line_up(name, cohort, matrix):
    method = get_method(name)
    method.fit_transform(matrix)
    for wrong in (matrix[:, 1:], {"data": np.hstack([matrix, matrix])}):
        with pytest.raises(InputError, match="fitted on 20 features"):
            method.transform(wrong)
    with_empty_row = np.vstack([np.full(20, np.nan), matrix])
    for call in (method.predict, method.fit, method.fit_transform):
        with pytest.raises(InputError, match="hold no value"):
            call(with_empty_row)
    with pytest.raises(InputError, match="fitted on 2 views"):
        method.fit(cohort).predict(matrix)


def test_factors_come_as_a_data_frame_when_asked(cohort):
    view = cohort.views["a"]
    factors = get_method("hpca", n_factors=2).set_output(transform="pandas").fit_transform(view)
    pd.testing.assert_index_equal(factors.index, view.index)
    assert list(factors) == ["hpca_1", "hpca_2"]


@pytest.mark.parametrize(
    ("name", "wrong", "message"),
    [("snf", {"random_state": -1}, "random_state"), ("mkkm-mr", {"gamma": 2}, "'kernel': 'rbf'")],
)
def test_a_setting_that_cannot_apply_is_refused(name, wrong, message, cohort):
    with pytest.raises(InputError, match=message):
        get_method(name, **wrong).fit(cohort)


@pytest.mark.parametrize("kernel", ["b=rbf", ["rbf", "a=linear"], {"b": "rbf"}])
def test_kernels_by_view_are_written_as_likelihoods_are(kernel, cohort):
    table = get_method("mkkm-mr", kernel=kernel).fit(cohort).findings_.tables["kernel_weights"]
    assert dict(zip(table["view"], table["kernel"], strict=True)) == {"a": "linear", "b": "rbf"}


@pytest.mark.parametrize("name", ["diana", "em", "em-star", "coca", "pins"])
def test_no_subtype_is_spent_on_a_few_extreme_patients(name):
    rng, truth = np.random.default_rng(0), np.arange(100) % 2
    values = rng.standard_normal((100, 80)) + np.outer(truth, rng.choice([-1.2, 1.2], 80))
    values[:3] += 8 * rng.standard_normal(80)
    labels = get_method(name, n_clusters=2).fit(values).labels_
    assert adjusted_rand_score(truth[3:], labels[3:]) > 0.9


def test_mofa_clusters_by_its_strong_factors_and_returns_them_all_unweighted():
    rng, truth = np.random.default_rng(0), np.arange(100) % 2
    rival = np.arange(100) // 2 % 2
    values = rng.standard_normal((100, 120))
    values[:, :100] += (2 * truth + rng.normal(0, 0.4, 100))[:, None]
    values[:, 100:] += 4 * rival[:, None]
    weighed, equal = (
        get_method("mofa", n_clusters=2, weigh_factors=flag).fit(values) for flag in (True, False)
    )
    assert adjusted_rand_score(truth, weighed.labels_) > 0.85
    assert adjusted_rand_score(rival, equal.labels_) > 0.85
    np.testing.assert_array_equal(weighed.embedding_, equal.embedding_)
