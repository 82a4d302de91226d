"""Four early integrations, then random forests for progression. See docs/studies.md."""

import pandas as pd
from common import arguments, panels, save

import omistrat
from omistrat import plot

METHODS = ["hpca", "inmf", "pca-inmf", "pca-inmf-pca"]
STRATEGIES = ["none", "undersample", "oversample", "smote", "class-weight"]

parser = arguments(__doc__)
parser.add_argument("cohort", help="several views, and the clinical column `pfi_event`")
parser.add_argument("--views", nargs="+", help="by default all")
parser.add_argument("--k", type=int, default=8, help="the factors of iNMF")
parser.add_argument("--repeats", type=int, default=1, help="of the 5-fold cross-validation")
parser.add_argument("--trees", type=int, default=500, help="in each forest")
args = parser.parse_args()

cohort = omistrat.read_cohort(args.cohort)
cohort = cohort.only_views(args.views or cohort.views)
cohort = cohort[cohort.presence.all(axis=1)]
# The study predicts progression as a plain label, whenever it came.
design = {"target": "pfi_event", "endpoint": "none", "k": args.k}
design |= {"folds": 2 if args.quick else 5, "repeats": args.repeats}
forest = {"learner": "random-forest", "learner_param": {"n_estimators": args.trees}}

parts = []
with panels(args.out / "maps.png", METHODS, 2) as axes:
    for method, ax in zip(METHODS, axes, strict=True):
        design["param"] = {"spare_factors": 0} if method.startswith("pca-inmf") else {}
        for strategy in STRATEGIES:
            # The map does not depend on the strategy, so one UMAP of each method will do.
            last = strategy == STRATEGIES[-1]
            kind = "umap" if last and not args.quick else "pca"
            result = omistrat.outcome(
                cohort, method=method, imbalance=strategy, map=kind, **design, **forest
            )
            table = result.tables["performance"].replace({"model": {"random-forest": strategy}})
            parts.append((table if last else table[~table["baseline"]]).assign(method=method))
        titles = tuple(result.summary["map"]["axes"])
        plot.patient_map(result.tables["outcome_map"], ax, by="label", titles=titles)

performance = pd.concat(parts)
save(performance, args.out / "performance.tsv")
scores = performance.pivot(index=["method", "model"], columns="metric", values="value")
save(scores[["auroc", "auprc", "recall", "f1"]].reset_index(), args.out / "scores.tsv")
with panels(args.out / "performance.png", METHODS, 2, (5.5, 2.6)) as axes:
    for method, ax in zip(METHODS, axes, strict=True):
        plot.performance(performance[performance["method"] == method], ax)
