import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from omistrat import Cohort
from omistrat.evaluate.samples import check_samples, describe_checks

PATIENTS = [f"P{number:03d}" for number in range(200)]


@pytest.fixture(scope="module")
def views():
    """Three views of the same ten factors."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(200, 10))
    return {
        name: pd.DataFrame(
            8 + (factors @ rng.normal(size=(10, 150)) + rng.normal(0, 3, (200, 150))) / 4, PATIENTS
        ).add_prefix(name)
        for name in ("mrna", "mirna", "protein")
    }


def flags(views, clinical=None):
    table = check_samples(Cohort(views, clinical)).tables["sample_checks"]
    return table[["patient", "check", "view", "partner"]].fillna("").to_numpy().tolist()


def test_clean_views_raise_no_flag_and_would_show_a_swap(views):
    found = check_samples(views)
    assert not found.tables
    assert describe_checks(found) == []
    assert min(found.summary["sample_checks"]["swap_power"].values()) > 0.95


def test_a_swap_names_the_pair_and_the_view(views):
    swapped = views | {"mirna": views["mirna"].rename(index={"P003": "P150", "P150": "P003"})}
    assert flags(swapped) == [["P003", "swap", "mirna", "P150"], ["P150", "swap", "mirna", "P003"]]
    found = check_samples(swapped)
    assert describe_checks(found) == ["Probably swapped: P003 with P150 (mirna)."]
    turned = {name: frame.iloc[::-1, ::-1] for name, frame in reversed(swapped.items())}
    assert_frame_equal(check_samples(turned).tables["sample_checks"], found.tables["sample_checks"])


def test_samples_that_moved_in_a_circle_are_all_flagged(views):
    moved = dict(zip(PATIENTS[10:13], np.roll(PATIENTS[10:13], 1), strict=True))
    found = flags(views | {"mrna": views["mrna"].rename(index=moved)})
    assert sorted((patient, view) for patient, _, view, _ in found) == [(p, "mrna") for p in moved]


def test_unrelated_views_flag_nobody_and_claim_no_power(views):
    shuffled = views["mirna"].set_axis(np.random.default_rng(0).permutation(PATIENTS))
    checks = check_samples({"mrna": views["mrna"], "mirna": shuffled}).summary["sample_checks"]
    assert checks["flagged"] == 0
    assert max(checks["swap_power"].values(), default=0) < 0.05


def test_failed_and_outlying_samples_but_no_rare_subtype(views):
    mrna = views["mrna"].copy()
    mrna.iloc[0, 20:] = 0
    mrna.iloc[1, 20:] = np.nan
    mrna.iloc[2] += np.random.default_rng(0).normal(0, 4, 150)
    mrna.iloc[10:15, :50] += 5
    assert [row[:2] for row in flags({"mrna": mrna})] == [
        ["P000", "failed"],
        ["P001", "failed"],
        ["P002", "outlier"],
    ]


def test_a_recorded_sex_that_the_genes_contradict(views):
    male = np.arange(200) % 2 == 0
    noise = np.random.default_rng(0).normal(1, 0.3, (3, 200))
    genes = {
        "RPS4Y1": 8 * male + noise[0],
        "DDX3Y": 7 * male + noise[1],
        "XIST": 9 * ~male + noise[2],
    }
    clinical = pd.DataFrame({"gender": np.where(male, "M", "F")}, PATIENTS)
    clinical.loc[["P004", "P007", "P009"], "gender"] = ["F", "M", None]
    assert flags({"mrna": views["mrna"].assign(**genes)}, clinical) == [
        ["P004", "sex", "mrna", ""],
        ["P007", "sex", "mrna", ""],
    ]
