import gzip
import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from omistrat import InputError, read_cohort
from omistrat.cohort.blocks import is_sparse

A, B = "TCGA-AA-0001", "TCGA-AA-0002"
MAF_HEADER = "Hugo_Symbol|Variant_Classification|Tumor_Sample_Barcode"


def star(count):
    return [
        "# gene-model: GENCODE v36",
        "gene_id|gene_name|gene_type|unstranded|stranded_first|tpm_unstranded",
        "N_unmapped|||9999|9999|",
        f"ENSG00000141510.17|TP53|protein_coding|{count}|1|{count / 10}",
        "ENSG00000091831.24|ESR1|protein_coding|7|1|0.5",
    ]


@pytest.fixture
def gdc(write, tmp_path):
    """Writes a download from (sample ids, case, tissue types, lines) for each file."""

    def download(*files):
        sheet = ["File ID|File Name|Case ID|Sample ID|Tissue Type"]
        for number, (sample, case, tissue, lines) in enumerate(files):
            file_id = f"{number:08}-aaaa-bbbb-cccc-dddddddddddd"
            write(f"{file_id}/f{number}.txt", *lines)
            sheet.append(f"{file_id}|f{number}.txt|{case}|{sample}|{tissue}")
        write("gdc_sample_sheet.2025-01-01.tsv", *sheet)
        return tmp_path

    return download


def test_a_gdc_download(gdc, write, warned):
    mirna = "miRNA_ID|read_count|reads_per_million_miRNA_mapped|cross-mapped", "hsa-mir-21|40|2.5|N"
    copies = "gene_id|gene_name|chromosome|copy_number", "ENSG00000141510.17|TP53|chr17|3"
    folder = gdc(
        (f"{A}-01A", A, "Tumor", star(5)),
        (f"{A}-01A", A, "Tumor", star(10)),
        (f"{A}-11A", A, "Normal", star(20)),
        (f"{B}-01A", B, "Tumor", star(30)),
        (f"{A}-01A", A, "Tumor", mirna),
        (f"{A}-01A", A, "Tumor", ["cg00000029|0.5", "cg00000108|NA"]),
        (f"{B}-10A, {B}-01A", f"{B}, {B}", "Normal, Tumor", copies),
        (f"{A}-01A", A, "Tumor", ["AGID|peptide_target|protein_expression", "A1|AKT|-0.25"]),
        (f"{A}-01A", A, "Tumor", [MAF_HEADER, "TP53|Missense_Mutation|x"]),
        (f"{B}-01A", B, "Tumor", ["#version gdc-1.0.0", MAF_HEADER]),
    )
    write(
        "clinical.tsv",
        "cases.submitter_id|demographic.vital_status|demographic.days_to_death"
        "|diagnoses.days_to_last_follow_up|diagnoses.diagnosis_is_primary_disease|stage|drug",
        f"{A}|Dead|400|100|false|I|a",
        f"{A}|Dead|400|100|true|III|b",
        f"{A}|Dead|400|100|true|III|c",
        f"{B}|Alive|'--|'--|true|II|a",
    )
    follow_up = "cases.submitter_id|follow_ups.days_to_follow_up", f"{B}|900", f"{B}|50", f"{A}|7"
    write("follow_up.tsv", *follow_up)
    write("exposure.tsv", "cases.submitter_id|exposures.pack_years")
    cohort = read_cohort(folder)
    assert cohort.views["mrna"].to_dict("list") == {"TP53": [10, 30], "ESR1": [7, 7]}
    assert cohort.normals["mrna"].loc[A, "TP53"] == 20
    assert cohort.views["mutation"]["TP53"].to_dict() == {A: 1, B: 0}
    assert cohort.views["cnv"].to_dict() == {"TP53": {B: 3}}
    assert cohort.kinds == {
        "cnv": "copies", "methylation": "beta", "mirna": "counts", "mrna": "counts",
        "mutation": "binary", "rppa": "continuous",
    }  # fmt: skip
    assert cohort.survival.table.to_numpy().tolist() == [[400, True], [900, False]]
    assert cohort.clinical["stage"].tolist() == ["III", "II"]
    assert "several files" in warned(cohort)
    tpm = read_cohort(folder, measure="tpm_unstranded")
    assert (tpm.views["mrna"]["TP53"].tolist(), tpm.kinds["mrna"]) == ([1, 3], "linear")


def test_outside_tcga_the_sheet_tells_patients_and_normals(gdc):
    folder = gdc(("C3L-1-02", "C3L-1", "Tumor", star(1)), ("C3L-1-06", "C3L-1", "Normal", star(2)))
    cohort = read_cohort(folder)
    assert cohort.views["mrna"]["TP53"].to_dict() == {"C3L-1": 1}
    assert cohort.normals["mrna"]["TP53"].to_dict() == {"C3L-1": 2}


