from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from omistrat import explain
from omistrat.explain import similarity
from omistrat.knowledge.go_files import read_ontology

MEASURES = ["wang", "resnik", "lin"]


def recorded(name):
    return pd.read_csv(Path(__file__).with_name("gosemsim") / f"{name}.csv").groupby("aspect")


def tolerance(measure, aspect):
    # GOSemSim takes the first path to an ancestor and Wang the best, which matters outside MF.
    return 0.02 if measure == "wang" and aspect != "MF" else 1e-9


@pytest.mark.parametrize("measure", MEASURES)
def test_terms_match_gosemsim(measure):
    for aspect, pairs in recorded("terms"):
        pairs = pairs.dropna(subset=measure)
        matrix = explain.term_similarity({*pairs["first"], *pairs["second"]}, measure=measure)
        ours = [matrix.at[pair] for pair in zip(pairs["first"], pairs["second"], strict=True)]
        assert_allclose(ours, pairs[measure], atol=tolerance(measure, aspect), rtol=0)


@pytest.mark.parametrize("measure", MEASURES)
def test_genes_match_gosemsim(measure):
    ontology = read_ontology()
    for aspect, pairs in recorded("genes"):
        genes = sorted({*pairs["first"], *pairs["second"]})
        direct = ontology.annotations(aspect, ["IEA", "" if measure == "wang" else "ND"])
        terms = dict(zip(ontology.genes, direct.sum(axis=1), strict=True))
        how = {"measure": measure, "aspect": aspect, "drop": "IEA"}
        average, best = (
            explain.gene_similarity(genes, combine=each, **how) for each in ("bma", "max")
        )
        # GOSemSim gives the maximum where a gene has a single term.
        ours = [
            (best if 1 in (terms[first], terms[second]) else average).at[first, second]
            for first, second in zip(pairs["first"], pairs["second"], strict=True)
        ]
        assert_allclose(ours, pairs[measure], atol=5e-4 + tolerance(measure, aspect), rtol=0)


@pytest.mark.parametrize("measure", MEASURES)
def test_blocks_and_rectangles_agree_with_the_square(programmes, monkeypatch, measure):
    genes = [*programmes[1][:8], "no gene", *programmes[2][:8]]
    square = explain.gene_similarity(genes, measure=measure)
    monkeypatch.setattr(similarity, "_GENES_AT_ONCE", 4)
    assert_allclose(explain.gene_similarity(genes[3:], genes, measure=measure), square[3:])


def test_the_genes_most_like_a_biomarker():
    table = explain.similar_genes("2099", ["COL1A1", "ESR1", "ESR2", "HBB", "no gene"])
    assert table["gene"].tolist()[0] == "ESR2"
    assert len(table) == 3
