"""`omistrat methods`."""

import inspect
import re
from typing import Annotated

import typer

from omistrat.cli.console import out, show_table


def methods(
    name: Annotated[str | None, typer.Argument(help="Show this method's parameters.")] = None,
) -> None:
    """List the methods, or show one's parameters and reference."""
    import pandas as pd

    from omistrat.methods.catalogue import CATALOGUE, get_entry, get_method
    from omistrat.methods.parameters import by_short_name

    if name is None:
        listing = [(entry.name, entry.description) for entry in CATALOGUE.values()]
        show_table(pd.DataFrame(listing, columns=["method", "what it does"]))
        out.print("For a method's parameters and reference: omistrat methods NAME")
        return
    entry = get_entry(name)
    steps = (entry.prepare, entry.integrate, entry.partition)
    out.print(f"{entry.name}: {entry.description}")
    out.print(f"Steps: {' > '.join(type(step).__name__ for step in steps)}")
    out.print(f"Reference: {entry.reference}")
    method = get_method(name)
    meanings = {
        parameter: meaning
        for step in (method, *method.get_params().values())
        if hasattr(step, "get_params")
        for parameter, meaning in _documented_parameters(type(step)).items()
    }
    rows = [
        (parameter, str(value), meanings.get(parameter.rpartition(".")[2], ""))
        for parameter, value in by_short_name(method).items()
    ]
    show_table(pd.DataFrame(rows, columns=["parameter", "default", "meaning"]))
    out.print("Set one with --param NAME=VALUE, or under [param] in a --config file.")


def _documented_parameters(step: type) -> dict[str, str]:
    """The Parameters sections of a class's docstring and of those that it inherits."""
    meanings = {}
    for ancestor in reversed(step.__mro__):
        text = inspect.cleandoc(ancestor.__doc__ or "").partition("Parameters\n----------\n")[2]
        section = re.split(r"\n\n\w+\n-{3,}", text)[0]
        for names, meaning in re.findall(
            r"^(\w[\w, ]*).*\n((?: {4}.*\n?)+)", section, re.MULTILINE
        ):
            for name in names.split(","):
                meanings[name.strip()] = " ".join(meaning.split())
    return meanings
