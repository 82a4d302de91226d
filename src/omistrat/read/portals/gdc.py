"""A download from the GDC: a folder for each file, and a sample sheet that says whose it is."""

import functools
import json
import os
import re
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd

from omistrat.errors import InputError, examples
from omistrat.read.barcodes import parse_barcode
from omistrat.read.intake import ClinicalTable, Intake, Matrix
from omistrat.read.portals import maf, segments
from omistrat.read.portals.files import DataFile
from omistrat.read.portals.stacking import Layout, layout_of, stack
from omistrat.read.sheets import TextSheet
from omistrat.read.tables import text_frame

_SHEET_NAME = re.compile(r"(?i).*sample[\W_]?sheet.*\.(?:tsv|txt|csv)")
_NOT_TEXT = re.compile(r"(?i).*\.(?:idat|bam|bai|svs|pdf|xml|cel|vcf|vcf\.gz|tar\.gz|xlsx)")
# Pipelines whose files look alike, the preferred first.
_PIPELINES = ("htseq.counts", "fpkm-uq", "fpkm", "ascat3", "absolute_liftover", "nocnv", "ascat2")
_MUTATION = Layout("GDC", "mutation", None, {})
_SEGMENTS = Layout("GDC", "cnv_segments", None, {})
_TISSUE_FIELDS = ("Tissue Type", "Sample Type", "Tumor Descriptor")

Files = list[tuple[DataFile, str]]


def read_download(folder: Path, files: list[Path], intake: Intake) -> set[Path]:
    """Read the files that a folder's sample sheets list. Returns the entries that this used."""
    sheets = [path for path in files if _SHEET_NAME.fullmatch(path.name)]
    listings = {path: rows for path in sheets if (rows := _sheet_rows(path, intake))}
    if not listings:
        carts = [path for path in files if re.fullmatch(r"metadata\..*json", path.name)]
        listings = {path: rows for path in carts if (rows := _cart_rows(path))}
    if not listings:
        return set()
    rows = list({row["File ID"]: row for found in listings.values() for row in found}.values())
    located = _locate(folder, rows, next(iter(listings)).name, intake)
    intake.sources += listings
    intake.taken_for |= {path.name: "GDC sample sheet" for path in listings}

    by_view, layouts = defaultdict[str, Files](list), dict[str, Layout]()
    unread = []
    for path, row in located:
        layout = _layout(file := DataFile(path, intake.options))
        if layout is None:
            unread.append(path.name)
        else:
            # A headerless file and a STAR file are both mrna, but cannot share a matrix.
            is_other = layouts.setdefault(layout.view, layout) != layout
            view = f"{layout.view}_{layout.program.lower()}" if is_other else layout.view
            layouts[view] = layout
            by_view[view].append((file, row["Sample ID"]))
    intake.ledger.record("GDC", "dropped", "files", "Not a kind of file that is read.", unread)
    for view, members in sorted(by_view.items()):
        source = f"{len(members):,} GDC {view} files"
        load = functools.partial(_read_view, members, layouts[view], source, intake)
        intake.add_view(view, source, "GDC", load)
    _add_samples(next(iter(listings)).name, [row for _, row in located], intake)
    return {*listings, *(folder / path.relative_to(folder).parts[0] for path, _ in located)}


def _sheet_rows(path: Path, intake: Intake) -> list[dict[str, str]]:
    sheet = TextSheet.of_file(path, intake.options)
    if not {"File ID", "File Name", "Sample ID"} <= set(sheet.header):
        return []
    return [_tumour_of(dict(zip(sheet.header, row, strict=True))) for row in sheet.rows()]


def _tumour_of(row: dict[str, str]) -> dict[str, str]:
    """A file that compares a tumour with its normal lists both, in either order."""
    names = [name for name in ("Sample ID", "Case ID", *_TISSUE_FIELDS) if name in row]
    lists = {name: [part.strip() for part in row[name].split(",")] for name in names}

    def is_normal(at: int) -> bool:
        barcode = parse_barcode(lists["Sample ID"][at])
        words = " ".join(
            lists[name][at:][:1][0] for name in _TISSUE_FIELDS if lists.get(name, [])[at:]
        )
        return barcode.tissue == "normal" if barcode else "normal" in words.lower()

    tumour = min(range(len(lists["Sample ID"])), key=is_normal)
    return row | {name: parts[min(tumour, len(parts) - 1)] for name, parts in lists.items()}


def _cart_rows(path: Path) -> list[dict[str, str]]:
    """The cart's metadata names each file's aliquot, which for TCGA says all that a sheet does."""
    try:
        return [
            _tumour_of({
                "File ID": record["file_id"],
                "File Name": record["file_name"],
                "Sample ID": ",".join(
                    each["entity_submitter_id"] for each in record["associated_entities"]
                ),
            })
            for record in json.loads(path.read_bytes())
        ]  # fmt: skip
    except (KeyError, TypeError, ValueError):
        return []


