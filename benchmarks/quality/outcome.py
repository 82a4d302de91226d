"""Outcome prediction on real proteomes, and its intervals where there is nothing to predict.

``python -m benchmarks.quality.outcome``
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import omistrat
from benchmarks.harness import data_folder, markdown
from omistrat.classify.imbalance import IMBALANCE

SHUFFLES = 60


def receptors(cohort: omistrat.Cohort) -> Iterator[dict[str, object]]:
    for name, target in omistrat.outcome(cohort, target="er,pr,her2").summary["targets"].items():
        yield {
            "target": name,
            "AUROC": target["auroc"],
            "interval": f"{target['auroc_lower']:.2f}-{target['auroc_upper']:.2f}",
            "clinical only": target["baselines"]["clinical"]["auroc"],
        }


def shuffled(cohort: omistrat.Cohort) -> Iterator[dict[str, object]]:
    rng = np.random.default_rng(0)
    columns = {f"s{i}": rng.permutation(cohort.clinical["er"].to_numpy()) for i in range(SHUFFLES)}
    cohort = cohort.with_clinical(pd.DataFrame(columns, cohort.patients))
    for imbalance in IMBALANCE:
        result = omistrat.outcome(cohort, target=list(columns), imbalance=imbalance, repeats=3)
        scores = pd.DataFrame(result.summary["targets"].values())
        covered = (scores["auroc_lower"] <= 0.5) & (scores["auroc_upper"] >= 0.5)
        yield {
            "imbalance": imbalance,
            "mean AUROC": scores["auroc"].mean(),
            "standard deviation": scores["auroc"].std(),
            "interval holds 0.5": f"{covered.sum()} of {SHUFFLES}",
        }


if __name__ == "__main__":
    proteomes = omistrat.read_cohort(data_folder() / "cohorts" / "cptac_brca")
    for measure in (receptors, shuffled):
        print(markdown(pd.DataFrame(measure(proteomes))), end="\n\n", flush=True)
