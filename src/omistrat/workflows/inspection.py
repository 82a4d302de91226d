"""`omistrat inspect`: what was read, and how it was understood."""

from typing import Any

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Ledger, Survival
from omistrat.cohort.kinds import profile_values
from omistrat.cohort.survival import find_survival, outcome_columns
from omistrat.errors import InputError, examples
from omistrat.findings import Findings
from omistrat.progress import stage
from omistrat.read.assemble import assemble, assemble_clinical
from omistrat.read.options import ReadOptions
from omistrat.read.sources import gather
from omistrat.workflows.inputs import build_settings, chosen_views, reading_options
from omistrat.workflows.settings.base import read_config
from omistrat.workflows.settings.inputs import InspectSettings

_MOST_COLUMNS_SHOWN = 30
_LONGEST_LEVEL = 24


def inspect(data: Any = None, **options: Any) -> Findings:
    """Read files as `analyse` would, or a clinical table by itself, and describe the reading.

    The tables are ``files`` (file, taken_for), ``views`` (view, patients, features, values, range,
    missing, normals), ``overlap`` (patients in each pair of views), ``clinical`` (column, known,
    values), ``left_out`` (view, sample, reason) and ``changes`` (the rest of the ledger).
    Notes under ``"input"`` are the defaults taken where a file was ambiguous.
    """
    if config := options.pop("config", None):
        stored = read_config(config).items()
        options = {name: v for name, v in stored if name in InspectSettings.model_fields} | options
    settings = build_settings(InspectSettings, data, options)
    if not settings.data and not settings.clinical:
        raise InputError("Give the data: a folder of omics files, or the files themselves.")
    given = ReadOptions.build(reading_options(settings))
    with stage("Reading"):
        intake = gather(settings.data_paths, given)
        if not intake.matrices and any(table.looks_clinical for table in intake.tables):
            clinical, ledger = assemble_clinical(intake), intake.ledger
            tables, lines = {}, [f"{len(clinical):,} patients, and no omics matrix."]
        else:
            cohort = chosen_views(assemble(intake), settings)
            clinical, ledger = cohort.clinical, cohort.ledger
            tables, lines = _view_tables(cohort), _patient_lines(cohort)
    survival = find_survival(clinical, given)
    ledger += survival.ledger if survival else Ledger()
    tables |= {
        "files": pd.DataFrame(sorted(intake.taken_for.items()), columns=["file", "taken_for"]),
        "clinical": _clinical_table(clinical, outcome_columns(clinical, given)),
        **_ledger_tables(ledger),
    }
    if clinical.shape[1] > _MOST_COLUMNS_SHOWN:
        lines.append(f"Of {clinical.shape[1]:,} clinical columns, the fullest are shown.")
    notes = {
        "cohort": [*lines, _survival_line(survival)],
        "input": [f"{each.source}: {each.reason}" for each in ledger if each.action == "assumed"],
    }
    return Findings({"n_patients": len(clinical)}, tables, notes)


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
    left_out, changes = [], []
    for entry in ledger:
        if (
            entry.unit == "samples"
            and entry.items
            and entry.action in ("dropped", "set aside", "assumed")
        ):
            left_out += [(entry.source, sample, entry.reason) for sample in entry.items]
        elif entry.unit != "files" and entry.action != "assumed":
            changes.append(
                (entry.source, f"{entry.action} {entry.count:,} {entry.unit}", entry.reason)
            )
    return {
        "left_out": pd.DataFrame(left_out, columns=["view", "sample", "reason"]),
        "changes": pd.DataFrame(changes, columns=["source", "change", "reason"]),
    }
