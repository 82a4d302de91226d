"""Semantic similarity of GO terms and of genes.

References
----------
Wang et al., Bioinformatics 23, 1274 (2007). Resnik, IJCAI (1995). Lin, ICML (1998).
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.errors import InputError, check_choice, examples
from omistrat.knowledge.genes import gene_keys
from omistrat.knowledge.go_files import read_ontology
from omistrat.knowledge.ontology import Ontology
from omistrat.linalg import Array

MEASURES = ("wang", "resnik", "lin")
# IEA is inferred electronically. ND says that nothing is known, which makes no two genes alike.
WEAK_EVIDENCE = ("IEA", "ND")
_GENES_AT_ONCE = 200


def term_similarity(
    terms: Iterable[str], *, measure: str = "wang", ontology: Ontology | None = None
) -> pd.DataFrame:
    """Terms × terms, from 0 to 1.

    - wang: Σ over shared ancestors t of (S_a(t) + S_b(t)) / (ΣS_a + ΣS_b), where S_a(t) is the
      largest product of edge weights from a to t: 0.8 for is-a, 0.6 for part-of, else 0.7.
    - resnik: c / the largest information content, c being that of the best shared ancestor.
    - lin: 2c / (IC(a) + IC(b)).

    Parameters
    ----------
    terms
        GO ids.
    measure
        wang, resnik or lin.
    ontology
        By default the bundled GO.

    References
    ----------
    Wang et al., Bioinformatics 23, 1274-1281 (2007).

    Examples
    --------
    >>> bool(term_similarity(["GO:0000278", "GO:0007049"]).iloc[0, 1] > 0.7)
    True
    """
    ontology, wanted = ontology or read_ontology(), pd.Index(list(terms))
    rows = ontology.terms.get_indexer(wanted)
    if (rows < 0).any():
        raise InputError(f"The ontology has no term {examples(wanted[rows < 0])}.")
    return pd.DataFrame(_terms(ontology, rows, rows, measure), wanted, wanted)


def gene_similarity(
    genes: Iterable[str],
    others: Iterable[str] | None = None,
    *,
    measure: str = "wang",
    aspect: str = "BP",
    combine: str = "bma",
    drop: Iterable[str] = WEAK_EVIDENCE,
    ontology: Ontology | None = None,
) -> pd.DataFrame:
    """`genes` × `others` (by default the same genes); NaN for a gene without annotation.

    Parameters
    ----------
    measure
        See `term_similarity`.
    aspect
        BP, MF or CC.
    combine
        bma, the best-match average: (Σ row maxima + Σ column maxima) / (rows + columns) of the
        two genes' terms × terms; or max.
    drop
        Evidence codes to leave out.
    ontology
        By default the bundled one.

    References
    ----------
    Yu et al., Bioinformatics 26, 976-978 (2010).

    Examples
    --------
    >>> alike = gene_similarity(["ESR1"], ["ESR2", "HBB"]).loc["ESR1"]
    >>> alike.idxmax()
    'ESR2'
    """
    check_choice("way to combine terms", combine, ("bma", "max"))
    ontology, first = ontology or read_ontology(), _ids(genes)
    second = first if others is None else _ids(others)
    direct = ontology.annotations(aspect, [drop] if isinstance(drop, str) else drop)
    if measure != "wang":  # A root carries no information.
        direct.data[ontology.information[direct.indices] == 0] = 0
        direct.eliminate_zeros()
    (rows, ours), (columns, theirs) = (_annotated(ontology, direct, ids) for ids in (first, second))
    similarity = np.full((len(first), len(second)), np.nan)
    for start in range(0, len(rows) if len(columns) else 0, _GENES_AT_ONCE):
        part = slice(start, start + _GENES_AT_ONCE)
        similarity[np.ix_(rows[part], columns)] = _genes(
            ontology, ours[part], theirs, measure, combine
        )
    return pd.DataFrame(similarity, first.rename("gene"), second.rename("other"))


def similar_genes(
    biomarker: str,
    among: Iterable[str] | None = None,
    *,
    measure: str = "wang",
    aspect: str = "BP",
    ontology: Ontology | None = None,
) -> pd.DataFrame:
    """``gene`` and ``similarity`` to a biomarker, most alike first; by default of all genes.

    Parameters
    ----------
    biomarker, among
        A gene, and those to rank.
    measure, aspect, ontology
        As in `gene_similarity`.

    References
    ----------
    Wang et al., Bioinformatics 23, 1274-1281 (2007).

    Examples
    --------
    >>> similar_genes("ESR1", ["HBB", "ESR2"])["gene"].tolist()
    ['ESR2', 'HBB']
    """
    ontology = ontology or read_ontology()
    candidates = ontology.genes if among is None else _ids(among)
    alike = gene_similarity(
        [biomarker], candidates, measure=measure, aspect=aspect, ontology=ontology
    )
    table: pd.DataFrame = pd.DataFrame(
        {"gene": candidates, "similarity": alike.to_numpy()[0].round(12)}
    )
    others = np.asarray(gene_keys(candidates) != gene_keys([biomarker])[0], dtype=bool)
    table = table.iloc[np.flatnonzero(others)].dropna()
    return table.sort_values(["similarity", "gene"], ascending=[False, True], ignore_index=True)


def _ids(genes: Iterable[str]) -> pd.Index:
    return pd.Index([genes] if isinstance(genes, str) else list(genes))


def _annotated(
    ontology: Ontology, direct: scipy.sparse.csr_array, ids: pd.Index
) -> tuple[Array, scipy.sparse.csr_array]:
    """Which of the ids have annotations, and those."""
    rows = ontology.genes.get_indexer(gene_keys(ids))
    known = np.flatnonzero((rows >= 0) & (np.diff(direct.indptr)[rows] > 0))
    return known, direct[rows[known]]


def _genes(
    ontology: Ontology,
    first: scipy.sparse.csr_array,
    second: scipy.sparse.csr_array,
    measure: str,
    combine: str,
) -> Array:
    rows, columns = np.unique(first.indices), np.unique(second.indices)
    first, second = first[:, rows], second[:, columns]
    terms = _terms(ontology, rows, columns, measure)
    best_of_first = _best_matches(first, terms)
    if combine == "max":
        return _best_matches(second, best_of_first.T).T
    sums = best_of_first @ second.T + first @ _best_matches(second, terms.T).T
    return np.asarray(sums / np.add.outer(np.diff(first.indptr), np.diff(second.indptr)))


def _best_matches(genes: scipy.sparse.csr_array, terms: Array) -> Array:
    """For each gene and each column of `terms`, the maximum over the gene's rows."""
    terms, counts = np.ascontiguousarray(terms), np.diff(genes.indptr)
    best = terms[genes.indices[genes.indptr[:-1]]]
    for place in range(1, counts.max()):
        longer = np.flatnonzero(counts > place)
        best[longer] = np.maximum(best[longer], terms[genes.indices[genes.indptr[longer] + place]])
    return np.asarray(best)


