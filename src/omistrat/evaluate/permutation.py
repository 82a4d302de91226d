"""Survival tests that stay valid after the outcome has chosen features, or a winning method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from omistrat.cohort import Cohort
from omistrat.errors import InputError
from omistrat.evaluate.follow_up import FollowUp
from omistrat.linalg import Array, one_hot
from omistrat.methods.estimator import Method
from omistrat.parallel import one_blas_thread, random_stream, run_tasks
from omistrat.prepare.cox import CoxScreen, survival_table
from omistrat.prepare.views import Views
from omistrat.progress import stage
from omistrat.stats.logrank import chi_squared_z, logrank
from omistrat.stats.risk_sets import RiskSets
from omistrat.stats.sequential import PermutationTest, sequential_test

_STREAM = 101
_EXCEEDANCES = 20
_AT_ONCE = 10
_FEWEST_TO_BE_CLEAR = 199


@one_blas_thread()
def pipeline_test(
    method: Method,
    cohort: Cohort,
    *,
    covariates: Sequence[str] = (),
    permutations: int = 999,
    stop_early: bool = True,
) -> PermutationTest:
    """Test the survival of subtypes that the outcome helped to find, by repeating the fit.

    Observed and permuted outcomes go through the same code, which chooses k anew unless the method
    was given one. The statistic is the log-rank with its permutation variance.

    Parameters
    ----------
    method
        Any method with ``select="cox"`` or a step that declares `uses_outcome`, fitted or not.
    covariates
        Clinical columns to adjust for. Outcomes then move only between patients of like risk.
    stop_early
        Stop once 20 permutations have matched the observed statistic, or once the first fifth of
        `permutations`, and at least 199, have all fallen short of it.
    cohort
        The patients, with their survival.

    References
    ----------
    Besag and Clifford, Biometrika 78, 301-304 (1991).

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> method = get_method("kmeans", n_clusters=2, select="cox", n_starts=2)
    >>> pipeline_test(method, simulate_cohort(100, 2, hazard_ratio=8), permutations=19).p_value
    0.05
    """
    pipeline = _pipeline(method, cohort.canonical())
    follow_up = FollowUp.of(cohort, covariates)
    if follow_up is None:
        raise InputError("The permutation test needs a cohort with deaths.")
    residuals = _residuals(follow_up)

    def statistic(labels: Array | None, order: Array) -> float:
        if labels is None:
            return np.nan
        return float(_separations(residuals[order][None], [labels])[0, 0])

    (labels,) = pipeline.labels(None)
    observed = statistic(labels, np.arange(len(residuals)))
    with stage("Repeating the analysis on permuted survival", permutations) as advance:

        def draw(numbers: range) -> Array:
            streams = (random_stream(pipeline.seed, _STREAM, number) for number in numbers)
            orders = np.vstack([follow_up.shuffle(rng) for rng in streams])
            found = list(map(statistic, pipeline.labels(orders), orders))
            advance(len(numbers))
            return np.array(found)

        return sequential_test(
            observed,
            draw,
            permutations,
            enough=_EXCEEDANCES if stop_early else permutations + 1,
            clear_after=max(_FEWEST_TO_BE_CLEAR, permutations // 5) if stop_early else None,
            at_once=_AT_ONCE,
        )


class _WholeFit:
    """A method fitted anew on a cohort, sorted by id, whose outcomes have changed places."""

    def __init__(self, method: Method, cohort: Cohort) -> None:
        self.seed: int = getattr(method, "seed_", method.random_state) or 0
        self._method, self._cohort = method, cohort
        self._survival = survival_table(cohort)
        self._followed = self._survival["time"].notna().to_numpy()

    def labels(self, orders: Array | None) -> list[Array | None]:
        """The followed patients' clusters under each order of outcomes; None where it fails."""
        return run_tasks(self._attempt, self._tasks(orders))

    def _attempt(self, task: Any) -> Array | None:
        try:
            return self._cluster(task)[self._followed]
        except (InputError, np.linalg.LinAlgError):
            # It counts as an exceedance, which can only raise the p-value.
            return None

    def _tasks(self, orders: Array | None) -> list[Any]:
        return [np.arange(self._followed.sum())] if orders is None else list(orders)

    def _cluster(self, task: Any) -> Array:
        clinical, sources = self._cohort.clinical, np.arange(len(self._cohort))
        sources[self._followed] = sources[self._followed][task]
        moved = clinical[self._cohort.outcome_columns].iloc[sources].set_axis(clinical.index)
        permuted = self._cohort.with_clinical(
            clinical.assign(**{name: moved[name] for name in moved.columns})
        )
        fresh: Method = clone(self._method).set_params(random_state=self.seed)
        return fresh.fit(permuted).labels_


