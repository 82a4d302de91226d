"""A table in any file format, as a header over a body that is read on demand."""

import csv
import io
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from omistrat.errors import InputError
from omistrat.limits import MAX_FEATURES, check_memory
from omistrat.read.arrays import GrowingMatrix, check_shape
from omistrat.read.blocks import Block, NotANumberError
from omistrat.read.fields import clean, decimal_mark, is_number_like, unquote
from omistrat.read.header import Head, find_head, split_line
from omistrat.read.options import ReadOptions
from omistrat.read.streams import Stream, open_text

_UNIT_SEPARATOR = "\x1f"
# A spreadsheet may save all of its 1,048,576 rows, however few are in use.
_MOST_EMPTY_LINES = 2**21
_MOST_TEXT_CELLS = 50_000_000
_BYTES_A_LISTED_CELL = 40


class Sheet(ABC):
    """A header, a preview of the rows under it, and ways to read them all."""

    def __init__(self, source: str, head: Head, options: ReadOptions) -> None:
        self.source, self.head, self.options = source, head, options
        self.header, self.preview = head.header, head.preview
        # Lines in the body that were not rows of the table.
        self.remarks: list[str] = []
        # The labels in `skip` that a reading met.
        self.skipped: list[str] = []

    @abstractmethod
    def rows(self) -> list[list[str]]:
        """The whole body as clean text."""

    @abstractmethod
    def read(
        self,
        labels: Sequence[int],
        numbers: Sequence[int] = (),
        *,
        skip: Collection[str] = (),
        is_matrix: bool = True,
    ) -> tuple[list[pa.ChunkedArray], np.ndarray]:
        """Some columns as they are written, and others (ascending) as a matrix of numbers.

        Rows whose first label is in `skip` are left out. A list of records, unlike a matrix, may
        be of any length, and may leave out the empty cells at the end of a line.
        """

    def column(self, *names: str) -> int | None:
        """The position of the first of these columns that exists, in any letter case."""
        return next(
            (self._positions[n.lower()] for n in names if n.lower() in self._positions), None
        )

    def columns(self, *names: str) -> list[int]:
        """The positions of these columns, or an empty list unless all exist."""
        found = [self._positions.get(name.lower(), -1) for name in names]
        return [] if -1 in found else found

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name.lower(): at for at, name in reversed(list(enumerate(self.header)))}


