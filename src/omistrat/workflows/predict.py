"""`omistrat predict`: assign new patients, and see whether the subtypes replicate in them."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, Protocol, runtime_checkable

import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError, keyword
from omistrat.findings import Findings
from omistrat.names import find_name
from omistrat.options import as_paths, takes
from omistrat.parallel import using_jobs
from omistrat.predict.describe import AssignmentSummary
from omistrat.predict.model import SubtypeModel
from omistrat.predict.published import PublishedTable, is_table, read_published
from omistrat.predict.recurrence import RecurrenceSummary
from omistrat.predict.replication import ReplicationSummary, readable_survival
from omistrat.progress import stage
from omistrat.read.assemble import read_silently
from omistrat.read.options import ReadOptions
from omistrat.report.keys import RecordSummary
from omistrat.workflows.inputs import (
    CohortSource,
    build_settings,
    clinical_columns,
    load_cohort,
    reading_options,
)
from omistrat.workflows.result import SubtypeResult, conclude
from omistrat.workflows.settings.predict import PredictSettings
from omistrat.workflows.validation import assign_and_validate, compare_cohorts, validate_further

if TYPE_CHECKING:
    from omistrat.evaluate.survival import Survival

_LABELS = re.compile(r"subtype|subgroup|pam50|^(class|label|cluster)$", re.IGNORECASE)
# Other cohorts must be read into the same features, on the same scale, as the new patients.
_PLATFORM_OPTIONS = (
    "measure",
    "features",
    "probe_genes",
    "repeated_features",
    "decimal",
    "encoding",
)
_MOST_LABELS = 30
_FEWEST_TO_VALIDATE = 10


@runtime_checkable
class HoldsModel(Protocol):
    """The result of `analyse`."""

    @property
    def model(self) -> SubtypeModel: ...


class AssignSummary(RecordSummary, AssignmentSummary, RecurrenceSummary, ReplicationSummary):
    """The keys of ``summary.json``."""

    survival: NotRequired["Survival"]
    agreement: NotRequired[dict[str, dict[str, float]]]


class AssignResult(SubtypeResult[AssignSummary]):
    """The result of `assign`: its `subtypes`, `summary` and `tables`."""


@takes(PredictSettings)
def assign(
    model: SubtypeModel | HoldsModel | str | os.PathLike[str] | None = None,
    cohort: CohortSource = None,
    **options: Any,
) -> AssignResult:
    """Assign new patients to subtypes, and test whether the subtypes replicate in them.

    Parameters
    ----------
    model
        A `SubtypeModel`, its file, or the result or result folder that holds it. Or the file of a
        published table of centroids or marker genes.
    cohort
        A `Cohort`, one matrix with patients in rows, or the folder or files to read.
    **options
        Those of ``omistrat predict``, with underscores for hyphens: `view`, `reference`,
        `validate_in`, `compare_to`, `covariates`, `out`...

    Examples
    --------
    >>> from omistrat import analyse, simulate_cohort
    >>> cohort = simulate_cohort()
    >>> assign(analyse(cohort[:90], quick=True).model, cohort[90:]).summary["n_patients"]
    30
    """
    if isinstance(model, HoldsModel):
        model = model.model
    if model is not None and not isinstance(model, SubtypeModel):
        options = options | {"model": model}
    settings = build_settings(PredictSettings, cohort, options)
    if isinstance(model, SubtypeModel):
        return _assign(model, cohort, settings)
    if settings.model is None:
        raise InputError("Give the model, then the data: omistrat predict MODEL DATA.")
    path = Path(settings.model)
    path = path / "model.omistrat" if path.is_dir() else path
    loaded = read_published(path) if is_table(path) else SubtypeModel.load(path)
    return _assign(loaded, cohort, settings.resolved(model=path))


def _assign(
    model: SubtypeModel | PublishedTable, source: CohortSource, settings: PredictSettings
) -> AssignResult:
    if settings.centring and isinstance(model, SubtypeModel):
        raise InputError(
            f"{keyword('centring')} is for a published table. A model centres features itself, on "
            f"its training cohort or on a {keyword('reference')}."
        )
    defaults: dict[str, Any] = {
        "known_features": [feature for listed in model.features.values() for feature in listed],
        "check_survival": False,
        # Keeping the probe with the highest mean would let other patients sway the answer.
        "repeated_features": "mean",
    }
    given = reading_options(settings)
    alike = defaults | {name: given[name] for name in _PLATFORM_OPTIONS if name in given}
    endpoint = {"endpoint": settings.endpoint}
    with using_jobs(settings.jobs):
        cohort, reference = load_cohort(source, settings, **defaults), None
        for name in settings.view:
            find_name("view in the new cohort", name, cohort.views)
        if settings.reference:
            with stage("Reading the reference"):
                reference = read_silently(as_paths(settings.reference), ReadOptions.build(alike))
            cohort.sources += reference.sources
            reference = reference.canonical()
        validated = assign_and_validate(model, cohort, reference, settings)
        findings = validated.findings | _against_clinical(validated.subtypes, cohort, settings)
        cohorts = {settings.data_paths[0].name if settings.data else "This cohort": validated}
        for path in dict.fromkeys(as_paths(settings.validate_in)):
            if path in settings.data_paths:
                continue
            with stage(f"Validating in {path.name}"):
                further = read_silently([path], ReadOptions.build(alike | endpoint))
                name = path.name if path.name not in cohorts else f"{path.name} {len(cohorts) + 1}"
                cohorts[name] = validate_further(model, further.canonical(), settings)
            cohort.sources += further.sources
        if settings.validate_in:
            findings |= compare_cohorts(cohorts)
    survival, _ = readable_survival(cohort)
    ledger = validated.ledger + survival.ledger if survival else validated.ledger
    return conclude(AssignResult, findings, settings, cohort, ledger=ledger)


def _against_clinical(subtypes: pd.Series, cohort: Cohort, settings: PredictSettings) -> Findings:
    """Survival by subtype, and agreement with known labels."""
    covariates = clinical_columns(cohort, settings.covariates)
    labels = clinical_columns(cohort, settings.compare_to)
    labels = labels or _label_columns(cohort.clinical.loc[subtypes.index])
    survival, fault = readable_survival(cohort)
    if fault and (settings.time or settings.event or settings.endpoint or covariates):
        raise InputError(fault)
    if len(subtypes) < _FEWEST_TO_VALIDATE:
        note = f"Validation needs {_FEWEST_TO_VALIDATE} assigned patients, with survival or labels."
        return Findings(notes={"predict": [note]} if survival or labels else {})
    # These take longer to import than one patient takes to assign.
    from omistrat.evaluate.associations import assess_agreement
    from omistrat.evaluate.survival import assess_survival

    with stage("Validating"):
        findings = assess_agreement(subtypes, cohort, labels, settings.seed)
        if fault:
            return findings | Findings(notes={"input": [f"Survival was not tested. {fault}"]})
        return findings | assess_survival(subtypes, cohort, covariates, seed=settings.seed)


def _label_columns(clinical: pd.DataFrame) -> list[str]:
    named = [name for name in clinical.columns if _LABELS.search(name)]
    return [name for name in named if 1 < clinical[name].nunique() <= _MOST_LABELS]
