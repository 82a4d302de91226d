"""Names as people type them: in any case, with any punctuation, in British or US spelling."""

import re
from collections.abc import Iterable

from omistrat.errors import unknown_name


def squash(name: str) -> str:
    """A name without case or punctuation: ``OS.time`` and ``os_time`` are both ``ostime``."""
    return re.sub(r"[\W_]+", "", name).lower()


def spaced(name: str) -> str:
    """A name in lower case, with a space where a capital began a word: ``os time`` for osTime."""
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()


def match_name(name: object, known: Iterable[str]) -> str | None:
    """`name` as `known` spells it, or None. A difference counts only where two names have no other.

    Examples
    --------
    >>> match_name("N-Neighbors", ["n_neighbours", "n_components"])
    'n_neighbours'
    """
    choices = list(dict.fromkeys(known))
    for normalise in (str, str.lower, _normalised):
        alike = [choice for choice in choices if normalise(str(choice)) == normalise(str(name))]
        if len(alike) == 1:
            return alike[0]
    return None


def find_name(what: str, name: object, known: Iterable[str]) -> str:
    """The `match_name`, or else an error that lists the choices."""
    choices = list(dict.fromkeys(known))
    if (found := match_name(name, choices)) is None:
        raise unknown_name(what, name, choices)
    return found


def _normalised(name: str) -> str:
    # Signs stay, since ER+ is not ER-.
    words = re.sub(r"(?<=\w)[\s._-]+(?=\w)", "", name.strip().lower())
    return words.replace("our", "or").replace("ise", "ize").replace("centre", "center")
