"""The features that set each subtype apart."""

from omistrat import plot
from omistrat.findings import Findings
from omistrat.knowledge.labels import feature_labels
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.topics.differential import best_first
from omistrat.report.words import listed, percent, sentences
from omistrat.subtypes import Subtype

_NAMED_MARKERS = 5
_MARKED_EXCESS = 0.3


def _marks(findings: Findings, subtype: Subtype) -> str:
    biology, key = findings.summary.get("biology", {}), str(subtype)
    name, theme = biology.get("names", {}).get(key), biology.get("themes", {}).get(key)
    markers = biology.get("markers", {}).get(key) or _highest_features(findings, subtype)
    return sentences(
        f"Resembles {name}." if name else None,
        f"High in {listed(markers[:_NAMED_MARKERS])}." if markers else None,
        f"Enriched for {theme}." if theme else None,
        _alteration(findings, subtype),
    )


def _highest_features(findings: Findings, subtype: Subtype) -> list[str]:
    """From the heatmap's rows, taking the views in turn."""
    heatmap = findings.tables.get("heatmap")
    if heatmap is None:
        return []
    rows = heatmap[["view", "feature", "gene", "subtype"]]
    own = rows[rows["subtype"] == subtype]
    own = own.iloc[own.groupby("view").cumcount().argsort(kind="stable")]
    if rows["view"].nunique() == 1:
        return feature_labels(own)
    return [
        f"{name} ({view})" for name, view in zip(feature_labels(own), own["view"], strict=True)
    ][:3]


def _alteration(findings: Findings, subtype: Subtype) -> str | None:
    table = findings.tables.get("alterations")
    if table is None:
        return None
    excess = (table["share_in"] - table["share_out"])[table["subtype"] == subtype]
    if not excess.max() >= _MARKED_EXCESS:
        return None
    top = table.loc[excess.idxmax()]
    return f"{top['feature']} {top['alteration']} in {percent(top['share_in'])}."


def _section(page: Page) -> None:
    """The features that set each subtype apart."""
    section = page.section("markers", "Markers")
    if page.get("markers") is not None:
        section.finding = "Each subtype against the other patients, ranked by effect size."
        section.figure(
            plot.markers,
            "markers",
            "Strongest markers",
            "Bars to the right are higher in the subtype, and to the left lower.",
            per=["subtype"],
            spread=True,
        )
        section.table(
            "markers",
            "Top markers",
            "The effect is signal-to-noise: the difference in means over the sum of the standard "
            "deviations. AUC is the chance that a member's value exceeds another patient's.",
            rows=best_first(page, "markers"),
            folded=False,
        )
    reading = "The share of patients who carry each, inside and outside the subtype."
    rows = best_first(page, "alterations")
    section.table("alterations", "Mutations, gains and losses", reading, rows=rows, folded=False)
    section.table("subtype_names", "Names from marker sets", folded=False)


def _methods(findings: Findings, cite: References) -> Sentences:
    if "markers" in findings.tables:
        measure = findings.summary["settings"].get("rank_by", "effect")
        words = {"effect": "signal-to-noise ratio", "auc": "AUC"}.get(measure, "fold change")
        words += cite("golub") if measure == "effect" else ""
        yield f"Markers were ranked by {words}, without p-values for the views that were clustered."


MARKERS = Topic(on_subtype=_marks, section=_section, methods=_methods)
