"""The hallmark pathways, and the user's signatures, in each subtype."""

from omistrat.explain.activity import ActivitySummary, Themes
from omistrat.findings import Findings
from omistrat.plot.scores import effect_heatmap
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.words import capitalised, counted, listed, sentences
from omistrat.subtypes import Subtype

_HALLMARKS = "Liberzon et al., Cell Syst. 1, 417-425 (2015)."
EFFECTS = (
    "The effect is signal-to-noise against the other patients: at 0.5, the means are one standard "
    "deviation apart. Only notable effects are written."
)


def _on_subtype(findings: Findings[ActivitySummary], subtype: Subtype) -> str:
    summary, key = findings.summary, str(subtype)
    hallmarks = summary["pathways"]["themes"].get(key) if "pathways" in summary else None
    own = summary["signatures"]["themes"].get(key) if "signatures" in summary else None
    return sentences(
        hallmarks and _in_words(hallmarks),
        f"Scores high for {listed(own['high'])}." if own and own["high"] else None,
    )


def _in_words(themes: Themes) -> str:
    high, low = themes["high"], themes["low"]
    parts = [f"more {listed(high)}"] * bool(high) + [f"less {listed(low)}"] * bool(low)
    return f"{capitalised('; '.join(parts))}." if parts else ""


def _section(page: Page[ActivitySummary]) -> None:
    section = page.section("pathways", "Pathways")
    if "pathways" in page.summary:
        activity = page.summary["pathways"]
        section.finding = (
            f"Each patient is scored for {counted(activity['sets'], 'hallmark set')} in "
            f"{activity['view']}."
        )
    caption = f"Red is more active in the subtype. {EFFECTS}"
    section.figure(effect_heatmap, "pathways", "Hallmarks by subtype", caption)
    section.figure(effect_heatmap, "signatures", "Your signatures", caption, by="signature")
    enrichment = "Enrichment z says how far the set's genes stand out among all genes."
    section.table("pathways", "Each hallmark in each subtype", enrichment)
    section.table("signatures", "Each signature in each subtype", enrichment)
    section.table("signature_scores", "Signature scores of each patient")


def _methods(findings: Findings[ActivitySummary], cite: References) -> Sentences:
    summary = findings.summary
    sets = (
        [f"{summary['pathways']['sets']} hallmark sets of MSigDB 7.5.1{cite.mark(_HALLMARKS)}"]
        if "pathways" in summary
        else []
    )
    sets += (
        [counted(summary["signatures"]["sets"], "given signature")]
        if "signatures" in summary
        else []
    )
    if sets:
        yield (
            f"Each patient was scored for {listed(sets)} by the mean z-score of a set's genes, "
            "less that of all genes."
        )


PATHWAYS = Topic(on_subtype=_on_subtype, section=_section, methods=_methods)
