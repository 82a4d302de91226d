import pytest
import typer

import omistrat
from omistrat.cli.app import app

SHARED = {"out", "overwrite", "seed", "jobs", "quick", "config"}


@pytest.mark.parametrize("name", ["demo", "run", "compare", "predict", "outcome", "diff"])
def test_every_command_that_writes_results_takes_the_shared_options(name):
    assert {each.name for each in typer.main.get_command(app).commands[name].params} >= SHARED


def test_outcome_takes_a_range_of_k(planted):
    options = {"target": "subtype", "method": "hpca", "quick": True, "jobs": 1}
    ranged, most = (omistrat.outcome(cohort=planted[:45], k=k, **options) for k in ("2-4", 4))
    assert ranged.summary["targets"] == most.summary["targets"]
    with pytest.raises(omistrat.InputError, match="larger `k=`"):
        omistrat.outcome(planted, k=1, **options)


def test_inspect_reads_as_a_config_file_says(command, tmp_path):
    data, config = tmp_path / "x.csv", tmp_path / "run.toml"
    data.write_text(",a,b\nc,1,2\n")
    config.write_text('patients-in = "rows"\nmethod = "snf"\n[record]\ncommand = "run"\n')
    assert command("inspect", data).status == 2
    assert command("inspect", data, "--config", config).status == 0


def test_assign_takes_a_result_and_one_patient(planted):
    result = omistrat.analyse(planted, method="kmeans", k=3, quick=True, jobs=1)
    patient = planted.views["mrna"].iloc[0]
    answer = omistrat.assign(result, patient)
    assigned = answer.subtypes["subtype"]
    assert "mirna: absent" in answer._repr_html_()
    assert assigned.to_dict() == {patient.name: result.subtypes["subtype"][patient.name]}
