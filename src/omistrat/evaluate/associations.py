"""The subtypes beside known labels and the clinical table."""

from collections.abc import Collection, Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError, check_choice, keyword
from omistrat.findings import Findings
from omistrat.linalg import Array
from omistrat.parallel import random_stream
from omistrat.stats import agreement
from omistrat.stats.association import anova, chi_squared, kruskal_wallis
from omistrat.stats.design import level_codes
from omistrat.stats.multiple_testing import benjamini_hochberg

_STREAM = 105
_MOST_LEVELS = 25
_MOST_NUMERIC_LEVELS = 5


class Agreement(TypedDict):
    """Agreement with one column of known labels."""

    patients: int
    ari: float
    nmi: float
    jaccard: float
    p_value: float | None


class AgreementSummary(TypedDict, total=False):
    """The summary of `assess_agreement`."""

    agreement: dict[str, Agreement]


def assess_agreement(
    subtypes: pd.Series,
    cohort: Cohort,
    columns: Sequence[str],
    seed: int = 0,
    *,
    built_from: Collection[str] = (),
    tested: bool = True,
) -> Findings[AgreementSummary]:
    """Agreement with clinical columns of known labels, on the patients who have one.

    Parameters
    ----------
    subtypes
        Numbers or names, by patient.
    columns
        The clinical columns.
    seed
        Of the permutations that a sparse table needs.
    built_from, tested
        The columns that helped to find the subtypes get no p-value, and unless `tested` none does.

    Returns
    -------
    ``summary.agreement.<column>``, and the tables ``agreement`` (column, patients, ari, nmi,
    jaccard, p_value) and ``contingency`` (column, label, subtype, patients).

    References
    ----------
    Hubert and Arabie, J. Classif. 2, 193-218 (1985).

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> cohort = simulate_cohort()
    >>> found = assess_agreement(cohort.clinical["subtype"], cohort, ["subtype"])
    >>> found.summary["agreement"]["subtype"]["ari"]
    1.0
    """
    subtypes = subtypes.dropna().sort_index()
    figures: dict[str, Agreement] = {}
    counts = []
    for name in columns:
        check_choice("clinical column", name, cohort.clinical)
        check_labels(cohort.clinical.loc[subtypes.index, [name]])
        column = cohort.clinical.loc[subtypes.index, name].dropna()
        pair = subtypes.loc[column.index].to_numpy(), level_codes(column)[0]
        rng = random_stream(seed, _STREAM) if tested and name not in built_from else None
        figures[name] = {
            "patients": len(column),
            "ari": agreement.adjusted_rand(*pair),
            "nmi": agreement.normalised_mutual_information(*pair),
            "jaccard": agreement.pair_jaccard(*pair),
            "p_value": chi_squared(agreement.contingency(*pair), rng).p_value if rng else None,
        }
        counts.append(pd.DataFrame(_counts(column, pair[0])).drop(columns="share"))
    if not figures:
        return Findings()
    tables = {
        "agreement": pd.DataFrame({"column": name, **row} for name, row in figures.items()).astype(
            {"p_value": float}
        ),
        "contingency": pd.concat(counts, ignore_index=True).rename(columns={"level": "label"}),
    }
    return Findings({"agreement": figures}, tables)


def check_labels(columns: pd.DataFrame) -> None:
    """Refuse an empty column of known labels, which would agree with anything."""
    for name in columns.columns[columns.isna().all()]:
        raise InputError(
            f"The column {name!r} holds no label. Leave it out of {keyword('compare_to')}."
        )


def assess_clinical(
    subtypes: pd.Series,
    cohort: Cohort,
    *,
    built_from: Collection[str] = (),
    tested: bool = True,
    seed: int = 0,
) -> Findings:
    """Association of the subtypes with each clinical column that is no outcome.

    A numeric column with over five values is a quantity; any other has levels, and is left out
    if it has over 25.

    Parameters
    ----------
    subtypes
        Numbers or names, by patient.
    built_from, tested
        The columns that helped to find the subtypes get no p-value, and unless `tested` none does.
    seed
        Of the permutations that a sparse table needs.

    Returns
    -------
    The tables ``clinical_association`` (column, patients, test, effect, p_value, p_adjusted,
    anova_p_value; the effect is Cramér's V or the R² of ranks) and ``clinical_profile`` (column,
    level, subtype, patients, and share or median, q1, q3).

    References
    ----------
    Bergsma, J. Korean Stat. Soc. 42, 323-328 (2013).

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> cohort = simulate_cohort()
    >>> tests = assess_clinical(cohort.clinical["sex"], cohort).tables["clinical_association"]
    >>> tests.loc[0, "column"]
    'sex'
    """
    subtypes = subtypes.dropna().sort_index()
    clinical = cohort.clinical.loc[subtypes.index].drop(columns=cohort.outcome_columns)
    tests, profiles = [], []
    for name in sorted(clinical.columns):
        column = clinical[name].dropna()
        is_numeric = pd.api.types.is_numeric_dtype(column)
        column = column[np.isfinite(column.to_numpy(float))] if is_numeric else column
        labels, n_levels = subtypes.loc[column.index].to_numpy(), column.nunique()
        groups = np.unique(labels, return_inverse=True)[1]
        if n_levels < 2 or not groups.any():
            continue
        row: dict[str, Any] = {"column": name, "patients": len(column)}
        valid = tested and name not in built_from
        if is_numeric and n_levels > _MOST_NUMERIC_LEVELS:
            values = column.to_numpy(float)
            row |= vars(kruskal_wallis(values, groups, tested=valid))
            row["anova_p_value"] = anova(values, groups).p_value if valid else np.nan
            profiles += _quartiles(column, labels)
        elif n_levels <= min(_MOST_LEVELS, len(column) / 2):
            counts = agreement.contingency(labels, level_codes(column)[0])
            row |= vars(chi_squared(counts, random_stream(seed, _STREAM) if valid else None))
            profiles += _counts(column, labels)
        else:
            continue
        tests.append(row)
    if not tests:
        return Findings()
    columns = ["column", "patients", "test", "effect", "p_value", "anova_p_value"]
    table = pd.DataFrame(tests, columns=columns)
    table.insert(5, "p_adjusted", benjamini_hochberg(table["p_value"].to_numpy()))
    columns = ["column", "level", "subtype", "patients", "share", "median", "q1", "q3"]
    tables = {
        "clinical_association": table.sort_values(
            "effect", ascending=False, kind="stable", ignore_index=True
        ),
        "clinical_profile": pd.DataFrame(profiles, columns=columns),
    }
    return Findings(tables=tables)


def _counts(column: pd.Series, labels: Array) -> list[dict[str, Any]]:
    codes, levels = level_codes(column)
    table = agreement.contingency(codes, labels)
    shares, groups = table / table.sum(axis=0), np.unique(labels)
    return [
        {
            "column": column.name,
            "level": levels[level],
            "subtype": groups[group],
            "patients": count,
            "share": shares[level, group],
        }
        for (level, group), count in np.ndenumerate(table)
    ]


def _quartiles(column: pd.Series, labels: Array) -> list[dict[str, Any]]:
    rows = []
    for subtype in np.unique(labels):
        values = column.to_numpy(float)[labels == subtype]
        q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75])
        row = {"column": column.name, "subtype": subtype, "patients": len(values)}
        rows.append(row | {"median": median, "q1": q1, "q3": q3})
    return rows
