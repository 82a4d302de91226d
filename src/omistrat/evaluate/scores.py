"""The figures of one fit, and of one fit on a fold. Everything here pickles."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.evaluate.contributions import view_silhouettes
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.modularity import modularity
from omistrat.evaluate.permutation import best_of_test, small_group_test
from omistrat.limits import ALPHA
from omistrat.linalg import Array
from omistrat.methods.estimator import Method
from omistrat.methods.structure import grade_boundaries, outcome_free_views
from omistrat.prepare.views import Views
from omistrat.stats import agreement
from omistrat.stats.logrank import chi_squared_z, logrank

_PATIENTS_AT_ONCE = 2500
_PERMUTATIONS = 999
# A fold's p-value only has to fall on the right side of 0.05.
_PERMUTATIONS_IN_A_FOLD = 200
# What the share of significant folds is called, for each test.
_REJECTION_RATES = {
    "lrt_p": "rejection_rate",
    "logrank_p": "logrank_rejection_rate",
    "held_out_lrt_p": "held_out_rejection_rate",
    "held_out_logrank_p": "held_out_logrank_rejection_rate",
}
# What a boundary of each grade counts for.
_CREDITS = {"distinct": 1.0, "overlapping": 0.5, "unsupported": 0.0}


@dataclass(frozen=True)
class SplitScore:
    """A fold's subtypes, numbered as its own fit numbers them, and its survival figures.

    Attributes
    ----------
    figures
        logrank_p and lrt_p (subtypes over covariates) on the training patients, NaN where they
        would be circular; held_out_logrank_p, held_out_lrt_p, held_out_concordance and
        held_out_concordance_covariates. Empty without survival.
    """

    train: pd.Series
    test: pd.Series
    figures: dict[str, float]

    def agreement(self, subtypes: pd.Series) -> dict[str, float]:
        """ari, nmi and jaccard to the all-patient `subtypes` in training, and ari_held_out."""
        pair = subtypes.loc[self.train.index].to_numpy(), self.train.to_numpy()
        held_out = subtypes.loc[self.test.index].to_numpy(), self.test.to_numpy()
        return {
            "ari": agreement.adjusted_rand(*pair),
            "nmi": agreement.normalised_mutual_information(*pair),
            "jaccard": agreement.pair_jaccard(*pair),
            "ari_held_out": agreement.adjusted_rand(*held_out) if len(self.test) > 2 else np.nan,
        }


def score_split(fit: Method, held_out: Cohort | Views, follow_up: FollowUp | None) -> SplitScore:
    """Assign the held-out patients by a method fitted on the others, and test survival in both."""
    train = fit.subtypes_
    test = pd.Series(_predicted(fit, held_out) + 1, held_out.patients, name="subtype")
    if follow_up is None:
        return SplitScore(train, test, {})
    figures = _in_sample(fit, follow_up, _PERMUTATIONS_IN_A_FOLD)
    p_values = _p_values(test, follow_up, fit.seed_, _PERMUTATIONS_IN_A_FOLD)
    figures |= {f"held_out_{name}": p for name, p in p_values.items()}
    return SplitScore(train, test, figures | _held_out_concordance(train, test, follow_up))


def _predicted(fit: Method, held_out: Cohort | Views) -> Array:
    """Many patients are prepared a block at a time, since that copies their values twice."""
    if isinstance(held_out, Views) or len(held_out) <= _PATIENTS_AT_ONCE:
        return fit.predict(held_out)
    starts = range(0, len(held_out), _PATIENTS_AT_ONCE)
    blocks = (held_out.patients[start : start + _PATIENTS_AT_ONCE] for start in starts)
    return np.concatenate([fit.predict(held_out.subset(block)) for block in blocks])


def summarise_splits(rows: pd.DataFrame) -> dict[str, float]:
    """Means over rows of `SplitScore` figures and agreement, p-values as the share under 0.05."""
    summary = {}
    for name in rows.columns.drop(["repeat", "fold"], errors="ignore"):
        known = rows[name].dropna()
        if name in _REJECTION_RATES:
            known = known < ALPHA
        summary[_REJECTION_RATES.get(name, name)] = float(known.mean()) if len(known) else np.nan
    return summary


def score_division(fit: Method, cohort: Cohort) -> dict[str, float]:
    """modularity, boundaries (their mean credit, without refits) and distinct_groups of a fit."""
    views = outcome_free_views(fit, cohort)
    graded = grade_boundaries(views, fit.subtypes_)
    credits = [_CREDITS[grade] for grade in graded.table["grade"]]
    return {
        # Rounded, so that the same subtypes tie whatever their preparation.
        "modularity": round(modularity(views, fit.subtypes_), 5),
        "boundaries": float(np.mean(credits or 0)),
        "distinct_groups": len(graded.structure["distinct_groups"]),
    }


def score_fit(fit: Method, follow_up: FollowUp | None) -> dict[str, float]:
    """silhouette (the mean over views) and smallest_subtype of a fit on all patients.

    With survival, also logrank_p, lrt_p and survival_statistic, the log-rank as a normal deviate
    that compares across k. These are NaN if the method used the outcome.
    """
    figures = {
        "silhouette": float(view_silhouettes(fit).mean().mean()),
        "smallest_subtype": int(np.bincount(fit.labels_).min()),
    }
    if follow_up is None:
        return figures
    statistic = np.nan
    follow_up = follow_up.among(fit.patients_)
    if follow_up.event.any() and not fit.uses_outcome:
        test = logrank(
            follow_up.time, follow_up.event, follow_up.labels(fit.subtypes_), permutations=0
        )
        statistic = float(chi_squared_z(test.statistic, test.df)) if test.df else np.nan
    return figures | _in_sample(fit, follow_up, _PERMUTATIONS) | {"survival_statistic": statistic}


def _in_sample(fit: Method, follow_up: FollowUp, most: int) -> dict[str, float]:
    if fit.uses_outcome:
        return {"logrank_p": np.nan, "lrt_p": np.nan}
    return _p_values(fit.subtypes_, follow_up, fit.seed_, most)


def _p_values(subtypes: pd.Series, follow_up: FollowUp, seed: int, most: int) -> dict[str, float]:
    """Both tests, with up to `most` permutations where a subtype is too small for χ²."""
    follow_up = follow_up.among(subtypes.index)
    if not follow_up.event.any():
        return {"logrank_p": np.nan, "lrt_p": np.nan}
    test = logrank(follow_up.time, follow_up.event, follow_up.labels(subtypes), permutations=0)
    permuted = None
    if test.small:
        permuted = best_of_test([subtypes], follow_up.unadjusted(), permutations=most, seed=seed)
    found = {"logrank_p": (permuted or test).p_value}
    if follow_up.terms:
        follow_up = follow_up.with_all_covariates()
        if not follow_up.event.any():
            return found | {"lrt_p": np.nan}
        permuted = small_group_test(subtypes, follow_up, most, seed)
    return found | {"lrt_p": (permuted or follow_up.likelihood_ratio(subtypes)).p_value}


def _held_out_concordance(
    train: pd.Series, test: pd.Series, follow_up: FollowUp
) -> dict[str, float]:
    known = follow_up.with_all_covariates()
    learning, held_out = known.among(train.index), known.among(test.index)
    full = null = np.nan
    if learning.event.any() and held_out.event.any():
        groups = np.unique(learning.labels(train))
        models = learning.likelihood_ratio(train, groups)
        full = held_out.concordance(models.full, held_out.labels(test)[:, None] == groups[1:])
        null = held_out.concordance(models.null) if follow_up.terms else np.nan
    return {"held_out_concordance": full, "held_out_concordance_covariates": null}
