"""A table in any file format, as a header over a body that is read on demand."""

import io
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omistrat.errors import InputError, keyword
from omistrat.limits import MAX_FEATURES, check_memory
from omistrat.linalg import Array
from omistrat.read.arrays import GrowingMatrix, check_shape, precision_for
from omistrat.read.body import BodyFaults
from omistrat.read.fields import as_field, clean, decimal_mark, is_number_like
from omistrat.read.header import Head, find_head
from omistrat.read.numbers import Labels, parse_block, parse_fields
from omistrat.read.options import ReadOptions
from omistrat.read.records import MOST_LINES_A_RECORD, clean_fields, records, split_line
from omistrat.read.streams import Stream, find_encoding, open_text

_BLOCK_CHARACTERS = 2**21
_RECHECKED_AT = 1.02
_IRREGULAR_FIELDS_AT_ONCE = 2**18
_FRAME_VALUES_AT_ONCE = 2**23
# A spreadsheet may save all of its 1,048,576 rows, however few are in use.
_MOST_EMPTY_LINES = 2**21
_MOST_TEXT_FIELDS = 50_000_000
_BYTES_A_LISTED_FIELD = 40


class Sheet(ABC):
    """A header, a preview of the rows under it, and ways to read them all.

    Attributes
    ----------
    given
        What the user said of this file.
    remarks
        Lines in the body that were not rows of the table.
    skipped
        The labels in `skip` that a reading met.
    decimal
        The decimal mark that its numbers were read with, once they have been.
    """

    def __init__(self, source: str, head: Head, options: ReadOptions) -> None:
        self.source, self.head, self.options = source, head, options
        self.header, self.preview = head.header, head.preview
        self.given = options.of_file(source)
        self.role = self.given.role
        self.remarks: list[str] = []
        self.skipped: list[str] = []
        self.decimal: str | None = None
        self.encoding: str | None = None

    @abstractmethod
    def rows(self) -> list[list[str]]:
        """The whole body as clean text."""

    def read(
        self,
        labels: Sequence[int],
        numbers: Sequence[int] = (),
        *,
        skip: Collection[str] = (),
        is_matrix: bool = True,
    ) -> tuple[Labels, Array]:
        """Some columns as they are written, and others (ascending) as a matrix of numbers.

        Rows whose first label is in `skip` are left out. A list of records, unlike a matrix, may
        be of any length, and may leave out the empty fields at the end of a line.
        """
        faults = BodyFaults(self.source, self.header, is_matrix=is_matrix)
        found = self.read_leniently(labels, numbers, skip, faults)
        faults.refuse()
        return found

    @abstractmethod
    def read_leniently(
        self,
        labels: Sequence[int],
        numbers: Sequence[int],
        skip: Collection[str],
        faults: BodyFaults,
    ) -> tuple[Labels, Array]:
        """As `read`, but what is not a number is NaN, and is noted in `faults`."""

    def column(self, *names: str) -> int | None:
        """The position of the first of these columns that exists, in any letter case."""
        return next(
            (self._positions[n.lower()] for n in names if n.lower() in self._positions), None
        )

    def columns(self, *names: str) -> list[int]:
        """The positions of these columns, or an empty list unless all exist."""
        found = [self._positions.get(name.lower(), -1) for name in names]
        return [] if -1 in found else found

    @property
    def declared_decimal(self) -> str | None:
        """The decimal mark that the user gave."""
        return self.given.decimal or self.options.decimal

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name.lower(): at for at, name in reversed(list(enumerate(self.header)))}

    def _kept(self, ids: pa.ChunkedArray, skip: Collection[str]) -> Array:
        names = label_text(ids)
        skipped = pd.Index(names, dtype=object).isin(list(skip))
        self.skipped += list(names[skipped])
        return ~skipped


