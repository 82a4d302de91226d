"""Excel, OpenDocument and Parquet files as sheets."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from omistrat.errors import InputError
from omistrat.limits import check_memory
from omistrat.read.fields import clean
from omistrat.read.header import Head, head_of_rows
from omistrat.read.options import ReadOptions
from omistrat.read.sheets import ColumnSheet, FrameSheet, preview_height, text_rows
from omistrat.read.streams import check_unpacked_size, damaged

_BYTES_A_WORKBOOK_CELL = 80
# A sheet is held whole, from corner to corner, so only this many cells may be mostly empty.
_MOST_EMPTY_CELLS = 2**22
_MOST_TITLE_ROWS = 30


def workbook_grids(path: Path) -> dict[str, pd.DataFrame]:
    """The cells of each visible sheet of several columns, indexed by their row from 0."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_workbook_size(path)
        book = CalamineWorkbook.from_path(str(path))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise damaged(path, error) from error
    used = {}
    for name, sheet in sheets.items():
        grid = pd.DataFrame(sheet.to_python(skip_empty_area=False), dtype=object)
        filled = grid != ""
        if filled.any().sum() > 1:
            used[name] = grid.loc[filled.any(axis=1), filled.any().cummax()]
    return used


def workbook_sheet(source: str, grid: pd.DataFrame, options: ReadOptions) -> FrameSheet:
    """The table in one of `workbook_grids`."""
    top = grid.head(_MOST_TITLE_ROWS + preview_height(grid.shape[1]))
    rows = dict(zip(top.index, text_rows(top), strict=True))
    head = head_of_rows(source, rows, options.of_file(source).header_row)
    return FrameSheet(source, grid[grid.index >= head.body_start], options, head)


def _check_workbook_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_unpacked_size(path.name, size)
        cure = "Save it as tab-separated text."
        check_memory(4 * size, path.name, cure)
        for member in archive.infolist():
            with archive.open(member) as part:
                corner = re.search(rb'<dimension ref="\w+:(([A-Z]{1,3})(\d+))"', part.read(4096))
            if not corner:
                continue
            width = sum((code - 64) * 26**power for power, code in enumerate(corner[2][::-1]))
            cells = width * int(corner[3])
            if cells > max(_MOST_EMPTY_CELLS, member.file_size):
                raise InputError(
                    f"{path.name} has a sheet that reaches to the cell {corner[1].decode()} and is "
                    "nearly all empty, so there is a stray cell far from the table. Delete the "
                    "rows and columns beyond the table, or copy the table to a new workbook."
                )
            check_memory(_BYTES_A_WORKBOOK_CELL * cells, path.name, cure)


class ParquetSheet(ColumnSheet):
    """A Parquet file, read a few columns at a time. An index that pandas stored comes first."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        import pyarrow.parquet as pq

        self._path = path
        try:
            self._file = pq.ParquetFile(path, thrift_string_size_limit=2**30)
        except (pa.ArrowException, OSError) as error:
            raise damaged(path, error) from error
        schema = self._file.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        stored = [name for name in index if isinstance(name, str)]
        self._names = stored + [name for name in schema.names if name not in stored]
        if len(set(self._names)) < len(self._names):
            raise InputError(f"{path.name} repeats a column's name. Rename one of them.")
        header = ["" if name.startswith("__index_level_") else clean(name) for name in self._names]
        first = next(self._file.iter_batches(preview_height(len(header))), None)
        preview = text_rows(_as_frame(first.select(self._names))) if first else []
        head = Head("\t", [], header, preview, 0)
        super().__init__(path.name, head, options, self._file.metadata.num_rows)

    def _columns(self, positions: Sequence[int]) -> pd.DataFrame:
        names = [self._names[position] for position in positions]
        try:
            return _as_frame(self._file.read(names, use_threads=False).select(names))
        except (pa.ArrowException, OSError) as error:
            raise damaged(self._path, error) from error


def _as_frame(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(ignore_metadata=True, use_threads=False)
    return frame
