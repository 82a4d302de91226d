"""A methods paragraph. A step is described only if the findings show that it ran."""

from dataclasses import dataclass

from omistrat.findings import Findings
from omistrat.report.layouts import layout
from omistrat.report.references import References


@dataclass(frozen=True)
class Methods:
    """A paragraph, and the references that its numbers point to."""

    paragraph: str
    references: list[str]


def describe_methods(command: str, findings: Findings) -> Methods:
    """What was really run, worded for a paper."""
    cite = References()
    text = " ".join(
        each for topic in layout(command, findings) for each in topic.methods(findings, cite)
    )
    return Methods(text, cite.cited)
