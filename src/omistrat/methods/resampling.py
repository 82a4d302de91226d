"""Consensus around any method: its clusterings of many subsamples, counted pair by pair."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from omistrat.errors import InputError, check_at_least
from omistrat.findings import Findings
from omistrat.integrate.base import Embedding, Graph, Integrator, Representation
from omistrat.integrate.stack import Stack
from omistrat.limits import check_dense
from omistrat.linalg import Array
from omistrat.methods.catalogue import standalone
from omistrat.methods.catalogue.entry import as_member
from omistrat.methods.estimator import Method
from omistrat.methods.parameters import has_parameter, set_parameters
from omistrat.parallel import random_stream, run_tasks
from omistrat.partition import lloyd
from omistrat.partition.consensus import ConsensusGraph
from omistrat.partition.kmeans import KMeans
from omistrat.prepare.views import Views
from omistrat.stats.consensus import cdf_area, consensus_cdf, consensus_matrix, pac

_DOUBLE_PRECISION_UP_TO = 2500
_CDF_POINTS = np.arange(101) / 100


class Resampling(Integrator):
    """Cluster many subsamples with a base method, and count how often each pair is together.

    The views are prepared once; integration and partition are repeated in each subsample. It
    reports ``consensus_cdf(k, consensus, cdf)`` and ``pac(k, pac, area, area_gain)``, where the
    gain is the relative rise of the area under the CDF from the k before.

    Parameters
    ----------
    base
        The name of a method, or a `Method`. Its integration and partition are used.
    base_parameters
        Parameters of those two steps, by name.
    n_resamples
        The number of runs.
    fraction
        The share of the patients in each run. At 1, only the random starts differ.
    n_starts
        The starts in each run, for a base that has random starts and is given by name.
    """

    compares_pairs = True

    def __init__(
        self,
        base: str | Method = "kmeans",
        base_parameters: Mapping[str, Any] | None = None,
        n_resamples: int = 500,
        fraction: float = 0.8,
        n_starts: int = 2,
    ) -> None:
        self.base = base
        self.base_parameters = base_parameters
        self.n_resamples = n_resamples
        self.fraction = fraction
        self.n_starts = n_starts

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Its own only, so that a name such as ``select`` never also means the base's."""
        return dict(super().get_params(deep=False))

    def represent_each(
        self, views: Views, ks: Sequence[int], seed: int
    ) -> dict[int, Representation]:
        check_at_least(1, n_resamples=self.n_resamples, n_starts=self.n_starts)
        base, n_patients = self._base(), views.n_patients
        small = n_patients <= _DOUBLE_PRECISION_UP_TO
        check_dense(n_patients, "Consensus", len(ks) // 2 + 3)
        drawn = self._draw(n_patients, max(ks), seed)
        whole = base.cluster(views, ks, seed)[0]
        runs = _run(base, views, whole, drawn, seed)
        matrices = {k: consensus_matrix(runs[k], np.float64 if small else np.float32) for k in ks}
        findings = consensus_findings(matrices)
        return {
            k: ConsensusGraph(matrix, _links(whole[k], k), findings, patients=views.patients)
            for k, matrix in matrices.items()
        }

    def _base(self) -> Method:
        base = as_member(self.base, standalone.ENTRIES)
        if isinstance(self.base, str) and has_parameter(base, "n_starts"):
            set_parameters(base, {"n_starts": self.n_starts})
        if type(base.integrate) is Stack and base.integrate.rotate is None:
            # Over many subsamples, the rotation pays for itself.
            base.integrate.rotate = True
        before = base.prepare and base.prepare.get_params()
        set_parameters(base, self.base_parameters or {})
        if base.uses_outcome or before != (base.prepare and base.prepare.get_params()):
            raise InputError(
                "The views are prepared once, before resampling. Give select and the other "
                "preparation parameters to consensus itself, not to its base."
            )
        return base

    def _draw(self, n_patients: int, largest_k: int, seed: int) -> Array:
        """Runs × patients: who is in each. The same draws serve every k."""
        size = int(self.fraction * n_patients)
        if not 0 < self.fraction <= 1 or size <= largest_k:
            raise InputError(
                f"fraction={self.fraction} must be at most 1, and leave more than k = {largest_k} "
                f"of the {n_patients:,} patients in each run."
            )
        marks = np.tile(np.arange(n_patients) < size, (self.n_resamples, 1))
        return random_stream(seed, 0).permuted(marks, axis=1)


def _links(representation: Representation, k: int) -> Callable[[Views], Any]:
    """A new patient takes part in every run through its nearest training patients."""
    if isinstance(representation, Graph):
        return representation.place
    return representation.as_embedding(k).link


def _run(
    base: Method, views: Views, whole: dict[int, Representation], drawn: Array, seed: int
) -> dict[int, Array]:
    """For each k, runs × patients labels, with −1 for those not drawn."""
    ks, first = list(whole), next(iter(whole.values()))
    # A plain stack only rotates the features, so a subsample's is its rows of the whole.
    rotated = type(base.integrate) is Stack and base.integrate.get_params() == Stack().get_params()
    if rotated and isinstance(first, Embedding) and type(base.partition) is KMeans:
        work = partial(
            _kmeans_runs, lloyd.cheapest_space(first.values), base.partition, drawn, seed
        )
        return dict(zip(ks, run_tasks(work, ks, "Resampling"), strict=True))
    on_features = getattr(base.partition, "distance", "euclidean") != "euclidean"

    def cluster(run: int) -> Array:
        rows, run_seed = (
            np.flatnonzero(drawn[run]),
            int(random_stream(seed, 1, run).integers(2**31)),
        )
        if rotated and isinstance(first, Embedding) and base.partition and not on_features:
            partitions = base.partition.split_each(dict.fromkeys(ks, _rows(first, rows)), run_seed)
        else:
            partitions = base.cluster(views.subset(rows), ks, run_seed)[1]
        labels = np.full((len(ks), views.n_patients), -1, dtype=np.int16)
        labels[:, rows] = [partitions[k].labels for k in ks]
        return labels

    runs = np.array(run_tasks(cluster, range(len(drawn)), "Resampling"))
    return {k: runs[:, position] for position, k in enumerate(ks)}


def _rows(embedding: Embedding, rows: Array) -> Embedding:
    unknown = None if embedding.unknown is None else embedding.unknown[rows]
    return Embedding(embedding.values[rows], embedding.place, unknown=unknown)


def _kmeans_runs(space: lloyd.Space, settings: KMeans, drawn: Array, seed: int, k: int) -> Array:
    """Every start of every subsample in one batch, each blind to those it did not draw."""
    each_start, rng = drawn.repeat(settings.n_starts, axis=0), random_stream(seed, 2, k)
    batches = lloyd.run_starts(space, k, len(each_start), rng, settings.max_iter, each_start)
    labels, inertia = zip(*((found.astype(np.int16), sums) for found, sums in batches), strict=True)
    best = np.concatenate(inertia).reshape(len(drawn), -1).argmin(axis=1)
    return np.asarray(np.vstack(labels)[best + settings.n_starts * np.arange(len(drawn))])


def consensus_findings(matrices: dict[int, Array]) -> Findings:
    """The tables ``consensus_cdf`` and ``pac`` of each k's consensus matrix."""
    curves = [
        pd.DataFrame({"k": k, "consensus": _CDF_POINTS, "cdf": consensus_cdf(matrix, _CDF_POINTS)})
        for k, matrix in matrices.items()
    ]
    scores = pd.DataFrame(
        [(k, pac(matrix), cdf_area(matrix)) for k, matrix in matrices.items()],
        columns=["k", "pac", "area"],
    )
    before = scores["k"].sub(1).map(scores.set_index("k")["area"])
    scores["area_gain"] = (scores["area"] / before - 1).where(scores["k"] > 2, scores["area"])
    return Findings(tables={"consensus_cdf": pd.concat(curves, ignore_index=True), "pac": scores})
