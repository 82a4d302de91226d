"""How often each survival test gives p < 0.05 when there is nothing to find."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.harness import peer_cohort
from omistrat import Cohort, get_method
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.permutation import best_of_test, pipeline_test
from omistrat.stats.logrank import logrank

Rates = Iterator[tuple[str, str, list[float]]]


def after_cox_selection(runs: int = 300) -> Rates:
    cohort = peer_cohort("tcga_brca_2012")
    method = get_method("em-star", n_clusters=4, select="cox")
    valid, circular = [], []
    for run in range(runs):
        order = np.random.default_rng(run).permutation(len(cohort))
        shuffled = cohort.with_clinical(cohort.clinical.iloc[order].set_axis(cohort.patients))
        fit = method.set_params(random_state=run).fit(shuffled)
        outcome = FollowUp.of(shuffled)
        labels = outcome.labels(fit.subtypes_)
        circular.append(logrank(outcome.time, outcome.event, labels, permutations=0).p_value)
        valid.append(pipeline_test(fit, shuffled).p_value)
    case = "tcga_brca_2012, survival shuffled; cox, em-star, k = 4"
    yield case, "whole-pipeline permutation", valid
    yield case, "ordinary log-rank (circular, never shown)", circular


def explained_by_age(runs: int = 100) -> Rates:
    method = get_method("em-star", n_clusters=2, select="cox", n_starts=2)
    adjusted, unadjusted = [], []
    for run in range(runs):
        rng = np.random.default_rng(run)
        age = rng.standard_normal(150)
        omics = rng.standard_normal((150, 200)) + age[:, None] * (np.arange(200) < 20)
        clinical = {"os_time": rng.exponential(1000 * np.exp(-age)), "age": age}
        clinical["os_event"] = rng.random(150) < 0.9
        cohort = Cohort({"mrna": omics}, pd.DataFrame(clinical))
        method.set_params(random_state=run)
        adjusted.append(pipeline_test(method, cohort, covariates=["age"], permutations=40).p_value)
        unadjusted.append(pipeline_test(method, cohort, permutations=40).p_value)
    case = "150 simulated patients; age drives both omics and survival"
    yield case, "whole-pipeline permutation within strata of age", adjusted
    yield case, "the same without `--covariates` (a true association)", unadjusted


def small_groups(runs: int = 2000) -> Rates:
    groups, tests = np.repeat(np.arange(4), [90, 4, 3, 3]), []
    for run in range(runs):
        rng = np.random.default_rng(run)
        tests.append(logrank(rng.exponential(size=100), rng.random(100) < 0.2, groups, seed=run))
    case = "groups of 90, 4, 3 and 3; 20% deaths"
    yield case, "permutation log-rank", [test.p_value for test in tests]
    yield case, "chi-squared log-rank", [test.p_chi_squared for test in tests]


def best_of_twenty(runs: int = 1000) -> Rates:
    patients, valid, naive = pd.Index([f"P{number:03d}" for number in range(150)]), [], []
    for run in range(runs):
        rng = np.random.default_rng(run)
        follow_up = rng.exponential(size=150), rng.random(150) < 0.6
        subtypes = [pd.Series(rng.integers(2 + i % 4, size=150), patients) for i in range(20)]
        outcome = FollowUp(patients, *follow_up, np.empty((150, 0)))
        valid.append(best_of_test(subtypes, outcome, permutations=199, seed=run).p_value)
        naive.append(min(logrank(*follow_up, each).p_value for each in subtypes))
    case = "the best of 20 random labellings"
    yield case, "permutation of the best", valid
    yield case, "the winner's own log-rank", naive


def main() -> None:
    print("| case | test | runs | p < 0.05 |\n| --- | --- | ---: | ---: |")
    with threadpool_limits(1):
        for measure in (after_cox_selection, explained_by_age, small_groups, best_of_twenty):
            for case, test, p_values in measure():
                rate = np.mean(np.array(p_values) < 0.05)
                print(f"| {case} | {test} | {len(p_values):,} | {rate:.1%} |", flush=True)


if __name__ == "__main__":
    main()
