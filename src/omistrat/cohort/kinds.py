"""What kind of values a view holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from omistrat.cohort.blocks import feature_blocks, is_sparse
from omistrat.cohort.ledger import Ledger
from omistrat.cohort.placeholders import is_zero_a_code
from omistrat.errors import InputError, keyword


class Kind(StrEnum):
    """The scale of a view, which decides how it is transformed."""

    COUNTS = "counts"
    LINEAR = "linear"
    CONTINUOUS = "continuous"
    BETA = "beta"
    CALLS = "calls"
    COPIES = "copies"
    BINARY = "binary"

    @property
    def description(self) -> str:
        """The kind in words."""
        return _DESCRIPTIONS[self]

    @property
    def is_abundance(self) -> bool:
        """Whether values are amounts on a linear scale, which grow with a sample's depth."""
        return self in (Kind.COUNTS, Kind.LINEAR)


_DESCRIPTIONS = {
    Kind.COUNTS: "read counts",
    Kind.LINEAR: "abundances that are not logged (TPM, RSEM, intensity)",
    Kind.CONTINUOUS: "logged or centred values",
    Kind.BETA: "methylation beta values",
    Kind.CALLS: "copy-number calls (-2 to 2)",
    Kind.COPIES: "absolute copy numbers",
    Kind.BINARY: "0/1 values, such as mutations",
}
_METHYLATION_NAME = re.compile(r"meth|beta|dnam|cpg|450k|27k|epic", re.IGNORECASE)
_COPY_NUMBER_NAME = re.compile(r"cn[av]|copy|gistic", re.IGNORECASE)
_INTENSITY_NAME = re.compile(r"intensit|lfq|ibaq|microarray", re.IGNORECASE)
_COUNT_NAME = re.compile(r"count|num_?reads", re.IGNORECASE)
_NORMALISED_NAME = re.compile(r"norm|[tcr]pm|[fr]pkm|per.?million", re.IGNORECASE)
_PERCENT_NAME = re.compile(r"vaf|percent|pct|fraction|viab", re.IGNORECASE)
_WORD = re.compile(r"[a-z]{5,}")
_PIECE_VALUES = 2**16
# The largest single-precision number; squares and cubes of more would overflow.
_LARGEST_VALUE = 3.4e38
_LARGEST_LOG = 30
_FEWEST_GENES = 100
_SURELY_NOT_LOG = 100
_SURELY_INTENSITY = 5000
_LONG_TAIL_SKEWNESS = 1.5
_SKEWED_FEATURE, _VARIED_FEATURE, _FEWEST_FOR_SKEWNESS = 0.7, 0.3, 15
_FEW_READS, _MOST_READS = 3, 5e9
_WIDE_RANGE = 1e4
_SORTED = 0.9
_WHOLE_SHARE, _RARE = 0.25, 0.005


@dataclass(frozen=True)
class ValueProfile:
    """What one pass over a view shows.

    Attributes
    ----------
    negative, zero
        The shares of such values.
    up_to_one
        The share of values up to 1, among those above zero.
    whole
        The share of whole numbers above zero, or among those under 100 if that is less, since
        rounding makes large values whole.
    """

    low: float
    high: float
    mean: float
    skewness: float
    whole_numbers: bool
    measured_per_patient: np.ndarray
    negative: float
    zero: float
    whole: float
    up_to_one: float

    @property
    def has_long_tail(self) -> bool:
        """Whether a few values are far above the rest, as before logs are taken."""
        return self.skewness > _LONG_TAIL_SKEWNESS

    @property
    def is_background_subtracted(self) -> bool:
        """Whether these are amounts of which some fell below zero. Half of centred values do."""
        return self.has_long_tail and self.high > _SURELY_NOT_LOG and self.negative < 0.4


