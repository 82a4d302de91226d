import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import omistrat
from omistrat import Cohort, InputError, simulate_cohort
from omistrat.classify.imbalance import IMBALANCE
from omistrat.classify.learners import LEARNERS
from omistrat.prepare.step import CohortStep, Prepare

SMALL_ENSEMBLES = {"n_estimators": 20, "iterations": 30}


@pytest.fixture(scope="module")
def cohort():
    """Only the first 6 features of each view tell the subtypes apart."""
    cohort = simulate_cohort(80, n_features=30, lacking=0.1)
    subtype = cohort.clinical["subtype"]
    clinical = cohort.clinical.assign(
        er=np.where(subtype == "type 1", "positive", "negative"),
        her2=np.where(subtype == "type 2", "positive", "negative"),
    )
    clinical.loc[clinical.index[:5], "her2"] = "equivocal"
    return cohort.with_clinical(clinical)


def informative(importances):
    planted = importances["feature"].str[-5:].astype(int) < 6
    return planted.iloc[0] and importances.loc[planted, "importance"].sum() > 0.3


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_finds_planted_signal_and_its_features(cohort, learner):
    if learner in ("xgboost", "catboost"):
        pytest.importorskip(learner)
    size = "iterations" if learner == "catboost" else "n_estimators"
    parameters = {} if LEARNERS[learner].tuned else {size: SMALL_ENSEMBLES[size]}
    result = omistrat.outcome(
        cohort, target="er,subtype", learner=learner, learner_param=parameters, quick=True, folds=3
    )
    assert all(target["auroc"] > 0.85 for target in result.summary["targets"].values())
    assert informative(result.tables["importances"].query("target == 'er'"))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "hpca"},
        {"method": "snf", "k": 3},
        {"method": "auto"},
        {"method": "pca-inmf-pca", "learner": "rf", "learner_param": {"n_estimators": 20}},
        {"select": "pca"},
    ],
    ids=str,
)
def test_importances_are_traced_through_an_integration(cohort, options):
    result = omistrat.outcome(cohort, target="er", quick=True, folds=3, **options)
    assert result.summary["targets"]["er"]["auroc"] > 0.9
    assert informative(result.tables["importances"])


@pytest.mark.parametrize("imbalance", IMBALANCE)
def test_noise_scores_one_half_under_every_imbalance_option(imbalance):
    rng = np.random.default_rng(5)
    clinical = pd.DataFrame({name: rng.permutation(100) < 20 for name in "abcd"})
    cohort = Cohort({"x": rng.standard_normal((100, 300))}, clinical)
    result = omistrat.outcome(
        cohort, target=list("abcd"), imbalance=imbalance, learner="knn", repeats=2
    )
    for target in result.summary["targets"].values():
        assert target["auroc_lower"] < 0.5 < target["auroc_upper"]
    assert result.summary["all_targets"]["auroc"] == pytest.approx(0.5, abs=0.08)


def test_selection_by_survival_does_not_leak_into_held_out_patients():
    cohort = simulate_cohort(120, 1, views={"mrna": "continuous"}, n_features=3000)
    target = omistrat.outcome(cohort, target="os_event", select="cox", repeats=2).summary["targets"]
    assert target["os_event"]["concordance"] < 0.6


class Spy(CohortStep):
    seen = []  # noqa: RUF012

    def fit(self, cohort):
        self.fitted_on_ = set(cohort.patients)
        return self

    def transform(self, cohort):
        self.seen.append((self.fitted_on_, set(cohort.patients)))
        return cohort


def test_preparation_is_fitted_without_the_held_out_patients(cohort):
    omistrat.outcome(
        cohort, target="er", method=omistrat.Method(Prepare(before=[Spy()])), quick=True
    )
    held_out = [new for fitted, new in Spy.seen if fitted.isdisjoint(new)]
    assert len(held_out) == 5
    assert set().union(*held_out) == set(cohort.patients)


def test_several_targets_are_masked_weighted_and_set_beside_baselines(cohort):
    result = omistrat.outcome(cohort, target=["er", "her2", "sex"], quick=True)
    targets, joint = result.summary["targets"], result.summary["all_targets"]
    assert targets["her2"]["n_patients"] == 75
    assert [targets[name]["beats_chance"] for name in targets] == [True, True, False]
    assert targets["er"]["beats_clinical"]
    assert result.summary["outcome"]["clinical_columns"] == ["age"]
    majority = targets["er"]["baselines"]["majority"]
    assert majority["auroc"] == majority["auroc_upper"] == 0.5
    assert majority["auprc"] == pytest.approx(27 / 80) == majority["hamming_loss"]
    calls = result.tables["predictions"].query("model == 'logistic'")
    assert joint["hamming_loss"] == pytest.approx((calls["label"] != calls["predicted"]).mean())
    er = calls.query("target == 'er'")
    pooled = roc_auc_score(er["label"] == "positive", er["probability"])
    assert targets["er"]["auroc"] == pytest.approx(pooled, abs=0.02)


