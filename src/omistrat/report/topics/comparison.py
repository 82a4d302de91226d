"""Methods and values of k, side by side."""

from dataclasses import replace
from functools import partial

from omistrat import plot
from omistrat.errors import keyword
from omistrat.evaluate.stability import StabilitySummary
from omistrat.findings import Findings
from omistrat.report.keys import Comparison, RecordSummary
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic
from omistrat.report.topics.stability import stability_statement
from omistrat.report.words import counted, folds, known, listed, sentences

_CLOSE_SCORE = 0.01
_METRICS = {
    "stability": "stability (adjusted Rand index)",
    "jaccard": "stability (Jaccard index)",
    "silhouette": "separation (silhouette)",
    "boundaries": "the grades of the boundaries",
}
_MODULARITY = "Newman and Girvan, Phys. Rev. E 69, 026113 (2004)."
_HIGH_ARI, _FAIR_ARI = 0.7, 0.4
_SECOND_AXES = ("modularity", "stability", "silhouette")


class _Keys(RecordSummary, StabilitySummary):
    compare: Comparison


def _statements(findings: Findings[_Keys]) -> list[Statement]:
    """The winner, whether its subtypes hold up, and whether the other methods agree."""
    summary, table = findings.summary["compare"], findings.tables["comparison"]
    best = summary["best"]
    rivals = table.iloc[1:]
    close = rivals[(rivals["score"] - best["score"]).abs() <= _CLOSE_SCORE]
    names = [f"{row.method} at k = {row.k}" for row in close.itertuples()]
    detail = sentences(
        f"It is the best of {counted(summary['rows'], 'combination')} of method and k on "
        f"{counted(findings.summary['n_patients'], 'patient')}, by {_score_recipe(findings)}.",
        f"Within {_CLOSE_SCORE} of its score: {listed(names, 3)}." if names else None,
        f"{summary['failed']:,} failed." if summary["failed"] else None,
        "A ranking has a winner even where there are no subtypes.",
    )
    stability = stability_statement(findings)
    if not known(findings.summary["stability"]):
        stability = replace(stability, detail=f"{keyword('quick', True)} skips cross-validation.")
    elif len(rivals) and {"jaccard", "stability", "nmi"} & set(summary["weights"]):
        stability = replace(stability, detail=f"{stability.detail} Ranking on it flatters it.")
    return [
        Statement("Best", f"{best['method']} at k = {best['k']} ranks first.", detail),
        _next_step(findings),
        replace(stability, section="compare"),
        *_agreement(findings),
    ]


def _next_step(findings: Findings[_Keys]) -> Statement:
    summary = findings.summary["compare"]
    how = f"run `{summary['command']}` in the folder that holds the data"
    if summary["command"] is None:
        how = "call omistrat.analyse(cohort, method=result.method)"
    caution = "Its p-values will not allow for this ranking, which looked at the clinical table."
    detail = sentences(
        f"For its markers, biology and classifier, {how}.",
        caution if summary["ranked_on_clinical"] else None,
    )
    return Statement("Next", "Analyse the winner.", detail)


def _score_recipe(findings: Findings[_Keys]) -> str:
    """The metrics behind the score, in words."""
    weights = findings.summary["compare"]["weights"]
    even = len(set(weights.values())) == 1
    names = [
        _METRICS.get(name, name.replace("_", " ")) + ("" if even else f" at weight {weight:g}")
        for name, weight in weights.items()
    ]
    return names[0] if len(names) == 1 else f"the mean of {listed(names, 12)}"


def _agreement(findings: Findings[_Keys]) -> list[Statement]:
    say = partial(Statement, "Agreement", question="Do the methods agree?", section="compare")
    pairs, winner = findings.tables["method_agreement"], findings.summary["compare"]["best"]
    own = pairs[(pairs["method"] == winner["method"]) & (pairs["other"] != winner["method"])]
    if own.empty:
        return []
    ari = own["ari"].median()
    detail = (
        f"At the same k, the others agree with the winner at a median of {ari:.2f} (adjusted Rand "
        "index)."
    )
    if ari >= _HIGH_ARI:
        return [say("Largely.", detail, "good")]
    return [
        say("In part.", detail, "warning") if ari >= _FAIR_ARI else say("Little.", detail, "bad")
    ]


