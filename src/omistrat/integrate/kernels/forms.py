"""The two forms in which a view's kernels are held, centred and normalised."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from omistrat.linalg import Array
from omistrat.prepare.views import View


@dataclass(frozen=True)
class Processing:
    """Centre in feature space, scale to a unit diagonal, scale to a Frobenius norm of 1."""

    centre: bool
    normalise: bool
    frobenius: bool


class Whole:
    """One kernel as a matrix. Calling it gives other patients' rows, processed as in training."""

    def __init__(
        self, pairs: Callable[[View], tuple[Array, Array]], view: View, processing: Processing
    ) -> None:
        self._pairs, self._processing = pairs, processing
        gram, own = pairs(view)
        self._means = gram.mean(axis=0)
        self._negligible = 1e-13 * np.abs(own).mean()
        self._columns, self._norm = self._process(gram, own), 1.0
        gram *= self._columns
        if processing.frobenius:
            self._norm = float(np.linalg.norm(gram)) or 1.0
            gram /= self._norm
        self.values = gram

    def __call__(self, view: View) -> Array:
        rows, own = self._pairs(view)
        self._process(rows, own)
        return rows * (self._columns / self._norm)

    def _process(self, rows: Array, own: Array) -> Array:
        """Centre and scale the rows in place, and return their scales."""
        if self._processing.centre:
            row_means = rows.mean(axis=1)
            own = own - 2 * row_means + self._means.mean()
            rows -= row_means[:, None]
            rows -= self._means - self._means.mean()
        if not self._processing.normalise:
            return np.ones(len(rows))
        scales = _inverse_roots(own, self._negligible)
        rows *= scales[:, None]
        return scales


class Thin:
    """Kernels G = ΦΦ' as their factors Φ, side by side in runs of `widths` columns.

    Calling it gives other patients' rows, processed as in training.
    """

    def __init__(
        self, features: Callable[[View], Array], widths: Array, view: View, processing: Processing
    ) -> None:
        self._features, self._processing, self.widths = features, processing, widths
        self.starts = np.cumsum(widths) - widths
        factors = features(view)
        self._means = factors.mean(axis=0) * processing.centre
        self._negligible = 1e-13 * np.add.reduceat(np.mean(factors**2, axis=0), self.starts)
        self._norms = np.ones(len(widths))
        self.values = self._process(factors)
        if processing.frobenius:
            parts = np.split(self.values, self.starts[1:], axis=1)
            self._norms = np.array([np.linalg.norm(part.T @ part) or 1 for part in parts])
            self.values /= np.repeat(np.sqrt(self._norms), widths)

    def __call__(self, view: View) -> Array:
        return self._process(self._features(view))

    def _process(self, factors: Array) -> Array:
        factors = factors - self._means
        scales = self._norms**-0.5
        if self._processing.normalise:
            own = np.add.reduceat(factors**2, self.starts, axis=1)
            scales = scales * _inverse_roots(own, self._negligible)
        factors *= np.repeat(scales, self.widths, axis=-1)
        return np.asarray(factors)


def _inverse_roots(own: Array, negligible: Array | float) -> Array:
    return np.where(own > negligible, own, np.inf) ** -0.5
