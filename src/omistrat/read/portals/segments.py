"""Copy-number segments as a matrix of samples and genomic bins."""

import functools

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.errors import InputError, keyword
from omistrat.names import squash
from omistrat.read import vocabulary
from omistrat.read.arrays import check_shape, precision_for
from omistrat.read.intake import Intake, Matrix, text_index
from omistrat.read.portals.columns import find, has, read_records
from omistrat.read.portals.files import DataFile, lists_by_view, source_of
from omistrat.read.sheets import Sheet

BIN_BASES = 1_000_000
# Longer than any chromosome of a human or a mouse.
_BINS_A_CHROMOSOME = 300
# A twentieth of the genome.
_FEWEST_BINS = 150
_CHROMOSOMES = [*map(str, range(1, 23)), "X"]

_SAMPLES = (
    *vocabulary.SAMPLE_COLUMNS, "ID", "icgc_donor_id", "Tumor_Sample_Barcode",
    *vocabulary.PATIENT_COLUMNS, "ModelID", "DepMap_ID", "GDC_Aliquot",
)  # fmt: skip
_CHROMOSOME = ("Chromosome", "chrom", "chr", "seqnames", "contig")
_START = ("Start", "loc.start", "Start.bp", "startpos", "Start_Position", "chromosome_start")
_END = ("End", "loc.end", "End.bp", "endpos", "End_Position", "chromosome_end", "stop")
_LOG_RATIOS = (
    "Segment_Mean", "seg.mean", "Seg.CN", "segmean", "log2", "log2ratio", "logR", "cnlr.median",
    "MEAN_LOG2_COPY_RATIO", "value",
)  # fmt: skip
_COPIES = ("Copy_Number", "total_cn", "Modal_Total_CN", "modal_cn", "tcn.em", "tcn", "CNt", "cn")
_ALLELES = (
    ("nMajor", "Major_Copy_Number", "major_cn"),
    ("nMinor", "Minor_Copy_Number", "minor_cn"),
)


def is_segmentation(sheet: Sheet) -> bool:
    """Whether a sheet has a stretch of a chromosome on each line, for one sample or by sample."""
    if any(find(sheet, *names) is None for names in (_CHROMOSOME, _START, _END)):
        return False
    lists_features = squash(sheet.header[0]) in (*vocabulary.SYMBOL_COLUMNS, "geneid")
    # A long table of expression may give each gene's position.
    lists_features |= has(sheet, "value") and find(sheet, *vocabulary.SYMBOL_COLUMNS) is not None
    return not lists_features and (bool(_value_columns(sheet)) or _sample_column(sheet) is not None)


def _value_columns(sheet: Sheet) -> list[int]:
    """The column of a log ratio or a copy number, or those of two alleles that add up to it."""
    if (total := find(sheet, *_LOG_RATIOS, *_COPIES)) is not None:
        return [total]
    alleles = (find(sheet, *names) for names in _ALLELES)
    found = [at for at in alleles if at is not None]
    return found if len(found) == len(_ALLELES) else []


def _sample_column(sheet: Sheet) -> int | None:
    """By its name or its place. A sample has many segments, where a probe's id has one line."""
    at = find(sheet, *_SAMPLES) or 0
    ids = [row[at] for row in sheet.preview]
    is_named = squash(sheet.header[at]) in map(squash, _SAMPLES)
    if is_named and _value_columns(sheet):
        return at
    repeats = len(set(ids)) < len(ids) / 3
    return at if repeats and at != find(sheet, *_CHROMOSOME) else None


def read_segments(sheet: Sheet) -> pd.DataFrame:
    """A row for each segment. Its ``value`` is a log ratio, unless ``is_copies``."""
    if not (values := _value_columns(sheet)):
        raise InputError(
            f"{sheet.source} lists stretches of chromosomes by sample, and none of its columns is "
            "a known name for copy number. If these are segments, rename that column Segment_Mean "
            f"(log ratios) or Copy_Number. Otherwise pass {keyword('ignore', sheet.source)}."
        )
    texts = {"sample": _sample_column(sheet), "chromosome": find(sheet, *_CHROMOSOME)}
    parts = {f"value {at}": at for at in values}
    places = {"start": find(sheet, *_START) or 0, "end": find(sheet, *_END) or 0}
    segments = read_records(sheet, texts, places | parts)
    total = segments[list(parts)].sum(axis=1, skipna=False)
    is_copies = find(sheet, *_LOG_RATIOS) is None
    return segments.drop(columns=list(parts)).assign(value=total, is_copies=is_copies)


def read_sheet(sheet: Sheet, name: str, intake: Intake) -> None:
    """Take one list of segments as a view."""
    source = sheet.source
    intake.add_view(name, source, "segments", lambda: binned(source, read_segments(sheet), intake))


def read_sheets_of_samples(sheets: dict[str, Sheet], intake: Intake) -> list[str]:
    """Take a workbook or an R list with a table for each sample as one view; name those tables."""
    own = {
        name: sheet
        for name, sheet in sheets.items()
        if sheet.role is None and is_segmentation(sheet) and _sample_column(sheet) is None
    }
    if len(own) < 2:
        return []
    source = next(iter(own.values())).source.partition(" [")[0]
    segments = pd.concat(read_segments(sheet).assign(sample=name) for name, sheet in own.items())
    form = "segments, a sample in each table and named after it"
    intake.add_view("cnv", source, form, lambda: binned(source, segments, intake))
    return list(own)


