"""Cox models of the subtypes: hazard ratios, whether they hold over time, and treatments."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError, examples, keyword
from omistrat.evaluate.follow_up import FollowUp
from omistrat.findings import Findings
from omistrat.linalg import Array
from omistrat.names import find_name
from omistrat.stats.cox import CoxFit, fit_cox, likelihood_ratio
from omistrat.stats.design import baseline_level, level_codes
from omistrat.stats.proportional_hazards import proportional_hazards
from omistrat.subtypes import Subtype, subtype_number

_ESTIMATES = ["hazard_ratio", "lower", "upper", "p_value"]
_SUBTYPES = "subtypes"
_MOST_ARMS = 6


class Interaction(TypedDict):
    """The likelihood-ratio test of whether a treatment's hazard ratio differs by subtype."""

    column: str
    reference: str
    statistic: float
    df: int
    p_value: float | None
    n_patients: int


class SubtypeCox:
    """The Cox model of these patients' covariates and subtypes, against a reference subtype."""

    def __init__(self, subtypes: pd.Series, follow_up: FollowUp, reference: Subtype) -> None:
        self.follow_up = follow_up
        labels = follow_up.labels(subtypes)
        self.groups = [reference, *(g for g in np.unique(labels).tolist() if g != reference)]
        self.indicators = np.array([labels == g for g in self.groups], dtype=float)[1:].T
        self.terms = np.hstack([follow_up.covariates, self.indicators])
        self.test = likelihood_ratio(
            follow_up.time, follow_up.event, self.indicators, follow_up.covariates
        )

    @property
    def concordance(self) -> float:
        """Harrell's C, on the patients that the model was fitted to."""
        return self.follow_up.concordance(self.test.full, self.indicators)

    def hazard_ratios(self) -> pd.DataFrame:
        """A row for each subtype, then for each term of the covariates."""
        covariates = self.follow_up.terms
        of_covariates, of_subtypes = np.split(_estimates(self.test.full), [len(covariates)])
        rows = np.vstack([[1, np.nan, np.nan, np.nan], of_subtypes, of_covariates])
        names = [f"subtype {g}" if subtype_number(g) else str(g) for g in self.groups]
        table = pd.DataFrame(rows, columns=_ESTIMATES)
        table.insert(0, "term", [*names, *covariates])
        table.insert(
            1, "subtype", pd.Series([*self.groups, *[None] * len(covariates)]).convert_dtypes()
        )
        table["reference"] = table.index == 0
        return table.sort_values("subtype", kind="stable", ignore_index=True)

    def proportionality(self, columns: Mapping[str, Sequence[str]]) -> pd.DataFrame:
        """The test of proportional hazards for the subtypes, and for each of `columns`' terms."""
        own = np.arange(self.terms.shape[1]) >= len(self.follow_up.terms)
        names = np.array([*self.follow_up.terms, *[""] * self.indicators.shape[1]])
        masks = [(_SUBTYPES, own), *((name, np.isin(names, ts)) for name, ts in columns.items())]
        time, event, rows = self.follow_up.time, self.follow_up.event, []
        for name, mask in masks:
            test = proportional_hazards(time, event, self.terms, self.test.full, mask)
            p_value = test.p_value if test.df else np.nan
            rows.append((name, bool(columns), test.statistic, test.df, p_value))
        return pd.DataFrame(rows, columns=["term", "adjusted", "statistic", "df", "p_value"])


def beside_unadjusted(
    adjusted: SubtypeCox, alone: SubtypeCox, covariates: Sequence[FollowUp]
) -> pd.DataFrame:
    """The adjusted hazard ratios, and those of the subtypes and of each covariate on its own."""
    parts = [alone.hazard_ratios().set_index("term")[_ESTIMATES]]
    for each in covariates:
        fit = fit_cox(each.time, each.event, each.covariates)
        parts.append(pd.DataFrame(_estimates(fit), list(each.terms), _ESTIMATES))
    unadjusted = pd.concat(parts).add_prefix("unadjusted_")
    return adjusted.hazard_ratios().join(unadjusted[~unadjusted.index.duplicated()], on="term")


def treatment_arms(cohort: Cohort, name: str) -> pd.Series:
    """A clinical column as a few arms, with the untreated first. Anything else is refused."""
    column = find_name("clinical column", name, cohort.clinical.columns)
    codes, levels = level_codes(cohort.clinical[column])
    if column in cohort.outcome_columns or not 2 <= len(levels) <= _MOST_ARMS:
        raise InputError(
            f"{keyword('treatment')} takes a column of 2 to {_MOST_ARMS} arms that is no outcome. "
            f"{column!r} holds {examples(levels) or 'nothing'}."
        )
    control = baseline_level(levels) or levels[0]
    arms = pd.Categorical.from_codes(codes.tolist(), pd.Index(levels))
    arms = arms.reorder_categories([control, *(level for level in levels if level != control)])
    return pd.Series(arms, cohort.clinical.index, name=column)


def assess_treatment(subtypes: pd.Series, follow_up: FollowUp, arms: pd.Series) -> Findings:
    """Each arm's hazard ratio within each subtype, and whether they differ, over the covariates."""
    known = follow_up.with_all_covariates().among(arms.dropna().index)
    if not known.event.any():
        return Findings(notes={"survival": [f"No patient with an event has a known {arms.name}."]})
    labels, given = known.labels(subtypes), arms[known.patients].to_numpy()
    groups, (control, *others) = np.unique(labels).tolist(), arms.cat.categories
    cells = [(group, arm) for group in groups for arm in others]
    within = np.array([(labels == group) & (given == arm) for group, arm in cells], dtype=float).T
    base = np.column_stack([*(labels == group for group in groups[1:]), known.covariates])
    common = np.column_stack([base, *(given == arm for arm in others)])
    test = likelihood_ratio(known.time, known.event, within, common)
    # The arms come first, so that a covariate that repeats the treatment cannot hide their ratios.
    estimates = _estimates(fit_cox(known.time, known.event, np.column_stack([within, base])))
    rows = []
    for (group, arm), estimate in zip(cells, estimates, strict=False):
        treated, untreated = ((labels == group) & (given == each) for each in (arm, control))
        counts = [n.sum() for side in (treated, untreated) for n in (side, side & known.event)]
        rows.append((group, arm, *counts, *(estimate if min(counts) else [np.nan] * 4)))
    columns = ["subtype", "arm", "patients", "events", "control_patients", "control_events"]
    summary: Interaction = {
        "column": str(arms.name),
        "reference": control,
        "statistic": test.statistic,
        "df": test.df,
        "p_value": test.p_value if test.df else None,
        "n_patients": len(labels),
    }
    table = pd.DataFrame(rows, columns=[*columns, *_ESTIMATES])
    return Findings({"survival": {"treatment": summary}}, {"treatment_effects": table})


def _estimates(fit: CoxFit) -> Array:
    return np.column_stack([*fit.hazard_ratios(), np.where(fit.diverged, np.nan, fit.wald_p)])
