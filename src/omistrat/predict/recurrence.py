"""Do the subtypes recur in a new cohort, as groups and with the same markers?

Any classifier divides any cohort, and its groups then differ in the features that it used. Both
checks here can fail in spite of that.
"""

from typing import TypedDict

import numpy as np
import pandas as pd

from omistrat.findings import Findings
from omistrat.limits import ALPHA, MIN_SUBTYPE_SIZE
from omistrat.linalg import Array, one_hot, unit_rows
from omistrat.parallel import random_stream
from omistrat.predict.samples import FEWEST_FEATURES
from omistrat.subtypes import Subtype

FEWEST_PATIENTS = 20
PERMUTATIONS, MARKERS = 499, 20
# All organs share programmes such as proliferation and stroma. Their effects reached a correlation
# of 0.6 in cohorts of the wrong organ, and significance at far less.
LEAST_CORRELATION = 0.6
_MOST_PATIENTS, _MOST_FEATURES = 1000, 2000


class Recurrence(TypedDict):
    """The subtypes that had enough patients to be `tested`, and those that `recur`."""

    tested: list[Subtype]
    recur: list[Subtype]
    effect_correlation: float
    patients: int
    features: int


class RecurrenceSummary(TypedDict, total=False):
    """The keys that `assess_recurrence` gives."""

    recurrence: Recurrence


def draw_patients(count: int, seed: int) -> Array:
    """The positions of as many patients as the checks need."""
    return np.sort(random_stream(seed, 0).permutation(count)[:_MOST_PATIENTS])


def assess_recurrence(
    values: Array, expected: pd.DataFrame, subtypes: pd.Series, seed: int = 0
) -> Findings[RecurrenceSummary]:
    """Test each subtype's effects and in-group proportion. It recurs if its effects clearly do.

    Patients are assigned by half of the features, and the subtypes' effects are measured on the
    other half, and the other way round. The p-value of their correlation with the `expected` ones
    comes from permuting the patients. The in-group proportion is the share of a subtype's patients
    whose nearest neighbour is in it too. It is compared with groups of a like size that centroids
    with shuffled features make.

    Parameters
    ----------
    values
        Patients × features, with NaN where missing.
    expected
        Those features, by view and name, × subtypes: the centroids or the templates.
    subtypes
        Those patients' subtypes.

    Returns
    -------
    ``summary.recurrence``, and the tables ``recurrence`` and ``effects``.

    References
    ----------
    Kapp and Tibshirani, Biostatistics 8, 9-31 (2007).
    """
    frame = pd.DataFrame(values)
    spread = frame.std().to_numpy()
    strength = np.where(spread > 0, expected.std(axis=1), 0)
    kept = np.argsort(-strength, kind="stable")[: min(_MOST_FEATURES, np.count_nonzero(strength))]
    calls = expected.columns.get_indexer(pd.Index(subtypes))
    sizes = np.bincount(calls, minlength=expected.shape[1])
    tested = sizes >= MIN_SUBTYPE_SIZE
    if len(values) < FEWEST_PATIENTS or len(kept) < 2 * FEWEST_FEATURES or tested.sum() < 2:
        return Findings()
    z = np.nan_to_num((values - frame.mean().to_numpy())[:, kept] / spread[kept]).astype(np.float32)
    centroids, rng = expected.to_numpy(np.float32)[kept], random_stream(seed, 1)
    effects, correlations, p_values = _cross_fitted_effects(z, centroids, rng)
    markers = np.argsort(-np.abs(centroids), axis=0, kind="stable")[:MARKERS]
    agreeing, listed = (
        np.take_along_axis(a, markers, 0) for a in (effects * centroids > 0, centroids != 0)
    )
    proportions, proportion_p = _in_group_proportions(z, centroids, calls, rng)
    table = pd.DataFrame(
        {
            "subtype": expected.columns,
            "patients": sizes,
            "effect_correlation": correlations,
            "p_value": p_values,
            "recurs": (p_values < ALPHA) & (correlations > LEAST_CORRELATION),
            "markers_recurring": agreeing.sum(axis=0) / np.maximum(listed.sum(axis=0), 1),
            "in_group_proportion": proportions,
            "in_group_p_value": proportion_p,
        }
    )[tested].round(4)
    long = pd.concat(
        pd.DataFrame(
            {"subtype": subtype, "expected": centroids[:, i], "observed": effects[:, i]},
            expected.index[kept],
        )
        for i, subtype in enumerate(expected.columns)
        if tested[i]
    )
    summary: Recurrence = {
        "tested": table["subtype"].tolist(),
        "recur": table["subtype"][table["recurs"]].tolist(),
        "effect_correlation": round(float(table["effect_correlation"].mean()), 4),
        "patients": len(z),
        "features": len(kept),
    }
    long = long.astype({"expected": float, "observed": float}).round(3).reset_index()
    return Findings({"recurrence": summary}, {"recurrence": table, "effects": long})


