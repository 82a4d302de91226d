"""The method that runs several of the others."""

from omistrat.methods.catalogue.entry import Entry
from omistrat.methods.ensemble import Ensemble
from omistrat.partition.consensus import ConsensusTree

ENTRIES = [
    Entry(
        "ensemble",
        Ensemble(),
        ConsensusTree("ward.D", "silhouette"),
        "The consensus of several methods, by default the ten of MOVICS.",
        "Lu et al., Bioinformatics 36, 5539-5541 (2020).",
    ),
]
