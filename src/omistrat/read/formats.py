"""Every input format: how it is known, and what reads it. The first that fits is taken.

To add one, add a line to `FILES` or `SHEETS`. A long table, a table with annotation columns or a
file for each sample needs only an entry in the `LAYOUTS` of `portals.long`, `portals.wide` or
`portals.stacking`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from omistrat.cohort.faults import Faults
from omistrat.errors import InputError
from omistrat.read import annotated
from omistrat.read.generic import read_generic
from omistrat.read.header import NoTableError
from omistrat.read.intake import Intake
from omistrat.read.opening import open_sheets
from omistrat.read.portals import broad, geo, long, maf, per_sample, plates, segments, tenx, wide
from omistrat.read.portals.columns import has
from omistrat.read.portals.files import ANNOTATED, R_FILES, TABLES, DataFile
from omistrat.read.sheets import Sheet

ReadFiles = Callable[[list[DataFile], Intake], None]
ReadSheet = Callable[[Sheet, str, Intake], None]

_LARGEST_LFS_POINTER = 1024
_NOT_TABLES = re.compile(
    r"(?i)(?:[.~].*|(?:readme|licen[sc]e|manifest|changelog|md5sums?|sha256sums?|gdc_manifest)"
    r"(?:[\W_].*)?|annotations\.txt|thumbs\.db|.*\.(?:md|rst|pdf|docx?|pptx?|html?|png|jpe?g|svg|"
    r"tiff?|json|toml|ya?ml|xml|ini|log|out|err|py|ipynb|r|rmd|qmd|rproj|sh|fa|fasta|faa|fastq|bam|"
    r"bai|vcf|bed|gtf|gff3?|gmt|obo|gaf|md5|bak|tmp|part|pyc|omistrat|probemap|summary|rlf)"
    r"|.*SJ\.out\.tab)"
)


@dataclass(frozen=True)
class FileFormat:
    """A kind of file. Its reader gets all such files at once, since they may make one view.

    One that `needs_ids` is read last, when the other files have shown how samples are named.
    """

    name: str
    fits: Callable[[DataFile], object]
    read: ReadFiles
    needs_ids: bool = False


@dataclass(frozen=True)
class SheetFormat:
    """A layout of a table, whether that is in text, a workbook, Parquet or one of R's files."""

    name: str
    fits: Callable[[Sheet], object]
    read: ReadSheet


def read_sheet(sheet: Sheet, name: str, intake: Intake) -> None:
    """Read a table by its layout, unless the user has said what it is."""
    known = (each.read for each in SHEETS if sheet.role is None and each.fits(sheet))
    next(known, read_generic)(sheet, name, intake)


def _read_tables(files: list[DataFile], intake: Intake) -> None:
    faults = Faults()
    for file in files:
        with faults.gathered():
            _read_table_file(file, intake)
    faults.refuse()


def _read_table_file(file: DataFile, intake: Intake) -> None:
    try:
        _read_sheets(open_sheets(file.path, file.view, intake, file.text), intake)
        intake.sources.append(file.path)
    except NoTableError as error:
        # A note in a data folder is no fault, but an empty table is.
        if not file.in_folder or (file.suffix in TABLES and file.suffix != ".txt"):
            raise
        intake.skip(file.path.name, str(error), warn=True)


def _read_sheets(sheets: dict[str, Sheet], intake: Intake) -> None:
    stacked = segments.read_sheets_of_samples(sheets, intake)
    for name, sheet in sheets.items():
        try:
            if name not in stacked:
                read_sheet(sheet, name, intake)
        except NoTableError as error:
            if len(sheets) == 1:
                raise
            intake.skip(sheet.source, str(error), warn=True)


def _read_r_files(files: list[DataFile], intake: Intake) -> None:
    from omistrat.read.r import studies

    for file in files:
        _read_sheets(studies.read_file(file, intake), intake)


def _is_no_table(file: DataFile) -> bool:
    is_meant = not file.in_folder and file.suffix in TABLES
    return bool(_NOT_TABLES.fullmatch(file.name)) and not is_meant


def _is_lfs_pointer(file: DataFile) -> bool:
    is_small = file.path.stat().st_size < _LARGEST_LFS_POINTER
    return is_small and file.path.read_bytes().startswith(b"version https://git-lfs")


