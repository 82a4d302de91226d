"""A result as one HTML file that opens offline, and its figures as files."""

from pathlib import Path

import pandas as pd

from omistrat.cohort import Cohort
from omistrat.findings import Findings
from omistrat.plot.palette import named_subtypes, named_views
from omistrat.plot.style import styled
from omistrat.report.cards import card_data
from omistrat.report.cautions import CAUTION_TOPICS, cautions
from omistrat.report.layouts import layout
from omistrat.report.markup import template
from omistrat.report.methods import describe_methods
from omistrat.report.options import ReportOptions
from omistrat.report.page import Page
from omistrat.report.privacy import Redaction
from omistrat.report.tables import subtype_colours
from omistrat.report.verdict import verdict
from omistrat.storage import write_text


def write_report(
    command: str,
    findings: Findings,
    folder: Path,
    cohort: Cohort,
    options: ReportOptions | None = None,
) -> None:
    """Write ``report.html`` and ``figures/``. The cohort's values serve the page's search."""
    options, groups = options or ReportOptions(), _groups(findings, cohort)
    with (
        styled(options.palette, options.font_size),
        named_subtypes(findings.summary.get("subtypes", groups)),
        named_views(cohort.views),
    ):
        cards = card_data(findings, cohort, groups, patients=not options.public)
        page = _page(findings, cohort, options)
        for topic in layout(command, findings):
            topic.section(page)
        write_text(_html(command, page, cards), folder / "report.html")
    (folder / "figures").mkdir(exist_ok=True)
    for name, drawing in page.files.items():
        write_text(drawing.svg, folder / "figures" / f"{name}.svg")
        for suffix, content in drawing.files.items():
            (folder / "figures" / f"{name}.{suffix}").write_bytes(content)


def _groups(findings: Findings, cohort: Cohort) -> pd.Series:
    """What a feature's card divides the patients by."""
    if "subtypes" in findings.tables:
        return findings.tables["subtypes"].set_index("patient")["subtype"].dropna()
    if "diff" in findings.summary and (by := findings.summary["diff"]["by"]) in cohort.clinical:
        groups: pd.Series = cohort.clinical[by].dropna()
        return groups.map(f"{by} {{}}".format if groups.dtype.kind in "iuf" else str)
    return pd.Series("All patients", cohort.patients)


def _page(findings: Findings, cohort: Cohort, options: ReportOptions) -> Page:
    if options.public:
        redaction = Redaction(findings, cohort)
        undrawn, unlisted = redaction.undrawn(findings), redaction.unlisted(findings)
        page = Page(redaction.applied(findings), options, undrawn=undrawn, unlisted=unlisted)
    else:
        page = Page(findings, options)
    page.noted.update(CAUTION_TOPICS)
    return page


def _html(command: str, page: Page, cards: object) -> str:
    findings = page.findings
    figures = [each for section in (page.lead, *page.sections) for each in section.figures]
    tables = [each.table for section in page.sections for each in section.listings]
    return template("report.html").render(
        command=command,
        summary=findings.summary,
        views=page.get("views"),
        statements=verdict(command, findings),
        cautions=cautions(findings),
        next_steps=[
            step for topic in layout(command, findings) for step in topic.next_steps(findings)
        ],
        lead=page.lead.figures,
        assumptions=int((findings.tables["ledger"]["action"] == "assumed").sum()),
        sections=page.sections,
        shown=page.shown,
        methods=describe_methods(command, findings),
        data={
            "tables": {table.name: table.payload() for table in tables},
            "names": {tab.name: tab.drawing.names for each in figures for tab in each.tabs},
            "colours": subtype_colours(tables),
            "cards": cards,
        },
    )
