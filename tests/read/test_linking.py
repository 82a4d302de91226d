"""A clinical table is joined if its ids can be traced to the views', and refused if not."""

import numpy as np
import pandas as pd
import pytest

from omistrat import InputError, read_cohort

PATIENTS = [f"P{number}" for number in range(1, 13)]
AGES = dict(zip(PATIENTS, range(50, 62), strict=True))


@pytest.fixture
def study(write, tmp_path):
    def write_study(samples, ids=PATIENTS):
        genes = pd.Index([f"ENSG{number:011}" for number in range(900_000, 900_030)], name="gene")
        values = np.random.default_rng(0).normal(size=(len(genes), len(samples))).round(3)
        write("mrna.tsv", pd.DataFrame(values, genes, samples))
        table = pd.DataFrame({"age": AGES.values(), "sex": "f"}, pd.Index(ids, name="code"))
        write("clinical.tsv", table[::-1])
        return tmp_path

    return write_study


@pytest.mark.parametrize("form", ["{}_treated", "2021_run-{}_L001", "{}T"])
def test_ids_are_found_inside_the_samples_names(study, form, warned):
    cohort = read_cohort(study([form.format(name) for name in PATIENTS]))
    assert cohort.clinical["age"].to_dict() == {form.format(n): age for n, age in AGES.items()}
    assert "matched by 'code'" in warned(cohort)


def test_the_last_part_of_a_barcode_is_its_patient(study):
    codes = [f"A{number:02}{'N7'[number % 2]}" for number in range(12)]
    cohort = read_cohort(study([f"TCGA-A1-{code}-01A" for code in codes], codes))
    assert cohort.clinical["age"].tolist() == list(AGES.values())


def test_a_tumour_and_its_normal_share_their_patients_row(study):
    cohort = read_cohort(study([f"{name}_{tissue}" for name in PATIENTS for tissue in "TN"]))
    assert cohort.clinical["age"].to_dict() == AGES
    assert set(cohort.normals["mrna"].index) == set(PATIENTS)


def test_another_table_may_translate_the_ids(study, write):
    samples = [f"lib{letter}" for letter in "lkjihgfedcba"]
    write("key.tsv", "library|alias", *map("|".join, zip(samples, PATIENTS, strict=True)))
    ages = read_cohort(study(samples)).clinical["age"]
    assert ages[samples].tolist() == list(AGES.values())


def test_row_numbers_are_not_looked_for_inside_names(study):
    with pytest.raises(InputError, match="shares no patient id"):
        read_cohort(study([f"lane_{number}" for number in range(12)], range(12)))


def test_a_clinical_table_lies_on_its_side_if_its_header_has_the_ids(study, write):
    folder = study(PATIENTS)
    levels = AGES | {f"Q{number}": 1 for number in range(20)}
    fields = pd.DataFrame({"sodium": levels, "urea": levels}).T.rename_axis("test")
    write("clinical.tsv", fields)
    assert read_cohort(folder).clinical["sodium"].to_dict() == AGES


def test_a_table_of_samples_is_indexed_by_them(study, write):
    samples = [f"TCGA-A1-A0{number:02}-01A" for number in range(11)] + ["TCGA-A1-A000-06A"]
    folder = study(samples)
    rows = (f"{name}|{name[:12]}|{50 + int(name[10:12])}" for name in samples)
    write("clinical.tsv", "aliquot|submitter_id|age", *rows)
    assert read_cohort(folder).clinical["age"].tolist() == list(range(50, 61))


@pytest.mark.parametrize("given", [{}, {"patients_in": "columns", "id_column": "test"}])
def test_row_numbers_do_not_name_the_fields_of_a_table_on_its_side(study, write, given):
    folder = study(PATIENTS)
    fields = pd.DataFrame({"sodium": AGES, "urea": AGES}).T.rename_axis("test")
    write("clinical.tsv", fields.reset_index())
    cohort = read_cohort(folder, per_file={"clinical.tsv": given})
    assert cohort.clinical["sodium"].to_dict() == AGES
