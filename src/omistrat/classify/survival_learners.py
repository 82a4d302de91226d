"""Learners of survival, tuned by the partial likelihood of inner folds."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from omistrat.errors import check_at_least, check_between
from omistrat.linalg import Array
from omistrat.stats.cox_path import PartialLikelihood, cox_path, largest_penalty
from omistrat.stats.folds import stratified_folds

BOOSTING = "gradient-boosting"
_L1_RATIOS = {"cox": 0.0, "cox-lasso": 1.0, "cox-elastic-net": 0.5}
SURVIVAL_LEARNERS = (*_L1_RATIOS, BOOSTING)
_BOOSTING_DEFAULTS: dict[str, Any] = {"n_estimators": 500, "learning_rate": 0.1, "max_depth": 2}
_INNER_FOLDS = 3
_PATIENCE = 3
_TREES_A_STEP = 10
# For features of mean length 1, from nearly no fit to nearly no penalty.
_RIDGE_PENALTIES = np.geomspace(1, 1e-4, 9)
_LASSO_SHARES = np.geomspace(1, 0.01, 30)


@dataclass(frozen=True)
class _Model:
    """A log hazard from `weights` of the features, or else from a sum of trees."""

    weights: Array | None = None
    trees: tuple[DecisionTreeRegressor, ...] = ()

    def log_hazard(self, values: Array, first_tree: int = 0) -> Array:
        if self.weights is not None:
            return values @ self.weights
        values = np.ascontiguousarray(values, dtype=np.float32)
        parts = (tree.predict(values, check_input=False) for tree in self.trees[first_tree:])
        return sum(parts, np.zeros(len(values)))


@dataclass(frozen=True)
class SurvivalFit:
    """A fitted model, and the log of its baseline cumulative hazard at the horizon."""

    model: _Model
    baseline: float

    @property
    def weights(self) -> Array | None:
        """1 × features, for a linear model."""
        return None if self.model.weights is None else self.model.weights[None]

    @property
    def gains(self) -> Array | None:
        """Each feature's gain, for trees."""
        trees = [tree.tree_.compute_feature_importances(False) for tree in self.model.trees]
        return np.sum(trees, axis=0) if trees else None

    def log_hazard(self, values: Array) -> Array:
        """Each patient's log hazard, up to a constant."""
        return self.model.log_hazard(values)

    def score(self, values: Array, offset: Array | float = 0) -> Array:
        """Patients × 2: the chance of no event by the horizon, and that of one."""
        hazard = np.exp(np.minimum(self.baseline + self.log_hazard(values) + offset, 50))
        return np.column_stack([np.exp(-hazard), -np.expm1(-hazard)])


class SurvivalLearner:
    """Penalised Cox regression, or trees boosted on the Cox likelihood."""

    def __init__(self, name: str, parameters: Mapping[str, Any] | None = None) -> None:
        self.name = name
        known = _BOOSTING_DEFAULTS if name == BOOSTING else ("penalty",)
        self.parameters = {key: v for key, v in (parameters or {}).items() if key in known}
        for key, value in self.parameters.items():
            if key in ("penalty", "learning_rate"):
                check_between(0, np.inf, **{key: value})
            else:
                check_at_least(1, **{key: value})

    @property
    def is_geometric(self) -> bool:
        """Whether rotating the features changes nothing, so that components can stand in."""
        return self.name == "cox"

    def fit(
        self,
        values: Array,
        time: Array,
        event: Array,
        horizon: float,
        rng: np.random.Generator,
        offset: Array | None = None,
    ) -> SurvivalFit:
        """Follow the path while inner folds gain by it. `offset` adds to the log hazard."""
        offset = np.zeros(len(time)) if offset is None else offset
        whole = PartialLikelihood(time, event)
        if not event.any():
            return SurvivalFit(_Model(np.zeros(values.shape[1])), -np.inf)
        path = self._path(values, whole, offset, rng)
        steps = 1
        if "penalty" not in self.parameters and event.sum() >= _INNER_FOLDS:
            folds = stratified_folds([event], _INNER_FOLDS, rng)
            trials = [
                _gains(path, values, time, event, offset, folds != fold)
                for fold in range(_INNER_FOLDS)
            ]
            gains: list[float] = []
            for each in zip(*trials, strict=True):
                gains.append(sum(each))
                steps = int(np.argmax(np.round(gains, 6))) + 1
                if len(gains) >= steps + _PATIENCE:
                    break
        *_, model = islice(path(np.ones(len(time), dtype=bool), whole), steps)
        baseline = whole.cumulative_hazard(model.log_hazard(values) + offset, np.array([horizon]))
        return SurvivalFit(model, float(np.log(baseline[0] + 1e-300)))

    def _path(
        self, values: Array, whole: PartialLikelihood, offset: Array, rng: np.random.Generator
    ) -> "_Path":
        """Ever more flexible models of any rows, by the same steps."""
        if self.name == BOOSTING:
            settings = _BOOSTING_DEFAULTS | self.parameters
            return lambda rows, own: _boost(values[rows], own, offset[rows], rng, **settings)
        ratio, penalties = _L1_RATIOS[self.name], _RIDGE_PENALTIES
        if "penalty" in self.parameters:
            penalties = np.array([self.parameters["penalty"]])
        elif ratio:
            penalties = _LASSO_SHARES * largest_penalty(values, whole, ratio, offset)
        return lambda rows, own: map(
            _Model, cox_path(values[rows], own, penalties, ratio, offset=offset[rows])
        )


_Path = Callable[[Array, PartialLikelihood], Iterator[_Model]]


def _gains(
    path: _Path, values: Array, time: Array, event: Array, offset: Array, training: Array
) -> Iterator[float]:
    """What the other patients add to the likelihood of each model along the path.

    A small fold has too few risk sets of its own (Verweij and van Houwelingen, Stat. Med. 12,
    2305, 1993).
    """
    whole, part = PartialLikelihood(time, event), PartialLikelihood(time[training], event[training])
    log_hazard, trees = offset, 0
    for model in path(training, part):
        log_hazard = (log_hazard if model.trees else offset) + model.log_hazard(values, trees)
        trees = len(model.trees)
        yield whole(log_hazard)[0] - part(log_hazard[training])[0]


def _boost(
    values: Array,
    likelihood: PartialLikelihood,
    offset: Array,
    rng: np.random.Generator,
    n_estimators: int,
    learning_rate: float,
    max_depth: int,
) -> Iterator[_Model]:
    """Small trees on the martingale residuals, each of half the patients (Ridgeway, 1999)."""
    values, log_hazard = np.ascontiguousarray(values, dtype=np.float32), offset.copy()
    seed, trees = np.random.RandomState(rng.integers(2**31)), []
    shape = {"max_depth": max_depth, "max_features": "sqrt", "min_samples_leaf": 5}
    for count in range(1, n_estimators + 1):
        tree = DecisionTreeRegressor(**shape, random_state=seed)
        step = learning_rate * likelihood(log_hazard)[1]
        half = (seed.permutation(len(step)) % 2).astype(float)
        trees.append(tree.fit(values, step, sample_weight=half, check_input=False))
        log_hazard += tree.predict(values, check_input=False)
        if count % _TREES_A_STEP == 0 or count == n_estimators:
            yield _Model(trees=tuple(trees))