def _refuse(reason: str) -> ReadFiles:
    def refuse(files: list[DataFile], _: Intake) -> None:
        raise InputError(f"{files[0].path.name} {reason}")

    return refuse


def _pass_over(files: list[DataFile], intake: Intake) -> None:
    for file in files:
        intake.skip(file.path.name, "Not a data table.")


def _ends_in(*suffixes: str) -> Callable[[DataFile], bool]:
    return lambda file: file.suffix in suffixes


def _text_that(fits: Callable[[Sheet], bool]) -> Callable[[DataFile], bool]:
    return lambda file: file.text is not None and fits(file.text)


def _advise(advice: str) -> ReadFiles:
    def refuse(files: list[DataFile], intake: Intake) -> None:
        for file in files:
            if not file.in_folder:
                raise InputError(f"{file.path.name} {advice}")
            intake.skip(file.path.name, f"It {advice}", warn=True)

    return refuse


def _no_data(reason: str) -> ReadSheet:
    return lambda sheet, _, intake: intake.skip(sheet.source, reason)


FILES = (
    FileFormat("no table", _is_no_table, _pass_over),
    FileFormat(
        "archive",
        _ends_in(".tar", ".tgz", ".7z", ".rar"),
        _advise("is an archive. Unpack it, and give its folder."),
    ),
    FileFormat(
        "raw array",
        _ends_in(".cel", ".idat"),
        _advise("holds an array's raw signal. Normalise the arrays, and give that matrix."),
    ),
    FileFormat(
        "other binary",
        _ends_in(*".hdf5 .loom .npy .npz .pkl .pickle .mat .feather .sav .dta .qs".split()),  # noqa: SIM905
        _advise("is in a format that is not read. Save it as TSV, Parquet or h5ad."),
    ),
    FileFormat(
        "Git LFS pointer",
        _is_lfs_pointer,
        _refuse("is a Git LFS pointer, and not the data. Run `git lfs pull` in its repository."),
    ),
    FileFormat("10x", _ends_in(".mtx", ".h5"), tenx.read_files),
    FileFormat("AnnData or MuData", _ends_in(*ANNOTATED), annotated.read_files),
    FileFormat("R", _ends_in(*R_FILES), _read_r_files),
    FileFormat("SomaScan", _ends_in(".adat"), plates.read_adat_files),
    FileFormat("MAF", _text_that(maf.is_maf), maf.read_files),
    FileFormat("segments", _text_that(segments.is_segmentation), segments.read_files),
    FileFormat(
        "GEO series without values",
        _text_that(geo.is_without_values),
        geo.read_files_without_values,
        needs_ids=True,
    ),
    FileFormat(
        "a sample in each file", per_sample.is_sample, per_sample.read_files, needs_ids=True
    ),
    FileFormat("tables", lambda _: True, _read_tables),
)

SHEETS = (
    SheetFormat(
        "GDC manifest",
        lambda sheet: has(sheet, "id", "filename", "md5"),
        _no_data("A GDC manifest: it lists files, and holds no data."),
    ),
    SheetFormat(
        "GDC sample sheet",
        lambda sheet: has(sheet, "File ID", "File Name", "Sample ID"),
        _no_data("A GDC sample sheet. Give its folder, with its files."),
    ),
    SheetFormat("MAF", maf.is_maf, maf.read_sheet),
    SheetFormat("segments", segments.is_segmentation, segments.read_sheet),
    SheetFormat("GEO series matrix", geo.is_series_matrix, geo.read_sheet),
    SheetFormat("GCT", broad.is_gct, broad.read_gct),
    SheetFormat("Firehose matrix", broad.is_firehose, broad.read_firehose),
    SheetFormat("GISTIC all_lesions", broad.is_lesions, broad.read_lesions),
    SheetFormat("Olink NPX", plates.is_olink, plates.read_olink),
    SheetFormat("Metabolon", plates.is_metabolon, plates.read_metabolon),
    SheetFormat("long table", long.layout_of, long.read_sheet),
    SheetFormat("annotation columns", wide.layout_of, wide.read_sheet),
)
