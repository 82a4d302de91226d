"""How far subtypes hold their patients' neighbours, beyond what chance gives at their sizes."""

import numpy as np
import pandas as pd

from omistrat.integrate.weighted.graph import Neighbourhood
from omistrat.linalg import Array, one_hot, unit_rows
from omistrat.methods.structure.boundaries import subtype_codes
from omistrat.methods.structure.scores import Scores
from omistrat.prepare.views import Views

_MOST_PATIENTS = 2000
_FEWEST_PATIENTS = 3


def modularity(views: Views, subtypes: pd.Series) -> float:
    """The share of neighbour links within subtypes, less the share expected of their sizes.

    It is the mean over the views' own graphs, which no method's weights enter. One large subtype
    holds most links by chance, so coarse and lopsided splits score low: at most 1 − Σ share².

    References
    ----------
    Newman and Girvan, Phys. Rev. E 69, 026113 (2004).

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> fit = get_method("kmeans", n_clusters=3).fit(simulate_cohort())
    >>> round(modularity(fit.views_, fit.subtypes_), 1)
    0.6
    """
    members = one_hot(subtype_codes(subtypes.reindex(views.patients))[0]).astype(np.float32)
    graphs: list[tuple[Array, Array]] = views.placed_by(_graphs)
    each = [np.vdot(members[rows], graph @ members[rows]) / len(rows) for rows, graph in graphs]
    return float(np.mean(each)) if each else np.nan


def _graphs(views: Views) -> list[tuple[Array, Array]]:
    """Each view's centred graph, with the positions of its patients."""
    scores, graphs = Scores.of(views), []
    for name, points in scores.by_view.items():
        rows = np.flatnonzero(scores.having([name]) & scores.counted)
        if len(rows) >= _FEWEST_PATIENTS:
            rows = rows[:: -(-len(rows) // _MOST_PATIENTS)]
            graphs.append((rows, Neighbourhood().graph(unit_rows(points[rows]))))
    return graphs
