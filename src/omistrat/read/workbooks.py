"""Excel, OpenDocument and Parquet files as sheets."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from omistrat.errors import InputError
from omistrat.limits import check_memory
from omistrat.read.arrays import check_shape, precision_for
from omistrat.read.fields import clean, to_number
from omistrat.read.header import Head
from omistrat.read.options import ReadOptions
from omistrat.read.sheets import Sheet, TextSheet, not_a_number
from omistrat.read.streams import check_unpacked_size, damaged

_BYTES_A_WORKBOOK_CELL = 80
_PARQUET_VALUES_AT_ONCE = 2**23


def workbook_texts(path: Path) -> dict[str, str]:
    """Each visible sheet of several columns, as tab-separated text that keeps every digit."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_workbook_size(path)
        book = CalamineWorkbook.from_path(str(path))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in names
        }
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise damaged(path, error) from error
    texts = {}
    for name, rows in sheets.items():
        text = io.StringIO()
        writer = csv.writer(text, delimiter="\t", lineterminator="\n")
        writer.writerows([cell_text(cell) for cell in row] for row in rows)
        texts[name] = text.getvalue()
    return {name: text for name, text in texts.items() if "\t" in text}


def cell_text(cell: object) -> str:
    """A typed cell as text: the id 1001 is not ``1001.0``."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell).replace("\n", " ").replace("\r", "")


def _check_workbook_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_unpacked_size(path.name, size)
        cure = "Save it as tab-separated text."
        check_memory(4 * size, path.name, cure)
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"', member.read(4096))
            if corner:
                width = sum((code - 64) * 26**power for power, code in enumerate(corner[1][::-1]))
                check_memory(_BYTES_A_WORKBOOK_CELL * width * int(corner[2]), path.name, cure)


class ParquetSheet(Sheet):
    """A Parquet file, read a few columns at a time. An index that pandas stored comes first."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        import pyarrow.parquet as pq

        self._path = path
        try:
            self._file = pq.ParquetFile(path, thrift_string_size_limit=2**30)
        except (pa.ArrowException, OSError) as error:
            raise damaged(path, error) from error
        schema = self._file.schema_arrow
        self._height = self._file.metadata.num_rows
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        stored = [name for name in index if isinstance(name, str)]
        self._names = stored + [name for name in schema.names if name not in stored]
        if len(set(self._names)) < len(self._names):
            raise InputError(f"{path.name} repeats a column's name. Rename one of them.")
        header = ["" if name.startswith("__index_level_") else clean(name) for name in self._names]
        count = max(12, min(200, 50_000 // max(1, len(header))))
        first = next(self._file.iter_batches(count), None)
        preview = self._text_rows(first.select(self._names).columns) if first else []
        super().__init__(path.name, Head("\t", [], header, preview, 0), options)

    def rows(self) -> list[list[str]]:
        check_shape(self.source, self._height, len(self.header))
        return self._text_rows(self._columns(range(len(self.header))))

    def read(
        self,
        labels: Sequence[int],
        numbers: Sequence[int] = (),
        *,
        skip: Collection[str] = (),
        is_matrix: bool = True,
    ) -> tuple[list[pa.ChunkedArray], np.ndarray]:
        if is_matrix:
            check_shape(self.source, self._height, len(numbers))
        texts = [[cell_text(cell) for cell in c.to_pylist()] for c in self._columns(labels)]
        kept = np.array([label not in skip for label in texts[0]], dtype=bool)
        self.skipped += [label for label in texts[0] if label in skip]
        names = np.array(texts[0], dtype=object)[kept]
        values = np.empty((len(numbers), len(names)), precision_for(len(numbers) * len(names)))
        step = max(1, _PARQUET_VALUES_AT_ONCE // max(1, self._height))
        for start in range(0, len(numbers), step):
            for at, column in enumerate(self._columns(numbers[start : start + step]), start):
                wanted = column if kept.all() else column.filter(kept)
                values[at] = self._numbers(wanted, numbers[at], names)
        return [pa.chunked_array([text], pa.string()).filter(kept) for text in texts], values.T

    def _columns(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        names = [self._names[position] for position in positions]
        try:
            return self._file.read(names, use_threads=False).select(names).columns
        except (pa.ArrowException, OSError) as error:
            raise damaged(self._path, error) from error

    def _numbers(self, column: pa.ChunkedArray, position: int, rows: np.ndarray) -> np.ndarray:
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            return column.to_numpy()
        cells = [clean(cell_text(cell)) for cell in column.to_pylist()]
        decimal = self.options.decimal
        numbers = [to_number(cell, decimal or ".", declared=bool(decimal)) for cell in cells]
        if None in numbers:
            row = numbers.index(None)
            raise not_a_number(self, rows[row], position, cells[row])
        return np.array(numbers)

    @staticmethod
    def _text_rows(columns: Sequence[pa.Array]) -> list[list[str]]:
        texts = ([clean(cell_text(cell)) for cell in column.to_pylist()] for column in columns)
        return [list(row) for row in zip(*texts, strict=True)]


def workbook_sheet(source: str, text: str, options: ReadOptions) -> TextSheet:
    """One of `workbook_texts` as a sheet. Its numbers were typed, so they have decimal points."""
    return TextSheet.of_text(source, text, replace(options, decimal=options.decimal and "."))
