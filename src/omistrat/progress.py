"""Progress of long steps. The command line draws it, and so does a notebook."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_SECONDS_BETWEEN_DRAWINGS = 0.2


@contextmanager
def _in_notebook(description: str, total: int | None) -> Iterator[Advance]:
    if "ipykernel" not in sys.modules:
        yield lambda done: None
        return
    handle = sys.modules["IPython.display"].DisplayHandle()
    finished, drawn = 0, time.monotonic()

    def bar() -> dict[str, str]:
        share = f' value="{finished}" max="{total}"' if total else ""
        return {"text/html": f"<progress{share}></progress> {html.escape(description)}"}

    def advance(done: int) -> None:
        nonlocal finished, drawn
        finished += done
        if time.monotonic() - drawn > _SECONDS_BETWEEN_DRAWINGS:
            handle.update(bar(), raw=True)
            drawn = time.monotonic()

    handle.display(bar(), raw=True)
    try:
        yield advance
    finally:
        handle.update({"text/html": ""}, raw=True)


_display: ContextVar[Display | None] = ContextVar("display", default=_in_notebook)


def stage(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Report a step of `total` units: ``with stage("Permuting", 999) as advance: advance(1)``."""
    display = _display.get()
    return display(description, total) if display else nullcontext(lambda done: None)


@contextmanager
def showing(display: Display | None) -> Iterator[None]:
    """Send the stages that start inside this block to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
