"""Mutations and copy number in each subtype."""

import re

import pandas as pd

from omistrat.explain.copy_number import GAINED
from omistrat.explain.genome import GenomeSummary
from omistrat.findings import Findings
from omistrat.plot.genome import copy_number_profile, oncoprint
from omistrat.plot.scores import score_boxes
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.words import capitalised, listed, percent, sentences
from omistrat.subtypes import Subtype

_MANTEL_HAENSZEL = "Mantel and Haenszel, J. Natl Cancer Inst. 22, 719-748 (1959)."
_MARKED_DIFFERENCE = 0.2
_NAMED = 2
_HYPERMUTATED = 3
_NAMES_ITSELF = re.compile(r"^(del|amp|gain|loss|trisomy)\d|[._ ](del|amp)$|^SV[._]", re.IGNORECASE)
_TITLES = {"mutations": "Mutations", "fraction_altered": "Fraction of genome altered"}


def _on_subtype(findings: Findings[GenomeSummary], subtype: Subtype) -> str:
    return sentences(_lesions(findings, subtype), _burden(findings, subtype))


def _lesions(findings: Findings[GenomeSummary], subtype: Subtype) -> str | None:
    if (table := findings.tables.get("alterations")) is None:
        return None
    own = table[(table["subtype"] == subtype) & table["notable"]]
    own = own.sort_values("difference", ascending=False, kind="stable")
    more = own[own["difference"] >= _MARKED_DIFFERENCE].head(_NAMED)
    # The lack of a lesion describes a subtype only where most other patients have it.
    fewer = own[(own["share_out"] >= 0.5) & (own["share_in"] < own["share_out"] / 4)].tail(1)
    parts = [f"{_name(row)} in {percent(row['share_in'])}" for _, row in more.iterrows()]
    parts += [f"{_name(row)} in {_few(row['share_in'])}" for _, row in fewer.iterrows()]
    return f"{', '.join(parts)}." if parts else None


def _few(share: float) -> str:
    return f"only {percent(share)}" if share else "none"


def _name(row: pd.Series) -> str:
    feature = str(row["feature"])
    return feature if _NAMES_ITSELF.search(feature) else f"{feature} {row['alteration']}"


def _burden(findings: Findings[GenomeSummary], subtype: Subtype) -> str | None:
    table = findings.tables.get("genome")
    if table is None or "mutations" not in table:
        return None
    medians = table["mutations"].groupby(table["subtype"] == subtype).median()
    if len(medians.dropna()) < 2 or medians[True] < _HYPERMUTATED * max(medians[False], 1):
        return None
    return f"A median of {medians[True]:,.0f} mutations, against {medians[False]:,.0f}."


def _section(page: Page[GenomeSummary]) -> None:
    section = page.section("genome", "Genome")
    if "genome" not in page.summary:
        return
    drawn = page.get("oncoprint")
    section.figure(
        oncoprint,
        "oncoprint",
        "Oncoprint",
        sentences(
            "Columns are patients. Lesions that differ most between subtypes come first, then the "
            "most common; the numbers are the percentage in each subtype.",
            "White is not assayed."
            if drawn is not None and (drawn["state"] == "not assayed").any()
            else None,
        ),
    )
    section.figure(
        copy_number_profile,
        "copy_number_profile",
        "Gains and losses along the genome",
        "The share of each subtype with a gain or a loss, in windows of 5 Mb that were measured.",
        per=["view"],
    )
    if (genome := page.get("genome")) is not None:
        columns = {name: title for name, title in _TITLES.items() if name in genome}
        section.figure(
            score_boxes,
            "genome",
            capitalised(listed(title.lower() for title in columns.values())),
            "Mutations are counted in the genes that were given, on a log scale."
            if "mutations" in columns
            else "The share of the measured autosomes that is gained or lost.",
            columns=columns,
            logged=("mutations",),
        )
    if (table := page.get("alterations")) is not None:
        allowed = page.summary["genome"]["burden_views"]
        section.table(
            "alterations",
            "Enriched and depleted lesions",
            sentences(
                "The share of patients who carry each, inside and outside the subtype.",
                f"In {listed(allowed)}, the difference is between patients of like mutation burden."
                if allowed
                else None,
            ),
            rows=table.sort_values("difference", key=abs, ascending=False, kind="stable"),
            folded=False,
        )
    section.table("genome", "Burden of each patient")


def _methods(findings: Findings[GenomeSummary], cite: References) -> Sentences:
    if "genome" not in findings.summary:
        return
    views = findings.summary["genome"]
    if views["copy_number_views"]:
        yield (
            f"In {listed(views['copy_number_views'])}, an arm counted as gained or lost if at "
            f"least half of its features were (for log2 ratios, beyond ±{GAINED})."
        )
    if (table := findings.tables.get("alterations")) is None:
        return
    if views["burden_views"]:
        yield (
            f"Mutations in {listed(views['burden_views'])} were compared between subtypes within "
            f"strata of mutation burden{cite.mark(_MANTEL_HAENSZEL)}."
        )
    tested = set(table.loc[table["p_value"].notna(), "view"]) - set(views["burden_views"])
    if tested:
        yield f"Lesions in {listed(sorted(tested))} were compared by Fisher's exact test."


GENOME = Topic(on_subtype=_on_subtype, section=_section, methods=_methods)
