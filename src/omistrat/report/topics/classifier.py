"""How well the saved classifier reproduces the subtypes, and its panel."""

from typing import TYPE_CHECKING

from omistrat.findings import Findings
from omistrat.report.keys import FitSummary
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic
from omistrat.report.words import counted, listed, percent, sentences

if TYPE_CHECKING:
    from omistrat.predict.train import TrainedSummary

_PANEL_LOSS = 0.05


class _Keys(FitSummary):
    model: "TrainedSummary"


def _statements(findings: Findings[_Keys]) -> list[Statement]:
    curve = findings.tables.get("panel_accuracy")
    if curve is None or curve.empty:
        return []
    model = findings.summary["model"]
    accuracy = curve["accuracy"][curve["features"] <= model["panel"]].iloc[-1]
    whole, features = model["accuracy_of_all_features"], counted(model["panel"], "feature")
    enough = accuracy >= whole - _PANEL_LOSS
    return [
        Statement(
            "Panel",
            f"{features} come close." if enough else f"{features} lose accuracy.",
            f"They put {percent(accuracy)} of held-out patients in their own subtype, and all "
            f"features {percent(whole)}.",
            "good" if enough else "warning",
            "Is the panel enough?",
            "model",
        )
    ]


def _section(page: Page[_Keys]) -> None:
    """How well the saved classifier reproduces the subtypes."""
    from omistrat import plot
    from omistrat.plot.prediction import panel_accuracy

    if page.summary["k"] == 1:
        section = page.section("model", "New patients")
        section.notes.append(
            "With one group, the model only tells if a sample is like this cohort."
        )
        page.drawn |= {"model_accuracy", "model_calibration"}  # Both are perfect by definition.
        return
    model = page.summary["model"]
    section = page.section("model", "New patients", _finding(model))
    caption = "Each fold chose its own panel, so the patients who are scored had no say in it."
    section.figure(panel_accuracy, "panel_accuracy", "Accuracy by size of panel", caption)
    if len(model["views"]) > 1:
        caption = "For a patient who has only these views."
        section.figure(plot.model_accuracy, "model_accuracy", "Accuracy by views measured", caption)
    caption = (
        "On the dashed line, a confidence of 0.8 is right 80% of the time; below it, the "
        "classifier is too sure. Larger points hold more patients."
    )
    section.figure(plot.calibration, "model_calibration", "Calibration", caption)
    caption = (
        "In order of choice. A feature that few folds chose has others that would do as well. "
        "An assay also needs reference genes of its own."
    )
    section.table("panel", "The panel", caption, folded=False)
    section.table("centroids", "Centroids", "Each subtype's mean, less that of the cohort.")
    section.table("panel_accuracy", "Accuracy by size of panel")
    section.table("model_accuracy", "Accuracy")
    section.table("model_calibration", "Calibration")


def _finding(model: "TrainedSummary") -> str:
    if "accuracy" not in model:
        return ""
    return sentences(
        f"The saved classifier, model.omistrat, puts {percent(model['accuracy'])} of held-out "
        "patients nearest to their own subtype"
        + ", from the views that each has" * (len(model["views"]) > 1)
        + ".",
        f"It leaves {percent(model['unassigned'])} unassigned." if model["unassigned"] else None,
        "Expect less in another cohort, and on another platform.",
    )


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    model = findings.summary["model"]
    if len(model["subtypes"]) < 2:
        return
    yield (
        "A classifier for new patients was trained by linear discriminant analysis of the leading "
        f"principal components of {listed(model['views'], 20)}, each from at most 2,500 of its "
        "most variable features, and of any further features that set one subtype apart."
    )
    if "panel" in model:
        yield (
            f"It was then fitted again on {counted(model['panel'], 'feature')}, chosen one at a "
            "time to lower most its expected confusion between pairs of subtypes."
        )
    repeated = ", in which each fold chose its own features" if "panel" in model else ""
    measured = "accuracy was measured, and its " if "accuracy" in model else ""
    yield f"Its {measured}confidence was calibrated, by 5-fold cross-validation{repeated}."


CLASSIFIER = Topic(statements=_statements, section=_section, methods=_methods)
