"""What each view, factor and kernel contributes."""

from omistrat import plot
from omistrat.evaluate.contributions import ViewSummary
from omistrat.findings import Findings
from omistrat.report.keys import FitSummary
from omistrat.report.page import Page
from omistrat.report.topic import Topic
from omistrat.report.words import listed, percent, sentences
from omistrat.subtypes import Subtype

_DRAWN_FACTORS = 4


class _Keys(FitSummary, ViewSummary):
    """What this topic reads."""


def _section(page: Page[_Keys]) -> None:
    """Contributions, weights, variance explained and loadings."""
    table = page.get("view_contributions")
    several = table is not None and len(table) > 1
    section = page.section("views", "What each view adds", _views_finding(page))
    if several:
        section.figure(
            plot.separating_views,
            "separating_views",
            "Which view sets each subtype apart",
            "How often a view alone tells a patient of the subtype from those of the subtype that "
            "is nearest in that view; 50% is a guess. This describes the subtypes, and is no test.",
        )
        section.figure(
            plot.view_contributions,
            "view_contributions",
            "Contribution of each view",
            "The subtypes found again from one view, and from all the others. A view dominates if "
            "it gives them alone and the others cannot."
            if "dominant_view" in page.summary
            else "How much of each view's variance lies between the subtypes, beyond chance.",
        )
    kernels, weights = page.get("kernel_weights"), page.get("view_weights")
    caption = "How much the method itself leaned on each."
    if kernels is not None and len(kernels) > kernels["view"].nunique():
        section.figure(plot.kernel_weights, "kernel_weights", "Heaviest kernels", caption)
    elif weights is not None and len(weights) > 1:
        section.figure(plot.view_weights, "view_weights", "Weight of each view", caption)
    section.figure(
        plot.variance_explained,
        "variance_explained",
        "Variance explained",
        "By each factor alone. One that is dark in several views is shared between them.",
    )
    if (loadings := page.get("loadings")) is not None:
        leading = loadings[loadings["factor"] <= _DRAWN_FACTORS]
        caption = "The features that weigh most in the leading factors."
        section.figure(plot.loadings, "loadings", "Loadings", caption, per=["factor"], rows=leading)
        by_size = loadings.sort_values("loading", key=abs, ascending=False, kind="stable")
        section.table("loadings", "Loadings", rows=by_size)
    for name, title in {
        "separating_views": "Which view sets each subtype apart",
        "view_contributions": "Contributions",
        "silhouettes": "Silhouette of each subtype in each view",
        "view_weights": "View weights",
        "kernel_weights": "Kernel weights",
        "kernel_consensus": "Consensus of each kernel",
        "variance_explained": "Variance explained",
        "selected_features": "Selected features",
        "penalties": "Penalties",
        "elbo": "Evidence lower bound",
    }.items():
        section.table(name, title)


def _views_finding(page: Page[_Keys]) -> str:
    table = page.get("view_contributions")
    if table is None or table["variance_explained"].isna().all():
        return ""
    top = table.nlargest(1, "variance_explained").iloc[0]
    share = percent(max(0, top["variance_explained"]))
    if len(table) == 1:
        return f"The subtypes rest on one view, {top['view']}, and explain {share} of its variance."
    dominant = page.summary.get("dominant_view")
    return sentences(
        f"One view dominates: {dominant} alone gives much the same subtypes." if dominant else None,
        "No single view dominates." if "dominant_view" in page.summary and not dominant else None,
        f"The subtypes are clearest in {top['view']}, where they explain {share} of the variance.",
    )


def _on_subtype(findings: Findings[_Keys], subtype: Subtype) -> str | None:
    table = findings.tables.get("separating_views")
    if table is None or table["view"].nunique() < 2:
        return None
    apart = table["view"][(table["subtype"] == subtype) & table["sets_apart"]]
    return f"Set apart by {listed(apart)}." if len(apart) else None


VIEWS = Topic(on_subtype=_on_subtype, section=_section)
