"""How each comparison's top genes relate to each other."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage

from omistrat.cohort import Cohort
from omistrat.cohort.blocks import dense_values
from omistrat.errors import keyword
from omistrat.explain.gene_lists import Ranking
from omistrat.explain.network import interaction_network
from omistrat.explain.options import GeneOptions
from omistrat.explain.similarity import gene_similarity, similar_genes
from omistrat.explain.tables import filled_tables, labelled, stacked
from omistrat.findings import Findings
from omistrat.knowledge.ontology import Ontology
from omistrat.prepare.transform import ValueTransform


def compare_by_go(rankings: list[Ranking], ontology: Ontology, options: GeneOptions) -> Findings:
    """The tables ``go_similarity`` and ``similar_genes``."""
    how: dict[str, Any] = {
        "measure": options.go_measure,
        "aspect": options.go_aspects[0],
        "ontology": ontology,
    }
    matrices, neighbours, notes = [], [], []
    for ranking in rankings:
        genes = ranking.notable["gene"].head(options.top_genes)
        matrix = gene_similarity(genes, **how).dropna(how="all").dropna(how="all", axis=1)
        if len(matrix) < 2:
            notes.append(
                f"{len(matrix)} of the {len(genes)} top genes of {ranking.title} have a curated "
                f"{how['aspect']} annotation: too few to compare."
            )
            continue
        matrices.append(labelled(_clustered_pairs(matrix, "similarity"), **ranking.label))
        for biomarker in options.biomarkers:
            table = similar_genes(biomarker, matrix.index, **how)
            neighbours.append(labelled(table, biomarker=biomarker, **ranking.label))
            if table.empty:
                notes.append(
                    f"The biomarker {biomarker!r} has no curated {how['aspect']} annotation."
                )
    tables = filled_tables(go_similarity=stacked(matrices), similar_genes=stacked(neighbours))
    return Findings(
        tables=tables, notes={"similarity": list(dict.fromkeys(notes))} if notes else {}
    )


def connect(
    rankings: list[Ranking],
    cohort: Cohort,
    view: str,
    network: pd.DataFrame | None,
    options: GeneOptions,
) -> Findings:
    """The tables ``gene_correlation``, ``network`` and ``network_nodes``."""
    frame = cohort.views[view]
    transform = ValueTransform.learn(frame, cohort.kinds[view])
    depths = transform.depths(frame)
    correlations, edges, nodes, notes = [], [], [], []
    for ranking in rankings:
        top = ranking.notable.head(options.network_genes)
        if len(top) < 2:
            notes.append(f"Too few genes stand out in {ranking.title} for a network: {len(top)}.")
            continue
        values = transform.apply(
            dense_values(frame, frame.columns.get_indexer(pd.Index(top["feature"]))), depths
        )
        matrix = pd.DataFrame(values, columns=top["gene"]).corr()
        correlations.append(labelled(_clustered_pairs(matrix, "correlation"), **ranking.label))
        if network is None:
            continue
        links, genes = interaction_network(top["gene"], network)
        if links.empty:
            notes.append(f"The network links none of the {len(top)} top genes of {ranking.title}.")
            continue
        edges.append(labelled(links, **ranking.label))
        nodes.append(labelled(genes, **ranking.label))
    if network is None:
        notes.append(
            "For the interactions among the top genes, run `omistrat download string` once, or "
            f"give an edge list with {keyword('network')}."
        )
    tables = filled_tables(
        gene_correlation=stacked(correlations), network=stacked(edges), network_nodes=stacked(nodes)
    )
    return Findings(tables=tables, notes={"network": notes} if notes else {})


def _clustered_pairs(matrix: pd.DataFrame, value: str) -> pd.DataFrame:
    """A square matrix as rows of ``gene``, ``other`` and the value, with like genes together."""
    values = matrix.to_numpy()
    distances = 1 - np.nan_to_num(values[np.triu_indices(len(values), 1)]).round(9)
    order = leaves_list(linkage(np.maximum(distances, 0), "average"))
    genes = matrix.index.to_numpy()[order]
    pairs = {"gene": np.repeat(genes, len(genes)), "other": np.tile(genes, len(genes))}
    return pd.DataFrame(pairs | {value: values[np.ix_(order, order)].ravel()})
