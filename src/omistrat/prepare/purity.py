"""Tumour purity, measured or estimated, and a step that removes it before clustering."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from omistrat.cohort import Cohort, Kind
from omistrat.errors import InputError
from omistrat.knowledge.assays import expression_view, views_of
from omistrat.limits import check_memory
from omistrat.linalg import Array, principal_components
from omistrat.prepare.infiltration import FEWEST_PATIENTS, Markers
from omistrat.prepare.scores import StandardView, WeightedScore
from omistrat.prepare.step import CohortStep
from omistrat.prepare.transform import ValueTransform, record_transform

_COLUMN = re.compile(
    r"(?<!im)purity|cellularity|tumou?r.?(?:cell.?)?(?:content|fraction)", re.IGNORECASE
)
_GRADES = {"low": 0, "moderate": 0.5, "medium": 0.5, "intermediate": 0.5, "high": 1}
_FEWEST_SITES, _MOST_SITES = 200, 5000
_SHARED_COMPONENTS = 5
_DISCRETE = (Kind.BINARY, Kind.CALLS)


class _Source(Protocol):
    """A clinical column or a view that tells of purity, on a scale of its own."""

    @property
    def name(self) -> str: ...

    def of(self, cohort: Cohort) -> pd.Series: ...


@dataclass(frozen=True)
class _Column:
    name: str

    def of(self, cohort: Cohort) -> pd.Series:
        column = cohort.clinical.reindex(columns=[self.name])[self.name]
        texts = column.astype(str).str.strip("% ").str.lower()
        values = pd.to_numeric(texts, errors="coerce").astype(float)
        if values.isna().all():
            values = texts.map(_GRADES).astype(float)
        return values[np.isfinite(values)]


@dataclass(frozen=True)
class _Expression:
    name: str
    score: WeightedScore

    def of(self, cohort: Cohort) -> pd.Series:
        frame = cohort.views.get(self.name, pd.DataFrame())
        return pd.Series(self.score.of(frame) if len(frame) else [], frame.index, float)


@dataclass(frozen=True)
class _Methylation:
    """The size of what is private to each sample, once the cohort's main axes are taken out.

    Normal cells are alike in all patients and each tumour's methylation is its own, so the private
    part grows in step with the share of tumour cells. No reference or annotation is needed.
    """

    name: str
    transform: ValueTransform
    sites: pd.Index
    centre: Array
    axes: Array

    @classmethod
    def learn(cls, cohort: Cohort, name: str) -> "_Methylation":
        view = StandardView.of(cohort, name)
        spreads = pd.concat([pd.Series(each.spread, each.features) for each in view.blocks()])
        sites = spreads.astype(np.float32).nlargest(_MOST_SITES).index.sort_values()
        betas = _betas(view, sites)
        centre = np.nanmean(betas, axis=0)
        centred = np.nan_to_num(betas - centre)
        count = min(_SHARED_COMPONENTS, len(betas) // FEWEST_PATIENTS)
        axes = centred.T @ principal_components(centred, count).scores
        return cls(name, view.transform, sites, centre, axes / np.linalg.norm(axes, axis=0))

    def of(self, cohort: Cohort) -> pd.Series:
        if (frame := cohort.views.get(self.name)) is None:
            return pd.Series(dtype=float)
        centred = _betas(StandardView(frame, self.transform), self.sites) - self.centre
        measured, centred = ~np.isnan(centred), np.nan_to_num(centred)
        private = centred - (centred @ self.axes) @ self.axes.T
        size = (private**2).sum(axis=1, where=measured) / np.maximum(measured.sum(axis=1), 1)
        return pd.Series(
            np.where(measured.any(axis=1), np.sqrt(size), np.nan), frame.index
        ).dropna()


def _betas(view: StandardView, sites: pd.Index) -> Array:
    """Cells mix linearly in beta values, and not in the M-values that the analysis uses."""
    return np.asarray(expit(np.log(2) * view.values(sites)))


@dataclass(frozen=True)
class Purity:
    """The tumour content of each patient.

    Attributes
    ----------
    values
        A value for each patient, NaN where unknown. It is in the units of the clinical column if
        it was `measured`, and otherwise in standard deviations from the cohort's mean.
    measured
        Whether a clinical column holds it.
    source
        That column, or the view that it was estimated from.
    sources
        The source of each patient's value, since a later one stands in where the first has a gap.
    """

    values: pd.Series
    measured: bool
    source: str
    sources: pd.Series


@dataclass(frozen=True)
class PurityModel:
    """Sources of purity, best first, each with the slope and intercept to the first's scale."""

    lines: tuple[tuple[_Source, float, float], ...]

    @classmethod
    def learn(cls, cohort: Cohort, view: str | None = None) -> "PurityModel":
        """Take up sources until every patient has a value. `view` is the one of expression."""
        lines: list[tuple[_Source, float, float]] = []
        known = pd.Series(dtype=float)
        for source in _sources(cohort, view):
            values = source.of(cohort)
            shared = values.index.intersection(known.index)
            if not values.std() > 0:
                continue
            if isinstance(source, _Column):
                slope, intercept = 1.0, 0.0
            elif not lines:
                slope, intercept = 1 / values.std(), -values.mean() / values.std()
            elif len(shared) >= FEWEST_PATIENTS and values[shared].corr(known[shared]) > 0:
                slope, intercept = np.polyfit(values[shared], known[shared], 1)
            else:
                continue
            lines.append((source, slope, intercept))
            known = pd.concat([known, slope * values.drop(shared) + intercept])
            if len(known) == len(cohort):
                break
        return cls(tuple(lines))

    def of(self, cohort: Cohort) -> Purity | None:
        """The purity of these patients, who need not be those that it was learned on."""
        if not self.lines:
            return None
        values = pd.Series(np.nan, cohort.patients, name="purity")
        sources = pd.Series(None, cohort.patients, object, name="purity_from")
        for source, slope, intercept in reversed(self.lines):
            found = slope * source.of(cohort) + intercept
            values[found.index], sources[found.index] = found.round(6), source.name
        first = self.lines[0][0]
        return Purity(values, isinstance(first, _Column), first.name, sources)


