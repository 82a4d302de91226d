"""ELM-CC, LSSD and Ls-SNF beside common methods. See docs/studies.md.

Known classes are in the clinical column `subtype`. Each method is given their number, or else 4.
"""

from itertools import product
from pathlib import Path

import pandas as pd
from common import arguments, panels, save

import omistrat
from omistrat import Cohort, evaluate, explain, get_method, plot

COMMON = ["kmeans", "hierarchical", "spectral"]


def classes(cohort: Cohort) -> int:
    return cohort.clinical["subtype"].nunique() if "subtype" in cohort.clinical else 4


def ari(subtypes: pd.Series, cohort: Cohort) -> float | None:
    if "subtype" not in cohort.clinical:
        return None
    agreement = evaluate.assess_agreement(subtypes, cohort, ["subtype"])
    return agreement.summary["agreement"]["subtype"]["ari"]


def independent(train: Cohort, test: Cohort, seeds: int, out: Path) -> None:
    """ELM-CC classifies by itself. The common methods get the classifier of every run."""
    k, rows = classes(train), []
    for seed in range(seeds):
        elm = get_method("elm-cc", n_clusters=k, other_platform=True, random_state=seed).fit(train)
        assigned = pd.Series(elm.predict(test) + 1, test.patients)
        rows.append(("elm-cc", seed, ari(elm.subtypes_, train), ari(assigned, test)))
    with panels(out / "independent.png", ["ELM-CC, independent cohort"], size=(4.4, 3)) as (ax,):
        agreement = evaluate.assess_agreement(assigned, test, ["subtype"])
        plot.contingency(agreement.tables["contingency"], ax)
    for name in COMMON:
        result = omistrat.analyse(train, method=name, k=k, quick=True)
        replicated = omistrat.assign(result.model, test).summary["agreement"]["subtype"]["ari"]
        rows.append((name, 0, ari(result.method.subtypes_, train), replicated))
    columns = ["method", "seed", "ari_discovery", "ari_independent"]
    save(pd.DataFrame(rows, columns=columns), out / "independent.tsv")


def side_by_side(cohorts: dict[str, Cohort], methods: list[str], stem: Path) -> None:
    """Agreement and survival of each method. Without survival, the agreement is drawn."""
    runs, rows = list(product(cohorts, methods)), []
    with panels(stem.with_suffix(".png"), [", ".join(run) for run in runs], len(methods)) as axes:
        for (title, name), ax in zip(runs, axes, strict=True):
            cohort = cohorts[title]
            subtypes = get_method(name, n_clusters=classes(cohort)).fit(cohort).subtypes_
            found = evaluate.assess_survival(subtypes, cohort)
            test = found.summary["survival"]
            if test["p_value"] is not None:
                note = f"{test['test']} p = {test['p_value']:.2g}"
                plot.kaplan_meier(found.tables["kaplan_meier"], ax, note=note)
            else:
                agreement = evaluate.assess_agreement(subtypes, cohort, ["subtype"])
                plot.contingency(agreement.tables["contingency"], ax)
            sizes = subtypes.value_counts()
            row = (title, len(cohort), name, len(sizes), sizes.min(), ari(subtypes, cohort))
            rows.append((*row, test["p_value"]))
    columns = ["cohort", "patients", "method", "k", "smallest", "ari", "survival_p"]
    save(pd.DataFrame(rows, columns=columns), stem.with_suffix(".tsv"))


def cell_types(cells: Cohort, bulk: dict[str, Cohort], out: Path) -> None:
    """Name the cells' clusters, and test the markers of cell types against survival in tumours."""
    clusters = get_method("lssd", n_clusters=classes(cells)).fit(cells).subtypes_
    save(explain.name_clusters(cells, clusters).drop(columns="genes"), out / "cell_types.tsv")
    pathways = explain.explain_subtypes(cells, clusters, gsea_draws=0).tables["enrichment"]
    save(pathways, out / "cell_pathways.tsv")
    with panels(out / "cell_pathways.png", ["Clusters of cells"], size=(9, 7)) as (ax,):
        plot.enrichment_dots(pathways, ax)
    signatures = [
        explain.signature_survival(cohort, "cell-types", covariates=["age"]).assign(cohort=title)
        for title, cohort in bulk.items()
    ]
    save(pd.concat(signatures), out / "cell_types_and_survival.tsv")


def read(folders: list[Path], views: list[str]) -> dict[str, Cohort]:
    """Each cohort with those of the views that it has, and the patients who have them all."""
    cohorts = {folder.name: omistrat.read_cohort(folder) for folder in folders}
    cohorts = {n: c.only_views(v for v in views if v in c.views) for n, c in cohorts.items()}
    return {name: cohort[cohort.presence.all(axis=1)] for name, cohort in cohorts.items()}


if __name__ == "__main__":
    parser = arguments(__doc__)
    for option, count, meaning in [
        ("--independent", 2, "a discovery and an independent cohort, with mRNA and classes"),
        ("--tumours", "+", "cohorts with mRNA"),
        ("--multi-omics", "+", "cohorts with several views"),
        ("--cells", "+", "single cells with classes; the first is also annotated"),
        ("--bulk", "+", "cohorts with mRNA, age and survival, to score cell types in"),
    ]:
        parser.add_argument(option, nargs=count, type=Path, required=True, help=meaning)
    args = parser.parse_args()

    train, test = (omistrat.read_cohort(path).only_views(["mrna"]) for path in args.independent)
    independent(train, test, 1 if args.quick else 5, args.out)
    side_by_side(read(args.tumours, ["mrna"]), ["elm-cc", "lssd", *COMMON], args.out / "tumours")
    fused = read(args.multi_omics, ["mrna", "mirna", "methylation"])
    side_by_side(fused, ["snf", "ls-snf", "ls-snf-sd"], args.out / "fusion")
    cells = read(args.cells, ["mrna"])
    side_by_side(cells, ["lssd", *COMMON], args.out / "cells")
    cell_types(cells[args.cells[0].name], read(args.bulk, ["mrna"]), args.out)
