"""Where a text table starts, and what separates its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from omistrat.errors import InputError, keyword
from omistrat.limits import MAX_FEATURES
from omistrat.read.arrays import check_shape
from omistrat.read.fields import is_missing, is_number_like
from omistrat.read.options import FileOptions
from omistrat.read.records import clean_fields, records, without_quoted
from omistrat.read.records import split_line as split_line

_DELIMITERS = "\t;,| "
_COMMENT_MARKS = ("#", "!", '"#')
_HEAD_LINES = 200
_HEAD_CHARACTERS = 2**17
_FEWEST_HEAD_LINES = 12
_MOST_SKIPPED_LINES = 20_000
_MOST_GROUPINGS, _MOST_COMPARED, _DISTINCT = 10, 500, 0.9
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
    header_row
        The header's line in the file, from 1.
    """

    delimiter: str
    preamble: list[str]
    header: list[str]
    preview: list[list[str]]
    body_start: int
    headerless: bool = False
    header_row: int | None = None

    def groupings(self) -> dict[str, list[str]]:
        """The rows just above the header that label its columns, with merged cells spread out."""
        found = {}
        for number, line in enumerate(reversed(self.preamble[-_MOST_GROUPINGS:]), 1):
            cells = clean_fields(line, self.delimiter)
            labels = [cell for cell in cells[1:] if cell]
            is_full = len(labels) > len(cells) / 2
            if len(cells) != len(self.header) or len(labels) < 2 or line.startswith(_COMMENT_MARKS):
                break
            spans = unmerged(cells[1:])
            found[cells[0] or f"group {number}"] = ["", *(cells[1:] if is_full else spans)]
        return found


def find_head(source: str, text: Iterable[str], given: FileOptions) -> Head:
    """Find the header under any titles, comments and empty lines."""
    lines, numbers = _first_lines(source, text, given.header_row)
    delimiter = given.delimiter or _delimiter(source, [lines[number] for number in numbers])
    if max(lines[number].count(delimiter) for number in numbers) > MAX_FEATURES + 100:
        check_shape(source, 1, MAX_FEATURES + 1)
    rows = [clean_fields(lines[number], delimiter) for number in numbers]
    is_gct = lines[0].startswith(("#1.2", "#1.3")) and len(rows) > 1
    position = 0 if given.header_row else 1 if is_gct else _header_position(rows)
    header, line = rows[position], numbers[position]
    body = [row for row in rows[position + 1 :] if len(row) > 1]
    above = clean_fields(lines[line - 1], delimiter) if line else []

    if given.header_row:
        header[0] = header[0].lstrip("# ")
    elif _is_commented_header(above, header) and not is_gct:
        first, header, body, line = header, above, [header, *body], line - 1
        # Labels that repeat are classes of the samples, whose names stand higher.
        while line and not _are_distinct(header):
            above = clean_fields(lines[line - 1], delimiter)
            if len(above) != len(header) or not _is_commented_header(above, first):
                break
            header, body, line = above, [header, *body], line - 1
        header = [header[0].lstrip("#! "), *header[1:]]
    elif len(header) == 2 and _is_value(header[1]) and not is_corner(header[0]):
        pairs = [row for row in (header, *body) if len(row) == 2]
        return Head(delimiter, lines[:line], ["id", "value"], pairs, line, headerless=True)
    header = _fit_header(header, body)
    preview = [(row + [""] * len(header))[: len(header)] for row in body]
    start = next((n for n in range(line + 1, len(lines)) if lines[n]), len(lines))
    return Head(delimiter, lines[:line], header, preview, start, header_row=line + 1)


def head_of_rows(source: str, rows: Mapping[int, list[str]], header_row: int | None) -> Head:
    """The head of a spreadsheet, from its first rows that are not empty, numbered from 0."""
    numbers = [
        number
        for number, row in rows.items()
        if (number + 1 >= header_row if header_row else any(row[1:]) or len(rows) == 1)
    ]
    if not numbers:
        raise NoTableError(f"{source} holds no table from row {header_row or 1} on.")
    filled = [rows[number] for number in numbers]
    position = 0 if header_row else _header_position(filled)
    row = numbers[position] + 1
    above = ["\t".join(cells) for cells in filled[:position]]
    return Head("\t", above, filled[position], filled[position + 1 :], row, header_row=row)


