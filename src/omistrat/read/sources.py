"""Which files there are. `formats` says which reader takes each."""

import functools
import os
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from omistrat.errors import InputError, examples
from omistrat.names import match_name
from omistrat.read import annotated
from omistrat.read.formats import FILES, FileFormat
from omistrat.read.intake import ClinicalTable, Intake
from omistrat.read.opening import open_sheets
from omistrat.read.options import ReadOptions
from omistrat.read.portals import cbioportal, gdc, geo, per_sample, tenx
from omistrat.read.portals.files import R_FILES, UUID, DataFile, no_sample_sheet
from omistrat.read.tables import read_table

# Archives from the portals unpack into folders of these names, beside the rest of the download.
_PORTAL_FOLDER = re.compile(r"gdac\.broadinstitute\.org_.*|clinical(?:\..*)?")
_INNER_FOLDER = "A folder inside the data folder; give it by name to read it."
# A program's main table, and the others that it writes beside it about the same measurements.
_SIDE_OUTPUTS = {
    r"proteinGroups\.txt": r"(?:allPeptides|evidence|libraryMatch|matchedFeatures|ms3?Scans|msms"
    r"|msmsScans|mzRange|parameters|peptides|summary|.*Sites|modificationSpecificPeptides)\.txt",
    r".*pg_matrix\.tsv": r".*(?:(?:pr|gg|unique_genes)_matrix|stats|protein_description|lib)\.tsv"
    r"|.*report.*\.(?:parquet|txt)|report\.tsv",
    r"combined_protein\.tsv": r"combined_(?:ion|peptide|modified_peptide)\.tsv",
    r".*genes\.results": r".*isoforms\.results",
    r"all_thresholded\.by_genes\.txt": r"(?:(?:all|broad|focal)_(?:data|lesions|values|signif)"
    r"|(?:table_)?(?:amp|del)[_.]|regions_track|sample_(?:cutoffs|seg)|scores\.gistic).*",
    r"(?:sample_)?filtered_(?:feature|gene)_bc_matri.*": r"(?:sample_)?raw_(?:feature|gene)_bc_.*"
    r"|molecule_info\.h5|metrics_summary\.csv",
    r"(?:sample_)?filtered_feature_bc_matrix": r"(?:sample_)?filtered_feature_bc_matrix\.h5",
}


def gather(data: object, options: ReadOptions) -> Intake:
    """Read whatever `data` names, without yet relating the files to each other."""
    intake = Intake(options)
    read_into(intake, data)
    return intake


def read_into(intake: Intake, data: object) -> None:
    """As `gather`, for a caller that wants to see how far a refused reading came."""
    options = intake.options
    for table in [] if options.clinical is None else _listed(options.clinical):
        _read_given_clinical(table, intake)
    objects = [item for item in _listed(data) if hasattr(item, "obs_names")]
    for item in objects:
        annotated.read_object(item, "data", type(item).__name__, intake)
    paths = sorted({_existing(item) for item in _listed(data) if not hasattr(item, "obs_names")})
    folders = [path for path in paths if path.is_dir()]
    files = [DataFile(path, options) for path in paths if path not in folders]
    for folder in folders:
        files += _files_in(folder, intake)
    _read_files([file for file in files if not file.within], intake)
    # Beside a matrix, a pipeline's folder is more likely its raw material than another view.
    if intake.matrices:
        for inner in sorted({file.within for file in files if file.within}):
            intake.skip(f"{inner.name}/", _INNER_FOLDER)
    else:
        _read_files([file for file in files if file.within], intake)


def _listed(items: object) -> list[object]:
    return list(items) if isinstance(items, list | tuple) else [items]


def _existing(item: object) -> Path:
    if not isinstance(item, str | os.PathLike):
        raise InputError(
            f"read_cohort takes paths, an AnnData or a MuData, not a {type(item).__name__}. "
            "For DataFrames, use Cohort({'mrna': frame})."
        )
    path = Path(item).expanduser()
    if not path.exists():
        beside = sorted(each.name for each in path.parent.glob("[!.]*"))
        listing = f" {path.parent} holds {examples(beside, 6)}." if beside else ""
        lists = "" if path.suffix else " If it belongs to an option, join its values with commas."
        raise InputError(f"{path} does not exist. Check the path.{listing}{lists}")
    if not path.is_dir() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content in a file first.")
    _check_names([path] if path.is_file() else [])
    return path


def _check_names(paths: list[Path]) -> None:
    """A file's name becomes that of a view or a source, and so must be text."""
    names = {path.name: path.name.encode(errors="replace").decode() for path in paths}
    if garbled := [shown for name, shown in names.items() if name != shown]:
        raise InputError(
            f"Rename {examples(garbled)}: each ? stands for a byte that is no character here, as "
            "in names that come from an old archive."
        )


