"""What every analysis step hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, cast

import pandas as pd
from typing_extensions import TypeVar

Summary_co = TypeVar("Summary_co", bound=Mapping[str, Any], default=Any, covariant=True)


@dataclass(frozen=True)
class Findings(Generic[Summary_co]):
    """Numbers, tables and plain statements. Every figure and report is drawn from these alone.

    A step declares its summary's keys as a TypedDict, and returns ``Findings[ThoseKeys]``.
    ``a | b`` joins two steps' findings, which must not give the same key or table twice.

    Attributes
    ----------
    summary
        Goes into ``summary.json``. Nested dictionaries merge.
    tables
        Each becomes ``tables/<name>.tsv``, without its index.
    notes
        Sentences for the reader, by topic: why a step was skipped, what to be careful of.
    """

    summary: Summary_co = field(default_factory=lambda: cast(Summary_co, {}))
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)

    def __or__(self, other: "Findings") -> "Findings":
        twice = _conflicts(self.summary, other.summary) + [
            name
            for name, table in other.tables.items()
            if self.tables.get(name, table) is not table
        ]
        if twice:
            raise ValueError(f"Two steps both give {twice}. To replace one, use `revised`.")
        return self.revised(other)

    def revised(self, other: "Findings") -> "Findings":
        """These findings and the `other`, whose keys and tables win."""
        topics = self.notes | other.notes
        return Findings(
            _merged(self.summary, other.summary),
            self.tables | other.tables,
            {topic: self.notes.get(topic, []) + other.notes.get(topic, []) for topic in topics},
        )


def _conflicts(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    found = []
    for key in sorted(first.keys() & second.keys()):
        if isinstance(first[key], dict) and isinstance(second[key], dict):
            found += [f"{key}.{inner}" for inner in _conflicts(first[key], second[key])]
        elif first[key] is not None and first[key] is not second[key] and first[key] != second[key]:
            found.append(key)
    return found


def _merged(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(first)
    for key, value in second.items():
        both_nest = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if both_nest else value
    return merged
