"""A result as a notebook shows it."""

from omistrat.findings import Findings
from omistrat.report.cautions import cautions
from omistrat.report.markup import template
from omistrat.report.verdict import verdict


def summary_html(command: str, findings: Findings) -> str:
    """The verdict as an HTML fragment. It takes the notebook's own fonts and text colour."""
    return template("notebook.html").render(
        statements=verdict(command, findings),
        cautions=cautions(findings),
        tables=list(findings.tables),
    )
