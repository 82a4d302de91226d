import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle
from sklearn.utils.class_weight import compute_sample_weight

from omistrat import Cohort, InputError
from omistrat.classify import metrics
from omistrat.classify.imbalance import balance
from omistrat.classify.leaks import giveaways
from omistrat.classify.targets import read_target
from omistrat.cohort import Ledger
from omistrat.stats.folds import stratified_folds


@given(st.integers(0, 999), st.integers(2, 4))
def test_weighted_metrics_match_scikit_learn(seed, n_classes):
    rng = np.random.default_rng(seed)
    labels = np.arange(60) % n_classes
    scores = rng.integers(1, 5, (60, n_classes)) + np.eye(n_classes)[labels]
    scores /= scores.sum(axis=1, keepdims=True)
    weights = rng.exponential(size=60)
    called, each = scores.argmax(axis=1), {"sample_weight": weights}
    over = {"average": "binary" if n_classes == 2 else "macro", "zero_division": 0, **each}
    ranked = (labels, scores[:, 1]) if n_classes == 2 else (np.eye(n_classes)[labels], scores)
    expected = {
        "auroc": oracle.roc_auc_score(*ranked, **each),
        "auprc": oracle.average_precision_score(*ranked, **each),
        "precision": oracle.precision_score(labels, called, **over),
        "recall": oracle.recall_score(labels, called, **over),
        "f1": oracle.f1_score(labels, called, **over),
        "weighted_f1": oracle.f1_score(labels, called, average="weighted", **each),
        "balanced_accuracy": oracle.balanced_accuracy_score(labels, called, **each),
        "mcc": oracle.matthews_corrcoef(labels, called, **each),
        "hamming_loss": oracle.hamming_loss(labels, called, **each),
    }
    ours = metrics.measure(labels, scores, np.zeros(60), weights[None])
    assert {name: value[0] for name, value in ours.items()} == pytest.approx(expected)


def test_auroc_ignores_a_shift_between_folds():
    labels, folds = np.array([0, 0, 1, 0, 1, 1]), np.array([0, 0, 0, 1, 1, 1])
    scores = np.array([[0.4, 0.6]] * 3 + [[0.7, 0.3]] * 3)
    assert metrics.measure(labels, scores, folds, np.ones((1, 6)))["auroc"] == 0.5


def test_the_roc_curve_encloses_the_auroc():
    rng = np.random.default_rng(0)
    positive = rng.random(400) < 0.3
    scores = (positive + rng.standard_normal(400)).round(1)
    area = np.trapezoid(
        metrics.roc_curve(positive, scores, np.zeros(400), np.ones(400)), metrics.CURVE_POINTS
    )
    assert area == pytest.approx(oracle.roc_auc_score(positive, scores), abs=0.005)


def test_a_perfect_score_keeps_some_doubt():
    assert metrics.interval("auroc", 1.0, 0.0, 30) == pytest.approx((30 / (30 + 1.96**2), 1))


def test_folds_are_even_over_the_classes():
    labels = np.repeat([0, 1, 2], [50, 7, 13])
    counts = pd.crosstab(labels, stratified_folds([labels], 5, np.random.default_rng(0)))
    assert (counts.max(axis=1) - counts.min(axis=1) <= 1).all()


@pytest.mark.parametrize(
    ("strategy", "size"), [("undersample", 8), ("oversample", 30), ("smote", 30)]
)
def test_resampling_evens_the_classes(strategy, size):
    rng = np.random.default_rng(0)
    values, labels = rng.standard_normal((38, 4)), np.repeat([0, 1], [30, 8])
    made, made_labels, _ = balance(values, labels, strategy, rng)
    assert np.bincount(made_labels).tolist() == [size, size]
    distinct = {"undersample": 16, "oversample": 38, "smote": 60}[strategy]
    assert len(np.unique(made, axis=0)) == distinct


def test_smote_points_lie_between_near_neighbours_of_their_class():
    rng = np.random.default_rng(0)
    values, labels = rng.standard_normal((72, 3)), np.repeat([0, 1], [60, 12])
    rare = values[60:]
    apart = np.linalg.norm(rare[:, None] - rare, axis=2)
    near = (apart > 0) & (apart <= np.sort(apart, axis=1)[:, [5]])
    for point in balance(values, labels, "smote", rng)[0][72:]:
        to = np.linalg.norm(rare - point, axis=1)
        assert (np.isclose(to[:, None] + to, apart) & near).any()


def test_class_weights_match_scikit_learn():
    labels = np.repeat([0, 2, 3], [10, 3, 5])
    weights = balance(np.zeros((18, 1)), labels, "class-weight", None)[2]
    np.testing.assert_allclose(weights, compute_sample_weight("balanced", labels))


@pytest.mark.parametrize(
    ("values", "given", "classes"),
    [
        ([1.0] * 5 + [0.0] * 3 + [np.nan], [], ("0", "1")),
        ([True] * 5 + [False] * 3 + [None], [], ("False", "True")),
        (["Pos"] * 4 + ["pos ", "Neg", "Neg", "Equivocal"], [], ("Neg", "Pos")),
        (["LIVING"] * 2 + ["DECEASED"] * 5 + ["[Not Available]"], [], ("LIVING", "DECEASED")),
        (["a"] * 2 + ["b"] * 5 + [None], [], ("b", "a")),
        (["a"] * 2 + ["b"] * 5 + [None], ["B"], ("a", "b")),
        (["a", "b", "c"] * 3 + ["d"], [], ("a", "b", "c")),
    ],
)  # fmt: skip
def test_targets_find_their_positive_class_and_mask_unclear_labels(values, given, classes):
    ledger = Ledger()
    target = read_target(pd.Series(values, name="y"), given, ledger)
    assert target.classes == classes
    assert target.known.tolist() == [True] * (len(values) - 1) + [False]
    assert len(ledger) == 1


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.arange(50.0), "group the values"),
        ([0] * 20 + [1], "too few events"),
        ([None] * 3, "no label"),
    ],
)
def test_columns_that_are_no_target_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        read_target(pd.Series(values, name="y"), [], Ledger())


def test_columns_that_give_the_target_away_are_found():
    rng = np.random.default_rng(0)
    er = np.arange(100) % 3 == 0
    clinical = pd.DataFrame(
        {
            "er_status": er,
            "ER score": rng.random(100),
            "therapy": np.where(er, rng.choice(["a", "b"], 100), "c"),
            "stain": er + 0.9 * rng.random(100),
            "dose": np.where(er, rng.random(100), np.nan),
            "os_time": rng.random(100),
            "os_event": rng.integers(0, 2, 100),
            "her2": rng.integers(0, 2, 100),
            "age": er + rng.standard_normal(100),
            "barcode": [f"b{number}" for number in range(100)],
        }
    )
    cohort = Cohort({"x": rng.standard_normal((100, 3))}, clinical)
    target = read_target(cohort.clinical["er_status"], [], Ledger())
    found = giveaways(cohort, [target], list(clinical))
    assert set(clinical) - {each.column for each in found} == {"her2", "age", "barcode"}
