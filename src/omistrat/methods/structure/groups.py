"""The distinct groups: subtypes are split at their widest gap until no gap is left."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from omistrat.limits import ALPHA, MIN_SUBTYPE_SIZE
from omistrat.linalg import Array, one_hot, squared_distances
from omistrat.methods.structure.gaps import Gap, widest_gap
from omistrat.methods.structure.scores import Scores
from omistrat.methods.structure.support import bearing_views, lone_event
from omistrat.prepare.views import Views
from omistrat.subtypes import Subtype


class Split(TypedDict):
    """A significant gap between the smaller side, `subtypes`, and the `others`.

    `strays` are patients on the other side from their subtype. `views` bear the gap out, and it is
    `unconfirmed` if only one does where others could. With a `lone_event` it does not count.
    """

    subtypes: list[Subtype]
    others: list[Subtype]
    separation: float
    p_value: float
    strays: int
    views: list[str]
    unconfirmed: bool
    lone_event: str | None


@dataclass(frozen=True)
class Groups:
    """Sets of subtypes, by code, that no gap parts.

    Attributes
    ----------
    p_values
        Subtypes × subtypes: that of the split between them, or 1.
    first
        The test of all subtypes; None if fewer than two were large enough.
    """

    members: list[list[int]]
    p_values: Array
    splits: list[Split]
    first: Gap | None


def distinct_groups(
    views: Views, labels: Array, names: list[Subtype], used: list[str], rows: Array, *, noise: bool
) -> Groups:
    """Search the patients `rows` in the views `used`. `labels` are positions among `names`.

    In `noise`, which was searched for gaps already, a division is arbitrary and p is 1.
    """
    scores, k = Scores.of(views), len(names)
    host = _hosts(scores, labels, np.bincount(labels[rows], minlength=k))
    p_values, groups, splits, first = np.ones((k, k)), [], [], None
    # Subtypes to test, the p-value that set them apart, and their gaps that were lone events.
    open_sets: list[tuple[Array, float, list[Array]]] = [(np.unique(host), 0.0, [])]
    while open_sets:
        members, least_p, lone = open_sets.pop(0)
        if len(members) > 1:
            among = rows[np.isin(labels[rows], members)]
            own = np.searchsorted(members, labels[among])
            gap = widest_gap(scores.points(among, used), own, besides=lone)
            one, other = (np.flatnonzero(np.isin(host, members[s])) for s in (gap.side, ~gap.side))
            # A gap counts only once those around it have, which keeps the error rate of all tests.
            p_value = 1.0 if noise else max(least_p, gap.p_value)
            if p_value < ALPHA:
                sides = [names[i] for i in one], [names[i] for i in other]
                splits.append(_describe(views, among, gap.side[own], sides, gap, p_value))
                if splits[-1]["lone_event"] is not None:
                    open_sets.append((members, least_p, [*lone, gap.side]))
                    continue
            first = first or gap
            p_values[np.ix_(one, other)] = p_values[np.ix_(other, one)] = p_value
            if p_value < ALPHA:
                open_sets += [(members[side], p_value, []) for side in (gap.side, ~gap.side)]
                continue
        groups.append(np.flatnonzero(np.isin(host, members)).tolist())
    return Groups(sorted(groups), p_values, splits, first)


def _describe(
    views: Views,
    rows: Array,
    side: Array,
    subtypes: tuple[list[Subtype], list[Subtype]],
    gap: Gap,
    p_value: float,
) -> Split:
    scores = Scores.of(views)
    support = list(bearing_views(scores, rows, side))
    smaller, larger = subtypes if side.mean() <= 0.5 else subtypes[::-1]
    return Split(
        subtypes=smaller,
        others=larger,
        separation=gap.separation,
        p_value=p_value,
        strays=int(np.count_nonzero(gap.beyond != side)),
        views=support,
        unconfirmed=len(support) == 1 and _comparable(scores, rows, side) > 1,
        lone_event=lone_event(views, rows, side, support),
    )


def _comparable(scores: Scores, rows: Array, side: Array) -> int:
    """The number of views that enough patients of both sides have."""
    counts = np.minimum(*(scores.presence[rows[each]].sum(axis=0) for each in (side, ~side)))
    return int(np.count_nonzero(counts >= MIN_SUBTYPE_SIZE))


def _hosts(scores: Scores, labels: Array, sizes: Array) -> Array:
    """Each subtype itself, or for one too small to test the nearest that is not."""
    testable = np.flatnonzero(sizes >= MIN_SUBTYPE_SIZE)
    if not len(testable):
        return np.zeros(len(sizes), dtype=int)
    members = one_hot(labels, len(sizes))
    centres = (members / members.sum(axis=0)).T @ scores.points(np.s_[:], list(scores.by_view))
    hosts: Array = testable[squared_distances(centres, centres[testable]).argmin(axis=1)]
    hosts[testable] = testable
    return hosts
