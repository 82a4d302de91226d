"""Tumour purity, and the immune and stromal cells of each subtype."""

from omistrat.explain.microenvironment import MicroenvironmentSummary, population_name
from omistrat.findings import Findings
from omistrat.plot.scores import effect_heatmap, score_boxes
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.topics.pathways import EFFECTS
from omistrat.report.words import capitalised, sentences
from omistrat.subtypes import Subtype

_MCP_COUNTER = "Becht et al., Genome Biol. 17, 218 (2016)."
_TITLES = {
    "purity": "Purity",
    "immune": "Immune score",
    "stromal": "Stromal score",
}
# Nearly four in five pairs of patients, one from each side, are then in the same order.
_MARKED_AUC = 0.75


def _on_subtype(findings: Findings[MicroenvironmentSummary], subtype: Subtype) -> str | None:
    if (table := findings.tables.get("microenvironment_by_subtype")) is None:
        return None
    own = table[(table["subtype"] == subtype) & (table["score"] == "purity") & table["notable"]]
    if (own["auc"] >= _MARKED_AUC).any():
        return "Of high purity."
    return "Of low purity." if (own["auc"] <= 1 - _MARKED_AUC).any() else None


def _section(page: Page[MicroenvironmentSummary]) -> None:
    section = page.section("microenvironment", "Microenvironment")
    if (patients := page.get("microenvironment")) is None:
        return
    sources = page.summary["microenvironment"]
    if source := sources["purity_source"]:
        how = "taken from the column" if sources["purity_measured"] else "estimated from"
        section.finding = f"Purity is {how} {source}."
    rows = patients.merge(page.findings.tables["subtypes"][["patient", "subtype"]])
    drawn = [name for name in ("purity", "immune", "stromal") if rows[name].notna().any()]
    section.figure(
        score_boxes,
        "microenvironment",
        "Purity and infiltration",
        sentences(
            "Estimates are in standard deviations from this cohort's mean: they rank the patients, "
            "and are no shares of cells. They are meant for solid tumours.",
            "Purity is in the units of its column." if sources["purity_measured"] else None,
        ),
        rows=rows,
        columns={name: _TITLES[name] for name in drawn},
    )
    by_subtype = page.get("microenvironment_by_subtype")
    if by_subtype is not None and sources["view"]:
        names = [_TITLES.get(n) or capitalised(population_name(n)) for n in by_subtype["score"]]
        section.figure(
            effect_heatmap,
            "microenvironment_by_subtype",
            "Populations by subtype",
            f"Red is more abundant in the subtype. {EFFECTS}",
            rows=by_subtype.assign(score=names),
            by="score",
            most=None,
        )
    section.table("microenvironment_by_subtype", "Each score in each subtype")
    section.table("microenvironment", "Scores of each patient")


def _methods(findings: Findings[MicroenvironmentSummary], cite: References) -> Sentences:
    if "microenvironment" not in findings.summary:
        return
    sources = findings.summary["microenvironment"]
    if view := sources["view"]:
        yield (
            f"Immune and stromal populations were scored by the mean z-score in {view} of the "
            f"markers of MCP-counter{cite.mark(_MCP_COUNTER)} and other common ones; the "
            "lymphoid, myeloid and stromal scores also took in the genes of related hallmark sets, "
            "weighted by their squared correlation with those markers."
        )
    if methylation := sources["methylation"]:
        yield (
            f"The immune score was the negated mean z-score in {methylation} of those immune "
            f"markers, mostly MCP-counter's{cite.mark(_MCP_COUNTER)}, that rose with purity."
        )
    if sources["purity_measured"]:
        yield f"Tumour purity was taken from the clinical column {sources['purity_source']}."
    elif view:
        yield "Relative tumour purity was the negated sum of those three scores."
    else:
        yield (
            f"Relative tumour purity was estimated from {sources['purity_source']}, as the size of "
            "each sample's beta values about the cohort's first principal components."
        )


MICROENVIRONMENT = Topic(on_subtype=_on_subtype, section=_section, methods=_methods)
