"""A cBioPortal study, in which a meta file describes each data file."""

import functools
import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from omistrat.cohort import Kind
from omistrat.errors import InputError, examples, keyword
from omistrat.read import vocabulary
from omistrat.read.fields import is_number_or_missing
from omistrat.read.generic import read_matrix
from omistrat.read.intake import Intake, Matrix
from omistrat.read.options import ReadOptions
from omistrat.read.portals import long, maf, panels, segments
from omistrat.read.sheets import TextSheet
from omistrat.read.streams import open_text
from omistrat.read.tables import read_table

# From the most to the least wanted, within one kind of assay.
_VALUES = ("MAF", "CONTINUOUS", "LOG2-VALUE", "LIMIT-VALUE", "Z-SCORE")
_CALLS = ("DISCRETE", "DISCRETE_LONG")
# Between profiles of as many samples: counts, which suit every method, and merged platforms.
_PREFERRED_WORDS = ("count", "tpm", "rsem", "fpkm", "rpkm", "merge")
_META_FILE = re.compile(r"(?i)(?:meta[._].*|.*[._]meta)(?:\.txt)?")
_USUAL_FILES = {
    "clinical_patient": ("CLINICAL", "PATIENT_ATTRIBUTES", ""),
    "clinical_sample": ("CLINICAL", "SAMPLE_ATTRIBUTES", ""),
    "mutations(?:_extended)?": ("MUTATION_EXTENDED", "MAF", "mutations"),
    "cna": ("COPY_NUMBER_ALTERATION", "DISCRETE", "cna"),
    "gene_(?:panel_)?matrix": ("", "GENE_PANEL_MATRIX", ""),
    "timeline.*": ("CLINICAL", "TIMELINE", ""),
    "(?:sv|fusions)": ("", "SV", ""),
}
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
        stem = self.path.name.removesuffix(".gz").removesuffix(".txt")
        return stem.removeprefix("data_") if "data_filename" in self.meta else stem

    @property
    def datatype(self) -> str:
        """The form of its values."""
        return self.meta.get("datatype", "")

    @property
    def is_copy_number(self) -> bool:
        """Whether it holds copy number, in any form."""
        return self.meta.get("genetic_alteration_type") == "COPY_NUMBER_ALTERATION"

    @property
    def rank(self) -> int | None:
        """Its place in the order of preference; None if it cannot be a view.

        Calls are the standard form of copy number. Of expression, they only flag outliers.
        """
        order = (*_CALLS, *_VALUES, "SEG") if self.is_copy_number else (*_VALUES, *_CALLS)
        return order.index(self.datatype) if self.datatype in order else None

    @property
    def assay(self) -> str | None:
        """What was measured, or None for what is not read by default."""
        kind = self.meta.get("generic_assay_type") or self.meta.get("genetic_alteration_type", "")
        label = f"{self.meta.get('stable_id', '')} {self.name}".lower()
        if kind not in _ASSAYS or "normals" in self.path.parts[-2:] or "uncalled" in label:
            return None
        return next((word for word in ("mirna", "rppa", "phospho") if word in label), kind)


def is_study(folder: Path, options: ReadOptions) -> bool:
    """Whether a folder has cBioPortal's meta files."""
    return bool(_profiles(folder, options))


def read_without_metas(paths: list[Path], intake: Intake) -> set[Path]:
    """Read those files of a study whose usual names say what a meta file would, and return them."""
    if not {"data_clinical_patient.txt", "data_clinical_sample.txt"} <= {p.name for p in paths}:
        return set()
    profiles = [
        Profile(
            path, dict(zip(("genetic_alteration_type", "datatype", "stable_id"), meta, strict=True))
        )
        for path in paths
        for name, meta in _USUAL_FILES.items()
        if re.fullmatch(rf"(?i)data_{name}\.txt", path.name)
    ]
    _read_profiles(profiles, paths[0].parent, intake)
    return {*(profile.path for profile in profiles), *intake.sources}


def _profiles(folder: Path, options: ReadOptions) -> list[Profile]:
    metas = [_fields(path, options) for path in _meta_files(folder)]
    named = [(Path(meta["data_filename"]), meta) for meta in metas if "data_filename" in meta]
    # A study is often someone else's archive, so it may name only files inside it.
    return [
        Profile(folder / name, meta)
        for name, meta in named
        if not name.is_absolute() and ".." not in name.parts
    ]


def _meta_files(folder: Path) -> list[Path]:
    named = (path for path in sorted(folder.iterdir()) if _META_FILE.fullmatch(path.name))
    return [path for path in named if path.suffix in ("", ".txt", ".meta") and path.is_file()]


def _fields(path: Path, options: ReadOptions) -> dict[str, str]:
    with open_text(path, options.encoding) as stream:
        pairs = [line.partition(":") for line in itertools.islice(stream, _MOST_META_LINES)]
    return {key.strip(): value.strip() for key, _, value in pairs}


def read_study(folder: Path, intake: Intake) -> None:
    """Read the clinical tables, and one profile of each assay."""
    _read_profiles(_profiles(folder, intake.options), folder, intake)
    described = {
        *intake.taken_for,
        *(path.name for path in (*_meta_files(folder), *intake.sources)),
    }
    for path in sorted(folder.glob("[!.]*")):
        if path.is_file() and path.name not in described:
            intake.skip(path.name, "No meta file describes it; give it by name to read it.")


