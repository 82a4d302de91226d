"""`omistrat inspect`: what was read, and how it was understood."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Ledger, Survival
from omistrat.cohort.kinds import profile_values
from omistrat.cohort.survival import find_survival, outcome_columns
from omistrat.errors import InputError, examples
from omistrat.evaluate.samples import SampleCounts, check_samples, describe_checks
from omistrat.findings import Findings
from omistrat.flags import with_flags
from omistrat.options import as_path, takes
from omistrat.progress import stage
from omistrat.read.assemble import assemble, assemble_clinical
from omistrat.read.intake import Intake
from omistrat.read.options import ReadOptions
from omistrat.read.sources import read_into
from omistrat.workflows.inputs import Location, build_settings, chosen_views, reading_options
from omistrat.workflows.settings.base import read_config
from omistrat.workflows.settings.inputs import InputSettings, InspectSettings
from omistrat.workflows.study_file import check_study_file, recognised_survival, save_study_file

_MOST_COLUMNS_SHOWN = 30
_LONGEST_LEVEL = 24


class InspectSummary(TypedDict):
    """The keys of the summary of `inspect`. Those of the samples need a view."""

    n_patients: int
    sample_checks: NotRequired[SampleCounts]


@takes(InspectSettings)
def inspect(
    data: Location | Sequence[Location] | None = None, **options: Any
) -> Findings[InspectSummary]:
    """Read files as `analyse` would, or a clinical table by itself, and describe the reading.

    Parameters
    ----------
    data
        A folder, or files.
    **options
        Those of `read_cohort`. With `save`, the reading is also written as a TOML file that any
        command takes as its `config`; that is done even if the reading is refused.

    Returns
    -------
    Findings
        The tables are ``files`` (file, taken_for), ``views`` (view, patients, features, values,
        range, missing, normals), ``overlap`` (patients in each pair of views), ``clinical``
        (column, known, values), ``left_out`` and ``warned_of`` (view, sample, reason), ``changes``
        (the rest of the ledger), and ``sample_checks`` if a sample stands out. Notes under
        ``"input"`` are the defaults taken where a file was ambiguous.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "mrna.csv")
    >>> _ = path.write_text("gene,P1,P2\\nTP53,1.5,2.5\\nESR1,7.1,3.2\\n")
    >>> inspect(path).summary["n_patients"]
    2
    """
    if config := options.pop("config", None):
        stored = read_config(config).items()
        known = {name: value for name, value in stored if name in InputSettings.model_fields}
        options = known | {name: value for name, value in options.items() if value is not None}
    settings = build_settings(InspectSettings, data, options).resolved(config=config)
    if not settings.data and settings.clinical is None:
        raise InputError("Give the data: a folder of omics files, or the files themselves.")
    check_study_file(settings)
    intake = Intake(ReadOptions.build(reading_options(settings)))
    try:
        with stage("Reading"):
            cohort, clinical = _read(settings, intake)
        survival = find_survival(clinical, settings)
    except InputError as error:
        if settings.save is None:
            raise
        path = as_path(settings.save)
        save_study_file(path, settings, intake, settings, {}, with_flags(str(error)))
        raise InputError(f"{error}\nThe reading so far is in {path}, to be corrected.") from None
    if settings.save:
        named = recognised_survival(clinical, survival) if survival else settings
        kinds = cohort.kinds if cohort else {}
        save_study_file(as_path(settings.save), settings, intake, named, kinds)
    return _describe(cohort, clinical, survival, intake)


def _read(settings: InspectSettings, intake: Intake) -> tuple[Cohort | None, pd.DataFrame]:
    read_into(intake, settings.data_paths)
    if not intake.matrices and any(table.looks_clinical for table in intake.tables):
        return None, assemble_clinical(intake)
    cohort = chosen_views(assemble(intake), settings)
    return cohort, cohort.clinical


def _describe(
    cohort: Cohort | None, clinical: pd.DataFrame, survival: Survival | None, intake: Intake
) -> Findings[InspectSummary]:
    ledger = (cohort.ledger if cohort else intake.ledger) + (
        survival.ledger if survival else Ledger()
    )
    tables = {
        "files": pd.DataFrame(sorted(intake.taken_for.items()), columns=["file", "taken_for"]),
        "clinical": _clinical_table(clinical, outcome_columns(clinical, intake.options)),
        **(_view_tables(cohort) if cohort else {}),
        **_ledger_tables(ledger),
    }
    lines = (
        _patient_lines(cohort) if cohort else [f"{len(clinical):,} patients, and no omics matrix."]
    )
    if clinical.shape[1] > _MOST_COLUMNS_SHOWN:
        lines.append(f"Of {clinical.shape[1]:,} clinical columns, the fullest are shown.")
    lines.append(_survival_line(survival))
    assumed = [f"{each.source}: {each.reason}" for each in ledger if each.action == "assumed"]
    summary = InspectSummary(n_patients=len(clinical))
    if cohort:
        with stage("Checking the samples"):
            checks = check_samples(cohort)
        summary["sample_checks"] = checks.summary["sample_checks"]
        tables |= checks.tables
        lines += describe_checks(checks) or ["No sample stands out."]
    return Findings(summary, tables, {"cohort": lines, "input": assumed})


def _view_tables(cohort: Cohort) -> dict[str, pd.DataFrame]:
    profiles = [profile_values(name, frame) for name, frame in cohort.views.items()]
    views = cohort.describe()
    measured = np.array([profile.measured_per_patient.sum() for profile in profiles])
    views["range"] = [f"{profile.low:.4g} to {profile.high:.4g}" for profile in profiles]
    views["missing"] = (1 - measured / (views["patients"] * views["features"])).map("{:.1%}".format)
    if cohort.normals:
        views["normals"] = [len(cohort.normals.get(name, ())) for name in cohort.views]
    if len(cohort.views) == 1:
        return {"views": views}
    presence = cohort.presence.astype(int)
    overlap = (presence.T @ presence).rename_axis("").reset_index()
    return {"views": views, "overlap": overlap}


def _patient_lines(cohort: Cohort) -> list[str]:
    complete = int(cohort.presence.all(axis=1).sum())
    line = f"{len(cohort):,} patients, such as {examples(cohort.patients[:2])}."
    if complete < len(cohort):
        line += f" {complete:,} have every view; the others are kept too."
    unknown = cohort.patients[cohort.clinical.isna().all(axis=1)]
    if cohort.clinical.shape[1] and len(unknown):
        return [line, f"{len(unknown):,} have no clinical data: {examples(unknown)}."]
    return [line]


def _survival_line(survival: Survival | None) -> str:
    if survival is None:
        return "Survival: none found. If there is some, name its columns with `time=` and `event=`."
    time, event = survival.table["time"], survival.table["event"]
    return (
        f"Survival: {survival.endpoint}, from {examples(survival.columns, 4)}: {len(time):,} "
        f"patients, {event.sum():,} events, times up to {time.max():,.6g}"
        f"{f' {survival.unit}' if survival.unit else ''}."
    )


def _clinical_table(clinical: pd.DataFrame, outcomes: list[str]) -> pd.DataFrame:
    known = clinical.count()
    shown = known[known > 0].nlargest(_MOST_COLUMNS_SHOWN).index
    rows = []
    for name in clinical.columns[clinical.columns.isin(shown)]:
        values = clinical[name].dropna()
        if values.dtype.kind in "iuf":
            text = f"{values.min():.6g} to {values.max():.6g}"
        else:
            text = examples(_shortened(str(level)) for level in values.value_counts().index)
        rows.append((name, len(values), f"{text} (an outcome)" if name in outcomes else text))
    return pd.DataFrame(rows, columns=["column", "known", "values"])


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_LEVEL else f"{text[:_LONGEST_LEVEL]}..."


def _ledger_tables(ledger: Ledger) -> dict[str, pd.DataFrame]:
    left_out, warned_of, changes = [], [], []
    for entry in ledger:
        named = entry.items if entry.unit == "samples" else ()
        samples = [(entry.source, sample, entry.reason) for sample in named]
        if entry.action == "assumed":
            warned_of += samples
        elif samples and entry.action in ("dropped", "set aside"):
            left_out += samples
        elif entry.unit != "files":
            changes.append(
                (entry.source, f"{entry.action} {entry.count:,} {entry.unit}", entry.reason)
            )
    return {
        "left_out": pd.DataFrame(left_out, columns=["view", "sample", "reason"]),
        "warned_of": pd.DataFrame(warned_of, columns=["view", "sample", "reason"]),
        "changes": pd.DataFrame(changes, columns=["source", "change", "reason"]),
    }
