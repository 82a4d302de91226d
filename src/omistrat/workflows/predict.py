"""`omistrat predict`: assign new patients, and see whether the subtypes replicate in them."""

import os
import re
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError
from omistrat.evaluate.associations import assess_agreement
from omistrat.evaluate.survival import assess_survival
from omistrat.findings import Findings
from omistrat.options import takes
from omistrat.parallel import using_jobs
from omistrat.predict.describe import describe_assignment
from omistrat.predict.model import SubtypeModel
from omistrat.predict.replication import assess_replication, readable_survival
from omistrat.progress import stage
from omistrat.read import read_cohort
from omistrat.workflows.inputs import (
    CohortSource,
    build_settings,
    clinical_columns,
    load_cohort,
    reading_options,
)
from omistrat.workflows.result import RecordSummary, SubtypeResult, conclude
from omistrat.workflows.settings.predict import PredictSettings

_LABELS = re.compile(r"subtype|subgroup|pam50|^(class|label|cluster)$", re.IGNORECASE)
# The reference must be read into the same features, on the same scale, as the new patients.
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


class AssignSummary(RecordSummary):
    """The keys of ``summary.json``."""


class AssignResult(SubtypeResult[AssignSummary]):
    """The result of `assign`."""


@takes(PredictSettings)
def assign(
    model: SubtypeModel | HoldsModel | str | os.PathLike[str] | None = None,
    cohort: CohortSource = None,
    **options: Any,
) -> AssignResult:
    """Assign new patients to a model's subtypes, and validate them on any survival or labels.

    Parameters
    ----------
    model
        A `SubtypeModel`, its file, or the result or result folder that holds it.
    cohort
        A `Cohort`, one matrix with patients in rows, or the folder or files to read.
    **options
        Those of ``omistrat predict``, with underscores for hyphens: `view`, `reference`,
        `compare_to`, `covariates`, `out`...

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
    if not isinstance(model, SubtypeModel):
        if settings.model is None:
            raise InputError("Give the model, then the data: omistrat predict MODEL DATA.")
        path = Path(settings.model)
        path = path / "model.omistrat" if path.is_dir() else path
        settings, model = settings.resolved(model=path), SubtypeModel.load(path)
    known = [feature for features in model.features.values() for feature in features]
    reading: dict[str, Any] = {"known_features": known, "check_survival": False}
    # Keeping the probe with the highest mean would let other patients sway the answer.
    reading["repeated_features"] = "mean"
    with using_jobs(settings.jobs):
        cohort = load_cohort(cohort, settings, **reading)
        if settings.reference:
            with stage("Reading the reference"):
                given = reading_options(settings).items()
                alike = {name: value for name, value in given if name in _PLATFORM_OPTIONS}
                reference = read_cohort(settings.reference, **(reading | alike))
            present = {name.lower() for name in reference.views}
            views = {new: old for new, old in settings.view.items() if new.lower() in present}
            model = model.for_platform(reference, views=views)
            cohort.sources += reference.sources
        return _assign(model, cohort, settings)


def _assign(model: SubtypeModel, cohort: Cohort, settings: PredictSettings) -> AssignResult:
    covariates = clinical_columns(cohort, settings.covariates)
    labels = clinical_columns(cohort, settings.compare_to)
    survival, fault = readable_survival(cohort)
    if fault and (settings.time or settings.event or settings.endpoint or covariates):
        raise InputError(fault)
    assignment = model.explain(cohort, views=settings.view)
    findings, ledger = describe_assignment(model, assignment, cohort)
    subtypes = assignment.patients["subtype"].dropna().astype(object).infer_objects()

    labels = labels or _label_columns(cohort.clinical.loc[subtypes.index])
    if len(subtypes) < _FEWEST_TO_VALIDATE:
        note = f"Validation needs {_FEWEST_TO_VALIDATE} assigned patients, with survival or labels."
        findings |= Findings(notes={"predict": [note]} if survival or labels else {})
    else:
        with stage("Validating"):
            findings |= assess_agreement(subtypes, cohort, labels, settings.seed)
            if fault:
                findings |= Findings(notes={"input": [f"Survival was not tested. {fault}"]})
            else:
                findings |= assess_survival(subtypes, cohort, covariates, seed=settings.seed)
            if survival and model.relative_risks:
                risks = dict(zip(model.subtypes, model.relative_risks, strict=True))
                findings |= assess_replication(survival.table, subtypes, risks)
    return conclude(
        AssignResult,
        findings,
        settings,
        cohort,
        ledger=ledger + survival.ledger if survival else ledger,
    )


def _label_columns(clinical: pd.DataFrame) -> list[str]:
    named = [name for name in clinical if _LABELS.search(name)]
    return [name for name in named if 1 < clinical[name].nunique() <= _MOST_LABELS]
