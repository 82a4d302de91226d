"""The subtypes of new patients: who has which, how surely, and what each subtype is."""

from functools import partial

import pandas as pd

from omistrat.errors import keyword
from omistrat.findings import Findings
from omistrat.knowledge.labels import feature_labels
from omistrat.predict.describe import AssignmentSummary, TableSummary
from omistrat.predict.recurrence import RecurrenceSummary
from omistrat.report.keys import RecordSummary
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Tone, Topic, sized
from omistrat.report.words import counted, listed, listed_subtypes, percent, sentences
from omistrat.subtypes import UNASSIGNED, Subtype

_MANY = 0.1
_SURE = 0.8
_MOST_FEATURES = 0.5
_MARKERS = 4
_PARKER = "Parker et al., J. Clin. Oncol. 27, 1160-1167 (2009)."
_HOSHIDA = "Hoshida, PLoS ONE 5, e15543 (2010)."
_REASONS = {
    "unlike training": "unlike the training tumours",
    "no pattern": "without the pattern of a tumour, as after a failed assay",
    "too few features": "measured on too few features",
    "between subtypes": "between the subtypes",
    "not significant": "no closer to a template than by chance",
}
_CENTRINGS = {
    "median": "centred on its median",
    "standard": "centred on its mean and divided by its standard deviation",
    "robust": "scaled so that its 2.5% and 97.5% quantiles were −1 and 1",
}


class _Keys(RecordSummary, AssignmentSummary, RecurrenceSummary):
    """What this topic reads."""


def _statements(findings: Findings[_Keys]) -> list[Statement]:
    """Who was assigned, how surely, and whether they are like the training tumours."""
    summary = findings.summary
    total, unassigned = findings.summary["n_patients"], summary["n_unassigned"]
    if "table" in summary:
        checks = [_significance(summary["table"], total)]
    else:
        likeness = _likeness(summary, total, _cohort_evidence(findings))
        checks = [likeness, _confidence(summary, total, trusted=likeness.tone == "good")]
    statements = [_headline(findings), *checks, *_coverage(findings)]
    statements += [
        sized(subtype, size, findings)
        for subtype, size in zip(summary["subtypes"], summary["sizes"], strict=True)
        if size or total > 1
    ]
    if unassigned and total > 1:
        why = [f"{count:,} {_REASONS[reason]}" for reason, count in summary["reasons"].items()]
        statements.append(sized(UNASSIGNED, unassigned, findings, f"{'; '.join(why)}."))
    return statements


def _headline(findings: Findings[_Keys]) -> Statement:
    summary = findings.summary
    total, unassigned = findings.summary["n_patients"], summary["n_unassigned"]
    subtypes = counted(summary["k"], "subtype")
    if "table" in summary:
        detail = f"The table gives the {summary['table']['kind']} of {subtypes}."
    else:
        model = summary["model"]
        detail = (
            f"The model learned {subtypes} from {listed(model['views'])} in "
            f"{counted(sum(model['sizes']), 'patient')}, and assigns each new patient on their own."
        )
    if total > 1:
        assigned = f"{total - unassigned:,} of" if unassigned else "All"
        return Statement("Assigned", f"{assigned} {total:,} patients assigned.", detail)
    patient, subtype = findings.tables["subtypes"].iloc[0][["patient", "subtype"]]
    why = "".join(_REASONS[reason] for reason in summary["reasons"])
    found = f"unassigned: {why}" if unassigned else f"in {listed_subtypes([subtype])}"
    return Statement("Assigned", f"{patient} is {found}.", detail)


def _cohort_evidence(findings: Findings[_Keys]) -> bool | None:
    """Whether most subtypes recur, which a cohort can show on any platform; None if not tested."""
    if "recurrence" not in findings.summary:
        return None
    recurrence = findings.summary["recurrence"]
    return len(recurrence["recur"]) > len(recurrence["tested"]) / 2


