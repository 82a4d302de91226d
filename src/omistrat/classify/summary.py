"""The keys that `omistrat outcome` adds to ``summary.json``."""

from typing import NotRequired, TypedDict

from omistrat.evaluate.confounders import Confounder


class Figures(TypedDict):
    """Each metric with its 95% limits. For survival, all but concordance are at the horizon."""

    auroc: float
    auroc_lower: float
    auroc_upper: float
    auprc: float
    auprc_lower: float
    auprc_upper: float
    precision: float
    precision_lower: float
    precision_upper: float
    recall: float
    recall_lower: float
    recall_upper: float
    f1: float
    f1_lower: float
    f1_upper: float
    weighted_f1: float
    weighted_f1_lower: float
    weighted_f1_upper: float
    balanced_accuracy: float
    balanced_accuracy_lower: float
    balanced_accuracy_upper: float
    mcc: float
    mcc_lower: float
    mcc_upper: float
    hamming_loss: float
    hamming_loss_lower: float
    hamming_loss_upper: float
    concordance: NotRequired[float]
    concordance_lower: NotRequired[float]
    concordance_upper: NotRequired[float]


class ModelFigures(Figures):
    """The first learner's figures, and those of the majority, clinical and confounders models."""

    model: str
    baselines: dict[str, Figures]


class SurvivalFigures(TypedDict):
    """What only a survival target has. Combined is the clinical model and the omics together."""

    endpoint: str
    unit: str | None
    horizon: float
    combined_concordance: float | None
    adds_to_clinical: bool | None


class TargetSummary(ModelFigures):
    """One target. `n_events` is its smallest class, or the events of survival.

    `baseline_confounders` joined the clinical baseline, and `confounders` are those that `run`
    would call out. `within_confounders` is the AUROC, or concordance, among patients who are alike
    in the former. `beats_confounders` if that beats chance, or the omics beat a model of them.
    Those that are not among the `technical_confounders` may be biology.
    """

    positive: str | None
    classes: dict[str, int]
    n_patients: int
    n_events: int
    enough_events: bool
    beats_chance: bool
    beats_clinical: bool | None
    beats_confounders: bool | None
    within_confounders: NotRequired[float]
    survival: NotRequired[SurvivalFigures]
    baseline_confounders: NotRequired[list[str]]
    technical_confounders: NotRequired[list[str]]
    confounders: NotRequired[list[Confounder]]


class PerformanceSummary(TypedDict):
    """Each target, and with several that share their learner, their weighted mean."""

    targets: dict[str, TargetSummary]
    all_targets: NotRequired[ModelFigures]


class DesignSummary(TypedDict):
    """What was cross-validated, and how."""

    method: str
    k: int | None
    learners: list[str]
    imbalance: str
    folds: int
    repeats: int
    clinical_columns: list[str]
    map: str


class OutcomeKeys(PerformanceSummary):
    """All that the report of `outcome` reads."""

    method: str
    outcome: DesignSummary
