"""Each patient's sex, as the genes of the X and Y chromosomes show it and as it is recorded."""

import re

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.cohort.blocks import dense_values
from omistrat.knowledge.genes import human_symbols
from omistrat.knowledge.loci import sex_chromosomes
from omistrat.linalg import Array
from omistrat.prepare.features import sex_linked

_EXPRESSION = (Kind.COUNTS, Kind.LINEAR, Kind.CONTINUOUS)
_MOST_GENES = 8
_LEAST_PATIENTS = 6
# Between the sexes, in standard deviations within them.
_LEAST_SEPARATION = 4.0
_LEAST_CORRELATION = 0.5
_COLUMN = re.compile(r"(?<![a-z])(sex|gender)(?![a-z])", re.IGNORECASE)
_SPELLINGS = {
    **dict.fromkeys(("female", "f", "woman", "women", "w", "xx"), "female"),
    **dict.fromkeys(("male", "m", "man", "men", "xy"), "male"),
}


def sex_by_view(cohort: Cohort) -> pd.DataFrame:
    """Patients × the views that show it: ``"female"``, ``"male"``, or missing where unclear.

    A view shows sex if two or more of its Y genes agree on a clear split of the patients, so a
    cohort of one sex gives no column. Tumours often lose Y, so where XIST is measured a patient
    with neither Y genes nor XIST is unclear.
    """
    calls = {
        name: _call(frame, cohort.kinds[name])
        for name, frame in sorted(cohort.views.items())
        if cohort.kinds[name] in _EXPRESSION and len(frame) >= _LEAST_PATIENTS
    }
    shown = {name: call for name, call in calls.items() if call is not None}
    return pd.DataFrame(shown, index=cohort.patients, dtype=object)


def infer_sex(cohort: Cohort) -> pd.Series:
    """Each patient's sex by `sex_by_view`; missing where no view shows it, or two disagree.

    Examples
    --------
    >>> y = np.array([0.1, 0.2, 8.0, 0.0, 8.3, 7.9])
    >>> infer_sex(Cohort({"mrna": pd.DataFrame({"RPS4Y1": y, "DDX3Y": y - 1})})).tolist()[:3]
    ['female', 'female', 'male']
    """
    calls = sex_by_view(cohort)
    female, male = ((calls == sex).any(axis=1) for sex in ("female", "male"))
    return male.map({True: "male", False: "female"}).where(female != male).rename("sex")


def recorded_sex(cohort: Cohort) -> pd.Series | None:
    """The clinical column of sex as ``"female"`` and ``"male"``, or None. Numbers do not tell."""
    for name in sorted(filter(_COLUMN.search, cohort.clinical.columns), key=lambda n: (len(n), n)):
        sex = cohort.clinical[name].astype(str).str.strip().str.lower().map(_SPELLINGS)
        if sex.notna().any():
            return sex
    return None


def _call(frame: pd.DataFrame, kind: Kind) -> pd.Series | None:
    if len(linked := frame.columns[sex_linked(frame.columns)]) < 2:
        return None
    on = sex_chromosomes(linked).sort_index()
    y_genes = _logged(frame, on.index[on == "Y"], kind)
    if y_genes.shape[1] < 2:
        return None
    y_genes = y_genes[:, np.argsort(-y_genes.var(axis=0), kind="stable")[:_MOST_GENES]]
    level = y_genes.mean(axis=1)
    male = level > _threshold(level)
    if not 0 < male.sum() < len(male):
        return None
    within = np.r_[level[male] - level[male].mean(), level[~male] - level[~male].mean()].std()
    agreeing = sum(_follows(gene, male) for gene in y_genes.T)
    if level[male].mean() - level[~male].mean() < _LEAST_SEPARATION * within or agreeing < 2:
        return None
    sex = pd.Series(np.where(male, "male", "female"), frame.index, dtype=object)
    x_genes = on.index[on == "X"]
    xist = _logged(frame, x_genes[pd.Index(human_symbols(x_genes)) == "XIST"], kind)
    if xist.shape[1]:
        if not _follows(xist[:, 0], ~male) and min(male.mean(), 1 - male.mean()) > 0.1:
            # The split is of tumours that lost Y, in a cohort of men.
            return sex.where(male)
        sex = sex.where(male | (xist[:, 0] > (xist[male, 0].mean() + xist[~male, 0].mean()) / 2))
    return sex


def _logged(frame: pd.DataFrame, features: pd.Index, kind: Kind) -> Array:
    """The features that vary. A Y protein is missing where it is absent, so a gap is the least."""
    values = dense_values(frame, frame.columns.get_indexer(features))
    values = values[:, ~np.isnan(values).all(axis=0)]
    values = np.where(np.isnan(values), np.nanmin(values, axis=0), values)
    values = values[:, np.ptp(values, axis=0) > 0]
    return values if kind == Kind.CONTINUOUS else np.log2(np.maximum(values, 0) + 1)


def _threshold(values: Array) -> float:
    """The cut that leaves the least variance within the two sides."""
    ordered = np.sort(values - values.mean())
    below = np.arange(1, len(values))
    best = (ordered.cumsum()[:-1] ** 2 / (below * below[::-1])).argmax()
    return float(ordered[best : best + 2].mean() + values.mean())


def _follows(values: Array, mask: Array) -> bool:
    return bool(np.corrcoef(values, mask)[0, 1] >= _LEAST_CORRELATION)
