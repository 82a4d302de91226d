"""Files as the portals wrote them, against pandas told exactly how to read each."""

import numpy as np
import pandas as pd
import pytest

from omistrat import InputError, read_cohort
from omistrat.cohort import SurvivalColumns
from omistrat.cohort.survival import find_survival
from omistrat.read import read_clinical


@pytest.mark.parametrize(
    ("pattern", "by_hand", "columns"),
    [
        ("gdc/pipeline_example*", {"skiprows": [0, 2, 3, 4, 5]}, "^unstranded"),
        ("gdc/rebuilt.rna*", {"skiprows": 1}, "^unstranded"),
        ("gdc/*.htseq.counts.gz", {"names": ["id", "n"], "nrows": 300}, "^n"),
        ("gdc/*mirnas.quantification.txt", {}, "read_count"),
        ("gdc/jhu*", {}, "Beta_value"),
        ("gdc/*level3betas.txt", {"names": ["id", "beta"]}, "beta"),
        ("cbioportal/study_es_0/data_mrna*", {}, "^TCGA"),
        ("cbioportal/kirc*/data_rppa*", {}, "^TCGA"),
        ("xena/miRNA*", {}, "^TCGA"),
        ("firehose/*mirnaseq*", {"skiprows": [1]}, r"-13$"),
        ("geo/GSE14520*", {"comment": "!"}, "^GSM"),
        ("gct/all*", {"skiprows": 2}, "^ALL|^AML"),
        ("gct/p100*", {"skiprows": [0, 1, *range(3, 22)]}, "^PM"),
    ],
)
def test_matrices(real_data, pattern, by_hand, columns):
    (path,) = (real_data / "formats").glob(pattern)
    expected = pd.read_csv(path, sep="\t", float_precision="round_trip", **by_hand)
    (frame,) = read_cohort(path, samples="all").views.values()
    np.testing.assert_array_equal(frame, expected.filter(regex=columns).T.sort_index())


@pytest.mark.parametrize(
    ("pattern", "patients", "events"),
    [
        ("cbioportal/brca_metabric*", 199, 77),
        ("cbioportal/kirc*/data_clinical_patient.txt", 512, 170),
        ("gdc/clinical_2020/*", 43, 43),
        ("gdc/clinical_2025/*", 20, 2),
        ("firehose/*picked*", 501, 159),
        ("firehose/*merged_only*", 60, 9),
        ("xena/KIRC*", 58, 14),
        ("xena/TCGA-BRCA*", 272, 26),
        ("xena/TCGA-OV*", 243, 127),
    ],
)
def test_clinical_tables(real_data, pattern, patients, events):
    (path,) = (real_data / "formats").glob(pattern)
    survival = find_survival(read_clinical(path), SurvivalColumns())
    assert (len(survival.table), survival.table["event"].sum()) == (patients, events)
    assert (survival.endpoint, survival.unit) == ("OS", "days")


@pytest.mark.parametrize(
    "pattern", ["geo/GSE99709*", "gdc/gdc_manifest*", "gdc/gdc_sample*", "gaf/*"]
)
def test_files_without_data_say_so(real_data, pattern):
    with pytest.raises(InputError, match=r"holds no values|no omics matrix"):
        read_cohort(*(real_data / "formats").glob(pattern))


@pytest.mark.parametrize(
    ("folder", "shape"),
    [
        ("gdc_flat_mafs", (2, 119)),
        ("htseq", (1, 200)),
        ("maxquant_r_names", (35, 19)),
        ("rsem_folders", (2, 199)),
        ("star", (1, 196)),
    ],
)
def test_programs_folders(real_data, folder, shape):
    assert read_cohort(real_data / "formats/more" / folder).shape == shape


def test_the_raw_cptac_files_give_the_clean_cohort(real_data):
    clean = read_cohort(real_data / "cohorts/cptac_brca")
    raw = read_cohort(real_data / "cohorts/cptac_brca/raw", replicates="first")
    (proteins,), (normals,) = raw.views.values(), raw.normals.values()
    pd.testing.assert_frame_equal(proteins, clean.views["protein"], rtol=1e-3)
    pd.testing.assert_frame_equal(raw.survival.table, clean.survival.table)
    assert len(normals) == 3


def test_every_cohort_loads_without_options(real_data):
    expected = {"mutation": "binary", "mrna_counts": "counts", "rppa": "continuous"}
    for folder in sorted(real_data.glob("cohorts/*/")):
        cohort = read_cohort(folder)
        assert set(cohort.views) == {path.name.split(".")[0] for path in folder.glob("*.tsv.gz")}
        assert cohort.patients.is_monotonic_increasing
        if (folder / "clinical.tsv").exists():
            assert cohort.clinical.notna().any(axis=1).mean() > 0.2
        assert all(expected.get(name, kind) == kind for name, kind in cohort.kinds.items())
