"""A view of copy number along the genome: gains and losses of arms, and focal changes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.cohort.blocks import dense_values
from omistrat.knowledge.loci import chromosomes, locate_features, regions
from omistrat.linalg import Array

# As log2 ratios: one copy more in a third of the cells, and twice the normal number.
GAINED, AMPLIFIED = 0.2, 1.0
WINDOW = 5_000_000
_FEWEST_GENES = 5
_BLOCK_VALUES = 2_000_000


def has_calls(cohort: Cohort, view: str) -> bool:
    """Whether gains and losses can be read off a view of copy number."""
    kind, frame = cohort.kinds[view], cohort.views[view]
    if kind != Kind.CONTINUOUS:
        return kind in (Kind.CALLS, Kind.COPIES)
    sample = frame.iloc[:, :: max(1, frame.shape[1] // 500)]
    are_z_scores = (sample.std() - 1).abs().median() < 0.02
    return bool(abs(np.nanmedian(sample)) < AMPLIFIED / 2 and not are_z_scores)


@dataclass(frozen=True)
class CopyNumber:
    """One view as calls from -2 to 2. `places` has the features that have a position, in order."""

    frame: pd.DataFrame
    kind: Kind
    places: pd.DataFrame
    unplaced: pd.Index
    ploidy: Array

    @classmethod
    def of(cls, cohort: Cohort, view: str) -> Self:
        """Place the features of a view that `has_calls`."""
        frame, kind = cohort.views[view], cohort.kinds[view]
        places = locate_features(frame.columns.sort_values())
        placed = places["position"].notna()
        # A gene or two do not speak for an arm. They stand for themselves, as named lesions do,
        # while a few unknown ids among many genes are passed over.
        is_region = regions(places.index)["start"].notna()
        few = (
            placed & ~is_region & (places["arm"].map(places["arm"].value_counts()) < _FEWEST_GENES)
        )
        unplaced = places.index[few | (~placed & (placed.mean() < 0.5))]
        places = places[placed & ~few]
        # One X is normal in men, so X and Y would show sex and not the tumour.
        places = places[places["chromosome"].str.isdecimal().astype(bool)]
        order = np.lexsort([places["position"], places["chromosome"].astype(int)])
        ploidy = np.full(len(frame), 2.0)
        if kind == Kind.COPIES and len(places):
            ploidy = np.maximum(frame.median(axis=1).round().to_numpy(), 1)
        return cls(frame, kind, places.iloc[order], unplaced, ploidy)

    def calls(self, features: pd.Index) -> Array:
        """Patients × features: 1 for a gain and 2 for an amplification, negative for losses."""
        values = dense_values(self.frame, self.frame.columns.get_indexer(features))
        if self.kind == Kind.CALLS:
            return values
        if self.kind == Kind.COPIES:
            ratios = values / self.ploidy[:, None]
            return np.asarray(np.sign(ratios - 1) * (1 + ((ratios > 2) | (ratios == 0))))
        sizes = np.abs(values)
        return np.asarray(np.sign(values) * ((sizes > GAINED) * 1 + (sizes > AMPLIFIED)))

    def shares(self, by: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The share gained and the share lost of each patient's features in each group of `by`."""
        codes, groups = pd.factorize(by)
        totals = np.zeros((3, len(self.frame), len(groups)))
        width = max(1, _BLOCK_VALUES // len(self.frame))
        for start in range(0, len(by), width):
            calls, own = self.calls(by.index[start : start + width]), codes[start : start + width]
            firsts = np.flatnonzero(np.diff(own, prepend=-1))
            for total, found in zip(totals, (calls > 0, calls < 0, ~np.isnan(calls)), strict=True):
                np.add.at(total.T, own[firsts], np.add.reduceat(found, firsts, axis=1, dtype=int).T)
        shares = totals[:2] / np.where(totals[2] > 0, totals[2], np.nan)
        gained, lost = (pd.DataFrame(each, self.frame.index, groups) for each in shares)
        return gained, lost

    def fraction_altered(self) -> pd.Series:
        """The share of the measured arms' length that is gained or lost."""
        gained, lost = self.shares(self.places["arm"])
        sizes = chromosomes().loc[gained.columns.str[:-1]]
        is_short = gained.columns.str.endswith("p")
        lengths = np.where(is_short, sizes["centromere"], sizes["length"] - sizes["centromere"])
        measured = gained.notna().mul(lengths).sum(axis=1)
        return (gained + lost).mul(lengths).sum(axis=1) / measured.where(measured > 0)

    def profile(self, labels: pd.Series) -> pd.DataFrame:
        """Each subtype's share of gains and of losses in each measured window of the genome."""
        starts = (self.places["position"] // WINDOW * WINDOW).astype(int)
        windows = self.places["chromosome"] + ":" + starts.astype(str)
        means = {
            name: each.groupby(labels[each.index].rename("subtype")).mean().stack()
            for name, each in zip(("gain", "loss"), self.shares(windows), strict=True)
        }
        table = pd.DataFrame(means).rename_axis(["subtype", "window"]).reset_index().dropna()
        chromosome, start = table["window"].str.split(":", expand=True).T.to_numpy()
        table = table.assign(chromosome=chromosome.astype(int), start=start.astype(int))
        table["end"] = table["start"] + WINDOW
        return table[["subtype", "chromosome", "start", "end", "gain", "loss"]].round(4)
