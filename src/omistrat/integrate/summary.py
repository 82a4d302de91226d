"""What a step that fits a model says of it, under ``fit`` in the summary."""

from typing import NotRequired, TypedDict

import pandas as pd

from omistrat.findings import Findings


class ModelFit(TypedDict, total=False):
    """Each model gives the keys that apply to it. The two mappings are by view."""

    converged: bool
    iterations: int
    n_factors: int
    dimensions: int
    likelihoods: dict[str, str]
    variance_explained: dict[str, float]
    objective: float
    objectives: list[float]
    elbo: float
    log_likelihood: float
    bic: float
    reconstruction_error: float
    modularity: float
    n_landmarks: int


class ModelFitSummary(TypedDict):
    """Methods without a model, such as the graph methods, have no ``fit`` in a small cohort."""

    fit: NotRequired[ModelFit]


def fit_findings(
    fit: ModelFit,
    tables: dict[str, pd.DataFrame] | None = None,
    notes: dict[str, list[str]] | None = None,
) -> Findings[ModelFitSummary]:
    """The findings of a model's fit."""
    return Findings(ModelFitSummary(fit=fit), tables or {}, notes or {})
