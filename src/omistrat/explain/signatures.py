"""Gene signatures: their scores, the names they give to clusters, and their link to survival."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, as_cohort
from omistrat.errors import InputError, check_choice, keyword
from omistrat.explain.enrichment import over_representation
from omistrat.explain.labels import aligned
from omistrat.explain.markers import find_markers
from omistrat.knowledge.gene_sets import GeneSets
from omistrat.knowledge.gene_views import choose_gene_view, count_genes
from omistrat.knowledge.genes import gene_keys
from omistrat.knowledge.go_files import as_gene_sets
from omistrat.limits import ALPHA
from omistrat.parallel import one_blas_thread
from omistrat.prepare.choices import PathwayScore
from omistrat.prepare.pathways import PathwayScores as PathwayScores
from omistrat.stats.cox import likelihood_ratio
from omistrat.stats.design import design_matrix
from omistrat.stats.multiple_testing import benjamini_hochberg

UNNAMED = "unnamed"
_FEWEST_GENES = 2


@one_blas_thread()
def pathway_scores(
    cohort: Any,
    gene_sets: Any = "go",
    method: PathwayScore = "gsva",
    *,
    view: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Score each patient for each gene set, by GSVA, ssGSEA or another of `PathwayScores`.

    Parameters
    ----------
    cohort
        A `Cohort`, named views, or one matrix with patients in rows.
    gene_sets, method, **options
        See `PathwayScores`.
    view
        The view to score; by default the expression view with the most genes.

    References
    ----------
    Hänzelmann et al., BMC Bioinformatics 14, 7 (2013); Barbie et al., Nature 462, 108 (2009).

    Examples
    --------
    >>> from omistrat import load_demo
    >>> cohort = load_demo()
    >>> sets = {"luminal": ["ESR1", "FOXA1", "GATA3", "XBP1", "TFF1", "AGR2"]}
    >>> pathway_scores(cohort, sets, "ssgsea").columns.tolist()
    ['luminal']
    """
    step = PathwayScores(method, gene_sets, [view] if view else None, **options)
    return step.fit_transform(as_cohort(cohort)).views[next(iter(step.sets_))]


def marker_signatures(
    cohort: Any, subtypes: Any, *, size: int = 50, view: str | None = None
) -> dict[Any, list[str]]:
    """The genes that are most raised in each subtype.

    Parameters
    ----------
    cohort, subtypes
        The data, and a label for each patient.
    size
        How many genes each subtype gets.
    view
        The view of genes; by default the expression view with the most.

    Examples
    --------
    >>> from omistrat import load_demo
    >>> cohort = load_demo()
    >>> "FOXC1" in marker_signatures(cohort, cohort.clinical["pam50"])["Basal"]
    True
    """
    cohort = as_cohort(cohort)
    labels = aligned(subtypes, cohort.patients)
    markers = find_markers(cohort.only_views([_gene_view(cohort, view)]), labels, top=size)
    if markers.empty:
        return {}
    raised = markers[markers["direction"] == "up"].groupby("subtype")["feature"]
    return {subtype: list(dict.fromkeys(gene_keys(features))) for subtype, features in raised}


