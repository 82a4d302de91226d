"""`omistrat diff`: differential expression and enrichment between given groups."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from omistrat.cohort import Cohort, Ledger
from omistrat.errors import InputError, keyword
from omistrat.explain.groups import GroupsSummary, explain_groups
from omistrat.explain.labels import circular_views
from omistrat.explain.options import GeneOptions
from omistrat.explain.sources import NONE
from omistrat.options import takes
from omistrat.parallel import using_jobs
from omistrat.progress import stage
from omistrat.read.vocabulary import PATIENT_COLUMNS, first_named
from omistrat.report.keys import RecordSummary
from omistrat.stats.design import NORMAL
from omistrat.workflows.inputs import CohortSource, build_settings, clinical_columns, load_cohort
from omistrat.workflows.result import Result, conclude
from omistrat.workflows.settings.diff import DiffSettings

_PATIENT, _TISSUE = "patient", "tissue"


class DiffSummary(RecordSummary, GroupsSummary):
    """The keys of ``summary.json``."""


class DiffResult(Result[DiffSummary]):
    """The result of `diff`."""


@takes(DiffSettings)
def diff(cohort: CohortSource = None, **options: Any) -> DiffResult:
    """Compare the groups of a clinical column in every view, and interpret the genes.

    Parameters
    ----------
    cohort
        A `Cohort`, or the folder or files to read. Normal samples take part if `by` is the
        column that tells them apart, which is ``tissue`` for those that a cohort has set aside.
    **options
        Those of ``omistrat diff``: `by`, `reference`, `paired`, `covariates`, `min_fold_change`,
        `gene_sets`... With `out`, the result is saved there.

    Returns
    -------
    DiffResult
        ``tables["differential"]`` is as from `explain.differential_expression`, for each view.

    References
    ----------
    Ritchie et al., Nucleic Acids Res. 43, e47 (2015).

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> diff(simulate_cohort(), by="sex").summary["diff"]["reference"]
    'female'
    """
    settings = build_settings(DiffSettings, cohort, options).with_knowledge_pinned()
    if settings.quick and settings.gsea_draws is None:
        settings = settings.resolved(gsea_draws=0)
    with using_jobs(settings.jobs):
        samples = _with_normals(load_cohort(cohort, settings, samples="all", check_survival=False))
        by, *covariates = clinical_columns(samples, [settings.by, *settings.covariates])
        if settings.batch:
            samples, covariates = _with_batch(samples, settings.batch, covariates)
        samples = _without_stray_normals(samples, by, covariates)
        ledger = Ledger()
        with stage("Comparing the groups"):
            findings = explain_groups(
                samples,
                by,
                ledger,
                GeneOptions.among(settings),
                reference=settings.reference,
                patient_column=_patient_column(samples, by, settings.paired),
                prefer_pairs=settings.paired is not None,
                covariates=covariates,
                built_from=_built_from(samples, by, settings.built_from),
            )
        return conclude(DiffResult, findings, settings, samples, ledger=ledger)


def _with_normals(cohort: Cohort) -> Cohort:
    """A cohort of samples, in which the normals that were set aside stand beside the tumours."""
    normals = {name: frame for name, frame in cohort.normals.items() if name in cohort.views}
    if not normals:
        return cohort
    renamed = "{} (normal)".format
    views = cohort.views | {
        name: pd.concat(
            [
                cohort.views[name],
                frame.reindex(columns=cohort.views[name].columns).rename(index=renamed),
            ]
        )
        for name, frame in normals.items()
    }
    donors = pd.Index(sorted({donor for frame in normals.values() for donor in frame.index}))
    rows = [
        cohort.clinical.reindex(ids).assign(**{_PATIENT: ids, _TISSUE: tissue})
        for ids, tissue in ((cohort.patients, "tumour"), (donors, "normal"))
    ]
    clinical = pd.concat([rows[0], rows[1].rename(index=renamed)])
    return Cohort(
        views, clinical, kinds=cohort.kinds, ledger=cohort.ledger, sources=cohort.sources
    ).canonical()


def _without_stray_normals(cohort: Cohort, by: str, covariates: list[str]) -> Cohort:
    """A normal sample inherits its patient's stage or subtype, but is not of that group."""
    if _TISSUE not in cohort.clinical or _TISSUE in covariates:
        return cohort
    groups = cohort.clinical[by]
    normal = (
        cohort.clinical[_TISSUE].astype(str).str.fullmatch(NORMAL.pattern, case=False, na=False)
    )
    stray = normal & groups.isin(groups[~normal].dropna())
    if not stray.any():
        return cohort
    tumours = cohort.subset(cohort.patients[~stray])
    keeping = keyword("covariates", _TISSUE)
    reason = f"Normal tissue in the same {by} group as tumours. {keeping} keeps it."
    tumours.ledger.record("clinical", "set aside", "samples", reason, cohort.patients[stray])
    return tumours


def _built_from(cohort: Cohort, by: str, named: Sequence[str]) -> set[str]:
    """The `named` views; else all for a subtypes.tsv, which its `confidence` column shows."""
    if named:
        return circular_views(cohort, [name for name in named if name.lower() != NONE])
    return set(cohort.views) if by == "subtype" and "confidence" in cohort.clinical else set()


def _with_batch(cohort: Cohort, name: str, covariates: list[str]) -> tuple[Cohort, list[str]]:
    """Batches join the model as a factor, even where they are numbered."""
    (batch,) = clinical_columns(cohort, [name])
    levels = cohort.clinical[batch].map("batch {}".format, na_action="ignore")
    cohort = cohort.with_clinical(cohort.clinical.assign(**{batch: levels}))
    return cohort, list(dict.fromkeys([*covariates, batch]))


def _patient_column(cohort: Cohort, by: str, named: str | None) -> str | None:
    """The column that tells whose each sample is, where some patient has several."""
    if named is not None:
        column = None if named.lower() == NONE else clinical_columns(cohort, [named])[0]
        if column == by:
            raise InputError(
                f"{keyword('paired')} and {keyword('by')} both name {by!r}, so the groups cannot "
                "be told apart from the pairing. Name the column of patients."
            )
        return column
    grouped = cohort.clinical[cohort.clinical[by].notna()]
    repeating = [c for c in grouped.columns if c != by and grouped[c].dropna().duplicated().any()]
    return first_named(repeating, PATIENT_COLUMNS)
