"""Gene sets that a list of genes, or the ends of a ranking, hold more of than chance would."""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.errors import InputError, examples
from omistrat.explain.differential import compare_matrix
from omistrat.explain.gene_scores import GeneScores
from omistrat.explain.similarity import term_similarity
from omistrat.explain.tables import labelled, stacked
from omistrat.knowledge.gene_sets import GeneSets, incidence
from omistrat.knowledge.genes import gene_keys
from omistrat.knowledge.go_files import as_gene_sets
from omistrat.knowledge.ontology import Ontology
from omistrat.linalg import Array
from omistrat.parallel import one_blas_thread
from omistrat.stats.camera import camera_test, variance_inflation
from omistrat.stats.gsea import RankedEnrichment, preranked_gsea
from omistrat.stats.hypergeometric import ease_score, overlap_p_value
from omistrat.stats.multiple_testing import benjamini_hochberg

MIN_SET_SIZE, MAX_SET_SIZE = 5, 500
MIN_RANKED_SIZE, SCORE_DRAWS = 15, 1000
_FEW_SETS = 30
_SEPARATOR = ", "
_SAME_MEANING, _SAME_GENES = 0.7, 0.6


def over_representation(
    genes: Iterable[str],
    gene_sets: Any = "go",
    *,
    measured: Iterable[str],
    ease: bool = False,
    annotated_only: bool | None = None,
    min_size: int = MIN_SET_SIZE,
    max_size: int = MAX_SET_SIZE,
    alpha: float | None = None,
) -> pd.DataFrame:
    """Test each set for its overlap with a list of genes, best first.

    Parameters
    ----------
    gene_sets
        go, go-mf, go-cc, a download's name, a GMT file, or a dictionary of lists.
    measured
        The genes that could have been on the list. Against the whole genome, whatever the tissue
        expresses would look enriched.
    ease
        Use DAVID's EASE score in place of the hypergeometric p-value.
    annotated_only
        Count only the measured genes that are in some set. By default, as `background` decides.
    min_size, max_size
        Limits on the number of a set's genes that were measured.
    alpha
        Keep only the sets with a smaller adjusted p-value.

    Returns
    -------
    term, name, overlap, set_size, fold_enrichment, p_value, p_adjusted, genes
        Benjamini-Hochberg runs over all sets within the limits, with or without overlap.

    References
    ----------
    Hosack et al., Genome Biol. 4, R70 (2003).

    Examples
    --------
    >>> sets = {"first": list("abcde"), "second": list("fghij")}
    >>> over_representation(list("abcd"), sets, measured=list("abcdefghij"))["overlap"].tolist()
    [4, 0]
    """
    sets = _matched(as_gene_sets(gene_sets), pd.Index(gene_keys(measured)).unique())
    listed = sets.genes.isin(gene_keys([genes] if isinstance(genes, str) else genes))
    universe = background(sets, annotated_only)
    return overlap_table(sets.sized(min_size, max_size), listed, universe, ease=ease, alpha=alpha)


def background(sets: GeneSets, annotated_only: bool | None = None) -> Array:
    """Which genes make the universe: those in some set, or all where the sets are few.

    A handful of sets is no survey of the genes, and alone would leave a list no background.
    """
    if annotated_only is None:
        annotated_only = len(sets) >= _FEW_SETS
    return np.asarray(sets.annotated | (not annotated_only))


def overlap_table(
    sets: GeneSets, listed: Array, universe: Array, *, ease: bool, alpha: float | None
) -> pd.DataFrame:
    """`over_representation`, given masks over the genes of `sets`."""
    overlaps, drawn, total = sets.membership @ listed, (listed & universe).sum(), universe.sum()
    p_values = (ease_score if ease else overlap_p_value)(overlaps, sets.sizes, drawn, total)
    adjusted = benjamini_hochberg(p_values)
    rows = _best_first(p_values, sets.sizes, adjusted, alpha)
    hits = sets.membership[rows][:, np.flatnonzero(listed)]
    genes = sets.genes[listed].to_numpy()[hits.indices].tolist()
    shared = [sorted(genes[start:end]) for start, end in itertools.pairwise(hits.indptr.tolist())]
    table = {
        "term": sets.terms[rows],
        "name": sets.names[rows],
        "overlap": overlaps[rows].astype(int),
        "set_size": sets.sizes[rows],
        "fold_enrichment": overlaps[rows] * total / (sets.sizes[rows] * max(drawn, 1.0)),
        "p_value": p_values[rows],
        "p_adjusted": adjusted[rows],
        "genes": list(map(_SEPARATOR.join, shared)),
    }
    return pd.DataFrame(table)


