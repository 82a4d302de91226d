"""Every figure, on small tables whose right picture is known."""

import io
import itertools
import subprocess
import sys
from functools import partial
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from scipy.cluster import hierarchy

from omistrat import InputError, plot
from omistrat.knowledge.labels import feature_labels
from omistrat.plot.export import render
from omistrat.plot.text import text_width

AWKWARD = ["<b>&x</b>", r"$\oops_{$", "_lead", "=1+1", "腫瘍", "a\x07b", "long" * 80]
NAME = AWKWARD[:4]


def frame(**columns):
    return pd.DataFrame(columns)


def pairs(name, value):
    rows = [(a, b, 1.0 if a == b else 0.3) for a, b in itertools.product(NAME, NAME)]
    return pd.DataFrame(rows, columns=[name, "other", value])


def wide(labels, columns):
    values = np.random.default_rng(0).random((len(labels), len(columns)))
    return pd.concat([labels, pd.DataFrame(values, columns=columns)], axis=1)


CURVES = frame(
    subtype=[1, 1, 1, 2, 2],
    time=[10.0, 40, 100, 20, 60],
    at_risk=[9, 7, 3, 5, 2],
    censored=[1, 0, 3, 0, 1],
    survival=[0.9, 0.5, 0.5, 0.4, 0.2],
    lower=[0.7, 0.2, 0.2, 0.1, np.nan],
    upper=[1, 0.8, 0.8, 0.7, np.nan],
)
ESTIMATES = {"lower": [np.nan, 1.2, 1e-4, np.nan], "upper": [np.nan, 3.3, 900, np.nan]}
POINTS = frame(patient=NAME, subtype=[1, 2, 2, "unassigned"], x=[0, 1, 2, 3], y=[1, 0, 2, 1])
METHODS = frame(method=NAME, k=2, score=[0.9, 0.8, 0.5, np.nan], pareto=[True, True, False, False])
SIGNED = [2.0, -1.5, 1.2, 0.1]
RISKS = {"lower": [0.1, 0.4], "upper": [0.5, 0.9]}
CASES = {
    "copy_number_profile": frame(
        subtype=[1, 1, 2, 2], chromosome=["1", "2"] * 2, start=0, end=10**8, gain=0.5, loss=0.1
    ),
    "effect_heatmap": frame(
        subtype=[1, 1, 2, 2], pathway=NAME[:2] * 2, effect=SIGNED, notable=True
    ),
    "links": frame(
        feature=NAME,
        direction="up",
        view="cnv",
        partner=NAME,
        correlation=0.6,
        correlation_within=0.4,
    ),
    "oncoprint": frame(
        view="mutation",
        feature=NAME[0],
        alteration="mutated",
        patient=NAME,
        subtype=[1, 1, 2, 2],
        state=["mutated", "", "", "mutated"],
    ),
    "panel_accuracy": frame(features=[5, 30, 400], accuracy=[0.6, 0.8, 0.9]),
    "recurring_effects": frame(subtype=1, feature=NAME, expected=SIGNED, observed=SIGNED[::-1]),
    "risk_calibration": frame(model=NAME[2], predicted=[0.2, 0.7], observed=[0.3, 0.6], **RISKS),
    "risk_groups": CURVES.drop(columns="subtype").assign(risk_group=["low"] * 3 + ["high"] * 2),
    "score_boxes": frame(patient=NAME, subtype=[1, 1, 2, 2], purity=SIGNED),
    "separating_views": frame(subtype=[1, 1, 2, 2], view=NAME[:2] * 2, accuracy=0.8),
    "time_dependent_auc": frame(model=NAME[2], time=[100, 400], auc=[0.4, 0.7], **RISKS),
    "affinity_matrix": wide(frame(patients=NAME, subtype=[1, 1, 2, 2]), NAME),
    "calibration": frame(confidence=[0.5, 0.9], accuracy=[0.4, 1], patients=[3, 50]),
    "clinical_profile": frame(column="c", level=NAME, subtype=[1, 1, 2, 2], patients=[1, 3, 2, 2]),
    "comparison_scores": METHODS,
    "confidence": POINTS.assign(confidence=[1, 0.5, 0.7, 0]),
    "consensus_cdf": frame(k=[2, 2, 3, 3], consensus=[0, 1, 0, 1], cdf=[0.5, 1, 0.6, 1]),
    "contingency": frame(label=NAME, subtype=[1, 1, 2, 2], patients=[5, 1, 0, 7]),
    "cooccurrence": frame(subtype=[1, 2], marker="ER", other="PR", agreement=[0.9, np.nan]),
    "dendrogram": frame(left=[0, 2], right=[1, 3], height=[1.0, 2.0], size=[2, 3]),
    "enrichment_dots": frame(
        subtype=[1, 1, 2, 2], term=NAME, name=NAME, p_adjusted=1e-3, nes=SIGNED
    ),
    "gene_correlation": pairs("gene", "correlation"),
    "go_similarity": pairs("gene", "similarity"),
    "hazard_ratios": frame(
        term=NAME, subtype=[1, 2, None, None], hazard_ratio=[1, 2, 0.3, np.nan], **ESTIMATES
    ),
    "importances": frame(view=NAME, feature=NAME, gene=None, importance=[4, 3, 2, 1]),
    "k_scores": frame(k=[2, 3, 4], score=[0.2, 0.4, np.nan]),
    "kaplan_meier": CURVES,
    "kernel_weights": frame(kernel=NAME, view="mrna", weight=[0.5, 0.3, 0.2, 0]),
    "loadings": frame(view=NAME, feature=NAME, loading=SIGNED),
    "marker_heatmap": wide(frame(view=NAME, feature=NAME, gene=None, subtype=1), NAME),
    "markers": frame(view=NAME, feature=NAME, effect=SIGNED),
    "method_agreement": pairs("method", "ari"),
    "model_accuracy": frame(views=NAME, accuracy=[1, 0.9, 0.8, 0.7]),
    "network": frame(gene=NAME[:2], other=NAME[2:], score=[0.7, 0.9]),
    "pareto_front": METHODS.assign(silhouette=[0.1, 0.3, 0.1, np.nan], jaccard=[1, 0.8, 0.5, 0]),
    "patient_map": POINTS,
    "performance": frame(
        model=NAME, metric="auroc", value=0.7, lower=0.6, upper=0.8, baseline=False
    ),
    "precision_recall": frame(model=NAME[2], recall=[0, 1], precision=[1, 0.5]),
    "robustness": frame(removed=[0.1, 0.1, 0.5], ari=[1, 0.9, 0.4]),
    "roc_curves": frame(model=NAME[2], false_positive_rate=[0, 1], true_positive_rate=[0, 1]),
    "boundaries": frame(subtype_a=1, subtype_b=[2, 3], grade="distinct", separation=[5, np.nan]),
    "boundary_positions": frame(subtype_a=1, subtype_b=2, subtype=[1, 2], position=[0, 1]),
    "continuum_features": frame(
        subtype_a=1, subtype_b=2, view="mrna", feature=NAME, correlation=[0.8, 0.5, -0.2, -0.7]
    ),
    "subtype_shares": frame(subtype=[1, 2], share=[0.6, 0.4], training_share=0.5),
    "subtype_stability": frame(subtype=[1, 2], jaccard=[0.9, 0.4]),
    "survival_robustness": frame(removed=[0.1, 0.1, 0.5], p_value=[0, 0.01, np.nan]),
    "variance_explained": frame(view=NAME, factor=1, r2=[0.3, 0.2, 0.1, 0]),
    "view_contributions": frame(view=NAME, variance_explained=0.1, ari_alone=0.5, ari_without=0.8),
    "view_weights": frame(view=NAME, weight=0.25),
    "volcano": frame(
        feature=NAME,
        log2_fold_change=SIGNED,
        lower=np.subtract(SIGNED, 0.5),
        upper=np.add(SIGNED, 0.5),
        p_value=[0, 1e-5, 1e-3, 0.9],
        call=["up", "down", "up", ""],
    ),
}
OPTIONS = {
    "score_boxes": {"columns": {"purity": "Purity"}},
    "marker_heatmap": {"patients": POINTS.assign(x=NAME)},
}


