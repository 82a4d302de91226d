"""A column that an option names: of the clinical table, or of a table such as an earlier result."""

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


def named_column(
    cohort: Cohort, named: str, option: str, suffix: str = ""
) -> tuple[pd.Series, Path | None]:
    """Each patient's value as text, and the file that it is from if not the clinical table.

    `named` is ``COLUMN``, ``PATH:COLUMN``, or the ``PATH`` of a table with one column beside its
    ids or with one called subtype. A result folder stands for its ``subtypes.tsv``. Messages speak
    of the `option`, whose values end in `suffix`.
    """
    if name := match_name(named, cohort.clinical.columns):
        return cohort.clinical[name].map(as_field), None
    location, _, column = (named, "", "") if Path(named).exists() else named.rpartition(":")
    if not location:
        raise InputError(
            f"{unknown_name('clinical column', named, cohort.clinical)} For a column of an "
            f"earlier result, name its folder too: {keyword(option, f'RESULTS:subtype{suffix}')}."
        )
    path = Path(location) / SUBTYPES_FILE if Path(location).is_dir() else Path(location)
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path in {keyword(option)}.")
    sheet = TextSheet.of_file(path, ReadOptions())
    table = text_frame(sheet.header, sheet.rows())
    others = [str(each) for each in table.columns[1:]]
    column = column or (others[0] if len(others) == 1 else match_name("subtype", others) or "")
    if not column:
        raise InputError(
            f"{path} should have ids, and one more column. It has {examples(table.columns, 8)}. "
            f"Name the one to use: {keyword(option, f'{named}:COLUMN{suffix}')}."
        )
    name = find_name(f"column in {path.name}", column, table.columns)
    return by_patient(cohort, table.set_index(table.columns[0], drop=False)[name], str(path)), path


def by_patient(cohort: Cohort, values: pd.Series, source: str) -> pd.Series:
    """The value of each of a cohort's patients as text, however the ids of `values` are spelt."""
    given = values.map(as_field).set_axis(values.index.map(as_field))
    given = given[given != ""]
    differing = given.groupby(level=0).nunique().loc[lambda count: count > 1].index
    if len(differing):
        raise InputError(f"{source} gives {examples(differing)} several values. Keep one for each.")
    exact = dict(given.items())
    loose = {id_key(str(patient)): value for patient, value in exact.items()}
    # Where samples stand apart, each goes with its patient.
    owners = cohort.clinical.get("patient", cohort.patients)
    found = [
        exact.get(sample, loose.get(id_key(sample), loose.get(id_key(as_field(owner)), "")))
        for sample, owner in zip(cohort.patients, owners, strict=True)
    ]
    if not any(found):
        raise InputError(
            f"{source} shares no patient id with the views: it has {examples(exact)}, and they "
            f"have {examples(cohort.patients)}. Its ids must come first, and be the views'."
        )
    return pd.Series(found, cohort.patients, name=values.name)
