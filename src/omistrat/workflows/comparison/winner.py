"""The winner's tests, allowing for how it was chosen."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from omistrat.cohort import Cohort
from omistrat.evaluate.assess import assess_columns, without_p_values
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.permutation import best_of_test
from omistrat.evaluate.structure import assess_structure
from omistrat.evaluate.survival import assess_survival, describe_permutations
from omistrat.findings import Findings
from omistrat.methods.estimator import Method
from omistrat.workflows.comparison.table import OMICS_METRICS
from omistrat.workflows.comparison.tasks import Job
from omistrat.workflows.settings.compare import CompareSettings

_PERMUTATIONS = 9999
# The pipeline's test stops after a fifth of these, so that a corrected p-value can reach 0.04.
_PERMUTATIONS_A_ROW = 125


def assess_winner(
    winner: Method,
    rivals: Sequence[pd.Series],
    job: Job,
    weights: Mapping[str, float],
    settings: CompareSettings,
) -> Findings:
    """Structure, survival and clinical columns, with p-values that hold after beating `rivals`."""
    # Known labels may go with survival, so ranking on them counts as ranking on it.
    ranked_on_clinical = not weights.keys() <= set(OMICS_METRICS)
    columns = assess_columns(winner, job.cohort, settings.compare_to, settings.batch)
    if ranked_on_clinical and rivals:
        columns = without_p_values(
            columns, "clinical", "Clinical columns helped to pick the winner"
        )
    survival = _survival(
        winner,
        rivals,
        job.cohort,
        settings,
        ranked_on_survival=ranked_on_clinical,
        any_selected_by_survival=any(each.method.uses_outcome for each in job.candidates),
    )
    return assess_structure(winner, job.cohort) | columns | survival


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
    plain = assess_survival(
        winner.subtypes_,
        cohort,
        settings.covariates,
        method=winner,
        permutations=settings.permutations,
        seed=settings.seed,
    )
    tested = plain.summary["survival"]
    outcome = FollowUp.of(cohort, settings.covariates)
    outcome_chose = ranked_on_survival or any_selected_by_survival
    if outcome is None or tested["p_value"] is None or not rivals or not outcome_chose:
        return plain

    def corrected(test: dict[str, Any], among: FollowUp) -> dict[str, Any]:
        if any_selected_by_survival:
            # The rivals' labels depend on the outcome, so permuting them would not be valid.
            p_value = min(1.0, test["p_value"] * (len(rivals) + 1))
            return {"p_value": p_value, "test": f"{test['test']}, Bonferroni-corrected"}
        best = best_of_test(
            [winner.subtypes_, *rivals],
            among,
            winner=0,
            permutations=max(_PERMUTATIONS, settings.permutations),
            seed=settings.seed,
        )
        return describe_permutations("permutation test of the best of all rows", best)

    summary = corrected(tested, outcome.unadjusted())
    if "p_value" in tested.get("adjusted", {}):
        summary["adjusted"] = corrected(tested["adjusted"], outcome.with_all_covariates())
    note = (
        f"Survival or known labels helped to choose the winner among {len(rivals) + 1} rows, and "
        "its p-value allows for that. Its hazard ratios would be exaggerated, and are left out."
    )
    tables = {name: table for name, table in plain.tables.items() if name != "hazard_ratios"}
    return Findings(plain.summary, tables, plain.notes).revised(
        Findings({"survival": summary}, notes={"survival": [note]})
    )