def _read_profiles(profiles: list[Profile], folder: Path, intake: Intake) -> None:
    options = intake.options
    by_assay, panel_matrices = defaultdict[str | None, list[Profile]](list), []
    for profile in profiles:
        path = profile.path
        if intake.skips(path.name, path.name, profile.name):
            continue
        if not path.is_file():
            intake.skip(path.name, "A meta file names it, but it is not in the folder.", warn=True)
        elif profile.datatype in ("PATIENT_ATTRIBUTES", "SAMPLE_ATTRIBUTES"):
            table = read_table(TextSheet.of_file(path, options), intake.ledger)
            table.id_column = vocabulary.first_named(table.frame.columns, ["sampleid"])
            intake.add_table(table)
            intake.sources.append(path)
        elif profile.datatype == "GENE_PANEL_MATRIX":
            panel_matrices.append(path)
        elif profile.rank is None:
            intake.skip(path.name, f"Its datatype, {profile.datatype}, makes no matrix of numbers.")
        else:
            by_assay[profile.assay].append(profile)
    read = [
        p for assay, rivals in by_assay.items() for p in _read_assay(assay, rivals, folder, intake)
    ]
    for path in panel_matrices[:1]:
        views = {p.meta.get("stable_id", ""): intake.matrices[p.name] for p in read}
        panels.mask_untested(path, views, _gene_lists(folder, intake), intake)


def _read_assay(
    assay: str | None, profiles: list[Profile], folder: Path, intake: Intake
) -> list[Profile]:
    """Read the profiles that were asked for, or else the best, and return them."""
    intake.offered_measures += [profile.name for profile in profiles]
    asked = {name.lower() for name in intake.options.measure}
    wanted = [profile for profile in profiles if profile.name.lower() in asked]
    if assay and not wanted:
        wanted = [_best(profiles, intake)]
    for profile in profiles:
        if profile in wanted:
            load = functools.partial(_read_profile, profile, folder, intake)
            intake.add_view(profile.name, profile.path.name, f"cBioPortal {profile.datatype}", load)
        else:
            intake.skip(profile.path.name, f"To read it, pass {keyword('measure', profile.name)}.")
    return [profile for profile in wanted if profile.name in intake.matrices]


def _best(profiles: list[Profile], intake: Intake) -> Profile:
    """Values before z-scores, then the most samples, then the preferred measure."""
    best_rank = min(profile.rank or 0 for profile in profiles)
    rivals = [profile for profile in profiles if profile.rank == best_rank]
    if len(rivals) == 1:
        return rivals[0]

    def preference(profile: Profile) -> tuple[int, list[bool], str]:
        sheet = TextSheet.of_file(profile.path, intake.options)
        columns = zip(*sheet.preview, strict=True)
        samples = sum(all(map(is_number_or_missing, cells)) for cells in columns)
        samples -= vocabulary.first_named(sheet.header, vocabulary.ENTREZ_COLUMNS) is not None
        words = [word not in profile.name.lower() for word in _PREFERRED_WORDS]
        return -samples, words, profile.name

    best = min(rivals, key=preference)
    reason = (
        f"Of {examples((profile.name for profile in rivals), 6)}, {best.name} is read: the most "
        "samples, then counts, TPM, FPKM or merged platforms. For another, pass `measure=`."
    )
    intake.ledger.record(best.name, "assumed", "files", reason, [best.path.name])
    return best


def _read_profile(profile: Profile, folder: Path, intake: Intake) -> Matrix:
    sheet = TextSheet.of_file(profile.path, intake.options)
    intake.sources.append(profile.path)
    if "git-lfs" in " ".join(sheet.header[:2]):
        raise InputError(f"{sheet.source} is a Git LFS pointer. Run `git lfs pull` in the study.")
    if maf.is_maf(sheet):
        sequenced = _sequenced(folder, intake)
        return maf.mutation_matrix(sheet.source, maf.read_calls(sheet), intake, sequenced)
    if segments.is_segmentation(sheet):
        return segments.binned(sheet.source, segments.read_segments(sheet), intake)
    if layout := long.layout_of(sheet):
        matrix = long.read_view(sheet, replace(layout, describes_samples=False), intake)
    elif sheet.preview:
        matrix = read_matrix(sheet, intake).transposed()
    else:
        raise InputError(f"{sheet.source} holds no values. Pass {keyword('ignore', sheet.source)}.")
    if profile.datatype in ("Z-SCORE", "LOG2-VALUE"):
        matrix.kind = Kind.CONTINUOUS
    elif profile.is_copy_number:
        matrix.kind = Kind.CALLS if profile.datatype in _CALLS else None
    return matrix


def _sequenced(folder: Path, intake: Intake) -> list[str] | None:
    """The case list that tells a sample without mutations from one that was not sequenced."""
    for path in sorted(folder.glob("case_lists/*.txt")):
        fields = _fields(path, intake.options)
        if fields.get("stable_id", "").endswith("_sequenced"):
            intake.sources.append(path)
            return [name.strip() for name in fields.get("case_list_ids", "").split("\t") if name]
    return None


def _gene_lists(folder: Path, intake: Intake) -> dict[str, list[str]]:
    """The genes of each panel that has a file in the study's folder."""
    lists = {}
    for path in sorted(folder.glob("**/*gene_panel*.txt")):
        fields = _fields(path, intake.options)
        if "gene_list" in fields:
            lists[fields.get("stable_id", "")] = fields["gene_list"].split()
            intake.sources.append(path)
    return lists


def panels_without_genes(folder: Path) -> list[str]:
    """The panels that a study names, and whose genes it does not list."""
    intake = Intake(ReadOptions())
    profiles = _profiles(folder, intake.options)
    paths = [p.path for p in profiles if p.datatype == "GENE_PANEL_MATRIX" and p.path.is_file()]
    tables = [panels.read_panels(path, intake.options) for path in paths]
    named = {name for table in tables for _, names in table.items() for name in names.dropna()}
    return sorted(named - _gene_lists(folder, intake).keys())
