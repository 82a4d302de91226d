"""How far from the model held-out tumours lie.

Tumours are not equally irregular: a pure or fast-growing one departs from any model several times
as far as a quiet one, and its factors tell which it is. A limit that holds for all tumours lets
through organs that are alike, and normal tissue, which has the factors of a very quiet tumour.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from omistrat.linalg import Array

_PENALTIES = 2.0 ** np.arange(-4, 15)


@dataclass(frozen=True)
class Usual:
    """The mean and standard deviation, among held-out tumours, of a log statistic of a sample."""

    mean: float
    deviation: float

    @classmethod
    def among(cls, values: Array, leeway: float = 1) -> "Usual":
        """From a few tumours the deviation is widened, as a prediction interval's is."""
        count = len(values)
        values = np.clip(values, *np.quantile(values, [0.01, 0.99]))
        widening = leeway * stdtrit(count - 1, ndtr(2)) / 2 * np.sqrt(1 + 1 / count)
        deviation = max(float(values.std(ddof=1) * widening), 0.01)
        return cls(round(float(values.mean()), 4), round(deviation, 4))

    def z_scores(self, values: Array, doubt: Array) -> Array:
        """How unusual some values are, which have the further variance `doubt`."""
        return np.asarray((values - self.mean) / np.sqrt(self.deviation**2 + doubt))


@dataclass(frozen=True)
class Limits:
    """What is usual for the statistics of `samples.Fit`.

    Attributes
    ----------
    slopes
        A tumour's distances are expected to rise by ``factors @ slopes``.
    adjusted_distance, adjusted_from_subtype
        Less that rise.
    """

    distance: Usual
    shared: Usual
    adjusted_distance: Usual
    adjusted_from_subtype: Usual
    slopes: tuple[float, ...]


def trend(factors: Array, strengths: Array, distances: Array) -> tuple[Array, Array]:
    """The slopes of distance on the factors, and the rise that the other rows expect of each row.

    A ridge regression that allows a strong factor the larger slope, with the penalty of least
    leave-one-out error.
    """
    weights = strengths / np.linalg.norm(strengths)
    centre, deviations = factors.mean(axis=0), distances - distances.mean()
    rows, lengths, axes = np.linalg.svd((factors - centre) * weights, full_matrices=False)
    along = rows.T @ deviations
    shrinkage = lengths**2 / (lengths**2 + _PENALTIES[:, None])
    leverages = 1 / len(rows) + shrinkage @ (rows**2).T
    errors = (deviations - (shrinkage * along) @ rows.T) / (1 - leverages)
    best = (errors**2).sum(axis=1).argmin()
    slopes = weights * (axes.T @ (along * lengths / (lengths**2 + _PENALTIES[best])))
    return slopes, deviations - errors[best] + centre @ slopes
