"""Do the subtypes come back when the analysis is repeated without some patients?"""

from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError
from omistrat.evaluate.confidence import given_views
from omistrat.evaluate.folds import Split, refit, run_refits
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.scores import SplitScore, score_split, summarise_splits
from omistrat.findings import Findings
from omistrat.methods.estimator import Method
from omistrat.methods.structure import outcome_free_views
from omistrat.methods.structure.boundaries import subtype_codes
from omistrat.stats.agreement import cluster_jaccard, match_labels


class CrossValidation(TypedDict, total=False):
    """The design, and means over the refits. Those of survival need follow-up."""

    folds: int
    repeats: int
    refits: int
    ari: float
    nmi: float
    jaccard: float
    ari_held_out: float
    rejection_rate: float
    logrank_rejection_rate: float
    held_out_rejection_rate: float
    held_out_logrank_rejection_rate: float
    held_out_concordance: float
    held_out_concordance_covariates: float


class StabilitySummary(TypedDict):
    """The mean ARI of the refits to the fit on all patients; None if there were no refits."""

    stability: float | None
    cross_validation: NotRequired[CrossValidation]


@dataclass(frozen=True)
class Stability:
    """The findings of cross-validation, and patients × refits of each refit's own labels."""

    findings: Findings
    refits: pd.DataFrame | None = None

    @classmethod
    def untested(cls, *reasons: str) -> "Stability":
        """No refits, and why."""
        return cls(Findings({"stability": None}, notes={"stability": list(reasons)}))


def assess_stability(
    method: Method,
    cohort: Cohort,
    splits: list[Split],
    follow_up: FollowUp | None = None,
    subtypes: pd.Series | None = None,
) -> Stability:
    """Refit a fitted method, preparation included, without each fold, and assign that fold.

    `subtypes` rename or merge the method's clusters. Each refit is then merged likewise, and its
    survival is not tested.

    Returns
    -------
    The findings hold ``summary.stability``, the mean ARI between each refit and the all-patient fit
    on the training patients, and ``summary.cross_validation``. Tables: ``folds`` (repeat, fold and
    the figures of `SplitScore`), ``subtype_stability`` (subtype, patients, jaccard, confidence),
    ``confidence`` (patient, subtype, confidence, and held_out: the share of the refits without the
    patient that put them there) and ``resampled_subtypes`` (patient, and each refit's own labels).
    """
    clusters = method.subtypes_.sort_index()
    subtypes = clusters if subtypes is None else subtypes.reindex(clusters.index)
    numbers, names = subtype_codes(subtypes)
    codes, merged = pd.Series(numbers + 1, clusters.index), len(names) < method.n_clusters_

    def score(split: Split) -> SplitScore:
        fit = refit(method, cohort.subset(split.train))
        found = score_split(fit, cohort.subset(split.test), None if merged else follow_up)
        return _merged(found, codes) if merged else found

    results = run_refits(score, splits, cohort, "Cross-validating")
    pairs = zip(splits, results, strict=True)
    scored = [(split, result) for split, result in pairs if isinstance(result, SplitScore)]
    refusals = [result for result in results if isinstance(result, InputError)]
    notes = [f"{len(refusals)} of {len(splits)} refits failed: {each}" for each in refusals[:1]]
    if not scored:
        return Stability.untested(*notes)

    folds = pd.DataFrame(
        {"repeat": split.repeat, "fold": split.fold, **result.agreement(codes), **result.figures}
        for split, result in scored
    ).dropna(axis=1, how="all")
    design = {"folds": splits[-1].fold, "repeats": splits[-1].repeat, "refits": len(folds)}
    summary = design | summarise_splits(folds)
    shares = _shares(codes, [result for _, result in scored])
    shares["confidence"] = given_views(
        shares["confidence"], codes, outcome_free_views(method, cohort)
    )
    overlaps = [_overlaps(codes, result.train) for _, result in scored]
    by_subtype = shares.groupby(codes).agg(
        patients=("confidence", "size"), confidence=("confidence", "mean")
    )
    by_subtype.insert(1, "jaccard", pd.concat(overlaps, axis=1).mean(axis=1))
    by_subtype.insert(0, "subtype", pd.Series(names, by_subtype.index))
    resampled = {
        f"repeat_{split.repeat}_fold_{split.fold}": pd.concat([result.train, result.test])
        for split, result in scored
    }
    refits = pd.DataFrame(resampled, codes.index)
    tables = {
        "folds": folds,
        "subtype_stability": by_subtype.reset_index(drop=True),
        "confidence": subtypes.to_frame("subtype").join(shares).reset_index(),
        "resampled_subtypes": refits.reset_index(),
    }
    stability = {"stability": summary["ari"], "cross_validation": summary}
    return Stability(Findings(stability, tables, {"stability": notes}), refits)


def _merged(score: SplitScore, codes: pd.Series) -> SplitScore:
    """Each cluster of a refit as the subtype that most of its training patients have."""
    subtype_of = codes.groupby(score.train).agg(lambda own: own.mode().iloc[0])
    return replace(score, train=score.train.map(subtype_of), test=score.test.map(subtype_of))


def _overlaps(codes: pd.Series, train: pd.Series) -> pd.Series:
    own = codes.loc[train.index].to_numpy()
    return pd.Series(cluster_jaccard(own, train.to_numpy()), np.unique(own))


def _shares(codes: pd.Series, scores: list[SplitScore]) -> pd.DataFrame:
    """The share of all refits, and of those that left them out, that give patients their own."""
    trained: list[pd.Series] = []
    held_out: list[pd.Series] = []
    for score in scores:
        partner = match_labels(codes.loc[score.train.index].to_numpy(), score.train.to_numpy())
        for found, labels in ((trained, score.train), (held_out, score.test)):
            found.append(codes.loc[labels.index] == partner[labels.to_numpy()])
    shares = {"confidence": pd.concat(trained + held_out), "held_out": pd.concat(held_out)}
    return pd.DataFrame(
        {name: same.groupby(level=0).mean() for name, same in shares.items()}, codes.index
    )