def profile_values(name: str, frame: pd.DataFrame) -> ValueProfile:
    """Summarise a view in one pass. Infinite values are refused."""
    low, high, tallies = np.inf, -np.inf, np.zeros(6, dtype=int)
    measured, moments = np.zeros(len(frame), dtype=int), np.zeros(3)
    for rows, columns, block in _pieces(frame):
        values = block.ravel("K")
        least = values.min()
        if np.isnan(least):
            measured[rows] += block.shape[1] - np.isnan(block).sum(axis=1)
            values = values[~np.isnan(values)]
            if not values.size:
                continue
            least = values.min()
        else:
            measured[rows] += block.shape[1]
        low, high = min(low, float(least)), max(high, float(values.max()))
        if np.isinf([low, high]).any():
            row, column = np.argwhere(np.isinf(block))[0]
            raise InputError(
                f"{name}: feature {frame.columns[columns][column]!r} of "
                f"{frame.index[rows][row]!r} is infinite. If it is the log of zero, add a "
                "pseudo-count, or leave the cell empty."
            )
        if max(-low, high) > _LARGEST_VALUE:
            raise InputError(
                f"{name} holds {low if -low > high else high:.4g}, which is no measurement. If it "
                "stands for a missing value, leave the cell empty."
            )
        is_whole, is_small = values == np.rint(values), (values > 0) & (values < 100)
        tests = is_whole, is_small, is_whole & is_small, values < 0, values == 0, values <= 1
        tallies += [np.count_nonzero(test) for test in tests]
        values = values.astype(float, copy=False)
        squares = values * values
        moments += values.sum(), values @ values, squares @ values
    count = max(1, int(measured.sum()))
    mean, second, third = moments / count
    variance = max(second - mean**2, 1e-100)
    skewness = (third - 3 * mean * variance - mean**3) / variance**1.5
    whole, small, small_whole, negative, zero, up_to_one = tallies.tolist()
    positive = max(1, count - negative - zero)
    whole_share = min((whole - zero) / positive, small_whole / max(1, small))
    return ValueProfile(
        low, high, mean, skewness, whole == measured.sum(), measured, negative / count,
        zero / count, whole_share, (up_to_one - negative - zero) / positive,
    )  # fmt: skip


