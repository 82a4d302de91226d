"""The learners, and their tuning on inner folds of the training patients."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np
from scipy.special import softmax

from omistrat.classify.imbalance import IMBALANCE, balance
from omistrat.errors import InputError, check_choice, import_extra, keyword
from omistrat.linalg import Array, one_hot
from omistrat.names import find_name, match_name
from omistrat.stats.folds import stratified_folds

_INNER_FOLDS = 3


@dataclass(frozen=True)
class _Entry:
    """`tuned` names a parameter and its values. Learners that have one see only distances."""

    module: str
    estimator: str
    defaults: Mapping[str, Any] = field(default_factory=dict)
    tuned: tuple[str, tuple[float, ...]] | None = None


_CATBOOST = {"iterations": 200, "depth": 4, "rsm": 0.1, "border_count": 32}
_QUIET = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
LEARNERS = {
    "logistic": _Entry(
        "sklearn.linear_model", "LogisticRegression", {"max_iter": 300}, ("C", (1, 10, 100))
    ),
    "random-forest": _Entry("sklearn.ensemble", "RandomForestClassifier", {"n_estimators": 500}),
    "gradient-boosting": _Entry("sklearn.ensemble", "GradientBoostingClassifier"),
    "adaboost": _Entry("sklearn.ensemble", "AdaBoostClassifier"),
    "linear-svm": _Entry("sklearn.svm", "LinearSVC", {}, ("C", (0.1, 1, 10))),
    "kernel-svm": _Entry("sklearn.svm", "SVC", {}, ("C", (1, 10, 100))),
    "knn": _Entry("sklearn.neighbors", "KNeighborsClassifier", {}, ("n_neighbors", (5, 11, 25))),
    "xgboost": _Entry("xgboost", "XGBClassifier", {"n_jobs": 1, "importance_type": "gain"}),
    "catboost": _Entry("catboost", "CatBoostClassifier", _CATBOOST | _QUIET),
}
_ALIASES = {"rf": "random-forest", "svm": "kernel-svm", "logistic-regression": "logistic"}


def learner_name(name: str, known: Iterable[str]) -> str:
    """A learner as `known` spells it."""
    return _ALIASES.get(match_name(name, _ALIASES) or "") or find_name("learner", name, known)


class Learner:
    """A learner by name, with a way to treat imbalance and any parameters that the user fixes."""

    def __init__(
        self, name: str, imbalance: str = "none", parameters: Mapping[str, Any] | None = None
    ) -> None:
        self.name = learner_name(name, LEARNERS)
        check_choice("way to treat imbalance", imbalance, IMBALANCE)
        self.imbalance, self._entry = imbalance, LEARNERS[self.name]
        if self._entry.module.startswith("sklearn"):
            module = import_module(self._entry.module)
        else:
            module = import_extra(self._entry.module, extra="learners", needed_for=self.name)
        self._estimator = getattr(module, self._entry.estimator)
        known = {*self._estimator().get_params(), *self._entry.defaults}
        self.parameters = {key: v for key, v in (parameters or {}).items() if key in known}
        self._seeded = "random_state" in known or self.name == "catboost"

    @property
    def is_geometric(self) -> bool:
        """Whether rotating the features changes nothing, so that components can stand in."""
        return self._entry.tuned is not None and self.parameters.keys() <= {"C", "n_neighbors"}

    def fit(self, values: Array, labels: Array, n_classes: int, rng: np.random.Generator) -> "Fit":
        """Tune, balance and fit. Inner folds are balanced after they are split, too."""
        tuned = {}
        if self._entry.tuned and self._entry.tuned[0] not in self.parameters:
            parameter, grid = self._entry.tuned
            losses = self._inner_losses(values, labels, n_classes, rng)
            tuned = {parameter: grid[int(np.argmin(losses))]}
        return self._fit(balance(values, labels, self.imbalance, rng), n_classes, tuned, rng)

    def _inner_losses(
        self, values: Array, labels: Array, n_classes: int, rng: np.random.Generator
    ) -> Array:
        """The Brier score of each value of the tuned parameter."""
        parameter, grid = self._entry.tuned or ("", ())
        losses = np.zeros(len(grid))
        folds = stratified_folds([labels], _INNER_FOLDS, rng)
        weights = np.ones(len(labels))
        if self.imbalance != "none":
            weights /= np.bincount(labels)[labels]
        for fold in range(_INNER_FOLDS if len(labels) >= 2 * _INNER_FOLDS else 0):
            held = folds == fold
            training = balance(values[~held], labels[~held], self.imbalance, rng)
            for number, value in enumerate(grid):
                scores = self._fit(training, n_classes, {parameter: value}, rng).score(values[held])
                errors = (scores - one_hot(labels[held], n_classes)) ** 2
                losses[number] += weights[held] @ errors.sum(axis=1)
        return losses

    def _fit(
        self,
        training: tuple[Array, Array, Array | None],
        n_classes: int,
        tuned: dict[str, float],
        rng: np.random.Generator,
    ) -> "Fit":
        values, labels, weights = training
        classes, first, codes = np.unique(labels, return_index=True, return_inverse=True)
        if len(classes) < 2 or not np.ptp(values, axis=0).any():
            return Fit(None, classes, n_classes)
        seed = {"random_state": int(rng.integers(2**31))} if self._seeded else {}
        parameters = {**seed, **self._entry.defaults, **tuned, **self.parameters}
        try:
            if self.name == "knn":
                parameters["n_neighbors"] = min(parameters["n_neighbors"], len(labels))
                votes = None if weights is None else weights[first]
                estimator = self._estimator(**parameters).fit(values, codes)
                return Fit(estimator, classes, n_classes, votes)
            estimator = self._estimator(**parameters).fit(values, codes, sample_weight=weights)
        except Exception as error:
            if not self.parameters:
                raise
            raise InputError(
                f"{self.name} refuses its {keyword('learner_param')}: {error}"
            ) from error
        return Fit(estimator, classes, n_classes)


@dataclass(frozen=True)
class Fit:
    """A fitted learner, or none where there was nothing to learn. `votes` weigh its classes."""

    estimator: Any
    classes: Array
    n_classes: int
    votes: Array | None = None

    @property
    def weights(self) -> Array | None:
        """Classes × features, for a linear learner."""
        return getattr(self.estimator, "coef_", None)

    @property
    def gains(self) -> Array | None:
        """Each feature's gain, for trees."""
        return getattr(self.estimator, "feature_importances_", None)

    def score(self, values: Array) -> Array:
        """Patients × classes, each row summing to 1. An SVM's are margins, not probabilities."""
        if self.estimator is None:
            own = np.ones((len(values), len(self.classes)))
        elif hasattr(self.estimator, "predict_proba"):
            own = self.estimator.predict_proba(values) * (1 if self.votes is None else self.votes)
        else:
            margins = self.estimator.decision_function(values)
            own = softmax(np.c_[-margins, margins] if margins.ndim == 1 else 2 * margins, axis=1)
        scores = np.zeros((len(values), self.n_classes))
        scores[:, self.classes] = own / own.sum(axis=1, keepdims=True)
        return scores
