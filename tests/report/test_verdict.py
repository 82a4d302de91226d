"""The verdict says what the numbers bear out, and no more."""

import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omistrat.findings import Findings
from omistrat.report.topics.markers import MARKERS
from omistrat.report.verdict import verdict
from omistrat.report.words import listed, p_text, percent


@pytest.fixture
def said(saved):
    """The verdict on a real result, some of whose numbers are changed."""
    findings = saved("run")[0].findings

    def statements(summary=None, **tables):
        changes = Findings(summary or {}, {name: pd.DataFrame(t) for name, t in tables.items()})
        return {each.topic: each for each in verdict("run", findings.revised(changes))}

    return statements


def test_planted_subtypes_are_distinct_stable_and_differ_in_survival(said, saved):
    statements = said()
    assert statements["Subtypes"].answer == "3 subtypes in 120 patients."
    assert {statements[topic].tone for topic in ("Structure", "Stability", "Survival")} == {"good"}
    size = saved("run")[0].summary["sizes"][1]
    assert statements["Subtype 2"].answer == f"{size} patients ({size / 120:.0%})."


def survival(p_value, adjusted, **more):
    return {"survival": {"p_value": p_value, "adjusted": {"p_value": adjusted}, **more}}


def follows(name):
    return {"confounders": [{"name": name, "cause": "technical", "effect": 0.9, "subtype": 2}]}


@pytest.mark.parametrize(
    ("summary", "topic", "tone", "phrase"),
    [
        ({"structure": {"significant": False}}, "Subtypes", "warning", "none of them shown"),
        ({"structure": {"significant": False, "p_value": None}}, "Subtypes", "warning", "too few"),
        ({"stability": 0.7}, "Stability", "warning", "Partly"),
        ({"stability": 0.3}, "Stability", "bad", "Unstable"),
        ({"stability": None}, "Stability", "neutral", "Not tested"),
        (survival(0.05, 0.5), "Survival", "neutral", "No difference shown"),
        (survival(0.5, 0.5, n_events=6), "Survival", "neutral", "few events"),
        (survival(0.001, 0.4), "Survival", "warning", "not once adjusted"),
        (survival(0.2, 0.01), "Survival", "warning", "only once"),
        (follows("plate"), "Confounders", "bad", "follows plate"),
        ({"fit": {"converged": False}}, "Fit", "warning", "Not converged"),
        ({"survival": {"uses_outcome": True}}, "Subtypes", "neutral", "with the help of survival"),
        ({"k": 1}, "Subtypes", "neutral", "No subtypes"),
    ],
)
def test_each_weakness_is_said(said, summary, topic, tone, phrase):
    statement = said(summary)[topic]
    assert statement.tone == tone
    assert phrase in statement.text


def test_one_fragile_subtype_is_not_hidden_by_a_good_mean(said):
    statement = said(subtype_stability={"subtype": [1, 2], "jaccard": [1, 0.4]})["Stability"]
    assert (statement.tone, "subtype 2" in statement.detail) == ("warning", True)


def test_outcome_tells_a_predictable_target_from_noise_and_from_too_few_events(saved):
    findings = saved("outcome")[0].findings
    headline, *others = verdict("outcome", findings)
    subtype, sex = (next(s for s in others if s.topic == name) for name in ("subtype", "sex"))
    assert headline.answer == "The omics predict subtype better than chance."
    assert (subtype.tone, sex.answer) == ("good", "No better than chance.")
    rare = {name: {"enough_events": False} for name in ("subtype", "sex")}
    statements = verdict("outcome", findings.revised(Findings({"targets": rare})))
    answers = {each.answer for each in statements if each.topic in ("Outcome", *rare)}
    assert answers == {"Too few events to conclude anything."}


def test_one_patient_is_named_with_their_subtype(saved):
    result = saved("predict one")[0]
    subtype = result.subtypes["subtype"].iloc[0]
    assert verdict("predict", result.findings)[0].answer == f"P00000 is in subtype {subtype}."


def test_compare_names_the_first_row(saved):
    result = saved("compare")[0]
    best = result.tables["comparison"].iloc[0]
    assert "Confounders" in {each.topic for each in verdict("compare", result.findings)}
    assert verdict("compare", result.findings)[0].answer.startswith(
        f"{best.method} at k = {best.k}"
    )


@given(st.floats(1e-290, 1) | st.floats(0.049, 0.051))
def test_a_printed_p_value_is_close_and_on_the_same_side_of_the_threshold(p_value):
    printed = float(p_text(p_value).removeprefix("p = "))
    assert printed == pytest.approx(p_value, rel=0.05, abs=0)
    assert (printed < 0.05) == (p_value < 0.05)


def test_shares_and_lists_read_truthfully():
    assert [percent(share) for share in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]
    assert [listed("abcde"[:n], 3) for n in (1, 3, 5)] == ["a", "a, b and c", "a, b and 3 more"]


def test_an_analysis_needs_no_matplotlib():
    script = "import sys, omistrat.workflows.analyse; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_stability_is_judged_as_printed_and_claims_no_accuracy(said):
    statement = said({"stability": 0.797, "cross_validation": {"ari_held_out": 0.45}})["Stability"]
    assert statement.answer == "Stable."
    assert "0.80" in statement.detail
    assert "0.45" not in statement.detail


def test_the_headline_says_why_the_sizes_fall_short_of_the_patients(said):
    assert "leave out 2 copies" in said({"n_copies": 2})["Subtypes"].detail


def test_finer_groups_are_placed_each_in_its_own_subtype(said):
    group = {"follows": None, "views": ["mrna"]}
    groups = [
        group | {"patients": 30, "mostly_in": 3, "share_in": 0.95},
        group | {"patients": 12, "mostly_in": 1, "share_in": 0.5},
    ]
    detail = said({"finer_groups": groups})["Structure"].detail
    assert "30 patients within subtype 3, and 12 across subtypes, seen in one view alone" in detail


def test_without_the_biology_a_mutation_is_not_called_high():
    rows = {"view": ["mrna", "snv"], "feature": ["ESR1", "TP53"], "gene": None, "subtype": 1}
    heatmap = pd.DataFrame(rows | {"P1": [1.0, 1.0]})
    findings = Findings({"kinds": {"mrna": "continuous", "snv": "binary"}}, {"heatmap": heatmap})
    assert MARKERS.on_subtype(findings, 1) == "High in ESR1 (mrna). More often altered: TP53."
