"""Pathway activity, links between views and drug response."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, InputError, explain, load_demo
from omistrat.explain.activity import describe_activity
from omistrat.knowledge.hallmarks import hallmarks

PATIENTS = pd.Index([f"P{number:03d}" for number in range(150)])
SUBTYPE = pd.Series(np.repeat(["a", "b"], 75), PATIENTS)
IN_A = (SUBTYPE == "a").to_numpy()


def noise(columns, seed=0):
    values = np.random.default_rng(seed).normal(0, 1, (len(PATIENTS), len(columns)))
    return pd.DataFrame(values, PATIENTS, columns)


def test_breast_cancers_are_described_in_the_usual_words():
    cohort = load_demo()
    found = describe_activity(cohort, cohort.clinical["pam50"], None, None, None)
    themes = found.summary["pathways"]["themes"]
    assert themes["Basal"]["high"][0] == "proliferation"
    assert themes["LumA"]["high"][0] == "oestrogen response"
    assert found.tables["pathways"]["p_value"].isna().all()


def test_a_planted_hallmark_is_the_only_theme_and_random_groups_have_none():
    values = noise(hallmarks().genes[::2])
    values.loc[IN_A, values.columns.intersection(hallmarks()["HALLMARK_HYPOXIA"])] += 0.4
    cohort = Cohort({"mrna": values})
    found = describe_activity(cohort, SUBTYPE, None, [], None)
    assert found.summary["pathways"]["themes"]["a"]["high"][0] == "hypoxia"
    assert found.tables["pathways"].query("pathway == 'Hypoxia'")["p_adjusted"].max() < 1e-10
    random = describe_activity(cohort, pd.Series(np.arange(150) % 3, PATIENTS), None, [], None)
    assert not any(any(each.values()) for each in random.summary["pathways"]["themes"].values())


def test_a_score_is_the_mean_z_score_over_the_background():
    values = noise(hallmarks().genes[:60]).clip(-2, 2)
    z = (values - values.mean()) / values.std(ddof=0)
    expected = z.iloc[:, :4].mean(axis=1) - z.mean(axis=1)
    scores = explain.pathway_activity(values, {"mine": values.columns[:4], "absent": ["NONE"]})
    assert scores.columns.tolist() == ["mine"]
    np.testing.assert_allclose(scores["mine"], expected / expected.std(ddof=0), atol=1e-4)
    with pytest.raises(InputError, match="0 of their 1 genes"):
        explain.pathway_activity(values, {"absent": ["NONE"]})


def test_a_link_must_hold_within_the_subtypes():
    genes = ["ESR1", "ERBB2", "GATA3", "FOXA1", "KRT5", "EGFR", "TP53", "PTEN"]
    mrna, methylation, cnv = (noise(genes, seed) for seed in range(3))
    mirna = noise([f"hsa-mir-{number}" for number in range(20, 40)], 3)
    mrna["ESR1"] -= methylation["ESR1"]
    mrna["ERBB2"] += cnv["ERBB2"]
    mrna["GATA3"] -= mirna["hsa-mir-21"]
    mrna.loc[IN_A, genes[:4]] += 3
    methylation.loc[IN_A, "FOXA1"] -= 3
    views = {"mrna": mrna, "methylation": methylation, "cnv": cnv, "mirna": mirna}
    table = explain.link_views(views, SUBTYPE).query("subtype == 'a'").set_index("feature")
    assert table[["view", "partner"]].T.to_dict("list") == {
        "ESR1": ["methylation", "ESR1"],
        "ERBB2": ["cnv", "ERBB2"],
        "GATA3": ["mirna", "hsa-mir-21"],
    }
    expected = mrna["ESR1"].corr(methylation["ESR1"])
    assert table.loc["ESR1", "correlation"] == pytest.approx(expected, abs=0.01)
    with pytest.raises(InputError, match="Links need"):
        explain.link_views(mrna, SUBTYPE)


@pytest.mark.parametrize(("view", "responder"), [("viability", "a"), ("drug_sensitivity", "b")])
def test_doses_are_averaged_and_the_name_gives_the_direction(view, responder):
    values = noise([f"{drug}_{dose}" for drug in ("ibrutinib", "MK-1775") for dose in (1, 2, 3)])
    values.loc[IN_A, values.columns[:3]] -= 1
    table = explain.drug_response({view: values}, SUBTYPE)
    assert set(table["drug"]) == {"ibrutinib", "MK-1775"}
    assert table.query("notable and effect > 0")[["subtype", "drug"]].to_numpy().tolist() == [
        [responder, "ibrutinib"]
    ]


def test_responses_in_the_clinical_table_are_tested_and_survival_is_none():
    clinical = noise(["cisplatin_IC50", "DSS", "age"]).add(2 * IN_A, axis=0)
    cohort = Cohort({"mrna": noise(list("xyz"))}, clinical)
    best = explain.drug_response(cohort, SUBTYPE).query("effect > 0").squeeze()
    assert (best["subtype"], best["drug"]) == ("b", "cisplatin_IC50")
    assert best["p_value"] < 1e-10
    with pytest.raises(InputError, match="view named drug"):
        explain.drug_response(cohort.views, SUBTYPE)
