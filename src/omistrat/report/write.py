"""A result as one HTML file that opens offline, and its figures as vector files."""

from pathlib import Path

from omistrat.findings import Findings
from omistrat.plot.palette import named_subtypes
from omistrat.report.cautions import CAUTION_TOPICS, cautions
from omistrat.report.layouts import LAYOUTS
from omistrat.report.markup import template
from omistrat.report.methods import describe_methods
from omistrat.report.page import Page
from omistrat.report.tables import subtype_colours
from omistrat.report.verdict import verdict


def write_report(command: str, findings: Findings, folder: Path) -> None:
    """Write ``report.html`` and ``figures/`` for run, compare, predict, outcome or diff."""
    with named_subtypes(findings.summary.get("subtypes", ())):
        _write_report(command, findings, folder)


def _write_report(command: str, findings: Findings, folder: Path) -> None:
    page = Page(findings)
    page.noted.update(CAUTION_TOPICS)
    for topic in LAYOUTS[command]:
        topic.section(page)

    figures = [each for section in (page.lead, *page.sections) for each in section.figures]
    tabs = [tab for each in figures for tab in each.tabs]
    tables = [each.table for section in page.sections for each in section.listings]
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for tab in tabs:
        _write(folder / "figures" / f"{tab.name}.svg", tab.drawing.svg)
    html = template("report.html").render(
        command=command,
        summary=findings.summary,
        views=page.get("views"),
        statements=verdict(command, findings),
        cautions=cautions(findings),
        lead=page.lead.figures,
        assumptions=int((findings.tables["ledger"]["action"] == "assumed").sum()),
        sections=page.sections,
        shown=page.shown,
        methods=describe_methods(command, findings),
        data={
            "tables": {table.name: table.payload() for table in tables},
            "names": {tab.name: tab.drawing.names for tab in tabs},
            "colours": subtype_colours(tables),
        },
    )
    _write(folder / "report.html", html)


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="replace", newline="\n")
