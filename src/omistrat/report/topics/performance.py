"""How well the omics predict clinical columns, and from which features."""

from functools import partial
from typing import Any

import pandas as pd

from omistrat import plot
from omistrat.findings import Findings
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic
from omistrat.report.words import counted, folds, known, listed, sentences

_MAIN_METRICS = ("auroc", "auprc", "precision", "recall", "f1", "hamming_loss")


def _statements(findings: Findings) -> list[Statement]:
    """For each target: is it predicted, and better than by the clinical columns?"""
    targets = {
        name: each for name, each in findings.summary["targets"].items() if "classes" in each
    }
    design = findings.summary["outcome"]
    judged = [name for name, each in targets.items() if each["enough_events"]]
    predicted = [name for name in judged if targets[name]["beats_chance"]]
    if predicted:
        answer = f"The omics predict {listed(predicted, 4)} better than chance."
    elif judged:
        answer = f"No evidence that the omics predict {listed(judged, 4, 'or')}."
    else:
        answer = "Too few events to conclude anything."
    detail = f"With {pipeline(design)}, scored on held-out patients in {folds(design)}."
    return [Statement("Outcome", answer, detail), *(_target(*each) for each in targets.items())]


def pipeline(design: dict[str, Any]) -> str:
    """The learners, and the integration ahead of them, in words."""
    learners = design["learners"]
    after = "" if design["method"] == "none" else f" after integration with {design['method']}"
    return f"{listed(learners, 9)} models{after}"


def _target(name: str, scores: dict[str, Any]) -> Statement:
    say = partial(Statement, name, question=f"Is {name} predicted?", section="performance")
    clinical = scores.get("baselines", {}).get("clinical", {}).get("auroc")
    detail = sentences(
        f"AUROC {scores['auroc']:.2f} ({scores['auroc_lower']:.2f} to {scores['auroc_upper']:.2f}) "
        f"with {scores['model']} in {counted(scores['n_patients'], 'patient')}; 0.5 is chance."
        if all(known(scores.get(key)) for key in ("auroc", "auroc_lower", "auroc_upper"))
        else None,
        f"The clinical columns alone reach {clinical:.2f}." if known(clinical) else None,
    )
    if not scores["enough_events"]:
        rarest = f"The rarest class has {counted(min(scores['classes'].values()), 'patient')}."
        return say("Too few events to conclude anything.", sentences(rarest, detail), "warning")
    if not scores["beats_chance"]:
        return say("No better than chance.", detail)
    if scores.get("beats_clinical") is None:
        return say("Better than chance.", detail, "good")
    if scores["beats_clinical"]:
        return say("Better than the clinical columns.", detail, "good")
    return say("Better than chance.", f"{detail} The omics do not clearly beat them.", "warning")


def _section(page: Page) -> None:
    """Cross-validated scores beside the baselines."""
    section = page.section("performance", "Performance", topics=["outcome", "method"])
    if (table := page.get("performance")) is not None:
        section.figure(
            plot.performance,
            "performance",
            "AUROC beside the baselines",
            "Baselines are grey: the majority class, and the clinical columns alone. The dashed "
            "line is chance.",
            per=["target"],
            rows=table[(table["metric"] == "auroc") & table["value"].notna()],
        )
    reading = (
        "From patients that the model had not seen. The diagonal is chance. With over two classes, "
        "this is the mean of each against the rest."
    )
    section.figure(plot.roc_curves, "roc", "ROC curves", reading, per=["target"])
    reading = (
        "Chance is the share of positive patients, so this is the sterner view of a rare event."
    )
    section.figure(
        plot.precision_recall, "precision_recall", "Precision and recall", reading, per=["target"]
    )
    if (places := page.get("outcome_map")) is not None:
        section.figure(
            plot.patient_map,
            "outcome_map",
            "Patient map",
            "The integrated views, drawn without the target and then coloured by it.",
            per=["target"],
            rows=places.dropna(subset="label"),
            by="label",
            titles=page.summary["map"]["axes"],
        )
    if table is not None:
        reading = "With 95% intervals. For the Hamming loss, lower is better."
        section.table("scores", "Scores", reading, rows=_side_by_side(table), folded=False)
    section.table("performance", "Every metric")
    reading = "Sequences help only if they beat both expression alone and shuffled embeddings."
    section.table("sequence_ablation", "Do protein sequences help?", reading, folded=False)
    section.table("class_scores", "Each class")
    section.table("predictions", "Each patient's prediction")
    section.table("roc", "ROC curves")
    section.table("precision_recall", "Precision-recall curves")
    section.table("outcome_map", "Places on the map")
    section.table("excluded_columns", "Columns kept out of the features")


def _side_by_side(performance: pd.DataFrame) -> pd.DataFrame:
    """A row for each target and model, and a column for each of the main metrics."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for each in performance.dropna(subset="value").itertuples():
        row = rows.setdefault(
            (each.target, each.model), {"target": each.target, "model": each.model}
        )
        if each.metric in _MAIN_METRICS:
            row[each.metric] = f"{each.value:.2f} ({each.lower:.2f}–{each.upper:.2f})"
    return pd.DataFrame(list(rows.values()))


def _importances_section(page: Page) -> None:
    """The features that the leading model of each target leans on."""
    section = page.section("importances", "Important features")
    if (table := page.get("importances")) is None:
        return
    leading = {name: each.get("model") for name, each in page.summary["targets"].items()}
    section.figure(
        plot.importances,
        "importances",
        "Traced back to the features",
        "What the model leans on, which need not be a cause, and means little unless the model "
        "beats chance.",
        per=["target", "model"],
        rows=table[table["model"] == table["target"].map(leading)],
    )
    section.table("importances", "Importances", "Top ten is the share of folds that ranked it so.")


def _methods(findings: Findings, cite: References) -> Sentences:
    design = findings.summary["outcome"]
    targets = [name for name, each in findings.summary["targets"].items() if "classes" in each]
    yield (
        f"We predicted {listed(targets, 20)} with {pipeline(design)}, in stratified "
        f"{folds(design)}. Preparation, integration and tuning used the training folds only."
    )
    if (imbalance := design.get("imbalance")) not in (None, "none"):
        yield f"Class imbalance was handled in the training folds ({imbalance}{cite(imbalance)})."
    columns = design.get("clinical_columns")
    clinical = f" and with a model of {listed(columns, 20)} alone" if columns else ""
    yield f"Performance was compared with the majority class{clinical}."


PERFORMANCE = Topic(statements=_statements, section=_section, methods=_methods)
IMPORTANCES = Topic(section=_importances_section)
