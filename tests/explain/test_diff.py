import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import omistrat
from omistrat import Cohort, InputError
from omistrat.cohort import Ledger
from omistrat.explain import differential_expression, explain_subtypes
from omistrat.explain.normal_tissue import against_normal
from omistrat.explain.options import GeneOptions
from omistrat.plot import volcano
from omistrat.stats.counts import voom
from omistrat.stats.linear_models import Design

QUICK = {"gsea_draws": 0, "go_aspects": "BP"}


def raised(result, contrast):
    table = result.tables["differential"]
    return set(table.loc[(table["contrast"] == contrast) & (table["call"] == "up"), "gene"])


@pytest.fixture(scope="module")
def study(tumours, programmes, tmp_path_factory):
    """Counts of eight pairs as files. Patients differ far more than their two tissues do."""
    rng, genes = np.random.default_rng(0), tumours.views["mrna"].columns
    clinical = pd.DataFrame(
        {"patient": np.repeat(list("abcdefgh"), 2), "tissue": ["cancer", "normal"] * 8},
        pd.Index([f"s{number:02d}" for number in range(16)], name="sample"),
    )
    levels = np.repeat(rng.normal(8, 1.5, (8, len(genes))), 2, axis=0)
    levels += 1.5 * np.outer(clinical["tissue"] == "cancer", genes.isin(programmes[1]))
    folder = tmp_path_factory.mktemp("study")
    pd.DataFrame(rng.poisson(2**levels), clinical.index, genes).T.to_csv(
        folder / "mrna.tsv", sep="\t"
    )
    clinical.to_csv(folder / "clinical.tsv", sep="\t")
    return folder


def test_the_command_pairs_takes_normal_as_reference_and_repeats(
    command, study, programmes, tmp_path
):
    assert command("diff", study, "--by", "Tissue", "--out", tmp_path / "a").status == 0
    table = pd.read_csv(tmp_path / "a/tables/differential.tsv", sep="\t")
    assert set(table["feature"][:40]) == set(programmes[1])
    assert table["log2_fold_change"][:40].to_numpy() == pytest.approx(1.5, abs=0.25)
    summary = json.loads((tmp_path / "a/summary.json").read_text())["diff"]
    assert (summary["reference"], summary["paired"]) == ("normal", "patient")
    assert summary["contrasts"][0]["up"] == 40
    stored = tomllib.loads((tmp_path / "a/run.toml").read_text())
    assert (stored["go"], stored["gene_sets"], stored["network"]) == ("bundled", ["none"], "none")
    assert command("diff", "--config", tmp_path / "a/run.toml", "--out", tmp_path / "b").status == 0
    for path in (tmp_path / "a/tables").iterdir():
        assert path.read_bytes() == (tmp_path / "b/tables" / path.name).read_bytes()


def test_pairing_can_be_turned_off(study):
    result = omistrat.diff(study, by="tissue", paired="none", **QUICK)
    assert result.summary["diff"]["contrasts"][0]["up"] < 20


def test_several_groups_go_against_the_rest_without_their_normals(tumours, programmes):
    result = omistrat.diff(tumours, by="subtype", covariates="age", **QUICK)
    assert result.summary["diff"]["groups"] == {"1": 30, "2": 30, "3": 30}
    assert raised(result, "2 vs rest") == set(programmes[2])
    assert "Normal tissue in the same subtype group" in result.tables["ledger"].to_string()
    altered = result.tables["alterations"].query("p_adjusted < 0.05").set_index("feature")
    assert altered.at["TP53", "contrast"] == "1 vs rest"


def test_several_groups_against_a_reference(tumours, programmes):
    result = omistrat.diff(tumours, by="subtype", reference=3, **QUICK)
    assert set(result.tables["differential"]["contrast"]) == {"1 vs 3", "2 vs 3"}
    assert raised(result, "1 vs 3") == set(programmes[1])
    assert "3 vs 1" in result.tables["alterations"].query("feature == 'PTEN'")["contrast"].values


def test_normals_that_a_cohort_set_aside_are_compared(tumours, programmes):
    result = omistrat.diff(tumours.subset(tumours.patients[::3]), by="tissue", **QUICK)
    assert result.summary["diff"]["groups"] == {"normal": 20, "tumour": 30}
    assert raised(result, "tumour vs normal") >= set(programmes[1])