@one_blas_thread()
def gsea(
    statistic: pd.Series,
    gene_sets: Any = "go",
    *,
    min_size: int = MIN_RANKED_SIZE,
    max_size: int = MAX_SET_SIZE,
    draws: int = 10_000,
    seed: int = 0,
    alpha: float | None = None,
) -> pd.DataFrame:
    """Preranked gene set enrichment analysis of a signed statistic by gene, best first.

    Its p-values compare each set with random genes. Genes that are expressed together make them
    far too small, so use `camera` if you have the samples' values.

    Parameters
    ----------
    statistic
        By gene. A gene with several values keeps the one farthest from zero.
    gene_sets, min_size, max_size, alpha
        As in `over_representation`.
    draws, seed
        The most random sets of each size, and their seed.

    Returns
    -------
    term, name, set_size, es, nes, p_value, p_adjusted
    leading_edge
        The members up to the peak of the running sum, strongest first.

    References
    ----------
    Subramanian et al., PNAS 102, 15545 (2005).

    Examples
    --------
    >>> statistic = pd.Series(np.linspace(3, -3, 50)).add_prefix("g")
    >>> gsea(statistic, {"top": statistic.index[:15]})["es"].round(2).tolist()
    [1.0]
    """
    values = pd.Series(statistic, dtype=float).dropna()
    if np.isinf(values).any() or draws < 1:
        raise InputError("GSEA needs a finite statistic for each gene, and at least one draw.")
    table = pd.DataFrame({"gene": gene_keys(values.index), "value": values.to_numpy()})
    # Stable sorts leave ties in the order of the one before, so the names are sorted only once.
    table = table.sort_values("gene", kind="stable")
    table = table.sort_values("value", ascending=False, kind="stable")
    strongest = table["value"].abs().groupby(table["gene"], sort=False).idxmax()
    ranked = table[table.index.isin(strongest)]
    sets = _matched(as_gene_sets(gene_sets), pd.Index(ranked["gene"]))
    sets = sets.sized(max(1, min_size), min(max_size, len(ranked) - 1))
    test = preranked_gsea(ranked["value"].to_numpy(), sets.membership, draws=draws, seed=seed)
    adjusted = benjamini_hochberg(test.p_value)
    rows = _best_first(test.p_value, -np.abs(test.nes), adjusted, alpha)
    return _ranked_table(sets, test, rows, test.p_value[rows], adjusted[rows])


@one_blas_thread()
def camera(
    values: pd.DataFrame,
    groups: Any,
    gene_sets: Any = "go",
    *,
    reference: Any = None,
    pairs: Any = None,
    patients: Any = None,
    covariates: pd.DataFrame | None = None,
    kind: Kind | str | None = None,
    min_size: int = MIN_RANKED_SIZE,
    max_size: int = MAX_SET_SIZE,
    alpha: float | None = None,
) -> pd.DataFrame:
    """Test whether each set's genes differ more between groups than other genes do, best first.

    The test allows for the correlation between a set's genes; see `stats.camera.camera_test`.

    Parameters
    ----------
    values, groups, reference, pairs, patients, covariates, kind
        As in `differential_expression`.
    gene_sets, min_size, max_size, alpha
        As in `over_representation`.

    Returns
    -------
    contrast, and the columns of `gsea`
    correlation
        The mean correlation between the set's genes, within the groups.

    References
    ----------
    Wu and Smyth, Nucleic Acids Res. 40, e133 (2012).

    Examples
    --------
    >>> values = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 100))).add_prefix("g")
    >>> values.iloc[10:, :20] += 1
    >>> sets = {"raised": values.columns[:20], "other": values.columns[20:40]}
    >>> camera(values, [0] * 10 + [1] * 10, sets).loc[0, "term"]
    'raised'
    """
    tests = compare_matrix(
        values, groups, reference, pairs, patients, covariates, kind, score_genes=True
    )
    scores = cast(GeneScores, tests.scores)
    sets = _matched(as_gene_sets(gene_sets), scores.z.index)
    sets = sets.sized(max(1, min_size), min(max_size, len(scores.z) - 2))
    inflation = variance_inflation(scores.residuals, sets.membership)
    return stacked(
        labelled(camera_table(scores.of(name), sets, inflation, alpha), contrast=name)
        for name in scores.z
    )


