"""What every factor method promises, and the closed forms of HPCA and ELM-CC."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from omistrat import Cohort, get_method, read_cohort, simulate_cohort
from omistrat.errors import InputError
from omistrat.methods.catalogue.factors import ENTRIES
from omistrat.parallel import random_stream
from omistrat.partition.factors import FactorKMeans

NAMES = [entry.name for entry in ENTRIES]
SPARSE = ["icluster", "icluster-plus", "icluster-bayes", "mofa"]


@pytest.mark.parametrize("kind", ["continuous", "binary", "counts"])
@pytest.mark.parametrize("name", NAMES)
def test_planted_subtypes_and_features_are_recovered(name, kind):
    cohort = simulate_cohort(200, 4, views={"a": kind, "b": kind})
    method = get_method(name, n_clusters=4).fit(cohort)
    assert adjusted_rand_score(cohort.clinical["subtype"], method.labels_) > 0.9
    tables = method.findings_.tables
    assert set(tables["loadings"]["view"]) == {"a", "b"}
    assert tables["variance_explained"]["r2"].between(0, 1).all()
    if name in SPARSE:
        table = tables["selected_features"]
        assert roc_auc_score(table["feature"].str[-5:].astype(int) < 40, table["weight"]) > 0.95


@pytest.mark.parametrize("name", NAMES)
def test_missing_values_and_views_in_training_and_in_new_patients(name):
    whole, rng = simulate_cohort(150, lacking=0.3, seed=2), np.random.default_rng(0)
    frames = {view: f.mask(rng.random(f.shape) < 0.15) for view, f in whole.views.items()}
    cohort = Cohort(frames, whole.clinical, kinds=whole.kinds)
    method = get_method(name, n_clusters=3).fit(cohort[:100])
    assert adjusted_rand_score(cohort.clinical["subtype"], method.predict(cohort)) > 0.9
    assert method.transform(cohort[:100]) == pytest.approx(method.embedding_, abs=1e-7)
    assert method.transform(cohort[7]) == pytest.approx(method.embedding_[7:8], abs=1e-7)


@settings(max_examples=60)
@given(
    st.sampled_from(NAMES),
    st.integers(6, 14),
    st.integers(1, 6),
    st.integers(2, 5),
    st.sampled_from(["continuous", "binary", "counts", "calls"]),
)
def test_tiny_cohorts_get_finite_factors(name, n_patients, n_features, k, kind):
    views = {"a": "continuous", "b": kind}
    cohort = simulate_cohort(n_patients, views=views, n_features=n_features, lacking=0.2)
    method = get_method(name, n_clusters=k).fit(cohort)
    assert np.isfinite(method.embedding_).all()
    assert np.isfinite(method.predict_proba(cohort)).all()


@pytest.mark.parametrize("name", NAMES)
def test_more_factors_than_patients_are_refused(name, planted):
    with pytest.raises(InputError, match="n_factors = 120 is more than 120 patients"):
        get_method(name, n_clusters=3, n_factors=120).fit(planted)


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"hpca", "elm-cc", "lracluster"}))
def test_a_fit_that_ran_out_of_iterations_says_so(name, planted):
    sparse = {"keep": 0.2} if name == "mocluster" else {}
    findings = get_method(name, n_clusters=3, max_iter=2, **sparse).fit(planted).findings_
    assert findings.summary["fit"]["converged"] is False
    assert any("had not converged" in note for note in findings.notes["method"])


@pytest.mark.parametrize("name", ["icluster", "icluster-bayes"])
def test_icluster_chooses_the_k_where_the_fit_levels_off(name):
    assert get_method(name).fit(simulate_cohort(150, 5, n_features=80)).n_clusters_ == 5


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("mofa", {}), ("inmf", {"n_factors": 3}), ("icluster", {"n_factors": 2})],
)
def test_with_one_cluster_it_is_a_transformer_that_does_not_cluster(
    name, parameters, planted, monkeypatch
):
    monkeypatch.delattr(FactorKMeans, "split")
    pipeline = make_pipeline(get_method(name, n_clusters=1, **parameters), LogisticRegression())
    scores = cross_val_score(
        pipeline, planted, planted.clinical["subtype"], cv=2, error_score="raise"
    )
    assert scores.min() > 0.95


def test_hpca_is_two_rounds_of_scikit_learns_pca():
    cohort = simulate_cohort(60, n_features=25)
    method = get_method("hpca", n_clusters=3).fit(cohort)
    firsts = [PCA(0.9).fit_transform(view.values) for view in method.views_.values()]
    joined = np.hstack([each / each.var(axis=0).sum() ** 0.5 for each in firsts])
    expected = PCA(0.9).fit_transform(joined)
    assert np.abs(method.embedding_) == pytest.approx(np.abs(expected), abs=1e-8)
    values = method.views_["mrna"].values
    correlations = np.corrcoef(expected[:, 0], values.T)[0, 1:]
    r2 = method.findings_.tables["variance_explained"].set_index(["view", "factor"])["r2"]
    assert r2["mrna", 1] == pytest.approx((correlations**2).mean())


@pytest.mark.parametrize("n_hidden", [30, 200])
def test_elm_follows_its_formulas(n_hidden):
    cohort = simulate_cohort(90, views={"a": "continuous"}, n_features=50, effect=1)
    method = get_method("elm-cc", n_clusters=3, n_hidden=n_hidden).fit(cohort[:60])
    x, new = method.views_["a"].values, method.prepare_.transform(cohort[60:])["a"].values
    rng = random_stream(0)
    weights, biases = rng.normal(0, 50**-0.5, (50, n_hidden)), rng.uniform(-1, 1, n_hidden)
    h = expit(x @ weights + biases)
    assert pdist(method.embedding_) == pytest.approx(pdist(h))

    centred, targets = h - h.mean(axis=0), np.eye(3)[method.labels_]
    slopes = centred.T @ np.linalg.solve(centred @ centred.T + np.eye(60), targets)
    scores = (expit(new @ weights + biases) - h.mean(axis=0)) @ slopes + targets.mean(axis=0)
    shares = np.maximum(scores, 0) / np.maximum(scores, 0).sum(axis=1, keepdims=True)
    assert method.predict_proba(cohort[60:]) == pytest.approx(shares, abs=1e-8)

    learned = get_method("elm-cc", n_clusters=3, n_hidden=n_hidden, features="learned")
    decoder = h.T @ np.linalg.solve(h @ h.T + np.eye(60), x)
    assert pdist(learned.fit(cohort[:60]).embedding_) == pytest.approx(pdist(x @ decoder.T))


def test_elm_classifies_a_cohort_from_another_platform():
    cohort, rng = simulate_cohort(200, views={"a": "continuous"}), np.random.default_rng(0)
    frame = cohort.views["a"].iloc[100:, :-10] * rng.uniform(0.1, 0.3, 190) + rng.normal(8, 3, 190)
    other, truth = Cohort({"a": frame}), cohort.clinical["subtype"].iloc[100:]
    for other_platform in (True, False):
        method = get_method("elm-cc", n_clusters=3, other_platform=other_platform).fit(cohort[:100])
        assert (adjusted_rand_score(truth, method.predict(other)) > 0.9) == other_platform
    with pytest.raises(InputError, match="at least 10 patients"):
        method.set_params(integrate__other_platform=True).fit(cohort[:100]).predict(other[:3])


def test_stronger_axes_that_are_no_subtypes_do_not_crowd_them_out():
    rng = np.random.default_rng(0)
    groups = np.repeat([-1.0, 1.0], 50)
    axes = np.column_stack([1.2 * rng.standard_normal((100, 2)), groups])
    views = {
        v: axes @ rng.standard_normal((3, 300)) + rng.standard_normal((100, 300)) for v in "ab"
    }

    def unexplained(**parameters):
        fit = get_method("lracluster", n_clusters=2, **parameters).fit(Cohort(views))
        design = np.column_stack([np.ones(100), fit.embedding_])
        return np.var(groups - design @ np.linalg.lstsq(design, groups)[0])

    assert unexplained() < 0.1 < 0.5 < unexplained(spare_factors=0)


@pytest.mark.parametrize("name", ["lracluster", "pca-inmf", "pca-inmf-pca"])
def test_squamous_tumours_of_the_oesophagus_are_found_among_all_patients(real_data, name):
    cohort = read_cohort(real_data / "cohorts" / "tcga_esca")
    found = get_method(name, n_clusters=2).fit(cohort).labels_
    assert adjusted_rand_score(cohort.clinical["subtype"], found) >= 0.7