def _pieces(frame: pd.DataFrame) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Rows, columns and values of cache-sized pieces, cut along the view's own memory layout."""
    everything = slice(None)
    if is_sparse(frame):
        yield from ((everything, columns, block) for columns, block in feature_blocks(frame))
        return
    values = frame.to_numpy()
    by_row = values.strides[0] > values.strides[1]
    length, width = values.shape if by_row else values.shape[::-1]
    step = max(1, _PIECE_VALUES // width)
    for start in range(0, length, step):
        cut = slice(start, start + step)
        rows, columns = (cut, everything) if by_row else (everything, cut)
        yield rows, columns, values[rows, columns]


def recognise(name: str, frame: pd.DataFrame, values: ValueProfile, ledger: Ledger) -> Kind:
    """The kind that a view's values show. A doubtful reading is entered in the ledger."""
    features = frame.columns

    def assume(kind: Kind, seen: str, other: Kind) -> Kind:
        reason = (
            f"{seen}, taken as {kind.description}. If they are {other.description}, "
            f"pass {keyword('kind', {name: other.value})}."
        )
        ledger.record(name, "assumed", "features", reason, count=len(features))
        return kind

    low, high = values.low, values.high
    if high > _SURELY_NOT_LOG and not values.whole_numbers and (logged := _logged_part(frame)):
        reason = (
            f"Its {len(logged):,} features from {logged[0]!r} to {logged[-1]!r} seem logged and "
            "the others do not, but a view has one scale. Give the two parts as two files."
        )
        ledger.record(name, "assumed", "features", reason, logged)
    if values.whole_numbers and low >= 0 and high <= 1:
        return Kind.BINARY
    if values.whole_numbers and low >= -2 and high <= 2:
        return Kind.CALLS if low < 0 else assume(Kind.CALLS, "Only 0, 1 and 2 occur", Kind.COPIES)
    long_tail = values.has_long_tail
    if low < 0:
        seen = f"Values from {low:.0f} to {high:.0f} with a long tail"
        if values.is_background_subtracted:
            return assume(Kind.LINEAR, seen, Kind.CONTINUOUS)
        if long_tail and high > _SURELY_INTENSITY:
            return assume(Kind.CONTINUOUS, seen, Kind.LINEAR)
        return Kind.CONTINUOUS
    if high <= 1 and _names_methylation(name, features):
        return Kind.BETA
    if high <= _LARGEST_LOG and not values.whole_numbers and _are_skewed_until_logged(frame):
        return assume(Kind.LINEAR, "Small values with a long tail in each feature", Kind.CONTINUOUS)
    if high <= 1:
        return assume(Kind.CONTINUOUS, "All values lie between 0 and 1", Kind.BETA)
    if values.whole_numbers and _COPY_NUMBER_NAME.search(name) and values.mean < 6:
        return Kind.COPIES
    if _are_percentages(name, values):
        return Kind.CONTINUOUS
    is_array = _INTENSITY_NAME.search(name) or features[:100].str.endswith("_at").all()
    if high > _SURELY_NOT_LOG and not _COUNT_NAME.search(name):
        if _are_beyond_counting(frame, values):
            return Kind.LINEAR
        if values.whole_numbers and not is_array and _stop_short_of_one(features, values):
            return assume(Kind.LINEAR, f"Whole numbers from {low:.0f} to {high:.3g}", Kind.COUNTS)
    if values.whole_numbers:
        if long_tail or high > _SURELY_NOT_LOG:
            return Kind.LINEAR if is_array else Kind.COUNTS
        return assume(Kind.CONTINUOUS, "The values are small whole numbers", Kind.COUNTS)
    if high <= _LARGEST_LOG:
        return Kind.CONTINUOUS
    if high > _SURELY_NOT_LOG and not is_array and _are_estimated_counts(name, features, values):
        if _COUNT_NAME.search(name) or values.whole > _WHOLE_SHARE:
            return Kind.COUNTS
        return assume(Kind.COUNTS, "Decimals that add up to millions in a sample", Kind.LINEAR)
    seen = f"The values reach {high:.4g} {'with' if long_tail else 'without'} a long tail"
    if not long_tail:
        return assume(Kind.CONTINUOUS, seen, Kind.LINEAR)
    return Kind.LINEAR if high > _SURELY_NOT_LOG else assume(Kind.LINEAR, seen, Kind.CONTINUOUS)


def _logged_part(frame: pd.DataFrame) -> list[str]:
    """The features at one end that are logarithms, where those at the other are amounts.

    Small amounts vary by more of their level than large ones do, and logarithms by far less.
    """
    if is_sparse(frame) or min(frame.shape) < _FEWEST_FOR_SKEWNESS:
        return []
    some = frame.iloc[:: 1 + len(frame) // 50].to_numpy()
    is_large = np.fmax.reduce(some, axis=0) > _LARGEST_LOG
    large = np.flatnonzero(is_large)
    if not len(large):
        return []
    ends = np.arange(large[0]), np.arange(large[-1] + 1, len(is_large))
    small = max(ends, key=len)
    if min(len(small), len(large)) < _FEWEST_FOR_SKEWNESS or len(small) < (~is_large).sum() / 2:
        return []
    logs, amounts = (pd.DataFrame(some[:, at[:: 1 + len(at) // 400]]) for at in (small, large))
    # A table that is sorted by level has its small amounts together too.
    is_sorted = abs(logs.mean().rank().corr(pd.Series(logs.columns, dtype=float))) > _SORTED
    own, other = ((part.std() / part.mean().abs()).median() for part in (logs, amounts))
    is_centred = (logs < 0).any().mean() > 0.5 and (amounts < 0).any().mean() < _RARE
    is_logged = is_centred or own < min(_VARIED_FEATURE, other / 2)
    return list(frame.columns[small]) if is_logged and not is_sorted else []


def _names_methylation(name: str, features: pd.Index) -> bool:
    return bool(_METHYLATION_NAME.search(name) or features.str.match(r"(?i)cg\d{6}").mean() > 0.5)


def _are_skewed_until_logged(frame: pd.DataFrame) -> bool:
    """Whether small values are amounts, such as ratios or relative abundances, and not logarithms.

    Only the highest features tell, since log(x + 1) leaves the low ones skewed too. High
    logarithms and viabilities may be skewed, but they vary by a small share of their level.
    """
    if is_sparse(frame) or min(frame.shape) < _FEWEST_FOR_SKEWNESS:
        return False
    some = frame.iloc[:: 1 + len(frame) // 200, :: 1 + frame.shape[1] // 400].astype(float)
    levels = some.median()
    highest = some.loc[:, (levels > 0) & (levels >= levels.quantile(0.75))]
    # In units of its level, since pandas takes tiny moments for rounding errors.
    highest = (highest / highest.median()).where(highest > 0)
    raw, logs = highest.skew().dropna(), pd.DataFrame(np.log(highest))
    if len(raw) <= 3 or logs.std().median() < _VARIED_FEATURE:
        return False
    return bool(raw.median() > max(_SKEWED_FEATURE, 2 * abs(logs.skew().median())))


def _are_beyond_counting(frame: pd.DataFrame, values: ValueProfile) -> bool:
    """Whether a sample adds up to more reads than any has, or a detector's floor shows.

    A counter reports 1 and 2 as readily as 0. A detector reports nothing below its floor, and then
    leaves a gap or writes 0.
    """
    if values.mean * values.measured_per_patient.mean() > _MOST_READS:
        return True
    if values.low == 0:
        return not is_sparse(frame) and is_zero_a_code(frame.to_numpy())
    has_gaps = (values.measured_per_patient < frame.shape[1]).mean() > 0.5
    return bool(has_gaps) and values.low >= _SURELY_NOT_LOG


def _stop_short_of_one(features: pd.Index, values: ValueProfile) -> bool:
    """Counts of a wide range run down to single reads, unless only abundant genes were kept.

    Compounds are never counted, so where words name the features, a rare 0 or 1 changes nothing.
    """
    if values.high <= _WIDE_RANGE * max(1, values.low):
        return False
    words = {found[0] for name in features[:100] if (found := _WORD.search(name))}
    are_compounds = len(words) > len(features[:100]) / 2
    return values.low > _FEW_READS or (are_compounds and values.zero + values.up_to_one < _RARE)


def _are_percentages(name: str, values: ValueProfile) -> bool:
    """Allele fractions are mostly zero, yet seldom 1%. Counts that are mostly zero are often 1."""
    gap_above_zero = values.zero > 0.5 and values.up_to_one < 0.05
    return values.high <= 100 and (gap_above_zero or bool(_PERCENT_NAME.search(name)))


def _are_estimated_counts(name: str, features: pd.Index, values: ValueProfile) -> bool:
    """Salmon, kallisto and RSEM share out ambiguous reads, which leaves some counts fractional.

    Where tximport has rescaled them all, they still run down to single reads and to zero, as
    intensities do not, and add up to far more than values per million.
    """
    if _NORMALISED_NAME.search(name):
        return False
    # A quantifier of reads gives many features and leaves no gaps, unlike a table of blood tests.
    if len(features) < _FEWEST_GENES or (values.measured_per_patient % len(features)).any():
        return bool(_COUNT_NAME.search(name))
    runs_down_to_zero = values.zero > 0 and values.up_to_one > 0
    deep = runs_down_to_zero and values.mean * len(features) > 2e6
    return bool(_COUNT_NAME.search(name)) or (
        values.has_long_tail and (values.whole > _WHOLE_SHARE or deep)
    )


_RANGES = {
    Kind.COUNTS: (0, np.inf),
    Kind.LINEAR: (0, np.inf),
    Kind.COPIES: (0, np.inf),
    Kind.BETA: (0, 1),
    Kind.BINARY: (0, 1),
}


def check_declared(name: str, kind: Kind, values: ValueProfile) -> None:
    """Refuse a declared kind that the values cannot have."""
    low, high = _RANGES.get(kind, (-np.inf, np.inf))
    if kind == Kind.LINEAR and values.high > _SURELY_NOT_LOG:
        return
    if values.low < low or values.high > high:
        raise InputError(
            f"{name}: the values run from {values.low:.4g} to {values.high:.4g}, so they cannot "
            f"be {kind.description}. Drop or change {keyword('kind', {name: kind.value})}."
        )
