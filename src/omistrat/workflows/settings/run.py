"""Options of `omistrat run`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, runtime_checkable

from pydantic import BeforeValidator

from omistrat.options import as_list, as_source, option
from omistrat.subtypes import UNASSIGNED
from omistrat.workflows.settings.base import Estimator, K
from omistrat.workflows.settings.biology import BiologySettings
from omistrat.workflows.settings.evaluation import EvaluationSettings
from omistrat.workflows.settings.inputs import InputSettings
from omistrat.workflows.settings.method import PreparationSettings


@runtime_checkable
class Series(Protocol):
    """A pandas Series, indexed by patient."""

    def value_counts(self) -> Any: ...


def _as_names(value: Any) -> dict[str, str]:
    if isinstance(value, Mapping):
        pairs = list(value.items())
    else:
        # A comma starts the next pair only if another sign of equality follows.
        items = (each for text in as_list(value) for each in re.split(r",(?=[^,=]*=)", str(text)))
        pairs = [each.partition("=")[::2] for each in items]
    names = {str(old).strip(): str(new).strip() for old, new in pairs}
    if not all(names.values()) or UNASSIGNED in map(str.lower, names.values()):
        raise ValueError(f"give a name other than {UNASSIGNED} to each, as in 1=Luminal,2=Basal")
    return names


class RunSettings(EvaluationSettings, PreparationSettings, BiologySettings, InputSettings):
    """Find, test and explain subtypes."""

    command = "run"

    method: str | Estimator = option("auto", "See `omistrat methods`.", "Method")
    k: K | None = option(
        None,
        "The number of subtypes, or a range to choose from; by default 2-12 for auto, else 2-8.",
        "Method",
    )
    labels: Annotated[Path | str | Series, BeforeValidator(as_source)] | None = option(
        None,
        "Test, explain and learn these subtypes instead of clustering: a clinical column, a table "
        "of ids and labels, or FILE:COLUMN.",
        "Method",
    )
    names: Annotated[Mapping[Any, str] | Sequence[str], BeforeValidator(_as_names)] = option(
        {}, "Name the subtypes: 1=Luminal,2=Luminal,3=Basal. The same name merges them.", "Method"
    )
    panel: int | None = option(
        None, "The number of features that the saved model may need.", "Output", ge=1
    )
    reference_subtype: str | int | None = option(
        None, "The subtype that hazard ratios compare with; by default the first.", "Survival"
    )
    treatment: str | None = option(
        None, "A clinical column whose effect on survival may differ by subtype.", "Survival"
    )
    map: Literal["pca", "umap"] = option("pca", "How the patient map is drawn.", "Output")
