"""Each view reduced to one direction per patient, from the features that other views confirm."""

from dataclasses import dataclass

import numpy as np

from omistrat.cohort import Kind
from omistrat.linalg import Array, Components, principal_components, unit_rows
from omistrat.prepare.views import View, Views

# The usual rule for a regression that is not to overfit.
PATIENTS_PER_PREDICTOR = 10
# The 99th percentile of the Tracy-Widom law of order 1.
_TRACY_WIDOM_99 = 2.02
_BLOCK_PATIENTS = 1000


@dataclass(frozen=True)
class Normalisation:
    """Clips a patient's values, and removes their mean and their length.

    Mean and length mostly tell of a sample's quality. A view of few features has little else to
    tell, so there both keep a part.
    """

    centre: Array
    bound: Array
    mean_removed: float
    least_length: float

    @classmethod
    def learn(cls, view: View, clip: float, few_features: float) -> "Normalisation":
        """Learn from training patients. A binary view has no outliers, and its mean is biology."""
        variances, width = view.values.var(axis=0), view.values.shape[1]
        binary = view.kind == Kind.BINARY
        return cls(
            view.values.mean(axis=0),
            np.full(width, np.inf) if binary else clip * np.sqrt(variances),
            0.0 if binary else 1 - min(1.0, np.sqrt(few_features / width)),
            float(np.sqrt(few_features * variances.mean())),
        )

    def __call__(self, values: Array) -> Array:
        rows: Array = values - self.centre
        np.clip(rows, -self.bound, self.bound, out=rows)
        rows -= self.mean_removed * rows.mean(axis=1, keepdims=True)
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows) + self.least_length**2)
        rows /= np.where(lengths > 0, lengths, 1)[:, None]
        return rows


@dataclass(frozen=True)
class Profile:
    """The way from a view's prepared values to unit vectors.

    Attributes
    ----------
    offset
        A constant last coordinate, by which the centre of a narrow view stays a place of its own.
    """

    view: str
    normalisation: Normalisation
    loadings: Array
    centre: Array
    offset: float

    def __call__(self, values: Array) -> Array:
        blocks = np.array_split(values, 1 + len(values) // _BLOCK_PATIENTS)
        scores = np.vstack([self.normalisation(block) @ self.loadings for block in blocks])
        return unit_rows(np.column_stack([scores - self.centre, np.full(len(scores), self.offset)]))


@dataclass(frozen=True)
class NormalisedView:
    """The training patients of a view, normalised and centred, with its principal components."""

    view: View
    normalisation: Normalisation
    mean: Array
    values: Array
    components: Components

    @classmethod
    def learn(cls, view: View, normalisation: Normalisation, n_components: int) -> "NormalisedView":
        """Normalise, centre and decompose."""
        values = normalisation(view.values)
        mean = values.mean(axis=0)
        centred = (values - mean).astype(np.float32)
        return cls(view, normalisation, mean, centred, principal_components(centred, n_components))

    def signal(self) -> float:
        """1 − edge / λ₁: the share of the first component that independent features cannot give.

        The edge is the 99th percentile of their largest eigenvalue (Johnstone, Ann. Stat. 29, 295,
        2001), with (Σσ²)² / Σσ⁴ for the number of features, as their variances differ.
        """
        if not len(self.components.variance_ratio):
            return 0.0
        variances = np.einsum("ij,ij->j", self.values, self.values)
        roots = np.array([np.sqrt(len(self.values)), variances.sum() / np.linalg.norm(variances)])
        spread = roots.sum() * np.cbrt((1 / roots).sum())
        edge = (roots.sum() ** 2 + _TRACY_WIDOM_99 * spread) / roots.prod() ** 2
        return max(0.0, 1 - float(edge / self.components.variance_ratio[0]))

    def profile(self, weights: Array | None, n_components: int, few_features: float) -> Profile:
        """The principal components of the features times their `weights`."""
        components, loadings = self.components, self.components.loadings
        if weights is not None:
            components = principal_components(self.values * weights, n_components)
            loadings = components.loadings * weights[:, None]
        offset = np.sqrt(components.scores.var(axis=0).sum() * few_features / len(loadings))
        loadings = loadings.astype(float)
        return Profile(self.view.name, self.normalisation, loadings, self.mean @ loadings, offset)


def confirmed(views: Views, normalised: dict[str, NormalisedView], name: str, count: int) -> Array:
    """Each feature's adjusted R² on the other views' leading components; never negative."""
    values = normalised[name].values
    others = np.hstack(
        [
            padded(unit_rows(each.components.scores), each.view.rows, views.n_patients)
            for other, each in normalised.items()
            if other != name
        ]
    )[views[name].rows]
    count = min(count, len(others) // PATIENTS_PER_PREDICTOR)
    if not count or not others.any():
        return np.zeros(values.shape[1], dtype=np.float32)
    basis = unit_rows(principal_components(others - others.mean(axis=0), count).scores.T)
    totals = np.einsum("ij,ij->j", values, values)
    shares = ((basis.astype(np.float32) @ values) ** 2).sum(axis=0) / np.where(totals, totals, 1)
    chance = len(basis) / len(values)
    adjusted: Array = np.maximum(shares - chance, 0) / (1 - chance)
    return adjusted


def padded(values: Array, rows: Array, n_patients: int) -> Array:
    """A row for every patient, of zeros for those who lack the view."""
    whole = np.zeros((n_patients, values.shape[1]), dtype=values.dtype)
    whole[rows] = values
    return whole
