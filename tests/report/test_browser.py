"""The reports in real Chromium."""

import csv
import io
from xml.etree import ElementTree

import pandas as pd
import pytest

from omistrat.plot import subtype_colour

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


def opened(page, name):
    table = page.locator(f"#table-{name}")
    table.evaluate("box => box.open = true")
    return table


def column(table, number):
    return table.locator(f"tbody tr:not(.for-paper) td:nth-child({number})").all_inner_texts()


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text(encoding="utf-8")


def test_every_report_opens_cleanly_and_fits_a_laptop_a_phone_and_paper(visit, any_saved):
    page = visit(any_saved[1])
    assert page.locator("h1").inner_text() in repr(any_saved[0])
    assert page.locator("#injected").count() == 0
    ids = page.evaluate("[...document.querySelectorAll('[id]:not(svg *)')].map(each => each.id)")
    targets = page.evaluate("[...document.links].map(link => link.hash.slice(1))")
    targets = [each for each in targets if not each.startswith(("patient=", "feature="))]
    assert len(ids) == len(set(ids))
    assert set(targets) <= set(ids)
    for media, width in (("screen", 1280), ("screen", 360), ("print", 688)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(OVERFLOW) == 0, (media, width)


def test_the_first_screen_of_a_laptop_holds_the_whole_verdict(visit, saved):
    page = visit(saved("run")[1], viewport={"width": 1280, "height": 680})
    box = page.locator("div.subtype .marks").last.bounding_box()
    assert box["y"] + box["height"] < 680
    assert page.locator(".answer").count() == 4
    assert page.locator("div.subtype").count() == 3


def test_tables_sort_by_value_both_ways(visit, saved):
    result, folder = saved("run")
    table = opened(visit(folder), "patient_map")
    places = result.tables["patient_map"].set_index("patient")["x"]
    table.get_by_role("button", name="x", exact=True).click()
    assert list(places[column(table, 1)]) == sorted(places)[:10]
    table.get_by_role("columnheader").nth(2).click()
    assert list(places[column(table, 1)]) == sorted(places, reverse=True)[:10]


def test_search_reaches_every_row_and_more_rows_come_on_request(visit, saved):
    table = opened(visit(saved("run")[1]), "subtypes")
    table.get_by_role("button", name="Show more").click()
    assert len(column(table, 1)) == 50
    table.get_by_role("searchbox").fill("p00119")
    assert column(table, 1) == ["P00119"]
    table.get_by_role("searchbox").fill("nobody")
    assert table.locator(".count").inner_text() == "No row matches"


def test_a_download_equals_the_file_and_holds_no_formula(visit, saved):
    folder = saved("awkward")[1]
    page = visit(folder)
    text = downloaded(page, opened(page, "subtypes").get_by_role("button", name="Download"))
    table = pd.read_csv(io.StringIO(text), sep="\t")
    on_disk = pd.read_csv(folder / "subtypes.tsv", sep="\t")
    pd.testing.assert_frame_equal(table, on_disk, check_dtype=False)
    assert "'=1+1" in set(table["patient"])


def test_awkward_ids_are_shown_as_text(visit, saved):
    result, folder = saved("awkward")
    page = visit(folder)
    assert column(opened(page, "subtypes"), 1)[:5] == list(result.subtypes.index[:5])
    assert page.locator("header .note").inner_text() == result.settings.note[0]


def test_a_point_names_its_patient_and_has_its_subtypes_colour(visit, saved):
    result, folder = saved("awkward")
    page = visit(folder)
    places = result.tables["patient_map"]
    leftmost = places.loc[places["x"].idxmin()]
    figure = page.locator("[data-figure=patient_map]")
    figure.scroll_into_view_if_needed()
    points = figure.locator("g[clip-path] use")
    assert points.count() == len(places)
    lefts = points.evaluate_all("all => all.map(each => each.getBoundingClientRect().x)")
    point = points.nth(lefts.index(min(lefts)))
    point.hover(force=True)
    assert page.locator("#tip").inner_text() == f"{leftmost.patient}\nSubtype {leftmost.subtype}"
    assert subtype_colour(leftmost.subtype) in point.get_attribute("style")


def test_a_volcano_names_its_genes_and_a_heatmap_its_cells(visit, saved):
    result, folder = saved("genes")
    page = visit(folder)
    page.locator("[data-figure^=volcano] g[clip-path] use").first.hover(force=True)
    assert page.locator("#tip").inner_text() in result.cohort.views["mrna"].columns
    page.locator("[data-figure=heatmap] svg").hover()
    gene, patient = page.locator("#tip").inner_text().split("\n")
    assert gene in set(result.tables["heatmap"]["feature"])
    assert patient in result.subtypes.index


def test_tabs_switch_a_figure_and_the_one_shown_is_saved(visit, saved):
    folder = saved("genes")[1]
    page = visit(folder)
    figure = page.locator("#figure-loadings_factor_1")
    figure.get_by_role("button", name="Factor 2").click()
    assert figure.locator(".drawing:visible").get_attribute("data-figure") == "loadings_factor_2"
    svg = downloaded(page, figure.get_by_role("button", name="Save SVG"))
    assert texts(svg) == texts((folder / "figures/loadings_factor_2.svg").read_text("utf-8"))
    page.emulate_media(media="print")
    assert figure.locator(".drawing:visible").count() == figure.locator(".drawing").count()


def test_figures_side_by_side_are_saved_one_by_one_with_their_text(visit, saved):
    folder = saved("awkward")[1]
    page = visit(folder)
    drawing = page.locator("[data-figure=markers_subtype_2]")
    svg = downloaded(page, drawing.get_by_role("button", name="Save SVG"))
    assert texts(svg) == texts((folder / "figures/markers_subtype_2.svg").read_text("utf-8"))
    assert any('<b id="injected">' in text for text in texts(svg))


@pytest.mark.parametrize("name", ["awkward", "awkward diff", "awkward outcome"])
def test_no_table_downloads_a_formula(visit, saved, name):
    page = visit(saved(name)[1])
    # Chromium holds back a burst of downloads, so they are read where the page hands them over.
    files = page.evaluate(
        """() => {
            const files = [];
            save = (name, type, text) => files.push(text);
            document.querySelectorAll("[data-save-table]").forEach((button) => button.click());
            return files;
        }"""
    )
    cells = {c for text in files for row in csv.reader(io.StringIO(text), "excel-tab") for c in row}
    assert any(cell.startswith("'=") for cell in cells)
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]