def _section(page: Page[_Keys]) -> None:
    """The ranking, the Pareto front, and how far the methods agree."""
    table = page.get("comparison")
    if table is None:
        return
    finding = f"Each method and k is scored by {_score_recipe(page.findings)}; higher is better."
    if "modularity" in page.summary["compare"]["weights"]:
        finding += (
            " Modularity is the share of neighbours who are in the same subtype, less what chance "
            "gives to subtypes of those sizes, so a coarse or lopsided split gains nothing."
        )
    elif table["k"].iloc[0] == table["k"].min() < table["k"].max():
        finding += " Such scores tend to favour few subtypes, so look at the best of each k too."
    section = page.section("compare", "Ranking", finding)
    wanted = [*page.summary["compare"]["objectives"], *_SECOND_AXES]
    axes = [name for name in dict.fromkeys(wanted) if name in table]
    if len(axes) > 1:
        section.figure(
            plot.pareto_front,
            "comparison",
            "Pareto front",
            "Each point is a method at one k. Nothing beats a point of the front on all the "
            "scored metrics at once, so a choice along it is a matter of what you value.",
            name="pareto_front",
            rows=table.dropna(subset=axes[:2]),
            x=axes[1],
            y=axes[0],
        )
    caption = "Best method first. Grey did not run or could not be scored."
    section.figure(plot.comparison_scores, "comparison", "Score of each method and k", caption)
    agreement = page.get("method_agreement")
    if agreement is not None and len(agreement) > 1:
        section.figure(
            plot.method_agreement,
            "method_agreement",
            f"Agreement between methods at k = {agreement['k'].iloc[0]}",
            "Where very different methods agree, the subtypes come from the data.",
        )
    if "logrank_p" in table and page.summary["compare"]["ranked_on_clinical"]:
        caption = "Survival helped to rank these rows, so only the winner's valid p-value is given."
        rows = table.drop(columns=["logrank_p", "lrt_p"], errors="ignore")
    else:
        caption, rows = "A p-value here is for its row alone: the least of many is no test.", table
    leading = dict.fromkeys(
        ["method", "k", "score", *wanted, "distinct_groups", "smallest_subtype", "pareto"]
    )
    if "lopsided" in rows and rows["lopsided"].any():
        leading["lopsided"] = None
    ranking = rows[[name for name in leading if name in rows]]
    section.table("ranking", "Ranking", rows=ranking, folded=False, whole=True)
    section.table("comparison", "Every metric", caption, rows=rows)
    for method, failed in table[table["error"].notna()].groupby("method", sort=False):
        section.notes.append(
            f"{method} failed at k = {listed(failed['k'])}. {failed['error'].iloc[0]}"
        )
    section.table("method_agreement", "Agreement between methods")
    section.table("subtypes", "The winner's subtypes", whole=True)
    section.table("comparison_subtypes", "Subtypes from every method")


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    design, table = findings.summary["compare"], findings.tables["comparison"]
    validated = f" in {folds(design)}" if design["folds"] else ""
    yield (
        f"We compared {listed(table['method'].unique(), 40)} at k = {table['k'].min()} to "
        f"{table['k'].max()}{validated}, and ranked them by {_score_recipe(findings)}. We kept "
        f"{design['best']['method']} at k = {design['best']['k']}."
    )
    if "modularity" in design["weights"]:
        yield f"Modularity{cite.mark(_MODULARITY)} was the mean over each view's neighbour graph."
    if "boundaries" in design["weights"]:
        yield "A distinct boundary counted 1, an overlapping one ½ and an unsupported one 0."


COMPARISON = Topic(statements=_statements, section=_section, methods=_methods)
