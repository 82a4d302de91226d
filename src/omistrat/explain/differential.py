"""Differential expression between given groups, by limma's moderated t and voom."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind, Ledger
from omistrat.cohort.blocks import dense_values
from omistrat.errors import examples, keyword
from omistrat.explain.effects import CallingRule, are_z_scores, calling_rule, on_log2_scale
from omistrat.explain.gene_scores import GeneScores, gene_scores
from omistrat.explain.group_model import (
    GroupModel,
    PatientModel,
    UntestableError,
    choose_reference,
    group_labels,
    patient_codes,
)
from omistrat.explain.labels import aligned
from omistrat.explain.tables import labelled, stacked
from omistrat.knowledge.genes import human_symbols
from omistrat.limits import ALPHA, check_memory
from omistrat.linalg import Array
from omistrat.parallel import one_blas_thread, random_stream
from omistrat.prepare.features import ranges_and_magnitudes, varies
from omistrat.prepare.transform import ValueTransform, record_transform
from omistrat.stats.counts import expressed, tmm_factors, voom
from omistrat.stats.design import design_matrix
from omistrat.stats.linear_models import Design, LinearFit
from omistrat.stats.mixed_models import fit_mixed
from omistrat.stats.moderated import ModeratedTest, moderated_t
from omistrat.stats.multiple_testing import benjamini_hochberg
from omistrat.stats.tails import excess_tails, lopsided

_STREAM = 140


@dataclass(frozen=True)
class GroupTests:
    """One view's tests, and how they were made.

    Attributes
    ----------
    table
        As from `differential_expression`.
    correlation
        In a mixed model, the typical correlation between the samples of one patient.
    heavy_tailed
        The contrasts whose degrees of freedom were lowered to match their permutations.
    scores
        What the tests of gene sets need, if it was asked for.
    """

    table: pd.DataFrame
    method: str
    rule: CallingRule
    is_log2: bool
    patient_model: PatientModel
    correlation: float | None
    heavy_tailed: list[str]
    scores: GeneScores | None


@one_blas_thread()
def differential_expression(
    values: pd.DataFrame,
    groups: Any,
    *,
    reference: Any = None,
    pairs: Any = None,
    patients: Any = None,
    covariates: pd.DataFrame | None = None,
    kind: Kind | str | None = None,
    trend: bool = False,
    min_fold_change: float | None = None,
    permute: bool = True,
) -> pd.DataFrame:
    """Compare groups in every feature of samples × features.

    Counts are filtered, scaled by TMM and weighted by voom. Other values are logged if need be.

    Parameters
    ----------
    values
        Samples in rows.
    groups
        A label for each sample. Samples without one are left out.
    reference
        The group that the others are compared with, or ``"rest"`` for each group against all
        other samples. By default it is the one that `choose_reference` finds.
    pairs
        Who each sample came from, for a comparison within patients.
    patients
        Who each sample came from, in any design: patients may have several samples of one group,
        and only some may be in several groups.
    covariates
        Columns to adjust for, indexed like `values`.
    kind
        The kind of values, if it should not be recognised.
    trend
        Let the prior variance follow a feature's mean. Counts do not need it.
    min_fold_change
        The least difference that is called up or down. By default it is 1 for counts and
        abundances, and one standard deviation for values that came logged or scaled.
    permute
        For a small group against a larger one, give t the tail that permuted groups give it, and
        keep voom's weights blind to the groups. Without it the p-values are limma's.

    Returns
    -------
    contrast, feature, gene
    log2_fold_change
        The `difference`, where the scale is known to be log₂; else missing.
    lower, upper
        The 95% limits of the difference.
    mean, t, p_value, p_adjusted
        Benjamini-Hochberg within each contrast. Rows are sorted by p-value.
    call
        ``up`` or ``down`` where p_adjusted < 0.05 and the difference is large enough.
    difference, standardised_difference
        On the scale of the analysis, and in residual standard deviations.

    References
    ----------
    Ritchie et al., Nucleic Acids Res. 43, e47 (2015).

    Examples
    --------
    >>> counts = np.random.default_rng(0).poisson(500, (6, 100))
    >>> counts[3:, 7] *= 4
    >>> table = differential_expression(counts, ["a"] * 3 + ["b"] * 3)
    >>> table.loc[table["call"] == "up", "feature"].tolist()
    ['7']
    """
    return compare_matrix(
        values, groups, reference, pairs, patients, covariates, kind,
        trend=trend, min_fold_change=min_fold_change, permute=permute,
    ).table  # fmt: skip


def compare_matrix(
    values: pd.DataFrame,
    groups: Any,
    reference: Any,
    pairs: Any,
    patients: Any,
    covariates: pd.DataFrame | None,
    kind: Kind | str | None,
    **options: Any,
) -> GroupTests:
    """`fit_groups`, from the arguments of `differential_expression`."""
    cohort = Cohort({"values": values}, covariates, kinds={"values": kind} if kind else None)
    samples = pd.DataFrame(values).index.map(str)
    labels = group_labels(aligned(groups, samples))
    owners = patients if pairs is None else pairs
    return fit_groups(
        "The matrix", cohort.views["values"], cohort.kinds["values"], labels,
        choose_reference(labels, reference), Ledger(),
        patients=None if owners is None else aligned(owners, samples),
        prefer_pairs=pairs is not None, covariates=cohort.clinical, **options,
    )  # fmt: skip


def fit_groups(
    name: str,
    frame: pd.DataFrame,
    kind: Kind,
    labels: pd.Series,
    reference: str | None,
    ledger: Ledger,
    *,
    patients: pd.Series | None = None,
    prefer_pairs: bool = False,
    covariates: pd.DataFrame | None = None,
    trend: bool = False,
    min_fold_change: float | None = None,
    permute: bool = True,
    score_genes: bool = False,
) -> GroupTests:
    """`differential_expression` of one view, given `group_labels`. What it drops is recorded."""
    check_memory(8 * 5 * frame.size, f"Testing {name}", f"Leave it out with {keyword('views')}.")
    is_log2, moderate = on_log2_scale(name, frame, kind), not are_z_scores(frame, kind)
    rule = calling_rule(kind, is_log2, min_fold_change)
    terms = design_matrix(pd.DataFrame(index=frame.index) if covariates is None else covariates)
    known = labels.notna() & terms.notna().all(axis=1)
    usable = known.reindex(frame.index, fill_value=False).to_numpy(dtype=bool)
    ledger.record(name, "dropped", "samples", "No group or covariate.", frame.index[~usable])
    frame = frame if usable.all() else frame[usable]
    if kind == Kind.COUNTS:
        frame = _complete_counts(name, frame, ledger)
    labels, terms = labels[frame.index].cat.remove_unused_categories(), terms.loc[frame.index]
    owners = np.arange(len(frame)) if patients is None else patient_codes(patients[frame.index])
    frame, labels, terms, owners = _join_replicates(
        name, frame, kind, labels, terms, owners, ledger
    )
    model = GroupModel.of(name, labels, reference, terms, owners, prefer_pairs=prefer_pairs)

    permute = permute and bool(lopsided(model.design, model.rows).any())
    values, weights, features = _on_log_scale(name, frame, kind, labels, model, ledger, permute)
    unweighted = model.design.fit(values, model.rows)
    correlation = None
    if model.patient_model == "mixed":
        mixed = fit_mixed(values, model.columns, model.patients, model.rows, weights)
        fits, correlation = mixed.contrasts, mixed.consensus
    elif weights is not None:
        fits = [model.design.fit(values, model.rows, weights)]
    elif model.patient_model == "paired":
        fits = [unweighted]
    else:
        fits = [_without_tied_groups(unweighted, values, labels)]
    trend = trend and weights is None and moderate
    tails = np.zeros(len(model.contrasts))
    if permute:
        tails = _tails(frame.index, values, weights, model, moderate)
    tests = [
        moderated_t(fit, trend=trend, moderate=moderate, tails=own)
        for fit, own in zip(fits, np.split(tails, len(fits)), strict=True)
    ]
    rows = [
        (fit, test, row)
        for fit, test in zip(fits, tests, strict=True)
        for row in range(len(test.t))
    ]

    named = pd.DataFrame({"feature": features, "gene": human_symbols(features)})
    tables = []
    for contrast, (fit, test, row) in zip(model.contrasts, rows, strict=True):
        table = _tabulate(named, fit, test, row, np.sqrt(unweighted.variance), is_log2, rule)
        untested = features.difference(table["feature"].tolist(), sort=False)
        ledger.record(name, "dropped", "features", f"Too few values for {contrast}.", untested)
        tables.append(labelled(table, contrast=contrast))
    if not any(len(table) for table in tables):
        raise UntestableError(f"{name}: no feature has enough values in the groups to be tested.")
    statistics = [(test.t[row], test.df[row]) for _, test, row in rows]
    scores = gene_scores(values, features, model, statistics) if score_genes else None
    method = _describe_method(kind, trend, moderate, model.patient_model)
    heavy = [contrast for contrast, own in zip(model.contrasts, tails, strict=True) if own]
    return GroupTests(
        stacked(tables), method, rule, is_log2, model.patient_model, correlation, heavy, scores
    )


def _tails(
    samples: pd.Index, values: Array, weights: Array | None, model: GroupModel, moderate: bool
) -> Array:
    """`excess_tails` of the samples by name. A mixed model gives one of each patient."""
    rows = samples.argsort()
    if model.patient_model == "mixed":
        rows = rows[~pd.Index(model.patients[rows]).duplicated()]
    design = Design(model.columns[rows], model.design.strata[rows])
    if not design.estimable(model.rows).all():
        return np.zeros(len(model.rows))
    if not np.array_equal(rows, np.arange(len(samples))):
        values, weights = values[rows], None if weights is None else weights[rows]
    rng = random_stream(0, _STREAM)
    return excess_tails(values, design, model.rows, rng, weights, moderate=moderate)


def _without_tied_groups(fit: LinearFit, values: Array, labels: pd.Series) -> LinearFit:
    """A group of equal values, as at the floor of an assay, tells nothing of the variance.

    It gives no degrees of freedom (Lun and Smyth, Stat. Appl. Genet. Mol. Biol. 16, 83, 2017).
    """
    df = fit.df
    for rows in labels.groupby(labels.to_numpy()).indices.values():
        own = values[rows]
        tied = np.fmin.reduce(own) == np.fmax.reduce(own)
        df = df - tied * (np.count_nonzero(~np.isnan(own), axis=0) - 1)
    df = np.maximum(df, 0)
    return replace(fit, df=df, variance=fit.variance * (fit.df / np.where(df, df, np.nan)))


def _describe_method(kind: Kind, trend: bool, moderate: bool, patients: PatientModel) -> str:
    method = "moderated t" if moderate else "ordinary t"
    if kind == Kind.COUNTS:
        method = "TMM, voom and moderated t"
    elif trend:
        method += " with a variance trend"
    return method + (" in a mixed model" if patients == "mixed" else "")


def _tabulate(
    named: pd.DataFrame,
    fit: LinearFit,
    test: ModeratedTest,
    row: int,
    deviations: Array,
    is_log2: bool,
    rule: CallingRule,
) -> pd.DataFrame:
    """One contrast's tested features, by rising p-value."""
    change, adjusted = fit.estimates[row], benjamini_hochberg(test.p_value[row])
    with np.errstate(divide="ignore", invalid="ignore"):
        effects = {"difference": change, "standardised_difference": change / deviations}
    fold_change = change if is_log2 else np.full(len(change), np.nan)
    size = (effects | {"log2_fold_change": fold_change})[rule.column]
    called = (adjusted < ALPHA) & (np.abs(size) >= rule.least)
    table = named.assign(
        log2_fold_change=fold_change,
        lower=test.lower[row],
        upper=test.upper[row],
        mean=fit.mean,
        t=test.t[row],
        p_value=test.p_value[row],
        p_adjusted=adjusted,
        call=np.array(["", "down", "up"], dtype=object)[called * (1 + (change > 0))],
        **effects,
    )
    by_name = pd.Index(named["feature"]).argsort().argsort()
    order = np.lexsort([by_name, -np.abs(test.t[row]), test.p_value[row]])
    return table.iloc[order[~np.isnan(adjusted[order])]]


