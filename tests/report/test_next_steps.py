import html
import re
import shlex

import omistrat


def test_every_command_that_a_run_suggests_works_as_written(
    command, planted_folder, tmp_path, monkeypatch
):
    omistrat.analyse(planted_folder, quick=True, out=tmp_path / "out")
    monkeypatch.chdir(tmp_path / "out")
    lines = re.findall(
        r'<code id="step-\d+">omistrat (.*?)</code>',
        (tmp_path / "out" / "report.html").read_text("utf-8"),
    )
    assert len(lines) == 4
    for line in lines:
        done = command(*shlex.split(html.unescape(line).replace("NEW_DATA", str(planted_folder))))
        assert done.status == 0, (line, done.err)
    assert (tmp_path / "out" / "paper" / "figures" / "kaplan_meier.pdf").is_file()
