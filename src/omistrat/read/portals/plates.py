"""Olink's, SomaScan's and Metabolon's tables, which describe both samples and assays."""

import functools
import itertools
import re

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.errors import InputError
from omistrat.names import squash
from omistrat.read.intake import ClinicalTable, Intake, Matrix, text_index
from omistrat.read.portals.columns import kind_of_intensities
from omistrat.read.portals.files import DataFile
from omistrat.read.portals.long import OLINK_CONTROL_ASSAY, OLINK_CONTROL_SAMPLE
from omistrat.read.records import clean_fields
from omistrat.read.sheets import FrameSheet, Sheet
from omistrat.read.streams import open_text
from omistrat.read.tables import text_frame
from omistrat.read.vocabulary import first_named

_OLINK_FOOTER = r"(?i)$|.*LOD\b|missing data|normali[sz]ation|assay warning|[LU]LOQ"
_METABOLON_IDS = ("clientidentifier", "clientsampleid", "samplename", "parentsamplename")
_MOST_FIELDS = 60
_SOMASCAN_SCALES = r"(?i).*NormScale|ANML|PercentDilution"


def is_olink(sheet: Sheet) -> bool:
    """Whether a sheet is a wide export of NPX."""
    return {"Assay", "OlinkID"} <= {row[0] for row in [sheet.header, *sheet.preview[:8]]}


def read_olink(sheet: Sheet, name: str, intake: Intake) -> None:
    """Take the NPX as a view, and each sample's plate as a clinical column."""
    intake.add_view(name, sheet.source, "Olink", lambda: _olink(sheet, intake))


def is_metabolon(sheet: Sheet) -> bool:
    """Whether a sheet has rows about samples above and to the right of its compounds' header."""
    top = [*_above(sheet), sheet.header, *sheet.preview[:_MOST_FIELDS]]
    at = _compounds_header(top)
    return at is not None and at > 0 and not any(top[at - 1][:2]) and any(top[at - 1])


def read_metabolon(sheet: Sheet, name: str, intake: Intake) -> None:
    """Take the compounds as a view, and the rows above them as a clinical table."""
    intake.add_view(name, sheet.source, "Metabolon", lambda: _metabolon(sheet, intake))


def read_adat_files(files: list[DataFile], intake: Intake) -> None:
    """Take each file's human proteins as a view, and its samples' fields as a clinical table."""
    for file in files:
        load = functools.partial(_adat, file, intake)
        intake.add_view(file.name[: -len(".adat")], file.path.name, "SomaScan", load)
        intake.sources.append(file.path)


def _olink(sheet: Sheet, intake: Intake) -> Matrix:
    grid = [sheet.header, *sheet.rows()]
    firsts = [row[0] for row in grid]
    assays, ids = grid[firsts.index("Assay")], grid[firsts.index("OlinkID")]
    proteins = {
        at: assay
        for at, assay in enumerate(assays)
        if ids[at].startswith("OID") and not re.match(OLINK_CONTROL_ASSAY, assay, re.IGNORECASE)
    }
    body = grid[max(firsts.index("Assay"), firsts.index("OlinkID")) + 1 :]
    body = [row for row in body if not re.match(_OLINK_FOOTER, row[0]) and row[0] != "Uniprot ID"]
    controls = [row[0] for row in body if re.match(OLINK_CONTROL_SAMPLE, row[0], re.IGNORECASE)]
    intake.ledger.record(sheet.source, "dropped", "samples", "A control.", controls)
    rows = [row for row in body if row[0] not in controls]
    fields = {assays.index("Plate ID"): "Plate ID"} if "Plate ID" in assays else {}
    return _matrix(sheet.source, rows, 0, fields, proteins, Kind.CONTINUOUS, intake)


def _above(sheet: Sheet) -> list[list[str]]:
    lines = sheet.head.preamble[-_MOST_FIELDS:]
    return [clean_fields(line, sheet.head.delimiter) for line in lines]


def _compounds_header(rows: list[list[str]]) -> int | None:
    return next((at for at, row in enumerate(rows) if "compid" in map(squash, row[:20])), None)


