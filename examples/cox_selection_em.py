"""Cox selection with EM and EM* on glioblastoma and breast cancer. See docs/studies.md."""

import time
import timeit
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
from common import arguments, panels, save
from sklearn.metrics import adjusted_rand_score

import omistrat
from omistrat import Cohort, Method, evaluate, explain, get_method, plot
from omistrat.stats.logrank import logrank

VIEWS = ["mrna", "methylation", "mirna"]
NAMED = ["COL10A1", "CD300LG", "RGMA", "KRT19", "FMO2", "CCL11", "MMP13", "HJURP", "CASQ2"]


def as_published(name: str, **parameters: object) -> Method:
    """The study's mixtures have full covariances, and leave extreme patients where they are."""
    own = {"covariance": "full", "winsorise": False} if name in ("em", "em-star") else {}
    return get_method(name, **own, **parameters)


def cox_em_star(cohort: Cohort, seed: int = 0) -> Method:
    """The study's main analysis."""
    return as_published("em-star", n_clusters=4, select="cox", random_state=seed).fit(cohort)


def circular_p(method: Method, cohort: Cohort) -> float:
    """The study's test. It is invalid, since the same survival chose the features."""
    followed = cohort.survival.table.join(method.subtypes_)
    return logrank(*(followed[c].to_numpy() for c in ("time", "event", "subtype"))).p_chi_squared


def survival(cohorts: dict[str, Cohort], ks: list[int], permutations: int, out: Path) -> None:
    runs, rows = list(product(cohorts, ["em-star", "em"], ks)), []
    titles = [f"{cancer}, {name}, k = {k}" for cancer, name, k in runs]
    with panels(out / "survival.png", titles) as axes:
        for (cancer, name, k), ax in zip(runs, axes, strict=True):
            cohort = cohorts[cancer]
            method = as_published(name, n_clusters=k, select="cox").fit(cohort)
            found = evaluate.assess_survival(
                method.subtypes_, cohort, method=method, permutations=permutations
            )
            test, circular = found.summary["survival"], circular_p(method, cohort)
            note = f"valid p {'≤' if test['at_limit'] else '='} {test['p_value']:.2g}"
            note += f" (circular: {circular:.2g})"
            plot.kaplan_meier(found.tables["kaplan_meier"], ax, note=note)
            rows.append((cancer, name, k, circular, test["p_value"], test["at_limit"]))
    columns = ["cohort", "method", "k", "circular_p", "valid_p", "at_limit"]
    save(pd.DataFrame(rows, columns=columns), out / "survival.tsv")


def shuffled_survival(cohorts: dict[str, Cohort], shuffles: int, out: Path) -> None:
    """The study's test where there is nothing to find."""
    rows = []
    for (cancer, cohort), seed in product(cohorts.items(), range(shuffles)):
        dealt = cohort.clinical.sample(frac=1, random_state=seed).set_axis(cohort.patients)
        noise = cohort.with_clinical(dealt)
        rows.append((cancer, circular_p(cox_em_star(noise), noise)))
    p_values = pd.DataFrame(rows, columns=["cohort", "p"]).groupby("cohort")["p"]
    table = p_values.agg(median="median", least="min", significant=lambda p: (p < 0.05).mean())
    save(table.reset_index(), out / "shuffled_survival.tsv")


def removal(cohort: Cohort, trials: int, permutations: int, out: Path) -> None:
    """As in the study, each trial also has a start of its own."""
    whole, rows = cox_em_star(cohort).subtypes_, []
    for share, trial in product([1, 0.89, 0.72, 0.54, 0.36], range(1, trials + 1)):
        kept = whole.sample(frac=share, random_state=trial)
        subset = cohort.subset(kept.index)
        method = cox_em_star(subset, trial)
        valid = evaluate.pipeline_test(method, subset, permutations=permutations).p_value
        ari = adjusted_rand_score(kept, method.subtypes_)
        rows.append((len(kept), 1 - share, trial, circular_p(method, subset), valid, ari))
    table = pd.DataFrame(rows, columns=["kept", "removed", "trial", "circular_p", "valid_p", "ari"])
    save(table, out / "removal.tsv")
    with panels(out / "removal.png", ["Circular p", "Valid p"], size=(4.4, 3)) as axes:
        for column, ax in zip(["circular_p", "valid_p"], axes, strict=True):
            plot.survival_robustness(table.rename(columns={column: "p_value"}), ax)


def known_classes(cohort: Cohort, out: Path) -> None:
    agreement = evaluate.assess_agreement(cox_em_star(cohort).subtypes_, cohort, ["subtype"])
    with panels(out / "glioblastoma.png", ["Glioblastoma, em-star"], size=(4.4, 3)) as (ax,):
        plot.contingency(agreement.tables["contingency"], ax)


