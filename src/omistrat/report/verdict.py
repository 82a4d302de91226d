"""A result in plain words, for the report's first screen and the terminal."""

from dataclasses import replace

from omistrat.findings import Findings
from omistrat.report.layouts import layout, portrait_topics
from omistrat.report.topic import Statement
from omistrat.report.words import sentences
from omistrat.subtypes import Subtype


def verdict(command: str, findings: Findings) -> list[Statement]:
    """The headline first, then the answers, then a statement on each subtype."""
    topics, statements = layout(command, findings), []
    for topic in topics:
        statements += topic.statements(findings)
        if topic.answer and findings.summary["k"] > 1:
            statements.append(topic.answer(findings))
    subtypes = [
        replace(
            each,
            detail=sentences(each.detail, *(t.on_subtype(findings, each.subtype) for t in topics)),
        )
        for each in statements
        if each.subtype is not None
    ]
    return [each for each in statements if each.subtype is None] + subtypes


def portrait(findings: Findings, subtype: Subtype) -> str:
    """What a run learned of a subtype, beyond the markers that its model holds."""
    return sentences(*(topic.on_subtype(findings, subtype) for topic in portrait_topics()))
