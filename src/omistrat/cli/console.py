"""What the terminal shows: progress, warnings, and a result's verdict."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from rich.console import Console
from rich.segment import Segment
from rich.text import Text

from omistrat.errors import OmistratWarning
from omistrat.flags import with_flags
from omistrat.progress import Advance, showing
from omistrat.result_folder import claim_folder
from omistrat.workflows.settings.base import read_config

if TYPE_CHECKING:
    import pandas as pd

    from omistrat.workflows.result import Result

AnyResult = TypeVar("AnyResult", bound="Result")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_inside_stage = ContextVar("inside_stage", default=False)


class _Console(Console):
    """Prints users' text without the control characters that a terminal would obey."""

    def render(self, *args: Any, **kwargs: Any) -> Iterable[Segment]:
        for each in super().render(*args, **kwargs):
            yield each if each.control else Segment(_CONTROL.sub("", each.text), each.style)


# Markup is off, since ids and file names may hold square brackets.
out = _Console(markup=False, highlight=False, emoji=False)
err = _Console(markup=False, highlight=False, emoji=False, stderr=True)


def say_error(message: str) -> None:
    """Print an error on one logical line."""
    err.print(Text.assemble(("Error: ", "bold red"), with_flags(message)), soft_wrap=True)


def say_warning(message: str) -> None:
    """Print a warning on one logical line."""
    err.print(Text.assemble(("Warning: ", "bold yellow"), with_flags(message)), soft_wrap=True)


@contextmanager
def printing_warnings() -> Iterator[None]:
    """Print each of omistrat's warnings once, without the line of code that it came from."""
    said: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *more: Any, **named: Any) -> None:
        if not issubclass(category, OmistratWarning):
            show_others(message, category, *more, **named)
        elif str(message) not in said:
            said.add(str(message))
            say_warning(str(message))

    with warnings.catch_warnings(action="always", category=OmistratWarning):
        show_others, warnings.showwarning = warnings.showwarning, show
        yield


def show_table(frame: "pd.DataFrame", title: str | None = None) -> None:
    """Print a table without its index."""
    from rich.box import SIMPLE_HEAD
    from rich.table import Table

    table = Table(box=SIMPLE_HEAD, title=title and Text(title), title_justify="left")
    for name, dtype in frame.dtypes.items():
        numeric = dtype.kind in "iuf"
        table.add_column(Text(str(name)), justify="right" if numeric else "left", overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(
            *(
                Text(f"{cell:.3g}" if isinstance(cell, float) else with_flags(str(cell)))
                for cell in row
            )
        )
    out.print(table)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw the library's stages: as bars in a terminal, as one line each in a log."""
    from rich import progress

    bars = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=err,
        transient=True,
        disable=not err.is_terminal,
    )

    @contextmanager
    def display(description: str, total: int | None) -> Iterator[Advance]:
        if bars.disable and not _inside_stage.get():
            err.print(f"{description}...", soft_wrap=True)
        task, token = bars.add_task(description, total=total), _inside_stage.set(True)
        try:
            yield lambda done: bars.advance(task, done)
        finally:
            _inside_stage.reset(token)
            bars.remove_task(task)

    with bars, showing(display):
        yield


def run_workflow(
    workflow: Callable[..., AnyResult], options: dict[str, Any], folder: str
) -> AnyResult:
    """Run a workflow, save its result (by default in `folder`), and print the verdict."""
    from rich.table import Table

    from omistrat.report.verdict import verdict

    with _default_out(folder, options) as destination, progress_bars():
        result = workflow(**(destination | options))

    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold")
    grid.add_column(overflow="fold")
    for statement in verdict(result.settings.command, result.findings):
        answer = Text.assemble(statement.answer, " ", (with_flags(statement.detail), "dim"))
        grid.add_row(Text(statement.topic), answer)
    for note in result.settings.note:
        grid.add_row("Note", Text(note))
    out.print()
    out.print(grid)
    out.print(f"\nReport: {Path(result.settings.out or '') / 'report.html'}", soft_wrap=True)
    return result


@contextmanager
def _default_out(name: str, options: dict[str, Any]) -> Iterator[dict[str, Path]]:
    """The default folder, numbered if it is taken, unless the options or their file name one."""
    options = (read_config(options["config"]) if "config" in options else {}) | options
    if "out" in options or options.get("overwrite"):
        yield {"out": options.get("out", name)}
        return
    # Claimed now, since another run may start in this directory before this one has saved.
    folder = claim_folder(Path(name))
    try:
        yield {"out": folder}
    finally:
        with suppress(OSError):
            folder.rmdir()
