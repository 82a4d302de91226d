import subprocess
import sys

from omistrat import simulate_cohort
from omistrat.predict.train import train_model


def test_one_patient_is_assigned_without_importing_figures_or_scikit_learn(tmp_path):
    cohort = simulate_cohort(60, views={"mrna": "continuous"})
    train_model(cohort, cohort.clinical["subtype"]).model.save(tmp_path / "model.omistrat")
    cohort.views["mrna"].iloc[:1].T.to_csv(tmp_path / "mrna.tsv", sep="\t")
    python = [sys.executable, "-X", "importtime", "-m", "omistrat"]
    arguments = [tmp_path / "model.omistrat", tmp_path / "mrna.tsv", "--out", tmp_path / "out"]
    log = subprocess.run(
        [*python, "predict", *arguments], capture_output=True, text=True, check=True
    ).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "pandas" in imported
    assert not imported & {"matplotlib.axes", "sklearn", "scipy.stats"}
