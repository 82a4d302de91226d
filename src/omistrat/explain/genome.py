"""The genome of each subtype: its lesions, an oncoprint, burden, and gains and losses."""

from collections.abc import Collection
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind, as_cohort
from omistrat.errors import examples
from omistrat.explain.alterations import FEWEST_ALTERED, find_alterations
from omistrat.explain.copy_number import CopyNumber
from omistrat.explain.labels import aligned
from omistrat.explain.lesions import (
    FEWEST_GENES_FOR_BURDEN,
    genome_views,
    lesions,
    mutation_burden,
)
from omistrat.explain.tables import filled_tables, labelled, stacked
from omistrat.findings import Findings
from omistrat.knowledge.assays import assay_of, views_of
from omistrat.parallel import one_blas_thread
from omistrat.stats.thinning import evenly

UNALTERED, NOT_ASSAYED, MULTIPLE = "none", "not assayed", "several"
_MUTATION_ROWS, _COPY_NUMBER_ROWS = 15, 10
_MOST_PATIENTS = 1000
_ARMS = 39
_LESION = ["view", "feature", "alteration"]


class GenomeViews(TypedDict):
    """The views whose lesions were compared allowing for burden, and those read by arm."""

    burden_views: list[str]
    copy_number_views: list[str]


class GenomeSummary(TypedDict, total=False):
    """The keys that `describe_genome` gives."""

    genome: GenomeViews


@one_blas_thread()
def describe_genome(
    cohort: Any, subtypes: Any, *, built_from: Collection[str] | None = None
) -> Findings[GenomeSummary]:
    """Describe the subtypes by their mutations and copy number.

    Parameters
    ----------
    cohort, subtypes, built_from
        As for `find_alterations`.

    Returns
    -------
    Findings
        A table that would be empty is left out.

        alterations
            Every row of `find_alterations`.
        oncoprint
            view, feature, alteration, patient, subtype and state, for the lesions that differ most
            between subtypes and up to 1,000 patients, in the figure's order. The state is a class
            of mutation where a MAF gave one.
        genome
            patient, subtype, mutations (their number), fraction_altered (of the autosomes).
        copy_number_profile
            view, subtype, chromosome, start, end, and the shares with a gain and with a loss.

    Examples
    --------
    >>> genes = pd.DataFrame({"IDH1": [1, 1, 1, 1, 0, 0], "TTN": [1, 0, 1, 0, 1, 0]})
    >>> found = describe_genome({"mutation": genes}, list("aaaabb"))
    >>> found.tables["oncoprint"]["feature"].unique().tolist()
    ['IDH1']
    """
    cohort = as_cohort(cohort)
    labels = aligned(subtypes, cohort.patients).dropna()
    cohort = cohort.subset(labels.index).canonical()
    views, notes = genome_views(cohort), []
    if unread := [view for view in views_of(cohort, "copy number") if view not in views]:
        notes.append(
            f"The values of {examples(unread)} are neither calls, copies nor log ratios, so no "
            "gain or loss is read off them."
        )
    if not views:
        return Findings(notes={"genome": notes} if notes else {})
    alterations = find_alterations(cohort, labels, built_from=built_from, top=None)
    oncoprint = _oncoprint(cohort, labels, alterations)
    if oncoprint.empty:
        notes.append(f"No lesion of {examples(views)} is found in {FEWEST_ALTERED} patients.")

    burdens, genomes = {}, {}
    for view in (each for each in views_of(cohort, "mutation") if each in views):
        if (burden := mutation_burden(cohort, view)) is not None:
            burdens[view] = burden
        else:
            notes.append(
                f"{view} lists {cohort.views[view].shape[1]} lesions. Mutation burden needs "
                f"{FEWEST_GENES_FOR_BURDEN}, so it is neither given nor allowed for."
            )
    for view in (each for each in views_of(cohort, "copy number") if each in views):
        if cohort.kinds[view] != Kind.BINARY and len((each := CopyNumber.of(cohort, view)).places):
            genomes[view] = each
            if (arms := each.places["arm"].nunique()) < _ARMS / 2:
                notes.append(
                    f"{view} covers {arms} of the {_ARMS} arms of the autosomes. The fraction "
                    "altered is of those, and an arm is called from the part that is measured."
                )
    columns = {"mutations": next(iter(burdens.values()))} if burdens else {}
    if genomes:
        columns["fraction_altered"] = next(iter(genomes.values())).fraction_altered().round(4)
    genome = pd.DataFrame(columns).sort_index().rename_axis("patient")
    genome.insert(0, "subtype", labels.reindex(genome.index).infer_objects())
    profiles = stacked(labelled(each.profile(labels), view=view) for view, each in genomes.items())
    tables = filled_tables(
        alterations=alterations,
        oncoprint=oncoprint,
        genome=genome.reset_index(),
        copy_number_profile=profiles,
    )
    summary: GenomeViews = {"burden_views": list(burdens), "copy_number_views": list(genomes)}
    return Findings({"genome": summary}, tables, {"genome": notes})


