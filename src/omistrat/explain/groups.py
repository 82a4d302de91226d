"""Everything that `omistrat diff` says about the groups in a clinical column."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Ledger
from omistrat.errors import examples, keyword
from omistrat.explain.alterations import Adjustment, excess_alterations
from omistrat.explain.differential import GroupTests, fit_groups, top_genes, without_p_values
from omistrat.explain.gene_lists import Ranking
from omistrat.explain.group_model import (
    REST,
    PatientModel,
    UntestableError,
    choose_reference,
    group_labels,
    patient_codes,
)
from omistrat.explain.interpret import GeneSummary, interpret
from omistrat.explain.lesions import DISCRETE_KINDS
from omistrat.explain.options import GeneOptions
from omistrat.explain.sources import Sources
from omistrat.explain.tables import filled_tables, labelled, stacked
from omistrat.findings import Findings
from omistrat.knowledge.gene_views import choose_gene_view
from omistrat.limits import ALPHA
from omistrat.stats.design import design_matrix
from omistrat.stats.multiple_testing import benjamini_hochberg


class ContrastCounts(TypedDict):
    """Features of one view: `significant` at the FDR, and of those the ones called either way."""

    contrast: str
    view: str
    tested: int
    significant: int
    up: int
    down: int


class ViewTest(TypedDict):
    """How one view was tested, and the column and size by which its features were called.

    The `heavy_tailed` contrasts had their degrees of freedom lowered to match their permutations.
    """

    log2_scale: bool
    called_by: str
    least_effect: float
    patients: PatientModel
    within_patient_correlation: float | None
    heavy_tailed: list[str]


class Comparison(TypedDict):
    """``summary.diff``. `alterations` counts the significant genes of mutations and calls.

    `significant` counts the features that differ in any contrast and view.
    The views that the groups were `built_from` have no p-values, and so nothing significant.
    """

    by: str
    reference: str | None
    groups: dict[str, int]
    paired: str | None
    patient_column: str | None
    covariates: list[str]
    built_from: list[str]
    methods: dict[str, str]
    views: dict[str, ViewTest]
    contrasts: list[ContrastCounts]
    alterations: dict[str, int]
    significant: int


class GroupsSummary(TypedDict):
    """The keys that `explain_groups` gives."""

    diff: Comparison
    biology: GeneSummary


def explain_groups(
    cohort: Cohort,
    by: str,
    ledger: Ledger,
    options: GeneOptions,
    *,
    reference: str | None = None,
    patient_column: str | None = None,
    prefer_pairs: bool = False,
    covariates: Sequence[str] = (),
    built_from: Collection[str] = (),
) -> Findings[GroupsSummary]:
    """Test every view between the groups of the column `by`, and interpret the genes.

    The tables are those of `explain_subtypes`, with ``contrast`` in place of ``subtype``.
    """
    sources = Sources(options.gene_sets, options.go, options.go_annotations, options.network)
    view = choose_gene_view(cohort, options.gene_view, sources.own_genes())
    labels = group_labels(cohort.clinical[by])
    baseline = choose_reference(labels, reference)
    patients = cohort.clinical[patient_column] if patient_column else None
    tested: dict[str, GroupTests] = {}
    failures = []
    for name, kind in cohort.kinds.items():
        if kind in DISCRETE_KINDS:
            continue
        try:
            tested[name] = fit_groups(
                name, cohort.views[name], kind, labels, baseline, ledger,
                patients=patients, prefer_pairs=prefer_pairs,
                covariates=cohort.clinical[list(covariates)],
                trend=options.trend, min_fold_change=options.min_fold_change,
                permute=name not in built_from,
                score_genes=name == view and options.gsea_draws != 0,
            )  # fmt: skip
        except UntestableError as error:
            failures.append(error)
    if failures and not tested:
        raise failures[0]
    for name in tested.keys() & built_from:
        tested[name] = replace(tested[name], table=without_p_values(tested[name].table))

    contrasts = [
        (str(contrast), name, table)
        for name, each in tested.items()
        for contrast, table in each.table.groupby("contrast", sort=False)
    ]
    terms = design_matrix(cohort.clinical[list(covariates)])
    alterations = _alterations(
        cohort, labels, baseline, patients, terms, built_from, options.top_genes
    )
    by_chance = _by_chance(contrasts, alterations)
    contrasts = [
        (c, name, table.assign(call="") if (c, name) in by_chance else table)
        for c, name, table in contrasts
    ]
    tests = stacked(labelled(table, contrast=c, view=name) for c, name, table in contrasts)
    significant = _significant([tests, alterations], by_chance)
    is_paired = any(each.patient_model == "paired" for each in tested.values())
    notes = [str(failure) for failure in failures]
    if by_chance:
        comparisons = examples(f"{contrast} in {view}" for contrast, view in sorted(by_chance))
        notes.append(
            f"Some adjusted p-values of {comparisons} are under {ALPHA}, but no more so than "
            "chance gives among this many contrasts and views. Nothing is called there."
        )
    if built_from:
        notes.append(
            f"The groups are taken for clusters of {examples(sorted(built_from), 10)}. Clusters "
            "differ in the data that made them even in noise, so those views have no p-values. "
            f"{keyword('built_from')} names the views that made them."
        )
    summary: Comparison = {
        "by": by,
        "reference": baseline,
        "groups": {str(group): int(n) for group, n in labels.value_counts(sort=False).items()},
        "paired": patient_column if is_paired else None,
        "patient_column": patient_column,
        "covariates": list(covariates),
        "built_from": sorted(built_from),
        "methods": {name: each.method for name, each in tested.items()},
        "views": {name: _view_test(each) for name, each in tested.items()},
        "contrasts": [_counts(*each, significant) for each in contrasts],
        "significant": len(significant.drop_duplicates(["view", "feature"])),
        "alterations": {
            name: int(significant["feature"][significant["view"] == name].nunique())
            for name, kind in cohort.kinds.items()
            if kind in DISCRETE_KINDS
        },
    }
    scores = tested[view].scores if view is not None and view in tested else None
    rankings = [
        Ranking.of_tests(
            {"contrast": contrast}, baseline or REST, table, scores.of(contrast) if scores else None
        )
        for contrast, name, table in contrasts
        if name == view
    ]
    top = top_genes(tests, "contrast", options.top_genes) if tested else tests
    return Findings(
        {"diff": summary, "biology": {"alpha": ALPHA, "min_fold_change": options.min_fold_change}},
        filled_tables(differential=tests, top_genes=top, alterations=alterations),
        {"diff": notes},
    ) | interpret(rankings, cohort, view, sources, options)


def _view_test(tests: GroupTests) -> ViewTest:
    return {
        "log2_scale": tests.is_log2,
        "called_by": tests.rule.column,
        "least_effect": tests.rule.least,
        "patients": tests.patient_model,
        "within_patient_correlation": tests.correlation,
        "heavy_tailed": tests.heavy_tailed,
    }


def _counts(
    contrast: str, view: str, table: pd.DataFrame, significant: pd.DataFrame
) -> ContrastCounts:
    own = (significant["contrast"] == contrast) & (significant["view"] == view)
    return {
        "contrast": contrast,
        "view": view,
        "tested": len(table),
        "significant": int(own.sum()),
        "up": int((table["call"] == "up").sum()),
        "down": int((table["call"] == "down").sum()),
    }


def _by_chance(
    contrasts: list[tuple[str, str, pd.DataFrame]], alterations: pd.DataFrame
) -> set[tuple[str, str]]:
    """The contrasts and views whose discoveries do not survive an adjustment over all of them.

    The least adjusted p-value of one is Simes' test that it holds no difference at all.
    """
    least = {(contrast, view): table["p_adjusted"].min() for contrast, view, table in contrasts}
    if len(alterations):
        for (contrast, view), table in alterations.groupby(["contrast", "view"]):
            least[str(contrast), str(view)] = table["p_adjusted"].min()
    overall = benjamini_hochberg(list(least.values()))
    return {key for key, p in zip(least, overall, strict=True) if least[key] < ALPHA <= p}


def _significant(tables: list[pd.DataFrame], by_chance: set[tuple[str, str]]) -> pd.DataFrame:
    """The contrast, view and feature of every discovery."""
    keys = ["contrast", "view", "feature"]
    rows = [
        (contrast, view, feature)
        for table in tables
        if len(table)
        for contrast, view, feature in table.loc[table["p_adjusted"] < ALPHA, keys].to_numpy()
        if (contrast, view) not in by_chance
    ]
    return pd.DataFrame(rows, columns=keys)


def _alterations(
    cohort: Cohort,
    labels: pd.Series,
    baseline: str | None,
    patients: pd.Series | None,
    terms: pd.DataFrame,
    built_from: Collection[str],
    count: int,
) -> pd.DataFrame:
    """What is more common on either side of each contrast: the first `count`, and all that differ.

    The samples of a tumour share its mutations, so a patient's first stands for each group.
    """
    sides = [[level, baseline] for level in labels.cat.categories if level != baseline]
    tables = []
    for view in (name for name, kind in cohort.kinds.items() if kind in DISCRETE_KINDS):
        one = cohort.only_views([view])
        samples = one.views[view].index
        own = labels[samples].where(terms.loc[samples].notna().all(axis=1))
        whose = np.arange(len(samples)) if patients is None else patient_codes(patients[samples])
        own = own.mask(pd.DataFrame({"group": own, "patient": whose}).duplicated())
        adjustment = Adjustment(whose, terms.loc[samples].to_numpy(float))
        for groups in [list(labels.cat.categories)] if baseline is None else sides:
            compared = own.isin(groups)
            independent = terms.empty and pd.Index(whose[compared]).is_unique
            table = excess_alterations(
                one, own.where(compared), None if independent else adjustment
            )
            if len(table):
                table = without_p_values(table) if view in built_from else table
                other = {} if baseline is None else dict(zip(groups, groups[::-1], strict=True))
                table["subtype"] = [f"{g} vs {other.get(g, REST)}" for g in table["subtype"]]
                shown = (table["rank"] <= count) | (table["p_adjusted"] < ALPHA)
                tables.append(table[shown].rename(columns={"subtype": "contrast"}))
    return stacked(tables)
