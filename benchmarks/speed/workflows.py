"""Whole commands beside the peers that do part of their work."""

from collections.abc import Iterator

import omistrat
from benchmarks.harness import Row, cpu_seconds, peer_cohort, recorded_seconds

KS, FITS = range(2, 9), 1 + 2 * 5


def rows() -> Iterator[Row]:
    for name in ("tcga_brca_2012", "tcga_brca"):
        cohort = peer_cohort(name)
        options = {"method": "mkkm-mr", "k": KS, "select": "none", "jobs": 1}
        yield Row(
            "`compare`: mkkm-mr, k 2-8, 2 × 5 folds",
            name,
            cpu_seconds(lambda: omistrat.compare(cohort, **options), repeats=2),  # noqa: B023
            f"COPS, {len(KS) * FITS} fits without its evaluation",
            recorded_seconds("COPS MKKM-MR", name) * len(KS) * FITS,
            "recorded",
            target=20,
        )
