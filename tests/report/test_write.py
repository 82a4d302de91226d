import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, compare
from omistrat.evaluate import assess_survival
from omistrat.findings import Findings
from omistrat.flags import with_flags
from omistrat.report.methods import describe_methods
from omistrat.report.options import ReportOptions
from omistrat.report.page import Page
from omistrat.report.privacy import Redaction
from omistrat.report.tables import page_table
from omistrat.report.topics.survival import SURVIVAL
from omistrat.report.write import write_report


def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def words(folder):
    """What a reader sees, figures included."""
    body = re.sub(r"<(script|style).*?</\1>", "", page(folder), flags=re.DOTALL)
    return html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</(td|text|p)>", " ", body)))


def figures(folder):
    return {path.stem for path in (folder / "figures").iterdir()}


def methods(result):
    return describe_methods(result.settings.command, result.findings)


def test_each_figure_file_is_the_one_in_the_page(any_saved):
    folder = any_saved[1]
    text = page(folder)
    assert figures(folder) - {"overview"} == set(re.findall(r'data-figure="(\w+)"', text))
    for name in figures(folder) - {"overview"}:
        assert (folder / "figures" / f"{name}.svg").read_text(encoding="utf-8") in text


def test_no_placeholder_reaches_the_reader_and_no_note_is_lost(any_saved):
    result, folder = any_saved
    text = words(folder)
    assert not re.findall(r"\b(?:nan|NaN|None|Undefined)\b|<NA>", text)
    for notes in result.findings.notes.values():
        assert all(with_flags(note).replace("`", "") in text.replace("`", "") for note in notes)


def test_references_are_numbered_as_they_are_cited(any_saved):
    found = methods(any_saved[0])
    marks = dict.fromkeys(map(int, re.findall(r"\[(\d+)\]", found.paragraph)))
    assert list(marks) == list(range(1, len(found.references) + 1))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("run", "overview boundaries k_scores patient_map affinity consensus heatmap kaplan_meier "
         "hazard_ratios contingency_subtype view_contributions robustness model_accuracy"),
        ("genes", "volcano_subtype_1 variance_explained loadings_factor_1 go_similarity enrichment "
         "gene_correlation network"),
        ("bare", "dendrogram consensus_cdf"),
        ("compare", "pareto_front comparison method_agreement"),
        ("predict", "shares confidence kaplan_meier contingency_subtype"),
        ("outcome", "performance_sex roc_subtype precision_recall_sex outcome_map_sex importances"),
        ("diff", "volcano enrichment"),
    ],
)  # fmt: skip
def test_each_report_has_its_figures(saved, name, expected):
    drawn = figures(saved(name)[1])
    assert [each for each in expected.split() if not any(f.startswith(each) for f in drawn)] == []


def test_what_did_not_run_has_no_section_and_is_not_in_the_methods(saved):
    result, folder = saved("bare")
    assert not {"kaplan_meier", "consensus", "view_contributions"} & figures(folder)
    assert 'id="stability"' not in page(folder)
    assert not re.search("Kaplan|Cox|Stability|Markers|ComBat", methods(result).paragraph)
    assert re.search("Kaplan.*Cox.*adjusted for age", methods(saved("run")[0]).paragraph)


def test_after_selection_by_survival_only_the_permutation_p_value_is_shown(saved):
    result, folder = saved("cox")
    assert "hazard_ratios" not in figures(folder)
    assert "95% interval" not in words(folder)
    curves = (folder / "figures" / "kaplan_meier.svg").read_text(encoding="utf-8")
    assert "whole-pipeline permutation p" in curves
    assert not re.search(r"log-rank p [=<≤]", words(folder))
    assert "the whole fit repeated" in methods(result).paragraph


def test_the_same_findings_give_the_same_bytes_wherever_they_were_saved(saved, tmp_path):
    result, folder = saved("run")
    assert not {"out", "jobs"} & result.summary["settings"].keys()
    assert page(result.save(tmp_path / "elsewhere")) == page(folder)


