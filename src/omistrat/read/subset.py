"""The patients that `only` keeps, by a clinical column or by a table such as an earlier result."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError, examples, keyword, unknown_name
from omistrat.names import find_name, match_name
from omistrat.read.fields import as_field
from omistrat.read.options import ReadOptions
from omistrat.read.sheets import TextSheet
from omistrat.read.spellings import id_key
from omistrat.read.tables import text_frame
from omistrat.read.vocabulary import SUBTYPES_FILE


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
        written, path = _column(cohort, column)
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


def _column(cohort: Cohort, named: str) -> tuple[pd.Series, Path | None]:
    """Each patient's value as text, and the file that it is from if not the clinical table."""
    location, _, column = named.rpartition(":")
    if not location or match_name(named, cohort.clinical):
        if not match_name(named, cohort.clinical):
            raise InputError(
                f"{unknown_name('clinical column', named, cohort.clinical)} For a column of an "
                f"earlier result, name its folder too: {keyword('only', f'RESULTS:{named}=1')}."
            )
        return cohort.clinical[find_name("clinical column", named, cohort.clinical)].map(
            as_field
        ), None
    path = Path(location) / SUBTYPES_FILE if Path(location).is_dir() else Path(location)
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path in {keyword('only')}.")
    sheet = TextSheet.of_file(path, ReadOptions())
    table = text_frame(sheet.header, sheet.rows())
    name = find_name(f"column in {path.name}", column, table)
    exact = dict(zip(table.iloc[:, 0], table[name], strict=True))
    loose = {id_key(patient): value for patient, value in exact.items()}
    # Where samples stand apart, each goes with its patient.
    owners = cohort.clinical.get("patient", cohort.patients)
    values = [
        exact.get(sample, loose.get(id_key(sample), loose.get(id_key(as_field(owner)), "")))
        for sample, owner in zip(cohort.patients, owners, strict=True)
    ]
    if not any(values):
        raise InputError(
            f"{path} shares no patient id with the views: it has {examples(exact)}, and they have "
            f"{examples(cohort.patients)}. Give {keyword('only')} a result on these patients."
        )
    return pd.Series(values, cohort.patients, name=name), path


def _levels(written: pd.Series, values: list[str]) -> list[str]:
    """The values as the column spells them. One that holds commas may be several."""
    levels = sorted(set(written) - {""})
    parts = (
        part.strip()
        for value in values
        for part in ([value] if match_name(value, levels) else value.split(","))
    )
    return [find_name(f"{written.name} of", part, levels) for part in parts]
