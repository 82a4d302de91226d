"""What a view measures, as far as its name, its features and its kind of values tell."""

import functools
import re
from typing import Literal

import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.knowledge.gene_views import choose_gene_view
from omistrat.knowledge.loci import regions

Assay = Literal["mutation", "copy number", "methylation", "miRNA", "drug response", "abundance"]

MICRO_RNA = re.compile(r"(?:^|[-_.])(?:mir|let)[-_.]?\d", re.IGNORECASE)
_MUTATION = re.compile(r"mut|maf|snv|variant", re.IGNORECASE)
_COPY_NUMBER = re.compile(r"cn[av]|copy|gistic|(?<![a-z])seg(?:ment)?s?(?![a-z])", re.IGNORECASE)
_METHYLATION = re.compile(r"meth|dnam", re.IGNORECASE)
_TRANSCRIPTS = re.compile(r"rna|expr|transcript", re.IGNORECASE)
_CHROMATIN = re.compile(r"atac|chip|peak|dnase|h3k", re.IGNORECASE)
DRUG_MEASURE = re.compile(
    r"(?<![a-z])(?:(?:ln|log|p)?_?(?:ic|ec|gi)_?50|s?dss|aac|auc|viability)(?![a-z])", re.IGNORECASE
)
_DRUG = re.compile(r"drug|compound|gdsc|ctrp", re.IGNORECASE)
_SAMPLED_FEATURES = 500


def assay_of(cohort: Cohort, view: str) -> Assay:
    """What `view` measures. Expression, protein and all that is not recognised is abundance."""
    names = cohort.views[view].columns
    sample = names[:: max(1, len(names) // _SAMPLED_FEATURES)]
    return _assay(view, cohort.kinds[view], tuple(sample))


@functools.lru_cache(maxsize=32)
def _assay(view: str, kind: Kind, names: tuple[str, ...]) -> Assay:
    features = pd.Index(names)
    if _DRUG.search(view) or DRUG_MEASURE.search(view):
        return "drug response"
    if kind == Kind.BETA or _METHYLATION.search(view):
        return "methylation"
    if _COPY_NUMBER.search(view):
        return "copy number"
    if kind == Kind.BINARY or (kind == Kind.CALLS and _MUTATION.search(view)):
        return "mutation"
    if kind in (Kind.CALLS, Kind.COPIES):
        return "copy number"
    if features.str.match(r"cg\d{6}").mean() > 0.5:
        return "methylation"
    if features.str.contains(MICRO_RNA).mean() > 0.5:
        return "miRNA"
    along_genome = regions(features)["chromosome"].notna().mean() > 0.5
    is_ratio = kind == Kind.CONTINUOUS and not _CHROMATIN.search(view)
    return "copy number" if along_genome and is_ratio else "abundance"


def views_of(cohort: Cohort, assay: Assay) -> list[str]:
    """The views that measure this, those with most patients first."""
    names = [view for view in sorted(cohort.views) if assay_of(cohort, view) == assay]
    return sorted(names, key=lambda view: -len(cohort.views[view]))


def expression_view(cohort: Cohort, named: str | None = None) -> str | None:
    """The `named` view, or else the abundances of most genes: transcripts before proteins."""
    if named is not None:
        return choose_gene_view(cohort, named)
    views = views_of(cohort, "abundance")
    for tried in ([view for view in views if _TRANSCRIPTS.search(view)], views):
        if tried and (chosen := choose_gene_view(cohort.only_views(tried))):
            return chosen
    return None
