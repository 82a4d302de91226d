"""A fold's features: prepared and integrated on its training patients, and traced back to genes."""

from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import clone

from omistrat.classify.learners import Fit
from omistrat.classify.survival_learners import SurvivalFit
from omistrat.cohort import Cohort
from omistrat.integrate.stack import Stack
from omistrat.linalg import Array, principal_components, unit_rows
from omistrat.methods.estimator import Method
from omistrat.prepare.proteins.step import ProteinEmbedding
from omistrat.prepare.step import Prepare
from omistrat.prepare.views import Views
from omistrat.stats.design import design_matrix

_ALL_COMPONENTS_UP_TO = 1000
_COMPONENTS_WHEN_LARGE = 200


class Features:
    """The rows of the training and the held-out patients, centred and of mean length 1."""

    def __init__(self, train: Array, test: Array) -> None:
        mean = train.mean(axis=0)
        train, test = train - mean, test - mean
        length = np.sqrt(np.vdot(train, train) / len(train)) or 1
        self.train, self.test = (np.divide(part, length, out=part) for part in (train, test))

    @cached_property
    def axes(self) -> Array | None:
        """Principal axes, where they are fewer than the features. Small cohorts keep them all."""
        if self.train.shape[1] <= min(len(self.train), _ALL_COMPONENTS_UP_TO):
            return None
        count = _COMPONENTS_WHEN_LARGE if len(self.train) > _ALL_COMPONENTS_UP_TO else None
        return principal_components(self.train, count).loadings

    @cached_property
    def rotated(self) -> tuple[Array, Array]:
        """The training and the held-out rows on `axes`."""
        if self.axes is None:
            return self.train, self.test
        return self.train @ self.axes, self.test @ self.axes


class OmicsFeatures(Features):
    """The views side by side or, with `k`, the method's embedding for that many clusters."""

    def __init__(
        self, method: Method, k: int | None, train: Cohort, test: Cohort, seed: int
    ) -> None:
        self._cohort, self._integrated = train, k is not None
        prepared = method.prepare_cohort(train)
        self._prepare, self._views = prepared.step, prepared.views
        new = self._prepare.transform(test)
        if k is None:
            super().__init__(_join(self._views, self._views), _join(new, self._views))
        else:
            integrator = method.integrate or Stack()
            embedding = integrator.represent_each(self._views, [k], seed)[k].as_embedding(k)
            super().__init__(embedding.values, embedding.place(new))
        self.ledger = self._prepare.ledger_

    def importances(self, fit: Fit | SurvivalFit, *, rotated: bool) -> pd.Series:
        """Each measured feature's share of the importance, indexed by view and feature.

        Trees give their gain, and linear learners their squared weights. The others, and whatever
        works on an integration, are traced through each feature's squared correlation with what
        the learner used: its score, or the dimensions that the trees split on.
        """
        views, direct = self._measured
        gains, weights = fit.gains, fit.weights
        if direct and gains is not None:
            shares = gains
        elif direct and weights is not None:
            weights = weights @ self.axes.T if rotated and self.axes is not None else weights
            shares = (weights**2).sum(axis=0) * self.train.var(axis=0)
        elif gains is not None:
            shares = self._dimension_shares @ gains
        else:
            scores = fit.score(self.rotated[0] if rotated else self.train)
            shares = self._shares_of(scores).sum(axis=1)
        shares = np.nan_to_num(np.asarray(shares, dtype=float))
        names = [(name, feature) for name, view in views.items() for feature in view.features]
        index = pd.MultiIndex.from_tuples(names, names=["view", "feature"])
        return pd.Series(shares / (shares.sum() or 1), index)

    @cached_property
    def _measured(self) -> tuple[Views, bool]:
        """The views as genes and proteins, and whether the learner saw exactly those."""
        steps = [
            step
            for step in self._prepare.before
            if not (isinstance(step, ProteinEmbedding) and step.form == "mean")
        ]
        if len(steps) == len(self._prepare.before) and self._prepare.select != "pca":
            return self._views, not self._integrated
        by_variance: Prepare = clone(self._prepare).set_params(before=steps, select="variance")
        return by_variance.fit_transform(self._cohort), False

    @cached_property
    def _dimension_shares(self) -> Array:
        return self._shares_of(self.train)

    def _shares_of(self, columns: Array) -> Array:
        views = self._measured[0]
        measured = _join(views, views)
        measured, columns = (unit_rows((a - a.mean(axis=0)).T) for a in (measured, columns))
        squares = (measured @ columns.T) ** 2
        return np.asarray(squares / np.maximum(squares.sum(axis=0), np.finfo(np.float32).tiny))


def clinical_features(train: pd.DataFrame, test: pd.DataFrame) -> Features:
    """Clinical columns as z-scores and indicators. A gap takes the training mean."""
    rare = [name for name, c in train.items() if c.nunique() > max(2, c.count() // 2)]
    train = train.drop(columns=train[rare].select_dtypes(exclude="number").columns)
    known, new = design_matrix(train), design_matrix(test, like=train)
    spread = known.std().where(known.nunique() > 2, 0.5)
    parts = (((part - known.mean()) / spread).fillna(0).to_numpy(float) for part in (known, new))
    # A column of zeros leaves something to fit where no term is usable.
    return Features(*(np.c_[part, np.zeros(len(part))] for part in parts))


def _join(views: Views, training: Views) -> Array:
    """The training views' features side by side, at their mean for a patient who lacks one."""
    widths = [len(view.features) for view in training.values()]
    joined = np.empty((views.n_patients, sum(widths)), dtype=np.float32)
    for (name, view), end, width in zip(training.items(), np.cumsum(widths), widths, strict=True):
        block = joined[:, end - width : end]
        if name not in views or len(views[name].rows) < len(block):
            block[:] = view.values.mean(axis=0)
        if name in views:
            block[views[name].rows] = views[name].values
    return joined
