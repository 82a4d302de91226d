import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from omistrat import Cohort, InputError, plot
from omistrat.evaluate import assess_survival
from omistrat.findings import Findings
from omistrat.report.options import ReportOptions
from omistrat.report.page import Page
from omistrat.report.topics.survival import SURVIVAL

N = 300
NAMES = pd.Series(np.array(["Basal", "HER2", "Luminal"])[np.arange(N) % 3]).rename(index=str)


def follow_up(times, name="os"):
    leaving = np.random.default_rng(1).uniform(1500, 4000, N)
    return {
        f"{name}_days": np.minimum(times, leaving).round() + 1,
        f"{name}_event": times <= leaving,
    }


def cohort_of(**columns):
    return Cohort({"mrna": np.random.default_rng(2).normal(size=(N, 3))}, pd.DataFrame(columns))


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    drug = rng.random(N) < 0.5
    hazard = NAMES.map({"Basal": 4, "HER2": 2, "Luminal": 0.7}).to_numpy()
    death = rng.exponential(2500 / hazard / np.where(drug & (NAMES == "HER2"), 0.25, 1))
    return cohort_of(
        **follow_up(death),
        **follow_up(rng.exponential(1000, N), "pfs"),
        age=rng.normal(60, 8, N),
        therapy=np.where(drug, "drug", "placebo"),
    )


@pytest.fixture(scope="module")
def findings(cohort):
    return assess_survival(NAMES, cohort, ["age"], reference_subtype="luminal", treatment="Therapy")


def test_named_subtypes_are_set_against_the_chosen_reference(findings):
    ratios = findings.tables["hazard_ratios"].set_index("term")
    assert ratios["reference"].to_dict() == {
        "Basal": False, "HER2": False, "Luminal": True, "age": False,
    }  # fmt: skip
    assert ratios.at["Basal", "lower"] < 4 / 0.7 < ratios.at["Basal", "upper"]
    means = findings.tables["restricted_mean_survival"].set_index("subtype")
    assert means.at["Basal", "difference_upper"] < 0
    assert "highest in Basal and lowest in Luminal" in SURVIVAL.answer(findings).text


def test_survival_is_given_at_one_three_and_five_years(findings):
    basal = findings.tables["landmark_survival"].query("subtype == 'Basal'")
    truth = np.exp(-4 / 2500 * 365.25 * np.array([1, 3, 5]))
    assert ((basal["lower"] < truth) & (truth < basal["upper"])).all()


def test_every_endpoint_is_tested(findings):
    table = findings.tables["endpoints"].set_index("endpoint")
    assert (table["p_adjusted"] < 0.05).to_dict() == {"OS": True, "PFS": False}
    assert set(findings.tables["endpoint_curves"]["endpoint"]) == {"PFS"}


def test_a_treatment_that_helps_one_subtype_is_found(findings):
    test = findings.summary["survival"]["treatment"]
    assert (test["reference"], test["df"], test["p_value"] < 0.01) == ("placebo", 2, True)
    effects = findings.tables["treatment_effects"].set_index("subtype")
    assert effects.at["HER2", "lower"] < 0.25 < effects.at["HER2", "upper"] < 1


def test_the_report_credits_the_subtypes_only_with_what_they_add(findings):
    figures = {"held_out_concordance": 0.85, "held_out_concordance_covariates": 0.82}
    page = Page(findings | Findings({"cross_validation": figures}), ReportOptions())
    SURVIVAL.section(page)
    assert "add 0.03 to the concordance: from 0.82 with age alone" in page.sections[0].finding
    assert page.shown | page.drawn == set(findings.tables)


def test_where_curves_cross_no_subtype_has_the_lowest_risk():
    rng, early = np.random.default_rng(0), np.arange(N) % 2
    times = np.where(early, rng.weibull(0.6, N) * 1500, rng.weibull(3, N) * 1400)
    found = assess_survival(pd.Series(early + 1, NAMES.index), cohort_of(**follow_up(times)))
    summary = found.summary["survival"]
    assert summary["proportional_hazards_p_value"] < 1e-6
    assert (summary["highest_risk"], summary["lowest_risk"]) == (None, None)
    assert [gap["worse"] for gap in summary["crossing"]] == [2, 1]
    statement = SURVIVAL.answer(found)
    assert ("curves cross" in statement.answer, statement.tone) == (True, "warning")


def test_subtypes_that_the_outcome_picked_get_only_the_overall_tests(cohort):
    tables = assess_survival(NAMES, cohort, chosen_by_outcome=True, treatment="therapy").tables
    assert not [column for table in tables.values() for column in table if column.startswith("p_")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference_subtype": "Lumnal"}, "Did you mean 'Luminal'"),
        ({"treatment": "age"}, "2 to 6 arms"),
        ({"treatment": "pfs_event"}, "no outcome"),
    ],
)
def test_refusals(cohort, options, message):
    with pytest.raises(InputError, match=message):
        assess_survival(NAMES, cohort, **options)


def test_curves_take_a_unit_breaks_and_colours_for_names(findings):
    table = findings.tables["kaplan_meier"]
    ax = plot.kaplan_meier(table, Figure().subplots(), unit="months", bands=False, breaks=[0, 60])
    assert (ax.get_xlabel(), list(ax.get_xticks()), len(ax.collections)) == ("Months", [0, 60], 0)
    steps = [line for line in ax.lines if line.get_drawstyle() == "steps-post"]
    assert len({line.get_color() for line in steps}) == 3
    assert max(line.get_xdata()[-1] for line in steps) == table["time"].max() / 30.4375


def test_curves_follow_the_font_size_that_was_set(findings):
    with matplotlib.rc_context({"font.size": 14}):
        ax = plot.kaplan_meier(findings.tables["kaplan_meier"], Figure().subplots())
    assert ax.xaxis.label.get_fontsize() == pytest.approx(14)
    assert min(text.get_fontsize() for text in [*ax.texts, *ax.get_xticklabels()]) > 12
