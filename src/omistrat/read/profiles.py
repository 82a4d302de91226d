"""What a matrix's values show of its samples, under any names: totals and repeated runs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.linalg import Array
from omistrat.read.intake import Matrix
from omistrat.read.vocabulary import spread

_LARGEST_LOG = 50
_MOST_COMPARED = 200
_FEWEST_COMPARED = 10
_FEWEST_RUNS = 3
# Runs of one pool lie this much closer together than almost any patient does to the next.
_CLOSER, _ALMOST_ANY = 0.5, 0.1


def values_of(matrix: Matrix, samples: Sequence[str], features: Sequence[str]) -> pd.DataFrame:
    """A small part of a matrix whose names are distinct."""
    rows = matrix.rows.get_indexer(pd.Index(samples))
    return _part(matrix, rows, matrix.columns.get_indexer(pd.Index(features)))


def _part(matrix: Matrix, rows: Array, columns: Array) -> pd.DataFrame:
    if scipy.sparse.issparse(matrix.values):
        return pd.DataFrame(matrix.values.tocsr()[rows][:, columns].toarray(), dtype=float)
    return pd.DataFrame(matrix.values[np.ix_(rows, columns)], dtype=float)


def on_log_scale(frame: pd.DataFrame) -> pd.DataFrame:
    """Abundances as logarithms, without their zeros; other values as they are."""
    if frame.min().min() < 0 or frame.max().max() <= _LARGEST_LOG:
        return frame
    return pd.DataFrame(np.log2(frame.where(frame > 0)))


def are_summaries(values: Array) -> Array:
    """Which of the first and last rows are the sum, the mean or the median of those between."""
    found = np.zeros(values.shape[0], dtype=bool)
    if scipy.sparse.issparse(values) or min(values.shape) < _FEWEST_COMPARED:
        return found
    part = values[:, :: 1 + values.shape[1] // (3 * _FEWEST_COMPARED)].astype(float)
    part = part[:, np.isfinite(part).all(axis=0)]
    for end, rest in ((0, part[1:]), (-1, part[:-1])):
        varies = len(np.unique(part[end])) >= _FEWEST_COMPARED
        # One column rules out nearly every row, and spares the medians of the others.
        if varies and _are_near_summaries(part[end, :1], rest[:, :1])[0].any():
            near, typical = _are_near_summaries(part[end], rest)
            found[end] = near.any() and np.median(typical) > 0
    return found


def _are_near_summaries(row: Array, rest: Array) -> tuple[Array, Array]:
    """Whether a row is the sum, the mean and the median; and how far off the typical row is."""
    summaries = np.array([rest.sum(axis=0), rest.mean(axis=0), np.median(rest, axis=0)])
    # Rounded, it is still far nearer than the typical row.
    typical = np.median(np.abs(rest - summaries[-1]), axis=0)
    return (np.abs(summaries - row) <= typical / 20 + 1e-6 * np.abs(summaries)).all(axis=1), typical


def are_no_patients(matrix: Matrix, among: Collection[str]) -> set[str]:
    """Those that are far more average than any other sample, as a pool is; far less; or flat."""
    if not among or scipy.sparse.issparse(matrix.values):
        return set()
    scores = _scores(matrix, {*spread(sorted(matrix.rows), _MOST_COMPARED), *among}, without=among)
    own = scores.index.isin(among)
    if min((~own).sum(), scores.shape[1]) < _FEWEST_COMPARED:
        return set()
    distances = (scores**2).mean(axis=1) ** 0.5
    least, most = distances[~own].min(), distances[~own].max()
    rows = np.flatnonzero(matrix.rows.isin(among))
    is_constant = pd.DataFrame(matrix.values[rows]).nunique(axis=1) == 1
    is_unlike = own & ~distances.between(_CLOSER * least, most / _CLOSER)
    return {*scores.index[is_unlike], *matrix.rows[rows[is_constant]]}


def _scores(matrix: Matrix, ids: set[str], without: Collection[str] = ()) -> pd.DataFrame:
    """Some features of these samples as z-scores, on a scale that is learned `without` some."""
    rows = np.flatnonzero(matrix.rows.isin(ids))
    columns = np.flatnonzero(matrix.columns.isin(spread(sorted(matrix.columns), _MOST_COMPARED)))
    part = on_log_scale(_part(matrix, rows, columns)).set_axis(matrix.rows[rows])
    part = part.loc[:, part.nunique() > len(part) / 2]
    # A sample with few values would be filled in to look like every other such.
    part = part[part.count(axis=1) > part.shape[1] / 2]
    usual = part[~part.index.isin(without)]
    return (part - usual.mean()) / usual.std()


def share_of_nearest_in_group(matrix: Matrix, groups: pd.Series) -> float:
    """How often the sample that is most like one of these is of its own group."""
    if scipy.sparse.issparse(matrix.values):
        return 0
    # In this order, groups stay whole where not all are compared.
    ordered = groups.astype(str).sort_index().sort_values(kind="stable")
    part = _scores(matrix, set(ordered.index[:_MOST_COMPARED]))
    if min(part.shape) < _FEWEST_COMPARED:
        return 0
    own = ordered[part.index].to_numpy()
    return float((own[_squared_distances(part).argmin(axis=1)] == own).mean())


def keep_together(matrix: Matrix, ids: Collection[str]) -> bool:
    """Whether nearly all of these few samples are most like another of them."""
    if scipy.sparse.issparse(matrix.values):
        return False
    some = (spread(sorted(each), _MOST_COMPARED) for each in (matrix.rows, ids))
    part = _scores(matrix, set[str]().union(*some))
    own = part.index.isin(ids)
    if part.shape[1] < _FEWEST_COMPARED or not _FEWEST_RUNS <= own.sum() <= len(own) / 3:
        return False
    return bool(own[_squared_distances(part)[own].argmin(axis=1)].mean() >= 1 - _ALMOST_ANY)


def _squared_distances(part: pd.DataFrame) -> Array:
    """Between rows, each of which is infinitely far from itself."""
    scores = part.fillna(0).to_numpy()
    products = scores @ scores.T
    squares: Array = products.diagonal()[:, None] + products.diagonal() - 2 * products
    np.fill_diagonal(squares, np.inf)
    return squares


def repeated_runs(matrix: Matrix, groups: Iterable[pd.Index], among: Collection[str]) -> set[str]:
    """The samples that are runs of one material, such as a pool: they hardly differ.

    Only samples `among` these are tried, by the letters of their ids and in `groups`.
    """
    by_letters = defaultdict[str, list[str]](list)
    for text in among:
        by_letters[re.sub(r"[\d\W_]", "", text).lower()].append(text)
    few = range(_FEWEST_RUNS, len(matrix.rows) // 3 + 1)
    together = [*by_letters.values(), *map(set(among).intersection, groups)]
    tried = {frozenset(ids) for ids in together if len(ids) in few}
    if not tried or len(tried) > _MOST_COMPARED or scipy.sparse.issparse(matrix.values):
        return set()
    chosen = set(spread(sorted(matrix.rows), _MOST_COMPARED))
    chosen.update(text for ids in tried for text in sorted(ids)[:_FEWEST_COMPARED])
    part = _scores(matrix, chosen)
    if min(part.shape) < _FEWEST_COMPARED:
        return set()
    squares = _squared_distances(part)
    nearest, names = np.sqrt(squares.min(axis=1).clip(0)), part.index
    found: set[str] = set()
    for ids in tried:
        if (own := names.isin(ids)).sum() >= _FEWEST_RUNS and not own.all():
            within = np.median(squares[np.ix_(own, own)][np.triu_indices(own.sum(), 1)])
            if within < (_CLOSER * np.quantile(nearest[~own], _ALMOST_ANY)) ** 2:
                found |= ids
    return found
