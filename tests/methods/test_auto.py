"""The default method on cohorts whose truth is planted, and on real ones where they are at hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from omistrat import Cohort, InputError, Method, get_method, read_cohort, simulate_cohort
from omistrat.datasets.gradients import simulate_gradients
from omistrat.partition.view_mixture import ViewMixture

NARROW = (100, 80, 60)


def fit(cohort, k=None, **parameters):
    return get_method("auto", n_clusters=k, **parameters).fit(cohort)


def recovery(model, cohort):
    return adjusted_rand_score(cohort.clinical["subtype"], model.labels_)


def weights(model):
    return model.findings_.tables["view_weights"].set_index("view")["weight"]


def view_of(groups, rng, width=100, effect=1.0):
    shifts = rng.normal(0, effect, (groups.max() + 1, width)) * (np.arange(width) < width // 3)
    return shifts[groups] + rng.standard_normal((len(groups), width))


@pytest.mark.parametrize("k", [2, 3, 5, 7])
def test_it_finds_the_planted_number(k):
    cohort = simulate_cohort(140, k, seed=k)
    model = fit(cohort)
    assert model.n_clusters_ == k
    assert model.k_scores_.idxmax() == k
    assert recovery(model, cohort) == 1


@pytest.mark.parametrize("proportions", [(9, 1), (14, 4, 2), (8, 4, 2, 1)])
def test_a_large_subtype_is_not_split(proportions):
    cohort = simulate_gradients(150, strength=0.2, proportions=proportions)
    assert recovery(fit(cohort), cohort) == 1


@pytest.mark.parametrize("k", [2, 4])
def test_subtypes_are_found_across_stronger_gradients(k):
    cohort = simulate_gradients(180, strength=0.6, proportions=[1] * k, seed=3)
    training, new = cohort[:150], cohort[150:]
    model = fit(training)
    assert recovery(get_method("kmeans", n_clusters=k).fit(training), training) < 0.8
    labels = np.r_[model.labels_, model.predict(new)]
    assert adjusted_rand_score(cohort.clinical["subtype"], labels) == 1


def test_a_continuum_is_divided_and_not_called_distinct():
    model = fit(simulate_gradients(80, widths=NARROW))
    assert model.n_clusters_ > 1
    assert not model.findings_.summary["structure"]["significant"]


@pytest.mark.parametrize(
    ("first", "second"), [([0, 1, 1], [0, 0, 1]), ([0, 0, 1, 1], [0, 1, 0, 1])]
)
def test_views_that_each_see_part_of_the_subtypes_are_joined(first, second):
    rng, truth = np.random.default_rng(0), np.arange(156) % len(first)
    views = {"a": view_of(np.take(first, truth), rng, effect=1.5)}
    views["b"] = view_of(np.take(second, truth), rng, 400, effect=0.8)
    assert adjusted_rand_score(truth, fit(views).labels_) == 1


@pytest.mark.parametrize("width", [3, 1000])
@pytest.mark.parametrize("n_real", [1, 2])
def test_a_view_of_noise_gets_no_weight(width, n_real):
    rng, truth = np.random.default_rng(1), np.arange(120) % 3
    views = {f"real{number}": view_of(truth, rng) for number in range(n_real)}
    model = fit(views | {"noise": rng.standard_normal((120, width))})
    assert weights(model)["noise"] < 0.05
    assert weights(model).sum() == pytest.approx(1)
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_a_batch_in_one_view_does_not_become_a_subtype():
    rng, truth, batch = np.random.default_rng(2), np.arange(150) % 3, np.arange(150) % 2
    views = {name: view_of(truth, rng, effect=0.7) for name in "abc"}
    views["c"] = views["c"] + rng.normal(0, 2, (2, 100))[batch]
    assert adjusted_rand_score(truth, fit(views).labels_) > 0.95


def test_a_view_of_one_well_measured_marker_does_not_take_over():
    rng, truth = np.random.default_rng(3), np.arange(160) % 4
    views = {name: view_of(truth, rng, effect=0.6) for name in "ab"}
    views["marker"] = (truth == 0)[:, None] + rng.normal(0, 0.1, (160, 2))
    assert adjusted_rand_score(truth, fit(views, 4).labels_) > 0.9


def test_names_of_views_do_not_matter():
    cohort = simulate_gradients(90, widths=NARROW, proportions=(1, 1, 1), effect=0.5, strength=0.1)
    renamed = dict(zip(["mrna", "cnv", "batch"], cohort.views.values(), strict=True))
    first, second = fit(cohort, 3), fit(renamed, 3)
    np.testing.assert_array_equal(first.labels_, second.labels_)
    np.testing.assert_allclose(weights(first), weights(second)[list(renamed)], atol=1e-4)


def test_patients_are_joined_through_a_view_when_none_has_all():
    whole = simulate_cohort(150)
    frames = whole.views
    views = {"mrna": frames["mrna"][:100], "methylation": frames["methylation"][50:]}
    views["mirna"] = pd.concat([frames["mirna"][:40], frames["mirna"][110:]])
    cohort = Cohort(views, whole.clinical, kinds=whole.kinds)
    assert recovery(fit(cohort), cohort) == 1


def test_training_patients_are_predicted_as_they_were_labelled():
    cohort = simulate_gradients(100, widths=NARROW, lacking=0.3)
    model = fit(cohort, 4)
    np.testing.assert_allclose(model.predict_proba(cohort), model.membership_, atol=1e-8)


def test_patients_beyond_the_landmarks_are_placed_even_from_a_rare_view():
    whole = simulate_cohort(700, 4, n_features=100)
    views = {"mrna": whole.views["mrna"][10:], "mirna": whole.views["mirna"][:70]}
    cohort = Cohort(views, whole.clinical)
    model = fit(cohort, 4, n_landmarks=120)
    assert recovery(model, cohort) > 0.98


@pytest.mark.parametrize(("n_patients", "k"), [(600, 6), (260, 13)])
def test_many_unconnected_groups_are_all_found(n_patients, k):
    cohort = simulate_cohort(n_patients, k, effect=4, n_features=100)
    assert recovery(fit(cohort, k), cohort) == 1


@pytest.mark.parametrize(
    "centres", [[[0], [10]], [[0, 0], [8, 8], [16, 16]], np.outer([0, 3, 6], np.ones(50))]
)
def test_groups_that_differ_only_in_level_or_length_are_found(centres):
    points, truth = make_blobs(120, centers=np.array(centres, float), random_state=0)
    model = fit(points - points.mean(), len(centres))
    assert adjusted_rand_score(truth, model.labels_) > 0.9


@given(
    n_patients=st.integers(3, 25),
    widths=st.lists(st.integers(1, 12), min_size=1, max_size=3),
    levels=st.sampled_from([2, 3, 1000]),
    k=st.none() | st.integers(1, 24),
    seed=st.integers(0, 100),
)
def test_any_small_cohort_gets_finite_answers(n_patients, widths, levels, k, seed):
    rng, views = np.random.default_rng(seed), {}
    for number, width in enumerate(widths):
        values = rng.integers(levels, size=(n_patients, width)).astype(float)
        values[:2, 0] = 0, 1
        views[str(number)] = pd.DataFrame(values)[: rng.integers(3, 26) if number else None]
    k = k and min(k, n_patients - 1)
    model = fit(views, k)
    assert k in (None, model.n_clusters_)
    assert np.isfinite(model.membership_).all()
    assert np.isfinite(model.predict_proba(views)).all()


def test_a_tiny_cohort_is_not_cut_into_pairs():
    assert list(fit(simulate_cohort(19)).k_scores_.index) == [2, 3]


@pytest.mark.parametrize(
    "wrong", [{"neighbour_share": 1.5}, {"clip": 0}, {"shrinkage": 2}, {"view_power": -1}]
)
def test_a_parameter_out_of_range_is_refused(planted, wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        fit(planted, 3, **wrong)


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("medulloblastoma_cavalli", 0.9),
        pytest.param(
            "tcga_lgg",
            0.8,
            marks=pytest.mark.xfail(strict=True, reason="Its 16 mutations get too little weight."),
        ),
    ],
)
def test_published_subtypes_are_found_unaided(real_data, name, least):
    cohort = read_cohort(real_data / "cohorts" / name)
    truth = cohort.clinical["subtype"].dropna()
    assert adjusted_rand_score(truth, fit(cohort).subtypes_[truth.index]) > least


def test_mutations_alone_give_the_classes_of_glioma(real_data):
    cohort = read_cohort(real_data / "cohorts" / "tcga_lgg", views=["mutation"])
    truth = cohort.clinical["subtype"].dropna()
    assert adjusted_rand_score(truth, fit(cohort).subtypes_[truth.index]) > 0.8


def test_a_common_genotype_is_no_subtype_of_its_own():
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    rates = np.full((3, 14), 0.03)
    rates[0, [0, 1, 2]], rates[1, [0, 3, 4]], rates[2, [5, 6]] = (1, 0.95, 0.75), (1, 0.8, 0.6), 0.4
    mutations = (rng.random((300, 14)) < rates[truth]).astype(float)
    assert adjusted_rand_score(truth, fit({"mutation": mutations}).labels_) > 0.8


def with_shifts_in_one_view(groups, width):
    views = dict(simulate_gradients(len(groups), seed=1).views)
    shifts = np.random.default_rng(0).normal(0, 1.5, (groups.max() + 1, 300))
    views["view1"] = views["view1"] + (shifts * (np.arange(300) < width))[groups]
    return views


def test_classes_that_one_view_holds_are_found_beside_shared_gradients():
    truth = np.arange(180) % 3
    cohort = Cohort(with_shifts_in_one_view(truth, 60))
    model = fit(cohort[:150])
    assert adjusted_rand_score(truth, np.r_[model.labels_, model.predict(cohort[150:])]) == 1
    assert model.findings_.tables["view_weights"]["gaps"].tolist() == [2, 0, 0]


@pytest.mark.parametrize(("n_groups", "width"), [(3, 300), (2, 60)], ids=["plates", "sex"])
def test_a_nuisance_in_one_view_is_not_followed(n_groups, width):
    nuisance = np.arange(150) % n_groups
    labels = fit(with_shifts_in_one_view(nuisance, width)).labels_
    assert adjusted_rand_score(nuisance, labels) < 0.1


def test_independent_noise_is_left_undivided_unless_k_is_given():
    rng = np.random.default_rng(0)
    noise = {"a": rng.standard_normal((80, 200)), "b": rng.lognormal(0, 0.3, (80, 50))}
    assert fit(noise).n_clusters_ == 1
    assert fit(noise, 3).n_clusters_ == 3


def test_more_than_eight_subtypes_are_chosen():
    cohort = simulate_cohort(220, 11, effect=4, n_features=100)
    assert recovery(fit(cohort), cohort) == 1


def test_the_seed_changes_nothing_even_in_a_continuum():
    cohort = simulate_gradients(80, widths=NARROW)
    first, second = (fit(cohort, 5, random_state=seed) for seed in (0, 1))
    np.testing.assert_array_equal(first.membership_, second.membership_)


def test_the_last_step_follows_any_integration(planted):
    model = Method(partition=ViewMixture()).fit(planted)
    assert recovery(model, planted) == 1
    np.testing.assert_array_equal(model.predict(planted), model.labels_)


def test_a_switch_in_a_few_features_of_the_only_view_makes_no_subtype():
    rng, truth = np.random.default_rng(0), np.arange(160) % 2
    overlapping = truth + 0.25 * rng.standard_normal(160)
    values = rng.standard_normal((160, 500)) + np.outer(overlapping, rng.standard_normal(500))
    values[:, :8] += np.outer(rng.integers(2, size=160), [7, -7] * 4)
    assert adjusted_rand_score(truth, fit(values, 2).labels_) > 0.7


@pytest.mark.parametrize("with_noise", [False, True])
def test_the_simpler_of_two_views_does_not_take_over(with_noise):
    rng, truth = np.random.default_rng(0), np.arange(200) % 4
    dosage = rng.standard_normal((200, 4))
    drivers = np.hstack([0.4 * dosage, np.eye(4)[truth], 0.3 * rng.standard_normal((200, 8))])
    views = {
        "rich": drivers @ rng.standard_normal((16, 400)) + rng.standard_normal((200, 400)),
        "simple": dosage.repeat(50, axis=1) + 0.3 * rng.standard_normal((200, 200)),
    }
    if with_noise:
        views["noise"] = rng.standard_normal((200, 300))
    found = weights(fit(views, 4))
    assert found["rich"] > found["simple"] > 20 * found.get("noise", 0)


def test_feature_weights_keep_a_batch_in_one_of_two_views_out():
    rng, truth, batch = np.random.default_rng(0), np.arange(150) % 3, np.arange(150) % 2
    views = {name: view_of(truth, rng, effect=0.7) for name in "ab"}
    views["a"] += rng.normal(0, 0.7, (2, 100))[batch]
    weighted, unweighted = fit(views), fit(views, feature_power=0)
    assert adjusted_rand_score(truth, weighted.labels_) > 0.95
    assert adjusted_rand_score(truth, unweighted.labels_) < 0.95
