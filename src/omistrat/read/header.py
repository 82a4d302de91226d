"""Where a text table starts, and what separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from omistrat.errors import InputError
from omistrat.limits import MAX_FEATURES
from omistrat.read.arrays import check_shape
from omistrat.read.fields import clean, is_missing, is_number_like

_DELIMITERS = "\t;,| "
_COMMENT_MARKS = ("#", "!", '"#')
_QUOTED = re.compile(r'"[^"]*"')
_OPEN_CELL = re.compile(r'[\t,;]"[^"]*\Z')
_MOST_LINES_A_ROW = 20
_HEAD_LINES = 200
_HEAD_CHARACTERS = 2**17
_FEWEST_HEAD_LINES = 12
_MOST_SKIPPED_LINES = 20_000
_CORNER = re.compile(
    r"(?i)|x|v1|id\W*ref|name|symbol|barcode|index|.*[\W_]ids?|id"
    r"|.*(?:gene|feature|probe|protein|sample|patient|case|cell|mirna|metabolite|ref).*"
)


class NoTableError(InputError):
    """A file in which no table can be found."""


@dataclass(frozen=True)
class Head:
    """The top of a table.

    Attributes
    ----------
    preamble
        The comment and title lines above the header.
    preview
        The first rows of the body, as wide as `header`.
    body_start
        The number of lines before the body.
    headerless
        Whether `header` was made up, for a list of ids and values.
    """

    delimiter: str
    preamble: list[str]
    header: list[str]
    preview: list[list[str]]
    body_start: int
    headerless: bool = False


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line, without their quotes."""
    line = line.strip() if delimiter == " " else line.rstrip("\n")
    if '"' not in line:
        return line.split() if delimiter == " " else line.split(delimiter)
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return line.split(delimiter)


def find_head(source: str, text: Iterable[str]) -> Head:
    """Find the header under any titles, comments and empty lines."""
    lines, numbers = _first_lines(source, text)
    delimiter = _delimiter(source, [lines[number] for number in numbers])
    if max(lines[number].count(delimiter) for number in numbers) > MAX_FEATURES + 100:
        check_shape(source, 1, MAX_FEATURES + 1)
    rows = [[clean(cell) for cell in split_line(lines[number], delimiter)] for number in numbers]
    is_gct = lines[0].startswith(("#1.2", "#1.3")) and len(rows) > 1
    position = 1 if is_gct else _header_position(rows)
    header, start = rows[position], numbers[position] + 1
    body = [row for row in rows[position + 1 :] if len(row) > 1]
    above = [clean(c) for c in split_line(lines[start - 2], delimiter)] if start > 1 else []

    if _is_commented_header(above, header) and not is_gct:
        header, body, start = [above[0].lstrip("# "), *above[1:]], [header, *body], start - 1
    elif len(header) == 2 and _is_value(header[1]) and not is_corner(header[0]):
        pairs = [row for row in (header, *body) if len(row) == 2]
        return Head(delimiter, lines[: start - 1], ["id", "value"], pairs, start - 1, True)
    header = _fit_header(header, body)
    preview = [(row + [""] * len(header))[: len(header)] for row in body]
    return Head(delimiter, lines[: start - 1], header, preview, start)


def is_corner(cell: str) -> bool:
    """Whether a header's first cell describes the ids under it, rather than being one."""
    return bool(_CORNER.fullmatch(cell))


def _first_lines(source: str, text: Iterable[str]) -> tuple[list[str], list[int]]:
    """The first lines, and which of them are neither empty nor comments."""
    lines: list[str] = []
    numbers: list[int] = []
    characters = 0
    for line in text:
        if (
            numbers
            and len(lines) - numbers[-1] < _MOST_LINES_A_ROW
            and _ends_in_cell(lines[numbers[-1]])
        ):
            lines[numbers[-1]] += line
            lines.append("")
            characters += len(line)
            continue
        if line.count("\0") > len(line) / 10:
            raise NoTableError(
                f"{source} is not a text table. If it is UTF-16, pass --encoding utf-16-le."
            )
        is_comment = line.startswith(_COMMENT_MARKS) and not (
            numbers and _same_width(line, lines[numbers[-1]])
        )
        if line.strip('\t\n;, "') and not is_comment:
            numbers.append(len(lines))
            characters += len(line)
        lines.append(line)
        enough = characters > _HEAD_CHARACTERS and len(numbers) >= _FEWEST_HEAD_LINES
        if enough or len(numbers) == _HEAD_LINES or len(lines) > _MOST_SKIPPED_LINES:
            break
    if not numbers:
        raise NoTableError(f"{source} holds no table: it is empty, or has only comments.")
    return lines, numbers


