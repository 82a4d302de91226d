"""Every method by name."""

from typing import Any

from omistrat.methods.catalogue import consensus, ensemble, standalone
from omistrat.methods.catalogue.entry import Entry, find_entry
from omistrat.methods.estimator import Method
from omistrat.methods.parameters import set_parameters

CATALOGUE: dict[str, Entry] = {
    entry.name: entry for family in (standalone, consensus, ensemble) for entry in family.ENTRIES
}


def get_entry(name: str) -> Entry:
    """The catalogue's entry for a name, in any letter case."""
    return find_entry(name, CATALOGUE.values())


def get_method(name: str = "auto", **parameters: Any) -> Method:
    """A method of the catalogue, ready to fit.

    Parameters
    ----------
    name
        See ``omistrat methods``.
    **parameters
        `n_clusters`, `k_range`, `random_state`, or any parameter of the method's steps.

    Examples
    --------
    >>> get_method("kmeans", n_clusters=4, select="mad", n_starts=20).n_clusters
    4
    """
    return set_parameters(get_entry(name).build(), parameters)
