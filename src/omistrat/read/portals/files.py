"""A file on its way to a reader, and the names that files give to views and samples."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from omistrat.errors import InputError, examples
from omistrat.read.header import NoTableError
from omistrat.read.opening import COMPRESSED, PARQUET, WORKBOOKS, is_text_named_xls
from omistrat.read.options import ReadOptions
from omistrat.read.sheets import Sheet, TextSheet

UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
ANNOTATED = (".h5ad", ".h5mu")
R_FILES = (".rds", ".rda", ".rdata")
# The last four are LinkedOmics'.
TEXT = (
    ".tsv", ".csv", ".tab", ".txt", ".gct", ".maf", ".seg", ".counts", ".dat", ".cct", ".cbt",
    ".cgt", ".tsi",
)  # fmt: skip
TABLES = TEXT + WORKBOOKS + PARQUET + ANNOTATED + R_FILES

_ACCESSION = re.compile(r"TCGA-\w\w-[A-Z\d]{4}(?:-[A-Z\d]+)*|^GSM\d+")
_PROGRAM = r"(?:raw|gene|read|feature)?_?counts?|htseq|quant|rsem|star|salmon|kallisto|abundance"
_ENDING = re.compile(rf"(?i)(?:\.\D|[_-](?:{_PROGRAM}|mutations|somatic|seg)|[_-]?ReadsPerGene).*")
_BEGINNING = re.compile(rf"(?i)(?:(?:{_PROGRAM})[._-])*")


@dataclass(frozen=True, eq=False)
class DataFile:
    """A path, and how it was come by.

    Attributes
    ----------
    in_folder
        Whether it was found in a folder, where it may be a stray, or given by name.
    sample_folder
        Whether its folder holds one sample, and is named after it.
    within
        The inner folder that it was found in, if that is to be read only for want of other views.
    """

    path: Path
    options: ReadOptions
    in_folder: bool = False
    sample_folder: bool = False
    within: Path | None = None

    @property
    def name(self) -> str:
        """Its name without the suffix of compression."""
        return COMPRESSED.sub("", self.path.name)

    @property
    def suffix(self) -> str:
        """The suffix that tells its format, in lower case."""
        return Path(self.name).suffix.lower()

    @property
    def view(self) -> str:
        """Its name as a view."""
        return Path(self.name).stem if self.suffix in TABLES else self.name

    @property
    def label(self) -> str:
        """The name that tells its sample, if it holds one."""
        return self.path.parent.name if self.sample_folder else self.name

    @cached_property
    def text(self) -> TextSheet | None:
        """The top of its table, if it is a text table whose role the user has not set."""
        if self.suffix in TABLES and self.suffix not in TEXT and not is_text_named_xls(self.path):
            return None
        try:
            sheet = TextSheet.of_file(self.path, self.options)
        except NoTableError:
            return None
        return sheet if sheet.role is None else None


def sample_names(files: Sequence[DataFile]) -> list[str]:
    """Each file's barcode or accession, or else its name without what a program adds to all."""
    names = [file.label for file in files]
    accessions = [found[0] for name in names if (found := _ACCESSION.search(name))]
    if len(accessions) == len(names):
        return accessions
    if len(names) > 1 and any(map(UUID.search, names)):
        raise no_sample_sheet(examples(names))
    shared_end = os.path.commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    ending = _ENDING.search(shared_end)
    beginning = _BEGINNING.match(os.path.commonprefix(names))  # noqa: RUF071
    start, stop = beginning.end() if beginning else 0, -len(ending[0]) if ending else None
    return [name[start:stop] or name.partition(".")[0] for name in names]


def no_sample_sheet(what: str) -> InputError:
    """The error for files of the GDC's that came without their sample sheet."""
    return InputError(
        f"{what}: these files hold one sample each, and do not say whose. Put the GDC sample sheet "
        "(in the portal's cart: Download Associated Data, Sample Sheet) in their folder, and give "
        "that folder; or join them into one matrix with a header."
    )


def lists_by_view(
    files: Sequence[DataFile], view: str, read: Callable[[Sheet], pd.DataFrame]
) -> dict[str, dict[DataFile, pd.DataFrame]]:
    """Lists of records with a ``sample`` column, such as MAFs, grouped into views.

    Files about different samples are parts of one `view`. Files that share samples, such as those
    of two variant callers, are a view each.
    """
    lists = {file: read(file.text) for file in files if file.text}
    samples = [set(records["sample"]) for records in lists.values()]
    distinct = set().union(*samples)
    # A caller that is not told the sample's name writes TUMOR in every file, or nothing.
    if distinct == {""} or (len(distinct) == 1 and sum(map(len, samples)) > 1):
        named = zip(lists.items(), sample_names(list(lists)), strict=True)
        return {view: {file: records.assign(sample=name) for (file, records), name in named}}
    if len(lists) > 1 and len(distinct) == sum(map(len, samples)):
        return {view: lists}
    by_view: dict[str, dict[DataFile, pd.DataFrame]] = {}
    for file, records in lists.items():
        by_view[file.name if file.view in by_view else file.view] = {file: records}
    return by_view


def source_of(files: Sequence[DataFile], view: str) -> str:
    """What the ledger calls the files of a view."""
    return files[0].path.name if len(files) == 1 else f"{len(files):,} {view} files"
