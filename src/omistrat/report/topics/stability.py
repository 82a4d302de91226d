"""Do the subtypes come back when patients are left out?"""

from functools import partial

from omistrat import plot
from omistrat.evaluate.stability import StabilitySummary
from omistrat.findings import Findings
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic, first_note
from omistrat.report.words import ARI_SCALE, folds, known, listed_subtypes, sentences

_STABLE, _FAIRLY_STABLE = 0.8, 0.6
# Hennig (2007): a cluster whose mean Jaccard index is below this is not to be trusted.
FRAGILE_JACCARD = 0.6


def stability_statement(findings: Findings[StabilitySummary]) -> Statement:
    """Whether the subtypes come back when patients are left out."""
    say = partial(Statement, "Stability", question="Are they stable?", section="stability")
    ari = findings.summary["stability"]
    if ari is None or not known(ari):
        return say("Not tested.", first_note(findings, "stability"))
    # As it is printed, so that the word and the number agree.
    ari = round(ari, 2)
    each = findings.tables.get("subtype_stability")
    fragile = [] if each is None else list(each["subtype"][each["jaccard"] < FRAGILE_JACCARD])
    detail = sentences(
        f"With some patients left out, they come back with an agreement of {ari:.2f} {ARI_SCALE}.",
        f"Often lost: {listed_subtypes(fragile)}." if fragile else None,
    )
    if ari >= _STABLE and not fragile:
        return say("Stable.", detail, "good")
    if ari >= _FAIRLY_STABLE:
        return say("Partly stable.", detail, "warning")
    return say("Unstable.", detail, "bad")


def _section(page: Page[StabilitySummary]) -> None:
    """Cross-validation, and the removal of patients."""
    if not known(page.summary["stability"]):
        page.notes(["stability"])  # The verdict gives the reason.
        return
    section = page.section("stability", "Stability", stability_statement(page.findings).detail)
    section.figure(
        plot.subtype_stability,
        "subtype_stability",
        "Each subtype in refits",
        "The overlap of each subtype with its best match when the analysis is repeated without "
        f"some of the patients. Under {FRAGILE_JACCARD}, do not rely on the subtype.",
    )
    section.figure(
        plot.robustness,
        "robustness",
        "With fewer patients",
        "Each point is a refit on a random subset. A line that stays high means that a smaller "
        "study would have found the same subtypes.",
    )
    section.table("subtype_stability", "Stability of each subtype")
    section.table(
        "folds",
        "Each fold",
        "Held-out figures are those of the refitted clustering. They are not the accuracy of the "
        "saved classifier.",
    )
    section.table("robustness", "Each removal of patients")
    section.table("confidence", "Confidence of each patient")


def _methods(findings: Findings[StabilitySummary], cite: References) -> Sentences:
    if known(findings.summary["stability"]):
        design = findings.summary["cross_validation"]
        yield (
            f"Stability was measured in {folds(design)}, with preparation and clustering refitted "
            f"in each fold, by the adjusted Rand index{cite('ari')} to the full fit and each "
            f"subtype's Jaccard index{cite('jaccard')}."
        )


STABILITY = Topic(answer=stability_statement, section=_section, methods=_methods)
