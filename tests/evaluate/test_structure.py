"""Graded boundaries: quiet on a continuum, whatever lies on top, and about the labels given."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from omistrat import Cohort, InputError, get_method, simulate_cohort
from omistrat.datasets.gradients import simulate_gradients
from omistrat.evaluate.assess import assess_subtypes
from omistrat.evaluate.structure import assess_structure
from omistrat.methods.structure import grade_boundaries, is_noise
from omistrat.methods.structure.gaps import widest_gap
from omistrat.methods.structure.support import lone_event
from omistrat.prepare import Prepare


def verdict(cohort, k=3, **parameters):
    method = get_method("kmeans", n_clusters=k, n_starts=3, **parameters).fit(cohort)
    return assess_structure(method, cohort).summary["structure"]


def along(positions, seed=0, views=("mrna", "protein"), width=60):
    """A cohort whose patients lie at these `positions`, in units of a feature's noise."""
    rng = np.random.default_rng(seed)
    positions = np.asarray(positions, float).reshape(len(positions), -1)
    ids = [f"P{number:03d}" for number in range(len(positions))]
    return Cohort(
        {
            name: pd.DataFrame(
                positions @ rng.normal(0, 0.5, (positions.shape[1], width))
                + rng.standard_normal((len(ids), width)),
                ids,
            )
            for name in views
        }
    )


def graded(cohort, labels, refits=None):
    views = Prepare().fit_transform(cohort.canonical())
    return grade_boundaries(views, pd.Series(labels, cohort.patients), refits)


@pytest.fixture(scope="module")
def one_apart():
    """A gradient cut in two, and a third group across a gap; survival follows the gradient."""
    rng = np.random.default_rng(1)
    gradient, apart = rng.standard_normal(300), np.arange(300) >= 250
    cohort = along(np.column_stack([gradient, 5 * apart]))
    times = {
        "os_time": 1 + 1000 * rng.exponential(np.exp(-gradient)),
        "os_event": rng.random(300) < 0.9,
    }
    cohort = cohort.with_clinical(pd.DataFrame(times, cohort.patients))
    return cohort, pd.Series(np.where(apart, 3, 1 + (gradient > 0)), cohort.patients), gradient


def test_one_subtype_is_distinct_and_two_are_regions_of_a_continuum(one_apart):
    cohort, labels, gradient = one_apart
    findings = assess_subtypes(None, cohort, subtypes=labels)
    tables = findings.tables
    assert tables["boundaries"]["grade"].tolist() == ["overlapping", "distinct", "distinct"]
    assert findings.summary["structure"]["distinct_groups"] == [[1, 2], [3]]
    assert findings.summary["finer_groups"] == findings.summary["confounders"] == []
    positions = tables["positions"].query("grade == 'overlapping'")["position"]
    assert np.corrcoef(positions, gradient[:250])[0, 1] > 0.95
    continuum = tables["continua"].iloc[0]
    assert continuum["p_position_beyond_cut"] < 1e-6 < 1e-3 < continuum["p_cut_beyond_position"]
    top = tables["continuum_features"].iloc[0]
    values = cohort.views[top["view"]][top["feature"]][:250]
    assert np.corrcoef(values, gradient[:250])[0, 1] == pytest.approx(top["correlation"], abs=0.05)


def test_the_verdict_is_about_the_labels_and_reports_the_group_that_they_miss(one_apart):
    cohort, labels, gradient = one_apart
    findings = assess_subtypes(None, cohort, subtypes=pd.Series(1 + (gradient > 0), labels.index))
    assert not findings.summary["structure"]["significant"]
    assert findings.tables["finer_groups"]["patient"].tolist() == list(labels.index[250:])


def test_groups_in_one_view_alone_are_reported_with_the_column_that_they_follow():
    gradient, plate = np.random.default_rng(2).standard_normal(120), np.arange(120) % 3 == 0
    views = along(2 * gradient).views | along(2 * plate, 3, ["mirna"]).views
    cohort = Cohort(views, pd.DataFrame({"run": plate}, views["mrna"].index))
    slices = assess_subtypes(None, cohort, subtypes=pd.Series(gradient > 0, cohort.patients) + 1)
    (finer,) = slices.summary["finer_groups"]
    assert not slices.summary["structure"]["significant"]
    assert (finer["patients"], finer["views"], finer["follows"]) == (40, ["mirna"], "run")
    plates = assess_subtypes(None, Cohort(views), subtypes=pd.Series(plate + 1, cohort.patients))
    assert [(c["name"], c["cause"]) for c in plates.summary["confounders"]] == [
        ("mirna", "one view")
    ]


