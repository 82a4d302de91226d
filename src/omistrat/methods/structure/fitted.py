"""The boundaries of a fitted method's subtypes."""

from sklearn.base import clone

from omistrat.cohort import Cohort
from omistrat.errors import InputError
from omistrat.findings import Findings
from omistrat.methods.estimator import Method
from omistrat.methods.structure.boundaries import BoundarySummary, grade_boundaries
from omistrat.prepare.views import Views


def structure_test(method: Method, cohort: Cohort | None = None) -> Findings[BoundarySummary]:
    """The findings of `grade_boundaries` for the subtypes that `method` found in `cohort`."""
    return grade_boundaries(outcome_free_views(method, cohort), method.subtypes_).findings


def outcome_free_views(method: Method, cohort: Cohort | None) -> Views:
    """The method's prepared views, or new ones where it kept components or asked the outcome.

    Features that were chosen for telling two outcomes apart would show a gap between them.
    """
    prepare = method.prepare_
    if prepare.select != "pca" and not method.uses_outcome:
        return method.views_
    anew: list[Views] = method.views_.placed_by(_prepared_anew)
    if anew:
        return anew[0]
    if cohort is None:
        raise InputError(
            "The boundaries are tested on measured features that no outcome chose, so this "
            "method's views are prepared anew. Pass the cohort that it was fitted on."
        )
    blind = clone(prepare).set_params(
        select="variance" if prepare.select in ("cox", "pca") else prepare.select,
        before=[step for step in prepare.before if not step.uses_outcome],
    )
    anew.append(blind.fit_transform(cohort.canonical()))
    return anew[0]


def _prepared_anew(views: Views) -> list[Views]:
    """A place beside a method's views for their outcome-free counterpart."""
    return []
