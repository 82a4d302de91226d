"""Which of a cohort's views measures genes."""

import re
from collections.abc import Collection

import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.errors import check_choice, examples
from omistrat.knowledge.genes import describe_genes, gene_keys, to_symbols

_EXPRESSION_KINDS = (Kind.COUNTS, Kind.LINEAR, Kind.CONTINUOUS)
_NOT_EXPRESSION = re.compile(r"meth|cn[av]|copy|gistic", re.IGNORECASE)
_LEAST_GENES = 5
_LEAST_RESOLVED, _LEAST_CODING = 0.3, 0.1


def recognised_genes(features: pd.Index, also: Collection[str] = ()) -> pd.Index:
    """The distinct protein-coding human genes among some features, and any that are in `also`."""
    keys = pd.Index(gene_keys(features)).unique()
    coding = (describe_genes(keys)["type"] == "protein-coding").to_numpy()
    recognised: pd.Index = keys[coding | keys.isin(also)]
    return recognised


def choose_gene_view(
    cohort: Cohort, named: str | None = None, also: Collection[str] = ()
) -> str | None:
    """The `named` view, or else the one with most `recognised_genes`, expression before others."""
    if named is not None:
        check_choice("view", named, cohort.views)
        return named
    merits = {}
    for name, frame in sorted(cohort.views.items()):
        genes, kind = recognised_genes(frame.columns, also), cohort.kinds[name]
        # Among other ids, and another species' above all, some always look like human genes.
        symbols = to_symbols(frame.columns)
        enough = symbols.notna().mean() >= _LEAST_RESOLVED
        enough &= len(genes) >= max(_LEAST_GENES, _LEAST_CODING * symbols.nunique())
        if kind not in (Kind.BINARY, Kind.CALLS) and (
            enough or genes.isin(also).sum() >= _LEAST_GENES
        ):
            expression = kind in _EXPRESSION_KINDS and not _NOT_EXPRESSION.search(name)
            merits[name] = (bool(enough), expression, len(genes))
    return max(merits, key=merits.__getitem__, default=None)


def count_genes(cohort: Cohort, also: Collection[str] = ()) -> str:
    """How many genes each view has, for a message: ``mrna 0 of 200 (such as 'x1')``."""
    return "; ".join(
        f"{name} {len(recognised_genes(frame.columns, also)):,} of {frame.shape[1]:,} "
        f"(its first id is {examples(frame.columns[:1])})"
        for name, frame in cohort.views.items()
    )
