"""The tables in a file, whose suffix tells its format."""

import re
from pathlib import Path

from omistrat.errors import InputError
from omistrat.read.header import NoTableError
from omistrat.read.intake import Intake
from omistrat.read.sheets import Sheet, TextSheet
from omistrat.read.workbooks import ParquetSheet, workbook_grids, workbook_sheet

COMPRESSED = re.compile(r"(?i)\.(?:gz|bgz|bz2|xz|zip)$")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# Excel's binary format, its zipped one, and its XML and HTML.
_WORKBOOK_SIGNATURES = (b"\xd0\xcf\x11\xe0", b"PK\x03\x04", b"<")
PARQUET = (".parquet", ".pq")


def is_text_named_xls(path: Path) -> bool:
    """Sequencing services end their tab-separated tables in .xls, so that Excel opens them."""
    if path.suffix.lower() != ".xls":
        return False
    with path.open("rb") as file:
        return not file.read(4).startswith(_WORKBOOK_SIGNATURES)


def open_sheets(
    path: Path, view: str, intake: Intake, opened: Sheet | None = None
) -> dict[str, Sheet]:
    """The tables in a file, by the name that each would have as a view. A lone one is `view`.

    A text file that was `opened` to tell its format is not opened again.
    """
    sheets = {view: opened} if opened else _open(path, view, intake)
    for sheet in sheets.values():
        delimiter = sheet.head.delimiter if isinstance(sheet, TextSheet) else None
        intake.note(
            sheet.source,
            encoding=sheet.encoding,
            delimiter=delimiter,
            header_row=sheet.head.header_row,
        )
    return sheets


def _open(path: Path, view: str, intake: Intake) -> dict[str, Sheet]:
    suffix, options = path.suffix.lower(), intake.options
    if suffix in PARQUET:
        return {view: ParquetSheet(path, options)}
    if suffix in WORKBOOKS and not is_text_named_xls(path):
        return _workbook_sheets(path, view, intake)
    packed = Path(path.stem).suffix.lower() if COMPRESSED.search(path.name) else ""
    if packed in WORKBOOKS + PARQUET and packed != ".xls":
        raise InputError(f"{path.name} is compressed twice over. Unpack it first.")
    return {view: TextSheet.of_file(path, options)}


def _workbook_sheets(path: Path, view: str, intake: Intake) -> dict[str, Sheet]:
    sheets: dict[str, Sheet] = {}
    grids = workbook_grids(path)
    for title, grid in grids.items():
        source = path.name if len(grids) == 1 else f"{path.name} [{title}]"
        try:
            if not intake.skips(source, title):
                sheets[title] = workbook_sheet(source, grid, intake.options)
        except NoTableError:
            intake.skip(source, "This sheet holds no table.")
    if not sheets:
        raise InputError(f"{path.name} holds no table on any sheet.")
    # A saved reading that leaves a sheet out must not rename the view beside it.
    others = (f"{path.name} [{title}]" for title in grids if title not in sheets)
    by_role = any(intake.options.of_file(source).role for source in others)
    return {view: next(iter(sheets.values()))} if len(sheets) == 1 and not by_role else sheets