def _likeness(summary: AssignmentSummary, total: int, recurs: bool | None) -> Statement:
    """Green only if most were set against held-out tumours, and passed."""
    question = (
        "Is it like the training tumours?" if total == 1 else "Are they like the training tumours?"
    )
    say = partial(Statement, "Tissue", question=question, section="assignments")
    counts = summary["likeness"]

    def some(count: int) -> str:
        return "The sample" if total == 1 else f"{percent(count / total)} of the samples"

    verb = "s" * (total == 1)
    unlike = counts["unlike_training"]
    if unlike > _MANY * total:
        detail = sentences(
            f"{some(unlike)} lie{verb} further out than held-out tumours do, as another organ or "
            "normal tissue would.",
            "Doubt the subtypes of the others too." if unlike < total and not recurs else None,
            f"If it is the same disease from another platform, give {keyword('reference')}.",
        )
        most = unlike > total / 2
        return say(
            "Unlike them." if most else "Some are not.", detail, "bad" if most else "warning"
        )
    if recurs is False and max(counts["rescaled"], counts["referenced"]) > total / 2:
        detail = (
            "The samples come from another platform, and their features do not vary together as "
            "the subtypes' do. Check that this is the same disease."
        )
        return say("Perhaps another tissue.", detail, "warning")
    if counts["rescaled"] > _MANY * total:
        detail = sentences(
            f"{some(counts['rescaled'])} differ{verb} from training in units or probes.",
            "As a cohort they look like the same disease."
            if recurs
            else "That can hide another organ.",
            f"Expect a lower accuracy; a cohort as {keyword('reference')} wins much of it back.",
        )
        return say("Another platform.", detail, "warning")
    if counts["referenced"] > total / 2:
        detail = "Samples were set against the reference, which is taken to be the same disease."
        return say("Only as far as the reference is.", detail)
    if counts["checked"] <= total / 2:
        detail = (
            "That takes enough features of a continuous view, and a model of format 2, which "
            "records how far held-out tumours lie."
        )
        return say("Not checked.", detail)
    detail = (
        f"{some(counts['checked'] - unlike)} lie{verb} no further out than held-out tumours do."
    )
    return say("Like them.", detail, "good")


def _confidence(summary: AssignmentSummary, total: int, *, trusted: bool) -> Statement:
    say = partial(Statement, "Confidence", question="How sure is it?", section="assignments")
    share, mean = summary["n_unassigned"] / total, summary["mean_confidence"]
    if share == 1:
        return say("No match.", "Check the tissue, the feature ids and the units.", "bad")
    detail = sentences(
        f"Those assigned have a mean confidence of {mean:.2f}."
        if total > 1
        else f"The confidence is {mean:.2f}.",
        f"{percent(share)} are unassigned." if share else None,
    )
    if share > _MANY:
        return say("Many unassigned.", detail, "warning")
    if mean < _SURE:
        return say("Unsure.", detail, "warning")
    return (
        say("Confident.", detail, "good")
        if trusted
        else say("Confident, if the tissue is right.", detail)
    )


def _significance(table: TableSummary, total: int) -> Statement:
    share = table["significant"] / total
    detail = sentences(
        "That is against shuffled genes, at a false discovery rate of 5%. A table cannot tell "
        "another tissue.",
        f"The calls depend on the mix of the {table['centred_on']:,} patients that the genes were "
        "centred on."
        if table["centred_on"]
        else None,
    )
    tone: Tone = "neutral" if share >= 0.5 else "warning"
    answer = f"{percent(share)} match beyond chance."
    return Statement("Confidence", answer, detail, tone, "How sure is it?", "assignments")


def _coverage(findings: Findings[_Keys]) -> list[Statement]:
    table, features = findings.tables["coverage"], findings.summary["model"]["features"]
    found = table.groupby("view")["shared_features"].max().reindex(list(features), fill_value=0)
    parts = [
        f"{view}: {count:,} of {features[view]:,}" if count else f"{view}: absent"
        for view, count in zip(features, found, strict=True)
    ]
    share = found.sum() / sum(features.values())
    tone: Tone = "good" if share >= _MOST_FEATURES else "warning"
    answer, question = f"{percent(share)} found.", "Were its features measured?"
    return [Statement("Features", answer, f"{'; '.join(parts)}.", tone, question, "assignments")]


def _what_it_is(findings: Findings[_Keys], subtype: Subtype) -> str | None:
    """Its markers, and its share and risk in training."""
    if subtype == UNASSIGNED:
        return None
    markers = findings.tables["training_markers"]
    marked = _marker_sentence(markers[markers["subtype"] == subtype], findings.tables["coverage"])
    if "table" in findings.summary:
        return marked
    training = findings.tables["training_subtypes"].set_index("subtype")
    own, risks = training.loc[subtype], training["relative_risk"]
    share = percent(own["training_patients"] / training["training_patients"].sum())
    risk = ""
    if risks.notna().all():
        rank = {risks.max(): ", the most of any", risks.min(): ", the fewest of any"}
        risk = (
            f", with {risks[subtype]:.2f} times the expected events{rank.get(risks[subtype], '')}"
        )
    described = f"In training: {own['description']}" if own["description"] else None
    return sentences(described, marked, f"It held {share} of the training patients{risk}.")


