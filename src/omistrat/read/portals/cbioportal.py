"""A cBioPortal study, in which a meta file describes each data file."""

import functools
import itertools
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from omistrat.cohort import Kind
from omistrat.errors import InputError, examples
from omistrat.read import vocabulary
from omistrat.read.generic import find_roles, long_columns, read_long, read_matrix
from omistrat.read.intake import Intake, Matrix
from omistrat.read.portals.maf import is_maf, read_maf
from omistrat.read.sheets import TextSheet
from omistrat.read.streams import open_text
from omistrat.read.tables import read_table

# From the most to the least wanted, within one kind of assay.
_DATATYPES = (
    "MAF",
    "DISCRETE",
    "DISCRETE_LONG",
    "CONTINUOUS",
    "LOG2-VALUE",
    "LIMIT-VALUE",
    "Z-SCORE",
)
_ASSAYS = (
    "MRNA_EXPRESSION",
    "METHYLATION",
    "COPY_NUMBER_ALTERATION",
    "PROTEIN_LEVEL",
    "MUTATION_EXTENDED",
)
_MOST_META_LINES = 200


@dataclass(frozen=True)
class Profile:
    """A data file, and the fields of its meta file."""

    path: Path
    meta: dict[str, str]

    @property
    def name(self) -> str:
        """Its name as a view."""
        return self.path.name.removesuffix(".gz").removesuffix(".txt").removeprefix("data_")

    @property
    def assay(self) -> str | None:
        """What was measured, or None for what is not read by default."""
        kind = self.meta.get("generic_assay_type") or self.meta.get("genetic_alteration_type", "")
        label = f"{self.meta.get('stable_id', '')} {self.name}".lower()
        if kind not in _ASSAYS or self.meta.get("datatype") not in _DATATYPES:
            return None
        if "normals" in self.path.parts[-2:] or "uncalled" in label:
            return None
        return next((word for word in ("mirna", "rppa", "phospho") if word in label), kind)


def is_study(folder: Path, encoding: str) -> bool:
    """Whether a folder has cBioPortal's meta files."""
    return bool(_profiles(folder, encoding))


def _profiles(folder: Path, encoding: str) -> list[Profile]:
    metas = [_fields(path, encoding) for path in sorted(folder.glob("meta_*.txt"))]
    named = [(Path(meta["data_filename"]), meta) for meta in metas if "data_filename" in meta]
    # A study is often someone else's archive, so it may name only files inside it.
    return [
        Profile(folder / name, meta)
        for name, meta in named
        if not name.is_absolute() and ".." not in name.parts
    ]


def _fields(path: Path, encoding: str) -> dict[str, str]:
    with open_text(path, encoding) as stream:
        pairs = [line.partition(":") for line in itertools.islice(stream, _MOST_META_LINES)]
    return {key.strip(): value.strip() for key, _, value in pairs}


def read_study(folder: Path, intake: Intake) -> None:
    """Read the clinical tables, and one profile of each assay."""
    options = intake.options
    by_assay = defaultdict[str | None, list[Profile]](list)
    for profile in _profiles(folder, options.encoding):
        path = profile.path
        if intake.skips(path.name, path.name, profile.name):
            continue
        if not path.is_file():
            intake.skip(path.name, "A meta file names it, but it is not in the folder.", warn=True)
        elif profile.meta.get("datatype") in ("PATIENT_ATTRIBUTES", "SAMPLE_ATTRIBUTES"):
            table = read_table(TextSheet.of_file(path, options), intake.ledger)
            table.id_column = vocabulary.first_named(table.frame.columns, ["sampleid"])
            intake.add_table(table)
            intake.sources.append(path)
        else:
            by_assay[profile.assay].append(profile)
    for assay, profiles in by_assay.items():
        intake.offered_measures += [profile.name for profile in profiles]
        asked = {name.lower() for name in options.measure}
        wanted = [profile for profile in profiles if profile.name.lower() in asked]
        if assay and not wanted:
            wanted = [_best(profiles, intake)]
        for profile in profiles:
            if profile in wanted:
                form = f"cBioPortal {profile.meta.get('datatype', '')}"
                load = functools.partial(_read_profile, profile, folder, intake)
                intake.add_view(profile.name, profile.path.name, form, load)
            else:
                intake.skip(profile.path.name, f"To read it, pass --measure {profile.name}.")


def _best(profiles: list[Profile], intake: Intake) -> Profile:
    """Values before z-scores, and then the profile with the most samples."""
    best_rank = min(_DATATYPES.index(profile.meta["datatype"]) for profile in profiles)
    rivals = [profile for profile in profiles if profile.meta["datatype"] == _DATATYPES[best_rank]]
    if len(rivals) == 1:
        return rivals[0]
    sizes = [len(find_roles(TextSheet.of_file(p.path, intake.options)).numbers) for p in rivals]
    largest = [profile for profile, size in zip(rivals, sizes, strict=True) if size == max(sizes)]
    names = examples((profile.name for profile in rivals), 6)
    if len(largest) > 1 and _DATATYPES[best_rank] != "Z-SCORE":
        raise InputError(
            f"The study has several profiles of one assay, equally fit: {names}. Choose one, as "
            f"in --measure {largest[0].name}."
        )
    reason = f"Of {names}, {largest[0].name} has the most samples. For another, pass --measure."
    intake.ledger.record(largest[0].name, "assumed", "files", reason, [largest[0].path.name])
    return largest[0]


def _read_profile(profile: Profile, folder: Path, intake: Intake) -> Matrix:
    sheet = TextSheet.of_file(profile.path, intake.options)
    intake.sources.append(profile.path)
    if "git-lfs" in " ".join(sheet.header[:2]):
        raise InputError(f"{sheet.source} is a Git LFS pointer. Run `git lfs pull` in the study.")
    if is_maf(sheet):
        return read_maf(sheet, intake, _sequenced(folder, intake))
    if columns := long_columns(sheet):
        matrix = read_long(sheet, *columns)
    elif sheet.preview:
        matrix = read_matrix(sheet, intake).transposed()
    else:
        raise InputError(f"{sheet.source} holds no values. Leave it out with --ignore.")
    if profile.meta.get("datatype") in ("Z-SCORE", "LOG2-VALUE"):
        matrix.kind = Kind.CONTINUOUS
    elif profile.meta.get("genetic_alteration_type") == "COPY_NUMBER_ALTERATION":
        matrix.kind = Kind.CALLS if "DISCRETE" in profile.meta.get("datatype", "") else None
    return matrix


def _sequenced(folder: Path, intake: Intake) -> list[str] | None:
    """The case list that tells a sample without mutations from one that was not sequenced."""
    for path in sorted(folder.glob("case_lists/*.txt")):
        fields = _fields(path, intake.options.encoding)
        if fields.get("stable_id", "").endswith("_sequenced"):
            intake.sources.append(path)
            return [name.strip() for name in fields.get("case_list_ids", "").split("\t") if name]
    return None
