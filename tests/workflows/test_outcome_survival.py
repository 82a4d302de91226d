"""Survival as a target of `outcome`, and confounders in its baseline."""

import numpy as np
import pandas as pd
import pytest

import omistrat
from omistrat import Cohort, InputError
from omistrat.classify import metrics
from omistrat.classify.survival_targets import SurvivalTarget, survival_named
from omistrat.report.verdict import verdict
from omistrat.stats.concordance import concordance

N = 240


def follow_up(death, leaving):
    return {"os_days": np.minimum(death, leaving).round() + 1, "os_event": death <= leaving}


@pytest.fixture(scope="module")
def cohort():
    """Age and one factor, which the first ten genes measure, each raise the hazard."""
    rng = np.random.default_rng(0)
    factor, age = rng.normal(size=(2, N))
    genes = rng.normal(size=(N, 40)) + np.outer(factor, np.arange(40) < 10)
    death = rng.exponential(1500 * np.exp(-factor - 0.7 * age))
    clinical = follow_up(death, rng.uniform(300, 4000, N)) | {"age": 60 + 10 * age}
    return Cohort({"mrna": genes}, pd.DataFrame(clinical | {"arm": np.arange(N) % 2}))


@pytest.fixture(scope="module")
def result(cohort):
    return omistrat.outcome(cohort, target="survival", quick=True)


@pytest.fixture(scope="module")
def batches():
    """The omics show nothing but which of two batches a patient is in."""
    rng = np.random.default_rng(0)
    late = rng.random(N) < 0.5
    return {"mrna": rng.normal(size=(N, 60)) + np.outer(late, rng.normal(0, 1, 60))}, late


def said(result):
    return verdict("outcome", result.findings)[1]


def test_the_score_adds_to_the_clinical_model_and_orders_held_out_groups(result):
    target = result.summary["targets"]["survival"]
    assert (target["model"], target["beats_chance"]) == ("cox", True)
    assert target["survival"]["adds_to_clinical"]
    assert target["survival"]["combined_concordance"] > target["concordance"] + 0.02
    scores = result.tables["risk_scores"].query("model == 'cox'")
    assert scores["risk_group"].value_counts().between(75, 85).all()
    rates = scores.groupby("risk_group")[["event", "time"]].sum().eval("event / time")
    assert rates["high"] > 1.5 * rates["intermediate"] > 2.5 * rates["low"]


def test_predicted_risks_are_calibrated(result):
    bins = result.tables["risk_calibration"].query("model == 'cox'")
    assert bins["predicted"].between(bins["lower"], bins["upper"]).mean() > 0.8
    assert bins["predicted"].mean() == pytest.approx(bins["observed"].mean(), abs=0.04)
    years = result.tables["time_dependent_auc"].query("model == 'cox'")["time"] / 365.25
    assert {1, 3, 5} <= set(years.round(9))


def test_the_report_draws_the_risk_groups(result, tmp_path):
    figures = {path.stem for path in (result.save(tmp_path / "out") / "figures").iterdir()}
    assert {"risk_groups_survival", "risk_calibration_survival"} <= figures


@pytest.mark.parametrize(
    "options",
    [
        {"learner": "cox-lasso"},
        {"learner": "cox-elastic-net", "learner_param": {"penalty": 0.03}},
        {"learner": "gradient-boosting", "learner_param": {"n_estimators": 40}},
        {"learner": "knn"},
        {"method": "hpca", "k": 3},
    ],
    ids=str,
)
def test_every_kind_of_learner_finds_the_prognostic_genes(cohort, options):
    found = omistrat.outcome(cohort, target="os_event", quick=True, folds=3, **options)
    assert found.summary["targets"]["os_event"]["concordance"] > 0.63
    assert (found.tables["importances"]["feature"].head(3).astype(int) < 10).all()


def test_survival_and_classes_can_be_asked_for_together(cohort):
    found = omistrat.outcome(cohort, target="OS,arm", quick=True, folds=3, horizon=500)
    targets = found.summary["targets"]
    assert [each["model"] for each in targets.values()] == ["cox", "logistic"]
    assert targets["OS"]["survival"]["horizon"] == 500


