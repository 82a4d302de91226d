"""Survival statistics, Cox selection, mixtures and ComBat beside R and Python peers."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test
from lifelines.utils import concordance_index
from sklearn import metrics, mixture

from benchmarks.harness import Row, cpu_seconds, peer_cohort, r_seconds, recorded_seconds
from omistrat import Cohort, get_method
from omistrat.evaluate.permutation import pipeline_test
from omistrat.integrate.base import Embedding
from omistrat.partition.mixture import GaussianMixture
from omistrat.prepare.combat import ComBat
from omistrat.prepare.cox import CoxScreen, survival_table
from omistrat.stats.agreement import adjusted_rand
from omistrat.stats.concordance import concordance
from omistrat.stats.cox import fit_cox
from omistrat.stats.kaplan_meier import kaplan_meier
from omistrat.stats.logrank import logrank

SEEDS = range(20)


def rows() -> Iterator[Row]:
    for name in ("tcga_brca_2012", "tcga_brca"):
        yield from _screens(name)
        yield from _mixtures(name)
    yield _permutations("tcga_brca_2012")
    for size in (500, 10_000):
        yield from _statistics(size)
    yield _combat()


def leading_components(name: str) -> Embedding:
    """The ten principal components that the mixtures are compared on."""
    method = get_method("em", select="none")
    return method.integrate.represent(method.prepare_cohort(peer_cohort(name)).views, seed=0)


def _screens(name: str) -> Iterator[Row]:
    cohort = peer_cohort(name).canonical()
    views = get_method("em", select="none").prepare_cohort(cohort).views
    outcome, peer = survival_table(cohort), recorded_seconds("CancerSubtypes", name)
    for test in ("wald", "score"):
        seconds = cpu_seconds(
            lambda test=test: [CoxScreen(v, outcome, test, 0.05).select() for v in views.values()]
        )
        yield Row(f"Cox screen, {test} test", name, seconds, "FSbyCox", peer, "recorded", 100)


def _mixtures(name: str) -> Iterator[Row]:
    embedding = leading_components(name)

    def one_start(algorithm: str, **options: float) -> float:
        ours = GaussianMixture(algorithm, init="random", n_starts=1, **options)
        return cpu_seconds(lambda: [ours.split(embedding, 4, seed) for seed in SEEDS]) / len(SEEDS)

    for algorithm, tool in (("em", "DCEM EM"), ("em-star", "DCEM EM*")):
        peer = recorded_seconds(tool, name)
        yield Row(f"{algorithm}, one start", name, one_start(algorithm), tool, peer, "recorded", 10)
    theirs = mixture.GaussianMixture(
        4, tol=1e-5, max_iter=500, init_params="random_from_data", random_state=0, n_init=len(SEEDS)
    )
    peer = cpu_seconds(lambda: theirs.fit(embedding.values), 1) / len(SEEDS)
    yield Row(
        "em, one start, no shrinkage", name, one_start("em", shrinkage=0), "scikit-learn", peer
    )


def _permutations(name: str) -> Row:
    method, cohort = get_method("em-star", n_clusters=4, select="cox"), peer_cohort(name)
    seconds = cpu_seconds(
        lambda: pipeline_test(method, cohort, permutations=1000, stop_early=False), repeats=2
    )
    peer = recorded_seconds("CancerSubtypes", name)
    feature = "1,000 whole-pipeline permutations, em-star"
    return Row(feature, name, seconds, "one FSbyCox call", peer, "recorded", 0.5)


def _statistics(size: int) -> Iterator[Row]:
    rng = np.random.default_rng(size)
    x, groups = rng.standard_normal((size, 5)), rng.integers(4, size=size)
    time, event = np.ceil(rng.exponential(1000 * np.exp(-x[:, 0]))), rng.random(size) < 0.5
    table = pd.DataFrame(x, columns=list("abcde")).assign(time=time, event=event.astype(int))
    calls = {
        "Kaplan-Meier": (
            lambda: kaplan_meier(time, event),
            lambda: KaplanMeierFitter().fit(time, event),
            "survfit(Surv(time, event) ~ 1, d)",
        ),
        "log-rank": (
            lambda: logrank(time, event, groups),
            lambda: multivariate_logrank_test(time, groups, event),
            "survdiff(Surv(time, event) ~ group, d)",
        ),
        "Cox, 5 terms": (
            lambda: fit_cox(time, event, x),
            lambda: CoxPHFitter().fit(table, "time", "event"),
            "coxph(Surv(time, event) ~ a + b + c + d + e, d)",
        ),
        "concordance": (
            lambda: concordance(time, event, x[:, 0]),
            lambda: concordance_index(time, -x[:, 0], event),
            "concordance(Surv(time, event) ~ a, d)",
        ),
    }
    data = f"{size:,} simulated"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "survival.csv"
        table.assign(group=groups).to_csv(path)
        for feature, (ours, lifelines, r_call) in calls.items():
            seconds = cpu_seconds(ours, repeats=10)
            setup = f'library(survival); d <- read.csv("{path.as_posix()}"); fit <- {r_call}'
            in_r = r_seconds(setup, f"for (i in 1:20) {r_call}") / 20
            yield Row(feature, data, seconds, "R survival", in_r)
            yield Row(feature, data, seconds, "lifelines", cpu_seconds(lifelines))
    seconds = cpu_seconds(lambda: adjusted_rand(groups, event), repeats=10)
    peer = cpu_seconds(lambda: metrics.adjusted_rand_score(groups, event), repeats=10)
    yield Row("ARI", data, seconds, "scikit-learn", peer)


def _combat() -> Row:
    values = np.random.default_rng(0).standard_normal((500, 10_000))
    cohort = Cohort({"mrna": values}, pd.DataFrame({"batch": np.arange(500) % 8}))
    seconds = cpu_seconds(lambda: ComBat("batch").fit_transform(cohort))
    setup = "library(sva); x <- matrix(rnorm(5e6), 10000)"
    peer = r_seconds(setup, "ComBat(x, 1:500 %% 8)")
    return Row("ComBat", "500 × 10,000 simulated", seconds, "sva", peer)
