"""Options of `omistrat predict`."""

from typing import Literal

from omistrat.options import File, Files, Names, option
from omistrat.workflows.settings.base import ResultSettings
from omistrat.workflows.settings.inputs import InputSettings


class PredictSettings(ResultSettings, InputSettings):
    """Assign new patients."""

    command = "predict"
    positional = ("model", "data")

    model: File | None = option(
        None, "A model.omistrat, the folder of a run, or a table of centroids or markers.", "Input"
    )
    view: dict[str, str] = option(
        {}, "NEW=MODEL, for a view that the model knows by another name.", "Prediction"
    )
    reference: Files = option(
        [],
        "A fixed cohort from the new platform, for each feature's mean and spread.",
        "Prediction",
    )
    centring: Literal["median", "standard", "robust", "none"] | None = option(
        None,
        "How genes are centred for a table: by default median for centroids, standard for markers.",
        "Prediction",
    )
    validate_in: Files = option(
        [], "Further cohorts, a folder each, for one table and one forest plot.", "Evaluation"
    )
    compare_to: Names = option(
        [], "Clinical columns of known labels; by default those named as subtypes.", "Evaluation"
    )
    covariates: Names = option([], "Clinical columns to adjust survival for.", "Survival")
