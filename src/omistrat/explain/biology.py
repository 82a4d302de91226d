"""Everything that `omistrat run` says about what the subtypes are."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from omistrat.cohort import Cohort, Ledger, as_cohort
from omistrat.errors import InputError, examples
from omistrat.explain.activity import ActivitySummary, describe_activity
from omistrat.explain.drugs import DrugSummary, describe_drugs
from omistrat.explain.gene_lists import subtype_rankings
from omistrat.explain.genome import GenomeSummary, describe_genome
from omistrat.explain.interpret import GeneSummary, interpret
from omistrat.explain.labels import aligned, circular_views
from omistrat.explain.links import describe_links
from omistrat.explain.markers import RankBy, find_markers
from omistrat.explain.microenvironment import MicroenvironmentSummary, describe_microenvironment
from omistrat.explain.normal_tissue import against_normal
from omistrat.explain.options import GeneOptions
from omistrat.explain.receptors import cooccurrence
from omistrat.explain.signatures import UNNAMED, name_clusters, signature_survival
from omistrat.explain.sources import Sources
from omistrat.explain.tables import filled_tables
from omistrat.findings import Findings
from omistrat.knowledge.assays import assay_of, views_of
from omistrat.knowledge.gene_sets import GeneSets
from omistrat.knowledge.gene_views import choose_gene_view
from omistrat.knowledge.go_files import as_gene_sets
from omistrat.knowledge.labels import feature_labels
from omistrat.parallel import one_blas_thread

_HEADLINE_MARKERS = 5


class Biology(GeneSummary, total=False):
    """The keys of ``summary.biology``. `markers` and `names` have an entry for each subtype."""

    markers: dict[str, list[str]]
    names: dict[str, str]


class BiologySummary(
    ActivitySummary, DrugSummary, GenomeSummary, MicroenvironmentSummary, total=False
):
    """The keys that `explain_subtypes` gives."""

    biology: Biology


@one_blas_thread()
def explain_subtypes(
    cohort: Any,
    subtypes: Any,
    *,
    corrected: Cohort | None = None,
    built_from: Collection[str] | None = None,
    gene_sets: Any = None,
    rank_by: RankBy = "effect",
    clinical_markers: Sequence[str] | None = None,
    marker_sets: Any = None,
    signatures: Any = None,
    covariates: Sequence[str] = (),
    ledger: Ledger | None = None,
    seed: int = 0,
    **gene_options: Any,
) -> Findings[BiologySummary]:
    """Say what the subtypes are: markers, pathways, microenvironment, genome and more. Offline.

    Parameters
    ----------
    cohort
        A `Cohort`, named views, or one matrix with patients in rows.
    subtypes
        A label for each patient.
    corrected
        The cohort without its batch effects. It serves all but the genome, and the comparisons
        with normal tissue, whose samples are not corrected.
    built_from, rank_by
        See `find_markers`.
    gene_sets
        See `Sources`. By default: the bundled sets, and whatever has been downloaded.
    clinical_markers
        Columns for `cooccurrence`; by default ER, PR and HER2.
    marker_sets
        Sets for `name_clusters`.
    signatures, covariates
        For `pathway_activity` and `signature_survival`.
    ledger
        Receives what the comparisons with normal tissue leave out.
    seed
        Of the random sets behind enrichment scores.
    **gene_options
        Those of `GeneOptions`: `gene_view`, `go`, `network`, `min_fold_change`, `top_genes`...

    Returns
    -------
    Findings
        A table that would be empty is left out, and a note says why.

        - markers, links, drug_response, cooccurrence, subtype_names, signature_survival: as from
          their functions; the tables of `describe_genome`
        - microenvironment, pathway_scores, signature_scores: a row for each patient;
          microenvironment_by_subtype, pathways, signatures: each subtype against the rest
        - differential, top_genes: each subtype against normal tissue
        - enrichment (with comparison, direction and collection), gsea: the significant sets
        - go_similarity, gene_correlation: subtype, gene, other and the value, for all pairs
        - similar_genes, network, network_nodes; knowledge: the files that were used

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> cohort = simulate_cohort()
    >>> "markers" in explain_subtypes(cohort, cohort.clinical["subtype"]).tables
    True
    """
    cohort = as_cohort(cohort)
    labels, options = aligned(subtypes, cohort.patients), GeneOptions.build(gene_options)
    sources = Sources(gene_sets, options.go, options.go_annotations, options.network)
    naming = None if marker_sets is None else as_gene_sets(marker_sets)
    own_genes = sources.own_genes() + ([] if naming is None else list(naming.genes))
    named, view = options.gene_view, choose_gene_view(cohort, options.gene_view, own_genes)

    corrected = cohort if corrected is None else corrected
    markers = find_markers(corrected, labels, built_from=built_from, rank_by=rank_by, top=None)
    findings: Findings = describe_genome(cohort, labels, built_from=built_from)
    findings |= _markers(cohort, labels, markers, findings, built_from, view)
    findings |= describe_microenvironment(corrected, labels, built_from, named)
    findings |= describe_activity(corrected, labels, None, built_from, named)
    findings |= describe_links(corrected, labels, markers, named)
    findings |= describe_drugs(corrected, labels, built_from)
    normal, by_normal = against_normal(
        cohort, labels, Ledger() if ledger is None else ledger, view, options, built_from
    )
    findings |= normal
    rankings = subtype_rankings(corrected, view, labels, markers) + by_normal
    if rankings or labels.nunique() > 1:
        findings |= interpret(rankings, corrected, view, sources, options)
    pairs = cooccurrence(cohort.clinical, labels, clinical_markers or None)
    findings |= Findings(tables=filled_tables(cooccurrence=pairs))
    if naming is not None:
        findings |= _names(corrected, labels, naming, view, options.top_genes)
    if signatures is not None:
        sets = as_gene_sets(signatures)
        findings |= describe_activity(corrected, labels, sets, built_from, named)
        findings |= _signatures(corrected, sets, covariates, view)
    return findings


def _markers(
    cohort: Cohort,
    labels: pd.Series,
    markers: pd.DataFrame,
    genome: Findings[GenomeSummary],
    built_from: Collection[str] | None,
    view: str | None,
) -> Findings:
    if labels.nunique() < 2:
        return Findings(notes={"markers": ["There is one group, so it has no markers."]})
    headline = {}
    if len(markers):
        # To be high in a drug's viability describes nobody.
        drugs = markers["view"].isin(views_of(cohort, "drug response"))
        raised = markers[(markers["direction"] == "up") & ~drugs]
        raised = (
            raised[raised["view"] == view]
            if view
            else raised.sort_values("effect", ascending=False, kind="stable")
        )
        for subtype, rows in raised.groupby("subtype"):
            leading = rows.head(4 * _HEADLINE_MARKERS)
            # A bare gene would be read as its expression.
            names = dict.fromkeys(
                f"{label} methylation" if assay_of(cohort, name) == "methylation" else label
                for label, name in zip(feature_labels(leading), leading["view"], strict=True)
            )
            headline[str(subtype)] = list(names)[:_HEADLINE_MARKERS]
    alterations = genome.tables.get("alterations", pd.DataFrame())
    tables, notes = filled_tables(markers=markers, alterations=alterations).values(), []
    listed = {name for table in tables for name in table["view"].unique()}
    if untested := listed & circular_views(cohort, built_from):
        were = "may have been" if built_from is None else "were"
        notes.append(
            f"The subtypes {were} built from {examples(sorted(untested), 10)}. Clusters differ in "
            "the data that made them even in noise, so those markers have no p-values."
        )
    covered = {subtype for table in tables for subtype in table["subtype"].unique()}
    if lacking := sorted(set(labels.dropna()) - covered):
        notes.append(
            f"No markers for subtype {examples(lacking, 10)}: a side has under two patients, "
            "or no feature varies."
        )
    summary = {"biology": {"markers": headline}}
    return Findings(summary, filled_tables(markers=markers), {"markers": notes})


def _names(
    cohort: Cohort, labels: pd.Series, sets: GeneSets, view: str | None, size: int
) -> Findings:
    try:
        table = name_clusters(cohort, labels, sets, size=size, view=view)
    except InputError as error:
        return Findings(notes={"markers": [f"The subtypes could not be named. {error}"]})
    names = {str(row.subtype): row.name for row in table.itertuples() if row.name != UNNAMED}
    return Findings({"biology": {"names": names}}, filled_tables(subtype_names=table))


def _signatures(
    cohort: Cohort, sets: GeneSets, covariates: Sequence[str], view: str | None
) -> Findings:
    try:
        table = signature_survival(cohort, sets, covariates=covariates, view=view)
    except InputError as error:
        return Findings(notes={"survival": [f"The signatures could not be tested. {error}"]})
    left_out = len(sets) - len(table)
    note = f"{left_out:,} of {len(sets):,} signatures have under two measured genes, and no test."
    return Findings({}, {"signature_survival": table}, {"survival": [note]} if left_out else {})
