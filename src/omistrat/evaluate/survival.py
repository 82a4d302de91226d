"""Do the subtypes differ in survival?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.permutation import pipeline_test, small_group_test
from omistrat.findings import Findings
from omistrat.linalg import Array
from omistrat.methods.estimator import Method
from omistrat.stats.cox import CoxFit
from omistrat.stats.kaplan_meier import kaplan_meier
from omistrat.stats.logrank import logrank
from omistrat.stats.sequential import PermutationTest

_CHEAP_PERMUTATIONS = 9999


def assess_survival(
    subtypes: pd.Series,
    cohort: Cohort,
    covariates: Sequence[str] = (),
    *,
    method: Method | None = None,
    permutations: int = 999,
    seed: int = 0,
) -> Findings:
    """Survival curves of the subtypes, and valid tests of a difference.

    Parameters
    ----------
    subtypes
        A subtype for some or all of the cohort's patients.
    method
        The method that found them in this cohort. If it used the outcome, every p-value comes from
        `pipeline_test`, and there are no confidence limits or hazard ratios.

    Returns
    -------
    ``summary.survival``: p_value (None if there is no test), test, permutations, at_limit (no
    permutation reached the statistic), statistic, df, concordance, endpoint, unit, n_patients,
    n_events, uses_outcome, and with covariates ``adjusted`` (p_value, test, covariates...).
    Tables: ``kaplan_meier`` (subtype, time, at_risk, events, censored, survival, lower, upper),
    ``median_survival`` (subtype, patients, events, median, lower, upper) and ``hazard_ratios``
    (term, subtype, hazard_ratio, lower, upper, p_value, reference).
    """
    outcome, survival = FollowUp.of(cohort, covariates), cohort.survival
    if survival is None:
        return _untested("The clinical table shows no survival; --time and --event name it.")
    if outcome is not None:
        outcome = outcome.among(subtypes.dropna().index)
    if outcome is None or not outcome.event.any():
        return _untested(f"No patient has an event ({survival.endpoint}), so none was tested.")

    circular = method is not None and method.uses_outcome
    facts = {
        "endpoint": survival.endpoint,
        "unit": survival.unit,
        "n_patients": len(outcome.patients),
        "n_events": int(outcome.event.sum()),
        "uses_outcome": circular,
    }
    findings = Findings({"survival": facts}, _curves(subtypes, outcome, limits=not circular))
    if len(np.unique(outcome.labels(subtypes))) < 2:
        return findings | _untested("With one group of patients, there is nothing to compare.")
    if covariates:
        findings |= Findings({"survival": {"adjusted": {"covariates": list(covariates)}}})
    if method is not None and circular:
        return findings | _after_selection(method, cohort, covariates, permutations)
    most = max(permutations, _CHEAP_PERMUTATIONS)
    return findings | _logrank(subtypes, outcome, most, seed) | _cox(subtypes, outcome, most, seed)


def _untested(reason: str) -> Findings:
    return Findings({"survival": {"p_value": None, "test": None}}, notes={"survival": [reason]})


def describe_permutations(name: str, test: PermutationTest) -> dict[str, Any]:
    """A permutation test as the summary shows it."""
    return {
        "p_value": test.p_value,
        "test": name,
        "permutations": test.permutations,
        "at_limit": not test.exceedances,
    }


def _curves(subtypes: pd.Series, outcome: FollowUp, *, limits: bool) -> dict[str, pd.DataFrame]:
    labels = outcome.labels(subtypes)
    curves, medians = [], []
    for subtype in np.unique(labels):
        own = labels == subtype
        curve = kaplan_meier(outcome.time[own], outcome.event[own])
        curves.append(pd.DataFrame({"subtype": subtype, **vars(curve)}))
        medians.append((subtype, own.sum(), curve.events.sum(), *curve.median()))
    columns = ["subtype", "patients", "events", "median", "lower", "upper"]
    tables = {
        "kaplan_meier": pd.concat(curves, ignore_index=True),
        "median_survival": pd.DataFrame(medians, columns=columns),
    }
    if limits:
        return tables
    return {name: table.assign(lower=np.nan, upper=np.nan) for name, table in tables.items()}


def _after_selection(
    method: Method, cohort: Cohort, covariates: Sequence[str], permutations: int
) -> Findings:
    name = "whole-pipeline permutation"
    summary = describe_permutations(name, pipeline_test(method, cohort, permutations=permutations))
    if covariates:
        adjusted = pipeline_test(method, cohort, covariates=covariates, permutations=permutations)
        summary["adjusted"] = describe_permutations(f"{name} within strata", adjusted)
    note = (
        "Survival chose the features, so the curves lie further apart than they would in new "
        "patients. The p-value allows for that: it repeats the selection and the clustering on "
        "permuted survival. Confidence limits, hazard ratios and the ordinary log-rank test would "
        "be circular, and are left out."
    )
    return Findings({"survival": summary}, notes={"survival": [note]})


def _logrank(subtypes: pd.Series, outcome: FollowUp, permutations: int, seed: int) -> Findings:
    labels = outcome.labels(subtypes)
    test = logrank(outcome.time, outcome.event, labels, permutations=permutations, seed=seed)
    summary = {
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


def _cox(subtypes: pd.Series, followed: FollowUp, permutations: int, seed: int) -> Findings:
    outcome = followed.with_all_covariates()
    if not outcome.event.any():
        return Findings(notes={"survival": ["No patient with an event has every covariate."]})
    labels = outcome.labels(subtypes)
    # Against a reference without events, no other subtype would have a finite ratio.
    reference = labels[outcome.event].min()
    groups = np.array([reference, *np.unique(labels[labels != reference])])
    models = outcome.likelihood_ratio(subtypes, groups)
    table = _hazard_ratios(models.full, outcome.terms, groups)
    summary: dict[str, Any] = {
        "concordance": outcome.concordance(models.full, labels[:, None] == groups[1:])
    }
    notes = [
        f"The hazard ratio of {term} cannot be estimated: it has no events, never varies, or "
        "follows from the other terms."
        for term in table.loc[table["hazard_ratio"].isna(), "term"]
    ]
    if outcome.terms:
        summary["adjusted"] = {
            "p_value": models.p_value,
            "test": "Cox likelihood ratio",
            "statistic": models.statistic,
            "df": models.df,
            "n_patients": len(labels),
            "concordance_covariates": outcome.concordance(models.null),
        }
        if test := small_group_test(subtypes, outcome, permutations, seed):
            summary["adjusted"] |= describe_permutations("permutation within strata", test)
    if lacking := len(followed.patients) - len(labels):
        notes.append(f"The Cox models leave out {lacking:,} patients who lack a covariate.")
    return Findings({"survival": summary}, {"hazard_ratios": table}, {"survival": notes})


def _hazard_ratios(fit: CoxFit, covariates: Sequence[str], groups: Array) -> pd.DataFrame:
    p_values = np.where(fit.diverged, np.nan, fit.wald_p)
    estimates = np.column_stack([*fit.hazard_ratios(), p_values])
    of_covariates, of_subtypes = np.split(estimates, [len(covariates)])
    rows = np.vstack([[1, np.nan, np.nan, np.nan], of_subtypes, of_covariates])
    table = pd.DataFrame(rows, columns=["hazard_ratio", "lower", "upper", "p_value"])
    table.insert(0, "term", [*(f"subtype {group}" for group in groups), *covariates])
    table.insert(1, "subtype", pd.array([*groups, *[None] * len(covariates)]))
    table["reference"] = table.index == 0
    return table.sort_values("subtype", kind="stable", ignore_index=True)
