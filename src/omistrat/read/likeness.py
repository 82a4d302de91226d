"""Which columns of a matrix are unlike the rest, by their names, their values and their place.

No one sign is enough. A gene may have an odd name, or only whole values; a column with both, among
genes that have neither, is no gene.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.linalg import Array
from omistrat.read.vocabulary import at_ends, is_sample_id, spread

Recogniser = Callable[[Sequence[str]], Array]

_STEM = re.compile(r"\D*?(?=\d)|[^\W_]+[\W_]")
# Words of a language, which the names of genes and samples seldom are.
_WORDS = (
    re.compile(r"[A-Za-z][a-z]{3}"),
    re.compile(r"(?i)[a-z]{3}[ _.][a-z]{3}|[a-z]{9}"),
    re.compile(r"[a-z]_[a-z]"),
)
_FAMILY_SHARE, _NEARLY_ALL = 0.6, 0.85
_RARE = 0.05
_MOST_VALUES = 400
_FEWEST_VALUES = 8
_FEWEST_COLUMNS = 5
# Logged, centred and bounded values span less than this; abundances have no bound to be beyond.
_WIDEST_BOUNDED, _LARGEST_LOG = 100, 30
_LONGEST_ASIDE, _LONGEST_GAP = 100, 8
_OTHER_SCALE = 5
_SEVEN_DIGITS = 1e6
_FEWEST_SCATTERED = 3
_MOST_CLASSES = 8


@dataclass(frozen=True)
class Names:
    """The families that most names of an axis belong to: known ids, or stems such as M of M7."""

    recognise: Recogniser
    stems: frozenset[str]
    alike: list[str]
    share: float

    @classmethod
    def of(cls, names: Sequence[str], recognise: Recogniser) -> "Names":
        """Judged on a few hundred of them."""
        sample = spread(names)
        counts = Counter(stem for stem in map(_stem, sample) if stem is not None)
        stems = frozenset(s for s, count in counts.items() if count >= max(3, _RARE * len(sample)))
        alike = cls(recognise, stems, [], 0).are_alike(sample)
        return cls(recognise, stems, list(np.array(sample, dtype=object)[alike]), alike.mean())

    @property
    def tell(self) -> bool:
        """Whether a name outside the families is a sign of anything."""
        return self.share > _FAMILY_SHARE

    def are_alike(self, names: Sequence[str]) -> Array:
        """Which names are of the families."""
        alike = np.array([_stem(name) in self.stems for name in names], dtype=bool)
        if not alike.all():
            alike[~alike] = self.recognise([names[at] for at in np.flatnonzero(~alike).tolist()])
        return alike


def are_sample_accessions(ids: Sequence[str]) -> Array:
    """The `Recogniser` of samples' barcodes and accessions."""
    return np.array([is_sample_id(text) for text in ids], dtype=bool)


def _stem(name: str) -> str | None:
    found = _STEM.match(name)
    return found[0].lower() if found else None


