"""What `analyse` does past its sizes for a large cohort, which are made small here."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from omistrat import analyse, simulate_cohort


@pytest.fixture(scope="module")
def result():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("omistrat.evaluate.assess.ENOUGH_PATIENTS", 300)
        patch.setattr("omistrat.workflows.analyse.ENOUGH_PATIENTS", 300)
        patch.setattr("omistrat.evaluate.scores._PATIENTS_AT_ONCE", 50)
        patch.setattr("omistrat.prepare.step._SINGLE_PRECISION_FROM", 0)
        return analyse(simulate_cohort(600, n_features=60, informative=0.5), k=3, repeats=1, jobs=1)


def test_single_precision_finds_the_planted_subtypes(result):
    assert result.method.views_["mrna"].values.dtype == np.float32
    truth = result.cohort.clinical["subtype"][result.subtypes.index]
    assert adjusted_rand_score(truth, result.subtypes["subtype"]) == 1


def test_refits_learn_from_a_sample_and_everyone_is_held_out(result):
    refits = result.tables["resampled_subtypes"].set_index("patient")
    assert refits.count().tolist() == pytest.approx([300 + 120] * 5, abs=20)
    assert (result.tables["confidence"]["held_out"] == 1).all()
    assert (result.tables["boundaries"]["recovery"] > 0.99).all()


def test_the_classifier_learns_from_a_sample_and_says_so(result):
    assert result.summary["model"]["sizes"] == [100, 100, 100]
    assert "300 of the 600 patients" in result.summary["notes"]["model"][0]


def test_the_report_is_written(result, tmp_path):
    assert "300 of the 600" in (result.save(tmp_path / "out") / "report.html").read_text("utf-8")
