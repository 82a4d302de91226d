import json
import re

import numpy as np
import pandas as pd
import pytest

import omistrat
from omistrat import Cohort, simulate_cohort
from omistrat.predict.train import train_model
from omistrat.report.verdict import verdict


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(300)


@pytest.fixture(scope="module")
def model(cohort, tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "model.omistrat"
    omistrat.analyse(cohort[:150], method="kmeans", k=3, quick=True).model.save(path)
    return path


def write(cohort, folder, views):
    folder.mkdir()
    for name in views:
        cohort.views[name].T.to_csv(folder / f"{name}.tsv", sep="\t")
    return folder


def read_subtypes(folder):
    return pd.read_csv(folder / "subtypes.tsv", sep="\t", index_col=0, dtype={"subtype": str})


def test_subtypes_and_their_survival_replicate(model, cohort):
    summary = omistrat.assign(model, cohort[150:]).summary
    assert summary["agreement"]["subtype"]["ari"] > 0.95
    assert summary["survival"]["p_value"] < 1e-3
    assert summary["replication"]["replicates"]
    assert summary["replication"]["concordance"] > 0.55
    assert sum(summary["sizes"]) + summary["n_unassigned"] == 150


def test_a_survival_difference_in_the_wrong_order_does_not_replicate(model):
    reversed_risk = simulate_cohort(300, hazard_ratio=0.4)[150:]
    summary = omistrat.assign(model, reversed_risk).summary
    assert summary["survival"]["p_value"] < 0.01
    assert not summary["replication"]["replicates"]


def test_one_patient_in_a_file_gets_the_answer_of_the_whole_file(command, model, cohort, tmp_path):
    answers = []
    for name, patients in (("all", cohort[150:]), ("one", cohort[150:151])):
        data = write(patients, tmp_path / name, ["mirna", "methylation"])
        patients.clinical.to_csv(data / "clinical.tsv", sep="\t")
        assert command("predict", model.parent, data, "--out", tmp_path / f"{name}-out").status == 0
        answers.append(read_subtypes(tmp_path / f"{name}-out"))
    pd.testing.assert_frame_equal(answers[0][:1], answers[1], check_dtype=False)


def test_repeated_features_are_merged_without_looking_at_other_patients(model, cohort, tmp_path):
    frame = cohort.views["mrna"][150:].T * 0.5
    twice = pd.concat(
        [frame + 0.2, frame.sample(frac=1, axis=1, random_state=0).set_axis(frame.columns, axis=1)]
    )
    twice.to_csv(tmp_path / "mrna.tsv", sep="\t")
    together = omistrat.assign(model, tmp_path / "mrna.tsv").tables["probabilities"]
    twice.iloc[:, :1].to_csv(tmp_path / "mrna.tsv", sep="\t")
    alone = omistrat.assign(model, tmp_path / "mrna.tsv").tables["probabilities"]
    pd.testing.assert_frame_equal(alone, together[:1])


def test_unassigned_is_written_and_the_config_repeats(command, model, cohort, tmp_path):
    frame = cohort.views["mrna"][150:170].copy()
    frame.iloc[0] = 0.0
    data = write(Cohort({"mrna": frame}), tmp_path / "data", ["mrna"])
    first, second = tmp_path / "a", tmp_path / "b"
    assert command("predict", model, data, "--out", first).status == 0
    assert read_subtypes(first).iloc[0].tolist() == ["unassigned", 0]
    assert json.loads((first / "summary.json").read_text())["n_unassigned"] >= 1
    assert command("predict", "--config", first / "run.toml", "--out", second).status == 0
    assert (first / "subtypes.tsv").read_bytes() == (second / "subtypes.tsv").read_bytes()


def test_a_cohort_that_is_all_unassigned_still_gets_a_report(model, cohort, tmp_path):
    flat = Cohort({"mrna": cohort.views["mrna"] * 0 + 3.3}, cohort.clinical)
    assert omistrat.assign(model, flat, out=tmp_path / "out").summary["n_unassigned"] == 300


def test_a_reference_comes_from_files(model, cohort, tmp_path):
    shift = np.random.default_rng(0).normal(8, 5, 200)
    moved = Cohort({"array": cohort.views["mrna"] + shift}, cohort.clinical)
    reference = write(moved[150:200], tmp_path / "reference", ["array"])
    result = omistrat.assign(model, moved[200:], reference=reference)
    assert result.summary["agreement"]["subtype"]["ari"] > 0.95
    assert result.summary["n_unassigned"] <= 5
    assert any("reference" in path for path in result.checksums)


def test_wrong_input_exits_with_status_2_and_leaves_nothing(command, model, cohort, tmp_path):
    strange = Cohort({"mrna": cohort.views["mrna"].add_prefix("other_")})
    data, out = write(strange, tmp_path / "data", ["mrna"]), tmp_path / "out"
    for arguments, message in [
        ([], "Give the model"),
        ([model], "Give the data"),
        ([data / "mrna.tsv", data], "not an omistrat model"),
        ([model, data], "No view of the new cohort matches"),
        ([model, data, "--view", "mrna=rna"], "no view in the model"),
    ]:
        finished = command("predict", *arguments, "--out", out)
        assert finished.status == 2
        assert message in finished.err
        assert not out.exists()


def test_real_subgroups_carry_over_to_another_array(real_data):
    kool, cavalli = (
        omistrat.read_cohort(real_data / "cohorts" / f"medulloblastoma_{name}")
        for name in ("kool", "cavalli")
    )
    codes, names = pd.factorize(kool.clinical["subtype"])
    model = train_model(kool, pd.Series(codes, kool.patients)).model
    called = model.predict(cavalli)["subtype"].map(dict(enumerate(names)))
    assert (called == cavalli.clinical["subtype"]).mean() >= 0.9


@pytest.mark.parametrize("n_patients", [1, 30])
@pytest.mark.parametrize("event", [0, 1, "unclear"])
def test_survival_that_cannot_be_tested_does_not_stop_assignment(model, cohort, n_patients, event):
    new = Cohort(cohort[:n_patients].views, cohort.clinical.assign(os_event=event))
    summary = omistrat.assign(model, new).summary
    assert sum(summary["sizes"]) == n_patients
    assert summary.get("survival", {}).get("p_value") is None


def test_the_reference_is_read_as_the_new_patients_are(model, cohort, tmp_path):
    frame = cohort.views["mrna"]
    probes = pd.Series(frame.columns, [f"probe{n}" for n in range(frame.shape[1])], name="gene")
    probes.to_csv(tmp_path / "probes.csv", index_label="probe")
    array = Cohort({"mrna": frame.set_axis(probes.index, axis=1) + 5}, cohort.clinical)
    reference = write(array[150:200], tmp_path / "reference", ["mrna"])
    data = write(array[200:], tmp_path / "data", ["mrna"])
    result = omistrat.assign(model, data, reference=reference, probe_genes=tmp_path / "probes.csv")
    expected = omistrat.assign(model, cohort[200:]).subtypes["subtype"]
    assert (result.subtypes["subtype"] == expected).mean() > 0.9


def statements(result):
    return {each.topic: each for each in verdict("predict", result.findings)}


def test_the_verdict_is_green_only_on_the_training_platform(model, cohort):
    new = Cohort(cohort[150:].views).only_views(["mrna"])
    at_home = statements(omistrat.assign(model, new))
    assert {at_home[topic].tone for topic in ("Tissue", "Confidence", "Recurrence")} == {"good"}
    assert at_home["Replication"].answer == "Not tested."
    moved = statements(omistrat.assign(model, {"mrna": new.views["mrna"] * 3 + 9}))
    assert (moved["Tissue"].answer, moved["Tissue"].tone) == ("Another platform.", "warning")
    assert moved["Confidence"].tone != "good"


def test_one_patients_report_says_what_their_subtype_is(cohort, tmp_path):
    model = train_model(cohort[:150], cohort.clinical["subtype"][:150]).model
    subtype = cohort.clinical["subtype"].iloc[150]
    views = {
        "mrna": cohort.views["mrna"][150:151],
        "mirna": cohort.views["mirna"].iloc[150:151, :3],
    }
    result = omistrat.assign(model.described({subtype: "Inflamed."}), views, out=tmp_path / "out")
    training = cohort.views["mrna"][:150]
    excess = training[cohort.clinical["subtype"][:150] == subtype].mean() - training.mean()
    detail = statements(result)[subtype].detail
    assert detail.startswith("In training: Inflamed. Marked in mrna by high ")
    assert excess[re.search(r"high (\w+)", detail)[1]] > excess.quantile(0.8)
    assert "times the expected events" in detail
    assert "from their mrna." in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_several_cohorts_give_one_forest_plot(model, cohort, tmp_path):
    folders = []
    for name, patients in (("north", cohort[150:225]), ("south", cohort[225:])):
        shift = 20 * (name == "south")
        folders.append(
            write(Cohort({"mrna": patients.views["mrna"] + shift}), tmp_path / name, ["mrna"])
        )
        patients.clinical.to_csv(folders[-1] / "clinical.tsv", sep="\t")
    result = omistrat.assign(model, folders[0], validate_in=folders[1], out=tmp_path / "out")
    table = result.tables["validation_cohorts"].set_index("cohort")
    assert table["with_reference"].to_dict() == {"north": False, "south": True}
    pooled = result.summary["pooled_replication"]
    assert table["hazard_ratio"].min() < pooled["hazard_ratio"] < table["hazard_ratio"].max()
    assert pooled["replicates"]
    assert "south" in (tmp_path / "out" / "figures" / "validation_cohorts.svg").read_text("utf-8")
