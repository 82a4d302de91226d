"""A pipeline's output of one file or folder for each sample, whose name says which sample."""

import functools
import os
import re
from collections import defaultdict
from pathlib import Path

from omistrat.errors import examples
from omistrat.read.intake import Intake
from omistrat.read.portals.gdc import UUID, no_sheet
from omistrat.read.portals.stacking import Layout, layout_of, stack
from omistrat.read.sheets import TextSheet

# What Salmon and kallisto write in each sample's folder.
_IN_FOLDER = ("quant.genes.sf", "quant.sf", "quant.sf.gz", "abundance.tsv", "abundance.tsv.gz")
_BARCODE = re.compile(r"TCGA-\w\w-\w{4}(?:-[A-Z\d]+)*")


def read_folders(entries: list[Path], intake: Intake) -> set[Path]:
    """Read the entries that are folders of one sample each, and return them."""
    found = {}
    for folder in filter(Path.is_dir, entries):
        path = next((folder / name for name in _IN_FOLDER if (folder / name).is_file()), None)
        if path and not intake.skips(f"{folder.name}/", folder.name):
            found[path] = folder.name
    _read(found, intake)
    return {path.parent for path in found}


def read_files(paths: list[Path], intake: Intake) -> None:
    """Read files of one sample each."""
    _read({path: path.name for path in paths}, intake)


def _read(names: dict[Path, str], intake: Intake) -> None:
    by_view, layouts = defaultdict[str, list[Path]](list), dict[str, Layout]()
    for path in names:
        if layout := layout_of(TextSheet.of_file(path, intake.options)):
            layouts.setdefault(layout.view, layout)
            by_view[layout.view].append(path)
    for view, paths in by_view.items():
        samples = _samples([names[path] for path in paths])
        source = paths[0].name if len(paths) == 1 else f"{len(paths):,} {view} files"
        files = list(zip(paths, samples, strict=True))
        load = functools.partial(stack, files, layouts[view], source, intake)
        intake.add_view(view, source, "a sample in each file, named after it", load)


def _samples(names: list[str]) -> list[str]:
    """Each name's barcode, or else the name without the ending that all of them share."""
    barcodes = [_BARCODE.search(name) for name in names]
    if all(barcodes):
        return [barcode[0] for barcode in barcodes if barcode]
    if len(names) == 1:
        return [names[0].split(".")[0]]
    if any(map(UUID.search, names)):
        raise no_sheet(examples(names))
    shared = os.path.commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    ending = re.sub(r"^.*?(?=\.\D|_(?:counts?|htseq|quant)|$)", "", shared, count=1)
    return [name.removesuffix(ending) for name in names]
