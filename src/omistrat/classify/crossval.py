"""Repeated, stratified, nested cross-validation of integration and learners."""

import warnings
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from omistrat.classify.features import Features, OmicsFeatures, clinical_features
from omistrat.classify.learners import Fit, Learner
from omistrat.classify.survival_learners import SurvivalFit, SurvivalLearner
from omistrat.classify.survival_targets import SurvivalTarget
from omistrat.classify.targets import Target
from omistrat.cohort import Cohort
from omistrat.linalg import Array
from omistrat.methods.estimator import Method
from omistrat.parallel import random_stream, run_tasks
from omistrat.stats.folds import stratified_folds

BASELINES = MAJORITY, CLINICAL, CONFOUNDERS = "majority", "clinical", "confounders"
COMBINED = "clinical and omics"
_DECIMALS = 9

# A target's name and a model's.
Key = tuple[str, str]
AnyLearner = Learner | SurvivalLearner
# Held-out scores, and the features' importances.
_Scored = dict[Key, tuple[Array, pd.Series | None]]


@dataclass(frozen=True)
class Design:
    """What is cross-validated.

    Attributes
    ----------
    method, k
        The preparation and, unless `k` is None, the integration for that many clusters.
    learners, survival_learners
        For targets of classes, and of survival.
    baselines
        The columns of each model without omics, by its target and its name.
    """

    method: Method
    k: int | None
    learners: Sequence[Learner]
    survival_learners: Sequence[AnyLearner] = ()
    baselines: Mapping[Key, pd.DataFrame] = field(default_factory=dict)
    folds: int = 5
    repeats: int = 10
    seed: int = 0

    def learners_of(self, target: Target) -> Sequence[AnyLearner]:
        """The learners for this kind of target. The summary is of the first."""
        return self.survival_learners if isinstance(target, SurvivalTarget) else self.learners


@dataclass(frozen=True)
class HeldOut:
    """`folds` is repeats × patients, and each of `scores` is repeats × patients × classes.

    `strata` numbers, for a target that has confounders, the patients who are alike in all of them.
    """

    folds: Array
    strata: dict[str, Array] = field(default_factory=dict)
    scores: dict[Key, Array] = field(default_factory=dict)
    importances: dict[Key, list[pd.Series]] = field(default_factory=dict)


def cross_validate(
    cohort: Cohort,
    targets: Sequence[Target],
    design: Design,
    *,
    omics: bool = True,
    importances: bool = True,
) -> HeldOut:
    """Score each patient of a canonical cohort with models that never saw them, in each repeat.

    Without `omics`, only the models that see the baselines' columns are fitted.
    """
    owners = targets[0].owners
    strata = [_stratum(target) for target in sorted(targets, key=lambda t: (t.n_events, t.name))]
    streams = (random_stream(design.seed, repeat) for repeat in range(design.repeats))
    folds = [stratified_folds(strata, design.folds, rng)[owners] for rng in streams]
    result = HeldOut(np.array(folds))
    tasks = [(repeat, fold) for repeat in range(design.repeats) for fold in range(design.folds)]

    def run(task: tuple[int, int]) -> _Scored:
        held = result.folds[task[0]] == task[1]
        return _Fold(cohort, design, held, task).run(targets, omics, importances)

    with warnings.catch_warnings(record=True) as raised:
        # A weakly penalised fit that stops early is judged like any other: on held-out patients.
        warnings.simplefilter("ignore", ConvergenceWarning)
        # scikit-learn 1.10 renames it, but C is the one spelling that all supported versions take.
        warnings.filterwarnings("ignore", "'C' was deprecated", FutureWarning)
        scored = run_tasks(run, tasks, "Cross-validating")
    # Forests reset the filters as they fit. Side by side they warn of that, past any filter.
    for each in raised:
        if "sklearn.utils.parallel" not in str(each.message):
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    for (repeat, fold), own in zip(tasks, scored, strict=True):
        for key, (scores, shares) in own.items():
            if key not in result.scores:
                result.scores[key] = np.zeros((*result.folds.shape, scores.shape[1]))
            result.scores[key][repeat, result.folds[repeat] == fold] = scores.round(_DECIMALS)
            if shares is not None:
                result.importances.setdefault(key, []).append(shares)
    for target in targets:
        known = target.weights(np.zeros((len(cohort), 2)))
        prior = np.bincount(target.codes[target.known], known, len(target.classes)) / known.sum()
        result.scores[target.name, MAJORITY] = np.tile(prior, (*result.folds.shape, 1))
    return result


