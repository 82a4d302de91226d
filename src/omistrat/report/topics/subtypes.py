"""How many subtypes there are, how they were found, and how they look."""

from functools import partial
from typing import NotRequired

from omistrat import plot
from omistrat.errors import keyword
from omistrat.evaluate.copies import CopySummary
from omistrat.evaluate.survival import SurvivalSummary
from omistrat.findings import Findings
from omistrat.integrate.summary import ModelFit, ModelFitSummary
from omistrat.methods.structure.boundaries import BoundarySummary
from omistrat.plot.composed import draw_overview
from omistrat.plot.heatmaps import split_heatmap, track_column
from omistrat.report.cautions import cautions
from omistrat.report.keys import LabelSummary, MapSummary, SubtypingSummary
from omistrat.report.page import Page, Section
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic, first_note, sized
from omistrat.report.topics.labels import labels_column
from omistrat.report.words import (
    clipped,
    counted,
    endpoint_name,
    k_criterion,
    known,
    listed,
    sentences,
    tested,
    uncapitalised,
)


class _Keys(
    SubtypingSummary,
    CopySummary,
    ModelFitSummary,
    BoundarySummary,
    SurvivalSummary,
    MapSummary,
    LabelSummary,
):
    compare: NotRequired[object]


def _headline(findings: Findings[_Keys]) -> Statement:
    summary = findings.summary
    k, patients = summary["k"], counted(summary["n_patients"], "patient")
    if k == 1 and summary["k_given"]:
        detail = f"The number was set with {keyword('k')}."
        return Statement("Subtypes", f"One group of {patients}.", detail)
    if k == 1:
        detail = (
            f"No division of them comes back. To split them regardless, give {keyword('k', 2)}."
        )
        return Statement("Subtypes", f"No subtypes found in {patients}.", detail)
    what = f"{k} subtypes in {patients}"
    if summary["method"] is None:
        labelled = sum(summary["sizes"])
        some = f"{labelled:,} of " if labelled < summary["n_patients"] else ""
        what = f"{k} given subtypes in {some}{patients}"
    if summary["structure"]["significant"]:
        return Statement("Subtypes", f"{what}.", _origin(findings))
    tested = summary["structure"]["p_value"] is not None
    verdict = "none of them shown to be distinct" if tested else "too few to test"
    return Statement("Subtypes", f"{what}, {verdict}.", _origin(findings), "warning")


def _origin(findings: Findings[_Keys]) -> str:
    summary = findings.summary
    if summary["method"] is None:
        return sentences(
            f"The labels come from “{clipped(summary['labels']['source'])}”.", _copies(findings)
        )
    survival = summary["survival"]
    how = "."
    if "uses_outcome" in survival:
        use = "with the help of" if survival["uses_outcome"] else "without looking at"
        how = f", {use} survival."
    return sentences(
        f"Found by the method {summary['method']}{how}",
        f"Their number was set with {keyword('k')}." if summary["k_given"] else None,
        "Some were merged by name." if _merged(findings) else None,
        _copies(findings),
    )


def _copies(findings: Findings[_Keys]) -> str | None:
    if not (count := findings.summary["n_copies"]):
        return None
    return f"Their sizes leave out {counted(count, 'copy', 'copies')} of other patients."


def _merged(findings: Findings[_Keys]) -> bool:
    names = list(findings.summary["settings"]["names"].values())
    return len(set(names)) < len(names)


def _fit(findings: Findings[_Keys]) -> ModelFit:
    return findings.summary.get("fit", {})


def _convergence(findings: Findings[_Keys]) -> list[Statement]:
    """A warning if the fit stopped early; otherwise nothing."""
    fit = _fit(findings)
    if "converged" not in fit or fit["converged"]:
        return []
    detail = first_note(findings, "method") or "The subtypes may change with more iterations."
    return [
        Statement("Fit", "Not converged.", detail, "warning", "Did the fit finish?", "subtypes")
    ]


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    summary = findings.summary
    if summary["method"] is None:
        given = summary["labels"]
        patients = counted(given["n_given"], "patient")
        yield f"The subtypes of {patients} were given ({given['source']})."
        return
    method, seed = summary["method"], summary["settings"]["seed"]
    if "reference" in summary:
        description = uncapitalised(summary["description"]).rstrip(".")
        method += f"{cite.mark(summary['reference'])} ({description})"
    yield f"Patients were clustered with the method {method}, seed {seed}."
    if "n_landmarks" in (fit := _fit(findings)):
        yield (
            f"It clustered {fit['n_landmarks']:,} patients drawn at random, and placed the others "
            "among them."
        )
    if (scores := findings.tables.get("k_scores")) is not None and summary["k"] > 1:
        criterion = k_criterion(summary)
        span = f"{scores['k'].min()} to {scores['k'].max()}"
        yield f"The number of subtypes was chosen from {span} by {criterion}."
    elif summary["k_given"] and "compare" not in summary:
        yield f"The number of subtypes was fixed at {summary['settings']['k']}."


def _run_methods(findings: Findings[_Keys], cite: References) -> Sentences:
    summary = findings.summary
    yield from _methods(findings, cite)
    if _merged(findings):
        yield f"Subtypes were then merged into {summary['k']}, at the analyst's choice."
    if summary["map"]["method"] == "umap":
        yield f"Patients were mapped with UMAP{cite('umap')}."


