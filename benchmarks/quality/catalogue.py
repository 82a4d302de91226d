"""Every method's agreement with published subtypes, and what landmarks cost.

``python -m benchmarks.quality.catalogue [easy] [defaults] [newer] [landmarks] [large] [ensemble]``
"""

import functools
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from benchmarks.cohorts import planted
from benchmarks.harness import data_folder, markdown
from omistrat import Cohort, get_method, read_cohort
from omistrat.methods.catalogue import CATALOGUE

LABELLED = (
    "all_chiaretti", "ccle_lineage", "cll_dietrich", "cptac_colon", "dlbcl_genetic",
    "sarcoma_nakayama", "tcga_brca_2012", "tcga_cesc", "tcga_coadread", "tcga_esca", "tcga_gbm",
    "tcga_kipan", "tcga_kirc", "tcga_laml", "tcga_lgg", "tcga_paad", "tcga_sarc", "tcga_thca",
    "tcga_uvm",
)  # fmt: skip
PUBLISHED: dict[str, dict[str, Any]] = {
    "em": {"covariance": "full", "winsorise": False},
    "em-star": {"covariance": "full", "winsorise": False},
    "diana": {"winsorise": False},
    "mofa": {"weigh_factors": False},
    "ecmc": {"rank": 1, "combination": "mkkm-mr"},
    "lracluster": {"spare_factors": 0},
    "pca-inmf": {"spare_factors": 0},
}
NEWER = ("cimlr", "pins", "coca", "mocluster", "lracluster", "mcca", "ensemble")
Record = dict[str, object]


@functools.cache
def as_read(name: str) -> Cohort:
    """A cohort with everyone who has any view."""
    return read_cohort(data_folder() / "cohorts" / name)


def complete(name: str) -> Cohort:
    """Its patients who have every view."""
    cohort = as_read(name)
    return cohort.subset(cohort.patients[cohort.presence.all(axis=1)])


def subtypes(cohort: Cohort, method: str, **parameters: Any) -> pd.Series:
    """The subtypes at the published k."""
    k = cohort.clinical["subtype"].nunique()
    return get_method(method, n_clusters=k, **parameters).fit(cohort).subtypes_


def agreement(found: pd.Series, cohort: Cohort) -> float:
    """ARI to the published classes, on the patients who have one."""
    truth = cohort.clinical["subtype"].dropna()
    return float(adjusted_rand_score(truth.astype(str), found[truth.index]))


def mean_ari(method: str, **parameters: Any) -> float:
    """The mean over the labelled cohorts."""
    cohorts = map(complete, LABELLED)
    return float(np.mean([agreement(subtypes(c, method, **parameters), c) for c in cohorts]))


def easy() -> Iterator[Record]:
    """Squamous against adenocarcinoma of the oesophagus, which every method should find."""
    cohorts = {"complete patients": complete("tcga_esca"), "all patients": as_read("tcga_esca")}
    for method in CATALOGUE:
        yield {"method": method} | {
            n: agreement(subtypes(c, method), c) for n, c in cohorts.items()
        }


def defaults() -> Iterator[Record]:
    """The methods whose defaults differ from the published settings."""
    for method, published in PUBLISHED.items():
        yield {
            "method": method,
            "default": mean_ari(method),
            "published": mean_ari(method, **published),
        }


def newer() -> Iterator[Record]:
    """The ensemble, and the methods that were added for it."""
    for method in NEWER:
        yield {"method": method, "ARI": mean_ari(method)}


def landmarks() -> Iterator[Record]:
    """Half of a real cohort as landmarks, beside clustering all of it."""
    for name in ("tcga_kipan", "tcga_brca_large", "metabric"):
        cohort = complete(name)
        for method in ("snf", "nemo", "kernel-kmeans", "hierarchical"):
            whole = subtypes(cohort, method, n_landmarks=None)
            sampled = subtypes(cohort, method, n_landmarks=len(cohort) // 2)
            yield {
                "cohort": name,
                "method": method,
                "ARI of all": agreement(whole, cohort),
                "ARI of landmarks": agreement(sampled, cohort),
                "ARI between": adjusted_rand_score(whole, sampled),
            }


def large() -> Iterator[Record]:
    """`snf` on six planted groups, in three views of 2,000 features."""
    cohort, start = planted(10_000, 2000, 6), time.process_time()
    labels = get_method("snf").fit(cohort).labels_
    seconds = time.process_time() - start
    yield {"CPU seconds": seconds, "ARI": adjusted_rand_score(cohort.clinical["group"], labels)}


def ensemble() -> Iterator[Record]:
    """The time of the default ensemble on 769 breast tumours."""
    cohort = as_read("tcga_brca")
    for k in (5, None):
        start = time.process_time()
        fit = get_method("ensemble", n_clusters=k).fit(cohort)
        yield {"k given": k, "k": fit.n_clusters_, "CPU seconds": time.process_time() - start}


def main() -> None:
    """Print the tables that the arguments name, by default all."""
    tables = {f.__name__: f for f in (easy, defaults, newer, landmarks, large, ensemble)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or tables:
            print(markdown(pd.DataFrame(tables[name]())), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
