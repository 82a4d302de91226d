"""The Broad Institute's tables: GCT, Firehose's matrices, and GISTIC's list of lesions."""

import re

import numpy as np

from omistrat.cohort import Kind
from omistrat.errors import InputError, examples
from omistrat.read.fields import is_number_or_missing
from omistrat.read.intake import ClinicalTable, Intake, Matrix, text_index
from omistrat.read.portals.columns import find, has, matching
from omistrat.read.sheets import Sheet, TextSheet, label_text
from omistrat.read.tables import text_frame

_FIREHOSE_MEASURES = ("raw_count", "raw_counts", "read_count", "normalized_count", "Beta_value")
_FIREHOSE_TEXT = (
    "Gene_Symbol",
    "Chromosome",
    "Genomic_Coordinate",
    "transcript_id",
    "cross-mapped",
)


def is_gct(sheet: Sheet) -> bool:
    """Whether a sheet is in GCT 1.2 or 1.3."""
    return "".join(sheet.head.preamble[:1]).startswith(("#1.2", "#1.3"))


def is_firehose(sheet: Sheet) -> bool:
    """Whether a sheet repeats each barcode above its measures, which a second header names."""
    if sheet.header[0] not in ("Hybridization REF", "Sample REF") or len(sheet.preview) < 2:
        return False
    measures = sheet.preview[0][1:]
    is_named = not any(is_number_or_missing(c) or c == "value" for c in measures)
    return is_named and isinstance(sheet, TextSheet)


def is_lesions(sheet: Sheet) -> bool:
    """Whether a sheet is GISTIC's ``all_lesions``."""
    return has(sheet, "Unique Name", "Descriptor", "Amplitude Threshold")


def read_gct(sheet: Sheet, name: str, intake: Intake) -> None:
    """Take the values as a view, and the annotation of the columns as a clinical table."""
    if isinstance(sheet, TextSheet):
        intake.add_view(name, sheet.source, "GCT", lambda: _gct(sheet, intake))


def read_firehose(sheet: Sheet, name: str, intake: Intake) -> None:
    """Take one measure as a view."""
    if isinstance(sheet, TextSheet):
        view = name.split("__Level_3__")[-1].split("__", maxsplit=1)[0]
        intake.add_view(view, sheet.source, "Firehose matrix", lambda: _firehose(sheet, intake))


def read_lesions(sheet: Sheet, name: str, intake: Intake) -> None:
    """Take the peaks as a view."""
    intake.add_view(name, sheet.source, "GISTIC all_lesions", lambda: _lesions(sheet, intake))


def _lesions(sheet: Sheet, intake: Intake) -> Matrix:
    """Each peak is listed twice: with calls from 0 to 2, and with its change in copy number."""
    first = (find(sheet, "Amplitude Threshold") or 0) + 1
    numbers = [at for at in range(first, len(sheet.header)) if sheet.header[at]]
    labels = [find(sheet, name) or 0 for name in ("Unique Name", "Descriptor")]
    texts, values = sheet.read(labels, numbers)
    peaks, bands = map(label_text, texts)
    is_change = matching(peaks, ".*CN values")
    offered = {"calls": ~is_change, "CN values": is_change}
    offered = {name: rows for name, rows in offered.items() if rows.any()}
    chosen = intake.measure(sheet.source, offered, next(iter(offered), None))
    if chosen == "calls":
        values[matching(peaks, "Deletion")] *= -1
    names = [
        " ".join([*re.sub(r"- CN values", "", peak).split(), band])
        for peak, band in zip(peaks, bands, strict=True)
    ]
    samples = text_index([sheet.header[at] for at in numbers])
    kind = Kind.CALLS if chosen == "calls" else Kind.CONTINUOUS
    matrix = Matrix(values + 0.0, text_index(names), samples, kind=kind).transposed()
    matrix.keep_columns(np.flatnonzero(offered[chosen]))
    return matrix


def _gct(sheet: TextSheet, intake: Intake) -> Matrix:
    stated = "".join(sheet.head.preamble[1:2]).split()
    if len(stated) not in (2, 4) or not all(map(str.isdecimal, stated)):
        raise InputError(f"{sheet.source}: line 2 should give the matrix's size. Correct it.")
    # Version 1.2 has a description for each row, and no annotation of the columns.
    n_features, n_samples, n_labels, n_fields = map(int, [*stated, "1", "0"][:4])
    fields, body = sheet.split_top(n_fields)
    first = 1 + n_labels
    numbers = [at for at in range(first, len(sheet.header)) if sheet.header[at]]
    texts, values = body.read(range(min(first, len(sheet.header))), numbers)
    if values.shape != (n_features, n_samples):
        raise InputError(
            f"{sheet.source}: line 2 promises {n_features:,} features and {n_samples:,} samples, "
            f"but the table has {len(values):,} and {len(numbers):,}. The file may be cut short; "
            "get it again, or correct line 2."
        )
    samples = [sheet.header[at] for at in numbers]
    if fields:
        columns = [
            samples,
            *((row + [""] * len(sheet.header))[first:][:n_samples] for row in fields),
        ]
        frame = text_frame(
            ["sample", *(row[0] for row in fields)], list(zip(*columns, strict=True))
        )
        intake.add_table(ClinicalTable(sheet.source, frame, id_column="sample"))
    ids, *labels = map(label_text, texts)
    # GTEx and the CCLE put the symbol of an Ensembl gene under Description.
    names = [
        "symbol" if n == "Description" and ids[0].startswith("ENS") else n
        for n in sheet.header[1:first]
    ]
    return Matrix(
        values,
        text_index(ids),
        text_index(samples),
        annotation=dict(zip(names, labels, strict=True)),
    ).transposed()


def _firehose(sheet: TextSheet, intake: Intake) -> Matrix:
    (measures,), body = sheet.split_top(1)
    offered = [name for name in dict.fromkeys(measures[1:]) if name not in _FIREHOSE_TEXT]
    usual = next((name for name in _FIREHOSE_MEASURES if name in offered), None)
    chosen = intake.measure(sheet.source, offered, usual)
    if len(offered) > 1 and not intake.options.measure:
        reason = f"It has {examples(offered, 6)}; {chosen} is read. For another, pass `measure=`."
        intake.ledger.record(sheet.source, "assumed", "columns", reason, [chosen])
    numbers = [at for at, name in enumerate(measures) if name == chosen]
    labels = [0, *([measures.index("Gene_Symbol")] if "Gene_Symbol" in measures else [])]
    texts, values = body.read(labels, numbers)
    ids, *genes = map(label_text, texts)
    return Matrix(
        values,
        text_index(ids),
        text_index([sheet.header[at] for at in numbers]),
        # RSEM's counts are estimates with decimals, which would pass for normalised values.
        kind=Kind.COUNTS if chosen in _FIREHOSE_MEASURES[:3] else None,
        annotation={"Gene_Symbol": genes[0]} if genes else {},
    ).transposed()
