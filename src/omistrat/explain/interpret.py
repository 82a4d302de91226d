"""From each comparison's ranked genes to their enrichment, GO similarity and network."""

from typing import TypedDict

import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import keyword
from omistrat.explain.enriched_sets import over_represented, ranked_enrichment
from omistrat.explain.gene_lists import Ranking
from omistrat.explain.options import GeneOptions
from omistrat.explain.sources import Sources
from omistrat.explain.top_genes import compare_by_go, connect
from omistrat.findings import Findings
from omistrat.knowledge.gene_views import count_genes, recognised_genes
from omistrat.knowledge.genes import count_foreign, gene_keys


class GeneSummary(TypedDict, total=False):
    """The keys of ``summary.biology`` that tell of genes and their sets."""

    gene_view: str | None
    genes_matched: int
    gene_sets: list[str]
    go_release: str
    themes: dict[str, str]
    alpha: float
    min_fold_change: float | None


def interpret(
    rankings: list[Ranking],
    cohort: Cohort,
    view: str | None,
    sources: Sources,
    options: GeneOptions,
) -> Findings:
    """Enrichment of every ranking; GSEA, similarity and network of each label's first ranking."""
    if view is None:
        note = (
            "No view has enough recognised protein-coding human genes, so there is no enrichment, "
            f"GO similarity or network: {count_genes(cohort)}. If one does measure genes, name it "
            f"with {keyword('gene_view')}, and give sets of its ids with {keyword('gene_sets')}."
        )
        return Findings({"biology": {"gene_view": None}}, notes={"enrichment": [note]})
    if not rankings:
        return Findings(notes={"enrichment": [f"Nothing could be compared in {view}."]})
    features = cohort.views[view].columns
    foreign = count_foreign(features)
    ontology, measured = sources.ontology(not foreign), pd.Index(gene_keys(features)).unique()
    go = [ontology.gene_sets(each, measured) for each in options.go_aspects] if ontology else []
    others, record = sources.collections(not foreign), sources.record()
    matched = 0 if foreign else len(recognised_genes(features))
    summary: GeneSummary = {
        "gene_view": view,
        "genes_matched": matched,
        "gene_sets": [sets.collection for sets in go + others],
        "go_release": record["release"][0] or record["file"][0],
    }
    note = f"The {len(features):,} features of {view} name {matched:,} protein-coding human genes."
    if foreign:
        note = (
            f"{foreign:,} of the {len(features):,} ids in {view} look like another species', and "
            "the bundled and downloaded knowledge is human, so it is not used. Give your own "
            f"{keyword('gene_sets')}, {keyword('go_annotations')} and {keyword('network')}, or map "
            "the ids to human genes."
        )
    first = list({each.title: each for each in reversed(rankings)}.values())[::-1]
    return (
        Findings({"biology": summary}, {"knowledge": record}, {"enrichment": [note]})
        | over_represented(rankings, go, others, ontology, options)
        | ranked_enrichment(first, go[:1], others, ontology, options)
        | (compare_by_go(first, ontology, options) if ontology else Findings())
        | connect(first, cohort, view, sources.network(not foreign), options)
    )
