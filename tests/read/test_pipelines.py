"""Files as pipelines, spreadsheets and R leave them."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from omistrat import InputError, read_cohort
from omistrat.cohort.blocks import is_sparse


@pytest.fixture
def clinical(write, view):
    return write("clinical.tsv", pd.DataFrame({"age": range(8)}, view.index.rename("patient")))


def assert_reads_as(view, cohort):
    (found,) = cohort.views.values()
    pd.testing.assert_frame_equal(
        found, view, check_names=False, check_index_type=False, check_column_type=False
    )
    assert cohort.clinical["age"].tolist() == list(range(8))


EDITS = {
    "statistics": lambda f: f.assign(baseMean=f.mean(axis=1), SD=1.5, log2FoldChange=0.1, padj=0.2),
    "bam files": lambda f: f.add_prefix("/data/star/").add_suffix("_Aligned.sortedByCoord.out.bam"),
    "cel files": lambda f: f.add_suffix(".CEL.gz"),
    "cleaned names": lambda f: f.rename(columns=lambda name: name.lower().replace("-", "_")),
    "row numbers twice": lambda f: f.reset_index().reset_index(names="Unnamed: 0"),
    "depmap": lambda f: f.set_axis([f"{g} ({n + 1})" for n, g in enumerate(f.index)]),
    "id and symbol": lambda f: f.set_axis([f"ENSG{n:011}.2_{g}" for n, g in enumerate(f.index)]),
    "symbol and id": lambda f: f.set_axis([f"{g}|ENSG{n:011}" for n, g in enumerate(f.index)]),
    "long": lambda f: f.reset_index().melt("gene", var_name="sample", value_name="log2_TPM"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_matrix_as_it_was_left(write, view, clinical, edit):
    write("mrna.tsv", EDITS[edit](view.T.rename_axis("gene")))
    assert_reads_as(view, read_cohort(clinical.parent))


def test_text_that_is_called_a_workbook(write, view, clinical):
    write("mrna.xls", view.T)
    assert_reads_as(view, read_cohort(clinical.parent))


@pytest.mark.parametrize(
    ("file", "header", "row"),
    [
        ("{}.htseq.txt", [], "{}|{}"),
        ("{}_counts.txt", [], "{}|{}"),
        ("{}.genes.results", ["gene_id|length|expected_count|TPM"], "{}|9|{}|7"),
        ("{}/quant.sf", ["Name|Length|TPM|NumReads"], "{}|9|7|{}"),
        ("{}/abundance.tsv", ["target_id|length|est_counts|tpm"], "{}|9|{}|7"),
    ],
)
def test_a_file_for_each_sample(write, view, clinical, file, header, row):
    counts = (view.abs() * 1000).round()
    for patient, values in counts.iterrows():
        write(file.format(patient), *header, *(row.format(*pair) for pair in values.items()))
    assert_reads_as(counts, read_cohort(clinical.parent))


def test_ids_that_became_floats(write, tmp_path):
    write("mrna.tsv", "gene|1001|1002", "TP53|1.5|2.5")
    write("clinical.tsv", "patient|age", "1002.0|60", "1001.0|50")
    assert read_cohort(tmp_path).clinical["age"].to_dict() == {"1001": 50, "1002": 60}


def test_notes_of_several_lines(write, view, tmp_path):
    write("mrna.tsv", view)
    write("clinical.tsv", pd.DataFrame({"note": 'a, "b"\nc\nd', "age": range(8)}, view.index))
    assert_reads_as(view, read_cohort(tmp_path))


def test_what_would_pass_unnoticed_is_announced(write, view, warned, tmp_path):
    write("mrna.tsv", view)
    write("mrna (1).tsv", view)
    write("labs.tsv", (view + 1).add_prefix("lab_").assign(age=60))
    write("clinical.tsv", pd.DataFrame({"os_days": range(8), "fate": 1}, view.index))
    warnings = warned(read_cohort(tmp_path))
    assert "copy of mrna" in warnings
    assert "clinical='labs.tsv'" in warnings
    assert "No survival was read" in warnings
    assert "No survival" not in warned(read_cohort(tmp_path, endpoint="none"))


def test_names_in_options_take_any_letter_case(write, view, clinical):
    write("mrna.tsv", view)
    write("other.tsv", view + 1)
    options = {"id_column": "PATIENT", "ignore": "Other", "patients_in": "MRNA=Rows"}
    cohort = read_cohort(clinical.parent, kind={"mRNA": "Continuous"}, samples="ALL", **options)
    assert_reads_as(view, cohort.only_views(["MRNA"]))
    assert list(cohort.views) == ["mrna"]


@pytest.mark.parametrize("version", [2, 3])
def test_cell_ranger_h5(tmp_path, version):
    h5py = pytest.importorskip("h5py")
    counts = scipy.sparse.csc_array(np.array([[0, 3], [400, 0], [9, 9]]))
    ids, symbols = [b"ENSG00000141510", b"ENSG00000091831", b"CD3"], [b"TP53", b"ESR1", b"CD3"]
    types = [b"Gene Expression", b"Gene Expression", b"Antibody Capture"]
    names = {"features/id": ids, "features/name": symbols, "features/feature_type": types}
    path = tmp_path / "filtered_feature_bc_matrix.h5"
    with h5py.File(path, "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        for key, values in (
            names if version == 3 else {"genes": ids, "gene_names": symbols}
        ).items():
            group[key] = np.array(values)
        for key in ("data", "indices", "indptr", "shape"):
            group[key] = getattr(counts, key)
        group["barcodes"] = np.array([b"TTTT-1", b"AAAA-1"])
    frame = read_cohort(tmp_path).views["rna"]
    assert is_sparse(frame)
    expected = {"TP53": [3, 0], "ESR1": [0, 400]} | ({} if version == 3 else {"CD3": [9, 9]})
    assert frame.sparse.to_dense().to_dict("list") == expected

    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        read_cohort(path)
    h5py.File(path, "w").close()
    with pytest.raises(InputError, match="not one Cell Ranger matrix"):
        read_cohort(path)
