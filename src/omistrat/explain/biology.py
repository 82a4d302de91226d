"""Everything that `omistrat run` says about what the subtypes are."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from omistrat.cohort import Cohort, Ledger, as_cohort
from omistrat.errors import InputError, examples
from omistrat.explain.cooccurrence import cooccurrence
from omistrat.explain.differential import fit_groups, top_genes
from omistrat.explain.gene_lists import Ranking, subtype_rankings
from omistrat.explain.group_model import UntestableError
from omistrat.explain.interpret import interpret
from omistrat.explain.labels import aligned, filled_tables, labelled, stacked
from omistrat.explain.markers import ALTERATION_KINDS, find_alterations, find_markers
from omistrat.explain.options import GeneOptions
from omistrat.explain.signatures import UNNAMED, name_clusters, signature_survival
from omistrat.explain.sources import Sources
from omistrat.findings import Findings
from omistrat.knowledge.gene_views import choose_gene_view
from omistrat.knowledge.go_files import as_gene_sets
from omistrat.limits import ALPHA

_HEADLINE_MARKERS = 5


def explain_subtypes(
    cohort: Any,
    subtypes: Any,
    *,
    corrected: Cohort | None = None,
    built_from: Collection[str] | None = None,
    gene_sets: Any = None,
    rank_by: str = "effect",
    clinical_markers: Sequence[str] | None = None,
    marker_sets: Any = None,
    signatures: Any = None,
    covariates: Sequence[str] = (),
    ledger: Ledger | None = None,
    seed: int = 0,
    **gene_options: Any,
) -> Findings:
    """Markers, comparisons with normal tissue, enrichment, GO similarity and networks. Offline.

    Parameters
    ----------
    subtypes
        A label for each patient.
    corrected
        The cohort without its batch effects. It serves all but the comparisons with normal tissue,
        whose samples are not corrected.
    built_from, rank_by
        See `find_markers`.
    gene_sets
        See `Sources`. By default: the bundled sets, and whatever has been downloaded.
    clinical_markers
        Columns for `cooccurrence`; by default ER, PR and HER2.
    marker_sets
        Sets for `name_clusters`.
    signatures, covariates
        For `signature_survival`.
    ledger
        Receives what the comparisons with normal tissue leave out.
    **gene_options
        Those of `GeneOptions`: `gene_view`, `go`, `network`, `min_fold_change`, `top_genes`...

    Returns
    -------
    Findings
        A table that would be empty is left out, and a note says why.

        - markers, alterations, cooccurrence, subtype_names, signature_survival: as from their
          functions
        - differential, top_genes: each subtype against normal tissue
        - enrichment (with comparison, direction and collection), gsea: the significant sets
        - go_similarity, gene_correlation: subtype, gene, other and the value, for all pairs
        - similar_genes, network, network_nodes; knowledge: the files that were used
    """
    cohort = as_cohort(cohort)
    labels, options = aligned(subtypes, cohort.patients), GeneOptions.build(gene_options)
    sources = Sources(gene_sets, options.go, options.go_annotations, options.network)
    naming = None if marker_sets is None else as_gene_sets(marker_sets)
    own_genes = sources.own_genes() + ([] if naming is None else list(naming.genes))
    view = choose_gene_view(cohort, options.gene_view, own_genes)

    corrected = cohort if corrected is None else corrected
    every_marker = find_markers(corrected, labels, built_from=built_from, rank_by=rank_by, top=None)
    findings = _markers(cohort, labels, every_marker, built_from, view, options.top_genes)
    normal, by_normal = _against_normal(
        cohort, labels, Ledger() if ledger is None else ledger, view, options
    )
    findings |= normal
    rankings = subtype_rankings(corrected, view, labels, every_marker) + by_normal
    if rankings or labels.nunique() > 1:
        findings |= interpret(rankings, corrected, view, sources, options)
    pairs = cooccurrence(cohort.clinical, labels, clinical_markers or None)
    findings |= Findings(tables=filled_tables(cooccurrence=pairs))
    if naming is not None:
        findings |= _names(corrected, labels, naming, view, options.top_genes)
    if signatures is not None:
        findings |= _signatures(corrected, signatures, covariates, view)
    return findings


def _markers(
    cohort: Cohort,
    labels: pd.Series,
    every_marker: pd.DataFrame,
    built_from: Collection[str] | None,
    view: str | None,
    count: int,
) -> Findings:
    if labels.nunique() < 2:
        return Findings(notes={"markers": ["There is one group, so it has no markers."]})
    markers, headline = every_marker, {}
    alterations = find_alterations(cohort, labels, built_from=built_from, top=count)
    if len(markers):
        markers = (
            markers.groupby(["view", "subtype", "direction"]).head(count).reset_index(drop=True)
        )
        markers["rank"] = markers.groupby(["view", "subtype"]).cumcount() + 1
        raised = markers[markers["direction"] == "up"]
        raised = (
            raised[raised["view"] == view]
            if view
            else raised.sort_values("effect", ascending=False, kind="stable")
        )
        names = raised["gene"].fillna(raised["feature"]) if view else raised["feature"]
        for subtype, genes in names.groupby(raised["subtype"]):
            headline[str(subtype)] = genes.drop_duplicates().head(_HEADLINE_MARKERS).tolist()
    tables = filled_tables(markers=markers, alterations=alterations)
    untested = {
        name for table in tables.values() for name in table.loc[table["p_value"].isna(), "view"]
    }
    notes = []
    if untested:
        notes.append(
            f"The subtypes were built from {examples(sorted(untested), 10)}. Clusters differ in "
            "the data that made them even in noise, so those markers have no p-values."
        )
    covered = {subtype for table in tables.values() for subtype in table["subtype"]}
    if lacking := sorted(set(labels.dropna()) - covered):
        notes.append(
            f"No markers for subtype {examples(lacking, 10)}: a side has under two patients, "
            "or no feature varies."
        )
    return Findings({"biology": {"markers": headline}}, tables, {"markers": notes})


def _against_normal(
    cohort: Cohort,
    labels: pd.Series,
    ledger: Ledger,
    view: str | None,
    options: GeneOptions,
) -> tuple[Findings, list[Ranking]]:
    """Each subtype is fitted with all the normals, apart from the other subtypes."""
    tables, rankings, notes = [], [], []
    for name, normal in sorted(cohort.normals.items()):
        if name not in cohort.views or cohort.kinds[name] in ALTERATION_KINDS:
            continue
        frame = cohort.views[name]
        normal = (
            normal.sort_index().reindex(columns=frame.columns).rename(index="{} (normal)".format)
        )
        for subtype, tumours in frame.groupby(labels[frame.index]):
            if min(len(tumours), len(normal)) < 2:
                notes.append(
                    f"{name}: subtype {subtype} has {len(tumours)} tumours and there are "
                    f"{len(normal)} normal samples: too few to compare."
                )
                continue
            both = pd.concat([tumours, normal])
            groups = pd.Series(
                ["tumour"] * len(tumours) + ["normal"] * len(normal), both.index, "category"
            )
            try:
                tests = fit_groups(
                    f"{name}, subtype {subtype} against normal", both, cohort.kinds[name], groups,
                    "normal", ledger, trend=options.trend, min_fold_change=options.min_fold_change,
                    score_genes=name == view and labels.nunique() == 1,
                )  # fmt: skip
            except UntestableError as error:
                notes.append(str(error))
                continue
            table = labelled(tests.table.drop(columns="contrast"), subtype=subtype, view=name)
            tables.append(table)
            if name == view:
                rankings.append(
                    Ranking.of_tests({"subtype": subtype}, "normal", table, tests.scores)
                )
    if not tables:
        return Findings(notes={"normal": notes} if notes else {}), []
    if labels.nunique() > 1:
        notes.append(
            "The subtypes were chosen on these tumours, so the p-values against normal tissue "
            "are somewhat too small."
        )
    differential = stacked(tables)
    summary = {"biology": {"alpha": ALPHA, "min_fold_change": options.min_fold_change}}
    found = filled_tables(
        differential=differential, top_genes=top_genes(differential, "subtype", options.top_genes)
    )
    return Findings(summary, found, {"normal": notes}), rankings


def _names(cohort: Cohort, labels: pd.Series, sets: Any, view: str | None, size: int) -> Findings:
    try:
        table = name_clusters(cohort, labels, sets, size=size, view=view)
    except InputError as error:
        return Findings(notes={"markers": [f"The subtypes could not be named. {error}"]})
    names = {str(row.subtype): row.name for row in table.itertuples() if row.name != UNNAMED}
    return Findings({"biology": {"names": names}}, filled_tables(subtype_names=table))


def _signatures(
    cohort: Cohort, signatures: Any, covariates: Sequence[str], view: str | None
) -> Findings:
    sets = as_gene_sets(signatures)
    try:
        table = signature_survival(cohort, sets, covariates=covariates, view=view)
    except InputError as error:
        return Findings(notes={"survival": [f"The signatures could not be tested. {error}"]})
    left_out = len(sets) - len(table)
    note = f"{left_out:,} of {len(sets):,} signatures have under two measured genes, and no test."
    return Findings({}, {"signature_survival": table}, {"survival": [note]} if left_out else {})
