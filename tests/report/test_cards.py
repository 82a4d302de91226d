"""The search, and the cards of patients and features, in real Chromium."""

from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest

import omistrat
from omistrat.report import cards


def search(page, text):
    box = page.get_by_role("searchbox", name="Search the report")
    box.fill(text)
    box.press("Enter")
    page.wait_for_function("location.hash.includes('=') && !document.getElementById('card').hidden")
    return page.locator("#card")


def test_a_patients_card_has_their_record_and_marks_them(visit, saved):
    result, folder = saved("run")
    page = visit(folder)
    text = search(page, "p00007").inner_text()
    row, clinical = result.subtypes.loc["P00007"], result.cohort.clinical.loc["P00007"]
    nearest = result.tables["nearest_patients"].set_index("patient").loc["P00007"]
    expected = [
        f"Subtype {row['subtype']:.0f}",
        clinical["subtype"],
        *result.cohort.views,
        *nearest,
    ]
    assert [each for each in expected if each not in text] == []
    assert set(result.subtypes.loc[nearest, "subtype"]) == {row["subtype"]}
    assert page.url.endswith("#patient=P00007")
    assert page.locator("[data-figure=heatmap] .mark").count() == 1
    ring = page.locator("[data-figure=patient_map] .mark circle")
    centre = ring.evaluate("ring => [ring.cx.baseVal.value, ring.cy.baseVal.value]")
    point = page.evaluate("mapPoints().find(({ id }) => id == 'P00007')")
    assert centre == pytest.approx([point["x"], point["y"]], abs=0.01)
    page.keyboard.press("Escape")
    page.locator("#card").wait_for(state="hidden")
    assert page.locator(".mark").count() == 0


def test_a_link_opens_a_features_card_with_its_medians_and_colours_the_map(visit, saved):
    result, folder = saved("genes")
    page = visit(folder, "#feature=cdk1")
    values = result.cohort.views["mrna"]["CDK1"]
    texts = page.locator("#card .boxes g text:last-child").all_text_contents()
    medians = values.groupby(result.subtypes["subtype"]).median()
    assert [float(each.replace("−", "-")) for each in texts] == pytest.approx(
        list(medians), abs=0.05
    )
    levels = page.evaluate("levelsOf(cards.views[0], cards.views[0].features.indexOf('CDK1'))")
    assert levels == ((values.sort_index().rank() - 1) // 9).astype(int).tolist()
    assert page.locator("[data-figure=patient_map] .mark circle").count() == len(values)


@pytest.mark.parametrize(
    ("typed", "phrase"), [("CDK", "Not measured in mrna"), ("sex", "female"), ("age", "Subtype 3")]
)
def test_what_was_not_measured_says_so_and_clinical_columns_have_cards(visit, saved, typed, phrase):
    assert phrase in search(visit(saved("genes")[1]), typed).inner_text()


def test_a_gene_sets_card_leads_to_its_rows(visit, saved):
    result, folder = saved("genes")
    page, name = visit(folder), result.tables["enrichment"]["name"].iloc[0]
    search(page, name).locator("a[href='#table-enrichment']").click()
    rows = page.locator("#table-enrichment tbody tr:not(.for-paper)").all_inner_texts()
    assert rows
    assert all(name in row for row in rows)


def test_awkward_names_stay_text_in_suggestions_and_cards(visit, saved):
    result, folder = saved("awkward")
    page = visit(folder)
    for name in [each for each in result.cohort.patients if not each.startswith("P0")]:
        page.get_by_role("searchbox", name="Search the report").fill(name)
        assert name in page.locator("#suggestions").text_content()
        for kind in ("patient", "feature"):
            page.evaluate("hash => { location.hash = hash; showCard(); }", f"{kind}={quote(name)}")
            assert page.locator("#card h2").text_content() == name
            assert "Subtype" in page.locator("#card").text_content()
    assert page.locator("#injected").count() == 0


def test_past_the_limits_the_most_variable_features_keep_their_values(saved, monkeypatch):
    result = saved("genes")[0]
    monkeypatch.setattr(cards, "MOST_FEATURES", 100)
    monkeypatch.setattr(cards, "MOST_LEVELS", 45 * 20)
    data = cards.card_data(
        result.findings, result.cohort, result.subtypes["subtype"], patients=True
    )
    view = data["views"][0]
    assert (len(view["features"]), len(view["levelled"]), data["everyFeature"]) == (100, 20, False)
    spread = result.cohort.views["mrna"].std()
    assert set(view["features"]) == set(spread.nlargest(100).index)
    assert set(np.array(view["features"])[view["levelled"]]) <= set(spread.nlargest(55).index)


@pytest.mark.parametrize("command", ["run", "outcome"])
def test_a_public_report_names_no_patient_and_still_finds_genes(visit, planted, tmp_path, command):
    views = {name: frame.copy() for name, frame in planted.views.items()}
    for frame in views.values():
        frame.loc["P00001"] = frame.loc["P00000"]
    cohort, out = omistrat.Cohort(views, planted.clinical), tmp_path / "out"
    if command == "run":
        omistrat.analyse(cohort, folds=3, repeats=1, public=True, out=out)
    else:
        omistrat.outcome(cohort, target="subtype", quick=True, public=True, out=out)
    for path in (out / "report.html", *(out / "figures").iterdir()):
        assert "P00" not in path.read_text("utf-8"), path.name
    assert not {"heatmap.svg", "patient_map.svg", "overview.svg"} & {
        p.name for p in out.glob("figures/*")
    }
    page = visit(out, f"#feature={planted.views['mrna'].columns[0]}")
    assert page.locator("#card .boxes").count()
    assert page.evaluate("[cards.patients, cards.views[0].levels]") == [None, ""]


def test_a_drug_has_the_card_of_its_doses_and_follow_up_is_not_passed_off_as_survival(
    visit, tmp_path
):
    rng = np.random.default_rng(0)
    doses = pd.DataFrame(rng.normal(size=(20, 2)), columns=["ibrutinib_1", "ibrutinib_2"])
    clinical = {"g": np.arange(20) % 2, "os_days": 30 * np.arange(1, 21), "os_event": [0, 1] * 10}
    cohort, out = omistrat.Cohort({"drug": doses}, pd.DataFrame(clinical)), tmp_path / "out"
    omistrat.diff(cohort, by="g", out=out)
    assert visit(out, "#feature=ibrutinib").locator("#card .boxes").count() == 2
    assert "censoring" in visit(out, "#feature=os_days").inner_text("#card")
