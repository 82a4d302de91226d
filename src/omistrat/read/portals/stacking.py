"""Files of one sample each, and their stacking into a matrix."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from omistrat.cohort import Kind
from omistrat.errors import InputError, keyword
from omistrat.names import squash
from omistrat.progress import stage
from omistrat.read.arrays import GrowingMatrix, check_shape
from omistrat.read.fields import is_number_like
from omistrat.read.intake import Intake, Matrix, text_index
from omistrat.read.portals.columns import find
from omistrat.read.portals.files import DataFile
from omistrat.read.sheets import Sheet, TextSheet, label_text
from omistrat.read.splitting import are_features
from omistrat.read.streams import open_text
from omistrat.read.vocabulary import PATIENT_COLUMNS, SAMPLE_COLUMNS

# A squashed header that says what a column measures, and not whose it is.
VALUE_NAME = re.compile(
    r"(?:log2?|raw|norm|normali[sz]ed|read)?(?:values?|expr(?:ession)?|counts?|abundance|intensity"
    r"|beta|tpm|cpm|[fr]pkm)"
)
# The measure of a layout whose values are in the last column, whatever that is called.
_LAST = "value"
_FEATURECOUNTS = ("Geneid", "Chr", "Start", "End", "Strand", "Length")


def _as_written(file: DataFile) -> Sheet:
    return file.text or TextSheet.of_file(file.path, file.options)


def _lines(file: DataFile) -> list[str]:
    with open_text(file.path, file.options.encoding) as stream:
        return list(stream)


def _under(header: Callable[[int], list[str]]) -> Callable[[DataFile], Sheet]:
    """Opens a file that has no header under one, which is made for its number of columns."""

    def open_file(file: DataFile) -> Sheet:
        lines = _lines(file)
        names = "\t".join(header(lines[0].count("\t") + 1))
        return TextSheet.of_text(file.path.name, "".join([names, "\n", *lines]), file.options)

    return open_file


def _code_summary(file: DataFile) -> Sheet:
    """An RCC file's counts of genes. The others are of spiked-in controls."""
    genes = [line for line in _lines(file) if re.match(r"(?:Endogenous\d?|Housekeeping),", line)]
    text = "".join(["CodeClass,Name,Accession,Count\n", *genes])
    return TextSheet.of_text(file.path.name, text, file.options)


@dataclass(frozen=True, eq=False)
class Layout:
    """A kind of file with one sample.

    Attributes
    ----------
    ids, symbols
        The columns of the features' ids (by default the first) and of their genes.
    measures
        The columns of values with their kinds, the default first.
    fits
        How such a file is known, if not by having the ids and the default measure.
    open
        Makes a table of the file.
    """

    program: str
    view: str
    ids: str | None
    measures: Mapping[str, Kind | None]
    symbols: str | None = None
    fits: Callable[[DataFile, Sheet], object] | None = None
    open: Callable[[DataFile], Sheet] = _as_written


def _is_htseq_with_attributes(file: DataFile, sheet: Sheet) -> bool:
    """There is no header, so what was taken for one ends in a count as every row does."""
    rows = [sheet.header, *sheet.preview]
    has_text = any(re.search("[A-Za-z]", cell) for cell in sheet.header[1:-1])
    counts_last = all(row[-1].isdecimal() for row in rows)
    only_last = has_text and not any(is_number_like(row[-2]) for row in rows)
    if not (len(sheet.header) < 7 and len(rows) > 2 and counts_last and only_last):
        return False
    # A table of patients may have lost its header too, and end in their sex and their age.
    if any(are_features([row[at] for row in rows]).mean() > 0.5 for at in (0, 1)):
        return True
    with open_text(file.path, sheet.encoding) as stream:
        return any(line.startswith("__no_feature") for line in stream)


def _is_one_column(file: DataFile, sheet: Sheet) -> bool:
    """Ids and values, headed by the name of a measure or by the file's own."""
    name = sheet.header[-1]
    is_own = file.name.partition(".")[0] == name and re.search(r"\d", name)
    is_of_patients = squash(sheet.header[0]) in (*SAMPLE_COLUMNS, *PATIENT_COLUMNS)
    is_value = is_own or VALUE_NAME.fullmatch(squash(name))
    return len(sheet.header) == 2 and bool(is_value) and not is_of_patients


