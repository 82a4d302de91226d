"""The subtypes beside labels that were known before."""

from typing import NotRequired

import pandas as pd

from omistrat import plot
from omistrat.evaluate.associations import AgreementSummary
from omistrat.findings import Findings
from omistrat.report.cautions import cautions
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.words import ARI_SCALE, known, listed, percent
from omistrat.subtypes import Subtype

_FOLLOWS = 0.4


class _Keys(AgreementSummary):
    sizes: list[int]
    n_unassigned: NotRequired[int]


def _labels(findings: Findings[_Keys]) -> pd.DataFrame | None:
    """Patients by label and subtype: of the known labels, or of the column that fits best."""
    if (counts := findings.tables.get("contingency")) is not None:
        return counts[counts["column"].isin(counts["column"][:1])]
    ranked, profiles = (findings.tables.get(n) for n in ("confounders", "clinical_profile"))
    if ranked is None or profiles is None:
        return None
    counts = profiles.dropna(subset="level").rename(columns={"level": "label"})
    close = ranked[
        (ranked["cause"] == "column")
        & (ranked["overall_effect"] >= _FOLLOWS)
        & (2 * ranked["patients"] >= sum(findings.summary["sizes"]))
        & ranked["name"].isin(counts["column"])
    ]
    return counts[counts["column"].isin(close.nlargest(1, "overall_effect")["name"])]


def _known_label(findings: Findings[_Keys], subtype: Subtype) -> str | None:
    if (counts := _labels(findings)) is None:
        return None
    own = counts[counts["subtype"] == subtype]
    if own.empty or not own["patients"].sum():
        return None
    top = own[own["patients"] == own["patients"].max()]
    share = percent(top["patients"].iloc[0] / own["patients"].sum()) + " each" * (len(top) > 1)
    # The line of a new patient's subtype also tells of its labels in training.
    here = "Here, " if "n_unassigned" in findings.summary else ""
    return f"{here}{share} are {listed(top['label'], 3)} ({top['column'].iloc[0]})."


def _section(page: Page[_Keys]) -> None:
    """Agreement with known labels, and what qualifies it."""
    agreement = page.summary.get("agreement", {})
    scores = [
        f"{column} is {each['ari']:.2f}" for column, each in agreement.items() if known(each["ari"])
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


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    if columns := findings.summary.get("agreement"):
        yield f"Agreement with {listed(columns)} is the adjusted Rand index{cite('ari')}."


AGREEMENT = Topic(on_subtype=_known_label, section=_section, methods=_methods)
