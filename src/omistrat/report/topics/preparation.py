"""What was done to the views before any method saw them."""

from typing import Any, NotRequired

from omistrat.findings import Findings
from omistrat.prepare.transform import DESCRIPTIONS
from omistrat.report.keys import RecordSummary
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.words import listed, uncapitalised

_SCALINGS = {"z": "standardised", "pareto": "Pareto-scaled", "centre": "centred"}


class _Keys(RecordSummary):
    parameters: dict[str, Any]
    n_copies: NotRequired[int]


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    settings, ledger = findings.summary["settings"], findings.tables["ledger"]
    parameters = findings.summary["parameters"]
    counted_once = findings.summary["n_patients"] - findings.summary.get("n_copies", 0)
    sizes = findings.tables["views"]["patients"]
    if len(sizes) > 1 and (sizes < counted_once).any():
        yield "Patients who lacked a view were kept."
    for kind, description in DESCRIPTIONS.items():
        if views := [view for view, own in findings.summary["logged"].items() if own == kind]:
            yield f"Values of {listed(views)} were transformed ({uncapitalised(description)[:-1]})."
    if batch := settings["batch"]:
        yield f"Differences by {batch} were removed with ComBat{cite('combat')}."
    if settings["remove_purity"]:
        yield "Tumour purity was regressed out of the views, other than mutations and calls."
    if score := settings["pathway_scores"]:
        mark = cite(score.removesuffix("-poisson"))
        yield f"Expression was replaced by {score} scores{mark} of {settings['pathway_sets']} sets."
    if settings["protein_sequences"] or settings["protein_embeddings"]:
        form = "mean-pooled" if settings["protein_form"] == "mean" else "first-token"
        model = f" from {settings['protein_model']}" if settings["protein_model"] else ""
        yield f"Protein abundances were combined with {form} sequence embeddings{model}."
    if columns := settings["clinical_view"]:
        yield f"The clinical columns {listed(columns, 20)} formed a further view."
    if "select" not in parameters:
        return
    yield (
        f"Features that were constant, or missing in over {parameters['max_missing']:.0%} of the "
        "patients (other than mutations and calls), were dropped"
        + (", and gaps filled with the median." if (ledger["action"] == "imputed").any() else ".")
    )
    if not parameters["keep_sex_chromosomes"]:
        yield "Features known to lie on X or Y were dropped too, except from views of 0 and 1."
    most = f"Up to {parameters['n_features']:,} features of each view were kept, by"
    kept = {
        "variance": f"{most} variance",
        "mad": f"{most} median absolute deviation",
        "pca": f"The principal components holding {parameters['pca_variance']:.0%} of each view's "
        "variance were kept",
        "cox": "Features associated with survival in univariate Cox regression "
        f"(p < {parameters['cox_alpha']}) were kept",
    }.get(parameters["select"], "All other features were kept")
    scaling = _SCALINGS.get(parameters["scale"])
    yield f"{kept}; features were {scaling}." if scaling else f"{kept}."


PREPARATION = Topic(methods=_methods)
