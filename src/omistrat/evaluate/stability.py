"""Do the subtypes come back when the analysis is repeated without some patients?"""

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError
from omistrat.evaluate.folds import Split, refit, run_refits
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.scores import SplitScore, score_split, summarise_splits
from omistrat.findings import Findings
from omistrat.methods.estimator import Method
from omistrat.stats.agreement import cluster_jaccard, match_labels


def assess_stability(
    method: Method, cohort: Cohort, splits: list[Split], outcome: FollowUp | None = None
) -> Findings:
    """Refit a fitted method, preparation included, without each fold, and assign that fold.

    Returns
    -------
    ``summary.stability``, the mean ARI between each refit and the all-patient fit on the training
    patients; ``summary.cross_validation``, from `summarise_splits`. Tables: ``folds`` (repeat,
    fold and the figures of `SplitScore`), ``subtype_stability`` (subtype, patients, jaccard,
    confidence), ``confidence`` (patient, subtype, and the share of refits that put the patient
    there: confidence over all, held_out over those that left them out) and ``resampled_subtypes``
    (patient, and each refit's own labels).
    """

    def score(split: Split) -> SplitScore:
        fit = refit(method, cohort.subset(split.train))
        return score_split(fit, cohort.subset(split.test), outcome)

    results = run_refits(score, splits, cohort, "Cross-validating")
    pairs = zip(splits, results, strict=True)
    scored = [(split, result) for split, result in pairs if isinstance(result, SplitScore)]
    refusals = [result for result in results if isinstance(result, InputError)]
    notes = [f"{len(refusals)} of {len(splits)} refits failed: {each}" for each in refusals[:1]]
    if not scored:
        return Findings({"stability": None}, notes={"stability": notes})

    subtypes = method.subtypes_.sort_index()
    folds = pd.DataFrame(
        {"repeat": split.repeat, "fold": split.fold, **result.agreement(subtypes), **result.figures}
        for split, result in scored
    ).dropna(axis=1, how="all")
    summary = summarise_splits(folds) | {"refits": len(folds)}
    confidence = _confidence(subtypes, [result for _, result in scored])
    overlaps = [_overlaps(subtypes, result.train) for _, result in scored]
    by_subtype = confidence.groupby("subtype")["confidence"].agg(patients="size", confidence="mean")
    by_subtype.insert(1, "jaccard", pd.concat(overlaps, axis=1).mean(axis=1))
    resampled = {
        f"repeat_{split.repeat}_fold_{split.fold}": pd.concat([result.train, result.test])
        for split, result in scored
    }
    tables = {
        "folds": folds,
        "subtype_stability": by_subtype.reset_index(),
        "confidence": confidence,
        "resampled_subtypes": pd.DataFrame(resampled, subtypes.index).reset_index(),
    }
    return Findings(
        {"stability": summary["ari"], "cross_validation": summary}, tables, {"stability": notes}
    )


def _overlaps(subtypes: pd.Series, train: pd.Series) -> pd.Series:
    own = subtypes.loc[train.index].to_numpy()
    return pd.Series(cluster_jaccard(own, train.to_numpy()), np.unique(own))


def _confidence(subtypes: pd.Series, scores: list[SplitScore]) -> pd.DataFrame:
    trained: list[pd.Series] = []
    held_out: list[pd.Series] = []
    for score in scores:
        partner = match_labels(subtypes.loc[score.train.index].to_numpy(), score.train.to_numpy())
        for found, labels in ((trained, score.train), (held_out, score.test)):
            found.append(subtypes.loc[labels.index] == partner[labels.to_numpy()])
    return (
        subtypes.to_frame()
        .assign(
            confidence=pd.concat(trained + held_out).groupby(level=0).mean(),
            held_out=pd.concat(held_out).groupby(level=0).mean(),
        )
        .reset_index()
    )
