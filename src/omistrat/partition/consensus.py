"""The final clusters of a consensus matrix."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from omistrat.errors import InputError, check_choice
from omistrat.findings import Findings
from omistrat.integrate.base import Graph, Representation
from omistrat.linalg import Array, one_hot
from omistrat.partition.base import Partition, Partitioner
from omistrat.partition.graph import NeighbourVote
from omistrat.partition.trees import LINKAGES, Linkage, agglomerate, cut, dendrogram
from omistrat.stats.agreement import adjusted_rand
from omistrat.stats.consensus import pac


@dataclass(frozen=True)
class ConsensusGraph(Graph):
    """A graph whose weights are the shares of the runs that put two patients together.

    Attributes
    ----------
    members
        Where each run is a method, its labels by name.
    """

    patients: pd.Index = field(kw_only=True)
    members: dict[str, Array] = field(default_factory=dict, kw_only=True)


class ConsensusTree(Partitioner):
    """Cut the tree of 1 − consensus.

    It reports the ``dendrogram``, and ``patient_consensus(patient, consensus, cluster_consensus)``:
    each patient's mean consensus with the rest of their subtype, and that subtype's mean. After
    an ensemble it adds ``method_agreement(method, ari)``.

    Parameters
    ----------
    linkage
        The distance between clusters: average, complete, single, weighted, ward or ward.D.
    criterion
        How k is chosen: pac (the fewest ambiguous pairs) or silhouette (on 1 − consensus).
    """

    def __init__(
        self, linkage: Linkage = "average", criterion: Literal["pac", "silhouette"] = "pac"
    ) -> None:
        self.linkage = linkage
        self.criterion = criterion

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        check_choice("linkage", self.linkage, LINKAGES)
        if not isinstance(representation, ConsensusGraph):
            raise InputError("ConsensusTree cuts a consensus matrix: put Resampling before it.")
        consensus = representation.weights
        merges = agglomerate(1 - consensus, self.linkage)
        labels = cut(merges, n_clusters)
        members = one_hot(labels)
        totals, sizes = consensus @ members.astype(consensus.dtype), members.sum(axis=0)
        shares = totals / sizes
        shares /= shares.sum(axis=1, keepdims=True)
        own = _with_the_rest(totals[members > 0], sizes[labels])
        table = pd.DataFrame({"patient": representation.patients, "consensus": own})
        table["cluster_consensus"] = (own @ members / sizes)[labels]
        findings = dendrogram(merges) | Findings(tables={"patient_consensus": table})
        if representation.members:
            findings |= _agreement(representation.members, labels)
        return Partition(labels, shares, NeighbourVote(representation.place, shares), 0, findings)

    def rate(
        self, representations: dict[int, Representation], partitions: dict[int, Partition]
    ) -> pd.Series:
        check_choice("criterion", self.criterion, ("pac", "silhouette"))
        if self.criterion == "silhouette":
            widths = {
                k: _silhouette(each.as_graph().weights, partitions[k].labels)
                for k, each in representations.items()
            }
            return pd.Series(widths, name="silhouette")
        scores = {k: 1 - pac(each.as_graph().weights) for k, each in representations.items()}
        return pd.Series(scores, name="1 - PAC")


def _agreement(members: dict[str, Array], labels: Array) -> Findings:
    rows = [(name, adjusted_rand(own, labels)) for name, own in members.items()]
    return Findings(tables={"method_agreement": pd.DataFrame(rows, columns=["method", "ari"])})


def _silhouette(consensus: Array, labels: Array) -> float:
    members = one_hot(labels)
    totals, sizes = consensus @ members.astype(consensus.dtype), members.sum(axis=0)
    within = 1 - _with_the_rest(totals[members > 0], sizes[labels])
    between = 1 - np.where(members > 0, 0, totals / sizes).max(axis=1)
    widths = (between - within) / np.maximum(np.maximum(between, within), np.finfo(float).tiny)
    return float(np.mean(widths * (sizes[labels] > 1)))


def _with_the_rest(totals: Array, sizes: Array) -> Array:
    """Mean consensus with a cluster's other members; 0 for a patient who is alone."""
    return np.asarray((totals - 1) / np.maximum(sizes - 1, 1))