def draw(name, ax, table=None):
    return getattr(plot, name)(CASES[name] if table is None else table, ax, **OPTIONS.get(name, {}))


def rendered(name, table=None):
    return render(lambda ax: draw(name, ax, table))


def texts(drawing):
    return [node.text for node in ElementTree.fromstring(drawing.svg).iterfind(".//{*}text")]


def cells_of(image, rows, columns):
    """An image repeats the pixel of each cell."""
    pixels = image.get_array()
    return pixels[:: len(pixels) // rows, :: pixels.shape[1] // columns]


@pytest.fixture
def ax():
    return Figure().subplots()


def test_every_public_figure_has_a_case():
    assert set(CASES) == set(plot.__all__) - {"subtype_colour", "overview"}


@pytest.mark.parametrize("name", CASES)
def test_draws_on_the_axes_given_and_saves_with_matplotlib(name, ax):
    before = CASES[name].copy()
    assert draw(name, ax) is ax
    ax.figure.savefig(io.BytesIO(), format="png", dpi=40)
    assert ax.figure.axes == [ax]
    assert tuple(ax.figure.get_size_inches()) == tuple(Figure().get_size_inches())
    pd.testing.assert_frame_equal(CASES[name], before)


@pytest.mark.parametrize("name", CASES)
def test_svg_is_well_formed_and_holds_all_its_text(name):
    root = ElementTree.fromstring(rendered(name).svg)
    left, top, width, height = map(float, root.get("viewBox").split())
    assert width < 700
    assert height < 500
    for node in root.iterfind(".//{*}text"):
        assert left < float(node.get("x")) < left + width
        assert top < float(node.get("y")) < top + height


@pytest.mark.parametrize("name", CASES)
def test_a_wrong_or_empty_table_is_refused(name, ax):
    with pytest.raises(InputError, match="needs the column"):
        draw(name, ax, frame(other_thing=[1], subtype=[1]))
    with pytest.raises(InputError, match="at least one row"):
        draw(name, ax, CASES[name][:0])


def test_rows_of_several_subtypes_are_refused_with_the_cure(ax):
    with pytest.raises(InputError, match=r"table\['subtype'\] == 1"):
        plot.volcano(CASES["volcano"].assign(subtype=[1, 1, 2, 2]), ax)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "column"), [("view_weights", "view"), ("clinical_profile", "level")]
)
def test_users_text_is_shown_as_it_is_in_labels_and_legends(name, column):
    table = frame(column="c", subtype=1, patients=1, weight=0.1, **{column: AWKWARD})
    shown = [text.replace("\u200b", "") for text in texts(rendered(name, table))]
    assert {*AWKWARD[:5], "a b"} <= set(shown)
    assert 20 < max(map(len, shown)) <= 44


