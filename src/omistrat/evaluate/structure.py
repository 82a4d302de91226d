"""Whether subtypes are distinct, what lies between those that are not, and what they miss."""

from collections.abc import Collection
from typing import TypedDict

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from omistrat.cohort import Cohort
from omistrat.evaluate.confounders import Overlap, recorded_candidates
from omistrat.findings import Findings
from omistrat.methods.estimator import Method
from omistrat.methods.structure import Boundaries, structure_test
from omistrat.methods.structure.boundaries import BoundarySummary, subtype_codes
from omistrat.methods.structure.finer import finer_groups
from omistrat.parallel import one_blas_thread
from omistrat.prepare.views import Views
from omistrat.subtypes import Subtype


class Finer(TypedDict):
    """A distinct group beside the division. It `follows` a column that all but equals it."""

    group: int
    patients: int
    mostly_in: Subtype
    share_in: float
    views: list[str]
    separation: float
    p_value: float
    follows: str | None


class FinerSummary(TypedDict):
    """The summary of `assess_finer_groups`."""

    finer_groups: list[Finer]


@one_blas_thread()
def assess_structure(method: Method, cohort: Cohort | None = None) -> Findings[BoundarySummary]:
    """Grade the boundaries between the subtypes of any fitted method.

    Parameters
    ----------
    method
        A fitted method.
    cohort
        The one that it was fitted on. It is needed if the method used the outcome, or selected by
        ``"pca"``.

    Returns
    -------
    ``summary.structure`` and the table ``boundaries``, from `grade_boundaries`.

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> method = get_method("kmeans", n_clusters=3).fit(simulate_cohort())
    >>> assess_structure(method).summary["structure"]["distinct_groups"]
    [[1], [2], [3]]
    """
    check_is_fitted(method, "representation_")
    return structure_test(method, cohort)


def assess_finer_groups(
    views: Views,
    subtypes: pd.Series,
    boundaries: Boundaries,
    cohort: Cohort,
    *,
    batch: str | None = None,
    ignore: Collection[str] = (),
) -> Findings[FinerSummary]:
    """Distinct groups that hide inside the subtypes, or that only one view has.

    Returns
    -------
    ``summary.finer_groups``, and the table ``finer_groups`` (group, patient, subtype).
    """
    labels, names = subtype_codes(subtypes.reindex(views.patients))
    groups = np.array([*(boundaries.groups[name] - 1 for name in names), -1])[labels]
    found = finer_groups(views, groups)
    if not found:
        return Findings({"finer_groups": []})
    candidates = list(recorded_candidates(cohort, batch, ignore))
    summaries, members = [], []
    for number, each in enumerate(found, 1):
        peers = np.flatnonzero(groups == groups[each.rows[0]])
        codes = pd.Series(np.isin(peers, each.rows).astype(int), views.patients[peers])
        overlaps = ((Overlap.of(codes, candidate), candidate.name) for candidate in candidates)
        followed = [(o.effect, name) for o, name in overlaps if o is not None and o.called_out]
        counts = np.bincount(labels[each.rows])
        summaries.append(
            Finer(
                group=number,
                patients=len(each.rows),
                mostly_in=names[counts.argmax()],
                share_in=float(counts.max() / counts.sum()),
                views=each.views,
                separation=each.separation,
                p_value=each.p_value,
                follows=max(followed)[1] if followed else None,
            )
        )
        members += [(number, views.patients[row], names[labels[row]]) for row in each.rows]
    table = pd.DataFrame(members, columns=["group", "patient", "subtype"])
    return Findings({"finer_groups": summaries}, {"finer_groups": table})
