"""Small matrices with named rows and columns."""

import pandas as pd
from matplotlib.axes import Axes

from omistrat.plot.canvas import dots, require, require_one, shifted, write
from omistrat.plot.cells import labelled_cells
from omistrat.plot.palette import DIVERGING, subtype_colour
from omistrat.subtypes import ordered_subtypes, subtype_name

_MOST_NAMES = 40
_MOST_FACTORS = 15


def contingency(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Known labels × subtypes, from the rows of `contingency` for one column.

    Cells give patients, and their shade is the share of the subtype.

    Examples
    --------
    >>> table = pd.DataFrame({"label": ["Basal", "LumA"], "subtype": [1, 2], "patients": [20, 60]})
    >>> ax = contingency(table)
    """
    require(table, "label", "subtype", "patients")
    require_one(table, "column")
    counts = table.pivot_table("patients", "label", "subtype", "sum", fill_value=0, sort=False)
    counts = counts.loc[counts.sum(axis=1).nlargest(_MOST_NAMES).index]
    counts = counts[ordered_subtypes(counts.columns)]
    counts = counts.iloc[counts.to_numpy().argmax(axis=1).argsort(kind="stable")]
    shares = 100 * counts / counts.sum().clip(lower=1)
    texts = counts.map("{:,.0f}".format)
    ax = labelled_cells(ax, shares, "% of the subtype", (0, 100), texts=texts, tallest=24)
    under = shifted(ax, ax.get_xaxis_transform(), up=-19)
    for x, subtype in enumerate(counts.columns):
        dots(ax, [x], [0], subtype_colour(subtype), 7, transform=under, clip_on=False)
    write(
        ax, 0, 0, "Subtype", transform=shifted(ax, ax.transAxes, -5, -14), ha="right", weight="bold"
    )
    return ax


def variance_explained(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The share of each view that each of the first 15 factors explains alone.

    Examples
    --------
    >>> table = pd.DataFrame({"view": ["mrna", "mirna"], "factor": 1, "r2": [0.3, 0.1]})
    >>> ax = variance_explained(table)
    """
    require(table, "view", "factor", "r2")
    shares = 100 * table.pivot(index="factor", columns="view", values="r2").head(_MOST_FACTORS)
    shares = shares.rename(index="Factor {}".format)
    most = max(1, round(shares.max().max()))
    return labelled_cells(ax, shares, "% of variance", (0, most), texts=_texts(shares, "{:.1f}"))


def go_similarity(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The semantic similarity of up to 40 genes, from one subtype's rows of `go_similarity`.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "gene": ["ESR1", "ESR1", "PGR", "PGR"], "other": ["ESR1", "PGR", "ESR1", "PGR"],
    ...     "similarity": [1, 0.6, 0.6, 1],
    ... })
    >>> ax = go_similarity(table)
    """
    return labelled_cells(ax, _square(table, "gene", "similarity"), "Similarity", (0, 1))


def gene_correlation(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The correlation of up to 40 genes, from one subtype's rows of `gene_correlation`.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "gene": ["ESR1", "ESR1", "PGR", "PGR"], "other": ["ESR1", "PGR", "ESR1", "PGR"],
    ...     "correlation": [1, 0.6, 0.6, 1],
    ... })
    >>> ax = gene_correlation(table)
    """
    matrix = _square(table, "gene", "correlation")
    return labelled_cells(ax, matrix, "Correlation", (-1, 1), colours=DIVERGING)


def method_agreement(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The ARI between methods, from the rows of `method_agreement` for one k.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "method": ["snf", "snf", "nemo", "nemo"], "other": ["snf", "nemo", "snf", "nemo"],
    ...     "ari": [1, 0.7, 0.7, 1],
    ... })
    >>> ax = method_agreement(table)
    """
    require_one(table, "k")
    matrix = _square(table, "method", "ari")
    texts = _texts(matrix, "{:.2f}") if len(matrix) <= 12 else None
    return labelled_cells(ax, matrix, "ARI", (0, 1), texts=texts, tallest=24)


def comparison_scores(
    table: pd.DataFrame, ax: Axes | None = None, *, metric: str = "score"
) -> Axes:
    """One metric for the 40 best methods × k, from `comparison`. A failure is grey.

    Parameters
    ----------
    metric
        The column to draw.

    Examples
    --------
    >>> table = pd.DataFrame({"method": ["snf", "nemo"], "k": 3, "score": [0.8, 0.7]})
    >>> ax = comparison_scores(table)
    """
    require(table, "method", "k", metric)
    matrix = table.pivot(index="method", columns="k", values=metric).astype(float)
    matrix = matrix.loc[table["method"].unique()[:_MOST_NAMES]].rename(columns="k={}".format)
    limits = round(matrix.min().min(), 2), round(matrix.max().max(), 2)
    texts = _texts(matrix, "{:.2f}")
    return labelled_cells(ax, matrix, metric.capitalize(), limits, texts=texts, tallest=24)


def cooccurrence(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How often two clinical markers agree within each subtype, from `cooccurrence`.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "subtype": [1, 2], "marker": "ER", "other": "PR", "agreement": [0.9, 0.6],
    ... })
    >>> ax = cooccurrence(table)
    """
    require(table, "subtype", "marker", "other", "agreement")
    pairs = table.assign(pair=table["marker"] + " & " + table["other"])
    shares = 100 * pairs.pivot(index="pair", columns="subtype", values="agreement")
    shares = shares.rename(columns=subtype_name)
    return labelled_cells(ax, shares, "% who agree", (0, 100), texts=_texts(shares, "{:.0f}"))


def separating_views(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How accurately each view tells each subtype from its nearest, from `separating_views`.

    Examples
    --------
    >>> table = pd.DataFrame({"subtype": [1, 2], "view": "mrna", "accuracy": [0.9, 0.7]})
    >>> ax = separating_views(table)
    """
    require(table, "subtype", "view", "accuracy")
    shares = 100 * table.pivot(index="subtype", columns="view", values="accuracy")
    shares = shares.loc[ordered_subtypes(shares.index)].rename(index=subtype_name)
    return labelled_cells(ax, shares, "Accuracy (%)", (50, 100), texts=_texts(shares, "{:.0f}%"))


def _square(table: pd.DataFrame, name: str, value: str) -> pd.DataFrame:
    """Pairs as a symmetric matrix, in order of first appearance."""
    require(table, name, "other", value)
    require_one(table, "subtype", "contrast")
    names = list(dict.fromkeys([*table[name], *table["other"]]))[:_MOST_NAMES]
    matrix = table.pivot(index=name, columns="other", values=value).reindex(names, columns=names)
    return matrix.fillna(matrix.T)


def _texts(matrix: pd.DataFrame, form: str) -> pd.DataFrame:
    return matrix.map(form.format).where(matrix.notna(), "")
