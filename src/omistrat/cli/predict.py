"""`omistrat predict`."""

from typing import Any

from omistrat.cli.console import run_workflow
from omistrat.cli.options import with_options
from omistrat.workflows.settings.predict import PredictSettings


@with_options(PredictSettings)
def predict(options: dict[str, Any]) -> None:
    """Assign new patients with the model of a run, or a published table."""
    from omistrat.workflows.predict import assign

    run_workflow(assign, options, "omistrat-predictions")