def test_gdc_files_need_their_sheet_or_their_cart(gdc, tmp_path):
    folder = gdc((f"{A}-01A", A, "Tumor", star(1)))
    next(folder.glob("gdc_sample_sheet*")).unlink()
    with pytest.raises(InputError, match="sample sheet"):
        read_cohort(folder)
    entities = [{"entity_submitter_id": f"{A}-01A-11R-A001-07"}]
    cart = [{"file_id": "x", "file_name": "f0.txt", "associated_entities": entities}]
    (folder / "metadata.cart.json").write_text(json.dumps(cart))
    assert list(read_cohort(folder).patients) == [A]


def test_mixed_platforms_are_refused_until_settled(gdc):
    small, large = ["cg00000001|0.1", "cg00000002|0.2"], ["cg00000002|0.3", "cg00000003|0.4"]
    folder = gdc(*((f"s{n}", f"c{n}", "Tumor", x) for n, x in enumerate([large, small, large])))
    with pytest.raises(InputError, match="platforms="):
        read_cohort(folder)
    shared = read_cohort(folder, platforms="shared").views["methylation"]
    assert shared.to_dict("list") == {"cg00000002": [0.3, 0.2, 0.3]}
    assert list(read_cohort(folder, platforms="commonest").patients) == ["c0", "c2"]


def test_a_cbioportal_study(write, tmp_path):
    def profile(name, assay, datatype, *lines):
        fields = f"genetic_alteration_type: {assay}", f"datatype: {datatype}"
        write(f"meta_{name}.txt", *fields, f"data_filename: data_{name}.txt")
        write(f"data_{name}.txt", *lines)

    top = "#a|b|c", "#a|b|c", "#STRING|STRING|NUMBER", "#1|1|1"
    patients = "PATIENT_ID|OS_STATUS|OS_MONTHS", "p1|1:DECEASED|2", "p2|0:LIVING|4", "p3||"
    profile("clinical_patient", "CLINICAL", "PATIENT_ATTRIBUTES", *top, *patients)
    samples = "PATIENT_ID|SAMPLE_ID|X", "p1|s1|1", "p2|s2|1", "p3|s3|1"
    profile("clinical_sample", "CLINICAL", "SAMPLE_ATTRIBUTES", *top, *samples)
    header = "Hugo_Symbol|Entrez_Gene_Id|s1|s2|s3"
    profile("rna", "MRNA_EXPRESSION", "CONTINUOUS", header, "TP53|7157|5.5|6|7")
    profile("rna_z", "MRNA_EXPRESSION", "Z-SCORE", header, "TP53|7157|-1|0|1")
    long = "Hugo_Symbol|Entrez_Gene_Id|Sample_Id|Value", "MYC|4609|s1|2", "MYC|4609|s2|0"
    profile("cna", "COPY_NUMBER_ALTERATION", "DISCRETE_LONG", *long)
    profile("mutations", "MUTATION_EXTENDED", "MAF", MAF_HEADER, "TP53|Nonsense_Mutation|s1")
    write("case_lists/cases_sequenced.txt", "stable_id: x_sequenced", "case_list_ids: s1|s2")
    write("extra.tsv", header)
    write("meta_outside.txt", "datatype: PATIENT_ATTRIBUTES", "data_filename: ../secret.txt")

    cohort = read_cohort(tmp_path)
    assert cohort.kinds == {"cna": "calls", "mutations": "binary", "rna": "continuous"}
    assert cohort.views["mutations"]["TP53"].to_dict() == {"p1": 1, "p2": 0}
    assert cohort.survival.table["time"].tolist() == [60.875, 121.75]
    assert "secret" not in str(cohort.ledger)
    assert "extra.tsv: dropped" in str(cohort.ledger)
    profile("array", "MRNA_EXPRESSION", "CONTINUOUS", header, "TP53|7157|1|2|3")
    assert "array is read" in str(read_cohort(tmp_path).ledger)
    assert list(read_cohort(tmp_path, measure="rna_z").views) == ["cna", "mutations", "rna_z"]


def test_a_maf(write, tmp_path, warned):
    calls = (
        "TP53|Missense_Mutation|a",
        "TP53|Frame_Shift_Del|a",
        "MYC|Silent|b",
        "Unknown|Splice_Site|b",
    )
    write("m.maf", "#version 2.4", MAF_HEADER, *calls)
    write("x.tsv", "gene|a|b|c", "TP53|1|2|3")
    cohort = read_cohort(tmp_path)
    assert cohort.views["m"].to_dict() == {"TP53": {"a": 1, "b": 0}}
    assert "absent_from_maf=" in warned(cohort)
    assert read_cohort(tmp_path, absent_from_maf="wild-type").views["m"].loc["c", "TP53"] == 0