def _locate(
    folder: Path, rows: list[dict[str, str]], sheet: str, intake: Intake
) -> list[tuple[Path, dict[str, str]]]:
    """Each listed file, wherever in the folder the download was unpacked."""
    by_name = defaultdict[str, list[Path]](list)
    for parent, _, names in os.walk(folder):
        for name in names:
            by_name[name.removesuffix(".gz")].append(Path(parent, name))
    listed = Counter(row["File Name"] for row in rows)
    located, absent = [], []
    for row in sorted(rows, key=lambda row: (row["File Name"], row["File ID"])):
        namesakes = sorted(by_name.get(row["File Name"].removesuffix(".gz"), ()))
        own = [path for path in namesakes if path.parent.name == row["File ID"]]
        if paths := own or (namesakes if listed[row["File Name"]] == 1 else []):
            located.append((paths[0], row))
        else:
            absent.append(row["File Name"])
    if not located:
        raise InputError(
            f"{sheet} lists {len(rows):,} files ({examples(absent, 1)}), and none is in {folder}. "
            "Unpack the download there, or use the sample sheet of this download."
        )
    reason = f"Listed, but not in the folder: {examples(absent)}. Download them, or go on without."
    intake.ledger.record(sheet, "assumed", "files", reason, absent)
    return located


def _layout(file: DataFile) -> Layout | None:
    if _NOT_TEXT.fullmatch(file.path.name):
        return None
    if file.text is None:
        raise InputError(f"{file.path.name} holds no table. Download it again, or remove it.")
    if maf.is_maf(file.text):
        return _MUTATION
    return _SEGMENTS if segments.is_segmentation(file.text) else layout_of(file)


def _read_view(files: Files, layout: Layout, source: str, intake: Intake) -> Matrix:
    files = _one_file_each(_one_pipeline(files, source, intake), layout.view, intake)
    if layout not in (_MUTATION, _SEGMENTS):
        return stack(files, layout, source, intake)
    intake.sources += [file.path for file, _ in files]
    read = maf.read_calls if layout is _MUTATION else segments.read_segments
    lists = [read(layout.open(file)).assign(sample=sample) for file, sample in files]
    records = pd.concat([each for each in lists if len(each)] or lists)
    if layout is _SEGMENTS:
        return segments.binned(source, records, intake)
    return maf.mutation_matrix(source, records, intake, [sample for _, sample in files])


def _one_pipeline(files: Files, source: str, intake: Intake) -> Files:
    """Values from different pipelines would cluster by pipeline, so the commonest is kept."""
    made_by = [
        next((p for p in _PIPELINES if p in file.name.lower()), "other") for file, _ in files
    ]
    counts = Counter(made_by)
    if len(counts) == 1:
        return files
    offered = sorted(counts, key=lambda name: (-counts[name], [*_PIPELINES, "other"].index(name)))
    chosen = intake.measure(source, offered, offered[0])
    left_out = [file.name for (file, _), name in zip(files, made_by, strict=True) if name != chosen]
    reason = f"Made by {examples(offered)}; only {chosen} is read. For another, pass `measure=`."
    intake.ledger.record(
        source, "dropped" if intake.options.measure else "assumed", "files", reason, left_out
    )
    return [file for file, name in zip(files, made_by, strict=True) if name == chosen]


def _one_file_each(files: Files, view: str, intake: Intake) -> Files:
    """A sheet names the vial and not the aliquot, so replicates of one vial look alike."""
    if intake.options.replicates:
        return files
    last = {sample: file for file, sample in files}
    repeated = [sample for file, sample in files if last[sample] is not file]
    reason = (
        f"{examples(repeated)} have several files; the one whose name sorts last is kept. "
        "To choose otherwise, pass `replicates='first'` or 'mean'."
    )
    intake.ledger.record(view, "assumed", "samples", reason, repeated)
    return [(file, sample) for sample, file in last.items()]


def _add_samples(source: str, rows: list[dict[str, str]], intake: Intake) -> None:
    """Outside TCGA, only the sheet tells a sample's patient and tissue."""
    names = {"Sample ID": "sample", "Case ID": "patient"} | {name: name for name in _TISSUE_FIELDS}
    known = [name for name in names if any(name in row for row in rows)]
    cells = {row["Sample ID"]: [row.get(name, "") for name in known] for row in rows}
    frame = text_frame([names[name] for name in known], list(cells.values()))
    intake.add_table(ClinicalTable(source, frame, id_column="sample"))
