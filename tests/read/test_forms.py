"""A cohort written in any supported form reads back equal."""

import csv
import gzip
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omistrat import analyse, read_cohort
from omistrat.read import sheets
from omistrat.read.spellings import r_name
from omistrat.storage import write_table


def text_form(suffix="tsv", before="", after="", edit=lambda text: text, **options):
    def save(frame, stem):
        text = before + edit(frame.to_csv(**({"sep": "\t"} | options))) + after
        stem.with_suffix(f".{suffix}").write_bytes(text.encode())

    return save


def padded_title(frame, stem):
    empty = "," * frame.shape[1]
    stem.with_suffix(".csv").write_text(f"Table S1{empty}\n{empty}\n{frame.to_csv()}{empty}\n")


def offset_workbook(frame, stem):
    with pd.ExcelWriter(stem.with_suffix(".xlsx")) as book:
        pd.DataFrame([["Exported for the paper"]]).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Data", startrow=3, startcol=1)
        book.sheets["Data"]["A1"] = "Supplementary table"


def r_table(sep):
    return text_form("txt", sep=sep, index_label=False, na_rep="NA", quoting=csv.QUOTE_NONNUMERIC)


FORMS = {
    "tsv": text_form(),
    "csv": text_form("csv", sep=","),
    "semicolons and decimal commas": text_form("csv", sep=";", decimal=","),
    "semicolons and decimal points": text_form("csv", sep=";"),
    "quoted decimal commas": text_form("csv", sep=",", decimal=",", float_format="%.17e"),
    "all quoted": text_form("csv", sep=",", quoting=csv.QUOTE_ALL),
    "windows": text_form("csv", "\ufeff", sep=",", lineterminator="\r\n", na_rep="#N/A"),
    "old mac": text_form(lineterminator="\r", na_rep="null"),
    "comments": text_form(before="# made by a pipeline\n# version 2\n", na_rep="."),
    "title and footnote": text_form(before="Our cohort, 2024\n\n", after="\nSource: the lab\n"),
    "padded title": padded_title,
    "empty rows": text_form(edit=lambda text: text.replace("\n", "\n\n"), na_rep="n/a"),
    "trailing tabs": text_form(edit=lambda text: text.replace("\n", "\t\n"), na_rep="NaN"),
    "padded cells": text_form("csv", edit=lambda text: text.replace(",", " , "), sep=","),
    "no last newline": text_form(edit=lambda text: text.rstrip("\n")),
    "R, tabs": r_table("\t"),
    "R, spaces": r_table(" "),
    "row numbers": lambda frame, stem: frame.reset_index().to_csv(stem.with_suffix(".csv")),
    "our own": lambda frame, stem: write_table(frame.reset_index(), stem.with_suffix(".tsv")),
    "parquet": lambda frame, stem: frame.to_parquet(stem.with_suffix(".parquet")),
    "excel": lambda frame, stem: frame.to_excel(stem.with_suffix(".xlsx")),
    "excel with a title": offset_workbook,
    **{
        ending: lambda frame, stem, ending=ending: frame.to_csv(stem.with_suffix(f".csv.{ending}"))
        for ending in ("gz", "bz2", "xz", "zip")
    },
}


