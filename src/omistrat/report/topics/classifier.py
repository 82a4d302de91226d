"""How well the saved classifier reproduces the subtypes."""

from omistrat import plot
from omistrat.findings import Findings
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.words import known, percent


def _section(page: Page) -> None:
    """How well the saved classifier reproduces the subtypes."""
    if page.summary["k"] == 1:
        section = page.section("model", "New patients")
        section.notes.append(
            "With one group, the model only tells if a sample is like this cohort."
        )
        page.drawn |= {"model_accuracy", "model_calibration"}  # Both are perfect by definition.
        return
    accuracy = page.summary.get("model", {}).get("accuracy")
    finding = (
        f"The saved classifier, model.omistrat, puts {percent(accuracy)} of held-out patients in "
        "their own subtype. The subtypes came from the same patients, so expect less in another "
        "cohort."
        if known(accuracy)
        else ""
    )
    section = page.section("model", "New patients", finding)
    reading = "For a patient who has only these views."
    if len(page.summary.get("model", {}).get("views", ())) > 1:
        section.figure(plot.model_accuracy, "model_accuracy", "Accuracy by views measured", reading)
    reading = (
        "On the dashed line, a confidence of 0.8 is right 80% of the time; below it, the "
        "classifier is too sure. Larger points hold more patients."
    )
    section.figure(plot.calibration, "model_calibration", "Calibration", reading)
    section.table("model_accuracy", "Accuracy")
    section.table("model_calibration", "Calibration")


def _methods(findings: Findings, cite: References) -> Sentences:
    if findings.summary["k"] > 1 and known(findings.summary.get("model", {}).get("accuracy")):
        yield "A classifier for new patients was trained on the subtypes, and cross-validated."


CLASSIFIER = Topic(section=_section, methods=_methods)
