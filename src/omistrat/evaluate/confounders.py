"""Does a grouping only follow a batch, a site, sex, the samples' quality, or any other column?"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.evaluate.quality import sample_measures
from omistrat.findings import Findings
from omistrat.limits import MIN_SUBTYPE_SIZE
from omistrat.linalg import Array
from omistrat.methods.structure.boundaries import subtype_codes
from omistrat.methods.structure.groups import Split
from omistrat.parallel import one_blas_thread, random_stream
from omistrat.prepare.sex import infer_sex
from omistrat.stats.agreement import contingency
from omistrat.stats.association import information_shared
from omistrat.stats.design import level_codes
from omistrat.subtypes import Subtype

_STREAM = 106
# A name never decides what is checked. It only lowers the bar for a column that says what it is.
_NUISANCE = re.compile(
    r"(?<![a-z])(batch|plate|site|tss|cent(er|re)|institution|hospital|platform|study|cohort"
    r"|sex|gender)(es|s|id)?(?![a-z])",
    re.IGNORECASE,
)
_TCGA_SITE = r"^TCGA[-._]([0-9A-Z]{2})[-._]"
_DATE = r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}"
LARGELY, ALL_BUT_EQUAL = 0.4, 0.8
_BEYOND_CHANCE = 0.01
_MOST_BINS, _MOST_LEVELS, _MOST_GROUPS = 20, 500, 50

Cause = Literal["technical", "column", "measure", "one view"]


class Confounder(TypedDict):
    """Something that the groups follow: all together, or only the one `subtype`.

    The `cause` is "technical" for what should never define them, "column" for any other clinical
    column, which may be biology, and "one view" where `name` is the only view that shows a gap.
    """

    name: str
    cause: Cause
    effect: float
    subtype: Subtype | None
    p_value: float | None


class ConfounderSummary(TypedDict):
    """What was called out, and all that was checked."""

    confounders: list[Confounder]
    confounders_checked: list[str]


@dataclass(frozen=True)
class Candidate:
    """A value for some patients. If it comes from the omics, it gets no p-value."""

    name: str
    values: pd.Series
    cause: Cause
    recorded: bool


@one_blas_thread()
def assess_confounders(
    subtypes: pd.Series,
    cohort: Cohort,
    *,
    batch: str | None = None,
    ignore: Collection[str] = (),
    built_from: Collection[str] = (),
    tested: bool = True,
    gaps: Sequence[Split] = (),
) -> Findings[ConfounderSummary]:
    """Rank all that might stand behind a grouping by the information that they share.

    That is every clinical column but the outcomes, the tissue source site in TCGA barcodes, the
    views that each patient has, sex from the X and Y genes, and each view's depth, missing values,
    level and spread. Numbers and dates are cut into up to 20 equal bins. Whatever is known to be
    technical is called out from an effect of 0.4, and any other column from 0.8, beyond chance.

    Parameters
    ----------
    subtypes
        Subtypes, or any other grouping or target, by patient. A quantity is cut into quartiles.
    batch
        A clinical column that is technical, whatever its name.
    ignore
        Clinical columns that the groups are meant to match: known labels, or the target itself.
    built_from, tested
        The columns that helped to find the groups get no p-value, and unless `tested` none does.
    gaps
        From `grade_boundaries`. One that no second view bears out is called out.

    Returns
    -------
    ``summary.confounders`` and ``summary.confounders_checked``. The table ``confounders`` has name,
    cause, recorded, levels, patients, effect, subtype (missing if all together follow it),
    overall_effect, p_value and called_out.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> cohort = simulate_cohort()
    >>> groups = cohort.clinical["age"] > 60
    >>> [each["name"] for each in assess_confounders(groups, cohort).summary["confounders"]]
    ['age']
    """
    subtypes = subtypes.dropna().sort_index()
    if pd.api.types.is_float_dtype(subtypes) and subtypes.nunique() > MIN_SUBTYPE_SIZE * 2:
        subtypes = pd.Series(_bins(subtypes.to_numpy(float), 4) + 1, subtypes.index)
    numbers, names = subtype_codes(subtypes)
    codes = pd.Series(numbers, subtypes.index)
    candidates = list(recorded_candidates(cohort, batch, ignore))
    candidates += [
        Candidate(each.name, each.values, "technical" if each.technical else "measure", False)
        for each in sample_measures(cohort, codes)
    ]
    rows: list[dict[str, Any]] = []
    for each in candidates:
        if (overlap := Overlap.of(codes, each)) is None:
            continue
        valid = tested and each.recorded and each.name not in built_from
        rows.append(
            {
                "name": each.name,
                "cause": each.cause,
                "recorded": each.recorded,
                "levels": overlap.levels,
                "patients": overlap.patients,
                "effect": overlap.effect,
                "subtype": None if overlap.group is None else names[overlap.group],
                "overall_effect": overlap.overall,
                "p_value": overlap.by_chance if valid else None,
                "called_out": overlap.called_out,
            }
        )
    rows.sort(key=lambda row: (-row["effect"], row["name"]))
    called_out = [
        Confounder(
            name=row["name"],
            cause=row["cause"],
            effect=row["effect"],
            subtype=row["subtype"],
            p_value=row["p_value"],
        )
        for row in rows
        if row["called_out"]
    ]
    summary = ConfounderSummary(
        confounders=called_out + _in_one_view(gaps),
        confounders_checked=[row["name"] for row in rows],
    )
    if not rows:
        return Findings(summary)
    table = pd.DataFrame(rows).astype({"p_value": float})
    table["subtype"] = pd.Series([row["subtype"] for row in rows], dtype=object).convert_dtypes()
    return Findings(summary, {"confounders": table})


def recorded_candidates(
    cohort: Cohort, batch: str | None = None, ignore: Collection[str] = ()
) -> Iterator[Candidate]:
    """The clinical columns, and what the ids, the lacking views and the Y genes record."""
    skipped = {*cohort.outcome_columns, *ignore} - {batch}
    for name in sorted(set(cohort.clinical.columns) - skipped):
        technical = name == batch or _NUISANCE.search(name)
        yield Candidate(name, cohort.clinical[name], "technical" if technical else "column", True)
    sites = cohort.patients.to_series().str.extract(_TCGA_SITE, expand=False)
    yield Candidate("TCGA tissue source site", sites, "technical", True)
    presence = cohort.presence.sort_index(axis=1).to_numpy()
    patterns = np.unique(presence, axis=0, return_inverse=True)[1].ravel().astype(str)
    yield Candidate("available views", pd.Series(patterns, cohort.patients), "technical", True)
    yield Candidate("sex by the Y genes", infer_sex(cohort), "technical", False)


@dataclass(frozen=True)
class Overlap:
    """How far groups follow a candidate: all together (`overall`), or at most (`effect`).

    `group` is the one group that follows it, if they do not all. `by_chance` is the share of tables
    with the same margins that reach the effect.
    """

    levels: int
    patients: int
    effect: float
    overall: float
    group: int | None
    by_chance: float
    called_out: bool

    @classmethod
    def of(cls, codes: pd.Series, candidate: Candidate) -> "Overlap | None":
        """None if the candidate is constant, or has a level for nearly every patient."""
        column = as_levels(candidate.values.reindex(codes.index).dropna())
        if not 2 <= column.nunique() <= min(len(column) / 2, _MOST_LEVELS):
            return None
        own = codes.loc[column.index].to_numpy()
        table = contingency(own, column.to_numpy())
        if not 2 <= len(table) <= _MOST_GROUPS:
            return None
        shares, by_chance = information_shared(table, random_stream(0, _STREAM))
        bar = LARGELY if candidate.cause == "technical" else ALL_BUT_EQUAL
        strongest = 0 if shares[0] >= bar or len(table) == 2 else int(shares.argmax())
        # A column that few patients have cannot stand behind the groups of the others.
        covers = candidate.cause == "technical" or 2 * len(column) >= len(codes)
        follows = shares[strongest] >= bar and by_chance <= _BEYOND_CHANCE and covers
        return cls(
            table.shape[1],
            len(column),
            float(shares[strongest]),
            float(shares[0]),
            int(np.unique(own)[strongest - 1]) if strongest else None,
            by_chance,
            bool(follows and candidate.cause != "measure"),
        )


def as_levels(column: pd.Series) -> pd.Series:
    """Codes of the levels; of bins, for numbers or dates with too many values to be levels."""
    count = min(_MOST_BINS, max(2, len(column) // MIN_SUBTYPE_SIZE))
    if column.nunique() > min(len(column) // MIN_SUBTYPE_SIZE, _MOST_LEVELS):
        if not pd.api.types.is_numeric_dtype(column) and column.astype(str).str.match(_DATE).all():
            dates = pd.to_datetime(column.astype(str), format="mixed", errors="coerce", utc=True)
            column = dates.dropna().rank()
        if pd.api.types.is_numeric_dtype(column) and column.nunique() > count:
            return pd.Series(_bins(column.to_numpy(float), count), column.index)
    return pd.Series(level_codes(column.astype(str))[0], column.index)


def _bins(values: Array, count: int) -> Array:
    """Bins of about equal size, counted from 0. Equal values stay together."""
    return np.asarray(np.searchsorted(np.sort(values), values) * count // len(values))


def _in_one_view(gaps: Sequence[Split]) -> list[Confounder]:
    lone: dict[str, Confounder] = {}
    for gap in gaps:
        if gap["unconfirmed"] and gap["lone_event"] is None:
            (view,), apart = gap["views"], gap["subtypes"]
            subtype = apart[0] if len(apart) == 1 and view not in lone else None
            lone[view] = Confounder(
                name=view, cause="one view", effect=1.0, subtype=subtype, p_value=None
            )
    return list(lone.values())
