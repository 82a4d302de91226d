"""Views made non-negative and weighted for NMF, in the same way for new patients."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from scipy.special import expit

from omistrat.errors import InputError, check_choice
from omistrat.integrate.factors.base import observed_entries
from omistrat.linalg import Array
from omistrat.prepare.views import View, Views

Transform = Literal["offset", "logistic", "rank", "none"]
TRANSFORMS = get_args(Transform)
ViewScaling = Literal["equal-norm", "inverse-norm", "max", "none"]
VIEW_SCALINGS = get_args(ViewScaling)


@dataclass(frozen=True)
class Block:
    """One view's non-negative values. `observed` is None where no value is missing."""

    values: Array
    rows: Array
    observed: Array | None = None

    @cached_property
    def measured(self) -> Array:
        """The values, with zero in place of those that were imputed."""
        return self.values if self.observed is None else self.values * self.observed

    @cached_property
    def squares(self) -> float:
        """The sum of the squared measured values."""
        return float(np.einsum("ij,ij->", self.measured, self.measured))


@dataclass(frozen=True)
class NonNegative:
    """A transform with what it learned of each view: minima or sorted values, and a scale."""

    transform: str
    references: dict[str, Array]
    scales: dict[str, float]

    @classmethod
    def learn(cls, views: Views, transform: Transform, view_scaling: ViewScaling) -> "NonNegative":
        """Learn on the training patients."""
        check_choice("non-negativity transform", transform, TRANSFORMS)
        check_choice("view scaling", view_scaling, VIEW_SCALINGS)
        references = {
            name: np.sort(view.values, axis=0) if transform == "rank" else view.values.min(axis=0)
            for name, view in views.items()
        }
        unscaled = cls(transform, references, dict.fromkeys(views, 1.0))
        blocks = unscaled(views).values()
        largest = np.array([block.values.max() or 1 for block in blocks])
        # Per patient, so that a view gains no weight from being lacked by many.
        norms = np.sqrt([block.squares / len(block.rows) or 1 for block in blocks])
        scales = {
            "equal-norm": 1 / norms,
            "inverse-norm": np.sqrt((norms / largest).max() / (norms / largest)) / largest,
            "max": 1 / largest,
            "none": np.ones(len(views)),
        }[view_scaling]
        return replace(unscaled, scales=dict(zip(views, scales.tolist(), strict=True)))

    def __call__(self, views: Views) -> dict[str, Block]:
        return {
            name: Block(
                np.multiply(self._values(view), self.scales[name], dtype=float),
                view.rows,
                observed_entries(view),
            )
            for name, view in views.items()
        }

    def _values(self, view: View) -> Array:
        reference = self.references[view.name]
        match self.transform:
            case "offset":
                return np.asarray(np.maximum(view.values - reference, 0))
            case "logistic":
                return np.asarray(expit(view.values))
            case "rank":
                below = _count_below(reference, view.values)
                up_to = _count_below(reference, np.nextafter(view.values, np.inf))
                return np.asarray((below + up_to + 1) / (2 * len(reference)))
        if view.values.min() < 0:
            feature = view.features[view.values.min(axis=0).argmin()]
            raise InputError(
                f"{view.name}: NMF takes no negative values, and feature {feature!r} reaches "
                f"{view.values.min():.3g} once prepared. Choose "
                "`param={'nonnegative': 'offset'}`, logistic or rank; or keep non-negative data "
                "as it is with `param={'scale': 'none'}`."
            )
        return view.values


def _count_below(ascending: Array, values: Array) -> Array:
    """A binary search of every column at once."""
    count = np.zeros(values.shape, dtype=np.intp)
    for power in reversed(range(len(ascending).bit_length())):
        trial = np.minimum(count + 2**power, len(ascending))
        count = np.where(np.take_along_axis(ascending, trial - 1, axis=0) < values, trial, count)
    return count
