"""What a result says of its subtypes, and of the method that found them."""

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.evaluate.assess import subtypes_and_views
from omistrat.evaluate.confidence import given_views
from omistrat.evaluate.copies import Copies
from omistrat.findings import Findings
from omistrat.methods.catalogue import CATALOGUE
from omistrat.methods.estimator import Method
from omistrat.methods.parameters import by_short_name
from omistrat.methods.structure import grade_boundaries
from omistrat.methods.structure.boundaries import subtype_codes
from omistrat.prepare.views import Views
from omistrat.report.keys import FitSummary
from omistrat.workflows.record import without_folders


def describe_fit(
    method: Method | None,
    cohort: Cohort,
    confidence: pd.DataFrame | None = None,
    *,
    subtypes: pd.Series | None = None,
    views: Views | None = None,
    copies: Copies | None = None,
) -> Findings[FitSummary]:
    """Each patient's subtype, confidence and distinct group, and how the subtypes were found.

    `confidence` is the table of cross-validation, if it ran. `subtypes` and `views` are as for
    `assess_subtypes`. `copies` that were set aside get the row of the patient who counts.
    """
    subtypes, views = subtypes_and_views(method, cohort, subtypes, views)
    codes, names = subtype_codes(subtypes)
    groups = grade_boundaries(views, subtypes).groups
    chances = pd.Series(np.nan, subtypes.index)
    if confidence is not None:
        chances = confidence.set_index("patient")["confidence"]
    elif method is not None:
        chances = given_views(_own_weight(method, subtypes), subtypes, views)
    patients = subtypes.to_frame().assign(
        confidence=chances.round(4), distinct_group=np.array([groups[n] for n in names])[codes]
    )
    used = {name: len(view.features) for name, view in (method.views_ if method else views).items()}
    described = cohort.describe()
    tables = {
        "subtypes": (copies.restored(patients) if copies else patients).reset_index(),
        "views": described.assign(features_used=[used.get(name, 0) for name in described["view"]]),
    }
    summary = FitSummary(
        method=method.name if method else None,
        k=len(names),
        k_given=method is None or method.n_clusters is not None,
        subtypes=names,
        sizes=np.bincount(codes).tolist(),
        parameters=without_folders(by_short_name(method)) if method else {},
    )
    if method is None:
        return Findings(summary, tables)
    if entry := CATALOGUE.get(method.name):
        summary["description"], summary["reference"] = entry.description, entry.reference
    if method.k_scores_ is not None:
        summary["k_criterion"] = str(method.k_scores_.name)
        tables["k_scores"] = method.k_scores_.rename("score").rename_axis("k").reset_index()
    return Findings(summary, tables)


def _own_weight(method: Method, subtypes: pd.Series) -> pd.Series:
    """The method's membership of each patient in the clusters that make up their subtype."""
    own = subtype_codes(subtypes.reindex(method.patients_))[0]
    of_cluster = own[np.unique(method.labels_, return_index=True)[1]]
    weights = (method.membership_ * (own[:, None] == of_cluster)).sum(axis=1)
    return pd.Series(weights, method.patients_)
