"""Held-out scores as figures with intervals, curves and importances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from omistrat.classify import metrics
from omistrat.classify.crossval import (
    BASELINES,
    CLINICAL,
    COMBINED,
    CONFOUNDERS,
    MAJORITY,
    HeldOut,
    Key,
)
from omistrat.classify.risk_groups import risk_tables
from omistrat.classify.summary import Figures, ModelFigures, PerformanceSummary, TargetSummary
from omistrat.classify.survival_targets import SurvivalTarget
from omistrat.classify.targets import ENOUGH_EVENTS, Target
from omistrat.findings import Findings
from omistrat.knowledge.genes import to_symbols
from omistrat.linalg import Array
from omistrat.parallel import random_stream

ALL_TARGETS = "all targets"
_RESAMPLINGS = 300
_SUFFIXES = ("", "_lower", "_upper")
_TOP, _LISTED = 10, 200


@dataclass(frozen=True)
class Estimate:
    """Each metric as repeats × weightings. The first weighting is equal, the rest are random."""

    draws: dict[str, Array]
    n_events: int
    n_patients: int

    @classmethod
    def of(cls, target: Target, scores: Array, folds: Array, seed: int) -> "Estimate":
        """Measure held-out scores under a Bayesian bootstrap that all models and targets share."""
        weights, known, usable = _weightings(target, seed), target.known, target.usable
        repeats = []
        for own, fold in zip(scores, folds, strict=True):
            each = weights[:, known] * target.weights(own)
            repeats.append(metrics.measure(target.codes[known], own[known], fold[known], each))
            if isinstance(target, SurvivalTarget):
                repeats[-1]["concordance"] = metrics.concordance(
                    target.time[usable], target.event[usable], own[usable, 1], fold[usable],
                    weights[:, usable],
                )  # fmt: skip
        draws = {name: np.array([repeat[name] for repeat in repeats]) for name in repeats[0]}
        return cls(draws, target.n_events, len(set(target.owners[usable])))

    @property
    def main_metric(self) -> str:
        """What a model is judged by. Concordance uses all follow-up, whatever its length."""
        return "concordance" if "concordance" in self.draws else "auroc"

    def figure(self, metric: str) -> tuple[float, float, float]:
        """The mean over repeats, and its 95% interval."""
        value = float(self.draws[metric][:, 0].mean())
        half_width = metrics.margin(self.draws[metric][:, 1:], self.n_events)
        return value, *metrics.interval(metric, value, half_width, self.n_patients)

    def beats(self, other: "Estimate") -> bool:
        """Whether the 95% interval of the gain in `main_metric` lies above 0."""
        gains = self.draws[self.main_metric] - other.draws[self.main_metric]
        return bool(gains[:, 0].mean() > metrics.margin(gains[:, 1:], self.n_events) + 1e-9)


def _weightings(target: Target, seed: int) -> Array:
    shape = _RESAMPLINGS + 1, target.owners.max() + 1
    weights = random_stream(seed).exponential(size=shape)[:, target.owners]
    weights[0] = 1
    return weights


def describe_performance(
    held_out: HeldOut, targets: Sequence[Target], patients: pd.Index, seed: int
) -> Findings[PerformanceSummary]:
    """Everything that is reported of a cross-validation. The summary is of the first learner.

    Returns
    -------
    ``summary.targets`` and, with several, ``all_targets``. Tables, all with target and model:
    ``performance`` (baseline, metric, value, lower, upper), ``roc``, ``precision_recall``,
    ``class_scores`` (label, patients, precision, recall, f1), ``predictions`` (patient, label,
    predicted, probability) and ``importances`` (view, feature, gene, importance, top_ten, rank).
    """
    models = {t.name: [m for name, m in held_out.scores if name == t.name] for t in targets}
    estimates = {
        (t.name, model): Estimate.of(t, held_out.scores[t.name, model], held_out.folds, seed)
        for t in targets
        for model in models[t.name]
    }
    summary: PerformanceSummary = {
        "targets": {t.name: _summary(t, models[t.name], estimates) for t in targets}
    }
    for target in (t for t in targets if t.name in held_out.strata):
        own, strata = summary["targets"][target.name], held_out.strata[target.name]
        scores = held_out.scores[target.name, own["model"]]
        within = Estimate.of(target, scores, held_out.folds * (strata.max() + 1) + strata, seed)
        own["within_confounders"], lower, _ = within.figure(within.main_metric)
        own["beats_confounders"] = own["beats_confounders"] or (
            own["enough_events"] and lower > 0.5
        )
    importances = dict(held_out.importances)
    shared = [m for m in models[targets[0].name] if all(m in own for own in models.values())]
    if len(targets) > 1 and len({own[0] for own in models.values()}) == 1:
        for model in shared:
            estimates[ALL_TARGETS, model] = _joint(targets, model, estimates)
            if folds := [s for t in targets for s in importances.get((t.name, model), [])]:
                importances[ALL_TARGETS, model] = folds
        summary["all_targets"] = _figures(ALL_TARGETS, shared, estimates)

    parts: dict[str, dict[Key, pd.DataFrame]] = {
        "performance": {key: _performance(key[1], each) for key, each in estimates.items()},
        "importances": {key: _importances(folds) for key, folds in importances.items()},
    }
    for target in targets:
        for model in models[target.name]:
            scores = held_out.scores[target.name, model]
            details = _details(target, scores, held_out.folds, patients)
            if isinstance(target, SurvivalTarget) and model not in (MAJORITY, CONFOUNDERS):
                details |= risk_tables(target, scores, held_out.folds, patients)
                details["time_dependent_auc"] = _auc_over_time(target, scores, held_out.folds, seed)
            for name, table in details.items():
                parts.setdefault(name, {})[target.name, model] = table
    tables = {
        name: pd.concat(part, names=["target", "model", "row"]).droplevel("row").reset_index()
        for name, part in parts.items()
        if part
    }
    notes = [
        f"{target.name} has too few events to conclude anything: {target.n_events}, where "
        f"{ENOUGH_EVENTS} are the least that tell a model from chance."
        for target in targets
        if target.n_events < ENOUGH_EVENTS
    ]
    return Findings(summary, tables, {"outcome": notes})


def _figures(name: str, models: list[str], estimates: dict[Key, Estimate]) -> ModelFigures:
    def of(model: str) -> Figures:
        estimate = estimates[name, model]
        figures = {
            metric + suffix: value
            for metric in estimate.draws
            for suffix, value in zip(_SUFFIXES, _figure(model, estimate, metric), strict=True)
        }
        return cast(Figures, figures)

    baselines = {model: of(model) for model in models if model in BASELINES}
    return {**of(models[0]), "model": models[0], "baselines": baselines}


def _figure(model: str, estimate: Estimate, metric: str) -> tuple[float, float, float]:
    value, lower, upper = estimate.figure(metric)
    # A constant answer scores exactly the same on these, whoever the patients are.
    fixed = model == MAJORITY and np.ptp(estimate.draws[metric]) < 1e-9
    return (round(value, 12),) * 3 if fixed else (value, lower, upper)


def _summary(target: Target, models: list[str], estimates: dict[Key, Estimate]) -> TargetSummary:
    own, clinical = estimates[target.name, models[0]], estimates.get((target.name, CLINICAL))
    confounders = estimates.get((target.name, CONFOUNDERS))
    enough = target.n_events >= ENOUGH_EVENTS
    summary: TargetSummary = {
        **cast(TargetSummary, _figures(target.name, models, estimates)),
        "positive": target.classes[1] if target.is_binary else None,
        "classes": dict(zip(target.classes, target.counts.tolist(), strict=True)),
        "n_patients": own.n_patients,
        "n_events": target.n_events,
        "enough_events": enough,
        "beats_chance": enough and own.figure(own.main_metric)[1] > 0.5,
        "beats_clinical": None if clinical is None else enough and own.beats(clinical),
        "beats_confounders": None if confounders is None else enough and own.beats(confounders),
    }
    if isinstance(target, SurvivalTarget):
        both = estimates.get((target.name, COMBINED))
        summary["survival"] = {
            "endpoint": target.endpoint,
            "unit": target.unit,
            "horizon": target.horizon,
            "combined_concordance": both.figure("concordance")[0] if both else None,
            "adds_to_clinical": enough and both.beats(clinical) if both and clinical else None,
        }
    return summary


def _auc_over_time(target: SurvivalTarget, scores: Array, folds: Array, seed: int) -> pd.DataFrame:
    """How well the one risk score tells who has had the event by each of several times."""
    weights, rows = _weightings(target, seed), []
    for then in map(target.at, target.landmarks):
        known = then.known
        draws = [
            metrics.auroc(
                then.codes[known] == 1, own[known, 1], fold[known],
                weights[:, known] * then.weights(own),
            )
            for own, fold in zip(scores, folds, strict=True)
        ]  # fmt: skip
        estimate = Estimate({"auroc": np.array(draws)}, int(then.patients.min()), int(known.sum()))
        rows.append((then.horizon, *then.counts[::-1], *estimate.figure("auroc")))
    return pd.DataFrame(rows, columns=["time", "events", "event_free", "auc", "lower", "upper"])


def _joint(targets: Sequence[Target], model: str, estimates: dict[Key, Estimate]) -> Estimate:
    """Targets weighted by their positives; Hamming loss is wrong labels over all labels."""
    parts = [estimates[target.name, model] for target in targets]
    sizes = [part.n_patients for part in parts]
    positives = [t.counts[1] if t.is_binary else t.counts.mean() for t in targets]
    draws = {
        metric: np.average(
            [part.draws[metric] for part in parts],
            axis=0,
            weights=sizes if metric == "hamming_loss" else positives,
        )
        for metric in parts[0].draws
        if all(metric in part.draws for part in parts)
    }
    return Estimate(draws, min(part.n_events for part in parts), max(sizes))


def _performance(model: str, estimate: Estimate) -> pd.DataFrame:
    baseline = model in BASELINES
    rows = [(baseline, metric, *_figure(model, estimate, metric)) for metric in estimate.draws]
    return pd.DataFrame(rows, columns=["baseline", "metric", "value", "lower", "upper"])


def _details(
    target: Target, scores: Array, folds: Array, patients: pd.Index
) -> dict[str, pd.DataFrame]:
    known, classes = target.known, np.array(target.classes, dtype=object)
    weights = [target.weights(own) for own in scores]
    labels, scores, folds = target.codes[known], scores[:, known], folds[:, known]
    shown = [1] if target.is_binary else range(len(classes))
    repeats = list(zip(scores, folds, weights, strict=True))
    cases = [(labels == c, s[:, c], f, w) for s, f, w in repeats for c in shown]
    rates = np.mean([metrics.roc_curve(*case) for case in cases], axis=0)
    precisions = np.mean([metrics.precision_curve(p, s, w) for p, s, _, w in cases], axis=0)
    counts = np.concatenate([metrics.confusion(labels, s, w[None]) for s, _, w in repeats])
    precision, recall, f1 = np.mean(metrics.class_scores(counts), axis=1)
    mean = scores.mean(axis=0)
    columns = {
        "roc": {
            "false_positive_rate": np.r_[0, metrics.CURVE_POINTS],
            "true_positive_rate": np.r_[0, rates],
        },
        "precision_recall": {"recall": metrics.CURVE_POINTS, "precision": precisions},
        "class_scores": {
            "label": classes,
            "patients": target.counts,
            "precision": precision,
            "recall": recall,
            "f1": f1,
        },
        "predictions": {
            "patient": patients[known],
            "label": classes[labels],
            "predicted": classes[mean.argmax(axis=1)],
            "probability": mean[:, 1] if target.is_binary else mean.max(axis=1),
        },
    }
    return {name: pd.DataFrame(table).round(4) for name, table in columns.items()}


def _importances(folds: list[pd.Series]) -> pd.DataFrame:
    """The mean share over the folds, where one that did not select a feature counts as 0."""
    shares = pd.concat(folds).groupby(level=["view", "feature"]).sum() / len(folds)
    leaders = pd.concat([fold[fold > 0].nlargest(_TOP) for fold in folds])
    top_ten = leaders.groupby(level=["view", "feature"]).size() / len(folds)
    shares = shares[shares > 1e-7].nlargest(_LISTED)
    table: pd.DataFrame = shares.index.to_frame(index=False)
    return table.assign(
        gene=to_symbols(table["feature"]).to_numpy(),
        importance=shares.to_numpy().round(7),
        top_ten=top_ten.reindex(shares.index, fill_value=0).to_numpy().round(3),
        rank=np.arange(1, len(table) + 1),
    )
