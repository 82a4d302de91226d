"""Tables with one value a row. A program's layout is an entry of `LAYOUTS`."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.names import squash
from omistrat.read import vocabulary
from omistrat.read.arrays import check_shape, precision_for
from omistrat.read.fields import is_missing, is_number_or_missing
from omistrat.read.intake import ClinicalTable, Intake, Matrix, text_index
from omistrat.read.portals import columns
from omistrat.read.portals.columns import find, read_records
from omistrat.read.portals.stacking import VALUE_NAME
from omistrat.read.sheets import Sheet

OLINK_CONTROL_SAMPLE = r"control_sample|(?:neg|plate)[a-z]*[\W_]?(?:ctrl|control)"
OLINK_CONTROL_ASSAY = r"(?:incubation|amplification|extension|inc|det|ext) (?:control|ctrl)"
_OCCASION = re.compile(r"(?i)date|visit|time|day|week|month|cycle")
_WIDEST = 150
_FEWEST_FEATURES = 10
_MOST_DISTINCT = 0.9


@dataclass(frozen=True)
class LongLayout:
    """The columns of a long table. Each tuple holds alternatives, the preferred first.

    Attributes
    ----------
    measures
        The columns of values, with their kinds. The first that a file has is the default.
    keys
        What tells features apart, where their names may repeat.
    views
        What divides the rows into views.
    patients
        Whose each sample is.
    controls
        For a column, the pattern of the cells that mark a row as a control.
    describes_samples
        Whether to make clinical columns of the others that have one value for each sample.
    is_oriented
        Whether the names tell `samples` from `features`. If not, their ids will.
    """

    name: str
    samples: tuple[str, ...]
    features: tuple[str, ...]
    measures: Mapping[str, Kind | None]
    keys: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    views: tuple[str, ...] = ()
    patients: tuple[str, ...] = ()
    controls: Mapping[str, str] = field(default_factory=dict)
    describes_samples: bool = False
    is_mass_spectrometry: bool = False
    is_oriented: bool = True


_SAMPLES = (*vocabulary.SAMPLE_COLUMNS, *vocabulary.PATIENT_COLUMNS, "Tumor_Sample_Barcode")
_FEATURES = (
    "feature", "feature_id", *vocabulary.SYMBOL_COLUMNS, "gene_id", "probe", "probe_id", "protein",
    "transcript", "metabolite", "analyte", "mirna", "variable",
)  # fmt: skip

LAYOUTS = (
    LongLayout(
        "Olink",
        samples=("SampleID",),
        features=("Assay",),
        measures={"NPX": Kind.CONTINUOUS, "PCNormalizedNPX": Kind.CONTINUOUS},
        keys=("OlinkID",),
        controls={
            "SampleType": r".*control",
            "SampleID": OLINK_CONTROL_SAMPLE,
            "AssayType": r".*ctrl",
            "Assay": OLINK_CONTROL_ASSAY,
        },
        describes_samples=True,
    ),
    LongLayout(
        "DIA-NN report",
        samples=("Run", "File.Name"),
        features=("Protein.Group",),
        measures=dict.fromkeys(("PG.MaxLFQ", "PG.Normalised", "PG.Quantity"), Kind.LINEAR),
        symbols=("Genes",),
        is_mass_spectrometry=True,
    ),
    LongLayout(
        "Spectronaut report",
        samples=("R.FileName",),
        features=("PG.ProteinGroups", "PG.ProteinAccessions"),
        measures={"PG.Quantity": Kind.LINEAR},
        symbols=("PG.Genes",),
        is_mass_spectrometry=True,
    ),
    LongLayout(
        "cBioPortal API",
        samples=("sampleId",),
        features=("hugoGeneSymbol",),
        measures={"alteration": Kind.CALLS, "value": None},
        patients=("patientId",),
    ),
    LongLayout(
        "ICGC",
        samples=("icgc_specimen_id", "icgc_donor_id"),
        features=("probe_id", "mirna_id", "antibody_id", "gene_id"),
        measures={
            "raw_read_count": Kind.COUNTS,
            "normalized_read_count": Kind.LINEAR,
            "normalized_expression_value": None,
            "normalized_expression_level": Kind.CONTINUOUS,
            "methylation_value": Kind.BETA,
        },
        patients=("icgc_donor_id",),
    ),
)


def layout_of(sheet: Sheet) -> LongLayout | None:
    """The layout of a long table, or None for any other sheet."""
    if len(sheet.header) > _WIDEST:
        return None
    return next(
        (
            layout
            for layout in (*LAYOUTS, _plain_layout(sheet))
            if None not in [find(sheet, *n) for n in (layout.samples, layout.features)]
            and find(sheet, *layout.measures) is not None
        ),
        None,
    )


def _plain_layout(sheet: Sheet) -> LongLayout:
    """As MOFA, `melt` and `pivot_longer` write: known by the usual names, or by its rows."""
    features: tuple[str, ...] = _FEATURES
    measures = [name for name in sheet.header if VALUE_NAME.fullmatch(squash(name))]
    # Other tables have a column of that name for their features, but none has `melt`'s beside it.
    samples = (*_SAMPLES, "ID") if sheet.columns("variable", "value") else _SAMPLES
    sample = find(sheet, *_SAMPLES, "ID")
    if sample is None:
        if unnamed := _unnamed_layout(sheet) or _unoriented_layout(sheet):
            return unnamed
    elif (not measures or find(sheet, *features) is None) and (pair := _varying(sheet, sample)):
        samples, features, measures = (*_SAMPLES, "ID"), (pair[0],), [pair[1]]
    return LongLayout(
        "long table",
        samples,
        features,
        dict.fromkeys(measures),
        views=("view", "omic", "omics", "modality"),
        describes_samples=True,
    )


def _varying(sheet: Sheet, sample: int) -> tuple[str, str] | None:
    """The one column of names and the one of numbers in which the first sample's rows differ."""
    run = [row for row in sheet.preview if row[sample] == sheet.preview[0][sample]]
    if len(run) < _FEWEST_FEATURES:
        return None
    cells = dict(zip(sheet.header, zip(*run, strict=True), strict=True))
    varying = [name for name, own in cells.items() if name and len(set(own)) > 1]
    numbers = [n for n in varying if all(map(is_number_or_missing, cells[n]))]
    names = [n for n in varying if n not in numbers and len(set(cells[n])) == len(run)]
    is_long = len(numbers) == len(names) == 1 and _lists_features(sheet, names[0], len(run))
    return (names[0], numbers[0]) if is_long else None


