import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from omistrat import Cohort, InputError, get_method
from omistrat.explain import PathwayScores, pathway_scores
from omistrat.prepare.pathways import METHODS
from omistrat.stats.agreement import adjusted_rand


@pytest.fixture(scope="module")
def counted(tumours):
    return Cohort(
        {"mrna": np.exp2(tumours.views["mrna"][:45] - 3).round()}, kinds={"mrna": "counts"}
    )


@pytest.fixture(scope="module", params=METHODS)
def step(request, counted, programmes, tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "edges.tsv"
    edges = itertools.pairwise(counted.views["mrna"].columns)
    pd.DataFrame(edges, columns=["source", "target"]).to_csv(path, sep="\t", index=False)
    return PathwayScores(request.param, programmes, network=path, draws=200).fit(counted[:30])


def test_new_patients_score_highest_on_their_own_programme(step, counted, tumours):
    scores = step.transform(counted[30:]).views["mrna"]
    assert (scores.idxmax(axis=1).astype(int) == tumours.clinical["subtype"][30:45]).all()


def test_a_patients_scores_depend_on_nobody_else_nor_on_the_order_of_genes(step, counted):
    together = step.transform(counted[30:36]).views["mrna"]
    alone = Cohort({"mrna": counted.views["mrna"].iloc[[33], ::-1]}, kinds=counted.kinds)
    assert_allclose(step.transform(alone).views["mrna"], together.iloc[[3]], atol=1e-9)


def test_any_method_clusters_on_the_bundled_go(tumours):
    cohort = tumours.only_views(["mrna"])
    method = get_method("kmeans", n_clusters=3, random_state=0, before=[PathwayScores()]).fit(
        cohort
    )
    assert adjusted_rand(method.labels_, cohort.clinical["subtype"].to_numpy()) == 1
    assert "chromosome segregation" in method.views_["mrna"].features
    assert "gsva scores" in repr(method.ledger_)
    assert (method.predict(cohort[:9]) == method.labels_[:9]).all()


def test_gaps_constants_and_several_probes_of_a_gene(tumours, programmes):
    frame = tumours.views["mrna"]
    gene = programmes[1][0]
    messy = frame.assign(**{f"{gene}_weak_probe": frame[gene][::-1].to_numpy() / 9, "ALB": 1.0})
    messy.loc[frame[gene].sort_values().index[44:46], gene] = np.nan
    expected = pathway_scores(frame, programmes, "zscore")
    assert_allclose(pathway_scores(messy, programmes, "zscore"), expected, atol=0.02)


def test_gsva_matches_r_through_the_step():
    folder = Path(__file__).parents[1] / "stats/gsva"
    frame = pd.read_csv(folder / "values.csv", index_col=0).T
    sets = pd.read_csv(folder / "members.csv").groupby("set", sort=False)["gene"].agg(list)
    expected = pd.read_csv(folder / "scores.csv", index_col=["method", "set"]).xs("gsva")
    assert_allclose(pathway_scores(frame, sets.to_dict()).T, expected, atol=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "mrna 0 of 200"),
        ({"views": ["mrna"]}, "0 of 200 are in any"),
        ({"views": ["rna"]}, "Did you mean"),
        ({"method": "gsea"}, "no pathway score"),
        ({"method": "gsva-poisson", "views": ["mrna"]}, "needs counts"),
        ({"method": "rwr-fgsea"}, "omistrat download string"),
        ({"min_size": 0}, "min_size"),
    ],
)
def test_refusals(planted, options, message):
    with pytest.raises(InputError, match=message):
        PathwayScores(**options).fit(planted)