def strongest_changes(differential: pd.DataFrame) -> pd.DataFrame:
    """The called rows, by the change that is certain: the 95% limit nearer to zero.

    It is a fold change where there is one, and in standard deviations elsewhere.
    """
    called = differential[differential["call"] != ""]
    certain = called[["lower", "upper"]].abs().min(axis=1)
    if (unscaled := called["log2_fold_change"].isna()).any():
        deviations = called["difference"] / called["standardised_difference"]
        certain = certain.mask(unscaled, certain / deviations)
    return called.iloc[np.argsort(-certain.to_numpy(np.float32), kind="stable")]


def without_p_values(tests: pd.DataFrame) -> pd.DataFrame:
    """For groups that were chosen on these values. Calls stay, to pick what to mention."""
    return tests.assign(p_value=np.nan, p_adjusted=np.nan)


def top_genes(differential: pd.DataFrame, by: str, count: int) -> pd.DataFrame:
    """The `strongest_changes` up and down, for each value of `by` and each view."""
    keys = [by, "view", "direction"]
    table = strongest_changes(differential).rename(columns={"call": "direction"})
    table = table.assign(rank=table.groupby(keys).cumcount() + 1)
    table = table[table["rank"] <= count].sort_values(
        [*keys, "rank"], ascending=[True, True, False, True]
    )
    shown = ["rank", "feature", "gene", "log2_fold_change", "p_adjusted", "standardised_difference"]
    return table[[*keys, *shown]].reset_index(drop=True)


