"""The basic partitions against SciPy, scikit-learn and slow transcriptions."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from scipy.stats import rankdata
from sklearn import cluster
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, silhouette_samples
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

from omistrat import InputError, get_method, simulate_cohort
from omistrat.integrate.base import Embedding, Kernel
from omistrat.integrate.graphs.anf import ANF
from omistrat.integrate.graphs.snf import SNF
from omistrat.integrate.kernels.build import Kernels
from omistrat.methods.estimator import Method
from omistrat.partition import lloyd
from omistrat.partition.external import SklearnClusterer
from omistrat.partition.kernel_kmeans import STARTS, KernelKMeans
from omistrat.partition.kmeans import KMeans, kmeans
from omistrat.partition.louvain import Louvain, communities, modularity
from omistrat.partition.spectral import Spectral
from omistrat.partition.trees import Diana, Hierarchical
from omistrat.stats.silhouette import silhouettes

PARTITIONS = [KMeans(10), KernelKMeans(), Hierarchical(), Diana(), Spectral(), Louvain()]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def same(first, second):
    return adjusted_rand_score(first, second) == 1


@given(st.integers(0, 1000), st.integers(2, 6), st.sampled_from([2, 50]))
def test_kmeans_ends_with_every_point_at_its_nearest_mean(seed, k, width):
    points = noise(40, width, seed=seed) + 1e4
    labels, centres, inertia = kmeans(points, k, np.random.default_rng(seed), n_starts=5)
    squared = cdist(points, centres, "sqeuclidean")
    assert len(set(labels)) == k
    np.testing.assert_array_equal(labels, squared.argmin(axis=1))
    assert inertia == pytest.approx(squared.min(axis=1).sum())


def test_lloyd_takes_the_steps_of_scikit_learn_on_points_and_on_their_kernel():
    points = noise(200, 3)
    expected = cluster.KMeans(5, init=points[:5], n_init=1, tol=0).fit(points)
    for space in (lloyd.Points(points, np.float64), lloyd.Products(points @ points.T, np.float64)):
        labels, inertia = lloyd.settle(space, lloyd.costs_to(space, np.arange(5)[None]), 300)
        np.testing.assert_array_equal(labels[0], expected.labels_)
        assert inertia[0] == pytest.approx(expected.inertia_)


def test_a_start_is_blind_to_the_points_that_it_did_not_draw():
    points, drawn = noise(100, 3), np.tile(np.arange(100) % 5 > 0, (6, 1))
    points[~drawn[0]] += 50
    space = lloyd.Points(points, np.float64)
    ((labels, inertia),) = lloyd.run_starts(space, 3, 6, np.random.default_rng(0), drawn=drawn)
    assert (labels[~drawn] == -1).all()
    for found, total in zip(labels, inertia, strict=True):
        assert total == pytest.approx(sum(np.var(p, axis=0).sum() * len(p) for p in
                                          (points[found == c] for c in range(3))))  # fmt: skip


def test_kmeans_is_not_trapped_when_features_outnumber_patients():
    truth = np.arange(120) % 4
    points = noise(120, 1000) + 0.25 * noise(4, 1000, seed=1)[truth]
    assert same(kmeans(points, 4, np.random.default_rng(0), n_starts=10)[0], truth)


@pytest.mark.parametrize("partition", PARTITIONS, ids=repr)
@pytest.mark.parametrize("k", [2, 5, 11])
def test_exactly_k_clusters_even_among_identical_patients(partition, k):
    fit = Method(partition=partition, n_clusters=k).fit(noise(3, 4).repeat(4, axis=0))
    assert fit.n_clusters_ == k
    np.testing.assert_allclose(fit.membership_.sum(axis=1), 1)


@pytest.mark.parametrize("partition", PARTITIONS, ids=repr)
@pytest.mark.parametrize("integrate", [SNF(), ANF(n_steps=1), Kernels("rbf")], ids=repr)
def test_every_partition_takes_every_representation(planted, integrate, partition):
    fit = Method(None, integrate, partition, n_clusters=3).fit(planted[:100])
    assert same(np.append(fit.labels_, fit.predict(planted[100:])), planted.clinical["subtype"])


@pytest.mark.parametrize(
    ("linkage", "distance"),
    [
        ("ward", "euclidean"),
        ("single", "euclidean"),
        ("weighted", "euclidean"),
        ("average", "pearson"),
        ("complete", "spearman"),
    ],
)
def test_hierarchical_is_scipys_tree_of_the_features(linkage, distance):
    cohort = simulate_cohort(50, effect=0.3)
    fit = get_method("hierarchical", n_clusters=4, linkage=linkage, distance=distance).fit(cohort)
    values = np.hstack([view.values for view in fit.views_.values()])
    values = rankdata(values, axis=1) if distance == "spearman" else values
    pairs = pdist(values) if distance == "euclidean" else pdist(values, "correlation") / 2
    tree = hierarchy.linkage(pairs, linkage)
    np.testing.assert_allclose(fit.findings_.tables["dendrogram"], tree)
    assert same(fit.labels_, hierarchy.fcluster(tree, 4, "maxclust"))
    np.testing.assert_allclose(fit.predict_proba(cohort), fit.membership_, atol=1e-4)


def test_wards_linkage_refuses_correlations(planted):
    with pytest.raises(InputError, match="'linkage': 'average'"):
        get_method("hierarchical", distance="pearson").fit(planted)


@given(st.integers(0, 1000))
def test_diana_follows_its_definition(seed):
    points = noise(25, 3, seed=seed)
    d, clusters = cdist(points, points), [list(range(25))]
    for _ in range(5):
        rest, splinter = max(clusters, key=lambda members: d[np.ix_(members, members)].max()), []
        while len(rest) > 1:
            gains = [
                d[i, rest].sum() / (len(rest) - 1) - (d[i, splinter].mean() if splinter else 0)
                for i in rest
            ]
            if max(gains) <= 0:
                break
            splinter.append(rest.pop(np.argmax(gains)))
        clusters.append(splinter)
    expected = [next(c for c, members in enumerate(clusters) if i in members) for i in range(25)]
    assert same(Diana().split(Embedding(points, None), 6, 0).labels, expected)


def test_louvain_finds_a_ring_of_cliques_and_its_modularity():
    truth = np.arange(60) // 6
    weights = (truth == truth[:, None]) - np.eye(60)
    ends = np.arange(0, 60, 6)
    weights[ends, ends - 1] = weights[ends - 1, ends] = 1
    graph = scipy.sparse.csr_array(weights)
    assert same(communities(graph, 1.0, np.random.default_rng(0)), truth)
    assert modularity(graph, truth) == pytest.approx(15 / 16 - 1 / 10)


def test_no_single_move_improves_louvains_result():
    upper = np.triu(np.random.default_rng(0).random((40, 40)) < 0.15, 1).astype(float)
    graph = scipy.sparse.csr_array(upper + upper.T)
    labels = communities(graph, 1.0, np.random.default_rng(0))
    moves = [np.where(np.arange(40) == i, c, labels) for i in range(40) for c in set(labels)]
    assert max(modularity(graph, moved) for moved in moves) <= modularity(graph, labels) + 1e-9


@pytest.mark.parametrize("start", STARTS)
def test_kernel_kmeans_on_a_linear_kernel_is_kmeans(start):
    truth = np.arange(90) % 3
    points = noise(90, 5) + 5 * np.eye(5)[truth]
    on_kernel = KernelKMeans(start).split(Kernel(points @ points.T, None), 3, 0)
    on_points = KMeans().split(Embedding(points, None), 3, 0)
    assert same(on_kernel.labels, on_points.labels)
    assert on_kernel.score == pytest.approx(on_points.score)
    np.testing.assert_allclose(np.sort(on_kernel.membership), np.sort(on_points.membership))


@pytest.mark.parametrize(
    "estimator",
    [
        cluster.KMeans(),
        cluster.AgglomerativeClustering(),
        GaussianMixture(covariance_type="spherical", n_init=3),
        make_pipeline(PCA(5), cluster.KMeans(n_init=3)),
    ],
    ids=repr,
)
def test_any_scikit_learn_clusterer_is_a_partition(planted, estimator):
    fit = Method(partition=SklearnClusterer(estimator), n_clusters=3).fit(planted[:100])
    assert same(np.append(fit.labels_, fit.predict(planted[100:])), planted.clinical["subtype"])


def test_noise_joins_its_neighbours_and_is_reported():
    points = np.vstack([noise(30, 2) / 9, noise(40, 2) / 9 + 5, [[3.5, 3.5]]])
    fit = Method(partition=SklearnClusterer(cluster.DBSCAN(0.3)), n_clusters=2).fit(points)
    assert list(fit.labels_) == [1] * 30 + [0] * 41
    assert "1 patients noise" in fit.findings_.notes["method"][0]
    with pytest.raises(InputError, match="every patient noise"):
        Method(partition=SklearnClusterer(cluster.DBSCAN(1e-9))).fit(points)


def test_silhouettes_are_scikit_learns():
    points, labellings = noise(700, 4), np.random.default_rng(0).integers(4, size=(2, 700))
    labellings[1, 0] = 9
    expected = [silhouette_samples(points, labels) for labels in labellings]
    np.testing.assert_allclose(silhouettes(points, labellings), expected, atol=1e-7)
