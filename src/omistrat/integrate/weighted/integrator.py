"""The views' graphs summed, and every patient placed among their eigenvectors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.errors import check_at_least, check_between
from omistrat.findings import Findings
from omistrat.integrate.base import Embedding, Integrator, Representation
from omistrat.integrate.weighted.gaps import find_gaps, set_apart
from omistrat.integrate.weighted.graph import Neighbourhood, fuse, replication
from omistrat.integrate.weighted.profiles import Normalisation, NormalisedView, Profile, confirmed
from omistrat.limits import check_dense
from omistrat.linalg import Array, top_eigenpairs
from omistrat.prepare.views import Views

# Eigenvectors come in batches, so that the result at one k does not depend on the others asked for.
_EIGENVECTORS = 12
_BLOCK_PATIENTS = 1000


@dataclass(frozen=True)
class Block:
    """Directions in one view, or across its gaps, of the patients at `rows`."""

    directions: Array
    rows: Array
    weight: float
    binary: bool


@dataclass(frozen=True)
class Blocks:
    """Gives any patients' blocks, in one order. That of a view which none of them has is empty."""

    profiles: list[Profile]
    weights: list[float]
    binary: list[bool]

    def __call__(self, views: Views) -> list[Block]:
        blocks = []
        for profile, weight, binary in zip(self.profiles, self.weights, self.binary, strict=True):
            directions, rows = np.zeros((0, len(profile.centre) + 1)), np.zeros(0, dtype=int)
            if view := views.get(profile.view):
                directions, rows = profile(view.values), view.rows
            blocks.append(Block(directions, rows, weight, binary))
        return blocks


@dataclass(frozen=True, kw_only=True)
class FusedGraph(Embedding):
    """Patients among the eigenvectors of the views' summed graph, and in each view.

    Attributes
    ----------
    blocks, blocks_of
        The training patients' blocks, and the way to those of new patients.
    graph, eigenvalues
        The centred sum, and its largest eigenvalues.
    """

    blocks: list[Block]
    blocks_of: Blocks
    graph: Array
    eigenvalues: Array


