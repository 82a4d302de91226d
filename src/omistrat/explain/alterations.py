"""Mutations, gains and losses that are more or less common in a subtype."""

import functools
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from omistrat.cohort import as_cohort
from omistrat.explain.labels import aligned, circular_views, memberships
from omistrat.explain.lesions import (
    DISCRETE_KINDS,
    Lesions,
    feature_lesions,
    genome_views,
    lesions,
    mutation_burden,
)
from omistrat.explain.tables import stacked
from omistrat.knowledge.genes import human_symbols
from omistrat.knowledge.store import BUNDLED, read_parquet
from omistrat.limits import ALPHA
from omistrat.linalg import Array
from omistrat.stats.conditional_logit import excess_test
from omistrat.stats.multiple_testing import benjamini_hochberg
from omistrat.stats.stratified import GroupCounts

FEWEST_ALTERED = 3
_STRATA_PER_DOUBLING = 2
_NEARLY_AS_TELLING = 0.9
_COLUMNS = [
    "subtype", "view", "feature", "alteration", "direction", "rank", "share_in", "share_out",
    "difference", "odds_ratio", "notable", "p_value", "p_adjusted",
]  # fmt: skip


@dataclass(frozen=True)
class Adjustment:
    """Whose each sample of a view is, and its covariates as samples × terms."""

    patients: Array
    terms: Array

    def test(self, traits: Array, members: Array) -> Array:
        """The two results of `excess_test` × groups × traits, each group against the others."""
        rows = members.any(axis=0)
        traits, patients, terms = traits[rows], self.patients[rows], self.terms[rows]
        return np.stack([excess_test(traits, own[rows] > 0, patients, terms) for own in members], 1)


def find_alterations(
    cohort: Any, subtypes: Any, *, built_from: Collection[str] | None = None, top: int | None = 50
) -> pd.DataFrame:
    """Mutations, gains and losses that are enriched or depleted in each subtype.

    A tumour with many mutations has any given one more often. So in a view of 50 genes or more,
    patients are compared with others of about their own mutation burden. Copy number has a row for
    each arm, of which at least half is gained or lost, and one for the arm's most telling
    amplification and deep deletion. A lesion that under three patients have is left out.

    Parameters
    ----------
    cohort, subtypes
        The data, and a label for each patient.
    built_from
        The views that the subtypes came from; by default all. They get no p-values.
    top
        How many rows to keep for each subtype, view and direction; None keeps all.

    Returns
    -------
    subtype, view, feature, alteration
    direction, rank
        ``enriched`` or ``depleted``. The enriched come first, and then the depleted, each by the
        size of `difference`.
    share_in, share_out, odds_ratio
        As observed, the odds with a half added to each cell.
    difference
        `share_in` less `share_out`, without the part that burden accounts for.
    notable
        Whether groups drawn at random would seldom differ so much. It picks what to mention, and
        is no test of subtypes that the view helped to make.
    p_value, p_adjusted
        Two-sided: Fisher's exact test, or Cochran-Mantel-Haenszel over strata of burden.
        Benjamini-Hochberg over the view.

    References
    ----------
    Mantel and Haenszel, J. Natl Cancer Inst. 22, 719-748 (1959).

    Examples
    --------
    >>> genes = pd.DataFrame({"IDH1": [1, 1, 1, 1, 0, 0, 0, 0]})
    >>> find_alterations({"mutation": genes}, list("aaaabbbb"))["direction"].tolist()
    ['enriched', 'depleted']
    """
    cohort = as_cohort(cohort)
    labels, circular = aligned(subtypes, cohort.patients), circular_views(cohort, built_from)
    tables = []
    for view in genome_views(cohort):
        burden = mutation_burden(cohort, view)
        strata = None
        if burden is not None:
            strata = np.round(_STRATA_PER_DOUBLING * np.log2(1 + burden.to_numpy()))
        table = _counted(lesions(cohort, view), labels[cohort.views[view].index], strata)
        if len(table):
            p_values = np.minimum(2 * np.minimum(table["p_more"], table["p_fewer"]), 1)
            table = _tested(table.assign(view=view), p_values, view in circular)
            tables.append(_ranked(table, top))
    return stacked(tables)


