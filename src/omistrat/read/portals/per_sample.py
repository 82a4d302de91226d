"""A pipeline's output of one file or folder for each sample, whose name says which sample."""

import functools
import re
from collections import defaultdict
from pathlib import Path

from omistrat.read.intake import Intake
from omistrat.read.portals.files import DataFile, sample_names, source_of
from omistrat.read.portals.known_ids import known_ids, known_part
from omistrat.read.portals.stacking import Layout, layout_of, stack
from omistrat.read.spellings import id_key

# What programs write for a sample, the preferred first where a folder has several.
_OUTPUTS = (
    r"quant\.genes\.sf",
    r"quant\.sf",
    r"abundance\.tsv",
    r".*genes\.results",
    r".*ReadsPerGene\.out\.tab",
    r".*(?:htseq|featurecounts).*(?:txt|tsv|counts?)|.*\.counts?",
    r".*\.rcc",
    r".*\.maf",
)


def outputs_in(folder: Path) -> list[Path]:
    """A program's files in a folder: one if it is a sample's own, several if it holds a cohort."""
    files = sorted(path for path in folder.glob("[!.]*") if path.is_file())
    for pattern in _OUTPUTS:
        if found := [p for p in files if re.fullmatch(rf"(?i)(?:{pattern})(?:\.gz)?", p.name)]:
            return found
    return []


def is_sample(file: DataFile) -> bool:
    """Whether a file holds the values of one sample."""
    return layout_of(file) is not None


def read_files(files: list[DataFile], intake: Intake) -> None:
    """Stack files of one sample each into a view for each layout."""
    by_view = defaultdict[str, dict[Layout, list[DataFile]]](dict)
    for file in files:
        if layout := layout_of(file):
            by_view[layout.view].setdefault(layout, []).append(file)
    for name, by_layout in by_view.items():
        for layout, members in by_layout.items():
            view = name if len(by_layout) == 1 else f"{name}_{layout.program.lower()}"
            source = source_of(members, view)
            named = list(zip(members, _known_names(members, source, intake), strict=True))
            load = functools.partial(stack, named, layout, source, intake)
            form = f"{layout.program}, a sample in each file and named after it"
            intake.add_view(view, source, form, load)


def _known_names(files: list[DataFile], source: str, intake: Intake) -> list[str]:
    """The samples' usual names, or else the part of every file's name that other files know."""
    usual, known = sample_names(files), known_ids(intake)
    if any(id_key(name) in known for name in usual):
        return usual
    return known_part([file.label for file in files], known, source, intake) or usual