@pytest.mark.parametrize("learner", ["logistic", "knn"])
def test_unequal_follow_up_alone_predicts_nothing(batches, learner):
    (views, late), rng = batches, np.random.default_rng(1)
    leaving = np.where(late, rng.uniform(200, 1000, N), rng.uniform(2500, 4000, N))
    cohort = Cohort(views, pd.DataFrame(follow_up(rng.exponential(2000, N), leaving)))
    found = omistrat.outcome(cohort, target="os_event", learner=learner, repeats=2)
    target = found.summary["targets"]["os_event"]
    assert not target["beats_chance"]
    assert target["auroc_lower"] < 0.5 < target["auroc_upper"]


@pytest.mark.parametrize("column", ["batch", "tmt_plex"])
@pytest.mark.parametrize("target", ["response", "os_event"])
def test_a_recorded_batch_is_not_credited_to_the_omics(batches, column, target):
    (views, late), rng = batches, np.random.default_rng(1)
    clinical = follow_up(rng.exponential(np.where(late, 400, 2000)), 3000) | {
        "response": rng.random(N) < np.where(late, 0.8, 0.2),
        "age": rng.normal(60, 10, N),
        column: 1 + late + 2 * (np.arange(N) % 2),
    }
    found = omistrat.outcome(Cohort(views, pd.DataFrame(clinical)), target=target, quick=True)
    scores = found.summary["targets"][target]
    assert (scores["beats_chance"], scores["beats_clinical"]) == (True, False)
    assert scores["baseline_confounders"] == [column]
    assert (said(found).answer, column in said(found).detail) == ("Possibly confounded.", True)
    assert ("if it is biology" in said(found).detail) == (column != "batch")


@pytest.mark.parametrize("column", ["batch", "flowcell"])
def test_a_batch_that_equals_the_target_is_never_green(batches, column):
    views, late = batches
    clinical = pd.DataFrame({"response": late, "age": np.arange(N) % 40, column: 1 + late})
    statement = said(omistrat.outcome(Cohort(views, clinical), target="response", quick=True))
    assert (statement.tone != "good", column in statement.detail) == (True, True)


def test_resampled_concordance_has_the_jackknife_error():
    rng = np.random.default_rng(0)
    risk, event = rng.normal(size=200).round(1), rng.random(200) < 0.7
    time = rng.exponential(np.exp(-risk)).round(1)
    weights = np.r_[np.ones((1, 200)), rng.exponential(size=(4000, 200))]
    draws = metrics.concordance(time, event, risk, np.zeros(200), weights)
    exact = concordance(time, event, risk)
    assert draws[0] == pytest.approx(exact.value)
    assert draws[1:].std() == pytest.approx(exact.se, rel=0.05)


def test_the_weighted_auc_is_that_of_complete_follow_up():
    rng, size = np.random.default_rng(0), 20_000
    risk = rng.normal(size=size)
    death, leaving = rng.exponential(np.exp(-risk)), rng.exponential(2 * np.exp(-0.3 * risk))
    time, event, same = np.minimum(death, leaving), death <= leaving, np.zeros(size)
    target = SurvivalTarget("os", ("", ""), event, np.arange(size), time, event, 1, "OS", None).at(
        1
    )
    known, weights = target.known, target.weights(np.c_[-risk, risk])
    found = metrics.auroc(target.codes[known] == 1, risk[known], same[known], weights[None])
    assert found == pytest.approx(metrics.auroc(death <= 1, risk, same, 1 + same[None]), abs=0.006)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "arm", "learner": "cox"}, "is for survival"),
        ({"target": "arm", "horizon": 100}, "there is none"),
        ({"target": "survival", "horizon": 9000}, "Choose another `horizon=`"),
        ({"target": "survival", "learner_param": {"penalty": -1}}, "penalty must be"),
    ],
)
def test_refusals(cohort, options, message):
    with pytest.raises(InputError, match=message):
        omistrat.outcome(cohort, **options)


def test_a_date_of_relapse_names_its_endpoint():
    dates = {
        "date_of_diagnosis": ["2010-01-01"] * 4,
        "date_of_last_followup": ["2012-01-01"] * 4,
        "date_of_death": [None, None, None, "2012-01-01"],
        "date_of_relapse": ["2010-01-31", None, None, None],
    }
    cohort = Cohort({"mrna": np.eye(4)}, pd.DataFrame(dates))
    survival = survival_named(cohort, "date_of_relapse").survival
    assert (survival.endpoint, list(survival.table["time"])) == ("RFS", [30, 730, 730, 730])
