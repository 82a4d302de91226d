"""The activity of pathways and signatures in each patient, and how subtypes differ in it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, as_cohort
from omistrat.errors import InputError, keyword
from omistrat.explain.labels import circular_views, contrasts
from omistrat.explain.scores import compare_scores
from omistrat.explain.tables import filled_tables
from omistrat.findings import Findings
from omistrat.knowledge.assays import expression_view
from omistrat.knowledge.gene_sets import GeneSets
from omistrat.knowledge.gene_views import choose_gene_view, count_genes
from omistrat.knowledge.genes import count_foreign, gene_keys
from omistrat.knowledge.go_files import as_gene_sets
from omistrat.knowledge.hallmarks import THEMES, hallmarks
from omistrat.parallel import one_blas_thread
from omistrat.prepare.scores import StandardView, standardised

_FEWEST_OF_HALLMARK, _FEWEST_OF_SIGNATURE = 5, 2
_HIGH_THEMES, _LOW_THEMES = 3, 2
_LEAST_ENRICHMENT = 3.0


class Themes(TypedDict):
    """What is notably high and low in a subtype, strongest first."""

    high: list[str]
    low: list[str]


class Activity(TypedDict):
    """The view that was scored, the number of sets that it allowed, and each subtype's themes."""

    view: str
    sets: int
    themes: dict[str, Themes]


class ActivitySummary(TypedDict, total=False):
    """The keys that pathway activity gives."""

    pathways: Activity
    signatures: Activity


@one_blas_thread()
def pathway_activity(
    cohort: Any, gene_sets: Any = None, *, view: str | None = None
) -> pd.DataFrame:
    """Score each patient for the hallmark sets, or for sets of your own.

    A score is the mean z-score of the set's genes less that of all genes, scaled to a standard
    deviation of 1 over the patients. It works on a panel, and on data that is centred by gene.
    `pathway_scores` has GSVA and ssGSEA, which take longer.

    Parameters
    ----------
    cohort
        A `Cohort`, named views, or one matrix with patients in rows.
    gene_sets
        A GMT file or a dictionary of gene lists; by default the bundled hallmarks.
    view
        The view of expression; by default the one with most genes.

    Returns
    -------
    pandas.DataFrame
        Patients × sets. A hallmark needs five measured genes, and a set of your own two.

    References
    ----------
    Liberzon et al., Cell Syst. 1, 417 (2015).

    Examples
    --------
    >>> from omistrat import load_demo
    >>> cohort = load_demo()
    >>> pathway_activity(cohort)["E2F targets"].groupby(cohort.clinical["pam50"]).mean().idxmax()
    'Basal'
    """
    cohort = as_cohort(cohort)
    sets = None if gene_sets is None else as_gene_sets(gene_sets)
    view = _view(cohort, sets, view)
    scored = _score(cohort.canonical(), view, sets, pd.Series(1, cohort.patients))
    return scored.scores.reindex(cohort.views[view].index)


def describe_activity(
    cohort: Cohort,
    labels: pd.Series,
    signatures: GeneSets | None,
    built_from: Collection[str] | None,
    view: str | None,
) -> Findings[ActivitySummary]:
    """``pathway_scores`` and ``pathways``, or for `signatures` the two tables of that name."""
    noun, sets = ("pathway", hallmarks()) if signatures is None else ("signature", signatures)
    try:
        view = _view(cohort, signatures, view)
        scored = _score(cohort.canonical(), view, signatures, labels)
    except InputError as error:
        return Findings(notes={"pathways": [f"There are no {noun} scores. {error}"]})
    scores = scored.scores
    testable = view not in circular_views(cohort, built_from)
    table, themes = compare_scores(scores, labels, noun, testable=testable), {}
    if len(table):
        table.insert(2, "genes", table[noun].map(scored.sizes))
        cells = zip(table[noun], table["subtype"], strict=True)
        table["enrichment_z"] = np.array([scored.enrichment.at[cell] for cell in cells])
        for subtype, rows in table.groupby("subtype"):
            notable = rows[rows["notable"]].set_index(noun)
            strengths = _by_theme(notable) if signatures is None else notable["effect"]
            themes[str(subtype)] = _themes(strengths)
    notes = []
    if left_out := len(sets) - scores.shape[1]:
        notes.append(
            f"{left_out:,} of {len(sets):,} {noun}s have too few genes in {view} to be scored."
        )
    activity: Activity = {"view": view, "sets": scores.shape[1], "themes": themes}
    by_patient = scores.reset_index(allow_duplicates=True)
    return Findings(
        {"pathways": activity} if signatures is None else {"signatures": activity},
        filled_tables(**{f"{noun}_scores": by_patient, f"{noun}s": table}),
        {"pathways": notes},
    )