def _ends_in_cell(line: str) -> bool:
    """Whether a quoted cell, such as a note of several lines, goes on in the next line."""
    return line.count('"') % 2 == 1 and bool(_OPEN_CELL.search(line.replace('""', "")))


def _same_width(line: str, other: str) -> bool:
    """Whether a line that starts like a comment is a row all the same: ``#12`` may be an id."""
    return any(line.count(mark) == other.count(mark) > 0 for mark in "\t;,")


def _delimiter(source: str, lines: list[str]) -> str:
    """The mark that splits the body evenly, and the header too; failing that, most lines."""
    unquoted = [_QUOTED.sub("x", line) for line in lines]
    body = unquoted[len(lines) // 2 :][-30:]
    fits = {}
    for mark in _DELIMITERS:
        widths = Counter(len(split_line(line, mark)) for line in body if mark in line.strip(" "))
        if widths.total() < len(body) / 2:
            continue
        # Text seldom holds a tab, so lines that do were split by it, however unevenly.
        if mark == "\t":
            return mark
        width, count = widths.most_common(1)[0]
        is_even = count >= 0.9 * len(body)
        if mark == " ":
            fits[mark] = (is_even, 0)
        elif is_even or mark in ";,":
            fits[mark] = (is_even, sum(0 < line.count(mark) <= width - 1 for line in unquoted))
    best = max(fits, key=fits.__getitem__, default=None)
    if best is None or (best == " " and not fits[best][0] and len(body) > 4):
        raise NoTableError(
            f"{source} holds no table: no tab, comma or semicolon splits its lines into columns."
        )
    return best


def _header_position(rows: list[list[str]]) -> int:
    """The first row that names most columns, unless a fuller header follows it."""
    filled = [len(row) - row.count("") for row in rows]
    lower_half = rows[len(rows) // 2 :]
    used = len({column for row in lower_half for column, cell in enumerate(row) if cell})
    for position, count in enumerate(filled[:-1]):
        if count <= used / 2 and count < used - 1:
            continue
        fuller = count < used and filled[position + 1] > count
        follows = rows[position + 1 : position + 3]
        names_follow = is_corner(follows[0][0]) or (
            not _has_numbers(follows[0]) and _has_numbers(follows[-1])
        )
        if not (fuller and rows[position][0] and names_follow and not _is_short(rows, position)):
            return position
    return filled.index(max(filled))


def _is_short(rows: list[list[str]], position: int) -> bool:
    """Whether a row is R's header, which has no cell above the row names."""
    return len(rows[position]) == len(rows[position + 1]) - 1 and _has_numbers(rows[position + 1])


def _has_numbers(row: list[str]) -> bool:
    return any(map(is_number_like, row[1:]))


def _is_value(cell: str) -> bool:
    return is_number_like(cell) or (bool(cell) and is_missing(cell))


def _is_commented_header(above: list[str], row: list[str]) -> bool:
    whole = len(above) == len(row) > 1 and above[0].startswith("#") and all(above[1:])
    return whole and _has_numbers(row) and not _has_numbers(above)


def _fit_header(header: list[str], body: list[list[str]]) -> list[str]:
    """The header at the width of the body: with a corner if R left it out, and no empty tail."""
    if not body:
        return header
    width = Counter(map(len, body)).most_common(1)[0][0]
    overhang = any(row[-1] for row in body if len(row) == width)
    if width == len(header) + 1 and overhang:
        return ["", *header]
    while len(header) > width and not header[-1]:
        header = header[:-1]
    return header