def _terms(ontology: Ontology, rows: Array, columns: Array, measure: str) -> Array:
    check_choice("similarity measure", measure, MEASURES)
    distinct, which = np.unique(np.concatenate([rows, columns]), return_inverse=True)
    lineage = (ontology.contributions if measure == "wang" else ontology.ancestors)(distinct)
    first, second = lineage[which[: len(rows)]], lineage[which[len(rows) :]]
    shared = np.intersect1d(first.indices, second.indices)
    if measure == "wang":
        totals = np.add.outer(first.sum(axis=1), second.sum(axis=1))
        first, second = first[:, shared], second[:, shared]
        half = (first @ second.sign().T).toarray()
        other_half = (
            half.T if np.array_equal(rows, columns) else (first.sign() @ second.T).toarray()
        )
        return np.asarray((half + other_half) / totals)

    content = ontology.information
    shared = shared[content[shared] > 0]
    shared = shared[np.argsort(content[shared])]
    below_first, below_second = (_column_members(each[:, shared]) for each in (first, second))
    common = np.zeros((len(rows), len(columns)))
    for term, ours, theirs in zip(shared, below_first, below_second, strict=False):
        common[ours[:, None], theirs] = content[term]  # The most informative is written last.
    if measure == "resnik":
        largest = pd.Series(content).groupby(ontology.aspects).transform("max").to_numpy()
        return common / np.where(largest[rows] > 0, largest[rows], np.nan)[:, None]
    totals = np.add.outer(content[rows], content[columns])
    return 2 * common / np.where(totals == 0, 1, totals)


def _column_members(matrix: scipy.sparse.csr_array) -> list[Array]:
    by_column = matrix.tocsc()
    return np.split(by_column.indices, by_column.indptr[1:-1])
