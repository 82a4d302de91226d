"""What `omistrat inspect` made of a study, as a TOML file to correct and give to `config`."""

import textwrap
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import tomli_w

from omistrat.cohort import Kind, Survival, SurvivalColumns
from omistrat.cohort.survival import find_survival
from omistrat.errors import InputError, keyword
from omistrat.options import as_path
from omistrat.read.intake import Intake
from omistrat.read.options import FileOptions
from omistrat.storage import as_builtin, whole_file
from omistrat.workflows.settings.inputs import InputSettings, InspectSettings

_HEADING = "# How omistrat reads this study."
_EXAMPLES = {
    "time": "COLUMN",
    "event": "COLUMN",
    "event_value": "1",
    "death_time": ["COLUMN"],
    "last_seen": ["COLUMN"],
    "time_unit": "days",
    "endpoint": "OS",
    "date_order": "dmy",
    "cutoff": 1826,
}


def check_study_file(settings: InspectSettings) -> None:
    """Refuse to save over any file but a study file whose corrections are being read."""
    if settings.save is None:
        return
    path = as_path(settings.save)
    if not path.parent.is_dir():
        raise InputError(f"{path.parent} is no folder. Give {keyword('save')} a file in one.")
    is_config = settings.config and path.is_file() and path.samefile(settings.config)
    if path.exists() and not (is_config and path.read_bytes().startswith(_HEADING.encode())):
        raise InputError(
            f"{path} exists, and may hold corrections. Give {keyword('save')} another name; or, to "
            f"bring a study file up to date, give it to {keyword('config')} as well."
        )


def save_study_file(
    path: Path,
    settings: InspectSettings,
    intake: Intake,
    survival: SurvivalColumns,
    kinds: Mapping[str, Kind],
    refusal: str = "",
) -> None:
    """Write the options that were given, and all that was recognised besides."""
    names = InputSettings.model_fields.keys() - {*SurvivalColumns.model_fields, "kind", "per_file"}
    given = as_builtin(settings.model_dump(include=names, exclude_defaults=True))
    parts = [
        f"{_HEADING} Correct any line, and remove the # to use one.\n"
        + _comment(f"Then give it to any command: omistrat run --config {path.name}"),
        _comment(f"It was refused, so this is only as far as reading came. {refusal}")
        * bool(refusal),
        tomli_w.dumps({name: value for name, value in given.items() if value is not None}),
        "".join(_survival_line(name, survival, settings) for name in SurvivalColumns.model_fields),
        _comment(f"The scale of each view: {', '.join(Kind)}.")
        + "[kind]\n"
        + tomli_w.dumps(dict(settings.kind))
        + "".join(_unused(view, str(k)) for view, k in kinds.items() if view not in settings.kind),
        _comment(
            "For each file: role is view, clinical or ignore; header_row counts from 1; "
            "patients_in is rows or columns; decimal is . or , and in a view, clinical_columns "
            "describe patients and annotation_columns describe features. All else is clustered."
        ),
        *(_file(source, intake) for source in sorted({*intake.taken_for, *intake.file_options})),
    ]
    with whole_file(path) as scratch:
        scratch.write_text("\n".join(filter(None, parts)), encoding="utf-8", errors="replace")


def recognised_survival(clinical: pd.DataFrame, survival: Survival) -> SurvivalColumns:
    """The options that name the columns, with the endpoint only where those do not imply it."""
    unnamed = survival.options.resolved(endpoint=None)
    implied = find_survival(clinical, unnamed)
    return unnamed if implied and implied.endpoint == survival.endpoint else survival.options


def _survival_line(name: str, found: SurvivalColumns, given: SurvivalColumns) -> str:
    value = getattr(given, name) or getattr(found, name)
    # The unit follows the column's name, which a correction of that column would outdate.
    is_used = value and (name != "time_unit" or given.time_unit)
    line = tomli_w.dumps({name: value}) if is_used else _unused(name, value or _EXAMPLES[name])
    return _comment(str(SurvivalColumns.model_fields[name].description)) + line


def _file(source: str, intake: Intake) -> str:
    taken_for = _comment(f"{source}: {intake.taken_for.get(source, 'refused')}")
    given = intake.options.of_file(source).model_dump()
    found = intake.file_options.get(source, FileOptions()).model_dump()
    # A known layout says all itself, and a role would have the file read as a plain table.
    is_plain = source in intake.plain_tables or source not in intake.taken_for
    if not (options := (found if is_plain else {}) | given):
        return taken_for
    ordered = {name: options[name] for name in FileOptions.model_fields if name in options}
    return taken_for + tomli_w.dumps({"per_file": {source: ordered}}).replace("\t", "\\t")


def _unused(name: str, value: object) -> str:
    return _comment(" ".join(tomli_w.dumps({name: value}).split()))


def _comment(text: str) -> str:
    printable = "".join(mark if mark.isprintable() else " " for mark in text)
    return "".join(f"# {line}\n" for line in textwrap.wrap(printable, 98, break_long_words=False))
