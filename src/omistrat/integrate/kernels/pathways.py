"""Pathway kernels, each held as a thin factor: patients × (at most) the pathway's genes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.errors import InputError, examples
from omistrat.knowledge.genes import gene_keys
from omistrat.linalg import Array, positive_eigenpairs
from omistrat.prepare.views import View

PATHWAY_KERNELS = ("bwk", "pamogk", "pik")
_MOST_GENES = 5000


def betweenness(adjacency: Array) -> Array:
    """Each node's share of the shortest paths between all pairs, its own paths included.

    Brandes' algorithm (J. Math. Sociol. 25, 163-177, 2001), run from every source at once.
    """
    paths = np.eye(len(adjacency))
    frontier, levels = paths.copy(), []
    while (frontier := (frontier @ adjacency) * (paths == 0)).any():
        paths += frontier
        levels.append(frontier > 0)
    inverse = np.divide(1, paths, out=np.zeros_like(paths), where=paths > 0)
    dependency = np.zeros_like(paths)
    for farther, nearer in zip(levels[:0:-1], levels[-2::-1], strict=True):
        dependency += (((1 + dependency) * inverse * farther) @ adjacency) * paths * nearer
    return np.asarray(dependency.sum(axis=0) / 2 + (paths > 0).sum(axis=0) - 1)


def normalised(adjacency: Array) -> Array:
    """D^-½ A D^-½."""
    scale = np.maximum(adjacency.sum(axis=0), 1) ** -0.5
    return np.asarray(adjacency * scale * scale[:, None])


@dataclass(frozen=True)
class Marking:
    """How PAMOGK marks a patient's genes, and how far the marks spread."""

    threshold: float
    weighted: bool
    restart: float

    def __call__(self, z_scores: Array) -> Array:
        return (z_scores > self.threshold) * (z_scores if self.weighted else 1.0)


@dataclass(frozen=True)
class _Pathway:
    """A kernel's factor is the values of `columns` times `root`. Marks are scaled by `spread`."""

    name: str
    columns: Array
    root: Array
    direction: int = 0
    spread: Array | None = None


class PathwayFactors:
    """The factors of one view's pathway kernels, side by side.

    - bwk is X diag(g) X', where g is each gene's `betweenness`.
    - pik is Z L Z', where L is the normalised Laplacian of the measured genes.
    - pamogk is F diag(g) F', for high and for low genes. F holds each patient's marks after a
      random walk with restart, scaled to sum 1.

    Features that stand for the same gene are averaged.
    """

    def __init__(self, kernel: str, view: View, edges: pd.DataFrame, marking: Marking) -> None:
        self.marking = marking
        keys = _genes_of(view.features, edges)
        self._features = np.flatnonzero(keys.isin(edges["source"]) | keys.isin(edges["target"]))
        self._gene_of, genes = pd.factorize(keys[self._features])
        self.n_genes = len(genes)
        values = self._by_gene(view)
        self._mean, self._deviation = np.zeros(len(genes)), np.ones(len(genes))
        if kernel != "bwk":
            deviation = values.std(axis=0, ddof=1)
            self._mean, self._deviation = values.mean(axis=0), np.where(deviation, deviation, 1)
        z_scores = (values - self._mean) / self._deviation
        self._pathways = [
            pathway
            for name, adjacency, columns in _networks(edges, genes)
            for pathway in self._kernels_of(kernel, name, adjacency, columns, z_scores)
        ]
        if not self._pathways:
            raise InputError(
                f"{view.name}: no pathway gives a {kernel} kernel. {len(genes):,} of its features, "
                f"such as {examples(view.features)}, are among the pathways' genes, such as "
                f"{examples(edges['source'].unique())}. Use gene-level features and "
                "`select='none'`, or name its views, as in `param={'kernel': 'mrna=bwk'}`."
            )
        self.names = [pathway.name for pathway in self._pathways]
        self.widths = np.array([pathway.root.shape[1] for pathway in self._pathways])

    def __call__(self, view: View) -> Array:
        """The factors' rows for these patients."""
        z_scores = (self._by_gene(view) - self._mean) / self._deviation
        factors = np.empty((len(z_scores), self.widths.sum()))
        for pathway, end in zip(self._pathways, np.cumsum(self.widths), strict=True):
            values = z_scores[:, pathway.columns]
            if pathway.spread is not None:
                values = self.marking(pathway.direction * values)
                totals = values @ pathway.spread
                values /= np.where(totals > 0, totals, 1)[:, None]
            factors[:, end - pathway.root.shape[1] : end] = values @ pathway.root
        return factors

    def _by_gene(self, view: View) -> Array:
        totals = np.zeros((self.n_genes, len(view.rows)))
        np.add.at(totals, self._gene_of, view.values[:, self._features].T)
        return totals.T / np.bincount(self._gene_of)

    def _kernels_of(
        self, kernel: str, name: str, adjacency: Array, columns: Array, z_scores: Array
    ) -> Iterator[_Pathway]:
        measured = columns >= 0
        columns = columns[measured]
        if kernel == "bwk":
            yield _Pathway(name, columns, np.diag(np.sqrt(betweenness(adjacency)[measured])))
        elif kernel == "pik":
            among = adjacency[np.ix_(measured, measured)]
            if among.any():
                laplacian = np.diag(among.any(axis=0) * 1.0) - normalised(among)
                values, vectors = positive_eigenpairs(laplacian, len(laplacian))
                yield _Pathway(name, columns, vectors * np.sqrt(values))
        else:
            identity = np.eye(len(adjacency))
            system = identity - (1 - self.marking.restart) * normalised(adjacency)
            walks = np.linalg.solve(system, identity[:, measured]).T
            # Any root of this small matrix gives the same kernel, without the unmeasured columns.
            root = np.linalg.cholesky((walks * betweenness(adjacency)) @ walks.T)
            for word, direction in (("up", 1), ("down", -1)):
                if self.marking(direction * z_scores[:, columns]).any(axis=1).sum() >= 2:
                    yield _Pathway(f"{name} ({word})", columns, root, direction, walks.sum(axis=1))


def _genes_of(features: pd.Index, edges: pd.DataFrame) -> pd.Index:
    """A feature's own name where the networks use it, and otherwise its gene symbol."""
    keys = features.to_numpy(dtype=object, copy=True)
    unknown = ~(features.isin(edges["source"]) | features.isin(edges["target"]))
    if unknown.any():
        keys[unknown] = gene_keys(features)[unknown]
    index: pd.Index = pd.Index(keys)
    return index


def _networks(edges: pd.DataFrame, genes: pd.Index) -> Iterator[tuple[str, Array, Array]]:
    """Each pathway with a measured gene: its adjacency, and each node's gene (−1: unmeasured)."""
    codes, nodes = pd.factorize(edges[["source", "target"]].to_numpy().ravel(), sort=True)
    columns, pairs = genes.get_indexer(pd.Index(nodes)), codes.reshape(-1, 2)
    for name, rows in sorted(edges.groupby("pathway").indices.items()):
        members, ends = np.unique(pairs[rows], return_inverse=True)
        if len(members) > _MOST_GENES:
            raise InputError(
                f"The pathway {name!r} has {len(members):,} genes; a pathway kernel takes at most "
                f"{_MOST_GENES:,}. Split it, or leave it out of the edge list."
            )
        if (columns[members] >= 0).any():
            adjacency = np.zeros((len(members), len(members)))
            sources, targets = ends.reshape(-1, 2).T
            adjacency[sources, targets] = adjacency[targets, sources] = 1
            yield str(name), adjacency, columns[members]