def test_the_rest_is_all_other_samples():
    values, groups = (
        np.random.default_rng(0).standard_normal((12, 1)),
        np.repeat(list("abc"), [4, 7, 1]),
    )
    change = differential_expression(values, groups).set_index("contrast")["difference"]
    assert change["a vs rest"] == pytest.approx(values[:4].mean() - values[4:].mean())


def test_a_covariate_removes_what_it_explains():
    rng, group = np.random.default_rng(0), np.arange(60) % 2
    dose = group + rng.normal(0, 0.5, 60)
    values = pd.DataFrame(3 * dose[:, None] + rng.standard_normal((60, 100)))
    assert (differential_expression(values, group)["call"] == "up").all()
    adjusted = differential_expression(values, group, covariates=pd.DataFrame({"dose": dose}))
    assert (adjusted["call"] == "").all()


@pytest.mark.parametrize(
    ("levels", "contrast"),
    [
        (["Primary Tumor", "Solid Tissue Normal"], "Primary Tumor vs Solid Tissue Normal"),
        (["mutant", "WT"], "mutant vs WT"),
        (["abnormal", "normal"], "abnormal vs normal"),
        ([10.0, 9.0], "10 vs 9"),
        ([True, False], "True vs False"),
    ],
)
def test_the_reference_is_the_natural_one(levels, contrast):
    values = np.random.default_rng(0).standard_normal((8, 5))
    assert set(differential_expression(values, levels * 4)["contrast"]) == {contrast}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give `by=`"),
        ({"by": "sexx"}, "Did you mean 'sex'"),
        ({"by": "os_time"}, "different values"),
        ({"by": "sex", "reference": "males"}, "Did you mean 'male'"),
        ({"by": "sex", "covariates": "sex"}, "cannot be told apart"),
        ({"by": "sex", "paired": "sex"}, "the pairing"),
        ({"by": "sex", "gene_sets": "kegg"}, "licence"),
        ({"by": "sex", "gene_view": "rna"}, "no view"),
    ],
)
def test_refusals(planted, options, message):
    with pytest.raises(InputError, match=message):
        omistrat.diff(planted, **options)


def test_a_view_that_cannot_be_tested_does_not_stop_the_others(planted):
    women = planted.clinical["sex"] == "female"
    cohort = Cohort(
        {"a": planted.views["mrna"], "b": planted.views["mirna"][women]}, planted.clinical
    )
    result = omistrat.diff(cohort, by="sex")
    assert set(result.tables["differential"]["view"]) == {"a"}
    assert "b has only samples of 'female'" in result.summary["notes"]["diff"][0]


def test_breast_tumours_against_normal_tissue(real_data):
    result = omistrat.diff(real_data / "cohorts/tcga_brca_tumour_normal", by="tissue", **QUICK)
    top = result.tables["top_genes"].set_index("gene")
    assert top.loc[["COL10A1", "CD300LG"], "direction"].tolist() == ["up", "down"]


def test_run_explains_views_that_it_did_not_cluster_on(tumours):
    tumours = tumours.with_view("copy", tumours.views["mrna"].iloc[:, :200] + 1)
    result = omistrat.analyse(
        tumours, views="mrna", method="kmeans", k=3, folds=2, repeats=1, **QUICK
    )
    markers = result.tables["markers"]
    assert (markers["p_value"].isna() == (markers["view"] == "mrna")).all()
    assert result.tables["alterations"]["p_adjusted"].min() < 1e-6
    assert len(result.tables["top_genes"]) >= 120


def test_views_that_made_the_groups_get_effects_and_no_p_values(tumours, tmp_path):
    def untested(cohort, **options):
        result = omistrat.diff(cohort, by="subtype", **QUICK, **options)
        assert result.tables["differential"]["difference"].notna().all()
        rows = pd.concat([result.tables[name] for name in ("differential", "alterations")])
        views = set(rows.loc[rows["p_value"].isna() & rows["p_adjusted"].isna(), "view"])
        assert views == set(result.summary["diff"]["built_from"])
        assert ("features differ" in repr(result)) == (len(views) < 3)
        return views

    cohort = Cohort(tumours.views, tumours.clinical)
    found = cohort.with_clinical(
        omistrat.analyse(cohort, method="kmeans", k=3, quick=True).subtypes
    )
    assert untested(found, out=tmp_path / "out") == {"mrna", "mutation", "cnv"}
    assert untested(found, built_from="mrna") == {"mrna"}
    assert untested(found, built_from="none") == untested(cohort) == set()