def run_time(widths: list[int], out: Path) -> None:
    rows = []
    for width in widths:
        cohort = omistrat.simulate_cohort(276, 4, n_features=width)
        for name in ("em-star", "em", "icluster"):
            fit = partial(as_published(name, n_clusters=4, select="none").fit, cohort)
            seconds = min(timeit.repeat(fit, timer=time.process_time, repeat=3, number=1))
            rows.append((name, cohort.shape[1], seconds))
    table = pd.DataFrame(rows, columns=["method", "features", "cpu_seconds"])
    save(table, out / "run_time.tsv")
    with panels(out / "run_time.png", ["One fit of 276 simulated patients"]) as (ax,):
        wide = table.pivot(index="features", columns="method", values="cpu_seconds")
        wide.plot(ax=ax, marker="o", loglog=True, ylabel="CPU seconds")


def pam50(cohort: Cohort, subtypes: pd.Series, out: Path) -> None:
    pair = cohort.only_views(["mrna", "methylation"])
    found = {
        "em-star, Cox selection": subtypes,
        "em-star, variance selection": as_published("em-star", n_clusters=4).fit(cohort).subtypes_,
        **{n: as_published(n, n_clusters=4).fit(pair).subtypes_ for n in ("icluster", "snf")},
    }
    scored, rows = cohort.patients[cohort.clinical["subtype"] != "Normal"], []
    with panels(out / "pam50.png", list(found), 2, (4.4, 3)) as axes:
        for (name, labels), ax in zip(found.items(), axes, strict=True):
            agreement = evaluate.assess_agreement(labels.filter(scored), cohort, ["subtype"])
            plot.contingency(agreement.tables["contingency"], ax)
            rows.append({"method": name} | agreement.summary["agreement"]["subtype"])
    save(pd.DataFrame(rows).drop(columns="p_value"), out / "pam50.tsv")


def against_normal(pairs: Cohort, subtypes: pd.Series, diseases: Path, out: Path) -> None:
    """The tumours that have a subtype, against all the normal samples."""
    labels = subtypes.filter(pairs.patients)
    save(labels.value_counts(sort=False).reset_index(), out / "tumours_compared.tsv")
    found = explain.explain_subtypes(
        pairs.subset(labels.index), labels, min_fold_change=3.5, gsea_draws=0
    )
    tests, similar, enriched = found.tables["differential"], [], []
    titles = [f"Subtype {subtype}" for subtype in tests["subtype"].unique()] * 2
    with panels(out / "against_normal.png", titles, len(titles) // 2, (5.5, 5)) as axes:
        for column, (subtype, own) in enumerate(tests.groupby("subtype")):
            top = own.query("call in ['up', 'down']")["gene"].dropna().unique()[:50]
            matrix = explain.gene_similarity(top).rename_axis(index="gene", columns=None)
            long = matrix.reset_index().melt("gene", var_name="other", value_name="similarity")
            similar.append(long.dropna().assign(subtype=subtype))
            plot.volcano(own, axes[column])
            plot.go_similarity(similar[-1], axes[len(axes) // 2 + column])
            for sets in ("go", diseases):
                terms = explain.over_representation(top, sets, measured=own["feature"], ease=True)
                # DAVID lists these, whether or not they pass a correction for multiple testing.
                listed = terms.query("p_value <= 0.1")
                enriched.append(listed.assign(subtype=subtype, collection=Path(sets).stem))
    save(tests, out / "differential.tsv")
    named = tests[tests["gene"].isin(NAMED)].sort_values(["gene", "subtype"])
    save(named[["gene", "subtype", "log2_fold_change", "call"]], out / "named_genes.tsv")
    save(pd.concat(similar), out / "go_similarity.tsv")
    save(pd.concat(enriched), out / "enrichment.tsv")
    title = "The top 50 genes against normal: terms with an uncorrected p ≤ 0.1"
    with panels(out / "enrichment.png", [title], size=(9, 5)) as (ax,):
        plot.enrichment_dots(pd.concat(enriched), ax)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("glioblastoma", help=f"a cohort with survival, `subtype` and {VIEWS}")
    parser.add_argument("breast", help="the same, with PAM50 as its `subtype`")
    parser.add_argument("pairs", nargs="+", type=Path, help="mRNA of such tumours and of normals")
    parser.add_argument("--diseases", type=Path, required=True, help="gene sets, as GMT")
    args = parser.parse_args()

    cancers = {"glioblastoma": args.glioblastoma, "breast": args.breast}
    cohorts = {name: omistrat.read_cohort(path).only_views(VIEWS) for name, path in cancers.items()}
    survival(cohorts, [4] if args.quick else [3, 4, 5], 19 if args.quick else 999, args.out)
    shuffled_survival(cohorts, 5 if args.quick else 100, args.out)
    removal(cohorts["glioblastoma"], *((1, 19) if args.quick else (5, 99)), args.out)
    known_classes(cohorts["glioblastoma"], args.out)
    run_time([100, 300] if args.quick else [100, 300, 1000, 3000, 10000], args.out)
    subtypes = cox_em_star(cohorts["breast"]).subtypes_
    pam50(cohorts["breast"], subtypes, args.out)
    for path in args.pairs:
        against_normal(omistrat.read_cohort(path), subtypes, args.diseases, args.out / path.name)