def _complete_counts(name: str, frame: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    counts = dense_values(frame)
    gappy = np.asarray(np.isnan(counts).any(axis=0))
    if gappy.all():
        raise UntestableError(f"{name}: every feature has a missing count, which voom cannot take.")
    empty = ~np.asarray((counts > 0).any(axis=1, where=~gappy))
    ledger.record(
        name, "dropped", "features", "Not tested: a count is missing.", frame.columns[gappy]
    )
    ledger.record(name, "dropped", "samples", "Not tested: no reads.", frame.index[empty])
    return frame.loc[~empty, ~gappy] if gappy.any() or empty.any() else frame


def _join_replicates(
    name: str,
    frame: pd.DataFrame,
    kind: Kind,
    labels: pd.Series,
    terms: pd.DataFrame,
    patients: Array,
    ledger: Ledger,
) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame, Array]:
    """Where patients are in several groups, one row for each patient in each group.

    Three regions of one tumour are one observation of how it differs from the normal tissue.
    """
    pairs = np.column_stack([patients, labels.cat.codes])
    _, first, cells = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    if len(first) in (len(frame), len(set(patients))):
        return frame, labels, terms, patients
    cells, kept = cells.ravel(), frame.index[first]
    grouped = pd.DataFrame(dense_values(frame), columns=frame.columns).groupby(cells)
    how, joined = ("Summed", grouped.sum()) if kind == Kind.COUNTS else ("Averaged", grouped.mean())
    reason = f"{how} for testing: samples of one patient in one group."
    ledger.record(name, "merged", "samples", reason, frame.index[np.bincount(cells)[cells] > 1])
    terms = terms.groupby(cells).mean().set_axis(kept)
    return joined.set_axis(kept), labels.iloc[first], terms, patients[first]


