"""What every report says of its data: the views, the ledger, the settings, and any other table."""

from typing import TYPE_CHECKING, Any, NotRequired

import pandas as pd

from omistrat.findings import Findings
from omistrat.report.keys import RecordSummary
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.tables import heading
from omistrat.report.topic import Sentences, Topic
from omistrat.report.words import counted, listed, sentences

if TYPE_CHECKING:
    from omistrat.explain.groups import Comparison

# These are read as figures or in the cards.
_NOT_FOR_READING = {"heatmap_patients", "resampled_subtypes", "dendrogram", "pathway_scores"}


class _Keys(RecordSummary):
    parameters: NotRequired[dict[str, Any]]
    diff: NotRequired["Comparison"]


def _section(page: Page[_Keys]) -> None:
    """The ledger and the settings. Tables and notes that no section took go before them."""
    placed = page.shown | page.drawn | set(page.unlisted) | _NOT_FOR_READING | {"views", "ledger"}
    more = page.section("more", "More tables", topics=_unplaced_topics(page))
    for name in page.findings.tables:
        if name not in placed:
            more.table(name, heading(name))

    ledger = page.get("ledger")
    finding = _ledger_finding(ledger, page.findings.tables["views"]["view"])
    section = page.section("ledger", "Data and ledger", finding)
    if ledger is not None:
        assumed = ledger[ledger["action"] == "assumed"]
        section.notes += [f"{row.source}: {row.reason}" for row in assumed.itertuples()]
    section.table("views", "Views", folded=False)
    caption = "Everything that was dropped, merged, imputed or transformed."
    section.table("ledger", "Ledger", caption, folded=False)
    settings = _flattened(page.summary["settings"], page.summary.get("parameters", {}))
    rows = pd.DataFrame(settings, columns=["setting", "value"])
    section.table("settings", "Settings", "run.toml repeats the run.", rows=rows)


def _unplaced_topics(page: Page[_Keys]) -> list[str]:
    return [topic for topic in page.findings.notes if topic not in page.noted]


def _ledger_finding(ledger: pd.DataFrame | None, views: pd.Series) -> str:
    if ledger is None:
        return "Nothing was dropped or changed."
    ledger = ledger[ledger["source"].isin(views)]
    dropped = ledger[ledger["action"] == "dropped"].groupby("unit")["count"].sum()
    imputed = int(ledger["count"][ledger["action"] == "imputed"].sum())
    samples, features = (int(dropped.get(unit, 0)) for unit in ("samples", "features"))
    lost = listed(counted(n, unit) for n, unit in ((samples, "sample"), (features, "feature")) if n)
    return sentences(
        f"The views lost {lost}." if lost else "Every sample and feature of the views was usable.",
        f"Imputation filled {counted(imputed, 'gap')}." if imputed else None,
    )


def _flattened(*groups: dict[str, Any]) -> list[tuple[str, str]]:
    # The notes stand beside the verdict.
    return [
        (name, ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value))
        for group in groups
        for name, value in group.items()
        if name != "note" and value not in (None, [], {}, ())
    ]


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    summary, views = findings.summary, findings.tables["views"]
    widths = zip(views["view"], views["features"], strict=True)
    sizes = (f"{view} ({counted(count, 'feature')})" for view, count in widths)
    analysed = counted(summary["n_patients"], "patient")
    if "diff" in summary:
        analysed = counted(sum(summary["diff"]["groups"].values()), "sample")
    yield (
        f"We analysed {listed(sizes, 20)} in {analysed} with omistrat "
        f"{summary['versions']['omistrat']}."
    )


DATA = Topic(methods=_methods)
RECORD = Topic(section=_section)
