"""The space in which boundaries are judged: each view's leading components, all views alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from omistrat.cohort import Kind
from omistrat.limits import MIN_SUBTYPE_SIZE
from omistrat.linalg import Array, one_hot, principal_components
from omistrat.methods.structure.copies import first_copies
from omistrat.prepare.views import View, Views

_COMPONENTS = 30
_LANDMARKS = 2000
_LEVEL_FEATURES = 10
_ALL_SETS_UP_TO = 7
# Below this many patients a subtype, more patients help a test more than more views do.
_AMPLE_SUBTYPE = 20


@dataclass(frozen=True)
class Scores:
    """Component scores of prepared views. They depend on no method's scaling, weights or seed.

    Attributes
    ----------
    by_view
        Patients × components, with zeros for those who lack the view.
    presence
        Patients × views.
    counted
        False for each further copy of a patient.
    """

    by_view: dict[str, Array]
    presence: Array
    counted: Array

    @classmethod
    def of(cls, views: Views) -> "Scores":
        """The scores of these views, computed once."""
        scores: Scores = views.placed_by(_compute)
        return scores

    def points(self, rows: Array | slice, names: Sequence[str]) -> Array:
        """Some patients in some views, side by side."""
        return np.hstack([self.by_view[name][rows] for name in names])

    def having(self, names: Sequence[str]) -> Array:
        """Who has all of these views."""
        columns = [list(self.by_view).index(name) for name in names]
        return np.asarray(self.presence[:, columns].all(axis=1))

    def patterns(self, rows: Array) -> list[tuple[list[str], Array]]:
        """Each set of views that some of `rows` have, and who has exactly that set."""
        sets, which = np.unique(self.presence[rows], axis=0, return_inverse=True)
        names = np.array(list(self.by_view), dtype=object)
        return [(list(names[held]), rows[which.ravel() == i]) for i, held in enumerate(sets)]

    def block(self, labels: Array) -> tuple[list[str], Array]:
        """The views and the patients to test on, none of whom lacks any of those views.

        Filling in a view could make a gap or close one. The block is the one that holds the most
        subtypes, and then the most patients × views. A view counts by its variance between the
        subtypes, lest the one that holds them be left out. A negative label is no subtype.
        """
        usable = self.counted & (labels >= 0)
        sets = [names for names, _ in self.patterns(np.flatnonzero(usable))]
        counts = range(1, len(self.by_view) if len(self.by_view) <= _ALL_SETS_UP_TO else 2)
        sets += [list(names) for count in counts for names in combinations(self.by_view, count)]
        blocks = [(names, np.flatnonzero(usable & self.having(names))) for names in sets]
        between = {name: self._between(name, labels) for name in self.by_view}

        def worth(block: tuple[list[str], Array]) -> tuple[int, float]:
            names, rows = block
            sizes = np.bincount(labels[rows])
            fullness = min(1.0, len(rows) / _AMPLE_SUBTYPE / (labels.max() + 1))
            tested = int(np.count_nonzero(sizes >= MIN_SUBTYPE_SIZE))
            return tested, len(rows) * sum(between[name] for name in names) * fullness

        return max(blocks, key=worth)

    def _between(self, name: str, labels: Array) -> float:
        """A view's variance between the subtypes, and one patient's share for a lone subtype."""
        members = one_hot(np.where(self.having([name]), labels, -1), labels.max() + 1)
        sizes, sums = members.sum(axis=0), members.T @ self.by_view[name]
        squares = (sums**2).sum(axis=1) @ (1 / np.maximum(sizes, 1))
        size = max(sizes.sum(), 1)
        return float(squares - (sums.sum(axis=0) ** 2).sum() / size) / size + 1 / len(labels)


def component_scores(view: View) -> Array:
    """The leading components of a view's z-scores, on a scale where their total variance is 1.

    A rare mutation would be a huge z-score, so 0/1 values keep their own scale. A patient's level
    mostly tells of the sample, so it counts as ten features and not as all of them.
    """
    step = -(-len(view.rows) // _LANDMARKS)
    landmarks = view.values[::step]
    centre, deviations = landmarks.mean(axis=0), landmarks.std(axis=0)
    weights = np.divide(
        1, deviations, out=np.zeros_like(deviations), where=np.ptp(landmarks, axis=0) > 0
    )
    levelling = 1 - min(1.0, (_LEVEL_FEATURES / len(centre)) ** 0.5)
    if view.kind == Kind.BINARY:
        weights, levelling = weights * np.nanstd(view.raw, axis=0), 0.0
    standard = ((landmarks - centre) * weights).astype(np.float32)
    standard -= levelling * standard.mean(axis=1, keepdims=True)
    total = float(np.linalg.norm(standard)) / len(standard) ** 0.5
    if not total:
        return np.zeros((len(view.rows), 1))
    components = principal_components(standard / total, _COMPONENTS)
    if step == 1:
        return components.scores.astype(float)
    loadings = components.loadings - levelling * components.loadings.mean(axis=0)
    loadings = (loadings * weights[:, None] / total).astype(view.values.dtype)
    return np.asarray(view.values @ loadings - centre @ loadings, dtype=float)


def _compute(views: Views) -> Scores:
    by_view = {}
    for name, view in views.items():
        scores = component_scores(view)
        by_view[name] = np.zeros((views.n_patients, scores.shape[1]))
        by_view[name][view.rows] = scores
    return Scores(by_view, views.presence, first_copies(views) == np.arange(views.n_patients))
