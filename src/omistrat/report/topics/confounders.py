"""Do the subtypes follow something that is not the biology of the tumours?"""

from functools import partial

from omistrat.findings import Findings
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic
from omistrat.report.words import known, listed, sentences

_PARTLY_SHARED = 0.2


def _statement(findings: Findings) -> Statement:
    """Whether the subtypes follow a batch, a site, sex, or which views a patient has."""
    say = partial(Statement, "Confounders", question="Are they confounded?", section="confounders")
    called_out = findings.summary.get("confounders") or []
    checked = findings.summary.get("confounders_checked") or []
    if called_out:
        detail = sentences(
            *(
                f"Subtype {each['subtype']} largely follows {each['name']}."
                if known(each.get("subtype"))
                else f"The subtypes largely follow {each['name']}."
                for each in called_out[:3]
            ),
            "Rule that out before reading biology into them.",
        )
        return say("Possibly confounded.", detail, "bad")
    if not checked:
        return say(
            "Not checked.",
            "No clinical column gives a batch, a site or sex. Name one with --batch.",
        )
    table = findings.tables["confounders"]
    partly = table["name"][(table["effect"] >= _PARTLY_SHARED) & ~(table["p_value"] > 0.01)]
    if len(partly):
        detail = f"They partly follow {listed(partly, 4)}, which may have shaped them."
        return say("Some overlap.", detail, "warning")
    detail = f"They overlap little with {listed(checked, 4, 'or')}. Nothing else was checked."
    return say("No sign of it.", detail, "good")


def _section(page: Page) -> None:
    """Batches, sites, sex and missing views."""
    section = page.section("confounders", "Confounders", _statement(page.findings).detail)
    section.table(
        "confounders",
        "What was checked",
        "Effects are shared information, from 0 to 1: with all the subtypes (overall), or with "
        "the one named. In a large cohort a slight overlap has a small p-value, so go by "
        "the effect.",
        folded=False,
    )


def _methods(findings: Findings, cite: References) -> Sentences:
    if checked := findings.summary.get("confounders_checked"):
        yield f"The subtypes were checked for confounding by {listed(checked, 20)}."


CONFOUNDERS = Topic(answer=_statement, section=_section, methods=_methods)
