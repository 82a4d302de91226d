"""ARI to the published TCGA subtypes of the graph, kernel and consensus methods.

As for the peers' recorded figures: every view, the patients who have them all, and the published
number of subtypes. Our methods use their default preparation.
"""

import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import data_folder
from omistrat import Cohort, get_method
from omistrat.read import read_cohort

PEERS = {"snf": "SNF", "anf": "ANF", "nemo": "NEMO", "kmeans": "kmeans"}
OTHERS = (
    "ls-snf", "ls-snf-sd", "lssd", "spectral", "louvain", "hierarchical", "diana", "kernel-kmeans",
    "mkkm-mr", "ecmc", "consensus", "ensemble-kmeans",
)  # fmt: skip


def complete_cases(name: str) -> Cohort:
    cohort = read_cohort(data_folder() / "cohorts" / name)
    return cohort.subset(cohort.patients[cohort.presence.all(axis=1)])


def agreement(cohort: Cohort, method: str, k: int, **parameters: object) -> float:
    published = cohort.clinical["subtype"].dropna()
    found = get_method(method, n_clusters=k, **parameters).fit(cohort).subtypes_
    return adjusted_rand_score(published, found[published.index])


def print_table(table: pd.DataFrame) -> None:
    table = table.assign(mean=table.mean(axis=1))
    print("| method |", " | ".join(table.columns), "|")
    print("| --- |" + " ---: |" * table.shape[1])
    for name, row in table.iterrows():
        print(f"| {name} |", " | ".join(f"{value:.3f}" for value in row), "|")


def main() -> None:
    recorded = pd.read_csv(data_folder().parent / "peers" / "quality.tsv", sep="\t")
    columns = {}
    for name, peers in recorded.groupby("cohort", sort=False):
        if not set(PEERS.values()) <= set(peers["method"]):
            continue
        cohort, k, scores = complete_cases(name), int(peers["k"].iloc[0]), {}
        for method in (*PEERS, *OTHERS):
            scores[f"`{method}`"] = agreement(cohort, method, k)
            if method in PEERS:
                scores[f"{PEERS[method]} in R"] = peers.set_index("method")["ari"][PEERS[method]]
        columns[name.removeprefix("tcga_")] = scores
    print_table(pd.DataFrame(columns))


if __name__ == "__main__":
    main()