def test_subtypes_of_noise_have_no_p_values_against_normal_tissue():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 5)))
    views = {"a": values[:60], "b": values[:60] + 0}
    normals = dict.fromkeys(views, values[60:].reset_index(drop=True))
    cohort, high = Cohort(views, normals=normals), (values[0][:60] > 0).to_numpy()
    assert explain_subtypes(cohort, high).tables["differential"]["p_value"].isna().all()
    labels = pd.Series(high, cohort.patients)
    findings, _ = against_normal(cohort, labels, Ledger(), None, GeneOptions(), ["a"])
    table = findings.tables["differential"]
    assert (table["p_value"].isna() == (table["view"] == "a")).all()
    assert table["difference"].notna().all()
    assert volcano(table.query("view == 'a' and subtype")).get_ylabel() == "|t|"
    assert explain_subtypes(cohort, [1] * 60).tables["differential"]["p_value"].notna().all()


def test_the_reference_is_stated_not_warned_of(command, planted_folder, tmp_path):
    done = command("diff", planted_folder, "--by", "sex", "--quick", "--out", tmp_path / "out")
    assert (done.status, "Warning" in done.err) == (0, False)
    assert "The reference is 'female'." in " ".join(done.out.split())


def test_numbered_batches_are_adjusted_for_as_a_factor():
    rng, plate = np.random.default_rng(0), np.repeat([1, 2, 3], 30)
    group = rng.random(90) < np.where(plate == 2, 0.85, 0.15)
    values = rng.standard_normal((90, 40)) + 4 * (plate == 2)[:, None]
    cohort = Cohort({"mrna": values}, pd.DataFrame({"plate": plate, "group": group}))

    def called(**options):
        table = omistrat.diff(cohort, by="group", quick=True, **options).tables["differential"]
        return table["call"].isin(["up", "down"]).sum()

    assert (called(covariates="plate"), called(batch="plate")) == (40, 0)


def samples_of(values, **columns):
    return Cohort({"mrna": values}, pd.DataFrame(columns))


def test_the_base_of_the_logs_changes_no_call_and_names_no_fold_change():
    rng, group = np.random.default_rng(0), np.arange(40) % 2
    logs = pd.DataFrame(rng.normal(6, rng.uniform(0.3, 2, 300), (40, 300)))
    logs += np.outer(group, np.arange(300) < 60) * logs.std().to_numpy() * 1.2
    scales = (logs, logs * np.log10(2), (logs - logs.mean()) / logs.std())
    log2, log10, z = (differential_expression(each, group).set_index("feature") for each in scales)
    assert log10["log2_fold_change"].isna().all()
    pd.testing.assert_series_equal(log10["call"], log2["call"])
    assert z["standardised_difference"][log2.index].to_numpy() == pytest.approx(
        log2["standardised_difference"]
    )
    assert ((z["p_adjusted"][log2.index] < 0.05) != (log2["p_adjusted"] < 0.05)).sum() <= 2
    named = Cohort({"mrna_log2": logs}, pd.DataFrame({"group": group}))
    table = omistrat.diff(named, by="group", quick=True).tables["differential"]
    assert table["log2_fold_change"].equals(table["difference"])


def test_the_headline_counts_small_but_sure_differences():
    rng, group = np.random.default_rng(0), np.arange(400) % 2
    viability = rng.normal(0.7, 0.1, (400, 20)) + 0.06 * np.outer(group, np.arange(20) < 10)
    mutated = pd.DataFrame({"CIC": rng.random(400) < 0.05 + 0.4 * group})
    cohort = Cohort({"drug": viability, "mutation": mutated}, pd.DataFrame({"g": group}))
    said = repr(omistrat.diff(cohort, by="g", quick=True))
    p_values = stats.ttest_ind(viability[group == 0], viability[group == 1]).pvalue
    drugs = (stats.false_discovery_control(p_values) < 0.05).sum()
    assert drugs >= 10
    assert f"{drugs + 1} features differ" in said
    assert "mutation: 1 lesion differs" in said


