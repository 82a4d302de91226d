"""The record of everything that was dropped, merged, imputed or transformed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import pandas as pd

Action = Literal[
    "read", "dropped", "set aside", "merged", "renamed", "imputed", "transformed", "selected",
    "assumed",
]  # fmt: skip
Unit = Literal["files", "samples", "features", "values", "columns", "rows"]

_LISTED_FEATURES = 50


@dataclass(frozen=True)
class LedgerEntry:
    """One thing that was done to `count` files, samples, features or values of `source`.

    `reason` is for people alone. Where values were brought to a log scale, `logged` is their kind.
    """

    source: str
    action: Action
    unit: Unit
    count: int
    reason: str
    items: tuple[str, ...] = ()
    logged: str | None = None


class Ledger:
    """Entries in the order they happened.

    The action ``"assumed"`` marks a default taken where the input was ambiguous. Its reason names
    the option that settles it, and the command line prints it as a warning.
    """

    def __init__(self, entries: Iterable[LedgerEntry] = ()) -> None:
        self.entries = list(entries)

    def record(
        self,
        source: str,
        action: Action,
        unit: Unit,
        reason: str,
        items: Iterable[object] = (),
        count: int | None = None,
        *,
        logged: str | None = None,
    ) -> None:
        """Add an entry, unless it touches nothing. Samples are all named, features in part."""
        listed = items if isinstance(items, pd.Index) else list(items)
        count = len(listed) if count is None else int(count)
        if count:
            named = listed[:_LISTED_FEATURES] if unit == "features" else listed
            self.entries.append(
                LedgerEntry(source, action, unit, count, reason, tuple(map(str, named)), logged)
            )

    def to_frame(self) -> pd.DataFrame:
        """One row an entry."""
        return pd.DataFrame(
            [(e.source, e.action, e.count, e.unit, e.reason, ", ".join(e.items)) for e in self],
            columns=["source", "action", "count", "unit", "reason", "items"],
        )

    def __add__(self, other: "Ledger") -> "Ledger":
        return Ledger(dict.fromkeys([*self, *other]))

    def __iter__(self) -> Iterator[LedgerEntry]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        lines = (f"{e.source}: {e.action} {e.count:,} {e.unit}: {e.reason}" for e in self)
        return "\n".join(lines) or "Nothing was dropped or changed."
