"""Runs of delimited lines turned into labels and numbers, without a Python step for each cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from omistrat.read.fields import to_number, unquote

_NEWLINE = ord("\n")
_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_EVERY_BYTE = 0x0101010101010101
_LAST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], np.uint64)


class NotANumberError(Exception):
    """The text at a row and column of a block."""

    def __init__(self, row: int, column: int, text: str) -> None:
        self.row, self.column, self.text = row, column, text


@dataclass(frozen=True)
class Block:
    """Lines of equally many cells. A cell runs from after one of `marks` up to the next."""

    data: bytes
    marks: np.ndarray
    width: int

    @classmethod
    def cut(cls, text: str, delimiter: str, width: int) -> "Block | None":
        """The cells of some lines, or None unless every line has `width` of them."""
        data = f"\n{text}".encode()
        codes = np.frombuffer(data, np.uint8)
        is_mark = codes == _NEWLINE
        lines = np.count_nonzero(is_mark) - 1
        is_mark |= codes == ord(delimiter)
        marks = np.flatnonzero(is_mark)
        regular = len(marks) == lines * width + 1 and (codes[marks[::width]] == _NEWLINE).all()
        return cls(data, marks, width) if regular else None

    def __len__(self) -> int:
        return (len(self.marks) - 1) // self.width

    @property
    def ends_empty(self) -> bool:
        """Whether the last line is nothing but delimiters."""
        return bool(self.marks[-1] - self.marks[-1 - self.width] == self.width)

    def text(self, column: int) -> pa.Array:
        """One column as it is written."""
        offsets = self._offsets([column])
        return _strings(self.data, offsets).take(_integers(np.arange(0, len(offsets), 2)))

    def numbers(self, columns: Sequence[int], decimal: str, *, declared: bool) -> np.ndarray:
        """Ascending `columns` as correctly rounded doubles, with NaN where missing."""
        offsets = self._offsets(columns)
        if (counts := _short_counts(self.data, offsets)) is not None:
            return counts.reshape(-1, len(columns))
        data = self.data.translate(_SWAP_MARKS) if decimal == "," else self.data
        # Numbers end in a digit. Whatever does not is missing, padded, quoted or text.
        last = np.frombuffer(data, np.uint8).take(self.marks[1:] - 1)
        plain = (last.reshape(-1, self.width)[:, _selector(columns)] - ord("0") < 10).ravel()
        try:
            parsed = _strings(data, offsets, None if plain.all() else plain).cast(pa.float64())
            values = np.frombuffer(parsed.buffers()[1], count=len(parsed))[::2]
        except pa.ArrowInvalid:
            values, plain = np.empty(len(plain)), np.zeros_like(plain)
        if len(others := np.flatnonzero(~plain)):
            spellings = _strings(self.data, offsets).take(_integers(2 * others)).dictionary_encode()
            codes = np.frombuffer(spellings.indices.buffers()[1], np.int32, len(others))
            words = [unquote(word) for word in spellings.dictionary.to_pylist()]
            meanings = [to_number(word, decimal, declared=declared) for word in words]
            if None in meanings:
                code = meanings.index(None)
                row, column = divmod(others[np.argmax(codes == code)], len(columns))
                raise NotANumberError(row, columns[column], words[code])
            values = values.copy()
            values[others] = np.array(meanings)[codes]
        return values.reshape(-1, len(columns))

    def _offsets(self, columns: Sequence[int]) -> np.ndarray:
        """The start and the end of each cell of `columns`, line by line."""
        chosen = _selector(columns)
        offsets = np.empty((len(self), len(columns), 2), np.int32)
        np.add(self.marks[:-1].reshape(-1, self.width)[:, chosen], 1, out=offsets[..., 0])
        offsets[..., 1] = self.marks[1:].reshape(-1, self.width)[:, chosen]
        return offsets.ravel()


def _selector(columns: Sequence[int]) -> slice | np.ndarray:
    adjacent = columns[-1] - columns[0] + 1 == len(columns)
    return slice(columns[0], columns[-1] + 1) if adjacent else np.asarray(columns)


def _short_counts(data: bytes, offsets: np.ndarray) -> np.ndarray | None:
    """The cells as numbers if each is one to eight digits, as read counts are; otherwise None.

    Eight bytes are read as one integer, and neighbouring digits are joined in three steps: to
    pairs, to fours, to eights. Having no branch, this is twice as fast as a general parser.
    """
    if not all(data[start:end].isdigit() for start, end in offsets[:16].reshape(-1, 2)):
        return None
    ends = offsets[1::2]
    lengths = ends - offsets[::2]
    if lengths.min() < 1 or lengths.max() > 8:
        return None
    words_ending_at = np.ndarray(len(data), "<u8", bytes(8) + data, strides=(1,))
    words = words_ending_at.take(ends)
    words ^= ord("0") * _EVERY_BYTE
    words &= _LAST_BYTES.take(lengths)
    if np.bitwise_or.reduce(words | words + 0x76 * _EVERY_BYTE) & 0x80 * _EVERY_BYTE:
        return None
    for digits, mask in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0xFFFFFFFF)):
        words *= (10**digits << 8 * digits) + 1
        words >>= 8 * digits
        words &= mask
    return words.view(np.int64).astype(float)


def _strings(data: bytes, offsets: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """The cells as an Arrow array over the file's own bytes.

    Arrow's strings lie end to end, so what lies between two cells is an entry too, marked null.
    """
    if valid is None:
        bits = np.full(len(offsets) // 8 + 1, 0b01010101, np.uint8)
    else:
        bits = np.packbits(valid.astype("<u2").view(np.uint8), bitorder="little")
    buffers = [pa.py_buffer(buffer) for buffer in (bits, offsets, data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def _integers(values: np.ndarray) -> pa.Array:
    return pa.Array.from_buffers(
        pa.int64(), len(values), [None, pa.py_buffer(values.astype(np.int64))]
    )
