"""Cross-validation splits, and refitting a method on some of its patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from omistrat.cohort import Cohort
from omistrat.errors import InputError, keyword
from omistrat.methods.estimator import Method
from omistrat.parallel import random_stream, run_tasks
from omistrat.progress import showing, stage
from omistrat.stats.folds import stratified_folds
from omistrat.stats.thinning import stratified_sample

Task = TypeVar("Task")
Done = TypeVar("Done")

_STREAM = 102
# Each refit copies its patients, so past this many values they run one at a time.
_VALUES_SIDE_BY_SIDE = 50_000_000


@dataclass(frozen=True)
class Split:
    """The training and the held-out patients of one fold. `repeat` and `fold` count from 1."""

    repeat: int
    fold: int
    train: pd.Index
    test: pd.Index

    def thinned(self, size: int, strata: pd.Series, seed: int) -> "Split":
        """With about `size` of the training patients, drawn from each of the `strata`."""
        rng = random_stream(seed, _STREAM, self.repeat, self.fold)
        rows = stratified_sample(pd.factorize(strata[self.train])[0], size, rng)
        return replace(self, train=self.train[rows])


def make_splits(
    patients: pd.Index,
    folds: int = 5,
    repeats: int = 2,
    seed: int = 0,
    strata: pd.Series | None = None,
) -> list[Split]:
    """Repeated folds, the same in any order of patients, and even over any `strata`."""
    if not 2 <= folds <= len(patients):
        raise InputError(
            f"{keyword('folds')} must lie between 2 and the {len(patients):,} patients: {folds}."
        )
    if repeats < 1:
        raise InputError(f"{keyword('repeats')} must be at least 1, not {repeats}.")
    patients = patients.sort_values()
    groups = (
        np.zeros(len(patients)) if strata is None else pd.factorize(strata.reindex(patients))[0]
    )
    splits = []
    for repeat in range(repeats):
        fold_of = stratified_folds([groups], folds, random_stream(seed, _STREAM, repeat))
        splits += [
            Split(repeat + 1, fold + 1, patients[fold_of != fold], patients[fold_of == fold])
            for fold in range(folds)
        ]
    return splits


def refit(method: Method, cohort: Cohort) -> Method:
    """Fit a fitted method anew, preparation included, with the k that it ended on.

    A k that was chosen on features selected by survival is chosen again, so that nothing learned
    from a held-out patient's outcome carries over.
    """
    chosen_again = method.n_clusters is None and method.uses_outcome
    fresh: Method = clone(method).set_params(
        random_state=method.seed_,
        n_clusters=None if chosen_again else method.n_clusters or method.n_clusters_,
    )
    return fresh.fit(cohort)


def run_refits(
    work: Callable[[Task], Done], tasks: Sequence[Task], cohort: Cohort, description: str
) -> list[Done | InputError]:
    """`run_tasks`, where a subset that the method refuses gives its reason for a result."""

    def attempt(task: Task) -> Done | InputError:
        try:
            return work(task)
        except InputError as refusal:
            return refusal.with_traceback(None)

    if cohort.shape[0] * cohort.shape[1] <= _VALUES_SIDE_BY_SIDE:
        return run_tasks(attempt, tasks, description)
    results = []
    with stage(description, len(tasks)) as advance, showing(None):
        for task in tasks:
            results.append(attempt(task))
            advance(1)
    return results
