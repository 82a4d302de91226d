"""Options of `omistrat run`."""

from typing import Literal

from omistrat.options import option
from omistrat.workflows.settings.base import Estimator, K
from omistrat.workflows.settings.biology import BiologySettings
from omistrat.workflows.settings.evaluation import EvaluationSettings
from omistrat.workflows.settings.inputs import InputSettings
from omistrat.workflows.settings.method import PreparationSettings


class RunSettings(EvaluationSettings, PreparationSettings, BiologySettings, InputSettings):
    """Find, test and explain subtypes."""

    command = "run"

    method: str | Estimator = option("auto", "See `omistrat methods`.", "Method")
    k: K = option("2-8", "The number of subtypes, or a range to choose from.", "Method")
    map: Literal["pca", "umap"] = option("pca", "How the patient map is drawn.", "Output")
