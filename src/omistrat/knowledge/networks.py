"""Gene networks from edge lists: one interaction network, or a graph for each pathway."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.errors import InputError, examples
from omistrat.knowledge.genes import gene_keys
from omistrat.knowledge.store import locate, parsing, read_parquet, read_text

_HEADINGS = {
    "source": ("source", "from", "gene1", "gene_a", "protein1", "node1", "#node1"),
    "target": ("target", "to", "gene2", "gene_b", "protein2", "node2"),
    "score": ("score", "combined_score", "weight", "confidence"),
    "pathway": ("pathway", "pathway_name", "network"),
}
_STRING_SCALE = 1000
# Where STRING itself cuts by default.
MEDIUM_CONFIDENCE = 0.4


def locate_network(source: str | Path) -> Path:
    """The edge list at a path, or the one of ``"string"``."""
    return locate(source, "edge list", ("string",))


def locate_pathway_networks(source: str | Path) -> Path:
    """The edge list at a path, or the one of ``"pathway-networks"``."""
    return locate(source, "edge list of pathways", ("pathway-networks",))


def read_network(source: str | Path = "string") -> pd.DataFrame:
    """An undirected network, each edge once: ``source``, ``target`` and ``score`` (0 to 1).

    `source` is ``"string"``, once downloaded, or an edge list with the columns source, target and
    perhaps score. Scores above 1 are taken to be STRING's, and divided by 1,000.
    """
    path = locate_network(source)
    table = _read_edges(path, ["source", "target"])
    scores = (
        pd.to_numeric(table["score"], errors="coerce")
        if "score" in table
        else pd.Series(1.0, table.index)
    )
    wrong = ~scores.between(0, _STRING_SCALE)
    if wrong.any():
        raise InputError(
            f"{path.name}: scores must lie between 0 and 1, or 0 and {_STRING_SCALE} as in STRING, "
            f"but some are {examples(table['score'][wrong].unique())}."
        )
    table["score"] = scores / (_STRING_SCALE if scores.max() > 1 else 1)
    strongest_first = table[["source", "target", "score"]].sort_values("score", ascending=False)
    return _undirected(strongest_first, [])


def read_pathway_networks(source: str | Path = "pathway-networks") -> pd.DataFrame:
    """An undirected graph for each pathway, each edge once: ``pathway``, ``source``, ``target``.

    `source` is ``"pathway-networks"``, once downloaded, or an edge list with those columns. Nodes
    are current symbols where they can be resolved, and loops are dropped.
    """
    columns = ["pathway", "source", "target"]
    path = locate_pathway_networks(source)
    return _undirected(_read_edges(path, columns)[columns], ["pathway"])


def _read_edges(path: Path, needed: list[str]) -> pd.DataFrame:
    expected = f"a table with the columns {', '.join(needed)}"
    if path.suffix == ".parquet":
        table = read_parquet(path).to_pandas()
    else:
        text = io.StringIO(read_text(path, expected))
        separator = "," if ".csv" in path.suffixes else "\t"
        with parsing(path, expected):
            table = pd.read_csv(
                text, sep=separator, dtype=str, keep_default_na=False, na_values=[""]
            )
    found = {str(column).strip().lower(): column for column in table}
    chosen = {
        role: table[column]
        for role, headings in _HEADINGS.items()
        if (column := next((found[h] for h in headings if h in found), None))
    }
    if not set(needed) <= set(chosen):
        raise InputError(
            f"{path.name} should be {expected}, separated by tabs (commas in a .csv), but its "
            f"header line has {examples(table.columns, 6)}."
        )
    edges = pd.DataFrame(chosen).dropna(subset=needed)
    if edges.empty:
        raise InputError(f"{path.name} holds no edge.")
    return edges


def _undirected(edges: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    codes, ids = pd.factorize(pd.concat([edges["source"], edges["target"]]))
    merged, genes = pd.factorize(gene_keys(ids), sort=True)
    first, second = np.sort(merged[codes].reshape(2, -1), axis=0)
    keys = [*within, "source", "target"]
    distinct = edges.assign(source=first, target=second)[first != second].drop_duplicates(keys)
    ordered: pd.DataFrame = distinct.sort_values(keys, ignore_index=True)
    return ordered.assign(source=genes[ordered["source"]], target=genes[ordered["target"]])
