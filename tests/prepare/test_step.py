import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from omistrat import Cohort, InputError, simulate_cohort
from omistrat.cohort import Kind
from omistrat.integrate.complete import Completion
from omistrat.prepare.step import Prepare
from omistrat.prepare.transform import transformed_view


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((40, 12)) * np.arange(1, 13)
    return pd.DataFrame(values, columns=[f"g{j:02d}" for j in range(12)])


def prepared(frame, **parameters):
    return Prepare(**parameters).fit_transform(Cohort({"x": frame}))["x"]


def test_gaps_get_the_median_and_then_z_scores(frame):
    frame.iloc[:5, 0] = np.nan
    expected = scipy.stats.zscore(frame.fillna(frame.median()).to_numpy(), ddof=1)
    view = prepared(frame)
    np.testing.assert_allclose(view.values, expected, atol=1e-12)
    assert np.isnan(view.raw).sum() == 5


@pytest.mark.parametrize("level", [0.0, 0.1, 1e6])
def test_rounding_noise_is_not_variation(frame, level):
    frame["flat"] = level + np.resize([1, -1], 40) * max(1e-17, np.spacing(level))
    assert "flat" not in prepared(frame).features


def test_small_units_are_variation(frame):
    assert len(prepared(frame * 1e-20).features) == 12


def test_the_ledger_accounts_for_every_feature_and_value(frame):
    frame.iloc[:13, 0], frame.iloc[:2, 11], frame["g01"] = np.nan, np.nan, 3.0
    prepare = Prepare(n_features=6)
    prepare.fit_transform(Cohort({"x": frame}))
    ledger = prepare.ledger_.to_frame()
    assert ledger.query("action == 'dropped'")["items"].tolist() == ["g00", "g01"]
    assert ledger.query("action in ('selected', 'imputed')")["count"].tolist() == [6, 2]


@pytest.mark.parametrize(
    ("select", "spread"), [("variance", np.var), ("mad", scipy.stats.median_abs_deviation)]
)
def test_selection_keeps_the_most_spread(frame, select, spread):
    frame.iloc[0, 0] = 1000
    expected = frame.apply(lambda column: spread(column.to_numpy())).nlargest(4).index
    assert set(prepared(frame, select=select, n_features=4).features) == set(expected)


def test_pca_keeps_the_fewest_components_that_reach_the_share(frame):
    expected = PCA(0.9).fit_transform(scipy.stats.zscore(frame.to_numpy(), ddof=1))
    np.testing.assert_allclose(abs(prepared(frame, select="pca").values), abs(expected), atol=1e-9)


def test_sequencing_depth_is_removed():
    counts = pd.DataFrame(np.outer([1, 2, 3], [10, 200, 3000]))
    logged = transformed_view(Cohort({"x": counts}, kinds={"x": "counts"}), "x")
    np.testing.assert_allclose(logged, np.tile(np.log2([21, 401, 6001]), (3, 1)), rtol=1e-6)


def test_beta_values_become_finite_m_values():
    beta = pd.DataFrame([[0.0, 0.5, 1.0]])
    m_values = transformed_view(Cohort({"methylation": beta}), "methylation")
    np.testing.assert_allclose(m_values, [[-np.log2(101), 0, np.log2(101)]])


@given(
    st.sampled_from(Kind), st.sampled_from(["variance", "mad", "pca", "none"]), st.integers(0, 29)
)
def test_one_patient_alone_is_prepared_as_in_training(kind, select, row):
    cohort = simulate_cohort(30, views={"x": kind}, n_features=25)
    prepare = Prepare(select=select, n_features=10)
    training = prepare.fit_transform(cohort)["x"].values
    alone = Cohort({"x": cohort.views["x"].iloc[[row], ::-1]})
    np.testing.assert_allclose(prepare.transform(alone)["x"].values[0], training[row], atol=1e-9)


def test_absent_features_are_imputed_and_a_foreign_view_is_refused(frame):
    prepare = Prepare(scale="none")
    prepare.fit_transform(Cohort({"x": frame}))
    values = prepare.transform(Cohort({"x": frame.iloc[:, 1:]}))["x"].values
    np.testing.assert_allclose(values[:, 0], frame["g00"].median())
    with pytest.raises(InputError, match="none of the features"):
        prepare.transform(Cohort({"x": frame.add_prefix("other")}))


def test_a_lacking_view_is_estimated_from_the_others():
    views = {"a": "continuous", "b": "continuous"}
    whole = simulate_cohort(300, views=views, informative=1)
    part = Cohort({"a": whole.views["a"], "b": whole.views["b"][:200]})
    prepare = Prepare()
    training = prepare.fit_transform(part)
    estimate = Completion(training)(training)["b"][200:]
    truth = prepare.transform(whole)["b"].values[200:]
    assert np.mean((estimate - truth) ** 2) < 0.6 * np.mean(truth**2)


def test_sex_makes_no_subtypes_unless_its_features_are_kept():
    rng, male = np.random.default_rng(0), np.arange(60) % 2
    linked = ["XIST", "RPS4Y1|6192", "ENSG00000067048", "chrY:1-1000000", "Xq21"]
    frame = pd.DataFrame(rng.standard_normal((60, 8)), columns=[*linked, "TP53", "MYC", "CD99"])
    frame[linked] += 8 * male[:, None]
    prepare = Prepare()
    assert list(prepare.fit_transform(Cohort({"x": frame}))["x"].features) == [
        "CD99",
        "MYC",
        "TP53",
    ]
    (entry,) = (entry for entry in prepare.ledger_ if entry.action == "dropped")
    assert sorted(entry.items) == sorted(linked)
    assert len(prepared(frame, keep_sex_chromosomes=True).features) == 8
    with pytest.raises(InputError, match="keep_sex_chromosomes"):
        prepared(frame[linked])


def test_a_lesion_assayed_in_few_patients_is_kept():
    frame = pd.DataFrame({"TP53": [0, 1] * 10, "BRAF": [1, 0, 0, 0, 0] + [np.nan] * 15})
    assert list(prepared(frame).features) == ["BRAF", "TP53"]
