"""`omistrat diff`: differential expression and enrichment between given groups."""

from typing import Any

import pandas as pd

from omistrat.cohort import Cohort, Ledger
from omistrat.explain.differential import NORMAL
from omistrat.explain.groups import explain_groups
from omistrat.explain.sources import NONE
from omistrat.findings import Findings
from omistrat.options import takes
from omistrat.parallel import using_jobs
from omistrat.progress import stage
from omistrat.workflows.inputs import CohortSource, build_settings, clinical_columns, load_cohort
from omistrat.workflows.result import RecordSummary, Result, conclude
from omistrat.workflows.settings.diff import DiffSettings

_PATIENT, _TISSUE = "patient", "tissue"


class DiffSummary(RecordSummary):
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
        paired, pairing = _pairing(samples, by, settings.paired)
        with stage("Comparing the groups"):
            findings = explain_groups(
                samples,
                by,
                ledger,
                reference=settings.reference,
                paired=paired,
                covariates=covariates,
                seed=settings.seed,
                **settings.gene_options(),
            )
        return conclude(
            DiffResult,
            pairing | _on_clusters(samples, by) | findings,
            settings,
            samples,
            ledger=ledger,
        )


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
    reason = f"Normal tissue in the same {by} group as tumours. --covariates {_TISSUE} keeps it."
    tumours.ledger.record("clinical", "set aside", "samples", reason, cohort.patients[stray])
    return tumours


def _on_clusters(cohort: Cohort, by: str) -> Findings:
    """A warning if the groups are those of a subtypes.tsv, as its `confidence` column shows."""
    if by != "subtype" or "confidence" not in cohort.clinical:
        return Findings()
    note = (
        "These groups look like subtypes that were found in these patients. Clusters differ in the "
        "data that made them even in noise, so in those views the p-values only rank the features."
    )
    return Findings(notes={"input": [note]})


def _with_batch(cohort: Cohort, name: str, covariates: list[str]) -> tuple[Cohort, list[str]]:
    """Batches join the model as a factor, even where they are numbered."""
    (batch,) = clinical_columns(cohort, [name])
    levels = cohort.clinical[batch].map("batch {}".format, na_action="ignore")
    cohort = cohort.with_clinical(cohort.clinical.assign(**{batch: levels}))
    return cohort, list(dict.fromkeys([*covariates, batch]))


def _pairing(cohort: Cohort, by: str, named: str | None) -> tuple[str | None, Findings]:
    """The column of pairs, if any, and a word on a choice that the user did not make."""
    if named is not None:
        return (None if named.lower() == NONE else clinical_columns(cohort, [named])[0]), Findings()
    if _PATIENT not in cohort.clinical or by == _PATIENT:
        return None, Findings()
    groups = cohort.clinical[by].dropna().groupby(cohort.clinical[_PATIENT])
    known = groups.size().sum() == cohort.clinical[by].count()
    if known and (groups.nunique() > 1).all():
        note = (
            f"Each of the {len(groups):,} patients is in several groups, so samples are compared "
            "within patients. --paired none compares them as independent."
        )
        return _PATIENT, Findings(notes={"diff": [note]})
    if repeated := int((groups.size() > 1).sum()):
        note = (
            f"{repeated:,} of {len(groups):,} patients have several samples, which are treated as "
            f"independent. --paired {_PATIENT} compares within patients, using only those."
        )
        return None, Findings(notes={"input": [note]})
    return None, Findings()
