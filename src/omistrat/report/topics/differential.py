"""Features that differ between given groups, or between each subtype and normal tissue."""

from typing import NotRequired

import pandas as pd

from omistrat.cohort import Kind
from omistrat.explain.groups import Comparison, ContrastCounts, ViewTest
from omistrat.findings import Findings
from omistrat.knowledge.labels import feature_labels
from omistrat.limits import ALPHA
from omistrat.plot.genes import volcano
from omistrat.report.keys import RecordSummary
from omistrat.report.page import Page, Section
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic, gene_view
from omistrat.report.words import counted, listed, p_text, sentences

_NAMED = 3
_MOST_STATEMENTS = 12
_MOST_CALLED = 20_000
_GROUPS = ("subtype", "contrast")
_EFFECTS = {
    "log2_fold_change": "a log2 fold change of at least {:g}",
    "difference": "a difference of at least {:g}",
    "standardised_difference": "a standardised difference of at least {:g}",
}
_MIXED_MODELS = "Hoffman and Roussos, Bioinformatics 37, 192-201 (2021)."


class _Keys(RecordSummary):
    diff: NotRequired[Comparison]
    k: NotRequired[int]


def _statements(findings: Findings[_Keys]) -> list[Statement]:
    """How many features differ, and the leading ones of each comparison."""
    summary = findings.summary["diff"]
    count = summary["significant"]
    groups = [f"{name} ({size:,})" for name, size in summary["groups"].items()]
    contrasts = sorted(summary["contrasts"], key=lambda each: each["view"] != gene_view(findings))
    several = len(groups) - (summary["reference"] is not None) > 1
    testable = {*summary["views"], *summary["alterations"]} - {*summary["built_from"]}
    detail = sentences(
        f"Groups: {listed(groups)}.",
        None if summary["reference"] is None else f"The reference is {summary['reference']!r}.",
        f"Paired by {summary['paired']}." if summary["paired"] else None,
        f"The samples of one {summary['patient_column']} are modelled as correlated."
        if _mixed_views(summary)
        else None,
        f"Adjusted for {listed(summary['covariates'])}." if summary["covariates"] else None,
        f"A feature counts at an adjusted p < {ALPHA}{', in any comparison' if several else ''}."
        if testable
        else None,
        f"The groups were made from {listed(summary['built_from'])}, which cannot test them."
        if summary["built_from"]
        else None,
        f"The first {_MOST_STATEMENTS} of {len(contrasts)} comparisons follow."
        if len(contrasts) > _MOST_STATEMENTS
        else None,
    )
    differ = f"{count:,} features differ" if count > 1 else f"{count or 'No'} feature differs"
    answer = f"{differ} by {summary['by']}." if testable else "Described, not tested."
    return [
        Statement("Differences", answer, detail),
        *(_contrast(each, findings) for each in contrasts[:_MOST_STATEMENTS]),
        *(_alterations(view, count, findings) for view, count in summary["alterations"].items()),
    ]


def _mixed_views(summary: Comparison) -> list[str]:
    return [name for name, test in summary["views"].items() if test["patients"] == "mixed"]


def _least_effect(test: ViewTest) -> str:
    return _EFFECTS[test["called_by"]].format(test["least_effect"])


def _contrast(counts: ContrastCounts, findings: Findings[_Keys]) -> Statement:
    topic = f"{counts['contrast']}, {counts['view']}"
    untested = counts["view"] in findings.summary["diff"]["built_from"]
    if untested and not counts["up"] + counts["down"]:
        return Statement(topic, "Not tested. No feature stands out.")
    if not untested and not counts["significant"]:
        return Statement(topic, f"No difference shown in {counted(counts['tested'], 'feature')}.")

    def own(name: str) -> pd.DataFrame:
        table = findings.tables[name]
        return table[(table["contrast"] == counts["contrast"]) & (table["view"] == counts["view"])]

    answer = (
        "Not tested." if untested else f"{counts['significant']:,} of {counts['tested']:,} differ."
    )
    least = _least_effect(findings.summary["diff"]["views"][counts["view"]])
    if not counts["up"] + counts["down"]:
        surest = own("differential").head(min(_NAMED, counts["significant"]))
        detail = f"None has {least}. Surest: {listed(dict.fromkeys(feature_labels(surest)))}."
        return Statement(topic, answer, detail)
    top = own("top_genes")
    names = pd.Series(feature_labels(top), top.index, dtype=object)
    leading = [
        f"Most {call}: {listed(names[top['direction'] == call].unique()[:_NAMED])}."
        for call, count in (("up", counts["up"]), ("down", counts["down"]))
        if count
    ]
    called = f"{counts['up']:,} up and {counts['down']:,} down with {least}."
    return Statement(topic, answer, sentences(called, *leading))


