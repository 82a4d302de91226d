"""Cohorts whose patients vary along gradients, with or without subtypes on top."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.errors import check_choice
from omistrat.linalg import Array

_Draw = Callable[[np.random.Generator, tuple[int, int]], Array]
_GRADIENTS: dict[str, _Draw] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "gamma": lambda rng, shape: (rng.gamma(2, size=shape) - 2) / np.sqrt(2),
    "exponential": lambda rng, shape: rng.exponential(size=shape) - 1,
    "uniform": lambda rng, shape: rng.uniform(-np.sqrt(3), np.sqrt(3), shape),
    "student": lambda rng, shape: rng.standard_t(3, shape) / np.sqrt(3),
    "lognormal": lambda rng, shape: (
        (rng.lognormal(size=shape) - np.exp(0.5)) / np.sqrt(np.exp(2) - np.exp(1))
    ),
}
_FEATURES = ("gaussian", "lognormal", "heavy-tailed", "binary")
_FADING = 0.8


def simulate_gradients(
    n_patients: int = 150,
    *,
    widths: Sequence[int] = (300, 200, 100),
    n_gradients: int = 3,
    strength: float = 0.5,
    gradients: str = "gaussian",
    features: str = "gaussian",
    outliers: int = 0,
    lacking: float = 0.0,
    proportions: Sequence[float] = (1,),
    effect: float = 1.5,
    seed: int = 0,
) -> Cohort:
    """A cohort with correlated features, which by default has no subtypes.

    Parameters
    ----------
    widths
        The number of features of each view.
    n_gradients, strength
        How many gradients all views share, and the first one's loadings in units of the noise.
    gradients
        Their distribution: gaussian, gamma, exponential, uniform, student (3 degrees of freedom)
        or lognormal.
    features
        gaussian, lognormal, heavy-tailed (some patients vary more), or binary in all but one view.
    outliers
        How many patients lie far out, all in the same direction.
    lacking
        The share of patients who lack each view but the first.
    proportions, effect
        The relative sizes of subtypes, which ``clinical["subtype"]`` numbers, and the standard
        deviation of their differences in a fifth of the features.
    n_patients, seed
        As for `simulate_cohort`.

    Examples
    --------
    >>> simulate_gradients(50, widths=(30, 20), gradients="uniform").shape
    (50, 50)
    """
    check_choice("distribution of gradients", gradients, _GRADIENTS)
    check_choice("distribution of features", features, _FEATURES)
    rng = np.random.default_rng(seed)
    patients = pd.Index([f"P{number:05d}" for number in range(n_patients)])
    bounds = np.cumsum(proportions) / np.sum(proportions)
    truth = rng.permutation(np.searchsorted(bounds, (np.arange(n_patients) + 0.5) / n_patients))
    positions = _GRADIENTS[gradients](rng, (n_patients, n_gradients))
    positions *= strength * _FADING ** np.arange(n_gradients)
    spreads = np.sqrt(4 / rng.chisquare(4, (n_patients, 1)))
    views, kinds = {}, {}
    for number, width in enumerate(widths):
        values = positions @ rng.standard_normal((n_gradients, width))
        values += rng.standard_normal(values.shape)
        values[:, : width // 5] += rng.normal(0, effect, (len(bounds), width // 5))[truth]
        values[:outliers] += rng.normal(0, 6, width)
        name = f"view{number + 1}"
        kinds[name] = Kind.BINARY if features == "binary" and number else Kind.CONTINUOUS
        standard = (values - values.mean(axis=0)) / values.std(axis=0)
        if features == "lognormal":
            values = np.exp(standard)
        elif features == "heavy-tailed":
            values = (values - values.mean(axis=0)) * spreads
        elif kinds[name] == Kind.BINARY:
            values = standard > 1.3
        kept = rng.random(n_patients) >= (lacking if number else 0)
        views[name] = pd.DataFrame(values, patients)[kept]
    return Cohort(views, pd.DataFrame({"subtype": truth + 1}, patients), kinds=kinds)
