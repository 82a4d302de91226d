"""Each subtype against normal tissue."""

from collections.abc import Collection

import pandas as pd

from omistrat.cohort import Cohort, Ledger
from omistrat.errors import examples
from omistrat.explain.differential import fit_groups, top_genes, without_p_values
from omistrat.explain.gene_lists import Ranking
from omistrat.explain.group_model import UntestableError
from omistrat.explain.labels import circular_views
from omistrat.explain.lesions import DISCRETE_KINDS
from omistrat.explain.options import GeneOptions
from omistrat.explain.tables import filled_tables, labelled, stacked
from omistrat.findings import Findings
from omistrat.limits import ALPHA


def against_normal(
    cohort: Cohort,
    labels: pd.Series,
    ledger: Ledger,
    view: str | None,
    options: GeneOptions,
    built_from: Collection[str] | None = None,
) -> tuple[Findings, list[Ranking]]:
    """Each subtype is fitted with all the normals, apart from the other subtypes.

    Tumours that were picked for high values differ from normal tissue even in noise, so views that
    the subtypes were `built_from` get no p-values. Of a single group, nobody was picked.
    """
    circular = circular_views(cohort, built_from) if labels.nunique() > 1 else set()
    tables, rankings, notes = [], [], []
    for name, normal in sorted(cohort.normals.items()):
        if name not in cohort.views or cohort.kinds[name] in DISCRETE_KINDS:
            continue
        frame = cohort.views[name]
        normal = (
            normal.sort_index().reindex(columns=frame.columns).rename(index="{} (normal)".format)
        )
        for subtype, tumours in frame.groupby(labels[frame.index]):
            if min(len(tumours), len(normal)) < 2:
                notes.append(
                    f"{name}: subtype {subtype} has {len(tumours)} tumours and there are "
                    f"{len(normal)} normal samples: too few to compare."
                )
                continue
            both = pd.concat([tumours, normal])
            groups = pd.Series(
                ["tumour"] * len(tumours) + ["normal"] * len(normal), both.index, "category"
            )
            try:
                tests = fit_groups(
                    f"{name}, subtype {subtype} against normal", both, cohort.kinds[name], groups,
                    "normal", ledger, trend=options.trend, min_fold_change=options.min_fold_change,
                    permute=name not in circular,
                    score_genes=name == view and labels.nunique() == 1,
                )  # fmt: skip
            except UntestableError as error:
                notes.append(str(error))
                continue
            table = labelled(tests.table.drop(columns="contrast"), subtype=subtype, view=name)
            tables.append(without_p_values(table) if name in circular else table)
            if name == view:
                rankings.append(
                    Ranking.of_tests({"subtype": subtype}, "normal", table, tests.scores)
                )
    if not tables:
        return Findings(notes={"normal": notes} if notes else {}), []
    differential = stacked(tables)
    if untested := circular.intersection(differential["view"].unique()):
        notes.append(
            f"The subtypes were chosen on {examples(sorted(untested), 10)}, so there the "
            "differences from normal tissue have no p-values."
        )
    summary = {"biology": {"alpha": ALPHA, "min_fold_change": options.min_fold_change}}
    found = filled_tables(
        differential=differential, top_genes=top_genes(differential, "subtype", options.top_genes)
    )
    return Findings(summary, found, {"normal": notes}), rankings
