"""Several clinical tables as one, with a row for each patient or for each sample."""

from itertools import combinations

import numpy as np
import pandas as pd

from omistrat.cohort import Ledger
from omistrat.errors import examples
from omistrat.read.clinical import patient_column
from omistrat.read.identity import Sample
from omistrat.read.intake import ClinicalTable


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
        frames.append(frame.loc[list(best.values())].set_axis(list(best)))
    for (first, one), (second, other) in combinations(zip(tables, frames, strict=True), 2):
        differing = _differing(one, other)
        reason = (
            f"It gives other values of {examples(differing)} than {first.source}, whose are kept. "
            "To keep these, leave that table out with `ignore=`, or rename its columns."
        )
        ledger.record(second.source, "assumed", "columns", reason, differing)
    return _joined(frames)


def clinical_of_samples(
    tables: list[ClinicalTable], samples: dict[str, Sample], ids: list[str]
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
    derived = pd.DataFrame([(s.patient, s.tissue) for s in known], ids, ["patient", "tissue"])
    if (derived["patient"] != derived.index).any():
        frames.insert(0, derived[["patient"]])
    if derived["tissue"].notna().any():
        # A table of patients has one tissue for both of a pair, so it cannot tell them apart.
        own_column = any("tissue" in t.frame and t.frame.index.isin(ids).any() for t in tables)
        frames.insert(len(frames) if own_column else 0, derived[["tissue"]])
    return _joined(frames)


def _differing(one: pd.DataFrame, other: pd.DataFrame) -> list[str]:
    """The columns of numbers in which two tables disagree about some patient."""
    one, other = one.select_dtypes("number").align(other.select_dtypes("number"), join="inner")
    gaps = (one - other).abs() > 1e-6 * one.abs()
    return list(gaps.columns[gaps.any()])


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame | None:
    """Tables side by side. Of two columns of one name, the later only fills the gaps."""
    if len(frames) < 2:
        return frames[0] if frames else None
    ids = pd.Index(list(dict.fromkeys(text for frame in frames for text in frame.index)))
    columns: dict[str, pd.Series] = {}
    for frame in frames:
        for name, values in frame.reindex(ids).items():
            earlier = columns.get(name)
            if earlier is None or earlier.isna().all():
                columns[name] = values
            elif (earlier.dtype.kind in "iuf") == (values.dtype.kind in "iuf"):
                columns[name] = pd.Series(np.where(earlier.isna(), values, earlier), ids)
    return pd.DataFrame(columns, ids)
