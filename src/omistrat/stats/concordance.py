"""Harrell's concordance, from sorting rather than from every pair."""

from dataclasses import dataclass

import numpy as np

from omistrat.errors import InputError
from omistrat.linalg import Array
from omistrat.stats.risk_sets import check_follow_up


@dataclass(frozen=True)
class Concordance:
    """The index, its infinitesimal-jackknife error, and its pairs; NaN if none compare."""

    value: float
    se: float
    concordant: int
    discordant: int
    tied: int


def concordance(time: Array, event: Array, risk: Array) -> Concordance:
    """Among pairs whose earlier time is a death, the share where that patient has the higher risk.

    Tied risks count a half. A censoring at the time of a death counts as later.

    Parameters
    ----------
    time, event, risk
        Each patient's follow-up, whether it ended in the event, and their predicted risk.

    References
    ----------
    Harrell et al., JAMA 247, 2543-2546 (1982).

    Examples
    --------
    >>> concordance(np.array([1, 2, 3]), np.array([1, 1, 0]), np.array([9, 5, 1])).value
    1.0
    """
    concordant, tied, comparable = patient_pairs(time, event, risk)
    if not comparable.any():
        return Concordance(np.nan, np.nan, 0, 0, 0)
    n_concordant, n_tied, n_pairs = (int(n.sum()) // 2 for n in (concordant, tied, comparable))
    value = (n_concordant + n_tied / 2) / n_pairs
    se = float(np.linalg.norm(concordant + tied / 2 - value * comparable)) / n_pairs
    return Concordance(value, se, n_concordant, n_pairs - n_concordant - n_tied, n_tied)


def patient_pairs(time: Array, event: Array, risk: Array) -> Array:
    """3 × patients: how many concordant, tied and comparable pairs each patient is in."""
    time, event = check_follow_up(time, event, risk)
    if np.isnan(risk).any():
        raise InputError("Concordance needs a risk for every patient. Leave out those with none.")
    step = 2 * np.unique(time, return_inverse=True)[1] + ~event
    rank = np.unique(risk, return_inverse=True)[1]
    # Deaths at one time go by rising risk, so that none of them seems concordant with another.
    in_time = np.argsort(step * len(rank) + rank)
    step, event, rank = step[in_time], event[in_time], rank[in_time]
    comparable = _comparable(np.zeros_like(step), step, event)
    concordant, by_rank = _concordant(rank, event)
    tied = np.empty_like(concordant)
    tied[by_rank] = _comparable(rank[by_rank], step[by_rank], event[by_rank])
    return np.array([concordant, tied, comparable])[:, np.argsort(in_time)]


def _comparable(group: Array, step: Array, event: Array) -> Array:
    """Each patient's comparable pairs within their group. Patients come by group, then step."""
    group_start, group_end = _runs(group)
    step_start, step_end = _runs(group * (step.max() + 1) + step)
    deaths = np.concatenate([[0], np.cumsum(event)])
    return np.asarray(event * (group_end - step_end) + deaths[step_start] - deaths[group_start])


def _runs(keys: Array) -> tuple[Array, Array]:
    """Where the run of equal keys around each position starts and ends."""
    edges = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
    lengths = edges[1:] - edges[:-1]
    return edges[:-1].repeat(lengths), edges[1:].repeat(lengths)


def _concordant(rank: Array, event: Array) -> tuple[Array, Array]:
    """Each patient's concordant pairs, and the order by rank. Patients come in order of time.

    Sorting stably by one more bit of the rank moves a patient past exactly those who come later
    with a rank that is lower in that bit, so the moves add up to the pairs.
    """
    rank = rank.astype(np.min_scalar_type(rank.max()))
    order = place = places = np.arange(len(rank))
    deaths_to_here = np.cumsum(event)
    as_earlier, as_later = np.zeros((2, len(rank)), dtype=int)
    for bit in reversed(range(int(rank.max()).bit_length())):
        order = np.argsort(rank >> bit, kind="stable")
        new_place = np.empty_like(place)
        new_place[order] = places
        new_deaths = np.cumsum(event[order])[new_place]
        as_earlier += np.maximum(new_place - place, 0)
        as_later += np.maximum(deaths_to_here - new_deaths, 0)
        place, deaths_to_here = new_place, new_deaths
    return event * as_earlier + as_later, order