def _unoriented_layout(sheet: Sheet) -> LongLayout | None:
    """Under any names, numbers for the pairs of a first column and another, both of which recur."""
    if not sheet.header[0] or not (pair := _varying(sheet, 0)):
        return None
    others = [row[sheet.header.index(pair[0])] for row in sheet.preview]
    # The two ends of a network's edges have the same names.
    is_network = not set(others).isdisjoint(row[0] for row in sheet.preview)
    if is_network or len(set(others)) >= _MOST_DISTINCT * len(others):
        return None
    first = sheet.header[0]
    return LongLayout("long table", (first,), (pair[0],), {pair[1]: None}, is_oriented=False)


def _unnamed_layout(sheet: Sheet) -> LongLayout | None:
    """Three columns: features, numbers, and words that part the features' repeats."""
    if len(sheet.header) != 3 or len(sheet.preview) < 2 * _FEWEST_FEATURES:
        return None
    cells = dict(zip(sheet.header, zip(*sheet.preview, strict=True), strict=True))
    words = [n for n, own in cells.items() if not all(map(is_number_or_missing, own))]
    features = [n for n in words if squash(n).removesuffix("id") in map(squash, _FEATURES)]
    if len(cells) != 3 or len(words) != 2 or len(features) != 1:
        return None
    (sample,), (value,) = set(words) - set(features), set(cells) - set(words)
    # In a list of genes with a class and a score for each, no gene comes back.
    pairs = set(zip(cells[sample], cells[features[0]], strict=True))
    come_back = len(set(cells[features[0]])) < _MOST_DISTINCT * len(pairs)
    is_long = come_back and len(pairs) == len(sheet.preview)
    if not is_long or squash(sample) in vocabulary.ANNOTATION_COLUMNS:
        return None
    is_value = VALUE_NAME.fullmatch(squash(value))
    return LongLayout("long table", (sample,), (features[0],), {value: None}) if is_value else None


def _lists_features(sheet: Sheet, column: str, first_sample: int) -> bool:
    """Features come back in every sample. The dates of a patient's visits do not."""
    names = [row[sheet.header.index(column)] for row in sheet.preview]
    return not _OCCASION.search(column) and len(set(names)) < 2 * first_sample


def read_sheet(sheet: Sheet, name: str, intake: Intake) -> None:
    """Take a long table as a view, or as one for each value of its column of views."""
    layout = layout_of(sheet)
    if layout is None or intake.skips(sheet.source, name):
        return
    records, measure = _records(sheet, layout, intake)
    views = records.groupby("view")
    for view, rows in views:
        source = f"{sheet.source} [{view}]" if views.ngroups > 1 else sheet.source
        load = functools.partial(_matrix, rows, layout, measure, source, intake)
        intake.add_view(str(view) if views.ngroups > 1 else name, source, layout.name, load)


