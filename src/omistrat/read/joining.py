"""Several clinical tables as one, with a row for each patient or for each sample."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd

from omistrat.cohort import Ledger
from omistrat.cohort.deaths import death_records
from omistrat.cohort.endpoints import DAYS_IN, days_per_unit, follow_up_columns, last_seen_columns
from omistrat.errors import examples
from omistrat.read.clinical import patient_column
from omistrat.read.identity import Sample
from omistrat.read.intake import ClinicalTable

_UNIT_RATIOS = [long / short for short, long in combinations(DAYS_IN.values(), 2)]
_FEWEST_SHARED = 3


def clinical_of_patients(
    tables: list[ClinicalTable], samples: dict[str, Sample], chosen: set[str], ledger: Ledger
) -> pd.DataFrame | None:
    """A patient's row is that of the sample that stands for them, or else of the next best."""
    frames = []
    for table in tables:
        ranked = sorted(
            table.frame.index,
            key=lambda text: (text in chosen, samples[text].is_tumour, samples[text].preference),
        )
        best = {samples[text].patient: text for text in ranked}
        frame = table.frame.drop(columns=patient_column(table) or [])
        own = frame.loc[list(best.values())].set_axis(list(best))
        if len(own) < len(frame):
            rows = frame.set_axis([samples[text].patient for text in frame.index])
            own = _with_survival_of_all_rows(own, rows, table.source, ledger)
        frames.append(own)
    _bring_to_same_terms(tables, frames, ledger)
    for (first, one), (second, other) in combinations(zip(tables, frames, strict=True), 2):
        _take_later_follow_up(one, other, second.source, ledger)
        differing = _differing(one, other)
        who = differing.index[differing.any(axis=1)]
        reason = (
            f"It gives other values of {examples(differing)} than {first.source}, whose are kept, "
            f"for {examples(who)}. "
            "To keep these, leave that table out with `ignore=`, or rename its columns."
        )
        ledger.record(second.source, "assumed", "columns", reason, differing.columns)
    return _joined(frames)


def clinical_of_samples(
    tables: list[ClinicalTable], samples: dict[str, Sample], ids: list[str], ledger: Ledger
) -> pd.DataFrame | None:
    """A sample's row is its own, or else its patient's."""
    known = [samples[text] for text in ids]
    frames = []
    for table in tables:
        rows = sorted(table.frame.index, key=lambda text: samples[text].is_tumour)
        nearest = {(samples[text].patient, samples[text].tissue): text for text in rows}
        any_row = {samples[text].patient: text for text in rows}
        own = [
            text
            if text in table.frame.index
            else nearest.get((s.patient, s.tissue), any_row.get(s.patient))
            for text, s in zip(ids, known, strict=True)
        ]
        frames.append(table.frame.reindex(own).set_axis(ids))
    _bring_to_same_terms(tables, frames, ledger)
    derived = pd.DataFrame([(s.patient, s.tissue) for s in known], ids, ["patient", "tissue"])
    if (derived["patient"] != derived.index).any():
        frames.insert(0, derived[["patient"]])
    if derived["tissue"].notna().any():
        # A table of patients has one tissue for both of a pair, so it cannot tell them apart.
        own_column = any("tissue" in t.frame and t.frame.index.isin(ids).any() for t in tables)
        frames.insert(len(frames) if own_column else 0, derived[["tissue"]])
    return _joined(frames)


def _bring_to_same_terms(
    tables: list[ClinicalTable], frames: list[pd.DataFrame], ledger: Ledger
) -> None:
    """Tables fill each other's gaps, so a column of one name needs one unit and one spelling."""
    for at, to in permutations(range(len(frames)), 2):
        frame, model, source = frames[at], frames[to], tables[at].source
        if (shared := frame.columns.intersection(model.columns)).empty:
            continue
        times, outcomes = follow_up_columns(frame.columns), _survival_columns(frame)
        for name in shared:
            pairs = pd.DataFrame({"own": frame[name], "model": model[name]}).dropna()
            # Under a name that says months, it is the table in days that is wrong.
            may_be_days = name in times and days_per_unit(name) in (None, 1)
            if may_be_days and (factor := _unit_ratio(pairs)):
                frame[name] = frame[name] * factor
                reason = (
                    f"Its {name!r} is in a longer unit than that of {tables[to].source}, as the "
                    f"patients in both show, so it is multiplied by {factor:.4g}. If the other is "
                    "wrong, correct it."
                )
                ledger.record(source, "assumed", "columns", reason, [name])
            elif to < at and name not in outcomes and (words := _translation(pairs, model[name])):
                frame[name] = frame[name].replace(words)
                reason = f"Its {name!r} is spelled as in {tables[to].source}: {examples(words)}."
                ledger.record(source, "renamed", "columns", reason, [name])


