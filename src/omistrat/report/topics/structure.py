"""Are the subtypes distinct groups, or regions of a continuum?"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from omistrat import plot
from omistrat.evaluate.assess import VerdictSummary
from omistrat.evaluate.copies import CopySummary
from omistrat.evaluate.structure import Finer
from omistrat.findings import Findings
from omistrat.limits import MIN_SUBTYPE_SIZE, RECOVERED
from omistrat.methods.structure.boundaries import FEW_PATIENTS, Structure
from omistrat.plot.continua import boundaries, boundary_positions, continuum_features
from omistrat.report.keys import SubtypingSummary
from omistrat.report.page import Page, Section
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Tone, Topic
from omistrat.report.words import (
    capitalised,
    clipped,
    counted,
    k_criterion,
    listed,
    listed_subtypes,
    percent,
    sentences,
    tested,
)
from omistrat.subtypes import Subtype

_MOST_SENTENCES = 3
_INSIDE = 0.8
_SURVIVAL = {
    "position": "survival follows the position better than the cut",
    "cut": "survival follows the cut better than the position",
    "both": "the position and the cut each add to the other for survival",
    "either": "survival follows the position and the cut about equally",
}


class _Keys(SubtypingSummary, VerdictSummary, CopySummary):
    """What this topic reads."""


def _statement(findings: Findings[_Keys]) -> Statement:
    """Which subtypes stand apart, and what the other boundaries are."""
    test = findings.summary["structure"]
    table = findings.tables.get("boundaries")
    if table is None:
        say = partial(Statement, "Structure", question="Are there any?", section="structure")
        if test["noise"]:
            detail = "The features vary independently of one another, so no division comes back."
            return say("No evidence of subtypes.", detail)
        return say("Not tested.", "The patients were left as one group.")
    say = partial(Statement, "Structure", question="Are they distinct?", section="structure")
    if test["p_value"] is None:
        detail = f"A gap can show only between subtypes of {MIN_SUBTYPE_SIZE} or more patients."
        return say("Too few patients to tell.", detail, "warning")
    unsupported = (table["grade"] == "unsupported").any()
    detail = sentences(*_about_groups(test, table), *_about_events(test))
    if not test["significant"]:
        few = table["few_patients"].all()
        answer = "Too few patients for a gap to show." if few else "No subtype is distinct."
        tone: Tone = "warning" if (table["grade"] == "overlapping").any() else "bad"
        return say(answer, detail, tone)
    alone = [group[0] for group in test["distinct_groups"] if len(group) == 1]
    if len(alone) == len(test["distinct_groups"]):
        answer = f"{'Both' if len(alone) == 2 else f'All {len(alone)}'} subtypes are distinct."
    elif alone:
        answer = f"{capitalised(listed_subtypes(alone))} {_is(alone)} distinct."
    else:
        answer = f"They form {len(test['distinct_groups'])} distinct groups."
    evidence = f"The gap is beyond chance ({tested(test)})."
    doubtful = unsupported or any(
        gap["unconfirmed"] for gap in test["gaps"] if not gap["lone_event"]
    )
    return say(answer, sentences(evidence, detail), "warning" if doubtful else "good")


def _is(subtypes: list[Subtype]) -> str:
    return "is" if len(subtypes) == 1 else "are"


def _about_groups(test: Structure, table: pd.DataFrame) -> Iterator[str]:
    """The boundaries inside each distinct group."""
    if test["noise"]:
        yield "The features vary independently of one another, so any division is arbitrary."
        return
    for group in [each for each in test["distinct_groups"] if len(each) > 1][:_MOST_SENTENCES]:
        own = table[table["subtype_a"].isin(group) & table["subtype_b"].isin(group)]
        names = capitalised(listed_subtypes(group))
        if own["few_patients"].all():
            yield f"{names} have too few patients to tell a gap from a continuum."
        elif (own["grade"] == "overlapping").any():
            yield f"{names} are {'two ' * (len(group) == 2)}regions of a continuum."
    weak = table[(table["grade"] == "unsupported") & table["recovery"].notna()]
    if len(weak):
        pairs = (f"{a} from {b}" for a, b in zip(weak["subtype_a"], weak["subtype_b"], strict=True))
        yield f"Do not rely on telling {listed(pairs, 4, 'or')}: that does not come back."


def _about_events(test: Structure) -> Iterator[str]:
    lone = (each for each in test["gaps"] if each["lone_event"])
    for gap in [each for each in lone if each["subtypes"] not in test["distinct_groups"]][:1]:
        yield (
            f"The gap around {listed_subtypes(gap['subtypes'])} rests on one event alone, at "
            f"{clipped(gap['lone_event'])} in {gap['views'][0]}."
        )


def _with_finer_groups(findings: Findings[_Keys]) -> Statement:
    """The statement, and the distinct groups that lie beside the division."""
    statement, found = _statement(findings), findings.summary["finer_groups"]
    if not found:
        return statement
    homes: dict[str, list[Finer]] = {}
    for each in found:
        inside = findings.summary["k"] > 1 and each["share_in"] >= _INSIDE
        home = f" within {listed_subtypes([each['mostly_in']])}" if inside else ""
        homes.setdefault(home, []).append(each)
    across = " across subtypes" if len(homes) > 1 else ""
    sizes = [
        listed((f"{each['patients']:,}" for each in own), 4)
        + " patients" * (not place)
        + (home or across)
        for place, (home, own) in enumerate(homes.items())
    ]
    groups = "a distinct group" if len(found) == 1 else "distinct groups"
    followed = dict.fromkeys(each["follows"] for each in found if each["follows"])
    cause = f", in step with the clinical table's {listed(followed, 3)}" if followed else ""
    several = len(findings.summary["structure"]["views"]) > 1
    if not cause and several and all(len(each["views"]) == 1 for each in found):
        cause = ", seen in one view alone"
    missed = f"The division misses {groups} of {', and '.join(sizes)}{cause}."
    return replace(statement, detail=sentences(statement.detail, missed))


def _about_finer_group(group: Finer, split: bool) -> str:
    where = f", {percent(group['share_in'])} in {listed_subtypes([group['mostly_in']])},"
    views = listed(group["views"], 4) + (" alone" if len(group["views"]) == 1 else "")
    follows = f", and follow {clipped(group['follows'])}" if group["follows"] else ""
    return (
        f"Finer group {group['group']}: {counted(group['patients'], 'patient')}"
        f"{where if split else ''} stand apart in {views}{follows}."
    )


def _about_continua(page: Page[_Keys]) -> Iterator[str]:
    continua = page.get("continua")
    for row in [] if continua is None else continua.to_dict("records"):
        if (follows := row.get("survival_follows")) in _SURVIVAL:
            pair = listed_subtypes([row["subtype_a"], row["subtype_b"]])
            yield f"Between {pair}, {_SURVIVAL[follows]}."


def _section(page: Page[_Keys]) -> None:
    """The boundaries, the continua, finer groups, and the choice of k."""
    test = page.summary["structure"]
    split = page.summary["k"] > 1
    section = page.section(
        "structure",
        "Boundaries between the subtypes" if split else "Evidence of subtypes",
        sentences(_statement(page.findings).text, *_about_continua(page), _choice_of_k(page)),
        [] if split else ["stability"],
    )
    if split and test["n_patients"] < sum(page.summary["sizes"]):
        section.notes.append(
            f"Gaps were tested in the {test['n_patients']:,} patients who have "
            f"{listed(test['views'])}, since an estimated view could make a gap or close one."
        )
    section.notes += [
        f"The gap around {listed_subtypes(gap['subtypes'])} leaves "
        f"{counted(gap['strays'], 'patient')} on the other side from their subtype."
        for gap in test["gaps"]
        if gap["strays"] >= MIN_SUBTYPE_SIZE and not gap["lone_event"]
    ]
    section.notes += [_about_finer_group(g, split) for g in page.summary["finer_groups"]]
    section.figure(
        boundaries,
        "boundaries",
        "Each pair of subtypes",
        "Clustering separates slices of a continuum by about 3 deviations, and by more if others "
        "lie between them. A pair is distinct only across a gap that no subtype bridges.",
    )
    _each_boundary(
        section,
        boundary_positions,
        "positions",
        "Patients along each boundary",
        "Two peaks with a valley between them are two groups. One peak that changes colour is a "
        "continuum, and the patients near the change could go either way.",
    )
    _each_boundary(
        section,
        continuum_features,
        "continuum_features",
        "What follows each continuum",
        "The features that rise or fall most steadily from one subtype to the other.",
    )
    section.figure(
        plot.k_scores,
        "k_scores",
        "Choice of k",
        "Higher is better. A flat top means that neighbouring values serve about as well."
        if split
        else "Some k always scores best, even in noise.",
        title=capitalised(k_criterion(page.summary)),
        chosen=None if page.summary["k_given"] else page.summary["k"],
    )
    caption = "A curve that stays flat between 0 and 1 has few uncertain pairs."
    section.figure(plot.consensus_cdf, "consensus_cdf", "Consensus for each k", caption)
    section.table(
        "boundaries",
        "Grade of each boundary",
        "Recovery is the share of the two subtypes' patients who keep their side; under "
        f"{RECOVERED} the boundary is unsupported. With under {FEW_PATIENTS} patients, only a very "
        "wide gap shows.",
    )
    caption = "A higher k may make a subtype of a finer group. One in a single view may be a batch."
    section.table("finer_groups", "Patients of the finer groups", caption, whole=True)
    for name, title in {
        "continua": "What goes with each continuum",
        "continuum_features": "Features along each continuum",
        "positions": "Position of each patient",
        "copies": "Copies of patients",
        "k_scores": "Score of each k",
        "pac": "Share of ambiguous pairs (PAC)",
        "consensus_cdf": "Distribution of consensus",
        "eigengaps": "Eigengaps",
        "spectrum": "Spectrum",
    }.items():
        section.table(name, title)


def _pair_names(table: pd.DataFrame) -> pd.Series:
    return table["subtype_a"].astype(str) + " and " + table["subtype_b"].astype(str)


def _each_boundary(
    section: Section, draw: Callable[..., object], source: str, title: str, caption: str
) -> None:
    if (table := section.page.get(source)) is None:
        return
    names = _pair_names(table)
    if "grade" in table:
        graded = section.page.findings.tables["boundaries"]
        few = graded[graded["few_patients"] & (graded["grade"] == "overlapping")]
        grades = table["grade"].mask(names.isin(_pair_names(few)), "too few patients to tell")
        names += " (" + grades + ")"
    rows = table.assign(boundary=names)
    section.figure(
        draw, source, title, caption, per=["boundary"], rows=rows, spread="grade" in table
    )


def _choice_of_k(page: Page[_Keys]) -> str | None:
    scores, k = page.get("k_scores"), page.summary["k"]
    if scores is None or len(scores) < 2 or k == 1 or page.summary["k_given"]:
        return None
    least, most = scores["k"].min(), scores["k"].max()
    return sentences(
        f"The method chose k from {least} to {most} by {k_criterion(page.summary)}.",
        "It took the most that it tried, so there may be more." if k == most else None,
    )


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    test = findings.summary["structure"]
    if copies := findings.summary["n_copies"]:
        yield f"{capitalised(counted(copies, 'copy', 'copies'))} of other patients counted once."
    if "boundaries" not in findings.tables:
        if test["noise"] and not findings.summary["k_given"]:
            yield "As the features showed no dependence, the patients were left as one group."
    elif test["p_value"] is not None:
        again = "refits" if "resampled_subtypes" in findings.tables else "held-out scores"
        yield (
            "Boundaries between subtypes were called distinct (p < 0.05) if the patients' "
            "leave-one-out ridge scores had a valley between them, and two Gaussians fitted to the "
            "scores lay further apart than in log-concave clouds of the same covariance that were "
            "divided by k-means (sequential Monte Carlo test). The others were called overlapping "
            f"if {again} kept {RECOVERED:.0%} of the patients on their side, and else unsupported."
        )


STRUCTURE = Topic(
    statements=lambda findings: [_with_finer_groups(findings)],
    section=_section,
    methods=_methods,
)