def test_unlogged_intensities_are_scaled_and_give_true_fold_changes():
    rng, group = np.random.default_rng(0), np.arange(20) % 2
    logs = rng.normal(20, 3, 400) + rng.normal(0, 0.3, (20, 400))
    logs += np.outer(group, 2.0 * (np.arange(400) < 10) - 1.3)
    table = differential_expression(2**logs, group).query("call != ''")
    assert set(table["feature"]) == set(map(str, range(10)))
    assert table["log2_fold_change"].mean() == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(
    ("donor", "group", "model"),
    [
        (np.repeat(range(10), 4), np.arange(40) >= 20, "mixed"),
        (np.repeat(range(10), 4), np.arange(40) % 4 > 0, "paired"),
        (
            np.r_[np.repeat(range(10), 2), np.repeat(range(10, 20), 2)],
            np.r_[[0, 1] * 10, [1] * 20],
            "mixed",
        ),
    ],
    ids=["between", "within", "both"],
)
def test_several_samples_of_a_patient_are_not_independent(donor, group, model):
    rng, cell = np.random.default_rng(0), 2 * donor + group
    # Patients differ in some genes and not in others, and each responds in their own way.
    values = rng.normal(size=(20, 2000))[donor] * rng.uniform(0, 2, 2000)
    values += rng.normal(0, 0.5, (40, 2000))[cell] + rng.normal(0, 0.4, (40, 2000))
    values[:, :20] += 8 * group[:, None]
    result = omistrat.diff(samples_of(values, donor=donor, g=group), by="g", quick=True)
    assert result.summary["diff"]["views"]["mrna"]["patients"] == model
    table = result.tables["differential"]
    planted = table["feature"].astype(int) < 20
    assert (table.loc[planted, "call"] == "up").all()
    assert (table.loc[~planted, "p_value"] < 0.05).mean() == pytest.approx(0.05, abs=0.015)


def test_a_mutation_counts_once_for_a_patient():
    donor = np.repeat(range(8), 6)
    mutated = pd.DataFrame({"TP53": donor < 3})
    cohort = Cohort({"mutation": mutated}, pd.DataFrame({"patient": donor, "g": donor < 4}))
    assert omistrat.diff(cohort, by="g").tables["alterations"]["p_value"][0] == pytest.approx(
        4 / 56
    )


def altered(mutated, options=None, **columns):
    cohort = Cohort({"mutation": pd.DataFrame(mutated)}, pd.DataFrame(columns))
    table = omistrat.diff(cohort, by="g", **options or {}).tables["alterations"]
    return set(table.loc[table["p_adjusted"] < 0.05, "feature"])


def test_mutations_that_follow_a_batch_are_not_called():
    rng, centre = np.random.default_rng(0), np.arange(300) % 2
    group = rng.random(300) < 0.2 + 0.6 * centre
    mutated = rng.random((300, 30)) < 0.05 + 0.5 * centre[:, None]
    mutated[:, 0] = rng.random(300) < 0.1 + 0.4 * group
    assert len(altered(mutated, g=group, centre=centre)) > 20
    assert altered(mutated, {"batch": "centre"}, g=group, centre=centre) == {"0"}


def test_mutations_are_compared_within_patients():
    donor, relapse = np.arange(80) // 2, np.arange(80) % 2 > 0
    mutated = {"ESR1": (donor < 16) | (relapse & (donor < 24)), "TP53": donor % 2 > 0}
    assert altered(mutated, g=relapse, patient=donor) == {"ESR1"}
    assert altered(mutated, g=relapse) == set()


def test_a_patient_in_several_other_groups_counts_once_in_the_rest():
    donor = np.r_[np.arange(10), np.repeat(np.arange(10, 14), 6)]
    group = np.r_[["a"] * 10, list("bcdefg") * 4]
    assert altered({"TP53": np.isin(donor, range(5))}, g=group, patient=donor) == set()


def test_many_contrasts_and_views_do_not_make_a_difference_out_of_noise():
    rng, clinical = np.random.default_rng(0), pd.DataFrame({"g": list("abcd") * 6})
    alone = counted = 0
    for _ in range(60):
        views = {name: rng.standard_normal((24, 30)) for name in ("x", "y")}
        result = omistrat.diff(Cohort(views, clinical), by="g", quick=True, gene_sets="none")
        table, count = result.tables["differential"], result.summary["diff"]["significant"]
        alone += (table["p_adjusted"] < 0.05).any()
        counted += count > 0
        assert count or (table["call"] == "").all()
    assert alone >= 12
    assert counted <= 6