def unmerged(cells: list[str]) -> list[str]:
    """A row in which each empty cell repeats the one before, as merged cells are meant."""
    spans = cells[:1]
    for cell in cells[1:]:
        spans.append(cell or spans[-1])
    return spans


def is_corner(cell: str) -> bool:
    """Whether a header's first cell describes the ids under it, rather than being one."""
    return bool(_CORNER.fullmatch(cell))


def _first_lines(
    source: str, text: Iterable[str], header_row: int | None
) -> tuple[list[str], list[int]]:
    """The first lines, and which of them are neither empty, comments nor above `header_row`.

    A record of several lines stands at the first of them, and the others are left without text.
    """
    lines: list[str] = []
    numbers: list[int] = []
    characters = 0
    for line, taken in records(text):
        if line.count("\0") > len(line) / 10:
            raise NoTableError(
                f"{source} is not a text table. If it is compressed or a workbook, end its name in "
                f".gz or .xlsx; if it is UTF-16, pass {keyword('encoding', 'utf-16-le')}."
            )
        is_comment = line.startswith(_COMMENT_MARKS) and not (
            numbers and _same_width(line, lines[numbers[-1]])
        )
        if header_row and len(lines) < header_row:
            is_comment = len(lines) + 1 < header_row
        if line.strip('\t\n;, "') and not is_comment:
            numbers.append(len(lines))
            characters += len(line)
        lines += [line] + [""] * (taken - 1)
        enough = characters > _HEAD_CHARACTERS and len(numbers) >= _FEWEST_HEAD_LINES
        if enough or len(numbers) == _HEAD_LINES or len(lines) > _MOST_SKIPPED_LINES:
            break
    if not numbers:
        raise NoTableError(f"{source} holds no table: it is empty, or has only comments.")
    return lines, numbers


def _same_width(line: str, other: str) -> bool:
    """Whether a line that starts like a comment is a row all the same: ``#12`` may be an id."""
    return any(line.count(mark) == other.count(mark) > 0 for mark in "\t;,")


def _delimiter(source: str, lines: list[str]) -> str:
    """The mark that splits the body evenly, and the header too; failing that, most lines."""
    unquoted = [without_quoted(line) for line in lines]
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
            f"{source} holds no table: no tab, comma or semicolon splits its lines into columns. "
            f"To leave it out, pass {keyword('ignore', source)}."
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
            return position + _count_groupings(rows[position:], lower_half)
    return filled.index(max(filled))


def _count_groupings(rows: list[list[str]], body: list[list[str]]) -> int:
    """How many rows, whose labels repeat, stand above one that gives each column its own name."""
    numeric = [at for at, cell in enumerate(body[-1][:_MOST_COMPARED]) if is_number_like(cell)]
    for count, row in enumerate(rows[: min(_MOST_GROUPINGS, len(rows) - len(body))]):
        if _are_distinct(row):
            labels = [row[at] for at in numeric if at < len(row)]
            are_names = all(cell and not _is_value(cell) for cell in labels[1:] or labels)
            return count if len(labels) > 1 and are_names else 0
    return 0


def _are_distinct(row: list[str]) -> bool:
    names = [cell for cell in row[1:_MOST_COMPARED] if cell]
    return len(set(names)) > _DISTINCT * len(names)


def _is_short(rows: list[list[str]], position: int) -> bool:
    """Whether a row is R's header, which has no cell above the row names."""
    return len(rows[position]) == len(rows[position + 1]) - 1 and _has_numbers(rows[position + 1])


def _has_numbers(row: list[str]) -> bool:
    return any(map(is_number_like, row[1:]))


def _is_value(cell: str) -> bool:
    return is_number_like(cell) or (bool(cell) and is_missing(cell))


def _is_commented_header(above: list[str], row: list[str]) -> bool:
    # QIIME names a last column, taxonomy, even where it writes none. The rows are then refused.
    whole = (
        len(above) - len(row) in (0, 1)
        and len(row) > 1
        and above[0].startswith(("#", "!"))
        and all(above[1:])
    )
    # Samples may be numbered, but a row that was commented out has only numbers, and no corner.
    are_names = whole and (not all(map(_is_value, above[1:])) or above[0].lower().endswith(" id"))
    return are_names and _has_numbers(row)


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
