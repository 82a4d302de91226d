"""The microenvironment: tumour purity, and the immune and stromal cells in each sample."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypedDict

import pandas as pd

from omistrat.cohort import Cohort, as_cohort
from omistrat.errors import InputError, examples
from omistrat.explain.labels import circular_views
from omistrat.explain.scores import compare_scores
from omistrat.explain.tables import filled_tables
from omistrat.findings import Findings
from omistrat.knowledge.assays import expression_view, views_of
from omistrat.knowledge.gene_views import count_genes
from omistrat.parallel import one_blas_thread
from omistrat.prepare.infiltration import (
    FEWEST_MARKERS,
    POPULATIONS,
    Markers,
    immune_score_from_methylation,
)
from omistrat.prepare.purity import Purity, tumour_purity

SCORES = ("purity", "immune", "stromal", *POPULATIONS)


class MicroenvironmentSources(TypedDict):
    """Where the scores came from, and how many markers of each population were measured.

    Without a `view` of expression, the immune score may come from one of `methylation`.
    """

    purity_measured: bool
    purity_source: str | None
    view: str | None
    methylation: str | None
    markers: dict[str, int]


class MicroenvironmentSummary(TypedDict, total=False):
    """The keys that the microenvironment gives."""

    microenvironment: MicroenvironmentSources


@dataclass(frozen=True)
class _Estimate:
    table: pd.DataFrame
    purity: Purity | None
    sources: MicroenvironmentSources
    notes: list[str]


@one_blas_thread()
def estimate_microenvironment(cohort: Any, *, view: str | None = None) -> pd.DataFrame:
    """Each patient's tumour purity, immune and stromal scores, and main populations.

    Purity comes from a clinical column named so; else from expression, as the absence of
    lymphoid, myeloid and stromal markers; else from methylation. Methylation whose features name
    their genes also gives the immune score. The other scores need expression.
    All but a measured purity are relative: standard deviations from this cohort's mean. They are
    meant for solid tumours.

    Parameters
    ----------
    cohort
        A `Cohort`, named views, or one matrix with patients in rows.
    view
        The view of expression; by default the one with most genes.

    Returns
    -------
    pandas.DataFrame
        Patients × ``purity``, ``immune``, ``stromal`` and nine populations. A score with under
        three measured markers is missing.

    References
    ----------
    The markers are mostly MCP-counter's: Becht et al., Genome Biol. 17, 218 (2016).

    Examples
    --------
    >>> from omistrat import load_demo
    >>> table = estimate_microenvironment(load_demo())
    >>> bool(table["purity"].corr(table["immune"]) < -0.5)
    True
    """
    cohort = as_cohort(cohort)
    found = _estimate(cohort.canonical(), view)
    if found.table.empty:
        raise InputError(found.notes[0])
    return found.table.reindex(cohort.patients)


def describe_microenvironment(
    cohort: Cohort, labels: pd.Series, built_from: Collection[str] | None, view: str | None
) -> Findings[MicroenvironmentSummary]:
    """The tables ``microenvironment`` and ``microenvironment_by_subtype``."""
    found, circular = _estimate(cohort.canonical(), view), circular_views(cohort, built_from)
    if found.table.empty:
        return Findings(notes={"microenvironment": found.notes})
    used = {found.sources["view"], found.sources["methylation"]}
    used.update([] if found.purity is None else found.purity.sources)
    # A measured purity may have helped to make the subtypes too, if every view did.
    testable = not used & circular and len(circular) < len(cohort.views)
    tables = filled_tables(
        microenvironment=found.table.reset_index(),
        microenvironment_by_subtype=compare_scores(found.table, labels, "score", testable=testable),
    )
    return Findings({"microenvironment": found.sources}, tables, {"microenvironment": found.notes})


def _estimate(cohort: Cohort, named: str | None) -> _Estimate:
    view, purity = expression_view(cohort, named), tumour_purity(cohort, named)
    markers = None if view is None else Markers(cohort, view)
    table, notes = pd.DataFrame(index=cohort.patients), []
    counts = {} if markers is None else markers.counts()
    lacking = "immune or stromal scores" if purity else "purity, immune or stromal scores"
    methylation = None
    if purity and (markers is None or markers.objection()):
        for name in views_of(cohort, "methylation"):
            if (immune := immune_score_from_methylation(cohort, name, purity.values)) is not None:
                table["immune"], methylation, lacking = immune.round(4), name, "stromal scores"
                break
    if markers is None:
        notes.append(
            f"There are no {lacking}, since no view has the expression of enough human genes: "
            f"{count_genes(cohort)}."
        )
    elif objection := markers.objection():
        notes.append(f"{view} gives no {lacking}: {objection}.")
        view = None
    else:
        table = table.join(markers.scores().round(4))
        if few := [
            f"{population_name(n)} ({count})" for n, count in counts.items() if n not in table
        ]:
            notes.append(
                f"A population needs {FEWEST_MARKERS} measured markers for a score. {view} has "
                f"fewer for {', '.join(few)}."
            )
    if purity is not None:
        table["purity"] = purity.values.round(4)
        for source, count in purity.sources.value_counts().drop(purity.source).items():
            notes.append(
                f"For {count:,} patients whom {examples([purity.source])} leaves without a purity, "
                f"it is estimated from {source} and put on the same scale."
            )
    sources: MicroenvironmentSources = {
        "purity_measured": purity is not None and purity.measured,
        "purity_source": None if purity is None else purity.source,
        "view": view,
        "methylation": methylation,
        "markers": counts,
    }
    return _Estimate(
        table if table.empty else table.reindex(columns=SCORES), purity, sources, notes
    )


def population_name(column: str) -> str:
    """A column of `SCORES` as a sentence has it: ``"NK cells"``, ``"dendritic cells"``."""
    return " ".join(word.upper() if len(word) < 3 else word for word in column.split("_"))