def _unit_ratio(pairs: pd.DataFrame) -> float | None:
    """The factor between two units of time, if it takes most of `own` to `model`."""
    if any(dtype.kind not in "iuf" for dtype in pairs.dtypes):
        return None
    ratios = (pairs["model"] / pairs["own"])[(pairs > 0).all(axis=1)]
    if len(ratios) < _FEWEST_SHARED:
        return None
    factor = float(ratios.median())
    # A month may have been 30 days, and a year 360.
    is_unit = np.isclose(factor, _UNIT_RATIOS, rtol=0.02).any()
    return factor if is_unit and np.isclose(ratios, factor, rtol=0.05).mean() > 0.5 else None


def _translation(pairs: pd.DataFrame, model: pd.Series) -> dict[str, str]:
    """The words that the model never uses, and for which it has one other, in several patients."""
    if any(dtype.kind != "O" for dtype in pairs.dtypes):
        return {}
    counts = pairs[~pairs["own"].isin(model)].value_counts()
    # A word that stands for several is a coarser class, or another thing under the same name.
    own, other = (counts.index.get_level_values(side) for side in ("own", "model"))
    is_sure = ~own.duplicated(keep=False) & (counts >= _FEWEST_SHARED)
    is_sure &= pairs["model"].value_counts()[other].to_numpy() == counts
    return dict(zip(own[is_sure], other[is_sure], strict=True))


def _survival_columns(frame: pd.DataFrame) -> list[str]:
    named = {*follow_up_columns(frame.columns), *(record.column for record in death_records(frame))}
    return [name for name in frame.columns if name in named]


def _are_dead(frame: pd.DataFrame) -> pd.Series:
    states = [np.zeros(len(frame)), *(record.dead for record in death_records(frame))]
    return pd.Series(np.fmax.reduce(states) == 1, frame.index)


def _with_survival_of_all_rows(
    own: pd.DataFrame, rows: pd.DataFrame, source: str, ledger: Ledger
) -> pd.DataFrame:
    """Survival may stand beside only one of a patient's samples, and a death beside any counts."""
    columns = _survival_columns(rows)
    dead, known = _are_dead(rows), rows[columns].notna().sum(axis=1)
    fullest = rows[columns].iloc[np.lexsort([known, dead])]
    fullest = fullest[~fullest.index.duplicated(keep="last")].reindex(own.index)
    revived = dead.groupby(level=0).any().reindex(own.index) & ~_are_dead(own)
    blank = own[columns].isna().all(axis=1)
    reason = (
        f"{examples(own.index[revived & ~blank], 10)} are dead in the row of one sample and not in "
        "that of another. The death is counted; correct whichever row is wrong."
    )
    ledger.record(source, "assumed", "values", reason, own.index[revived & ~blank])
    return own.assign(**{name: own[name].mask(revived | blank, fullest[name]) for name in columns})


def _take_later_follow_up(
    one: pd.DataFrame, other: pd.DataFrame, source: str, ledger: Ledger
) -> None:
    """Bring both tables up to a death, or a later contact, that only the `other` knows of."""
    shared = [name for name in _survival_columns(other) if name in one]
    both = one.index.intersection(other.index)
    if not shared or not follow_up_columns(other.columns):
        return
    died = both[
        _are_dead(other)[both] & ~_are_dead(one)[both] & one.loc[both, shared].notna().any(axis=1)
    ]
    for name in shared:
        later = other[name].reindex(one.index)
        one[name] = one[name].mask(one.index.isin(died) & later.notna(), later)
        if name in last_seen_columns((name,)) and {one[name].dtype.kind, later.dtype.kind} <= {
            *"iuf"
        }:
            one[name] = np.fmax(one[name], later)
            other[name] = np.fmax(other[name], one[name].reindex(other.index))
    reason = (
        f"It has the deaths of {examples(died, 10)}, which another table lacks. They are counted, "
        "with its times; if they are wrong, correct them."
    )
    ledger.record(source, "assumed", "values", reason, died)


def _differing(one: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Patients × columns: where two tables disagree about a number, or about who died."""
    left, right = one.select_dtypes("number").align(other.select_dtypes("number"), join="inner")
    gaps = (left - right).abs() > 1e-6 * left.abs()
    for name in one.columns.intersection(other.columns).difference(gaps.columns):
        said = [_are_dead(each[[name]]).where(each[name].notna()) for each in (one, other)]
        first, second = (each.astype(float).reindex(gaps.index) for each in said)
        gaps[name] = (first - second).abs() > 0
    return gaps.loc[:, gaps.any()]


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame | None:
    """Tables side by side. Of two columns of one name, the later only fills the gaps."""
    if len(frames) < 2:
        return frames[0] if frames else None
    ids = pd.Index(list(dict.fromkeys(text for frame in frames for text in frame.index)))
    columns: dict[str, pd.Series] = {}
    for frame in frames:
        aligned = frame.reindex(ids)
        for name in aligned.columns:
            values, earlier = aligned[name], columns.get(name)
            if earlier is None or earlier.isna().all():
                columns[name] = values
            elif (earlier.dtype.kind in "iuf") == (values.dtype.kind in "iuf"):
                columns[name] = pd.Series(np.where(earlier.isna(), values, earlier), ids)
    return pd.DataFrame(columns, ids)
