"""From the records of all tasks to one ranked row for each candidate and k."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omistrat.evaluate.ranking import pareto_fronts, weighted_scores
from omistrat.evaluate.scores import SplitScore, summarise_splits
from omistrat.limits import MIN_SUBTYPE_SIZE
from omistrat.stats.agreement import adjusted_rand, normalised_mutual_information
from omistrat.workflows.comparison.tasks import Job, Record, Task

# A candidate's position, and k.
Key = tuple[int, int]

# The metrics that can be ranked on. Each is at most 1, and higher is better.
WHOLE_FIT_METRICS = ("modularity", "boundaries", "silhouette", "balance")
OMICS_METRICS = (*WHOLE_FIT_METRICS, "stability", "jaccard", "nmi", "ari_held_out")
SURVIVAL_METRICS = ("survival", "rejection_rate", "held_out_rejection_rate", "held_out_concordance")
_EVIDENCE_CAP = 10
LARGEST_SHARE = 0.95


def tabulate(
    job: Job, finished: Mapping[Task, list[Record]], compare_to: list[str]
) -> tuple[pd.DataFrame, dict[Key, pd.Series]]:
    """Every candidate's metrics at every k, by `Key`, and the subtypes of those that ran."""
    by_split = _by_split(job, finished)
    rows, subtypes = {}, {}
    for key, records in sorted(by_split.items()):
        errors = [record["error"] for record in records.values() if record["error"]]
        row: dict[str, Any] = {"method": job.candidates[key[0]].label, "k": key[1]}
        if not errors:
            subtypes[key] = pd.Series(records[None]["train"], job.cohort.patients, name="subtype")
            row |= _across_splits(job, records, subtypes[key]) | _whole(
                job, records[None], subtypes[key]
            )
            for column in compare_to:
                row |= _against_known(subtypes[key], job.cohort.clinical[column])
        rows[key] = row | {"error": errors[0] if errors else None}
    table = pd.DataFrame(list(rows.values()), index=pd.MultiIndex.from_tuples(rows))
    figures = table.drop(columns=["method", "k", "error"]).astype(float).dropna(axis=1, how="all")
    counts = figures.columns.intersection(["distinct_groups", "smallest_subtype"])
    figures = figures.astype(dict.fromkeys(counts, "Int64"))
    return pd.concat([table[["method", "k"]], figures, table["error"]], axis=1), subtypes


def refits_of(job: Job, finished: Mapping[Task, list[Record]], key: Key) -> pd.DataFrame | None:
    """Patients × splits: each refit's own labels, the held-out patients' included."""
    scores = _split_scores(job, _by_split(job, finished)[key])
    labels = {number: pd.concat([each.train, each.test]) for number, each in enumerate(scores)}
    return pd.DataFrame(labels) if labels else None


def _by_split(
    job: Job, finished: Mapping[Task, list[Record]]
) -> dict[Key, dict[int | None, Record]]:
    by_split: dict[Key, dict[int | None, Record]] = defaultdict(dict)
    for task in job.tasks():
        for record in finished[task]:
            by_split[record["candidate"], record["k"]][task.split] = record
    return by_split


def rank(
    table: pd.DataFrame, subtypes: Mapping[Key, pd.Series], weights: Mapping[str, float]
) -> pd.DataFrame:
    """The table with `score`, `pareto_front`, `pareto` and `lopsided`, best first.

    Splitting off a few outliers is stable and leaves a gap, so rows that are `lopsided`
    come after the others, on later fronts. Those without a score follow, and failures come last.
    """
    metrics = table.reindex(columns=list(weights))
    score = weighted_scores(metrics, weights)
    ran = table["error"].isna()
    lopsided = pd.Series(
        [key in subtypes and _is_lopsided(subtypes[key]) for key in table.index], table.index
    )
    fronts = np.zeros(len(table), dtype=int)
    for tier in (ran & ~lopsided, lopsided):
        fronts[tier] = fronts.max() + pareto_fronts(metrics[tier].to_numpy())
    ranked = table.copy()
    ranked.insert(2, "score", score)
    ranked.insert(3, "pareto_front", pd.Series(fronts, table.index, "Int64").where(ran))
    ranked.insert(4, "pareto", fronts == 1)
    ranked.insert(5, "lopsided", lopsided)
    return ranked.iloc[np.lexsort([-score.fillna(0), lopsided, score.isna(), ~ran])]


def _is_lopsided(subtypes: pd.Series) -> bool:
    sizes = subtypes.value_counts()
    return bool(sizes.min() < MIN_SUBTYPE_SIZE or sizes.max() > LARGEST_SHARE * len(subtypes))


def method_agreement(ranked: pd.DataFrame, subtypes: Mapping[Key, pd.Series]) -> pd.DataFrame:
    """The ARI between every two methods at the winner's k: method, other, k, ari."""
    k = ranked["k"].iloc[0]
    alike = {ranked.loc[key, "method"]: labels for key, labels in subtypes.items() if key[1] == k}
    return pd.DataFrame(
        [
            (method, other, k, adjusted_rand(these.to_numpy(), those.to_numpy()))
            for method, these in alike.items()
            for other, those in alike.items()
        ],
        columns=["method", "other", "k", "ari"],
    )


def _split_scores(job: Job, records: Mapping[int | None, Record]) -> list[SplitScore]:
    """What each split left, with its patients' ids again."""
    return [
        SplitScore(
            pd.Series(records[position]["train"], split.train),
            pd.Series(records[position]["test"], split.test),
            records[position]["figures"],
        )
        for position, split in enumerate(job.splits)
    ]


def _across_splits(
    job: Job, records: Mapping[int | None, Record], subtypes: pd.Series
) -> dict[str, Any]:
    rows = [score.agreement(subtypes) | score.figures for score in _split_scores(job, records)]
    means = summarise_splits(pd.DataFrame(rows, dtype=float)) if rows else {}
    return {"stability" if name == "ari" else name: value for name, value in means.items()}


def _whole(job: Job, record: Record, subtypes: pd.Series) -> dict[str, Any]:
    figures = dict(record["figures"])
    sizes = subtypes.value_counts()
    figures["balance"] = sizes.min() / sizes.mean()
    p_value = figures.get("lrt_p" if job.follow_up and job.follow_up.terms else "logrank_p")
    if p_value is not None:
        figures["survival"] = -np.log10(max(p_value, 10.0**-_EVIDENCE_CAP)) / _EVIDENCE_CAP
    return figures


def _against_known(subtypes: pd.Series, known: pd.Series) -> dict[str, float]:
    labelled = known.notna()
    pair = subtypes[labelled].to_numpy(), pd.factorize(known[labelled])[0]
    return {
        f"ari_{known.name}": adjusted_rand(*pair),
        f"nmi_{known.name}": normalised_mutual_information(*pair),
    }
