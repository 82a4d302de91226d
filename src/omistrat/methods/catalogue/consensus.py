"""Methods that vote over many clusterings."""

from omistrat.methods.catalogue.entry import Entry
from omistrat.methods.resampling import Resampling
from omistrat.methods.view_clusters import ClusterOfClusters, StableClusters
from omistrat.partition.consensus import ConsensusTree
from omistrat.partition.kmeans import KMeans

ENTRIES = [
    Entry(
        "consensus",
        Resampling(),
        ConsensusTree(),
        "The consensus of a base method, by default k-means, over subsamples of the patients.",
        "Monti et al., Mach. Learn. 52, 91-118 (2003).",
    ),
    Entry(
        "ensemble-kmeans",
        Resampling(n_resamples=100, fraction=1.0, n_starts=1),
        ConsensusTree(),
        "The consensus of many single starts of k-means on all patients.",
        "Fred and Jain, IEEE Trans. Pattern Anal. Mach. Intell. 27, 835-850 (2005).",
    ),
    Entry(
        "coca",
        ClusterOfClusters(),
        ConsensusTree(criterion="silhouette"),
        "k-means in each view, then the consensus of k-means on those clusters.",
        "Hoadley et al., Cell 158, 929-944 (2014).",
    ),
    Entry(
        "pins",
        StableClusters(),
        KMeans(),
        "The clusters of each view that best withstand noise, joined by k-means.",
        "Nguyen et al., Genome Res. 27, 2025-2039 (2017).",
    ),
]
