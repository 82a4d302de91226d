import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort
from omistrat.evaluate.samples import check_samples
from omistrat.explain import explain_subtypes
from omistrat.findings import Findings
from omistrat.knowledge.gene_sets import read_gmt
from omistrat.knowledge.hallmarks import hallmarks
from omistrat.report.options import ReportOptions
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topics import drugs, genome, links, microenvironment, pathways, samples

TOPICS = [
    samples.SAMPLES,
    pathways.PATHWAYS,
    genome.GENOME,
    microenvironment.MICROENVIRONMENT,
    links.LINKS,
    drugs.DRUGS,
]


@pytest.fixture(scope="module")
def findings():
    """The hot subtype divides, is infiltrated, lacks IDH1, gains 8q and responds to a drug."""
    rng, patients = np.random.default_rng(0), [f"P{number:02d}" for number in range(80)]
    hot, cells = np.arange(80) < 40, read_gmt("cell-types")
    infiltrate = [
        gene for name in ("T cells", "Macrophages", "Fibroblasts") for gene in cells[name]
    ]
    dividing = hallmarks()["HALLMARK_E2F_TARGETS"][:40]
    genes = list(dict.fromkeys([*infiltrate, *dividing, *hallmarks().genes[::10]]))
    mrna = pd.DataFrame(rng.normal(8, 1, (80, len(genes))), patients, genes)
    mrna[infiltrate] += (rng.normal(0, 0.4, 80) + 0.8 * hot)[:, None]
    mrna.loc[hot, dividing] += 2.5
    methylation = rng.normal(0, 0.5, (80, 40)) - mrna[dividing]
    mrna.iloc[5] += rng.normal(0, 5, len(genes))
    bins = [f"chr8:{start}-{start + 5}Mb" for start in range(50, 140, 5)]
    views = {
        "mrna": mrna,
        "methylation": methylation,
        "mutation": pd.DataFrame({"IDH1": ~hot}, patients),
        "cnv": pd.DataFrame(np.outer(hot, np.full(len(bins), 0.5)), patients, bins) - 0.01,
        "drug": pd.DataFrame({"ibrutinib": rng.normal(2, 0.2, 80) - hot}, patients),
    }
    cohort, labels = (
        Cohort(views),
        pd.Series(np.where(hot, "hot", "cold"), patients, name="subtype"),
    )
    explained = explain_subtypes(
        cohort, labels, signatures={"mine": dividing[:3]}, gsea_draws=0, go_aspects="BP"
    )
    subtypes = labels.rename_axis("patient").reset_index()
    return explained | check_samples(cohort) | Findings({"k": 2}, {"subtypes": subtypes})


def test_a_subtype_is_described_in_the_fields_words(findings):
    said = " ".join(filter(None, (topic.on_subtype(findings, "hot") for topic in TOPICS)))
    assert said.startswith("More proliferation")
    assert said.endswith(
        "Scores high for mine. 8q gain in 100%, IDH1 mutated in none. Of low purity. "
        "More sensitive to ibrutinib."
    )
    assert drugs.DRUGS.on_subtype(findings, "cold") == "Less sensitive to ibrutinib."
    (flagged,) = samples.SAMPLES.statements(findings)
    assert "Outlying: P05 (mrna)" in flagged.detail


def test_every_analysis_has_its_figure_and_its_sentence(findings):
    page, cite = Page(findings, ReportOptions()), References()
    for topic in TOPICS:
        topic.section(page)
        assert list(topic.methods(findings, cite))
    assert page.drawn == {
        "pathways", "signatures", "oncoprint", "copy_number_profile", "genome", "microenvironment",
        "microenvironment_by_subtype", "links", "drug_response", "drug_values",
    }  # fmt: skip


def test_views_that_built_the_subtypes_get_no_p_value_anywhere(findings):
    for name in (
        "pathways",
        "signatures",
        "alterations",
        "microenvironment_by_subtype",
        "drug_response",
    ):
        assert findings.tables[name][["p_value", "p_adjusted"]].isna().all(axis=None)
