"""Each gene's evidence in each contrast, and how the genes' noise goes together."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.cohort.blocks import feature_blocks
from omistrat.explain.group_model import GroupModel
from omistrat.knowledge.genes import gene_keys
from omistrat.linalg import Array
from omistrat.prepare.transform import ValueTransform
from omistrat.stats.camera import t_to_z
from omistrat.stats.linear_models import Design, column_blocks

# Enough to know a set's mean correlation to a few percent.
_MOST_SAMPLES = 400


@dataclass(frozen=True, eq=False)
class GeneScores:
    """What a test of gene sets needs. Of a gene's several features, the highest stands for it.

    Attributes
    ----------
    z
        Genes × contrasts: standard normal where a gene does not differ.
    residuals, df
        Genes × some of the samples, and their degrees of freedom.
    """

    z: pd.DataFrame
    residuals: Array
    df: float

    def of(self, contrast: Hashable) -> "GeneScores":
        """The scores of one contrast."""
        return replace(self, z=self.z[[contrast]])


def gene_scores(
    values: Array, features: pd.Index, model: GroupModel, tests: Sequence[tuple[Array, Array]]
) -> GeneScores:
    """From logged values, and each contrast's t statistics with their degrees of freedom."""
    residuals = np.hstack(
        [_residuals(values[:, block], model.design) for block in column_blocks(values)]
    )
    df = float(model.design.df)
    if model.patient_model == "mixed":
        residuals = pd.DataFrame(residuals).groupby(model.patients).mean().to_numpy()
        df = min(df, len(residuals) - 2)
    z = pd.DataFrame(dict(zip(model.contrasts, (t_to_z(*test) for test in tests), strict=True)))
    return _by_gene(z, residuals[_some_rows(len(residuals))], df, features, _means(values))


def subtype_scores(cohort: Cohort, view: str, labels: pd.Series) -> GeneScores:
    """Each subtype against the other patients, by the ordinary t. Columns are the subtypes."""
    known = labels[cohort.views[view].index].dropna()
    frame = cohort.views[view]
    frame = frame if len(known) == len(frame) else frame.loc[known.index]
    codes, subtypes = pd.factorize(known, sort=True)
    own, sizes = np.eye(len(subtypes)), np.bincount(codes)
    contrasts = (own - (1 - own) * sizes / (len(codes) - sizes)[:, None])[:, 1:]
    design, rows = Design(own[codes][:, 1:]), _some_rows(len(codes))
    transform = ValueTransform.learn(frame, cohort.kinds[view])
    depths = transform.depths(frame)
    z, residuals, means = [], [], []
    for _, block in feature_blocks(frame):
        values = transform.apply(block, depths)
        fit = design.fit(values, contrasts)
        variance = np.where(fit.variance > 1e-20, fit.variance, np.nan)
        z.append(t_to_z(fit.estimates / np.sqrt(fit.unscaled * variance), fit.df))
        residuals.append(_residuals(values, design)[rows])
        means.append(fit.mean)
    table = pd.DataFrame(np.hstack(z).T, columns=subtypes)
    return _by_gene(table, np.hstack(residuals), design.df, frame.columns, np.concatenate(means))


def _means(values: Array) -> Array:
    return np.asarray(np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1))


def _residuals(values: Array, design: Design) -> Array:
    if (missing := np.isnan(values)).any():
        values = np.where(missing, _means(values), values)
    return design.residuals(values).astype(np.float32)


def _some_rows(count: int) -> Array:
    return np.linspace(0, count - 1, min(count, _MOST_SAMPLES)).astype(int)


def _by_gene(
    z: pd.DataFrame, residuals: Array, df: float, features: pd.Index, means: Array
) -> GeneScores:
    # The choice among a gene's features must not look at the groups.
    genes = pd.Index(gene_keys(features))
    order = np.lexsort([features.argsort().argsort(), -means.round(6)])
    order = order[z.notna().any(axis=1).to_numpy()[order]]
    order = order[~genes[order].duplicated()]
    order = order[genes[order].argsort()]
    return GeneScores(
        z.iloc[order].fillna(0).set_axis(genes[order]),
        np.ascontiguousarray(residuals[:, order].T),
        max(1, min(df, _MOST_SAMPLES / 2)),
    )
