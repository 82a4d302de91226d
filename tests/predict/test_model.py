import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.stats import multivariate_normal

from omistrat import Cohort, InputError, simulate_cohort
from omistrat.cohort import Kind
from omistrat.cohort.blocks import sparse_frame
from omistrat.parallel import using_jobs
from omistrat.predict.samples import read_samples
from omistrat.predict.train import train_model

GENES = "TP53 EGFR ERBB2 ESR1 MYC KRAS PTEN BRCA1 CDH1 GATA3"
ENTREZ = "7157 1956 2064 2099 4609 3845 5728 672 999 2625"


def truth(cohort):
    return cohort.clinical["subtype"].str[-1].astype(int)


def agreement(table, cohort):
    return (table["subtype"] == truth(cohort)).fillna(False).mean()


def split(cohort, n_training=150):
    training, new = cohort[:n_training], cohort[n_training:]
    return train_model(training, truth(training)).model, new


def shuffled(cohort, axis):
    rng = np.random.default_rng(0)
    return {
        name: pd.DataFrame(rng.permuted(frame.to_numpy(), axis=axis), frame.index, frame.columns)
        for name, frame in cohort.views.items()
    }


@pytest.fixture(scope="module")
def trained():
    return split(simulate_cohort(300, n_features=300, informative=0.3, lacking=0.2))


@pytest.fixture(scope="module")
def expression():
    """A model of logged expression whose genes differ in level, and its new patients."""
    cohort = simulate_cohort(250, views={"mrna": "linear"}, n_features=800, informative=0.4)
    return split(Cohort({"mrna": np.log2(cohort.views["mrna"])}, cohort.clinical))


def test_new_patients_get_their_subtype_from_any_views(trained):
    model, new = trained
    for views in (["mrna"], ["mirna"], ["methylation", "mirna"], list(new.views)):
        part = new.only_views(views)
        assert agreement(model.predict(part), part) > 0.95


def test_an_answer_does_not_depend_on_who_else_is_there(trained):
    model, new = trained
    rng = np.random.default_rng(1)
    views = {name: f.mask(rng.random(f.shape) < 0.2).astype(float) for name, f in new.views.items()}
    views["mrna"].iloc[:4] = views["mrna"].iloc[:4] * 3 + 7
    views["mirna"].iloc[4:8] = np.log2(views["mirna"].iloc[4:8] + 1)
    with using_jobs(2):
        together = model.predict(views)
    for patient in new.patients[:12]:
        own = {n: f.loc[[patient]].dropna(axis=1) for n, f in views.items() if patient in f.index}
        alone = model.predict({name: frame.iloc[:, ::-1] for name, frame in own.items()})
        pd.testing.assert_frame_equal(alone, together.loc[[patient]], check_exact=True)


def test_missing_features_are_integrated_out_exactly(trained):
    model, new = trained
    fit = model.discriminant
    view = fit.views[-1]
    assert view.name == "mrna"
    kept = np.arange(0, len(view.features), 3)
    frame = new.views["mrna"][view.features[kept]].iloc[:5]
    z = np.clip((frame - view.centre[kept]) / view.scale[kept], -4, 4)
    loadings, own = view.loadings[kept], slice(-view.n_factors, None)
    covariance = loadings @ fit.covariance[own, own] @ loadings.T + np.diag(view.noise[kept])
    densities = [multivariate_normal(loadings @ m[own], covariance).logpdf(z) for m in fit.means]
    centre = multivariate_normal(np.zeros(len(kept)), covariance).logpdf(z)
    samples = read_samples(view, frame.reindex(columns=view.features).to_numpy())
    ours = fit.compare({"mrna": (np.arange(5), samples)}, 5).log_likelihoods
    np.testing.assert_allclose(ours, (densities - centre).T, atol=1e-8)


@pytest.mark.parametrize("axis", [0, 1])
def test_shuffled_samples_are_unassigned_and_real_ones_are_not(trained, axis):
    model, new = trained
    assert model.predict(new)["subtype"].isna().mean() <= 0.05
    noise = model.predict(shuffled(new, axis))
    assert noise["subtype"].isna().mean() >= 0.95
    assert (noise.loc[noise["subtype"].isna(), "confidence"] == 0).all()


