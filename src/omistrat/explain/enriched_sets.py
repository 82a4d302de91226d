"""The gene sets that stand out in each comparison."""

from omistrat.explain import enrichment
from omistrat.explain.gene_lists import Ranking
from omistrat.explain.options import GeneOptions
from omistrat.explain.tables import filled_tables, labelled, stacked
from omistrat.findings import Findings
from omistrat.knowledge.gene_sets import GeneSets
from omistrat.knowledge.ontology import Ontology
from omistrat.limits import ALPHA
from omistrat.stats.camera import variance_inflation

_MOST_TERMS = 300
_LARGEST_RANKED_SET = 200


def over_represented(
    rankings: list[Ranking],
    go: list[GeneSets],
    others: list[GeneSets],
    ontology: Ontology | None,
    options: GeneOptions,
) -> Findings:
    """The table ``enrichment``, and each label's best set among its raised genes as its theme."""
    tables, notes = [], []
    themes: dict[str, str | None] = {}
    for ranking in rankings:
        lists = {way: ranking.listed(way, options.enrichment_genes) for way in ("up", "down")}
        found = []
        for collection in go + others:
            sets = collection.among(ranking.measured)
            sized = sets.sized(enrichment.MIN_SET_SIZE, enrichment.MAX_SET_SIZE)
            if not len(sized):
                notes.append(
                    f"No set of {sets.collection} has from {enrichment.MIN_SET_SIZE} to "
                    f"{enrichment.MAX_SET_SIZE} measured genes; {sets.annotated.sum():,} of "
                    f"{len(sets.genes):,} are in any."
                )
                continue
            universe = enrichment.background(sets)
            for direction, genes in lists.items():
                listed = sets.genes.isin(genes)
                table = enrichment.overlap_table(
                    sized, listed, universe, ease=options.ease, alpha=ALPHA
                )
                if collection in go:
                    table = enrichment.collapse_terms(table.head(_MOST_TERMS), ontology)
                labels = {"comparison": ranking.comparison, "direction": direction}
                found.append(labelled(table, **ranking.label, **labels, collection=sets.collection))
        table = stacked(found)
        tables.append(table)
        raised = table.loc[table["direction"] == "up", "name"] if len(table) else ()
        # Only a label's first ranking counts: against normal tissue, every subtype proliferates.
        themes.setdefault(str(*ranking.label.values()), next(iter(raised), None))
        if found and table.empty:
            notes.append(
                f"No gene set is over-represented among the {len(lists['up'])} genes up and "
                f"{len(lists['down'])} down in {ranking.title} (against {ranking.comparison})."
            )
    return Findings(
        {"biology": {"themes": {label: name for label, name in themes.items() if name}}},
        filled_tables(enrichment=stacked(tables)),
        {"enrichment": list(dict.fromkeys(notes))},
    )


def ranked_enrichment(
    rankings: list[Ranking],
    go: list[GeneSets],
    others: list[GeneSets],
    ontology: Ontology | None,
    options: GeneOptions,
) -> Findings:
    """The table ``gsea``: the sets that CAMERA finds, with their enrichment scores."""
    draws = enrichment.SCORE_DRAWS if options.gsea_draws is None else options.gsea_draws
    scored = [(each.label, each.scores) for each in rankings if each.scores and draws]
    tables = {}
    for number, collection in enumerate(go + others):
        residuals = None
        for place, (label, scores) in enumerate(scored):
            # The contrasts of one model share their residuals, and so the sets' correlations.
            if scores.residuals is not residuals:
                residuals, largest = scores.residuals, min(_LARGEST_RANKED_SET, len(scores.z) - 2)
                sets = collection.among(scores.z.index).sized(enrichment.MIN_RANKED_SIZE, largest)
                inflation = variance_inflation(residuals, sets.membership)
            if not len(sets):
                continue
            most = _MOST_TERMS if collection in go else None
            table = enrichment.camera_table(scores, sets, inflation, ALPHA, most=most, draws=draws)
            if collection in go:
                table = enrichment.collapse_terms(table, ontology)
            tables[place, number] = labelled(table, **label, collection=sets.collection)
    table = stacked(tables[key] for key in sorted(tables))
    if scored and table.empty:
        note = "No gene set differs more than other genes do, given how its genes are correlated."
        return Findings(notes={"enrichment": [note]})
    return Findings(tables=filled_tables(gsea=table))