def unlike_columns(
    values: Array,
    names: pd.Index,
    *,
    judged: Array,
    marked: Array,
    after_text: Collection[str],
    recognise: Recogniser,
    are_samples: bool,
    of_patients: bool = False,
) -> Array:
    """Which columns are no measurements, those that are `marked` included.

    Parameters
    ----------
    judged
        The positions to look at.
    marked
        Which columns are known by name to be none.
    after_text
        The columns that have a column of text before them; the empty name stands for the end.
    recognise
        Which names are known as those of features, or of samples.
    are_samples
        Samples share a scale and a profile, which features need not.
    of_patients
        Whether they are the columns of a table of patients, where a word for a name is enough.
        Elsewhere it is only among known features.
    """
    unlike = marked.copy()
    rest = names[~marked]
    if len(rest) < _FEWEST_COLUMNS and not after_text:
        return unlike
    families = Names.of(list(rest) if are_samples else _measured(values, names, marked), recognise)
    judged = judged[~marked[judged]]
    odd = judged[~families.are_alike(list(names[judged]))] if families.tell else judged
    if not len(odd):
        return unlike
    usual = np.flatnonzero(names.isin(families.alike if families.tell else spread(list(rest))))
    # Too little by themselves, these count where they stand together at one end.
    hints = np.zeros(len(names), dtype=bool)
    if len(usual) >= _FEWEST_COLUMNS:
        rows = values[:: 1 + len(values) // _MOST_VALUES]
        own, others = (pd.DataFrame(rows[:, each], dtype=float) for each in (odd, usual))
        others = others.loc[:, others.max() > others.min()]
        unlike[odd] = _have_other_values(own, others, families.tell, are_samples)
        if not families.tell and not are_samples:
            # Where a program left some features unscaled, they are whole, and stand anywhere.
            plain = odd[unlike[odd] & _are_ordinary(own, others) & _vary_freely(own)]
            unlike[plain] = False
            unlike[plain] = not _are_scattered(plain, unlike)
            if of_patients and _are_codes(others).mean() < _RARE:
                unlike[odd] |= _are_codes(own) & np.isin(odd, [0, len(names) - 1])
        elif not are_samples:
            is_score = ~_are_ordinary(own, others) & ~_vary_freely(own)
            # Among mutations, a flag is only a more frequent one.
            is_score &= (_count_levels(own) != _count_levels(others).median()).to_numpy()
            unlike[odd] |= is_score & _lone_at_ends(len(names), odd, marked)[odd] & of_patients
        words = _are_words(list(names[odd]), list(names[usual]))
        if of_patients:
            hints[odd] = words | (_are_whole(own) & (_are_whole(others).mean() < 2 * _RARE))
            unlike[odd] |= _number_the_rows(own)
        if families.tell and words.any():
            if are_samples:
                is_enough = families.share > _NEARLY_ALL
            else:
                is_enough = of_patients or recognise(families.alike).mean() > _FAMILY_SHARE
            if is_enough and not are_samples:
                ordinary = words & _are_ordinary(own, others)
                unlike[odd[words & ~ordinary]] = True
                words = ordinary & (not _are_scattered(odd[ordinary], unlike))
            unlike[odd] |= words & is_enough
        if are_samples and after_text and not families.tell:
            is_outer = np.minimum(odd, len(names) - 1 - odd) < _LONGEST_GAP
            is_code = (_count_levels(own) == 2) & (
                _count_levels(others).median() > 4 * _FEWEST_VALUES
            )
            unlike[odd] |= is_outer & (is_code | _lack_the_profile(own, others, spared=0.25))
    is_odd = np.isin(np.arange(len(names)), odd)
    if families.share > _NEARLY_ALL and not are_samples:
        # Where odd names are rare, those that stand next to a clinical column are of its kind.
        runs = np.cumsum(~(is_odd | unlike))
        unlike |= is_odd & np.isin(runs, runs[unlike])
    return np.logical_or(unlike, is_odd & _stand_aside(names, unlike, hints, after_text))


def _measured(values: Array, names: pd.Index, marked: Array) -> list[str]:
    """Some names, but not those of a few flags: stage_2 to stage_4 are no family of features."""
    some = np.flatnonzero(names.isin(spread(names[~marked])) & ~marked)
    part = values[:_MOST_VALUES, some]
    is_flag = np.isin(np.nan_to_num(part), (0, 1)).all(axis=0) & (part == 1).any(axis=0)
    return list(names[some[~is_flag] if is_flag.mean() < 1 - _FAMILY_SHARE else some])


def odd_at_ends(names: Sequence[str], recognise: Recogniser) -> list[str]:
    """The first and last names, if they alone are of no family. That is too little to act on."""
    ends = at_ends(names)
    families = Names.of(names, recognise)
    if families.share <= _NEARLY_ALL:
        return []
    odd = np.flatnonzero(~families.are_alike(ends))
    lone = _lone_at_ends(len(ends), odd, np.zeros(len(ends), dtype=bool))
    # In an alphabetical list, a name among others of its letter was not added afterwards.
    initials = {name[:1] for name in families.alike} if ends == sorted(ends) else set()
    return [name for name in itertools.compress(ends, lone) if name[:1] not in initials]


def _lone_at_ends(count: int, odd: Array, marked: Array) -> Array:
    """The odd names in a run at either end, where hardly any other name is odd."""
    is_odd = np.isin(np.arange(count), odd)
    aside = is_odd | marked
    at_end = np.logical_and.accumulate(aside) | np.logical_and.accumulate(aside[::-1])[::-1]
    is_rare = (is_odd & ~at_end).sum() <= _RARE * min(count, 2 * _LONGEST_ASIDE) / 2
    return np.asarray(is_odd & at_end & is_rare)


def _are_codes(frame: pd.DataFrame) -> Array:
    """Which columns number a few classes, none of which has nearly everyone."""
    is_few = _count_levels(frame).between(2, _MOST_CLASSES) & (frame.max() <= _MOST_CLASSES)
    is_spread = frame.gt(frame.min()).mean() > 0.2
    return (is_few & is_spread & _are_whole(frame) & (len(frame) > 2 * _MOST_CLASSES)).to_numpy()


def _vary_freely(frame: pd.DataFrame) -> Array:
    """Which columns repeat few values, unlike ages, scores and flags."""
    return (_count_levels(frame) > _NEARLY_ALL * frame.count()).to_numpy()


def _are_scattered(words: Array, unlike: Array) -> bool:
    """Whether words with ordinary values stand alone in several places, as antibodies' names do.

    Clinical columns are added together, or at an end.
    """
    apart = np.ones(len(unlike) + 2, dtype=bool)
    apart[1:-1] = unlike
    apart[words + 1] = True
    alone = ~unlike[words] & ~apart[words] & ~apart[words + 2]
    return bool(alone.sum() >= _FEWEST_SCATTERED)


def _number_the_rows(frame: pd.DataFrame) -> Array:
    """Which columns hold each whole number of a range once, as an order of injection does."""
    is_run = (_count_levels(frame) == len(frame)) & (frame.max() - frame.min() == len(frame) - 1)
    return (is_run & _are_whole(frame) & (len(frame) > _FEWEST_VALUES)).to_numpy()


def _are_words(names: list[str], usual: list[str]) -> Array:
    """Which names are words without a digit, in a way that the usual names are not."""
    rare = [p for p in _WORDS if np.mean([bool(p.search(name)) for name in usual]) < _RARE]
    return np.array([not re.search(r"\d", n) and any(p.search(n) for p in rare) for n in names])


def _have_other_values(
    own: pd.DataFrame, varied: pd.DataFrame, names_tell: bool, are_samples: bool
) -> Array:
    if varied.empty:
        return np.zeros(own.shape[1], dtype=bool)
    whole_share = _are_whole(varied).mean()
    other = pd.Series(False, own.columns)
    if whole_share < (_RARE if names_tell else 2 * _RARE):
        # A feature that is seldom detected has few values, which may be whole by chance.
        is_seen = names_tell or (_count_levels(own) > 2) | (own.mean() > 0.2)
        other |= _are_whole(own) & is_seen & ~_are_rounded(own, varied)
    elif whole_share > 1 - _RARE:
        other |= ~_are_whole(own)
    low, high = varied.min().min(), varied.max().max()
    has_long_tail = low >= 0 and high > max(_LARGEST_LOG, 10 * varied.median().median())
    if names_tell and high - low < _WIDEST_BOUNDED and not has_long_tail:
        other |= (own.max() > 2 * high - low) | (own.min() < 2 * low - high)
    if names_tell and not are_samples:
        # An instrument writes every feature with as many decimals, and a person writes fewer.
        decimals = _count_decimals(varied).quantile(_RARE / 5, interpolation="lower")
        other |= (_count_decimals(own) <= min(1, decimals - 2)) & ~_are_rounded(own, varied)
        # Among counts: a record number, which exceeds them all, or a flag, where none is so coarse.
        other |= _are_whole(own) & (own.min() > high)
        if (_count_levels(varied) <= 2).mean() < _RARE:
            other |= (_count_levels(own) == 2) & (own.max() <= 2) & (own.mean() > 0.2)
    if names_tell and are_samples:
        scales = varied.std()
        other |= ~own.std().between(scales.min() / _OTHER_SCALE, scales.max() * _OTHER_SCALE)
        other |= _lack_the_profile(own, varied, spared=0)
    # A feature may be constant, but no sample is.
    must_vary = names_tell and are_samples and _count_levels(varied).median() > _FEWEST_VALUES
    other = other.mask(own.max() == own.min(), must_vary)
    return (other & (own.count() >= _FEWEST_VALUES)).to_numpy()


def _lack_the_profile(own: pd.DataFrame, usual: pd.DataFrame, spared: float) -> pd.Series:
    """Which do not order the features as the samples do, if all but a `spared` share agree."""
    profile = usual.rank().mean(axis=1)
    is_long = len(profile) > 4 * _FEWEST_VALUES and not usual.empty
    if not (is_long and usual.rank().corrwith(profile).quantile(spared) > 0.6):
        return pd.Series(False, own.columns)
    ranks = own.loc[:, own.max() > own.min()].rank()
    return ranks.corrwith(profile).reindex(own.columns) < 0.3


def _are_ordinary(own: pd.DataFrame, usual: pd.DataFrame) -> Array:
    """Which have a level and a spread that some of the usual columns have too."""
    levels, spreads = usual.median(), usual.std()
    has_level = own.median().between(levels.min(), levels.max())
    return (has_level & own.std().between(spreads.min() / 2, 2 * spreads.max())).to_numpy()


def _are_rounded(own: pd.DataFrame, usual: pd.DataFrame) -> pd.Series:
    """Which are too abundant to have decimals left, where a program keeps only so many digits."""
    values = usual.loc[:, ~_are_whole(usual)].to_numpy()
    last_decimal = values.max(where=values % 1 > 0, initial=0)
    # Features that have decimals when they are small show from where on there are none.
    shows_limit = (values > last_decimal).sum() >= _FEWEST_VALUES and last_decimal > _LARGEST_LOG
    limit = min(last_decimal, _SEVEN_DIGITS) if shows_limit else _SEVEN_DIGITS
    return own.median().between(limit, 100 * usual.max().max())


def _count_levels(frame: pd.DataFrame) -> pd.Series:
    """As ``nunique``, which takes the columns one by one."""
    steps = np.diff(np.sort(frame.to_numpy(), axis=0), axis=0, prepend=-np.inf)
    return pd.Series((steps > 0).sum(axis=0), frame.columns)


def _count_decimals(frame: pd.DataFrame) -> pd.Series:
    """How many decimals each column needs, up to three."""
    needed = [(frame - frame.round(places)).abs().gt(1e-9).any() for places in range(3)]
    return pd.Series(np.sum(needed, axis=0), frame.columns)


def _are_whole(frame: pd.DataFrame) -> pd.Series:
    return ~(frame - frame.round()).abs().gt(0).any()


def _stand_aside(
    names: pd.Index, unlike: Array, hints: Array, after_text: Collection[str]
) -> Array:
    """The columns at either end that stand among text and others that are no measurements."""
    text = np.append(names.isin(list(after_text)), "" in after_text)
    first = _end_block(unlike, hints, text)
    last = _end_block(unlike[::-1], hints[::-1], text[::-1])
    positions = np.arange(len(names))
    return np.logical_or(positions < first, positions >= len(names) - last)


def _end_block(unlike: Array, hints: Array, text_before: Array) -> int:
    """How many of the first columns are a run of signs, with only short gaps between them."""
    end, signs = 0, int(text_before[0])
    is_anchored = bool(text_before[0])
    for at in range(min(len(unlike) // 2, _LONGEST_ASIDE)):
        if at - end > _LONGEST_GAP:
            break
        is_anchored |= bool(unlike[at] or text_before[at + 1])
        if found := int(unlike[at] or hints[at]) + int(text_before[at + 1]):
            signs += found
            # A hint takes no other column with it unless signs are as many as the rest.
            needed = 3 if unlike[at] or text_before[at + 1] else 2
            end = at + 1 if is_anchored and needed * signs > at else end
    return end