def _section(page: Page[_Keys]) -> None:
    """The patient map, the patient matrices and the marker heatmap."""
    summary = page.summary
    split = summary["k"] > 1
    finding = f"They hold {listed((f'{n:,}' for n in summary['sizes']), 13)} patients."
    section = page.section(
        "subtypes",
        "The subtypes" if split else "The patients",
        finding if split else "",
        ["method"],
    )
    (page.lead if split else section).figure(
        plot.patient_map,
        "patient_map",
        "Patient map",
        sentences(
            "Patients in two dimensions of the integrated views"
            + (". Gaps here are no test of the subtypes." if split else "."),
            "figures/overview.svg joins this, the curves and the heatmap." if split else None,
            "At most 3,000 are drawn." if summary["n_patients"] > 3000 else None,
        ),
        titles=summary["map"]["axes"],
    )
    _add_matrices(page, section)
    patients = page.get("subtypes")
    if patients is not None:
        section.figure(
            plot.dendrogram,
            "dendrogram",
            "Dendrogram",
            "Patients who join low down are alike. The strip gives their subtype.",
            subtypes=patients.sort_values("patient")["subtype"],
        )
    _add_heatmap(page, section)
    _save_overview(page)
    caption = "Confidence is the chance that the subtype is right, given the patient's views."
    if summary["method"] is not None and "confidence" not in page.findings.tables:
        caption = "Without refits, confidence is the method's own weight, and is not calibrated."
    section.table("subtypes", "Every patient", caption if split else "", whole=True)
    section.table("nearest_patients", "Nearest patients")
    section.table("patient_map", "Places on the map")
    section.table("patient_consensus", "Consensus of each patient")
    section.table("method_agreement", "Agreement of each method with the consensus")
    section.table("view_stability", "Stability of each view under noise")


def _add_matrices(page: Page[_Keys], section: Section) -> None:
    affinity = page.get("affinity")
    averaged = affinity is not None and len(affinity) < sum(page.summary["sizes"])
    rows = "Each row averages a few neighbouring patients." if averaged else None
    # A consensus method's own graph is its consensus matrix.
    resamples = page.get("consensus_cdf") is not None
    together = "How often two patients fall in the same subtype"
    section.figure(
        plot.affinity_matrix,
        "affinity",
        "The method's consensus" if resamples else "Similarity of patients",
        sentences(
            f"{together} across the method's resamples."
            if resamples
            else "How alike the method finds each pair of patients.",
            "Sharp blocks are subtypes; a fading band is a continuum.",
            rows,
        ),
        title="Consensus" if resamples else "Similarity",
    )
    section.figure(
        plot.affinity_matrix,
        "consensus",
        "Consensus across refits",
        f"{together} when the analysis is repeated without some patients, who are then assigned. "
        "Solid blocks are stable; smears mark patients who change sides.",
        title="Consensus",
    )


def _add_heatmap(page: Page[_Keys], section: Section) -> None:
    patients = page.get("heatmap_patients")
    if patients is None:
        return
    if column := labels_column(page.findings):
        # The first track shows the labels already.
        tracks = [track_column(name) != column for name in patients.columns[2:]]
        patients = patients.loc[:, [True, True, *tracks]]
    total, values = sum(page.summary["sizes"]), split_heatmap(page.findings.tables["heatmap"])[1]
    section.figure(
        plot.marker_heatmap,
        "heatmap",
        "Markers of each subtype" if page.summary["k"] > 1 else "The main axis of variation",
        sentences(
            "Columns are patients.",
            "Rows are the features highest in each subtype, whose colour is on the left. They were "
            "picked for differing, so they describe the subtypes and do not test them."
            if page.summary["k"] > 1
            else "Rows are the features that follow the map's first axis most closely.",
            "Grey is not measured." if values.isna().any(axis=None) else None,
            "In a view of 0 and 1, such as mutations, dark is 1."
            if (values.isin((0, 1)) | values.isna()).all(axis=1).any()
            else None,
            f"{len(patients):,} of {total:,} patients are drawn."
            if len(patients) < total
            else None,
            *cautions(page.findings, map(track_column, patients.columns[2:])),
        ),
        patients=patients,
    )


def _save_overview(page: Page[_Keys]) -> None:
    """It repeats figures of the page, so it is only a file."""
    if page.summary["k"] > 1 and "patient_map" not in page.undrawn:
        test = page.summary["survival"]
        note = f"{test['test']} {tested(test)}" if known(test["p_value"]) else ""
        endpoint = endpoint_name(test.get("endpoint"))
        draw = partial(draw_overview, page.findings.tables, endpoint=endpoint, note=note)
        page.files["overview"] = page.draw(draw, "overview")


def _statements(findings: Findings[_Keys]) -> list[Statement]:
    return [_headline(findings), *_convergence(findings), *_sizes(findings)]


def _sizes(findings: Findings[_Keys]) -> list[Statement]:
    sizes = zip(findings.summary["subtypes"], findings.summary["sizes"], strict=True)
    return [sized(*each, findings) for each in sizes] if findings.summary["k"] > 1 else []


SUBTYPES = Topic(statements=_statements, section=_section, methods=_run_methods)
# The winner of a comparison, whose patients are not drawn.
WINNER = Topic(statements=_sizes, methods=_methods)
