"""Lines of delimited text as records, whatever their quotes do."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator

from omistrat.read.fields import clean

_UNTIDY = " \t\r\0'="
_QUOTED = re.compile(r'"[^"]*"')
_OPEN_FIELD = re.compile(r'(?:\A|[\t,;|]) *(")(?:[^"]|"")*\Z')
MOST_LINES_A_RECORD = 100


def split_line(line: str, delimiter: str) -> list[str]:
    """The fields of one record, without their quotes."""
    line = line.strip() if delimiter == " " else line.rstrip("\n")
    if '"' not in line:
        return line.split() if delimiter == " " else line.split(delimiter)
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return line.split(delimiter)


def clean_fields(line: str, delimiter: str) -> list[str]:
    """The fields of one record, each `clean`. Most lines have nothing to clean."""
    fields = split_line(line, delimiter)
    is_plain = line.isascii() and not any(c in line for c in _UNTIDY.replace(delimiter, ""))
    return fields if is_plain else list(map(clean, fields))


def without_quoted(line: str) -> str:
    """A line with one letter in place of each quoted field, so that its marks can be counted."""
    return _QUOTED.sub("x", line)


def records(lines: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Each record on one line, and how many lines it took.

    A quoted field may run over several lines, as a note does. But where the next line is a whole
    row by itself, or no line closes the quote, the quote is a stray one and swallows nothing.
    """
    rest = iter(lines)
    ahead: list[str] = []
    while line := (ahead.pop(0) if ahead else next(rest, "")):
        opened = _OPEN_FIELD.search(line) if line.count('"') % 2 else None
        if opened is None:
            yield line, 1
            continue
        ahead += itertools.islice(rest, MOST_LINES_A_RECORD - len(ahead))
        literal = line[: opened.start(1)] + line[opened.end(1) :]
        closing = next((n for n, other in enumerate(ahead, 1) if other.count('"') % 2), 0)
        if not closing or _is_another_row(ahead[0], literal, opened[0][0]):
            yield literal, 1
            continue
        yield " ".join(part.rstrip("\n") for part in (line, *ahead[:closing])) + "\n", closing + 1
        del ahead[:closing]


def _is_another_row(line: str, above: str, mark: str) -> bool:
    marks = "\t,;|" if mark == '"' else mark
    line, above = without_quoted(line), without_quoted(above)
    # The two halves of a header that is broken in its middle also hold as many marks.
    ends_field = re.match(f'[^{marks}"]*"[{marks}]', line)
    return not ends_field and any(line.count(each) == above.count(each) > 0 for each in marks)
