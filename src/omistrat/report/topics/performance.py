"""How well the omics predict clinical columns, and from which features."""

from functools import partial
from typing import NotRequired

import pandas as pd

from omistrat import plot
from omistrat.classify.summary import DesignSummary, Figures, OutcomeKeys, TargetSummary
from omistrat.findings import Findings
from omistrat.plot import risk
from omistrat.report.keys import MapAxes
from omistrat.report.page import Page, Section
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Tone, Topic
from omistrat.report.topics.survival import when
from omistrat.report.words import counted, folds, listed, sentences

_RANKING_METRICS = ("concordance", "auroc", "auprc")
_MAIN_METRICS = (*_RANKING_METRICS, "precision", "recall", "f1", "hamming_loss")
_NESTED = "Varma and Simon, BMC Bioinformatics 7, 91 (2006)."
_COX_PATH = "Simon, Friedman, Hastie and Tibshirani, J. Stat. Softw. 39(5), 1-13 (2011)."
_CONCORDANCE = "Harrell et al., JAMA 247, 2543-2546 (1982)."
_IPCW = "Uno, Cai, Tian and Wei, J. Am. Stat. Assoc. 102, 527-537 (2007)."


class _Keys(OutcomeKeys):
    map: NotRequired[MapAxes]


def _statements(findings: Findings[_Keys]) -> list[Statement]:
    """For each target: is it predicted, and better than by the clinical columns?"""
    targets, design = findings.summary["targets"], findings.summary["outcome"]
    judged = [name for name, each in targets.items() if each["enough_events"]]
    predicted = [name for name in judged if targets[name]["beats_chance"]]
    confounded = [name for name in predicted if _is_confounded(targets[name])]
    if clear := [name for name in predicted if name not in confounded]:
        answer = f"The omics predict {listed(clear, 4)} better than chance."
    elif confounded:
        answer = f"The omics predict {listed(confounded, 4)}, but a confounder may explain it."
    elif judged:
        answer = f"No evidence that the omics predict {listed(judged, 4, 'or')}."
    else:
        answer = "Too few events to conclude anything."
    detail = f"With {_pipeline(design)}, scored on held-out patients in {folds(design)}."
    return [Statement("Outcome", answer, detail), *(_target(*each) for each in targets.items())]


def _pipeline(design: DesignSummary) -> str:
    """The learners, and the integration ahead of them, in words."""
    after = "" if design["method"] == "none" else f" after integration with {design['method']}"
    return f"{listed(design['learners'], 12)} models{after}"


def _adds(scores: TargetSummary) -> bool:
    return "survival" in scores and bool(scores["survival"]["adds_to_clinical"])


def _is_confounded(scores: TargetSummary) -> bool:
    """Whether the confounders alone predict the target, and as well as the omics do."""
    if scores["beats_confounders"] is not False or scores["beats_clinical"] or _adds(scores):
        return False
    return _main_figure(scores["baselines"]["confounders"])[1] > 0.5


def _main_figure(figures: Figures) -> tuple[float, float]:
    """The figure that a model is judged by, and its lower limit."""
    if "concordance" in figures:
        return figures["concordance"], figures["concordance_lower"]
    return figures["auroc"], figures["auroc_lower"]


def _figures(scores: TargetSummary) -> str:
    clinical = scores["baselines"].get("clinical")
    patients = f"with {scores['model']} in {counted(scores['n_patients'], 'patient')}"
    auroc = f"{scores['auroc']:.2f} ({scores['auroc_lower']:.2f} to {scores['auroc_upper']:.2f})"
    columns = "The clinical columns"
    if joined := scores["baseline_confounders"]:
        columns += f", with {listed(joined, 4)},"
    if "survival" not in scores:
        return sentences(
            f"AUROC {auroc} {patients}; 0.5 is chance.",
            f"The positive class is {scores['positive']!r}." if scores["positive"] else None,
            f"{columns} reach {clinical['auroc']:.2f} on their own." if clinical else None,
        )
    survival = scores["survival"]
    both = survival["combined_concordance"]
    return sentences(
        f"Concordance {scores['concordance']:.2f} ({scores['concordance_lower']:.2f} to "
        f"{scores['concordance_upper']:.2f}) {patients}, {scores['n_events']:,} with the event; "
        f"0.5 is chance. At {when(survival['horizon'], survival['unit'])}, the AUC is {auroc}.",
        f"{columns} reach a concordance of {clinical['concordance']:.2f} on their own"
        + ("." if both is None else f", and {both:.2f} with the omics.")
        if clinical
        else None,
    )


