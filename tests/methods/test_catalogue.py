"""What every method of the catalogue promises."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

from omistrat import Cohort, InputError, get_method, simulate_cohort
from omistrat.methods.catalogue import CATALOGUE
from omistrat.methods.parameters import meanings

SMALL = {"n_features": 60, "informative": 0.5}


@pytest.fixture(scope="module")
def whole():
    return simulate_cohort(105, **SMALL)


@pytest.fixture(scope="module")
def training(whole):
    return whole[:90]


@pytest.fixture(scope="module", params=CATALOGUE)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(name, training):
    return get_method(name, n_clusters=3).fit(training)


def test_planted_subtypes_are_recovered_and_numbered_by_size(fitted, training):
    assert adjusted_rand_score(training.clinical["subtype"], fitted.labels_) > 0.9
    sizes = np.bincount(fitted.labels_)
    assert len(sizes) == 3
    assert list(sizes) == sorted(sizes, reverse=True)
    assert ((fitted.confidence_ >= 0) & (fitted.confidence_ <= 1 + 1e-9)).all()


def test_the_order_of_patients_features_and_views_does_not_matter(fitted, training):
    shuffled = Cohort(
        {
            view: frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
            for view, frame in reversed(training.views.items())
        },
        kinds=training.kinds,
    )
    again = clone(fitted).fit(shuffled)
    assert again.subtypes_.sort_index().equals(fitted.subtypes_.sort_index())
    np.testing.assert_array_equal(np.sort(again.confidence_), np.sort(fitted.confidence_))


def test_new_patients_join_their_subtype_alone_or_together(fitted, whole):
    restored = pickle.loads(pickle.dumps(fitted))
    predicted = restored.predict(whole[90:])
    labels = np.concatenate([fitted.labels_, predicted])
    assert adjusted_rand_score(whole.clinical["subtype"], labels) > 0.9
    assert [restored.predict(whole[row])[0] for row in (90, 104)] == list(predicted[[0, -1]])
    assert restored.transform(whole[90:]).shape == (15, fitted.embedding_.shape[1])


def test_new_patients_need_only_one_view(fitted, whole):
    predicted = fitted.predict(whole[90:].only_views(["mrna"]))
    assert np.mean(predicted == fitted.predict(whole[90:])) > 0.85


def test_patients_who_lack_a_view_are_kept_and_not_set_apart(name):
    cohort = simulate_cohort(120, lacking=0.3, **SMALL)
    labels = get_method(name, n_clusters=3).fit(cohort).labels_
    assert adjusted_rand_score(cohort.clinical["subtype"], labels) > 0.85


def test_a_k_gives_the_same_result_alone_or_among_others(fitted, training):
    among = clone(fitted).fit_each(training, [2, 3, 4])
    np.testing.assert_array_equal(among[3].labels_, fitted.labels_)
    assert [fit.n_clusters_ for fit in among.values()] == [2, 3, 4]


def test_a_plain_array_with_gaps_and_twins_is_one_view(name, training):
    values = training.views["mrna"].to_numpy()[np.r_[:40, :5]]
    values[10:20, :3] = np.nan
    model = get_method(name, k_range=(2, 4)).fit(values)
    assert model.labels_.shape == (45,)
    assert np.isfinite(model.membership_).all()
    assert set(model.predict(values)) <= set(model.labels_)


def test_k_must_be_below_the_number_of_patients(name, training):
    with pytest.raises(InputError, match="smaller k"):
        get_method(name, n_clusters=91).fit(training)


def test_predicting_needs_a_fit(training):
    with pytest.raises(NotFittedError):
        get_method("kmeans").predict(training)


def test_unknown_names_suggest_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'em-star'"):
        get_method("emstr")
    with pytest.raises(InputError, match="Did you mean 'n_starts'"):
        get_method("kmeans", n_strats=3)


def test_parameters_reach_their_step_and_leave_the_catalogue_alone():
    method = get_method("KMeans", n_starts=3, select="mad")
    assert (method.partition.n_starts, method.prepare.select) == (3, "mad")
    assert get_method("kmeans").prepare.select == "variance"


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_parameter_has_a_meaning_to_show(name):
    assert not [each for each, meaning in meanings(get_method(name)).items() if not meaning]
