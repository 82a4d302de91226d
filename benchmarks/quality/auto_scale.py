"""How the time of `auto` grows from 1,000 to 100,000 patients, at 3 × 500 features."""

import time
from collections.abc import Iterator

from benchmarks.quality.auto import Record, agreement, print_table
from omistrat import get_method, simulate_cohort

VIEWS = dict.fromkeys(("first", "second", "third"), "continuous")


def sizes() -> Iterator[Record]:
    """One default fit with its test, and one at a given k."""
    for n_patients in (1000, 10_000, 100_000):
        cohort = simulate_cohort(n_patients, 5, views=VIEWS, n_features=500, effect=0.4)
        start = time.process_time()
        get_method("auto", n_clusters=5).fit(cohort)
        given = time.process_time() - start
        fit = get_method("auto").fit(cohort)
        seconds = time.process_time() - start - given
        yield {
            "patients": n_patients,
            "CPU s, k given": f"{given:.1f}",
            "CPU s, k chosen and tested": f"{seconds:.1f}",
            "k": fit.n_clusters_,
            "ARI": agreement(fit.subtypes_, cohort),
        }


if __name__ == "__main__":
    print_table(sizes())
