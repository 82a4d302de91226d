"""The few features of each view that the heatmap shows."""

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.explain.alterations import FEWEST_ALTERED
from omistrat.explain.labels import contrasts
from omistrat.explain.lesions import DISCRETE_KINDS
from omistrat.knowledge.assays import assay_of
from omistrat.knowledge.genes import human_symbols
from omistrat.knowledge.loci import locate_features
from omistrat.prepare.scores import StandardView

_ROWS, _ROWS_OF_ONE_VIEW = 60, 36
_MOST_PATIENTS = 5000
# A lesion marks a subtype if it is this much more common there.
_LEAST_EXCESS = 0.1


def heatmap_rows(
    cohort: Cohort, subtypes: pd.Series, axis: pd.Series, shown: pd.Index
) -> pd.DataFrame:
    """view, feature, gene and the subtype that it marks, then a value for each patient `shown`.

    The rows are the features highest in each subtype or, with one group, those that follow `axis`.
    Values are z-scores; mutations and calls stay as they are.
    """
    if len(subtypes) > _MOST_PATIENTS:
        cohort = cohort.subset(shown.sort_values())
    count = max(1, min(_ROWS_OF_ONE_VIEW, _ROWS // len(cohort.views)) // subtypes.nunique())
    tables = []
    for name in sorted(cohort.views):
        view, is_discrete = StandardView.of(cohort, name), cohort.kinds[name] in DISCRETE_KINDS
        labels = subtypes.reindex(view.frame.index)
        ranked = _ranked(view, labels, axis if subtypes.nunique() == 1 else None, is_discrete)
        if assay_of(cohort, name) == "copy number":
            arms = locate_features(ranked["feature"])["arm"].to_numpy()
            ranked = ranked[pd.isna(arms) | ~pd.Index(arms).duplicated()]
        chosen = ranked.groupby("subtype").head(count).sort_values("subtype", kind="stable")
        if chosen.empty:
            continue
        features = pd.Index(chosen["feature"])
        values = pd.DataFrame(view.values(features), view.frame.index).sort_index()
        if not is_discrete:
            values = (values - values.mean()) / values.std()
        genes = human_symbols(view.frame.columns)[view.frame.columns.get_indexer(features)]
        keys = {"view": name, "feature": features, "gene": genes}
        keys["subtype"] = chosen["subtype"].to_numpy()
        cells = values.reindex(shown).round(2).T
        tables.append(pd.concat([pd.DataFrame(keys), cells], axis=1))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _ranked(
    view: StandardView, labels: pd.Series, axis: pd.Series | None, is_discrete: bool
) -> pd.DataFrame:
    """Each feature with the subtype that it marks best, strongest first."""
    groups, guides = contrasts(labels)
    if axis is not None:
        guides = (axis - axis.mean()).reindex(labels.index).fillna(0).to_numpy()[None]
    tables = [pd.DataFrame({"feature": [], "subtype": pd.Index(groups)[:0], "effect": []})]
    for block in view.blocks() if groups else ():
        effects = guides @ block.z
        if is_discrete:
            values = np.nan_to_num(view.values(block.features))
            # A loss marks a subtype as a gain does, and a rare lesion must not be scaled up.
            effects = np.maximum(guides @ (values > 0), guides @ (values < 0))
            effects[:, np.count_nonzero(values, axis=0) < FEWEST_ALTERED] = 0
        effects = effects if axis is None else np.abs(effects)
        table = {
            "feature": block.features,
            "subtype": pd.Index(groups)[effects.round(6).argmax(axis=0)],
            "effect": effects.max(axis=0).round(6),
        }
        tables.append(pd.DataFrame(table))
    ranked = pd.concat(tables[1:] or tables).sort_values("effect", ascending=False, kind="stable")
    return ranked[ranked["effect"] > (_LEAST_EXCESS if is_discrete else 0)]
