"""Each client against a loopback server that answers as its portal's documentation says."""

import gzip
import hashlib
import io
import json
import tarfile

import numpy as np
import pandas as pd
import pytest

from omistrat import read_cohort
from omistrat.download import gdc

PATIENTS = [f"TCGA-AB-{number:04d}" for number in range(5)]
GENES = {"ENSG00000141510.18": "TP53", "ENSG00000091831.24": "ESR1", "ENSG00000141736.14": "ERBB2"}
COUNTS = pd.DataFrame(np.arange(15).reshape(3, 5) ** 4, list(GENES.values()), PATIENTS)


def star_counts(counts):
    header = (
        "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\t"
        "stranded_second\ttpm_unstranded\tfpkm_unstranded\tfpkm_uq_unstranded\n"
    )
    kinds = ("unmapped", "multimapping", "noFeature", "ambiguous")
    rows = [f"N_{kind}\t\t\t9\t9\t9\t\t\t\n" for kind in kinds]
    rows += [f"{i}\t{g}\tprotein_coding\t{counts[g]}\t1\t1\t.5\t.5\t.5\n" for i, g in GENES.items()]
    return (header + "".join(rows)).encode()


def paged(hits_for):
    def route(request):
        query = json.loads(request.body)
        terms = {t["content"]["field"]: t["content"]["value"] for t in query["filters"]["content"]}
        hits, start = hits_for(terms), query["from"]
        page = hits[start : start + query["size"]]
        pagination = {"count": len(page), "total": len(hits), "size": query["size"], "from": start}
        return {"data": {"hits": page, "pagination": pagination}, "warnings": {}}

    return route


@pytest.fixture
def gdc_files(server, monkeypatch):
    monkeypatch.setattr(gdc, "PAGE_SIZE", 2)
    samples = [(patient, "01A", "Tumor", "Primary") for patient in PATIENTS]
    files = []
    for patient, code, tissue, descriptor in [*samples, (PATIENTS[0], "11A", "Normal", None)]:
        file_id, body = (
            f"0000000{len(files)}-aaaa-bbbb-cccc-000000000000",
            star_counts(COUNTS[patient]),
        )
        server.routes[f"/data/{file_id}"] = body
        sample = {"submitter_id": f"{patient}-{code}", "tissue_type": tissue}
        files.append(
            {
                "file_id": file_id,
                "file_name": f"{len(files)}.rna_seq.augmented_star_gene_counts.tsv",
                "md5sum": hashlib.md5(body).hexdigest(),
                "data_category": "Transcriptome Profiling",
                "data_type": "Gene Expression Quantification",
                "cases": [
                    {
                        "submitter_id": patient,
                        "samples": [sample | {"tumor_descriptor": descriptor}],
                    }
                ],
            }
        )
    alive = {
        "demographic": {"vital_status": "Alive"},
        "diagnoses": [{"days_to_last_follow_up": 10}],
        "follow_ups": [{"days_to_follow_up": 900}, {"days_to_follow_up": None}],
    }
    dead = {"demographic": {"vital_status": "Dead", "days_to_death": 300}}
    cases = [
        {"submitter_id": p} | c
        for p, c in zip(PATIENTS, [dead, alive, alive, dead, {}], strict=True)
    ]
    server.routes["/projects"] = paged(lambda _: [{"project_id": "TCGA-LAML"}])
    server.routes["/cases"] = paged(lambda _: cases)
    server.routes["/files"] = paged(
        lambda terms: [file for file in files if file["data_type"] in terms["data_type"]]
    )
    return files


def download_tcga(command, server, out, project="laml", views="mrna"):
    return command(
        "download", "tcga", project, "--views", views, "--server", server.url, "--out", out
    )


def test_a_gdc_project_ends_in_a_folder_that_reads(command, server, gdc_files, tmp_path):
    assert download_tcga(command, server, tmp_path / "laml").status == 0
    cohort = read_cohort(tmp_path / "laml")
    (view,) = cohort.views.values()
    np.testing.assert_array_equal(view.loc[PATIENTS, COUNTS.index], COUNTS.T)
    assert [len(normals) for normals in cohort.normals.values()] == [1]
    assert cohort.survival.table.to_numpy().tolist() == [[300, 1], [900, 0], [900, 0], [300, 1]]


def test_a_failed_gdc_download_leaves_no_folder_and_goes_on_from_the_cache(
    command, server, gdc_files, tmp_path
):
    last = f"/data/{gdc_files[-1]['file_id']}"
    body, server.routes[last] = server.routes[last], server.Reply({"message": "down"}, status=500)
    assert download_tcga(command, server, tmp_path / "laml").status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["cache"]
    server.routes[last] = body
    server.requests.clear()
    assert download_tcga(command, server, tmp_path / "laml").status == 0
    assert [request.path for request in server.requests if request.method == "GET"] == [last]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"project": "LAMP"}, "Did you mean 'LAML'"), ({"views": "mirna"}, "no open mirna files")],
)
def test_empty_gdc_replies_are_explained(command, server, gdc_files, tmp_path, options, message):
    finished = download_tcga(command, server, tmp_path / "out", **options)
    assert finished.status == 2
    assert message in finished.err


