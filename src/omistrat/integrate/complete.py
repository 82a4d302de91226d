"""Estimates of the views that a patient lacks, for methods that need every view."""

from functools import cached_property

import numpy as np

from omistrat.linalg import Array
from omistrat.prepare.views import Views

_COMPONENTS = 20
_RIDGE = 0.1


class Completion:
    """Predicts a lacking view from the others, by ridge regression between their components.

    Filling with means instead would draw those patients together into a cluster of their own.
    """

    def __init__(self, training: Views) -> None:
        self.training = training

    def __call__(self, views: Views) -> dict[str, Array]:
        """Every training view's values, with a row for each patient of `views`."""
        names = list(self.training)
        if all(name in views and len(views[name].rows) == views.n_patients for name in names):
            return {name: views[name].values for name in names}
        scores, known = self._scores(views)
        patterns, pattern_of = np.unique(known, axis=0, return_inverse=True)
        for number, seen in enumerate(patterns):
            rows = pattern_of == number
            within = self._covariance[np.ix_(seen, seen)]
            between = self._covariance[np.ix_(seen, ~seen)]
            slopes = np.linalg.solve(within + _RIDGE * np.diag(np.diag(within)), between)
            scores[np.ix_(rows, ~seen)] = scores[np.ix_(rows, seen)] @ slopes
        completed = {}
        for name, (columns, mean, loadings) in self._axes.items():
            completed[name] = scores[:, columns] @ loadings.T + mean
            if name in views:
                completed[name][views[name].rows] = views[name].values
        return completed

    @cached_property
    def _axes(self) -> dict[str, tuple[slice, Array, Array]]:
        axes, start = {}, 0
        for name, view in self.training.items():
            loadings = view.components(min(_COMPONENTS, len(view.rows) // 8 + 1)).loadings
            stop = start + loadings.shape[1]
            axes[name] = slice(start, stop), view.values.mean(axis=0), loadings
            start = stop
        return axes

    @cached_property
    def _covariance(self) -> Array:
        # Dividing by √(n_u n_v) keeps it positive definite, and shrinks pairs that overlap little.
        scores, known = self._scores(self.training)
        scaled = scores / np.sqrt(known.sum(axis=0))
        return np.asarray(scaled.T @ scaled)

    def _scores(self, views: Views) -> tuple[Array, Array]:
        width = max(columns.stop for columns, _, _ in self._axes.values())
        scores = np.zeros((views.n_patients, width))
        known = np.zeros(scores.shape, dtype=bool)
        for name, view in views.items():
            columns, mean, loadings = self._axes[name]
            scores[view.rows, columns] = view.values @ loadings - mean @ loadings
            known[view.rows, columns] = True
        return scores, known
