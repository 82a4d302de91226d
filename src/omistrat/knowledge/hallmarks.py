"""The hallmark gene sets of MSigDB, under the names that an oncologist would use."""

import functools
from dataclasses import replace

import pandas as pd

from omistrat.knowledge.gene_sets import GeneSets, read_gmt
from omistrat.knowledge.store import BUNDLED

# Each set's name, and the theme that it stands for in a sentence. A set without a theme is
# too far from cancer, or too hard to read, to describe a subtype by.
_HALLMARKS: dict[str, tuple[str, str | None]] = {
    "ADIPOGENESIS": ("Adipogenesis", "lipid metabolism"),
    "ALLOGRAFT_REJECTION": ("Allograft rejection", "immune infiltration"),
    "ANDROGEN_RESPONSE": ("Androgen response", "androgen response"),
    "ANGIOGENESIS": ("Angiogenesis", "angiogenesis"),
    "APICAL_JUNCTION": ("Apical junction", None),
    "APICAL_SURFACE": ("Apical surface", None),
    "APOPTOSIS": ("Apoptosis", None),
    "BILE_ACID_METABOLISM": ("Bile acid metabolism", "lipid metabolism"),
    "CHOLESTEROL_HOMEOSTASIS": ("Cholesterol homeostasis", "lipid metabolism"),
    "COAGULATION": ("Coagulation", None),
    "COMPLEMENT": ("Complement", "inflammation"),
    "DNA_REPAIR": ("DNA repair", "DNA repair"),
    "E2F_TARGETS": ("E2F targets", "proliferation"),
    "EPITHELIAL_MESENCHYMAL_TRANSITION": ("Epithelial-mesenchymal transition", "EMT/stroma"),
    "ESTROGEN_RESPONSE_EARLY": ("Oestrogen response, early", "oestrogen response"),
    "ESTROGEN_RESPONSE_LATE": ("Oestrogen response, late", "oestrogen response"),
    "FATTY_ACID_METABOLISM": ("Fatty acid metabolism", "lipid metabolism"),
    "G2M_CHECKPOINT": ("G2/M checkpoint", "proliferation"),
    "GLYCOLYSIS": ("Glycolysis", "glycolysis"),
    "HEDGEHOG_SIGNALING": ("Hedgehog signalling", "Hedgehog signalling"),
    "HEME_METABOLISM": ("Haem metabolism", None),
    "HYPOXIA": ("Hypoxia", "hypoxia"),
    "IL2_STAT5_SIGNALING": ("IL-2/STAT5 signalling", "immune infiltration"),
    "IL6_JAK_STAT3_SIGNALING": ("IL-6/JAK/STAT3 signalling", "inflammation"),
    "INFLAMMATORY_RESPONSE": ("Inflammatory response", "inflammation"),
    "INTERFERON_ALPHA_RESPONSE": ("Interferon alpha response", "interferon response"),
    "INTERFERON_GAMMA_RESPONSE": ("Interferon gamma response", "interferon response"),
    "KRAS_SIGNALING_DN": ("KRAS signalling, genes down", None),
    "KRAS_SIGNALING_UP": ("KRAS signalling, genes up", None),
    "MITOTIC_SPINDLE": ("Mitotic spindle", "proliferation"),
    "MTORC1_SIGNALING": ("mTORC1 signalling", "PI3K/mTOR signalling"),
    "MYC_TARGETS_V1": ("MYC targets, V1", "MYC activity"),
    "MYC_TARGETS_V2": ("MYC targets, V2", "MYC activity"),
    "MYOGENESIS": ("Myogenesis", None),
    "NOTCH_SIGNALING": ("Notch signalling", "Notch signalling"),
    "OXIDATIVE_PHOSPHORYLATION": ("Oxidative phosphorylation", "oxidative phosphorylation"),
    "P53_PATHWAY": ("p53 pathway", "p53 signalling"),
    "PANCREAS_BETA_CELLS": ("Pancreas beta cells", None),
    "PEROXISOME": ("Peroxisome", None),
    "PI3K_AKT_MTOR_SIGNALING": ("PI3K/AKT/mTOR signalling", "PI3K/mTOR signalling"),
    "PROTEIN_SECRETION": ("Protein secretion", None),
    "REACTIVE_OXYGEN_SPECIES_PATHWAY": ("Reactive oxygen species", "oxidative stress response"),
    "SPERMATOGENESIS": ("Spermatogenesis", None),
    "TGF_BETA_SIGNALING": ("TGF-beta signalling", "TGF-beta signalling"),
    "TNFA_SIGNALING_VIA_NFKB": ("TNF signalling via NF-kB", "inflammation"),
    "UNFOLDED_PROTEIN_RESPONSE": ("Unfolded protein response", None),
    "UV_RESPONSE_DN": ("UV response, genes down", None),
    "UV_RESPONSE_UP": ("UV response, genes up", None),
    "WNT_BETA_CATENIN_SIGNALING": ("Wnt/beta-catenin signalling", "Wnt signalling"),
    "XENOBIOTIC_METABOLISM": ("Xenobiotic metabolism", None),
}
THEMES = {name: theme for name, theme in _HALLMARKS.values() if theme}


@functools.cache
def hallmarks() -> GeneSets:
    """The 50 bundled sets. Their `names` are the keys of `THEMES`."""
    sets = read_gmt(BUNDLED / "hallmark.gmt")
    names = [_HALLMARKS[term.removeprefix("HALLMARK_")][0] for term in sets.terms]
    return replace(sets, names=pd.Index(names))
