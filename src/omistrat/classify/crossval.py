"""Repeated, stratified, nested cross-validation of integration and learners."""

import warnings
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from omistrat.classify.features import Features, OmicsFeatures, clinical_features
from omistrat.classify.learners import Learner
from omistrat.classify.targets import Target
from omistrat.cohort import Cohort
from omistrat.linalg import Array
from omistrat.methods.estimator import Method
from omistrat.parallel import random_stream, run_tasks
from omistrat.stats.folds import stratified_folds

MAJORITY, CLINICAL = "majority", "clinical"
_DECIMALS = 9

# A target's name and a model's.
Key = tuple[str, str]


@dataclass(frozen=True)
class Design:
    """What is cross-validated.

    Attributes
    ----------
    method, k
        The preparation and, unless `k` is None, the integration for that many clusters.
    clinical
        The columns of the clinical-only baseline.
    """

    method: Method
    k: int | None
    learners: Sequence[Learner]
    clinical: Sequence[str] = ()
    folds: int = 5
    repeats: int = 10
    seed: int = 0


@dataclass(frozen=True)
class HeldOut:
    """`folds` is repeats × patients, and each of `scores` is repeats × patients × classes."""

    folds: Array
    scores: dict[Key, Array] = field(default_factory=dict)
    importances: dict[Key, list[pd.Series]] = field(default_factory=dict)


def cross_validate(
    cohort: Cohort, targets: Sequence[Target], design: Design, *, importances: bool = True
) -> HeldOut:
    """Score each patient of a canonical cohort with models that never saw them, in each repeat."""
    owners = targets[0].owners
    strata = [_stratum(target) for target in sorted(targets, key=lambda t: (t.n_events, t.name))]
    streams = (random_stream(design.seed, repeat) for repeat in range(design.repeats))
    folds = [stratified_folds(strata, design.folds, rng)[owners] for rng in streams]
    result = HeldOut(np.array(folds))
    tasks = [(repeat, fold) for repeat in range(design.repeats) for fold in range(design.folds)]

    def run(task: tuple[int, int]) -> dict[Key, tuple[Array, pd.Series | None]]:
        held = result.folds[task[0]] == task[1]
        return _run_fold(cohort, targets, design, held, task, importances)

    with warnings.catch_warnings(record=True) as raised:
        # A weakly penalised fit that stops early is judged like any other: on held-out patients.
        warnings.simplefilter("ignore", ConvergenceWarning)
        # scikit-learn 1.10 renames it, but C is the one spelling that all supported versions take.
        warnings.filterwarnings("ignore", "'C' was deprecated", FutureWarning)
        outcomes = run_tasks(run, tasks, "Cross-validating")
    # Forests reset the filters as they fit. Side by side they warn of that, past any filter.
    for each in raised:
        if "sklearn.utils.parallel" not in str(each.message):
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    for (repeat, fold), outcome in zip(tasks, outcomes, strict=True):
        for key, (scores, shares) in outcome.items():
            if key not in result.scores:
                result.scores[key] = np.zeros((*result.folds.shape, scores.shape[1]))
            result.scores[key][repeat, result.folds[repeat] == fold] = scores.round(_DECIMALS)
            if shares is not None:
                result.importances.setdefault(key, []).append(shares)
    for target in targets:
        shares = target.counts / target.counts.sum()
        result.scores[target.name, MAJORITY] = np.tile(shares, (*result.folds.shape, 1))
    return result


def _stratum(target: Target) -> Array:
    """A class for each patient: of their samples' classes, the rarest."""
    strata = np.full(target.owners.max() + 1, -1)
    for code in np.argsort(-target.patients):
        strata[target.owners[target.codes == code]] = code
    return strata


def _run_fold(
    cohort: Cohort,
    targets: Sequence[Target],
    design: Design,
    held: Array,
    task: tuple[int, int],
    importances: bool,
) -> dict[Key, tuple[Array, pd.Series | None]]:
    omics = OmicsFeatures(design.method, design.k, cohort[~held], cohort[held], design.seed)
    models: list[tuple[str, Learner, Features]] = [
        (each.name, each, omics) for each in design.learners
    ]
    if design.clinical:
        table = cohort.clinical[list(design.clinical)]
        baseline = Learner("logistic", design.learners[0].imbalance)
        models.append((CLINICAL, baseline, clinical_features(table[~held], table[held])))
    outcome = {}
    for target in targets:
        labels = target.codes[~held]
        known = labels >= 0
        for name, learner, features in models:
            rng = random_stream(design.seed, *task, zlib.crc32(f"{target.name} {name}".encode()))
            rotated = learner.is_geometric
            train, test = features.rotated if rotated else (features.train, features.test)
            fit = learner.fit(train[known], labels[known], len(target.classes), rng)
            wanted = importances and features is omics
            shares = omics.importances(fit, rotated=rotated) if wanted else None
            outcome[target.name, name] = fit.score(test), shares
    return outcome
