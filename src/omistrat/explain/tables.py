"""Tables that are made for each group, and then stacked."""

from collections.abc import Iterable
from typing import Any

import pandas as pd


def labelled(table: pd.DataFrame, **labels: Any) -> pd.DataFrame:
    """The table with some constant columns in front."""
    return table.assign(**labels)[[*labels, *(name for name in table if name not in labels)]]


def stacked(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The tables one under the other; there may be none."""
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def filled_tables(**tables: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables that have rows, since an empty one would make an empty figure."""
    return {name: table for name, table in tables.items() if len(table)}