def name_clusters(
    cohort: Any,
    subtypes: Any,
    marker_sets: Any = "cell-types",
    *,
    size: int = 50,
    view: str | None = None,
) -> pd.DataFrame:
    """Name each cluster after the marker set that its `size` top genes hold most clearly.

    Parameters
    ----------
    cohort, subtypes, size, view
        As for `marker_signatures`.
    marker_sets
        A GMT file, a dictionary of gene lists, or ``"cell-types"``.

    Returns
    -------
    subtype, name
        ``unnamed`` unless a set shares two genes, with an adjusted p-value under 0.05.
    overlap, p_adjusted, genes
        Of the best set, by over-representation among the measured genes.
    runner_up
        The next set that would have given a name.

    Examples
    --------
    >>> from omistrat import load_demo
    >>> cohort = load_demo()
    >>> sets = {"basal": ["FOXC1", "KRT16", "SOX10", "ROPN1", "VGLL1", "GABRP", "BCL11A"]}
    >>> name_clusters(cohort, cohort.clinical["pam50"], sets)["name"][0]
    'basal'
    """
    cohort, sets = as_cohort(cohort), as_gene_sets(marker_sets)
    view = _gene_view(cohort, view, sets.genes)
    measured, rows = cohort.views[view].columns, []
    size = min(size, max(_FEWEST_GENES, len(measured) // 4))
    for subtype, genes in marker_signatures(cohort, subtypes, size=size, view=view).items():
        table = over_representation(
            genes,
            sets,
            measured=measured,
            annotated_only=False,
            min_size=_FEWEST_GENES,
            alpha=ALPHA,
        )
        table = table[table["overlap"] >= _FEWEST_GENES]
        best, runner_up = [*table["name"], "", ""][:2]
        evidence = [*table[["overlap", "p_adjusted", "genes"]].to_numpy(), (0, np.nan, "")][0]
        rows.append((subtype, best or UNNAMED, *evidence, runner_up))
    return pd.DataFrame(
        rows, columns=["subtype", "name", "overlap", "p_adjusted", "genes", "runner_up"]
    )


@one_blas_thread()
def signature_survival(
    cohort: Cohort, signatures: Any, *, covariates: Sequence[str] = (), view: str | None = None
) -> pd.DataFrame:
    """Whether each signature's ssGSEA score goes with survival, by Cox regression.

    The p-values are valid if the signatures were not chosen on these patients' survival.

    Parameters
    ----------
    cohort
        A `Cohort` with survival.
    signatures
        A list of genes, a dictionary of lists (such as `marker_signatures` of single cells), or
        a GMT file.
    covariates
        Clinical columns to adjust for.
    view
        The view of genes; by default the expression view with the most.

    Returns
    -------
    signature, genes, patients, events
        `genes` counts those measured; a signature with under two is left out.
    hazard_ratio, lower, upper
        For one standard deviation of the score.
    p_value, p_adjusted
        The likelihood-ratio test over the covariates.

    References
    ----------
    Cox, J. R. Stat. Soc. B 34, 187-220 (1972).

    Examples
    --------
    >>> from omistrat import load_demo
    >>> cohort = load_demo()
    >>> signature_survival(cohort, ["ESR1", "FOXA1", "GATA3"])["genes"].tolist()
    [3]
    """
    if cohort.survival is None:
        raise InputError(
            "The clinical table shows no survival. "
            f"Name it with {keyword('time')} and {keyword('event')}."
        )
    for name in covariates:
        check_choice("clinical column", name, cohort.clinical.columns)
    one_list = not isinstance(signatures, Mapping | GeneSets | str | Path)
    sets = as_gene_sets({"signature": list(signatures)} if one_list else signatures)
    view = _gene_view(cohort, view, sets.genes)
    step = PathwayScores("ssgsea", sets, [view], _FEWEST_GENES, max(_FEWEST_GENES, len(sets.genes)))
    scores = step.fit_transform(cohort).views[view]
    adjusted_for = design_matrix(cohort.clinical[list(covariates)]).dropna()
    patients = scores.index.intersection(cohort.survival.table.index).intersection(
        adjusted_for.index
    )
    time, event = (
        cohort.survival.table.loc[patients, name].to_numpy() for name in ("time", "event")
    )
    if not event.any():
        raise InputError(f"No patient with {view} and every covariate has an event.")
    rows = []
    for (signature, score), genes in zip(
        scores.loc[patients].items(), step.sets_[view].sizes, strict=True
    ):
        standard = score.to_numpy()[:, None] / (score.std() or 1)
        test = likelihood_ratio(time, event, standard, adjusted_for.loc[patients].to_numpy(float))
        ratios = [each[-1] for each in test.full.hazard_ratios()]
        rows.append((signature, genes, len(patients), int(event.sum()), *ratios, test.p_value))
    columns = [
        "signature",
        "genes",
        "patients",
        "events",
        "hazard_ratio",
        "lower",
        "upper",
        "p_value",
    ]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(p_adjusted=benjamini_hochberg(table["p_value"]))


def _gene_view(cohort: Cohort, named: str | None, also: Iterable[str] = ()) -> str:
    known = list(also)
    if view := choose_gene_view(cohort, named, known):
        return view
    raise InputError(
        f"No view has enough recognised genes: {count_genes(cohort, known)}. "
        f"Name one with {keyword('gene_view')}."
    )
