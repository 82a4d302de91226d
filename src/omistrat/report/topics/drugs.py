"""Which drugs each subtype responds to."""

from omistrat.explain.drugs import DrugSummary
from omistrat.findings import Findings
from omistrat.plot.scores import effect_heatmap, score_boxes
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.topics.pathways import EFFECTS
from omistrat.report.words import listed
from omistrat.subtypes import Subtype

_NAMED = 3


def _on_subtype(findings: Findings[DrugSummary], subtype: Subtype) -> str | None:
    drugs = findings.summary.get("drugs", {}).get(str(subtype))
    if drugs:
        return f"More sensitive to {listed(drugs[:_NAMED])}."
    if (table := findings.tables.get("drug_response")) is None:
        return None
    own = table[(table["subtype"] == subtype) & table["notable"]].nsmallest(_NAMED, "effect")
    return f"Less sensitive to {listed(own['drug'])}." if len(own) else None


def _section(page: Page[DrugSummary]) -> None:
    section = page.section("drugs", "Drug response")
    section.figure(
        effect_heatmap,
        "drug_response",
        "Sensitivity by subtype",
        f"Red is a stronger response than in the other patients. {EFFECTS}",
        per=["view"],
        by="drug",
        most=24,
    )
    if (values := page.get("drug_values")) is not None:
        wide = values.pivot_table("value", ["patient", "subtype"], "drug", sort=False)
        section.figure(
            score_boxes,
            "drug_values",
            "The drugs that tell most",
            "Each patient's value, averaged over the doses.",
            rows=wide.reset_index(),
            columns={drug: drug for drug in wide.columns},
        )
    section.table("drug_response", "Each drug in each subtype")


def _methods(findings: Findings[DrugSummary], cite: References) -> Sentences:
    if (table := findings.tables.get("drug_response")) is not None:
        tested = ", with Wilcoxon's test" if table["p_value"].notna().any() else ""
        yield (
            "Responses to drugs were averaged over any doses, and each subtype was compared with "
            f"the other patients by signal-to-noise ratio{tested}."
        )


DRUGS = Topic(on_subtype=_on_subtype, section=_section, methods=_methods)
