"""Does survival differ between the subtypes?"""

from functools import partial
from typing import TYPE_CHECKING, NotRequired

import pandas as pd

from omistrat.errors import keyword
from omistrat.evaluate.survival import AdjustedTest, Survival, SurvivalTest
from omistrat.evaluate.survival_curves import DAYS_IN_YEAR, Gap
from omistrat.findings import Findings
from omistrat.flags import with_flags
from omistrat.limits import ALPHA
from omistrat.plot.survival import LEAST_AT_RISK, MOST_BANDS, hazard_ratios, kaplan_meier
from omistrat.plot.validation import survival_robustness
from omistrat.report.keys import RecordSummary
from omistrat.report.page import Page, Section
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic, first_note
from omistrat.report.words import (
    counted,
    endpoint_name,
    known,
    listed,
    listed_subtypes,
    number,
    p_text,
    percent,
    sentences,
    tested,
)
from omistrat.subtypes import subtype_name

if TYPE_CHECKING:
    from omistrat.evaluate.stability import CrossValidation

_FEW_EVENTS = 20
_TIMES = {
    "median_survival": ["median", "lower", "upper"],
    "restricted_mean_survival": [
        "horizon", "restricted_mean", "lower", "upper", "difference", "difference_lower",
        "difference_upper",
    ],
}  # fmt: skip
_PROPORTIONAL = "Grambsch and Therneau, Biometrika 81, 515-526 (1994)."
_RESTRICTED_MEAN = "Royston and Parmar, BMC Med. Res. Methodol. 13, 152 (2013)."


class _Keys(RecordSummary):
    survival: NotRequired[Survival]
    cross_validation: NotRequired["CrossValidation"]


def _survival(findings: Findings[_Keys]) -> Survival:
    return findings.summary.get("survival", {})


def _has_p(test: SurvivalTest) -> bool:
    return "p_value" in test and known(test["p_value"])


def _adjusted(test: Survival) -> AdjustedTest:
    return test.get("adjusted", {})


def _covariates(test: Survival) -> list[str]:
    return _adjusted(test).get("covariates", [])


def _is_below(p_value: float | None) -> bool:
    return p_value is not None and p_value < ALPHA


def _statement(findings: Findings[_Keys]) -> Statement:
    """Whether survival differs, by the valid p-value alone, and how, by the curves."""
    say = partial(Statement, "Survival", question="Does survival differ?", section="survival")
    test = _survival(findings)
    if not _has_p(test):
        return say("Not tested.", first_note(findings, "survival"))
    events = f"{counted(test['n_events'], 'event')} in {counted(test['n_patients'], 'patient')}"
    adjusted = _adjusted(test)
    has_adjusted = _has_p(adjusted)
    differs = _is_below(test["p_value"])
    holds_adjusted = has_adjusted and _is_below(adjusted["p_value"])
    cross = "crossing" in test and bool(test["crossing"]) and (differs or _not_proportional(test))
    detail = sentences(
        f"{endpoint_name(test['endpoint'])}: {test['test']} {tested(test)}, with {events}.",
        f"Adjusted for {listed(adjusted['covariates'], 3)}, {tested(adjusted)}."
        if has_adjusted
        else None,
        _crossing(test) if cross else None,
        _worst_and_best(test) if differs and "crossing" in test else None,
        _not_proportional(test) if differs or cross else None,
        "So few events can hide a difference."
        if test["n_events"] < _FEW_EVENTS and not differs
        else None,
    )
    if not differs:
        if cross:
            return say("The curves cross.", detail, "warning")
        if holds_adjusted:
            return say("Differs only once adjusted.", detail, "warning")
        return say("No difference shown.", detail)
    if has_adjusted and not holds_adjusted:
        return say("Differs, but not once adjusted.", detail, "warning")
    if cross:
        return say("Survival differs, and the curves cross.", detail, "warning")
    return say("Survival differs.", detail, "good")


