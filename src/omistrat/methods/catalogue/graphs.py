"""Methods that fuse similarity graphs."""

from omistrat.integrate.graphs.anf import ANF
from omistrat.integrate.graphs.cimlr import CIMLR
from omistrat.integrate.graphs.lssd import LSSD
from omistrat.integrate.graphs.nemo import NEMO
from omistrat.integrate.graphs.snf import SNF, LocalScalingSNF
from omistrat.methods.catalogue.entry import Entry
from omistrat.partition.spectral import Spectral

_SNF = "Wang et al., Nat. Methods 11, 333-337 (2014)."
_LSSD = "Duan et al., Front. Genet. 12, 811043 (2022)."
_LS_SNF = "Duan et al., J. Comput. Biol., doi:10.1089/cmb.2019.0252 (2020)."

ENTRIES = [
    Entry(
        "snf",
        SNF(),
        Spectral(),
        "Similarity network fusion, then spectral clustering.",
        _SNF,
    ),
    Entry(
        "anf",
        ANF(),
        Spectral(),
        "Affinity network fusion by a two-step random walk, then spectral clustering.",
        "Ma and Zhang, Methods 145, 16-24 (2018).",
    ),
    Entry(
        "nemo",
        NEMO(),
        Spectral(criterion="weighted-eigengap"),
        "Neighbourhoods averaged over the views that two patients share, then spectral clustering.",
        "Rappoport and Shamir, Bioinformatics 35, 3348-3356 (2019).",
    ),
    Entry(
        "lssd",
        LSSD(),
        Spectral(criterion="rotation"),
        "Locally scaled affinities with self-diffusion, then spectral clustering.",
        _LSSD,
    ),
    Entry(
        "ls-snf",
        LocalScalingSNF(),
        Spectral(),
        "Similarity network fusion of locally scaled affinities, then spectral clustering.",
        _LS_SNF,
    ),
    Entry(
        "ls-snf-sd",
        LocalScalingSNF(self_diffusion=True),
        Spectral(criterion="rotation"),
        "Fusion of locally scaled affinities with self-diffusion, then spectral clustering.",
        _LS_SNF,
    ),
    Entry(
        "cimlr",
        CIMLR(),
        Spectral(),
        "A graph of k blocks learned from many weighted kernels, then spectral clustering.",
        "Ramazzotti et al., Nat. Commun. 9, 4453 (2018).",
        # Each of its rounds takes cubic time.
        n_landmarks=1500,
    ),
]
