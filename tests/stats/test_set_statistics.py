import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.stats.multitest import multipletests

from omistrat.stats import set_scores
from omistrat.stats.effect_sizes import against_the_rest
from omistrat.stats.gsea import preranked_gsea
from omistrat.stats.hypergeometric import ease_score, overlap_p_value
from omistrat.stats.kernel_cdf import gaussian_cdf, poisson_cdf
from omistrat.stats.multiple_testing import benjamini_hochberg
from omistrat.stats.ranks import average_ranks

GSVA = Path(__file__).with_name("gsva")

seeds = st.integers(0, 1000)


def running_sum(weights, inside):
    return np.cumsum(np.where(inside, weights / weights[inside].sum(), -1 / (~inside).sum()))


def random_sets(rng, genes, sizes):
    inside = np.array([rng.permutation(genes) < size for size in sizes])
    return inside, scipy.sparse.csr_array(inside.astype(float))


@given(seeds)
def test_benjamini_hochberg_matches_statsmodels_and_skips_missing_values(seed):
    p = np.random.default_rng(seed).random(30).round(2) ** 3
    adjusted = benjamini_hochberg([np.nan, *p])
    assert np.isnan(adjusted[0])
    assert_allclose(adjusted[1:], multipletests(p, method="fdr_bh")[1])


@given(seeds)
def test_overlap_p_value_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    universe = rng.choice([3, 20, 300, 5000], 20)
    size, drawn = rng.integers(0, universe + 1, (2, 20))
    overlap = np.maximum(
        0, rng.hypergeometric(size, universe - size, drawn) + rng.integers(-3, 9, 20)
    )
    expected = scipy.stats.hypergeom.sf(overlap - 1, universe, size, drawn)
    assert_allclose(overlap_p_value(overlap, size, drawn, universe), expected, rtol=1e-10)


def test_far_tails_match_r():
    table = pd.read_csv(GSVA / "tails.csv")
    ours = overlap_p_value(*table[["overlap", "size", "drawn", "universe"]].T.values)
    assert_allclose(ours, table["p"], rtol=1e-10)


def test_ease_is_fishers_test_with_one_hit_less():
    expected = scipy.stats.fisher_exact([[2, 297], [37, 29_663]], "greater").pvalue
    assert ease_score(3, 40, 300, 30_000) == pytest.approx(expected, rel=1e-9)
    assert ease_score([0, 1], 40, 300, 30_000).tolist() == [1, 1]


