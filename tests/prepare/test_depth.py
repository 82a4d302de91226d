"""Amounts on a linear scale are told from other values, and scaled for depth."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort
from omistrat.prepare.transform import ValueTransform, transformed_view

RNG = np.random.default_rng(0)
MEANS = 2 ** RNG.normal(8, 4, 1500)
COUNTS = RNG.negative_binomial(5, 5 / (5 + MEANS), (30, len(MEANS))).astype(float)
PER_MILLION = COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e6
INTENSITIES = 2 ** (RNG.normal(22, 3, 300) + RNG.normal(0, 0.3, (30, 300)))
ALLELES = (RNG.random((30, 200)) < 0.1) * RNG.integers(5, 70, (30, 200))


def cohort_of(values, name="view"):
    return Cohort({name: pd.DataFrame(values)})


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("mrna", COUNTS + (RNG.random(COUNTS.shape) < 0.5) * RNG.random(COUNTS.shape), "counts"),
        ("mrna", COUNTS * RNG.uniform(0.9, 1.1, COUNTS.shape), "counts"),
        ("gene_counts", COUNTS[:, :50] + 0.37, "counts"),
        ("blood", COUNTS[:, :10] / np.tile([1, 10], 5), "linear"),
        ("lipids", np.where(INTENSITIES > 1e6, INTENSITIES // 1e4, INTENSITIES / 1e4), "linear"),
        ("floored", np.where(INTENSITIES > 1e5, INTENSITIES, 1), "linear"),
        ("normalized_counts", COUNTS * 1.01, "linear"),
        ("mrna", PER_MILLION, "linear"),
        ("mrna", PER_MILLION - 0.2, "linear"),
        ("protein", INTENSITIES * (RNG.random(INTENSITIES.shape) < 0.9), "linear"),
        ("variants", ALLELES, "continuous"),
        ("cells", RNG.poisson(2 ** RNG.normal(-3, 2, 200), (30, 200)), "counts"),
        ("z", np.where(COUNTS > 1e6, 150, RNG.normal(size=COUNTS.shape)), "continuous"),
    ],
)
def test_the_kind_follows_the_values(name, values, kind):
    assert cohort_of(values, name).kinds[name] == kind


def test_the_amount_of_a_sample_leaves_no_trace():
    amounts = np.repeat([0.4, 2.5], 15)[:, None]
    even, uneven = (transformed_view(cohort_of(INTENSITIES * a), "view") for a in (1, amounts))
    np.testing.assert_allclose(uneven, even, atol=1e-4)


def test_one_abundant_feature_does_not_move_the_others():
    values = INTENSITIES.copy()
    values[:15, 0] = 5 * values.sum(axis=1).mean()
    logs = transformed_view(cohort_of(values), "view").to_numpy()[:, 1:]
    assert abs(logs[:15].mean() - logs[15:].mean()) < 0.03


def test_values_per_million_are_only_logged():
    logs = transformed_view(cohort_of(PER_MILLION), "view")
    np.testing.assert_allclose(logs, np.log2(PER_MILLION + 1))


def test_a_new_patient_is_scaled_by_the_training_patients_alone():
    cohort = cohort_of(INTENSITIES)
    frame = cohort.views["view"]
    transform = ValueTransform.learn(frame, cohort.kinds["view"])
    alone = transform.depths(3 * frame.iloc[[4], ::-1])
    assert alone == pytest.approx(3 * transform.depths(frame)[4], rel=1e-6)
