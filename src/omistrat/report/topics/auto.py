"""The steps of the default method, for the methods paragraph."""

from omistrat.findings import Findings
from omistrat.report.keys import SubtypingSummary
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Topic
from omistrat.report.words import listed, percent

_MODULARITY = "Reichardt and Bornholdt, Phys. Rev. E 74, 016110 (2006)."


def _methods(findings: Findings[SubtypingSummary], cite: References) -> Sentences:
    summary, weights = findings.summary, findings.tables.get("view_weights")
    if summary["method"] != "auto" or weights is None:
        return
    given, several = summary["parameters"], len(weights) > 1
    floor = given["weight_floor"]
    yield (
        f"In that method, values other than 0/1 were clipped at {given['clip']:g} standard "
        "deviations and each patient's mean was removed, and each patient was scaled to the same "
        f"length (both only in part for views of not many more than {given['few_features']:g} "
        "features)."
    )
    if several and given["feature_power"]:
        yield (
            f"Each feature was weighted by (R² + {floor:g})^{given['feature_power']:g}, with the "
            "adjusted R² on the leading components of the other views."
        )
    yield (
        f"In up to {given['n_components']} principal components of each view, patients were linked "
        f"to their nearest {percent(given['neighbour_share'])} by cosine, and to all above a "
        f"cosine of {given['neighbour_cosine']:g}."
    )
    if several:
        shares = [f"{row.view} {row.weight:.2f}" for row in weights.itertuples()]
        yield (
            "The graphs were summed with weights from each view's mutual Moran's I with the "
            f"others, its signal above noise and its effective dimension ({listed(shares, 20)})."
        )
    if len(gapped := weights["view"][weights["gaps"] > 0]):
        yield (
            f"Groups more than {given['gap_width']:g} standard deviations apart in "
            f"{listed(gapped)} were disconnected in the graph."
        )
    if summary["k"] > 1:
        yield (
            f"Clusters from k-means on the graph's leading eigenvectors were refined by up to "
            f"{given['em_steps']} EM steps of a Gaussian mixture with one covariance for each view "
            f"(shrinkage {given['shrinkage']:g})."
        )
    if summary["k"] > 1 and "k_scores" in findings.tables:
        yield (
            f"Each k was scored by modularity at resolution {given['resolution']:g}"
            f"{cite.mark(_MODULARITY)} plus 2(1 − 1/k) times the eigengap."
        )


AUTO = Topic(methods=_methods)
