"""Time features beside their peers, on one thread, and print the ratios as a Markdown table."""

import argparse
import importlib
import pkgutil

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the thread limit reaches it)
from threadpoolctl import threadpool_limits

from benchmarks import speed
from benchmarks.harness import Row


def _ratio_and_target(row: Row) -> str:
    """Two cells, which are empty unless both sides ran here and now."""
    if row.peer_timing != "live":
        return " | "
    ratio = row.peer_seconds / row.seconds
    return f"{ratio:,.1f}x | {row.target:g}x{' (missed)' if ratio < row.target else ''}"


def main() -> None:
    groups = [module.name for module in pkgutil.iter_modules(speed.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(groups)}; by default all")
    modules = [
        importlib.import_module(f"benchmarks.speed.{group}")
        for group in parser.parse_args().groups or groups
    ]
    with threadpool_limits(1):
        print("| feature | data | ours (s) | peer | peer (s) | ratio | target | check |")
        print("| --- | --- | ---: | --- | ---: | ---: | ---: | --- |")
        for module in modules:
            for row in module.rows():
                print(
                    f"| {row.feature} | {row.data} | {row.seconds:.3g} "
                    f"| {row.peer}, {row.peer_timing} | {row.peer_seconds:.3g} "
                    f"| {_ratio_and_target(row)} | {row.check} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