def when(time: float, unit: str | None) -> str:
    """A time of follow-up in words: ``"3 years"``."""
    if unit != "days":
        return f"time {number(time)}"
    if time < DAYS_IN_YEAR:
        return counted(round(time), "day")
    years = round(time / DAYS_IN_YEAR, 1)
    return f"{years:g} year{'s' * (years != 1)}"


def _crossing(test: Survival) -> str:
    def shares(gap: Gap) -> str:
        worse, better = percent(gap["worse_survival"]), percent(gap["better_survival"])
        return f"at {when(gap['time'], test['unit'])} ({worse} without the event, against {better})"

    early, late = test["crossing"]
    first, second = subtype_name(early["worse"]), listed_subtypes([early["better"]])
    return (
        f"{first} does worse than {second} {shares(early)}, but {second} does worse {shares(late)}."
    )


def _worst_and_best(test: Survival) -> str | None:
    worst, best = test["highest_risk"], test["lowest_risk"]
    ends = [
        f"{word} in {listed_subtypes([subtype])}"
        for word, subtype in (("highest", worst), ("lowest", best))
        if subtype is not None
    ]
    if ends:
        return f"The risk was {' and '.join(ends)}."
    return None if test["crossing"] else "No subtype does best or worst throughout."


def _not_proportional(test: Survival) -> str | None:
    p_value = test.get("proportional_hazards_p_value")
    if p_value is None or p_value >= ALPHA:
        return None
    return f"The hazards are not proportional ({p_text(p_value)})."


def _concordance(findings: Findings[_Keys]) -> str | None:
    """What the subtypes themselves contribute, never what the covariates bring."""
    figures = findings.summary.get("cross_validation", {})
    if "held_out_concordance" not in figures or not known(both := figures["held_out_concordance"]):
        return None
    if covariates := _covariates(_survival(findings)):
        alone = figures["held_out_concordance_covariates"]
        return (
            f"In held-out patients, the subtypes add {both - alone:z.2f} to the concordance: from "
            f"{alone:.2f} with {listed(covariates)} alone, to {both:.2f}."
        )
    return (
        f"The subtypes order held-out patients by risk with a concordance of {both:.2f}, where "
        "0.5 is chance."
    )


def _other_endpoints(table: pd.DataFrame | None, main: str) -> str | None:
    if table is None:
        return None
    rows = table[table["endpoint"] != main].to_dict("records")
    each = [f"{row['endpoint']} {p_text(row['p_adjusted'])}" for row in rows]
    return f"Other endpoints, corrected for their number: {listed(each, 9)}."


def _treatment(test: Survival) -> str | None:
    if "treatment" not in test or (p_value := test["treatment"]["p_value"]) is None:
        return None
    effect = f"he effect of {test['treatment']['column']} differs by subtype"
    return f"{'T' if p_value < ALPHA else 'Nothing shows that t'}{effect} ({p_text(p_value)})."


def _section(page: Page[_Keys]) -> None:
    """Survival curves, hazard ratios and the further tests."""
    test = _survival(page.findings)
    has_test = _has_p(test)
    finding = has_test and sentences(
        _statement(page.findings).text,
        _concordance(page.findings),
        _other_endpoints(page.get("endpoints"), test["endpoint"]),
        _treatment(test),
    )
    section = page.section("survival", "Survival", finding or "")
    if (curves := page.get("kaplan_meier")) is not None:
        _add_curves(section, curves, test)
        _add_models(page, section, test)
        _add_tables(page, section, curves, test)
    section.table("signature_survival", "Signatures and survival", folded=False)
    section.table("replication", "Risk in training and here", folded=False)