def _on_log_scale(
    name: str,
    frame: pd.DataFrame,
    kind: Kind,
    labels: pd.Series,
    model: GroupModel,
    ledger: Ledger,
    blind: bool,
) -> tuple[Array, Array | None, pd.Index]:
    """The testable features' values, their weights if they are counts, and their names."""
    values = dense_values(frame)
    kept, reason = varies(*ranges_and_magnitudes(values)), "Not tested: constant."
    if kind == Kind.COUNTS:
        kept &= expressed(values, int(labels.value_counts().min()))
        reason = "Not tested: too few reads."
    if kept.sum() < (2 if kind == Kind.COUNTS else 1):
        raise UntestableError(f"{name}: its features are constant, or have too few reads to test.")
    ledger.record(name, "dropped", "features", reason, frame.columns[~kept])
    values, features = values if kept.all() else values[:, kept], frame.columns[kept]
    if kind != Kind.COUNTS:
        transform = ValueTransform.learn(frame, kind)
        depths = transform.depths(frame)
        if kind == Kind.LINEAR and np.nanmin(values) > 0:
            # A pseudo-count would shrink the fold changes of small values, such as ratios.
            values = np.log2(values / depths[:, None])
            reason = "Scaled by the median ratio to a typical sample if totals differ; log2(x)."
            ledger.record(name, "transformed", "features", reason, count=len(features))
        else:
            values = transform.apply(values, depths)
            record_transform(ledger, name, kind, len(features))
        return values, None, features
    depths = values.sum(axis=1)
    if not depths.all():
        raise UntestableError(
            f"{name}: {examples(frame.index[depths == 0])} have no read in any gene that has "
            "enough to test. Remove those samples."
        )
    reason = "For testing: TMM-scaled log2 counts per million, with voom's weights."
    if blind:
        reason += " A group is small, so the weights are blind to the groups."
    ledger.record(name, "transformed", "features", reason, count=len(features))
    return *voom(values, model.design, depths * tmm_factors(values), blind=blind), features
