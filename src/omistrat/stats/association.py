"""Association of groups with another variable, with effect sizes that are 0 by chance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from omistrat.limits import MIN_SUBTYPE_SIZE
from omistrat.linalg import Array
from omistrat.stats.agreement import entropy, mutual_information
from omistrat.stats.logrank import chi_squared_p
from omistrat.stats.ranks import average_ranks
from omistrat.stats.sequential import sequential_test

_FEWEST_EXPECTED = 5
PERMUTED_CHI_SQUARED = "permutation chi-squared"
_PERMUTATIONS = 9999
_BLOCK_CELLS = 200_000
_CHANCE_TABLES = 199


@dataclass(frozen=True)
class Association:
    """A test, and an effect size from 0 to 1."""

    test: str
    effect: float
    p_value: float


def chi_squared(table: Array, rng: np.random.Generator | None) -> Association:
    """Pearson's test of a table of counts, by permutation if a cell expects under 5.

    The effect is Cramér's V, corrected for bias. Without `rng` there is no test, and p is NaN.

    References
    ----------
    Bergsma, J. Korean Stat. Soc. 42, 323-328 (2013).
    """
    total, shape = table.sum(), np.array(table.shape) - 1
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / total

    def statistics(tables: Array) -> Array:
        return np.asarray(((tables - expected) ** 2 / expected).sum(axis=(-2, -1)))

    statistic, df = float(statistics(table)), int(shape.prod())
    room = (shape - shape**2 / max(total - 1, 1)).min()
    excess = max(0, statistic / total - df / max(total - 1, 1))
    effect = float(min(1, np.sqrt(excess / room))) if room > 0 else 0.0
    if rng is None:
        return Association("chi-squared", effect, np.nan)
    if not df or expected.min() >= _FEWEST_EXPECTED:
        return Association("chi-squared", effect, chi_squared_p(statistic, df))
    test = sequential_test(
        statistic,
        lambda numbers: statistics(_chance_tables(table, len(numbers), rng)),
        _PERMUTATIONS,
        enough=100,
        at_once=min(1000, 1 + _BLOCK_CELLS // table.size),
    )
    return Association(PERMUTED_CHI_SQUARED, effect, test.p_value)


def anova(values: Array, groups: Array) -> Association:
    """The F test of equal means in groups counted from 0. The effect is the adjusted R²."""
    share, between, within = _between_share(values, groups)
    if not within:
        return Association("ANOVA", 0.0, 1.0)
    ratio = share / between / ((1 - share) / within) if share < 1 else np.inf
    return Association(
        "ANOVA", _adjusted(share, between, within), float(fdtrc(between, within, ratio))
    )


def kruskal_wallis(values: Array, groups: Array, *, tested: bool = True) -> Association:
    """The same on ranks, with H = (n − 1) R² ~ χ²(k − 1), which allows for ties."""
    share, between, within = _between_share(average_ranks(values[None])[0], groups)
    p_value = chi_squared_p((len(values) - 1) * share, between) if tested else np.nan
    return Association("Kruskal-Wallis", _adjusted(share, between, within), p_value)


def information_shared(table: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """How far groups (rows) follow a variable (columns): all together, then each against the rest.

    Each is (I − E) / (H − E), where I is the mutual information, E its mean by chance, and H the
    smaller entropy, so that groups made of whole levels and groups nested in levels both give 1.
    The variable's entropy counts as at least one bit, or a rare level could decide it. A group of
    under 5 patients gets 0. The p-value is that of the largest.
    """
    tables = np.concatenate([table[None], _chance_tables(table, _CHANCE_TABLES, rng)])
    sizes, levels = table.sum(axis=1), table.sum(axis=0)
    against_rest = [
        np.stack([tables[:, g], levels - tables[:, g]], axis=1) for g in range(len(sizes))
    ]
    information = np.array([mutual_information(each) for each in (tables, *against_rest)])
    own = np.r_[entropy(sizes), entropy(np.column_stack([sizes, sizes.sum() - sizes]))]
    chance = information[:, 1:].mean(axis=1)
    room = np.minimum(own, max(float(entropy(levels)), np.log(2))) - chance
    usable = (room > 1e-9) & np.r_[True, sizes >= MIN_SUBTYPE_SIZE]
    shares = (information - chance[:, None]) / np.where(usable, room, np.inf)[:, None]
    largest = shares.max(axis=0)
    return np.clip(shares[:, 0], 0, 1), float(np.mean(largest >= largest[0] - 1e-9))


def _chance_tables(table: Array, count: int, rng: np.random.Generator) -> Array:
    """Tables with the same margins, as permuting one variable gives them."""
    from scipy.stats import random_table

    return np.asarray(
        random_table.rvs(table.sum(axis=1), table.sum(axis=0), size=count, random_state=rng)
    )


def _between_share(values: Array, groups: Array) -> tuple[float, int, int]:
    """R², and its degrees of freedom between and within groups."""
    centred, sizes = values - values.mean(), np.bincount(groups)
    between = (np.bincount(groups, centred) ** 2 / np.maximum(sizes, 1)).sum()
    total, k = centred @ centred, int(np.count_nonzero(sizes))
    return float(min(1, between / total)) if total > 0 else 0.0, k - 1, len(values) - k


def _adjusted(share: float, between: int, within: int) -> float:
    return max(0.0, 1 - (1 - share) * (between + within) / within) if within else 0.0
