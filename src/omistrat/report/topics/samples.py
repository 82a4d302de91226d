"""Samples that may have failed, or may not be their patient's."""

from omistrat.evaluate.samples import SampleSummary, describe_checks
from omistrat.findings import Findings
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic
from omistrat.report.words import counted, listed, percent, sentences

_KEPT = "All were kept as they are."


def _statements(findings: Findings[SampleSummary]) -> list[Statement]:
    if "sample_checks" not in findings.tables:
        return []
    flagged = findings.summary["sample_checks"]["flagged"]
    answer = f"{counted(flagged, 'patient needs', 'patients need')} a second look."
    detail = sentences(*describe_checks(findings), _KEPT)
    return [Statement("Samples", answer, detail, "warning", section="samples")]


def _section(page: Page[SampleSummary]) -> None:
    checks = page.summary["sample_checks"]
    flagged, power = checks["flagged"], checks["swap_power"]
    finding = f"{counted(flagged, 'patient is', 'patients are')} flagged. {_KEPT}"
    section = page.section(
        "samples", "Sample checks", finding if flagged else "No sample is flagged."
    )
    shares = listed((f"{percent(share)} in {view}" for view, share in power.items()), 12)
    section.notes += [
        f"Of swaps between random patients, these views would reveal about {shares}."
        if power
        else "Swaps were not looked for: that takes 30 patients in two related views."
    ]
    if not checks["sex_checked"]:
        section.notes.append(
            "Sex was not checked: that takes a clinical column of it, and genes of X or Y that "
            "part the patients in two."
        )
    section.table("sample_checks", "Samples to look at", folded=False)


def _methods(findings: Findings[SampleSummary], cite: References) -> Sentences:
    checks = findings.summary["sample_checks"]
    screens = ["failures and outliers"] * bool(checks["views"])
    screens += ["a sex other than the recorded one"] * checks["sex_checked"]
    screens += ["swaps, by cross-validated canonical correlation between views"] * bool(
        checks["swap_power"]
    )
    if screens:
        flagged = counted(checks["flagged"], "patient was", "patients were")
        screened = ", for ".join(screens)
        yield f"Samples were screened for {screened}; {flagged} flagged, and none removed."


SAMPLES = Topic(statements=_statements, section=_section, methods=_methods)
