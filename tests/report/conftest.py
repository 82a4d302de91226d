import shutil
from functools import cache

import numpy as np
import pytest

import omistrat
from omistrat import Cohort, simulate_cohort

MARKUP = '</script><b id="injected">"&'
AWKWARD = [MARKUP, r"$\oops_{$", "_lead", "=1+1", "腫瘍", "x" * 300, "`a` {{ 7*7 }}", "subtype"]
GENES = "CDK1 CCNB1 CCNB2 BUB1 PLK1 AURKA AURKB CDC20 TOP2A KIF11 TTK CENPE NDC80 BUB1B".split()  # noqa: SIM905


def awkward_cohort():
    """Awkward text in patient ids, features, views, clinical columns and their levels."""
    plain = simulate_cohort(60, views={"a": "continuous", "b": "continuous"}, n_features=35)
    patients = dict(zip(plain.patients, AWKWARD, strict=False))
    views = {
        name: frame.rename(index=patients, columns=dict(zip(frame.columns, AWKWARD, strict=False)))
        for name, frame in zip((MARKUP, r"_$\oops$"), plain.views.values(), strict=True)
    }
    clinical = plain.clinical.rename(patients)
    clinical["=" + MARKUP] = clinical.pop("subtype").map(
        {"type 1": AWKWARD[0], "type 2": AWKWARD[1], "type 3": AWKWARD[5]}
    )
    clinical[r"$\oops$"] = np.resize(AWKWARD, len(clinical))
    return Cohort(views, clinical)


def gene_cohort():
    """Mitotic genes that are high in one subtype, among other genes, with normal tissue."""
    plain = simulate_cohort(45, views={"mrna": "continuous"}, n_features=414, informative=0.1)
    others = [f"ZNF{number}" for number in range(400, 800)]
    frame = plain.views["mrna"].set_axis(others + GENES, axis=1)
    frame.loc[plain.clinical["subtype"] == "type 1", GENES] += 4
    normals = frame.iloc[:8] * 0 + np.random.default_rng(0).standard_normal((8, frame.shape[1]))
    return Cohort({"mrna": frame}, plain.clinical, normals={"mrna": normals})


@pytest.fixture(scope="session")
def saved(planted, tmp_path_factory):
    """saved("run") is a result and its folder. Each is made once, when first asked for."""
    brief = {"folds": 3, "repeats": 1}
    edges = tmp_path_factory.mktemp("network") / "edges.tsv"
    rows = (f"{a}\t{b}\t0.9\n" for a, b in zip(GENES, GENES[2:], strict=False))
    edges.write_text("source\ttarget\tscore\n" + "".join(rows))
    one_view = {"views": {"mrna": "continuous"}, "n_features": 50}
    makers = {
        "run": lambda: omistrat.analyse(planted, covariates="age", compare_to="subtype", **brief),
        "awkward": lambda: omistrat.analyse(
            awkward_cohort(),
            method="kmeans",
            k=3,
            compare_to=["=" + MARKUP],
            note=[MARKUP],
            **brief,
        ),
        "awkward diff": lambda: omistrat.diff(awkward_cohort(), by="=" + MARKUP),
        "awkward outcome": lambda: omistrat.outcome(
            awkward_cohort(), target=["=" + MARKUP], **brief
        ),
        "genes": lambda: omistrat.analyse(
            gene_cohort(), method="hpca", k=3, network=edges, **brief
        ),
        "none": lambda: omistrat.analyse(simulate_cohort(60, 1, effect=0, **one_view)),
        "bare": lambda: omistrat.analyse(
            simulate_cohort(14, 2, **one_view).views["mrna"], method="consensus", k=2, quick=True
        ),
        "cox": lambda: omistrat.analyse(
            planted, method="kmeans", k=3, select="cox", permutations=19, quick=True
        ),
        "compare": lambda: omistrat.compare(planted, method=["kmeans", "nemo"], k="2-3", **brief),
        "predict": lambda: omistrat.assign(make("run")[0].model, planted, compare_to="subtype"),
        "predict one": lambda: omistrat.assign(make("run")[0].model, planted[0]),
        "outcome": lambda: omistrat.outcome(planted, target=["subtype", "sex"], **brief),
        "diff": lambda: omistrat.diff(gene_cohort(), by="subtype"),
    }

    @cache
    def make(name):
        result = makers[name]()
        return result, result.save(tmp_path_factory.mktemp("result") / "out")

    return make


@pytest.fixture(
    params=[
        *("run", "awkward", "genes", "none", "bare", "cox"),
        *("compare", "predict", "predict one", "outcome", "diff"),
        *("awkward diff", "awkward outcome"),
    ]
)
def any_saved(request, saved):
    return saved(request.param)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a copy of a report, away from its folder. Any error or request fails the test."""
    faults, contexts = [], []

    def open_report(folder, fragment="", **options):
        address = shutil.copy(folder / "report.html", tmp_path / "report.html").as_uri()
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on(
            "request",
            lambda r: r.url == address or r.url[:5] in ("data:", "blob:") or faults.append(r.url),
        )
        page.goto(address + fragment)
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert not faults