def test_numbers_at_risk_count_those_followed_at_least_that_long(ax):
    plot.kaplan_meier(CURVES, ax)
    assert list(ax.get_xticks()) == [0, 20, 40, 60, 80, 100]
    counts = [int(text.get_text()) for text in ax.texts if text.get_text().isdigit()]
    assert counts == [9, 7, 7, 3, 3, 3, 5, 5, 2, 2, 0, 0]


def test_curves_start_at_one_and_run_to_the_last_follow_up(ax):
    plot.kaplan_meier(CURVES, ax)
    first = next(line for line in ax.lines if line.get_drawstyle() == "steps-post")
    assert first.get_xydata().tolist() == [[0, 1], [10, 0.9], [40, 0.5], [100, 0.5]]
    assert first.get_color() == plot.subtype_colour(1)


def test_long_follow_up_in_days_is_shown_in_years(ax):
    plot.kaplan_meier(CURVES.assign(time=CURVES["time"] * 36.525), ax, unit="days")
    assert ax.get_xlabel() == "Years"
    assert ax.get_xticks().max() == pytest.approx(10)


def test_forest_plot_tells_the_reference_from_what_cannot_be_estimated():
    shown = texts(rendered("hazard_ratios"))
    assert shown[-4:] == ["reference", "2.00 (1.20–3.30)", "0.30 (<0.01–900)", "not estimable"]