_STAR = ("unstranded", "stranded_first", "stranded_second")
_RNA = dict.fromkeys(_STAR, Kind.COUNTS)
_NORMALISED = dict.fromkeys(
    ("tpm_unstranded", "fpkm_unstranded", "fpkm_uq_unstranded"), Kind.LINEAR
)
_MIRNA = {"read_count": Kind.COUNTS, "reads_per_million_miRNA_mapped": Kind.LINEAR}
_RSEM = {"expected_count": Kind.COUNTS, "TPM": Kind.LINEAR, "FPKM": Kind.LINEAR}

RCC = Layout("NanoString", "mrna", "Name", {"Count": Kind.COUNTS}, open=_code_summary)
LAYOUTS = (
    Layout("GDC", "mrna", "gene_id", {**_RNA, **_NORMALISED}, "gene_name"),
    Layout("GDC", "mirna_mature", "miRNA_region", _MIRNA),
    Layout("GDC", "mirna", "miRNA_ID", _MIRNA),
    Layout("GDC", "cnv", "gene_id", {"copy_number": Kind.COPIES}, "gene_name"),
    Layout("GDC", "rppa", "peptide_target", {"protein_expression": Kind.CONTINUOUS}),
    Layout("GDC", "methylation", "Composite Element REF", {"Beta_value": Kind.BETA}, "Gene_Symbol"),
    # RSEM's isoforms name their gene too, which would make every gene a repeat.
    Layout("RSEM", "isoforms", "transcript_id", _RSEM),
    Layout("RSEM", "mrna", "gene_id", _RSEM),
    Layout("Salmon", "mrna", "Name", {"NumReads": Kind.COUNTS, "TPM": Kind.LINEAR}),
    Layout("kallisto", "mrna", "target_id", {"est_counts": Kind.COUNTS, "tpm": Kind.LINEAR}),
    Layout(
        "STAR",
        "mrna",
        None,
        _RNA,
        fits=lambda _, sheet: sheet.header[0] == "N_unmapped" and len(sheet.header) == 4,
        open=_under(lambda _: ["gene_id", *_STAR]),
    ),
    Layout(
        "featureCounts",
        "mrna",
        None,
        {_LAST: Kind.COUNTS},
        fits=lambda _, sheet: tuple(sheet.header[:-1]) == _FEATURECOUNTS,
    ),
    Layout(
        "betas",
        "methylation",
        None,
        {_LAST: Kind.BETA},
        fits=lambda _, sheet: (
            sheet.head.headerless and re.match(r"(?:cg|ch|rs|nv)[\d.-]", sheet.preview[0][0])
        ),
    ),
    Layout("HTSeq", "mrna", None, {_LAST: None}, fits=lambda _, sheet: sheet.head.headerless),
    Layout(
        "HTSeq",
        "mrna",
        None,
        {_LAST: Kind.COUNTS},
        "attribute 1",
        fits=_is_htseq_with_attributes,
        open=_under(lambda n: ["gene_id", *(f"attribute {at}" for at in range(1, n - 1)), _LAST]),
    ),
    Layout("lists", "mrna", None, {_LAST: None}, fits=_is_one_column),
)


def layout_of(file: DataFile) -> Layout | None:
    """The layout of a file that holds one sample without naming it, or None for any other."""
    if file.suffix == ".rcc":
        return RCC
    if (sheet := file.text) is None:
        return None
    if "<Header>" in "".join(sheet.head.preamble[:1]):
        return RCC
    # With a column of samples, the same columns make a long table.
    if find(sheet, *SAMPLE_COLUMNS, *PATIENT_COLUMNS) is not None:
        return None
    for layout in LAYOUTS:
        usual = sheet.columns(layout.ids or "", next(iter(layout.measures)))
        if layout.fits(file, sheet) if layout.fits else usual:
            return layout
    return None


def _position(sheet: Sheet, measure: str) -> int | None:
    return len(sheet.header) - 1 if measure == _LAST else sheet.column(measure)


@dataclass
class _Platform:
    """The files that list the same features."""

    written: pa.ChunkedArray
    features: pd.Index
    symbols: np.ndarray | None
    values: GrowingMatrix
    samples: list[str] = field(default_factory=list)