@st.composite
def cohorts(draw):
    spelling = draw(st.sampled_from(["P{}", "S-{} b", "00{}", "Ünï{}", "-id{}", "TCGA-AB-000{}"]))
    patients = [spelling.format(number) for number in range(draw(st.integers(3, 9)))]
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    shape = len(patients), draw(st.integers(2, 14))
    values = draw(
        st.sampled_from([
            # A workbook keeps 15 digits.
            (rng.normal(size=shape) * 10.0 ** rng.integers(-4, 4, shape)).round(10),
            rng.normal(size=shape).round(2),
            rng.poisson(10.0 ** rng.integers(0, 10, shape)).astype(float),
        ])
    )  # fmt: skip
    values[:, 1:][rng.random((shape[0], shape[1] - 1)) < draw(st.sampled_from([0, 0.3]))] = np.nan
    index = pd.Index(patients, name="patient")
    view = pd.DataFrame(
        values, index, pd.Index([f"f,{j}" for j in range(shape[1])], name="feature")
    )
    clinical = pd.DataFrame(
        {
            "os_time": rng.uniform(1, 3000, len(index)).round(1),
            "os_event": np.arange(len(index)) % 2,
            "site": rng.choice(["left; upper", 'the "other" one', "-x"], len(index)),
        },
        index,
    )
    return view, clinical, rng.permutation(len(index))


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=8)
@given(cohorts(), st.booleans())
def test_any_form_reads_back_equal(form, cohort, patients_in_rows):
    view, clinical, order = cohort
    if form == "padded cells":
        view = view.rename(columns=lambda name: name.replace(",", ""))
        clinical = clinical.assign(site="left")
    with tempfile.TemporaryDirectory() as folder:
        shuffled = view.iloc[order]
        FORMS[form](shuffled if patients_in_rows else shuffled.T, Path(folder, "mrna"))
        FORMS[form](clinical.iloc[::-1], Path(folder, "clinical"))
        found = read_cohort(folder)
    pd.testing.assert_frame_equal(found.views["mrna"], view, check_exact=True)
    pd.testing.assert_frame_equal(found.clinical, clinical, check_dtype=False, check_exact=True)


@given(st.lists(st.floats(-1e30, 1e30), min_size=4, max_size=4))
def test_every_double_survives_text(numbers):
    view = pd.DataFrame(np.reshape(numbers, (2, 2)), ["a", "b"], ["TP53", "ESR1"])
    for form in ("tsv", "semicolons and decimal commas", "all quoted", "parquet"):
        with tempfile.TemporaryDirectory() as folder:
            FORMS[form](view, Path(folder, "mrna"))
            # Kept, since 1e30 beside 0 would be a placeholder.
            found = read_cohort(folder, keep="mrna")
            assert found.views["mrna"].to_numpy().ravel().tolist() == numbers


@pytest.mark.parametrize(
    "form", ["tsv", "all quoted", "semicolons and decimal commas", "R, spaces"]
)
def test_a_wide_matrix_reads_back_equal(form, tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 310))
    values[0, 0] = values[1, 77] = values[2, -1] = np.nan
    view = pd.DataFrame(values, ["GSM101", "GSM102", "GSM103"]).add_prefix("f")
    FORMS[form](view, tmp_path / "mrna")
    np.testing.assert_array_equal(read_cohort(tmp_path).views["mrna"], view)


def test_a_matrix_of_many_blocks_with_late_oddities(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "_BLOCK_CHARACTERS", 2**17)
    rng = np.random.default_rng(0)
    patients = [f"P{number:02}" for number in rng.permutation(60)]
    frame = pd.DataFrame(rng.poisson(900, (6000, 60)), columns=patients).astype("Int64")
    frame = frame.rename(index="g{}".format).rename(index={"g4000": "a, b"}).rename_axis("gene")
    frame.iloc[5000, 3] = None
    path = tmp_path / "mrna.csv.gz"
    path.write_bytes(gzip.compress(frame.to_csv().replace("g3000,", "\ng3000,").encode(), 1))
    found = read_cohort(path).views["mrna"]
    assert list(found.columns) == list(frame.index)
    np.testing.assert_array_equal(found, frame.T.sort_index().to_numpy(float, na_value=np.nan))


def test_forms_give_the_same_subtypes_and_p_value(planted, planted_folder, tmp_path):
    forms = ["semicolons and decimal commas", "parquet", "R, spaces"]
    for form, (name, frame) in zip(forms, planted.views.items(), strict=True):
        ids = {"R, spaces": r_name, "parquet": str.lower}.get(form, str)
        FORMS[form](frame.rename(index=ids).iloc[::-1, ::-1].T, tmp_path / name)
    portal = pd.DataFrame(
        {
            "OS_MONTHS": planted.clinical["os_time"] / 30.4375,
            "OS_STATUS": planted.clinical["os_event"].map({0: "0:LIVING", 1: "1:DECEASED"}),
        }
    )
    FORMS["excel with a title"](portal, tmp_path / "outcomes")
    clean, odd = (analyse(f, method="kmeans", k=3, quick=True) for f in (planted_folder, tmp_path))
    pd.testing.assert_frame_equal(odd.subtypes, clean.subtypes)
    assert odd.summary["survival"]["p_value"] == pytest.approx(clean.summary["survival"]["p_value"])