def test_stacked_bars_are_shares_of_each_subtype(ax):
    draw("clinical_profile", ax)
    widths = [np.ptp(path.vertices[:, 0]) for path in ax.collections[0].get_paths()]
    assert sorted(filter(None, widths)) == [25, 50, 50, 75]


def test_dendrogram_orders_leaves_as_scipy_does(ax):
    rng = np.random.default_rng(0)
    linkage = hierarchy.linkage(rng.standard_normal((30, 2)), "average")
    subtypes = pd.Series(rng.integers(1, 5, 30))
    table = pd.DataFrame(linkage, columns=["left", "right", "height", "size"])
    plot.dendrogram(table, ax, subtypes=subtypes)
    strip = [matplotlib.colors.to_hex(pixel / 255) for pixel in cells_of(ax.images[0], 1, 30)[0]]
    assert strip == [plot.subtype_colour(each) for each in subtypes[hierarchy.leaves_list(linkage)]]


def test_a_crowded_volcano_is_thinned_counted_in_full_and_labelled_without_overlap():
    rng = np.random.default_rng(0)
    change = rng.standard_normal(60_000)
    table = frame(
        feature=[f"GENE{number}" for number in range(len(change))],
        log2_fold_change=change,
        lower=change - 0.5,
        upper=change + 0.5,
        p_value=10 ** -(np.abs(change) * rng.uniform(1, 3, len(change))),
        call=np.select([change > 2, change < -2], ["up", "down"], ""),
    )
    drawing = rendered("volcano", table)
    assert len(drawing.svg) < 400_000
    assert f"Up ({(change > 2).sum():,})" in texts(drawing)
    nodes = ElementTree.fromstring(drawing.svg).iterfind(".//{*}text")
    labels = {n.text: (float(n.get("x")), float(n.get("y"))) for n in nodes if "GENE" in n.text}
    assert {f"GENE{change.argmax()}", f"GENE{change.argmin()}"} <= set(labels)
    for (a, (xa, ya)), (b, (xb, yb)) in itertools.combinations(labels.items(), 2):
        assert abs(ya - yb) >= 7 or abs(xa - xb) >= (text_width(a, 7) + text_width(b, 7)) / 2


def test_a_large_map_is_thinned_but_keeps_its_smallest_subtype():
    rng = np.random.default_rng(0)
    table = frame(patient=range(10_000), subtype=[2] * 5 + [1] * 9995, x=rng.random(10_000), y=0)
    drawn = [len(layer["points"]) for layer in rendered("patient_map", table).names]
    assert drawn[0] <= 3000
    assert drawn[1] == 5


def test_only_the_users_fonts_and_colours_change_a_saved_figure():
    plain = rendered("kaplan_meier")
    with matplotlib.rc_context({"axes.grid": True, "svg.image_inline": False}):
        assert rendered("kaplan_meier") == plain
        assert matplotlib.rcParams["axes.grid"]
    own = {"font.size": 17, "axes.prop_cycle": matplotlib.cycler(color=["#123456", "#abcdef"])}
    with matplotlib.rc_context(own):
        svg = rendered("kaplan_meier").svg
    assert all(each in svg for each in ("17px", "#123456", "#abcdef"))
    assert not any(each in svg for each in ("8.5px", plot.subtype_colour(1)))