def test_the_ends_of_a_continuum_are_not_distinct_while_a_subtype_lies_between():
    gradient = np.linspace(-4, 4, 150)
    found = graded(along(gradient), np.digitize(gradient, [-1.5, 1.5]))
    assert found.table["separation"].max() > 6
    assert set(found.table["grade"]) == {"overlapping"}


@pytest.mark.parametrize(("partners", "lone"), [(0, "first"), (6, None)])
def test_the_gap_of_another_mutation_does_not_bear_out_a_lone_one(partners, lone):
    rng = np.random.default_rng(0)
    first = np.arange(400) < 160
    calls = {"first": first, "second": rng.random(400) < np.where(first, 0.6, 0.35)}
    calls |= {f"partner{n}": first ^ (rng.random(400) < 0.12) for n in range(partners)}
    mutations = pd.DataFrame(calls, [f"P{number:03d}" for number in range(400)], dtype=float)
    views = Prepare().fit_transform(Cohort({"mutation": mutations}))
    assert lone_event(views, np.arange(400), first, ["mutation"]) == lone


@pytest.mark.parametrize("slices", [2, 3])
def test_a_gap_is_found_though_slices_of_a_gradient_lie_further_apart(slices):
    rng, side = np.random.default_rng(3), np.arange(180) % 2
    gradient = rng.uniform(0, slices, 180)
    points = np.column_stack([12 * gradient, 7 * side + rng.standard_normal(180)])
    gap = widest_gap(points, slices * side + gradient.astype(int))
    assert gap.p_value < 0.05
    assert set(gap.side[:slices]) == set(~gap.side[slices:]) == {gap.side[0]}


@pytest.mark.parametrize("shape", ["uniform", "exponential", "lognormal"])
def test_the_p_value_keeps_its_level_on_the_hardest_gradients(shape):
    rng = np.random.default_rng(4)
    rejected = 0
    for _ in range(150):
        gradient = getattr(rng, shape)(size=50)
        points = np.column_stack([gradient / gradient.std(), 0.2 * rng.standard_normal((50, 5))])
        order = np.argsort(gradient)
        below = np.arange(5, 46)
        between = (
            (gradient[order] - gradient.mean()).cumsum()[below - 1] ** 2 / below / (50 - below)
        )
        labels = gradient > gradient[order][below[between.argmax()] - 1]
        rejected += widest_gap(points, labels.astype(int)).p_value < 0.05
    # A test at exactly 5% exceeds 14 of 150 less than once in a hundred.
    assert rejected <= 14


@pytest.mark.parametrize(
    "design",
    [{}, {"features": "lognormal"}, {"features": "heavy-tailed"}, {"features": "binary"},
     {"outliers": 4}, {"lacking": 0.3}],
    ids=str,
)  # fmt: skip
def test_slices_of_gradients_are_not_distinct(design):
    assert not verdict(simulate_gradients(100, widths=(80, 60), **design))["significant"]


@pytest.mark.parametrize("k", [2, 3, 6])
def test_planted_subtypes_are_all_distinct(k):
    cohort = simulate_cohort(20 * k, k, n_features=100, lacking=0.1, effect=2)
    found = graded(cohort, cohort.clinical["subtype"]).structure
    assert found["distinct_groups"] == [[f"type {each + 1}"] for each in range(k)]
    assert (found["p_value"], found["at_limit"]) == (0.01, True)


def test_the_view_that_holds_the_subtypes_is_tested_though_half_the_patients_lack_it():
    classes = np.arange(160) % 2
    clear = along(3.0 * classes, views=["mrna"]).views["mrna"]
    others = along(np.random.default_rng(1).standard_normal(160), 1, ["mirna", "protein"]).views
    found = graded(Cohort({"mrna": clear[:80], **others}), classes).structure
    assert found["significant"]
    assert "mrna" in found["views"]


