"""The axis between two sets of patients, and each patient's place on it."""

from dataclasses import dataclass

import numpy as np

from omistrat.linalg import Array, principal_components
from omistrat.stats.separation import TwoGaussians

_COMPONENTS = 20
_PENALTY = 0.5


@dataclass(frozen=True)
class Cloud:
    """Patients by their principal components, or a batch of such clouds with the same variances.

    Attributes
    ----------
    basis
        Patients × components, orthonormal. A batch has one more axis in front.
    variances
        Of the components, over the first one's.
    """

    basis: Array
    variances: Array

    @classmethod
    def of(cls, points: Array) -> "Cloud":
        """Up to 20 components, and half as many as there are patients. None if all are alike."""
        centred = points - points.mean(axis=0)
        if not np.ptp(points, axis=0).any():
            return cls(centred[:, :0], np.zeros(0))
        scores = principal_components(centred, min(_COMPONENTS, max(1, len(points) // 2))).scores
        lengths = np.linalg.norm(scores, axis=0)
        return cls(scores / lengths, (lengths / lengths[0]) ** 2)

    @property
    def points(self) -> Array:
        """The component scores."""
        return np.asarray(self.basis * np.sqrt(self.variances))

    def directions(self, sides: Array) -> Array:
        """Ridge coefficients on `basis` for each row of `sides`, which is 0 or 1 for each patient.

        The penalty is half the first variance. It keeps the axis among the strong components, where
        a few patients cannot be fitted into a gap.
        """
        return np.asarray(sides @ self.basis * self._shrinkage)

    def positions(self, sides: Array) -> Array:
        """Each patient's fitted value, from a regression that left out their own label."""
        fitted = self.directions(sides) @ np.swapaxes(self.basis, -1, -2)
        fitted += sides.mean(axis=-1, keepdims=True)
        leverage = (self.basis**2 @ self._shrinkage + 1 / sides.shape[-1])[..., None, :]
        return np.asarray((fitted - leverage * sides) / (1 - leverage))

    def mixtures(self, sides: Array) -> TwoGaussians:
        """Two Gaussians along the axis of each row of `sides`, with any batch flattened.

        A cluster often holds a few patients from across the gap, so each axis is drawn twice.
        """
        for _ in range(2):
            positions = self.positions(sides).reshape(-1, sides.shape[-1])
            mixtures = TwoGaussians.fit(positions, sides.sum(axis=-1).ravel())
            sides = (mixtures.upper > 0.5).astype(sides.dtype).reshape(sides.shape)
        return mixtures

    @property
    def _shrinkage(self) -> Array:
        return np.asarray(self.variances / (self.variances + _PENALTY))


@dataclass(frozen=True)
class Axis:
    """Two sets of patients along the line between them.

    Attributes
    ----------
    positions
        0 at the mean of the first set, and 1 at that of the second.
    separation
        The distance between the means, over the mean of the two standard deviations.
    accuracy
        The share who lie on their own side of the best cut, as a mean over the two sets.
    """

    positions: Array
    separation: float
    accuracy: float

    @classmethod
    def between(cls, points: Array, second: Array) -> "Axis":
        """The axis from the other patients to those of the mask `second`."""
        positions = Cloud.of(points).positions(second[None].astype(float))[0]
        low, high = positions[~second], positions[second]
        if (distance := high.mean() - low.mean()) <= 0:
            return cls(np.full(len(second), 0.5), 0.0, 0.5)
        spread = max((low.std() + high.std()) / 2, distance / 1000)
        cut = low.mean() + distance * (low.std() + spread) / (4 * spread)
        return cls(
            (positions - low.mean()) / distance,
            float(distance / spread),
            float(np.mean(low < cut) + np.mean(high >= cut)) / 2,
        )