def test_what_gives_the_target_away_stays_out():
    cohort = simulate_cohort(80, 1, views={"mrna": "continuous"}, n_features=10)
    relapse = np.arange(80) % 2
    frame = cohort.views["mrna"].assign(sneaked=relapse * 3.0)
    cohort = Cohort({"mrna": frame}, cohort.clinical.assign(y=relapse, stage=relapse + 1))
    result = omistrat.outcome(cohort, target="y", clinical_view="age,stage,y,os_time", repeats=2)
    assert {"stage", "y", "os_time", "sneaked"} <= set(result.tables["excluded_columns"]["column"])
    target = result.summary["targets"]["y"]
    assert max(target["auroc"], target["baselines"]["clinical"]["auroc"]) < 0.7
    with pytest.raises(InputError, match="give a target away"):
        omistrat.outcome(cohort, target="y", batch="stage")


@pytest.mark.parametrize("imbalance", ["smote", "undersample"])
def test_too_few_events_are_said_plainly(cohort, imbalance):
    rare = cohort.with_clinical(cohort.clinical.assign(event=np.arange(80) < 2))
    result = omistrat.outcome(
        rare, target="event", imbalance=imbalance, learner="logistic,knn", repeats=2
    )
    target = result.summary["targets"]["event"]
    assert not target["enough_events"]
    assert not target["beats_chance"]
    assert result.summary["outcome"]["folds"] == 2
    assert "too few events to conclude anything" in result.summary["notes"]["outcome"][0]


def test_the_result_does_not_depend_on_order_or_jobs(cohort):
    views = {name: frame.iloc[::-1, ::-1] for name, frame in reversed(cohort.views.items())}
    other = Cohort(views, cohort.clinical, kinds=cohort.kinds)
    first, second = (
        omistrat.outcome(data, target="sex", imbalance="smote", quick=True, jobs=jobs)
        for data, jobs in ((cohort, 1), (other, 2))
    )
    assert first.summary["targets"] == second.summary["targets"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give `target=`"),
        ({"target": "ere"}, "Did you mean 'er'"),
        ({"target": "age"}, "column of classes"),
        ({"target": "er", "learner": "forest"}, "no learner"),
        ({"target": "er", "learner_param": {"depth": 2}}, "No chosen learner"),
        ({"target": "er", "learner_param": {"C": -1}}, "refuses its `learner_param=`"),
        ({"target": "er", "positive": "yes"}, "no class"),
        ({"target": "er", "k": 3}, "`method=`"),
        ({"target": "er", "method": "snf", "k": 70}, "training fold"),
        ({"target": "er", "protein_shuffles": 3}, "needs `protein"),
    ],
)
def test_wrong_options_name_their_cure(cohort, options, message):
    with pytest.raises(InputError, match=message):
        omistrat.outcome(cohort, **options)


def test_the_command_writes_a_result_that_its_config_repeats(command, planted_folder, tmp_path):
    first, second = tmp_path / "a", tmp_path / "b"
    assert (
        command("outcome", planted_folder, "--target", "subtype", "--quick", "--out", first).status
        == 0
    )
    assert command("outcome", "--config", first / "run.toml", "--out", second).status == 0
    summaries = [json.loads((out / "summary.json").read_text()) for out in (first, second)]
    assert summaries[0] == summaries[1]
    assert summaries[0]["targets"]["subtype"]["auroc"] > 0.99
    assert (first / "report.html").exists()


def test_er_status_of_real_proteomes(real_data):
    result = omistrat.outcome(real_data / "cohorts" / "cptac_brca", target="er", repeats=2)
    assert result.summary["targets"]["er"]["auroc"] >= 0.9


def test_the_samples_of_one_patient_are_held_out_together():
    rng = np.random.default_rng(0)
    owners = np.repeat(np.arange(30), 4)
    values = rng.normal(size=(30, 50))[owners] + rng.normal(0, 0.1, (120, 50))
    clinical = pd.DataFrame({"patient_id": owners, "label": owners % 2})
    options = {"target": "label", "repeats": 2}
    together = omistrat.outcome(Cohort({"v": values}, clinical), **options).summary["targets"]
    assert together["label"]["auroc_lower"] < 0.5 < together["label"]["auroc_upper"]
    assert together["label"]["n_events"] == 15
    values[1::4] = values[::4]
    twins = np.arange(120) % 4 < 2
    with pytest.warns(omistrat.OmistratWarning, match="share a fold"):
        unnamed = omistrat.outcome(Cohort({"v": values}, clinical[["label"]])[twins], **options)
    assert unnamed.summary["targets"]["label"]["auroc_lower"] < 0.5


def test_forests_side_by_side_print_no_warning(cohort, recwarn):
    omistrat.outcome(cohort, target="er", learner="random-forest", jobs=2, repeats=1, folds=4)
    assert not recwarn.list
