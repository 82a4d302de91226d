"""Parameters that may differ between views."""

from collections.abc import Mapping
from typing import Any

from omistrat.errors import check_choice
from omistrat.prepare.views import Views


def by_view(parameter: str, value: Any, views: Views, default: Any = None) -> dict[str, Any]:
    """Each view's value, from one for all, a mapping, or text such as ``"0.1,mirna=0.2"``."""
    if isinstance(value, str | list):
        value = parse_by_view(value)
        default = value.pop("", default)
    if not isinstance(value, Mapping):
        return dict.fromkeys(views, default if value is None else value)
    for name in value:
        check_choice(f"view for {parameter} named", name, views)
    return {name: value.get(name, default) for name in views}


def parse_by_view(text: str | list[Any]) -> dict[str, str]:
    """The value of each view that the text names, and under ``""`` that of all the others."""
    # The command line has already split at the commas.
    items = text.split(",") if isinstance(text, str) else text
    pairs = (str(item).rpartition("=") for item in items)
    return {view.strip(): setting.strip() for view, _, setting in pairs}
