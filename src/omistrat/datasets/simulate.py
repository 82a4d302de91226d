"""Cohorts with planted subtypes, for trying methods where the truth is known."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit

from omistrat.cohort import Cohort, Kind
from omistrat.linalg import Array

_DEFAULT_VIEWS = {"mrna": Kind.CONTINUOUS, "methylation": Kind.BETA, "mirna": Kind.COUNTS}


def simulate_cohort(
    n_patients: int = 120,
    n_subtypes: int = 3,
    *,
    views: Mapping[str, Kind | str] = _DEFAULT_VIEWS,
    n_features: int = 200,
    informative: float = 0.2,
    effect: float = 1.5,
    lacking: float = 0.0,
    hazard_ratio: float = 2.0,
    seed: int = 0,
) -> Cohort:
    """A cohort whose true subtype is in ``clinical["subtype"]``.

    Parameters
    ----------
    views
        The kind of values of each view.
    informative
        The share of each view's features, the first ones, that differ between subtypes.
    effect
        The standard deviation of those differences, in units of the noise.
    lacking
        The share of patients who lack each view but the first.
    hazard_ratio
        The hazard of each subtype over that of the one before.
    n_patients, n_subtypes, n_features
        The size of the cohort, and of each view.
    seed
        The same one gives the same cohort.

    Examples
    --------
    >>> simulate_cohort(60, n_subtypes=2).clinical["subtype"].value_counts().tolist()
    [30, 30]
    """
    rng = np.random.default_rng(seed)
    patients = pd.Index([f"P{number:05d}" for number in range(n_patients)])
    truth = rng.permutation(np.arange(n_patients) % n_subtypes)
    n_informative = round(informative * n_features)
    frames: dict[str, pd.DataFrame] = {}
    for name, kind in views.items():
        signal = rng.standard_normal((n_patients, n_features))
        signal[:, :n_informative] += rng.normal(0, effect, (n_subtypes, n_informative))[truth]
        features = [f"{name}_{number:05d}" for number in range(n_features)]
        frame = pd.DataFrame(_measure(signal, Kind(kind), rng), patients, features)
        frames[name] = frame[rng.random(n_patients) >= lacking] if frames and lacking else frame
    clinical = simulate_clinical(2000 / hazard_ratio ** truth.astype(float), rng) | {
        "subtype": [f"type {label + 1}" for label in truth],
    }
    return Cohort(frames, pd.DataFrame(clinical, patients), kinds=views)


def simulate_clinical(mean_survival: Array, rng: np.random.Generator) -> dict[str, Array]:
    """Censored overall survival with each patient's mean in days, and an unrelated age and sex."""
    n_patients, death = len(mean_survival), rng.exponential(mean_survival)
    last_visit = rng.uniform(500, 4000, n_patients)
    return {
        "os_time": np.ceil(np.minimum(death, last_visit)),
        "os_event": (death <= last_visit).astype(int),
        "age": rng.integers(35, 85, n_patients),
        "sex": rng.choice(["female", "male"], n_patients),
    }


def _measure(signal: Array, kind: Kind, rng: np.random.Generator) -> Array:
    match kind:
        case Kind.COUNTS:
            depth = rng.lognormal(0, 0.3, (len(signal), 1))
            return rng.poisson(depth * np.exp(signal / 2 + rng.normal(3, 1, signal.shape[1])))
        case Kind.LINEAR:
            return np.asarray(np.exp2(signal + rng.normal(6, 2, signal.shape[1])))
        case Kind.BETA:
            return np.asarray(expit(signal))
        case Kind.CALLS:
            return np.asarray(np.clip(np.rint(signal / 1.5), -2, 2))
        case Kind.COPIES:
            return np.asarray(np.maximum(np.rint(signal / 1.5) + 2, 0))
        case Kind.BINARY:
            return signal > 1
        case _:
            return signal
