"""Options of `omistrat outcome`."""

from typing import Any, Literal

from omistrat.options import Names, Texts, option
from omistrat.workflows.settings.base import Estimator, K, ResultSettings
from omistrat.workflows.settings.inputs import InputSettings
from omistrat.workflows.settings.method import PreparationSettings

Imbalance = Literal["none", "undersample", "oversample", "smote", "class-weight"]


class OutcomeSettings(ResultSettings, PreparationSettings, InputSettings):
    """Cross-validated prediction of clinical columns."""

    command = "outcome"

    target: Names = option(
        ...,
        "The clinical columns to predict; or survival, or an endpoint such as PFI.",
        "Prediction",
        min_length=1,
    )
    learner: Names = option(
        ["logistic"],
        "logistic, random-forest, gradient-boosting, adaboost, linear-svm, kernel-svm, knn, "
        "xgboost, catboost, or all; for survival also cox, which stands for logistic there, "
        "cox-lasso and cox-elastic-net. The summary is of the first.",
        "Prediction",
        min_length=1,
    )
    imbalance: Imbalance = option("class-weight", "For classes of unequal size.", "Prediction")
    positive: Texts = option([], "The positive class of a target with two.", "Prediction")
    horizon: float | None = option(
        None,
        "For survival, the time of the predicted risk, in days if the unit is known; by default a "
        "round time that half of the patients are followed to.",
        "Prediction",
        gt=0,
    )
    learner_param: dict[str, Any] = option(
        {}, "NAME=VALUE, a parameter of the learners that have it.", "Prediction"
    )
    covariates: Names = option(
        [], "The clinical-only baseline's columns; by default age, stage, grade...", "Prediction"
    )
    method: str | Estimator = option(
        "none", "The integration: none, or see `omistrat methods`.", "Method"
    )
    k: K | None = option(
        None,
        "The subtypes that the integration has room for; of a range, the most. By default 8.",
        "Method",
    )
    folds: int = option(5, "Folds; no more than the smallest class.", "Evaluation", ge=2)
    repeats: int | None = option(
        None, "Repeats; by default 10, and fewer past 200 patients.", "Evaluation", ge=1
    )
    quick: bool = option(False, "One repeat.", "Evaluation")
    protein_shuffles: int | None = option(
        None,
        "Test sequences against expression alone and this many shuffles; 20 will do.",
        "Proteins",
        ge=1,
    )
    map: Literal["pca", "umap"] = option("pca", "How the patient map is drawn.", "Output")
