"""The methods paragraph tells of every step that changed the data."""

import pandas as pd

from omistrat import Cohort, Method, analyse, diff, simulate_cohort
from omistrat.findings import Findings
from omistrat.report.methods import describe_methods
from omistrat.report.options import ReportOptions
from omistrat.report.page import Page
from omistrat.report.topics.differential import DIFFERENCES


def paragraph(result, **changes):
    return describe_methods("run", result.findings.revised(Findings(changes))).paragraph


def test_each_transform_is_told_with_its_views(saved):
    text = paragraph(saved("run")[0])
    assert "mirna were transformed (scaled to the mean sequencing depth" in text
    assert "methylation were transformed (M-values" in text
    assert "mrna were transformed" not in text


def test_purity_and_sex_chromosomes_are_told_only_where_they_were_removed(saved):
    result = saved("run")[0]
    assert "X or Y were dropped" in paragraph(result)
    assert "X or Y were" not in paragraph(result, parameters={"keep_sex_chromosomes": True})
    assert "regressed out" not in paragraph(result)
    assert "regressed out" in paragraph(result, settings={"remove_purity": True})


def test_a_method_is_described_whole_and_cited_only_if_it_is_in_the_catalogue():
    cohort = simulate_cohort(30, n_features=20)
    listed = describe_methods("run", analyse(cohort, method="hpca", k=3, quick=True).findings)
    assert "then of those together; k-means)" in listed.paragraph
    assert listed.references[0].startswith("Wold")
    assert "the method custom, seed 0" in paragraph(analyse(cohort, method=Method(), quick=True))


def test_a_comparison_counts_the_samples_in_its_groups_and_shows_its_mutations():
    group = [*"ab" * 10, None, None]
    mutated = pd.DataFrame({"CIC": [each == "a" for each in group]})
    findings = diff(Cohort({"mutation": mutated}, pd.DataFrame({"g": group})), by="g").findings
    assert "in 20 samples" in describe_methods("diff", findings).paragraph
    DIFFERENCES.section(page := Page(findings, ReportOptions()))
    assert [(each.table.name, each.folded) for each in page.sections[0].listings] == [
        ("alterations", False)
    ]
