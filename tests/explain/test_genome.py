import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable

from omistrat import Cohort, explain
from omistrat.explain.heatmap import heatmap_rows
from omistrat.knowledge.loci import locate_features
from omistrat.stats.stratified import GroupCounts

PATIENTS = pd.Index([f"P{number:03d}" for number in range(300)])
SUBTYPE = pd.Series(np.repeat([1, 2, 3], 100), PATIENTS)
ON_17Q = ["NF1", "CDK12", "ERBB2", "GRB7", "BRCA1", "PPM1D", "SOX9", "BIRC5"]
ON_8Q = ["PRKDC", "CCNE2", "RAD21", "MYC", "PTK2"]


@pytest.fixture(scope="module")
def mutations():
    """Subtype 1 tends to be hypermutated. Subtype 2 has a driver, and 3 lacks one."""
    rng = np.random.default_rng(0)
    rate = np.where(rng.random(300) < np.where(SUBTYPE == 1, 0.7, 0.1), 0.3, 0.02)
    table = pd.DataFrame(rng.random((300, 300)) < rate[:, None], PATIENTS).add_prefix("G")
    table["DRIVER"] = rng.random(300) < np.where(SUBTYPE == 2, 0.6, 0.05)
    table["LACKING"] = rng.random(300) < np.where(SUBTYPE == 3, 0.05, 0.9)
    table["ONCE"] = PATIENTS == "P150"
    return table


@pytest.fixture(scope="module")
def calls():
    table = pd.DataFrame(0, PATIENTS, ON_17Q + ON_8Q)
    table.loc[SUBTYPE == 1, ON_8Q] = 1
    table.loc[SUBTYPE == 2, ["CDK12", "ERBB2", "GRB7"]] = 2
    table.loc[SUBTYPE == 3, ON_17Q] = -1
    return table


def test_passengers_of_a_hypermutated_subtype_are_not_enriched(mutations):
    table = explain.find_alterations({"mutation": mutations}, SUBTYPE, built_from=[], top=None)
    assert set(table.nsmallest(6, "p_adjusted")["feature"]) == {"DRIVER", "LACKING"}
    passengers = table.query("subtype == 1 and feature.str.startswith('G')")
    assert (passengers["share_in"] - passengers["share_out"]).median() > 0.1
    assert (passengers["p_value"] < 0.05).mean() < 0.05
    assert passengers["notable"].mean() < 0.01
    assert table.query("subtype == 3 and direction == 'depleted'")["feature"].iloc[0] == "LACKING"
    assert "ONCE" not in set(table["feature"])


def test_stratified_counts_give_the_statistic_of_mantel_and_haenszel():
    rng = np.random.default_rng(0)
    strata, member = rng.integers(0, 4, 2000), rng.random(2000) < 0.4
    trait = rng.random(2000) < 0.1 + 0.1 * strata + 0.05 * member
    counts = GroupCounts.of(trait[:, None] * 1.0, np.array([member, ~member], float), strata)
    tables = [pd.crosstab(member[strata == s], trait[strata == s]).to_numpy() for s in range(4)]
    theirs = StratifiedTable(tables)
    statistic = (counts.hits - counts.expected) ** 2 / counts.variance
    assert statistic[0, 0] == pytest.approx(theirs.test_null_odds().statistic)
    p_value = theirs.test_null_odds(correction=True).pvalue
    assert 2 * counts.stratified_tails()[0][0, 0] == pytest.approx(p_value, rel=0.2)


def test_an_arm_has_one_row_and_a_peak_its_best_known_gene(calls):
    found = explain.describe_genome({"cnv": calls}, SUBTYPE)
    enriched = found.tables["alterations"].query("direction == 'enriched'")
    assert enriched[["subtype", "feature", "alteration"]].to_numpy().tolist() == [
        [1, "8q", "gain"],
        [2, "ERBB2", "amplification"],
        [3, "17q", "loss"],
    ]
    assert "covers 2 of the 39 arms" in found.notes["genome"][0]


def test_bins_give_the_fraction_altered_and_the_profile():
    bins = [
        f"chr{c}:{start}-{start + 4_999_999}"
        for c in (3, 4)
        for start in range(1, 190_000_000, 5_000_000)
    ]
    ratios = pd.DataFrame(np.random.default_rng(0).normal(0, 0.03, (300, 76)), PATIENTS, bins)
    ratios.loc[SUBTYPE == 1, bins[:38]] -= 0.5
    found = explain.describe_genome({"segments": ratios}, SUBTYPE).tables
    altered = found["genome"].groupby("subtype")["fraction_altered"].mean()
    assert altered.tolist() == pytest.approx([198.3 / (198.3 + 190.2), 0, 0], abs=0.001)
    lost = found["copy_number_profile"].query("loss > 0")
    assert lost[["subtype", "chromosome", "loss"]].drop_duplicates().to_numpy().tolist() == [
        [1, 3, 1]
    ]
    scaled = (ratios - ratios.mean()) / ratios.std()
    assert "neither calls" in explain.describe_genome({"cnv": scaled}, SUBTYPE).notes["genome"][0]


def test_the_oncoprint_shows_classes_and_gaps(mutations):
    values = mutations.astype(float)
    values.loc["P299", "DRIVER"] = np.nan
    first, second = values.index[values["DRIVER"] == 1][:2]
    listed = pd.DataFrame(
        [
            (first, "DRIVER", "nonsense"),
            (second, "DRIVER", "missense"),
            (second, "DRIVER", "frameshift"),
        ],
        columns=["patient", "gene", "consequence"],
    )
    cohort = Cohort({"mutation": values}, mutations={"mutation": listed})
    table = explain.describe_genome(cohort, SUBTYPE).tables["oncoprint"]
    assert table["feature"].unique()[:2].tolist() == ["LACKING", "DRIVER"]
    states = table.query("feature == 'DRIVER'").set_index("patient")["state"]
    assert states[[first, second, "P299"]].tolist() == ["nonsense", "several", "not assayed"]


def test_one_group_still_has_an_oncoprint_and_no_lesion_a_statement(mutations):
    table = explain.describe_genome({"mutation": mutations}, np.ones(300, int)).tables["oncoprint"]
    assert table["feature"].iloc[0] == "LACKING"
    found = explain.describe_genome({"mutation": mutations[["ONCE"]]}, SUBTYPE)
    assert not found.tables
    assert "No lesion of 'mutation' is found in 3 patients." in found.notes["genome"]


def test_the_heatmap_keeps_calls_and_shows_only_recurrent_lesions(mutations, calls):
    cohort = Cohort({"mutation": mutations[["DRIVER", "ONCE"]], "cnv": calls})
    rows = heatmap_rows(cohort, SUBTYPE, SUBTYPE * 0.0, PATIENTS)
    assert rows.query("view == 'mutation'")["feature"].tolist() == ["DRIVER"]
    shown = rows.query("view == 'cnv'").set_index("feature")[PATIENTS].T
    assert sorted(locate_features(shown.columns)["arm"]) == ["17q", "8q"]
    assert (shown == calls[shown.columns]).all(axis=None)


def test_places_on_the_genome():
    names = [
        "TP53",
        "ENSG00000136997",
        "chr01:140-145Mb",
        "chr4.10227159.10227652",
        "del17p13",
        "x1",
    ]
    assert locate_features(names)["arm"].fillna("").tolist() == ["17p", "8q", "1q", "4p", "17p", ""]
