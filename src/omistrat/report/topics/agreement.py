"""The subtypes beside labels that were known before."""

import pandas as pd

from omistrat import plot
from omistrat.findings import Findings
from omistrat.report.cautions import cautions
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.words import ARI_SCALE, clipped, known, listed, percent
from omistrat.subtypes import Subtype


def _known_label(findings: Findings, subtype: Subtype) -> str | None:
    counts = findings.tables.get("contingency", pd.DataFrame(columns=["column", "subtype"]))
    own = counts[(counts["subtype"] == subtype) & counts["column"].isin(counts["column"][:1])]
    if own.empty or not own["patients"].sum():
        return None
    top = own.iloc[int(own["patients"].argmax())]
    share = percent(top["patients"] / own["patients"].sum())
    return f"{share} are {clipped(top['label'])} ({top['column']})."


def _section(page: Page) -> None:
    """Agreement with known labels, and what qualifies it."""
    agreement = page.summary.get("agreement", {})
    scores = [
        f"{column} is {each['ari']:.2f}"
        for column, each in agreement.items()
        if known(each.get("ari"))
    ]
    finding = f"Agreement with {listed(scores)} {ARI_SCALE}." if scores else ""
    section = page.section("agreement", "Known labels", finding)
    section.notes += cautions(page.findings, agreement)
    section.figure(
        plot.contingency,
        "contingency",
        "Labels within each subtype",
        "Numbers are patients. A label that is split, or two that share a subtype, lower the "
        "agreement.",
        per=["column"],
    )
    section.table("agreement", "Agreement")
    section.table("contingency", "Patients by label and subtype")


def _methods(findings: Findings, cite: References) -> Sentences:
    if columns := findings.summary.get("agreement"):
        yield f"Agreement with {listed(columns)} is the adjusted Rand index{cite('ari')}."


AGREEMENT = Topic(on_subtype=_known_label, section=_section, methods=_methods)
