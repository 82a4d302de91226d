"""Errors that a user can cure, and warnings. The command line shows them without a traceback."""

import difflib
import importlib
import inspect
import traceback
import warnings
from collections.abc import Iterable
from numbers import Integral, Real
from types import ModuleType


class InputError(ValueError):
    """Something is wrong with the data or the options. The message says where, and the cure."""


class MissingExtraError(InputError, ImportError):
    """An optional dependency is needed and not installed."""


class OmistratWarning(UserWarning):
    """The input allowed several readings and a default was taken, or a result needs care."""


def warn(message: str) -> None:
    """Issue an `OmistratWarning` from the caller's line outside this package."""
    frames = traceback.walk_stack(inspect.currentframe())
    inside = [frame.f_globals.get("__name__", "").startswith("omistrat.") for frame, _ in frames]
    warnings.warn(message, OmistratWarning, stacklevel=[*inside, False].index(False) + 1)


def keyword(name: str, value: object = ...) -> str:
    """An option in a message. The command line shows ``keyword("k", 3)`` as ``--k 3``."""
    return f"`{name}={'' if value is ... else repr(value)}`"


def import_extra(module: str, *, extra: str, needed_for: str) -> ModuleType:
    """Import an optional dependency, or give the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{needed_for} needs the package {error.name!r}. In your omistrat checkout, run: "
            f'pip install ".[{extra}]" (or: uv sync --extra {extra})'
        ) from error


def examples(values: Iterable[object], limit: int = 3) -> str:
    """A few quoted values for a message: ``'a', 'b', 'c' and 7 more``."""
    listed = [str(value) for value in values]
    shown = ", ".join(repr(value) for value in listed[:limit])
    return f"{shown} and {len(listed) - limit:,} more" if len(listed) > limit else shown


def unknown_name(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the likeliest one meant."""
    choices = [str(choice) for choice in known]
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    guess = f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
    listing = f"Choose from {examples(choices, 40)}." if choices else "There are none."
    return InputError(f"There is no {what} {name!r}.{guess} {listing}")


def check_choice(what: str, name: object, known: Iterable[object]) -> None:
    """Refuse a `name` that is not among `known`."""
    choices = list(known)
    if name not in choices:
        raise unknown_name(what, name, choices)


def check_at_least(least: int, **counts: object) -> None:
    """Refuse any of these parameters that is not a whole number of at least `least`."""
    for name, value in counts.items():
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_between(lower: float, upper: float, **numbers: object) -> None:
    """Refuse any of these parameters that does not lie strictly between the bounds."""
    for name, value in numbers.items():
        if not isinstance(value, Real) or not lower < float(value) < upper:
            below = f" and below {upper:g}" if upper < float("inf") else ""
            raise InputError(f"{name} must be a number above {lower:g}{below}, not {value!r}.")
