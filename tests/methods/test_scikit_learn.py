"""scikit-learn's own checks of an estimator, on every method of the catalogue."""

import pytest
from sklearn.utils.estimator_checks import check_estimator

from omistrat import get_method
from omistrat.methods.catalogue import CATALOGUE
from omistrat.methods.parameters import has_parameter, set_parameters

OWN_WORDS = "It is refused with a ValueError, in words about patients and features."
NO_CLASSIFIER = "The check takes whatever has predict_proba for a classifier, and breaks."
EXPECTED_FAILURES = {
    "check_n_features_in_after_fitting": OWN_WORDS,
    "check_estimators_empty_data_messages": OWN_WORDS,
    "check_fit2d_1sample": OWN_WORDS,
    "check_fit2d_predict1d": OWN_WORDS,
    "check_dtype_object": "A cell that is no number gives a ValueError naming it, not a TypeError.",
    "check_estimator_sparse_array": NO_CLASSIFIER,
    "check_estimator_sparse_matrix": NO_CLASSIFIER,
}
QUICK = {
    "n_starts": 2,
    "kmeans_starts": 2,
    "n_resamples": 5,
    "n_perturbations": 1,
    "n_hidden": 50,
    "methods": ["kmeans", "nemo"],
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", CATALOGUE)
def test_only_the_expected_checks_fail(name):
    method = get_method(name, n_clusters=2)
    set_parameters(
        method, {key: value for key, value in QUICK.items() if has_parameter(method, key)}
    )
    results = check_estimator(method, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    expected = EXPECTED_FAILURES
    assert {check: error for check, error in failed.items() if check not in expected} == {}
    assert failed.keys() == expected.keys()
