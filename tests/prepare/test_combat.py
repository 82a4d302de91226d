import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from omistrat import Cohort, InputError, get_method, simulate_cohort
from omistrat.prepare.combat import ComBat
from omistrat.stats.agreement import adjusted_rand


def in_batches(batches, seed=0):
    """A cohort of one view with these batches' effects, and that view without them."""
    cohort = simulate_cohort(len(batches), 2, views={"mrna": "continuous"}, n_features=80, effect=1)
    codes, rng = pd.factorize(pd.Series(batches))[0], np.random.default_rng(seed)
    clean, shape = cohort.views["mrna"], (codes.max() + 1, 80)
    marked = clean * rng.lognormal(0, 0.3, shape)[codes] + rng.normal(0, 3, shape)[codes]
    return Cohort({"mrna": marked}, cohort.clinical.assign(batch=batches)), clean


def batch_gap(cohort, first, second):
    means = cohort.views["mrna"].groupby(cohort.clinical["batch"]).mean()
    return (means.loc[first] - means.loc[second]).abs().mean()


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("covariates", [[], ["age", "sex"]])
def test_matches_the_published_formulas(gaps, covariates):
    cohort, _ = in_batches(["a"] * 12 + ["b"] * 20)
    frame = cohort.views["mrna"].mask(np.random.default_rng(1).random((32, 80)) < gaps)
    design = pd.get_dummies(cohort.clinical[["batch", *covariates]], dtype=float)
    design, x = design.drop(columns="sex_female", errors="ignore"), frame.to_numpy()
    batches, is_batch = (
        design.filter(like="batch").to_numpy() > 0,
        design.columns.str.contains("batch"),
    )
    z, centre, spread = np.empty_like(x), np.empty_like(x), np.empty(80)
    for j, known in enumerate(~np.isnan(x.T)):
        beta = np.linalg.lstsq(design[known], x[known, j])[0]
        spread[j] = np.nanstd(x[:, j] - design @ beta, ddof=gaps > 0)
        centre[:, j] = design @ (beta * ~is_batch) + (batches @ beta[is_batch]).mean()
    z = (x - centre) / spread
    for rows in batches.T:
        n, mean, var = (
            (~np.isnan(z[rows])).sum(0),
            np.nanmean(z[rows], 0),
            np.nanvar(z[rows], 0, ddof=1),
        )
        m, s2, t2 = var.mean(), var.var(ddof=1), mean.var(ddof=1)
        for _ in range(200):
            shift = (n * t2 * mean + var * mean.mean()) / (n * t2 + var)
            misfit = np.nansum((z[rows] - shift) ** 2, axis=0)
            var = (misfit / 2 + (m * s2 + m**3) / s2) / (n / 2 + (2 * s2 + m**2) / s2 - 1)
        z[rows] = (z[rows] - shift) / np.sqrt(var)
    corrected = ComBat("batch", covariates).fit_transform(cohort.with_view("mrna", frame))
    assert_allclose(corrected.views["mrna"], z * spread + centre, atol=1e-3)


def test_uncovers_subtypes_that_batches_hide():
    cohort, _ = in_batches(["a", "b"] * 40)
    plain = get_method("kmeans", n_clusters=2).fit(cohort)
    corrected = get_method("kmeans", n_clusters=2, before=[ComBat("batch")]).fit(cohort)
    assert adjusted_rand(plain.labels_, cohort.clinical["batch"]) == 1
    assert adjusted_rand(corrected.labels_, cohort.clinical["subtype"]) == 1
    assert "ComBat" in repr(corrected.ledger_)
    assert "ComBat" not in repr(cohort.ledger)


def test_one_patient_is_corrected_as_in_training():
    cohort, _ = in_batches([1, 2] * 15)
    step = ComBat("batch", ["sex", "age"]).fit(cohort)
    alone = step.transform(cohort[[3]].with_clinical(cohort.clinical.astype({"batch": float})))
    assert_allclose(alone.views["mrna"], step.transform(cohort).views["mrna"].iloc[[3]])


def test_a_new_batch_is_estimated_only_if_large():
    cohort, _ = in_batches(["a", "b", "c"] * 30)
    step = ComBat("batch").fit(cohort[(cohort.clinical["batch"] != "c").to_numpy()])
    assert batch_gap(step.transform(cohort), "a", "c") < batch_gap(cohort, "a", "c") / 10
    few = cohort[[2, 5]]
    assert_allclose(step.transform(few).views["mrna"], few.views["mrna"])
    assert_allclose(step.transform(Cohort(few.views)).views["mrna"], few.views["mrna"])


def test_patients_without_batch_mates_change_nothing():
    cohort, _ = in_batches(["alone", None] + ["a", "b"] * 15)
    corrected = ComBat("batch").fit_transform(cohort)
    without = ComBat("batch").fit_transform(cohort[np.arange(2, 32)])
    assert_allclose(corrected.views["mrna"][:2], cohort.views["mrna"][:2])
    assert_allclose(corrected.views["mrna"][2:], without.views["mrna"])
    assert ("P00000", "P00001") in [entry.items for entry in corrected.ledger]


def test_counts_are_logged_first_and_discrete_views_left_alone():
    cohort = simulate_cohort(40, views={"mirna": "counts", "mutation": "binary"}, n_features=30)
    cohort = cohort.with_view("mirna", cohort.views["mirna"].assign(silent=0), "counts")
    corrected = ComBat("sex").fit_transform(cohort)
    assert corrected.kinds == {"mirna": "continuous", "mutation": "binary"}
    assert corrected.views["mutation"].equals(cohort.views["mutation"])
    assert corrected.views["mirna"].to_numpy().max() < 15
    assert (corrected.views["mirna"]["silent"] == 0).all()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (ComBat("plate"), "no clinical column"),
        (ComBat("os_event"), "tells of the outcome"),
        (ComBat("id"), "holds no batches"),
        (ComBat("batch", ["twin"]), "follow from the batch"),
        (ComBat("batch", reference="z"), "no batch 'z'"),
    ],
)
def test_bad_settings_are_refused(step, message):
    cohort, _ = in_batches(["a", "b"] * 10)
    clinical = cohort.clinical.assign(id=cohort.patients, twin=cohort.clinical["batch"])
    with pytest.raises(InputError, match=message):
        step.fit(cohort.with_clinical(clinical))
