"""Telling whether two methods, or two of their steps, are the same."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
from sklearn.base import BaseEstimator

_VERSIONED = ("omistrat", "sklearn", "numpy", "scipy", "builtins")


def fingerprint(step: Any) -> str:
    """A hash that is equal for steps of the same classes and parameters, in any process."""
    if isinstance(step, Path):
        return fingerprint(str(step))
    if isinstance(step, BaseEstimator):
        parameters = {name: fingerprint(v) for name, v in step.get_params(deep=False).items()}
        step = repr((type(step), parameters))
    elif isinstance(step, list | tuple):
        step = repr([fingerprint(item) for item in step])
    return str(joblib.hash(repr(step) if callable(step) else step))


def runs_own_code(step: Any) -> bool:
    """Whether a step holds a user's class or function, whose edits no fingerprint would show."""
    return any(module.partition(".")[0] not in _VERSIONED for module in _modules(step))


def _modules(step: Any) -> Iterator[str]:
    if isinstance(step, BaseEstimator):
        yield type(step).__module__
        yield from _modules(list(step.get_params(deep=False).values()))
    elif isinstance(step, list | tuple | dict):
        for item in step.values() if isinstance(step, dict) else step:
            yield from _modules(item)
    elif callable(step):
        yield getattr(step, "__module__", None) or ""