def _alterations(view: str, count: int, findings: Findings[_Keys]) -> Statement:
    if view in findings.summary["diff"]["built_from"]:
        return Statement(view, "Not tested.")
    if not count:
        return Statement(view, "No difference shown.")
    table = findings.tables["alterations"]
    table = table[(table["view"] == view) & (table["p_adjusted"] < ALPHA)]
    surest = table.sort_values("p_value", kind="stable").drop_duplicates("feature").head(_NAMED)
    each = [
        f"{row['feature']} ({row['alteration']}: {row['share_in']:.0%} against "
        f"{row['share_out']:.0%} in {row['contrast']}, adjusted {p_text(row['p_adjusted'])})"
        for row in surest.to_dict("records")
    ]
    answer = f"{counted(count, 'lesion differs', 'lesions differ')}."
    return Statement(view, answer, f"Surest: {'; '.join(each)}.")


def _section(page: Page[_Keys]) -> None:
    """The comparisons of `omistrat diff`."""
    section = page.section("differential", "Differences", topics=["diff", "normal"])
    _add_tests(page, section)
    if (table := page.get("alterations")) is not None:
        section.table(
            "alterations",
            "Mutations and copy-number calls",
            "The share who carry each, in the contrast's first group and in its second.",
            rows=table.sort_values("p_value", kind="stable"),
            folded=False,
        )


def _normal_section(page: Page[_Keys]) -> None:
    """Each subtype against normal tissue."""
    _add_tests(page, page.section("normal", "Against normal tissue"))


def _gene_view_first(page: Page[_Keys], table: pd.DataFrame) -> pd.DataFrame:
    first = gene_view(page.findings)
    return table.sort_values("view", key=lambda views: views != first, kind="stable")


def _best_first(page: Page[_Keys], name: str) -> pd.DataFrame | None:
    """The rows that show first are the best of every group, not all those of the first."""
    table = page.get(name)
    return (
        None if table is None else _gene_view_first(page, table.sort_values("rank", kind="stable"))
    )


def _calling_rule(findings: Findings[_Keys]) -> str:
    """When a feature is called up or down."""
    if "diff" in findings.summary:
        rules: dict[str, list[str]] = {}
        for name, test in findings.summary["diff"]["views"].items():
            rules.setdefault(_least_effect(test), []).append(name)
        least = [
            f"{rule} ({listed(views)})" if len(rules) > 1 else rule for rule, views in rules.items()
        ]
    elif (given := findings.summary["settings"]["min_fold_change"]) is not None:
        least = [_EFFECTS["difference"].format(given)]
    else:
        least = ["a twofold change or, in values that came logged, one standard deviation"]
    sure = f"an adjusted p < {ALPHA}"
    if untested := _untested_views(findings):
        sure += f" (in {listed(untested)}, which made the groups, a t as large, which is no test)"
    return f"{sure} and {' or '.join(least)}"


def _untested_views(findings: Findings[_Keys]) -> list[str]:
    table = findings.tables["differential"]
    return list(table.loc[table["p_value"].isna(), "view"].unique())


