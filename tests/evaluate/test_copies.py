"""Copies of a patient are found, and nobody else is taken for one."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, get_method, simulate_cohort
from omistrat.datasets.gradients import simulate_gradients
from omistrat.evaluate.copies import find_copies
from omistrat.evaluate.structure import assess_structure


def with_copies(cohort, originals, noise=0.0):
    rng = np.random.default_rng(0)
    ids = [f"copy{number:02d}" for number in range(len(originals))]
    views = {}
    for name, frame in cohort.views.items():
        again = frame.loc[originals].set_axis(ids)
        views[name] = pd.concat([frame, again + noise * rng.standard_normal(again.shape)])
    return Cohort(views), dict(zip(ids, originals, strict=True))


@pytest.mark.parametrize(("size", "noise"), [(20, 0.3), (80, 0), (80, 0.3), (3200, 0.1)])
def test_copies_and_near_copies_are_named(size, noise):
    cohort = simulate_gradients(size, widths=(60, 40))
    twice, truth = with_copies(cohort, ["P00001", "P00007", "P00007", "P00012"], noise)
    copies = find_copies(twice)
    assert copies.copy_of.to_dict() == truth
    assert copies.once(twice).patients.equals(cohort.patients)
    table = copies.restored(cohort.clinical.assign(row=range(size)))
    assert table["row"][list(truth)].tolist() == [1, 7, 7, 12]


@pytest.mark.parametrize(
    "cohort",
    [
        simulate_cohort(12, 3, effect=6),
        Cohort({"mrna": np.outer(np.arange(60) % 2, np.linspace(0, 9, 40))}),
        simulate_cohort(200, views={"mutation": "binary"}, n_features=5),
        simulate_gradients(200, n_gradients=1, strength=5, features="heavy-tailed", outliers=2),
    ],
)
def test_patients_who_are_only_alike_are_no_copies(cohort):
    assert find_copies(cohort).copy_of.empty


def test_many_copies_of_one_patient_make_no_distinct_group():
    cohort = simulate_gradients(40, widths=(60, 40), strength=0.1)
    twice, _ = with_copies(cohort, ["P00003"] * 12)
    structure = assess_structure(get_method("kmeans", n_clusters=2).fit(twice)).summary["structure"]
    assert (structure["significant"], structure["n_patients"]) == (False, 40)