class WeightedGraphs(Integrator):
    """Sum the views' neighbour graphs, trusting each feature and view as far as others confirm it.

    docs/auto.md gives the formulas. No step depends on the seed. The tables are
    ``view_weights(view, weight, replication, dimensions, signal, gaps)`` and
    ``spectrum(dimension, eigenvalue)``.

    Parameters
    ----------
    n_components
        The principal components of each view.
    clip
        Values are clipped at this many standard deviations.
    few_features
        A view of about this many features keeps part of each patient's mean and length.
    weight_floor
        Added to R² and replication, and its square to signal, so that nothing gets no weight.
    feature_power, view_power
        How sharply features and views are weighted; 0 weights all alike.
    neighbour_share, neighbour_cosine
        A patient links to this share of the others, and to all at a higher cosine than this.
    gap_width
        Groups this many standard deviations apart stay apart, also under stronger gradients.

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> fit = Method(integrate=WeightedGraphs(), n_clusters=3).fit(simulate_cohort())
    >>> fit.findings_.tables["view_weights"]["weight"].round(1).tolist()
    [0.3, 0.3, 0.3]
    """

    compares_pairs = True

    def __init__(
        self,
        n_components: int = 30,
        clip: float = 2.0,
        few_features: float = 10.0,
        weight_floor: float = 0.05,
        feature_power: float = 0.25,
        view_power: float = 1.0,
        neighbour_share: float = Neighbourhood.share,
        neighbour_cosine: float = Neighbourhood.cosine,
        gap_width: float = 7.0,
    ) -> None:
        self.n_components = n_components
        self.clip = clip
        self.few_features = few_features
        self.weight_floor = weight_floor
        self.feature_power = feature_power
        self.view_power = view_power
        self.neighbour_share = neighbour_share
        self.neighbour_cosine = neighbour_cosine
        self.gap_width = gap_width

    def represent(self, views: Views, seed: int) -> Representation:
        return self.represent_each(views, [2], seed)[2]

    def represent_each(
        self, views: Views, ks: Sequence[int], seed: int
    ) -> dict[int, Representation]:
        self._check_parameters()
        check_dense(views.n_patients, "This method", len(views) + 2)
        normalised = {
            name: NormalisedView.learn(
                view, Normalisation.learn(view, self.clip, self.few_features), self.n_components
            )
            for name, view in views.items()
        }
        profiles = [self._profile(views, normalised, name) for name in views]
        directions = {each.view: each(views[each.view].values) for each in profiles}
        neighbourhood = Neighbourhood(self.neighbour_share, self.neighbour_cosine)
        graphs = {name: neighbourhood.graph(each) for name, each in directions.items()}

        signal = np.array([each.signal() for each in normalised.values()])
        by_view = self._view_weights(views, directions, graphs, signal)
        weights = by_view["weight"].to_numpy()
        graph = fuse(views, graphs, weights)
        if gaps := find_gaps(normalised.values(), self.gap_width, self.neighbour_share):
            graph = set_apart(graph, gaps)
        counts = {each.profile.view: each.sides.shape[1] for each in gaps}
        by_view["gaps"] = [counts.get(name, 0) for name in views]

        blocks = [
            Block(directions[name], view.rows, weight, binary=view.kind == Kind.BINARY)
            for weight, (name, view) in zip(weights, views.items(), strict=True)
        ]
        for each in gaps:
            profiles.append(each.profile)
            across = each.profile(views[each.profile.view].values)
            blocks.append(Block(across, each.rows, 1.0, binary=False))
        blocks_of = Blocks(profiles, [b.weight for b in blocks], [b.binary for b in blocks])

        def embed(count: int) -> FusedGraph:
            values, vectors = (each.astype(float) for each in top_eigenpairs(graph, count))
            coordinates = vectors * np.abs(values) * np.sqrt(len(vectors))
            place = _Placement(blocks_of, blocks, neighbourhood, coordinates)
            spectrum = pd.DataFrame({"dimension": np.arange(len(values)) + 1, "eigenvalue": values})
            return FusedGraph(
                place.locate(blocks, views.n_patients),
                place,
                Findings(tables={"view_weights": by_view, "spectrum": spectrum}),
                blocks=blocks,
                blocks_of=blocks_of,
                graph=graph,
                eigenvalues=values,
            )

        batches = {k: math.ceil(k / _EIGENVECTORS) * _EIGENVECTORS for k in ks}
        found = {count: embed(count) for count in set(batches.values())}
        return {k: found[count] for k, count in batches.items()}

    def _view_weights(
        self, views: Views, directions: dict[str, Array], graphs: dict[str, Array], signal: Array
    ) -> pd.DataFrame:
        """Replication is mutual, so between two views their signal and their breadth decide."""
        replicated = replication(views, directions, graphs)
        dimensions = np.array([_effective_dimensions(each) for each in directions.values()])
        floor = self.weight_floor
        merit = (replicated + floor) ** 2 * (signal + floor**2) * np.sqrt(dimensions)
        weights = merit**self.view_power / (merit**self.view_power).sum()
        columns = {"replication": replicated, "dimensions": dimensions, "signal": signal}
        return pd.DataFrame({"view": list(views), "weight": weights, **columns})

    def _profile(self, views: Views, normalised: dict[str, NormalisedView], name: str) -> Profile:
        weights = None
        if len(views) > 1 and self.feature_power:
            r_squared = confirmed(views, normalised, name, self.n_components)
            weights = (r_squared + self.weight_floor) ** self.feature_power
        return normalised[name].profile(weights, self.n_components, self.few_features)

    def _check_parameters(self) -> None:
        check_at_least(1, n_components=self.n_components)
        check_between(0, 1, neighbour_share=self.neighbour_share, weight_floor=self.weight_floor)
        check_between(0, np.inf, clip=self.clip, gap_width=self.gap_width)
        check_between(0, np.inf, few_features=self.few_features)
        check_between(-1, np.inf, neighbour_cosine=self.neighbour_cosine)
        check_between(-1, 20, feature_power=self.feature_power, view_power=self.view_power)


def _effective_dimensions(directions: Array) -> float:
    """(Σ λ)² / Σ λ² over the eigenvalues of the covariance."""
    covariance = np.atleast_2d(np.cov(directions.T))
    return max(1.0, float(np.trace(covariance) ** 2 / max(np.sum(covariance**2), 1e-100)))


@dataclass(frozen=True)
class _Placement:
    """Places any patient at the weighted mean of their neighbours, in the views that they have."""

    blocks_of: Blocks
    known: list[Block]
    neighbourhood: Neighbourhood
    coordinates: Array

    def __call__(self, views: Views) -> Array:
        return self.locate(views.placed_by(self.blocks_of), views.n_patients)

    def locate(self, blocks: list[Block], n_patients: int) -> Array:
        points, weights = np.zeros((n_patients, self.coordinates.shape[1])), np.zeros(n_patients)
        for block, known in zip(blocks, self.known, strict=True):
            weights[block.rows] += block.weight
            coordinates = block.weight * self.coordinates[known.rows]
            for start in range(0, len(block.rows), _BLOCK_PATIENTS):
                part = slice(start, start + _BLOCK_PATIENTS)
                links = self.neighbourhood.links(block.directions[part], known.directions)
                points[block.rows[part]] += links @ coordinates
        return points / weights[:, None]
