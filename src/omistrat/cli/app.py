"""The `omistrat` command."""

import io
import signal
import sys
from typing import Annotated

import typer

from omistrat import __version__
from omistrat.cli.compare import compare
from omistrat.cli.console import printing_warnings, say_error
from omistrat.cli.diff import diff
from omistrat.cli.download import download
from omistrat.cli.inspect import inspect
from omistrat.cli.methods import methods
from omistrat.cli.outcome import outcome
from omistrat.cli.predict import predict
from omistrat.cli.run import demo, run
from omistrat.errors import InputError

_WRONG_INPUT = 2

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "token_normalize_func": lambda word: word.lower().replace("_", "-"),
    },
)
for command in (demo, inspect, run, compare, predict, outcome, diff, methods):
    app.command()(command)
app.add_typer(download, name="download")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"omistrat {__version__}")
        raise typer.Exit


@app.callback()
def _omistrat(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find cancer subtypes in multi-omics data, and test whether they hold up."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. What a user can cure ends in one message and exit status 2."""
    # These unwind as Ctrl-C does, so that no scratch folder is left behind. Under nohup, a
    # hang-up stays ignored.
    for stop in (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        with printing_warnings():
            app(arguments, prog_name="omistrat")
    except InputError as error:
        say_error(str(error))
    except OSError as error:
        say_error(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        say_error("Out of memory. Use fewer --jobs, fewer --views, or a larger machine.")
    sys.exit(_WRONG_INPUT)
