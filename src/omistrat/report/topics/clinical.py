"""The subtypes beside what the clinic knows."""

import pandas as pd

from omistrat import plot
from omistrat.evaluate.associations import AgreementSummary
from omistrat.findings import Findings
from omistrat.limits import ALPHA
from omistrat.report.cautions import cautions
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.topics.labels import labels_column
from omistrat.report.words import known, listed, number, percent, sentences
from omistrat.stats.association import PERMUTED_CHI_SQUARED
from omistrat.subtypes import subtype_name

_DRAWN_COLUMNS = 4


def _section(page: Page[AgreementSummary]) -> None:
    """Each clinical column by subtype, the closest associations first."""
    tests, profiles = page.get("clinical_association"), page.get("clinical_profile")
    section = page.section("clinical", "Clinical table")
    if tests is not None:
        tests = tests[tests["column"] != labels_column(page.findings)]
    if tests is not None and len(tests) and profiles is not None:
        section.notes += cautions(page.findings, tests["column"])
        differ = tests["column"][tests["p_adjusted"] < ALPHA]
        if len(differ):
            section.finding = (
                f"Columns that differ by subtype (adjusted p < {ALPHA}): {listed(differ)}."
            )
        elif tests["p_adjusted"].notna().any():
            section.finding = "No clinical column differs clearly between the subtypes."
        others = tests["column"][~tests["column"].isin(list(page.summary.get("agreement", {})))]
        for column in others[:_DRAWN_COLUMNS]:
            rows = profiles[profiles["column"] == column]
            name = f"clinical {column}"
            section.figure(
                plot.clinical_profile, "clinical_profile", column, "", name=name, rows=rows
            )
        section.table(
            "clinical_table",
            "Patients by subtype",
            sentences(
                "Patients (share of those known), or median (quartiles).",
                "A p-value from permutations has a floor, so the smallest are upper bounds."
                if (tests["test"] == PERMUTED_CHI_SQUARED).any()
                else None,
            ),
            rows=_paper_table(tests, profiles),
            folded=False,
            whole=True,
            grouped=("column", "p_adjusted"),
        )
    caption = "How often two markers are both positive or both negative within a subtype."
    section.figure(plot.cooccurrence, "cooccurrence", "Co-occurrence of markers", caption)
    caption = "The effect runs from 0 to 1: Cramér's V for levels, the R² of ranks for numbers."
    section.table("clinical_association", "Tests and effect sizes", caption)
    section.table("clinical_profile", "Counts and medians")
    section.table("cooccurrence", "Co-occurrence")


def _paper_table(tests: pd.DataFrame, profiles: pd.DataFrame) -> pd.DataFrame:
    """The first table of a paper: a row for each level, and a column for each subtype."""
    adjusted = dict(zip(tests["column"], tests["p_adjusted"], strict=True))
    by_column = dict(list(profiles.groupby("column")))
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for column in (name for name in adjusted if name in by_column):
        for each in by_column[column].to_dict("records"):
            if known(each["level"]):
                level, cell = str(each["level"]), f"{each['patients']:,} ({percent(each['share'])})"
            else:
                quartiles = f"{number(each['q1'])}–{number(each['q3'])}"
                level, cell = "median", f"{number(each['median'])} ({quartiles})"
            row = rows.setdefault((column, level), {"column": column, "level": level})
            row[subtype_name(each["subtype"])] = cell if "nan" not in cell else None
    table = pd.DataFrame(list(rows.values()))
    return table.assign(p_adjusted=table["column"].map(adjusted))


def _methods(findings: Findings[AgreementSummary], cite: References) -> Sentences:
    table = findings.tables.get("clinical_association")
    if table is not None and table["p_value"].notna().any():
        tests = listed(table["test"].dropna().unique(), word="or")
        yield (
            f"Clinical columns were compared by {tests} tests, with Benjamini-Hochberg "
            f"adjustment{cite('benjamini')}."
        )


CLINICAL = Topic(section=_section, methods=_methods)
