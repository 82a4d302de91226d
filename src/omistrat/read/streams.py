"""A file's text, decompressed on the way and never past the stated limits."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from omistrat import limits
from omistrat.errors import InputError, examples, keyword

# Room for a header of a million long names.
LONGEST_LINE = 2**26
# After this much text, the rest of a file is foretold from the share of it that has been read.
_FAIR_SAMPLE = 2**24
# In order of preference: any UTF-8 is also valid Windows-1252, and seldom the other way round.
_ENCODINGS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252"}
_BYTES_JUDGED = 2**22
_PARTS_OF_CHARACTERS = bytes(range(128, 256))


class Stream:
    """Lines of text, with every kind of line end read as a newline."""

    def __init__(self, source: str, text: IO[str], stored: IO[bytes] | None = None) -> None:
        self.source = source
        self._text, self._stored = text, stored
        self._characters = 0
        if stored:
            position = stored.tell()
            self._stored_size = stored.seek(0, io.SEEK_END)
            stored.seek(position)

    def __iter__(self) -> Iterator[str]:
        while line := self.line():
            yield line

    def line(self) -> str:
        """The next line, or nothing at the end."""
        line = self._text.readline(LONGEST_LINE)
        self._characters += len(line)
        if len(line) == LONGEST_LINE:
            raise InputError(
                f"{self.source} has a line of over {LONGEST_LINE >> 20} MB, so it is not a table "
                f"of at most {limits.MAX_FEATURES:,} features. Leave it out with "
                f"{keyword('ignore', self.source)}."
            )
        check_unpacked_size(self.source, self.at_least(self._characters))
        return line

    def block(self, characters: int) -> str:
        """The next run of whole lines of about this length, or nothing at the end."""
        text = self._text.read(characters)
        self._characters += len(text)
        text += self.line()
        return text if not text or text.endswith("\n") else text + "\n"

    def at_least(self, so_far: float) -> float:
        """A cautious forecast of a quantity that grows with the text, at the end of the file."""
        if not self._stored or self._characters < _FAIR_SAMPLE:
            return so_far
        return so_far * max(1, self._stored_size / self._stored.tell() / 2)


def check_unpacked_size(source: str, size: float) -> None:
    """Refuse a file that unpacks to more than the limit."""
    if size > limits.MAX_DECOMPRESSED_BYTES:
        raise InputError(
            f"{source} unpacks to over {limits.MAX_DECOMPRESSED_BYTES / 2**30:g} GB, the most that "
            "one file may hold. Split it into views, or filter its features first."
        )


def find_encoding(path: Path) -> str:
    """The encoding of a text file."""
    from charset_normalizer import from_bytes

    with _opened(path) as (_, unpacked):
        start = unpacked.read(_BYTES_JUDGED)
    if len(start) == _BYTES_JUDGED:
        start = start.rstrip(_PARTS_OF_CHARACTERS)
    # A table is not prose, so no measure of its messiness is to reject an encoding.
    matches = from_bytes(
        start, cp_isolation=list(_ENCODINGS), threshold=100, preemptive_behaviour=False
    )
    fitting = {name for match in matches for name in match.could_be_from_charset}
    return next((codec for name, codec in _ENCODINGS.items() if name in fitting), "utf-8-sig")


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[Stream]:
    """Open a text file, unpacked as its suffix says. A fault in reading it is an `InputError`."""
    encoding = encoding or find_encoding(path)
    try:
        with _opened(path) as (stored, unpacked):
            yield Stream(path.name, io.TextIOWrapper(unpacked, encoding), stored)
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {encoding.removesuffix('-sig').upper()} text. If it is compressed "
            "or a workbook, end its name in .gz or .xlsx. If it is text, save it as UTF-8 or name "
            f"its encoding with {keyword('encoding')}. Otherwise, leave it out with "
            f"{keyword('ignore', path.name)}."
        ) from error


def damaged(path: Path, error: Exception) -> InputError:
    """The error for a file that its own format's library cannot read."""
    return InputError(
        f"{path.name} is damaged, cut short, or not what its suffix says ({error}). Get or save "
        "it again, or correct the suffix."
    )


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """A file as it is stored, and unpacked."""
    unpack = _UNPACKERS.get(path.suffix.lower(), nullcontext)
    try:
        with path.open("rb") as stored, unpack(stored) as unpacked:
            yield stored, unpacked
    except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "strerror", None):
            raise InputError(f"{path}: {getattr(error, 'strerror', '')}.") from error
        raise damaged(path, error) from error


def _only_member(stored: IO[bytes]) -> IO[bytes]:
    archive, source = zipfile.ZipFile(stored), Path(stored.name).name
    members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if len(members) != 1 or members[0].flag_bits & 1:
        names = examples(member.filename for member in members)
        raise InputError(f"{source} is an archive of {names}. Unpack it, and give its folder.")
    check_unpacked_size(source, members[0].file_size)
    return archive.open(members[0])


_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}