def test_a_subtype_that_training_never_saw_is_unassigned():
    cohort = simulate_cohort(240, 4, n_features=300, informative=0.3)
    labels = truth(cohort)
    model = train_model(cohort, labels[labels < 4]).model
    assert model.predict(cohort[(labels == 4).to_numpy()])["subtype"].isna().mean() > 0.9


def test_a_constant_sample_is_unassigned(expression):
    model, new = expression
    flat = pd.DataFrame([[0.0], [1.0], [7.5]] * np.ones(800), columns=new.views["mrna"].columns)
    assert model.predict(flat)["subtype"].isna().all()


def test_a_shuffled_view_is_set_aside_when_others_are_sound(trained):
    model, new = trained
    new = new.subset(new.views["mirna"].index)
    result = model.explain(new.views | {"mrna": shuffled(new, 1)["mrna"]})
    assert result.readings.query("view == 'mrna'")["used"].mean() < 0.1
    assert agreement(result.patients, new) > 0.95


@pytest.mark.parametrize(
    "platform",
    [
        lambda x, probes: (x - x.mean()) / x.std(),
        lambda x, probes: x - x.median(),
        lambda x, probes: 0.6 * x + 3 + probes,
        lambda x, probes: np.exp2(x + probes),
        lambda x, probes: np.rint(np.exp2(x) * 20),
    ],
    ids=["z-scores", "centred", "array", "unlogged", "counts"],
)
def test_other_platforms_are_read_one_patient_at_a_time(expression, platform):
    model, new = expression
    measured = platform(new.views["mrna"], np.random.default_rng(0).normal(0, 0.6, 800))
    assert agreement(model.predict({"array": measured.iloc[:, ::2]}), new) > 0.9
    assert model.predict(measured.iloc[0])["subtype"].iloc[0] == truth(new).iloc[0]


def test_a_reference_removes_probe_effects_that_mimic_a_subtype(expression):
    model, new = expression
    frame = new.views["mrna"]
    biased = frame + 3 * (frame[truth(new) == 1].mean() - frame.mean())
    assert agreement(model.predict(biased[50:]), new[50:]) < 0.6
    assert agreement(model.for_platform(biased[:50]).predict(biased[50:]), new[50:]) > 0.95
    with pytest.raises(InputError, match="at least 10"):
        model.for_platform(biased[:5])


def test_genes_are_matched_across_ids_and_probes_are_averaged():
    cohort = simulate_cohort(200, views={"mrna": "continuous"}, n_features=10, informative=1)
    frame = cohort.views["mrna"].set_axis(GENES.split(), axis=1)
    model = train_model(Cohort({"mrna": frame}), truth(cohort)).model
    expected = model.predict(frame)
    pd.testing.assert_frame_equal(model.predict(frame.set_axis(ENTREZ.split(), axis=1)), expected)
    probes = frame.drop(columns="TP53").assign(
        **{"TP53|7157": frame["TP53"] + 1, "ENSG00000141510": frame["TP53"] - 1}
    )
    pd.testing.assert_frame_equal(model.predict(probes), expected)


def test_views_that_share_genes_are_told_apart_by_name_or_by_values():
    kinds = {"mrna": "continuous", "cnv": "calls", "mutation": "binary"}
    cohort = simulate_cohort(200, views=kinds)
    views = {n: f.set_axis([f"g{j}" for j in range(200)], axis=1) for n, f in cohort.views.items()}
    model = train_model(Cohort(views), truth(cohort)).model
    read = model.explain({"a": views["cnv"], "b": views["mrna"], "c": views["mutation"]}).readings
    assert set(zip(read["source"], read["view"], strict=True)) == {
        ("a", "cnv"), ("b", "mrna"), ("c", "mutation"),
    }  # fmt: skip
    with pytest.raises(InputError, match="`view="):
        model.predict({"protein": views["mrna"]})
    named = model.predict({"protein": views["mrna"]}, views={"protein": "mrna"})
    assert agreement(named, cohort) > 0.95


@pytest.mark.parametrize("kind", list(Kind))
def test_every_kind_of_view_can_be_the_only_one(kind):
    model, new = split(simulate_cohort(200, views={"only": kind}, informative=0.5))
    assert agreement(model.predict(new), new) > 0.9


def test_sparse_counts_give_the_dense_answer():
    model, new = split(simulate_cohort(200, views={"only": "counts"}))
    frame = new.views["only"]
    sparse = sparse_frame(scipy.sparse.csr_matrix(frame), frame.index, frame.columns)
    pd.testing.assert_frame_equal(model.predict({"only": sparse}), model.predict(new))


