"""Kernel methods."""

from omistrat.integrate.kernels.build import Kernels
from omistrat.integrate.kernels.ecmc import ECMC
from omistrat.integrate.kernels.mkkm import MKKM
from omistrat.methods.catalogue.entry import Entry
from omistrat.partition.kernel_kmeans import KernelKMeans

ENTRIES = [
    Entry(
        "kernel-kmeans",
        Kernels(),
        KernelKMeans(),
        "k-means on the mean of the views' kernels.",
        "Dhillon, Guan and Kulis, KDD 2004, 551-556.",
    ),
    Entry(
        "mkkm-mr",
        MKKM(),
        KernelKMeans(start="spectral", n_starts=10),
        "Kernel k-means with learned kernel weights that discount redundant kernels.",
        "Liu et al., AAAI 2016, 1888-1894.",
    ),
    Entry(
        "ecmc",
        ECMC(combination="mean"),
        KernelKMeans(),
        "Kernel k-means on the part of each kernel that agrees with the others.",
        "Cai and Li, BMC Med. Genomics 10, 75 (2017).",
    ),
]
