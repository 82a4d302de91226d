"""Do the subtypes differ in survival?"""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal, TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.cohort.endpoints import find_endpoints
from omistrat.errors import InputError, keyword
from omistrat.evaluate.follow_up import FollowUp, with_endpoint
from omistrat.evaluate.permutation import pipeline_test, small_group_test
from omistrat.evaluate.survival_curves import CurveSummary, SubtypeCurves
from omistrat.evaluate.survival_models import (
    Interaction,
    SubtypeCox,
    assess_treatment,
    beside_unadjusted,
    treatment_arms,
)
from omistrat.findings import Findings
from omistrat.methods.estimator import Method
from omistrat.names import find_name
from omistrat.parallel import one_blas_thread
from omistrat.stats.logrank import logrank
from omistrat.stats.multiple_testing import benjamini_hochberg
from omistrat.stats.sequential import PermutationTest
from omistrat.subtypes import Subtype

_CHEAP_PERMUTATIONS = 9999
# For pairs and further endpoints, of which there may be dozens.
_FURTHER_PERMUTATIONS = 1999


class SurvivalTest(TypedDict, total=False):
    """A test. `p_value` is None if there is none, and a bound if it is `at_limit`.

    `permutations` is there if they gave the p-value, and `correction` if it allows for the choice
    among several methods.
    """

    p_value: float | None
    test: str | None
    statistic: float
    df: int
    permutations: int
    at_limit: bool
    correction: Literal["best_of", "bonferroni"]


class AdjustedTest(SurvivalTest, total=False):
    """The subtypes over the covariates, and the concordance of the covariates alone."""

    covariates: list[str]
    n_patients: int
    concordance_covariates: float


class Survival(SurvivalTest, CurveSummary, total=False):
    """``summary.survival``. `concordance` is that of the subtypes with any covariates."""

    endpoint: str
    unit: str | None
    n_patients: int
    n_events: int
    uses_outcome: bool
    reference: Subtype
    concordance: float
    concordance_subtypes: float
    proportional_hazards_p_value: float | None
    adjusted: AdjustedTest
    treatment: Interaction


class SurvivalSummary(TypedDict):
    """The keys that `assess_survival` gives."""

    survival: Survival


@one_blas_thread()
def assess_survival(
    subtypes: pd.Series,
    cohort: Cohort,
    covariates: Sequence[str] = (),
    *,
    method: Method | None = None,
    permutations: int = 999,
    seed: int = 0,
    reference_subtype: Subtype | None = None,
    treatment: str | None = None,
    chosen_by_outcome: bool = False,
) -> Findings[SurvivalSummary]:
    """Survival curves of the subtypes, and valid tests of a difference.

    Parameters
    ----------
    subtypes
        A subtype for some or all of the cohort's patients.
    covariates
        Clinical columns to adjust for.
    method
        The method that found them in this cohort. If it used the outcome, the only p-values are
        those of `pipeline_test`, and there are no confidence limits or hazard ratios.
    permutations, seed
        For that test, and for small subtypes.
    reference_subtype
        The one that the others are compared with; by default the first that has an event.
    treatment
        A clinical column of arms, whose effect is estimated within each subtype.
    chosen_by_outcome
        The outcome helped to pick these subtypes among others. Only the overall tests are made,
        and the caller must correct them.

    Returns
    -------
    Findings
        ``summary.survival`` is a `Survival`. docs/survival.md lists the tables.

    References
    ----------
    Mantel, Cancer Chemother. Rep. 50, 163-170 (1966).
    Cox, J. R. Stat. Soc. B 34, 187-220 (1972).

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> cohort = simulate_cohort(hazard_ratio=8)
    >>> assess_survival(cohort.clinical["subtype"], cohort).summary["survival"]["p_value"] < 0.05
    True
    """
    covariates = list(dict.fromkeys([covariates] if isinstance(covariates, str) else covariates))
    arms = None if treatment is None else treatment_arms(cohort, treatment)
    follow_up, survival = FollowUp.of(cohort, covariates), cohort.survival
    if survival is None:
        naming = f"{keyword('time')} and {keyword('event')} name it"
        return _untested(f"The clinical table shows no survival; {naming}.")
    if follow_up is not None:
        follow_up = follow_up.among(subtypes.dropna().index)
    if follow_up is None or not follow_up.event.any():
        return _untested(f"No patient has an event ({survival.endpoint}), so none was tested.")

    subtypes = subtypes.dropna().infer_objects()
    circular = method is not None and method.uses_outcome
    curves = SubtypeCurves(follow_up.labels(subtypes), follow_up, survival.unit)
    reference = _reference(subtypes, follow_up, reference_subtype)
    facts: Survival = {
        "endpoint": survival.endpoint,
        "unit": survival.unit,
        "n_patients": len(follow_up.patients),
        "n_events": int(follow_up.event.sum()),
        "uses_outcome": circular,
        "reference": reference,
    }
    tables = curves.tables(reference, inference=not (circular or chosen_by_outcome))
    findings: Findings = Findings({"survival": facts}, tables)
    if len(curves.curves) < 2:
        return findings | _untested("With one group of patients, there is nothing to compare.")
    findings |= Findings({"survival": curves.summary()})
    if covariates:
        findings |= Findings({"survival": {"adjusted": {"covariates": covariates}}})
    if method is not None and circular:
        return findings | _after_selection(method, cohort, covariates, permutations)
    most = max(permutations, _CHEAP_PERMUTATIONS)
    findings |= _logrank(subtypes, follow_up, most, seed)
    findings |= _adjusted(subtypes, follow_up, most, seed)
    if chosen_by_outcome:
        return findings
    findings |= _hazard_ratios(subtypes, cohort, follow_up, covariates, reference)
    findings |= _pairwise(subtypes, follow_up, seed)
    findings |= _endpoints(subtypes, cohort, covariates, findings.summary["survival"], seed)
    return findings if arms is None else findings | assess_treatment(subtypes, follow_up, arms)


