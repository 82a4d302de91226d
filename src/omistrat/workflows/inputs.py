"""A command's settings, and the cohort that they describe."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from omistrat.cohort import Cohort, SurvivalColumns, as_cohort
from omistrat.errors import InputError, examples
from omistrat.evaluate.associations import check_labels
from omistrat.linalg import Array
from omistrat.names import find_name
from omistrat.progress import stage
from omistrat.read.assemble import AnnotatedData, read_silently
from omistrat.read.options import InputOptions, ReadOptions
from omistrat.read.subset import keep_only
from omistrat.result_folder import check_destination
from omistrat.workflows.settings.base import ResultSettings, Settings
from omistrat.workflows.settings.inputs import InputSettings

Matrix: TypeAlias = pd.DataFrame | Array | AnnotatedData
Location: TypeAlias = str | os.PathLike[str]
# What a command takes for its patients; None where the options name the files.
CohortSource: TypeAlias = (
    Cohort | Location | Matrix | Sequence[Location | Matrix] | Mapping[str, Matrix] | None
)
AnySettings = TypeVar("AnySettings", bound=Settings)

_SURVIVAL_OPTIONS = list(SurvivalColumns.model_fields)


def build_settings(kind: type[AnySettings], source: Any, options: dict[str, Any]) -> AnySettings:
    """Checked settings for `source`: a cohort, paths, or None where the options name the data."""
    if _is_paths(source):
        options = options | {"data": source}
    settings = kind.build(options)
    inputs = [*settings.data_paths, *settings.files()]
    if isinstance(settings, ResultSettings) and settings.out:
        check_destination(
            Path(settings.out), settings.command, overwrite=settings.overwrite, inputs=inputs
        )
    if isinstance(settings, ResultSettings) and settings.palette:
        from omistrat.plot.style import colours_of

        colours_of(settings.palette)  # Refused now, and not once the work is done.
    return settings


def load_cohort(source: Any, settings: InputSettings, **defaults: Any) -> Cohort:
    """The `chosen_views` of what `load_every_view` gives."""
    return chosen_views(load_every_view(source, settings, **defaults), settings)


def chosen_views(cohort: Cohort, settings: InputSettings) -> Cohort:
    """The views that the settings name, or all, in canonical order."""
    return (cohort.only_views(settings.views) if settings.views else cohort).canonical()


def reading_options(settings: InputSettings) -> dict[str, Any]:
    """The keywords of `read_cohort` that the settings give."""
    given = {name: getattr(settings, name) for name in InputOptions.model_fields}
    # A clinical DataFrame cannot be compared with anything.
    return {
        name: value
        for name, value in given.items()
        if isinstance(value, pd.DataFrame) or value not in (None, [], {})
    }


def load_every_view(source: Any, settings: InputSettings, **defaults: Any) -> Cohort:
    """Read the settings' files, or apply their options to a cohort that is already in memory."""
    given = reading_options(settings)
    if source is None or _is_paths(source):
        if not settings.data:
            raise InputError("Give the data: a folder of omics files, or the files themselves.")
        with stage("Reading"):
            cohort = read_silently(settings.data_paths, ReadOptions.build(defaults | given))
    elif hasattr(source, "obs_names"):
        cohort = read_silently(source, ReadOptions.build(defaults | given))
    else:
        survival = {name: given.pop(name) for name in _SURVIVAL_OPTIONS if name in given}
        only = given.pop("only", [])
        given.pop("views", None)
        if given:
            raise InputError(
                f"{examples(given)} applies to files, and this cohort is already "
                "read. Pass it to read_cohort or Cohort."
            )
        cohort = keep_only(as_cohort(source).with_survival(**survival), only)
    return cohort


def with_survival_of(cohort: Cohort, settings: AnySettings) -> AnySettings:
    """The settings with the survival options that a cohort in memory was made with."""
    return settings.resolved(**{n: getattr(cohort.survival_columns, n) for n in _SURVIVAL_OPTIONS})


def clinical_columns(cohort: Cohort, names: Iterable[str]) -> list[str]:
    """The clinical columns that a user means, in whatever letter case they were typed."""
    return [find_name("clinical column", name, cohort.clinical.columns) for name in names]


def known_labels(cohort: Cohort, names: Iterable[str]) -> list[str]:
    """The `clinical_columns` of `compare_to`, refused before any work if one is empty."""
    columns = clinical_columns(cohort, names)
    check_labels(cohort.clinical[columns])
    return columns


def _is_paths(source: Any) -> bool:
    items = source if isinstance(source, list | tuple) and source else [source]
    return all(isinstance(item, str | os.PathLike) for item in items)
