"""The default method."""

from omistrat.integrate.accord import Accord
from omistrat.methods.auto import Auto
from omistrat.methods.catalogue.entry import Entry
from omistrat.partition.leading import LeadingMixture
from omistrat.prepare.step import Prepare

ENTRIES = [
    Entry(
        "auto",
        Accord(),
        LeadingMixture(),
        "Neighbour graphs of the views, weighted by their agreement.",
        "This project; see docs/auto.md.",
        Prepare(scale="pareto"),
        Auto,
    ),
]
