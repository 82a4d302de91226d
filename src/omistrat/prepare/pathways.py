"""Pathway scores for each patient, so that any method can cluster on pathways."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.cohort.blocks import dense_values
from omistrat.errors import InputError, check_choice, examples
from omistrat.knowledge.gene_sets import GeneSets, incidence
from omistrat.knowledge.gene_views import choose_gene_view, count_genes
from omistrat.knowledge.genes import count_foreign, gene_keys
from omistrat.knowledge.go_files import as_gene_sets
from omistrat.knowledge.networks import read_network
from omistrat.linalg import Array
from omistrat.parallel import run_tasks
from omistrat.prepare import features
from omistrat.prepare.choices import PathwayScore
from omistrat.prepare.cohort_step import CohortStep
from omistrat.prepare.transform import ValueTransform
from omistrat.stats import set_scores
from omistrat.stats.kernel_cdf import gaussian_cdf, poisson_cdf

METHODS = get_args(PathwayScore)
_PATIENTS_AT_ONCE = 128
_MOST_MISSING = 0.3


@dataclass(frozen=True)
class _Genes:
    """One feature for each gene of a view, in the order of the genes, and their training values."""

    transform: ValueTransform
    features: pd.Index
    genes: pd.Index
    fill: Array
    training: Array

    @classmethod
    def learn(cls, frame: pd.DataFrame, kind: Kind) -> "_Genes":
        transform = ValueTransform.learn(frame, kind)
        values = transform.apply_to_frame(frame).to_numpy()
        filled = features.impute_medians(values)
        deviation = filled.std(axis=0, ddof=1)
        usable = features.varies(deviation, np.abs(filled).max(axis=0))
        usable &= np.isnan(values).mean(axis=0) <= _MOST_MISSING
        keys = gene_keys(frame.columns).astype(str)
        order = np.lexsort([frame.columns.to_numpy(str), -deviation.astype(np.float32), keys])
        order = order[usable[order]]
        genes, first = np.unique(keys[order], return_index=True)
        kept = order[first]
        training = filled[:, kept]
        fill = features.medians(training)
        return cls(transform, frame.columns[kept], pd.Index(genes.tolist()), fill, training)

    def values(self, name: str, frame: pd.DataFrame) -> Array:
        columns = frame.columns.get_indexer(self.features)
        if (columns < 0).mean() > 0.5:
            raise InputError(
                f"{name} lacks {(columns < 0).sum():,} of the {len(columns):,} genes that the "
                f"pathway scores were learned on, such as {examples(self.features[columns < 0])}."
            )
        values = self.transform.apply(dense_values(frame, columns), self.transform.depths(frame))
        np.copyto(values, self.fill, where=np.isnan(values) | (columns < 0))
        return values

    def z_scores(self, values: Array) -> Array:
        return np.asarray((values - self.training.mean(axis=0)) / self.training.std(axis=0, ddof=1))


class PathwayScores(CohortStep):
    """Replace views of genes by their scores for gene sets.

    All that the scores need from other patients is learned on the training patients, so a new
    patient's scores do not depend on who comes with them.

    Parameters
    ----------
    method
        gsva, gsva-poisson (its kernel for raw counts; gsva logs them first), ssgsea, diffrank,
        zscore or rwr-fgsea.
    gene_sets
        go (the bundled biological processes), a download's name, a GMT file, or a dictionary.
    views
        The views to replace; by default the one that measures the expression of genes.
    min_size, max_size
        Limits on the number of a set's genes that were measured.
    network
        For rwr-fgsea: string, once downloaded, or an edge list.
    draws, random_state
        For rwr-fgsea: the most random sets behind a p-value, and their seed.

    References
    ----------
    Hänzelmann, Castelo and Guinney, BMC Bioinformatics 14, 7 (2013).
    Barbie et al., Nature 462, 108 (2009).

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> cohort = simulate_cohort().only_views(["mrna"])
    >>> sets = {"first ten": list(cohort.views["mrna"].columns[:10])}
    >>> [view.shape for view in PathwayScores("zscore", sets).fit_transform(cohort).views.values()]
    [(120, 1)]
    """

    def __init__(
        self,
        method: PathwayScore = "gsva",
        gene_sets: str | Path | Mapping[str, Any] | GeneSets = "go",
        views: Sequence[str] | None = None,
        min_size: int = 5,
        max_size: int = 200,
        network: str | Path = "string",
        draws: int = 10_000,
        random_state: int = 0,
    ) -> None:
        self.method = method
        self.gene_sets = gene_sets
        self.views = views
        self.min_size = min_size
        self.max_size = max_size
        self.network = network
        self.draws = draws
        self.random_state = random_state

    def fit(self, cohort: Cohort) -> Self:
        """Match the sets to each view's genes, and keep what scoring needs from these patients."""
        check_choice("pathway score", self.method, METHODS)
        if not 1 <= self.min_size <= self.max_size or self.draws < 1:
            raise InputError("Pathway scores need 1 ≤ min_size ≤ max_size, and at least one draw.")
        sets = as_gene_sets(self.gene_sets)
        if self.method == "rwr-fgsea":
            self._learn_network()
        self.genes_: dict[str, _Genes] = {}
        self.sets_: dict[str, GeneSets] = {}
        self.ranges_: dict[str, float] = {}
        for name in self._chosen_views(cohort, sets):
            self._learn_view(cohort, name, sets)
        return self

    def transform(self, cohort: Cohort) -> Cohort:
        """The cohort with scores in place of genes."""
        for name in [name for name in self.genes_ if name in cohort.views]:
            frame, genes, sets = cohort.views[name], self.genes_[name], self.sets_[name]
            scores = self._scores(name, genes.values(name, frame)) / self.ranges_.get(name, 1)
            labels = sets.names if sets.names.is_unique else sets.terms
            cohort = cohort.with_view(
                name, pd.DataFrame(scores, frame.index, labels), Kind.CONTINUOUS
            )
            unused = frame.columns.difference(genes.features)
            reason = "Constant, often missing, or not the most variable feature of its gene."
            cohort.ledger.record(name, "dropped", "features", reason, unused)
            reason = (
                f"Replaced by {self.method} scores of {len(sets):,} sets of {sets.collection}; "
                "a missing value counts as its gene's median."
            )
            cohort.ledger.record(name, "transformed", "features", reason, count=len(genes.genes))
        return cohort

    def _chosen_views(self, cohort: Cohort, sets: GeneSets) -> list[str]:
        if self.views:
            names = [self.views] if isinstance(self.views, str) else list(self.views)
            for name in names:
                check_choice("view", name, cohort.views)
            return names
        if len(cohort.views) == 1:
            return list(cohort.views)
        if chosen := choose_gene_view(cohort, also=sets.genes):
            return [chosen]
        raise InputError(
            f"Pathway scores need a view of genes, and these have too few: "
            f"{count_genes(cohort, sets.genes)}. Give `pathway_sets=` a GMT file of your ids."
        )

    def _learn_network(self) -> None:
        edges = read_network(self.network)
        codes, nodes = pd.factorize(pd.concat([edges["source"], edges["target"]]), sort=True)
        self.nodes_ = pd.Index(nodes)
        self.adjacency_ = incidence(codes, np.roll(codes, len(edges)), (len(nodes), len(nodes)))

    def _learn_view(self, cohort: Cohort, name: str, sets: GeneSets) -> None:
        frame, kind = cohort.views[name], cohort.kinds[name]
        if len(frame) < 3:
            raise InputError(f"Pathway scores need three patients, and {name} has {len(frame)}.")
        if sets.collection.startswith("GO ") and (foreign := count_foreign(frame.columns)):
            raise InputError(
                f"{name}: {foreign:,} of {frame.shape[1]:,} ids are not human, and the bundled GO "
                "is. Give `pathway_sets=` a GMT file of that species."
            )
        raw_counts = self.method == "gsva-poisson"
        if raw_counts and kind != Kind.COUNTS:
            raise InputError(
                f"gsva-poisson needs counts, and {name} has {kind.description}. Use gsva."
            )
        genes = self.genes_[name] = _Genes.learn(frame, Kind.CONTINUOUS if raw_counts else kind)
        ranked = self.nodes_ if self.method == "rwr-fgsea" else genes.genes
        matched = sets.among(ranked)
        self.sets_[name] = matched.sized(self.min_size, min(self.max_size, len(ranked) - 1))
        usable = genes.genes.isin(ranked[matched.annotated]).sum()
        if not len(self.sets_[name]) or not usable:
            raise InputError(
                f"{name}: none of the {len(sets):,} sets of {sets.collection} has from "
                f"{self.min_size} to {self.max_size} of its genes; {usable:,} of "
                f"{len(genes.genes):,} are in any. Choose other `pathway_sets=`."
            )
        if self.method == "ssgsea":
            self.ranges_[name] = float(np.ptp(self._scores(name, genes.training))) or 1.0

    def _scores(self, name: str, values: Array) -> Array:
        genes, sets = self.genes_[name], self.sets_[name].membership
        score: Callable[[Array, set_scores.Sets], Array]
        match self.method:
            case "zscore":
                return set_scores.combined_z_scores(genes.z_scores(values), sets)
            case "rwr-fgsea":
                return self._walk_scores(genes.z_scores(values), genes.genes, sets)
            case "gsva":
                values, score = gaussian_cdf(values, genes.training), set_scores.gsva_scores
            case "gsva-poisson":
                values, score = poisson_cdf(values, genes.training), set_scores.gsva_scores
            case "ssgsea":
                score = set_scores.ssgsea_scores
            case _:
                score = set_scores.diffrank_scores
        return np.vstack(
            run_tasks(lambda part: score(part, sets), _row_blocks(values), "Scoring pathways")
        )

    def _walk_scores(self, z_scores: Array, genes: pd.Index, sets: set_scores.Sets) -> Array:
        nodes = self.nodes_.get_indexer(genes)

        def score(part: Array) -> list[Array]:
            walked = set_scores.propagated_extremes(part, nodes[nodes >= 0], self.adjacency_)
            return [
                set_scores.gsea_scores(row, sets, self.draws, self.random_state) for row in walked
            ]

        parts = _row_blocks(z_scores[:, nodes >= 0], 16)
        return np.vstack(run_tasks(score, parts, "Scoring pathways"))


def _row_blocks(values: Array, rows: int = _PATIENTS_AT_ONCE) -> list[Array]:
    return np.array_split(values, -(-len(values) // rows))
