"""Early integration: the views side by side."""

from dataclasses import dataclass, field

import numpy as np

from omistrat.errors import check_at_least
from omistrat.integrate.base import Embedding, Integrator, components_to_keep
from omistrat.integrate.complete import Completion
from omistrat.linalg import Array, median_length, principal_components, shortened
from omistrat.prepare.views import Views


@dataclass(frozen=True)
class Join:
    """Any patients' features side by side, with estimates for the views that they lack."""

    completion: Completion
    weights: dict[str, float]

    def __call__(self, views: Views) -> Array:
        blocks = self.completion(views)
        joined = np.hstack([blocks[name] for name in self.weights])
        if set(self.weights.values()) != {1}:
            widths = [blocks[name].shape[1] for name in self.weights]
            joined *= np.repeat(list(self.weights.values()), widths)
        return joined


@dataclass(frozen=True)
class Stacked(Embedding):
    """Principal components that remember their features, which correlations need."""

    join: Join = field(kw_only=True)


class Stack(Integrator):
    """Join the views' features, and rotate them to principal components.

    Parameters
    ----------
    n_components
        How many components to keep. By default all, which keeps every distance, or 100 where
        both patients and features number over 1,000.
    equal_views
        Give each view the same total variance, whatever its number of features.
    rotate
        False keeps all the features as they are, for models that depend on the axes. None rotates
        only to drop components, for partitions that take the distances once.
    winsorise
        Draw each patient who lies further from the centre than the median one in to that distance.
        Subtypes then follow the direction of a profile, and none is spent on a few extreme ones.

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> Method(integrate=Stack(5), n_clusters=3).fit(simulate_cohort()).embedding_.shape
    (120, 5)
    """

    def __init__(
        self,
        n_components: int | None = None,
        equal_views: bool = False,
        rotate: bool | None = True,
        winsorise: bool = False,
    ) -> None:
        self.n_components = n_components
        self.equal_views = equal_views
        self.rotate = rotate
        self.winsorise = winsorise

    def represent(self, views: Views, seed: int) -> Stacked:
        if self.n_components is not None:
            check_at_least(1, n_components=self.n_components)
        weights = {
            name: view.values.var(axis=0).sum() ** -0.5 if self.equal_views else 1.0
            for name, view in views.items()
        }
        join = Join(Completion(views), weights)
        stacked = join(views)
        mean = stacked.mean(axis=0, dtype=float).astype(stacked.dtype)
        stacked -= mean
        loadings = None
        count = self.n_components or components_to_keep(min(stacked.shape))
        if self.rotate or (self.rotate is None and count < min(stacked.shape)):
            components = principal_components(stacked, count)
            stacked, loadings = components.scores, components.loadings
        radius = median_length(stacked) if self.winsorise else 0.0
        stacked = shortened(stacked, radius)
        unknown = _unknown(~views.presence, stacked)
        return Stacked(stacked, _Project(join, mean, loadings, radius), unknown=unknown, join=join)


def _unknown(lacking: Array, scores: Array) -> Array | None:
    """How much shorter a patient's row is for the views that were estimated, by regression."""
    if not lacking.any():
        return None
    design = np.column_stack([np.ones(len(lacking)), lacking])
    effects = np.linalg.lstsq(design, np.einsum("ij,ij->i", scores, scores))[0]
    return np.asarray(lacking @ np.maximum(-effects[1:], 0))


@dataclass(frozen=True)
class _Project:
    join: Join
    mean: Array
    loadings: Array | None
    radius: float

    def __call__(self, views: Views) -> Array:
        centred = self.join(views) - self.mean
        scores = centred if self.loadings is None else centred @ self.loadings
        return shortened(scores, self.radius)
