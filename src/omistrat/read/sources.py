"""Which files there are, and which reader takes each."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from omistrat.errors import InputError, check_choice, examples
from omistrat.read import annotated
from omistrat.read.generic import read_generic
from omistrat.read.header import NoTableError
from omistrat.read.intake import ClinicalTable, Intake
from omistrat.read.options import ReadOptions
from omistrat.read.portals import cbioportal, gdc, per_sample, tenx
from omistrat.read.portals.layouts import read_layout
from omistrat.read.portals.stacking import layout_of
from omistrat.read.sheets import Sheet, TextSheet
from omistrat.read.tables import read_table
from omistrat.read.workbooks import ParquetSheet, workbook_sheet, workbook_texts

_COMPRESSED = re.compile(r"(?i)\.(?:gz|bgz|bz2|xz|zip)$")
_TEXT = (".tsv", ".csv", ".tab", ".txt", ".gct", ".maf", ".counts", ".dat")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_ANNOTATED = (".h5ad", ".h5mu")
_TABLES = _TEXT + _WORKBOOKS + _PARQUET + _ANNOTATED
_NOT_TABLES = re.compile(
    r"(?i)(?:[.~].*|(?:readme|licen[sc]e|manifest|changelog|md5sums?|sha256sums?|gdc_manifest)"
    r"(?:[\W_].*)?|annotations\.txt|thumbs\.db|.*\.(?:md|rst|pdf|docx?|pptx?|html?|png|jpe?g|svg|"
    r"tiff?|json|toml|ya?ml|xml|ini|log|out|err|py|ipynb|r|rmd|sh|fa|fasta|faa|fastq|bam|vcf|bed|"
    r"gtf|gff3?|gmt|obo|gaf|seg|md5|bak|tmp|part|pyc|omistrat|probemap))"
)
_FROM_R = (
    "Save each matrix and the clinical table with write.csv(x, 'NAME.csv'); they are assay(x) and "
    "colData(x) of a SummarizedExperiment, and exprs(x) and pData(x) of an ExpressionSet."
)
# What a workbook starts with. Sequencing services often call tab-separated text ".xls".
_WORKBOOK_SIGNATURES = (b"PK", b"\xd0\xcf")
_OTHER_FORMATS = {
    r"tar|tgz": "is an archive. Unpack it, and give its folder.",
    r"rds": "is in R's own format. In R, x <- readRDS(FILE) opens it. " + _FROM_R,
    r"rda|rdata": "is in R's own format. In R, print(load(FILE)) names its objects. " + _FROM_R,
    r"hdf5|loom|npy|npz|pkl|pickle|mat|feather|sav|dta": "is in a format that is not read. "
    "Save it as TSV, Parquet or h5ad.",
}
# Archives from the portals unpack into folders of these names, beside the rest of the download.
_PORTAL_FOLDER = re.compile(r"gdac\.broadinstitute\.org_.*|clinical(?:\..*)?")


def gather(data: Any, options: ReadOptions) -> Intake:
    """Read whatever `data` names, without yet relating the files to each other."""
    intake = Intake(options)
    items = list(data) if isinstance(data, list | tuple) else [data]
    clinical = [] if options.clinical is None else options.clinical
    tables = list(clinical) if isinstance(clinical, list | tuple) else [clinical]
    for table in tables:
        _read_given_clinical(table, intake)
    for item in items:
        if hasattr(item, "obs_names"):
            annotated.read_object(item, "data", type(item).__name__, intake)
    paths = [_existing(item) for item in items if not hasattr(item, "obs_names")]
    for folder in sorted({path for path in paths if path.is_dir()}):
        _read_folder(folder, intake)
    _read_files(sorted({path for path in paths if not path.is_dir()}), intake, in_folder=False)

    if not intake.offered_measures:
        reason = "No file holds several measures of a sample, so there was nothing to choose."
        intake.ledger.record("--measure", "assumed", "values", reason, options.measure)
    for name in options.measure if intake.offered_measures else ():
        check_choice("measure", name.lower(), {each.lower() for each in intake.offered_measures})
    return intake


def _existing(item: Any) -> Path:
    if not isinstance(item, str | os.PathLike):
        raise InputError(
            f"read_cohort takes paths, an AnnData or a MuData, not a {type(item).__name__}. "
            "For DataFrames, use Cohort({'mrna': frame})."
        )
    path = Path(item).expanduser()
    if not path.exists():
        beside = sorted(each.name for each in path.parent.glob("[!.]*"))
        listing = f" {path.parent} holds {examples(beside, 6)}." if beside else ""
        lists = "" if path.suffix else " If it belongs to an option, join its values with commas."
        raise InputError(f"{path} does not exist. Check the path.{listing}{lists}")
    if not path.is_dir() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content in a file first.")
    return path


def _read_given_clinical(given: Any, intake: Intake) -> None:
    if isinstance(given, pd.DataFrame):
        frame = given.rename(columns=str)
        numbered = isinstance(frame.index, pd.RangeIndex) and frame.index.name is None
        index_name = str(frame.index.name or "index")
        if not numbered and index_name not in frame:
            frame = frame.rename_axis(index_name).reset_index()
        tables = [ClinicalTable("the clinical DataFrame", frame.reset_index(drop=True))]
    else:
        path = _existing(given)
        if advice := _advice_for(_suffix(path)):
            raise InputError(f"{path.name} {advice}")
        sheets = _sheets(path, intake).values()
        tables = [read_table(sheet, intake.ledger) for sheet in sheets]
        intake.sources.append(path)
    intake.tables += tables
    intake.taken_for |= {table.source: "clinical table" for table in tables}


def _read_folder(folder: Path, intake: Intake) -> None:
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    files = [path for path in entries if path.is_file()]
    if cbioportal.is_study(folder, intake.options.encoding):
        cbioportal.read_study(folder, intake)
        for path in files:
            if path.name not in intake.taken_for and not path.name.startswith("meta_"):
                intake.skip(path.name, "No meta file describes it; give it by name to read it.")
        return
    used = gdc.read_download(folder, files, intake)
    used |= per_sample.read_folders([path for path in entries if path not in used], intake)
    _read_files([path for path in files if path not in used], intake, in_folder=True)
    for inner in entries:
        if inner in used or inner.is_file() or intake.skips(f"{inner.name}/", inner.name):
            continue
        is_part = inner.is_dir() and (
            _PORTAL_FOLDER.fullmatch(inner.name) or tenx.is_matrix_folder(inner)
        )
        if is_part and not inner.is_symlink():
            _read_folder(inner, intake)
        else:
            intake.skip(
                f"{inner.name}/", "A folder inside the data folder; give it by name to read it."
            )


def _read_files(paths: list[Path], intake: Intake, *, in_folder: bool) -> None:
    single_samples: list[Path] = []
    # A sparse matrix goes first, since it claims the lists of names beside it.
    for path in sorted(paths, key=lambda path: _suffix(path) != ".mtx"):
        suffix = _suffix(path)
        if any(path.name == read.name and path.samefile(read) for read in intake.sources):
            continue
        if intake.skips(path.name, path.name, str(path)):
            continue
        if _NOT_TABLES.fullmatch(_COMPRESSED.sub("", path.name)) and (
            in_folder or suffix not in _TABLES
        ):
            intake.skip(path.name, "Not a data table.")
        elif advice := _advice_for(suffix):
            if not in_folder:
                raise InputError(f"{path.name} {advice}")
            intake.skip(path.name, f"It {advice}", warn=True)
        elif suffix == ".mtx":
            tenx.read_matrix_file(path, intake)
        elif suffix in _ANNOTATED:
            annotated.read_file(path, _view_name(path), intake)
        else:
            try:
                if suffix == ".h5":
                    tenx.read_h5(path, intake)
                else:
                    single_samples += _read_sheets(path, intake)
            except NoTableError as error:
                # A note in a data folder is no fault, but an empty table is.
                if not in_folder or (suffix in _TABLES and suffix != ".txt"):
                    raise
                intake.skip(path.name, str(error), warn=True)
    per_sample.read_files(single_samples, intake)


def _read_sheets(path: Path, intake: Intake) -> list[Path]:
    """Read a file's tables, or hand the file back if it is one sample among others."""
    sheets = _sheets(path, intake)
    for name, sheet in sheets.items():
        if _suffix(path) not in _WORKBOOKS + _PARQUET and layout_of(sheet):
            return [path]
        try:
            if not read_layout(sheet, name, intake):
                read_generic(sheet, name, intake)
        except NoTableError as error:
            if len(sheets) == 1:
                raise
            intake.skip(sheet.source, str(error), warn=True)
    intake.sources.append(path)
    return []