def _nearest(z: Array, centroids: Array) -> Array:
    """By correlation, for centroids that are features × subtypes, or several sets of those."""
    directions = unit_rows(centroids.mT - centroids.mT.mean(axis=-1, keepdims=True))
    products = directions.reshape(-1, z.shape[1]) @ z.T
    return np.asarray(products.reshape(*directions.shape[:-1], -1).argmax(axis=-2))


def _cross_fitted_effects(
    z: Array, centroids: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Features × subtypes of mean z-scores, their correlations with `centroids`, and p-values."""
    n_patients, n_subtypes = len(z), centroids.shape[1]
    orders = rng.permuted(np.tile(np.arange(n_patients), (PERMUTATIONS + 1, 1)), axis=1)
    orders[0] = np.arange(n_patients)
    effects = np.zeros((PERMUTATIONS + 1, n_subtypes, z.shape[1]), np.float32)
    # Features stand in order of strength, so that alternate ones make two like halves.
    for first in (0, 1):
        members = one_hot(_nearest(z[:, first::2], centroids[first::2]), n_subtypes)
        weights = (members / np.maximum(members.sum(axis=0), 1)).astype(np.float32)[orders].mT
        means = weights.reshape(-1, n_patients) @ np.ascontiguousarray(z[:, 1 - first :: 2])
        effects[:, :, 1 - first :: 2] = means.reshape(*weights.shape[:2], -1)
    found = unit_rows(effects - effects.mean(axis=2, keepdims=True))
    correlations = np.einsum("pkf,kf->pk", found, unit_rows((centroids - centroids.mean(axis=0)).T))
    return (
        effects[0].T,
        correlations[0].astype(float),
        (correlations >= correlations[0]).mean(axis=0),
    )


def _in_group_proportions(
    z: Array, centroids: Array, calls: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    directions = unit_rows(z - z.mean(axis=1, keepdims=True))
    similarities = directions @ directions.T
    np.fill_diagonal(similarities, -np.inf)
    neighbours = similarities.argmax(axis=1)
    shuffled = np.stack([rng.permutation(centroids) for _ in range(PERMUTATIONS)])
    groups = np.vstack([calls, _nearest(z, shuffled)])
    members = one_hot(groups, centroids.shape[1])
    sizes = members.sum(axis=1)
    shares = np.einsum("pnk,pn->pk", members, groups == groups[:, neighbours]) / np.maximum(
        sizes, 1
    )
    # A larger group holds more of its neighbours by chance. So each is set against the tenth of
    # the null groups that is nearest in size, after allowing for what chance gives.
    excess = (shares - sizes / len(z)) / np.maximum(1 - sizes / len(z), 1e-9)
    gaps = np.abs(sizes[1:].ravel() - sizes[0][:, None])
    alike = np.argsort(gaps, axis=1, kind="stable")[:, : max(gaps.shape[1] // 10, 99)]
    reached = (excess[1:].ravel()[alike] >= excess[0][:, None]).sum(axis=1)
    return shares[0], (reached + 1) / (alike.shape[1] + 1)
