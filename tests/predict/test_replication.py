import numpy as np
import pandas as pd
import pytest

from omistrat.predict.recurrence import assess_recurrence
from omistrat.predict.replication import assess_replication, pool_replications

FEATURES = pd.MultiIndex.from_product([["mrna"], range(120)], names=["view", "feature"])


def recurrence(strengths, seed):
    """Of three subtypes whose effects have these strengths, assigned by the nearest centroid."""
    rng = np.random.default_rng(seed)
    centroids = rng.standard_normal((120, 3))
    values = (centroids * strengths).T[np.arange(90) % 3] + rng.standard_normal((90, 120))
    calls = pd.Series(((values - values.mean(axis=0)) @ centroids).argmax(axis=1) + 1)
    expected = pd.DataFrame(centroids - centroids.mean(axis=1, keepdims=True), FEATURES, [1, 2, 3])
    return assess_recurrence(values, expected, calls, seed).tables["recurrence"]


def test_planted_subtypes_recur():
    table = recurrence([0.6] * 3, seed=0)
    assert table["recurs"].all()
    assert (table[["in_group_proportion", "markers_recurring"]] >= 0.9).all(axis=None)
    assert (table["in_group_p_value"] < 0.05).all()


def test_groups_that_a_classifier_cuts_from_noise_do_not_recur():
    tables = pd.concat([recurrence([0] * 3, seed) for seed in range(12)])
    assert not tables["recurs"].any()
    assert abs(tables["effect_correlation"].mean()) < 0.05
    for column in ("p_value", "in_group_p_value"):
        assert (tables[column] < 0.05).mean() <= 0.15


def test_the_hazard_ratio_runs_from_the_lowest_risk_to_the_highest():
    rng = np.random.default_rng(0)
    subtypes = pd.Series(np.array(["low", "mid", "high"])[np.arange(3000) % 3])
    hazards = subtypes.map({"low": 1, "mid": 2, "high": 4})
    survival = pd.DataFrame({"time": rng.exponential(1 / hazards), "event": True})
    test = assess_replication(survival, subtypes, {"low": 0.5, "mid": 1, "high": 1.5}).summary
    assert test["replication"]["lower"] < 4 < test["replication"]["upper"] < 5


def test_pooling_follows_dersimonian_and_laird():
    # Equal variances v = 0.04: Q = 8 on 2 degrees of freedom, so tau² = 0.12 and I² = 75%.
    cohorts = [
        {"hazard_ratio": np.exp(b), "upper": np.exp(b + 1.959964 * 0.2)} for b in (0, 0.4, 0.8)
    ]
    pooled = pool_replications([*cohorts, {"hazard_ratio": np.nan, "upper": np.nan}])
    assert pooled["cohorts"] == 3
    assert pooled["i_squared"] == pytest.approx(0.75)
    assert np.log(pooled["upper"]) == pytest.approx(0.4 + 1.959964 * np.sqrt(0.16 / 3))
    assert pool_replications(cohorts[:1]) is None