def test_an_unknown_table_or_note_is_still_shown(saved, planted, tmp_path):
    findings = saved("bare")[0].findings
    extra = {"my_scores": pd.DataFrame({"name": ["unheard of"]})}
    changed = replace(findings, tables=findings.tables | extra, notes={"mine": ["Take care."]})
    write_report("run", changed, tmp_path, planted)
    assert re.search(r"Take care\..*My scores.*unheard of", words(tmp_path), re.DOTALL)


def test_features_picked_against_a_column_are_said_wherever_it_shows(saved, planted, tmp_path):
    findings = saved("run")[0].findings
    entry = {"source": "subtype", "action": "selected", "unit": "columns", "count": 1}
    ledger = pd.DataFrame([entry | {"reason": "Picked against SUBTYPE."}])
    write_report("run", findings.revised(Findings(tables={"ledger": ledger})), tmp_path, planted)
    parts = re.findall(r'<(header|section) id="(\w+)">(.*?)</\1>', page(tmp_path), re.DOTALL)
    warned = {name for _, name, body in parts if "Picked against" in body}
    assert warned == {"summary", "subtypes", "clinical", "agreement", "ledger"}


def test_a_long_table_keeps_the_first_rows_of_every_subtype():
    frame = pd.DataFrame({"subtype": np.repeat([1, 2], 50_000), "rank": np.tile(range(50_000), 2)})
    table = page_table("markers", frame)
    subtypes, ranks = (column.saved for column in table.columns)
    assert table.count < table.total / 10
    assert subtypes.count("1") == subtypes.count("2") == max(map(int, ranks)) + 1


def test_cells_are_rounded_for_reading_but_saved_for_use():
    frame = pd.DataFrame({"p_value": [1.234567e-120, np.nan], "effect": [-0.00001, 2.345678]})
    p_values, effects = page_table("any", frame).columns
    assert (p_values.shown, p_values.saved) == (["1.2e-120", ""], ["1.23457e-120", ""])
    assert (effects.shown, effects.saved) == (["0.00", "2.35"], ["-1e-05", "2.34568"])


def test_a_notebook_shows_the_verdict_with_users_text_escaped(saved):
    fragment = saved("awkward")[0]._repr_html_()
    assert "in 60 patients" in fragment
    assert "&lt;b id=" in fragment
    assert not re.search("<b id|<script|<style", fragment)


def test_rows_ranked_on_survival_show_no_p_values_of_their_own(saved, planted, tmp_path):
    assert "logrank_p" in page(saved("compare")[1])
    options = {"method": "kmeans", "k": "2-3", "weight": {"survival": 1}, "quick": True}
    assert "logrank_p" not in page(compare(planted, **options).save(tmp_path / "out"))


@pytest.mark.parametrize(("name", "across"), [("2", 3), ("A subtype with a very long name", 2)])
def test_a_long_table_is_printed_in_as_many_columns_as_fit(name, across):
    rows = pd.DataFrame({"patient": ["TCGA-AA-0001"] * 100, "subtype": name, "confidence": 0.9})
    assert page_table("subtypes", rows, whole=True).across == across


def test_two_endpoints_list_no_patients_time_in_public_and_a_missing_median_is_said():
    days = 30.0 * np.arange(1, 41)
    clinical = {"os_days": days, "os_event": days % 150 == 0}
    clinical |= {"pfi_days": days - 10, "pfi_event": days % 90 == 0}
    cohort = Cohort({"mrna": np.random.default_rng(0).normal(size=(40, 3))}, pd.DataFrame(clinical))
    findings = assess_survival(pd.Series(np.arange(40) % 2 + 1, cohort.patients), cohort)
    ledger = pd.DataFrame({"items": ["P"], "unit": "samples"})
    unlisted = Redaction(Findings({}, {"ledger": ledger}), cohort).unlisted(findings)
    findings.tables["median_survival"]["median"] = np.nan
    page = Page(findings, ReportOptions(), undrawn=findings.tables, unlisted=unlisted)
    SURVIVAL.section(page)
    shown = {each.table.name: each.table for each in page.sections[0].listings}
    assert {"endpoints", "endpoint_curves"} & set(shown) == {"endpoints"}
    assert ["not reached"] * 2 in [column.shown for column in shown["median_survival"].columns]
