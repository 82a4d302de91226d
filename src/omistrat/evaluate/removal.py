"""Robustness as patients are removed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError
from omistrat.evaluate.folds import refit, run_refits
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.permutation import pipeline_test
from omistrat.methods.estimator import Method
from omistrat.parallel import one_blas_thread, random_stream
from omistrat.stats.agreement import adjusted_rand
from omistrat.stats.logrank import logrank

_STREAM = 103


@one_blas_thread()
def remove_patients(
    method: Method,
    cohort: Cohort,
    sizes: Sequence[int],
    *,
    trials: int = 5,
    survival: bool = True,
    permutations: int = 999,
) -> pd.DataFrame:
    """Repeat a fitted method, selection included, on random subsets of its cohort.

    Parameters
    ----------
    sizes
        The numbers of patients to keep.
    trials
        The subsets of each size.
    survival
        Whether to test survival in each subset. After selection by cox that takes a
        `pipeline_test` of up to `permutations` each.

    Returns
    -------
    A row for each subset: kept, removed (a share), trial, ari (to the all-patient fit) and, with
    survival, a valid p_value and at_limit (it is only a bound, which no permutation reached). A
    subset that the method refuses has neither figure.

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> cohort = simulate_cohort()
    >>> method = get_method("kmeans", n_clusters=3).fit(cohort)
    >>> remove_patients(method, cohort, [60], trials=1)["kept"].tolist()
    [60]
    """
    if trials < 1:
        raise InputError(f"trials must be at least 1, not {trials}.")
    for size in sizes:
        if not isinstance(size, int | np.integer) or not method.n_clusters_ < size <= len(cohort):
            raise InputError(
                f"A subset keeps a whole number of patients, from {method.n_clusters_ + 1} to "
                f"{len(cohort):,}, not {size!r}."
            )
    subtypes = method.subtypes_.sort_index()
    follow_up = FollowUp.of(cohort) if survival else None

    def score(task: tuple[int, int]) -> tuple[float, float, bool]:
        rng = random_stream(method.seed_, _STREAM, *task)
        kept = subtypes.iloc[np.sort(rng.choice(len(subtypes), task[0], replace=False))]
        subset = cohort.subset(kept.index)
        found = refit(method, subset).subtypes_
        ari = adjusted_rand(kept.to_numpy(), found.to_numpy())
        if follow_up is None or not (followed := follow_up.among(kept.index)).event.any():
            return ari, np.nan, False
        if method.uses_outcome:
            whole = pipeline_test(method, subset, permutations=permutations)
            return ari, whole.p_value, not whole.exceedances
        groups = followed.time, followed.event, followed.labels(found)
        test = logrank(*groups, permutations=permutations, seed=method.seed_)
        return ari, test.p_value, test.permutation is not None and not test.permutation.exceedances

    tasks = [(int(size), trial + 1) for size in sizes for trial in range(trials)]
    results = run_refits(score, tasks, cohort, "Removing patients")
    rows = [
        (
            size,
            1 - size / len(cohort),
            trial,
            *(result if isinstance(result, tuple) else (np.nan, np.nan, False)),
        )
        for (size, trial), result in zip(tasks, results, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["kept", "removed", "trial", "ari", "p_value", "at_limit"])
    return table.drop(columns=["p_value", "at_limit"]) if follow_up is None else table