def describe_permutations(name: str, test: PermutationTest) -> SurvivalTest:
    """A permutation test as the summary shows it."""
    return {
        "p_value": test.p_value,
        "test": name,
        "permutations": test.permutations,
        "at_limit": not test.exceedances,
    }


def _untested(reason: str) -> Findings:
    return Findings({"survival": {"p_value": None, "test": None}}, notes={"survival": [reason]})


def _reference(subtypes: pd.Series, follow_up: FollowUp, named: Subtype | None = None) -> Subtype:
    """Against a reference without events, no other subtype would have a finite ratio."""
    with_events: list[Subtype] = np.unique(follow_up.labels(subtypes)[follow_up.event]).tolist()
    if named is None or subtypes.nunique() < 2:
        return with_events[0]
    by_name = {str(each): each for each in with_events}
    return by_name[find_name("reference subtype with events", str(named), by_name)]


def _after_selection(
    method: Method, cohort: Cohort, covariates: Sequence[str], permutations: int
) -> Findings:
    name = "whole-pipeline permutation"
    test = describe_permutations(name, pipeline_test(method, cohort, permutations=permutations))
    note = (
        "Survival helped to find the subtypes, so the curves lie further apart than they would in "
        "new patients. The p-value allows for that: it repeats the whole fit on permuted survival. "
        "Confidence limits, hazard ratios and all other tests would be circular, and are left out."
    )
    findings: Findings = Findings({"survival": test}, notes={"survival": [note]})
    if not covariates:
        return findings
    within = pipeline_test(method, cohort, covariates=covariates, permutations=permutations)
    adjusted = describe_permutations(f"{name} within strata", within)
    return findings | Findings({"survival": {"adjusted": adjusted}})


def _logrank(subtypes: pd.Series, follow_up: FollowUp, permutations: int, seed: int) -> Findings:
    labels = follow_up.labels(subtypes)
    test = logrank(follow_up.time, follow_up.event, labels, permutations=permutations, seed=seed)
    summary: SurvivalTest = {
        "p_value": test.p_value,
        "test": "log-rank",
        "statistic": test.statistic,
        "df": test.df,
    }
    if test.permutation is None:
        return Findings({"survival": summary})
    note = (
        "A subtype has under 10 patients or under 5 expected events, where the chi-squared p-value "
        "is too small. The p-value comes from permuting the subtypes instead."
    )
    summary |= describe_permutations("permutation log-rank", test.permutation)
    return Findings({"survival": summary}, notes={"survival": [note]})


def _adjusted(subtypes: pd.Series, follow_up: FollowUp, permutations: int, seed: int) -> Findings:
    """The likelihood-ratio test of the subtypes over the covariates, if there are any."""
    if not follow_up.terms:
        return Findings()
    complete = follow_up.with_all_covariates()
    if not complete.event.any():
        return Findings(notes={"survival": ["No patient with an event has every covariate."]})
    models = complete.likelihood_ratio(subtypes)
    test: AdjustedTest = {
        "p_value": models.p_value,
        "test": "Cox likelihood ratio",
        "statistic": models.statistic,
        "df": models.df,
        "n_patients": len(complete.patients),
        "concordance_covariates": complete.concordance(models.null),
    }
    adjusted: dict[str, object] = dict(test)
    if permuted := small_group_test(subtypes, complete, permutations, seed):
        adjusted |= describe_permutations("permutation within strata", permuted)
    lacking = len(follow_up.patients) - len(complete.patients)
    note = f"The adjusted models leave out {lacking:,} patients who lack a covariate."
    return Findings(
        {"survival": {"adjusted": adjusted}}, notes={"survival": [note] * (lacking > 0)}
    )


