"""The chance that a patient's subtype is right, given the views that they have."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax

from omistrat.linalg import Array, one_hot
from omistrat.methods.structure.boundaries import subtype_codes
from omistrat.methods.structure.scores import Scores
from omistrat.prepare.views import Views

_PATIENTS_PER_SUBTYPE = 5
_MOST_PEERS = 2000
_PENALTIES = np.geomspace(1e-3, 1, 7)


def given_views(confidence: pd.Series, subtypes: pd.Series, views: Views) -> pd.Series:
    """The `confidence`, and for patients who lack views what their own views support.

    Refits repeat the error of an estimated view, so they cannot tell. Instead the patients who have
    more views are classified from these views alone, each without their own label. That gives the
    chance of each subtype with these views.
    """
    presence = views.presence
    labels, names = subtype_codes(subtypes.reindex(views.patients))
    if presence.all() or len(names) < 2:
        return confidence
    scores, counts = Scores.of(views), presence.sum(axis=1)
    chances = np.full(views.n_patients, np.nan)
    enough = _PATIENTS_PER_SUBTYPE * len(names)
    for own_views, rows in scores.patterns(np.flatnonzero(labels >= 0)):
        fuller = scores.having(own_views) & (counts > len(own_views)) & (labels >= 0)
        fuller &= scores.counted
        if fuller.sum() < enough:
            continue
        peers = np.flatnonzero(fuller & (counts >= np.sort(counts[fuller])[-enough]))
        peers = peers[:: -(-len(peers) // _MOST_PEERS)]
        known, asked = (scores.points(each, own_views) for each in (peers, rows))
        found = _chances(known, one_hot(labels[peers], len(names)), asked)
        chances[rows] = found[np.arange(len(rows)), labels[rows]]
    supported = pd.Series(chances, views.patients, name=confidence.name)
    return supported.reindex(confidence.index).fillna(confidence)


def _chances(known: Array, members: Array, asked: Array) -> Array:
    """Ridge regression of the classes, made into chances by a softmax fitted to held-out values."""
    centre, shares = known.mean(axis=0), members.mean(axis=0)
    basis, singular, axes = np.linalg.svd(known - centre, full_matrices=False)
    projected = basis.T @ (members - shares)
    fits = []
    for penalty in _PENALTIES * max(singular[0] ** 2, 1e-12):
        shrinkage = singular**2 / (singular**2 + penalty)
        leverage = (basis**2 @ shrinkage + 1 / len(known))[:, None]
        held_out = (basis * shrinkage @ projected + shares - leverage * members) / (1 - leverage)
        fits.append((np.sum((held_out - members) ** 2), penalty, held_out))
    _, penalty, held_out = min(fits, key=lambda fit: fit[0])

    # One more patient in each class keeps the slope finite where the classes do not overlap.
    targets = (members * len(known) + 1) / (len(known) + len(shares))

    def loss(parameters: Array) -> tuple[float, Array]:
        logs = log_softmax(parameters[0] * held_out + parameters[1:], axis=1)
        errors = np.exp(logs) - targets
        return -np.vdot(targets, logs), np.r_[np.vdot(errors, held_out), errors.sum(axis=0)]

    bounds = [(0, None)] + [(None, None)] * len(shares)
    best = minimize(loss, np.r_[1, np.zeros(len(shares))], jac=True, bounds=bounds).x
    fitted = (asked - centre) @ axes.T * (singular / (singular**2 + penalty)) @ projected + shares
    return np.asarray(np.exp(log_softmax(best[0] * fitted + best[1:], axis=1)))