def test_a_figure_links_to_its_table_and_the_methods_can_be_copied(visit, saved):
    page = visit(saved("run")[1])
    page.locator("#figure-kaplan_meier").get_by_role("link", name="Table").click()
    assert page.locator("#table-kaplan_meier table").is_visible()
    page.get_by_role("button", name="Copy", exact=True).click()
    assert page.evaluate("getSelection().toString()").startswith("We analysed")


def test_no_label_is_under_9_px_on_a_phone(visit, saved):
    page = visit(saved("genes")[1], viewport={"width": 360, "height": 700})
    sizes = page.locator("figure text:visible").evaluate_all(
        "all => all.map(t => parseFloat(getComputedStyle(t).fontSize) * "
        "Math.hypot(t.getScreenCTM().a, t.getScreenCTM().b))"
    )
    assert len(sizes) > 100
    assert min(sizes) >= 9
    assert page.evaluate(OVERFLOW) == 0


def test_without_scripts_the_figures_and_every_patient_still_show(visit, saved):
    page = visit(saved("run")[1], java_script_enabled=False)
    assert page.locator(".drawing:visible").count() == page.locator(".drawing").count()
    assert len(column(page.locator("#table-markers"), 1)) == 10
    assert len(column(page.locator("#table-subtypes"), 1)) == 120


def test_paper_holds_the_short_tables_and_every_patient(visit, saved):
    page = visit(saved("run")[1])
    page.emulate_media(media="print")
    assert page.locator("#table-subtypes tbody tr").count() == 120
    for name in ("median_survival", "subtypes"):
        cell = page.locator(f"#table-{name} td").last
        assert cell.evaluate("cell => cell.checkVisibility()")


def test_a_table_filters_by_subtype_and_takes_a_list_of_genes(visit, saved):
    table = opened(visit(saved("genes")[1]), "markers")
    search = table.get_by_role("searchbox")
    search.fill("cdk1, TOP2A")
    assert sorted(column(table, 3)) == ["CDK1"] * 3 + ["TOP2A"] * 3
    search.fill("BUB1")
    assert column(table, 3) == ["BUB1"] * 3
    for text in ("subtype 3", "3"):
        search.fill(text)
        assert set(column(table, 1)) == {"3"}
    search.fill("")
    table.get_by_role("combobox", name="Subtype").select_option("2")
    assert set(column(table, 1)) == {"2"}