def test_a_firehose_folder(write, tmp_path, warned):
    x, y = f"{A}-01A-11R-A001-07", f"{B}-01A-11R-A001-07"
    write(
        "gdac.broadinstitute.org_X.Merge_rnaseqv2/X.rnaseqv2__unc__Level_3__RSEM_genes__data.data.txt",
        f"Hybridization REF|{x}|{x}|{y}|{y}",
        "",
        "gene_id|raw_count|scaled_estimate|raw_count|scaled_estimate",
        "TP53¦7157|10.5|0.1|20|0.2",
    )
    write(
        "X.clin.merged.picked.txt",
        f"Hybridization REF|{A.lower()}|{B.lower()}",
        "Composite Element REF|value|value",
        "vital_status|1|0",
        "days_to_death|30|NA",
        "days_to_last_followup|NA|60",
    )
    cohort = read_cohort(tmp_path)
    assert cohort.views["RSEM_genes"].to_dict("list") == {"TP53": [10.5, 20]}
    assert cohort.survival.table.to_numpy().tolist() == [[30, True], [60, False]]
    assert "measure=" in warned(cohort)


def test_a_geo_series_matrix(write):
    top = (
        '!Series_title|"A study"',
        '!Sample_characteristics_ch1|"tissue: tumor"|"age: 60"|"tissue: normal"',
        '!Sample_characteristics_ch1|"age: 50"|"tissue: tumor"|""',
        "!series_matrix_table_begin",
        '"ID_REF"|"GSM1"|"GSM2"|"GSM3"',
    )
    end = "!series_matrix_table_end"
    cohort = read_cohort(write("g.txt", *top, '"1_at"|1.5|null|3', '"2_at"|1|2|3', end))
    np.testing.assert_array_equal(cohort.views["g"], [[1.5, 1], [np.nan, 2]])
    assert cohort.clinical["age"].to_dict() == {"GSM1": 50, "GSM2": 60}
    with pytest.raises(InputError, match="holds no values"):
        read_cohort(write("g.txt", *top, end))


def test_gct(write):
    cohort = read_cohort(
        write("a.gct", "#1.3", "1|2|1|1", "id|pos|a|b", "dose||5|6", "TP53|17|1|2")
    )
    assert cohort.views["a"].to_dict("list") == {"TP53": [1, 2]}
    assert cohort.clinical["dose"].tolist() == [5, 6]
    body = "Name|Description|a", "ENSG00000141510.1|TP53|1.5"
    assert read_cohort(write("b.gct", "#1.2", "1|1", *body)).views["b"].loc["a", "TP53"] == 1.5
    with pytest.raises(InputError, match="promises 2 features"):
        read_cohort(write("b.gct", "#1.2", "2|1", *body))


def test_maxquant(write):
    def groups(measure):
        header = f"Protein IDs|Majority protein IDs|Intensity a|Intensity b|{measure} a|{measure} b"
        return write(
            "p.txt",
            f"{header}|Reverse",
            "P1;P2|P1;P2|1|1|500|0|",
            "P4|P4|1|1|9|8|",
            "P3|P3|1|1|7|7|+",
        )

    cohort = read_cohort(groups("LFQ intensity"))
    np.testing.assert_array_equal(cohort.views["p"][["P1", "P4"]], [[500, 9], [np.nan, 8]])
    assert (cohort.shape, cohort.kinds["p"]) == ((2, 2), "linear")
    with pytest.raises(InputError, match="measure="):
        read_cohort(groups("iBAQ"))
    assert read_cohort(groups("iBAQ"), measure="ibaq").views["p"].loc["a", "P1"] == 500


def test_a_10x_matrix_stays_sparse(write, tmp_path):
    counts = np.array([[0, 3], [400, 0], [9, 9]])
    with gzip.open(tmp_path / "matrix.mtx.gz", "wb") as file:
        scipy.io.mmwrite(file, scipy.sparse.coo_array(counts))
    genes = "ENSG00000141510|TP53|Gene Expression", "ENSG00000091831|ESR1|Gene Expression"
    write("features.tsv", *genes, "CD3|CD3|Antibody Capture")
    write("barcodes.tsv", "TTTT-1", "AAAA-1")
    frame = read_cohort(tmp_path).views["rna"]
    assert is_sparse(frame)
    assert frame.sparse.to_dense().to_dict("list") == {"TP53": [3, 0], "ESR1": [0, 400]}
    write("barcodes.tsv", "TTTT-1")
    with pytest.raises(InputError, match="does not list the 2 names"):
        read_cohort(tmp_path)


def test_the_clinical_data_resource_workbook(write, tmp_path):
    write("mrna.tsv", f"sample|{A}-01|{B}-01", "TP53|1.5|2.5")
    cdr = {
        "bcr_patient_barcode": [A, B],
        "OS": [1, 0],
        "OS.time": [5, 6],
        "PFI": [0, 1],
        "PFI.time": [3, 4],
    }
    with pd.ExcelWriter(tmp_path / "TCGA-CDR-SupplementalTableS1.xlsx") as book:
        pd.DataFrame(cdr).to_excel(book, sheet_name="TCGA-CDR")
        pd.DataFrame({"p": [0.1, 0.2], "q": [1, 2]}, ["ACC", "OV"]).to_excel(
            book, sheet_name="Tests"
        )
    survival = read_cohort(tmp_path, endpoint="pfi").survival
    assert (survival.table.to_numpy().tolist(), survival.unit) == ([[3, False], [4, True]], "days")
