"""Held-out scores as figures with intervals, curves and importances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omistrat.classify import metrics
from omistrat.classify.crossval import CLINICAL, MAJORITY, HeldOut, Key
from omistrat.classify.targets import ENOUGH_EVENTS, Target
from omistrat.findings import Findings
from omistrat.knowledge.genes import to_symbols
from omistrat.linalg import Array
from omistrat.parallel import random_stream

ALL_TARGETS = "all targets"
_RESAMPLINGS = 300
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
        shape = _RESAMPLINGS + 1, target.owners.max() + 1
        weights = random_stream(seed).exponential(size=shape)[:, target.owners]
        weights[0] = 1
        known = target.known
        repeats = [
            metrics.measure(target.codes[known], own[known], fold[known], weights[:, known])
            for own, fold in zip(scores, folds, strict=True)
        ]
        draws = {name: np.array([repeat[name] for repeat in repeats]) for name in repeats[0]}
        return cls(draws, target.n_events, len(set(target.owners[known])))

    def figure(self, metric: str) -> tuple[float, float, float]:
        """The mean over repeats, and its 95% interval."""
        value = float(self.draws[metric][:, 0].mean())
        half_width = metrics.margin(self.draws[metric][:, 1:], self.n_events)
        return value, *metrics.interval(metric, value, half_width, self.n_patients)

    def beats(self, other: "Estimate") -> bool:
        """Whether the 95% interval of the gain in AUROC, on the same patients, lies above 0."""
        gains = self.draws["auroc"] - other.draws["auroc"]
        return bool(gains[:, 0].mean() > metrics.margin(gains[:, 1:], self.n_events) + 1e-9)


def describe_performance(
    held_out: HeldOut, targets: Sequence[Target], patients: pd.Index, seed: int
) -> Findings:
    """Everything that is reported of a cross-validation. The summary is of the first learner.

    Returns
    -------
    ``summary.targets.<column>``: each metric with `_lower` and `_upper`, model, positive, classes,
    n_patients, n_events (the smallest class), enough_events, beats_chance, beats_clinical and
    baselines. With several targets, ``summary.all_targets``. Tables, all with target and model:
    ``performance`` (baseline, metric, value, lower, upper), ``roc``, ``precision_recall``,
    ``class_scores`` (label, patients, precision, recall, f1), ``predictions`` (patient, label,
    predicted, probability) and ``importances`` (view, feature, gene, importance, top_ten, rank).
    """
    models = list(dict.fromkeys(model for _, model in held_out.scores))
    estimates = {
        (t.name, model): Estimate.of(t, held_out.scores[t.name, model], held_out.folds, seed)
        for t in targets
        for model in models
    }
    summary: dict[str, Any] = {"targets": {t.name: _summary(t, models, estimates) for t in targets}}
    importances = dict(held_out.importances)
    if len(targets) > 1:
        for model in models:
            estimates[ALL_TARGETS, model] = _joint(targets, model, estimates)
            if folds := [s for t in targets for s in importances.get((t.name, model), [])]:
                importances[ALL_TARGETS, model] = folds
        summary["all_targets"] = _figures(ALL_TARGETS, models, estimates)

    parts: dict[str, dict[Key, pd.DataFrame]] = {
        "performance": {key: _performance(key[1], each) for key, each in estimates.items()},
        "importances": {key: _importances(folds) for key, folds in importances.items()},
    }
    for target in targets:
        for model in models:
            scores = held_out.scores[target.name, model]
            for name, table in _details(target, scores, held_out.folds, patients).items():
                parts.setdefault(name, {})[target.name, model] = table
    tables = {
        name: pd.concat(part, names=["target", "model", None]).droplevel(2).reset_index()
        for name, part in parts.items()
        if part
    }
    notes = [
        f"{target.name} has too few events to conclude anything: its smallest class, "
        f"{target.classes[target.patients.argmin()]}, has {target.n_events} patients, and "
        f"{ENOUGH_EVENTS} are the least that tell a model from chance."
        for target in targets
        if target.n_events < ENOUGH_EVENTS
    ]
    return Findings(summary, tables, {"outcome": notes})


def _figures(name: str, models: list[str], estimates: dict[Key, Estimate]) -> dict[str, Any]:
    def of(model: str) -> dict[str, float]:
        estimate = estimates[name, model]
        return {
            metric + suffix: value
            for metric in estimate.draws
            for suffix, value in zip(("", "_lower", "_upper"), _figure(model, estimate, metric))  # noqa: B905
        }

    baselines = {model: of(model) for model in models if model in (MAJORITY, CLINICAL)}
    return of(models[0]) | {"model": models[0], "baselines": baselines}


def _figure(model: str, estimate: Estimate, metric: str) -> tuple[float, float, float]:
    value, lower, upper = estimate.figure(metric)
    # A constant answer scores exactly the same on these, whoever the patients are.
    fixed = model == MAJORITY and np.ptp(estimate.draws[metric]) < 1e-9
    return (round(value, 12),) * 3 if fixed else (value, lower, upper)


def _summary(target: Target, models: list[str], estimates: dict[Key, Estimate]) -> dict[str, Any]:
    own, clinical = estimates[target.name, models[0]], estimates.get((target.name, CLINICAL))
    enough = target.n_events >= ENOUGH_EVENTS
    return _figures(target.name, models, estimates) | {
        "positive": target.classes[1] if target.is_binary else None,
        "classes": dict(zip(target.classes, target.counts.tolist(), strict=True)),
        "n_patients": own.n_patients,
        "n_events": target.n_events,
        "enough_events": enough,
        "beats_chance": enough and own.figure("auroc")[1] > 0.5,
        "beats_clinical": None if clinical is None else enough and own.beats(clinical),
    }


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
    }
    return Estimate(draws, min(part.n_events for part in parts), max(sizes))


def _performance(model: str, estimate: Estimate) -> pd.DataFrame:
    baseline = model in (MAJORITY, CLINICAL)
    rows = [(baseline, metric, *_figure(model, estimate, metric)) for metric in estimate.draws]
    return pd.DataFrame(rows, columns=["baseline", "metric", "value", "lower", "upper"])


def _details(
    target: Target, scores: Array, folds: Array, patients: pd.Index
) -> dict[str, pd.DataFrame]:
    known, classes = target.known, np.array(target.classes, dtype=object)
    labels, scores, folds = target.codes[known], scores[:, known], folds[:, known]
    shown = [1] if target.is_binary else range(len(classes))
    cases = [(labels == c, s[:, c], f) for s, f in zip(scores, folds, strict=True) for c in shown]
    rates = np.mean([metrics.roc_curve(*case) for case in cases], axis=0)
    precisions = np.mean([metrics.precision_curve(*case[:2]) for case in cases], axis=0)
    equal = np.ones((1, len(labels)))
    counts = np.concatenate([metrics.confusion(labels, own, equal) for own in scores])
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
    table = shares.index.to_frame(index=False)
    return table.assign(
        gene=to_symbols(table["feature"]).to_numpy(),
        importance=shares.to_numpy().round(7),
        top_ten=top_ten.reindex(shares.index, fill_value=0).to_numpy().round(3),
        rank=np.arange(1, len(table) + 1),
    )
