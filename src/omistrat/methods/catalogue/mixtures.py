"""Gaussian mixtures."""

from omistrat.integrate.stack import Stack
from omistrat.methods.catalogue.entry import Entry
from omistrat.partition.mixture import GaussianMixture

ENTRIES = [
    Entry(
        "em",
        Stack(n_components=10, winsorise=True),
        GaussianMixture("em", "tied"),
        "A Gaussian mixture on the leading principal components of the stacked views.",
        "Dempster, Laird and Rubin, J. R. Stat. Soc. B 39, 1-38 (1977).",
    ),
    Entry(
        "em-star",
        Stack(n_components=10, winsorise=True),
        GaussianMixture("em-star", "tied"),
        "The mixture of em, fitted by revisiting only the doubtful half of each cluster.",
        "Kurban, Jenne and Dalkilic, Int. J. Data Sci. Anal. 4, 83-97 (2017).",
    ),
]