def _suffix(path: Path) -> str:
    return Path(_COMPRESSED.sub("", path.name)).suffix.lower()


def _advice_for(suffix: str) -> str | None:
    return next(
        (text for kind, text in _OTHER_FORMATS.items() if re.fullmatch(kind, suffix[1:])), None
    )


def _view_name(path: Path) -> str:
    plain = Path(_COMPRESSED.sub("", path.name))
    return plain.stem if plain.suffix.lower() in _TABLES else plain.name


def _is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) in _WORKBOOK_SIGNATURES


def _sheets(path: Path, intake: Intake) -> dict[str, Sheet]:
    """The tables in a file, by the name that each would have as a view."""
    name, suffix, options = _view_name(path), path.suffix.lower(), intake.options
    if suffix in _PARQUET:
        return {name: ParquetSheet(path, options)}
    if _suffix(path) in _WORKBOOKS + _PARQUET and suffix not in _WORKBOOKS:
        raise InputError(f"{path.name} is compressed twice over. Unpack it first.")
    if suffix not in _WORKBOOKS or (suffix == ".xls" and not _is_workbook(path)):
        return {name: TextSheet.of_file(path, options)}
    sheets: dict[str, Sheet] = {}
    texts = workbook_texts(path)
    for title, text in texts.items():
        source = path.name if len(texts) == 1 else f"{path.name} [{title}]"
        try:
            if not intake.skips(source, title):
                sheets[title] = workbook_sheet(source, text, options)
        except NoTableError:
            intake.skip(source, "This sheet holds no table.")
    if not sheets:
        raise InputError(f"{path.name} holds no table on any sheet.")
    return {name: next(iter(sheets.values()))} if len(sheets) == 1 else sheets
