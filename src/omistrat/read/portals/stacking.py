"""Files of one sample each, and their stacking into a matrix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from omistrat.cohort import Kind
from omistrat.errors import InputError
from omistrat.progress import stage
from omistrat.read.arrays import GrowingMatrix, check_shape
from omistrat.read.intake import Intake, Matrix, text_index
from omistrat.read.sheets import Sheet, TextSheet, label_text


@dataclass(frozen=True)
class Layout:
    """A kind of file: its view, its id column, and its measures with the default first."""

    view: str
    ids: str
    measures: dict[str, Kind | None]
    symbols: str | None = None


_RNA = dict.fromkeys(("unstranded", "stranded_first", "stranded_second"), Kind.COUNTS)
_NORMALISED = dict.fromkeys(
    ("tpm_unstranded", "fpkm_unstranded", "fpkm_uq_unstranded"), Kind.LINEAR
)
_MIRNA = {"read_count": Kind.COUNTS, "reads_per_million_miRNA_mapped": Kind.LINEAR}
_LAYOUTS = (
    Layout("mrna", "gene_id", {**_RNA, **_NORMALISED}, "gene_name"),
    Layout("mirna_mature", "miRNA_region", {**_MIRNA}),
    Layout("mirna", "miRNA_ID", {**_MIRNA}),
    Layout("cnv", "gene_id", {"copy_number": Kind.COPIES}, "gene_name"),
    Layout("rppa", "peptide_target", {"protein_expression": Kind.CONTINUOUS}),
    # RSEM, Salmon and kallisto. Their counts are estimates, with decimals.
    Layout("mrna", "gene_id", {"expected_count": Kind.COUNTS, "TPM": Kind.LINEAR}),
    Layout("mrna", "Name", {"NumReads": Kind.COUNTS, "TPM": Kind.LINEAR}),
    Layout("mrna", "target_id", {"est_counts": Kind.COUNTS, "tpm": Kind.LINEAR}),
    Layout("methylation", "Composite Element REF", {"Beta_value": Kind.BETA}, "Gene_Symbol"),
)


def layout_of(sheet: Sheet) -> Layout | None:
    """The layout of a file that holds one sample without naming it, or None for any other."""
    if sheet.head.headerless:
        if re.match(r"(?:cg|ch|rs|nv)[\d.-]", sheet.preview[0][0]):
            return Layout("methylation", "id", {"value": Kind.BETA})
        return Layout("mrna", "id", {"value": None})
    # RSEM's isoforms name their gene too, which would make every gene a repeat.
    if sheet.columns("transcript_id", "IsoPct"):
        return Layout("isoforms", "transcript_id", {"expected_count": Kind.COUNTS})
    return next(
        (each for each in _LAYOUTS if sheet.columns(each.ids, next(iter(each.measures)))), None
    )


@dataclass
class _Platform:
    """The files that list the same features."""

    written: pa.ChunkedArray
    features: pd.Index
    symbols: np.ndarray | None
    values: GrowingMatrix
    samples: list[str] = field(default_factory=list)


def stack(files: Sequence[tuple[Path, str]], layout: Layout, source: str, intake: Intake) -> Matrix:
    """One matrix from files of the same layout, each given with the id of its sample."""
    first = TextSheet.of_file(files[0][0], intake.options)
    offered = [name for name in layout.measures if first.columns(name)]
    measure = intake.measure(source, offered, offered[0])
    platforms: list[_Platform] = []
    with stage(f"Reading {layout.view}", len(files)) as advance:
        for path, sample in files:
            _add_file(TextSheet.of_file(path, intake.options), sample, layout, measure, platforms)
            check_shape(source, len(files), min(len(each.features) for each in platforms))
            intake.sources.append(path)
            advance(1)
    matrix = _join(platforms, layout, source, intake)
    matrix.kind = layout.measures[measure]
    return matrix


def _add_file(
    sheet: Sheet, sample: str, layout: Layout, measure: str, platforms: list[_Platform]
) -> None:
    if not (columns := sheet.columns(layout.ids, measure)) or not sheet.preview:
        raise InputError(
            f"{sheet.source} has no {measure!r} values, unlike the other {layout.view} files. "
            "Download it again."
        )
    symbols = sheet.columns(layout.symbols) if layout.symbols else []
    (written, *genes), values = sheet.read([columns[0], *symbols], columns[1:])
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
                "--platforms commonest to keep one, or --platforms shared for the features of all."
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
        values, samples, features, annotation={} if symbols is None else {"symbol": symbols}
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
