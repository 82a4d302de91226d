import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, get_method, simulate_cohort
from omistrat.integrate.base import Graph
from omistrat.workflows.display import figure_tables, map_coordinates


def tables(cohort, name="kmeans", k=3, **given):
    method = get_method(name, n_clusters=k).fit(cohort)
    embedding = pd.DataFrame(method.embedding_, method.patients_).loc[method.views_.patients]
    graph = method.representation_ if isinstance(method.representation_, Graph) else None
    return method, figure_tables(cohort, method.subtypes_, embedding, graph=graph, **given).tables


def test_the_map_is_the_pca_of_the_embedding(planted):
    method, found = tables(planted)
    centred = method.embedding_ - method.embedding_.mean(axis=0)
    vectors, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    places = found["patient_map"].set_index("patient").loc[planted.patients, ["x", "y"]]
    assert np.abs(places.to_numpy()) == pytest.approx(np.abs(vectors * lengths)[:, :2], abs=1e-4)


@pytest.mark.parametrize("points", [np.arange(6.0)[:, None], np.ones((6, 3))])
def test_a_map_of_points_on_a_line_or_in_one_place_is_finite(points):
    places, _ = map_coordinates(points, "pca", 0)
    assert places[:, 1] == pytest.approx(0)


def test_the_heatmap_shows_planted_features_where_they_are_high(planted):
    _, found = tables(planted)
    heatmap, patients = found["heatmap"], found["heatmap_patients"]
    assert heatmap["feature"].str[-5:].astype(int).max() < 40
    assert list(heatmap.columns[4:]) == list(patients["patient"])
    means = heatmap.iloc[:, 4:].T.groupby(patients["subtype"].to_numpy()).mean()
    assert list(means.idxmax()) == list(heatmap["subtype"])


def test_markers_are_shown_as_z_scores_and_missing_views_stay_missing():
    cohort = simulate_cohort(60, views={"a": "continuous", "b": "continuous"}, lacking=0.3)
    row = tables(cohort)[1]["heatmap"].query("view == 'b'").iloc[0]
    values = cohort.views["b"][row["feature"]]
    expected = ((values - values.mean()) / values.std()).reindex(row.index[4:])
    assert row.iloc[4:].to_numpy(float) == pytest.approx(expected, abs=0.006, nan_ok=True)


def test_the_heatmap_knows_genes_and_covariates():
    plain = simulate_cohort(60, views={"a": "continuous"}, n_features=3, informative=1)
    genes = {"FOXA1_3169": "FOXA1", "ENSG00000091831": "ESR1", "TP53|7157": "TP53"}
    cohort = Cohort({"a": plain.views["a"].set_axis(list(genes), axis=1)}, plain.clinical)
    found = tables(cohort, tracks=["age"])[1]
    assert dict(found["heatmap"][["feature", "gene"]].to_numpy()) == genes
    assert list(found["heatmap_patients"]) == ["patient", "subtype", "age"]


def test_mutations_stay_0_and_1():
    cohort = simulate_cohort(60, views={"a": "continuous", "m": "binary"})
    rows = tables(cohort)[1]["heatmap"].query("view == 'm'").set_index("feature").iloc[:, 3:]
    assert (cohort.views["m"].loc[rows.columns, rows.index] == rows.T).all(axis=None)


def test_a_small_graph_is_shown_patient_by_patient(planted):
    method, found = tables(planted, "snf")
    ids, shown = method.views_.patients, found["affinity"]
    weights = pd.DataFrame(method.representation_.weights, ids, ids)
    expected = weights.loc[shown["patients"], shown["patients"]].to_numpy(copy=True)
    np.fill_diagonal(expected, np.nan)
    scaled = expected / np.nanmax(expected)
    assert shown.iloc[:, 2:].to_numpy() == pytest.approx(scaled, abs=6e-4, nan_ok=True)


def test_consensus_counts_only_the_refits_that_placed_both_patients(planted):
    labels = pd.DataFrame({"patient": planted.patients, "first": 1.0, "second": 1.0, "third": 1.0})
    labels.loc[0, ["second", "third"]] = [2, np.nan]
    matrix = tables(planted, resampled=labels)[1]["consensus"].set_index("patients")
    first, second, third = planted.patients[:3]
    assert (matrix.loc[first, second], matrix.loc[second, third]) == (0.5, 1)


@pytest.mark.parametrize("name", ["kmeans", "spectral"])
def test_tables_are_bounded_in_a_large_cohort(name):
    _, found = tables(simulate_cohort(2500, views={"a": "continuous"}, n_features=40), name)
    assert len(found["heatmap_patients"]) <= 1003
    affinity = found["affinity"]
    assert len(affinity) <= 203
    same = np.equal.outer(*[affinity["subtype"].to_numpy()] * 2)
    values = affinity.iloc[:, 2:].to_numpy()
    assert np.nanmean(values[same]) > 2 * np.nanmean(values[~same])


def test_the_order_of_patients_and_views_does_not_matter(planted):
    views = {name: frame.iloc[::-1, ::-1] for name, frame in reversed(planted.views.items())}
    reordered = Cohort(views, planted.clinical, kinds=planted.kinds)
    first, second = tables(planted)[1], tables(reordered)[1]
    for name in first:
        pd.testing.assert_frame_equal(first[name], second[name])
