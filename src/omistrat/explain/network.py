"""The interactions among a few genes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from omistrat.knowledge.gene_sets import incidence
from omistrat.knowledge.genes import gene_keys
from omistrat.knowledge.networks import MEDIUM_CONFIDENCE, read_network


def interaction_network(
    genes: Iterable[str],
    network: str | Path | pd.DataFrame = "string",
    *,
    min_score: float = MEDIUM_CONFIDENCE,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The edges (``gene``, ``other``, ``score``) and nodes (``gene``, ``degree``, ``component``).

    Components are numbered from 1 by size, and an isolated gene is one of its own.

    Parameters
    ----------
    genes
        Each becomes a node.
    network
        string, an edge list's path, or what `read_network` gave.
    min_score
        The least confidence of an edge.

    Examples
    --------
    >>> known = pd.DataFrame({"source": ["ESR1"], "target": ["PGR"], "score": [0.9]})
    >>> interaction_network(["ESR1", "PGR", "HBB"], known)[1]["degree"].tolist()
    [1, 1, 0]
    """
    everything = network if isinstance(network, pd.DataFrame) else read_network(network)
    nodes = pd.Index(gene_keys(genes)).unique()
    edges = everything[everything["source"].isin(nodes)]
    edges = edges[edges["target"].isin(nodes) & (edges["score"] >= min_score)]
    ends = [nodes.get_indexer(edges[end]) for end in ("source", "target")]
    _, components = connected_components(incidence(ends[0], ends[1], (len(nodes), len(nodes))))
    by_size = np.argsort(-np.bincount(components), kind="stable").argsort() + 1
    degrees = np.bincount(np.concatenate(ends), minlength=len(nodes))
    edges = edges.rename(columns={"source": "gene", "target": "other"})
    return (
        edges.sort_values("score", ascending=False, kind="stable", ignore_index=True),
        pd.DataFrame({"gene": nodes, "degree": degrees, "component": by_size[components]}),
    )
