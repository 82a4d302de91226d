"""What files turn into before they are joined: matrices, tables, and the record of each."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omistrat.cohort import Kind, Ledger
from omistrat.cohort.faults import Faults
from omistrat.cohort.ledger import Unit
from omistrat.errors import InputError, examples, keyword
from omistrat.read.arrays import take
from omistrat.read.options import FileOptions, ReadOptions
from omistrat.read.vocabulary import clinical_names, is_gdc_header

_IGNORED = "Named by `ignore=`."


@dataclass
class SheetText:
    """The text around the numbers of a sheet that was in no known layout.

    Attributes
    ----------
    unknown_text
        The columns of text that are no known annotation, each with an example of what it holds.
    among_numbers
        Those of them that stand where a sample could.
    after_text
        The columns of numbers that follow one of text; the empty name stands for the end.
    rows
        The rows of words, by their ids.
    above
        The rows above the header that group its columns.
    """

    unknown_text: dict[str, str]
    among_numbers: set[str]
    after_text: set[str]
    rows: dict[str, np.ndarray]
    above: dict[str, np.ndarray]
    patients_in_rows: bool = True


@dataclass
class Matrix:
    """A view on its way in. It owns `values`, and changes them in place.

    Attributes
    ----------
    oriented
        Whether the rows are known to be samples.
    corner
        The header above the row names.
    annotation
        Text that describes the rows until the matrix is oriented, and the features after.
    sample_text
        Text that describes the samples, on its way to the clinical table.
    lists_only_mutated
        Whether a sample without mutations would be absent, as in a MAF.
    mutations
        The ``row``, ``column`` and ``consequence`` of each mutation behind the values.
    """

    values: Any
    rows: pd.Index
    columns: pd.Index
    oriented: bool = True
    kind: Kind | None = None
    corner: str = ""
    annotation: dict[str, np.ndarray] = field(default_factory=dict)
    lists_only_mutated: bool = False
    mutations: pd.DataFrame | None = None
    sheet: SheetText | None = None
    sample_text: dict[str, np.ndarray] = field(default_factory=dict)
    name: str = ""
    source: str = ""

    def __post_init__(self) -> None:
        self.rows, self.columns = text_index(self.rows), text_index(self.columns)

    def transposed(self) -> "Matrix":
        """This matrix, which held features in its rows, with samples there."""
        self.values, self.rows, self.columns = self.values.T, self.columns, self.rows
        self.oriented = True
        if self.sheet:
            self.sheet.patients_in_rows, self.sample_text = (
                False,
                self.sheet.above | self.sheet.rows,
            )
        return self

    def keep_rows(self, positions: np.ndarray) -> None:
        """Keep these samples, in this order."""
        self.values, self.rows = take(self.values, positions, 0), self.rows[positions]
        self.sample_text = {name: text[positions] for name, text in self.sample_text.items()}
        self._keep_mutations("row", positions)

    def keep_columns(self, positions: np.ndarray) -> None:
        """Keep these features, in this order."""
        self.values, self.columns = take(self.values, positions, 1), self.columns[positions]
        self.annotation = {name: text[positions] for name, text in self.annotation.items()}
        self._keep_mutations("column", positions)

    def listed_mutations(self) -> pd.DataFrame | None:
        """The `mutations`, by the present names of their patients and genes."""
        if (found := self.mutations) is None:
            return None
        names = {"patient": self.rows[found["row"]], "gene": self.columns[found["column"]]}
        table = pd.DataFrame(names).assign(consequence=found["consequence"].to_numpy())
        return table.sort_values(list(table.columns), ignore_index=True)

    def _keep_mutations(self, axis: str, positions: np.ndarray) -> None:
        if self.mutations is not None:
            moved = pd.Index(positions).get_indexer(pd.Index(self.mutations[axis]))
            self.mutations = self.mutations.assign(**{axis: moved})[moved >= 0]


def text_index(labels: Iterable[str]) -> pd.Index:
    """Labels as an index of Python strings, on any version of pandas."""
    return pd.Index(labels, dtype=object)


@dataclass(eq=False)
class ClinicalTable:
    """Rows about patients or samples, whose id column may not be known yet.

    Attributes
    ----------
    named_clinical
        Whether the user or the file's name says so, which makes it a fault if no id matches.
    on_side
        Whether its file has a column for each patient; None if it is no file's whole table.
    notes
        The titles, comments and footnotes around it.
    """

    source: str
    frame: pd.DataFrame
    named_clinical: bool = True
    id_column: str | None = None
    delimiter: str = "\t"
    on_side: bool | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def from_gdc(self) -> bool:
        """Whether it is one of the GDC's, which have a row for each treatment or follow-up."""
        return is_gdc_header([*self.frame.columns, self.id_column or ""])

    @property
    def looks_clinical(self) -> bool:
        """Whether its name or its columns say that it is about patients."""
        return self.named_clinical or bool(clinical_names(list(self.frame.columns)))