def _oncoprint(cohort: Cohort, labels: pd.Series, alterations: pd.DataFrame) -> pd.DataFrame:
    held = _shown_lesions(cohort, labels, alterations)
    if held.empty:
        return pd.DataFrame()
    # Sorting by the lesions in turn gives the staircase that shows which exclude each other.
    keys = [*(-held.fillna(-1).to_numpy().T[::-1]), pd.factorize(labels[held.index], sort=True)[0]]
    order = held.index[np.lexsort(keys)]
    order = order[evenly(len(order), _MOST_PATIENTS)]
    tables = []
    for position, (view, feature, alteration) in enumerate(held.columns.to_numpy()):
        has = held.iloc[:, position].loc[order]
        states = has.map({1: alteration, 0: UNALTERED}).fillna(NOT_ASSAYED).astype(object)
        if view in cohort.mutations:
            classes = _classes(cohort.mutations[view], feature).reindex(order)
            states = states.mask((has == 1) & classes.notna(), classes)
        table = {"patient": order, "subtype": labels[order].tolist(), "state": states.tolist()}
        lesion = {"view": view, "feature": feature, "alteration": alteration}
        tables.append(labelled(pd.DataFrame(table), **lesion))
    return stacked(tables)


def _shown_lesions(cohort: Cohort, labels: pd.Series, alterations: pd.DataFrame) -> pd.DataFrame:
    """Patients × the lesions that differ most between subtypes, or that are most common."""
    scores = _commonness(cohort) if alterations.empty else _distinctness(alterations, labels)
    if scores.empty:
        return pd.DataFrame()
    scores = scores.sort_index().sort_values(ascending=False, kind="stable")
    is_mutation = np.array([assay_of(cohort, view) == "mutation" for view in cohort.views])
    mutated = scores.index.get_level_values("view").isin(np.array(list(cohort.views))[is_mutation])
    shown = scores.index[mutated][:_MUTATION_ROWS].append(
        scores.index[~mutated][:_COPY_NUMBER_ROWS]
    )
    columns = {}
    for view in shown.unique("view"):
        wanted = {(feature, alteration) for name, feature, alteration in shown if name == view}
        for each in lesions(cohort, view):
            names = [feature for feature, alteration in wanted if alteration == each.alteration]
            for column in np.flatnonzero(each.features.isin(names)).tolist():
                values = pd.Series(each.values[:, column], cohort.views[view].index)
                columns[view, each.features[column], each.alteration] = values
    return pd.DataFrame(columns)[shown].sort_index().dropna(how="all")


def _distinctness(alterations: pd.DataFrame, labels: pd.Series) -> pd.Series:
    """Lesions that notably differ come first, by how much; the others by how common they are."""
    inside = alterations["subtype"].map(labels.value_counts(normalize=True)).astype(float)
    common = inside * alterations["share_in"] + (1 - inside) * alterations["share_out"]
    score = (1 + alterations["difference"].abs()).where(alterations["notable"], common)
    return alterations.assign(score=score).groupby(_LESION)["score"].max()


def _commonness(cohort: Cohort) -> pd.Series:
    counts = {}
    for view in genome_views(cohort):
        for each in lesions(cohort, view):
            found = pd.Series((each.values > 0).sum(axis=0), each.features)
            found = found[found >= FEWEST_ALTERED].nlargest(
                1 if each.arm else _MUTATION_ROWS, "all"
            )
            for feature, count in found.head(1 if each.arm else len(found)).items():
                counts[view, feature, each.alteration] = count
    return pd.Series(counts).rename_axis(_LESION) if counts else pd.Series()


def _classes(mutations: pd.DataFrame, gene: str) -> pd.Series:
    own = mutations.loc[mutations["gene"] == gene].astype({"consequence": object})
    by_patient = own.groupby("patient", observed=True)["consequence"]
    return by_patient.first().mask(by_patient.nunique() > 1, MULTIPLE)
