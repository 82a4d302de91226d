"""Confounders come from the data: any column, whatever its name, and the omics themselves."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort
from omistrat.evaluate.confounders import assess_confounders
from omistrat.prepare.sex import infer_sex, recorded_sex

IDS = pd.Index([f"P{number:03d}" for number in range(120)])
GROUPS = pd.Series(np.arange(120) // 40 + 1, IDS)


def expression(seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(8, 2, 100) + rng.standard_normal((120, 100)), IDS)


def called_out(cohort, subtypes=GROUPS, **options):
    found = assess_confounders(subtypes, cohort, **options).summary["confounders"]
    return {each["name"]: each["cause"] for each in found}


def test_a_column_that_all_but_equals_the_subtypes_is_called_out_whatever_its_name():
    rng = np.random.default_rng(0)
    clinical = {
        "tmt_plex": GROUPS.map({1: "A", 2: "B", 3: "C"}),
        "x": np.arange(120) + rng.random(120),
        "run_date": pd.date_range("2019-11-01", periods=120).strftime("%Y-%m-%d"),
        "known": GROUPS,
        "age": rng.integers(30, 90, 120),
        "barcode": IDS,
        "chip": rng.permutation(120) // 3,
    }
    cohort = Cohort({"mrna": expression()}, pd.DataFrame(clinical, IDS))
    assert called_out(cohort, ignore=["known"]) == dict.fromkeys(
        ["tmt_plex", "x", "run_date"], "column"
    )


def test_what_is_known_to_be_technical_is_called_out_at_a_lower_overlap():
    partly = GROUPS.where(np.arange(120) % 5 > 0, GROUPS % 3 + 1)
    clinical = pd.DataFrame(dict.fromkeys(["run", "Plate_ID", "platelets"], partly))
    views = {"mrna": expression(), "rppa": expression(1)[GROUPS != 2]}
    assert called_out(Cohort(views, clinical), batch="run") == dict.fromkeys(
        ["run", "Plate_ID", "available views"], "technical"
    )


def test_one_subtype_from_one_tcga_site_is_called_out():
    subtypes = np.repeat([1, 2, 3, 4], [80, 60, 50, 10])
    sites = np.where(subtypes == 4, 99, 10 + np.arange(200) % 7)
    barcodes = [f"TCGA-{site}-{number:04d}" for number, site in enumerate(sites)]
    cohort = Cohort({"mrna": pd.DataFrame(np.eye(200), barcodes)})
    (found,) = assess_confounders(pd.Series(subtypes, barcodes), cohort).summary["confounders"]
    assert (found["name"], found["subtype"]) == ("TCGA tissue source site", 4)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda x, late: x + 2 * late, "level of mrna"),
        (lambda x, late: (x - 8) * (1 + late), "spread of mrna"),
        (lambda x, late: x.mask((x < 6) & late), "missing values in mrna"),
        (lambda x, late: (2**x * (1 + 4 * late)).round(), "depth of mrna"),
        (lambda x, late: x - x.mean() + 3 * late * (np.arange(100) < 30), None),
    ],
)
def test_the_omics_show_their_own_confounders_but_markers_are_none(change, name):
    late = (GROUPS == 3).to_numpy()[:, None]
    found = called_out(Cohort({"mrna": change(expression(), late)}))
    assert found.keys() == ({name} if name else set())


def test_sex_is_read_from_the_y_genes_and_a_tumour_that_lost_y_is_no_woman():
    male = (GROUPS < 3).to_numpy()
    has_y = male & (np.arange(120) > 2)
    values = expression().rename(columns=dict(enumerate(["RPS4Y1", "DDX3Y", "KDM5D", "XIST"])))
    values.iloc[:, :4] += 8 * np.column_stack([has_y, has_y, has_y, ~male])
    cohort = Cohort({"mrna": values}, pd.DataFrame({"Gender": np.where(male, "M", "f")}, IDS))
    assert infer_sex(cohort)[:3].isna().all()
    assert infer_sex(cohort)[3:].tolist() == recorded_sex(cohort)[3:].tolist()
    assert "sex by the Y genes" in called_out(Cohort({"mrna": values}))
    assert infer_sex(cohort.subset(IDS[~male])).isna().all()


def test_a_quantity_can_be_checked_and_nothing_is_tested_unless_it_is_valid():
    cohort = Cohort({"mrna": expression()}, GROUPS.to_frame("batch"))
    target = GROUPS + np.random.default_rng(0).random(120)
    table = assess_confounders(target, cohort, tested=False).tables["confounders"]
    assert table["name"][table["called_out"]].tolist() == ["batch"]
    assert table["p_value"].isna().all()
