"""How the top genes relate: by function, by correlation and by interaction."""

from omistrat import plot
from omistrat.findings import Findings
from omistrat.report.keys import RecordSummary
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic

_GROUPS = ("subtype", "contrast")


def _section(page: Page[RecordSummary]) -> None:
    """How the top genes relate: by function, by correlation and by interaction."""
    section = page.section("network", "Similarity and networks", topics=["similarity"])
    section.figure(
        plot.go_similarity,
        "go_similarity",
        "GO similarity of the top genes",
        "Genes in a dark block have related functions in the Gene Ontology.",
        per=_GROUPS,
    )
    section.figure(
        plot.gene_correlation,
        "gene_correlation",
        "Correlation of the top genes",
        "Genes in a red block rise and fall together.",
        per=_GROUPS,
    )
    section.figure(
        plot.network,
        "network",
        "Interactions among the top genes",
        "A thicker edge has a higher score. Genes without an edge are left out.",
        per=_GROUPS,
    )
    section.table("similar_genes", "Genes most like the biomarkers", folded=False)
    section.table("network", "Interactions")
    section.table("network_nodes", "Connections of each gene")


def _methods(findings: Findings[RecordSummary], cite: References) -> Sentences:
    if "go_similarity" in findings.tables:
        measure = findings.summary["settings"]["go_measure"]
        yield (
            f"The GO similarity of genes is the best-match average of {measure.capitalize()}'s "
            f"measure{cite(measure)}."
        )


NETWORKS = Topic(section=_section, methods=_methods)
