"""Classic clusterers on the stacked views."""

from omistrat.integrate.graphs.stacked import NeighbourGraph
from omistrat.integrate.stack import Stack
from omistrat.methods.catalogue.entry import Entry
from omistrat.partition.kmeans import KMeans
from omistrat.partition.louvain import Louvain
from omistrat.partition.spectral import Spectral
from omistrat.partition.trees import Diana, Hierarchical

ENTRIES = [
    Entry(
        "kmeans",
        Stack(),
        KMeans(),
        "k-means on the stacked views.",
        "Arthur and Vassilvitskii, SODA 2007, 1027-1035.",
    ),
    Entry(
        "hierarchical",
        Stack(rotate=None),
        Hierarchical(),
        "Agglomerative clustering of the stacked views, by default with Ward's linkage.",
        "Ward, J. Am. Stat. Assoc. 58, 236-244 (1963).",
    ),
    Entry(
        "diana",
        Stack(rotate=None, winsorise=True),
        Diana(),
        "Divisive clustering of the stacked views.",
        "Kaufman and Rousseeuw, Finding Groups in Data (Wiley, 1990), chapter 6.",
    ),
    Entry(
        "spectral",
        NeighbourGraph(),
        Spectral(),
        "Spectral clustering of the nearest-neighbour graph of the stacked views.",
        "Yu and Shi, ICCV 2003, 313-319.",
    ),
    Entry(
        "louvain",
        Stack(rotate=None),
        Louvain(),
        "Communities in the shared-neighbour graph of the stacked views.",
        "Blondel et al., J. Stat. Mech. P10008 (2008).",
    ),
]
