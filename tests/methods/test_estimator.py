"""A method's parameters and inputs, and its choice of k."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from omistrat import InputError, Method, get_method
from omistrat.integrate import Stack


@pytest.mark.parametrize(
    ("method", "typed", "name", "value"),
    [
        ("snf", "n_neighbors", "n_neighbours", 7),
        ("snf", "N-Neighbours", "n_neighbours", 7),
        ("mkkm-mr", "normalize", "normalise", False),
        ("mkkm-mr", "integrate.center", "centre", False),
    ],
)
def test_a_parameter_is_found_in_any_spelling(method, typed, name, value):
    assert getattr(get_method(method, **{typed: value}).integrate, name) == value


@pytest.mark.parametrize("name", ["kmeans", "hierarchical", "diana"])
def test_outliers_do_not_decide_the_number_of_subtypes(name):
    rng, truth = np.random.default_rng(0), np.arange(80) % 2
    values = rng.standard_normal((80, 40)) + np.outer(truth, 3 * rng.choice([-1, 1], 40))
    values[0] += 40
    labels = get_method(name, scale="centre").fit(values).labels_
    assert adjusted_rand_score(truth[1:], labels[1:]) == 1


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("container", ["list", "mudata"])
def test_several_views_come_in_any_container(planted, container):
    frames = {name: planted.views[name] for name in ("mrna", "mirna")}
    if container == "list":
        data = [frame.to_numpy() for frame in frames.values()]
    else:
        anndata, mudata = map(pytest.importorskip, ("anndata", "mudata"))
        data = mudata.MuData({name: anndata.AnnData(frame) for name, frame in frames.items()})
    method = get_method("kmeans", n_clusters=3).fit(data)
    assert adjusted_rand_score(planted.clinical["subtype"], method.labels_) == 1
    np.testing.assert_array_equal(method.predict(data), method.labels_)


def test_parameters_are_set_by_path_or_short_name_even_on_default_steps():
    assert Method().set_params(prepare__select="mad").prepare.select == "mad"
    assert Method().set_params(n_starts=3).partition.n_starts == 3
    assert get_method("snf").set_params(n_neighbours=6).integrate.n_neighbours == 6


@pytest.mark.parametrize(("given", "meant"), [("k", "n_clusters"), ("seed", "random_state")])
def test_a_commands_name_points_to_the_estimators(given, meant):
    with pytest.raises(InputError, match=meant):
        get_method("snf", **{given: 3})
    with pytest.raises(InputError, match=meant):
        Method().set_params(**{given: 3})


def test_a_criterion_that_prefers_one_cluster_leaves_the_patients_undivided(planted):
    class Sceptic(Stack):
        def rate(self, views, representations, seed):
            return pd.Series({1: 1.0, 2: 0.5, 3: np.nan})

    fit = Method(integrate=Sceptic(), k_range=(2, 3)).fit(planted)
    assert (fit.n_clusters_, set(fit.predict(planted))) == (1, {0})
