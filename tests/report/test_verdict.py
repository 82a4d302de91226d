"""The verdict says what the numbers bear out, and no more."""

import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omistrat.findings import Findings
from omistrat.report.verdict import verdict
from omistrat.report.words import listed, p_text, percent

SOUND = Findings(
    {
        "method": "auto",
        "k": 2,
        "n_patients": 100,
        "sizes": [60, 40],
        "structure": {"p_value": 0.01, "significant": True, "at_limit": True},
        "stability": 0.95,
        "survival": {
            "p_value": 0.001,
            "test": "log-rank",
            "endpoint": "OS",
            "n_events": 50,
            "n_patients": 100,
        },
        "confounders": [],
        "confounders_checked": ["site"],
    },
    {
        "subtypes": pd.DataFrame({"subtype": [1] * 60 + [2] * 40}),
        "confounders": pd.DataFrame({"name": ["site"], "effect": 0.02, "p_value": 0.5}),
    },
)


def said(summary=None, **tables):
    findings = SOUND.revised(
        Findings(summary or {}, {k: pd.DataFrame(v) for k, v in tables.items()})
    )
    return {each.topic: each for each in verdict("run", findings)}


def test_sound_subtypes_pass_every_check():
    statements = said()
    assert statements["Subtypes"].answer == "2 subtypes in 100 patients."
    topics = ("Structure", "Stability", "Survival", "Confounders")
    assert {statements[topic].tone for topic in topics} == {"good"}
    assert "p ≤ 0.01" in statements["Structure"].detail
    assert statements["Subtype 2"].answer == "40 patients (40%)."


def adjusted(p_value):
    return {"adjusted": {"p_value": p_value, "covariates": ["age"]}}


@pytest.mark.parametrize(
    ("summary", "topic", "tone", "phrase"),
    [
        ({"structure": {"significant": False}}, "Structure", "bad", "continuum"),
        ({"structure": {"significant": False}}, "Subtypes", "neutral", "2 groups"),
        ({"structure": {"p_value": None}}, "Structure", "neutral", "Not tested"),
        ({"sizes": [98, 2]}, "Structure", "warning", "Under 5 patients: subtype 2"),
        ({"stability": 0.7}, "Stability", "warning", "Partly"),
        ({"cross_validation": {"ari_held_out": 0.4}}, "Stability", "good", "less well, at 0.40"),
        ({"stability": 0.3}, "Stability", "bad", "Unstable"),
        ({"stability": None}, "Stability", "neutral", "Not tested"),
        ({"survival": {"p_value": 0.05}}, "Survival", "neutral", "No difference shown"),
        ({"survival": {"p_value": 0.5, "n_events": 6}}, "Survival", "neutral", "few events"),
        ({"survival": adjusted(0.4)}, "Survival", "warning", "not once adjusted"),
        ({"survival": {"p_value": 0.2, **adjusted(0.01)}}, "Survival", "warning", "only once"),
        ({"confounders": [{"name": "plate", "subtype": 2}]}, "Confounders", "bad", "follows plate"),
        ({"confounders_checked": []}, "Confounders", "neutral", "Not checked"),
        ({"fit": {"converged": False}}, "Fit", "warning", "Not converged"),
        ({"survival": {"uses_outcome": True}}, "Subtypes", "neutral", "chosen by survival"),
        ({"k": 1, "structure": {"significant": False}}, "Subtypes", "neutral", "No subtypes"),
        ({"k": 1, "structure": {"p_value": None}}, "Subtypes", "neutral", "cannot be tested"),
    ],
)
def test_each_weakness_is_said(summary, topic, tone, phrase):
    statement = said(summary)[topic]
    assert statement.tone == tone
    assert phrase in statement.text


def test_one_fragile_subtype_is_not_hidden_by_a_good_mean():
    statement = said(subtype_stability={"subtype": [1, 2], "jaccard": [1, 0.4]})["Stability"]
    assert (statement.tone, "subtype 2" in statement.detail) == ("warning", True)


def test_a_number_of_subtypes_that_the_test_does_not_bear_out_is_said():
    table = {"k": [2, 3], "z": [3, 8], "threshold": 4}
    assert "holds for 3 groups, not clearly for 2" in said(structure=table)["Structure"].detail
    assert "not clearly" not in said(structure=table | {"z": 8})["Structure"].detail


def test_the_riskiest_subtype_has_the_most_events_for_its_time_at_risk():
    curves = {
        "subtype": [1, 1, 2, 2],
        "time": [5, 6, 1, 2],
        "at_risk": [60, 30, 40, 30],
        "events": [30, 30, 10, 10],
    }
    assert "highest in subtype 2 and lowest in 1" in said(kaplan_meier=curves)["Survival"].detail
    assert (
        "highest"
        not in said({"survival": {"p_value": 0.3}}, kaplan_meier=curves)["Survival"].detail
    )


def test_a_partial_overlap_with_a_batch_is_not_passed_as_clean():
    table = {"name": ["site"], "effect": 0.3, "p_value": 0.005}
    assert said(confounders=table)["Confounders"].tone == "warning"


def test_a_subtype_is_described_by_its_markers_and_a_common_mutation():
    mutations = {"subtype": [1, 2], "feature": "NPM1", "alteration": "mutated"}
    statements = said(
        {"biology": {"markers": {"1": ["A", "B"]}, "themes": {"1": "mitosis"}}},
        alterations=mutations | {"share_in": [0.8, 0.1], "share_out": 0.05},
    )
    expected = "High in A and B. Enriched for mitosis. NPM1 mutated in 80%."
    assert (statements["Subtype 1"].detail, statements["Subtype 2"].detail) == (expected, "")


def test_outcome_tells_a_predictable_target_from_noise_and_from_too_few_events(saved):
    findings = saved("outcome")[0].findings
    headline, subtype, sex = verdict("outcome", findings)
    assert headline.answer == "The omics predict subtype better than chance."
    assert (subtype.tone, sex.answer) == ("good", "No better than chance.")
    rare = {name: {"enough_events": False} for name in ("subtype", "sex")}
    statements = verdict("outcome", findings.revised(Findings({"targets": rare})))
    assert {each.answer for each in statements} == {"Too few events to conclude anything."}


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