class Intake:
    """Everything that has been read so far."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.ledger = Ledger()
        # What is wrong but lets reading go on, so that one refusal can name it all.
        self.faults = Faults()
        self.matrices: dict[str, Matrix] = {}
        self.tables: list[ClinicalTable] = []
        self.sources: list[Path] = []
        self.offered_views: list[str] = []
        self.offered_measures: list[str] = []
        self.ignored: set[str] = set()
        # For each file, what it was taken for.
        self.taken_for: dict[str, str] = {}
        # The same, as the options that would have said so.
        self.file_options: dict[str, FileOptions] = {}
        # The files and sheets in no portal's layout, to which those options apply.
        self.plain_tables: set[str] = set()

    def note(self, source: str, **found: object) -> None:
        """Record some `FileOptions` that a file was read with."""
        self.file_options[source] = self.file_options.get(source, FileOptions()).resolved(**found)

    def add_view(self, name: str, source: str, form: str, load: Callable[[], Matrix]) -> None:
        """Load a view, unless the options leave it out."""
        self.offered_views.append(name)
        if self.skips(source, name):
            return
        if name in self.matrices:
            raise InputError(
                f"{self.matrices[name].source} and {source} would both be the view {name!r}. "
                f"Rename one, or leave it out with {keyword('ignore', source)}."
            )
        matrix = load()
        if 0 in matrix.values.shape:
            self.faults.refuse()
            raise InputError(f"{source} holds no values. Pass {keyword('ignore', source)}.")
        matrix.name, matrix.source = name, source
        self.matrices[name] = matrix
        self.taken_for[source] = f"{form}: view {name}"
        self.note(source, role="view")

    def add_table(self, table: ClinicalTable) -> None:
        """Take a table for clinical, unless the user has given another."""
        # A table that knows its id column belongs to a view, or tells whose the samples are.
        if self.options.clinical is not None and table.id_column is None:
            self.skip(
                table.source,
                "Taken for clinical, and `clinical=` names another table.",
                warn=not table.looks_clinical,
            )
        else:
            self.tables.append(table)
            if all(matrix.source != table.source for matrix in self.matrices.values()):
                self.note(table.source, role="clinical")
            self.taken_for.setdefault(
                table.source, "clinical table" if table.looks_clinical else "a table of text"
            )

    def skip(self, source: str, reason: str, *, warn: bool = False) -> None:
        """Record that a file or folder was not used."""
        self.taken_for[source] = f"not used: {reason}"
        self.note(source, role="ignore")
        self.ledger.record(source, "assumed" if warn else "dropped", "files", reason, [source])

    def skip_view(self, matrix: Matrix, reason: str, *, warn: bool = False) -> None:
        """Take back a view, and record that its file was not used."""
        del self.matrices[matrix.name]
        self.skip(matrix.source, reason, warn=warn)

    def skips(self, source: str, *names: str) -> bool:
        """Whether `ignore` has one of a file's or a view's names, in any case. That is recorded."""
        own = {name.lower() for name in (source, *names)}
        if named := {name for name in self.options.ignore if name.lower() in own}:
            self.ignored |= named
            self.skip(source, _IGNORED)
        elif self.options.of_file(source).role == "ignore":
            self.skip(source, "Its role is 'ignore'.")
            return True
        return bool(named)

    def record_ignored(self, source: str, unit: Unit, names: Collection[str]) -> None:
        """Record that these names in `ignore` were found and left out."""
        self.ignored.update(names)
        self.ledger.record(source, "dropped", unit, _IGNORED, names)

    def measure(self, source: str, offered: Iterable[str], default: str | None) -> str:
        """Which of a file's measures to read. Without a `default`, the user must say."""
        choices = list(offered)
        if not choices:
            raise InputError(f"{source} holds no measurements. Pass {keyword('ignore', source)}.")
        self.offered_measures += choices
        asked = {name.lower() for name in self.options.measure}
        chosen = next((name for name in choices if name.lower() in asked), default)
        if chosen is None and len(choices) > 1:
            raise InputError(
                f"{source} holds several measures of each sample: {examples(choices, 10)}. "
                "Choose one with `measure=`."
            )
        chosen = choices[0] if chosen is None else chosen
        if others := [name for name in choices if name != chosen]:
            reason = f"The measure {chosen}. For {examples(others, 6)}, pass `measure=`."
            self.ledger.record(source, "read", "columns", reason, [chosen])
        return chosen
