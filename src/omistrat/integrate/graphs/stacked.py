"""The nearest-neighbour graph of the stacked views."""

from omistrat.errors import check_at_least
from omistrat.integrate.base import Graph, Integrator
from omistrat.integrate.neighbours import NEIGHBOURS
from omistrat.integrate.stack import Stack
from omistrat.prepare.views import Views


class NeighbourGraph(Integrator):
    """Link each patient to its nearest neighbours in the stacked views, with Gaussian weights.

    Parameters
    ----------
    n_neighbours
        The links of each patient; at most a quarter of the cohort.
    n_components
        The principal components in which distances are measured. By default all, or 100 where
        both patients and features number over 1,000.
    equal_views
        Give each view the same total variance, whatever its number of features.

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=NeighbourGraph(), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    def __init__(
        self,
        n_neighbours: int = NEIGHBOURS,
        n_components: int | None = None,
        equal_views: bool = False,
    ) -> None:
        self.n_neighbours = n_neighbours
        self.n_components = n_components
        self.equal_views = equal_views

    def represent(self, views: Views, seed: int) -> Graph:
        check_at_least(2, n_neighbours=self.n_neighbours)
        embedding = Stack(self.n_components, self.equal_views, None).represent(views, seed)
        return embedding.neighbour_graph(self.n_neighbours)
