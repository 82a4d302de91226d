"""How much of each sample is not tumour, from the markers of the cells that infiltrate one."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.knowledge.gene_sets import GeneSets, read_gmt
from omistrat.knowledge.genes import human_symbols
from omistrat.knowledge.store import BUNDLED
from omistrat.linalg import Array
from omistrat.prepare.scores import StandardView, WeightedScore, standardised

FEWEST_MARKERS = 3
FEWEST_PATIENTS = 10
# Each population: the sets of populations.gmt (MCP-counter) and of cell-types.gmt that mark it.
POPULATIONS = {
    "t_cells": ("T cells",),
    "cytotoxic_lymphocytes": ("CD8 T cells", "Cytotoxic lymphocytes", "Cytotoxic T cells"),
    "nk_cells": ("NK cells",),
    "b_cells": ("B lineage", "B cells"),
    "monocytic_lineage": ("Monocytic lineage", "Monocytes", "Macrophages"),
    "dendritic_cells": ("Myeloid dendritic cells", "Dendritic cells"),
    "neutrophils": ("Neutrophils",),
    "endothelial_cells": ("Endothelial cells",),
    "fibroblasts": ("Fibroblasts", "Pericytes and smooth muscle"),
}


@dataclass(frozen=True)
class _Lineage:
    """Its populations, and the hallmark sets that hold many more genes of such cells."""

    compartment: Literal["immune", "stromal"]
    populations: tuple[str, ...]
    hallmarks: tuple[str, ...]

    @property
    def markers(self) -> frozenset[str]:
        return _genes(*(term for name in self.populations for term in POPULATIONS[name]))

    @property
    def candidates(self) -> frozenset[str]:
        return self.markers | _genes(*self.hallmarks)


_INFLAMED = ("HALLMARK_ALLOGRAFT_REJECTION", "HALLMARK_INFLAMMATORY_RESPONSE")
_MESENCHYMAL = ("HALLMARK_EPITHELIAL_MESENCHYMAL_TRANSITION",)
_LINEAGES = (
    _Lineage("immune", ("t_cells", "cytotoxic_lymphocytes", "nk_cells", "b_cells"), _INFLAMED),
    _Lineage("immune", ("monocytic_lineage", "dendritic_cells", "neutrophils"), _INFLAMED),
    _Lineage("stromal", ("endothelial_cells", "fibroblasts"), _MESENCHYMAL),
)


class Markers:
    """The markers of lymphoid, myeloid and stromal cells that one view of a cohort measures."""

    def __init__(self, cohort: Cohort, name: str) -> None:
        self._view = StandardView.of(cohort, name)
        features = self._view.frame.columns
        genes = pd.Series(human_symbols(features), features).sort_index()
        wanted = frozenset().union(*(lineage.candidates for lineage in _LINEAGES))
        self._block = self._view.block(genes.index[genes.isin(wanted)])
        self._genes = genes[self._block.features]
        self._lineages = [each for each in _LINEAGES if self._count(each.markers) >= FEWEST_MARKERS]

    def counts(self) -> dict[str, int]:
        """How many markers of each population are measured."""
        return {name: self._count(_genes(*terms)) for name, terms in POPULATIONS.items()}

    def are_exclusive(self) -> bool:
        """Whether the markers show samples that are no mixtures of a tumour and its infiltrate.

        Cells that infiltrate a tumour come in together. In blood cancers and single cells one
        lineage excludes the other, and a score would only tell the lineage.
        """
        if len(self._lineages) < 2:
            return False
        first, second = (self._mean(each.markers) for each in self._lineages[:2])
        standard_error = 1 / np.sqrt(len(first))
        return bool((first * second).mean() < 2 * standard_error)

    def objection(self) -> str | None:
        """Why these markers say nothing of infiltration, if they do not."""
        if (patients := len(self._view.frame)) < FEWEST_PATIENTS:
            return f"it has {patients} patients, and {FEWEST_PATIENTS} are needed"
        if len(self._lineages) < 2:
            counts = "{}, {} and {}".format(*(self._count(each.markers) for each in _LINEAGES))
            return (
                f"it measures {counts} markers of lymphoid, myeloid and stromal cells, and two of "
                f"these need {FEWEST_MARKERS} each"
            )
        if self.are_exclusive():
            return (
                "its markers of different lineages do not rise together, as they do when cells "
                "infiltrate a solid tumour"
            )
        return None

    def scores(self) -> pd.DataFrame:
        """``immune``, ``stromal`` and each population, where enough markers are measured."""
        weights: dict[str, Array] = {}
        for each in self._lineages:
            weights[each.compartment] = weights.get(each.compartment, 0) + self._weights(each)
        scores = {name: standardised(self._block.z @ each) for name, each in weights.items()}
        for name, count in self.counts().items():
            if count >= FEWEST_MARKERS:
                scores[name] = self._mean(_genes(*POPULATIONS[name]))
        return pd.DataFrame(scores, self._view.frame.index)

    def tumour_content(self) -> WeightedScore:
        """A score that falls as the three lineages rise, each counting alike."""
        block, weights = self._block, -np.sum([self._weights(e) for e in self._lineages], axis=0)
        return WeightedScore(
            self._view.transform, block.features, block.centre, block.spread, weights
        )

    def _weights(self, lineage: _Lineage) -> Array:
        """Each candidate counts by the share of its variance that the lineage's markers explain.

        That makes the most of a panel, and discounts genes that the tumour's own cells express.
        Genes outside the candidates are not taken up: they would draw the score towards whichever
        subtype is most infiltrated.
        """
        z = self._block.z
        rises = np.maximum(self._mean(lineage.markers) @ z, 0)
        weights = rises**2 * self._genes.isin(lineage.candidates).to_numpy()
        return np.asarray(weights / ((z @ weights).std() or 1))

    def _count(self, genes: frozenset[str]) -> int:
        return self._genes[self._genes.isin(genes)].nunique()

    def _mean(self, genes: frozenset[str]) -> Array:
        return standardised(self._block.z[:, self._genes.isin(genes).to_numpy()].mean(axis=1))


def immune_score_from_methylation(cohort: Cohort, name: str, purity: pd.Series) -> pd.Series | None:
    """How unmethylated the markers of immune cells are; None unless enough of them tell.

    A cell keeps its own markers unmethylated, so only a site that rises with purity counts. The
    others follow the tumour's loss of methylation.
    """
    view = StandardView.of(cohort, name)
    genes = pd.Series(human_symbols(view.frame.columns), view.frame.columns).sort_index()
    markers = [gene for each in _LINEAGES if each.compartment == "immune" for gene in each.markers]
    block = view.block(genes.index[genes.isin(markers)])
    known = purity[view.frame.index].to_numpy()
    measured = ~np.isnan(known)
    if measured.sum() < FEWEST_PATIENTS:
        return None
    z_scores = standardised(known[measured]) @ block.z[measured] / np.sqrt(measured.sum())
    if genes[block.features[rising := z_scores > 2]].nunique() < FEWEST_MARKERS:
        return None
    return pd.Series(standardised(-block.z[:, rising].mean(axis=1)), view.frame.index)


@functools.cache
def _genes(*terms: str) -> frozenset[str]:
    held = (sets[term] for sets in _bundled() for term in terms if term in sets.terms)
    return frozenset(gene for members in held for gene in members)


@functools.cache
def _bundled() -> list[GeneSets]:
    return [read_gmt(BUNDLED / f"{name}.gmt") for name in ("populations", "cell-types", "hallmark")]
