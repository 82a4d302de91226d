"""The tables that every factor model reports."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omistrat.findings import Findings
from omistrat.integrate.summary import fit_findings
from omistrat.linalg import Array, unit_rows
from omistrat.prepare.views import Views

# Models that keep dozens of principal components list only the leading ones.
LISTED_COMPONENTS = 15


def factor_findings(
    views: Views,
    loadings: Mapping[str, Array],
    r2: Mapping[str, Array],
    total_r2: Mapping[str, float],
) -> Findings:
    """Report each view's loadings (factors × features) and variance explained.

    Tables
    ------
    loadings
        view, feature, factor (from 1), loading. Loadings of exactly zero are left out.
    variance_explained
        view, factor, r2: the share of the view's variance that the factor explains alone.

    ``summary.fit.variance_explained`` has each view's share for all the factors together.
    """
    listed, explained = [], []
    for name, values in loadings.items():
        factor, feature = np.nonzero(values)
        columns = {"feature": views[name].features[feature], "factor": factor + 1}
        listed.append(pd.DataFrame({"view": name, **columns, "loading": values[factor, feature]}))
        numbers = np.arange(len(values)) + 1
        explained.append(pd.DataFrame({"view": name, "factor": numbers, "r2": r2[name]}))
    tables = {"loadings": stacked(listed), "variance_explained": stacked(explained)}
    return fit_findings({"variance_explained": dict(total_r2)}, tables)


def regression_findings(
    views: Views, factors: Array, loadings: Mapping[str, Array] | None = None
) -> Findings:
    """`factor_findings` from regressing each view on the factors (patients × factors).

    A model without `loadings` of its own gets the slopes, for its leading factors.
    """
    slopes, r2, total_r2 = {}, {}, {}
    listed = slice(LISTED_COMPONENTS if loadings is None else None)
    for name, view in views.items():
        centred = factors[view.rows] - factors[view.rows].mean(axis=0)
        lengths = np.linalg.norm(centred, axis=0)
        directions = unit_rows(centred.T)
        products = directions @ view.values
        solved = np.linalg.pinv(directions @ directions.T, 1e-10, hermitian=True) @ products
        total = max(view.values.var(axis=0).sum() * len(view.rows), np.finfo(float).tiny)
        slopes[name] = (solved / np.where(lengths > 0, lengths, 1)[:, None])[listed]
        r2[name] = (products[listed] ** 2).sum(axis=1) / total
        total_r2[name] = float(np.vdot(solved, products) / total)
    size = fit_findings({"n_factors": factors.shape[1]})
    return size | factor_findings(views, loadings or slopes, r2, total_r2)


def stacked(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Tables one under the other; empty ones do not decide the columns' types."""
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