def label_text(column: pa.ChunkedArray) -> Array:
    """A column of labels from `Sheet.read`, cleaned."""
    encoded = column.combine_chunks().dictionary_encode()
    words = np.array([clean(word) for word in encoded.dictionary.to_pylist()], dtype=object)
    labels: Array = words[np.asarray(encoded.indices)]
    return labels


class TextSheet(Sheet):
    """Delimited text, which `opener` yields anew for each reading."""

    def __init__(
        self,
        source: str,
        opener: Callable[[], AbstractContextManager[Stream]],
        options: ReadOptions,
        head: Head | None = None,
    ) -> None:
        if head is None:
            with opener() as stream:
                head = find_head(source, stream, options.of_file(source))
        super().__init__(source, head, options)
        self._opener = opener
        self._empty_lines = 0

    @classmethod
    def of_file(cls, path: Path, options: ReadOptions) -> "TextSheet":
        """The table in a text file."""
        encoding = options.of_file(path.name).encoding or options.encoding or find_encoding(path)
        sheet = cls(path.name, lambda: open_text(path, encoding), options)
        sheet.encoding = encoding
        return sheet

    @classmethod
    def of_text(cls, source: str, text: str, options: ReadOptions) -> "TextSheet":
        """The table in a string."""
        return cls(source, lambda: nullcontext(Stream(source, io.StringIO(text))), options)

    def split_top(self, count: int) -> tuple[list[list[str]], "TextSheet"]:
        """The first `count` rows of the body, and the table without them."""
        start = self.head.body_start
        with self._opener() as stream:
            filled = ((n, line) for n, line in enumerate(stream) if n >= start and line.strip())
            lines = dict(itertools.islice(filled, count))
        top = [clean_fields(line, self.head.delimiter) for line in lines.values()]
        start = max(lines, default=start - 1) + 1
        head = replace(self.head, preview=self.preview[count:], body_start=start)
        return top, TextSheet(self.source, self._opener, self.options, head)

    def rows(self) -> list[list[str]]:
        rows, most = [], min(MAX_FEATURES, _MOST_TEXT_FIELDS // len(self.header))
        faults = BodyFaults(self.source, self.header, is_matrix=False)
        with self._opener() as stream:
            lines = itertools.islice(stream, self.head.body_start, None)
            for fields in self._records(lines, self.head.body_start, faults):
                rows.append([clean(field) for field in fields])
                if stream.at_least(len(rows)) > most:
                    raise InputError(
                        f"{self.source} has over {most:,} rows, too many for a clinical table of "
                        f"its width. Cut it down, or pass {keyword('ignore', self.source)}."
                    )
        faults.refuse()
        return rows

    def read_leniently(
        self,
        labels: Sequence[int],
        numbers: Sequence[int],
        skip: Collection[str],
        faults: BodyFaults,
    ) -> tuple[Labels, Array]:
        sample = (row[column] for row in self.preview for column in numbers[:2000])
        self.decimal = self.declared_decimal or decimal_mark(sample, self.head.delimiter)
        texts: list[list[pa.Array]] = [[] for _ in labels]
        matrix, size = GrowingMatrix(len(numbers)), (len(labels), len(numbers), faults.is_matrix)
        checked = 0.0
        with self._opener() as stream:
            for columns, values in self._blocks(stream, labels, numbers, skip, faults):
                for pieces, column in zip(texts, columns, strict=True):
                    pieces += column.chunks
                # Asking the system for its memory takes longer than a small block does.
                if (height := stream.at_least(matrix.height + len(values))) > checked:
                    self._check_size(height, *size)
                    checked = min(_RECHECKED_AT * height, MAX_FEATURES)
                matrix.append(values)
        return [pa.chunked_array(pieces, pa.string()) for pieces in texts], matrix.finish()

    def _check_size(self, height: float, labels: int, numbers: int, is_matrix: bool) -> None:
        if is_matrix:
            check_shape(self.source, height, numbers)
        else:
            needed = height * (labels + numbers) * _BYTES_A_LISTED_FIELD
            check_memory(needed, self.source, "Keep only the lines of the cohort's samples.")

    def _blocks(
        self,
        stream: Stream,
        labels: Sequence[int],
        numbers: Sequence[int],
        skip: Collection[str],
        faults: BodyFaults,
    ) -> Iterator[tuple[Labels, Array]]:
        width, delimiter, before = len(self.header), self.head.delimiter, self.head.body_start
        decimal = self.decimal or "."
        for _ in itertools.islice(stream, before):
            pass
        while text := stream.block(_BLOCK_CHARACTERS):
            if '"' in text and text.count('"') % 2:
                text += _up_to_closing_quote(stream)
            parsed = parse_block(text, delimiter, width, labels, numbers, decimal)
            if parsed and _are_rows(parsed[0][0]):
                columns, values = parsed
                before += len(values)
                if skip and not (kept := self._kept(columns[0], skip)).all():
                    columns, values = [column.filter(kept) for column in columns], values[kept]
                yield columns, values
            else:
                rows = self._records(io.StringIO(text), before, faults)
                while some := list(itertools.islice(rows, 1 + _IRREGULAR_FIELDS_AT_ONCE // width)):
                    yield self._parse_rows(some, labels, numbers, skip, faults)
                before += text.count("\n")

    def _parse_rows(
        self,
        rows: list[list[str]],
        labels: Sequence[int],
        numbers: Sequence[int],
        skip: Collection[str],
        faults: BodyFaults,
    ) -> tuple[Labels, Array]:
        ids = pa.chunked_array([[row[labels[0]] for row in rows]], pa.string())
        grid = np.array(rows, dtype=object)[self._kept(ids, skip)]
        fields = grid[:, list(numbers)]
        declared = self.declared_decimal is not None
        values, is_text = parse_fields(fields.ravel(), self.decimal or ".", declared=declared)
        faults.note_text(grid[:, labels[0]], numbers, fields, is_text.reshape(fields.shape))
        columns = [pa.chunked_array([grid[:, at].tolist()], pa.string()) for at in labels]
        return columns, values.reshape(fields.shape)

    def _records(
        self, lines: Iterable[str], before: int, faults: BodyFaults
    ) -> Iterator[list[str]]:
        """Rows as wide as the header, from lines that may be quoted, empty or remarks."""
        width = len(self.header)
        for line, taken in records(lines):
            fields = split_line(line, self.head.delimiter)
            joined = "".join(fields)
            if not joined.strip() or (len(fields) != width and joined.startswith(("#", "!"))):
                self._count_empty_line()
            elif len(fields) == width:
                yield fields
            elif _is_remark(fields):
                self._count_empty_line()
                self.remarks.append(fields[0])
            elif not "".join(fields[width:]).strip() and (
                len(fields) > width or not faults.is_matrix
            ):
                yield (fields + [""] * width)[:width]
            else:
                faults.note_ragged(before + 1, fields)
            before += taken

    def _count_empty_line(self) -> None:
        self._empty_lines += 1
        if self._empty_lines > _MOST_EMPTY_LINES:
            raise InputError(f"{self.source} has millions of lines that hold no data. Remove them.")


def _up_to_closing_quote(stream: Stream) -> str:
    lines = []
    for line in itertools.islice(stream, MOST_LINES_A_RECORD):
        lines.append(line.removesuffix("\n") + "\n")
        if line.count('"') % 2:
            break
    return "".join(lines)


def _are_rows(ids: pa.ChunkedArray) -> bool:
    """Empty lines pass for regular, and so does a quote after a space."""
    return not pc.any(pc.match_substring_regex(ids, r'^(?:\s*$|\s+")')).as_py()


def _is_remark(fields: list[str]) -> bool:
    """Whether a line of the wrong width is prose, such as a footnote, rather than a broken row."""
    return len(fields) == 1 or (" " in fields[0] and not any(map(is_number_like, fields[1:])))


class ColumnSheet(Sheet):
    """A table whose cells have types, and whose columns can be had one by one."""

    def __init__(self, source: str, head: Head, options: ReadOptions, height: int) -> None:
        super().__init__(source, head, options)
        self._height = height

    @abstractmethod
    def _columns(self, positions: Sequence[int]) -> pd.DataFrame:
        """These columns, in this order."""

    def rows(self) -> list[list[str]]:
        check_shape(self.source, self._height, len(self.header))
        return text_rows(self._columns(range(len(self.header))))

    def read_leniently(
        self,
        labels: Sequence[int],
        numbers: Sequence[int],
        skip: Collection[str],
        faults: BodyFaults,
    ) -> tuple[Labels, Array]:
        if faults.is_matrix:
            check_shape(self.source, self._height, len(numbers))
        texts = [
            pa.chunked_array([[as_field(cell) for cell in column]], pa.string())
            for _, column in self._columns(labels).items()
        ]
        kept = self._kept(texts[0], skip)
        ids = label_text(texts[0])[kept]
        values = np.empty((len(numbers), len(ids)), precision_for(len(numbers) * len(ids)))
        step = max(1, _FRAME_VALUES_AT_ONCE // max(1, self._height))
        for start in range(0, len(numbers), step):
            positions = numbers[start : start + step]
            frame = self._columns(positions).loc[kept]
            values[start : start + step] = self._numbers(frame, ids, positions, faults).T
        return [text.filter(kept) for text in texts], values.T

    def _numbers(
        self, frame: pd.DataFrame, ids: Array, positions: Sequence[int], faults: BodyFaults
    ) -> Array:
        if all(dtype.kind in "biuf" for dtype in frame.dtypes):
            return frame.to_numpy(dtype=float, na_value=np.nan)
        cells = frame.to_numpy(dtype=object)
        typed = np.frompyfunc(lambda cell: isinstance(cell, int | float), 1, 1)(cells).astype(bool)
        fields = np.full(cells.shape, "", dtype=object)
        fields[~typed] = words = [as_field(cell) for cell in cells[~typed]]
        decimal = self.declared_decimal or decimal_mark(words, self.head.delimiter)
        values, is_text = np.empty(cells.shape), np.zeros(cells.shape, dtype=bool)
        values[typed] = cells[typed]
        declared = self.declared_decimal is not None
        values[~typed], is_text[~typed] = parse_fields(words, decimal, declared=declared)
        if is_text.any():
            fields[typed] = [as_field(cell) for cell in cells[typed]]
            faults.note_text(ids, positions, fields, is_text)
        return values


class FrameSheet(ColumnSheet):
    """A DataFrame. Its index is the first column, unless it only counts the rows."""

    def __init__(
        self, source: str, frame: pd.DataFrame, options: ReadOptions, head: Head | None = None
    ) -> None:
        if head is None:
            header = [clean(as_field(name)) for name in frame.columns]
            if not isinstance(frame.index, pd.RangeIndex):
                header.insert(0, as_field(frame.index.name))
                frame = frame.set_axis(range(frame.shape[1]), axis=1).rename_axis("").reset_index()
            head = Head("\t", [], header, text_rows(frame.head(preview_height(len(header)))), 0)
        super().__init__(source, head, options, len(frame))
        self._frame = frame

    def _columns(self, positions: Sequence[int]) -> pd.DataFrame:
        return self._frame.iloc[:, list(positions)]


def preview_height(width: int) -> int:
    """How many rows of a typed table show what its columns are."""
    return max(12, min(200, 50_000 // max(1, width)))


def text_rows(frame: pd.DataFrame) -> list[list[str]]:
    """Typed cells as clean text."""
    return [[clean(as_field(cell)) for cell in row] for row in frame.astype(object).to_numpy()]
