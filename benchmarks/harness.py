"""What every benchmark shares: cohorts, the clock, and the peers' times."""

import functools
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from omistrat import Cohort
from omistrat.methods.estimator import Method
from omistrat.prepare.views import Views

PEER_VIEWS = ("mrna", "methylation", "mirna")


@dataclass(frozen=True)
class Row:
    """One feature beside one peer, in CPU seconds on one thread."""

    feature: str
    data: str
    seconds: float
    peer: str
    peer_seconds: float
    # "live": run here and now. "recorded": taken in another run, so it gives no ratio.
    peer_timing: str = "live"
    target: float = 2
    check: str = ""


def data_folder() -> Path:
    """The folder of real cohorts; the peers' recorded results lie beside it."""
    if "OMISTRAT_TEST_DATA" not in os.environ:
        raise SystemExit("Set OMISTRAT_TEST_DATA to the folder that holds cohorts/.")
    return Path(os.environ["OMISTRAT_TEST_DATA"])


@functools.cache
def peer_cohort(name: str) -> Cohort:
    """The three views that the peers were timed on, z-scored, with the clinical table."""
    folder = data_folder() / "cohorts" / name
    views = {}
    for view in PEER_VIEWS:
        frame = pd.read_csv(folder / f"{view}.tsv.gz", sep="\t", index_col=0).T
        frame = frame.fillna(frame.median()).loc[:, frame.std() > 1e-8]
        views[view] = (frame - frame.mean()) / frame.std()
    return Cohort(views, pd.read_csv(folder / "clinical.tsv", sep="\t", index_col=0))


def cpu_seconds(call: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of a few calls."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def cluster_afresh(method: Method, views: Views, ks: list[int]) -> None:
    """Integrate and partition new views, which hold no Gram matrix from an earlier repeat."""
    method.cluster(Views(views.patients, {name: replace(v) for name, v in views.items()}), ks, 0)


def recorded_seconds(tool: str, cohort: str) -> float:
    """A peer's recorded time, from another run and perhaps another machine."""
    timings = pd.read_csv(data_folder().parent / "peers" / "timings.tsv", sep="\t")
    return timings.set_index(["tool", "cohort"]).loc[(tool, cohort), "cpu_s"]


def r_seconds(setup: str, call: str) -> float:
    """CPU seconds of an R call after its setup; NaN where R is not installed."""
    if not shutil.which("Rscript"):
        return float("nan")
    script = f'{setup}\nspent <- system.time({{{call}}})\ncat("\\n", spent[[1]] + spent[[2]])'
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    finished = subprocess.run(
        ["Rscript", "-"], input=script, env=one_thread, capture_output=True, text=True, check=True
    )
    return float(finished.stdout.split()[-1])


def snftool_seconds(name: str) -> float:
    """CPU seconds of one bare SNFtool fit on `peer_cohort`, at k = 4."""
    with tempfile.TemporaryDirectory() as scratch:
        for view, frame in peer_cohort(name).views.items():
            frame.to_csv(Path(scratch, f"{view}.csv"))
        setup = f"""library(SNFtool)
            files <- list.files("{scratch}", full.names = TRUE)
            views <- lapply(files, function(file) as.matrix(read.csv(file, row.names = 1)))"""
        fit = """graphs <- lapply(views, function(x) affinityMatrix(sqrt(dist2(x, x)), 20, 0.5))
            spectralClustering(SNF(graphs, K = 20, t = 20), 4)"""
        return r_seconds(setup, fit)


def markdown(table: pd.DataFrame) -> str:
    """A table as Markdown, with three decimals and blanks for gaps."""
    cells = table.map(lambda c: f"{c:.3f}" if isinstance(c, float) else str(c), na_action="ignore")
    rows = [table.columns, ["---"] * table.shape[1], *cells.fillna("").to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