def test_a_group_at_the_floor_gives_no_degrees_of_freedom():
    values = pd.DataFrame(np.random.default_rng(0).standard_normal((7, 40)))
    values[0] = [4.0, 5.0, 7.0, -3.0, -3.0, -3.0, -3.0]
    z_scores = (values - values.mean()) / values.std()
    table = omistrat.explain.differential_expression(z_scores, list("bbbaaaa")).set_index("feature")
    t = (np.mean([4, 5, 7]) + 3) / np.std([4, 5, 7], ddof=1) / np.sqrt(1 / 3 + 1 / 4)
    assert table.loc["0", "t"] == pytest.approx(t)
    assert table.loc["0", "p_value"] == pytest.approx(1 - t / np.sqrt(2 + t**2))


def skewed_genes(rng, count):
    return rng.standard_normal((count, 1000)) + 6 * (rng.random((count, 1000)) < 0.02)


def test_a_few_samples_against_many_get_the_tail_of_their_permutations():
    rng, few = np.random.default_rng(0), np.arange(43) < 3
    tables = {True: [], False: []}
    for _ in range(5):
        values = skewed_genes(rng, 43)
        values[few, :50] += 10
        for permute, found in tables.items():
            found.append(differential_expression(values, few, permute=permute))
    ours, limma = (pd.concat(found) for found in tables.values())
    planted = ours["feature"].astype(int) < 50
    assert (ours.loc[planted, "call"] == "up").all()
    assert (ours.loc[~planted, "p_value"] < 0.001).mean() == pytest.approx(0.001, abs=0.001)
    assert (limma.loc[limma["feature"].astype(int) >= 50, "p_value"] < 0.001).mean() > 0.003
    assert ((ours["lower"] > 0) | (ours["upper"] < 0)).equals(ours["p_value"] < 0.05)


@pytest.mark.parametrize(("few", "skewed"), [(3, False), (20, True)])
def test_normal_values_and_even_groups_keep_limmas_p_values(few, skewed):
    rng, group = np.random.default_rng(0), np.arange(43) < few
    values = skewed_genes(rng, 43) if skewed else rng.standard_normal((43, 1000))
    values[group, :200] += 5
    pd.testing.assert_frame_equal(
        *(differential_expression(values, group, permute=each) for each in (True, False))
    )


def test_the_permutations_depend_on_no_order_and_no_base_and_are_told():
    values = pd.DataFrame(skewed_genes(np.random.default_rng(0), 30)).rename(index=str, columns=str)
    values.iloc[5, ::3] = np.nan
    few = pd.Series(np.arange(30) < 3, values.index)
    result = omistrat.diff(samples_of(values, g=few), by="g", quick=True, gene_sets="none")
    assert result.summary["diff"]["views"]["mrna"]["heavy_tailed"] == ["True vs False"]
    other = differential_expression(values.iloc[::-1, ::-1] * np.log10(2), few)
    assert list(other["p_value"]) == pytest.approx(list(result.tables["differential"]["p_value"]))


def test_an_outlier_among_few_counts_does_not_raise_its_own_weight():
    rng, few = np.random.default_rng(0), np.arange(20) < 3
    counts = rng.poisson(np.geomspace(3, 3000, 400) * rng.gamma(10, 0.1, (20, 400)))
    counts[0, 60] = 6000
    blind, fitted = (
        voom(counts, Design(few), np.full(20, 1e5), blind=each)[1][:, 60] for each in (True, False)
    )
    assert blind == pytest.approx(blind[-1])
    assert fitted[0] > 1.2 * fitted[-1]
    result = omistrat.diff(samples_of(counts, g=few), by="g", quick=True, gene_sets="none")
    assert result.tables["ledger"]["reason"].str.contains("blind to the groups").any()


def test_a_measurement_is_no_grouping():
    values, age = np.random.default_rng(0).standard_normal((60, 5)), 40 + np.arange(60) % 25
    with pytest.raises(omistrat.InputError, match="25 different numbers in 60 samples"):
        differential_expression(values, age)
