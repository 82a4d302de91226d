import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import false_discovery_control, hypergeom

from omistrat import InputError, explain

GENES = [f"id{number:02d}" for number in range(60)]


def test_over_representation_matches_scipy():
    rng = np.random.default_rng(0)
    sets = {f"set {size}": rng.choice(GENES, size, replace=False) for size in range(5, 40, 3)}
    table = explain.over_representation(GENES[:15], sets, measured=GENES)
    overlaps = [len(set(sets[term]) & set(GENES[:15])) for term in table["term"]]
    expected = hypergeom.sf(np.array(overlaps) - 1, 60, table["set_size"], 15)
    assert_allclose(table["p_value"], expected, rtol=1e-10)
    assert_allclose(table["p_adjusted"], false_discovery_control(expected), rtol=1e-10)


def programmes(rng, shift):
    """60 patients, and ten sets of 30 genes that each follow a factor of their own."""
    factors = rng.normal(size=(60, 10))
    factors[:30, 0] += shift
    values = pd.DataFrame(np.repeat(factors, 30, axis=1) + rng.normal(size=(60, 300)))
    values = values.add_prefix("feature ")
    return values, {f"set {n}": values.columns[30 * n : 30 * n + 30] for n in range(10)}


def test_correlated_genes_make_no_set_significant():
    rng, groups = np.random.default_rng(0), np.arange(60) < 30
    tables = [
        explain.camera(*data[:1], groups, data[1])
        for data in (programmes(rng, 0) for _ in range(30))
    ]
    assert (pd.concat(tables)["p_value"] < 0.05).mean() < 0.07


def test_camera_finds_a_planted_programme():
    values, sets = programmes(np.random.default_rng(0), 1.5)
    (best,) = explain.camera(values, np.arange(60) < 30, sets, alpha=0.05).itertuples()
    assert (best.term, best.nes > 1) == ("set 0", True)
    assert best.correlation == pytest.approx(0.5, abs=0.1)
    assert set(best.leading_edge.split(", ")) <= set(sets["set 0"])


def test_the_background_is_what_was_measured():
    sets = {"hit": [*GENES[:5], "unmeasured"], "miss": GENES[5:10], "small": GENES[:2]}
    table = explain.over_representation([*GENES[:5], "other"], sets, measured=GENES[:20])
    assert table["term"].tolist() == ["hit", "miss"]
    assert table.iloc[0, 2:].tolist() == pytest.approx(
        [5, 5, 4, 1 / 15504, 2 / 15504, ", ".join(GENES[:5])]
    )
    annotated = explain.over_representation(
        GENES[:5], sets, measured=GENES, annotated_only=True, ease=True
    )
    assert annotated["p_value"][0] == pytest.approx(1 / 126)
    assert (explain.over_representation([], sets, measured=GENES)["p_value"] == 1).all()


def test_genes_that_match_no_set_are_counted():
    with pytest.raises(InputError, match="None of the 60 genes"):
        explain.over_representation(GENES[:5], measured=GENES)


def test_leading_edges_and_repeated_genes():
    statistic = pd.Series([*np.linspace(3, -3, 60), 0.1, np.nan], [*GENES, "id59", "lost"])
    sets = {"top": [*GENES[:4], "id40"], "bottom": [*GENES[-4:], "id20"]}
    table = explain.gsea(statistic, sets, min_size=5).set_index("term")
    assert table.at["top", "leading_edge"] == "id00, id01, id02, id03"
    assert table.at["bottom", "leading_edge"] == "id59, id58, id57, id56"
    assert table.at["top", "nes"] > 1 > -1 > table.at["bottom", "nes"]


def test_redundant_terms_give_way_to_the_best():
    table = pd.DataFrame(
        [
            ("GO:0000278", "a, b, c"),  # mitotic cell cycle
            ("GO:0007049", "d, e"),  # cell cycle, its parent
            ("GO:0006955", "f, g"),  # immune response
            ("GO:0007165", "a, b, c, h"),  # signal transduction, by the same genes
        ],
        columns=["term", "genes"],
    )
    kept = explain.collapse_terms(table)
    assert kept[["term", "collapsed"]].to_numpy().tolist() == [["GO:0000278", 2], ["GO:0006955", 0]]
