"""`omistrat inspect`."""

from typing import Any

from omistrat.cli.console import out, progress_bars, say_warning, show_table
from omistrat.cli.options import with_options
from omistrat.flags import with_flags
from omistrat.workflows.settings.inputs import InspectSettings

_TITLES = {
    "files": "Files",
    "views": "Views",
    "overlap": "Patients that two views share",
    "clinical": "Clinical columns",
    "changes": "Changes",
}


@with_options(InspectSettings)
def inspect(options: dict[str, Any]) -> None:
    """Show what was read, and how it was understood."""
    from omistrat.workflows.inspection import inspect as inspect_data

    with progress_bars():
        findings = inspect_data(**options)
    for name, title in _TITLES.items():
        if name in findings.tables and len(findings.tables[name]):
            show_table(findings.tables[name], title)
    # Plain lines, so that every id stays whole and can be searched for.
    for name, heading in (("left_out", "Left out of"), ("warned_of", "To check in")):
        listed = findings.tables[name].groupby(["view", "reason"], sort=False)["sample"]
        for (view, reason), samples in listed:
            out.print(
                f"{heading} {view} ({len(samples):,}): {with_flags(str(reason))}",
                style="bold",
                soft_wrap=True,
            )
            out.print(f"  {', '.join(samples)}\n", soft_wrap=True)
    for line in findings.notes["cohort"]:
        out.print(with_flags(line), soft_wrap=True)
    for warning in findings.notes["input"]:
        say_warning(warning)
    if "save" in options:
        out.print(
            f"Saved. Correct it, and give it to any command: --config {options['save']}",
            soft_wrap=True,
        )
