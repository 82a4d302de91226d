"""The winner's tests, allowing for how it was chosen."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from omistrat.cohort import Cohort
from omistrat.evaluate.assess import assess_division, clinical_inputs
from omistrat.evaluate.contributions import assess_views
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.permutation import best_of_test
from omistrat.evaluate.survival import assess_survival, describe_permutations
from omistrat.findings import Findings
from omistrat.methods.estimator import Method
from omistrat.methods.structure import outcome_free_views
from omistrat.workflows.comparison.tasks import Job
from omistrat.workflows.settings.compare import CompareSettings

_PERMUTATIONS = 9999
# The pipeline's test stops after a fifth of these, so that a corrected p-value can reach 0.04.
_PERMUTATIONS_A_ROW = 125


def assess_winner(
    winner: Method,
    rivals: Sequence[pd.Series],
    refits: pd.DataFrame | None,
    job: Job,
    settings: CompareSettings,
    *,
    ranked_on_clinical: bool,
) -> Findings:
    """What `run` says of the same labels, with p-values that hold after beating `rivals`."""
    chosen_by = "Survival" if winner.uses_outcome else None
    if ranked_on_clinical and rivals:
        chosen_by = "Known labels or survival"
    division = assess_division(
        winner.subtypes_,
        outcome_free_views(winner, job.cohort),
        job.cohort,
        refits=refits,
        covariates=settings.covariates,
        compare_to=settings.compare_to,
        batch=settings.batch,
        built_from=clinical_inputs(winner),
        chosen_by=chosen_by,
    )
    survival = _survival(
        winner,
        rivals,
        job.cohort,
        settings,
        ranked_on_survival=ranked_on_clinical,
        any_selected_by_survival=any(each.method.uses_outcome for each in job.candidates),
    )
    views = assess_views(winner.views_, winner.subtypes_, job.cohort, batch=settings.batch)
    return winner.findings_.revised(division | survival | views)


def _survival(
    winner: Method,
    rivals: Sequence[pd.Series],
    cohort: Cohort,
    settings: CompareSettings,
    *,
    ranked_on_survival: bool,
    any_selected_by_survival: bool,
) -> Findings:
    if any_selected_by_survival and "permutations" not in settings.model_fields_set:
        enough = _PERMUTATIONS_A_ROW * (len(rivals) + 1)
        settings = settings.resolved(permutations=max(settings.permutations, enough))
    outcome_chose = bool(rivals) and (ranked_on_survival or any_selected_by_survival)
    uncorrected = assess_survival(
        winner.subtypes_,
        cohort,
        settings.covariates,
        method=winner,
        permutations=settings.permutations,
        seed=settings.seed,
        chosen_by_outcome=outcome_chose,
    )
    tested = uncorrected.summary["survival"]
    follow_up = FollowUp.of(cohort, settings.covariates)
    if follow_up is None or tested["p_value"] is None or not outcome_chose:
        return uncorrected

    def corrected(test: Mapping[str, Any], among: FollowUp) -> dict[str, Any]:
        if any_selected_by_survival:
            # The rivals' labels depend on the outcome, so permuting them would not be valid.
            p_value = min(1.0, test["p_value"] * (len(rivals) + 1))
            return {
                "p_value": p_value,
                "test": f"{test['test']}, Bonferroni-corrected",
                "correction": "bonferroni",
            }
        best = best_of_test(
            [winner.subtypes_, *rivals],
            among,
            winner=0,
            permutations=max(_PERMUTATIONS, settings.permutations),
            seed=settings.seed,
        )
        name = "permutation test of the best of all rows"
        return {**describe_permutations(name, best), "correction": "best_of"}

    summary = corrected(tested, follow_up.unadjusted())
    if "adjusted" in tested and "p_value" in tested["adjusted"]:
        summary["adjusted"] = corrected(tested["adjusted"], follow_up.with_all_covariates())
    note = (
        f"Survival or known labels helped to choose the winner among {len(rivals) + 1} rows, and "
        "its p-value allows for that. Hazard ratios and further tests would be exaggerated, and "
        "are left out."
    )
    return uncorrected.revised(Findings({"survival": summary}, notes={"survival": [note]}))
