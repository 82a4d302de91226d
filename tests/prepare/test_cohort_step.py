"""What a step may see of the outcome, and the test that follows if it does."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, InputError, get_method
from omistrat.evaluate import assess_survival
from omistrat.evaluate.permutation import pipeline_test
from omistrat.prepare import ClinicalView, CohortStep, ComBat, Prepare


class Spy(CohortStep):
    def fit(self, cohort):
        self.seen_ = []
        return self

    def transform(self, cohort):
        self.seen_.append((cohort.survival is not None, list(cohort.clinical)))
        return cohort


class OpenSpy(Spy):
    uses_outcome = True


class Screen(CohortStep):
    """Keeps the features that go most with follow-up time."""

    def fit(self, cohort):
        values = cohort.views["mrna"]
        time = cohort.survival.table["time"].to_numpy()
        self.kept_ = values.columns[np.argsort((time - time.mean()) @ values.to_numpy())[-20:]]
        return self

    def transform(self, cohort):
        return cohort.with_view("mrna", cohort.views["mrna"][self.kept_])


class OpenScreen(Screen):
    uses_outcome = True


def noise(seed):
    rng = np.random.default_rng(seed)
    clinical = pd.DataFrame({"os_time": rng.exponential(900, 50), "os_event": True})
    return Cohort({"mrna": rng.standard_normal((50, 400))}, clinical)


def test_only_a_step_that_declares_it_sees_the_outcome_and_never_of_new_patients(planted):
    clinical = planted.clinical[["os_time", "os_event", "sex"]].set_axis(["t", "e", "sex"], axis=1)
    cohort = planted.with_clinical(clinical.assign(relapse="no")).with_survival(time="t", event="e")
    prepare = Prepare(before=[Spy(), OpenSpy(), Spy()])
    prepare.fit_transform(cohort)
    prepare.transform(cohort)
    blind, open_ = (False, ["sex"]), (True, ["sex", "t", "e", "relapse"])
    assert [step.seen_ for step in prepare.before_] == [[blind] * 2, [open_, blind], [blind] * 2]


def test_a_step_that_looks_for_survival_is_told_how_to_get_it():
    with pytest.raises(AttributeError, match="uses_outcome = True"):
        get_method("kmeans", before=[Screen()]).fit(noise(0))


@pytest.mark.parametrize("step", [ComBat("os_event"), ClinicalView(["age", "os_time"])])
def test_an_outcome_that_a_step_names_is_refused_as_such(step, planted):
    with pytest.raises(InputError, match="tells of the outcome"):
        Prepare(before=[step]).fit_transform(planted)


def test_a_supervised_step_finds_no_difference_in_noise():
    circular, valid = [], []
    for cohort in map(noise, range(12)):
        fit = get_method("kmeans", n_clusters=2, n_starts=1, before=[OpenScreen()]).fit(cohort)
        circular.append(assess_survival(fit.subtypes_, cohort).summary["survival"]["p_value"])
        test = assess_survival(fit.subtypes_, cohort, method=fit, permutations=9).summary
        assert test["survival"]["test"] == "whole-pipeline permutation"
        valid.append(test["survival"]["p_value"])
    assert np.mean(np.array(circular) < 0.05) > 0.7
    assert 0.35 < np.mean(valid) < 0.75


def test_a_supervised_step_finds_a_true_difference(planted):
    cohort = planted.only_views(["mrna"])
    time = np.where(cohort.clinical["subtype"] == "type 1", 100, 1000) + np.arange(120)
    cohort = cohort.with_clinical(cohort.clinical.assign(os_time=time, os_event=True))
    method = get_method("kmeans", n_clusters=2, n_starts=2, before=[OpenScreen()])
    assert pipeline_test(method, cohort, permutations=19).p_value == 0.05
