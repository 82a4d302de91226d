"""The subtypes of new patients, and whether they replicate."""

from functools import partial

from omistrat import plot
from omistrat.findings import Findings
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Tone, Topic, sized
from omistrat.report.words import counted, known, listed, percent, sentences, tested
from omistrat.subtypes import Subtype

_MANY_UNASSIGNED = 0.1
_SURE = 0.8
_MOST_FEATURES = 0.5


def _statements(findings: Findings) -> list[Statement]:
    """Who was assigned, how surely, and whether the subtypes replicate."""
    summary = findings.summary
    unassigned = summary["n_unassigned"]
    statements = [_headline(findings), _confidence(findings), *_coverage(findings)]
    if summary["n_patients"] == 1:
        return statements
    statements += [
        sized(subtype, size, findings)
        for subtype, size in zip(summary["model"]["subtypes"], summary["sizes"], strict=True)
    ]
    if unassigned:
        statements.append(sized("unassigned", unassigned, findings, "They resemble no subtype."))
    return statements


def _headline(findings: Findings) -> Statement:
    summary, model = findings.summary, findings.summary["model"]
    total, unassigned = summary["n_patients"], summary["n_unassigned"]
    detail = (
        f"The model learned {counted(len(model['subtypes']), 'subtype')} from "
        f"{counted(sum(model['sizes']), 'patient')}, and assigns each new patient on their own."
    )
    if total == 1:
        patient, subtype = findings.tables["subtypes"].iloc[0][["patient", "subtype"]]
        answer = f"{patient} is {'unassigned' if unassigned else f'in subtype {subtype}'}."
    else:
        assigned = f"{total - unassigned:,} of" if unassigned else "All"
        answer = f"{assigned} {total:,} patients assigned."
    return Statement("Assigned", answer, detail)


def _confidence(findings: Findings) -> Statement:
    say = partial(Statement, "Confidence", question="How sure is it?", section="assignments")
    summary = findings.summary
    share, mean = summary["n_unassigned"] / summary["n_patients"], summary.get("mean_confidence")
    if share == 1 or not known(mean):
        return say("No match.", "Check the tissue, the feature ids and the units.", "bad")
    detail = sentences(
        f"Those assigned have a mean confidence of {mean:.2f}."
        if summary["n_patients"] > 1
        else f"The confidence is {mean:.2f}.",
        f"{percent(share)} resemble no subtype." if share else None,
    )
    if share > _MANY_UNASSIGNED:
        return say("Many unassigned.", detail, "warning")
    return say("Confident.", detail, "good") if mean >= _SURE else say("Unsure.", detail, "warning")


def _coverage(findings: Findings) -> list[Statement]:
    table = findings.tables.get("coverage")
    if table is None or table.empty:
        return []
    found = table[table["shared_features"] > 0]
    parts = [
        f"{row.view}: {row.shared_features:,} of {row.model_features:,}"
        for row in found.itertuples()
    ]
    features = findings.summary["model"]["features"]
    parts += [f"{view}: absent" for view in features if view not in set(found["view"])]
    wanted = sum(features.values())
    share = found["shared_features"].sum() / wanted
    tone: Tone = "good" if share >= _MOST_FEATURES else "warning"
    answer, question = f"{percent(share)} found.", "Were its features measured?"
    detail = f"{'; '.join(parts)}."
    return [Statement("Features", answer, detail, tone, question, "assignments")]


def _replication(findings: Findings) -> list[Statement]:
    say = partial(
        Statement, "Replication", question="Is the order of risk the same?", section="survival"
    )
    test = findings.summary.get("replication", {})
    if not known(test.get("p_value")):
        return []
    detail = (
        f"The order of risk seen in training has a concordance of {test['concordance']:.2f} here "
        f"({tested(test)}; 0.5 is chance)."
    )
    return [say("Replicates.", detail, "good") if test["replicates"] else say("Not shown.", detail)]


def _training_share(findings: Findings, subtype: Subtype) -> str | None:
    if subtype == "unassigned" or (shares := findings.tables.get("shares")) is None:
        return None
    own = shares["training_share"][shares["subtype"].astype(str) == str(subtype)]
    return f"It held {percent(own.sum())} of the training patients."


def _section(page: Page) -> None:
    """The subtype of each new patient, and what the model had to go on."""
    section = page.section("assignments", "Assignments", topics=["model"])
    if page.summary["n_patients"] > 1:
        reading = "A large shift may be real, or a sign that the cohorts were measured differently."
        section.figure(plot.subtype_shares, "shares", "Share of each subtype", reading)
        reading = "Each point is a patient. An unassigned one resembles no subtype, and is at 0."
        section.figure(plot.confidence, "subtypes", "Confidence", reading, name="confidence")
    section.table("subtypes", "Every patient", folded=False, whole=True)
    reading = "How many of the model's features each view supplied."
    section.table("coverage", "Features found", reading, folded=False)
    section.table("probabilities", "Probability of each subtype")
    section.table("readings", "How each patient's views were read")
    section.table("shares", "Shares")


def _methods(findings: Findings, cite: References) -> Sentences:
    model = findings.summary["model"]
    yield (
        f"Each patient was assigned, independently of the others, by a classifier of "
        f"{counted(len(model['subtypes']), 'subtype')} trained on {listed(model['views'], 20)} in "
        f"{counted(sum(model['sizes']), 'patient')}. Patients who resembled no subtype were left "
        "unassigned."
    )
    if findings.summary["settings"].get("reference"):
        yield "A fixed reference cohort from the same platform set the scale of each feature."


ASSIGNMENTS = Topic(
    statements=_statements, on_subtype=_training_share, section=_section, methods=_methods
)
REPLICATION = Topic(statements=_replication)
