"""TCGA projects from the API of the Genomic Data Commons."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from omistrat.download.folder import copy_into, fetch_cached, safe_name
from omistrat.download.transfer import DownloadError, get_json
from omistrat.errors import check_choice, unknown_name
from omistrat.parallel import run_tasks, using_jobs
from omistrat.result_folder import whole_folder

SERVER = "https://api.gdc.cancer.gov"
PAGE_SIZE = 500
_CONNECTIONS = 4

VIEW_FILTERS = {
    "mrna": {
        "data_type": "Gene Expression Quantification",
        "analysis.workflow_type": "STAR - Counts",
    },
    "mirna": {"data_type": "miRNA Expression Quantification"},
    "methylation": {"data_type": "Methylation Beta Value"},
    "cnv": {"data_type": "Gene Level Copy Number", "analysis.workflow_type": "ASCAT3"},
    "mutation": {"data_type": "Masked Somatic Mutation"},
    "protein": {"data_type": "Protein Expression Quantification"},
}
_SAMPLE_FIELDS = {
    "Sample ID": "submitter_id",
    "Tissue Type": "tissue_type",
    "Tumor Descriptor": "tumor_descriptor",
}
_FILE_FIELDS = [
    *("file_id", "file_name", "md5sum", "data_category", "data_type", "platform"),
    "cases.submitter_id",
    *(f"cases.samples.{field}" for field in _SAMPLE_FIELDS.values()),
]
_DEMOGRAPHIC_FIELDS = ["vital_status", "days_to_death", "age_at_index", "sex_at_birth"]
_FOLLOW_UP_FIELDS = {"diagnoses": "days_to_last_follow_up", "follow_ups": "days_to_follow_up"}
_CASE_FIELDS = [
    *("submitter_id", "diagnoses.ajcc_pathologic_stage", "diagnoses.diagnosis_is_primary_disease"),
    *(f"demographic.{field}" for field in _DEMOGRAPHIC_FIELDS),
    *(f"{group}.{field}" for group, field in _FOLLOW_UP_FIELDS.items()),
]

Record = dict[str, Any]


def download_tcga(
    project: str,
    out: str | Path,
    *,
    views: Sequence[str] = ("mrna", "mirna"),
    server: str = SERVER,
) -> Path:
    """Download a TCGA project's open files as the GDC lays them out, ready for `read_cohort`.

    Parameters
    ----------
    project
        Such as ``BRCA`` or ``TCGA-BRCA``.
    out
        The folder to make.
    views
        Any of mrna, mirna, methylation, cnv, mutation and protein. Of several methylation
        platforms, the one with the most files is taken.
    server
        The address of the API, or of a mirror.

    Examples
    --------
    >>> download_tcga("ACC", "acc", views=["mrna", "mutation"])  # doctest: +SKIP
    """
    for view in views:
        check_choice("GDC view", view, VIEW_FILTERS)
    server = server.rstrip("/")
    out = Path(out).expanduser()
    with whole_folder(out, "download") as folder:
        project = _project_id(server, project)
        files = [file for view in dict.fromkeys(views) for file in _files(server, project, view)]
        cases = _search(server, "cases", {"project.project_id": project}, _CASE_FIELDS)

        def fetch(file: Record) -> None:
            file_id, name = safe_name(file["file_id"]), safe_name(file["file_name"])
            cached = fetch_cached(f"{server}/data/{file_id}", name, md5=file["md5sum"])
            copy_into(cached, folder / file_id / name)

        with using_jobs(_CONNECTIONS):
            run_tasks(fetch, files, f"Downloading {len(files):,} files")
        sheet = pd.DataFrame([_sheet_row(file, project) for file in files])
        sheet.to_csv(folder / "gdc_sample_sheet.tsv", sep="\t", index=False)
        if cases:
            clinical = pd.DataFrame([_clinical_row(case) for case in cases])
            clinical.to_csv(folder / "clinical.tsv", sep="\t", index=False)
    return out


def _search(server: str, endpoint: str, wanted: dict[str, str], fields: list[str]) -> list[Record]:
    """Every hit, page by page. The sort keeps pages from overlapping."""
    terms = [{"op": "in", "content": {"field": f, "value": [value]}} for f, value in wanted.items()]
    query = {
        "filters": {"op": "and", "content": terms},
        "fields": ",".join(fields),
        "sort": f"{endpoint.removesuffix('s')}_id:asc",
        "format": "JSON",
        "size": PAGE_SIZE,
    }
    hits: list[Record] = []
    while True:
        reply = get_json(f"{server}/{endpoint}", query | {"from": len(hits)})
        try:
            page, total = reply["data"]["hits"], reply["data"]["pagination"]["total"]
        except (KeyError, TypeError) as error:
            raise DownloadError(f"{server}/{endpoint} did not answer as the GDC does.") from error
        hits += page
        if len(hits) >= total:
            return hits
        if not page:
            raise DownloadError(f"The GDC sent {len(hits):,} of {total:,} {endpoint}. Try again.")


def _project_id(server: str, project: str) -> str:
    wanted = f"TCGA-{project.strip().upper().removeprefix('TCGA-')}"
    projects = _search(server, "projects", {"program.name": "TCGA"}, ["project_id"])
    known = [hit["project_id"] for hit in projects]
    if wanted not in known:
        raise unknown_name("TCGA project", project, [name.removeprefix("TCGA-") for name in known])
    return wanted


def _files(server: str, project: str, view: str) -> list[Record]:
    wanted = {"cases.project.project_id": project, "access": "open", **VIEW_FILTERS[view]}
    files = _search(server, "files", wanted, _FILE_FIELDS)
    if not files:
        raise DownloadError(f"The GDC has no open {view} files for {project}. Change `views=`.")
    if view != "methylation":
        return files
    platform = Counter(file.get("platform") for file in files).most_common(1)[0][0]
    return [file for file in files if file.get("platform") == platform]


def _sheet_row(file: Record, project: str) -> Record:
    """A row of the portal's sample sheet, where a tumour-normal pair has parallel lists."""
    pairs = [(case, sample) for case in file["cases"] for sample in case.get("samples", [{}])]
    return {
        "File ID": file["file_id"],
        "File Name": file["file_name"],
        "Data Category": file["data_category"],
        "Data Type": file["data_type"],
        "Project ID": project,
        "Case ID": ", ".join(case["submitter_id"] for case, _ in pairs),
    } | {
        column: ", ".join(sample.get(field) or "Not Reported" for _, sample in pairs)
        for column, field in _SAMPLE_FIELDS.items()
    }


def _clinical_row(case: Record) -> Record:
    demographic = case.get("demographic") or {}
    row = {"cases.submitter_id": case["submitter_id"]}
    row |= {f"demographic.{field}": demographic.get(field) for field in _DEMOGRAPHIC_FIELDS}
    for group, field in _FOLLOW_UP_FIELDS.items():
        days = [record[field] for record in case.get(group, []) if record.get(field) is not None]
        row[f"{group}.{field}"] = max(days, default=None)
    stages = (
        diagnosis.get("ajcc_pathologic_stage")
        for diagnosis in case.get("diagnoses", [])
        if diagnosis.get("diagnosis_is_primary_disease") is not False
    )
    return row | {"diagnoses.ajcc_pathologic_stage": next(filter(None, stages), None)}