def _add_curves(section: Section, curves: pd.DataFrame, test: Survival) -> None:
    circular = test["uses_outcome"]
    banded = curves["lower"].notna().any() and curves["subtype"].nunique() <= MOST_BANDS
    section.figure(
        kaplan_meier,
        "kaplan_meier",
        "Survival curves, fitted to this outcome" if circular else "Survival curves",
        sentences(
            "Kaplan-Meier estimates. Ticks mark censored patients.",
            "Curves like these part even on noise: go by the p-value alone." if circular else None,
            "Bands are 95% intervals." if banded else None,
            f"The axis ends where under {LEAST_AT_RISK:.0%} of the patients remain at risk; the "
            "table and any test use all follow-up."
            if test["n_patients"] * LEAST_AT_RISK > 1
            else None,
            None if test["unit"] else _unknown_unit(),
        ),
        title=endpoint_name(test["endpoint"]),
        note=f"{test['test']} {tested(test)}" if known(test["p_value"]) else "",
    )


def _unknown_unit() -> str:
    return with_flags(f"The file gives no unit of time; {keyword('time_unit')} sets it.")


def _add_models(page: Page[_Keys], section: Section, test: Survival) -> None:
    covariates = _covariates(test)
    section.figure(
        hazard_ratios,
        "hazard_ratios",
        "Hazard ratios",
        sentences(
            f"One Cox model, adjusted for {listed(covariates)}." if covariates else None,
            "Right of the dashed line is a higher risk than the reference. An interval that "
            "crosses the line leaves the direction open.",
            "These ratios change over time, so each is only an average: go by the curves and the "
            "restricted means."
            if _not_proportional(test)
            else None,
            "The intervals do not allow for comparing several subtypes; the pairwise tests do."
            if page.get("pairwise_logrank") is not None
            else None,
        ),
    )
    if (effects := page.get("treatment_effects")) is not None:
        treatment = test["treatment"]
        section.figure(
            hazard_ratios,
            "treatment_effects",
            f"The effect of {treatment['column']} in each subtype",
            f"Against {treatment['reference']!r}. Unless treatment was given at random, a ratio "
            "also reflects who was chosen for it.",
            per=["arm"],
            rows=effects.assign(term=effects["arm"]),
        )
    if (others := page.get("endpoint_curves")) is not None:
        section.figure(
            kaplan_meier,
            "endpoint_curves",
            "Other endpoints",
            "The same subtypes, under each further endpoint of the clinical table.",
            per=["endpoint"],
            rows=others.assign(endpoint=others["endpoint"].map(endpoint_name)),
            title="Share without the event",
        )
    removals = page.get("robustness")
    if removals is not None and "p_value" in removals and _is_below(test["p_value"]):
        section.figure(
            survival_robustness,
            "robustness",
            "The difference with fewer patients",
            f"Each point is a refit on a random subset. Above the dashed line, p < {ALPHA}.",
            name="survival_robustness",
            rows=removals.dropna(subset="p_value"),
        )


