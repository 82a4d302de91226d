"""Gene sets that the differing genes fall in."""

from typing import NotRequired

from omistrat import plot
from omistrat.explain.interpret import GeneSummary
from omistrat.findings import Findings
from omistrat.limits import ALPHA
from omistrat.report.keys import RecordSummary
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.words import listed, listed_subtypes
from omistrat.subtypes import ordered_subtypes

_CAMERA = "Wu and Smyth, Nucleic Acids Res. 40, e133 (2012)."


class _Keys(RecordSummary):
    biology: NotRequired[GeneSummary]
    k: NotRequired[int]


def _section(page: Page[_Keys]) -> None:
    """Gene sets that the top genes fall in."""
    section = page.section("enrichment", "Enrichment")
    themes = page.summary.get("biology", {}).get("themes", {})
    if themes and page.summary.get("k", 1) > 1:
        best = (
            f"{themes[subtype]} ({listed_subtypes([subtype])})"
            for subtype in ordered_subtypes(themes)
        )
        section.finding = f"The raised genes are most enriched for {listed(best)}."
    table = page.get("enrichment")
    if table is not None and "comparison" in table:
        against = {"rest": "Against the other subtypes", "normal": "Against normal tissue"}
        table = table.assign(comparison=table["comparison"].replace(against))
    section.figure(
        plot.enrichment_dots,
        "enrichment",
        "Gene sets among the top genes",
        "Sets that hold more of the top genes than a random list of measured genes would "
        f"(adjusted p < {ALPHA}).",
        per=["comparison"] if "k" in page.summary and page.get("differential") is not None else [],
        rows=table,
    )
    section.figure(
        plot.enrichment_dots,
        "gsea",
        "Gene sets along the whole ranking",
        "Sets whose genes differ more than other genes do, allowing for their rising and falling "
        f"together (adjusted p < {ALPHA}).",
    )
    section.table("enrichment", "Over-represented sets")
    section.table("gsea", "GSEA", "P-values are CAMERA's. NES is the normalised enrichment score.")
    section.table("knowledge", "Sources of gene sets")


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    biology, settings = findings.summary.get("biology", {}), findings.summary["settings"]
    if sets := biology.get("gene_sets"):
        test = f"the EASE score{cite('ease')}" if settings["ease"] else "the hypergeometric test"
        release = f" ({biology['go_release']}){cite('go')}" if biology.get("go_release") else ""
        yield (
            f"Top genes were tested for over-representation among the measured genes by {test}, "
            f"in the sets of {listed(sets, 20)}{release}, with Benjamini-Hochberg "
            f"adjustment{cite('benjamini')}."
        )
    if sets and settings["gsea_draws"] != 0:
        yield (
            f"Whole rankings were tested by CAMERA{cite.mark(_CAMERA)}, with correlations "
            "estimated from the residuals and applied to the sampling variance of the genes' "
            f"z-scores alone. Enrichment scores are those of GSEA{cite('gsea')}."
        )


ENRICHMENT = Topic(section=_section, methods=_methods)
