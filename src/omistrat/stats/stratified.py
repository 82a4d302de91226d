"""Counts of a 0/1 trait in each group against everyone else, within strata."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc

from omistrat.linalg import Array
from omistrat.stats.hypergeometric import overlap_p_value


@dataclass(frozen=True)
class GroupCounts:
    """Arrays of groups × traits.

    Attributes
    ----------
    hits, size
        The group's members who have the trait, and those in whom it is known.
    all_hits, everyone
        The same for all samples.
    expected, variance
        Of `hits`, if the trait fell at random within each stratum.
    """

    hits: Array
    size: Array
    all_hits: Array
    everyone: Array
    expected: Array
    variance: Array

    @classmethod
    def of(cls, traits: Array, members: Array, strata: Array | None = None) -> Self:
        """From samples × traits (0, 1 or NaN), 0/1 groups × samples, and a stratum of each."""
        totals = np.zeros((6, len(members), traits.shape[1]))
        parts = [slice(None)] if strata is None else [strata == each for each in np.unique(strata)]
        for rows in parts:
            hits = members[:, rows] @ (traits[rows] > 0)
            size = members[:, rows] @ ~np.isnan(traits[rows])
            all_hits, everyone = hits.sum(axis=0), size.sum(axis=0)
            share = all_hits / np.maximum(everyone, 1)
            variance = size * share * (1 - share) * (everyone - size) / np.maximum(everyone - 1, 1)
            totals += np.broadcast_arrays(hits, size, all_hits, everyone, size * share, variance)
        return cls(*totals)

    def at(self, cells: Array) -> "GroupCounts":
        """The counts in some cells, as flat arrays."""
        return GroupCounts(*(values[cells] for values in vars(self).values()))

    @property
    def difference(self) -> Array:
        """The share inside less the share outside, without what the strata account for."""
        weight = self.size * (self.everyone - self.size) / self.everyone
        return np.asarray((self.hits - self.expected) / weight)

    @property
    def odds_ratio(self) -> Array:
        """Regardless of strata, with a half added to each cell."""
        others, rest = self.all_hits - self.hits, self.everyone - self.size
        inside = (self.hits + 0.5) / (self.size - self.hits + 0.5)
        return np.asarray(inside * (rest - others + 0.5) / (others + 0.5))

    def fisher_tails(self) -> tuple[Array, Array]:
        """P(as many hits or more) and P(as few or fewer), exactly and regardless of strata."""
        misses, all_misses = self.size - self.hits, self.everyone - self.all_hits
        return (
            overlap_p_value(self.hits, self.all_hits, self.size, self.everyone),
            overlap_p_value(misses, all_misses, self.size, self.everyone),
        )

    def stratified_tails(self) -> tuple[Array, Array]:
        """The same tails within strata: the test of Cochran, Mantel and Haenszel.

        They come from the binomial with the count's mean and variance. The usual normal curve
        gives far too small p-values for a rare trait in a small group.
        """
        chance = np.clip(1 - self.variance / np.maximum(self.expected, 1e-12), 1e-9, 1)
        trials = np.maximum(self.expected / chance, self.hits)
        chance = np.minimum(self.expected / np.maximum(trials, 1e-12), 1)
        spare = trials - self.hits
        upper = betainc(np.maximum(self.hits, 1), spare + 1, chance)
        lower = betainc(np.maximum(spare, 1e-9), self.hits + 1, 1 - chance)
        fixed = self.variance <= 0
        return np.where(fixed | (self.hits == 0), 1, upper), np.where(fixed, 1, lower)