class _FromCoxScreen(_WholeFit):
    """The same where only the Cox screen sees the outcome, so all before it is prepared once."""

    def __init__(self, method: Method, cohort: Cohort) -> None:
        super().__init__(method, cohort)
        prepare = method.steps[0]
        self._views: Views = clone(prepare).set_params(select="none").fit_transform(cohort)
        self._screens = [
            CoxScreen(view, self._survival, prepare.cox_test, prepare.cox_alpha)
            for view in self._views.values()
        ]

    def _tasks(self, orders: Array | None) -> list[Any]:
        return list(zip(*(screen.select(orders)[0] for screen in self._screens), strict=True))

    def _cluster(self, task: Any) -> Array:
        pairs = zip(self._views.items(), task, strict=True)
        chosen = {name: view.with_features(np.flatnonzero(kept)) for (name, view), kept in pairs}
        return self._method.divide(Views(self._views.patients, chosen), self.seed).partition.labels


def _pipeline(method: Method, cohort: Cohort) -> _WholeFit:
    if not method.uses_outcome:
        raise InputError(
            "Only a method with select='cox', or with a step that declares `uses_outcome`, needs "
            "its whole pipeline permuted."
        )
    by_step = any(step.uses_outcome for step in method.steps[0].before)
    return (_WholeFit if by_step else _FromCoxScreen)(method, cohort)


def best_of_test(
    subtypes: Sequence[pd.Series],
    follow_up: FollowUp,
    *,
    winner: int | None = None,
    permutations: int = 9999,
    seed: int = 0,
) -> PermutationTest:
    """Test one of several labellings against the best that any reaches on permuted outcomes.

    The labellings must not depend on the outcome. The p-value is valid however the `winner` was
    picked; by default it is the one that differs most in survival. It is adjusted for any
    covariates of `follow_up`.

    References
    ----------
    Westfall and Young, Resampling-Based Multiple Testing (Wiley, 1993).
    """
    labellings = [pd.factorize(follow_up.labels(each))[0] for each in subtypes]
    residuals, rng = _residuals(follow_up), random_stream(seed, _STREAM)
    observed = _separations(residuals[None], labellings)[0]

    def draw(numbers: range) -> Array:
        orders = follow_up.shuffle(rng, len(numbers))
        return np.asarray(_separations(residuals[orders], labellings).max(axis=1))

    chosen = observed.max() if winner is None else observed[winner]
    enough = min(100, max(10, permutations // 20))
    return sequential_test(chosen, draw, permutations, enough=enough, at_once=4 * enough)


def small_group_test(
    subtypes: pd.Series, follow_up: FollowUp, permutations: int, seed: int
) -> PermutationTest | None:
    """The test to use for the likelihood ratio where a subtype is too small for χ², else None."""
    if not logrank(
        follow_up.time, follow_up.event, follow_up.labels(subtypes), permutations=0
    ).small:
        return None
    return best_of_test([subtypes], follow_up, permutations=permutations, seed=seed)


def _residuals(follow_up: FollowUp) -> Array:
    """Log-rank scores, centred within strata and scaled to variance 1."""
    residuals = follow_up.within_strata(RiskSets(follow_up.time, follow_up.event).residuals)
    return residuals / max(residuals.std(), 1e-9)


def _separations(residuals: Array, labellings: Sequence[Array]) -> Array:
    """Rows of residuals × labellings: Σ (a group's sum)² / its size, as a normal deviate."""
    found = np.empty((len(residuals), len(labellings)))
    for column, labels in enumerate(labellings):
        members = one_hot(labels)
        sizes = members.sum(axis=0)
        statistics = (residuals @ members) ** 2 @ (1 / np.maximum(sizes, 1))
        found[:, column] = chi_squared_z(statistics, int((sizes > 0).sum()) - 1)
    return found
