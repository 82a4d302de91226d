"""Does survival differ between the subtypes?"""

from functools import partial

from omistrat import plot
from omistrat.findings import Findings
from omistrat.limits import ALPHA
from omistrat.plot.survival import LEAST_AT_RISK, MOST_BANDS
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic, first_note
from omistrat.report.words import counted, endpoint_name, known, listed, sentences, tested

_FEW_EVENTS = 20


def _statement(findings: Findings) -> Statement:
    """Whether survival differs, by the valid p-value alone."""
    say = partial(Statement, "Survival", question="Does survival differ?", section="survival")
    test = findings.summary.get("survival", {})
    if not known(test.get("p_value")):
        return say("Not tested.", first_note(findings, "survival"))
    events = f"{counted(test['n_events'], 'event')} in {counted(test['n_patients'], 'patient')}"
    adjusted = test.get("adjusted", {})
    has_adjusted = known(adjusted.get("p_value"))
    covariates = listed(adjusted.get("covariates", []), 3)
    detail = sentences(
        f"{endpoint_name(test['endpoint'])}: {test['test']} {tested(test)}, with {events}.",
        f"Adjusted for {covariates}, {tested(adjusted)}." if has_adjusted else None,
        _worst_and_best(findings) if test["p_value"] < ALPHA else None,
        "So few events can hide a difference."
        if test["n_events"] < _FEW_EVENTS and test["p_value"] >= ALPHA
        else None,
    )
    holds_adjusted = has_adjusted and adjusted["p_value"] < ALPHA
    if test["p_value"] >= ALPHA:
        if holds_adjusted:
            return say("Differs only once adjusted.", detail, "warning")
        return say("No difference shown.", detail)
    if has_adjusted and not holds_adjusted:
        return say("Differs, but not once adjusted.", detail, "warning")
    return say("Survival differs.", detail, "good")


def _worst_and_best(findings: Findings) -> str | None:
    """By events observed over those expected, as in the log-rank test."""
    curves = findings.tables.get("kaplan_meier")
    if curves is None:
        return None
    events = curves.pivot_table("events", "time", "subtype", "sum", fill_value=0)
    at_risk = curves.pivot_table("at_risk", "time", "subtype").bfill().fillna(0)
    expected = at_risk.mul(events.sum(axis=1) / at_risk.sum(axis=1), axis=0).sum()
    risks = events.sum() / expected
    return f"The risk was highest in subtype {risks.idxmax()} and lowest in {risks.idxmin()}."


def _section(page: Page) -> None:
    """Survival curves and hazard ratios."""
    test = page.summary.get("survival", {})
    has_test = known(test.get("p_value"))
    held_out = page.summary.get("cross_validation", {}).get("held_out_concordance")
    finding = sentences(
        _statement(page.findings).text,
        f"The subtypes order held-out patients by risk with a concordance of {held_out:.2f}, where "
        "0.5 is chance."
        if known(held_out)
        else None,
    )
    section = page.section("survival", "Survival", finding if has_test else "")
    circular, curves = test.get("uses_outcome"), page.get("kaplan_meier")
    banded = not circular and curves is not None and curves["subtype"].nunique() <= MOST_BANDS
    section.figure(
        plot.kaplan_meier,
        "kaplan_meier",
        "Survival curves, fitted to this outcome" if circular else "Survival curves",
        sentences(
            "Kaplan-Meier estimates. Ticks mark censored patients.",
            "Curves like these part even on noise: go by the p-value alone." if circular else None,
            "Bands are 95% intervals." if banded else None,
            f"The axis ends where under {LEAST_AT_RISK:.0%} of the patients remain at risk; the "
            "table and any test use all follow-up."
            if page.summary["n_patients"] * LEAST_AT_RISK > 1
            else None,
        ),
        unit=test.get("unit"),
        title=endpoint_name(test.get("endpoint")),
        note=f"{test['test']} {tested(test)}" if has_test else "",
    )
    covariates = test.get("adjusted", {}).get("covariates")
    section.figure(
        plot.hazard_ratios,
        "hazard_ratios",
        "Hazard ratios",
        sentences(
            f"One Cox model, adjusted for {listed(covariates)}." if covariates else None,
            "Right of the dashed line is a higher risk than the reference. An interval that "
            "crosses the line leaves the direction open.",
            "The intervals do not allow for comparing several subtypes: go by the overall test."
            if page.summary["k"] > 2
            else None,
        ),
    )
    removals = page.get("robustness")
    if removals is not None and "p_value" in removals and has_test and test["p_value"] < ALPHA:
        section.figure(
            plot.survival_robustness,
            "robustness",
            "The difference with fewer patients",
            f"Each point is a refit on a random subset. Above the dashed line, p < {ALPHA}.",
            name="survival_robustness",
            rows=removals.dropna(subset="p_value"),
        )
    unit = f"In {test['unit']}. " if test.get("unit") else ""
    section.table("median_survival", "Median survival", f"{unit}A blank was not reached.")
    section.table("kaplan_meier", "Survival curves")
    section.table("hazard_ratios", "Cox model")
    section.table("signature_survival", "Signatures and survival", folded=False)
    section.table("replication", "Risk in training and here", folded=False)


def _methods(findings: Findings, cite: References) -> Sentences:
    test = findings.summary.get("survival", {})
    if not known(test.get("p_value")):
        return
    name, count = test["test"], f"{test.get('permutations', 0):,} permutations"
    endpoint = endpoint_name(test["endpoint"])
    yield f"{endpoint} was estimated by the Kaplan-Meier method{cite('kaplan')}."
    if cutoff := findings.summary["settings"].get("cutoff"):
        yield f"Follow-up was censored at {cutoff:g} {test.get('unit') or 'time units'}."
    statistic = f"the log-rank statistic{cite('logrank')}"
    if test["uses_outcome"]:
        yield (
            f"As survival had chosen the features, {statistic} was compared with {count} of "
            "survival, with selection and clustering repeated in each."
        )
    elif "best of" in name:
        yield (
            f"As survival had helped to choose the method, {statistic} was compared with the "
            f"largest over all candidates in {count}{cite('westfall')}."
        )
    else:
        source = f"a p-value from {count}" if "permutation" in name else "its chi-squared p-value"
        yield f"Subtypes were compared by {statistic}, with {source}."
    if "Bonferroni" in name:
        yield "The p-value was multiplied by the number of candidates."
    if "hazard_ratios" in findings.tables:
        yield (
            f"Hazard ratios come from Cox regression{cite('cox')} with Efron's handling of "
            f"ties{cite('efron')}."
        )
    if known(test.get("adjusted", {}).get("p_value")):
        adjusted = test["adjusted"]
        covariates = listed(adjusted["covariates"], 20)
        yield f"A further test ({adjusted['test']}) adjusted for {covariates}."


def _if_tested(findings: Findings) -> list[Statement]:
    return (
        [_statement(findings)] if known(findings.summary.get("survival", {}).get("p_value")) else []
    )


SURVIVAL = Topic(answer=_statement, section=_section, methods=_methods)
# New patients need have no follow-up, so its lack is not remarked on.
NEW_PATIENTS_SURVIVAL = Topic(statements=_if_tested, section=_section, methods=_methods)
