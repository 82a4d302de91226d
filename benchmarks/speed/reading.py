"""Loading a 60,000 × 1,100 matrix, beside `pandas.read_csv`.

Each reader runs in a process of its own, so that its peak memory can be told. Imports are not
timed, and the memory that they take is counted.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Row

FEATURES, PATIENTS = 60_000, 1_100
_SCRIPT = """
import sys, time, pandas, omistrat.read.assemble
path = sys.argv[1]
start = time.process_time()
{call}
seconds = time.process_time() - start
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(seconds, int(peak.split()[1]) * 1024)
"""
_OURS = "omistrat.read.read_cohort(path)"
_PANDAS = "pandas.read_csv(path, sep='\\t', index_col=0)"

Draw = Callable[[np.random.Generator, int], np.ndarray]
_CASES: dict[str, tuple[Draw, bool]] = {
    "counts": (lambda rng, n: rng.poisson(rng.lognormal(3, 2.5, n).clip(max=1e6)), False),
    "4 decimals": (lambda rng, n: rng.normal(8, 2, n).round(4), False),
    "17 digits": (lambda rng, n: rng.normal(8, 2, n), False),
    "4 decimals, patients in rows": (lambda rng, n: rng.normal(8, 2, n).round(4), True),
}


def _write(path: Path, draw: Draw, patients_in_rows: bool) -> None:
    rng = np.random.default_rng(0)
    patients = [f"P{number}" for number in rng.permutation(PATIENTS)]
    features = [f"g{number}" for number in range(FEATURES)]
    rows, columns = (patients, features) if patients_in_rows else (features, patients)
    with path.open("wb") as file:
        file.write("\t".join(["patient" if patients_in_rows else "gene", *columns]).encode())
        for row in rows:
            line = pa.BufferOutputStream()
            table = pa.table({"value": draw(rng, len(columns))})
            pyarrow.csv.write_csv(table, line, pyarrow.csv.WriteOptions(include_header=False))
            cells = line.getvalue().to_pybytes()[:-1].replace(b"\n", b"\t")
            file.write(f"\n{row}\t".encode() + cells)


def _measure(call: str, path: Path) -> tuple[float, float]:
    command = [sys.executable, "-c", _SCRIPT.format(call=call), str(path)]
    seconds, peak = subprocess.check_output(command).split()
    return float(seconds), float(peak)


def rows() -> Iterator[Row]:
    """One row for each kind of numbers, and one for the other orientation."""
    array_bytes = 8 * FEATURES * PATIENTS
    for name, (draw, patients_in_rows) in _CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "mrna.tsv")
            _write(path, draw, patients_in_rows)
            # In turns, since on a virtual machine fresh memory costs more than memory just freed.
            turns = [
                (_measure(_OURS, path), _measure(_PANDAS, path))
                for _ in range(1 if patients_in_rows else 3)
            ]
        (ours, our_peak), (theirs, their_peak) = map(min, zip(*turns, strict=True))
        memory = (
            f"peak memory {our_peak / array_bytes:.2f}× the array "
            f"(pandas {their_peak / array_bytes:.2f}×)"
        )
        data = f"{FEATURES:,} × {PATIENTS:,}, {name}"
        yield Row("read_cohort", data, ours, "pandas.read_csv", theirs, check=memory)