def _marker_sentence(markers: pd.DataFrame, coverage: pd.DataFrame) -> str | None:
    """From one view, and one that was measured here if it has any."""
    measured = markers[markers["view"].isin(coverage["view"])]
    markers = markers if measured.empty else measured
    if markers.empty:
        return None
    view = markers["effect"].abs().groupby(markers["view"]).sum().idxmax()
    markers = markers[markers["view"] == view]
    own = markers.assign(label=feature_labels(markers)).groupby("direction")["label"]
    parts = [
        f"{direction} {listed(names[:_MARKERS])}" for direction, names in own.agg(list).items()
    ]
    return f"Marked in {view} by {', and by '.join(parts)}."


def _section(page: Page[_Keys]) -> None:
    """The subtype of each new patient, and what the model had to go on."""
    section = page.section("assignments", "Assignments", topics=["model"])
    if page.summary["n_patients"] > 1 and "table" not in page.summary:
        from omistrat import plot

        caption = (
            "Of the patients who were assigned. A large shift may be real, or a sign that the "
            "cohorts were measured differently."
        )
        section.figure(plot.subtype_shares, "shares", "Share of each subtype", caption)
        caption = "Each point is a patient. An unassigned one resembles no subtype, and is at 0."
        section.figure(plot.confidence, "subtypes", "Confidence", caption, name="confidence")
    section.table("subtypes", "Every patient", folded=False, whole=True)
    caption = "How many of the model's features each view supplied."
    section.table("coverage", "Features found", caption, folded=False)
    section.table("probabilities", "Probability of each subtype, and why any is unassigned")
    section.table("similarities", "Similarity to each subtype")
    caption = "The distance is in standard deviations of held-out tumours; above 2 is far."
    section.table("readings", "How each patient's views were read", caption)
    section.table("shares", "Shares")
    caption = "The relative risk is observed over expected events."
    section.table("training_subtypes", "The subtypes in training", caption)
    section.table("training_markers", "What marks each subtype")


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    summary = findings.summary
    if "table" in summary:
        yield from _table_methods(summary["table"], summary["k"], cite)
        return
    model, readings = summary["model"], findings.tables["readings"]
    used = readings[readings["used"].astype(bool)]
    yield (
        f"Each patient was assigned, independently of the others, by a linear discriminant of "
        f"{counted(summary['k'], 'subtype')} trained on {counted(sum(model['sizes']), 'patient')}"
        + (f", from their {listed(sorted(set(used['view'])), 20)}." if len(used) else ".")
    )
    if aside := len(readings) - len(used):
        yield f"Views with too few features or no pattern were unused ({aside:,})."
    rescaled = used[used["platform"] == "rescaled"]
    if len(rescaled):
        yield (
            f"For {counted(rescaled['patient'].nunique(), 'patient')}, "
            f"{listed(sorted(set(rescaled['view'])), 20)} differed in units or probes. "
            "Each such sample was logged if need be, regressed on the training means and standard "
            "deviations, scaled to unit variance, and given less weight."
        )
    if (used["platform"] == "referenced").any():
        yield "A reference cohort from the same platform set each feature's mean and spread."
    if summary["reasons"]:
        why = listed(
            (_REASONS[reason].partition(",")[0] for reason in summary["reasons"]), word="or"
        )
        yield f"Patients who were {why} were left unassigned."


def _table_methods(table: TableSummary, k: int, cite: References) -> Sentences:
    if table["centring"] != "none":
        yield f"Each gene was {_CENTRINGS[table['centring']]} in {table['centred_on']:,} patients."
    if table["kind"] == "centroids":
        yield (
            f"Each patient was assigned to the nearest of {k} centroids by Spearman's "
            f"correlation{cite.mark(_PARKER)}."
        )
    else:
        yield (
            f"Each patient was assigned to the nearest of {k} templates of marker genes by the "
            f"cosine{cite.mark(_HOSHIDA)}, or left unassigned at a false discovery rate over 5%."
        )
    yield (
        "The correlation with the nearest was tested by the t approximation, with a Bonferroni "
        f"correction over subtypes and a Benjamini-Hochberg one{cite('benjamini')} over patients."
    )


ASSIGNMENTS = Topic(
    statements=_statements, on_subtype=_what_it_is, section=_section, methods=_methods
)
