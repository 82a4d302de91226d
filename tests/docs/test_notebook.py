import json
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

NOTEBOOK = Path(__file__).parents[2] / "docs" / "tutorial.ipynb"


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_the_notebook_runs_and_finds_what_the_tutorial_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    namespace = {}
    for cell in json.loads(NOTEBOOK.read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec(compile("".join(cell["source"]), cell["id"], "exec"), namespace)
            plt.close("all")
    summary, tables = namespace["summary"], namespace["tables"]
    assert summary["structure"]["distinct_groups"] == [[1, 2], [3]]
    assert abs(tables["continua"]["purity_correlation"].item()) > 0.5
    assert summary["stability"] > 0.9
    assert summary["survival"]["p_value"] > 0.05
    assert not summary["confounders"]
    assert tables["sample_checks"]["check"].tolist().count("swap") == 2
