"""Names, held-out calls and panels."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, InputError, load_model, simulate_cohort
from omistrat.predict.train import train_model


def noise(n_patients, n_features, seed=0):
    values = np.random.default_rng(seed).standard_normal((n_patients, n_features))
    return pd.DataFrame(values).add_prefix("P", axis=0).add_prefix("g")


def test_names_and_descriptions_pass_through_the_file(planted, tmp_path):
    codes = planted.clinical["subtype"].str[-1].astype(int)
    names = codes.map({1: "Luminal", 2: "HER2+", 3: "10"})
    named = train_model(planted, names).model.described({"HER2+": "Amplified."})
    named.save(tmp_path / "model.omistrat")
    model = load_model(tmp_path)
    assert model.subtypes == ("10", "HER2+", "Luminal")
    assert model.descriptions == ("", "Amplified.", "")
    by_number = train_model(planted, codes).model
    assert model.relative_risks == by_number.relative_risks[::-1]
    answers = model.predict(planted)
    assert (answers["nearest"] == names).all()
    assert "probability_HER2+" in answers


def test_patients_without_a_label_take_no_part(planted):
    labels = planted.clinical["subtype"].astype(object)
    labels.iloc[:5], labels.iloc[5:10] = None, "unassigned"
    training = train_model(planted, labels)
    assert sum(training.model.summary["sizes"]) == len(planted) - 10
    assert set(training.held_out.call.index) == set(planted.patients[10:])


def test_a_measurement_is_not_taken_for_subtypes(planted):
    with pytest.raises(InputError, match="whole numbers or names"):
        train_model(planted, pd.Series(np.linspace(0, 1, len(planted)), planted.patients))


def test_held_out_calls_contradict_wrong_labels_and_give_the_accuracy(planted):
    truth = planted.clinical["subtype"].astype(str)
    labels, wrong = truth.copy(), truth.index[truth == truth.iloc[0]][:3]
    labels[wrong] = truth[truth != truth.iloc[0]].iloc[0]
    training = train_model(planted, labels)
    held_out = training.held_out
    assert (held_out.call[wrong] == truth[wrong]).all()
    assert set(held_out.probability_of_label.nsmallest(3).index) == set(wrong)
    accuracy = (held_out.call == labels[held_out.call.index]).mean()
    assert training.findings.summary["model"]["accuracy"] == pytest.approx(accuracy)


def test_labels_that_one_feature_makes_are_learned():
    values = noise(300, 800)
    labels = pd.Series(np.arange(300) % 2 + 1, values.index)
    values["g7"] += 5 * labels
    model = train_model(Cohort({"mrna": values[:150]}), labels[:150]).model
    assert (model.predict(values[150:])["nearest"] == labels[150:]).mean() > 0.93


def test_a_panel_takes_one_of_many_copies_and_then_the_weaker_marker():
    values = noise(240, 200)
    labels = pd.Series(np.arange(240) % 3 + 1, values.index)
    strong = 7 * (labels == 1) + values["g0"]
    values.iloc[:, :20] = 0.3 * values.iloc[:, :20] + strong.to_numpy()[:, None]
    values["g50"] += 4 * (labels == 2)
    training = train_model(Cohort({"mrna": values}), labels, panel=2)
    panel = training.findings.tables["panel"]
    assert sorted(panel["highest_in"]) == [1, 2]
    assert "g50" in set(panel["feature"])
    assert set(training.model.features["mrna"]) == set(panel["feature"])
    answers = training.model.predict({"mrna": values[list(panel["feature"])]})
    assert (answers["nearest"] == labels).mean() > 0.95
    centroids = training.findings.tables["centroids"].set_index("feature")
    assert centroids.loc["g50", "2"] - centroids.loc["g50", "3"] == pytest.approx(4, abs=0.8)


def test_a_panel_is_chosen_inside_cross_validation():
    values = noise(80, 2000)
    labels = pd.Series(np.arange(80) % 2 + 1, values.index)
    findings = train_model(Cohort({"mrna": values}), labels, panel=20).findings
    assert list(findings.tables["panel_accuracy"]["features"]) == [1, 2, 3, 5, 10, 15, 20, 2000]
    assert findings.tables["panel_accuracy"]["accuracy"].max() < 0.7


def test_a_panel_larger_than_the_data_is_all_of_it():
    cohort = simulate_cohort(60, views={"mrna": "counts", "mutation": "binary"}, n_features=12)
    training = train_model(cohort, cohort.clinical["subtype"], panel=100)
    assert training.findings.summary["model"]["panel"] == 24
