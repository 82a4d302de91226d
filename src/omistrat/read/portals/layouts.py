"""Single files whose layout a portal or a program fixes: GEO, GCT, Firehose and MaxQuant."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.errors import InputError, examples
from omistrat.read.fields import clean, is_missing, is_number_like
from omistrat.read.generic import ColumnRoles, read_matrix
from omistrat.read.header import split_line
from omistrat.read.intake import ClinicalTable, Intake, Matrix
from omistrat.read.portals import maf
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
_MAXQUANT_MEASURE = re.compile(
    r"(LFQ intensity|Reporter intensity corrected|iBAQ|Intensity|Ratio H/L normalized)"
    r" (?!peptides$)(.+)"
)
_MAXQUANT_FLAGS = ("Reverse", "Potential contaminant", "Contaminant", "Only identified by site")
_NOT_DATA = {
    ("id", "filename", "md5"): "A GDC manifest: it lists files, and holds no data.",
    ("chrom", "loc.start", "seg.mean"): "Segments, not a matrix. Use gene-level copy number.",
    ("chromosome", "start", "segment_mean"): "Segments, not a matrix. Use gene-level copy number.",
    ("file id", "file name", "sample id"): "A GDC sample sheet. Give its folder, with its files.",
}


def read_layout(sheet: Sheet, name: str, intake: Intake) -> bool:
    """Read a sheet if its layout is a known one, and say whether it was."""
    preamble, source = sheet.head.preamble, sheet.source
    if reason := next((why for names, why in _NOT_DATA.items() if sheet.columns(*names)), None):
        intake.skip(source, reason)
    elif maf.is_maf(sheet):
        intake.add_view(name, source, "MAF", lambda: maf.read_maf(sheet, intake))
    elif sheet.columns("Protein IDs", "Majority protein IDs"):
        intake.add_view(name, source, "MaxQuant", lambda: _read_maxquant(sheet, intake))
    elif not isinstance(sheet, TextSheet):
        return False
    elif any(line.startswith("!series_matrix_table_begin") for line in preamble):
        intake.add_view(name, source, "GEO series matrix", lambda: _read_geo(sheet, intake))
    elif preamble and preamble[0].startswith(("#1.2", "#1.3")):
        intake.add_view(name, source, "GCT", lambda: _read_gct(sheet, intake))
    elif _has_second_header(sheet):
        view = name.split("__Level_3__")[-1].split("__")[0]
        intake.add_view(view, source, "Firehose matrix", lambda: _read_firehose(sheet, intake))
    else:
        return False
    return True


def _read_geo(sheet: TextSheet, intake: Intake) -> Matrix:
    if not sheet.preview:
        raise InputError(
            f"{sheet.source} holds no values: its table is empty, as is usual for a sequencing "
            "series. Get the counts from the series' supplementary files."
        )
    samples = sheet.header[1:]
    fields: dict[str, list[str]] = {"sample": samples}
    for line in sheet.head.preamble:
        tag, *cells = map(clean, split_line(line, "\t") or [""])
        if len(cells) != len(samples):
            continue
        if tag in ("!Sample_title", "!Sample_source_name_ch1", "!Sample_platform_id"):
            fields[tag.removeprefix("!Sample_").removesuffix("_ch1")] = cells
        # Samples may list different characteristics on one line, so each cell names its own.
        for at, cell in enumerate(cells if tag == "!Sample_characteristics_ch1" else ()):
            key, colon, value = cell.partition(":")
            if colon:
                fields.setdefault(key.strip(), [""] * len(samples))[at] = value.strip()
    if len(platforms := sorted(set(fields.get("platform_id", ())))) > 1:
        raise InputError(
            f"{sheet.source} mixes the platforms {examples(platforms)}, whose values cannot be "
            "compared. Use the series matrix of one platform."
        )
    frame = text_frame(list(fields), list(zip(*fields.values(), strict=True)))
    intake.add_table(ClinicalTable(sheet.source, frame, id_column="sample"))
    roles = ColumnRoles(0, [], [], list(range(1, len(sheet.header))))
    return read_matrix(sheet, intake, roles).transposed()


def _read_gct(sheet: TextSheet, intake: Intake) -> Matrix:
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
        values, ids, samples, annotation=dict(zip(names, labels, strict=True))
    ).transposed()


def _has_second_header(sheet: Sheet) -> bool:
    if sheet.header[0] not in ("Hybridization REF", "Sample REF") or len(sheet.preview) < 2:
        return False
    measures = sheet.preview[0][1:]
    return not any(is_number_like(cell) or is_missing(cell) or cell == "value" for cell in measures)


def _read_firehose(sheet: TextSheet, intake: Intake) -> Matrix:
    """Firehose repeats each barcode above its measures, which a second header names."""
    (measures,), body = sheet.split_top(1)
    offered = [name for name in dict.fromkeys(measures[1:]) if name not in _FIREHOSE_TEXT]
    usual = next((name for name in _FIREHOSE_MEASURES if name in offered), None)
    chosen = intake.measure(sheet.source, offered, usual)
    if len(offered) > 1 and not intake.options.measure:
        reason = f"It has {examples(offered, 6)}; {chosen} is read. For another, pass --measure."
        intake.ledger.record(sheet.source, "assumed", "columns", reason, [chosen])
    numbers = [at for at, name in enumerate(measures) if name == chosen]
    labels = [0, *([measures.index("Gene_Symbol")] if "Gene_Symbol" in measures else [])]
    texts, values = body.read(labels, numbers)
    ids, *genes = map(label_text, texts)
    return Matrix(
        values,
        ids,
        [sheet.header[at] for at in numbers],
        # RSEM's counts are estimates with decimals, which would pass for normalised values.
        kind=Kind.COUNTS if chosen in _FIREHOSE_MEASURES[:3] else None,
        annotation={"Gene_Symbol": genes[0]} if genes else {},
    ).transposed()


def _read_maxquant(sheet: Sheet, intake: Intake) -> Matrix:
    matches = {
        at: m for at, name in enumerate(sheet.header) if (m := _MAXQUANT_MEASURE.fullmatch(name))
    }
    offered = Counter(match[1] for match in matches.values())
    if not offered:
        raise InputError(
            f"{sheet.source} has no intensities by sample. Set experiments in MaxQuant."
        )
    chosen = intake.measure(
        sheet.source, offered, "LFQ intensity" if "LFQ intensity" in offered else None
    )
    samples = {at: match[2] for at, match in matches.items() if match[1] == chosen}
    flags = [at for name in _MAXQUANT_FLAGS for at in sheet.columns(name)]
    genes = sheet.columns("Gene names")
    texts, values = sheet.read(
        [*sheet.columns("Majority protein IDs"), *genes, *flags], list(samples)
    )
    groups, *labels = map(label_text, texts)
    ids = pd.Index([group.partition(";")[0] for group in groups], dtype=object)
    flagged = np.array([name.startswith(("CON__", "REV__")) for name in ids], dtype=bool)
    for marks in labels[len(genes) :]:
        flagged |= marks == "+"
    reason = "A decoy, a contaminant, or identified only by a site."
    intake.ledger.record(sheet.source, "dropped", "features", reason, ids[flagged])
    undetected = values == 0
    values[undetected] = np.nan
    reason = "An intensity of 0 is missing."
    intake.ledger.record(
        sheet.source, "transformed", "values", reason, count=undetected[~flagged].sum()
    )
    annotation = {"Gene names": labels[0]} if genes else {}
    matrix = Matrix(values, ids, list(samples.values()), kind=Kind.LINEAR, annotation=annotation)
    matrix.transposed().keep_columns(np.flatnonzero(~flagged))
    return matrix
