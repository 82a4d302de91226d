"""IntNMF: joint NMF whose largest factor is the subtype, with its own choice of k."""

import numpy as np
import pandas as pd

from omistrat.errors import check_at_least
from omistrat.integrate.base import Representation
from omistrat.integrate.factors.nmf import JointNmf
from omistrat.integrate.factors.nmf_solver import Problem
from omistrat.integrate.factors.nonnegative import NonNegative, Transform, ViewScaling
from omistrat.parallel import random_stream, run_tasks
from omistrat.prepare.views import Views
from omistrat.stats.agreement import adjusted_rand

# The index compares labels, which settle long before the error does.
_FOLD_STARTS = 1
_FOLD_ITERATIONS = 15
_FOLD_TOL = 1e-4
_MOST_PATIENTS = 1000


class IntNmf(JointNmf):
    """Minimise Σ_v θ_v ‖X_v − W H_v‖² with k factors, and choose k by cross-validation.

    Parameters
    ----------
    n_factors
        The number of factors. By default k, which lets each factor be a subtype.
    nonnegative
        How values become non-negative: offset, logistic, rank or none.
    view_scaling
        inverse-norm (to [0, 1], with θ_v the largest Frobenius norm over the view's own),
        equal-norm, max or none.
    n_starts
        The first start is NNDSVD, and the others are random.
    max_iter
        The most iterations of the best start.
    tol
        It has converged when an iteration gains less than this share of the error.
    n_folds, n_repeats
        The cross-validation behind the cluster prediction index.

    References
    ----------
    Chalise and Fridley, PLoS ONE 12, e0176278 (2017).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=IntNmf(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        n_factors: int | None = None,
        nonnegative: Transform = "offset",
        view_scaling: ViewScaling = "inverse-norm",
        n_starts: int = 30,
        max_iter: int = 500,
        tol: float = 1e-6,
        n_folds: int = 5,
        n_repeats: int = 2,
    ) -> None:
        super().__init__(n_factors, nonnegative, view_scaling, n_starts, max_iter, tol)
        self.n_folds = n_folds
        self.n_repeats = n_repeats

    def rate(
        self, views: Views, representations: dict[int, Representation], seed: int
    ) -> pd.Series | None:
        """The cluster prediction index, on at most 1,000 patients at a time.

        It is the mean adjusted Rand index between a fold's labels as predicted from the other
        folds' loadings, and its labels from a fit of its own.
        """
        check_at_least(2, n_folds=self.n_folds)
        check_at_least(1, n_repeats=self.n_repeats)
        ks = list(representations)
        # A fold must hold more patients than clusters for its own fit to mean anything.
        n_folds = min(self.n_folds, views.n_patients // (2 * max(ks)))
        if self.n_factors is not None or n_folds < 2:
            return None
        nonnegative = NonNegative.learn(views, self.nonnegative, self.view_scaling)

        def agreement(task: tuple[int, int]) -> list[float]:
            repeat, fold = task
            drawn = random_stream(seed, 0, repeat).permutation(views.n_patients)[:_MOST_PATIENTS]
            held = drawn[fold::n_folds]
            training = views.subset(np.setdiff1d(drawn, held))
            tested = views.subset(np.sort(held))
            blocks = {name: b for name, b in nonnegative(tested).items() if name in training}
            train = Problem(nonnegative(training), training.n_patients)
            test = Problem(blocks, tested.n_patients)
            scores = []
            for k in ks:
                settings = random_stream(seed, k, *task), _FOLD_STARTS, _FOLD_ITERATIONS, _FOLD_TOL
                predicted, own = (
                    test.project(part.solve(k, *settings).state.unit_loadings()).argmax(axis=1)
                    for part in (train, test)
                )
                scores.append(float(adjusted_rand(predicted, own)))
            return scores

        tasks = [(repeat, fold) for repeat in range(self.n_repeats) for fold in range(n_folds)]
        scores = run_tasks(agreement, tasks, "Cluster prediction index")
        return pd.Series(np.mean(scores, axis=0), ks, name="cluster prediction index")
