"""The methylation, copy number and miRNA that go with the expression of each subtype's markers."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from omistrat.cohort import Cohort, as_cohort
from omistrat.errors import InputError, examples
from omistrat.explain.labels import aligned, memberships
from omistrat.explain.markers import find_markers
from omistrat.explain.tables import filled_tables, labelled, stacked
from omistrat.findings import Findings
from omistrat.knowledge.assays import MICRO_RNA, Assay, expression_view, views_of
from omistrat.knowledge.genes import human_symbols
from omistrat.knowledge.loci import locate_features
from omistrat.limits import ALPHA
from omistrat.linalg import Array, unit_rows
from omistrat.parallel import one_blas_thread
from omistrat.prepare.scores import StandardView

Relation = Literal["same gene", "same locus", "any"]

# The way in which each is expected to move expression.
_SIGNS: dict[Assay, int] = {"methylation": -1, "copy number": 1, "miRNA": -1}
_FEWEST_PATIENTS = 20
_MOST_PATIENTS = 3000
_LEAST_CORRELATION = 0.2
_TOP = 25
_NEAR = 5_000_000
_MARKER = ["subtype", "feature", "gene", "direction", "effect"]


@one_blas_thread()
def link_views(
    cohort: Any, subtypes: Any, *, view: str | None = None, top: int = _TOP
) -> pd.DataFrame:
    """For each subtype's marker genes, the feature of each other view that follows them best.

    Any two markers of a subtype correlate, so a link must also hold within the subtypes: by at
    least 0.2, and beyond chance for the number of candidates. Methylation and miRNA must fall as
    expression rises, and copy number rise with it. The candidates are the gene's own methylation
    and the copy number at its locus. For miRNAs, and for probes that name no gene, all features
    are candidates: such a link is a correlation, and no known target.

    Parameters
    ----------
    cohort, subtypes
        The data, and a label for each patient.
    view
        The view of expression; by default the one with most genes.
    top
        How many markers of each subtype to take, up and down.

    Returns
    -------
    subtype, feature, gene, direction, effect
        The marker, as in `find_markers`.
    view, partner
        The feature that goes with it.
    relation
        ``same gene``, ``same locus`` or ``any``.
    correlation, correlation_within
        Pearson's, over all patients and within subtypes.

    Examples
    --------
    >>> from omistrat import load_demo
    >>> cohort = load_demo()
    >>> sorted(link_views(cohort, cohort.clinical["pam50"])["view"].unique())
    ['methylation', 'mirna']
    """
    cohort = as_cohort(cohort)
    labels = aligned(subtypes, cohort.patients)
    if (view := expression_view(cohort, view)) is None or not _linkable(cohort, view):
        raise InputError(
            "Links need a view of gene expression, and one of methylation, copy number or miRNA; "
            f"the views are {examples(cohort.views, 10)}."
        )
    return _links(cohort, labels, view, find_markers(cohort.only_views([view]), labels, top=top))


def describe_links(
    cohort: Cohort, labels: pd.Series, markers: pd.DataFrame, view: str | None
) -> Findings:
    """The table ``links``, given every marker of every view."""
    if markers.empty or (view := expression_view(cohort, view)) is None:
        return Findings()
    top = markers[markers["view"] == view].groupby(["subtype", "direction"]).head(_TOP)
    table = _links(cohort, labels, view, top)
    linked = set(table["view"]) if len(table) else set()
    notes = [
        f"None of the {top['feature'].nunique():,} top markers in {view} is followed, within "
        f"subtypes, by a feature of {other}."
        for other, _ in _linkable(cohort, view)
        if other not in linked
    ]
    return Findings(tables=filled_tables(links=table), notes={"links": notes})


def _linkable(cohort: Cohort, view: str) -> list[tuple[str, int]]:
    """The views that might explain the expression in `view`, each with its expected sign."""
    found = [(other, sign) for assay, sign in _SIGNS.items() for other in views_of(cohort, assay)]
    return sorted(each for each in found if each[0] != view)


def _links(cohort: Cohort, labels: pd.Series, view: str, markers: pd.DataFrame) -> pd.DataFrame:
    if markers.empty:
        return pd.DataFrame()
    features, tables = pd.Index(markers["feature"]).unique().sort_values(), []
    for other, sign in _linkable(cohort, view):
        shared = cohort.views[view].index.intersection(cohort.views[other].index)
        shared = labels[shared].dropna().index.sort_values()
        if len(shared) >= _FEWEST_PATIENTS + labels.nunique():
            shared = shared[:: -(-len(shared) // _MOST_PATIENTS)]
            both = cohort.only_views([view, other]).subset(shared)
            best = _best_partners(both, view, other, features, labels[shared], sign)
            tables.append(markers[_MARKER].merge(labelled(best, view=other), on="feature"))
    if (table := stacked(tables)).empty:
        return table
    order = table.assign(weakness=-table["correlation"].abs())
    return table.loc[order.sort_values(["subtype", "weakness", "feature"]).index].reset_index(
        drop=True
    )


def _best_partners(
    cohort: Cohort, view: str, other: str, features: pd.Index, labels: pd.Series, sign: int
) -> pd.DataFrame:
    members = memberships(labels)[1]
    genes = StandardView.of(cohort, view).block(features)
    overall, within = _directions(genes.z, members)
    relation, candidates = _candidates(genes.features, cohort.views[other].columns, sign)
    wanted = None if candidates is None else pd.Index(candidates["partner"]).unique()
    found = []
    for block in StandardView.of(cohort, other).blocks(wanted):
        if not len(block.features):
            continue
        own_overall, own_within = _directions(block.z, members)
        strength = sign * within @ own_within.T
        if candidates is not None:
            strength = np.where(_allowed(candidates, genes.features, block.features), strength, -1)
        best = strength.round(6).argmax(axis=1)
        columns = {
            "feature": genes.features,
            "partner": block.features[best],
            "relation": relation,
            "correlation": (overall * own_overall[best]).sum(axis=1),
            "strength": strength[np.arange(len(best)), best],
        }
        found.append(pd.DataFrame(columns).round(4))
    if not found:
        return pd.DataFrame(columns=["feature"])
    table = stacked(found).sort_values("strength", ascending=False, kind="stable")
    table = table.drop_duplicates("feature")
    tests = len(features) * cohort.views[other].shape[1] if candidates is None else len(candidates)
    chance = np.tanh(-ndtri(ALPHA / tests) / np.sqrt(len(labels) - len(members) - 2))
    held = (table["strength"] >= max(chance, _LEAST_CORRELATION)) & (
        sign * table["correlation"] > 0
    )
    return (
        table[held]
        .assign(correlation_within=sign * table["strength"][held])
        .drop(columns="strength")
    )


def _directions(z: Array, members: Array) -> Iterator[Array]:
    """Features as rows of length 1: about the cohort's mean, and about each subtype's."""
    yield unit_rows((z - z.mean(axis=0)).T)
    yield unit_rows((z - members.T @ (members @ z / members.sum(axis=1)[:, None])).T)


def _candidates(
    features: pd.Index, others: pd.Index, sign: int
) -> tuple[Relation, pd.DataFrame | None]:
    """Pairs of ``feature`` and ``partner`` that may be linked; None if any may."""
    others = others.sort_values()
    if sign == _SIGNS["copy number"]:
        return "same locus", _nearest(locate_features(features), locate_features(others))
    if others.str.contains(MICRO_RNA).mean() > 0.5:
        return "any", None
    theirs = pd.DataFrame({"partner": others, "gene": human_symbols(others)}).dropna()
    if len(theirs) < len(others) / 2:
        return "any", None
    ours = pd.DataFrame({"feature": features, "gene": human_symbols(features)}).dropna()
    return "same gene", ours.merge(theirs)


def _nearest(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    left, right = (
        places.rename_axis(name).reset_index().dropna(subset="position")[[name, "arm", "position"]]
        .astype({"arm": object}).sort_values("position", kind="stable")
        for name, places in (("feature", ours), ("partner", theirs))
    )  # fmt: skip
    pairs = pd.merge_asof(
        left, right, on="position", by="arm", direction="nearest", tolerance=_NEAR
    )
    return pairs.dropna(subset="partner")


def _allowed(candidates: pd.DataFrame, features: pd.Index, partners: pd.Index) -> Array:
    rows = features.get_indexer(pd.Index(candidates["feature"]))
    columns = partners.get_indexer(pd.Index(candidates["partner"]))
    allowed = np.zeros((len(features), len(partners)), bool)
    allowed[rows[columns >= 0], columns[columns >= 0]] = True
    return allowed
