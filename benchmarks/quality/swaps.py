"""Swap samples between patients of different subtypes, and count what `check_samples` finds.

    python benchmarks/quality/swaps.py DATA/cohorts tcga_brca tcga_lgg

Each view of expression, methylation, miRNA or protein is tampered with in turn. Untouched patients
who are flagged include the mix-ups that a public cohort already holds.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat import Cohort, read_cohort
from omistrat.evaluate.samples import check_samples
from omistrat.knowledge.assays import assay_of


def swapped_pairs(labels: pd.Series, pairs: int, rng: np.random.Generator) -> dict[str, str]:
    partners: dict[str, str] = {}
    while len(partners) < 2 * pairs:
        first, second = rng.choice(labels.index.difference(list(partners)), 2, replace=False)
        if labels[first] != labels[second]:
            partners |= {first: second, second: first}
    return partners


def trials(cohort: Cohort, repeats: int) -> pd.DataFrame:
    dense = [v for v in cohort.views if assay_of(cohort, v) not in ("mutation", "copy number")]
    rng, rows = np.random.default_rng(1), []
    for view in dense:
        linked = cohort.presence[view] & (cohort.presence[dense].sum(axis=1) > 1)
        labels = cohort.clinical.loc[linked, "subtype"].dropna()
        for _ in range(repeats):
            partners = swapped_pairs(labels, int(np.clip(len(labels) // 50, 1, 4)), rng)
            tampered = cohort.with_view(view, cohort.views[view].rename(index=partners))
            table = check_samples(tampered).tables.get("sample_checks")
            flagged = set()
            if table is not None:
                flagged = set(table.loc[table["check"].isin(["swap", "mismatch"]), "patient"])
            false = len(flagged - set(partners)) / (len(cohort) - len(partners))
            rows += [(view, patient in flagged, false) for patient in partners]
    return pd.DataFrame(rows, columns=["view", "found", "untouched_flagged"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cohorts", nargs="+")
    parser.add_argument("--repeats", type=int, default=4)
    given = parser.parse_args()
    for name in given.cohorts:
        table = trials(read_cohort(given.folder / name), given.repeats)
        by_view = table.groupby("view")["found"].mean().round(2).to_dict()
        found, false = table["found"].mean(), table["untouched_flagged"].mean()
        print(
            f"{name}: {found:.0%} of {len(table)} found, {false:.1%} of others flagged; {by_view}"
        )


if __name__ == "__main__":
    main()