def _target(name: str, scores: TargetSummary) -> Statement:
    say = partial(Statement, name, question=f"Is {name} predicted?", section="performance")
    detail = _figures(scores)
    if not scores["enough_events"]:
        if "survival" not in scores:
            detail = f"The rarest class has {counted(scores['n_events'], 'patient')}. {detail}"
        return say("Too few events to conclude anything.", detail, "warning")
    if not scores["beats_chance"]:
        return say("No better than chance.", detail)
    if _is_confounded(scores):
        alone = _main_figure(scores["baselines"]["confounders"])[0]
        within = scores["within_confounders"]
        names = listed(scores["baseline_confounders"], 4)
        detail += (
            f" A model of {names} alone reaches {alone:.2f}, and among patients who are alike in "
            f"that, the omics reach {within:.2f}."
        )
        if scores["technical_confounders"]:
            return say("Possibly confounded.", detail, "bad")
        detail += " If it is technical, this is an artefact; if it is biology, it was found again."
        return say("Possibly confounded.", detail, "warning")
    followed = [each["name"] for each in scores.get("confounders", [])]
    tone: Tone = "warning" if followed else "good"
    if followed:
        detail += (
            f" The target largely follows {listed(followed, 3)}, which may be what is predicted."
        )
    if scores["beats_clinical"] is None:
        return say("Better than chance.", detail, tone)
    if scores["beats_clinical"]:
        return say("Better than the clinical columns.", detail, tone)
    if _adds(scores):
        return say("Adds to the clinical columns.", detail, tone)
    return say("Better than chance.", f"{detail} The omics do not clearly beat them.", "warning")


