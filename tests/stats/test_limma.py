from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from omistrat.explain import differential_expression
from omistrat.stats.camera import camera_test, t_to_z, variance_inflation
from omistrat.stats.counts import tmm_factors
from omistrat.stats.linear_models import Design
from omistrat.stats.lowess import lowess
from omistrat.stats.mixed_models import fit_mixed
from omistrat.stats.moderated import moderated_t

SETS = [(0, 15), (10, 40), (60, 80)]
CONTRAST = np.array([[1.0]])


def recorded(name):
    return pd.read_csv(Path(__file__).with_name("limma") / f"{name}.csv")


@pytest.mark.parametrize(
    ("case", "matrix", "paired", "adjusted"),
    [
        ("plain", "logged", False, False),
        ("voom", "counts", False, False),
        ("trend", "logged", False, True),
        ("gappy", "gappy", False, True),
        ("gappy_paired", "gappy", True, False),
        ("voom_paired", "counts", True, True),
    ],
)
def test_whole_analysis_matches_limma_on_simulated_data(case, matrix, paired, adjusted):
    samples, expected = recorded("samples"), recorded("results").query("case == @case")
    table = differential_expression(
        recorded(matrix).T.reset_index(drop=True),
        samples["group"],
        pairs=samples["pair"] if paired else None,
        covariates=samples[["dose"]] if adjusted else None,
        trend=case == "trend",
    ).sort_values("feature", key=lambda names: names.astype(int))
    ours = table[["difference", "lower", "t", "p_value"]]
    assert_allclose(ours, expected.drop(columns="case"), rtol=1e-6, atol=1e-9)


def test_mixed_model_matches_lmertest_and_duplicate_correlation():
    samples, expected = recorded("samples"), recorded("mixed")
    values, terms = recorded("repeated").to_numpy().T, samples[["group"]].to_numpy(float)
    mixed = fit_mixed(values, terms, samples["donor"].to_numpy(), CONTRAST, adjust=False)
    (fit,) = mixed.contrasts
    assert mixed.consensus == pytest.approx(expected["consensus"][0], abs=1e-3)
    inside = expected["rho"].between(0.05, 0.98)
    assert_allclose(mixed.correlations[inside], expected["rho"][inside], atol=1e-3)
    assert_allclose(fit.estimates[0], expected["Estimate"], atol=1e-3)
    assert_allclose(np.sqrt(fit.unscaled[0] * fit.variance), expected["Std..Error"], rtol=1e-3)
    assert_allclose(fit.df[inside], expected["df"][inside], rtol=0.01)


def test_mixed_model_of_unrelated_samples_is_the_weighted_fit():
    rng = np.random.default_rng(0)
    terms, (values, weights) = rng.normal(size=(20, 2)), rng.uniform(0.5, 4, (2, 20, 5))
    contrast = np.array([[1.0, -1]])
    (mixed,) = fit_mixed(values, terms, np.arange(20), contrast).contrasts
    assert_allclose(mixed.estimates, Design(terms).fit(values, contrast).estimates, atol=1e-7)
    same = np.tile(weights[0], (20, 1))
    (scaled,) = fit_mixed(values, terms, np.arange(20), contrast, same).contrasts
    assert_allclose(scaled.variance, mixed.variance * weights[0])


def test_camera_matches_limma():
    values, design = recorded("related").to_numpy().T, Design(recorded("samples")["group"])
    test = moderated_t(design.fit(values, CONTRAST))
    sets = np.array([(first <= np.arange(80)) & (np.arange(80) < end) for first, end in SETS])
    membership = scipy.sparse.csr_array(sets.astype(float))
    inflation = variance_inflation(design.residuals(values).T, membership)
    z, expected = t_to_z(test.t[0], test.df[0]), recorded("cameras")
    found = camera_test(z, membership, inflation, design.df, as_limma=True)
    assert_allclose(found.correlation, expected["Correlation"], rtol=1e-8)
    assert_allclose(found.p_value, expected["PValue"], rtol=1e-8)
    unit = [camera_test(z / z.std(), membership, inflation, 10, as_limma=a).t for a in (0, 1)]
    assert_allclose(*unit, rtol=0.02)


@given(st.integers(0, 1000))
def test_weighted_paired_fit_matches_statsmodels(seed):
    rng = np.random.default_rng(seed)
    terms, strata = rng.standard_normal((18, 3)), np.arange(18) // 3
    values, weights = rng.standard_normal((18, 2)), rng.uniform(0.1, 5, (18, 2))
    values[rng.integers(18, size=3), 0] = np.nan
    contrast = rng.standard_normal(3)
    fit = Design(terms, strata).fit(values, contrast, weights)
    for gene in range(2):
        kept = ~np.isnan(values[:, gene])
        full = np.hstack([terms[kept], pd.get_dummies(strata[kept]).to_numpy(float)])
        model = sm.WLS(values[kept, gene], full, weights[kept, gene]).fit()
        assert fit.df[gene] == model.df_resid
        assert fit.variance[gene] == pytest.approx(model.scale)
        assert fit.estimates[0, gene] == pytest.approx(model.params[:3] @ contrast)
        unscaled = contrast @ model.normalized_cov_params[:3, :3] @ contrast
        assert fit.unscaled[0, gene] == pytest.approx(unscaled)


def test_a_contrast_with_an_unmeasured_group_is_missing_and_the_others_are_not():
    groups = np.eye(3)[np.arange(12) % 3]
    values = np.random.default_rng(0).standard_normal((12, 2))
    values[2::3, 0] = np.nan
    fit = Design(groups[:, 1:]).fit(values, np.eye(2))
    assert np.isnan(fit.estimates).tolist() == [[False, False], [True, False]]
    assert fit.estimates[0, 0] == pytest.approx(values[1::3, 0].mean() - values[::3, 0].mean())


def test_prior_is_recovered_and_null_p_values_are_uniform():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((6, 20_000)) * np.sqrt(0.5 * 8 / rng.chisquare(8, 20_000))
    test = moderated_t(Design(np.arange(6) % 2).fit(values, CONTRAST))
    assert test.prior_df == pytest.approx(8, rel=0.1)
    assert test.prior_variance[0] == pytest.approx(0.5, rel=0.03)
    assert (test.p_value < 0.05).mean() == pytest.approx(0.05, abs=0.005)


def test_equal_variances_give_an_infinite_prior():
    values = np.array([[0.0, 1, 1, 2]]).T + np.arange(5)
    test = moderated_t(Design(np.array([0, 0, 1, 1])).fit(values, CONTRAST))
    assert test.prior_df == np.inf
    assert_allclose(test.t, np.sqrt(2))


@pytest.mark.parametrize("decimals", [1, 8])
def test_lowess_matches_statsmodels(decimals):
    rng = np.random.default_rng(0)
    x = rng.gamma(2, 2, 500).round(decimals)
    y = np.sin(x) + rng.standard_t(3, 500)
    expected = sm.nonparametric.lowess(y, x, frac=0.5, delta=0.01 * np.ptp(x))
    assert_allclose(np.interp(expected[:, 0], *lowess(x, y)), expected[:, 1], atol=1e-4)


def test_tmm_undoes_a_few_genes_that_take_the_reads():
    base = np.random.default_rng(0).integers(50, 5000, 400).astype(float)
    counts = np.array([base, 3 * base, base * np.where(np.arange(400) < 20, 30, 1)])
    libraries = counts.sum(axis=1) * tmm_factors(counts)
    assert_allclose(libraries / libraries[0], [1, 3, 1])
