"""What is wrong with the rows of a table, gathered over the whole file for one refusal."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from omistrat.cohort.faults import Faults
from omistrat.errors import examples, keyword
from omistrat.linalg import Array
from omistrat.read.fields import clean, is_missing, is_number_like

_MOST_NAMED, _MOST_WORDS = 20, 5
# Past this many, reading on would add nothing to the message.
_MOST_FAULTY_ROWS = 2_000


class BodyFaults(Faults):
    """Lines of the wrong width, and text among numbers.

    Attributes
    ----------
    text_rows
        Where `takes_text_rows`, the rows of words by their ids, each with its words by column.
    ignored_words
        How often each word in `ignore` stood for a missing value.
    """

    def __init__(
        self,
        source: str,
        header: Sequence[str],
        *,
        is_matrix: bool,
        takes_text_rows: bool = False,
        ignore: Collection[str] = (),
    ) -> None:
        super().__init__()
        self._ignore = ignore
        self.is_matrix = is_matrix
        self.text_rows: dict[str, dict[int, str]] = {}
        self._source, self._header, self._takes_text_rows = source, header, takes_text_rows
        self._ragged: list[str] = []
        self._doubtful: list[str] = []
        self._places: list[str] = []
        self._words: set[str] = set()
        self.ignored_words = Counter[str]()
        self._rows, self._columns = Counter[str](), Counter[str]()

    def note_ragged(self, line: int, fields: Sequence[str]) -> None:
        """Note a line that is not as wide as the header."""
        self._ragged.append(f"line {line:,} ({fields[0][:40]!r}) has {len(fields):,} cells")
        if len(self._ragged) > _MOST_FAULTY_ROWS:
            self.refuse()

    def note_text(self, ids: Array, columns: Sequence[int], fields: Array, is_text: Array) -> None:
        """Note the `fields` of some rows that could not be read as numbers."""
        for row in np.flatnonzero(is_text.any(axis=1)):
            name, written = clean(ids[row]), [clean(field) for field in fields[row]]
            if self._takes_text_rows and _are_words([w for w in written if w not in self._ignore]):
                self.text_rows.setdefault(name, {}).update(zip(columns, written, strict=True))
                continue
            for at in np.flatnonzero(is_text[row]).tolist():
                self._note_field(name, self._header[columns[at]], written[at])
        if len(self._rows) > _MOST_FAULTY_ROWS:
            self.refuse()

    def _note_field(self, row: str, column: str, text: str) -> None:
        if text in self._ignore:
            self.ignored_words[text] += 1
            return
        marks_only = text.strip("+-").replace(",", "").replace(".", "").isdecimal()
        places = self._doubtful if marks_only else self._places
        if len(places) < _MOST_NAMED:
            places.append(f"row {row!r}, column {column!r} holds {text[:60]!r}")
        if not marks_only:
            self._words.add(text)
            self._rows[row] += 1
            self._columns[column] += 1

    def text_in(self, column: str) -> int:
        """How many fields of a column are text."""
        return self._columns[column]

    def refuse(self) -> None:
        if self._ragged:
            more = len(self._ragged) - _MOST_NAMED
            self.add(
                f"{self._source}: {'; '.join(self._ragged[:_MOST_NAMED])}"
                f"{f', and {more:,} more lines differ' if more > 0 else ''}, but the header has "
                f"{len(self._header):,}. Mend each; if it is the last line, the file may be cut "
                "short."
            )
        if self._doubtful:
            self.add(
                f"{self._source}: {'; '.join(self._doubtful[:3])}, where the decimal mark is in "
                f"doubt. Pass {keyword('decimal', '.')} or {keyword('decimal', ',')}."
            )
        if self._places:
            self.add(self._text_among_numbers())
        super().refuse()

    def _text_among_numbers(self) -> str:
        count = self._rows.total()
        more = f", and {count - len(self._places):,} more" if count > len(self._places) else ""
        unit, names = min(("column", self._columns), ("row", self._rows), key=lambda p: len(p[1]))
        cure = "Correct each, or leave the cell empty"
        if self.is_matrix and len(names) <= _MOST_NAMED:
            cure += f", or drop the {unit} with {naming('ignore', list(names))}"
        elif self.is_matrix:
            cure += f", in the {unit}s {examples(names, _MOST_NAMED)}"
        if self._takes_text_rows and len(self._words) <= _MOST_WORDS:
            cure += f". To take the text as missing, pass {naming('ignore', sorted(self._words))}"
        return f"{self._source}: {'; '.join(self._places)}{more}, which is not a number. {cure}."


def naming(option: str, names: Sequence[str]) -> str:
    """An option with these names as its value, or by itself if they are too many to show."""
    if len(names) > _MOST_NAMED:
        return keyword(option)
    return keyword(option, names[0] if len(names) == 1 else list(names))


def _are_words(fields: list[str]) -> bool:
    present = [field for field in fields if not is_missing(field)]
    words = sum(not is_number_like(field) for field in present)
    return words >= 2 and words > len(present) / 2
