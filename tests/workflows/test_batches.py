"""What is said about subtypes must allow for all that went into finding them."""

import numpy as np
import pandas as pd
import pytest

import omistrat
from omistrat import Cohort
from omistrat.evaluate.permutation import _pipeline
from omistrat.prepare.clinical import ClinicalView
from omistrat.prepare.combat import ComBat
from omistrat.stats.agreement import adjusted_rand


@pytest.fixture(scope="module")
def batched():
    """Subtypes differ in the features `real`. A large shift by plate lies on the others."""
    rng = np.random.default_rng(0)
    subtype = np.arange(120) % 2
    plate = np.where(rng.random(120) < 0.2, 1 - subtype, subtype)
    names = [f"{kind}{number}" for kind in ("real", "plate") for number in range(30)]
    patients = [f"P{number:03d}" for number in range(120)]

    def view():
        signal = np.column_stack([4 * subtype, 30 * plate]).repeat(30, axis=1)
        return pd.DataFrame(signal + rng.normal(size=signal.shape), patients, names)

    normal = pd.DataFrame(rng.normal(size=(10, 60)), [f"N{n}" for n in range(10)], names)
    clinical = pd.DataFrame({"plate": plate, "truth": subtype}, patients)
    return Cohort({"a": view(), "b": view()}, clinical, normals={"a": normal})


def test_markers_and_heatmap_show_corrected_values(batched):
    options = {"method": "kmeans", "k": 2, "repeats": 1, "jobs": 1}
    tables = omistrat.analyse(batched, batch="plate", views="a", **options).tables
    markers = tables["markers"]
    artefacts = markers[markers["feature"].str.startswith("plate")]
    assert set(markers["view"]) == {"a", "b"}
    assert (artefacts["mean_in"] - artefacts["mean_out"]).abs().max() < 1
    assert tables["heatmap"]["feature"].str.startswith("real").mean() >= 0.5
    assert set(tables["differential"]["view"]) == {"a"}


def test_a_column_that_built_the_subtypes_gets_no_p_value_anywhere(planted):
    options = {"method": "kmeans", "k": 2, "quick": True, "jobs": 1}
    result = omistrat.analyse(planted, clinical_view="sex", compare_to="sex,subtype", **options)
    for name in ("agreement", "clinical_association"):
        p_values = result.tables[name].set_index("column")["p_value"]
        assert np.isnan(p_values["sex"]), name
        assert p_values.drop("sex").notna().all(), name
    assert result.summary["agreement"]["sex"]["p_value"] is None
    checked = omistrat.analyse(planted, clinical_view="sex", **options).tables["confounders"]
    p_values = checked[checked["recorded"]].set_index("name")["p_value"]
    assert p_values.index[p_values.isna()].tolist() == ["sex"]


@pytest.mark.parametrize("select", ["variance", "cox"])
def test_a_view_left_out_has_p_values_unless_survival_chose_the_features(planted, select):
    options = {"method": "kmeans", "k": 2, "folds": 2, "repeats": 1, "permutations": 19, "jobs": 1}
    markers = omistrat.analyse(planted, views="mrna", select=select, **options).tables["markers"]
    tested = set(markers.dropna(subset="p_value")["view"])
    assert tested == (set() if select == "cox" else {"methylation", "mirna"})


@pytest.mark.parametrize("before", [[ComBat("sex")], [ClinicalView(["age", "sex"])]])
def test_the_permutation_test_repeats_the_very_pipeline_that_was_fitted(planted, before):
    method = omistrat.get_method("kmeans", select="cox", k_range=(2, 4), before=before)
    (labels,) = _pipeline(method.fit(planted), planted).labels(None)
    assert adjusted_rand(labels, method.subtypes_.sort_index().to_numpy()) == 1
