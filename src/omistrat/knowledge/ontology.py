"""The Gene Ontology as a graph of terms, with the genes that are annotated to them."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.errors import check_choice
from omistrat.knowledge.gene_sets import GeneSets, incidence
from omistrat.linalg import Array

ASPECTS = ("BP", "MF", "CC")
_WANG_WEIGHTS = {"is_a": 0.8, "part_of": 0.6}
_WANG_OTHER = 0.7


class Ontology:
    """Terms, the edges to their parents, and direct annotations.

    Parameters
    ----------
    terms
        ``term``, ``name`` and ``ontology`` (BP, MF or CC).
    edges
        ``child``, ``parent`` and ``relation``. Edges between two ontologies are ignored.
    annotations
        ``gene`` (a symbol), ``term`` and ``evidence``. Unknown terms are ignored.
    """

    def __init__(self, terms: pd.DataFrame, edges: pd.DataFrame, annotations: pd.DataFrame) -> None:
        self.terms, self.names = pd.Index(terms["term"]), pd.Index(terms["name"])
        self.aspects = pd.Index(ASPECTS).get_indexer(pd.Index(terms["ontology"]))

        child, parent = self._rows(edges["child"]), self._rows(edges["parent"])
        weights = (
            edges["relation"]
            .astype("category")
            .map(lambda name: _WANG_WEIGHTS.get(name, _WANG_OTHER))
            .to_numpy(float)
        )
        inside = (child >= 0) & (parent >= 0) & (self.aspects[child] == self.aspects[parent])
        order = np.flatnonzero(inside)[np.argsort(child[inside], kind="stable")]
        starts = np.searchsorted(child[order], np.arange(len(self.terms) + 1))
        # Built from its arrays, so that two relations between the same terms stay two edges.
        shape = (len(self.terms), len(self.terms))
        self._parents = scipy.sparse.csr_array((weights[order], parent[order], starts), shape)

        term = self._rows(annotations["term"])
        genes = pd.Categorical(annotations["gene"])
        self.genes = pd.Index(genes.categories)
        self._gene, self._term = genes.codes[term >= 0], term[term >= 0]
        self._evidence = pd.Categorical(annotations["evidence"])[term >= 0]

    def annotations(self, aspect: str, drop: Iterable[str] = ()) -> scipy.sparse.csr_array:
        """Genes × terms: the direct annotations in one ontology, less some evidence codes."""
        check_choice("ontology", aspect, ASPECTS)
        kept = (self.aspects[self._term] == ASPECTS.index(aspect)) & ~self._evidence.isin(
            list(drop)
        )
        return incidence(self._gene[kept], self._term[kept], (len(self.genes), len(self.terms)))

    def gene_sets(self, aspect: str = "BP", genes: pd.Index | None = None) -> GeneSets:
        """The genes at or below each term of one ontology; quicker if only some `genes` matter."""
        rows = (
            np.arange(len(self.genes)) if genes is None else np.flatnonzero(self.genes.isin(genes))
        )
        direct = self.annotations(aspect)[rows]
        used = np.unique(direct.indices)
        membership = (direct[:, used] @ self.ancestors(used)).T.tocsr()
        membership.data[:] = 1
        sets = GeneSets(f"GO {aspect}", self.terms, self.names, self.genes[rows], membership)
        return sets.sized(1, len(rows))

    def ancestors(self, rows: Array) -> scipy.sparse.csr_array:
        """For the terms at `rows`, a 0/1 matrix of the terms at or above each."""
        parents = self._parents.astype(bool)
        shape = (len(rows), len(self.terms))
        reached = frontier = incidence(np.arange(len(rows)), rows, shape).astype(bool)
        while frontier.nnz:
            frontier = (frontier @ parents) > reached
            reached = reached + frontier
        reached.sort_indices()
        return reached.astype(float)

    def contributions(self, rows: Array) -> scipy.sparse.csr_array:
        """Wang's S-values: the largest product of edge weights from each term to each ancestor."""
        values = self.ancestors(rows)
        owners = np.repeat(np.arange(len(rows)), np.diff(values.indptr))
        keys = owners * len(self.terms) + values.indices
        changed = np.flatnonzero(values.indices == rows[owners])
        values.data[:] = 0
        values.data[changed] = 1
        while len(changed):
            edges = self._parents[values.indices[changed]]
            origins = np.repeat(changed, np.diff(edges.indptr))
            targets = np.searchsorted(keys, owners[origins] * len(self.terms) + edges.indices)
            offered = values.data[origins] * edges.data
            changed = np.unique(targets[offered > values.data[targets]])
            np.maximum.at(values.data, targets, offered)
        return values

    @cached_property
    def information(self) -> Array:
        """−ln(the share of its ontology's annotations at or below each term); NaN if none is."""
        used, counts = np.unique(self._term, return_counts=True)
        below = counts @ self.ancestors(used)
        totals = np.bincount(self.aspects[used], counts, len(ASPECTS))[self.aspects]
        return np.log(totals / np.where(below > 0, below, np.nan))

    def _rows(self, terms: pd.Series) -> Array:
        distinct = pd.Categorical(terms)
        return np.asarray(
            np.append(self.terms.get_indexer(distinct.categories), -1)[distinct.codes]
        )

    def __repr__(self) -> str:
        return f"Ontology of {len(self.terms):,} terms and {len(self.genes):,} annotated genes"