def _read_given_clinical(given: object, intake: Intake) -> None:
    if isinstance(given, pd.DataFrame):
        frame = given.rename(columns=str)
        numbered = isinstance(frame.index, pd.RangeIndex) and frame.index.name is None
        index_name = str(frame.index.name or "index")
        if not numbered and index_name not in frame:
            frame = frame.rename_axis(index_name).reset_index()
        tables = [ClinicalTable("the clinical DataFrame", frame.reset_index(drop=True))]
    else:
        file = DataFile(_existing(given), intake.options)
        if file.suffix in R_FILES:
            from omistrat.read.r.studies import clinical_sheets

            sheets = clinical_sheets(file)
        else:
            sheets = list(open_sheets(file.path, file.view, intake).values())
        tables = [
            geo.clinical_table(s) if geo.is_series_matrix(s) else read_table(s, intake.ledger)
            for s in sheets
        ]
        intake.sources.append(file.path)
    intake.tables += tables
    intake.taken_for |= {table.source: "clinical table" for table in tables}


def _files_in(folder: Path, intake: Intake) -> list[DataFile]:
    """The files that are left to read. A portal's folder describes its own, and is read here."""
    entries = sorted(folder.glob("[!.]*"))
    _check_names(entries)
    if cbioportal.is_study(folder, intake.options):
        cbioportal.read_study(folder, intake)
        return []
    plain = [path for path in entries if path.is_file()]
    used = gdc.read_download(folder, plain, intake) or cbioportal.read_without_metas(plain, intake)
    files = []
    for path in _without_side_outputs([path for path in entries if path not in used], intake):
        if path.is_file():
            files.append(DataFile(path, intake.options, in_folder=True))
        elif not intake.skips(f"{path.name}/", path.name):
            files += _files_in_inner(path, intake, lacks_sheet=not used)
    return files


def _files_in_inner(folder: Path, intake: Intake, *, lacks_sheet: bool) -> list[DataFile]:
    """A folder inside the data folder is read only if a portal or a program made it."""
    if _PORTAL_FOLDER.fullmatch(folder.name) and folder.is_dir() and not folder.is_symlink():
        return _files_in(folder, intake)
    is_of_gdc = bool(UUID.fullmatch(folder.name)) and folder.is_dir()
    if is_of_gdc and not lacks_sheet:
        intake.skip(f"{folder.name}/", "The sample sheet does not list it.")
        return []
    found = functools.partial(DataFile, options=intake.options, in_folder=True)
    outputs = tenx.matrix_in(folder) or per_sample.outputs_in(folder)
    if len(outputs) == 1:
        file = found(outputs[0], sample_folder=True)
        names_itself = file.suffix == ".maf" and (is_of_gdc or folder.name in file.name)
        if file.suffix == ".mtx" or names_itself or per_sample.is_sample(file):
            return [file]
    if is_of_gdc:
        raise no_sample_sheet(str(folder.parent))
    files = [found(path, within=folder) for path in outputs]
    for inner in [] if files else sorted(folder.glob("[!.]*/")):
        files += [
            found(p, sample_folder=True, within=folder) for p in per_sample.outputs_in(inner)[:1]
        ]
    if not files:
        intake.skip(f"{folder.name}/", _INNER_FOLDER)
    return files


def _without_side_outputs(paths: list[Path], intake: Intake) -> list[Path]:
    def named(pattern: str) -> list[Path]:
        return [p for p in paths if re.fullmatch(rf"(?i)(?:{pattern})(?:\.gz)?", p.name)]

    for main, others in _SIDE_OUTPUTS.items():
        mains = [path for path in named(main) if not match_name(path.name, intake.options.ignore)]
        sides = {path for path in named(others) if path not in mains} if mains else set()
        for path in sorted(sides):
            intake.skip(path.name, f"{mains[0].name} stands for it; give it by name to read it.")
        paths = [path for path in paths if path not in sides]
    return paths


def _read_files(files: list[DataFile], intake: Intake) -> None:
    seen = {path.resolve() for path in intake.sources}
    seen |= {part.resolve() for file in files for part in tenx.lists_of(file)}
    by_format = defaultdict[FileFormat, list[DataFile]](list)
    for file in files:
        # Links to one file under two names may be meant as two samples or views.
        path = file.path
        place = path.parent.resolve() / path.name
        if place not in seen and not intake.skips(path.name, path.name, str(path)):
            by_format[next(each for each in FILES if each.fits(file))].append(file)
        seen.add(place)
    for each in sorted(by_format, key=lambda each: (each.needs_ids, FILES.index(each))):
        each.read(sorted(by_format[each], key=lambda file: file.path), intake)
