"""`omistrat methods`."""

from typing import Annotated

import typer

from omistrat.cli.console import out, show_table


def methods(
    name: Annotated[str | None, typer.Argument(help="Show this method's parameters.")] = None,
) -> None:
    """List the methods, or show one's parameters and reference."""
    import pandas as pd

    from omistrat.methods.catalogue import CATALOGUE, get_entry, get_method
    from omistrat.methods.parameters import by_short_name, meanings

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
    meaning = meanings(method)
    rows = [(each, str(value), meaning[each]) for each, value in by_short_name(method).items()]
    show_table(pd.DataFrame(rows, columns=["parameter", "default", "meaning"]))
    out.print("Set one with --param NAME=VALUE, or under [param] in a --config file.")
