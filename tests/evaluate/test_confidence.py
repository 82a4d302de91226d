"""Confidence is the chance of being right, with the views that a patient has."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, get_method
from omistrat.evaluate.assess import assess_subtypes
from omistrat.stats.agreement import match_labels
from omistrat.workflows.fit import describe_fit


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("effect", [0.0, 0.25, 1.0])
def test_with_one_view_mean_confidence_is_near_accuracy(effect, quick):
    rng = np.random.default_rng(0)
    truth, ids = np.arange(450) % 3, [f"P{number:03d}" for number in range(450)]
    views = {
        name: pd.DataFrame(rng.normal(0, size, (3, 30))[truth] + rng.normal(size=(450, 30)), ids)
        for name, size in (("mrna", 2), ("cnv", effect))
    }
    cohort = Cohort({"mrna": views["mrna"][:300], "cnv": views["cnv"]})
    method = get_method("kmeans", n_clusters=3, n_starts=3).fit(cohort)
    refitted = None if quick else assess_subtypes(method, cohort, repeats=1).tables["confidence"]
    confidence = describe_fit(method, cohort, refitted).tables["subtypes"]["confidence"]
    right = match_labels(truth[:300], method.labels_[:300])[method.labels_] == truth
    assert confidence[300:].mean() == pytest.approx(right[300:].mean(), abs=0.1)