def _add_tables(page: Page[_Keys], section: Section, curves: pd.DataFrame, test: Survival) -> None:
    in_years = test["unit"] == "days" and curves["time"].max() > 2 * DAYS_IN_YEAR
    unit = "In years." if in_years else "In days." if test["unit"] else _unknown_unit()

    def timed(name: str) -> pd.DataFrame:
        table = page.findings.tables[name].drop(columns="unit", errors="ignore")
        times = [column for column in _TIMES[name] if in_years and column in table]
        return table.assign(**{column: table[column] / DAYS_IN_YEAR for column in times})

    medians = timed("median_survival")
    if medians["median"].isna().all():
        # An empty column would be left out, and its limit be read as the median.
        medians = medians.assign(median="not reached")
    caption = f"{unit} With 95% limits. A value that is not shown was not reached."
    section.table("median_survival", "Median survival", caption, rows=medians, folded=False)
    if (landmarks := page.get("landmark_survival")) is not None:
        title = "Survival at 1, 3 and 5 years" if test["unit"] else "Survival at fixed times"
        shown = landmarks.drop(columns=["time", "unit"]) if test["unit"] else landmarks
        section.table("landmark_survival", title, "With 95% limits.", rows=shown)
    section.table(
        "restricted_mean_survival",
        "Restricted mean survival",
        f"{unit} The mean time without the event up to the horizon, and its difference from "
        f"{listed_subtypes([test['reference']])}. It needs no proportional hazards.",
        rows=timed("restricted_mean_survival"),
        folded=not _not_proportional(test),
    )
    section.table("pairwise_logrank", "Pairwise log-rank tests", "Adjusted by Benjamini-Hochberg.")
    section.table("hazard_ratios", "Cox model")
    caption = "A small p-value says that a term's hazard ratio changes over time."
    section.table("proportional_hazards", "Are the hazards proportional?", caption)
    section.table("treatment_effects", "Treatment in each subtype")
    section.table("endpoints", "Every endpoint", "The adjusted p allows for their number.")
    section.table("endpoint_hazard_ratios", "Cox models of the other endpoints")
    section.table("kaplan_meier", "Survival curves")
    section.table("endpoint_curves", "Curves of the other endpoints")


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    test, tables = _survival(findings), findings.tables
    if not _has_p(test):
        return
    yield (
        f"{endpoint_name(test['endpoint'])} was estimated by the Kaplan-Meier method"
        f"{cite('kaplan')}, with restricted means{cite.mark(_RESTRICTED_MEAN)} up to "
        f"{when(test['horizon'], test['unit'])}."
    )
    if cutoff := findings.summary["settings"]["cutoff"]:
        yield f"Follow-up was censored at {cutoff:g} {test['unit'] or 'time units'}."
    yield from _overall_test(test, cite)
    if "pairwise_logrank" in tables:
        yield f"Pairwise log-rank tests were adjusted by Benjamini-Hochberg{cite('benjamini')}."
    if "hazard_ratios" in tables:
        yield (
            f"Hazard ratios against {listed_subtypes([test['reference']])} come from Cox "
            f"regression{cite('cox')} with Efron's handling of ties{cite('efron')}. Proportional "
            f"hazards were checked by a score test{cite.mark(_PROPORTIONAL)}."
        )
    if _has_p(adjusted := _adjusted(test)):
        covariates = listed(adjusted["covariates"], 20)
        yield f"A further test ({adjusted['test']}) adjusted for {covariates}."
    if "endpoints" in tables:
        names = listed(tables["endpoints"]["endpoint"], 20)
        yield f"The endpoints {names} were tested alike, with Benjamini-Hochberg adjustment."
    if "treatment" in test:
        column = test["treatment"]["column"]
        yield f"The interaction of subtype and {column} had a Cox likelihood-ratio test."


def _overall_test(test: Survival, cite: References) -> Sentences:
    statistic = f"the log-rank statistic{cite('logrank')}"
    count = f"{test.get('permutations', 0):,} permutations"
    if test["uses_outcome"]:
        yield (
            f"As survival had helped to find the subtypes, {statistic} was compared with {count} "
            "of survival, with the whole fit repeated in each."
        )
    elif test.get("correction") == "best_of":
        yield (
            f"As survival had helped to choose the method, {statistic} was compared with the "
            f"largest over all candidates in {count}{cite('westfall')}."
        )
    else:
        source = f"a p-value from {count}" if "permutations" in test else "its chi-squared p-value"
        yield f"Subtypes were compared by {statistic}, with {source}."
    if test.get("correction") == "bonferroni":
        yield "The p-value was multiplied by the number of candidates."


def _if_tested(findings: Findings[_Keys]) -> list[Statement]:
    return [_statement(findings)] if _has_p(_survival(findings)) else []


SURVIVAL = Topic(answer=_statement, section=_section, methods=_methods)
# New patients need have no follow-up, so its lack is not remarked on.
NEW_PATIENTS_SURVIVAL = Topic(statements=_if_tested, section=_section, methods=_methods)