def test_confidence_is_calibrated_and_the_accuracy_table_is_honest():
    cohort = simulate_cohort(1500, effect=0.3, seed=3)
    training, new = cohort[:300], cohort[300:]
    learned = train_model(training, truth(training))
    model, findings = learned.model, learned.findings
    table = findings.tables["model_accuracy"].set_index("views")
    assert len(table) == 7
    for views in (["mrna"], list(cohort.views)):
        answers = model.predict(new.only_views(views))
        right = (answers["nearest"] == truth(new)).mean()
        assert 0.45 < right < 0.97
        assert answers.filter(like="probability").max(axis=1).mean() == pytest.approx(
            right, abs=0.06
        )
        assert table.loc[" + ".join(sorted(views)), "accuracy"] == pytest.approx(right, abs=0.1)


def test_random_labels_give_chance_accuracy_and_no_confidence(planted):
    labels = pd.Series(np.random.default_rng(0).integers(1, 4, len(planted)), planted.patients)
    summary = train_model(planted, labels).findings.summary["model"]
    assert summary["accuracy"] < 0.48
    assert summary["mean_confidence"] < 0.48


def test_one_subtype_assigns_everyone_to_it():
    cohort = simulate_cohort(100, 1)
    model, new = split(cohort, 60)
    assert (model.predict(new)["subtype"] == 1).sum() >= 38


def test_a_tiny_subtype_is_left_out_and_the_others_keep_their_numbers(planted):
    labels = truth(planted) + 1
    labels.iloc[0] = 1
    learned = train_model(planted, labels)
    model, findings = learned.model, learned.findings
    assert model.subtypes == (2, 3, 4)
    assert "leaves out subtype '1'" in findings.notes["model"][0]
    assert (model.predict(planted)["subtype"] == labels).mean() > 0.95


@pytest.mark.parametrize(("n_patients", "k"), [(3, 1), (3, 2), (4, 2), (5, 2), (6, 2), (9, 3)])
def test_tiny_cohorts_give_a_model_that_answers_or_says_why_not(n_patients, k):
    cohort = simulate_cohort(n_patients, k, n_features=30)
    learned = train_model(cohort, truth(cohort))
    model, findings = learned.model, learned.findings
    if model.subtypes:
        assert model.predict(cohort)["confidence"].between(0, 1).all()
    else:
        assert "too small" in findings.notes["model"][-1]
        with pytest.raises(InputError, match="too small"):
            model.predict(cohort)


def test_a_list_of_one_patients_mutations_reads_as_their_row_of_the_matrix():
    model, new = split(
        simulate_cohort(200, views={"mrna": "continuous", "mutation": "binary"}, effect=0.5)
    )
    own = {name: frame[:1] for name, frame in new.views.items()}
    listed = own | {"mutation": own["mutation"].loc[:, own["mutation"].iloc[0] > 0]}
    pd.testing.assert_frame_equal(model.predict(listed), model.predict(own))
    elsewhere = own | {"mutation": pd.DataFrame({"other": 1.0}, own["mrna"].index)}
    quiet = own | {"mutation": own["mutation"] * 0}
    pd.testing.assert_frame_equal(model.predict(elsewhere), model.predict(quiet))


def test_a_short_list_of_mutations_counts_under_any_name():
    model, new = split(simulate_cohort(200, views={"mrna": "continuous", "mutation": "binary"}))
    listed = pd.DataFrame(1.0, new.patients[:1], model.features["mutation"][:2])
    expected = model.predict({"mutation": listed})
    pd.testing.assert_frame_equal(model.predict({"patient_7": listed}), expected)


def test_what_is_left_of_centred_means_takes_no_evidence_away():
    cohort = simulate_cohort(300, views={"mrna": "continuous"}, n_features=60)
    frame = cohort.views["mrna"]
    frame = (frame - frame.mean()) / frame.std()
    evidence = []
    for centred in (frame, frame - frame[:150].mean()):
        model, new = split(Cohort({"mrna": centred}, cohort.clinical))
        evidence.append(model.explain(new.views["mrna"] * 3).readings["evidence"])
    assert evidence[0].mean() == pytest.approx(evidence[1].mean(), rel=0.05)
