"""Options of `omistrat compare`."""

from omistrat.options import Names, option
from omistrat.workflows.settings.base import K, Parameters
from omistrat.workflows.settings.evaluation import EvaluationSettings
from omistrat.workflows.settings.inputs import InputSettings
from omistrat.workflows.settings.method import PreparationSettings


class CompareSettings(EvaluationSettings, PreparationSettings, InputSettings):
    """Rank many methods and values of k."""

    command = "compare"

    method: Names = option(
        ["auto", "kmeans", "em", "snf", "nemo", "mkkm-mr"], "The methods, or `all`.", "Method"
    )
    k: K = option("2-8", "The number of subtypes, or a range; each gets its own row.", "Method")
    grid: Parameters = option(
        {}, "NAME=A,B: try each value, in every method that has the parameter.", "Method"
    )
    weight: dict[str, float] = option(
        {},
        "METRIC=WEIGHT in the score, such as stability=2 or survival=0.5; by default modularity=8, "
        "stability=2 and boundaries=1. These metrics also span the Pareto front.",
        "Evaluation",
    )
    scheduler: str | None = option(
        None, "The address of a Dask scheduler to run on.", "Running", exclude=True
    )
