"""Local scaling and self-diffusion (LSSD), for tumours and for single cells."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from omistrat.errors import check_at_least, check_between
from omistrat.integrate.base import Graph, Integrator
from omistrat.integrate.graphs.affinity import LocalScaling
from omistrat.integrate.graphs.diffusion import self_diffuse
from omistrat.integrate.graphs.distances import without_rounding
from omistrat.integrate.graphs.placement import ViewLinks
from omistrat.integrate.neighbours import largest, links, nearest_others, neighbours_for
from omistrat.integrate.stack import Stack
from omistrat.linalg import Array
from omistrat.prepare.views import Views
from omistrat.progress import stage

# In a large cohort, a patient's strongest links are sought among the nearest few times as many.
_ALL_CANDIDATES_UP_TO = 1000
_CANDIDATES_PER_LINK = 4


class LSSD(Integrator):
    """Link each patient to its neighbours by locally scaled affinities, and diffuse the links.

    Past 2,500 patients, no patient × patient matrix is built.

    Parameters
    ----------
    n_neighbours
        The links of each patient. By default 20, or a third of a cohort of under 60.
    scale_rank
        A patient's scale is the distance to this nearest neighbour.
    alpha
        How far self-diffusion reaches, between 0 and 1.
    n_components
        The principal components of the stacked views in which distances are measured. None keeps
        all, as published, or 100 where both patients and features number over 1,000.

    References
    ----------
    Duan et al., Front. Genet. 12, 811043 (2022).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=LSSD(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        n_neighbours: int | None = None,
        scale_rank: int = 2,
        alpha: float = 0.8,
        n_components: int | None = 50,
    ) -> None:
        self.n_neighbours = n_neighbours
        self.scale_rank = scale_rank
        self.alpha = alpha
        self.n_components = n_components

    def represent(self, views: Views, seed: int) -> Graph:
        check_at_least(1, scale_rank=self.scale_rank)
        check_between(0, 1, alpha=self.alpha)
        n_patients = views.n_patients
        count = neighbours_for(n_patients, self.n_neighbours)
        affinity = LocalScaling(self.scale_rank)
        with stage("Finding neighbours"):
            embedding = Stack(self.n_components).represent(views, seed)
            candidates = _CANDIDATES_PER_LINK * max(count, self.scale_rank)
            if n_patients <= _ALL_CANDIDATES_UP_TO:
                candidates = n_patients - 1
            positions, squared = nearest_others(embedding.values, candidates, embedding.unknown)
        scales = affinity.scales(without_rounding(squared))
        chosen, weights = largest(affinity.weigh(squared, scales, scales[positions]), count)
        directed = links(np.take_along_axis(positions, chosen, axis=1), weights, n_patients)
        everyone = np.arange(n_patients)
        link = ViewLinks(embedding.values, everyone, affinity, scales, count, embedding.unknown)
        with stage("Diffusing"):
            return Graph(self_diffuse(directed, self.alpha), _Place(embedding.place, link))


@dataclass(frozen=True)
class _Place:
    project: Callable[[Views], Array]
    link: ViewLinks

    def __call__(self, views: Views) -> scipy.sparse.csr_array:
        return links(*self.link(self.project(views)), len(self.link.rows))
