import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import survdiff

from omistrat import Cohort, InputError, get_method, simulate_cohort
from omistrat.evaluate import assess, contributions, folds
from omistrat.evaluate.assess import assess_subtypes
from omistrat.evaluate.folds import make_splits
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.removal import remove_patients
from omistrat.evaluate.scores import score_fit, score_split
from omistrat.evaluate.survival import assess_survival
from omistrat.parallel import using_jobs
from omistrat.prepare.step import CohortStep

OPTIONS = {"covariates": ["age", "sex"], "compare_to": ["subtype"], "repeats": 1}


def kmeans(cohort, k=3, **parameters):
    return get_method("kmeans", n_clusters=k, n_starts=5, **parameters).fit(cohort)


def assessed(cohort, k=3, **options):
    return assess_subtypes(kmeans(cohort, k), cohort, **({"repeats": 1} | options))


@pytest.fixture(scope="module")
def fit(planted):
    return kmeans(planted)


@pytest.fixture(scope="module")
def findings(fit, planted):
    return assess_subtypes(fit, planted, **OPTIONS)


def test_planted_subtypes_hold_up(findings):
    summary, tables = findings.summary, findings.tables
    assert summary["stability"] == summary["agreement"]["subtype"]["ari"] == 1
    assert (tables["confidence"][["confidence", "held_out"]] == 1).all(axis=None)
    assert (tables["subtype_stability"]["jaccard"] == 1).all()
    assert (tables["robustness"]["ari"] == 1).all()
    assert summary["cross_validation"]["rejection_rate"] == 1
    assert summary["cross_validation"]["held_out_concordance"] > 0.58
    assert summary["confounders"] == []
    assert summary["dominant_view"] is None
    assert tables["clinical_association"]["column"].tolist()[0] == "subtype"
    assert "os_time" not in set(tables["clinical_association"]["column"])
    json.dumps(summary, allow_nan=False)


def test_noise_does_not():
    found = assessed(simulate_cohort(90, effect=0, n_features=50))
    assert found.summary["stability"] < 0.3
    assert found.tables["confidence"]["confidence"].mean() < 0.75


def test_survival_matches_statsmodels(findings, fit, planted):
    time, event = planted.clinical["os_time"], planted.clinical["os_event"]
    survival = findings.summary["survival"]
    assert survival["p_value"] == pytest.approx(survdiff(time, event, fit.labels_)[1])
    covariates = np.column_stack([planted.clinical["age"], planted.clinical["sex"] == "male"])
    terms = np.column_stack([fit.labels_ == 1, fit.labels_ == 2, covariates])
    full, null = (PHReg(time, x, event, ties="efron").fit() for x in (terms, covariates))
    assert survival["adjusted"]["statistic"] == pytest.approx(2 * (full.llf - null.llf))
    ratios = findings.tables["hazard_ratios"]
    assert ratios["term"].tolist() == ["subtype 1", "subtype 2", "subtype 3", "age", "sex: male"]
    assert ratios["hazard_ratio"].tolist() == pytest.approx([1, *np.exp(full.params)])


def test_silhouettes_match_scikit_learn(findings, fit):
    table = findings.tables["view_contributions"].set_index("view")
    for name, view in fit.views_.items():
        assert table["silhouette"][name] == pytest.approx(
            silhouette_score(view.values, fit.labels_)
        )


def test_neither_jobs_nor_order_matter(findings, planted):
    views = {name: frame.iloc[::-1, ::-1] for name, frame in reversed(planted.views.items())}
    turned = Cohort(views, planted.clinical.iloc[:, ::-1])
    with using_jobs(2):
        again = assess_subtypes(kmeans(turned), turned, **OPTIONS)
    assert again.summary == findings.summary
    for name, table in findings.tables.items():
        pd.testing.assert_frame_equal(again.tables[name], table)


@pytest.mark.parametrize("quick", [False, True])
def test_nothing_circular_appears_after_selection_by_cox(planted, quick):
    method = kmeans(planted, select="cox")
    found = assess_subtypes(method, planted, quick=quick, permutations=19, **OPTIONS)
    survival = found.summary["survival"]
    assert survival["test"] == "whole-pipeline permutation"
    assert survival["p_value"] >= 0.05
    assert survival["adjusted"]["p_value"] >= 0.05
    assert not {"concordance", "statistic"} & set(survival)
    assert "hazard_ratios" not in found.tables
    assert "rejection_rate" not in found.summary.get("cross_validation", {})
    assert found.summary["agreement"]["subtype"]["p_value"] is None
    # The test of a gap looks at features that survival did not choose.
    for table in (table for name, table in found.tables.items() if name != "boundaries"):
        assert (
            table.filter(regex="^(?!held_out).*(p_value|p_adj|_p$|lower|upper)")
            .isna()
            .all(axis=None)
        )


class Witness(CohortStep):
    seen = []  # noqa: RUF012

    def fit(self, cohort):
        self.seen.append(set(cohort.patients))
        return self

    def transform(self, cohort):
        return cohort


def test_preparation_is_learned_without_the_held_out_patients(planted):
    assess_subtypes(kmeans(planted, before=[Witness()]), planted, repeats=1)
    assert all(set(split.train) in Witness.seen for split in make_splits(planted.patients, 5, 1))


def test_splits_hold_everyone_out_once_a_repeat(planted):
    truth = planted.clinical["subtype"]
    splits = make_splits(planted.patients, 4, 2, seed=1, strata=truth)
    for repeat in (splits[:4], splits[4:]):
        assert sorted(np.concatenate([split.test for split in repeat])) == sorted(planted.patients)
    assert all((truth[split.test].value_counts() == 10).all() for split in splits)
    assert not splits[0].test.equals(splits[4].test)


