import os
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w

from omistrat import InputError
from omistrat.result_folder import check_destination, claim_folder, files_in, whole_folder


def fill(folder, text, names=("summary.json",), command="run"):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    record = {"command": command, "files": ["run.toml", *names]}
    (folder / "run.toml").write_text(tomli_w.dumps({"note": text, "record": record}))


def content(folder):
    return {
        str(name): (folder / name).read_text()
        for name in files_in(folder)
        if name.name != "run.toml"
    }


@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit, RuntimeError])
def test_an_interrupted_write_leaves_nothing(tmp_path, stop):
    with pytest.raises(stop), whole_folder(tmp_path / "out", "run") as scratch:
        fill(scratch, "half")
        raise stop
    assert not list(tmp_path.iterdir())


def test_earlier_results_go_only_with_overwrite_and_only_once_the_new_are_whole(tmp_path):
    out = tmp_path / "out"
    with whole_folder(out, "run") as scratch:
        fill(scratch, "first")
    (out / "my notes.txt").write_text("mine")
    with pytest.raises(InputError, match="overwrite=True"), whole_folder(out, "run"):
        pass
    with pytest.raises(KeyboardInterrupt), whole_folder(out, "run", overwrite=True):
        raise KeyboardInterrupt
    assert (out / "summary.json").read_text() == "first"
    with whole_folder(out, "run", overwrite=True) as scratch:
        fill(scratch, "second")
    assert (out / "summary.json").read_text() == "second"
    assert (out / "my notes.txt").read_text() == "mine"


@pytest.mark.parametrize("moves", range(4))
def test_an_interrupted_swap_puts_the_earlier_results_back(tmp_path, monkeypatch, moves):
    fill(tmp_path, "first")
    rename, count = Path.rename, iter(range(99))

    def interrupted(source, target):
        rename(source, target)
        if next(count) == moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), whole_folder(tmp_path, "run", overwrite=True) as scratch:
        fill(scratch, "second")
    assert ["first" in path.read_text() for path in tmp_path.iterdir()] == [True, True]


def test_overwrite_never_replaces_a_folder_of_something_else(tmp_path):
    (tmp_path / "mrna.tsv").write_text("data")
    with (
        pytest.raises(InputError, match="leaves it alone"),
        whole_folder(tmp_path, "run", overwrite=True),
    ):
        pass


def test_overwrite_takes_only_listed_files_and_keeps_one_that_is_in_the_way(tmp_path):
    fill(tmp_path, "first", ["tables/stale.tsv", "figures/a.svg"])
    for name in ("tables/mine.tsv", "figures/b.svg"):
        (tmp_path / name).write_text("mine")
    with whole_folder(tmp_path, "run", overwrite=True) as scratch:
        fill(scratch, "second", ["figures/a.svg", "figures/b.svg"])
    assert content(tmp_path) == {
        "figures/a.svg": "second",
        "figures/b.svg": "second",
        "figures/b-kept-1.svg": "mine",
        "tables/mine.tsv": "mine",
    }


def test_format_1_lists_its_files_in_its_report(tmp_path):
    fill(
        tmp_path, "first", ["tables/a.tsv", "tables/mine.tsv", "figures/a.svg", "figures/mine.svg"]
    )
    (tmp_path / "run.toml").write_text('[record]\ncommand = "run"')
    (tmp_path / "report.html").write_text('<div data-figure="a"><details data-table="a">')
    with whole_folder(tmp_path, "run", overwrite=True) as scratch:
        fill(scratch, "second")
    assert set(content(tmp_path)) == {"summary.json", "tables/mine.tsv", "figures/mine.svg"}


def test_a_record_reaches_nothing_outside_its_folder(tmp_path):
    (out := tmp_path / "out").mkdir()
    fill(out, "first", ["../a.txt", str(tmp_path / "b.txt")])
    with whole_folder(out, "run", overwrite=True) as scratch:
        fill(scratch, "second")
    assert set(content(tmp_path)) == {"a.txt", "b.txt", "out/summary.json"}


def test_one_command_never_replaces_the_results_of_another(tmp_path):
    fill(tmp_path, "first")
    with pytest.raises(InputError, match="results of `omistrat run`"):
        check_destination(tmp_path, "diff", overwrite=True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_the_next_command_settles_a_write_that_was_killed_at_any_point(tmp_path):
    names = ["summary.json", "tables/a.tsv"]
    for moves in range(7):
        (tmp_path / str(moves)).mkdir()
        fill(tmp_path / str(moves), "first", names)
    script = f"""
import os, shutil, sys
from pathlib import Path
from omistrat.result_folder import whole_folder
rename = Path.rename
for moves in range(7):
    if not os.fork():
        left = iter(range(moves, 0, -1))
        Path.rename = lambda a, b: (rename(a, b), next(left) == 1 and os._exit(0))
        with whole_folder(Path(sys.argv[1], str(moves)), "run", overwrite=True) as new:
            (new / "tables").mkdir()
            for name in {names}:
                (new / name).write_text("second")
            shutil.copy(Path(sys.argv[1], str(moves), "run.toml"), new)
            moves or os._exit(0)
    os.wait()
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    for moves in range(7):
        check_destination(tmp_path / str(moves), "run", overwrite=True)
        assert content(tmp_path / str(moves)) == dict.fromkeys(
            names, "second" if moves else "first"
        )


def test_no_two_runs_claim_the_same_folder(tmp_path):
    assert [claim_folder(tmp_path / "out").name for _ in range(3)] == ["out", "out-2", "out-3"]


def test_a_loop_of_links_is_refused(tmp_path):
    (tmp_path / "a").symlink_to(tmp_path / "a")
    for out in (tmp_path / "a", tmp_path / "a" / "b"):
        with pytest.raises(InputError, match="a link"):
            check_destination(out, "run", overwrite=False)
