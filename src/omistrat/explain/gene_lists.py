"""The ranked genes of a comparison."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from omistrat.cohort import Cohort
from omistrat.explain.differential import strongest_changes
from omistrat.explain.gene_scores import GeneScores, subtype_scores
from omistrat.explain.scores import NOTABLE_EFFECT
from omistrat.knowledge.genes import gene_keys
from omistrat.limits import ALPHA
from omistrat.stats.multiple_testing import benjamini_hochberg


@dataclass(frozen=True)
class Ranking:
    """One comparison's genes: all that were measured, and those that stand out, best first.

    `label` leads its rows in the tables. `notable` has ``gene``, ``feature`` and ``direction``.
    With `scores` of this one comparison, its gene sets can be tested by `camera`.
    """

    label: dict[str, Any]
    comparison: str
    measured: pd.Index
    notable: pd.DataFrame
    scores: GeneScores | None = None

    @classmethod
    def of_markers(
        cls, label: dict[str, Any], markers: pd.DataFrame, scores: GeneScores | None = None
    ) -> "Ranking":
        """From all of one subtype's markers in one view."""
        notable = _distinct_genes(markers[markers["effect"].abs() >= NOTABLE_EFFECT])
        if scores is not None:
            # Among few patients chance makes such effects, and for whole programmes at once.
            adjusted = benjamini_hochberg(2 * ndtr(-np.abs(scores.z.to_numpy().ravel())))
            notable = notable[notable["gene"].isin(scores.z.index[adjusted < ALPHA])]
        return cls(label, "rest", _genes(markers), notable, scores)

    @classmethod
    def of_tests(
        cls,
        label: dict[str, Any],
        comparison: str,
        tests: pd.DataFrame,
        scores: GeneScores | None = None,
    ) -> "Ranking":
        """From one contrast's differential expression in one view."""
        notable = strongest_changes(tests).rename(columns={"call": "direction"})
        return cls(label, comparison, _genes(tests), _distinct_genes(notable), scores)

    @property
    def title(self) -> str:
        """Such as ``subtype 2``."""
        return ", ".join(f"{key} {value}" for key, value in self.label.items())

    def listed(self, direction: str, most: int) -> pd.Series:
        """The genes in one direction, never over a fifth of those measured."""
        genes = self.notable.loc[self.notable["direction"] == direction, "gene"]
        return genes.head(min(most, len(self.measured) // 5))


def subtype_rankings(
    cohort: Cohort, view: str | None, labels: pd.Series, markers: pd.DataFrame
) -> list[Ranking]:
    """Each subtype against the rest, given every marker of every view."""
    if view is None or markers.empty or (own := markers[markers["view"] == view]).empty:
        return []
    scores = subtype_scores(cohort, view, labels)
    return [
        Ranking.of_markers({"subtype": subtype}, table, scores.of(subtype))
        for subtype, table in own.groupby("subtype")
    ]


def _genes(table: pd.DataFrame) -> pd.Index:
    genes: pd.Index = pd.Index(gene_keys(table["feature"]))
    return genes.drop_duplicates()


def _distinct_genes(table: pd.DataFrame) -> pd.DataFrame:
    named = table.assign(gene=gene_keys(table["feature"]))
    return named[["gene", "feature", "direction"]].drop_duplicates("gene")
