"""A report in the making: sections of figures and tables, each left out if its table is absent."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Generic

import pandas as pd

from omistrat.findings import Findings, Summary_co
from omistrat.options import as_list
from omistrat.report.options import ReportOptions
from omistrat.report.tables import Table, page_table
from omistrat.subtypes import subtype_name

if TYPE_CHECKING:
    from omistrat.plot.export import Drawing

_MOST_TABS = 12
_MOST_SPREAD = 6
_POINTS_A_MILLIMETRE = 72 / 25.4
_LABELS: dict[str, Callable[[Any], str]] = {"subtype": subtype_name, "factor": "Factor {}".format}


@dataclass(frozen=True)
class Tab:
    """One drawing of a figure. `name` is that of its file."""

    name: str
    label: str
    drawing: "Drawing"


@dataclass(frozen=True)
class Figure:
    """Drawings of the table `source`, under one title and one word on how to read them.

    Those that are `spread` stand side by side; otherwise the reader picks one.
    """

    title: str
    caption: str
    source: str
    tabs: list[Tab]
    spread: bool

    @property
    def width(self) -> float:
        """That of its widest drawing, in points."""
        return max(tab.drawing.width for tab in self.tabs)

    @property
    def height(self) -> float:
        """That of its tallest drawing, in points."""
        return max(tab.drawing.height for tab in self.tabs)


@dataclass(frozen=True)
class Listing:
    """A table, under its title and a word on how to read it. A `folded` one opens on a click."""

    title: str
    caption: str
    table: Table
    folded: bool


@dataclass
class Section:
    """The finding, the notes that qualify it, and the figures and tables that show it."""

    page: "Page"
    name: str
    title: str
    finding: str
    notes: list[str]
    figures: list[Figure] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)

    def figure(
        self,
        plot: Callable[..., object],
        source: str,
        title: str,
        caption: str,
        /,
        *,
        per: Sequence[str] = (),
        name: str | None = None,
        rows: pd.DataFrame | None = None,
        spread: bool = False,
        **options: Any,
    ) -> None:
        """Draw the table `source`, or these `rows` of it, for each group of the columns `per`."""
        table = self.page.get(source) if rows is None else rows
        if table is None or table.empty or source in self.page.undrawn:
            return
        groups = _labelled_groups(table, per)
        if len(groups) > _MOST_TABS:
            caption += f" The first {_MOST_TABS} of {len(groups)} are drawn."
        tabs = []
        for label, group in groups[:_MOST_TABS]:
            own = self.page.free_name(f"{name or source} {label}")
            if self.page.summary.get("k") == 1:
                label = label.replace(subtype_name(1), "all patients")
            heading = f"{title}: {label}" if label else title
            self.page.files[own] = self.page.draw(partial(plot, group, **options), own, heading)
            tabs.append(Tab(own, label, self.page.files[own]))
        self.page.drawn.add(source)
        self.figures.append(
            Figure(title, caption, source, tabs, spread and 1 < len(tabs) <= _MOST_SPREAD)
        )

    def table(
        self,
        source: str,
        title: str,
        caption: str = "",
        *,
        rows: pd.DataFrame | None = None,
        folded: bool = True,
        whole: bool = False,
        grouped: Sequence[str] = (),
    ) -> None:
        """Show the table `source`, or `rows` in its place, without its empty columns."""
        frame = self.page.get(source) if rows is None else rows
        if frame is None or frame.empty or source in self.page.unlisted:
            return
        self.page.shown.add(source)
        table = page_table(source, _informative(frame), whole=whole, grouped=grouped)
        self.listings.append(Listing(title, caption, table, folded))


def _informative(table: pd.DataFrame) -> pd.DataFrame:
    """Without empty columns, or one of genes that only repeats the features."""
    if {"gene", "feature"} <= set(table.columns):
        named = table.dropna(subset="gene")
        if (named["gene"].astype(object) == named["feature"].astype(object)).all():
            table = table.drop(columns="gene")
    return table.dropna(axis=1, how="all")


def _labelled_groups(table: pd.DataFrame, per: Sequence[str]) -> list[tuple[str, pd.DataFrame]]:
    """Each group of rows with its label, which names a later column only if that one varies."""
    keys = [key for key in per if key in table]
    keys[1:] = [key for key in keys[1:] if table[key].nunique() > 1]
    if not keys:
        return [("", table)]
    if keys[0] in _LABELS:
        table = table.sort_values(keys[0], kind="stable")
    return [
        (", ".join(_LABELS.get(k, str)(v) for k, v in zip(keys, values, strict=True)), group)
        for values, group in table.groupby(keys, sort=False, observed=True)
    ]


class Page(Generic[Summary_co]):
    """The sections of one report. It remembers which tables and notes have found a place.

    No figure shows a table that is `undrawn`, and no listing one that is `unlisted`.
    """

    def __init__(
        self,
        findings: Findings[Summary_co],
        options: ReportOptions,
        *,
        undrawn: Collection[str] = (),
        unlisted: Collection[str] = (),
    ) -> None:
        self.options, self.undrawn, self.unlisted = options, undrawn, unlisted
        self.findings, self.summary = findings, findings.summary
        self.drawn: set[str] = set()
        self.shown: set[str] = set()
        self.noted: set[str] = set()
        # Every drawing, by the name of its file.
        self.files: dict[str, Drawing] = {}
        self._names: set[str] = set()
        self._sections: list[Section] = []
        # Its figure stands on the first screen.
        self.lead = Section(self, "summary", "Summary", "", [])

    def get(self, name: str) -> pd.DataFrame | None:
        """A table, or None if it is absent or empty."""
        table = self.findings.tables.get(name)
        return None if table is None or table.empty else table

    def notes(self, topics: Iterable[str]) -> list[str]:
        """The notes under these topics, each once."""
        topics = list(topics)
        self.noted.update(topics)
        notes = (note for topic in topics for note in self.findings.notes.get(topic, []))
        return list(dict.fromkeys(notes))

    def section(
        self, name: str, title: str, finding: str = "", topics: Iterable[str] = ()
    ) -> Section:
        """Begin a section, with the notes under its own name and under `topics`."""
        self._sections.append(Section(self, name, title, finding, self.notes([name, *topics])))
        return self._sections[-1]

    @property
    def sections(self) -> list[Section]:
        """The sections that have something to show."""
        return [each for each in self._sections if each.figures or each.listings or each.notes]

    def draw(self, plot: Callable[..., object], name: str, title: str = "") -> "Drawing":
        """A figure, in the formats and at the width that the options ask for."""
        from omistrat.plot.export import render

        formats, width = as_list(self.options.figure_format), self.options.figure_width
        widest = width and width * _POINTS_A_MILLIMETRE
        return render(plot, name, title=title, formats=formats, widest=widest)

    def free_name(self, wanted: str) -> str:
        """A name for a figure's file that is safe on any system, and not yet taken."""
        stem = name = re.sub(r"[^a-z0-9]+", "_", wanted.lower()).strip("_")[:60]
        number = 1
        while name in self._names:
            number += 1
            name = f"{stem}_{number}"
        self._names.add(name)
        return name