def test_one_arm_makes_no_distinct_group_unless_another_view_bears_it_out():
    rng = np.random.default_rng(5)
    arms = rng.random((150, 6)) < 0.4
    calls = np.repeat(arms, [40, 4, 4, 4, 4, 4], axis=1) * -1.0
    expression = along(arms[:, 0] * 1.0, views=["mrna"]).views
    cnv = {"cnv": pd.DataFrame(calls, expression["mrna"].index)}
    alone = graded(Cohort(cnv, kinds={"cnv": "calls"}), arms[:, 0]).structure
    assert not alone["significant"]
    assert int(alone["gaps"][0]["lone_event"]) < 40
    assert graded(Cohort(cnv | expression, kinds={"cnv": "calls"}), arms[:, 0]).structure[
        "significant"
    ]


def test_a_boundary_that_does_not_come_back_is_unsupported(one_apart):
    cohort, labels, _ = one_apart
    chance = np.random.default_rng(6).integers(1, 3, (300, 4))
    refits = pd.DataFrame(np.where(labels.to_numpy()[:, None] == 3, 3, chance), labels.index)
    for found in (graded(cohort, labels, refits), graded(cohort, refits[0])):
        assert found.table["grade"].tolist() == ["unsupported", "distinct", "distinct"]


def test_only_independent_features_are_noise():
    noise = along(np.zeros(80))
    assert verdict(noise)["noise"]
    method = get_method("kmeans", n_clusters=2).fit(noise)
    assert assess_structure(method).tables["boundaries"]["grade"].tolist() == ["unsupported"]
    assert not is_noise(Prepare().fit_transform(along(np.linspace(-1, 1, 80))))
    square = 8 * (np.arange(80)[:, None] // [1, 2] % 2) + noise.views["mrna"].iloc[:, :2]
    assert not is_noise(Prepare().fit_transform(Cohort({"markers": square})))


def test_the_same_labels_get_the_same_grades_whatever_the_method_seed_order_or_names(planted):
    first = get_method("kmeans", n_clusters=3).fit(planted)
    turned = planted.subset(planted.patients[::-1])
    second = get_method("hierarchical", n_clusters=3, scale="pareto", random_state=7).fit(turned)
    named = first.subtypes_.map({1: "a", 2: "b", 3: "c"})
    tables = [
        assess_structure(first).tables["boundaries"],
        grade_boundaries(second.views_, named).table,
    ]
    pd.testing.assert_frame_equal(*(t.iloc[:, 2:] for t in tables), rtol=1e-4)


def test_features_that_survival_chose_make_no_gap():
    cohort = simulate_cohort(80, 1, views={"mrna": "continuous"}, n_features=1500)
    method = get_method("kmeans", n_clusters=2, select="cox").fit(cohort)
    with pytest.raises(InputError, match="Pass the cohort"):
        assess_structure(method)
    assert not assess_structure(method, cohort).summary["structure"]["significant"]


def test_too_few_patients_are_said_to_be_too_few():
    found = graded(along(np.repeat([0, 8], 4)), np.repeat([1, 2], 4))
    assert found.structure["p_value"] is None
    assert found.table["few_patients"].all()
    found = graded(along(np.r_[np.zeros(20), np.full(23, 8)]), np.repeat([1, 2, 3], [20, 20, 3]))
    assert found.structure["distinct_groups"] == [[1], [2, 3]]


def test_an_unfitted_method_is_refused():
    with pytest.raises(NotFittedError):
        assess_structure(get_method("auto"))


def test_a_gap_of_one_arm_does_not_hide_a_real_one():
    rng, labels = np.random.default_rng(7), np.repeat([1, 2, 3], 50)
    markers = rng.random((150, 60)) < np.where(labels[:, None] == 3, 0.7, 0.05)
    calls = np.hstack([np.tile(labels[:, None] == 2, 40), markers]) * -1.0
    found = graded(Cohort({"cnv": calls}, kinds={"cnv": "calls"}), labels).structure
    assert found["gaps"][0]["lone_event"] is not None
    assert found["distinct_groups"] == [[1, 2], [3]]


def test_k_means_finds_no_gap_where_gradients_barely_show():
    cohorts = (
        simulate_gradients(50, widths=(80, 70), n_gradients=10, strength=0.12, seed=seed)
        for seed in range(40)
    )
    fits = (get_method("kmeans", n_clusters=2).fit(cohort) for cohort in cohorts)
    assert sum(assess_structure(fit).summary["structure"]["significant"] for fit in fits) <= 5
