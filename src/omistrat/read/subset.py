"""The patients that `only` keeps, by a clinical column or by a table such as an earlier result."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError, keyword
from omistrat.names import find_name, match_name
from omistrat.read.named_column import named_column


def keep_only(cohort: Cohort, conditions: Iterable[str]) -> Cohort:
    """The patients who have, in each column named, one of the values given for it.

    A condition is ``COLUMN=VALUE``, or ``PATH:COLUMN=VALUE`` for a column of another table whose
    first column holds the patients. A result folder stands for its ``subtypes.tsv``.
    """
    wanted = defaultdict[str, list[str]](list)
    for condition in conditions:
        column, _, value = condition.partition("=")
        wanted[column].append(value)
    if not wanted:
        return cohort
    kept, sources = pd.Series(True, cohort.patients), list(cohort.sources)
    described = []
    for column, values in wanted.items():
        written, path = named_column(cohort, column, "only", "=1")
        levels = _levels(written, values)
        kept &= written.isin(levels)
        sources += [path] if path else []
        where = f" in {path.parent.name}/{path.name}" if path else ""
        described.append(f"{written.name}{where} is {' or '.join(levels)}")
    if not kept.any():
        raise InputError(
            f"There is no patient whose {' and whose '.join(described)}. Loosen {keyword('only')}."
        )
    subset = cohort.subset(cohort.patients[kept])
    subset.sources = tuple(dict.fromkeys(sources))
    reason = f"Only those are kept whose {' and whose '.join(described)}."
    subset.ledger.record("clinical", "dropped", "samples", reason, cohort.patients[~kept])
    return subset


def _levels(written: pd.Series, values: list[str]) -> list[str]:
    """The values as the column spells them. One that holds commas may be several."""
    levels = sorted(set(written) - {""})
    parts = (
        part.strip()
        for value in values
        for part in ([value] if match_name(value, levels) else value.split(","))
    )
    return [find_name(f"{written.name} of", part, levels) for part in parts]
