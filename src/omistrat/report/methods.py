"""A methods paragraph. A step is described only if the findings show that it ran."""

from dataclasses import dataclass

from omistrat.findings import Findings
from omistrat.report.layouts import layout
from omistrat.report.references import References
from omistrat.report.words import sentences

_ENOUGH_FOR_A_PARAGRAPH = 400


@dataclass(frozen=True)
class Methods:
    """The text, with blank lines between topics, and the references that its numbers point to."""

    paragraph: str
    references: list[str]


def describe_methods(command: str, findings: Findings) -> Methods:
    """What was really run, worded for a paper."""
    cite = References()
    paragraphs = [""]
    for topic in layout(command, findings):
        if len(paragraphs[-1]) > _ENOUGH_FOR_A_PARAGRAPH:
            paragraphs.append("")
        paragraphs[-1] = sentences(paragraphs[-1], *topic.methods(findings, cite))
    return Methods("\n\n".join(filter(None, paragraphs)), cite.cited)
