"""R's survival, survminer and glmnet, on the trial that survival/make.R simulates."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from omistrat import Cohort
from omistrat.evaluate import assess_survival
from omistrat.stats.concordance import concordance
from omistrat.stats.cox import fit_cox, likelihood_ratio
from omistrat.stats.cox_path import PartialLikelihood, cox_path, largest_penalty
from omistrat.stats.cox_screen import univariate_cox
from omistrat.stats.kaplan_meier import kaplan_meier
from omistrat.stats.logrank import logrank
from omistrat.stats.proportional_hazards import proportional_hazards

FOLDER = Path(__file__).with_name("survival")
DATA = pd.read_csv(FOLDER / "patients.csv").rename(index="P{:03}".format)
TIME, EVENT, GENES = DATA["time"].to_numpy(), DATA["event"].to_numpy(), DATA.filter(regex=r"g\d")
TERMS = np.column_stack([DATA["age"], DATA["group"] == 2, DATA["group"] == 3]).astype(float)
CURVES = [kaplan_meier(own["time"], own["event"]) for _, own in DATA.groupby("group")]


def assert_as_r(found, name, **tolerance):
    rows = pd.read_csv(FOLDER / "results.csv", dtype=str).query("name == @name")["cells"]
    expected = np.array([row.replace("NA", "nan").split() for row in rows], dtype=float).squeeze()
    assert_allclose(np.asarray(found, dtype=float), expected, **{"rtol": 1e-6} | tolerance)


@pytest.fixture(scope="module")
def findings():
    cohort = Cohort({"mrna": GENES}, DATA[["time", "event", "age", "arm"]])
    return assess_survival(DATA["group"], cohort, ["age"], treatment="arm")


def test_kaplan_meier():
    assert_as_r(pd.concat(pd.DataFrame(vars(curve)) for curve in CURVES), "curve")
    assert_as_r([curve.median() for curve in CURVES], "medians")


def test_landmarks_and_restricted_means():
    times = np.array([12, 36, 60])
    at = [np.column_stack([*c.at(times), np.sqrt(c.variance_at(times))]) for c in CURVES]
    assert_as_r(np.vstack(at), "landmarks")
    assert_as_r([curve.restricted_mean(50) for curve in CURVES], "restricted")


def test_logrank(findings):
    test = logrank(TIME, EVENT, DATA["group"])
    found = [[test.statistic] * 3, test.observed, test.expected, np.diag(test.covariance)]
    assert_as_r(np.transpose(found), "logrank")
    assert_as_r(findings.tables["pairwise_logrank"]["p_adjusted"], "pairwise")


def test_cox_and_concordance():
    fit = fit_cox(TIME, EVENT, TERMS)
    assert_as_r(np.transpose([fit.beta, fit.se, fit.wald_p, *fit.hazard_ratios()[1:]]), "cox")
    assert_as_r([fit.null_log_likelihood, fit.log_likelihood], "likelihoods")
    assert_as_r(list(vars(concordance(TIME, EVENT, fit.risk(TERMS))).values()), "concordance")
    test = likelihood_ratio(TIME, EVENT, TERMS[:, 1:], TERMS[:, :1])
    assert_as_r([test.statistic, test.df, test.p_value], "over_age")


def test_univariate_cox():
    fit = univariate_cox(TIME, EVENT, GENES)
    found = [fit.beta, fit.se, fit.wald_p, fit.score_p, fit.likelihood_ratio_p]
    assert_as_r(np.transpose(found), "single", rtol=1e-5)


def test_a_feature_that_separates_early_deaths_is_marked():
    features = np.column_stack([(TIME <= 3) & (EVENT == 1), GENES["g2"]]).astype(float)
    assert univariate_cox(TIME, EVENT, features).diverged.tolist() == [True, False]


def test_proportional_hazards(findings):
    fit = fit_cox(TIME, EVENT, TERMS)
    masks = np.array([[1, 0, 0], [0, 1, 1], [1, 1, 1]], dtype=bool)
    tests = [proportional_hazards(TIME, EVENT, TERMS, fit, mask) for mask in masks]
    assert_as_r([(test.statistic, test.df, test.p_value) for test in tests], "zph", rtol=1e-5)
    table = findings.tables["proportional_hazards"]
    assert table["term"].tolist() == ["subtypes", "subtypes", "age"]
    assert_as_r(table.loc[0, ["statistic", "df", "p_value"]], "zph_unadjusted", rtol=1e-5)
    assert_allclose(table["p_value"][1:], [tests[1].p_value, tests[0].p_value])


def test_unadjusted_ratios_and_treatment(findings):
    assert_as_r(findings.tables["hazard_ratios"]["unadjusted_hazard_ratio"][1:], "unadjusted")
    effects = findings.tables["treatment_effects"]
    assert_as_r(effects[["hazard_ratio", "lower", "upper"]], "treatment")
    test = findings.summary["survival"]["treatment"]
    assert_as_r([test["statistic"], test["df"], test["p_value"]], "interaction")


@pytest.mark.parametrize(("name", "l1_ratio"), [("lasso", 1), ("elastic_net", 0.5), ("ridge", 0)])
def test_penalised_paths(name, l1_ratio):
    likelihood, penalties = PartialLikelihood(TIME, EVENT), [0.2, 0.1, 0.03, 0.005]
    path = cox_path(GENES.to_numpy(), likelihood, penalties, l1_ratio, tolerance=1e-6)
    assert_as_r(np.transpose(list(path)), name, atol=1e-5)


@pytest.mark.parametrize("l1_ratio", [1, 0.3])
def test_a_path_with_more_features_than_patients_is_optimal(l1_ratio):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(len(TIME), 5)) @ rng.normal(size=(5, 300)) + rng.normal(size=(120, 300))
    x, likelihood = np.column_stack([x, x[:, :20]]), PartialLikelihood(TIME, EVENT)
    penalties = largest_penalty(x, likelihood, l1_ratio) * np.geomspace(1, 0.02, 15)
    for penalty, beta in zip(penalties, cox_path(x, likelihood, penalties, l1_ratio), strict=True):
        pull = likelihood(x @ beta)[1] @ x / len(x) / penalty - (1 - l1_ratio) * beta
        assert np.abs(pull).max() <= l1_ratio + 1e-3
        assert_allclose(pull[beta != 0], l1_ratio * np.sign(beta[beta != 0]), atol=1e-3)
