"""Every boundary between subtypes, graded, and the distinct groups that they leave."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Any, Literal, TypedDict

import numpy as np
import pandas as pd

from omistrat.findings import Findings
from omistrat.limits import ALPHA, MIN_SUBTYPE_SIZE, RECOVERED
from omistrat.linalg import Array, one_hot
from omistrat.methods.structure.axes import Axis
from omistrat.methods.structure.groups import Split, distinct_groups
from omistrat.methods.structure.noise import is_noise
from omistrat.methods.structure.scores import Scores
from omistrat.prepare.views import Views
from omistrat.subtypes import Subtype, ordered_subtypes

Grade = Literal["distinct", "overlapping", "unsupported"]

# Under this many patients in two subtypes, only a very wide gap can show.
FEW_PATIENTS = 30

_COLUMNS = (
    "subtype_a", "subtype_b", "grade", "p_value", "patients", "separation", "recovery",
    "few_patients", "views",
)  # fmt: skip


class Structure(TypedDict):
    """Whether the reported subtypes hold two or more distinct groups."""

    p_value: float | None
    significant: bool
    at_limit: bool
    n_null: int
    n_patients: int
    views: list[str]
    noise: bool
    distinct_groups: list[list[Subtype]]
    gaps: list[Split]


class BoundarySummary(TypedDict):
    """The summary of `grade_boundaries`."""

    structure: Structure


@dataclass(frozen=True)
class Boundaries:
    """The result of `grade_boundaries`.

    Attributes
    ----------
    table
        A row for each pair of subtypes; see docs/verdict.md.
    structure
        What ``summary.structure`` holds.
    """

    table: pd.DataFrame
    structure: Structure

    @property
    def groups(self) -> dict[Subtype, int]:
        """The distinct group of each subtype, from 1."""
        return group_numbers(self.structure)

    @cached_property
    def findings(self) -> Findings[BoundarySummary]:
        """``summary.structure``, and the table ``boundaries`` if there are any."""
        tables = {"boundaries": self.table} if len(self.table) else {}
        return Findings({"structure": self.structure}, tables)


def group_numbers(structure: Structure) -> dict[Subtype, int]:
    """The distinct group of each subtype, from 1."""
    groups = enumerate(structure["distinct_groups"], 1)
    return {subtype: number for number, subtypes in groups for subtype in subtypes}


def grade_boundaries(
    views: Views, subtypes: pd.Series, refits: pd.DataFrame | None = None
) -> Boundaries:
    """Grade each boundary between subtypes as distinct, overlapping or unsupported.

    The subtypes are split at their widest gap if `widest_gap` finds it significant, and each side
    is then tested in turn. What cannot be split is a distinct group. A boundary inside a group is
    overlapping if it comes back, and unsupported if not. Nothing depends on a method or a seed.

    Parameters
    ----------
    views
        Prepared views, such as ``method.views_`` or ``Prepare().fit_transform(cohort)``.
    subtypes
        Numbers or names, indexed by patient. Patients without one are left out.
    refits
        Patients × refits of a method: each refit's own labels. Without them, a boundary comes back
        if it can be learned from the other patients.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> from omistrat.prepare import Prepare
    >>> cohort = simulate_cohort(n_subtypes=2)
    >>> views = Prepare().fit_transform(cohort)
    >>> grade_boundaries(views, cohort.clinical["subtype"]).table["grade"].tolist()
    ['distinct']
    """
    labels, names = subtype_codes(subtypes.reindex(views.patients))
    graded: dict[tuple[Any, ...], Boundaries] = views.placed_by(_graded)
    if (key := (labels.tobytes(), *names)) not in graded:
        graded[key] = _grade(views, labels, names)
    found = graded[key]
    if refits is None or not len(found.table):
        return found
    counted = Scores.of(views).counted
    again = refits.reindex(views.patients[counted])
    recovery = _recovery(labels[counted], again, len(names))
    table = found.table.assign(recovery=recovery[np.triu_indices(len(names), 1)])
    return replace(found, table=_with_grades(table, found.structure))


def subtype_codes(subtypes: pd.Series) -> tuple[Array, list[Subtype]]:
    """Each patient's place among the ordered subtypes, or -1 for none, and those subtypes."""
    levels = ordered_subtypes(subtypes.dropna().unique().tolist())
    # Gaps turn whole numbers into floats.
    names = [int(x) if isinstance(x, float) and x.is_integer() else x for x in levels]
    return pd.Index(levels, dtype=object).get_indexer(pd.Index(subtypes, dtype=object)), names


def _graded(views: Views) -> dict[tuple[Any, ...], Boundaries]:
    """The labellings of these views that were graded already."""
    return {}


def _grade(views: Views, labels: Array, names: list[Subtype]) -> Boundaries:
    scores = Scores.of(views)
    used, rows = scores.block(labels)
    noise: bool = views.placed_by(is_noise)
    groups = distinct_groups(views, labels, names, used, rows, noise=noise)
    test, significant = groups.first.test if groups.first else None, len(groups.members) > 1
    structure = Structure(
        p_value=float(groups.p_values.min()) if groups.first or len(names) == 1 else None,
        significant=significant,
        at_limit=significant and test is not None and test.exceedances == 0,
        n_null=test.permutations if test else 0,
        n_patients=len(rows),
        views=used,
        noise=noise,
        distinct_groups=[[names[i] for i in group] for group in groups.members],
        gaps=groups.splits,
    )
    bearing = {
        frozenset(pair): ", ".join(split["views"])
        for split in groups.splits
        for pair in product(split["subtypes"], split["others"])
    }
    records = []
    for a, b in combinations(range(len(names)), 2):
        pair = rows[np.isin(labels[rows], (a, b))]
        second = labels[pair] == b
        tiny = min(second.sum(), (~second).sum()) < MIN_SUBTYPE_SIZE
        axis = None if tiny else Axis.between(scores.points(pair, used), second)
        records.append(
            {
                "subtype_a": names[a],
                "subtype_b": names[b],
                "p_value": groups.p_values[a, b] if groups.first else np.nan,
                "patients": len(pair),
                "separation": axis.separation if axis else np.nan,
                "recovery": axis.accuracy if axis else np.nan,
                "few_patients": bool(tiny or len(pair) < FEW_PATIENTS),
                "views": bearing.get(frozenset((names[a], names[b]))),
            }
        )
    return Boundaries(_with_grades(pd.DataFrame(records, columns=_COLUMNS), structure), structure)


def _with_grades(table: pd.DataFrame, structure: Structure) -> pd.DataFrame:
    def grade(p_value: float, recovery: float) -> Grade:
        if p_value < ALPHA:
            return "distinct"
        return "overlapping" if recovery >= RECOVERED and not structure["noise"] else "unsupported"

    return table.assign(grade=list(map(grade, table["p_value"], table["recovery"])))


def _recovery(labels: Array, refits: pd.DataFrame, k: int) -> Array:
    """Subtypes × subtypes: the share of a pair on their own side, in the mean over refits.

    Each cluster of a refit takes the side of the subtype that it holds the greater share of.
    """
    members, total = one_hot(labels, k), np.zeros((k, k))
    for _, refit in refits.items():
        counts = members.T @ one_hot(pd.factorize(refit)[0])
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        total += np.maximum(shares[:, None], shares).sum(axis=2) / 2
    return total / refits.shape[1]
