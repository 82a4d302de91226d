"""What the first screen says of boundaries and confounders, on real findings."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, simulate_cohort
from omistrat.evaluate.assess import assess_division
from omistrat.findings import Findings
from omistrat.prepare import Prepare
from omistrat.report.topics.agreement import AGREEMENT
from omistrat.report.topics.confounders import CONFOUNDERS
from omistrat.report.topics.structure import STRUCTURE

GRADIENT = np.random.default_rng(0).standard_normal(150)
HALVES = 1 + (GRADIENT > 0)
APART = np.arange(150) >= 120


def said(positions, labels, **clinical):
    rng, size = np.random.default_rng(1), len(labels)
    positions = np.reshape(positions, (size, -1))
    values = positions @ rng.normal(0, 0.5, (positions.shape[1], 80)) + rng.normal(size=(size, 80))
    cohort = Cohort({"mrna": values}, pd.DataFrame(clinical) if clinical else None)
    subtypes = pd.Series(labels, cohort.patients)
    findings = assess_division(subtypes, Prepare().fit_transform(cohort.canonical()), cohort)
    findings |= Findings({"k": subtypes.nunique()})
    return STRUCTURE.statements(findings)[0], CONFOUNDERS.answer(findings)


def test_the_verdict_names_what_is_distinct_and_what_is_a_continuum():
    structure, _ = said(np.column_stack([GRADIENT, 6 * APART]), np.where(APART, 3, HALVES))
    assert (structure.answer, structure.tone) == ("Subtype 3 is distinct.", "good")
    assert "Subtypes 1 and 2 are two regions of a continuum." in structure.detail


@pytest.mark.parametrize(
    ("positions", "labels", "tone", "words"),
    [
        (GRADIENT, HALVES, "warning", "No subtype is distinct. Subtypes 1 and 2 are two regions"),
        (GRADIENT, np.arange(150) % 2 + 1, "bad", "Do not rely on telling 1 from 2"),
        (
            np.linspace(-2, 2, 20),
            np.repeat([1, 2], 10),
            "warning",
            "Too few patients for a gap to show",
        ),
        (0 * GRADIENT, HALVES, "bad", "any division is arbitrary"),
        (np.column_stack([GRADIENT, 6 * APART]), HALVES, "warning", "a distinct group of 30"),
    ],
)
def test_without_a_distinct_boundary_it_says_so_and_is_not_green(positions, labels, tone, words):
    structure, _ = said(positions, labels)
    assert structure.tone == tone
    assert words in structure.text


@pytest.mark.parametrize(
    ("clinical", "tone", "words"),
    [
        ({}, "neutral", "Not checked"),
        ({"age": np.arange(150)}, "good", "No other column equals them (age)"),
        (
            {"tmt_plex": HALVES},
            "warning",
            "Possibly confounded. The subtypes all but equal “tmt_plex”",
        ),
        (
            {"purity": 0.6 + GRADIENT / 20 + np.resize([-0.03, 0.03], 150)},
            "warning",
            "Some overlap with purity. The position between subtypes 1 and 2 follows tumour purity",
        ),
        ({"plate": HALVES}, "bad", "largely follow plate"),
    ],
)
def test_the_confounder_card_is_green_only_if_something_was_checked(clinical, tone, words):
    _, confounders = said(GRADIENT, HALVES, **clinical)
    assert confounders.tone == tone
    assert words in confounders.text


@pytest.mark.parametrize(
    ("ignore", "line"), [((), "100% are type 2 (subtype)."), (["subtype"], None)]
)
def test_a_subtype_is_described_by_the_column_that_follows_the_subtypes(ignore, line):
    cohort = simulate_cohort(60, n_features=20)
    subtypes = cohort.clinical["subtype"].str[-1].astype(int)
    findings = assess_division(subtypes, Prepare().fit_transform(cohort), cohort, ignore=ignore)
    assert AGREEMENT.on_subtype(findings | Findings({"sizes": [20, 20, 20]}), 2) == line
