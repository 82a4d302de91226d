import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.model_selection import train_test_split

from omistrat import Cohort, InputError, limits, simulate_cohort
from omistrat.cohort import Kind, container


def matrix(patients, n_features=4):
    values = np.random.default_rng(0).standard_normal((len(patients), n_features))
    return pd.DataFrame(values, list(patients), [f"g{j}" for j in range(n_features)])


def test_patients_are_the_union_of_the_views():
    clinical = pd.DataFrame({"age": [1, 2, 3]}, ["d", "a", "stranger"])
    cohort = Cohort({"x": matrix("cab"), "y": matrix("bd")}, clinical)
    assert list(cohort.patients) == list("cabd")
    assert cohort.presence.sum().to_dict() == {"x": 3, "y": 2}
    assert cohort.clinical["age"].fillna(0).tolist() == [0, 2, 0, 1]
    assert [entry.items for entry in cohort.ledger] == [("stranger",)]


def test_a_row_without_values_is_a_lacking_view():
    y = matrix("abc")
    y.loc["b"] = np.nan
    cohort = Cohort({"x": matrix("abc"), "y": y})
    assert list(cohort.views["y"].index) == ["a", "c"]
    assert [(entry.source, entry.items) for entry in cohort.ledger] == [("y", ("b",))]


def test_the_inputs_are_left_as_they_were():
    frame = pd.DataFrame(np.eye(3) - 0.5)
    Cohort({"x": frame})
    pd.testing.assert_frame_equal(frame, pd.DataFrame(np.eye(3) - 0.5))


@pytest.mark.parametrize("kind", [Kind.COUNTS, Kind.LINEAR, Kind.CALLS, Kind.BINARY, Kind.BETA])
def test_kinds_are_recognised(kind):
    views = simulate_cohort(views={"methylation": kind}).views
    assert Cohort(views).kinds == {"methylation": kind}


def test_a_subset_keeps_the_kind_of_the_whole():
    calls = pd.DataFrame([[0, 1], [1, 0], [-2, 2]], list("abc"))
    assert Cohort({"cnv": calls}).subset(["a", "b"]).kinds["cnv"] == Kind.CALLS


def test_scikit_learn_can_split_a_cohort(planted):
    train, test = train_test_split(planted, test_size=20, random_state=0)
    assert (len(train), len(test)) == (100, 20)
    assert train.views["mrna"].index.equals(train.patients)
    assert train.clinical.index.equals(train.patients)
    assert train.patients.intersection(test.patients).empty


def test_a_sparse_matrix_keeps_its_zeros():
    counts = np.random.default_rng(0).poisson(0.3, (30, 40))
    view = Cohort({"cells": scipy.sparse.csr_array(counts)}).views["cells"]
    np.testing.assert_array_equal(view.to_numpy(), counts)


@pytest.mark.parametrize(
    ("views", "clinical", "message"),
    [
        ({}, None, "at least one"),
        ({"x": np.zeros(3)}, None, "shape"),
        ({"x": matrix("aab")}, None, "repeats the patient 'a'"),
        ({"x": matrix("ab").assign(g1=["1", "high"])}, None, "'g1' of 'b' holds 'high'"),
        ({"x": matrix("ab").assign(g2=[0, -np.inf])}, None, "'g2' of 'b' is infinite"),
        ({"x": matrix("ab") * np.nan}, None, "every value is missing"),
        ({"x": matrix("ab"), "y": matrix("cd")}, None, "shares no patient id"),
        ({"x": matrix("ab")}, pd.DataFrame({"age": [1]}, ["z"]), "clinical table shares no"),
    ],
)
def test_bad_input_is_refused_by_place(views, clinical, message):
    with pytest.raises(InputError, match=message):
        Cohort(views, clinical)


def test_a_declared_kind_must_fit_the_values():
    with pytest.raises(InputError, match="cannot be read counts"):
        Cohort({"x": matrix("abc")}, kinds={"x": "counts"})


def test_limits_say_what_would_fit(monkeypatch):
    monkeypatch.setattr(container, "MAX_FEATURES", 3)
    with pytest.raises(InputError, match="at most 3"):
        Cohort({"x": matrix("ab")})
    monkeypatch.setattr(limits, "usable_memory", lambda: 8 * 10**8)
    with pytest.raises(InputError, match="About 5,000 patients would fit"):
        limits.check_dense(10_000, "snf", matrices=4)


def test_an_empty_row_keeps_its_place_if_another_view_has_the_patient():
    first, second = matrix("abcd"), matrix("abcd")
    first.loc[["a", "c"]] = second.loc["c"] = np.nan
    assert list(Cohort({"x": first, "y": second}).patients) == list("abd")


def test_a_list_of_matrices_is_several_views_and_a_series_one_patient():
    cohort = container.as_cohort([matrix("abc", 4).to_numpy(), matrix("abc", 6).to_numpy()])
    assert [frame.shape for frame in cohort.views.values()] == [(3, 4), (3, 6)]
    assert container.as_cohort(matrix("abc").to_numpy().tolist()).shape == (3, 4)
    assert list(container.as_cohort(matrix("abc").loc["b"]).patients) == ["b"]