def read_view(sheet: Sheet, layout: LongLayout, intake: Intake) -> Matrix:
    """A long table of one view as a matrix. A pair that it lacks is missing."""
    records, measure = _records(sheet, layout, intake)
    return _matrix(records, layout, measure, sheet.source, intake)


def _records(sheet: Sheet, layout: LongLayout, intake: Intake) -> tuple[pd.DataFrame, str]:
    """The rows that are no controls, and the measure that their ``value`` holds."""
    offered = {name: at for name in layout.measures if (at := find(sheet, name)) is not None}
    filled = (n for n, at in offered.items() if not all(is_missing(r[at]) for r in sheet.preview))
    measure = intake.measure(sheet.source, offered, next(filled, next(iter(offered))))
    texts = {
        "sample": find(sheet, *layout.samples),
        "feature": find(sheet, *layout.features),
        "key": find(sheet, *layout.keys, *layout.features),
        "symbol": find(sheet, *layout.symbols),
        "view": find(sheet, *layout.views),
    }
    taken = {*texts.values(), *offered.values()}
    others = {n: at for at, n in enumerate(sheet.header) if layout.describes_samples and n}
    others = {f"column {name}": at for name, at in others.items() if at not in taken}
    if (owner := find(sheet, *layout.patients)) not in (None, texts["sample"]):
        others["column patient"] = owner or 0
    marks = {f"mark {name}": find(sheet, name) for name in layout.controls}
    records = read_records(sheet, texts | others | marks, {"value": offered[measure]})
    for name, pattern in layout.controls.items():
        is_control = columns.matching(records[f"mark {name}"], pattern)
        reason = f"A control, by its {name}."
        intake.ledger.record(sheet.source, "dropped", "rows", reason, count=int(is_control.sum()))
        records = records[~is_control]
    _add_samples(records[["sample", *others]], sheet.source, intake)
    return records[[*texts, "value"]], measure


def _add_samples(records: pd.DataFrame, source: str, intake: Intake) -> None:
    """The columns that tell samples apart, and have one value for each, as a clinical table."""
    firsts = records.drop_duplicates("sample")
    kept = [
        name
        for name in records.columns[1:]
        if firsts[name].nunique() > 1
        and len(records[["sample", name]].drop_duplicates()) == len(firsts)
    ]
    if kept:
        frame = firsts[["sample", *kept]].reset_index(drop=True)
        frame = frame.set_axis(["", *(name.removeprefix("column ") for name in kept)], axis=1)
        intake.add_table(ClinicalTable(source, frame, id_column=""))


def _matrix(
    records: pd.DataFrame, layout: LongLayout, measure: str, source: str, intake: Intake
) -> Matrix:
    rows, keys, values = _cells(records)
    first_of_row, first_of_column = (np.unique(c, return_index=True)[1] for c in (rows, keys))
    shape = len(first_of_row), len(first_of_column)
    check_shape(source, *shape)
    # Lists of calls leave out the neutral ones.
    lists_changes = layout.measures[measure] == Kind.CALLS and values.all()
    cells = np.full(shape, 0 if lists_changes else np.nan, precision_for(shape[0] * shape[1]))
    measured = ~np.isnan(values)
    cells[rows[measured], keys[measured]] = values[measured]
    features = text_index(records["feature"].to_numpy()[first_of_column])
    samples = text_index(records["sample"].to_numpy()[first_of_row])
    if layout.is_mass_spectrometry:
        samples = columns.run_names(samples)
        columns.zeros_as_missing(cells, source, intake)
        features = columns.first_of_groups(features)
    symbols = records["symbol"].to_numpy()[first_of_column]
    return Matrix(
        cells,
        samples,
        features,
        oriented=layout.is_oriented,
        kind=layout.measures[measure],
        annotation={"symbol": symbols} if any(symbols) else {},
    )


def _cells(records: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, the column and the value of each record.

    A pair with several values comes from a sample that was run again, or from a gene that was
    measured twice: whichever explains the repeats with the smaller share of its kind. It gets
    another row or column, and is then settled as in any matrix.
    """
    (rows, samples), (keys, features) = (pd.factorize(records[c]) for c in ("sample", "key"))
    values = records["value"].to_numpy()
    pairs = pd.DataFrame({"pair": rows * len(features) + keys, "value": values})
    if not pairs["pair"].duplicated().any():
        return rows, keys, values
    is_new = ~pairs.duplicated() & pairs["value"].notna()
    count = is_new.groupby(pairs["pair"]).cumsum()
    repeat = (count.groupby([pairs["pair"], values]).transform("first") - 1).fillna(0).to_numpy(int)
    again = repeat > 0
    if len(set(keys[again])) / len(features) < len(set(rows[again])) / len(samples):
        return rows, pd.factorize(keys + repeat * len(features), sort=True)[0], values
    return pd.factorize(rows + repeat * len(samples), sort=True)[0], keys, values
