"""Options for testing and interpreting genes."""

import os
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from omistrat.options import File, Names, Options, Source, as_source, option


def _as_sources(value: Any) -> Any:
    items = [value] if isinstance(value, str | os.PathLike) else value
    if not isinstance(items, list | tuple):
        return items
    sources = [as_source(item) for item in items]
    return [
        part for each in sources for part in (each.split(",") if isinstance(each, str) else [each])
    ]


def _as_aspects(value: Any) -> Any:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return items
    return [part.strip().upper() for item in items for part in str(item).split(",")]


_PANEL = "Biology"


class GeneOptions(Options):
    """How genes are tested and interpreted."""

    gene_sets: Annotated[Sequence[Source], BeforeValidator(_as_sources)] | None = option(
        None,
        "GMT files, hallmark, reactome, wikipathways, diseases or none; by default all that are "
        "downloaded. GO is always tested.",
        _PANEL,
    )
    go: Source | None = option(
        None, "An OBO file, or bundled; by default the downloaded GO, if any.", _PANEL
    )
    go_annotations: File | None = option(None, "A GAF file.", _PANEL)
    go_aspects: Annotated[Sequence[Literal["BP", "MF", "CC"]], BeforeValidator(_as_aspects)] = (
        option(
            ["BP", "MF", "CC"], "The first also serves GSEA and similarity.", _PANEL, min_length=1
        )
    )
    go_measure: Literal["wang", "resnik", "lin"] = option("wang", "GO similarity.", _PANEL)
    network: Source | None = option(
        None, "An edge list, string or none; by default STRING, if downloaded.", _PANEL
    )
    gene_view: str | None = option(None, "The view whose genes are interpreted.", _PANEL)
    top_genes: int = option(50, "Top genes in each direction.", _PANEL, ge=1, le=1000)
    enrichment_genes: int = option(
        200, "The most genes in a list tested for enrichment.", _PANEL, ge=1
    )
    network_genes: int = option(20, "Top genes in each network.", _PANEL, ge=1, le=1000)
    min_fold_change: float | None = option(
        None,
        "The least |log2 fold change|, or difference of logged values, to call up or down; by "
        "default 1 for counts and abundances, and one standard deviation for other values.",
        _PANEL,
        ge=0,
    )
    trend: bool = option(False, "Let limma's prior variance follow the mean.", _PANEL)
    ease: bool = option(False, "Test enrichment by DAVID's EASE score.", _PANEL)
    gsea_draws: int | None = option(
        None,
        "Random sets that normalise an enrichment score, by default 1,000; 0 skips GSEA.",
        _PANEL,
        ge=0,
        le=10**6,
    )
    biomarkers: Names = option([], "Rank the top genes by their GO similarity to these.", _PANEL)