@given(seeds)
def test_ranks_and_effect_sizes_match_scipy(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((30, 4)).round(1)
    values[rng.integers(30, size=4), rng.integers(4, size=4)] = np.nan
    assert_allclose(average_ranks(values), scipy.stats.rankdata(values, axis=1, nan_policy="omit"))
    membership = np.eye(3)[np.arange(30) % 3].T
    found = against_the_rest(values, membership)
    for group, feature in itertools.product(range(3), range(4)):
        column = pd.Series(values[:, feature])
        ours, rest = column[membership[group] > 0].dropna(), column[membership[group] == 0].dropna()
        test = scipy.stats.mannwhitneyu(ours, rest, method="asymptotic")
        expected = {
            "effect": (ours.mean() - rest.mean()) / (ours.std() + rest.std()),
            "auc": test.statistic / len(ours) / len(rest),
            "mean_in": ours.mean(),
            "mean_out": rest.mean(),
            "p_value": test.pvalue,
        }
        assert {name: each[group, feature] for name, each in found.items()} == pytest.approx(
            expected
        )


def test_constant_features_have_no_effect_and_perfect_ones_a_finite_one():
    inside = np.arange(30) < 10
    values = np.column_stack([np.full(30, 0.1), inside, np.full(30, np.nan)])
    effect = against_the_rest(values, np.array([inside, ~inside], dtype=float))["effect"]
    assert np.isnan(effect[:, [0, 2]]).all()
    assert 3 < effect[0, 1] < 10


@given(seeds)
def test_fast_gauss_transform_matches_the_plain_sum(seed):
    rng = np.random.default_rng(seed)
    training = rng.standard_t(2, (40, 6)) + 100
    values = np.vstack([training, 100 + 10 * rng.standard_t(2, (10, 6))])
    plain = scipy.stats.norm.cdf((values[:, None] - training) / (training.std(axis=0, ddof=1) / 4))
    assert_allclose(gaussian_cdf(values, training), plain.mean(axis=1), atol=1e-6, rtol=0)


def test_poisson_kernel_matches_the_plain_sum():
    counts = np.random.default_rng(0).poisson(4, (15, 3)).astype(float)
    plain = scipy.stats.poisson.cdf(counts[:, None], counts[:10] + 0.5).mean(axis=1)
    assert_allclose(poisson_cdf(counts, counts[:10]), plain)


@pytest.mark.parametrize("samples", [3, 450])
def test_scores_match_the_running_sum_written_out(samples):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((samples, 41))
    inside, sets = random_sets(rng, 41, [3, 7, 7, 20])
    gsva, ssgsea = set_scores.gsva_scores(values, sets), set_scores.ssgsea_scores(values, sets)
    diffrank, ranks = set_scores.diffrank_scores(values, sets), np.arange(41.0, 0, -1)
    for sample, row in itertools.product([0, -1], range(4)):
        members = inside[row][np.argsort(-values[sample])]
        walk = running_sum(np.abs(ranks - 41 / 2), members)
        assert gsva[sample, row] == pytest.approx(walk.max() + walk.min())
        assert ssgsea[sample, row] == pytest.approx(running_sum(ranks**0.25, members).sum())
        assert diffrank[sample, row] == pytest.approx(
            ranks[members].mean() - ranks[~members].mean()
        )


@pytest.mark.parametrize("score", [set_scores.ssgsea_scores, set_scores.diffrank_scores])
def test_tied_values_score_the_same_in_any_order_of_genes(score):
    rng = np.random.default_rng(0)
    values, order = rng.integers(0, 4, (5, 30)).astype(float), rng.permutation(30)
    _, sets = random_sets(rng, 30, [5, 9])
    assert_allclose(score(values, sets), score(values[:, order], sets[:, order]), atol=1e-12)


def test_scores_match_r():
    frame = pd.read_csv(GSVA / "values.csv", index_col=0).T
    members = pd.read_csv(GSVA / "members.csv").groupby("set", sort=False)["gene"]
    sets = scipy.sparse.csr_array(np.array([frame.columns.isin(g) for _, g in members], float))
    expected = pd.read_csv(GSVA / "scores.csv", index_col=["method", "set"])
    values = frame.to_numpy()
    raw = set_scores.ssgsea_scores(values, sets, ties="order")
    ours = {
        "gsva": (set_scores.gsva_scores(gaussian_cdf(values, values), sets), 0.01),
        "ssgsea_raw": (raw, 1e-10),
        "ssgsea": (raw / np.ptp(raw), 1e-10),
        "diffrank": (set_scores.diffrank_scores(values, sets, ties="order"), 1e-10),
        "zscore": (set_scores.combined_z_scores(scipy.stats.zscore(values, ddof=1), sets), 1e-10),
    }
    for name, (scores, tolerance) in ours.items():
        assert_allclose(scores.T, expected.xs(name), atol=tolerance, rtol=0)


def test_gsea_matches_the_enumeration_of_every_set():
    statistic = np.sort(np.random.default_rng(1).normal(0.3, 1, 16))[::-1]
    inside = np.array([np.isin(range(16), each) for each in itertools.combinations(range(16), 4)])
    walks = np.array([running_sum(np.abs(statistic), each) for each in inside])
    peaks = np.abs(walks).argmax(axis=1)
    exact = walks[np.arange(len(walks)), peaks]
    rows = np.argsort(exact)[[2, 30, 300, -500, -40, -3]]
    found = preranked_gsea(statistic, scipy.sparse.csr_array(inside[rows].astype(float)))
    assert_allclose(found.es, exact[rows])
    assert (found.peak == peaks[rows] + (exact[rows] < 0)).all()
    for es, nes, p in zip(found.es, found.nes, found.p_value, strict=True):
        null = np.abs(exact[exact * es > 0])
        assert nes == pytest.approx(es / null.mean(), rel=0.05)
        assert p == pytest.approx((null >= abs(es) - 1e-9).mean(), rel=0.5)


def test_gsea_p_values_of_random_sets_are_uniform():
    rng = np.random.default_rng(0)
    _, sets = random_sets(rng, 500, rng.integers(10, 30, 2000))
    p = preranked_gsea(np.sort(rng.standard_normal(500))[::-1], sets).p_value
    assert (p < 0.05).mean() == pytest.approx(0.05, abs=0.015)
    assert (p < 0.5).mean() == pytest.approx(0.5, abs=0.04)


def test_the_walk_with_restart_solves_its_linear_system():
    rng = np.random.default_rng(0)
    adjacency = np.triu(rng.random((30, 30)) < 0.2, 1).astype(float)
    adjacency += adjacency.T
    z_scores, nodes = rng.standard_normal((1, 18)), rng.permutation(30)[:18]
    scale = adjacency.sum(axis=1) ** -0.5
    system = np.eye(30) - 0.25 * scale[:, None] * adjacency * scale
    ordered = nodes[np.argsort(z_scores[0])]
    down, up = (np.linalg.solve(system, np.isin(range(30), s)) for s in (ordered[:3], ordered[-3:]))
    ours = set_scores.propagated_extremes(z_scores, nodes, scipy.sparse.csr_array(adjacency))
    assert_allclose(ours[0], up / up.sum() - down / down.sum(), atol=1e-9)
