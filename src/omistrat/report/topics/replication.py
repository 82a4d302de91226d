"""Whether the subtypes recur in new cohorts, and keep their order of risk."""

from functools import partial

import pandas as pd

from omistrat.findings import Findings
from omistrat.limits import ALPHA
from omistrat.predict.describe import AssignmentSummary
from omistrat.predict.recurrence import (
    FEWEST_PATIENTS,
    LEAST_CORRELATION,
    MARKERS,
    PERMUTATIONS,
    RecurrenceSummary,
)
from omistrat.predict.replication import FEWEST_EVENTS, HazardRatio, ReplicationSummary
from omistrat.predict.samples import FEWEST_FEATURES
from omistrat.report.keys import RecordSummary
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic
from omistrat.report.words import known, listed_subtypes, p_text, percent, sentences

_KAPP = "Kapp and Tibshirani, Biostatistics 8, 9-31 (2007)."
_DERSIMONIAN = "DerSimonian and Laird, Control. Clin. Trials 7, 177-188 (1986)."


class _Keys(RecordSummary, AssignmentSummary, RecurrenceSummary, ReplicationSummary):
    """What this topic reads."""


def _statements(findings: Findings[_Keys]) -> list[Statement]:
    if findings.summary["k"] < 2:
        return []
    if findings.summary["n_patients"] == 1:
        return _across_cohorts(findings)
    return [_recurrence(findings), _order_of_risk(findings), *_across_cohorts(findings)]


def _recurrence(findings: Findings[_Keys]) -> Statement:
    say = partial(Statement, "Recurrence", question="Do the subtypes recur?", section="replication")
    if "recurrence" not in findings.summary:
        patients = f"{FEWEST_PATIENTS} assigned patients in two subtypes"
        return say("Not tested.", f"That takes {patients}, and {2 * FEWEST_FEATURES} features.")
    recurrence = findings.summary["recurrence"]
    tested, recur = recurrence["tested"], recurrence["recur"]
    lacking = [subtype for subtype in tested if subtype not in recur]
    small = [subtype for subtype in findings.summary["subtypes"] if subtype not in tested]
    detail = sentences(
        "Measured on features that had no say in the calls, their effects have a mean correlation "
        f"of {recurrence['effect_correlation']:.2f} with those expected.",
        f"For {listed_subtypes(lacking)} it is no more than chance or another organ could give."
        if lacking
        else None,
        f"Too few patients are in {listed_subtypes(small)} to tell." if small else None,
    )
    if not recur:
        return say("Not shown.", detail, "warning")
    if lacking or small:
        return say(f"{len(recur)} of {findings.summary['k']} recur.", detail, "warning")
    return say("Their markers recur.", detail, "good")


def _order_of_risk(findings: Findings[_Keys]) -> Statement:
    say = partial(Statement, "Replication", question="Is the order of risk the same?")
    if "replication" not in findings.summary:
        training = findings.tables.get("training_subtypes")
        if training is None or training["relative_risk"].isna().any():
            return say("Not tested.", "The subtypes come with no order of risk.")
        return say(
            "Not tested.",
            f"That takes survival, with {FEWEST_EVENTS} events among the assigned patients.",
        )
    test = findings.summary["replication"]
    detail = sentences(
        f"The order of risk seen in training has a concordance of {test['concordance']:.2f} here "
        f"({p_text(test['p_value'])}; 0.5 is chance).",
        _ratio(test),
    )
    answer = "Replicates." if test["replicates"] else "Not shown."
    return say(answer, detail, "good" if test["replicates"] else "neutral", section="replication")


def _across_cohorts(findings: Findings[_Keys]) -> list[Statement]:
    say = partial(Statement, "Cohorts", question="And in all the cohorts?", section="replication")
    table = findings.tables.get("validation_cohorts")
    if table is None:
        return []
    complete = int((table["subtypes_recurring"] == findings.summary["k"]).sum())
    recurring = f"Every subtype recurs in {complete} of the {len(table)} cohorts."
    if "pooled_replication" not in findings.summary:
        return [say(recurring, "Fewer than two have a hazard ratio to pool.")]
    pooled = findings.summary["pooled_replication"]
    detail = sentences(
        _ratio(pooled),
        f"That is over {pooled['cohorts']} cohorts ({p_text(pooled['p_value'])}; "
        f"I² = {percent(pooled['i_squared'])}).",
        recurring,
    )
    if pooled["replicates"]:
        return [say("The order of risk replicates.", detail, "good")]
    return [say("The order of risk is not shown.", detail)]


def _ratio(test: HazardRatio) -> str | None:
    if not known(test["hazard_ratio"]):
        return None
    return (
        f"From its lowest risk to its highest, the hazard ratio is {test['hazard_ratio']:.2f} "
        f"({test['lower']:.2f} to {test['upper']:.2f})."
    )


def _section(page: Page[_Keys]) -> None:
    """The subtypes' effects, neighbours and risks, against those of training."""
    section = page.section("replication", "Replication")
    if "pooled_replication" in page.summary:
        from omistrat.plot.survival import hazard_ratios

        pooled = pd.DataFrame([page.summary["pooled_replication"]]).assign(cohort="Pooled")
        cohorts = page.findings.tables["validation_cohorts"].dropna(subset="hazard_ratio")
        rows = pd.concat([cohorts, pooled], ignore_index=True).rename(columns={"cohort": "term"})
        caption = (
            "The hazard of the subtype of highest risk in training over that of lowest, with the "
            "others in proportion between. Above 1, the order holds."
        )
        section.figure(
            hazard_ratios, "validation_cohorts", "Risk in each cohort", caption, rows=rows
        )
    if "recurrence" in page.summary:
        from omistrat.plot.prediction import recurring_effects

        caption = (
            "Each point is a feature, in patients who were assigned without it. Where a subtype "
            "recurs, the points rise from left to right."
        )
        title = "Effects here and as expected"
        section.figure(recurring_effects, "effects", title, caption, per=["subtype"], spread=True)
    caption = (
        f"Markers recurring: the share of the {MARKERS} strongest that point the same way here. "
        "In-group proportion: the share of patients whose nearest neighbour has the same subtype."
    )
    section.table("recurrence", "Each subtype", caption, folded=False)
    section.table("validation_cohorts", "Each cohort", folded=False)


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    if "recurrence" in findings.summary:
        recurrence = findings.summary["recurrence"]
        yield (
            f"To test recurrence, {recurrence['patients']:,} patients were assigned to the nearest "
            f"centroid on each half of {recurrence['features']:,} standardised features, and the "
            "subtypes' means on the other half were correlated with those expected, against "
            f"{PERMUTATIONS} permutations of the patients. A subtype recurred at p < {ALPHA} and a "
            f"correlation above {LEAST_CORRELATION}. In-group proportions{cite.mark(_KAPP)} were "
            f"compared with those of like-sized groups from {PERMUTATIONS} sets of centroids with "
            "shuffled features."
        )
    if "replication" in findings.summary:
        yield (
            "The order of risk was tested by a one-sided log-rank test for trend, and its hazard "
            "ratio taken from a Cox model, with the relative risks of training as scores."
        )
    cohorts = findings.tables.get("validation_cohorts")
    if cohorts is not None and cohorts["with_reference"].iloc[1:].any():
        yield "Each further cohort from another platform served as its own reference."
    if "pooled_replication" in findings.summary:
        yield f"Hazard ratios were pooled with random effects{cite.mark(_DERSIMONIAN)}."


REPLICATION = Topic(statements=_statements, section=_section, methods=_methods)
