"""The methylation, copy number and miRNA that go with each subtype's markers."""

from omistrat.findings import Findings
from omistrat.plot.genome import links
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.words import counted, listed


def _section(page: Page) -> None:
    section = page.section("links", "Links between views")
    if (table := page.get("links")) is None:
        return
    counts = table.groupby("view")["feature"].nunique()
    each = (f"{view} for {counted(count, 'marker')}" for view, count in counts.items())
    section.finding = f"Even within subtypes, expression follows {listed(each)}."
    section.figure(
        links,
        "links",
        "What goes with the markers",
        "Each marker, higher (↑) or lower (↓) in the subtype, with the feature that follows it "
        "best; where none is named, that is the gene's own. A link to a miRNA or a probe is a "
        "correlation, and no known target.",
        per=["subtype"],
        spread=True,
    )
    section.table("links", "Every link")


def _methods(findings: Findings, cite: References) -> Sentences:
    if "links" in findings.tables:
        yield (
            "The top marker genes were linked to the methylation and miRNA that fell, and the copy "
            "number that rose, with their expression within subtypes (Pearson's |r| ≥ 0.2, and "
            "past Bonferroni's bound)."
        )


LINKS = Topic(section=_section, methods=_methods)
