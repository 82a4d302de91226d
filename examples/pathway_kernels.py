"""MKKM-MR with linear and pathway kernels on breast cancer. See docs/studies.md."""

import pandas as pd
from common import arguments, panels, save

import omistrat
from omistrat import evaluate, explain, get_method, plot

SCORES = ["jaccard", "silhouette", "ari_subtype", "pareto"]
SURVIVAL = ["lrt_p", "rejection_rate", "held_out_concordance", "held_out_concordance_covariates"]

parser = arguments(__doc__)
parser.add_argument("cohort", help="with survival, age, stage, and PAM50 in the column `subtype`")
parser.add_argument("--pathways", required=True, help="edges: pathway, source, target")
parser.add_argument("--views", nargs="+", default=["mrna", "methylation"], help="views of genes")
args = parser.parse_args()
out = args.out

cohort = omistrat.read_cohort(args.cohort, cutoff=3000).only_views(args.views)
ks = range(2, 4 if args.quick else 9)
# As in COPS, every feature is used, and none is z-scored.
kernels = {"linear": {}, "bwk": {"kernel": "bwk", "pathways": args.pathways}}
methods = {
    name: get_method("mkkm-mr", select="none", scale="none", **own).set_params(name=name)
    for name, own in kernels.items()
}
design = {"covariates": ["age", "stage"], "compare_to": ["subtype"]}
design |= {"folds": 2, "repeats": 1} if args.quick else {"folds": 5, "repeats": 2}

# Every score under cross-validation, survival over age and stage, and the Pareto front.
weight = {"jaccard": 1, "silhouette": 1}
result = omistrat.compare(cohort, method=list(methods.values()), k=ks, weight=weight, **design)
result.save(out / "comparison", overwrite=True)
scores = result.tables["comparison"].sort_values(["method", "k"])
save(scores[["method", "k", *SCORES]], out / "scores.tsv")
save(scores[["method", "k", *SURVIVAL]], out / "survival.tsv")
with panels(out / "pareto.png", ["MKKM-MR"], size=(5, 4)) as (ax,):
    plot.pareto_front(scores, ax)

# Each view's silhouette, and what the two clusters of k = 2 are.
widths = []
with panels(out / "pam50.png", [f"{name}, k = 2" for name in methods], size=(3.5, 3)) as axes:
    for (name, method), ax in zip(methods.items(), axes, strict=True):
        fits = method.fit_each(cohort, ks)
        for k, fit in fits.items():
            found = evaluate.assess_subtypes(fit, cohort, quick=True)
            widths.append(found.tables["view_contributions"].assign(kernel=name, k=k))
        agreement = evaluate.assess_agreement(fits[2].subtypes_, cohort, ["subtype"])
        plot.contingency(agreement.tables["contingency"], ax)
by_view = pd.concat(widths).pivot(index=["kernel", "k"], columns="view", values="silhouette")
save(by_view.reset_index(), out / "silhouettes.tsv")

# Markers and the heatmap at k = 3. `effect` is the signal-to-noise ratio.
three = omistrat.analyse(cohort, method=methods["linear"], k=3, **design)
three.save(out / "k3", overwrite=True)
markers = explain.find_markers(cohort, three.method.subtypes_, top=None).query("abs(effect) > 0.75")
save(markers, out / "markers.tsv")
save(markers.groupby("view")["feature"].nunique().reset_index(), out / "marker_counts.tsv")
with panels(out / "heatmap.png", ["Linear kernels, k = 3"], size=(10, 7.5)) as (ax,):
    plot.marker_heatmap(three.tables["heatmap"], ax, patients=three.tables["heatmap_patients"])
