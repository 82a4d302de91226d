"""The features that set each subtype apart."""

import numpy as np
import pandas as pd

from omistrat import plot
from omistrat.cohort import Kind
from omistrat.explain.biology import BiologySummary
from omistrat.findings import Findings
from omistrat.knowledge.labels import feature_labels
from omistrat.plot.heatmaps import split_heatmap
from omistrat.report.keys import SubtypingSummary
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic, gene_view
from omistrat.report.words import listed, sentences
from omistrat.subtypes import Subtype

_NAMED_MARKERS = 5
_LISTED = 50


class _Keys(SubtypingSummary, BiologySummary):
    """What this topic reads."""


def _marks(findings: Findings[_Keys], subtype: Subtype) -> str:
    biology, key = findings.summary.get("biology", {}), str(subtype)
    name, theme = biology.get("names", {}).get(key), biology.get("themes", {}).get(key)
    headline = biology.get("markers")
    markers, lesions = (
        _highest_features(findings, subtype) if headline is None else (headline.get(key), [])
    )
    return sentences(
        f"Resembles {name}." if name else None,
        f"High in {listed(markers[:_NAMED_MARKERS])}." if markers else None,
        f"More often altered: {listed(lesions)}." if lesions else None,
        # Where the hallmarks could be scored, they say it in better words than GO's.
        f"Enriched for {theme}." if theme and "pathways" not in findings.summary else None,
    )


def _highest_features(findings: Findings[_Keys], subtype: Subtype) -> tuple[list[str], list[str]]:
    """From the heatmap's rows, taking the views in turn: levels, and mutations."""
    heatmap = findings.tables.get("heatmap")
    if heatmap is None:
        return [], []
    rows = split_heatmap(heatmap)[0]
    own = rows[rows["subtype"] == subtype]
    own = own.iloc[own.groupby("view").cumcount().argsort(kind="stable")]
    names = pd.Series(feature_labels(own), own.index, dtype=object)
    mutated = own["view"].map(findings.summary["kinds"]) == Kind.BINARY
    if rows["view"].nunique() > 1:
        names = names.where(mutated, names + " (" + own["view"].astype(object) + ")")
    most = _NAMED_MARKERS if rows["view"].nunique() == 1 else 3
    return list(names[~mutated][:most]), list(names[mutated][:3])


def _section(page: Page[_Keys]) -> None:
    """The features that set each subtype apart."""
    section = page.section("markers", "Markers")
    if (markers := page.get("markers")) is not None:
        places = markers.groupby(["subtype", "view", "direction"]).cumcount()
        top = markers.assign(rank=places + 1)[places < _LISTED]
        best_first = top.iloc[np.lexsort([top["rank"], top["view"] != gene_view(page.findings)])]
        section.finding = "Each subtype against the other patients, ranked by effect size."
        section.figure(
            plot.markers,
            "markers",
            "Strongest markers",
            "Bars to the right are higher in the subtype, and to the left lower.",
            per=["subtype"],
            rows=top,
            spread=True,
        )
        section.table(
            "markers",
            "Top markers",
            f"The {_LISTED} highest and lowest of each subtype and view; the file has them all. "
            "The effect is signal-to-noise: the difference in means over the sum of the standard "
            "deviations. AUC is the chance that a member's value exceeds another patient's.",
            rows=best_first,
            folded=False,
        )
    section.table("subtype_names", "Names from marker sets", folded=False)


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    if "markers" in findings.tables:
        measure = findings.summary["settings"]["rank_by"]
        words = {"effect": "signal-to-noise ratio", "auc": "AUC"}.get(
            measure, "difference of means"
        )
        words += cite("golub") if measure == "effect" else ""
        yield (
            f"Markers were ranked by {words}, without p-values for any view that may have made "
            "the subtypes."
        )


MARKERS = Topic(on_subtype=_marks, section=_section, methods=_methods)
