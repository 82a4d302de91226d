"""Keywords in a message, as they are typed on the command line."""

import ast
import re
import shlex

_KEYWORD = re.compile(r"`([a-z][a-z0-9_]*)=([^`]*)`")


def with_flags(message: str) -> str:
    """Turn each `errors.keyword` in a message into its flag.

    Examples
    --------
    >>> with_flags("Give `patients_in='rows'` or `ignore=['a b', 'c']`.")
    "Give --patients-in rows or --ignore 'a b' --ignore c."
    """
    return _KEYWORD.sub(_replace, message)


def flag(name: str, value: object = ...) -> str:
    """An option and its value, quoted for a shell."""
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        return " ".join(flag(name, item) for item in value)
    word = f"--{name.replace('_', '-')}"
    return word if value is ... or value is True else f"{word} {shlex.quote(str(value))}"


def _replace(found: re.Match[str]) -> str:
    try:
        return flag(found[1], ast.literal_eval(found[2]) if found[2] else ...)
    except (ValueError, SyntaxError):
        # A placeholder, such as time=COLUMN.
        return f"{flag(found[1])} {found[2]}"
