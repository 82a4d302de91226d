"""What a topic gives to a report."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from omistrat.findings import Findings
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.words import counted, percent
from omistrat.subtypes import Subtype, subtype_name

if TYPE_CHECKING:
    from omistrat.explain.interpret import GeneSummary

Tone = Literal["good", "warning", "bad", "neutral"]
Sentences = Iterator[str]


@dataclass(frozen=True)
class Statement:
    """A short answer on a topic, and the evidence for it.

    Attributes
    ----------
    question, section
        What the report asks above the answer, and the section that it links to. A statement
        without a question is a line of a list.
    subtype, share
        Set where the statement describes one subtype: which, and its share of the patients.
    """

    topic: str
    answer: str
    detail: str = ""
    tone: Tone = "neutral"
    question: str = ""
    section: str = ""
    subtype: Subtype | None = None
    share: float = 0.0

    @property
    def text(self) -> str:
        """The answer, then its evidence."""
        return f"{self.answer} {self.detail}".strip()


@dataclass(frozen=True)
class NextStep:
    """Something worth doing with a result, and the command that does it in the result folder."""

    purpose: str
    command: str


@dataclass(frozen=True, kw_only=True)
class Topic:
    """All that a report says on one subject. Each part is drawn from the findings alone.

    Attributes
    ----------
    answer
        A question about the subtypes, answered on the first screen if there are two or more.
    statements
        Any other lines of the first screen. A report's very first one is its headline.
    on_subtype
        A sentence for the line of one subtype.
    section
        Adds figures and tables to the page.
    methods
        Sentences for the methods paragraph, on a step only if it ran.
    next_steps
        Commands to copy.
    """

    answer: Callable[[Findings], Statement] | None = None
    statements: Callable[[Findings], list[Statement]] = lambda findings: []
    on_subtype: Callable[[Findings, Subtype], str | None] = lambda findings, subtype: None
    section: Callable[[Page], None] = lambda page: None
    methods: Callable[[Findings, References], Sentences] = lambda findings, cite: iter(())
    next_steps: Callable[[Findings], Iterable[NextStep]] = lambda findings: []


def sized(subtype: Subtype, size: int, findings: Findings, detail: str = "") -> Statement:
    """The line of one subtype, or of the unassigned. Every topic's `on_subtype` adds to it."""
    share = size / (sum(findings.summary["sizes"]) + findings.summary.get("n_unassigned", 0))
    answer = f"{counted(size, 'patient')} ({percent(share)})."
    return Statement(subtype_name(subtype), answer, detail, subtype=subtype, share=share)


def gene_view(findings: Findings) -> str | None:
    """The view whose genes were interpreted, if any were."""
    biology: GeneSummary = findings.summary.get("biology", {})
    return biology.get("gene_view")


def first_note(findings: Findings, topic: str) -> str:
    """The first note on a topic, which says why a step did not run."""
    return next(iter(findings.notes.get(topic, [])), "")