def tumour_purity(cohort: Cohort, view: str | None = None) -> Purity | None:
    """Purity from a clinical column, else from expression, else from methylation, else None."""
    return PurityModel.learn(cohort.canonical(), view).of(cohort)


def _sources(cohort: Cohort, view: str | None) -> Iterator[_Source]:
    columns = [_Column(name) for name in sorted(cohort.clinical.columns) if _COLUMN.search(name)]
    columns = [c for c in columns if len(c.of(cohort)) >= min(FEWEST_PATIENTS, len(cohort) / 2)]
    if columns:
        yield max(columns, key=lambda c: (c.name.lower() == "purity", len(c.of(cohort))))
    if name := expression_view(cohort, view):
        markers = Markers(cohort, name)
        if markers.objection() is None:
            yield _Expression(name, markers.tumour_content())
        elif markers.are_exclusive():
            return
    for name in views_of(cohort, "methylation"):
        frame = cohort.views[name]
        large = len(frame) >= FEWEST_PATIENTS and frame.shape[1] >= _FEWEST_SITES
        if large and cohort.kinds[name] in (Kind.BETA, Kind.CONTINUOUS):
            yield _Methylation.learn(cohort, name)


class RemovePurity(CohortStep):
    """Take out of each feature what a parabola in tumour purity explains.

    A straight line would leave much behind, since cells do not mix linearly on a log scale.

    The subtypes that remain are not a matter of tumour content. Those that really differ in it
    lose some of their own signal as well. Views of mutations or copy-number calls, and patients of
    unknown purity, are left as they are.

    Parameters
    ----------
    view
        The view of expression that purity is estimated from, unless a clinical column holds it.

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> cohort = simulate_cohort()
    >>> purity = np.random.default_rng(0).uniform(0.3, 1, len(cohort))
    >>> cohort = cohort.with_clinical(cohort.clinical.assign(purity=purity))
    >>> get_method("kmeans", n_clusters=3, before=[RemovePurity()]).fit(cohort).n_clusters_
    3
    """

    def __init__(self, view: str | None = None) -> None:
        self.view = view

    def fit(self, cohort: Cohort) -> Self:
        """Learn purity, and each feature's slope on it."""
        self.model_ = PurityModel.learn(cohort, self.view)
        if (purity := self.model_.of(cohort)) is None:
            raise InputError(
                "Purity cannot be removed, because no view allows an estimate of it. Give the "
                "measured values in a clinical column named purity."
            )
        self.range_ = purity.values.agg(["min", "max", "mean", "std"]).to_numpy()
        self.slopes_: dict[str, tuple[ValueTransform, pd.DataFrame]] = {}
        for name in cohort.views:
            if cohort.kinds[name] not in _DISCRETE:
                view = StandardView.of(cohort, name)
                self.slopes_[name] = view.transform, _slopes(view, self._terms(purity))
        return self

    def transform(self, cohort: Cohort) -> Cohort:
        """The cohort without what purity explains."""
        purity = self.model_.of(cohort)
        cohort = cohort.subset(cohort.patients)  # A copy, with a ledger of its own.
        if purity is None:
            return cohort
        for name, frame in list(cohort.views.items()):
            if name not in self.slopes_:
                continue
            transform, slopes = self.slopes_[name]
            check_memory(16 * frame.size, f"Removing purity from {name}", "Filter its features.")
            terms = self._terms(purity).loc[frame.index].to_numpy()
            change = terms @ slopes.reindex(columns=frame.columns, fill_value=0).to_numpy()
            corrected = transform.apply_to_frame(frame) - change
            cohort = cohort.with_view(name, corrected, Kind.CONTINUOUS)
            done = f"Regressed on tumour purity, from {purity.source}."
            record_transform(cohort.ledger, name, transform.kind, frame.shape[1])
            cohort.ledger.record(name, "transformed", "features", done, count=frame.shape[1])
            unknown = frame.index[purity.values[frame.index].isna()]
            left = "Their purity is not known, so it was not removed."
            cohort.ledger.record(name, "assumed", "samples", left, unknown)
        return cohort

    def _terms(self, purity: Purity) -> pd.DataFrame:
        """Both are 0 on average and where purity is unknown. Nothing is extrapolated."""
        least, most, mean, spread = self.range_
        z = (purity.values.clip(least, most) - mean) / spread
        return pd.DataFrame({"linear": z, "square": z**2 - 1}).fillna(0)


def _slopes(view: StandardView, terms: pd.DataFrame) -> pd.DataFrame:
    """Terms × features, by least squares. A missing value counts as its feature's mean."""
    features, own = view.frame.columns, terms.loc[view.frame.index].to_numpy()
    solver, slopes = np.linalg.pinv(own - own.mean(axis=0), rcond=1e-8), []
    for part in view.slices(len(features)):
        values = view.values(features[part])
        means = np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
        slopes.append(solver @ np.nan_to_num(values - means))
    return pd.DataFrame(np.hstack(slopes), columns=features)
