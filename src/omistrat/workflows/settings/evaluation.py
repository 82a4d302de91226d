"""Options for putting subtypes to the test."""

from omistrat.options import Names, option
from omistrat.workflows.settings.base import ResultSettings


class EvaluationSettings(ResultSettings):
    """How subtypes are put to the test."""

    quick: bool = option(
        False, "Skip cross-validation and biology. P-values stay valid.", "Evaluation"
    )
    covariates: Names = option([], "Clinical columns to adjust survival for.", "Survival")
    compare_to: Names = option([], "Clinical columns of known labels.", "Evaluation")
    folds: int = option(5, "Folds of the cross-validation.", "Evaluation", ge=2)
    repeats: int = option(2, "Repeats of the cross-validation.", "Evaluation", ge=1)
    permutations: int = option(999, "The most permutations of survival.", "Survival", ge=19)
