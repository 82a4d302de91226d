"""Spectral clustering, and the estimates of k from a graph's eigenvalues."""

from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.errors import check_at_least, check_choice
from omistrat.findings import Findings
from omistrat.integrate.base import Graph, Representation
from omistrat.integrate.neighbours import Spectrum
from omistrat.linalg import Array, one_hot
from omistrat.parallel import random_stream
from omistrat.partition.base import Partition, Partitioner
from omistrat.partition.graph import by_neighbours
from omistrat.partition.kmeans import kmeans

Criterion = Literal["eigengap", "weighted-eigengap", "rotation"]
CRITERIA = get_args(Criterion)
_ROTATIONS = 20
_EIGENVALUES_SHOWN = 10


class Spectral(Partitioner):
    """Cluster the leading eigenvectors of the normalised graph.

    It reports the table ``eigengaps(k, eigenvalue, gap)``: the normalised Laplacian's k-th
    smallest eigenvalue, and the step from it to the next.

    Parameters
    ----------
    labelling
        How eigenvectors become labels: rotation (Yu and Shi, as in SNFtool) or kmeans.
    criterion
        How k is chosen: eigengap, weighted-eigengap (k times the gap, as in NEMO) or rotation
        (SNFtool's rotation cost).
    n_starts
        The starts of the labelling. With 1, rotation gives SNFtool's labels.

    References
    ----------
    Yu and Shi, ICCV 2003, 313-319.

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(partition=Spectral(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        labelling: Literal["rotation", "kmeans"] = "rotation",
        criterion: Criterion = "eigengap",
        n_starts: int = 10,
    ) -> None:
        self.labelling = labelling
        self.criterion = criterion
        self.n_starts = n_starts

    def split(self, representation: Representation, n_clusters: int, seed: int) -> Partition:
        check_choice("labelling", self.labelling, ("rotation", "kmeans"))
        check_choice("criterion", self.criterion, CRITERIA)
        check_at_least(1, n_starts=self.n_starts)
        graph = representation.as_graph()
        points = graph.as_embedding(n_clusters).values
        labels = discretise(points, self.n_starts) if self.labelling == "rotation" else None
        if labels is None:
            labels = kmeans(points, n_clusters, random_stream(seed, n_clusters), self.n_starts)[0]
        return by_neighbours(graph, labels, _findings(graph, n_clusters), np.nan)

    def rate(
        self, representations: dict[int, Representation], partitions: dict[int, Partition]
    ) -> pd.Series:
        spectra: dict[int, Spectrum] = {}
        scores = {}
        for k, representation in representations.items():
            if id(representation) not in spectra:
                weights = _without_diagonal(representation.as_graph().weights)
                spectra[id(representation)] = Spectrum(weights)
            last, following = spectra[id(representation)].leading(k + 1)[0][-2:]
            gap = last - following
            if self.criterion == "rotation":
                scores[k] = gap / last if last > 0 else np.nan
            else:
                scores[k] = gap if self.criterion == "eigengap" else k * gap
        return pd.Series(scores, name=self.criterion.replace("-", " "))


def discretise(points: Array, n_starts: int) -> Array | None:
    """Labels from the rotation that brings rows of length 1 closest to the axes.

    Yu and Shi, ICCV 2003. The first start is the middle row, as in SNFtool, and the others are
    evenly spaced. None if every start leaves a cluster empty.
    """
    # The rows of a piece of the graph that got no eigenvector are zero, and are no axis.
    usable, k = points[points.any(axis=1)], points.shape[1]
    firsts = round(len(usable) / 2) - 1 + np.arange(n_starts) * len(usable) // n_starts
    axes, overlap = [usable[firsts % len(usable)]], np.zeros((n_starts, len(usable)))
    for _ in range(1, k):
        overlap += np.abs(axes[-1] @ usable.T)
        axes.append(usable[overlap.argmin(axis=1)])
    labels = (points @ np.stack(axes, axis=2)).argmax(axis=2)
    for _ in range(_ROTATIONS - 1):
        left, fit, right = np.linalg.svd(one_hot(labels, k).mT @ points)
        before, labels = labels, (points @ (left @ right).mT).argmax(axis=2)
        if np.array_equal(before, labels):
            break
    filled = one_hot(labels, k).sum(axis=1).min(axis=1) > 0
    return labels[np.argmax(fit.sum(axis=1) * filled)] if filled.any() else None


def _without_diagonal(weights: Any) -> Any:
    if scipy.sparse.issparse(weights):
        return weights - scipy.sparse.diags_array(weights.diagonal())
    weights = weights.copy()
    np.fill_diagonal(weights, 0)
    return weights


def _findings(graph: Graph, n_clusters: int) -> Findings:
    values = np.maximum(1 - graph.spectrum.leading(max(_EIGENVALUES_SHOWN, n_clusters + 1))[0], 0)
    columns = {"k": np.arange(1, len(values)), "eigenvalue": values[:-1], "gap": np.diff(values)}
    n_pieces = len(graph.spectrum.pieces)
    note = (
        f"The graph falls into {n_pieces} pieces with no link between them, so which pieces share "
        f"one of the {n_clusters} subtypes is arbitrary. Try `k={n_pieces}`, or more neighbours."
    )
    notes = {"method": [note]} if n_pieces > n_clusters else {}
    return Findings(tables={"eigengaps": pd.DataFrame(columns)}, notes=notes)