def test_scores_travel_to_other_processes(fit, planted):
    split, outcome = (
        make_splits(planted.patients)[0],
        pickle.loads(pickle.dumps(FollowUp.of(planted))),
    )
    score = score_split(kmeans(planted.subset(split.train)), planted.subset(split.test), outcome)
    assert pickle.loads(pickle.dumps(score)).agreement(fit.subtypes_)["ari_held_out"] == 1
    figures = score_fit(fit, outcome)
    assert figures["smallest_subtype"] == 40
    assert figures["survival_statistic"] > 3
    assert np.isnan(score_fit(kmeans(planted, select="cox"), outcome)["survival_statistic"])


def test_a_view_that_decides_alone_is_named(planted):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.standard_normal((120, 50)), planted.patients)
    found = assessed(Cohort({"mrna": planted.views["mrna"], "noise": noise[:90]}))
    assert found.summary["dominant_view"] == "mrna"
    assert found.tables["view_contributions"]["share"].tolist() == pytest.approx([1, 0], abs=0.03)


def test_patient_removal_gives_a_valid_p_for_each_subset():
    cohort = simulate_cohort(80, 2, n_features=30, hazard_ratio=10)
    table = remove_patients(
        kmeans(cohort, 2, select="cox"), cohort, [80, 60], trials=2, permutations=19
    )
    assert table[["kept", "trial"]].to_numpy().tolist() == [[80, 1], [80, 2], [60, 1], [60, 2]]
    assert (table["p_value"] == 0.05).all()
    assert (table["ari"] == 1).all()
    with pytest.raises(InputError, match="from 3 to 80"):
        remove_patients(kmeans(cohort, 2), cohort, [0.5])


def test_a_tiny_subtype_without_deaths(planted):
    survivors = planted.patients[planted.clinical["os_event"] == 0][:3]
    subtypes = pd.Series(np.where(planted.patients.isin(survivors), 2, 1), planted.patients)
    found = assess_survival(subtypes, planted, ["age"])
    assert found.summary["survival"]["test"] == "permutation log-rank"
    assert found.summary["survival"]["adjusted"]["test"] == "permutation within strata"
    assert found.tables["hazard_ratios"]["hazard_ratio"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize(("size", "k"), [(4, 3), (7, 2), (19, 2), (19, 6), (30, 1)])
def test_small_cohorts_get_notes_or_figures(size, k):
    cohort = simulate_cohort(size, n_features=20)
    found = assessed(cohort, k, compare_to=["subtype"], covariates=["age"], folds=10)
    assert found.summary["stability"] is not None or found.notes["stability"]
    assert found.summary["survival"]["p_value"] is not None or found.notes["survival"]
    json.dumps(found.summary, allow_nan=False)


def test_without_survival_or_deaths_there_is_a_note(fit, planted):
    for cohort in (
        Cohort(planted.views),
        planted.with_clinical(planted.clinical.assign(os_event=0)),
    ):
        found = assess_subtypes(fit, cohort, quick=True)
        assert found.summary["survival"]["p_value"] is None
        assert found.notes["survival"]
        with pytest.raises(InputError, match="`covariates=`"):
            assess_subtypes(fit, cohort, covariates=["age"])


def test_patients_who_lack_a_covariate_stay_in_the_log_rank(findings, fit, planted):
    cohort = planted.with_clinical(planted.clinical.assign(age=planted.clinical["age"][20:]))
    found = assess_survival(fit.subtypes_, cohort, ["age"])
    assert found.summary["survival"]["p_value"] == findings.summary["survival"]["p_value"]
    assert found.summary["survival"]["adjusted"]["n_patients"] == 100
    assert "20 patients" in found.notes["survival"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["agee"]}, "Did you mean 'age'"),
        ({"covariates": ["os_time"]}, "itself an outcome"),
        ({"compare_to": ["pam50"]}, "no clinical column"),
        ({"folds": 1}, "`folds=`"),
    ],
)
def test_bad_options_are_refused(fit, planted, options, message):
    with pytest.raises(InputError, match=message):
        assess_subtypes(fit, planted, **options)


def test_large_cohorts_get_fewer_refits_and_say_so(monkeypatch, findings, fit, planted):
    monkeypatch.setattr(assess, "LARGE_COHORT", 100)
    monkeypatch.setattr(folds, "_VALUES_SIDE_BY_SIDE", 100)
    monkeypatch.setattr(contributions, "_SILHOUETTE_PATIENTS", 100)
    found = assess_subtypes(fit, planted)
    assert found.summary["cross_validation"]["refits"] == 5
    assert "run once" in found.notes["stability"][0]
    assert found.summary["silhouette"] == pytest.approx(findings.summary["silhouette"], abs=0.01)


@pytest.mark.parametrize("covariates", [[], ["age"]])
def test_a_small_held_out_fold_gets_permutation_p_values(planted, covariates):
    held_out = planted[np.arange(15)]
    score = score_split(
        kmeans(planted[np.arange(15, 120)]), held_out, FollowUp.of(planted, covariates)
    )
    for name in ("held_out_logrank_p", "held_out_lrt_p"):
        possible = np.r_[10 / np.arange(10, 201), np.arange(1, 11) / 201]
        assert np.isclose(score.figures[name], possible, rtol=1e-9).any()