def _hazard_ratios(
    subtypes: pd.Series,
    cohort: Cohort,
    follow_up: FollowUp,
    covariates: Sequence[str],
    reference: Subtype,
) -> Findings:
    model = alone = SubtypeCox(subtypes, follow_up.unadjusted(), reference)
    ratios, proportionality = alone.hazard_ratios(), alone.proportionality({})
    p_value = float(proportionality["p_value"].iloc[0])
    complete = follow_up.with_all_covariates()
    if covariates and complete.event.any():
        model = SubtypeCox(subtypes, complete, reference)
        singly = {
            name: each.among(follow_up.patients).with_all_covariates()
            for name in covariates
            if (each := FollowUp.of(cohort, [name]))
        }
        ratios = beside_unadjusted(model, alone, list(singly.values()))
        adjusted = model.proportionality({name: each.terms for name, each in singly.items()})
        proportionality = pd.concat([proportionality, adjusted], ignore_index=True)
    summary: Survival = {
        "concordance": model.concordance,
        "concordance_subtypes": alone.concordance,
        "proportional_hazards_p_value": None if np.isnan(p_value) else p_value,
    }
    notes = [
        f"The hazard ratio of {term} cannot be estimated: it has no events, never varies, or "
        "follows from the other terms."
        for term in ratios.loc[ratios["hazard_ratio"].isna(), "term"]
    ]
    tables = {"hazard_ratios": ratios, "proportional_hazards": proportionality}
    return Findings({"survival": summary}, tables, {"survival": notes})


def _pairwise(subtypes: pd.Series, follow_up: FollowUp, seed: int) -> Findings:
    labels, rows = follow_up.labels(subtypes), []
    for first, second in combinations(np.unique(labels).tolist(), 2):
        own = (labels == first) | (labels == second)
        time, event = follow_up.time[own], follow_up.event[own]
        test = logrank(time, event, labels[own], permutations=_FURTHER_PERMUTATIONS, seed=seed)
        p_value = test.p_value if test.df else np.nan
        rows.append((first, second, test.statistic, test.permutation is not None, p_value))
    table = pd.DataFrame(
        rows, columns=["subtype_a", "subtype_b", "statistic", "permuted", "p_value"]
    )
    table["p_adjusted"] = benjamini_hochberg(table["p_value"])
    return Findings(tables={"pairwise_logrank": table} if len(table) > 1 else {})


def _endpoints(
    subtypes: pd.Series, cohort: Cohort, covariates: Sequence[str], main: Survival, seed: int
) -> Findings:
    """The main tests and the curves of every endpoint that the clinical table has."""
    named = (each.name for each in find_endpoints(cohort.clinical.columns) if each.name.isupper())
    summaries, curves, ratios, notes = [main], [], [], []
    for name in dict.fromkeys(name for name in named if name != main["endpoint"]):
        try:
            other = with_endpoint(cohort, name)
            follow_up, survival = FollowUp.of(other, covariates), other.survival
        except InputError:
            notes.append(f"{name} could not be read. {keyword('endpoint', name)} says why.")
            continue
        if follow_up is None or survival is None or cohort.survival is None:
            continue
        follow_up = follow_up.among(subtypes.index)
        labels = follow_up.labels(subtypes)
        is_main = set(survival.columns) == set(cohort.survival.columns)
        if is_main or not follow_up.event.any() or len(np.unique(labels)) < 2:
            continue
        if cohort.survival_columns.cutoff and survival.unit != main["unit"]:
            notes.append(f"{name} is left out: its unit is not that of {keyword('cutoff')}.")
            continue
        own = SubtypeCurves(labels, follow_up, survival.unit)
        has_events = main["reference"] in labels[follow_up.event]
        reference = main["reference"] if has_events else _reference(subtypes, follow_up)
        facts = {"endpoint": name, "n_patients": len(labels), "n_events": follow_up.event.sum()}
        found = (
            Findings({"survival": {**facts, **own.summary()}})
            | _logrank(subtypes, follow_up, _FURTHER_PERMUTATIONS, seed)
            | _adjusted(subtypes, follow_up, _FURTHER_PERMUTATIONS, seed)
            | _hazard_ratios(subtypes, other, follow_up, covariates, reference)
        )
        summaries.append(found.summary["survival"])
        curve = own.tables(reference, inference=True)["kaplan_meier"]
        curves.append(curve.assign(endpoint=name))
        ratios.append(found.tables["hazard_ratios"].assign(endpoint=name))
    if not curves:
        return Findings(notes={"survival": notes})
    table = pd.DataFrame([_endpoint_row(each) for each in summaries])
    table.insert(5, "p_adjusted", benjamini_hochberg(table["p_value"]))
    tables = {"endpoints": table} | {
        name: pd.concat(parts).set_index("endpoint").reset_index()
        for name, parts in (("endpoint_curves", curves), ("endpoint_hazard_ratios", ratios))
    }
    return Findings(tables=tables, notes={"survival": notes})


def _endpoint_row(summary: Survival) -> dict[str, object]:
    def text(subtype: Subtype | None) -> str | None:
        return None if subtype is None else str(subtype)

    return {
        "endpoint": summary["endpoint"],
        "patients": summary["n_patients"],
        "events": summary["n_events"],
        "test": summary["test"],
        "p_value": summary["p_value"],
        "p_over_covariates": summary["adjusted"]["p_value"] if "adjusted" in summary else np.nan,
        "proportional_hazards_p": summary["proportional_hazards_p_value"],
        "highest_risk": text(summary["highest_risk"]),
        "lowest_risk": text(summary["lowest_risk"]),
    }
