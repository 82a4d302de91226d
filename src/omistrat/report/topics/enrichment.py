"""Gene sets that the differing genes fall in."""

from omistrat import plot
from omistrat.findings import Findings
from omistrat.limits import ALPHA
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.words import listed


def _section(page: Page) -> None:
    """Gene sets that the top genes fall in."""
    section = page.section("enrichment", "Enrichment")
    themes = page.summary.get("biology", {}).get("themes", {})
    if themes and page.summary.get("k", 1) > 1:
        best = (
            f"{theme} (subtype {subtype})"
            for subtype, theme in sorted(themes.items(), key=lambda each: int(each[0]))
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
        "Sets that hold more of the top genes than chance would put there, among the genes that "
        f"were measured (adjusted p < {ALPHA}). Genes rise and fall together, so read the "
        "p-values as a ranking.",
        per=["comparison"] if "k" in page.summary and page.get("differential") is not None else [],
        rows=table,
    )
    if table is None:
        reading = f"Sets whose genes gather at one end of the ranking (adjusted p < {ALPHA})."
        section.figure(
            plot.enrichment_dots, "gsea", "Gene sets along the ranking", reading, per=["comparison"]
        )
    section.table("enrichment", "Over-represented sets")
    section.table("gsea", "GSEA", "NES is the normalised enrichment score.")
    section.table("knowledge", "Sources of gene sets")


def _methods(findings: Findings, cite: References) -> Sentences:
    biology, settings = findings.summary.get("biology", {}), findings.summary["settings"]
    if sets := biology.get("gene_sets"):
        test = (
            f"the EASE score{cite('ease')}" if settings.get("ease") else "the hypergeometric test"
        )
        release = f" ({biology['go_release']}){cite('go')}" if biology.get("go_release") else ""
        yield (
            f"Top genes were tested for over-representation among the measured genes by {test}, "
            f"in the sets of {listed(sets, 20)}{release}, with Benjamini-Hochberg "
            f"adjustment{cite('benjamini')}."
        )
    if "gsea" in findings.tables:
        yield f"Whole rankings were tested by preranked GSEA{cite('gsea')}."


ENRICHMENT = Topic(section=_section, methods=_methods)
