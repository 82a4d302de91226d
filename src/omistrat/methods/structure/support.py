"""What a gap rests on: which views bear it out, and whether it is more than one event."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from omistrat.knowledge.loci import locate_features
from omistrat.limits import RECOVERED
from omistrat.linalg import Array
from omistrat.methods.structure.axes import Cloud
from omistrat.methods.structure.copies import DISCRETE_KINDS
from omistrat.methods.structure.scores import Scores, component_scores
from omistrat.prepare.views import View, Views

_PATIENTS_PER_COMPONENT = 5
_LEVEL = 0.01
_LEAST_EXPLAINED = 0.1
# Calls that correlate this strongly are one event, as the genes of a lost arm are.
_SAME_EVENT, _RELATED = 0.8, 0.3


def bearing_views(scores: Scores, rows: Array, side: Array) -> dict[str, float]:
    """The views whose own components tell the two sides apart, best first, with the adjusted R².

    A view counts at an R² of 0.1 or more that passes the F test at 0.01 over all views.
    """
    found = {}
    for name, points in scores.by_view.items():
        held = scores.having([name])[rows]
        size, own = int(held.sum()), side[held].astype(float)
        if size < _PATIENTS_PER_COMPONENT or not np.ptp(own):
            continue
        basis = Cloud.of(points[rows[held]]).basis[:, : size // _PATIENTS_PER_COMPONENT]
        if not (count := basis.shape[1]):
            continue
        own -= own.mean()
        left, rest = max(1 - np.sum((own @ basis) ** 2) / (own @ own), 1e-12), size - count - 1
        explained = 1 - left * (size - 1) / rest
        p_value = fdtrc(count, rest, (1 - left) / count / (left / rest))
        if explained >= _LEAST_EXPLAINED and p_value * len(scores.by_view) <= _LEVEL:
            found[name] = float(explained)
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def lone_event(views: Views, rows: Array, side: Array, bearing: Sequence[str]) -> str | None:
    """The feature of the one mutation, arm or chromosome without which the gap closes, if any.

    Every genotype is apart from the next, so such a gap counts only if another view bears it out.
    """
    if len(bearing) != 1:
        return None
    view = views[bearing[0]]
    held = np.isin(rows, view.rows)
    own, side = np.searchsorted(view.rows, rows[held]), side[held]
    values = view.values[own].astype(np.float32)
    strengths = np.maximum(correlations(values, side) ** 2 - 1 / len(side), 0)
    leading = int(strengths.argmax())
    event = _same_event(view, np.abs(correlations(values, values[:, leading])), leading)
    if strengths[event].sum() <= _LEAST_EXPLAINED * strengths.sum():
        return None
    if not event.all():
        rest = Cloud.of(component_scores(view.with_features(~event))[own])
        mixture = rest.mixtures(side[None].astype(float))
        above = mixture.upper[0]
        # The other events leave gaps of their own, so it must be this one that comes back.
        recovery = min(above[side].mean(), 1 - above[~side].mean())
        if mixture.dips[0] and recovery >= RECOVERED:
            return None
    return str(view.features[leading])


def correlations(values: Array, other: Array) -> Array:
    """Pearson's r of each column with `other`; 0 for a constant one."""
    centred, other = values - values.mean(axis=0), other - other.mean()
    lengths = np.linalg.norm(centred, axis=0) * np.linalg.norm(other)
    products = other.astype(centred.dtype) @ centred
    return np.asarray(np.divide(products, lengths, out=np.zeros(len(lengths)), where=lengths > 0))


def _same_event(view: View, likeness: Array, leading: int) -> Array:
    """The features that go with the leading one on its chromosome, and calls that copy it."""
    event = (likeness >= _SAME_EVENT) & (view.kind in DISCRETE_KINDS)
    related = np.r_[leading, np.flatnonzero(likeness >= _RELATED)]
    chromosome = locate_features(view.features[related])["chromosome"]
    event[related] |= (chromosome.notna() & (chromosome == chromosome.iloc[0])).to_numpy()
    return np.asarray(event)
