"""What a report costs: CPU seconds for its figures and page, and its size."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.harness import cpu_seconds, markdown
from omistrat import analyse, load_demo, simulate_cohort
from omistrat.report.write import write_report
from omistrat.workflows.result import Result


def cost(name: str, result: Result) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        seconds = cpu_seconds(lambda: write_report("run", result.findings, folder, result.cohort))
        return {
            "cohort": name,
            "figures": len(list((folder / "figures").iterdir())),
            "CPU seconds": f"{seconds:.1f}",
            "report.html (MB)": f"{(folder / 'report.html').stat().st_size / 1e6:.1f}",
        }


def main() -> None:
    demo, large = load_demo(), simulate_cohort(10_000, 7, n_features=100)
    genome_wide = simulate_cohort(1000, 4, views={"mrna": "counts"}, n_features=20_000)
    rows = [
        cost("demo", analyse(demo, compare_to="pam50")),
        cost("demo, --quick", analyse(demo, compare_to="pam50", quick=True)),
        cost("1,000 simulated patients, 20,000 genes", analyse(genome_wide)),
        cost("10,000 simulated patients", analyse(large, method="kmeans", k=7, folds=2)),
    ]
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
