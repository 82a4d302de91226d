import numpy as np
import pandas as pd
import pytest

from omistrat import simulate_cohort
from omistrat.evaluate.modularity import modularity
from omistrat.prepare import Prepare


def test_unconnected_groups_score_one_less_their_chance_of_meeting():
    cohort = simulate_cohort(120, 4, effect=4)
    views, truth = Prepare().fit_transform(cohort), cohort.clinical["subtype"]
    for labels in (truth, truth == truth.iloc[0]):
        expected = 1 - (labels.value_counts(normalize=True) ** 2).sum()
        assert modularity(views, labels.astype(str)) == pytest.approx(expected, abs=0.01)
    shuffled = pd.Series(np.random.default_rng(0).permutation(truth), truth.index)
    assert modularity(views, shuffled) == pytest.approx(0, abs=0.03)