def _section(page: Page[_Keys]) -> None:
    """Cross-validated scores beside the baselines."""
    section = page.section("performance", "Performance", topics=["outcome", "method"])
    if (table := page.get("performance")) is not None:
        section.figure(
            plot.performance,
            "performance",
            "Concordance beside the baselines",
            "The share of pairs of held-out patients in which the one with the earlier event has "
            "the higher predicted risk. Baselines are grey, and 0.5 is chance.",
            per=["target"],
            name="concordance",
            rows=table[table["metric"] == "concordance"],
            metric="concordance",
        )
        for name, scores in page.summary["targets"].items():
            if "survival" in scores:
                _add_risk(page, section, name, scores)
        section.figure(
            plot.performance,
            "performance",
            "AUROC beside the baselines",
            "Baselines are grey: the majority class, the clinical columns, and any confounders "
            "alone. The dashed line is chance.",
            per=["target"],
            rows=table[(table["metric"] == "auroc") & table["value"].notna()],
        )
    caption = (
        "From patients that the model had not seen. The diagonal is chance. With over two classes, "
        "this is the mean of each against the rest."
    )
    section.figure(plot.roc_curves, "roc", "ROC curves", caption, per=["target"])
    caption = (
        "Chance is the share of positive patients, so this is the sterner view of a rare event."
    )
    section.figure(
        plot.precision_recall, "precision_recall", "Precision and recall", caption, per=["target"]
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
        rows = _side_by_side(table)
        caption = sentences(
            "With 95% intervals.",
            "For the Hamming loss, lower is better." if "hamming_loss" in rows else None,
        )
        section.table("scores", "Scores", caption, rows=rows, folded=False)
    section.table("performance", "Every metric")
    caption = "Sequences help only if they beat both expression alone and shuffled embeddings."
    section.table("sequence_ablation", "Do protein sequences help?", caption, folded=False)
    section.table("risk_scores", "Each patient's held-out risk")
    section.table("time_dependent_auc", "AUC over time")
    section.table("risk_calibration", "Calibration")
    section.table("risk_groups", "Curves of the risk groups")
    section.table("target_confounders", "What each target follows", "An effect of 1 is nesting.")
    section.table("class_scores", "Each class")
    section.table("predictions", "Each patient's prediction")
    section.table("roc", "ROC curves")
    section.table("precision_recall", "Precision-recall curves")
    section.table("outcome_map", "Places on the map")
    section.table("excluded_columns", "Columns kept out of the features")


def _add_risk(page: Page[_Keys], section: Section, name: str, scores: TargetSummary) -> None:
    """The figures of one survival target."""
    unit = scores["survival"]["unit"]

    def own(table: str, *models: str) -> pd.DataFrame:
        rows = page.findings.tables[table]
        return rows[(rows["target"] == name) & (rows["model"].isin(models) | (not models))]

    section.figure(
        risk.risk_groups,
        "risk_groups",
        f"Held-out risk groups of {name}",
        f"Thirds of the score of {scores['model']}, from models that never saw the patient. A "
        "log-rank test of such groups would not be valid: go by the concordance.",
        name=f"risk_groups {name}",
        rows=own("risk_groups", scores["model"]),
        unit=unit,
    )
    section.figure(
        risk.time_dependent_auc,
        "time_dependent_auc",
        f"AUC over time for {name}",
        "How well the score tells those who have had the event by each time from those who have "
        "not, allowing for censoring.",
        name=f"time_dependent_auc {name}",
        rows=own("time_dependent_auc"),
        unit=unit,
    )
    section.figure(
        risk.risk_calibration,
        "risk_calibration",
        f"Calibration of {name} at {when(scores['survival']['horizon'], unit)}",
        "Each point is a group of patients of like predicted risk. On the diagonal, the predicted "
        "risk is the observed one.",
        name=f"risk_calibration {name}",
        rows=own("risk_calibration", scores["model"], "clinical"),
    )


def _side_by_side(performance: pd.DataFrame) -> pd.DataFrame:
    """A row for each target and model, and a column for each of the main metrics."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    # Few patients have a risk above a half, so a survival model's calls say nothing.
    timed = set(performance["target"][performance["metric"] == "concordance"])
    for each in performance.dropna(subset="value").to_dict("records"):
        row = rows.setdefault(
            (each["target"], each["model"]), {"target": each["target"], "model": each["model"]}
        )
        if each["metric"] in (_RANKING_METRICS if each["target"] in timed else _MAIN_METRICS):
            row[each["metric"]] = f"{each['value']:.2f} ({each['lower']:.2f}–{each['upper']:.2f})"
    return pd.DataFrame(list(rows.values()))


def _importances_section(page: Page[_Keys]) -> None:
    """The features that the leading model of each target leans on."""
    section = page.section("importances", "Important features")
    if (table := page.get("importances")) is None:
        return
    leading = {name: each["model"] for name, each in page.summary["targets"].items()}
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


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    design, targets = findings.summary["outcome"], findings.summary["targets"]
    yield (
        f"We predicted {listed(targets, 20)} with {_pipeline(design)}, in nested"
        f"{cite.mark(_NESTED)}, stratified {folds(design)}. Preparation, integration and tuning "
        "used the training folds only."
    )
    if (imbalance := design["imbalance"]) != "none":
        yield f"Class imbalance was handled in the training folds ({imbalance}{cite(imbalance)})."
    if any(learner.startswith("cox") for learner in design["learners"]):
        yield (
            f"Penalised Cox models{cite.mark(_COX_PATH)} took Breslow's rule for ties, and the "
            "penalty with the best partial likelihood on three inner folds."
        )
    for name, scores in targets.items():
        if "survival" in scores:
            horizon = when(scores["survival"]["horizon"], scores["survival"]["unit"])
            yield (
                f"For {name}, we measured Harrell's concordance{cite.mark(_CONCORDANCE)}, and "
                f"the AUC at {horizon} with inverse probability of censoring weights"
                f"{cite.mark(_IPCW)} estimated among patients of like score. Risk groups were "
                "thirds of the held-out scores."
            )
        elif scores["positive"]:
            yield f"The positive class of {name} was {scores['positive']!r}."
        if columns := [*design["clinical_columns"], *scores["baseline_confounders"]]:
            terms = listed(dict.fromkeys(columns), 20)
            yield f"The baseline for {name} was a ridge model of {terms}."
    yield (
        "The 95% intervals come from resampling patients, with the variance doubled to allow for "
        "cross-validation."
    )


PERFORMANCE = Topic(statements=_statements, section=_section, methods=_methods)
IMPORTANCES = Topic(section=_importances_section)