def _metabolon(sheet: Sheet, intake: Intake) -> Matrix:
    grid = [*_above(sheet), sheet.header, *sheet.rows()]
    at = _compounds_header(grid) or 0
    corner = next(column for column, cell in enumerate(grid[at - 1]) if cell)
    about = [row for row in grid[:at] if len(row) >= len(grid[at]) and row[corner] and not row[0]]
    labels, header = [row[corner] for row in about], grid[at][:corner]
    ids = labels.index(first_named(labels, _METABOLON_IDS) or labels[0])
    names = header.index(first_named(header, ("biochemical", "chemicalname")) or header[0])
    body = [row for row in grid[at + 1 :] if row[names]]
    columns = list(zip(*(row[: len(grid[at])] for row in (*about, *body)), strict=True))
    rows = [list(column) for column in columns[corner + 1 :] if column[ids]]
    fields = {number: label for number, label in enumerate(labels) if number != ids}
    compounds = {number: row[names] for number, row in enumerate(body, len(about))}
    matrix = _matrix(sheet.source, rows, ids, fields, compounds, None, intake)
    matrix.kind = kind_of_intensities(matrix.values)
    return matrix


def _adat(file: DataFile, intake: Intake) -> Matrix:
    source = file.path.name
    with open_text(file.path, intake.options.encoding) as stream:
        table = itertools.dropwhile(lambda line: not line.startswith("^TABLE_BEGIN"), stream)
        grid = [line.rstrip("\n").split("\t") for line in table if line.strip()][1:]
    corner = grid[0].index("SeqId") if grid and "SeqId" in grid[0] else 0
    about = list(itertools.takewhile(lambda row: not any(row[:corner]), grid))
    header, *body = grid[len(about) :] or [[]]
    if "SampleId" not in header or any(len(row) < len(grid[0]) for row in (*about, *body)):
        raise InputError(f"{source} is no ADAT file, or is cut short. Get it again.")
    described = {row[corner]: row for row in about}
    # Several aptamers bind one protein, so each is named by its gene and its own id.
    proteins = {
        at: f"{described.get('EntrezGeneSymbol', grid[0])[at].partition(' ')[0]}_{aptamer}"
        for at, aptamer in enumerate(grid[0])
        if at > corner
        and all(
            described[field][at] == wanted
            for field, wanted in (("Type", "Protein"), ("Organism", "Human"))
            if field in described
        )
    }
    others = len(grid[0]) - corner - 1 - len(proteins)
    intake.ledger.record(source, "dropped", "features", "No human protein.", count=others)
    ids = header.index("SampleId")
    kinds = [
        row[header.index("SampleType")] if "SampleType" in header else "Sample" for row in body
    ]
    controls = [row[ids] for row, kind in zip(body, kinds, strict=True) if kind != "Sample"]
    intake.ledger.record(source, "dropped", "samples", "A calibrator, buffer or control.", controls)
    rows = [row for row, kind in zip(body, kinds, strict=True) if kind == "Sample"]
    fields = {
        at: name
        for at, name in enumerate(header[:corner])
        if at != ids and not re.match(_SOMASCAN_SCALES, name) and any(row[at] for row in rows)
    }
    return _matrix(source, rows, ids, fields, proteins, Kind.LINEAR, intake)


def _matrix(
    source: str,
    rows: list[list[str]],
    ids: int,
    fields: dict[int, str],
    assays: dict[int, str],
    kind: Kind | None,
    intake: Intake,
) -> Matrix:
    """The columns of `assays` as numbers. Those of `fields` become a clinical table."""
    if not rows or not assays:
        raise InputError(f"{source} holds only controls. Leave it out with `ignore=`.")
    cells = np.array([[row[at] for at in (ids, *assays)] for row in rows], dtype=object)
    frame = pd.DataFrame(cells, columns=["sample", *assays.values()])
    _, values = FrameSheet(source, frame, intake.options).read([0], range(1, len(assays) + 1))
    if fields:
        described = [[row[at] for at in (ids, *fields)] for row in rows]
        frame = text_frame(["SampleId", *fields.values()], described)
        intake.add_table(ClinicalTable(source, frame, id_column="SampleId"))
    return Matrix(values, text_index(cells[:, 0]), text_index(assays.values()), kind=kind)