def test_a_file_name_from_the_server_cannot_leave_the_folder(command, server, gdc_files, tmp_path):
    gdc_files[0]["file_name"] = "../../../escaped"
    assert download_tcga(command, server, tmp_path / "out").status == 2
    assert not list(tmp_path.rglob("escaped"))


def test_a_cbioportal_study_ends_in_a_folder_that_reads(command, server, tmp_path):
    clinical = "#a\n#b\n#c\n#d\nPATIENT_ID\tOS_MONTHS\tOS_STATUS\n" + "".join(
        f"{patient}\t12\t{['0:LIVING', '1:DECEASED'][i % 2]}\n"
        for i, patient in enumerate(PATIENTS)
    )
    files = {
        "meta_study.txt": "cancer_study_identifier: aml_test\n",
        "meta_clinical_patient.txt": "genetic_alteration_type: CLINICAL\n"
        "datatype: PATIENT_ATTRIBUTES\ndata_filename: data_clinical_patient.txt\n",
        "data_clinical_patient.txt": clinical,
        "meta_mrna.txt": "genetic_alteration_type: MRNA_EXPRESSION\ndatatype: CONTINUOUS\n"
        "stable_id: mrna\ndata_filename: data_mrna.txt\n",
        "data_mrna.txt": COUNTS.add_suffix("-01").to_csv(sep="\t", index_label="Hugo_Symbol"),
        "meta_panels.txt": "datatype: GENE_PANEL_MATRIX\ndata_filename: data_panels.txt\n",
        "data_panels.txt": f"SAMPLE_ID\tmutations\n{PATIENTS[0]}-01\tSMALL\n",
    }
    server.routes["/api/gene-panels/SMALL"] = {"genes": [{"hugoGeneSymbol": "TP53"}]}
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"aml_test/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    server.routes |= {"/aml_test.tar.gz": archive.getvalue(), "/study_list.json": ["aml_test"]}
    options = "--server", server.url, "--out", tmp_path / "study"

    assert "Did you mean 'aml_test'" in command("download", "cbioportal", "aml_tst", *options).err
    assert command("download", "cbioportal", "aml_test", *options).status == 0
    cohort = read_cohort(tmp_path / "study")
    assert cohort.shape == (5, 3)
    assert cohort.survival.table["event"].sum() == 2
    assert "gene_list: TP53" in (tmp_path / "study/data_gene_panel_SMALL.txt").read_text()
    assert "already exists" in command("download", "cbioportal", "aml_test", *options).err


def test_xena_datasets_end_in_a_folder_that_reads(command, server, tmp_path):
    matrix = np.log2(COUNTS + 1).add_suffix("-03").to_csv(sep="\t", index_label="sample")
    survival = "sample\t_PATIENT\tOS\tOS.time\n" + "".join(
        f"{patient}-03\t{patient}\t{i % 2}\t{100 + i}\n" for i, patient in enumerate(PATIENTS)
    )
    server.routes |= {
        "/download/TCGA.LAML.sampleMap/HiSeqV2.gz": gzip.compress(matrix.encode()),
        "/download/survival/LAML_survival.txt.gz": server.Reply(status=403),
        "/download/survival/LAML_survival.txt": survival,
    }
    ways = {
        "code": ["LAML", "--views", "mrna"],
        "ids": ["TCGA.LAML.sampleMap/HiSeqV2", "survival/LAML_survival.txt"],
    }
    for way, arguments in ways.items():
        options = "--hub", server.url, "--out", tmp_path / way
        assert command("download", "xena", *arguments, *options).status == 0
        cohort = read_cohort(tmp_path / way)
        assert cohort.shape == (5, 3)
        assert cohort.survival.table["time"].tolist() == [100, 101, 102, 103, 104]
    options = "--hub", server.url, "--out", tmp_path / "all"
    absent = command("download", "xena", "LAML", "--views", "mrna,mirna", *options)
    assert "no dataset 'TCGA.LAML.sampleMap/miRNA_HiSeq_gene'" in absent.err
    default = command("download", "xena", "LAML", *options)
    assert "little or no mirna or cnv" in default.err
    assert "Ready: omistrat run" in default.out


def test_xena_takes_the_platform_with_the_most_samples(command, server, tmp_path):
    matrix = np.log2(COUNTS + 1).add_suffix("-01")
    for dataset, columns in {"HiSeqV2": 2, "GAV2": 5, "miRNA_GA_gene": 3}.items():
        text = matrix.iloc[:, :columns].to_csv(sep="\t", index_label="sample")
        server.routes[f"/download/TCGA.UCEC.sampleMap/{dataset}"] = text
    done = command("download", "xena", "UCEC", "--hub", server.url, "--out", tmp_path / "x")
    assert "TCGA.UCEC.sampleMap/HiSeqV2" in done.err
    assert read_cohort(tmp_path / "x").presence.sum().to_dict() == {"mirna": 3, "mrna": 5}


def test_a_download_that_does_not_read_is_not_called_ready(command, server, tmp_path):
    server.routes["/download/odd.tsv"] = "\ta\tb\nc\t1.5\t2\nd\t3\t4\n"
    done = command("download", "xena", "odd.tsv", "--hub", server.url, "--out", tmp_path / "x")
    assert "Ready" not in done.out
    assert "--patients-in" in done.out