def read_files(files: list[DataFile], intake: Intake) -> None:
    """Take segment files as views. Those of different samples make one view together."""
    for view, lists in lists_by_view(files, "cnv", read_segments).items():
        source, segments = source_of(list(lists), view), pd.concat(lists.values())
        spans = segments.drop_duplicates(["sample", "chromosome", "start", "end"])
        covered = (spans["end"] - spans["start"]).groupby(spans["sample"]).sum().max() / BIN_BASES
        if all(file.in_folder for file in lists) and not covered >= _FEWEST_BINS:
            reason = (
                f"Segments that cover at most {np.nan_to_num(covered):,.0f} Mb of a sample, too "
                "little for a view of the genome. To read them all the same, give the file by name."
            )
            intake.skip(source, reason, warn=True)
            continue
        load = functools.partial(binned, source, segments, intake)
        intake.add_view(view, source, "segments", load)
        intake.sources += [file.path for file in lists]


def binned(source: str, segments: pd.DataFrame, intake: Intake) -> Matrix:
    """Each bin's mean over the segments in it, weighted by their overlap."""
    if segments["is_copies"].nunique() > 1:
        raise InputError(f"{source} mix log ratios and absolute copy numbers. Keep one kind.")
    placed = _placed(source, segments, intake)
    by_sample = placed.groupby("sample")
    width = len(_CHROMOSOMES) * _BINS_A_CHROMOSOME
    check_shape(source, by_sample.ngroups, width)
    values = np.empty((by_sample.ngroups, width), precision_for(by_sample.ngroups * width))
    spans = placed[["start", "end", "value"]].to_numpy()
    samples = sorted(by_sample.indices, key=str)
    for row, sample in enumerate(samples):
        starts, ends, levels = spans[by_sample.indices[sample]].T
        values[row] = _bin_means(starts, ends, levels, width)
    kept = np.flatnonzero(np.isnan(values).mean(axis=0) <= 0.5) if samples else np.arange(0)
    reason = f"Segments as means over bins of {BIN_BASES / 1e6:g} Mb that most samples cover."
    intake.ledger.record(source, "transformed", "features", reason, count=len(kept))
    names = [
        f"chr{_CHROMOSOMES[chromosome]}:{at * BIN_BASES + 1}-{(at + 1) * BIN_BASES}"
        for chromosome, at in (divmod(int(number), _BINS_A_CHROMOSOME) for number in kept)
    ]
    kind = Kind.COPIES if segments["is_copies"].any() else Kind.CONTINUOUS
    return Matrix(values[:, kept], text_index(map(str, samples)), text_index(names), kind=kind)


def _placed(source: str, segments: pd.DataFrame, intake: Intake) -> pd.DataFrame:
    """Distinct segments as half-open stretches of one axis, on which the chromosomes follow."""
    names = segments["chromosome"].str.upper().str.removeprefix("CHR").replace("23", "X")
    chromosomes = pd.Index(_CHROMOSOMES).get_indexer(pd.Index(names))
    usable = (chromosomes >= 0) & segments[["start", "end", "value"]].notna().all(axis=1).to_numpy()
    reason = "A segment without a value, or on none of chromosomes 1-22 and X."
    intake.ledger.record(source, "dropped", "rows", reason, count=int((~usable).sum()))
    kept, length = segments[usable], _BINS_A_CHROMOSOME * BIN_BASES
    for faulty in kept[(kept["end"] < kept["start"]) | (kept["end"] > length)][:1].itertuples():
        raise InputError(
            f"{source}: a segment of {faulty.sample!r} runs from {faulty.start} to {faulty.end}, "
            f"which is no stretch of chromosome {faulty.chromosome}. Correct or remove it."
        )
    offsets = chromosomes[usable] * length
    placed = kept.assign(start=offsets + (kept["start"] - 1).clip(0), end=offsets + kept["end"])
    order = ["sample", "start", "end", "value"]
    return placed.loc[placed["end"] > placed["start"], order].drop_duplicates().sort_values(order)


def _bin_means(starts: np.ndarray, ends: np.ndarray, levels: np.ndarray, width: int) -> np.ndarray:
    first = (starts // BIN_BASES).astype(int)
    counts = ((ends - 1) // BIN_BASES).astype(int) - first + 1
    segment = np.repeat(np.arange(len(first)), counts)
    bins = first[segment] + np.arange(len(segment)) - (np.cumsum(counts) - counts)[segment]
    right = np.minimum(ends[segment], (bins + 1) * BIN_BASES)
    overlap = right - np.maximum(starts[segment], bins * BIN_BASES)
    covered = np.bincount(bins, overlap, width)
    total = np.bincount(bins, overlap * levels[segment], width)
    means: np.ndarray = total / np.where(covered > 0, covered, np.nan)
    return means