def stack(
    files: Sequence[tuple[DataFile, str]], layout: Layout, source: str, intake: Intake
) -> Matrix:
    """One matrix from files of the same layout, each given with the id of its sample."""
    first = layout.open(files[0][0])
    offered = [name for name in layout.measures if _position(first, name) is not None]
    measure = intake.measure(source, offered, offered[0])
    platforms: list[_Platform] = []
    with stage(f"Reading {layout.view}", len(files)) as advance:
        for file, sample in files:
            _add_file(layout.open(file), sample, layout, measure, platforms)
            check_shape(source, len(files), min(len(each.features) for each in platforms))
            intake.sources.append(file.path)
            advance(1)
    matrix = _join(platforms, layout, source, intake)
    matrix.kind = layout.measures[measure]
    return matrix


def _add_file(
    sheet: Sheet, sample: str, layout: Layout, measure: str, platforms: list[_Platform]
) -> None:
    ids, numbers = sheet.column(layout.ids) if layout.ids else 0, _position(sheet, measure)
    if ids is None or numbers is None or not sheet.preview:
        raise InputError(
            f"{sheet.source} has no {measure!r} of any gene, as a file of {layout.program} should. "
            f"Get it again, or pass {keyword('ignore', sheet.source)}."
        )
    symbols = sheet.columns(layout.symbols) if layout.symbols else []
    (written, *genes), values = sheet.read([ids, *symbols], [numbers])
    row = values[:, 0]
    if layout.ids == "miRNA_region":
        written, row = _mature_totals(label_text(written), row)
    platform = next((each for each in platforms if each.written.equals(written)), None)
    if platform is None:
        features = text_index(label_text(written))
        names = label_text(genes[0]) if genes else None
        platform = _Platform(written, features, names, GrowingMatrix(len(features)))
        platforms.append(platform)
    platform.values.append(row[None])
    platform.samples.append(sample)


def _mature_totals(regions: np.ndarray, reads: np.ndarray) -> tuple[pa.ChunkedArray, np.ndarray]:
    """An isoform file summed by mature miRNA, which `miRNA_region` gives as ``mature,MIMAT...``."""
    totals = pd.Series(reads).groupby([region.partition(",")[2] for region in regions]).sum()
    totals = totals.drop("", errors="ignore")
    return pa.chunked_array([list(totals.index)], pa.string()), totals.to_numpy()


def _join(platforms: list[_Platform], layout: Layout, source: str, intake: Intake) -> Matrix:
    platforms.sort(key=lambda each: (-len(each.samples), -len(each.features)))
    main, choice = platforms[0], intake.options.platforms
    features = main.features
    if layout.view in ("mirna_mature", "rppa"):
        # These files list only what was found, or the antibodies of their own batch.
        features = text_index(sorted({name for each in platforms for name in each.features}))
    elif any(set(each.features) != set(features) for each in platforms[1:]):
        if choice is None:
            sizes = ", ".join(
                f"{len(each.samples):,} with {len(each.features):,} features ({each.samples[0]})"
                for each in platforms[:4]
            )
            raise InputError(
                f"{source} come from different platforms, or some are cut short: {sizes}. Pass "
                "`platforms='commonest'` to keep one, or `platforms='shared'` for common features."
            )
        if choice == "commonest":
            others = [p for p in platforms if set(p.features) != set(features)]
            left_out = [sample for each in others for sample in each.samples]
            intake.ledger.record(layout.view, "dropped", "samples", "Another platform.", left_out)
            platforms = [each for each in platforms if not any(each is other for other in others)]
        shared = np.logical_and.reduce([features.isin(each.features) for each in platforms])
        reason = "Not on every platform."
        intake.ledger.record(layout.view, "dropped", "features", reason, features[~shared])
        features = features[shared]
    samples = [sample for each in platforms for sample in each.samples]
    if len(platforms) == 1 and features.equals(main.features):
        values, symbols = main.values.finish(), main.symbols
    else:
        absent = 0.0 if layout.view == "mirna_mature" else np.nan
        values = np.concatenate([_aligned(each, features, absent) for each in platforms])
        symbols = None if main.symbols is None else main.symbols[_positions(main, features)]
    return Matrix(
        values,
        text_index(samples),
        features,
        annotation={} if symbols is None else {"symbol": symbols},
    )


def _positions(platform: _Platform, features: pd.Index) -> np.ndarray:
    first = np.flatnonzero(~platform.features.duplicated())
    found = platform.features[first].get_indexer(features)
    return np.where(found < 0, -1, first[found])


def _aligned(platform: _Platform, features: pd.Index, absent: float) -> np.ndarray:
    positions = _positions(platform, features)
    values = platform.values.finish()[:, positions]
    values[:, positions < 0] = absent
    return values
