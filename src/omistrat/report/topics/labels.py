"""Labels that the user brought: who lacked one, and whose the data contradict."""

from omistrat.findings import Findings
from omistrat.limits import ALPHA
from omistrat.report.keys import LabelSummary
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Tone, Topic
from omistrat.report.words import counted, listed, percent, sentences


def labels_column(findings: Findings) -> str | None:
    """The clinical column, or else the file, that the subtypes were given in."""
    summary: LabelSummary = findings.summary
    return summary["labels"]["source"] if "labels" in summary else None


def _statements(findings: Findings[LabelSummary]) -> list[Statement]:
    if "labels" not in findings.summary:
        return []
    labels, doubts = findings.summary["labels"], findings.tables["contradicted_labels"]
    lacking = labels["n_predicted"] + labels["n_unassigned"]
    detail = sentences(
        f"The omics clearly point to another subtype for {listed(doubts['patient'], 4)}."
        if len(doubts)
        else "For no patient do the omics clearly point to another subtype.",
        f"{counted(lacking, 'patient')} had no label, and took part in no test; "
        f"{labels['n_predicted']:,} got a predicted one."
        if lacking
        else None,
    )
    answer = f"{counted(len(doubts), 'label')} in doubt." if len(doubts) else "None is in doubt."
    tone: Tone = "warning" if len(doubts) else "neutral"
    return [Statement("Labels", answer, detail, tone, "Do the labels fit?", "labels")]


def _section(page: Page[LabelSummary]) -> None:
    for statement in _statements(page.findings):
        page.section("labels", "Given labels", statement.detail).table(
            "contradicted_labels",
            "Labels that the data contradict",
            f"A classifier that has not seen the patient gives the label under {percent(ALPHA)}. "
            "Check these for clerical errors and swapped samples. They were used as given.",
            folded=False,
            whole=True,
        )


def _methods(findings: Findings[LabelSummary], cite: References) -> Sentences:
    if "labels" not in findings.summary:
        return
    labels = findings.summary["labels"]
    yield (
        "A label was taken to be contradicted if its cross-validated probability was under "
        f"{percent(ALPHA)}."
    )
    if labels["n_predicted"]:
        yield f"The classifier assigned {labels['n_predicted']:,} more, who took part in no test."


LABELS = Topic(statements=_statements, section=_section, methods=_methods)