def test_a_figure_on_the_users_axes_takes_their_font_sizes():
    with matplotlib.rc_context({"axes.labelsize": 14, "xtick.labelsize": 11}):
        ax = plot.kaplan_meier(CURVES, Figure().subplots())
    assert (ax.xaxis.label.get_fontsize(), ax.get_xticklabels()[0].get_fontsize()) == (14, 11)


def test_files_for_a_journal_have_a_title_editable_text_and_the_width_asked_for():
    def save():
        heatmap = partial(draw, "marker_heatmap")
        return render(heatmap, title="Markers: Basal", formats=["pdf", "png"], widest=400)

    drawing = save()
    assert "Markers: Basal" in texts(drawing)
    assert drawing.width == pytest.approx(400, abs=1)
    assert b"/FontFile2" in drawing.files["pdf"]
    assert imread(io.BytesIO(drawing.files["png"])).shape[1] == pytest.approx(
        400 / 72 * 600, abs=10
    )
    assert save() == drawing


def test_the_panels_of_the_overview_lie_inside_it_and_apart():
    tables = {
        "patient_map": POINTS,
        "kaplan_meier": CURVES,
        "heatmap": CASES["marker_heatmap"],
        "heatmap_patients": POINTS[["patient", "subtype"]],
    }
    figure = plot.overview(tables)
    boxes = [ax.get_tightbbox() for ax in figure.axes]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert [a.overlaps(b) for a, b in itertools.combinations(boxes, 2)] == [False] * 3


def test_only_a_figure_without_axes_uses_pyplot():
    script = """
import sys, pandas
from omistrat import plot
from omistrat.plot.export import render
table = pandas.DataFrame({"k": [2, 3], "score": [1, 2]})
render(lambda ax: plot.k_scores(table, ax))
assert "matplotlib.pyplot" not in sys.modules
import matplotlib; matplotlib.use("agg")
assert plot.k_scores(table).figure is sys.modules["matplotlib.pyplot"].gcf()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_enrichment_without_a_direction_claims_none():
    assert {"Up", "Down"} <= set(texts(rendered("enrichment_dots")))
    undirected = CASES["enrichment_dots"].drop(columns="nes")
    assert not {"Up", "Down"} & set(texts(rendered("enrichment_dots", undirected)))


def test_a_feature_is_named_by_its_gene_unless_it_says_more():
    table = frame(
        feature=["FOXA1_3169", "ENSG00000091831", "EGFR_pY1173", "hsa-let-7c", "cg01"],
        gene=["FOXA1", "ESR1", "EGFR", "MIRLET7C", None],
    )
    assert feature_labels(table) == ["FOXA1", "ESR1", "EGFR_pY1173", "hsa-let-7c", "cg01"]


def test_the_time_axis_leaves_out_a_tail_of_very_few_patients(ax):
    times = np.r_[1:200, 5000]
    curve = frame(subtype=1, time=times, at_risk=np.r_[200:0:-1], survival=np.linspace(1, 0.5, 200))
    plot.kaplan_meier(curve, ax)
    assert ax.get_xlim()[1] == pytest.approx(1.02 * 197)


def test_a_set_that_is_not_significant_is_hollow(ax):
    table = frame(subtype=1, term=["a", "b"], name=["a", "b"], p_adjusted=[0.01, 0.9])
    plot.enrichment_dots(table, ax)
    assert list(ax.collections[-1].get_facecolors()[:, 3]) == [1, 0]


def test_mutations_are_drawn_dark_on_light_whatever_their_frequency(ax):
    labels = frame(view="mutation", feature=["rare", "common"], gene=None, subtype=1)
    cells = pd.DataFrame([[1, 0, 0, 0], [1, 1, 1, 0]], columns=NAME)
    plot.marker_heatmap(labels.join(cells), ax, patients=POINTS[["patient", "subtype"]])
    pixels = cells_of(ax.images[1], 2, 4)
    assert len(np.unique(pixels.reshape(-1, 4), axis=0)) == 2
    assert ((pixels[..., :3].mean(axis=2) < 100) == cells.to_numpy()).all()
