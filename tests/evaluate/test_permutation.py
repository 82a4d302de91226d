import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, InputError, get_method, simulate_cohort
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.permutation import _pipeline, best_of_test, pipeline_test
from omistrat.parallel import using_jobs
from omistrat.stats.agreement import adjusted_rand
from omistrat.stats.logrank import logrank


def noise(seed):
    rng = np.random.default_rng(seed)
    clinical = pd.DataFrame({"os_time": rng.exponential(900, 50), "os_event": np.arange(50) > 4})
    return Cohort({"mrna": rng.standard_normal((50, 300))}, clinical)


def quick(**parameters):
    return get_method("em-star", select="cox", n_starts=1, **({"n_clusters": 2} | parameters))


def test_noise_is_significant_to_the_log_rank_and_not_to_the_pipeline():
    circular, valid = [], []
    for cohort in map(noise, range(25)):
        fit, outcome = quick().fit(cohort), FollowUp.of(cohort)
        circular.append(logrank(outcome.time, outcome.event, outcome.labels(fit.subtypes_)).p_value)
        valid.append(pipeline_test(fit, cohort, permutations=19).p_value)
    assert np.mean(np.array(circular) <= 0.05) > 0.5
    assert np.mean(np.array(valid) <= 0.05) <= 0.16
    assert 0.35 < np.mean(valid) < 0.7


def test_a_true_difference_is_found_and_stops_when_clear():
    cohort = simulate_cohort(100, 2, n_features=30, hazard_ratio=8)
    test = pipeline_test(quick(), cohort)
    assert (test.p_value, test.permutations) == (0.005, 199)


def test_stops_early_on_noise_unless_told_not_to():
    assert pipeline_test(quick(), noise(1)).permutations < 150
    assert pipeline_test(quick(), noise(1), permutations=160, stop_early=False).permutations == 160


@pytest.mark.parametrize("name", ["em-star", "kmeans", "snf", "auto"])
def test_a_permuted_run_is_the_method_on_the_permuted_cohort(name):
    cohort = simulate_cohort(60, lacking=0.2, n_features=60, hazard_ratio=3)
    clinical = cohort.clinical.copy()
    clinical.loc[cohort.patients[::9], "os_time"] = np.nan
    cohort, followed = cohort.with_clinical(clinical), clinical.dropna()
    order = np.random.default_rng(0).permutation(len(followed))
    permuted = cohort.with_clinical(followed.iloc[order].set_axis(followed.index))
    method = get_method(name, select="cox", k_range=(2, 4), cox_alpha=0.3)
    (labels,) = _pipeline(method, cohort).labels(order[None])
    expected = method.fit(permuted).subtypes_[followed.index]
    assert adjusted_rand(labels, expected) == 1


def test_neither_jobs_nor_the_order_of_patients_matter():
    cohort = noise(3)
    with using_jobs(2):
        parallel = pipeline_test(quick(), cohort[::-1], permutations=49)
    assert parallel == pipeline_test(quick(), cohort, permutations=49)


def test_a_covariate_that_explains_the_difference_removes_it():
    cohort = simulate_cohort(100, 2, n_features=30, hazard_ratio=8)
    assert pipeline_test(quick(), cohort, covariates=["sex"], permutations=39).p_value == 1 / 40
    assert pipeline_test(quick(), cohort, covariates=["subtype"], permutations=39).p_value > 0.1


def test_outcomes_move_only_within_strata(planted):
    outcome = FollowUp.of(planted, ["sex"])
    (order,) = outcome.shuffle(np.random.default_rng(0))
    assert sorted(order) == list(range(120))
    assert (order != np.arange(120)).mean() > 0.9
    assert (outcome.covariates[order] == outcome.covariates).all()


def test_the_best_of_many_labellings_pays_for_the_choice(planted):
    outcome, rng = FollowUp.of(planted), np.random.default_rng(0)
    random = [pd.Series(rng.integers(3, size=120), planted.patients) for _ in range(100)]
    assert min(logrank(outcome.time, outcome.event, each).p_value for each in random) < 0.05
    assert best_of_test(random, outcome).p_value > 0.1
    with_truth = [*random, planted.clinical["subtype"]]
    assert best_of_test(with_truth, outcome, permutations=499).p_value < 0.05
    assert best_of_test(with_truth, outcome, winner=0).p_value > 0.5


def test_one_labelling_gets_about_the_log_rank_p_value(planted):
    outcome, sex = FollowUp.of(planted), planted.clinical["sex"]
    expected = logrank(outcome.time, outcome.event, outcome.labels(sex)).p_value
    assert best_of_test([sex], outcome).p_value == pytest.approx(expected, rel=0.3)


def test_only_methods_that_use_the_outcome_are_permuted(planted):
    with pytest.raises(InputError, match="select='cox'"):
        pipeline_test(get_method("kmeans"), planted)
