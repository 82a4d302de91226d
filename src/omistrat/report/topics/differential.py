"""Features that differ between given groups, or between each subtype and normal tissue."""

from typing import Any

import pandas as pd

from omistrat import plot
from omistrat.cohort import Kind
from omistrat.findings import Findings
from omistrat.knowledge.labels import feature_labels
from omistrat.limits import ALPHA
from omistrat.report.page import Page, Section
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic
from omistrat.report.words import counted, listed, sentences

_NAMED = 3
_MOST_STATEMENTS = 12
_GROUPS = ("subtype", "contrast")


def _statements(findings: Findings) -> list[Statement]:
    """How many features differ, and the leading ones of each comparison."""
    summary, table = findings.summary["diff"], findings.tables.get("differential")
    called = None if table is None else table[table["call"].isin(["up", "down"])]
    count = 0 if called is None else len(called.drop_duplicates(["view", "feature"]))
    groups = [f"{name} ({size:,})" for name, size in summary["groups"].items()]
    gene_view = findings.summary.get("biology", {}).get("gene_view")
    contrasts = sorted(summary["contrasts"], key=lambda each: each["view"] != gene_view)
    has_reference = summary.get("reference") in summary["groups"]
    detail = sentences(
        f"Groups: {listed(groups)}.",
        f"The reference is {summary['reference']!r}." if has_reference else None,
        f"Paired by {summary['paired']}." if summary.get("paired") else None,
        f"Adjusted for {listed(summary['covariates'])}." if summary.get("covariates") else None,
        f"A feature counts at {calling_rule(findings)}"
        + (", in any comparison." if len({each["contrast"] for each in contrasts}) > 1 else "."),
        f"The first {_MOST_STATEMENTS} of {len(contrasts)} comparisons follow."
        if len(contrasts) > _MOST_STATEMENTS
        else None,
    )
    differ = f"{count:,} features differ" if count > 1 else f"{count or 'No'} feature differs"
    return [
        Statement("Differences", f"{differ} by {summary['by']}.", detail),
        *(
            _contrast(each, findings.tables.get("top_genes"))
            for each in contrasts[:_MOST_STATEMENTS]
        ),
    ]


def calling_rule(findings: Findings) -> str:
    """When a feature is called up or down."""
    fold = findings.summary.get("settings", {}).get("min_fold_change")
    change = f" and a log2 fold change of at least {fold:g} either way" if fold else ""
    return f"an adjusted p < {ALPHA}{change}"


def _contrast(counts: dict[str, Any], top: pd.DataFrame | None) -> Statement:
    topic = f"{counts['contrast']}, {counts['view']}"
    if top is None or not counts["up"] + counts["down"]:
        return Statement(topic, f"No difference shown in {counted(counts['tested'], 'feature')}.")
    own = top[(top["contrast"] == counts["contrast"]) & (top["view"] == counts["view"])]
    names = pd.Series(feature_labels(own), own.index, dtype=object)
    leading = [
        f"Most {call}: {listed(names[own['direction'] == call].unique()[:_NAMED])}."
        for call in ("up", "down")
        if counts[call]
    ]
    answer = f"{counts['up']:,} up, {counts['down']:,} down of {counts['tested']:,}."
    return Statement(topic, answer, sentences(*leading))


def _section(page: Page) -> None:
    """The comparisons of `omistrat diff`."""
    _add_tests(page, page.section("differential", "Differences", topics=["diff", "normal"]))


def _normal_section(page: Page) -> None:
    """Each subtype against normal tissue."""
    _add_tests(page, page.section("normal", "Against normal tissue"))


def _gene_view_first(page: Page, table: pd.DataFrame) -> pd.DataFrame:
    gene_view = page.summary.get("biology", {}).get("gene_view")
    return table.sort_values("view", key=lambda views: views != gene_view, kind="stable")


def best_first(page: Page, name: str) -> pd.DataFrame | None:
    """The rows that show first are the best of every group, not all those of the first."""
    table = page.get(name)
    return (
        None if table is None else _gene_view_first(page, table.sort_values("rank", kind="stable"))
    )


def _add_tests(page: Page, section: Section) -> None:
    if (table := page.get("differential")) is None:
        return
    table = table.dropna(subset=["log2_fold_change", "p_value"])
    section.figure(
        plot.volcano,
        "differential",
        "Volcano plot",
        f"Each point is a feature. Coloured ones have {calling_rule(page.findings)}. The surest "
        "large changes are named.",
        per=[*_GROUPS, "view"],
        name="volcano",
        rows=_gene_view_first(page, table),
        spread=True,
    )
    section.table(
        "top_genes", "Top genes up and down", rows=best_first(page, "top_genes"), folded=False
    )
    section.table("differential", "Every test", "Fold changes come with their 95% limits.")


def _methods(findings: Findings, cite: References) -> Sentences:
    if (table := findings.tables.get("differential")) is None:
        return
    design, views = findings.summary.get("diff"), findings.tables["views"]
    who = (
        f"Groups of {design['by']} ({listed(table['contrast'].unique(), 12)}) were compared"
        if design
        else "Each subtype was compared with normal tissue"
        if findings.summary["k"] > 1
        else "Tumours were compared with normal tissue"
    )
    yield (
        f"{who} by the moderated t-test{cite('limma')}"
        + (f", within {design['paired']}" if design and design.get("paired") else "")
        + (
            f", adjusted for {listed(design['covariates'], 20)}"
            if design and design.get("covariates")
            else ""
        )
        + f", with Benjamini-Hochberg adjustment{cite('benjamini')}."
    )
    yield f"Features were called at {calling_rule(findings)}."
    counts = views["view"].isin(table["view"].unique()) & (
        views["values"] == Kind.COUNTS.description
    )
    if counts.any():
        yield f"Counts were scaled by TMM{cite('tmm')} and weighted by voom{cite('voom')}."


DIFFERENCES = Topic(statements=_statements, section=_section, methods=_methods)
AGAINST_NORMAL = Topic(section=_normal_section, methods=_methods)
