"""SNFtool, ANF, NEMO, CIMLR, hclust and ConsensusClusterPlus."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from omistrat import Cohort, get_method
from omistrat.integrate.graphs.affinity import ScaledExponential, to_affinities
from omistrat.integrate.graphs.cimlr import _diffuse
from omistrat.partition.consensus import ConsensusGraph, ConsensusTree
from omistrat.prepare.step import Prepare
from omistrat.stats.consensus import consensus_matrix


def assert_columns(matrix, expected):
    columns = expected.index.get_indexer(expected.columns)
    dense = matrix @ np.eye(len(expected))
    tolerance = 1e-10 * expected.to_numpy().max()
    np.testing.assert_allclose(dense[:, columns], expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("suffix", ["", "_squared"])
def test_snf_affinity(z_scores, r_values, suffix):
    matrix = Prepare().fit_transform(z_scores)["a"].squared_distances()
    to_affinities(matrix, ScaledExponential(20, squared=bool(suffix)))
    assert_columns(matrix, r_values(f"affinity{suffix}"))


@pytest.mark.parametrize(
    ("name", "parameters", "table"),
    [
        ("snf", {}, "snf"),
        ("snf", {"squared": True}, "snf_squared"),
        ("anf", {}, "anf"),
        ("anf", {"view_weights": {"a": 0.5, "b": 0.3, "c": 0.2}}, "anf_weighted"),
        ("nemo", {}, "nemo"),
        ("nemo", {"n_neighbours": 6}, "nemo_6"),
    ],
)
def test_fused_graphs(z_scores, r_values, name, parameters, table):
    fit = get_method(name, n_clusters=3, **parameters).fit(z_scores)
    assert_columns(fit.representation_.weights, r_values(table))


def test_nemo_on_partial_views(z_scores, r_values):
    a, b, c = z_scores.views.values()
    partial = Cohort({"a": a[:48], "b": b[12:], "c": c[6:48]}, kinds=z_scores.kinds)
    fit = get_method("nemo", scale="none").fit(partial)
    assert_columns(fit.representation_.weights, r_values("nemo_partial"))
    assert fit.n_clusters_ == r_values("nemo_k").k["partial"]


@pytest.mark.parametrize(
    ("name", "parameters", "prefix"),
    [("snf", {}, "snf"), ("snf", {"squared": True}, "snf_squared"), ("nemo", {}, "nemo")],
)
def test_spectral_labels(z_scores, r_values, name, parameters, prefix):
    method = get_method(name, n_starts=1, **parameters)
    for k, fit in method.fit_each(z_scores, [2, 3, 4, 5]).items():
        assert adjusted_rand_score(fit.labels_, r_values("labels")[f"{prefix}_{k}"]) == 1


@pytest.mark.parametrize("criterion", ["eigengap", "rotation"])
def test_snf_estimates_of_k(z_scores, r_values, criterion):
    for _, row in r_values("snf_k").iterrows():
        k_range = row.least, row.most
        method = get_method("snf", k_range=k_range, squared=row.squared, criterion=criterion)
        best_two = method.fit(z_scores).k_scores_.nlargest(2).index
        assert list(best_two) == [row[f"{criterion}_1"], row[f"{criterion}_2"]]


def test_nemo_estimate_of_k(z_scores, r_values):
    fit = get_method("nemo", k_range=(2, 15)).fit(z_scores)
    assert fit.n_clusters_ == r_values("nemo_k").k["whole"]


def test_cimlr_diffusion(z_scores, r_values):
    weights = np.exp(-Prepare().fit_transform(z_scores)["a"].squared_distances() / 60)
    assert_columns(_diffuse(weights, 10), r_values("cimlr_diffusion"))


def test_cimlr_labels(z_scores, r_values):
    labels = get_method("cimlr", n_clusters=3).fit(z_scores).labels_
    assert adjusted_rand_score(labels, r_values("labels")["cimlr"]) > 0.9


def test_ward_on_unsquared_distances(r_values):
    fit = get_method("hierarchical", n_clusters=5, linkage="ward.D", scale="none")
    assert adjusted_rand_score(fit.fit(r_values("a")).labels_, r_values("ward_d").label) == 1


def test_consensus(r_values):
    runs, expected = r_values("consensus_runs"), r_values("consensus_labels")
    consensus = consensus_matrix(runs.fillna(0).to_numpy(dtype=int).T - 1)
    assert_columns(consensus, r_values("consensus"))
    partition = ConsensusTree().split(ConsensusGraph(consensus, None, patients=runs.index), 3, 0)
    assert adjusted_rand_score(expected.label, partition.labels) == 1
    found = partition.findings.tables["patient_consensus"]["cluster_consensus"]
    np.testing.assert_allclose(found, expected.cluster_consensus)
