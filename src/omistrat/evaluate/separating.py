"""Which view sets each subtype apart."""

from itertools import combinations

import numpy as np
import pandas as pd

from omistrat.limits import MIN_SUBTYPE_SIZE
from omistrat.methods.structure.axes import Axis
from omistrat.methods.structure.boundaries import subtype_codes
from omistrat.methods.structure.scores import Scores
from omistrat.prepare.views import Views

# A view sets a subtype apart if it tells it from each of the others this accurately.
APART = 0.9
_MOST_OF_A_SUBTYPE = 500
_COLUMNS = ("subtype", "view", "nearest", "accuracy", "separation", "sets_apart")


def separating_views(views: Views, subtypes: pd.Series) -> pd.DataFrame:
    """How well each view alone tells each subtype from the one that is nearest in that view.

    Each patient is placed by a ridge regression that left out their own label. The subtypes came
    from these views, so the figures describe them and are no test.

    Returns
    -------
    A row for each subtype and view, the best view first: `nearest`, the balanced `accuracy` and
    the `separation` in standard deviations against it, and `sets_apart`. Subtypes of which fewer
    than five patients have the view are left out of that view.

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> fit = get_method("kmeans", n_clusters=3).fit(simulate_cohort())
    >>> separating_views(fit.views_, fit.subtypes_).columns.tolist()
    ['subtype', 'view', 'nearest', 'accuracy', 'separation', 'sets_apart']
    """
    labels, names = subtype_codes(subtypes.reindex(views.patients))
    scores, records = Scores.of(views), []
    for view, points in scores.by_view.items():
        usable, members = scores.having([view]) & scores.counted, {}
        for code in range(len(names)):
            rows = np.flatnonzero(usable & (labels == code))
            if len(rows) >= MIN_SUBTYPE_SIZE:
                members[code] = rows[:: -(-len(rows) // _MOST_OF_A_SUBTYPE)]
        for a, b in combinations(members, 2):
            pair = np.r_[members[a], members[b]]
            axis = Axis.between(points[pair], labels[pair] == b)
            figures = axis.accuracy, axis.separation, axis.accuracy >= APART
            records += [
                (names[own], view, names[other], *figures) for own, other in ((a, b), (b, a))
            ]
    pairs = pd.DataFrame(records, columns=_COLUMNS).sort_values(["accuracy", "separation"])
    nearest = pairs.drop_duplicates(["subtype", "view"])[::-1]
    order = {name: place for place, name in enumerate(names)}
    return nearest.sort_values(
        "subtype", key=lambda column: column.map(order), kind="stable", ignore_index=True
    )
