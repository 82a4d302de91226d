"""Methods and values of k, side by side."""

from dataclasses import replace
from functools import partial

from omistrat import plot
from omistrat.findings import Findings
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic
from omistrat.report.topics.stability import stability_statement
from omistrat.report.words import counted, folds, known, listed, sentences

_CLOSE_SCORE = 0.02
_METRICS = {"jaccard": "stability (Jaccard index)", "silhouette": "separation (silhouette)"}
_HIGH_ARI, _FAIR_ARI = 0.7, 0.4
_SECOND_AXES = ("silhouette", "jaccard", "balance")


def _statements(findings: Findings) -> list[Statement]:
    """The winner, whether its subtypes hold up, and whether the other methods agree."""
    summary, table = findings.summary["compare"], findings.tables["comparison"]
    best = summary["best"]
    rivals = table.iloc[1:]
    close = rivals[(rivals["score"] - best["score"]).abs() <= _CLOSE_SCORE]
    names = [f"{row.method} at k = {row.k}" for row in close.itertuples()]
    detail = sentences(
        f"It is the best of {counted(summary['rows'], 'combination')} of method and k on "
        f"{counted(findings.summary['n_patients'], 'patient')}, by {score_recipe(findings)}.",
        f"Within {_CLOSE_SCORE} of its score: {listed(names, 3)}." if names else None,
        f"{summary['failed']:,} failed." if summary["failed"] else None,
    )
    stability = stability_statement(findings)
    if not known(findings.summary.get("stability")):
        stability = replace(stability, detail="--quick skips cross-validation.")
    elif len(rivals) and {"jaccard", "stability", "nmi"} & set(summary["weights"]):
        stability = replace(stability, detail=f"{stability.detail} Ranking on it flatters it.")
    return [
        Statement("Best", f"{best['method']} at k = {best['k']} ranks first.", detail),
        replace(stability, section="compare"),
        *_agreement(findings),
    ]


def score_recipe(findings: Findings) -> str:
    """The metrics behind the score, in words."""
    weights = findings.summary["compare"]["weights"]
    even = len(set(weights.values())) == 1
    names = [
        _METRICS.get(name, name.replace("_", " ")) + ("" if even else f" at weight {weight:g}")
        for name, weight in weights.items()
    ]
    return names[0] if len(names) == 1 else f"the mean of {listed(names, 12)}"


def _agreement(findings: Findings) -> list[Statement]:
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


def _section(page: Page) -> None:
    """The ranking, the Pareto front, and how far the methods agree."""
    table = page.get("comparison")
    if table is None:
        return
    finding = f"Each method and k is scored by {score_recipe(page.findings)}; higher is better."
    if table["k"].iloc[0] == table["k"].min() < table["k"].max():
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
    reading = "Best method first. Grey did not run or could not be scored."
    section.figure(plot.comparison_scores, "comparison", "Score of each method and k", reading)
    agreement = page.get("method_agreement")
    if agreement is not None and len(agreement) > 1:
        section.figure(
            plot.method_agreement,
            "method_agreement",
            f"Agreement between methods at k = {agreement['k'].iloc[0]}",
            "Where very different methods agree, the subtypes come from the data.",
        )
    # The winner's hazard ratios are withheld exactly when survival had a say in the ranking.
    if "logrank_p" in table and page.get("hazard_ratios") is None:
        reading = "Survival helped to rank these rows, so only the winner's valid p-value is given."
        rows = table.drop(columns=["logrank_p", "lrt_p"], errors="ignore")
    else:
        reading, rows = "A p-value here is for its row alone: the least of many is no test.", table
    leading = dict.fromkeys(["method", "k", "score", *wanted, "smallest_subtype", "pareto"])
    if "lopsided" in rows and rows["lopsided"].any():
        leading["lopsided"] = None
    ranking = rows[[name for name in leading if name in rows]]
    section.table("ranking", "Ranking", rows=ranking, folded=False, whole=True)
    section.table("comparison", "Every metric", reading, rows=rows)
    for method, failed in table[table["error"].notna()].groupby("method", sort=False):
        section.notes.append(
            f"{method} failed at k = {listed(failed['k'])}. {failed['error'].iloc[0]}"
        )
    section.table("method_agreement", "Agreement between methods")
    section.table("subtypes", "The winner's subtypes", whole=True)
    section.table("comparison_subtypes", "Subtypes from every method")


def _methods(findings: Findings, cite: References) -> Sentences:
    design, table = findings.summary["compare"], findings.tables["comparison"]
    validated = f" in {folds(design)}" if design["folds"] else ""
    yield (
        f"We compared {listed(table['method'].unique(), 40)} at k = {table['k'].min()} to "
        f"{table['k'].max()}{validated}, and ranked them by {score_recipe(findings)}. We kept "
        f"{design['best']['method']} at k = {design['best']['k']}."
    )


COMPARISON = Topic(statements=_statements, section=_section, methods=_methods)