def _add_tests(page: Page[_Keys], section: Section) -> None:
    if (table := page.get("differential")) is None:
        return
    unknown_scale = table.loc[table["log2_fold_change"].isna(), "view"].unique()
    section.figure(
        volcano,
        "differential",
        "Volcano plot",
        sentences(
            f"Each point is a feature. Coloured ones have {_calling_rule(page.findings)}. The "
            "surest large changes are named.",
            f"The values of {listed(unknown_scale)} do not show their scale, so their differences "
            "are in standard deviations, and are no fold changes."
            if len(unknown_scale)
            else None,
        ),
        per=[*_GROUPS, "view"],
        name="volcano",
        rows=_gene_view_first(page, table),
        spread=True,
    )
    section.table(
        "top_genes", "Top features up and down", rows=_best_first(page, "top_genes"), folded=False
    )
    hidden = ["lower", "upper", "mean", "t", "p_value", "difference"]
    called = table[table["call"] != ""].drop(columns=hidden)
    section.table("called", "Every called feature", rows=called, whole=len(called) <= _MOST_CALLED)
    section.table("differential", "Every test", "Lower and upper are the difference's 95% limits.")


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    design = findings.summary["diff"]
    groups = listed([f"{name}, n = {size:,}" for name, size in design["groups"].items()], 50)
    against = "all other samples" if design["reference"] is None else design["reference"]
    yield f"The groups of {design['by']} ({groups}) were each compared with {against}."
    tests: dict[str, list[str]] = {}
    for view, method in design["methods"].items():
        tests.setdefault(method, []).append(view)
    if tests:
        each = "; ".join(f"{listed(views, 20)} by {method}" for method, views in tests.items())
        adjusted = listed(design["covariates"], 20)
        yield (
            f"Linear models{cite('limma')} tested {each}"
            + (f", within {design['paired']}" if design["paired"] else "")
            + (f", adjusted for {adjusted}." if adjusted else ".")
        )
        yield from _scaling(findings, cite)
    if heavy := [name for name, test in design["views"].items() if test["heavy_tailed"]]:
        yield (
            f"In {listed(heavy, 20)}, the degrees of freedom were lowered until the tail of t "
            "matched that of permuted groups, pooled over the features."
        )
    if _mixed_views(design):
        yield (
            f"The mixed model{cite.mark(_MIXED_MODELS)} had a random intercept for each "
            f"{design['patient_column']}, fitted to each feature by REML, with Satterthwaite's "
            "degrees of freedom and variances widened for the error of the fitted correlation."
        )
    if design["alterations"]:
        yield _alteration_methods(design)
    yield f"P-values were adjusted by Benjamini-Hochberg{cite('benjamini')} within each view."
    if design["built_from"]:
        made = listed(design["built_from"], 20)
        yield f"No p-values are given for {made}, which made the groups."
    if tests:
        yield f"Features were called at {_calling_rule(findings)}."


def _alteration_methods(design: Comparison) -> str:
    test, logistic = "Fisher's exact test", "the score test of a conditional logistic regression"
    if design["covariates"]:
        test = f"{logistic}, adjusted for {listed(design['covariates'], 20)}"
    elif design["patient_column"]:
        test += f" or, where a patient was in several groups, {logistic}"
    once = ", on one sample of each patient in each group" if design["patient_column"] else ""
    return f"Alterations in {listed(design['alterations'], 20)} had {test}{once}."


def _normal_methods(findings: Findings[_Keys], cite: References) -> Sentences:
    if "differential" not in findings.tables:
        return
    who = "Each subtype was" if findings.summary["k"] > 1 else "Tumours were"
    yield (
        f"{who} compared with normal tissue by the moderated t-test{cite('limma')}, with "
        f"Benjamini-Hochberg adjustment{cite('benjamini')}."
    )
    if untested := _untested_views(findings):
        yield f"No p-values are given for {listed(untested, 20)}, which made the subtypes."
    yield from _scaling(findings, cite)
    yield f"Features were called at {_calling_rule(findings)}."


def _scaling(findings: Findings[_Keys], cite: References) -> Sentences:
    tested = set(findings.tables["differential"]["view"].unique())
    kinds = {kind for view, kind in findings.summary["kinds"].items() if view in tested}
    if Kind.COUNTS in kinds:
        yield f"Counts were scaled by TMM{cite('tmm')} and weighted by voom{cite('voom')}."
    if Kind.LINEAR in kinds:
        yield "Abundances were scaled by their median ratio where totals differed, and logged."


DIFFERENCES = Topic(statements=_statements, section=_section, methods=_methods)
AGAINST_NORMAL = Topic(section=_normal_section, methods=_normal_methods)
