"""A GEO series matrix: the samples' characteristics, and under them an array's values."""

from collections import Counter, defaultdict

from omistrat.errors import InputError, examples
from omistrat.read.fields import clean
from omistrat.read.generic import ColumnRoles, read_matrix
from omistrat.read.intake import ClinicalTable, Intake
from omistrat.read.portals.files import DataFile
from omistrat.read.portals.known_ids import known_ids, known_part
from omistrat.read.records import split_line
from omistrat.read.sheets import Sheet
from omistrat.read.spellings import id_key
from omistrat.read.tables import text_frame

_OF_THE_SAMPLE = ("title", "description", "platform_id")
_CHANNELS = ("_ch1", "_ch2")

Fields = dict[str, str]


def is_series_matrix(sheet: Sheet) -> bool:
    """Whether a sheet is the table of a series matrix."""
    return any("!series_matrix_table_begin" in line[:30] for line in sheet.head.preamble)


def is_without_values(sheet: Sheet) -> bool:
    """Whether a sheet is a series matrix with an empty table, as is usual for sequencing."""
    return is_series_matrix(sheet) and not sheet.preview


def read_files_without_values(files: list[DataFile], intake: Intake) -> None:
    """Take the characteristics as a clinical table, for counts that were read from other files."""
    known = known_ids(intake)
    for sheet in filter(None, (file.text for file in files)):
        table = clinical_table(sheet)
        names = table.frame.filter(regex="^(?:sample$|title$|description)")
        if not any(id_key(name) in known for name in names.to_numpy().ravel()):
            parts = (known_part(list(own), known, sheet.source, intake) for _, own in names.items())
            if found := next(filter(None, parts), None):
                table.frame["id in the counts"] = found
        intake.taken_for[sheet.source] = (
            "clinical table: a GEO series matrix that holds no values, whose counts are among the "
            "series' supplementary files"
        )
        intake.add_table(table)
    intake.sources += [file.path for file in files]


def read_sheet(sheet: Sheet, name: str, intake: Intake) -> None:
    """Take the characteristics as a clinical table, and the values as a view."""
    table = clinical_table(sheet)
    if len(platforms := sorted(set(table.frame.get("platform_id", ())))) > 1:
        raise InputError(
            f"{sheet.source} mixes the platforms {examples(platforms)}, whose values cannot be "
            "compared. Use the series matrix of one platform."
        )
    roles = ColumnRoles(0, [], [], list(range(1, len(sheet.header))))
    form = "GEO series matrix"
    intake.add_view(
        name, sheet.source, form, lambda: read_matrix(sheet, intake, roles).transposed()
    )
    # With its own values left out, it may be about another file's samples, by their titles.
    table.id_column = "sample" if name in intake.matrices else None
    intake.add_table(table)


def clinical_table(sheet: Sheet) -> ClinicalTable:
    """A row for each sample. Other files may know it by its accession, title or description."""
    samples = sheet.header[1:]
    lines = defaultdict[str, list[list[str]]](list)
    for line in sheet.head.preamble:
        tag, *cells = map(clean, split_line(line, sheet.head.delimiter) or [""])
        if len(cells) == len(samples):
            lines[tag.removeprefix("!Sample_")].append(cells)
    channels = [[_channel(lines, end, at) for end in _CHANNELS] for at in range(len(samples))]
    counts = Counter(tuple(fields.items()) for pair in channels for fields in pair)
    rows = []
    for at, pair in enumerate(channels):
        row = {"sample": samples[at]}
        for tag in _OF_THE_SAMPLE:
            row |= {tag + f" {n + 1}" * (n > 0): cells[at] for n, cells in enumerate(lines[tag])}
        rows.append(row | _of_the_specimen(pair, counts, len(samples)))
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells_by_row = [[row.get(name, "") for name in names] for row in rows]
    return ClinicalTable(sheet.source, text_frame(names, cells_by_row))


def _channel(lines: dict[str, list[list[str]]], ending: str, at: int) -> Fields:
    """What one channel of a sample holds. Each cell names its own characteristics."""
    sources = lines[f"source_name{ending}"]
    fields = {"source_name": sources[0][at]} if sources else {}
    for cells in lines[f"characteristics{ending}"]:
        several = [part for part in cells[at].split(";") if part.strip()]
        for part in several if all(":" in part for part in several) else [cells[at]]:
            key, colon, value = part.partition(":" if ":" in part else "=")
            if colon:
                fields[key.strip()] = value.strip()
    return fields


def _of_the_specimen(
    channels: list[Fields], counts: Counter[tuple[tuple[str, str], ...]], n_samples: int
) -> Fields:
    """Two channels as one. A common reference is on most arrays, whichever dye it has."""

    def likeness_to_reference(fields: Fields) -> tuple[bool, bool, bool]:
        is_common = counts[tuple(fields.items())] > n_samples / 2
        source = fields.get("source_name", "").lower()
        return not fields, is_common, any(w in source for w in ("reference", "pool", "normal"))

    specimen, other = sorted(channels, key=likeness_to_reference)
    return specimen if any(likeness_to_reference(other)) else other | specimen