def _by_theme(sets: pd.DataFrame) -> pd.Series:
    """A handful of genes can part two groups by chance, so a theme needs its genes to stand out."""
    strengths = sets["enrichment_z"]
    strengths = strengths[(strengths.abs() >= _LEAST_ENRICHMENT) & strengths.index.isin(THEMES)]
    return strengths.rename(index=THEMES)


def _themes(strengths: pd.Series) -> Themes:
    ordered = strengths.sort_values(key=abs, ascending=False, kind="stable")
    ordered = ordered[~ordered.index.duplicated()]
    high, low = ordered.index[ordered > 0], ordered.index[ordered < 0]
    return {"high": list(high[:_HIGH_THEMES]), "low": list(low[:_LOW_THEMES])}


def _view(cohort: Cohort, own: GeneSets | None, named: str | None) -> str:
    also = [] if own is None else list(own.genes)
    view = expression_view(cohort, named) or (
        choose_gene_view(cohort, None, also) if also else None
    )
    if view is None:
        raise InputError(
            f"No view has the expression of enough recognised genes: {count_genes(cohort, also)}. "
            f"If one does, name it with {keyword('gene_view')}."
        )
    features = cohort.views[view].columns
    if own is None and (foreign := count_foreign(features)):
        raise InputError(
            f"{foreign:,} of the {len(features):,} ids in {view} look like another species', and "
            f"the hallmarks are human. Give sets of that species with {keyword('signatures')}."
        )
    return view


@dataclass(frozen=True)
class _Scored:
    """Patients × sets; the number of genes behind each set; and sets × subtypes."""

    scores: pd.DataFrame
    sizes: pd.Series
    enrichment: pd.DataFrame


def _score(cohort: Cohort, view: str, own: GeneSets | None, labels: pd.Series) -> _Scored:
    sets = hallmarks() if own is None else own
    fewest = _FEWEST_OF_HALLMARK if own is None else _FEWEST_OF_SIGNATURE
    values = StandardView.of(cohort, view)
    genes = pd.Series(gene_keys(values.frame.columns), values.frame.columns)
    groups, weights = contrasts(labels.reindex(values.frame.index))
    sums, background = np.zeros((len(values.frame), len(sets))), np.zeros(len(values.frame))
    counts, squares, used = np.zeros(len(sets)), np.zeros(len(groups)), []
    for block in values.blocks():
        columns = sets.genes.get_indexer(pd.Index(genes[block.features]))
        members = sets.membership[:, columns[columns >= 0]]
        sums += block.z[:, columns >= 0] @ members.T
        counts += members.sum(axis=1)
        background += block.z.sum(axis=1)
        squares += ((weights @ block.z) ** 2).sum(axis=1)
        used += list(genes[block.features])
    sizes = sets.among(pd.Index(used).unique()).sizes
    if not (kept := sizes >= fewest).any():
        raise InputError(
            f"None of the {len(sets):,} sets has {fewest} genes in {view}: "
            f"{sets.genes.isin(used).sum():,} of their {len(sets.genes):,} genes are measured."
        )
    counts, background = counts[kept], background / len(used)
    # A set that is most of a panel has no background to stand out from.
    scores = sums[:, kept] / counts - np.outer(background, counts < len(used) / 2)
    spread = np.sqrt(np.maximum(squares / len(used) - (weights @ background) ** 2, 1e-12))
    enrichment = (weights @ scores).T / spread * np.sqrt(counts)[:, None]
    names = (sets.names if sets.names.is_unique else sets.terms)[kept]
    return _Scored(
        pd.DataFrame(standardised(scores).round(4), values.frame.index, names),
        pd.Series(sizes[kept], names),
        pd.DataFrame(enrichment.round(3), names, groups),
    )
