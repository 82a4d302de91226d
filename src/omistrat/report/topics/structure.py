"""Are the subtypes real?"""

from functools import partial

from omistrat import plot
from omistrat.findings import Findings
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic, first_note
from omistrat.report.words import (
    capitalised,
    k_criterion,
    known,
    listed,
    listed_subtypes,
    sentences,
    tested,
)

_FEWEST_PATIENTS = 5


def _statement(findings: Findings) -> Statement:
    """Whether the patients fall into groups at all."""
    split = findings.summary["k"] > 1
    question = "Are they real?" if split else "Are there any?"
    say = partial(Statement, "Structure", question=question, section="structure")
    test = findings.summary.get("structure", {})
    if not known(test.get("p_value")):
        return say("Not tested.", first_note(findings, "structure"))
    if not test["significant"]:
        return say(
            "No evidence of subtypes.",
            sentences(
                f"Data without subtypes can split as cleanly by chance ({tested(test)}).",
                "These groups may be slices of a continuum." if split else None,
            ),
            "bad" if split else "neutral",
        )
    sizes = findings.summary.get("sizes", [])
    tiny = [number for number, size in enumerate(sizes, 1) if size < _FEWEST_PATIENTS]
    detail = sentences(
        f"The patients split more cleanly than simulated ones without subtypes ({tested(test)}).",
        _about_their_number(findings),
        f"Under {_FEWEST_PATIENTS} patients: {listed_subtypes(tiny)}." if tiny else None,
    )
    return say("More than chance.", detail, "warning" if tiny else "good")


def _about_their_number(findings: Findings) -> str | None:
    k, table = findings.summary["k"], findings.tables.get("structure")
    if table is not None and k in set(table["k"]):
        clear = table["k"][table["z"] >= table["threshold"]]
        if len(clear) and k not in set(clear):
            return f"That holds for {listed(clear, word='or')} groups, not clearly for {k}."
    return "This shows that groups exist, not how many." if k > 2 else None


def _section(page: Page) -> None:
    """The test of no subtypes, and the choice of k."""
    summary = page.summary
    title = "Evidence of subtypes" if page.get("k_scores") is None else "How many subtypes"
    section = page.section(
        "structure",
        title,
        sentences(_statement(page.findings).detail, _choice_of_k(page)),
        [] if summary["k"] > 1 else ["stability"],
    )
    tested = summary.get("structure", {}).get("n_patients") or summary["n_patients"]
    section.figure(
        plot.structure_test,
        "structure",
        "Test of no subtypes",
        sentences(
            "Above the grey band, the patients split more cleanly than simulated cohorts that have "
            "the same correlations and no subtypes. The p-value allows for trying every k. It says "
            "whether the data hold groups, not whether this method found the right ones.",
            f"The test used {tested:,} of the patients."
            if tested < summary["n_patients"]
            else None,
        ),
    )
    chosen = None if summary.get("k_given") else summary["k"]
    section.figure(
        plot.k_scores,
        "k_scores",
        "Choice of k",
        "Higher is better. A flat top means that neighbouring values serve about as well."
        if summary["k"] > 1
        else "Some k always scores best, even without subtypes. The test overrules it.",
        title=capitalised(k_criterion(summary)),
        chosen=chosen,
    )
    reading = "A curve that stays flat between 0 and 1 has few uncertain pairs."
    section.figure(plot.consensus_cdf, "consensus_cdf", "Consensus for each k", reading)
    for name, title in {
        "structure": "Test of no subtypes",
        "k_scores": "Score of each k",
        "pac": "Share of ambiguous pairs (PAC)",
        "consensus_cdf": "Distribution of consensus",
        "eigengaps": "Eigengaps",
        "spectrum": "Spectrum",
    }.items():
        section.table(name, title)


def _choice_of_k(page: Page) -> str | None:
    scores, k = page.get("k_scores"), page.summary["k"]
    if scores is None or len(scores) < 2 or k == 1 or page.summary.get("k_given"):
        return None
    least, most = scores["k"].min(), scores["k"].max()
    return sentences(
        f"The method chose {k}, from {least} to {most}, by {k_criterion(page.summary)}.",
        "That is the most it tried, so there may be more." if k == most else None,
    )


def _methods(findings: Findings, cite: References) -> Sentences:
    summary = findings.summary
    if known(summary.get("structure", {}).get("p_value")):
        yield (
            f"The presence of subtypes was tested against {summary['structure']['n_null']} "
            "simulated unimodal cohorts with the same covariance, allowing for the choice of k."
        )
        if summary["k"] == 1 and not summary.get("k_given"):
            yield "As that test was not significant, the patients were left as one group."


STRUCTURE = Topic(
    statements=lambda findings: [_statement(findings)], section=_section, methods=_methods
)