def _stratum(target: Target) -> Array:
    """A stratum for each patient: of their samples', the rarest."""
    strata, own = np.full(target.owners.max() + 1, -1), target.strata
    sizes = [len(set(target.owners[own == code])) for code in range(own.max() + 1)]
    for code in np.argsort(-np.array(sizes)):
        strata[target.owners[own == code]] = code
    return strata


class _Fold:
    """One split of the patients, and every model's scores for those held out."""

    def __init__(self, cohort: Cohort, design: Design, held: Array, task: tuple[int, int]) -> None:
        self._cohort, self._design, self._held, self._task = cohort, design, held, task

    def run(self, targets: Sequence[Target], omics: bool, importances: bool) -> _Scored:
        """Without `omics`, only the models that see the baseline's columns."""
        scored: _Scored = {}
        for target in targets:
            learners = self._design.learners_of(target)
            for learner in learners if omics else ():
                fit, _, test = self._fit(target, learner.name, learner, self._omics)
                rotated = learner.is_geometric
                shares = self._omics.importances(fit, rotated=rotated) if importances else None
                scored[target.name, learner.name] = fit.score(test), shares
            for name in (CLINICAL, CONFOUNDERS):
                if (target.name, name) in self._design.baselines:
                    scored |= self._baseline(target, name, learners[0])
        return scored

    @cached_property
    def _omics(self) -> OmicsFeatures:
        design, cohort, held = self._design, self._cohort, self._held
        return OmicsFeatures(design.method, design.k, cohort[~held], cohort[held], design.seed)

    def _baseline(self, target: Target, name: str, first: AnyLearner) -> _Scored:
        """A model of columns and, for survival, the omics fitted to what the clinical leaves."""
        table = self._design.baselines[target.name, name]
        columns = clinical_features(table[~self._held], table[self._held])
        learner: AnyLearner = SurvivalLearner("cox")
        if not isinstance(target, SurvivalTarget) and isinstance(first, Learner):
            learner = Learner("logistic", first.imbalance)
        clinical, train, test = self._fit(target, name, learner, columns)
        scored: _Scored = {(target.name, name): (clinical.score(test), None)}
        if (
            name == CLINICAL
            and isinstance(clinical, SurvivalFit)
            and isinstance(first, SurvivalLearner)
        ):
            offset = clinical.log_hazard(train)
            both, _, omics = self._fit(target, COMBINED, first, self._omics, offset)
            scores = cast(SurvivalFit, both).score(omics, clinical.log_hazard(test))
            scored[target.name, COMBINED] = scores, None
        return scored

    def _fit(
        self,
        target: Target,
        name: str,
        learner: AnyLearner,
        features: Features,
        offset: Array | None = None,
    ) -> tuple[Fit | SurvivalFit, Array, Array]:
        """The fit, the rows that it learned from, and those held out."""
        stream = zlib.crc32(f"{target.name} {name}".encode())
        rng, training = random_stream(self._design.seed, *self._task, stream), ~self._held
        train, test = features.rotated if learner.is_geometric else (features.train, features.test)
        if isinstance(learner, Learner):
            rows = target.known[training]
            labels = target.codes[training][rows]
            return learner.fit(train[rows], labels, len(target.classes), rng), train[rows], test
        survival, rows = cast(SurvivalTarget, target), target.usable[training]
        time, event = survival.time[training][rows], survival.event[training][rows]
        fit = learner.fit(train[rows], time, event, survival.horizon, rng, offset)
        return fit, train[rows], test