def camera_table(
    scores: GeneScores,
    sets: GeneSets,
    inflation: Array,
    alpha: float | None,
    *,
    most: int | None = None,
    draws: int = SCORE_DRAWS,
) -> pd.DataFrame:
    """`camera` of one contrast, given sets over its genes and their `variance_inflation`."""
    z = scores.z.to_numpy().ravel()
    test = camera_test(z, sets.membership, inflation, scores.df)
    adjusted = benjamini_hochberg(test.p_value)
    rows = _best_first(test.p_value, -np.abs(test.t), adjusted, alpha)[:most]
    falling = np.argsort(-z.round(9), kind="stable")
    kept = replace(
        sets, terms=sets.terms[rows], names=sets.names[rows], membership=sets.membership[rows]
    ).among(sets.genes[falling])
    walks = preranked_gsea(z[falling], kept.membership, draws=draws, upward=test.t[rows] > 0)
    table = _ranked_table(kept, walks, np.arange(len(rows)), test.p_value[rows], adjusted[rows])
    return table.assign(correlation=test.correlation[rows])


def _ranked_table(
    sets: GeneSets, walks: RankedEnrichment, rows: Array, p_values: Array, adjusted: Array
) -> pd.DataFrame:
    """Some rows of sets whose genes are in ranked order."""
    genes, indices, starts = sets.genes.to_numpy(), sets.membership.indices, sets.membership.indptr

    def leading_edge(row: int) -> str:
        members, peak = indices[starts[row] : starts[row + 1]], walks.peak[row]
        edge = members[members <= peak] if walks.es[row] > 0 else members[members >= peak][::-1]
        return _SEPARATOR.join(genes[edge])

    found = {
        "term": sets.terms[rows],
        "name": sets.names[rows],
        "set_size": sets.sizes[rows],
        "es": walks.es[rows],
        "nes": walks.nes[rows],
        "p_value": p_values,
        "p_adjusted": adjusted,
        "leading_edge": [leading_edge(row) for row in rows],
    }
    return pd.DataFrame(found)


def collapse_terms(table: pd.DataFrame, ontology: Ontology | None = None) -> pd.DataFrame:
    """Enriched GO terms without those that repeat a better one, which counts them in ``collapsed``.

    A term repeats another if their Wang similarity is at least 0.7, or if the genes that they
    were found by have a Jaccard index of at least 0.6. Terms of opposite sign never do.

    Parameters
    ----------
    table
        From `over_representation`, `camera` or `gsea`, best first.
    ontology
        By default the bundled GO.

    Examples
    --------
    >>> table = pd.DataFrame({"term": ["GO:0000278", "GO:0007049"], "genes": ["A, B", "C"]})
    >>> collapse_terms(table)["collapsed"].tolist()
    [1]
    """
    if table.empty:
        return table.assign(collapsed=0)
    lists = table["genes" if "genes" in table else "leading_edge"].str.split(_SEPARATOR)
    codes, genes = pd.factorize(lists.explode())
    sizes = lists.map(len).to_numpy()
    hits = incidence(np.repeat(np.arange(len(table)), sizes), codes, (len(table), len(genes)))
    shared = (hits @ hits.T).toarray()
    alike = shared >= _SAME_GENES * (np.add.outer(sizes, sizes) - shared)
    alike |= term_similarity(table["term"], ontology=ontology).to_numpy() >= _SAME_MEANING
    if "es" in table:
        alike &= np.equal.outer(*[table["es"].to_numpy() > 0] * 2)
    absorbed, waiting = np.full(len(table), -1), np.ones(len(table), dtype=bool)
    while waiting.any():
        best = waiting.argmax()
        absorbed[best] = (waiting & alike[best]).sum() - 1
        waiting &= ~alike[best]
    return table.assign(collapsed=absorbed)[absorbed >= 0].reset_index(drop=True)


def _matched(sets: GeneSets, genes: pd.Index) -> GeneSets:
    matched = sets.among(genes)
    if not matched.annotated.any():
        raise InputError(
            f"None of the {len(genes):,} genes ({examples(genes)}) is in {sets.collection}, which "
            f"has {examples(sets.genes)}. Use ids of the same kind and species."
        )
    return matched


def _best_first(p_values: Array, ties: Array, adjusted: Array, alpha: float | None) -> Array:
    order = np.lexsort([ties, p_values])
    return order if alpha is None else order[adjusted[order] < alpha]
