"""The hidden layer of an extreme-learning-machine autoencoder."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import scipy.linalg
from scipy.special import expit

from omistrat.cohort import Kind
from omistrat.errors import InputError, check_between, check_choice
from omistrat.integrate.base import Embedding, Integrator
from omistrat.integrate.complete import Completion
from omistrat.integrate.factors.base import check_factors
from omistrat.integrate.factors.pca import Chain
from omistrat.integrate.factors.tables import regression_findings
from omistrat.integrate.stack import Stack
from omistrat.limits import check_memory
from omistrat.linalg import Array
from omistrat.parallel import random_stream
from omistrat.prepare.views import View, Views

_FEWEST_TO_STANDARDISE = 10


class ElmAutoencoder(Integrator):
    """H = sigmoid(XA + b) with random A and b, and the decoder β = H'(HH' + I/C)⁻¹X.

    The features are rotated to their principal components, which keeps every distance.

    Parameters
    ----------
    n_hidden
        The number of hidden units.
    features
        hidden clusters H, and learned clusters Xβ'.
    penalty
        The decoder's ridge penalty, 1/C.
    n_factors
        How many components to keep. By default all, or 100 where both patients and hidden units
        number over 1,000.
    other_platform
        Standardise each new cohort on itself, not by the training means and deviations.

    References
    ----------
    Wang et al., PLoS ONE 13, e0203824 (2018).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=ElmAutoencoder(n_hidden=100), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        n_hidden: int = 1000,
        features: Literal["hidden", "learned"] = "hidden",
        penalty: float = 1.0,
        n_factors: int | None = None,
        other_platform: bool = False,
    ) -> None:
        self.n_hidden = n_hidden
        self.features = features
        self.penalty = penalty
        self.n_factors = n_factors
        self.other_platform = other_platform

    def represent(self, views: Views, seed: int) -> Embedding:
        check_choice("kind of ELM features", self.features, ("hidden", "learned"))
        check_between(0, np.inf, penalty=self.penalty)
        if self.n_factors is not None:
            check_factors(self.n_factors, views)
        n_features = sum(len(view.features) for view in views.values())
        needed = 16 * self.n_hidden * (n_features + views.n_patients)
        check_memory(needed, f"A layer of {self.n_hidden:,} units", "Lower its n_hidden.")

        rng = random_stream(seed)
        weights = rng.normal(0, n_features**-0.5, (n_features, self.n_hidden))
        layer = _Layer(Completion(views), weights, rng.uniform(-1, 1, self.n_hidden))
        if self.features == "learned":
            decoder = _ridge(layer(views)["units"].values, layer.inputs(views), self.penalty)
            layer = _Layer(layer.completion, decoder.T, None)
        rotated = Stack(self.n_factors).represent(layer(views), seed)
        place = Chain(layer, rotated.place)
        if self.other_platform:
            place = Chain(_Restandardise(views), place)
        return Embedding(rotated.values, place, regression_findings(views, rotated.values))


@dataclass(frozen=True)
class _Layer:
    """The stacked views through one layer, as a single view. Without biases it is linear."""

    completion: Completion
    weights: Array
    biases: Array | None

    def inputs(self, views: Views) -> Array:
        return np.hstack(list(self.completion(views).values()))

    def __call__(self, views: Views) -> Views:
        units = self.inputs(views) @ self.weights
        if self.biases is not None:
            units = expit(units + self.biases)
        rows, names = np.arange(len(units)), pd.RangeIndex(units.shape[1])
        return Views(
            views.patients, {"units": View("units", units, rows, names, Kind.CONTINUOUS, units)}
        )


@dataclass(frozen=True)
class _Restandardise:
    """Gives each feature of a new cohort the mean and deviation that it had in training."""

    training: Views

    def __call__(self, views: Views) -> Views:
        matched = {}
        for name, view in views.items():
            if len(view.rows) < _FEWEST_TO_STANDARDISE:
                raise InputError(
                    f"{name}: other_platform standardises the new cohort on itself, which takes at "
                    f"least {_FEWEST_TO_STANDARDISE} patients, and it has {len(view.rows)}."
                )
            # Gaps were filled on the training platform's scale, so they go back to the mean.
            measured = np.ma.masked_array(view.values, np.isnan(view.raw))
            spread = np.ma.masked_less(measured.std(axis=0), 1e-10)
            scores = ((measured - measured.mean(axis=0)) / spread).filled(0)
            known = self.training[name].values
            matched[name] = replace(view, values=scores * known.std(axis=0) + known.mean(axis=0))
        return Views(views.patients, matched)


def _ridge(hidden: Array, targets: Array, penalty: float) -> Array:
    """H'(HH' + penalty I)⁻¹ targets, through the smaller of HH' and H'H."""
    wide = hidden.shape[1] > len(hidden)
    gram = hidden @ hidden.T if wide else hidden.T @ hidden
    gram += penalty * np.eye(len(gram))
    solved = scipy.linalg.solve(gram, targets if wide else hidden.T @ targets, assume_a="pos")
    return np.asarray(hidden.T @ solved if wide else solved)
