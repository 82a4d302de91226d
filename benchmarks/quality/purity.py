"""Rank correlation of estimated purity with purity from DNA, beside that of ESTIMATE.

    python benchmarks/quality/purity.py DATA/cohorts tcga_brca tcga_kirc

The folder's tcga_purity.tsv is the table of Aran et al., Nat. Commun. 6, 8971 (2015). ABSOLUTE
comes from copy number and LUMP from methylation; ESTIMATE had the expression of every gene.
"""

import argparse
from pathlib import Path

import pandas as pd

from omistrat import Cohort, read_cohort
from omistrat.explain import estimate_microenvironment


def agreement(cohort: Cohort, view: str, published: pd.DataFrame) -> str:
    purity = estimate_microenvironment(Cohort({view: cohort.views[view]}))["purity"]
    table = published.join(purity.set_axis(purity.index.str[:12]), how="inner")
    truth = "ABSOLUTE" if table["ABSOLUTE"].notna().any() else "LUMP"
    table = table.dropna(subset=truth)
    if len(shared := table.dropna(subset="ESTIMATE")) < len(table) / 2:
        return (
            f"{table['purity'].corr(table[truth], 'spearman'):.2f} with {truth}, n = {len(table)}"
        )
    ours, theirs = shared[["purity", "ESTIMATE"]].corrwith(shared[truth], method="spearman")
    return f"{ours:.2f} with {truth} (ESTIMATE {theirs:.2f}), n = {len(shared)}"


def immune_agreement(cohort: Cohort) -> float:
    """Between the immune scores from expression and from methylation."""
    first, second = (
        estimate_microenvironment(cohort.only_views([view]))["immune"]
        for view in ("mrna", "methylation")
    )
    return first.corr(second, "spearman")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cohorts", nargs="+")
    given = parser.parse_args()
    published = pd.read_csv(given.folder / "tcga_purity.tsv", sep="\t", index_col="patient")
    for name in given.cohorts:
        cohort = read_cohort(given.folder / name)
        for view in sorted({"mrna", "methylation"} & cohort.views.keys(), reverse=True):
            print(f"{name}, {view}: {agreement(cohort, view, published)}")
        if {"mrna", "methylation"} <= cohort.views.keys():
            print(f"{name}, the two immune scores: {immune_agreement(cohort):.2f}")


if __name__ == "__main__":
    main()
