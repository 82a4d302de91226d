"""The default method."""

from omistrat.integrate.weighted.integrator import WeightedGraphs
from omistrat.methods.auto import Auto
from omistrat.methods.catalogue.entry import Entry
from omistrat.partition.view_mixture import ViewMixture
from omistrat.prepare.step import Prepare

ENTRIES = [
    Entry(
        "auto",
        WeightedGraphs(),
        ViewMixture(),
        "Neighbour graphs of the views, weighted by their agreement, and a mixture model.",
        "The documentation of omistrat, docs/auto.md.",
        Prepare(scale="pareto"),
        Auto,
        k_range=(2, 12),
    ),
]
