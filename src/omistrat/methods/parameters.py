"""A method's parameters by their short names, whichever step owns them."""

import functools
import inspect
import itertools
import re
import typing
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError
from sklearn.base import BaseEstimator

from omistrat.errors import InputError, check_choice, examples, unknown_name
from omistrat.names import match_name

Estimator = TypeVar("Estimator", bound=BaseEstimator)

# The commands' names for what a method calls as scikit-learn does.
_COMMAND_NAMES = {"k": "n_clusters or k_range", "seed": "random_state"}


def set_parameters(method: Estimator, parameters: Mapping[str, Any]) -> Estimator:
    """Check and set parameters in place; ``n_starts`` stands for ``partition__n_starts``."""
    for name, value in parameters.items():
        full = full_name(method, name)
        method.set_params(**{full: _checked(method, full, value)})
    return method


def has_parameter(method: BaseEstimator, name: str) -> bool:
    """Whether any step of the method has this parameter."""
    return bool(_owners(method, name))


def by_short_name(method: BaseEstimator) -> dict[str, Any]:
    """The values of the steps' parameters, each under the shortest name that sets it."""
    values = {
        full: value
        for full, value in method.get_params().items()
        if ("__" in full or full == "n_landmarks")
        and not isinstance(value, BaseEstimator)
        and full != "prepare__before"
    }
    endings = Counter(full.rpartition("__")[2] for full in values)
    named = {}
    for full, value in values.items():
        ending = full.rpartition("__")[2]
        named[ending if endings[ending] == 1 else full.replace("__", ".")] = value
    return named


def meanings(method: BaseEstimator) -> dict[str, str]:
    """What the steps' docstrings say of each parameter of `by_short_name`."""
    described: dict[str, str] = {}
    for step in (method, *method.get_params().values()):
        if isinstance(step, BaseEstimator):
            for ancestor in reversed(type(step).__mro__):
                described |= _parameters_section(ancestor.__doc__ or "")
    return {name: described.get(name.rpartition(".")[2], "") for name in by_short_name(method)}


def _parameters_section(docstring: str) -> dict[str, str]:
    """Each entry is a line of names, over indented text. A blank line ends the section."""
    section = inspect.cleandoc(docstring).partition("Parameters\n----------\n")[2]
    entries: list[list[str]] = []
    for line in itertools.takewhile(bool, section.splitlines()):
        if not line.startswith(" "):
            entries.append([])
        entries[-1].append(line.strip())
    return {name: " ".join(text) for names, *text in entries for name in names.split(", ")}


def _owners(method: BaseEstimator, name: str) -> list[str]:
    *path, last = re.split(r"\.|__", name)
    known = {full: full.split("__") for full in method.get_params()}
    if (exact := "__".join([*path, last])) in known:
        return [exact]
    found = match_name(last, (steps[-1] for steps in known.values()))
    return [full for full, steps in known.items() if steps[-len(path) - 1 :] == [*path, found]]


def full_name(method: BaseEstimator, name: str) -> str:
    """A parameter's path, such as ``partition__n_starts``."""
    owners = _owners(method, name)
    if not owners and name in _COMMAND_NAMES:
        raise InputError(
            f"A method has no {name!r}. As in scikit-learn, say {_COMMAND_NAMES[name]}."
        )
    if len(owners) > 1:
        spelled = examples(owner.replace("__", ".") for owner in owners)
        raise InputError(f"Several steps of {method.name} have {name!r}: say {spelled}.")
    if not owners:
        raise unknown_name(f"{method.name} parameter", name, by_short_name(method))
    return owners[0]


def _checked(method: BaseEstimator, full: str, value: Any) -> Any:
    """The value as the type that its step declares. Counts start at 1."""
    path, _, name = full.rpartition("__")
    step = method.get_params()[path] if path else method
    if isinstance(value, BaseEstimator):
        return value
    declared = _declared_types(type(step).__init__).get(name, Any)
    if typing.get_origin(declared) is Literal:
        check_choice(name, value, typing.get_args(declared))
    try:
        checked = _validator(declared).validate_python(value)
    except ValidationError as error:
        wanted = error.errors()[0]["msg"].replace("Input should", "it should")
        raise InputError(f"{name} cannot be {value!r}: {wanted}.") from None
    is_count = name.startswith("n_") or name == "max_iter"
    if is_count and name != "n_jobs" and isinstance(checked, int) and checked < 1:
        raise InputError(f"{name} must be at least 1, not {checked}.")
    return checked


@functools.cache
def _declared_types(constructor: Callable[..., None]) -> dict[str, Any]:
    return typing.get_type_hints(constructor)


@functools.cache
def _validator(declared: Any) -> TypeAdapter[Any]:
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    return TypeAdapter(declared, config=config)
