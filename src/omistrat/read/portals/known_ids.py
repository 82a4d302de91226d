"""Samples' ids inside longer names, found by what the other files call their samples."""

from collections.abc import Collection, Sequence

import pandas as pd

from omistrat.read.intake import Intake
from omistrat.read.linking import parts_of
from omistrat.read.spellings import id_key

_MOST_IDS = 30_000


def known_ids(intake: Intake) -> set[str]:
    """The `id_key` of whatever could be a sample in the files that have been read."""
    axes = [axis for matrix in intake.matrices.values() for axis in (matrix.rows, matrix.columns)]
    columns = (cells for table in intake.tables for _, cells in table.frame.items())
    axes += [pd.Index(cells) for cells in columns if cells.is_unique]
    return {id_key(str(name)) for axis in axes for name in axis[:_MOST_IDS]}


def known_part(
    names: Sequence[str], known: Collection[str], source: str, intake: Intake
) -> list[str] | None:
    """The part of each name that is among the `known` ids, if most names have one.

    ``P1`` is found in ``20200101_P1_01.RCC`` only if it has the same place in every name, counted
    in words from the start or from the end.
    """
    if len(names) < 2 or not known:
        return None

    def matches(parts: list[str]) -> int:
        is_distinct = len(set(parts)) == len(parts)
        return sum(id_key(part) in known for part in parts) if is_distinct else 0

    # A lane's or a run's number may match numbered patients by chance, so longer parts go first.
    best = max(parts_of(names), key=lambda parts: (matches(parts), len("".join(parts))))
    if matches(best) <= len(names) / 2:
        return None
    reason = (
        f"Samples are matched by the part of their names that other files know: {names[0]!r} is "
        f"{best[0]!r}. If that is wrong, give them the same ids in every file."
    )
    intake.ledger.record(source, "assumed", "samples", reason, count=len(names))
    return best
