import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from omistrat import Cohort, InputError, explain, get_method
from omistrat.knowledge.gene_sets import read_gmt
from omistrat.knowledge.hallmarks import hallmarks
from omistrat.prepare.purity import RemovePurity, tumour_purity
from omistrat.stats.agreement import adjusted_rand

CELLS = read_gmt("cell-types")
PATIENTS = [f"P{number:03d}" for number in range(120)]
SUBTYPE = np.arange(120) % 2


@pytest.fixture(scope="module")
def truth():
    return pd.Series(np.random.default_rng(0).uniform(0.25, 0.95, 120), PATIENTS)


@pytest.fixture(scope="module")
def mixed(truth):
    """Two subtypes of tumour cells, each mixed with a share of immune and stromal cells."""
    rng = np.random.default_rng(1)
    normal = [
        g for name in ("T cells", "B cells", "Macrophages", "Fibroblasts") for g in CELLS[name]
    ]
    own = [g for g in hallmarks()["HALLMARK_E2F_TARGETS"] if g not in normal]
    tumour = np.exp2(rng.normal(6, 0.3, (120, len(own))))
    tumour[:, :12] *= 1 + SUBTYPE[:, None]
    infiltrate = np.exp2(rng.normal(8, 0.3, (120, len(normal))))
    share = truth.to_numpy()[:, None]
    values = np.log2(np.hstack([share * tumour, (1 - share) * infiltrate]))
    return pd.DataFrame(values, PATIENTS, own + normal)


@pytest.fixture(scope="module")
def methylation(truth):
    rng = np.random.default_rng(2)
    normal = rng.integers(0, 2, 600)
    tumour = np.where(rng.random((120, 600)) < 0.15, 1 - normal, normal)
    share = truth.to_numpy()[:, None]
    betas = 0.03 + 0.94 * (share * tumour + (1 - share) * normal)
    return pd.DataFrame(betas, PATIENTS, [f"cg{number:08d}" for number in range(600)])


def test_purity_follows_the_share_of_tumour_cells(mixed, truth):
    table = explain.estimate_microenvironment(mixed)
    assert table["purity"].corr(truth, method="spearman") > 0.97
    assert (table[["immune", "stromal", "t_cells"]].corrwith(truth) < -0.9).all()
    assert table["neutrophils"].isna().all()


def test_methylation_serves_alone_and_fills_gaps(mixed, methylation, truth):
    alone = explain.estimate_microenvironment({"methylation": methylation})
    assert alone["purity"].corr(truth) > 0.95
    assert alone["immune"].isna().all()
    both = tumour_purity(Cohort({"mrna": mixed[:80], "methylation": methylation}))
    assert both.sources.value_counts().to_dict() == {"mrna": 80, "methylation": 40}
    assert both.values.corr(truth) > 0.93


def test_the_methylation_of_markers_gives_an_immune_score(methylation, truth):
    rng = np.random.default_rng(3)
    immune = (1 - truth) * rng.uniform(0, 1, 120)
    own = {gene: 0.9 - immune + rng.normal(0, 0.02, 120) for gene in CELLS["T cells"]}
    lost_in_tumours = dict.fromkeys(CELLS["B cells"], 1 - truth)
    betas = methylation.assign(**own, **lost_in_tumours).clip(0.01, 0.99)
    table = explain.estimate_microenvironment({"methylation": betas})
    assert table["immune"].corr(immune, method="spearman") > 0.95
    assert table["stromal"].isna().all()


def test_a_measured_column_wins(mixed, truth):
    written = (100 * truth).round().map("{:.0f}%".format).mask(truth.index.isin(PATIENTS[:9]))
    purity = tumour_purity(Cohort({"mrna": mixed}, written.to_frame("Tumor Purity")))
    assert (purity.measured, purity.source) == (True, "Tumor Purity")
    assert_allclose(purity.values[9:], (100 * truth[9:]).round())
    assert (purity.values[:9] - 100 * truth[:9]).abs().mean() < 100 * truth.std() / 2


def test_too_few_markers_are_counted(mixed):
    few = mixed.drop(columns=[*CELLS["Macrophages"], *CELLS["Fibroblasts"][2:]])
    with pytest.raises(InputError, match="24, 0 and 2 markers"):
        explain.estimate_microenvironment(few)


def test_lineages_that_exclude_each_other_are_no_infiltrate(mixed):
    leukaemias = mixed.copy()
    leukaemias[CELLS["Macrophages"]] = 14 - mixed[CELLS["Macrophages"]]
    with pytest.raises(InputError, match="do not rise together"):
        explain.estimate_microenvironment(leukaemias)


def test_subtypes_appear_once_purity_is_removed(mixed, truth):
    cohort = Cohort({"mrna": mixed}, truth.to_frame("purity"))
    found = {
        name: get_method("kmeans", n_clusters=2, random_state=0, before=steps).fit(cohort[:100])
        for name, steps in {"kept": [], "removed": [RemovePurity()]}.items()
    }
    assert adjusted_rand(found["kept"].labels_, SUBTYPE[:100]) < 0.1
    assert adjusted_rand(found["removed"].labels_, SUBTYPE[:100]) == 1
    assert adjusted_rand(found["removed"].predict(cohort[100:]), SUBTYPE[100:]) == 1


def test_a_new_patient_is_corrected_whoever_comes_with_them(mixed):
    cohort = Cohort({"mrna": mixed})
    step = RemovePurity().fit(cohort[:100])
    together, alone = (step.transform(each).views["mrna"] for each in (cohort[100:], cohort[105]))
    assert_allclose(alone, together.iloc[[5]])


def test_purity_that_cannot_be_told_is_not_removed(mixed):
    with pytest.raises(InputError, match="column named purity"):
        RemovePurity().fit(Cohort({"mrna": mixed.iloc[:, :50]}))
