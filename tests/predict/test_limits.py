"""What the classifier refuses to assign, and how it reads other platforms."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, load_model
from omistrat.predict.discriminant import Comparison
from omistrat.predict.samples import Platform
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


class GradedOrgan(Organ):
    """Its tumours have the more changes of their own, the less normal tissue they hold."""

    def samples(self, count, purity=None, own=None):
        purity = self.rng.standard_normal(count) if purity is None else np.full(count, purity)
        factors = np.c_[1.5 * np.eye(3)[np.arange(count) % 3], purity]
        own = np.exp(0.3 * purity[:, None]) if own is None else own
        noise = own * self.rng.lognormal(0, 0.05, (count, 1)) * self.rng.normal(size=(count, 600))
        values = self.level + self.spread * (factors @ self.programmes[:4] + noise)
        patients = [f"P{number:03}" for number in range(count)]
        return pd.DataFrame(values, patients, GENES), pd.Series(np.arange(count) % 3 + 1, patients)


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    values, labels = GradedOrgan().samples(90)
    path = tmp_path_factory.mktemp("graded") / "model.omistrat"
    train_model(Cohort({"mrna": values}), labels).model.save(path)
    return load_model(path)


def test_a_sample_is_judged_among_tumours_with_its_factors(graded):
    organ = GradedOrgan()
    organ.rng = np.random.default_rng(1)
    assert graded.predict(organ.samples(400)[0])["subtype"].isna().mean() <= 0.05
    pure, impure = (graded.predict(organ.samples(50, purity, own=1.2)[0]) for purity in (1, -1.5))
    assert (pure["reason"] == "").mean() >= 0.95
    assert (impure["reason"] == "unlike training").mean() >= 0.9


def test_factors_that_a_few_features_leave_unknown_turn_nobody_away(graded):
    values, _ = GradedOrgan().samples(400)
    assert graded.predict({"mrna": values.iloc[90:, :40]})["subtype"].isna().mean() <= 0.05


def test_a_small_subtype_far_from_the_others_is_assigned(organ):
    values, labels = organ.samples(300)
    rare = np.arange(300) % 15 == 0
    values.loc[rare] += 4 * organ.spread * organ.rng.normal(0, 0.4, 600)
    model = train_model(Cohort({"mrna": values[:150]}), labels.mask(rare, 4)[:150]).model
    assert (model.predict(values[150:][rare[150:]])["subtype"] == 4).fillna(False).mean() >= 0.8


def test_small_changes_to_every_gene_are_not_put_down_to_other_probes(model, organ):
    read = model.explain(organ.samples(100)[0] + organ.rng.normal(0, 0.6, 600))
    assert (read.readings["platform"] == "same").mean() >= 0.9
    assert (read.patients["reason"] == "unlike training").mean() >= 0.9


def test_the_training_shares_count_half_with_a_reference_and_not_at_all_without():
    platforms = np.array([Platform.SAME, Platform.REFERENCED, Platform.RESCALED])
    undecided = Comparison(np.zeros((3, 2)), np.log([[90, 10]] * 3), platforms, np.zeros(3))
    np.testing.assert_allclose(np.exp(undecided.log_probabilities(1))[:, 0], [0.9, 0.75, 0.5])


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
