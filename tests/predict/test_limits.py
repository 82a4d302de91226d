"""What the classifier refuses to assign, and how it reads other platforms."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort
from omistrat.predict.train import train_model

GENES = [f"g{number}" for number in range(600)]


class Organ:
    """Logged expression: each gene's level and spread, three subtypes, purity, and own changes."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)
        self.level = self.rng.normal(8, 2, len(GENES))
        self.spread = self.rng.lognormal(-0.4, 0.5, len(GENES))
        self.programmes = 0.4 * self.rng.standard_normal((9, len(GENES)))

    def samples(self, count, purity=0.0, own=1.0):
        labels = np.arange(count) % 3
        factors = np.c_[1.5 * np.eye(3)[labels], self.rng.standard_normal((count, 6))]
        factors[:, 3] += purity
        noise = (
            own * self.rng.lognormal(0, 0.1, (count, 1)) * self.rng.standard_normal((count, 600))
        )
        values = self.level + self.spread * (factors @ self.programmes + noise)
        patients = [f"P{number:03}" for number in range(count)]
        return pd.DataFrame(values, patients, GENES), pd.Series(labels + 1, patients)


@pytest.fixture(scope="module")
def training():
    return Organ().samples(150)


@pytest.fixture(scope="module")
def model(training):
    return train_model(Cohort({"mrna": training[0]}), training[1]).model


@pytest.fixture
def organ():
    organ = Organ()
    organ.rng = np.random.default_rng(1)
    return organ


def test_held_out_and_training_tumours_are_assigned(model, organ, training):
    for values, labels in (organ.samples(400), training):
        answers = model.predict(values)
        assert answers["subtype"].isna().mean() <= 0.05
        assert (answers["nearest"] == labels).mean() > 0.98


def test_another_organ_on_the_same_platform_is_unassigned(model, organ):
    organ.level += organ.spread * organ.rng.normal(0, 4, 600) * (organ.rng.random(600) < 0.15)
    assert (model.predict(organ.samples(100)[0])["reason"] == "unlike training").mean() >= 0.9


def test_normal_tissue_is_unassigned(model, organ):
    normal, _ = organ.samples(100, purity=4, own=0.6)
    assert (model.predict(normal)["reason"] == "unlike training").mean() >= 0.8


@pytest.mark.parametrize(
    "platform",
    [
        lambda x, probes: x + 1.3,
        lambda x, probes: 2 + 0.75 * x + 1.5 * probes,
        lambda x, probes: x - 8 + probes,
    ],
    ids=["normalised to another total", "other probes at the same level", "other units"],
)
def test_another_platform_is_assigned_with_less_confidence(model, organ, platform):
    values, labels = organ.samples(100)
    moved = model.explain(platform(values, organ.rng.standard_normal(600)))
    assert (moved.readings["platform"] == "rescaled").mean() >= 0.9
    assert (moved.patients["subtype"] == labels).fillna(False).mean() >= 0.85
    assert moved.patients["confidence"].mean() < model.predict(values)["confidence"].mean()


def test_another_organ_on_another_platform_is_told_by_what_is_abundant(model):
    other, _ = Organ(seed=5).samples(50)
    other = other - other.mean() + np.random.default_rng(0).normal(14, 2, 600)
    assert model.predict(other)["subtype"].isna().all()


@pytest.mark.parametrize(
    ("count", "reason"), [(2, "too few features"), (9, "too few features"), (60, "")]
)
def test_a_few_features_assign_nobody(model, organ, count, reason):
    answers = model.predict({"mrna": organ.samples(100)[0].iloc[:, :count]})
    assert (answers["reason"] == reason).mean() >= 0.9


def test_a_reference_does_not_let_another_organ_through(model, organ):
    probes = organ.rng.standard_normal(600)
    moved = model.for_platform(organ.samples(40)[0] + probes)
    assert moved.predict(organ.samples(100)[0] + probes)["subtype"].isna().mean() <= 0.05
    assert moved.predict(Organ(seed=5).samples(50)[0] + probes)["subtype"].isna().all()
