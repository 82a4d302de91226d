"""The `run` command that analyses a comparison's winner in full."""

import os
import shlex
from pathlib import Path
from typing import Any

from omistrat.flags import flag
from omistrat.workflows.comparison.candidates import Candidate
from omistrat.workflows.settings.compare import CompareSettings
from omistrat.workflows.settings.run import RunSettings


def run_command(winner: Candidate, k: int, settings: CompareSettings) -> str | None:
    """The command, for the folder that holds the data. None if the data were not files.

    Folders above that are left out, so that a report can be sent on.
    """
    if not settings.data:
        return None
    home = Path(os.path.commonpath([path.parent for path in settings.data_paths]))

    def shown(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: shown(item) for name, item in value.items()}
        if isinstance(value, list):
            return [shown(item) for item in value]
        if isinstance(value, Path):
            return value.relative_to(home) if value.is_relative_to(home) else value.name
        return value

    shared = RunSettings.model_fields.keys() - {"data", "method", "k", "param", "quick"}
    options = {"method": winner.method.name, "k": k, "param": winner.given}
    options |= settings.model_dump(include=shared, exclude_defaults=True)
    flags = (flag(name, shown(value)) for name, value in options.items())
    data = shlex.join(f"./{path}" for path in shown(settings.data_paths))
    return " ".join(filter(None, ["omistrat run", data, *flags]))
