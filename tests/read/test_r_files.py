"""Files that R itself wrote, with r/make.R."""

from pathlib import Path

import numpy as np
import pytest

from omistrat import InputError, read_cohort
from omistrat.cohort.blocks import is_sparse

FILES = Path(__file__).with_name("r")
GENES = ["TP53", "ESR1", "EGFR", "MYC"]
PATIENTS = ["P-1", "P-2", "P-3", "P-4", "P-5", "Zoë"]
COUNTS = np.arange(100, 2401, 100).reshape(6, 4)
PROTEIN = np.array([np.nan, *range(2, 13)]).reshape(6, 2) / 4 - 1


def assert_counts(frame):
    assert (list(frame.index), list(frame.columns)) == (PATIENTS, GENES)
    np.testing.assert_array_equal(frame, COUNTS)


def assert_clinical(cohort):
    clinical = cohort.clinical
    assert clinical["stage"].fillna("").tolist() == ["II", "I", "", "II", "I", "III"]
    np.testing.assert_array_equal(clinical["age"], [50, np.nan, 60, 61, 62, 63])
    assert clinical["biopsy"].iloc[2] == "2020-02-01"
    assert cohort.survival.table["time"].tolist() == [10, 20, 30, 40, 50]
    assert cohort.survival.table["event"].tolist() == [True, False, True, False, False]


@pytest.mark.parametrize("name", ["matrix", "frame", "sparse"])
def test_one_table_is_a_view_named_after_its_file(name):
    frame = read_cohort(FILES / f"{name}.rds").views[name]
    assert_counts(frame)
    assert is_sparse(frame) == (name == "sparse")


@pytest.mark.parametrize("name", ["eset", "dgelist", "ranged"])
def test_a_container_brings_its_clinical_table(name):
    cohort = read_cohort(FILES / f"{name}.rds")
    assert_counts(cohort.views[name])
    assert_clinical(cohort)


@pytest.mark.parametrize(
    "file", ["list.rds", "workspace.RData", "multi_assay.rds", "same_column_names.rds"]
)
def test_a_whole_study_in_one_file(file):
    cohort = read_cohort(FILES / file)
    assert list(cohort.views) == ["mrna", "protein"]
    assert_counts(cohort.views["mrna"])
    np.testing.assert_array_equal(cohort.views["protein"], PROTEIN)
    assert_clinical(cohort)


def test_vectors_beside_a_matrix_are_clinical(warned):
    cohort = read_cohort(FILES / "vectors.rds")
    assert list(cohort.clinical) == ["stage", "age"]
    assert cohort.clinical["stage"].fillna("").tolist() == ["II", "I", "", "II", "I", "III"]
    np.testing.assert_array_equal(cohort.clinical["age"], [50, np.nan, 60, 61, 62, 63])
    assert "'stage' name no patients" in warned(cohort)


def test_options_reach_inside():
    tpm = read_cohort(FILES / "ranged.rds", measure="tpm").views["ranged"]
    np.testing.assert_array_equal(tpm, COUNTS / 8)
    assert list(read_cohort(FILES / "workspace.RData", ignore="protein").views) == ["mrna"]
    assert_clinical(read_cohort(FILES / "matrix.rds", clinical=FILES / "eset.rds"))


@pytest.mark.parametrize("kept", [0, 20, 150, -10])
def test_a_file_that_is_cut_short_is_refused(tmp_path, kept):
    (tmp_path / "x.rds").write_bytes((FILES / "eset.rds").read_bytes()[:kept])
    with pytest.raises(InputError, match=r"x\.rds is (damaged|not one of R's)"):
        read_cohort(tmp_path)
