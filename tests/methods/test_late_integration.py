"""Methods that join clusterings: of the views, or of other methods."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, rand_score, silhouette_score

from omistrat import Cohort, InputError, get_method, simulate_cohort
from omistrat.methods.view_clusters import _rand_index
from omistrat.parallel import using_jobs

FEW = ["snf", "kmeans", "hierarchical", "coca"]


@pytest.fixture(scope="module")
def vague():
    return simulate_cohort(60, n_features=40, effect=0.5)


@pytest.mark.parametrize(("name", "parameters"), [("coca", {"n_view_clusters": 2}), ("pins", {})])
def test_views_that_each_halve_the_patients_give_four_subtypes(name, parameters):
    rng, truth = np.random.default_rng(0), np.arange(80) % 4
    halves = {"a": truth % 2, "b": truth // 2}
    views = {n: rng.standard_normal((80, 30)) + 2 * h[:, None] for n, h in halves.items()}
    fit = get_method(name, **parameters).fit(Cohort(views))
    assert adjusted_rand_score(truth, fit.labels_) == 1


def test_pins_reports_the_most_stable_k_of_each_view(planted):
    fit = get_method("pins", n_clusters=3, n_perturbations=5).fit(planted)
    table = fit.findings_.tables["view_stability"]
    assert list(table.query("chosen").index) == list(table.groupby("view").stability.idxmax())
    by_k = table.pivot(index="view", columns="k", values="stability")
    assert (by_k[3] > by_k[5]).all()


def test_its_stability_is_the_rand_index():
    first, second = np.random.default_rng(0).integers(4, size=(2, 50))
    assert _rand_index(first, second) == pytest.approx(rand_score(first, second))


def test_an_ensemble_counts_its_methods_and_reports_their_agreement(vague):
    fit = get_method("ensemble", n_clusters=3, methods=FEW).fit(vague)
    alone = [get_method(name, n_clusters=3).fit(vague).labels_ for name in FEW]
    together = np.mean([labels[:, None] == labels for labels in alone], axis=0)
    np.testing.assert_allclose(fit.representation_.weights, together)
    table = fit.findings_.tables["method_agreement"]
    assert list(table["method"]) == FEW
    assert list(table["ari"]) == pytest.approx([adjusted_rand_score(a, fit.labels_) for a in alone])
    assert table["ari"].min() < 1
    with using_jobs(2):
        np.testing.assert_array_equal(fit.labels_.copy(), fit.fit(vague).labels_)


def test_the_silhouette_of_a_consensus_is_scikit_learns(vague):
    fit = get_method("ensemble", k_range=(4, 4), methods=FEW, criterion="silhouette").fit(vague)
    expected = silhouette_score(1 - fit.representation_.weights, fit.labels_, metric="precomputed")
    assert fit.k_scores_[4] == pytest.approx(expected)


def test_methods_of_one_name_are_told_apart(vague):
    methods = ["snf", get_method("snf", n_neighbours=5)]
    fit = get_method("ensemble", n_clusters=2, methods=methods).fit(vague)
    assert list(fit.findings_.tables["method_agreement"]["method"]) == ["snf 1", "snf 2"]


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        (["snf"], "two or more"),
        (["snf", "nmeo"], "Did you mean 'nemo'"),
        (["snf", get_method("nemo", select="cox")], "to the ensemble itself"),
    ],
)
def test_wrong_methods_are_named(vague, methods, message):
    with pytest.raises(InputError, match=message):
        get_method("ensemble", methods=methods).fit(vague)
