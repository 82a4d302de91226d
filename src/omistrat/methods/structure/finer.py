"""Distinct groups that the reported division misses, inside a subtype or in one view alone."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from omistrat.limits import ALPHA, MIN_SUBTYPE_SIZE
from omistrat.linalg import Array, one_hot
from omistrat.methods.structure.axes import Cloud
from omistrat.methods.structure.gaps import lloyd, widest_gap
from omistrat.methods.structure.scores import Scores
from omistrat.methods.structure.support import bearing_views, lone_event
from omistrat.prepare.views import Views

# Enough for a group of a twentieth of the patients to get a cluster of its own.
_CLUSTERS = 5
_LEAST_PATIENTS = 4 * MIN_SUBTYPE_SIZE
_TREE_PATIENTS = 1000
_MOST_GROUPS = 6


@dataclass(frozen=True)
class FinerGroup:
    """Patients, by position, whom a gap sets apart from the rest of their distinct group.

    The p-value allows for every search that was made. `views` are those that bear the gap out.
    """

    rows: Array
    separation: float
    p_value: float
    views: list[str]


def finer_groups(views: Views, groups: Array) -> list[FinerGroup]:
    """Divide each of the distinct `groups` again, in all views and in each, and test for a gap.

    The smaller side of a gap is a finer group, and the larger side is searched again. `groups`
    count from 0, and are negative for patients without one.
    """
    scores = Scores.of(views)
    joint = scores.block(groups)[0]
    spaces = [joint, *([name] for name in views if [name] != joint)]
    searches = [
        (names, rows)
        for names in spaces
        for group in range(groups.max() + 1)
        if len(rows := np.flatnonzero((groups == group) & scores.counted & scores.having(names)))
        >= _LEAST_PATIENTS
    ]
    draws = round(len(searches) / ALPHA)
    found: list[FinerGroup] = []
    for names, rows in searches:
        while len(found) < _MOST_GROUPS:
            # What is found already is set aside, so that no view finds it again.
            rows = rows[~np.isin(rows, np.concatenate([rows[:0], *(each.rows for each in found)]))]
            points = scores.points(rows, names)
            if len(rows) < _LEAST_PATIENTS or not (labels := divide(points)).any():
                break
            gap = widest_gap(points, labels, draws)
            if (p_value := gap.p_value * len(searches)) >= ALPHA:
                break
            apart = gap.beyond if gap.beyond.mean() <= 0.5 else ~gap.beyond
            support = list(bearing_views(scores, rows, apart))
            if own := [name for name in support if name in names]:
                apart = _sharpened(scores.points(rows, own), apart)
            # The carriers of any one mutation stand apart, and need no search to find.
            if apart.sum() < MIN_SUBTYPE_SIZE or lone_event(views, rows, apart, (own or names)[:1]):
                break
            found.append(FinerGroup(rows[apart], gap.separation, p_value, support or names))
    return found


def _sharpened(points: Array, apart: Array) -> Array:
    """The same side, redrawn along its own axis, which the clusters only came near."""
    redrawn: Array = Cloud.of(points).mixtures(apart[None].astype(float)).upper[0] > 0.5
    return redrawn if MIN_SUBTYPE_SIZE <= redrawn.sum() < len(apart) else apart


def divide(points: Array) -> Array:
    """k-means from the clusters of Ward's tree, which needs no seed."""
    if len(points) < _LEAST_PATIENTS or not len((cloud := Cloud.of(points)).variances):
        return np.zeros(len(points), dtype=int)
    some = cloud.points[:: -(-len(points) // _TREE_PATIENTS)]
    k = min(_CLUSTERS, len(points) // (2 * MIN_SUBTYPE_SIZE))
    members = one_hot(fcluster(linkage(some, "ward"), k, "maxclust") - 1)
    centres = (members / members.sum(axis=0)).T @ some
    return np.unique(lloyd(cloud.points[None], centres[None])[0], return_inverse=True)[1]
