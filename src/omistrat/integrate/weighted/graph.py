"""Wide neighbour graphs on directions, how far they bear each other out, and their sum."""

from dataclasses import dataclass

import numpy as np

from omistrat.integrate.weighted.profiles import padded
from omistrat.linalg import Array
from omistrat.prepare.views import Views

_BALANCING_ROUNDS = 3
_TIE = 1e-6


@dataclass(frozen=True)
class Neighbourhood:
    """The nearest `share` of the patients, and any others at a cosine above `cosine`.

    Without the second, patients with the same few mutations would link only to each other.
    """

    share: float = 0.2
    cosine: float = 0.25

    def links(self, directions: Array, known: Array) -> Array:
        """Weights (cosine − cutoff)² to the `known` patients; each row sums to 1.

        The nearest counts no more than the second, so that a patient's link to themselves or to a
        replicate is an ordinary one. Patients at the same distance get the same weight.
        """
        weights: Array = directions @ known.T
        count = min(max(3, int(self.share * len(known))) + 1, len(known) - 1)
        near = np.partition(weights, len(known) - 1 - count, axis=1)[:, -1 - count :]
        np.minimum(weights, np.partition(near, count - 1, axis=1)[:, [count - 1]], out=weights)
        weights -= np.minimum(near[:, :1], self.cosine)
        weights += _TIE
        np.maximum(weights, 0, out=weights)
        weights *= weights
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def graph(self, directions: Array) -> Array:
        """The symmetric graph with degrees near 1, less the links that chance would give.

        After centring, zero means "nothing known", which is what a lacking view contributes.
        """
        directions = directions.astype(np.float32)
        directed = self.links(directions, directions)
        np.fill_diagonal(directed, 0)
        graph: Array = directed + directed.T
        scale = np.ones(len(graph), dtype=np.float32)
        for _ in range(_BALANCING_ROUNDS):
            scale = np.sqrt(scale / (graph @ scale))
        graph *= scale
        graph *= scale[:, None]
        degrees = graph.sum(axis=1)
        graph -= np.outer(degrees, degrees / degrees.sum())
        return graph


def replication(views: Views, directions: dict[str, Array], graphs: dict[str, Array]) -> Array:
    """For each view, the mean over the others of √(I_uv I_vu).

    I_uv is Moran's I of view u's directions on view v's graph. Alone, it would favour a view that
    measures one thing, which others easily bear out.
    """
    moran = np.zeros((len(views), len(views)))
    for row, (name, view) in enumerate(views.items()):
        centred = (directions[name] - directions[name].mean(axis=0)).astype(np.float32)
        whole = padded(centred, view.rows, views.n_patients)
        for column, (other, graph) in enumerate(graphs.items()):
            values = whole[views[other].rows]
            if other != name and values.any():
                # A neighbour who lacks the view adds nothing to the sum.
                share = values.any(axis=1).mean()
                moran[row, column] = (
                    np.vdot(values, graph @ values) / np.vdot(values, values) / share
                )
    mutual: Array = np.sqrt(moran.clip(0, 1) * moran.T.clip(0, 1))
    return np.asarray(mutual.sum(axis=1) / max(1, len(views) - 1))


def fuse(views: Views, graphs: dict[str, Array], weights: Array) -> Array:
    """The weighted sum of centred graphs, scaled to have eigenvalues near 1 for clean clusters.

    Patients count by the weight of the views that they have, so that a batch in a view that many
    have alone does not become an axis.
    """
    fused = np.zeros((views.n_patients, views.n_patients), dtype=np.float32)
    for weight, (name, view) in zip(weights, views.items(), strict=True):
        pairs = np.s_[:] if len(view.rows) == views.n_patients else np.ix_(view.rows, view.rows)
        fused[pairs] += float(weight) * graphs[name]
    coverage = views.presence @ weights
    # What a clean cluster's eigenvalue would be: degrees of coverage³, weighted by themselves.
    scale = (coverage * np.sqrt((coverage**3).sum() / (coverage**6).sum())).astype(np.float32)
    fused *= scale
    fused *= scale[:, None]
    return fused