def excess_alterations(
    cohort: Any, groups: Any, adjustment: Adjustment | None = None
) -> pd.DataFrame:
    """Every feature that is altered more often in a group, by Fisher's exact test, one-sided.

    With the `adjustment` of a cohort of one view, the test is `excess_test`.
    """
    cohort = as_cohort(cohort)
    labels, tables = aligned(groups, cohort.patients), []
    for view in sorted(name for name, kind in cohort.kinds.items() if kind in DISCRETE_KINDS):
        own = labels[cohort.views[view].index]
        table = _counted(feature_lesions(cohort, view), own, None, adjustment)
        if len(table):
            table = _tested(table.assign(view=view), table["p_more"], False)
            table = _ranked(table[table["difference"] > 0], None)
            tables.append(table.drop(columns=["direction", "difference", "notable"]))
    return stacked(tables)


def _counted(
    found: Iterable[Lesions],
    labels: pd.Series,
    strata: Array | None,
    adjustment: Adjustment | None = None,
) -> pd.DataFrame:
    groups, members = memberships(labels)
    if len(groups) < 2:
        return pd.DataFrame()
    names, tables = pd.Index(groups), []
    for each in found:
        recurrent = (each.values > 0).sum(axis=0) >= FEWEST_ALTERED
        if not recurrent.any():
            continue
        counts = GroupCounts.of(each.values[:, recurrent], members, strata)
        cells = (counts.all_hits >= FEWEST_ALTERED) & (counts.size > 0)
        cells &= counts.size < counts.everyone
        (group, feature), counts = np.nonzero(cells), counts.at(cells)
        more, fewer = counts.fisher_tails() if strata is None else counts.stratified_tails()
        if adjustment is not None:
            excess, more = adjustment.test(each.values[:, recurrent], members)[:, cells]
            counts = replace(counts, expected=counts.hits - excess)
        table = {
            "subtype": names[group],
            "feature": each.features[recurrent][feature],
            "alteration": each.alteration,
            "arm": each.arm or "",
            "share_in": counts.hits / counts.size,
            "share_out": (counts.all_hits - counts.hits) / (counts.everyone - counts.size),
            "difference": counts.difference.round(10),
            "odds_ratio": counts.odds_ratio,
            "p_more": more,
            "p_fewer": fewer,
        }
        tables.append(pd.DataFrame(table))
    return stacked(tables)


def _tested(table: pd.DataFrame, p_values: Any, is_circular: bool) -> pd.DataFrame:
    """Adjusted over every feature; only then does one of an arm stand for its focal changes."""
    adjusted = benjamini_hochberg(p_values)
    table["notable"] = adjusted < ALPHA
    table["p_value"], table["p_adjusted"] = (
        (np.nan, np.nan) if is_circular else (p_values, adjusted)
    )
    focal = table[table["arm"] != ""]
    return stacked([table[table["arm"] == ""], focal.merge(_peaks(focal))]) if len(focal) else table


def _peaks(focal: pd.DataFrame) -> pd.DataFrame:
    """Neighbours are amplified together, so the best-studied gene near the peak names it."""
    sizes = focal.assign(size=focal["difference"].abs())
    sizes = sizes.groupby(["arm", "alteration", "feature"], as_index=False)[["size"]].max()
    peak = sizes.groupby(["arm", "alteration"])["size"].transform("max")
    near = sizes[sizes["size"] >= _NEARLY_AS_TELLING * peak]
    known = _annotation_counts().reindex(human_symbols(pd.Index(near["feature"])), fill_value=0)
    near = near.assign(known=known.to_numpy())
    best = near.sort_values(["known", "size", "feature"], ascending=[False, False, True])
    return best.drop_duplicates(["arm", "alteration"])[["feature", "alteration"]]


@functools.cache
def _annotation_counts() -> pd.Series:
    genes: pd.Series = read_parquet(BUNDLED / "annotations.parquet")["gene"].to_pandas()
    return genes.value_counts()


def _ranked(table: pd.DataFrame, top: int | None) -> pd.DataFrame:
    table = table[table["difference"] != 0].assign(
        direction=lambda rows: np.where(rows["difference"] > 0, "enriched", "depleted"),
        size=lambda rows: rows["difference"].abs(),
    )
    order = ["subtype", "direction", "size", "feature", "alteration"]
    table = table.sort_values(order, ascending=[True, False, False, True, True])
    if top is not None:
        table = table.groupby(["subtype", "direction"]).head(top)
    return table.assign(rank=table.groupby("subtype").cumcount() + 1)[_COLUMNS]
