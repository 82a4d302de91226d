import numpy as np
import pandas as pd
import pytest
import scipy.stats
from pandas.testing import assert_frame_equal

from omistrat import Cohort, InputError, explain, simulate_cohort
from omistrat.knowledge.gene_sets import read_gmt
from omistrat.knowledge.labels import feature_labels

QUICK = {"gsea_draws": 0, "go_aspects": ["BP"]}


def notes(findings):
    return " ".join(note for topic in findings.notes.values() for note in topic)


@pytest.fixture(scope="module")
def explained(tumours, programmes, tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "edges.tsv"
    genes = programmes[1]
    pairs = [(a, b, 300 if a == genes[0] else 900) for a in genes for b in genes if a < b]
    pd.DataFrame(pairs, columns=["source", "target", "score"]).to_csv(path, sep="\t", index=False)
    return explain.explain_subtypes(
        tumours,
        tumours.clinical["subtype"],
        built_from=["mrna"],
        gene_sets={f"programme {number}": genes for number, genes in programmes.items()},
        marker_sets={"dividing": programmes[1], "stromal": programmes[2]},
        signatures={"matrix": programmes[2], "absent": ["unmeasured"]},
        network=path,
        network_genes=40,
        biomarkers=["AURKB", "nonsense"],
    )


def test_planted_genes_lead_the_markers_and_the_comparison_with_normals(explained, programmes):
    for subtype, genes in programmes.items():
        for name in ("markers", "top_genes"):
            top = explained.tables[name].query(f"subtype == {subtype} and direction == 'up'")
            assert set(top["gene"][: len(genes)]) == set(genes)
    changes = explained.tables["differential"].query("call == 'up'")["difference"]
    assert changes.median() == pytest.approx(2.5, abs=0.1)


def test_only_views_that_built_nothing_get_p_values(explained, tumours):
    assert explained.tables["markers"][["p_value", "p_adjusted"]].isna().all(axis=None)
    assert "built from 'mrna'" in notes(explained)
    found = explained.tables["alterations"].query("p_adjusted < 0.05 and direction == 'enriched'")
    assert set(zip(found["subtype"], found["feature"], found["alteration"], strict=True)) == {
        (1, "TP53", "mutated"), (2, "ERBB2", "gain"), (3, "PTEN", "loss"),
    }  # fmt: skip
    counts = pd.crosstab(tumours.clinical["subtype"] == 1, tumours.views["mutation"]["TP53"])
    fisher = scipy.stats.fisher_exact(counts, "greater").pvalue
    assert found.query("feature == 'TP53'")["p_value"].item() == pytest.approx(2 * fisher)
    assert explain.find_alterations(tumours, tumours.clinical["subtype"])["p_value"].isna().all()


def test_held_out_p_values_are_valid_on_noise():
    cohort = simulate_cohort(60, informative=0, n_features=1000, lacking=0.2)
    table = explain.find_markers(cohort, cohort.clinical["subtype"], built_from=[], top=None)
    assert (table["p_value"] < 0.05).mean() == pytest.approx(0.05, abs=0.015)
    assert table["p_adjusted"].min() > 0.05


@pytest.mark.parametrize("rank_by", ["effect", "auc", "log2_fold_change"])
def test_markers_are_ranked_as_asked(planted, rank_by):
    table = explain.find_markers(planted, planted.clinical["subtype"], rank_by=rank_by, top=10)
    table["log2_fold_change"] = table["mean_in"] - table["mean_out"]
    for (_, _, direction), part in table.groupby(["view", "subtype", "direction"]):
        assert len(part) == 10
        assert (part[rank_by] * (-1 if direction == "up" else 1)).round(6).is_monotonic_increasing


def test_a_marker_has_a_fold_change_only_on_a_known_scale():
    values, groups = pd.DataFrame({"x": [0.5, 0.7, 1.0, 1.2]}), list("aabb")
    table = explain.find_markers({"drug": values, "rna_log2": 2 * values - 3}, groups)
    changes = table.query("subtype == 'b'").set_index("view")["log2_fold_change"]
    assert changes.to_dict() == pytest.approx({"drug": np.nan, "rna_log2": 1}, nan_ok=True)


def test_rounding_noise_is_no_marker(planted):
    groups = planted.clinical["subtype"]
    values = planted.views["mrna"].assign(zero=1e-17 * (groups == "type 1"), tenth=0.1)
    for table in (
        explain.find_markers(values, groups, top=None),
        explain.differential_expression(values, groups),
    ):
        assert set(table["feature"]) == set(planted.views["mrna"])


def test_planted_programmes_are_enriched(explained):
    themes = explained.summary["biology"]["themes"]
    assert "segregation" in themes["1"]
    assert "extracellular" in themes["2"] or "encapsulating" in themes["2"]
    assert "T cell activation" in themes["3"]
    own = explained.tables["enrichment"].query("collection == 'gene sets' and direction == 'up'")
    assert (own["term"] == "programme " + own["subtype"].astype(str)).all()
    assert len(own) == 6
    ranked = explained.tables["gsea"].query("collection == 'gene sets' and nes > 0")
    assert ranked["term"].tolist() == ["programme 1", "programme 2", "programme 3"]


def test_similarity_network_and_correlation(explained, tumours, programmes):
    tables = {
        name: table.query("subtype == 1")
        for name, table in explained.tables.items()
        if "subtype" in table
    }
    pair = tables["gene_correlation"].iloc[1]
    expected = tumours.views["mrna"][pair["gene"]].corr(tumours.views["mrna"][pair["other"]])
    assert pair["correlation"] == pytest.approx(expected)
    nodes = tables["network_nodes"].set_index("gene")
    assert nodes.loc[programmes[1][0]].tolist() == [1, 0, 2]
    assert (nodes["degree"].drop(programmes[1][0]) == 38).all()
    assert "links none of the 40 top genes of subtype 2" in notes(explained)
    square = tables["go_similarity"].pivot(index="gene", columns="other", values="similarity")
    np.testing.assert_allclose(square, square.T)
    likeness = explained.tables["similar_genes"].groupby("subtype")["similarity"].mean()
    assert likeness.idxmax() == 1
    assert "'nonsense' has no curated" in notes(explained)


def test_receptors_names_and_signatures(explained):
    pairs = explained.tables["cooccurrence"].query("subtype == 1")
    assert pairs["agreement"].tolist() == [1, 0, 0]
    assert pairs["phi"].tolist() == pytest.approx([1, -1, -1])
    assert explained.summary["biology"]["names"] == {"1": "dividing", "2": "stromal"}
    assert explained.tables["subtype_names"]["name"].tolist() == ["dividing", "stromal", "unnamed"]
    assert "1 of 2 signatures" in notes(explained)
    signature = explained.tables["signature_survival"].iloc[0]
    assert signature["lower"] > 1.3
    assert signature["p_value"] < 1e-4


def test_signature_survival_matches_statsmodels(tumours, programmes):
    from statsmodels.duration.hazard_regression import PHReg

    row = explain.signature_survival(tumours, programmes[2], covariates=["age"]).iloc[0]
    score = explain.pathway_scores(tumours, {"set": programmes[2]}, "ssgsea")["set"]
    terms = np.column_stack([score / score.std(), tumours.clinical["age"]])
    fit = PHReg(
        tumours.clinical["os_time"], terms, tumours.clinical["os_event"], ties="efron"
    ).fit()
    assert row["hazard_ratio"] == pytest.approx(np.exp(fit.params[0]))


def test_a_score_is_not_taken_for_a_receptor_status():
    clinical = pd.DataFrame(
        {"her2_score": [0, 1, 2, 3], "er": [1, 0, 1, 1], "pr": ["+", "-", "?", "-"]}
    )
    row = explain.cooccurrence(clinical, [1] * 4).squeeze()
    assert row.tolist() == pytest.approx([1, "er", "pr", 3, 2 / 3, 1, 0.5])
    with pytest.raises(InputError, match="her2_score"):
        explain.cooccurrence(clinical, [1] * 4, ["er", "her2_score"])


def test_the_order_of_patients_and_features_changes_nothing(tumours):
    views = {name: frame.iloc[::-1, ::-1] for name, frame in reversed(tumours.views.items())}
    turned = Cohort(views, tumours.clinical, normals=tumours.normals)
    first, second = (
        explain.explain_subtypes(each, tumours.clinical["subtype"], gsea_draws=500, go_aspects="BP")
        for each in (tumours, turned)
    )
    assert first.summary == second.summary
    for name, table in first.tables.items():
        assert_frame_equal(table, second.tables[name], obj=name)


def test_ids_that_match_nothing_are_counted(planted):
    findings = explain.explain_subtypes(planted, planted.clinical["subtype"])
    assert not {"enrichment", "pathways", "links"} & set(findings.tables)
    assert "mrna 0 of 200" in notes(findings)


def test_a_few_chance_matches_do_not_make_a_view_of_genes(planted, programmes):
    values = planted.views["mrna"]
    values = values.rename(columns=dict(zip(values, programmes[1], strict=False)))
    assert "No view has enough" in notes(
        explain.explain_subtypes(values, planted.clinical["subtype"])
    )


def test_own_sets_work_on_ids_that_are_no_genes(planted):
    markers = explain.find_markers(planted, planted.clinical["subtype"], top=10)
    genes = markers.query("view == 'mrna' and subtype == 'type 1' and direction == 'up'")["feature"]
    findings = explain.explain_subtypes(
        planted, planted.clinical["subtype"], gene_sets={"a": genes}
    )
    assert findings.tables["enrichment"].iloc[0][["subtype", "term"]].tolist() == ["type 1", "a"]


def test_another_species_gets_a_statement_and_no_human_knowledge(tumours):
    mouse = Cohort({"mrna": tumours.views["mrna"].rename(columns=str.capitalize)})
    findings = explain.explain_subtypes(mouse, tumours.clinical["subtype"])
    assert "look like another species" in notes(findings)
    assert not {"enrichment", "gsea", "go_similarity"} & set(findings.tables)
    assert findings.tables["markers"]["gene"].isna().all()


def test_empty_gene_lists_give_statements_and_no_empty_table(tumours):
    values = tumours.views["mrna"]
    twins = Cohort({"mrna": pd.concat([values, values.add_suffix("b", axis=0) + 0.01])})
    findings = explain.explain_subtypes(twins, np.repeat([1, 2], 90), **QUICK)
    assert "among the 0 genes up and 0 down in subtype 1" in notes(findings)
    assert set(findings.tables) == {"markers", "knowledge", "pathways", "pathway_scores"}


def test_one_group_is_still_compared_with_normal_tissue(tumours):
    findings = explain.explain_subtypes(tumours[::3], np.ones(30, int), **QUICK)
    assert "no markers" in notes(findings)
    assert set(findings.tables["enrichment"]["comparison"]) == {"normal"}
    assert "omistrat download string" in notes(findings)


@pytest.mark.parametrize("labels", [[1, 1, 2], [1, 2, 3], [1, 1, 2, 2], [1, 1, 2, 2, 3, None]])
def test_tiny_groups_never_fail(tumours, labels):
    findings = explain.explain_subtypes(
        tumours[: len(labels)], labels, marker_sets="cell-types", **QUICK
    )
    assert all(len(table) for table in findings.tables.values())
    assert notes(findings)


def test_every_feature_has_a_row_for_every_subtype(explained, tumours):
    rows = explained.tables["markers"].groupby("feature").size()
    assert rows.to_dict() == dict.fromkeys(tumours.views["mrna"], 3)


def test_cells_are_named_by_the_bundled_markers(tumours):
    sets = read_gmt("cell-types")
    genes = sets.genes.union(tumours.views["mrna"].columns)
    cells = pd.DataFrame(np.random.default_rng(0).normal(5, 1, (60, len(genes))), columns=genes)
    types = np.repeat(["B cells", "Monocytes", "NK cells"], 20)
    for name in set(types):
        cells.loc[types == name, sets[name]] += 2
    names = explain.name_clusters(cells, types)
    assert names["name"].tolist() == names["subtype"].tolist()


@pytest.mark.parametrize(
    ("features", "genes", "labels"),
    [
        (["HER2", "HER2_pY1248"], ["ERBB2"] * 2, ["HER2", "HER2_pY1248"]),
        (
            ["ESR1_2099", "ENSG00000141510.3", "7157"],
            ["ESR1", "TP53", None],
            ["ESR1", "TP53", "7157"],
        ),
        (["NP_001", "NP_002", "NP_001"], ["ZNF33A"] * 3, [f"ZNF33A (NP_00{n})" for n in (1, 2, 1)]),
        (["hsa-mir-21"], ["MIR21"], ["hsa-mir-21"]),
    ],
)
def test_labels_tell_features_apart(features, genes, labels):
    assert feature_labels(pd.DataFrame({"feature": features, "gene": genes})) == labels


def test_signatures_need_an_event(planted):
    alive = planted.with_clinical(planted.clinical.assign(os_event=0))
    with pytest.raises(InputError, match="has an event"):
        explain.signature_survival(alive, planted.views["mrna"].columns[:10], view="mrna")


def test_what_all_tumours_share_is_no_subtypes_theme(tumours):
    alike = tumours.subset(tumours.patients[tumours.clinical["subtype"] == 1])
    findings = explain.explain_subtypes(alike, np.arange(len(alike)) % 2, **QUICK)
    assert "normal" in set(findings.tables["enrichment"]["comparison"])
    assert findings.summary["biology"]["themes"] == {}
