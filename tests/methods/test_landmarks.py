"""Methods that compare every pair, on more patients than they cluster at once."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from omistrat import Cohort, InputError, analyse, get_method, simulate_cohort
from omistrat.methods.catalogue import CATALOGUE
from omistrat.report.methods import describe_methods

PAIRWISE = [
    name
    for name, entry in CATALOGUE.items()
    if entry.integrate.compares_pairs or entry.partition.compares_pairs
]


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(240, lacking=0.15, n_features=60, informative=0.5)


@pytest.mark.parametrize("name", PAIRWISE)
def test_everyone_is_placed_among_a_sample(name, cohort):
    fit = pickle.loads(pickle.dumps(get_method(name, n_clusters=3, n_landmarks=90).fit(cohort)))
    assert fit.representation_.landmarks.n_patients == 90
    assert adjusted_rand_score(cohort.clinical["subtype"], fit.labels_) > 0.85
    assert np.mean(fit.predict(cohort) == fit.labels_) > 0.97
    assert len(fit.embedding_) == 240
    np.testing.assert_allclose(fit.membership_.sum(axis=1), 1, rtol=1e-6)
    assert any("other 150" in note for note in fit.findings_.notes["method"])


@pytest.mark.parametrize("name", ["snf", "hierarchical"])
def test_the_landmarks_choose_k_in_any_order_of_patients(name, cohort):
    fits = [get_method(name, n_landmarks=90).fit(each) for each in (cohort, cohort[::-1])]
    assert fits[0].n_clusters_ == 3
    pd.testing.assert_series_equal(*(fit.subtypes_.sort_index() for fit in fits))


def test_a_rare_view_still_has_landmarks(cohort):
    rare = Cohort({"mrna": cohort.views["mrna"], "rare": cohort.views["mrna"][:4]})
    fit = get_method("nemo", n_clusters=3, n_landmarks=40).fit(rare)
    assert len(fit.representation_.landmarks["rare"].rows) == 4


def test_a_precomputed_kernel_is_cut_to_the_landmarks(planted):
    centred = planted.views["mrna"] - planted.views["mrna"].mean()
    method = get_method("kernel-kmeans", kernel="precomputed", select="none", scale="none")
    fit = method.set_params(n_clusters=3, n_landmarks=50).fit(centred @ centred.T)
    assert adjusted_rand_score(planted.clinical["subtype"], fit.labels_) == 1


def test_there_must_be_more_landmarks_than_subtypes(cohort):
    with pytest.raises(InputError, match="n_landmarks"):
        get_method("snf", n_clusters=3, n_landmarks=3).fit(cohort)


def test_the_record_of_a_run_keeps_the_landmarks(planted):
    result = analyse(planted, method=get_method("snf", n_landmarks=60), k=3, quick=True)
    assert result.summary["fit"]["n_landmarks"] == 60
    assert result.summary["settings"]["param"] == {"n_landmarks": 60}
    assert "clustered 60 patients drawn" in describe_methods("run", result.findings).paragraph
