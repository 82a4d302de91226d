import json

import numpy as np
import pandas as pd
import pytest

from omistrat.storage import whole_file, write_json, write_table


def test_a_failed_write_spares_the_file_that_was_there(tmp_path):
    (path := tmp_path / "model").write_text("good")
    with pytest.raises(OSError, match=r"model'$"), whole_file(path) as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["good"]


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "+cmd", "-2+3", "-2.5e3", "+", "TP53"]
    write_table(pd.DataFrame({"=id": cells, "value": -1.5}), tmp_path / "t.tsv")
    written = pd.read_csv(tmp_path / "t.tsv", sep="\t")
    assert written["'=id"].tolist() == ["'=1+1", "'@SUM(A1)", "'+cmd", "'-2+3", *cells[4:]]
    assert (written["value"] == -1.5).all()


def test_json_is_strict(tmp_path):
    write_json({1: [np.float32("nan"), np.inf, np.int64(3), np.True_]}, tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text()) == {"1": [None, None, 3, True]}
