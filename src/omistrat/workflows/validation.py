"""Whether assigned subtypes hold up in the new cohort, and in several."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from omistrat.cohort import Cohort, Ledger
from omistrat.findings import Findings
from omistrat.names import match_name
from omistrat.predict.describe import describe_assignment, describe_table_assignment
from omistrat.predict.model import SubtypeModel
from omistrat.predict.nearest import assign_by_table
from omistrat.predict.published import PublishedTable
from omistrat.predict.recurrence import FEWEST_PATIENTS, assess_recurrence, draw_patients
from omistrat.predict.replication import assess_replication, pool_replications, readable_survival
from omistrat.predict.sources import transformed_features
from omistrat.workflows.settings.predict import PredictSettings

_COHORT_COLUMNS = [
    *("cohort", "assigned", "unassigned", "with_reference"),
    *("subtypes_tested", "subtypes_recurring", "effect_correlation"),
    *("events", "hazard_ratio", "lower", "upper", "p_value", "concordance"),
]


@dataclass(frozen=True)
class Validated:
    """The `subtypes` of a cohort's assigned patients, and whether they recur and replicate."""

    subtypes: pd.Series
    findings: Findings
    ledger: Ledger


def assign_and_validate(
    model: SubtypeModel | PublishedTable,
    cohort: Cohort,
    reference: Cohort | None,
    settings: PredictSettings,
) -> Validated:
    """Assign one cohort, and test its subtypes' features and their order of risk."""
    views, seed = _views_within(cohort, settings.view), settings.seed
    findings: Findings
    if isinstance(model, PublishedTable):
        by_table = assign_by_table(
            model, cohort, reference=reference, centring=settings.centring, views=views
        )
        findings, ledger = describe_table_assignment(
            model, by_table, cohort, len(reference or cohort)
        )
        subtypes = _assigned(by_table.patients)
        drawn = subtypes.iloc[draw_patients(len(subtypes), seed)]
        values = by_table.centred[cohort.patients.get_indexer(drawn.index)]
        findings |= assess_recurrence(values, model.values, drawn, seed)
        return Validated(subtypes, findings, ledger)

    if reference:
        model = model.for_platform(reference, views=_views_within(reference, settings.view))
    assignment = model.explain(cohort, views=views)
    findings, ledger = describe_assignment(model, assignment, cohort)
    subtypes = _assigned(assignment.patients)
    if len(subtypes) >= FEWEST_PATIENTS:
        drawn = subtypes.iloc[draw_patients(len(subtypes), seed)]
        values = transformed_features(cohort, drawn.index, model.features, assignment.matches)
        findings |= assess_recurrence(values, model.effects, drawn, seed)
    survival, _ = readable_survival(cohort)
    if survival and model.relative_risks:
        risks = dict(zip(model.subtypes, model.relative_risks, strict=True))
        findings |= assess_replication(survival.table, subtypes, risks)
    return Validated(subtypes, findings, ledger)


def validate_further(
    model: SubtypeModel | PublishedTable, cohort: Cohort, settings: PredictSettings
) -> Validated:
    """A further cohort, which is its own reference if it comes from another platform."""
    alone = assign_and_validate(model, cohort, None, settings)
    if isinstance(model, PublishedTable) or len(cohort) < FEWEST_PATIENTS:
        return alone
    moved = alone.findings.summary["likeness"]["rescaled"] > len(cohort) / 2
    return assign_and_validate(model, cohort, cohort, settings) if moved else alone


def compare_cohorts(cohorts: Mapping[str, Validated]) -> Findings:
    """The table ``validation_cohorts``, and ``summary.pooled_replication`` if two have survival."""
    rows, replications = [], []
    for name, validated in cohorts.items():
        summary = validated.findings.summary
        row: dict[str, object] = {"cohort": name, "assigned": len(validated.subtypes)}
        row["unassigned"] = summary["n_unassigned"]
        row["with_reference"] = "likeness" in summary and summary["likeness"]["referenced"] > 0
        if "recurrence" in summary:
            row["subtypes_tested"] = len(summary["recurrence"]["tested"])
            row["subtypes_recurring"] = len(summary["recurrence"]["recur"])
            row["effect_correlation"] = summary["recurrence"]["effect_correlation"]
        if "replication" in summary:
            replications.append(summary["replication"])
            row |= summary["replication"]
        rows.append(row)
    table = pd.DataFrame(rows).reindex(columns=_COHORT_COLUMNS)
    pooled = pool_replications(replications)
    return Findings({"pooled_replication": pooled} if pooled else {}, {"validation_cohorts": table})


def _assigned(patients: pd.DataFrame) -> pd.Series:
    return patients["subtype"].dropna().astype(object).infer_objects()


def _views_within(cohort: Cohort, views: Mapping[str, str]) -> dict[str, str]:
    return {new: old for new, old in views.items() if match_name(new, cohort.views)}