def label_text(column: pa.ChunkedArray) -> np.ndarray:
    """A column of labels from `Sheet.read`, cleaned."""
    encoded = column.combine_chunks().dictionary_encode()
    words = np.array([unquote(word) for word in encoded.dictionary.to_pylist()], dtype=object)
    return words[encoded.indices.to_numpy()]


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
                head = find_head(source, stream)
        super().__init__(source, head, options)
        self._opener = opener
        self._empty_lines = 0

    @classmethod
    def of_file(cls, path: Path, options: ReadOptions) -> "TextSheet":
        """The table in a text file."""
        return cls(path.name, lambda: open_text(path, options.encoding), options)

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
        top = [
            [clean(cell) for cell in split_line(line, self.head.delimiter)]
            for line in lines.values()
        ]
        start = max(lines, default=start - 1) + 1
        head = replace(self.head, preview=self.preview[count:], body_start=start)
        return top, TextSheet(self.source, self._opener, self.options, head)

    def rows(self) -> list[list[str]]:
        rows, most = [], min(MAX_FEATURES, _MOST_TEXT_CELLS // len(self.header))
        with self._opener() as stream:
            lines = itertools.islice(stream, self.head.body_start, None)
            for cells in self._records(lines, self.head.body_start, pad=True):
                rows.append([clean(cell) for cell in cells])
                if stream.at_least(len(rows)) > most:
                    raise InputError(
                        f"{self.source} has over {most:,} rows, too many for a clinical table "
                        "of its width. Cut it down, or leave it out with --ignore."
                    )
        return rows

    def read(
        self,
        labels: Sequence[int],
        numbers: Sequence[int] = (),
        *,
        skip: Collection[str] = (),
        is_matrix: bool = True,
    ) -> tuple[list[pa.ChunkedArray], np.ndarray]:
        sample = (row[column] for row in self.preview for column in numbers[:2000])
        decimal = self.options.decimal or decimal_mark(sample, self.head.delimiter)
        texts: list[list[pa.Array]] = [[] for _ in labels]
        matrix, height, checked = GrowingMatrix(len(numbers)), 0, 0
        with self._opener() as stream:
            for block in self._blocks(stream, labels[0], skip, pad=not is_matrix):
                height += len(block)
                if height > 1.1 * checked:
                    checked = height
                    self._check_size(stream.at_least(height), len(labels), len(numbers), is_matrix)
                for pieces, column in zip(texts, labels, strict=True):
                    pieces.append(block.text(column))
                if not numbers:
                    continue
                try:
                    declared = self.options.decimal is not None
                    matrix.append(block.numbers(numbers, decimal, declared=declared))
                except NotANumberError as fault:
                    row = unquote(texts[0][-1][fault.row].as_py())
                    raise not_a_number(self, row, fault.column, fault.text) from None
        self._check_size(height, len(labels), len(numbers), is_matrix)
        return [pa.chunked_array(pieces, pa.string()) for pieces in texts], matrix.finish()

    def _check_size(self, height: float, labels: int, numbers: int, is_matrix: bool) -> None:
        if is_matrix:
            check_shape(self.source, height, numbers)
        else:
            needed = height * (labels + numbers) * _BYTES_A_LISTED_CELL
            check_memory(needed, self.source, "Keep only the lines of the cohort's samples.")

    def _blocks(
        self, stream: Stream, label: int, skip: Collection[str], *, pad: bool
    ) -> Iterator[Block]:
        width, line_number = len(self.header), self.head.body_start
        for _ in itertools.islice(stream, line_number):
            pass
        for text in stream.blocks():
            block = Block.cut(text, self.head.delimiter, width)
            # A row of empty cells passes for regular, but a million of them are no features.
            if block and not any(mark in text for mark in skip) and not block.ends_empty:
                line_number += len(block)
                yield block
                continue
            records = list(self._records(io.StringIO(text), line_number, pad=pad))
            self.skipped += [name for r in records if (name := clean(r[label])) in skip]
            kept = [_UNIT_SEPARATOR.join(r) for r in records if clean(r[label]) not in skip]
            line_number += text.count("\n")
            if kept:
                regular = "\n".join(line.replace("\n", " ") for line in kept) + "\n"
                if not (block := Block.cut(regular, _UNIT_SEPARATOR, width)):
                    raise InputError(f"{self.source} holds control characters. Remove them.")
                yield block

    def _records(self, lines: Iterator[str], before: int, *, pad: bool) -> Iterator[list[str]]:
        """Rows as wide as the header, from lines that may be quoted, empty or remarks."""
        delimiter, width = self.head.delimiter, len(self.header)
        if delimiter == " ":
            lines = (line.strip() for line in lines)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                joined = "".join(cells)
                if cells and cells[-1].endswith("\n") and cells[-1].count(delimiter) >= width:
                    raise csv.Error
                if not joined.strip() or (len(cells) != width and joined.startswith(("#", "!"))):
                    self._count_empty_line()
                elif len(cells) == width:
                    yield cells
                elif _is_remark(cells):
                    self._count_empty_line()
                    self.remarks.append(cells[0])
                elif not "".join(cells[width:]).strip() and (pad or len(cells) > width):
                    yield (cells + [""] * width)[:width]
                else:
                    raise InputError(
                        f"{self.source}: line {before + reader.line_num:,} ({cells[0][:40]!r}) has "
                        f"{len(cells):,} cells, and the header has {width:,}. Mend that line; if "
                        "it is the last, the file may be cut short."
                    )
        except csv.Error as error:
            raise InputError(
                f"{self.source}: a quote before line {before + reader.line_num:,} is never "
                "closed. Close or remove it."
            ) from error

    def _count_empty_line(self) -> None:
        self._empty_lines += 1
        if self._empty_lines > _MOST_EMPTY_LINES:
            raise InputError(f"{self.source} has millions of lines that hold no data. Remove them.")


def _is_remark(cells: list[str]) -> bool:
    """Whether a line of the wrong width is prose, such as a footnote, rather than a broken row."""
    return len(cells) == 1 or (" " in cells[0] and not any(map(is_number_like, cells[1:])))


def not_a_number(sheet: Sheet, row: str, column: int, text: str) -> InputError:
    """The error for text in a matrix."""
    cure = "Correct it, leave the cell empty, or drop its row or column with --ignore NAME."
    if is_number_like(text) and text.strip("+-").replace(",", "").replace(".", "").isdecimal():
        cure = "Say which is the decimal mark with --decimal . or --decimal ,"
    return InputError(
        f"{sheet.source}: row {row!r}, column {sheet.header[column]!r} holds {text[:60]!r}, which "
        f"cannot be read as a number. {cure}"
    )
