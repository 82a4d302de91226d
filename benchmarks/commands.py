"""Whole commands on all cores, from starting Python to the saved report: wall time and memory.

``python -m benchmarks.commands [demo] [snftool] [cohorts] [cores] [large] [huge] [compare]``

`snftool` needs the R package SNFtool.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.cohorts import planted, write_folder
from benchmarks.harness import PEER_VIEWS, data_folder, markdown, snftool_seconds

Record = dict[str, str]


def timed(label: str, *arguments: object) -> Record:
    """One command. Its memory is its own peak, or that of all its processes together."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "omistrat", *map(str, arguments)]
        start = time.perf_counter()
        with (
            subprocess.Popen(
                command, cwd=scratch, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as running,
            ThreadPoolExecutor(1) as watcher,
        ):
            together = watcher.submit(_peak_with_workers, psutil.Process(running.pid))
            _, status, usage = os.wait4(running.pid, 0)
            seconds = time.perf_counter() - start
        if status or not ("--help" in command or list(Path(scratch).glob("*/report.html"))):
            raise SystemExit(f"Failed: {' '.join(command)}")
    megabytes = max(usage.ru_maxrss * 1024, together.result()) / 1e6
    return {
        "command": label,
        "CPU (s)": f"{usage.ru_utime + usage.ru_stime:.2f}",
        "wall (s)": f"{seconds:.2f}",
        "MB": f"{megabytes:,.0f}",
    }


def _peak_with_workers(command: psutil.Process) -> int:
    """Bytes, sampled while it has workers. Pages that processes share count once."""
    peak = 0
    while command.is_running():
        with contextlib.suppress(psutil.Error):
            if workers := command.children(recursive=True):
                peak = max(peak, sum(each.memory_full_info().pss for each in (command, *workers)))
        time.sleep(0.25)
    return peak


def demo() -> Iterator[Record]:
    """What a new user runs first."""
    for arguments in ("--help", "demo --quick", "demo"):
        yield timed(f"`{arguments}`", *arguments.split())


def snftool() -> Iterator[Record]:
    """A whole run in turn with one bare SNFtool fit on the same cohort; then one new patient."""
    folder = data_folder() / "cohorts" / "tcga_brca"
    with tempfile.TemporaryDirectory() as scratch:
        patient, result = Path(scratch, "patient"), Path(scratch, "result")
        _in_own_process(_write_first_patient, folder, patient)
        for _ in range(3):
            seconds = _in_own_process(snftool_seconds, folder.name)
            yield {"command": "SNFtool, one fit", "CPU (s)": f"{seconds:.2f}"}
            yield timed("`run` tcga_brca", "run", folder)
        command = [sys.executable, "-m", "omistrat", "run", folder, "--out", result]
        subprocess.run(command, check=True, capture_output=True)
        for _ in range(3):
            yield timed("`predict`, one patient", "predict", result, patient)


def _write_first_patient(folder: Path, patient: Path) -> None:
    patient.mkdir()
    for view in PEER_VIEWS:
        first = pd.read_csv(folder / f"{view}.tsv.gz", sep="\t", index_col=0, usecols=[0, 1])
        first.to_csv(patient / f"{view}.tsv", sep="\t")


def cohorts() -> Iterator[Record]:
    """A default run on each TCGA cohort."""
    for folder in sorted((data_folder() / "cohorts").glob("tcga_*")):
        yield timed(f"`run` {folder.name}", "run", folder)


def cores() -> Iterator[Record]:
    """What a second core gives `compare`."""
    for name, methods in (("tcga_brca", ()), ("tcga_brca_2012", ("--method", "all"))):
        for jobs in (1, 2):
            options = *methods, "--jobs", str(jobs)
            label = f"`compare {' '.join(options)}` {name}"
            yield timed(label, "compare", data_folder() / "cohorts" / name, *options)


def large() -> Iterator[Record]:
    """A cohort of pan-cancer size, and a methylation array."""
    for shape in ((10_000, 5000, 8, 3), (800, 450_000, 4, 1)):
        yield _on_planted("run", shape)


def huge() -> Iterator[Record]:
    """A biobank."""
    yield _on_planted("run", (100_000, 2000, 5, 2))


def compare() -> Iterator[Record]:
    """How a default comparison grows with the cohort."""
    for n_patients in (1000, 10_000):
        yield _on_planted("compare", (n_patients, 2000, 5, 2))


def _on_planted(command: str, shape: tuple[int, int, int, int]) -> Record:
    with tempfile.TemporaryDirectory() as folder:
        _in_own_process(_write, shape, Path(folder))
        label = "`{0}`, {1:,} patients × {4} × {2:,} features".format(command, *shape)
        return timed(label, command, folder)


def _in_own_process(work: Callable[..., object], *arguments: object) -> object:
    """A child's peak memory starts from its parent's, which must so stay small."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


def _write(shape: tuple[int, int, int, int], folder: Path) -> None:
    write_folder(planted(*shape), folder)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (demo, snftool, cohorts, cores, large, huge, compare)}
    for wanted in sys.argv[1:] or parts:
        print(markdown(pd.DataFrame(parts[wanted]())), end="\n\n", flush=True)
