"""How much each view has to do with the subtypes."""

from dataclasses import replace
from typing import TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.evaluate.folds import run_refits
from omistrat.evaluate.separating import separating_views
from omistrat.findings import Findings
from omistrat.linalg import Array, one_hot
from omistrat.methods.estimator import Method
from omistrat.methods.structure.boundaries import subtype_codes
from omistrat.parallel import random_stream
from omistrat.prepare.views import View, Views
from omistrat.stats.agreement import adjusted_rand
from omistrat.stats.design import level_codes
from omistrat.stats.silhouette import silhouettes, silhouettes_from_distances

_STREAM = 104
_SILHOUETTE_PATIENTS = 2000
_REPRODUCES = 0.7
_MARGIN = 0.3


class ViewSummary(TypedDict, total=False):
    """The summary of `assess_views`."""

    silhouette: float
    dominant_view: str | None


def assess_views(
    views: Views,
    subtypes: pd.Series,
    cohort: Cohort,
    method: Method | None = None,
    batch: str | None = None,
) -> Findings[ViewSummary]:
    """How each view separates the subtypes and, with a `method` to refit, whether one decides them.

    Returns
    -------
    ``summary.silhouette`` (the mean over views) and ``summary.dominant_view``: the view that alone
    gives the subtypes at an ARI of 0.7 or more, while the others, alone or together, fall 0.3 short
    of it. Tables: ``silhouettes`` (view, subtype, silhouette) and ``view_contributions`` (view,
    silhouette, variance_explained beyond chance, its share over views, ari_alone, ari_without, and
    batch_variance_explained), and `separating_views`.
    """
    if not views.patients.isin(subtypes.index).all():
        views = views.subset(np.flatnonzero(views.patients.isin(subtypes.index)))
    labels, names = subtype_codes(subtypes.reindex(views.patients))
    widths = _silhouettes(views, labels)
    table = pd.DataFrame({"view": list(views), "silhouette": widths.mean().to_numpy()})
    explained = np.array([_variance_explained(view, labels) for view in views.values()])
    table["variance_explained"] = explained
    table["share"] = explained / explained.sum() if explained.any() else np.nan
    if batch is not None:
        batches = level_codes(cohort.clinical.loc[views.patients, batch])[0]
        table["batch_variance_explained"] = [
            _variance_explained(v, batches) for v in views.values()
        ]
    summary = ViewSummary(silhouette=float(table["silhouette"].mean()))
    if method is not None and len(views) > 1:
        table = table.assign(**_agreement_of_views(method, cohort, labels))
        summary["dominant_view"] = _dominant(table)
    means = widths.groupby(labels).mean()
    silhouette = pd.DataFrame(
        [(view, names[code], means[view][code]) for view in views for code in means.index],
        columns=["view", "subtype", "silhouette"],
    ).dropna(ignore_index=True)
    tables = {"silhouettes": silhouette, "view_contributions": table}
    return Findings(summary, tables | {"separating_views": separating_views(views, subtypes)})


def view_silhouettes(method: Method) -> pd.DataFrame:
    """Patients × views: silhouette widths in each prepared view, of up to 2,000 of its patients."""
    return _silhouettes(method.views_, method.subtypes_.loc[method.views_.patients].to_numpy())


def _silhouettes(views: Views, labels: Array) -> pd.DataFrame:
    widths = np.full((views.n_patients, len(views)), np.nan)
    for column, view in enumerate(views.values()):
        if len(view.rows) <= _SILHOUETTE_PATIENTS:
            rows, distances = view.rows, np.sqrt(view.squared_distances())
            widths[rows, column] = silhouettes_from_distances(distances, labels[rows])
        else:
            rng = random_stream(0, _STREAM)
            drawn = rng.choice(len(view.rows), _SILHOUETTE_PATIENTS, replace=False)
            rows = view.rows[drawn]
            widths[rows, column] = silhouettes(view.values[drawn], labels[rows][None])[0]
    return pd.DataFrame(widths, views.patients, list(views))


def _variance_explained(view: View, groups: Array) -> float:
    """Adjusted R² of the groups over all features. A negative group is left out."""
    members = one_hot(groups[view.rows])
    members = members[:, members.any(axis=0)]
    sizes, known = members.sum(axis=0), members.sum(axis=1)
    if not 1 < len(sizes) < sizes.sum():
        return 0.0
    # In the precision of the values, which spares a double-precision copy of them.
    sums = (members.T.astype(view.values.dtype) @ view.values).astype(float)
    squares = np.einsum("ij,ij->i", view.values, view.values) @ known
    total = (squares - (sums.sum(axis=0) ** 2).sum() / sizes.sum()) / (sizes.sum() - 1)
    within = (squares - (sums**2).sum(axis=1) @ (1 / sizes)) / (sizes.sum() - len(sizes))
    return float(np.clip(1 - within / total, 0, 1)) if total > 0 else 0.0


def _agreement_of_views(method: Method, cohort: Cohort, labels: Array) -> dict[str, list[float]]:
    views, k = method.views_, int(labels.max()) + 1

    def agreement(names: tuple[str, ...]) -> float:
        covered = np.unique(np.concatenate([views[name].rows for name in names]))
        if len(covered) <= 2 * k:
            return np.nan
        part = {name: views[name] for name in names}
        if len(covered) < views.n_patients:
            part = {n: replace(v, rows=np.searchsorted(covered, v.rows)) for n, v in part.items()}
        _, partitions = method.cluster(Views(views.patients[covered], part), [k], method.seed_)
        return adjusted_rand(labels[covered], partitions[k].labels)

    subsets: dict[str, list[tuple[str, ...]]] = {
        "ari_alone": [(name,) for name in views],
        "ari_without": [tuple(other for other in views if other != name) for name in views],
    }
    tasks = list(dict.fromkeys(subsets["ari_alone"] + subsets["ari_without"]))
    results = run_refits(agreement, tasks, cohort, "Leaving out views")
    found = {t: r if isinstance(r, float) else np.nan for t, r in zip(tasks, results, strict=True)}
    return {column: [found[names] for names in wanted] for column, wanted in subsets.items()}


def _dominant(table: pd.DataFrame) -> str | None:
    ranked = table.sort_values("ari_alone", ascending=False)
    best = ranked.iloc[0]
    rival = pd.Series([best["ari_without"], *ranked["ari_alone"].iloc[1:]]).max()
    dominates = best["ari_alone"] >= _REPRODUCES and best["ari_alone"] - rival >= _MARGIN
    return str(best["view"]) if dominates else None
