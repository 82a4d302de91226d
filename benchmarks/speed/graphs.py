"""Graph, kernel and consensus methods beside their peers.

Against R, both sides start from z-scored views in memory and end with labels. The check column
gives the time of a whole ``fit``, which also recognises, filters, imputes and scales the views.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn.cluster

from benchmarks.harness import (
    Row,
    cluster_afresh,
    cpu_seconds,
    peer_cohort,
    recorded_seconds,
    snftool_seconds,
)
from omistrat import get_method
from omistrat.integrate.kernels.build import Kernels
from omistrat.methods.estimator import Method
from omistrat.prepare.step import Prepare
from omistrat.prepare.views import Views

COHORTS = ("tcga_brca_2012", "tcga_brca")
R_PEERS = (
    ("anf", {}, "ANF"),
    ("nemo", {}, "NEMO"),
    ("mkkm-mr", {"start": "spectral-qr"}, "COPS MKKM-MR"),
    ("mkkm-mr", {}, "COPS MKKM-MR"),
)


def rows() -> Iterator[Row]:
    yield from _snftool()
    for name, parameters, peer in R_PEERS:
        for cohort in COHORTS:
            method = get_method(name, n_clusters=4, select="none", **parameters)
            label = ", ".join([name, *(f"{key}={value}" for key, value in parameters.items())])
            yield _beside_r(label, method, [4], cohort, peer, target=5)
    method = get_method("consensus", k_range=(2, 6), select="none", n_resamples=1000)
    label = "consensus, 1,000 resamples, k = 2-6"
    yield _beside_r(label, method, [2, 3, 4, 5, 6], COHORTS[0], "ConsensusClusterPlus", target=50)
    yield from _pamogk()
    yield from _snfpy()


def _prepared(cohort: str) -> Views:
    return Prepare(select="none").fit_transform(peer_cohort(cohort))


def _beside_r(
    label: str, method: Method, ks: list[int], cohort: str, peer: str, target: int
) -> Row:
    seconds = cpu_seconds(partial(cluster_afresh, method, _prepared(cohort), ks))
    whole = cpu_seconds(partial(method.fit, peer_cohort(cohort)))
    peer_seconds = recorded_seconds(peer, cohort)
    check = f"whole fit {whole:.3g} s"
    return Row(label, cohort, seconds, peer, peer_seconds, "recorded", target, check)


def _snftool() -> Iterator[Row]:
    method = get_method("snf", n_clusters=4, select="none", keep_sex_chromosomes=True, n_starts=1)
    for cohort in COHORTS:
        seconds = cpu_seconds(partial(method.fit, peer_cohort(cohort)))
        peer_seconds = min(snftool_seconds(cohort) for _ in range(3))
        yield Row("snf, a whole fit", cohort, seconds, "SNFtool", peer_seconds, target=10)


def _pamogk() -> Iterator[Row]:
    views = Prepare(select="none").fit_transform(peer_cohort(COHORTS[0]).only_views(["mrna"]))
    rng, edges = np.random.default_rng(0), []
    for number in range(50):
        genes = rng.choice(views["mrna"].features, 50, replace=False)
        pairs = [(gene, rng.integers(gene)) for gene in range(1, 50) for _ in range(2)]
        edges += [(f"pathway {number}", genes[a], genes[b]) for a, b in pairs]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pathways.tsv")
        pd.DataFrame(edges, columns=["pathway", "source", "target"]).to_csv(path, sep="\t")

        def every_matrix() -> None:
            bank = Kernels("pamogk", path).bank(views)
            for index in range(len(bank)):
                bank.gram(index)

        seconds = cpu_seconds(every_matrix)
    for peer, target in (("COPS PAMOGK (direct)", 10), ("COPS PAMOGK (dnet)", 500)):
        peer_seconds = recorded_seconds(peer, COHORTS[0])
        label, check = "PAMOGK kernels, 50 pathways", "each also expanded to n × n"
        yield Row(label, COHORTS[0], seconds, peer, peer_seconds, "recorded", target, check)


def _snfpy() -> Iterator[Row]:
    import snf
    from sklearn.utils import check_array

    # snfpy passes a keyword that scikit-learn has since removed.
    snf.compute.check_array = lambda array, force_all_finite, **rest: check_array(array, **rest)

    def peer(views: Views) -> None:
        fused = snf.snf(snf.make_affinity([v.values for v in views.values()], metric="euclidean"))
        sklearn.cluster.spectral_clustering(fused, n_clusters=4, random_state=0)

    for cohort in COHORTS:
        views = _prepared(cohort)
        seconds = cpu_seconds(partial(cluster_afresh, get_method("snf"), views, [4]))
        yield Row("snf", cohort, seconds, "snfpy", cpu_seconds(partial(peer, views), 1))
