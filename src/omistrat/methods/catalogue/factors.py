"""Latent-factor methods."""

from omistrat.integrate.factors.elm import ElmAutoencoder
from omistrat.integrate.factors.icluster import ICluster, IClusterBayes, IClusterPlus
from omistrat.integrate.factors.intnmf import IntNmf
from omistrat.integrate.factors.low_rank import LowRank
from omistrat.integrate.factors.mofa import Mofa
from omistrat.integrate.factors.multiblock import ConsensusPca, SparseMcca
from omistrat.integrate.factors.nmf import IntegrativeNmf, JointNmf, PcaNmf
from omistrat.integrate.factors.pca import Hpca
from omistrat.methods.catalogue.entry import Entry
from omistrat.partition.factors import ElmClassifier, FactorKMeans, LargestFactor
from omistrat.partition.trees import Hierarchical

_INMF = "Yang and Michailidis, Bioinformatics 32, 1-8 (2016)."

ENTRIES = [
    Entry(
        "hpca",
        Hpca(),
        FactorKMeans(),
        "Principal components of each view, then of those together; k-means.",
        "Wold, Kettaneh and Tjessem, J. Chemometrics 10, 463-482 (1996).",
    ),
    Entry(
        "jnmf",
        JointNmf(),
        FactorKMeans(),
        "Non-negative factors that all views share; k-means.",
        "Zhang et al., Nucleic Acids Res. 40, 9379-9391 (2012).",
    ),
    Entry(
        "inmf",
        IntegrativeNmf(),
        FactorKMeans(),
        "Shared and view-specific non-negative factors; k-means on the shared ones.",
        _INMF,
    ),
    Entry(
        "pca-inmf",
        PcaNmf(),
        FactorKMeans(),
        "Integrative NMF on the principal components of each view; k-means.",
        _INMF,
    ),
    Entry(
        "pca-inmf-pca",
        PcaNmf(final_pca=True),
        FactorKMeans(),
        "Integrative NMF between two rounds of principal components; k-means.",
        _INMF,
    ),
    Entry(
        "intnmf",
        IntNmf(),
        LargestFactor(),
        "Weighted joint NMF in which each patient's largest factor is their subtype.",
        "Chalise and Fridley, PLoS ONE 12, e0176278 (2017).",
    ),
    Entry(
        "icluster",
        ICluster(),
        FactorKMeans(),
        "Gaussian factors with lasso loadings; k-means.",
        "Shen, Olshen and Ladanyi, Bioinformatics 25, 2906-2912 (2009).",
    ),
    Entry(
        "icluster-plus",
        IClusterPlus(),
        FactorKMeans(),
        "Factors of continuous, 0/1 and count views, with a lasso tuned by BIC; k-means.",
        "Mo et al., PNAS 110, 4245-4250 (2013).",
    ),
    Entry(
        "icluster-bayes",
        IClusterBayes(),
        FactorKMeans(),
        "Factors with each feature's posterior probability of driving them; k-means.",
        "Mo et al., Biostatistics 19, 71-86 (2018).",
    ),
    Entry(
        "mofa",
        Mofa(),
        FactorKMeans(),
        "Sparse Bayesian factors, each active in some of the views; k-means.",
        "Argelaguet et al., Mol. Syst. Biol. 14, e8124 (2018).",
    ),
    Entry(
        "elm-cc",
        ElmAutoencoder(),
        ElmClassifier(),
        "k-means on the hidden layer of an extreme learning machine, which then classifies.",
        "Wang et al., PLoS ONE 13, e0203824 (2018).",
    ),
    Entry(
        "mocluster",
        ConsensusPca(),
        Hierarchical("ward.D"),
        "Consensus principal components of the views, sparse if asked; Ward's linkage.",
        "Meng et al., J. Proteome Res. 15, 755-765 (2016).",
    ),
    Entry(
        "lracluster",
        LowRank(),
        FactorKMeans(),
        "A low-rank model of continuous and 0/1 views together; k-means.",
        "Wu et al., BMC Genomics 16, 1022 (2015).",
    ),
    Entry(
        "mcca",
        SparseMcca(),
        FactorKMeans(),
        "Sparse canonical variates that covary most between the views; k-means.",
        "Witten and Tibshirani, Stat. Appl. Genet. Mol. Biol. 8, 28 (2009).",
    ),
]
